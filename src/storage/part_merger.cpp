#include "stoa/base/server_memory.h"
#include "stoa/columns/sort.h"
#include "storage/group_reader.h"
#include "storage/row_group_writer.h"

namespace stoa {
namespace {

/// A part being merged. Its rows are numbered through all its row groups.
struct Input {
  PartPtr part;
  std::shared_ptr<const PartFile> file;

  /// The rows from `written` up to `offered` are the candidates for the next row group.
  uint64_t written = 0;
  uint64_t offered = 0;

  void read(const PartLayout& layout, size_t column, uint64_t end, std::vector<Vector>& pieces) const {
    for (const RowGroup& group : file->footer().groups) {
      const uint64_t first = std::max(written, group.first_row);
      const uint64_t last = std::min(end, group.first_row + group.rows);
      if (first >= last) continue;
      pieces.push_back(GroupReader(part, 0, group, layout, {.rows = last - first})
                           .read_all(column, first - group.first_row, last - first));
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
  if (granules.empty()) return granules;
  const SortColumn keys{.values = Vector::concat(first_keys)};
  std::vector<Granule> sorted;
  for (const uint32_t index : sort_rows({&keys, 1}, granules.size())) sorted.push_back(granules[index]);
  return sorted;
}

/// A merge cannot spill and is not refused, so its groups keep it to about a quarter of the server's memory.
RowGroupLimit affordable(const RowGroupLimit& limit) {
  const uint64_t memory = server_memory_limit();
  if (memory == 0) return limit;
  return {.rows = std::min(limit.rows, memory / 256), .column_bytes = std::min(limit.column_bytes, memory / 12)};
}

/// Writes the offered rows that sort before all others. The first of those others is the next row of `stop_input`.
void write_group(std::span<Input> inputs, std::optional<size_t> stop_input, const PartLayout& layout,
                 RowGroupWriter& writer, Buffer<uint8_t>* sources) {
  const auto end_of = [&](size_t input) { return inputs[input].offered + (input == stop_input ? 1 : 0); };
  std::vector<uint64_t> ends;  // Of each input's rows among the candidates.
  UnsortedRows candidates{.fetch = [&](size_t column) {
    std::vector<Vector> pieces;
    for (size_t input = 0; input < inputs.size(); ++input) {
      inputs[input].read(layout, column, end_of(input), pieces);
    }
    return pieces;
  }};
  for (size_t input = 0; input < inputs.size(); ++input) {
    ends.push_back(candidates.rows += end_of(input) - inputs[input].written);
  }
  if (stop_input) candidates.stop_row = ends[*stop_input] - 1;

  Buffer<uint8_t> live;
  const bool has_deleted =
      std::ranges::any_of(inputs, [](const Input& input) { return !input.part->deleted().empty(); });
  for (size_t input = 0; has_deleted && input < inputs.size(); ++input) {
    const RowMask& deleted = inputs[input].part->deleted();
    for (uint64_t row = inputs[input].written; row < end_of(input); ++row)
      live.push_back(deleted.contains(row) ? 0 : 1);
  }
  candidates.live = live;

  const Buffer<uint32_t> taken = writer.write(candidates);
  if (!stop_input && sources == nullptr) return;
  Buffer<uint8_t> input_of(candidates.rows);
  for (size_t input = 0; input < inputs.size(); ++input) {
    std::fill(input_of.begin() + (input == 0 ? 0 : ends[input - 1]), input_of.begin() + ends[input], input);
  }
  for (const uint32_t row : taken) {
    ++inputs[input_of[row]].written;
    if (sources != nullptr && (!has_deleted || live[row] != 0)) sources->push_back(input_of[row]);
  }
}

}  // namespace

PartSize merge_parts(std::span<const PartPtr> parts, const PartTarget& target, Buffer<uint8_t>* sources) {
  STOA_ASSERT(parts.size() <= 256);
  std::vector<Input> inputs;
  for (const PartPtr& part : parts) inputs.push_back({.part = part, .file = part->file()});

  RowGroupWriter writer(target);
  // The values that folding computes, or that a projection reads, are all in memory at once.
  const bool holds_rows = target.layout.folding.computes() || !target.layout.projections.empty();
  const RowGroupLimit limit = affordable(target.group_limit);
  const uint64_t most_rows = std::min<uint64_t>(limit.rows, holds_rows ? 1 << 20 : UINT64_MAX);
  uint64_t rows = 0;
  uint64_t bytes = 0;
  for (const Granule& granule : granules_in_key_order(inputs, target.layout)) {
    if (rows >= most_rows || bytes >= limit.column_bytes) {
      write_group(inputs, granule.input, target.layout, writer, sources);
      rows = bytes = 0;
    }
    inputs[granule.input].offered += granule.rows;
    rows += granule.rows;
    bytes += granule.working_bytes;
  }
  if (rows > 0) write_group(inputs, std::nullopt, target.layout, writer, sources);
  return writer.finish();
}

}  // namespace stoa
