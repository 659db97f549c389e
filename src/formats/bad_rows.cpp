#include "formats/bad_rows.h"

#include <array>

#include "formats/inference.h"

namespace stoa {
namespace {

double allowed_ratio(const Settings& settings) {
  return value_from_text(TypeId::float64, settings.text("input_format_allow_errors_ratio")).as<double>();
}

}  // namespace

bool skips_bad_rows(const Settings& settings) {
  return settings.number("input_format_allow_errors_num") != 0 || allowed_ratio(settings) > 0;
}

bool BadRowFilter::suits(const Format& format) {
  using enum Syntax;
  constexpr std::array syntaxes = {tsv,  tsv_raw, csv, json_each_row, json_compact_each_row, custom_separated,
                                   tskv, regexp};
  return std::ranges::contains(syntaxes, format.syntax);
}

BadRowFilter::BadRowFilter(const Reader& reader, const Format& format, const Settings& settings)
    : reader_(&reader),
      has_quoted_lines_(format.syntax == Syntax::csv),
      max_bad_rows_(settings.number("input_format_allow_errors_num")),
      max_ratio_(allowed_ratio(settings)) {}

// A builder cannot take back half a row. So runs of rows are parsed apart, halved until one that fails is one row.
void BadRowFilter::parse(const Chunk& chunk, const BatchConsumer& consume) {
  std::vector<Batch> batches;
  std::string_view rest = chunk.text;
  size_t rows_before = chunk.rows_before;
  for (size_t most = SIZE_MAX; most == SIZE_MAX || !rest.empty();) {
    size_t rows = 0;
    size_t size = 0;
    for (; rows < most && size < rest.size(); ++rows) {
      const size_t length = reader_->row_length(rest.substr(size));
      size = length == 0 ? rest.size() : size + length;
    }
    if (most == SIZE_MAX) rows_ += rows;
    try {
      reader_->parse({rest.substr(0, size), chunk.owner, rows_before, chunk.last && size == rest.size()},
                     [&](Batch batch) { batches.push_back(std::move(batch)); });
      most = 2 * rows;
    } catch (const Error& error) {
      if (is_outside_data(error) || rows == 0) throw;
      most = std::max<size_t>(rows / 2, 1);
      if (rows > 1) continue;
      count(error);
      // A stray quote must not take good lines with it.
      if (has_quoted_lines_) size = std::min(rest.find('\n'), size - 1) + 1;
    }
    rest.remove_prefix(size);
    rows_before += rows;
  }
  if (!batches.empty()) consume(batches.size() == 1 ? std::move(batches[0]) : Batch::concat(batches));
}

void BadRowFilter::count(const Error& error) {
  const uint64_t bad_rows = ++bad_rows_;
  const uint64_t rows = rows_;
  if (bad_rows <= max_bad_rows_ || static_cast<double>(bad_rows) <= max_ratio_ * static_cast<double>(rows)) return;
  throw error.with_hint(
      fmt::format("That makes {} bad rows of {}, which is more than input_format_allow_errors_num and _ratio allow.",
                  bad_rows, rows));
}

}  // namespace stoa
