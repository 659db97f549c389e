#include "stoa/columns/sort.h"
#include "storage/row_group_writer.h"

namespace stoa {
namespace {

/// A part being merged. Its rows are numbered through all its row groups.
struct Input {
  std::shared_ptr<const PartFile> file;

  /// The rows from `written` up to `offered` are the candidates for the next row group.
  uint64_t written = 0;
  uint64_t offered = 0;

  void read(const StoredColumn& column, uint64_t end, std::vector<Vector>& pieces) const {
    uint64_t group_begin = 0;
    for (const RowGroup& group : file->footer().groups) {
      const uint64_t first = std::max(written, group_begin);
      const uint64_t last = std::min(end, group_begin + group.rows);
      if (first < last) {
        pieces.push_back(
            file->open_column(group, column, {.rows = last - first})->read(first - group_begin, last - first, nullptr));
      }
      group_begin += group.rows;
    }
  }
};

struct Granule {
  size_t input = 0;
  uint64_t rows = 0;

  /// Its share of the working memory of its largest column.
  uint64_t working_bytes = 0;
};

/// The granules of all inputs, in the order in which their first rows will be written.
std::vector<Granule> granules_in_key_order(std::span<const Input> inputs, const PartLayout& layout) {
  std::vector<Granule> granules;
  std::vector<Vector> first_keys;
  for (size_t input = 0; input < inputs.size(); ++input) {
    const PartFile& file = *inputs[input].file;
    for (const RowGroup& group : file.footer().groups) {
      const uint64_t bytes = std::ranges::max(group.columns, {}, &ColumnChunk::working_bytes).working_bytes;
      for (uint64_t row = 0; row < group.rows; row += file.footer().granule_rows) {
        const uint64_t rows = std::min(file.footer().granule_rows, group.rows - row);
        granules.push_back({.input = input, .rows = rows, .working_bytes = bytes * rows / group.rows});
      }
      first_keys.push_back(file.first_keys(group, layout));
    }
  }
  const SortColumn keys{.values = Vector::concat(first_keys)};
  std::vector<Granule> sorted;
  for (const uint32_t index : sort_rows({&keys, 1}, granules.size())) sorted.push_back(granules[index]);
  return sorted;
}

/// Writes the offered rows that sort before all others. The first of those others is the next row of `stop_input`.
void write_group(std::span<Input> inputs, std::optional<size_t> stop_input, const PartLayout& layout,
                 RowGroupWriter& writer) {
  const auto end_of = [&](size_t input) { return inputs[input].offered + (input == stop_input ? 1 : 0); };
  std::vector<uint64_t> ends;  // Of each input's rows among the candidates.
  UnsortedRows candidates{.fetch = [&](size_t column) {
    std::vector<Vector> pieces;
    for (size_t input = 0; input < inputs.size(); ++input) {
      inputs[input].read(layout.columns[column], end_of(input), pieces);
    }
    return pieces;
  }};
  for (size_t input = 0; input < inputs.size(); ++input) {
    ends.push_back(candidates.rows += end_of(input) - inputs[input].written);
  }
  if (stop_input) candidates.stop_row = ends[*stop_input] - 1;

  const Buffer<uint32_t> written = writer.write(candidates);
  if (!stop_input) return;
  for (const uint32_t row : written) ++inputs[std::ranges::upper_bound(ends, row) - ends.begin()].written;
}

}  // namespace

PartSize merge_parts(std::span<const PartPtr> parts, const PartTarget& target) {
  std::vector<Input> inputs;
  for (const PartPtr& part : parts) inputs.push_back({.file = part->file()});

  RowGroupWriter writer(target);
  uint64_t rows = 0;
  uint64_t bytes = 0;
  for (const Granule& granule : granules_in_key_order(inputs, target.layout)) {
    if (rows >= target.group_limit.rows || bytes >= target.group_limit.column_bytes) {
      write_group(inputs, granule.input, target.layout, writer);
      rows = bytes = 0;
    }
    inputs[granule.input].offered += granule.rows;
    rows += granule.rows;
    bytes += granule.working_bytes;
  }
  write_group(inputs, std::nullopt, target.layout, writer);
  return writer.finish();
}

}  // namespace stoa
