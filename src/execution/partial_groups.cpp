#include "execution/partial_groups.h"

#include <numeric>

#include "stoa/encoding/lanes.h"

namespace stoa {
namespace {

/// Runs of equal keys this long, on average, are each aggregated with SIMD.
constexpr size_t long_run_rows = 96;

/// The groups of a table that is emptied often.
constexpr size_t small_table_limit = 1 << 14;
constexpr size_t first_table_limit = 1 << 17;
constexpr size_t largest_table_limit = 1 << 21;

/// 1 for each row whose key differs from that of the row before.
Buffer<uint8_t> flag_run_starts(std::span<const Vector> keys, size_t rows) {
  Buffer<uint8_t> flags(rows, 0);
  flags[0] = 1;
  for (const Vector& part : keys) {
    if (part.is_constant()) continue;
    visit_width(byte_width(part.physical()), [&]<typename T>() {
      const T* __restrict values = part.values<T>().data();
      uint8_t* __restrict out = flags.data();
      for (size_t i = 1, end = rows; i < end; ++i) out[i] |= static_cast<uint8_t>(values[i] != values[i - 1]);
    });
  }
  return flags;
}

/// Gives each row the value of its run. Requires: both are padded like a Buffer.
void spread_over_runs(const uint32_t* of_runs, const Selection& run_starts, uint32_t* out) {
  const std::span<const uint64_t> starts = run_starts.words();
  Buffer<uint64_t> ends(starts.size());
  for (size_t i = 0; i < ends.size(); ++i) ends[i] = (starts[i] >> 1) | (i + 1 < ends.size() ? starts[i + 1] << 63 : 0);
  Lanes<uint32_t>::expand_runs(of_runs, reinterpret_cast<const uint8_t*>(ends.data()), run_starts.size(), out);
}

KeyParts filter_parts(std::span<const Vector> parts, const Selection& selection) {
  KeyParts kept;
  kept.reserve(parts.size());
  for (const Vector& part : parts) kept.push_back(part.filter(selection));
  return kept;
}

}  // namespace

PartialGroups::Chunk::~Chunk() {
  for (size_t partition = 0; partition < partition_count; ++partition) {
    if (!is_moved[partition]) rows.destroy(starts[partition], size_of(partition));
  }
  rows.grow_to(0);
}

PartialGroups::PartialGroups(const GroupLayout& layout, size_t idle_bytes)
    : layout_(layout),
      table_(layout),
      idle_bytes_(std::min<size_t>(idle_bytes, 512 << 20)),
      table_limit_(std::min(first_table_limit, largest_table())) {}

size_t PartialGroups::largest_table() const {
  return std::clamp<size_t>(idle_bytes_ / 4 / (layout_.row_words() * sizeof(uint64_t)), small_table_limit,
                            largest_table_limit);
}

void PartialGroups::start_dense(size_t most_keys, size_t likely_keys) {
  most_keys = std::min(most_keys, idle_bytes_ / 2 / (layout_.row_words() * sizeof(uint64_t)));
  if (likely_keys <= most_keys) dense_.emplace(layout_, most_keys, likely_keys);
}

void PartialGroups::leave_dense() {
  DenseGroups& dense = dense_.value();
  const size_t count = dense.gather(dense.begin(), dense.end());
  if (count > 0) table_.absorb(dense.rows().row(dense.begin()), count);
  dense.rows().grow_to(0);
  dense_.reset();
}

void PartialGroups::add_groups(std::span<const Vector> keys, uint64_t* rows, size_t count) {
  Buffer<uint32_t> groups(count);
  find_groups(keys, groups);
  for (size_t i = 0; i < layout_.functions().size(); ++i) {
    layout_.functions()[i]->merge(current_rows().states(i), groups, layout_.states(rows, i));
  }
}

void PartialGroups::find_groups(std::span<const Vector> keys, std::span<uint32_t> groups) {
  if (dense_ && dense_->find_or_add(keys[0], groups)) return;
  if (dense_) leave_dense();
  const Buffer<uint64_t> packed = layout_.pack(keys, groups.size());
  if (unchecked_fills_ > 0) {
    table_.add_unchecked(packed.data(), groups);
  } else {
    table_.find_or_add(packed.data(), layout_.key_words(), groups);
  }
}

void PartialGroups::add_runs(std::span<const Vector> keys, const Selection& run_starts,
                             std::span<const AggregateInput> inputs) {
  const std::span<const uint32_t> starts = run_starts.rows();
  Buffer<uint32_t> groups(starts.size());
  find_groups(filter_parts(keys, run_starts), groups);
  std::vector<Vector> slices;
  for (size_t run = 0; run < starts.size(); ++run) {
    const size_t rows = (run + 1 < starts.size() ? starts[run + 1] : run_starts.size()) - starts[run];
    for (const AggregateInput& input : inputs) {
      slices.clear();
      for (const Vector& argument : input.arguments) slices.push_back(argument.slice(starts[run], rows));
      layout_.functions()[input.function]->add_all(current_rows().states(input.function)[groups[run]], slices, rows);
    }
  }
}

void PartialGroups::add(std::span<const Vector> keys, size_t rows, std::span<const AggregateInput> inputs) {
  if (table_.size() >= table_limit_) make_room();
  if (keys.empty() && table_.size() == 1) {
    for (const auto& [function, arguments] : inputs) {
      layout_.functions()[function]->add_all(current_rows().states(function)[0], arguments, rows);
    }
    return;
  }
  const Buffer<uint8_t> flags = flag_run_starts(keys, rows);
  const Selection run_starts{std::span<const uint8_t>(flags)};
  const size_t runs = run_starts.count();
  lookups_ += runs;
  if (runs == 1 || runs * long_run_rows <= rows) {
    add_runs(keys, run_starts, inputs);
    return;
  }

  Buffer<uint32_t> groups(rows);
  if (dense_) {
    find_groups(keys, groups);
  } else if (unchecked_fills_ > 0 || !cache_.find_or_add(keys, layout_, table_, groups)) {
    if (runs > rows * 3 / 4) {
      find_groups(keys, groups);
    } else {
      Buffer<uint32_t> of_runs(runs);
      find_groups(filter_parts(keys, run_starts), of_runs);
      if (inputs.empty()) return;
      spread_over_runs(of_runs.data(), run_starts, groups.data());
    }
  }
  for (const auto& [function, arguments] : inputs) {
    layout_.functions()[function]->add(current_rows().states(function), groups, arguments);
  }
}

void PartialGroups::make_room() {
  const double lookups_per_group = static_cast<double>(lookups_) / static_cast<double>(table_.size());
  if (unchecked_fills_ == 0 && lookups_per_group > 6 && 2 * table_limit_ <= largest_table()) {
    table_limit_ *= 2;
    return;
  }
  set_aside();
  if (unchecked_fills_ > 0) {
    --unchecked_fills_;
  } else if (lookups_per_group < (table_limit_ == small_table_limit ? 2.5 : 1.6)) {
    unchecked_fills_ = 32;
    table_limit_ = small_table_limit;
  }

  const size_t bytes = rows_aside_ * layout_.row_words() * sizeof(uint64_t);
  if (bytes > idle_bytes_ && rows_aside_ > 2 * rows_after_merge_) merge_aside();
}

void PartialGroups::add_chunk(GroupRows& rows, std::span<const uint32_t> partitions) {
  const PartitionOrder order(partitions);
  chunks_.emplace_back(rows.reordered(order.rows), order.starts);
}

void PartialGroups::set_aside() {
  if (dense_) leave_dense();
  GroupRows& rows = table_.rows();
  if (rows.size() == 0) return;
  Buffer<uint32_t> partitions(rows.size());
  layout_.with_key_words([&]<size_t Words>() {
    const size_t row_words = layout_.row_words();
    const uint64_t* row = rows.row(0);
    for (uint32_t& partition : partitions) {
      partition = GroupLayout::hash(row, Words == 0 ? layout_.key_words() : Words) / (UINT64_MAX / partition_count + 1);
      row += row_words;
    }
  });
  add_chunk(rows, partitions);
  rows_aside_ += partitions.size();
  if (unchecked_fills_ == 0) table_.forget_keys();
  cache_.clear();
  lookups_ = 0;
}

void PartialGroups::repartition(const std::function<Buffer<uint32_t>(GroupRows&)>& partitions_of) {
  set_aside();
  for (size_t left = chunks_.size(); left > 0; --left, chunks_.pop_front()) {
    Chunk& chunk = chunks_.front();
    add_chunk(chunk.rows, partitions_of(chunk.rows));
    chunk.is_moved.fill(true);
  }
}

void PartialGroups::merge_aside() {
  std::deque<Chunk> merged;
  rows_aside_ = 0;
  GroupTable table(layout_);
  for (size_t partition = 0; partition < partition_count; ++partition) {
    merge_into(table, partition);
    rows_aside_ += table.size();
    PartitionStarts starts{};
    std::fill(&starts[partition + 1], starts.end(), table.size());
    Buffer<uint32_t> places(table.size());
    std::iota(places.begin(), places.end(), 0);
    merged.emplace_back(table.rows().reordered(places), starts);
    table.forget_keys();
  }
  chunks_ = std::move(merged);
  rows_after_merge_ = rows_aside_;
}

void PartialGroups::for_each_chunk(size_t partition, const std::function<void(Chunk&)>& visit) {
  constexpr size_t prefetched_words = 512;
  for (auto chunk = chunks_.begin(); chunk != chunks_.end(); ++chunk) {
    if (const auto next = chunk + 1; next != chunks_.end()) {
      const uint64_t* first = next->rows.row(next->starts[partition]);
      const uint64_t* end = first + std::min(next->size_of(partition) * layout_.row_words(), prefetched_words);
      for (; first < end; first += 8) __builtin_prefetch(first);
    }
    if (chunk->size_of(partition) > 0) visit(*chunk);
  }
}

void PartialGroups::for_each_slice(size_t partition, const std::function<void(uint64_t* rows, size_t count)>& visit) {
  for_each_chunk(partition,
                 [&](Chunk& chunk) { visit(chunk.rows.row(chunk.starts[partition]), chunk.size_of(partition)); });
}

void PartialGroups::merge_into(GroupTable& into, size_t partition) {
  for_each_chunk(partition, [&](Chunk& chunk) {
    into.absorb(chunk.rows.row(chunk.starts[partition]), chunk.size_of(partition));
    chunk.is_moved[partition] = true;
  });
  into.merge_repeats();
}

}  // namespace stoa
