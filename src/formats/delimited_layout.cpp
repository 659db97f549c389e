#include "formats/delimited_layout.h"

#include "stoa/columns/type_guess.h"

namespace stoa {
namespace {

constexpr size_t sample_bytes = 1 << 16;
constexpr size_t sample_rows = 16;

struct Row {
  size_t offset = 0;
  std::vector<std::string> fields;  ///< None if it is malformed.
};

std::vector<std::string> fields_of(std::string_view row, const FieldSplitter& splitter) {
  try {
    return splitter.fields(row);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::memory_limit_exceeded) throw;
    return {};
  }
}

std::vector<Row> first_rows(const InputBuffer& input, const FieldSplitter& splitter) {
  std::vector<Row> rows;
  for (std::string_view rest = input.text(); !rest.empty() && rows.size() < sample_rows;) {
    if (FieldSplitter::take_blank_line(rest)) continue;
    const size_t offset = input.text().size() - rest.size();
    const size_t length = splitter.row_length(rest);
    if (length == 0 && !input.ended()) break;
    rows.push_back({offset, fields_of(take_prefix(rest, length == 0 ? rest.size() : length), splitter)});
  }
  return rows;
}

/// A spreadsheet pads a title with empty fields.
bool may_be_title(const Row& row) {
  return !row.fields.empty() && std::ranges::count(row.fields, "") + 1 >= std::ssize(row.fields);
}

bool all_as_wide(std::span<const Row> rows, size_t width) {
  return std::ranges::all_of(rows, [&](const Row& row) { return row.fields.size() == width; });
}

bool is_all_words(const Row& row) {
  return std::ranges::all_of(row.fields, [](auto& field) { return !field.empty() && guess_bare(field).is_string(); });
}

/// These say at which of some rows a table starts, if they are split in the right way.
struct TableFinder {
  const Target& target;
  bool has_header = false;
  bool may_have_header = false;

  [[nodiscard]] std::optional<size_t> by_names(std::span<const Row> rows) const {
    const auto is_known = [&](const std::string& name) { return target.find(name) != no_column; };
    if (has_header && std::ranges::any_of(rows[0].fields, is_known)) return 0;
    for (size_t i = 0; may_have_header && i < rows.size(); ++i) {
      if (names_columns(rows[i].fields, target) && (i == 0 || rows[i].fields.size() > 1)) return i;
      if (!may_be_title(rows[i])) break;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<size_t> by_columns(std::span<const Row> rows) const {
    if (const auto header = by_names(rows)) return header;
    const bool uses_names = has_header && target.options.settings.input_format_with_names_use_header;
    return !uses_names && all_as_wide(rows, target.schema.size()) ? std::optional<size_t>(0) : std::nullopt;
  }

  /// Unless `padded_titles`, a row that is as wide as the table belongs to it.
  [[nodiscard]] std::optional<size_t> by_shape(std::span<const Row> rows, bool padded_titles,
                                               bool decimal_commas) const {
    const size_t width = rows.back().fields.size();
    if (width < 2) return std::nullopt;
    const bool is_even = all_as_wide(rows, width);
    const std::span<const Row> table(std::ranges::find_if_not(rows, may_be_title), rows.end());
    if (may_have_header && (!is_even || padded_titles) && !table.empty() && all_as_wide(table, width) &&
        is_all_words(table[0]) && (has_header || has_number(table, decimal_commas))) {
      return rows.size() - table.size();
    }
    return is_even ? std::optional<size_t>(0) : std::nullopt;
  }

  /// Without anything but text below it, a row of names is not taken for a header.
  static bool has_number(std::span<const Row> rows, bool decimal_commas) {
    Buffer<char> number;
    const auto is_number = [&](std::string_view field) {
      // As beside semicolons, so that nothing is refused here: a comma that parts thousands is in a number too.
      if (decimal_commas && with_decimal_point(field, ';', number)) field = {number.data(), number.size()};
      return guess_bare(field).is_number();
    };
    return std::ranges::any_of(rows, [&](const Row& row) { return std::ranges::any_of(row.fields, is_number); });
  }
};

}  // namespace

DelimitedLayout find_layout(InputBuffer& input, const FieldSplitter& splitter, const Format& format,
                            const Target& target) {
  const Settings& settings = target.options.settings;
  const bool is_csv = format.syntax == Syntax::csv;
  const bool detects_header =
      is_csv ? settings.input_format_csv_detect_header : settings.input_format_tsv_detect_header;
  const bool has_header = format.header != Header::none;
  const TableFinder finder{target, has_header, has_header || detects_header};
  const auto layout_with = [&](char delimiter) -> std::optional<DelimitedLayout> {
    const std::vector<Row> rows = first_rows(input, splitter.with_delimiter(delimiter));
    if (rows.empty()) return std::nullopt;
    const bool is_found = delimiter != splitter.delimiter();  // Only then are decimal commas inferred as numbers.
    // With two columns, a row with one empty field is too common to be taken for a title.
    const bool padded_titles = is_found || rows[0].fields.size() > 2;
    const auto start = target.schema.empty() ? finder.by_shape(rows, padded_titles, is_found) : finder.by_columns(rows);
    if (!start) return std::nullopt;
    return DelimitedLayout{delimiter, *start == 0 ? 0 : rows[*start].offset};
  };
  const DelimitedLayout as_given{.delimiter = splitter.delimiter()};
  if (target.schema.size() == 1) return as_given;  // Any line may then be a row.
  input.fill(std::min(sample_bytes, target.options.chunk_bytes));
  if (const auto layout = layout_with(splitter.delimiter())) return *layout;
  if (!is_csv || splitter.delimiter() != ',' || settings.describe("format_csv_delimiter").changed) return as_given;
  for (const char delimiter : {';', '\t'}) {
    if (const auto layout = layout_with(delimiter)) return *layout;
  }
  return as_given;
}

bool names_columns(std::span<const std::string> fields, const Target& target) {
  std::vector<bool> named(target.schema.size());
  size_t count = 0;
  for (const std::string& field : fields) {
    const size_t column = target.find(field);
    if (column == no_column) continue;
    if (named[column]) return false;
    named[column] = true;
    ++count;
  }
  return count != 0 && count == std::min(fields.size(), named.size());
}

bool with_decimal_point(std::string_view text, char delimiter, Buffer<char>& out) {
  constexpr std::string_view digits = "0123456789";
  const std::string_view number = text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
  const size_t comma = number.find_first_not_of(digits);
  if (comma == 0 || comma == std::string_view::npos || number[comma] != ',') return false;
  const std::string_view fraction = number.substr(comma + 1);
  if (fraction.empty() || fraction.find_first_not_of("0123456789eE+-") != std::string_view::npos) return false;
  if (delimiter != ';' && comma <= 3 && number[0] != '0' && fraction.size() == 3) {
    throw Error(ErrorCode::cannot_parse_number, "The comma in {} may be a decimal comma or part thousands",
                excerpt(text))
        .with_hint("Save the file with decimal points and without thousands separators.");
  }
  out.clear();
  out.append(text);
  std::ranges::replace(out, ',', '.');
  return true;
}

}  // namespace stoa
