#pragma once

#include <limits>
#include <span>
#include <string>
#include <vector>

#include "stoa/base/bytes.h"
#include "stoa/base/task_pool.h"
#include "stoa/encoding/checked_bytes.h"

// Blocks of bytes that can be read one by one: the blocks, then where each but the first starts. Those offsets have
// 4 bytes, or 8 in a list of 4 GiB or more.
namespace stoa {

/// The values of a column that are decoded together.
inline constexpr size_t block_values = 2048;

[[nodiscard]] constexpr size_t count_blocks(size_t values, size_t per_block = block_values) {
  return (values + per_block - 1) / per_block;
}

/// Appends a list of `blocks` blocks to `out`. `write(index, to)` appends one. If there are several `workers`, each
/// takes `task_blocks` blocks at a time, with a copy of `write`.
template <typename Write>
void write_block_list(size_t blocks, std::string& out, const Write& write, const Workers& workers = {},
                      size_t task_blocks = 1) {
  std::vector<uint64_t> ends(blocks);
  const auto write_range = [&](size_t begin, size_t end, std::string& to) {
    Write own = write;
    for (const size_t before = to.size(); begin < end; ++begin) {
      own(begin, to);
      ends[begin] = to.size() - before;
    }
  };
  const size_t begin = out.size();
  if (workers.count() == 1 || blocks <= task_blocks) {
    write_range(0, blocks, out);
  } else {
    std::vector<std::string> shares(count_blocks(blocks, task_blocks));
    const auto end_of = [&](size_t task) { return std::min((task + 1) * task_blocks, blocks); };
    workers.run(shares.size(),
                [&](size_t task, size_t) { write_range(task * task_blocks, end_of(task), shares[task]); });
    size_t bytes = begin + (blocks * sizeof(uint64_t));
    for (const std::string& share : shares) bytes += share.size();
    out.reserve(bytes + (bytes / 2));  // What is never touched costs nothing, and more will follow.
    for (size_t task = 0; task < shares.size(); ++task) {
      for (size_t index = task * task_blocks; index < end_of(task); ++index) ends[index] += out.size() - begin;
      out += std::exchange(shares[task], {});
    }
  }
  if (blocks > 0) ends.pop_back();
  const bool wide = out.size() - begin + (ends.size() * sizeof(uint32_t)) > std::numeric_limits<uint32_t>::max();
  for (const uint64_t end : ends) wide ? ByteWriter(out).put(end) : ByteWriter(out).put(static_cast<uint32_t>(end));
}

/// For a loop over `strings`, which may lie anywhere in memory, that has come to `index`.
inline void prefetch_later_string(std::span<const std::string_view> strings, size_t index) {
  constexpr size_t distance = 16;
  const std::string_view later = strings[std::min(index + distance, strings.size() - 1)];
  __builtin_prefetch(later.begin());
  __builtin_prefetch(later.end());
}

class BlockList {
 public:
  BlockList(Region bytes, size_t blocks)
      : blocks_(blocks), offset_width_(bytes.size() > std::numeric_limits<uint32_t>::max() ? 8 : 4) {
    data_ = bytes.take(bytes.size() - (blocks == 0 ? 0 : (blocks - 1) * offset_width_));
    starts_ = bytes;
  }

  [[nodiscard]] std::string_view operator[](size_t index) const {
    const size_t begin = start(index);
    return data_.sub(begin, start(index + 1) - begin).view();
  }

  void prefetch(size_t index) const {
    const size_t begin = start(index);
    for (size_t line = 0; line < 6; ++line) data_.prefetch(begin + (line * 64));
  }

 private:
  [[nodiscard]] size_t start(size_t index) const {
    if (index == 0) return 0;
    if (index == blocks_) return data_.size();
    const char* offset = starts_.sub((index - 1) * offset_width_, offset_width_).view().data();
    return offset_width_ == 4 ? load<uint32_t>(offset) : load<uint64_t>(offset);
  }

  size_t blocks_;
  size_t offset_width_;
  Region data_;
  Region starts_;
};

}  // namespace stoa
