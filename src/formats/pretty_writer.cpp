#include <utf8proc.h>

#include <array>
#include <cctype>
#include <cmath>
#include <deque>

#include "formats/writer.h"

namespace stoa {
namespace {

constexpr size_t max_padded_width = 250;
constexpr size_t min_rows_for_footer = 50;
constexpr size_t cut_heading_width = 24;
constexpr size_t min_heading_cut = 4;

// A result this short and wide, or with line breaks, is shown as by Vertical.
constexpr size_t max_rows_for_vertical = 10;
constexpr size_t min_columns_for_vertical = 5;
constexpr size_t min_width_for_vertical = 250;

/// The columns of a terminal that `text` takes.
size_t display_width(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) {
    int32_t code = 0;
    const auto length = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &code);
    width += length <= 0 ? 1 : static_cast<size_t>(utf8proc_charwidth(code));
    text.remove_prefix(length <= 0 ? 1 : length);
  }
  return width;
}

std::string repeated(std::string_view text, size_t count) {
  std::string result;
  for (size_t i = 0; i < count; ++i) result += text;
  return result;
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  for (size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1)) {
    lines.push_back(text.substr(0, end));
  }
  lines.push_back(text);
  return lines;
}

/// A column's name, with its middle left out if it is an expression much wider than the column's values.
std::string heading(const std::string& name, size_t values_width = 0) {
  const size_t width = std::max(values_width, cut_heading_width);
  const auto is_word_char = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (display_width(name) <= width + min_heading_cut || std::ranges::all_of(name, is_word_char)) return name;
  std::vector<size_t> starts;  // Of the characters.
  for (size_t i = 0; i < name.size(); ++i) {
    if ((name[i] & 0xC0) != 0x80) starts.push_back(i);
  }
  if (starts.size() <= width) return name;
  return name.substr(0, starts[width / 2]) + "⋯" + name.substr(starts[starts.size() - (width - 1) / 2]);
}

/// Such as " -- 1.23 million", for a number above a million.
std::string number_tip(const Type& type, const std::string& text) {
  if (!type.is_number() || text.find_first_of("-0123456789") != 0) return "";
  constexpr std::array units = {"million",         "billion",           "trillion",       "quadrillion",
                                "quintillion",     "sextillion",        "septillion",     "octillion",
                                "nonillion",       "decillion",         "undecillion",    "duodecillion",
                                "tredecillion",    "quattuordecillion", "quindecillion",  "sexdecillion",
                                "septendecillion", "octodecillion",     "novemdecillion", "vigintillion"};
  double number = value_from_text(TypeId::float64, text).as<double>();
  const double size = std::fabs(number);
  const bool may_be_hash = size > 0.01 * 0x1p64 && size < 0.99 * 0x1p64;
  if (!std::isfinite(size) || size <= 1e6 || may_be_hash) return "";
  size_t unit = 0;
  for (number = number / 1000 / 1000; unit + 1 < units.size() && std::fabs(number) >= 1000; ++unit) number /= 1000;
  return fmt::format(" -- {:.2f} {}", number, units[unit]);
}

struct Row {
  size_t number = 0;
  std::vector<std::string> cells;
  std::string_view title;  ///< In Vertical, in place of the number.
};

/// The pieces of a line across a table.
struct Rule {
  std::string_view left, fill, middle, right;
};

/// Lays rows out as a table. A jump in their numbers is shown as a gap.
class Table {
 public:
  Table(const Output& output, std::span<const Row> rows, bool numbered)
      : schema_(&output.schema),
        syntax_(output.format.syntax),
        rows_(rows),
        margin_(numbered ? std::to_string(rows.back().number).size() + 2 : 0),
        widths_(schema_->size()) {
    for (const Row& row : rows) {
      for (size_t i = 0; i < widths_.size(); ++i) {
        has_line_breaks_ |= row.cells[i].contains('\n');
        for (const auto line : lines_of(row.cells[i])) {
          widths_[i] = std::max(widths_[i], std::min(display_width(line), max_padded_width));
        }
      }
    }
    for (size_t i = 0; i < widths_.size(); ++i) {
      headings_.push_back(heading((*schema_)[i].name, widths_[i]));
      widths_[i] = std::max(widths_[i], display_width(headings_[i]));
      width_ += widths_[i] + 3;
    }
  }

  [[nodiscard]] bool reads_better_vertically() const {
    return rows_.size() <= max_rows_for_vertical && widths_.size() >= min_columns_for_vertical &&
           (has_line_breaks_ || width_ > min_width_for_vertical);
  }

  [[nodiscard]] std::string text() const {
    const std::string between = syntax_ == Syntax::pretty ? rule({"├", "─", "┼", "┤"}) : "";
    std::string text = head();
    for (size_t i = 0; i < rows_.size(); ++i) {
      if (i != 0) text += between;
      if (i != 0 && rows_[i].number != rows_[i - 1].number + 1) text += gap() + between;
      text += row_text(rows_[i]);
    }
    return text + foot();
  }

 private:
  [[nodiscard]] std::string padded(size_t column, std::string_view text, std::string_view fill) const {
    const std::string padding = repeated(fill, widths_[column] - std::min(widths_[column], display_width(text)));
    return aligns_right((*schema_)[column].type) ? padding + std::string(text) : std::string(text) + padding;
  }

  [[nodiscard]] std::string rule(const Rule& rule, bool with_names = false) const {
    std::string text(margin_, ' ');
    for (size_t i = 0; i < widths_.size(); ++i) {
      text += fmt::format("{0}{1}{2}{1}", i == 0 ? rule.left : rule.middle, rule.fill,
                          padded(i, with_names ? headings_[i] : "", rule.fill));
    }
    return text.append(rule.right) + "\n";
  }

  [[nodiscard]] std::string spaced_names() const {
    std::string text = rule({"", " ", " ", ""}, true);
    return text.erase(text.size() - 2, 1);
  }

  [[nodiscard]] std::string head() const {
    if (syntax_ == Syntax::pretty_space) return spaced_names() + "\n";
    if (syntax_ == Syntax::pretty_compact) return rule({"┌", "─", "┬", "┐"}, true);
    return rule({"┏", "━", "┳", "┓"}) + rule({"┃", " ", "┃", "┃"}, true) + rule({"┡", "━", "╇", "┩"});
  }

  [[nodiscard]] std::string foot() const {
    const bool with_names = rows_.size() >= min_rows_for_footer;
    if (syntax_ == Syntax::pretty_space) return with_names ? "\n" + spaced_names() : "";
    if (syntax_ == Syntax::pretty_compact || !with_names) return rule({"└", "─", "┴", "┘"}, with_names);
    return rule({"┢", "━", "╈", "┪"}) + rule({"┃", " ", "┃", "┃"}, true) + rule({"┗", "━", "┻", "┛"});
  }

  [[nodiscard]] std::string gap() const {
    std::string text(margin_, ' ');
    for (size_t i = 0; i <= width_; ++i) text += i % 2 == 0 ? "─" : " ";
    return text + "\n";
  }

  [[nodiscard]] std::string row_text(const Row& row) const {
    std::vector<std::vector<std::string_view>> cells;
    size_t height = 1;
    for (const std::string& cell : row.cells) height = std::max(height, cells.emplace_back(lines_of(cell)).size());
    const std::string_view edge = syntax_ == Syntax::pretty_space ? "" : "│";
    const std::string tip = number_tip(schema_->back().type, row.cells.back());
    std::string text;
    for (size_t line = 0; line < height; ++line) {
      text += fmt::format("{:>{}}{}", line == 0 && margin_ != 0 ? fmt::format("{}. ", row.number) : "", margin_, edge);
      for (size_t i = 0; i < cells.size(); ++i) {
        const bool present = line < cells[i].size();
        if (i != 0) text += edge.empty() ? " " : edge;
        text += (present && line != 0 ? "↳" : " ") + padded(i, present ? cells[i][line] : "", " ") +
                (line + 1 < cells[i].size() ? "↴" : " ");
      }
      text.append(edge).append(tip) += '\n';
    }
    return text;
  }

  const Schema* schema_;
  Syntax syntax_;
  std::span<const Row> rows_;
  size_t margin_;
  std::vector<size_t> widths_;
  std::vector<std::string> headings_;
  size_t width_ = 0;
  bool has_line_breaks_ = false;
};

std::string vertical_text(const Schema& schema, std::span<const Row> rows) {
  size_t width = 0;
  std::vector<std::string> headings;
  for (const Field& field : schema) width = std::max(width, display_width(headings.emplace_back(heading(field.name))));
  std::string text;
  for (const Row& row : rows) {
    const std::string title = !row.title.empty() ? fmt::format("{}:", row.title) : fmt::format("Row {}:", row.number);
    text += fmt::format("{}{}\n{}\n", text.empty() ? "" : "\n", title, repeated("─", title.size()));
    for (size_t i = 0; i < schema.size(); ++i) {
      text += fmt::format("{}: {}{}{}\n", headings[i], std::string(width - display_width(headings[i]), ' '),
                          row.cells[i], number_tip(schema[i].type, row.cells[i]));
    }
  }
  return text;
}

/// Keeps the first and the last rows of a result, and shows them at its end.
class PrettyWriter final : public FormatWriter {
 public:
  PrettyWriter(Output output, const Settings& settings)
      : output_(std::move(output)),
        vertical_(output_.format.syntax == Syntax::vertical),
        tail_limit_(vertical_ ? 0 : settings.output_format_pretty_max_rows / 2),
        head_limit_(settings.output_format_pretty_max_rows - tail_limit_),
        numbered_(settings.output_format_pretty_row_numbers) {
    output_.text.null_text = null_symbol;
  }

  [[nodiscard]] EncodedChunk encode(const Batch& batch) const override { return {.rows = batch.rows, .batch = batch}; }

  void write(EncodedChunk chunk) override {
    const size_t for_head = std::min(chunk.rows, head_limit_ - shown_.size());
    if (for_head != 0) add_rows(chunk.batch.slice(0, for_head));
    rows_ += chunk.rows;
    if (for_head == chunk.rows) return;
    tail_rows_ += tail_.emplace_back(chunk.batch.slice(for_head, chunk.rows - for_head)).rows;
    while (tail_rows_ > tail_limit_) {
      Batch& oldest = tail_.front();
      const size_t dropped = std::min(oldest.rows, tail_rows_ - tail_limit_);
      tail_rows_ -= dropped;
      oldest = oldest.slice(dropped, oldest.rows - dropped);
      if (oldest.rows == 0) tail_.pop_front();
    }
  }

  void finish(const OutputStatistics& statistics) override {
    show_rows();
    if (statistics.totals) show_summary("Totals", *statistics.totals, {"Totals"});
    if (statistics.extremes) show_summary("Extremes", *statistics.extremes, {"Min", "Max"});
  }

 private:
  void show_summary(std::string_view title, const Batch& rows, std::initializer_list<std::string_view> row_titles) {
    shown_.clear();
    next_number_ = 1;
    add_rows(rows);
    for (Row& row : shown_) row.title = std::data(row_titles)[row.number - 1];
    output_.sink->write(vertical_ ? "\n\n" + vertical_text(output_.schema, shown_)
                                  : fmt::format("\n{}:\n{}", title, Table(output_, shown_, numbered_).text()));
  }

  void show_rows() {
    next_number_ = rows_ - tail_rows_ + 1;
    for (const Batch& batch : tail_) add_rows(batch);
    if (shown_.empty()) return;
    const Table table(output_, shown_, numbered_);
    output_.sink->write(vertical_ || table.reads_better_vertically() ? vertical_text(output_.schema, shown_)
                                                                     : table.text());
    if (shown_.size() == rows_) return;
    output_.sink->write(vertical_ ? fmt::format("\nShowed first {}.\n", shown_.size())
                                  : fmt::format("Showed {} out of {} rows.\n", shown_.size(), rows_));
  }

  void add_rows(const Batch& batch) {
    const size_t first = shown_.size();
    for (size_t row = 0; row < batch.rows; ++row) shown_.push_back({.number = next_number_++});
    Buffer<char> cell;
    for (size_t i = 0; i < output_.schema.size(); ++i) {
      const Type& type = output_.schema[i].type;
      const bool as_json = vertical_ ? type.id() == TypeId::json : !type.member_names().empty();
      const TextWriter writer(type, batch.columns[i], as_json ? TextStyle::json : TextStyle::plain, output_.text);
      for (size_t row = 0; row < batch.rows; ++row) {
        cell.clear();
        as_json ? write_indented_json(type, writer, row, vertical_ ? "    " : "  ", 0, cell) : writer.write(row, cell);
        shown_[first + row].cells.emplace_back(cell.begin(), cell.end());
      }
    }
  }

  Output output_;
  bool vertical_;
  size_t tail_limit_;
  size_t head_limit_;
  bool numbered_;
  std::vector<Row> shown_;
  size_t next_number_ = 1;
  std::deque<Batch> tail_;
  size_t tail_rows_ = 0;
  size_t rows_ = 0;
};

}  // namespace

std::unique_ptr<FormatWriter> pretty_writer(Output output, const Settings& settings) {
  return std::make_unique<PrettyWriter>(std::move(output), settings);
}

}  // namespace stoa
