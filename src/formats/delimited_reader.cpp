#include "formats/delimited_layout.h"
#include "formats/table_reader.h"

namespace stoa {
namespace {

/// CSV and TabSeparated.
class DelimitedReader final : public TableReader {
 public:
  DelimitedReader(const Format& format, const Target& target)
      : TableReader(rules_of(format, target.options.settings), target),
        format_(format),
        splitter_(format.syntax, *settings_),
        csv_(format.syntax == Syntax::csv) {}

  [[nodiscard]] size_t row_length(std::string_view text) const override { return splitter_.row_length(text); }

 private:
  static Rules rules_of(const Format& format, const Settings& settings) {
    if (format.syntax == Syntax::csv) {
      return {format.header, Spelling::csv, settings.input_format_csv_detect_header,
              settings.flag("input_format_csv_allow_variable_number_of_columns"), true};
    }
    return {format.header, format.syntax == Syntax::tsv ? Spelling::escaped : Spelling::raw,
            settings.input_format_tsv_detect_header, settings.flag("input_format_tsv_allow_variable_number_of_columns"),
            true};
  }

  void skip_preamble(InputBuffer& input) override {
    input.trim_end("", settings_->flag(csv_ ? "input_format_csv_skip_trailing_empty_lines"
                                            : "input_format_tsv_skip_trailing_empty_lines"));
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
    fields_.allow_decimal_commas(layout.delimiter);
    input.drop(layout.title_bytes);
  }

  void take_row(std::string_view& rest, Buffer<char>& scratch, const FieldConsumer& each) const override {
    for (DelimitedField field; !field.ends_row;) each(field = splitter_.take_field(rest, scratch));
  }

  bool take_empty_row(std::string_view& rest) const {
    if (!rest.starts_with(splitter_.delimiter())) return false;
    std::string_view after = rest.substr(std::min(rest.find_first_not_of(splitter_.delimiter()), rest.size()));
    if (!FieldSplitter::take_blank_line(after)) return false;
    rest = after;
    return true;
  }

  /// As the general one, without a call for each field.
  void read_rows(std::string_view rest, RowAssembler& rows) const override {
    if (rules_.has_any_width) return TableReader::read_rows(rest, rows);
    Buffer<char> scratch;
    while (!rest.empty()) {
      if (take_blank_line(rest) || (skips_empty_rows_ && take_empty_row(rest))) {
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
        if (column != no_column) fields_.put(field, column, rows);
      }
      rows.end_row();
    }
  }

  void add_guess(const DelimitedField& field, size_t position, Inference& inference) const override {
    // With the separator of the settings, ClickHouse infers a string.
    Buffer<char> number;
    if (!found_delimiter_ || field.quoted || !with_decimal_point(field.text, splitter_.delimiter(), number)) {
      return fields_.add_guess(field, position, inference);
    }
    fields_.add_guess({.text = {number.data(), number.size()}}, position, inference);
  }

  void check_first_row(std::string_view row, const Strings& fields) const override {
    // All of such a file would otherwise pass for its header.
    if (!csv_ && !row.ends_with('\n') && trimmed(row).contains('\r')) {
      throw Error(ErrorCode::incorrect_data, "The lines end in a carriage return without a line feed")
          .with_hint("Save the file with Unix or Windows line ends.");
    }
    if (target_->schema.empty() && fields.size() == 1 && csv_ && splitter_.delimiter() == ',' &&
        fields[0].find_first_of(";\t") != std::string::npos) {
      throw Error(ErrorCode::incorrect_data, "The first row is a single field").with_hint(separator_hint(fields[0]));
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

  [[nodiscard]] std::string first_row_hint(std::string_view line) const override {
    if (line.contains('\0')) return "If the input is in UTF-16, save it as UTF-8.";
    if (!csv_ && line.starts_with('"')) return "If fields are in quotes, use the format CSV, which also reads tabs.";
    const std::string hint = separator_hint(line);
    return !hint.empty() ? hint
                         : fmt::format("If a title comes before the table, set input_format_{}_skip_first_lines.",
                                       csv_ ? "csv" : "tsv");
  }

  [[nodiscard]] Error wrong_field_count(std::string_view row, size_t count) const override {
    const std::string_view line = row.substr(0, row.find('\n'));
    const Error error = TableReader::wrong_field_count(row, count);
    if (count <= columns_.size()) return error.with_hint(count == 1 ? first_row_hint(line) : separator_hint(line));
    return error.with_hint(csv_ ? "A field that holds the separator needs double quotes."
                                : "A tab inside a field is written \\t.");
  }

  Format format_;
  FieldSplitter splitter_;
  bool csv_;
  bool found_delimiter_ = false;  ///< It is not that of the settings.
};

}  // namespace

std::unique_ptr<Reader> delimited_reader(const Format& format, const Target& target) {
  return std::make_unique<DelimitedReader>(format, target);
}

}  // namespace stoa
