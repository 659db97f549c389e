#include "formats/table_reader.h"

#include "formats/delimited_layout.h"
#include "stoa/columns/packed.h"

namespace stoa {
namespace {

bool is_type_name(const std::string& text) {
  try {
    return Type::parse(text).name() == text;
  } catch (const Error&) {
    return false;
  }
}

bool is_type_row(std::span<const std::string> fields, size_t count) {
  return fields.size() == count && std::ranges::all_of(fields, is_type_name);
}

/// Whether a program may write a value of `type` as an empty field.
bool has_empty_value(const Type& type) { return type.nullable() || is_tagged(type) || FieldReader::may_be_empty(type); }

bool is_all_text(const Inference& inference) {
  return std::ranges::all_of(inference.guesses(), [](const Field& field) {
    return field.type.is_string() || field.type.id() == TypeId::nothing;
  });
}

}  // namespace

void TableReader::open(InputBuffer& input) {
  skip_preamble(input);
  columns_ = target_->in_order();
  if (rules_.header != Header::none ||
      (rules_.detects_header && names_columns(peek_possible_header(input), *target_))) {
    read_header(input);
    skips_empty_rows_ = columns_.size() > 1 && std::ranges::any_of(columns_, [&](size_t column) {
                          return column != no_column && !has_empty_value(target_->schema[column].type);
                        });
  }
  blank_line_is_row_ = !rules_.rows_are_lines || rules_.has_any_width;
  // With one field, a blank line is how the formats write an empty string or a missing value.
  blank_line_is_row_ |= columns_.size() == 1 && has_empty_value(target_->schema[columns_[0]].type);
}

void TableReader::parse(const Chunk& chunk, const BatchConsumer& consume) const {
  RowAssembler rows(*target_, chunk);
  rows.run([&] { read_rows(chunk.text, rows); }, consume);
}

Schema TableReader::infer(InputBuffer& input) {
  skip_preamble(input);
  skip_blank_lines(input);
  blank_line_is_row_ = !rules_.rows_are_lines;
  Inference inference(*settings_);
  Buffer<char> first_row;
  Strings names;
  while (names.empty()) {
    first_row = Buffer<char>(peek_row(input));
    if (first_row.empty()) return {};
    names = take_fields(input);
  }
  const auto guess_first_row = [&](Inference& into) {
    std::string_view rest(first_row.data(), first_row.size());
    guess_row(rest, into);
  };
  Inference first(*settings_);
  guess_first_row(first);
  const bool may_be_header = rules_.header == Header::none && rules_.detects_header && is_all_text(first);
  if (rules_.header == Header::names_and_types ||
      (may_be_header && is_type_row(peek_possible_header(input), names.size()))) {
    return declared_schema(names, take_fields(input));
  }
  sample(input, *settings_, [&](std::string_view& rest) {
    if (take_blank_line(rest)) return;
    const std::string_view line = rest;
    const size_t count = guess_row(rest, inference);
    if (count == names.size() || count == 0 || rules_.has_any_width) return;
    throw Error(ErrorCode::incorrect_data, "The first row has {} fields, but {} has {}", names.size(), excerpt(line),
                count)
        .with_hint(first_row_hint(line));
  });
  const bool has_header = rules_.header == Header::names || (may_be_header && !is_all_text(inference));
  if (!has_header) guess_first_row(inference);
  Schema schema = has_header ? inference.finish(names) : inference.finish();
  if (has_header || !rules_.has_any_width) schema.resize(names.size());
  return schema;
}

std::string_view TableReader::peek_row(InputBuffer& input) const {
  return input.peek([&](std::string_view text) { return row_length(text); });
}

void TableReader::skip_blank_lines(InputBuffer& input) const {
  if (!rules_.rows_are_lines) return;
  for (std::string_view row; !(row = peek_row(input)).empty() && trimmed(row).empty() && !row.contains('\t');) {
    input.drop(row.size());
  }
}

TableReader::Strings TableReader::fields_of(std::string_view& rest) const {
  Strings texts;
  Buffer<char> scratch;
  if (!rest.empty())
    take_row(rest, scratch, [&](const DelimitedField& field) { texts.emplace_back(trimmed(field.text)); });
  return texts;
}

/// A malformed row gives no fields, and is reported with its number when it is read as data.
TableReader::Strings TableReader::peek_possible_header(InputBuffer& input) const {
  std::string_view row = peek_row(input);
  try {
    return fields_of(row);
  } catch (const Error& error) {
    if (is_outside_data(error)) throw;
    return {};
  }
}

TableReader::Strings TableReader::take_fields(InputBuffer& input) const {
  const std::string_view row = peek_row(input);
  std::string_view rest = row;
  Strings fields = fields_of(rest);
  check_first_row(row, fields);
  input.drop(row.size() - rest.size());
  return fields;
}

void TableReader::read_header(InputBuffer& input) {
  const Strings names = take_fields(input);
  if (names.empty()) return;
  try {
    if (settings_->input_format_with_names_use_header) columns_ = target_->match_header(field_names(names));
  } catch (const Error& error) {
    throw error.with_hint(first_row_hint(names[0]));
  }
  if (rules_.header == Header::names_and_types ||
      (rules_.header == Header::none && is_type_row(peek_possible_header(input), names.size()))) {
    take_fields(input);
  }
}

Error TableReader::wrong_field_count(std::string_view row, size_t count) const {
  const std::string line = excerpt(row.substr(0, row.find('\n')));
  if (count > columns_.size()) {
    return {ErrorCode::incorrect_data, "Expected {} fields, but {} has more", columns_.size(), line};
  }
  return {ErrorCode::cannot_parse_input_assertion_failed, "Expected {} fields, but {} has {}", columns_.size(), line,
          count};
}

void TableReader::read_rows(std::string_view rest, RowAssembler& rows) const {
  Buffer<char> scratch;
  size_t count = 0;
  const FieldConsumer put = [&](const DelimitedField& field) {
    if (const size_t position = count++; position < columns_.size() && columns_[position] != no_column) {
      rows.open(columns_[position]);
      fields_.put(field, columns_[position], rows);
      rows.close();
    }
  };
  for (; !rest.empty(); count = 0) {
    const std::string_view row = rest;
    if (!take_blank_line(rest)) take_row(rest, scratch, put);
    if (count != 0 && count != columns_.size() && !rules_.has_any_width) {
      throw wrong_field_count(row.substr(0, row.size() - rest.size()), count);
    }
    count == 0 ? rows.skip_row() : rows.end_row();
  }
}

void TableReader::add_guess(const DelimitedField& field, size_t position, Inference& inference) const {
  fields_.add_guess(field, position, inference);
}

size_t TableReader::guess_row(std::string_view& rest, Inference& inference) const {
  Buffer<char> scratch;
  size_t count = 0;
  take_row(rest, scratch, [&](const DelimitedField& field) { add_guess(field, count++, inference); });
  return count;
}

}  // namespace stoa
