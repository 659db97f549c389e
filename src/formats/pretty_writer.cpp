#include <deque>
#include <ranges>

#include "formats/field_writer.h"
#include "formats/pretty_table.h"

namespace stoa {
namespace {

/// Keeps the first and the last rows of a result, and shows them at its end.
class PrettyWriter final : public FormatWriter {
 public:
  PrettyWriter(Output output, const Settings& settings)
      : output_(std::move(output)),
        vertical_(output_.format.syntax == Syntax::vertical),
        tail_limit_(vertical_ ? 0 : settings.output_format_pretty_max_rows / 2),
        head_limit_(settings.output_format_pretty_max_rows - tail_limit_),
        style_(output_.format, settings),
        spelling_(!vertical_ && settings.flag("output_format_pretty_named_tuples_as_json") ? Spelling::pretty
                                                                                           : Spelling::raw) {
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
    next_number_ = fell_back_ ? rows_ + 1 : 1;
    add_rows(rows);
    if (shown_.empty()) return;
    if (!vertical_) return output_.sink->write(fmt::format("\n{}:\n{}", title, shown_text(fell_back_)));
    for (const auto& [row, row_title] : std::views::zip(shown_, row_titles)) row.title = row_title;
    output_.sink->write("\n\n" + shown_text(true));
  }

  void show_rows() {
    next_number_ = rows_ - tail_rows_ + 1;
    for (const Batch& batch : tail_) add_rows(batch);
    if (shown_.empty()) return;
    output_.sink->write(shown_text(true));
    if (vertical_ && shown_.size() < rows_) output_.sink->write(fmt::format("\nShowed first {}.\n", shown_.size()));
    if (!vertical_ && rows_ >= head_limit_ + tail_limit_) {
      const bool is_spaced = style_.syntax == Syntax::pretty_space;
      output_.sink->write(fmt::format("{}Showed {} out of {} rows.\n", is_spaced ? "\n" : "", shown_.size(), rows_));
    }
  }

  std::string shown_text(bool may_fall_back) {
    std::optional<std::string> table =
        vertical_ ? std::nullopt : table_text(output_.schema, shown_, style_, may_fall_back);
    fell_back_ = !table;
    return table ? *std::move(table) : vertical_text(output_.schema, shown_, style_);
  }

  void add_rows(const Batch& batch) {
    const size_t first = shown_.size();
    for (size_t row = 0; row < batch.rows; ++row) shown_.push_back({.number = next_number_++});
    Buffer<char> cell;
    for (const auto& [field, values] : std::views::zip(output_.schema, batch.columns)) {
      const bool as_json = vertical_ && field.type.id() == TypeId::json;
      FieldWriter writer(field.type, values, as_json ? Spelling::json : spelling_, output_.text, {.step = "    "});
      for (size_t row = 0; row < batch.rows; ++row) {
        cell.clear();
        writer.write(row, cell);
        shown_[first + row].cells.emplace_back(cell.begin(), cell.end());
      }
    }
  }

  Output output_;
  bool vertical_;
  size_t tail_limit_;
  size_t head_limit_;
  PrettyStyle style_;
  Spelling spelling_;
  bool fell_back_ = false;  ///< The last rows were shown as by Vertical.
  std::vector<PrettyRow> shown_;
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
