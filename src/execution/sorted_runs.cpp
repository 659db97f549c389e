#include "execution/sorted_runs.h"

namespace stoa {

Buffer<uint32_t> sorted_rows(const Batch& batch, std::span<const step::SortKey> keys, size_t begin, size_t end,
                             const Workers& workers) {
  std::vector<SortColumn> columns;
  for (const step::SortKey& key : keys) columns.push_back({.values = batch.columns[key.column], .order = key.order});
  return sort_rows(columns, batch.rows, workers, begin, end);
}

void SortedRuns::add(std::vector<Batch> batches, size_t most_rows) {
  // A merge holds about a block of each run, so this many runs fit in the memory of one.
  constexpr size_t blocks_per_run = 1024;
  constexpr size_t least_block_rows = 16;
  if (batches.empty()) return;
  const Batch all = Batch::concat(std::exchange(batches, {}));
  const Buffer<uint32_t> order = sorted_rows(all, keys_, 0, most_rows);
  const size_t block_rows = std::max(all.rows / blocks_per_run, least_block_rows);
  std::unique_lock lock(mutex_);
  if (!file_) file_.emplace(resources_);
  lock.unlock();

  std::vector<SpillFile::Entry> blocks;
  Buffer<uint32_t> firsts;
  for (size_t begin = 0; begin < order.size(); begin += block_rows) {
    resources_.control.check();
    blocks.push_back(file_->write(all.take({&order[begin], std::min(block_rows, order.size() - begin)})));
    firsts.push_back(order[begin]);
  }
  Batch first_rows = all.take(firsts);
  for (Vector& column : first_rows.columns) column = column.flatten_deep().compact();
  lock.lock();
  std::ranges::copy(blocks, std::back_inserter(blocks_));
  first_rows_.push_back(std::move(first_rows));
}

void SortedRuns::merge_more() {
  if (block_order_.empty()) {
    first_rows_ = {Batch::concat(first_rows_)};
    block_order_ = sorted_rows(first_rows_[0], keys_, 0, blocks_.size());
  }
  std::vector<Batch> pieces;
  if (given_rows_ < merged_.rows) {
    pieces.push_back(merged_.slice(given_rows_, merged_.rows - given_rows_));
    for (Vector& column : pieces[0].columns) column = column.compact();
  }
  merged_ = {};
  const size_t first_block = blocks_read_;
  for (size_t bytes = 0; blocks_read_ < blocks_.size() && bytes <= run_bytes_ / 12;) {
    bytes += blocks_[block_order_[blocks_read_++]].size;
  }
  const size_t first_piece = pieces.size();
  pieces.resize(first_piece + blocks_read_ - first_block);
  resources_.workers.run(blocks_read_ - first_block, [&](size_t i, size_t) {
    pieces[first_piece + i] = file_->read(blocks_[block_order_[first_block + i]]);
  });

  // The first row of the next block goes along as a marker, and is dropped after the sort.
  const bool has_marker = blocks_read_ < blocks_.size();
  if (has_marker) pieces.push_back(first_rows_[0].slice(block_order_[blocks_read_], 1));
  const Batch all = Batch::concat(std::exchange(pieces, {}));
  Buffer<uint32_t> order = sorted_rows(all, keys_, 0, all.rows, resources_.workers);
  uint32_t* marker = has_marker ? std::ranges::find(order, all.rows - 1) : order.end();
  final_rows_ = marker - order.begin();
  if (has_marker) order.resize(std::copy(marker + 1, order.end(), marker) - order.begin());
  merged_ = all.take(order);
  given_rows_ = 0;
}

Morsel SortedRuns::next() {
  while (given_rows_ == final_rows_ && blocks_read_ < blocks_.size()) merge_more();
  const size_t rows = std::min(batch_rows, final_rows_ - given_rows_);
  if (rows == 0) return {};
  return [batch = merged_.slice(std::exchange(given_rows_, given_rows_ + rows), rows)](const BatchConsumer& consume) {
    consume(batch);
  };
}

}  // namespace stoa
