#include "formats/delimited_layout.h"
#include "formats/inference.h"
#include "stoa/base/text.h"
#include "stoa/columns/packed.h"

namespace stoa {
namespace {

using Strings = std::vector<std::string>;

bool is_type_name(const std::string& text) {
  try {
    return Type::parse(text).name() == text;
  } catch (const Error&) {
    return false;
  }
}

bool has_empty_name(const Type& type) { return type.is_enum() && type.find_enum("") != nullptr; }

Type guess_field(const DelimitedField& field) {
  if (field.null || (field.text.empty() && !field.quoted)) return {};
  if (!field.text.starts_with('[') && !field.text.starts_with('{') && (field.quoted || !field.text.starts_with('('))) {
    return field.quoted ? guess_string(field.text) : guess_bare(field.text);
  }
  try {
    std::string_view rest = field.written.empty() ? field.text : field.written;
    Type type = guess_literal(rest);
    return rest.empty() ? type : TypeId::string;
  } catch (const Error&) {
    return TypeId::string;
  }
}

/// CSV and TabSeparated.
class DelimitedReader final : public Reader {
 public:
  DelimitedReader(const Format& format, const Target& target)
      : format_(format),
        target_(&target),
        settings_(&target.options.settings),
        splitter_(format.syntax, *settings_),

        csv_(format.syntax == Syntax::csv),
        detect_header_(csv_ ? settings_->input_format_csv_detect_header : settings_->input_format_tsv_detect_header) {}

  void open(InputBuffer& input) override {
    skip_preamble(input);
    columns_ = target_->in_order();
    if (format_.header != Header::none || (detect_header_ && names_columns(peek_possible_header(input), *target_)))
      read_header(input);
    // With one field, a blank line is how the formats write an empty string or a missing value.
    if (columns_.size() != 1) return;
    const Type& type = target_->schema[columns_[0]].type;
    blank_line_is_row_ = type.is_string() || type.nullable() || has_empty_name(type);
  }

  [[nodiscard]] size_t row_length(std::string_view text) const override { return splitter_.row_length(text); }

  void parse(const Chunk& chunk, const BatchConsumer& consume) const override {
    RowAssembler rows(*target_, chunk);
    rows.run([&] { read_rows(chunk.text, rows); }, consume);
  }

  Schema infer(InputBuffer& input) override {
    skip_preamble(input);
    skip_blank_lines(input);
    const std::string_view first_row = peek_row(input);
    if (first_row.empty()) return {};
    SchemaGuess first;
    add_guesses(first_row, first);
    const Strings names = take_fields(input);
    if (names.size() == 1 && csv_ && splitter_.delimiter() == ',' &&
        names[0].find_first_of(";\t") != std::string::npos) {
      throw Error(ErrorCode::incorrect_data, "The first row is a single field").with_hint(separator_hint(names[0]));
    }
    const auto is_text = [](const Field& field) {
      return field.type.is_string() || field.type.id() == TypeId::nothing;
    };
    const bool may_be_header =
        format_.header == Header::none && detect_header_ && std::ranges::all_of(first.guesses(), is_text);
    if (format_.header == Header::names_and_types || (may_be_header && is_type_row(peek_fields(input), names.size()))) {
      return declared_schema(names, peek_fields(input));
    }
    SchemaGuess guess = guess_rows(sample(input), names.size());
    if (format_.header == Header::names || (may_be_header && !std::ranges::all_of(guess.guesses(), is_text))) {
      return guess.finish(names);
    }
    for (size_t i = 0; i < names.size(); ++i) guess.add(i, first.guesses()[i].type);
    return guess.finish();
  }

 private:
  [[nodiscard]] std::string_view peek_row(InputBuffer& input) const {
    return input.peek([&](std::string_view text) { return row_length(text); });
  }

  [[nodiscard]] Strings peek_fields(InputBuffer& input) const { return splitter_.fields(peek_row(input)); }

  /// A malformed row gives no fields, and is reported with its number when it is read as data.
  [[nodiscard]] Strings peek_possible_header(InputBuffer& input) const {
    try {
      return peek_fields(input);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::cannot_parse_quoted_string) throw;
      return {};
    }
  }

  Strings take_fields(InputBuffer& input) const {
    Strings fields = peek_fields(input);
    const std::string_view row = peek_row(input);
    // All of such a file would otherwise pass for its header.
    if (!csv_ && !row.ends_with('\n') && trimmed(row).contains('\r')) {
      throw Error(ErrorCode::incorrect_data, "The lines end in a carriage return without a line feed")
          .with_hint("Save the file with Unix or Windows line ends.");
    }
    input.drop(row.size());
    return fields;
  }

  void skip_blank_lines(InputBuffer& input) const {
    for (std::string_view row; !(row = peek_row(input)).empty() && trimmed(row).empty() && !row.contains('\t');) {
      input.drop(row.size());
    }
  }

  void skip_preamble(InputBuffer& input) {
    input.start_text();
    const uint64_t lines =
        csv_ ? settings_->input_format_csv_skip_first_lines : settings_->input_format_tsv_skip_first_lines;
    for (uint64_t line = 0; line < lines && (!input.ended() || !input.text().empty()); ++line) {
      input.drop(input.peek([](std::string_view text) { return text.find('\n') + 1; }).size());
    }
    if (format_.header != Header::none || target_->schema.size() > 1) skip_blank_lines(input);
    const DelimitedLayout layout = find_layout(input, splitter_, format_, *target_);
    found_delimiter_ = layout.delimiter != splitter_.delimiter();
    splitter_ = splitter_.with_delimiter(layout.delimiter);
    input.drop(layout.title_bytes);
  }

  static bool is_type_row(const Strings& fields, size_t count) {
    return fields.size() == count && std::ranges::all_of(fields, is_type_name);
  }

  void read_header(InputBuffer& input) {
    const Strings names = take_fields(input);
    if (names.empty()) return;
    try {
      if (settings_->input_format_with_names_use_header) columns_ = target_->match_header(names);
    } catch (const Error& error) {
      throw error.with_hint(first_row_hint(names[0]));
    }
    if (format_.header == Header::names_and_types ||
        (format_.header == Header::none && is_type_row(peek_possible_header(input), names.size()))) {
      take_fields(input);
    }
  }

  [[nodiscard]] std::string separator_hint(std::string_view line) const {
    for (const char other : {';', '\t', '|', ','}) {
      if (other == splitter_.delimiter() || !line.contains(other)) continue;
      if (other == '\t') return "If tabs separate the fields, use the format TabSeparated.";
      return fmt::format("If '{0}' separates the fields, use CSV with format_csv_delimiter = '{0}'.", other);
    }
    return "";
  }

  [[nodiscard]] std::string first_row_hint(std::string_view line) const {
    if (line.contains('\0')) return "If the input is in UTF-16, save it as UTF-8.";
    const std::string hint = separator_hint(line);
    return !hint.empty() ? hint
                         : fmt::format("If a title comes before the table, set input_format_{}_skip_first_lines.",
                                       csv_ ? "csv" : "tsv");
  }

  void read_rows(std::string_view rest, RowAssembler& rows) const {
    Buffer<char> scratch;
    while (!rest.empty()) {
      if (!blank_line_is_row_ && FieldSplitter::take_blank_line(rest)) {
        rows.skip_row();
        continue;
      }
      const std::string_view row = rest;
      for (size_t position = 0; position < columns_.size(); ++position) {
        const size_t column = columns_[position];
        column == no_column ? rows.close() : void(rows.open(column));
        const DelimitedField field = splitter_.take_field(rest, scratch);
        if (field.ends_row != (position + 1 == columns_.size())) {
          rows.close();
          throw wrong_field_count(row, field.ends_row ? position + 1 : columns_.size() + 1);
        }
        if (column != no_column) put(field, target_->schema[column].type, rows);
      }
      rows.end_row();
    }
  }

  void put(const DelimitedField& field, const Type& type, RowAssembler& rows) const {
    if (field.null) return rows.put_null();
    if (is_tagged(type) && (field.quoted || !field.text.empty())) return put_tagged(field, type, rows);
    if (field.text.empty()) {
      const bool is_value = (type.is_string() || type.id() == TypeId::aggregate_state) &&
                            (field.quoted || !csv_ || !settings_->input_format_csv_empty_as_default);
      if (!is_value && !has_empty_name(type)) return rows.put_omitted();
    }
    if ((type.is_float() || type.is_decimal()) && splitter_.delimiter() != ',' &&
        find_any(field.text, 0, ',') < field.text.size()) {
      if (Buffer<char> number; with_decimal_point(field.text, splitter_.delimiter(), number))
        return rows.put_text({number.data(), number.size()});
    }
    rows.put_text(field.written.empty() || is_scalar(type.physical()) ? field.text : field.written);
  }

  static void put_tagged(const DelimitedField& field, const Type& type, RowAssembler& rows) {
    const Type guess = guess_field(field);
    if (!is_scalar(guess.physical())) return rows.put_text(field.written.empty() ? field.text : field.written);
    // Quotes tell a string from a number.
    field.quoted&& type.id() == TypeId::dynamic ? rows.put_literal(stoa::quoted(field.text))
                                                : rows.put_text(field.text);
  }

  [[nodiscard]] Error wrong_field_count(std::string_view row, size_t count) const {
    const std::string_view line = row.substr(0, row.find('\n'));
    if (count > columns_.size()) {
      return Error(ErrorCode::incorrect_data, "Expected {} fields, but {} has more", columns_.size(), excerpt(line))
          .with_hint(csv_ ? "A field that holds the separator needs double quotes."
                          : "A tab inside a field is written \\t.");
    }
    return Error(ErrorCode::cannot_parse_input_assertion_failed, "Expected {} fields, but {} has {}", columns_.size(),
                 excerpt(line), count)
        .with_hint(count == 1 ? first_row_hint(line) : separator_hint(line));
  }

  /// Returns the number of fields.
  size_t add_guesses(std::string_view row, SchemaGuess& guess) const {
    Buffer<char> scratch;
    for (size_t position = 0;; ++position) {
      DelimitedField field = splitter_.take_field(row, scratch);
      // With the separator of the settings, ClickHouse infers a string.
      if (found_delimiter_ && !field.quoted && with_decimal_point(field.text, splitter_.delimiter(), scratch)) {
        field.text = {scratch.data(), scratch.size()};
      }
      const Type type = guess_field(field);
      guess.add(position, csv_ && type.id() == TypeId::tuple ? TypeId::string : type);
      if (field.ends_row) return position + 1;
    }
  }

  [[nodiscard]] SchemaGuess guess_rows(const Chunk& chunk, size_t fields) const {
    SchemaGuess guess;
    std::string_view rest = chunk.text;
    for (size_t row = 0; row < max_sample_rows && !rest.empty(); ++row) {
      if (FieldSplitter::take_blank_line(rest)) continue;
      const size_t length = row_length(rest);
      const std::string_view line = take_prefix(rest, length == 0 ? rest.size() : length);
      if (const size_t count = add_guesses(line, guess); count != fields) {
        throw Error(ErrorCode::incorrect_data, "The first row has {} fields, but {} has {}", fields, excerpt(line),
                    count)
            .with_hint(first_row_hint(line));
      }
    }
    return guess;
  }

  Format format_;
  const Target* target_;
  const Settings* settings_;
  FieldSplitter splitter_;

  bool csv_;
  bool detect_header_;
  bool blank_line_is_row_ = false;
  bool found_delimiter_ = false;  ///< It is not that of the settings.
  std::vector<size_t> columns_;   ///< Of the fields of a row.
};

class LineReader final : public Reader {
 public:
  explicit LineReader(const Target& target) : target_(&target) {}

  void open(InputBuffer& input) override {
    target_->require_single_string("LineAsString");
    input.start_text();
  }

  [[nodiscard]] size_t row_length(std::string_view text) const override { return text.find('\n') + 1; }

  void parse(const Chunk& chunk, const BatchConsumer& consume) const override {
    RowAssembler rows(*target_, chunk);
    const auto read_lines = [&] {
      for (std::string_view rest = chunk.text; !rest.empty(); rest.remove_prefix(rest.empty() ? 0 : 1)) {
        rows.open(0);
        rows.put_text(take_prefix(rest, find_any(rest, 0, '\n')));
        rows.end_row();
      }
    };
    rows.run(read_lines, consume);
  }

  Schema infer(InputBuffer& /*input*/) override { return {{"line", TypeId::string}}; }

 private:
  const Target* target_;
};

}  // namespace

std::unique_ptr<Reader> delimited_reader(const Format& format, const Target& target) {
  return std::make_unique<DelimitedReader>(format, target);
}

std::unique_ptr<Reader> line_reader(const Target& target) { return std::make_unique<LineReader>(target); }

}  // namespace stoa
