#include "formats/pretty_table.h"

#include <utf8proc.h>

#include <array>
#include <cctype>
#include <cmath>
#include <ranges>

#include "stoa/base/text.h"

namespace stoa {
namespace {

// Escape sequences of terminals.
constexpr std::string_view bold = "\033[1m";
constexpr std::string_view grey = "\033[90m";
constexpr std::string_view underlined = "\033[4m";
constexpr std::string_view red_underlined = "\033[31m\033[4m";
constexpr std::string_view red_bold = "\033[31;1m";

std::string painted(std::string_view text, std::string_view color, bool has_colors) {
  return has_colors && !text.empty() ? fmt::format("{}{}\033[0m", color, text) : std::string(text);
}

/// The columns of a terminal that a text takes, and its bytes.
struct Extent {
  size_t width = 0;
  size_t bytes = 0;
};

/// The longest start of `text` that is at most `max_width` wide, if it is shown after `column` columns.
Extent measure(std::string_view text, size_t column = 0, size_t max_width = SIZE_MAX) {
  constexpr size_t tab_width = 8;
  Extent extent;
  while (extent.bytes < text.size()) {
    const std::string_view rest = text.substr(extent.bytes);
    int32_t code = 0;
    const auto length = utf8proc_iterate(reinterpret_cast<const uint8_t*>(rest.data()), std::ssize(rest), &code);
    Extent next = length <= 0 ? Extent{1, 1} : Extent{size_t(utf8proc_charwidth(code)), size_t(length)};
    if (rest[0] == '\t') next.width = tab_width - ((column + extent.width) % tab_width);
    if (rest.starts_with("\033[")) next.bytes = std::min(rest.find_first_not_of("0123456789;", 2), rest.size() - 1) + 1;
    if (extent.width + next.width > max_width) break;
    extent = {extent.width + next.width, extent.bytes + next.bytes};
  }
  return extent;
}

std::string repeated(std::string_view text, size_t count) {
  std::string result;
  for (size_t i = 0; i < count; ++i) result += text;
  return result;
}

std::vector<std::string_view> lines_of(std::string_view text, bool splits) {
  std::vector<std::string_view> lines;
  for (size_t end = 0; splits && (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1)) {
    lines.push_back(text.substr(0, end));
  }
  lines.push_back(text);
  return lines;
}

/// A column's name, with its middle left out if it is an expression much wider than the column's values.
std::string heading(const std::string& name, const PrettyStyle& style, size_t values_width = 0) {
  const size_t width = std::max(values_width, style.heading_width);
  const auto is_word_char = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (style.heading_width == 0 || measure(name).width <= width + style.min_heading_cut ||
      std::ranges::all_of(name, is_word_char)) {
    return name;
  }
  std::vector<size_t> starts;  // Of the characters.
  for (size_t i = 0; i < name.size(); ++i) {
    if ((name[i] & 0xC0) != 0x80) starts.push_back(i);
  }
  if (starts.size() <= width) return name;
  starts.push_back(name.size());
  return name.substr(0, starts[width / 2]) + (style.is_ascii ? "~" : "⋯") +
         name.substr(starts[starts.size() - 1 - ((width - 1) / 2)]);
}

/// The size of the number in a cell; 0 if there is none, or it looks like a hash.
double magnitude(const Type& type, std::string_view text) {
  if (!type.is_number() || text.find_first_of("-0123456789") != 0) return 0;
  const double size = std::fabs(value_from_text(TypeId::float64, text).as<double>());
  return !std::isfinite(size) || (size > 0.01 * 0x1p64 && size < 0.99 * 0x1p64) ? 0 : size;
}

/// Such as " -- 1.23 million".
std::string number_tip(const Type& type, std::string_view text, const PrettyStyle& style) {
  constexpr std::array units = {"",
                                " thousand",
                                " million",
                                " billion",
                                " trillion",
                                " quadrillion",
                                " quintillion",
                                " sextillion",
                                " septillion",
                                " octillion",
                                " nonillion",
                                " decillion",
                                " undecillion",
                                " duodecillion",
                                " tredecillion",
                                " quattuordecillion",
                                " quindecillion",
                                " sexdecillion",
                                " septendecillion",
                                " octodecillion",
                                " novemdecillion",
                                " vigintillion"};
  double size = magnitude(type, text);
  if (style.tip_threshold == 0 || size <= static_cast<double>(style.tip_threshold)) return "";
  size_t unit = 0;
  for (; unit + 1 < units.size() && size >= 1000; ++unit) size /= 1000;
  return fmt::format(" -- {}{:.2f}{}", text[0] == '-' ? "-" : "", size, units[unit]);
}

/// With the thousands of a number underlined, and the spaces at the end of other text.
std::string highlighted(const Type& type, std::string_view text, const PrettyStyle& style) {
  if (!type.is_number()) {
    const size_t end = style.marks_trailing_spaces ? text.find_last_not_of(" \t\n\r\f\v") + 1 : text.size();
    return std::string(text.substr(0, end)) + painted(text.substr(end), red_underlined, true);
  }
  const size_t first = text.starts_with('-') ? 1 : 0;
  const size_t end = std::min(text.find_first_not_of("0123456789", first), text.size());
  if (!style.marks_digit_groups || text.size() <= 4 || text.contains('e')) return std::string(text);
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    result += painted(text.substr(i, 1), underlined, i >= first && i + 1 < end && (end - i) % 3 == 1);
  }
  return result;
}

/// The pieces of a line across a table.
struct Rule {
  std::string_view left, fill, middle, right;
};

class Table {
 public:
  Table(const Schema& schema, std::span<const PrettyRow> rows, const PrettyStyle& style)
      : schema_(&schema),
        style_(&style),
        rows_(rows),
        margin_(style.numbers_rows ? std::to_string(rows.back().number).size() + 2 : 0),
        cuts_values_(style.max_value_width != 0 && (style.cuts_single_value || rows.size() * schema.size() > 1)) {
    const size_t max_width =
        std::min(style.max_padded_width, style.max_value_width == 0 ? SIZE_MAX : style.max_value_width);
    for (size_t i = 0; i < schema.size(); ++i) {
      starts_.push_back(margin_ + width_ + (style.syntax == Syntax::pretty_space ? 1 : 2));
      size_t width = 0;
      for (const PrettyRow& row : rows) {
        has_line_breaks_ |= row.cells[i].contains('\n');
        for (const std::string_view line : lines_of(row.cells[i], style.splits_lines)) {
          width = std::max(width, std::min(measure(line, starts_[i]).width, max_width));
        }
      }
      headings_.push_back(heading(schema[i].name, style, width));
      width_ += widths_.emplace_back(std::max(width, measure(headings_[i], starts_[i]).width)) + 3;
    }
  }

  [[nodiscard]] bool reads_better_vertically() const {
    return rows_.size() <= style_->max_rows_for_vertical && widths_.size() >= style_->min_columns_for_vertical &&
           (has_line_breaks_ || width_ > style_->min_width_for_vertical);
  }

  [[nodiscard]] std::string text() const {
    const std::string between = style_->syntax == Syntax::pretty ? rule({"├", "─", "┼", "┤"}) : "";
    std::string text = head();
    for (size_t i = 0; i < rows_.size(); ++i) {
      if (i != 0) text += between;
      if (i != 0 && rows_[i].number != rows_[i - 1].number + 1) text += gap() + between;
      text += row_text(rows_[i]);
    }
    return text + foot();
  }

 private:
  [[nodiscard]] bool is_spaced() const { return style_->syntax == Syntax::pretty_space; }

  /// A sign of the grid in the character set of the settings.
  [[nodiscard]] std::string_view sign(std::string_view drawn) const {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 7> plain = {
        {{"─", "-"}, {"━", "-"}, {"│", "|"}, {"┃", "|"}, {"↴", "\\"}, {"↳", ">"}, {"⋯", "~"}}};
    if (!style_->is_ascii || drawn.size() <= 1) return drawn;
    const auto* found = std::ranges::find(plain, drawn, &std::pair<std::string_view, std::string_view>::first);
    return found == plain.end() ? "+" : found->second;
  }

  [[nodiscard]] std::string paint(std::string_view text, std::string_view color) const {
    return painted(text, color, style_->has_colors_in_tables);
  }

  [[nodiscard]] std::string padded(size_t column, const std::string& text, std::string_view fill) const {
    const size_t width = measure(text, starts_[column]).width;
    const std::string padding = repeated(fill, widths_[column] - std::min(widths_[column], width));
    return aligns_right((*schema_)[column].type) ? padding + text : text + padding;
  }

  [[nodiscard]] std::string rule(const Rule& rule, bool with_names = false) const {
    std::string text(margin_, ' ');
    for (size_t i = 0; i < widths_.size(); ++i) {
      text += fmt::format("{0}{1}{2}{1}", sign(i == 0 ? rule.left : rule.middle), sign(rule.fill),
                          padded(i, with_names ? paint(headings_[i], bold) : "", sign(rule.fill)));
    }
    return text.append(sign(rule.right)) + "\n";
  }

  [[nodiscard]] std::string spaced_names() const {
    std::string text = rule({"", " ", " ", ""}, true);
    return text.erase(text.size() - 2, 1);
  }

  [[nodiscard]] std::string head() const {
    if (is_spaced()) return spaced_names() + "\n";
    if (style_->syntax == Syntax::pretty_compact) return rule({"┌", "─", "┬", "┐"}, true);
    return rule({"┏", "━", "┳", "┓"}) + rule({"┃", " ", "┃", "┃"}, true) + rule({"┡", "━", "╇", "┩"});
  }

  [[nodiscard]] std::string foot() const {
    const bool with_names = rows_.size() >= style_->min_rows_for_footer;
    if (is_spaced()) return with_names ? "\n" + spaced_names() + "\n" : "";
    if (style_->syntax == Syntax::pretty_compact || !with_names) return rule({"└", "─", "┴", "┘"}, with_names);
    return rule({"┢", "━", "╈", "┪"}) + rule({"┃", " ", "┃", "┃"}, true) + rule({"┗", "━", "┻", "┛"});
  }

  [[nodiscard]] std::string gap() const {
    std::string text(margin_, ' ');
    for (size_t i = 0; i < (is_spaced() ? width_ - 2 : width_ + 1); ++i) text += i % 2 == 0 ? sign("─") : " ";
    return text + "\n";
  }

  /// One line of a cell, with the signs or spaces on both its sides.
  [[nodiscard]] std::string cell_text(size_t column, std::span<const std::string_view> lines, size_t line) const {
    const std::string_view whole = line < lines.size() ? lines[line] : "";
    const std::string_view shown =
        cuts_values_ ? whole.substr(0, measure(whole, starts_[column], style_->max_value_width).bytes) : whole;
    const bool is_cut = shown.size() < whole.size();
    const bool has_colors = style_->has_colors_in_tables && !is_cut;
    std::string text = line != 0 && line < lines.size() ? paint(sign("↳"), grey) : " ";
    text += padded(column, has_colors ? highlighted((*schema_)[column].type, shown, *style_) : std::string(shown), " ");
    if (is_cut) text += paint(sign("⋯"), red_bold);
    if (line + 1 < lines.size()) return text + paint(sign("↴"), grey);
    return is_cut ? text : text + ' ';
  }

  [[nodiscard]] std::string row_text(const PrettyRow& row) const {
    std::vector<std::vector<std::string_view>> cells;
    size_t height = 1;
    for (const std::string& cell : row.cells) {
      height = std::max(height, cells.emplace_back(lines_of(cell, style_->splits_lines)).size());
    }
    const std::string_view edge = is_spaced() ? "" : sign("│");
    const std::string tip = paint(number_tip(schema_->back().type, row.cells.back(), *style_), grey);
    std::string text;
    for (size_t line = 0; line < height; ++line) {
      text += line == 0 && margin_ != 0 ? paint(fmt::format("{:>{}}. ", row.number, margin_ - 2), grey)
                                        : std::string(margin_, ' ');
      for (size_t i = 0; i < cells.size(); ++i) {
        text.append(i != 0 && is_spaced() ? " " : edge).append(cell_text(i, cells[i], line));
      }
      text.append(edge).append(tip) += '\n';
    }
    return text;
  }

  const Schema* schema_;
  const PrettyStyle* style_;
  std::span<const PrettyRow> rows_;
  size_t margin_;
  bool cuts_values_;
  std::vector<size_t> starts_;  ///< Where the text of each column starts in a line.
  std::vector<size_t> widths_;
  std::vector<std::string> headings_;
  size_t width_ = 0;
  bool has_line_breaks_ = false;
};

}  // namespace

PrettyStyle::PrettyStyle(const Format& format, const Settings& settings)
    : syntax(format.syntax),
      has_colors(!equals_ignoring_case(settings.text("output_format_pretty_color"), "auto") &&
                 settings.flag("output_format_pretty_color")),
      has_colors_in_tables(has_colors && !format.name.contains("NoEscapes")),
      marks_digit_groups(settings.flag("output_format_pretty_highlight_digit_groups")),
      marks_trailing_spaces(settings.flag("output_format_pretty_highlight_trailing_spaces")),
      is_ascii(settings.text("output_format_pretty_grid_charset") == "ASCII"),
      numbers_rows(settings.output_format_pretty_row_numbers),
      splits_lines(settings.flag("output_format_pretty_multiline_fields")),
      max_padded_width(settings.number("output_format_pretty_max_column_pad_width")),
      max_value_width(settings.number("output_format_pretty_max_value_width")),
      cuts_single_value(settings.flag("output_format_pretty_max_value_width_apply_for_single_value")),
      heading_width(settings.number("output_format_pretty_max_column_name_width_cut_to")),
      min_heading_cut(settings.number("output_format_pretty_max_column_name_width_min_chars_to_cut")),
      min_rows_for_footer(settings.flag("output_format_pretty_display_footer_column_names")
                              ? settings.number("output_format_pretty_display_footer_column_names_min_rows")
                              : SIZE_MAX),
      tip_threshold(settings.number("output_format_pretty_single_large_number_tip_threshold")),
      max_rows_for_vertical(settings.flag("output_format_pretty_fallback_to_vertical")
                                ? settings.number("output_format_pretty_fallback_to_vertical_max_rows_per_chunk")
                                : 0),
      min_columns_for_vertical(settings.number("output_format_pretty_fallback_to_vertical_min_columns")),
      min_width_for_vertical(settings.number("output_format_pretty_fallback_to_vertical_min_table_width")) {}

std::optional<std::string> table_text(const Schema& schema, std::span<const PrettyRow> rows, const PrettyStyle& style,
                                      bool may_decline) {
  const Table table(schema, rows, style);
  return may_decline && table.reads_better_vertically() ? std::nullopt : std::optional(table.text());
}

std::string vertical_text(const Schema& schema, std::span<const PrettyRow> rows, const PrettyStyle& style) {
  size_t width = 0;
  std::vector<std::string> headings;
  for (const Field& field : schema) {
    width = std::max(width, measure(headings.emplace_back(heading(field.name, style))).width);
  }
  std::string text;
  for (const PrettyRow& row : rows) {
    const std::string title = !row.title.empty() ? fmt::format("{}:", row.title) : fmt::format("Row {}:", row.number);
    text += fmt::format("{}{}\n{}\n", text.empty() ? "" : "\n", title, repeated("─", title.size()));
    for (const auto& [field, name, cell] : std::views::zip(schema, headings, row.cells)) {
      text += fmt::format("{} {}{}{}\n", painted(name + ":", bold, style.has_colors),
                          std::string(width - measure(name).width, ' '),
                          style.has_colors ? highlighted(field.type, cell, style) : cell,
                          painted(number_tip(field.type, cell, style), grey, style.has_colors));
    }
  }
  return text;
}

}  // namespace stoa
