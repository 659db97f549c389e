#pragma once

#include <limits>
#include <string>
#include <vector>

#include "stoa/base/bytes.h"
#include "stoa/encoding/checked_bytes.h"

// Blocks of bytes that can be read one by one: the blocks, then where each but the first starts. Those offsets have
// 4 bytes, or 8 in a list of 4 GiB or more.
namespace stoa {

/// The values of a column that are decoded together.
inline constexpr size_t block_values = 2048;

[[nodiscard]] constexpr size_t count_blocks(size_t values, size_t per_block = block_values) {
  return (values + per_block - 1) / per_block;
}

/// Appends a list of `blocks` blocks to `out`. `write(index)` appends one.
template <typename Write>
void write_block_list(size_t blocks, std::string& out, const Write& write) {
  const size_t begin = out.size();
  std::vector<uint64_t> starts;
  for (size_t index = 0; index < blocks; ++index) {
    if (index > 0) starts.push_back(out.size() - begin);
    write(index);
  }
  const bool wide = out.size() - begin + (starts.size() * sizeof(uint32_t)) > std::numeric_limits<uint32_t>::max();
  for (const uint64_t start : starts) {
    wide ? ByteWriter(out).put(start) : ByteWriter(out).put(static_cast<uint32_t>(start));
  }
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
    for (size_t line = 0; line < 4; ++line) data_.prefetch(begin + (line * 64));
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
