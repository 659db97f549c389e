// The formats whose layout the settings give: CustomSeparated and Regexp.

#include <re2/re2.h>

#include "formats/table_reader.h"
#include "stoa/columns/json_shape.h"

namespace stoa {
namespace {

constexpr size_t npos = std::string_view::npos;

std::string_view without_spaces(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

/// Without the spaces round them if these are to be ignored, and with something that ends a row.
CustomMarks marks_to_read(const Settings& settings, bool ignores_spaces) {
  CustomMarks marks(settings);
  for (std::string* mark : {&marks.result_before, &marks.row_before, &marks.field, &marks.row_after, &marks.row_between,
                            &marks.result_after}) {
    if (ignores_spaces) *mark = std::string(without_spaces(*mark));
  }
  if (marks.field.empty() || (marks.row_after.empty() && marks.row_between.empty()) ||
      marks.field == (marks.row_after.empty() ? marks.row_between : marks.row_after)) {
    throw Error(ErrorCode::bad_arguments, "CustomSeparated needs a delimiter between fields and another after rows");
  }
  return marks;
}

class CustomSeparatedReader final : public TableReader {
 public:
  CustomSeparatedReader(const Format& format, CustomMarks marks, const Target& target)
      : TableReader({format.header, marks.spelling, target.options.settings.flag("input_format_custom_detect_header"),
                     target.options.settings.flag("input_format_custom_allow_variable_number_of_columns"),
                     marks.row_before.empty() && marks.row_after + marks.row_between == "\n"},
                    target),
        marks_(std::move(marks)),
        last_row_end_(marks_.row_after.substr(0, marks_.row_after.find_last_not_of("\r\n") + 1)),
        ignores_spaces_(format.name.contains("IgnoreSpaces")) {
    if (marks_.row_after.empty()) marks_.row_after.swap(marks_.row_between);
  }

  [[nodiscard]] size_t row_length(std::string_view text) const override {
    std::string_view rest = text;
    std::ignore = take_mark(rest, marks_.row_before);
    for (bool more = true; more; more = !take_separator(rest)) {
      const size_t length = field_length(rest);
      if (length == npos) return 0;
      rest.remove_prefix(length);
    }
    // What comes next may still be part of a longer mark.
    std::ignore = take_mark(rest, "");
    if (rest.size() < std::max(marks_.field.size(), marks_.row_between.size())) return 0;
    std::ignore = take_mark(rest, marks_.row_between);
    return text.size() - rest.size();
  }

 private:
  void skip_preamble(InputBuffer& input) override {
    input.trim_end(marks_.result_after, settings_->flag("input_format_custom_skip_trailing_empty_lines"));
    input.start_text();
    input.fill(marks_.result_before.size() + 256);
    std::string_view rest = input.text();
    if (!rest.empty()) expect_mark(rest, marks_.result_before);
    input.drop(input.text().size() - rest.size());
  }

  void take_row(std::string_view& rest, Buffer<char>& scratch, const FieldConsumer& each) const override {
    if (ignores_spaces_ && rest.find_first_not_of(' ') == npos) return void(rest = {});
    expect_mark(rest, marks_.row_before);
    for (bool more = true; more;) {
      const size_t length = field_length(rest);
      if (length == npos && !rest.ends_with(last_row_end_)) throw unexpected_text(excerpt(marks_.row_after), "");
      const std::string_view text = take_prefix(rest, length == npos ? rest.size() - last_row_end_.size() : length);
      each(fields_.decode(ignores_spaces_ ? without_spaces(text) : text, scratch));
      if (length == npos) return void(rest = {});
      more = !take_separator(rest);
    }
    if (take_mark(rest, "") && !rest.empty()) expect_mark(rest, marks_.row_between);
  }

  /// The header has one name for a tuple, although CSV gives each of its members a field.
  [[nodiscard]] Strings field_names(const Strings& header) const override {
    Strings names;
    for (const std::string& name : header) {
      const size_t before = names.size();
      for (const Field& column : target_->schema) {
        if (marks_.spelling == Spelling::csv && is_below(column.name, name)) names.push_back(column.name);
      }
      if (names.size() == before) names.push_back(name);
    }
    return names;
  }

  [[nodiscard]] bool take_mark(std::string_view& rest, std::string_view mark) const {
    while (ignores_spaces_ && rest.starts_with(' ')) rest.remove_prefix(1);
    if (!rest.starts_with(mark)) return false;
    rest.remove_prefix(mark.size());
    return true;
  }

  void expect_mark(std::string_view& rest, std::string_view mark) const {
    if (!take_mark(rest, mark)) throw unexpected_text(excerpt(mark), rest);
  }

  /// Takes the mark that follows a field, and says whether it ends the row.
  bool take_separator(std::string_view& rest) const {
    const bool ends_row = rest.starts_with(marks_.row_after) &&
                          (marks_.row_after.size() > marks_.field.size() || !rest.starts_with(marks_.field));
    rest.remove_prefix(ends_row ? marks_.row_after.size() : marks_.field.size());
    return ends_row;
  }

  /// The bytes before the first mark outside quotes, brackets and escapes, or npos.
  [[nodiscard]] size_t field_length(std::string_view text) const {
    const bool is_literal = marks_.spelling == Spelling::quoted || marks_.spelling == Spelling::json;
    const char quote = marks_.spelling == Spelling::quoted ? '\'' : '"';
    const size_t first = text.find_first_not_of(' ');
    const bool has_csv_quotes = marks_.spelling == Spelling::csv && first != npos && text[first] == quote;
    bool in_quotes = false;
    size_t depth = 0;
    for (size_t at = 0; at < text.size(); ++at) {
      const std::string_view rest = text.substr(at);
      if (!in_quotes && depth == 0 && (rest.starts_with(marks_.field) || rest.starts_with(marks_.row_after))) return at;
      if (rest[0] == quote && (is_literal || has_csv_quotes)) in_quotes = !in_quotes;
      if (rest[0] == '\\' && (is_literal || marks_.spelling == Spelling::escaped)) ++at;
      if (!is_literal || in_quotes) continue;
      if (std::string_view("([{").contains(rest[0])) ++depth;
      if (std::string_view(")]}").contains(rest[0]) && depth > 0) --depth;
    }
    return npos;
  }

  CustomMarks marks_;
  std::string last_row_end_;  ///< The last row may lack its line end.
  bool ignores_spaces_;
};

class RegexpReader final : public TableReader {
 public:
  explicit RegexpReader(const Target& target)
      : TableReader({.spelling = escaping_rule(target.options.settings, "format_regexp_escaping_rule")}, target),
        pattern_(std::string(settings_->text("format_regexp")), RE2::Quiet),
        skips_unmatched_(settings_->flag("format_regexp_skip_unmatched")) {
    if (!pattern_.ok()) throw Error(ErrorCode::cannot_compile_regexp, "Bad format_regexp: {}", pattern_.error());
    if (pattern_.NumberOfCapturingGroups() == 0) {
      throw Error(ErrorCode::bad_arguments, "Regexp needs the setting format_regexp, with a group for each column");
    }
  }

  [[nodiscard]] size_t row_length(std::string_view text) const override { return text.find('\n') + 1; }

 private:
  void skip_preamble(InputBuffer& input) override { input.start_text(); }

  void take_row(std::string_view& rest, Buffer<char>& scratch, const FieldConsumer& each) const override {
    std::string_view line = take_prefix(rest, find_any(rest, 0, '\n'));
    rest.remove_prefix(rest.empty() ? 0 : 1);
    if (line.ends_with('\r')) line.remove_suffix(1);
    std::vector<re2::StringPiece> groups(pattern_.NumberOfCapturingGroups() + 1);
    if (!pattern_.Match({line.data(), line.size()}, 0, line.size(), RE2::ANCHOR_BOTH, groups.data(),
                        static_cast<int>(groups.size()))) {
      if (skips_unmatched_) return;
      throw Error(ErrorCode::incorrect_data, "The line {} does not match format_regexp", excerpt(line))
          .with_hint("Set format_regexp_skip_unmatched = 1 to skip such lines.");
    }
    for (const re2::StringPiece group : std::span(groups).subspan(1)) {
      each(fields_.decode({group.data(), group.size()}, scratch));
    }
  }

  [[nodiscard]] Error wrong_field_count(std::string_view /*row*/, size_t count) const override {
    return {ErrorCode::incorrect_data, "format_regexp has {} groups for {} columns", count, columns_.size()};
  }

  RE2 pattern_;
  bool skips_unmatched_;
};

}  // namespace

std::unique_ptr<Reader> custom_separated_reader(const Format& format, const Target& target) {
  return std::make_unique<CustomSeparatedReader>(
      format, marks_to_read(target.options.settings, format.name.contains("IgnoreSpaces")), target);
}

std::unique_ptr<Reader> regexp_reader(const Target& target) { return std::make_unique<RegexpReader>(target); }

}  // namespace stoa
