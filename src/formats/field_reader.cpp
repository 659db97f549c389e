#include "formats/field_reader.h"

#include "formats/delimited_layout.h"
#include "formats/json_scanner.h"
#include "stoa/base/text.h"
#include "stoa/columns/packed.h"

namespace stoa {
namespace {

/// A composite resolves the escapes inside it itself.
std::string_view literal_of(const DelimitedField& field) { return field.written.empty() ? field.text : field.written; }

bool looks_composite(const DelimitedField& field) {
  return field.text.starts_with('[') || field.text.starts_with('{') || (!field.quoted && field.text.starts_with('('));
}

bool is_composite(const DelimitedField& field) {
  if (!looks_composite(field)) return false;
  try {
    std::string_view rest = literal_of(field);
    std::ignore = guess_literal(rest);
    return rest.empty();
  } catch (const Error& error) {
    if (is_outside_data(error)) throw;
    return false;
  }
}

void put_tagged(const DelimitedField& field, const Type& type, RowAssembler& rows) {
  if (is_composite(field)) return rows.put_text(literal_of(field));
  // Quotes tell a string from a number.
  if (field.quoted && type.id() == TypeId::dynamic) return rows.put_literal(stoa::quoted_text(field.text));
  rows.put_text(field.text);
}

std::string_view label_of(const Type& type, std::string_view number) {
  const EnumEntry* entry = type.find_enum(value_from_text(TypeId::int64, number).as<int64_t>());
  if (entry == nullptr) {
    throw Error(ErrorCode::unknown_element_of_enum, "Unexpected value {} for {}", number, type.name());
  }
  return entry->label;
}

}  // namespace

FieldReader::FieldReader(Spelling spelling, const Target& target)
    : spelling_(spelling),
      target_(&target),
      csv_(FieldSplitter(Syntax::csv, target.options.settings).with_delimiter('\0')) {
  if (spelling == Spelling::xml) throw Error(ErrorCode::bad_arguments, "The escaping rule XML is for output only");
  const Settings& settings = target.options.settings;
  const bool is_csv = spelling == Spelling::csv;
  empty_as_default_ =
      is_csv ? settings.input_format_csv_empty_as_default : settings.flag("input_format_tsv_empty_as_default");
  enums_as_numbers_ = settings.flag(is_csv ? "input_format_csv_enum_as_number" : "input_format_tsv_enum_as_number");
  bad_as_default_ = is_csv && settings.flag("input_format_csv_use_default_on_bad_values");
  if (spelling == Spelling::json) json_ = JsonValueReader::for_columns(target);
  for (const auto& [name, type] : target.schema) {
    takes_text_.push_back(!is_tagged(type) && !(type.is_enum() && enums_as_numbers_) && !bad_as_default_ ? 1 : 0);
  }
}

void FieldReader::allow_decimal_commas(char delimiter) {
  delimiter_ = delimiter;
  for (size_t column = 0; column < takes_text_.size() && delimiter != ','; ++column) {
    const Type& type = target_->schema[column].type;
    if (type.is_float() || type.is_decimal()) takes_text_[column] = 0;
  }
}

DelimitedField FieldReader::decode(std::string_view text, Buffer<char>& scratch) const {
  DelimitedField field{.text = text};
  if (spelling_ == Spelling::csv) {
    field = csv_.take_field(text, scratch);
    if (!text.empty()) throw unexpected_text("the end of the field", text);
  } else if (spelling_ == Spelling::quoted || spelling_ == Spelling::json) {
    field.text = field.written = text = trimmed(text);
    field.null = equals_ignoring_case(text, "null");
    field.quoted = text.starts_with(spelling_ == Spelling::json ? '"' : '\'');
    if (field.quoted && spelling_ == Spelling::json) field.text = take_json_string(text, scratch);
    if (field.quoted && spelling_ == Spelling::quoted) {
      scratch.clear();
      if (unescape(text.substr(1, text.size() - 2), '\'', scratch)) field.text = {scratch.data(), scratch.size()};
    }
  } else {
    field.null = text == target_->options.settings.format_tsv_null_representation;
    if (spelling_ == Spelling::escaped && !field.null && text.contains('\\')) resolve_escapes(field, scratch);
  }
  return field;
}

void FieldReader::put_whole(const DelimitedField& field, size_t column, RowAssembler& rows) const {
  if (spelling_ == Spelling::quoted) return rows.put_literal(field.written);
  std::string_view rest = field.written;
  Buffer<char> scratch;
  json_[column].read_field(rest, rows, scratch);
  if (!rest.empty()) throw unexpected_text("the end of the field", rest);
}

void FieldReader::check_one_decimal_mark(std::string_view number, bool had_comma) const {
  if (number.starts_with('-')) number.remove_prefix(1);
  const bool may_part_thousands =
      number.size() > 4 && number.size() < 8 && number[number.size() - 4] == '.' && number[0] != '0';
  if (!had_comma && !may_part_thousands) return;
  if (std::atomic<bool>& seen = had_comma ? saw_decimal_comma_ : saw_thousands_point_; !seen) seen = true;
  if (!saw_decimal_comma_ || !saw_thousands_point_) return;
  throw Error(ErrorCode::cannot_parse_number,
              "The input has decimal commas, and points that may part thousands, as in 2.500")
      .with_hint("Save the file without thousands separators.");
}

void FieldReader::put_with_care(const DelimitedField& field, size_t column, RowAssembler& rows) const {
  const Type& type = target_->schema[column].type;
  if (field.null) return rows.put_null();
  if ((spelling_ == Spelling::quoted || spelling_ == Spelling::json) && !field.written.empty()) {
    return put_whole(field, column, rows);
  }
  if (is_tagged(type) && (field.quoted || !field.text.empty())) return put_tagged(field, type, rows);
  if (field.text.empty()) {
    const bool is_value = (may_be_empty(type) || type.id() == TypeId::aggregate_state) &&
                          (field.quoted || !empty_as_default_ || type.is_enum());
    return is_value ? rows.put_text(field.text) : rows.put_omitted();
  }
  std::string_view text = is_scalar(type.physical()) ? field.text : literal_of(field);
  Buffer<char> number;
  if ((type.is_float() || type.is_decimal()) && delimiter_ != ',') {
    const bool has_comma = find_any(text, 0, ',') < text.size() && with_decimal_point(text, delimiter_, number);
    check_one_decimal_mark(text, has_comma);
    if (has_comma) text = {number.data(), number.size()};
  }
  if (bad_as_default_ && target_->parsers[column].check(text) != ParseStatus::ok) return rows.put_omitted();
  rows.put_text(type.is_enum() && enums_as_numbers_ ? label_of(type, text) : text);
}

void FieldReader::add_guess(const DelimitedField& field, size_t position, Inference& inference) const {
  std::string_view literal = literal_of(field);
  if (field.null || (literal.empty() && !field.quoted)) return inference.add(position, Type(), "");
  if (spelling_ == Spelling::json) return inference.add_json(position, literal);
  if (spelling_ != Spelling::quoted && !looks_composite(field)) {
    return inference.add(position, field.quoted ? inference.of_quoted(field.text) : inference.of_bare(field.text), "");
  }
  const Type guess = inference.of_literal(literal);
  inference.add(position, spelling_ == Spelling::csv && guess.id() == TypeId::tuple ? TypeId::string : guess, literal);
}

}  // namespace stoa
