#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "stoa/base/bytes.h"
#include "stoa/columns/selection.h"

namespace stoa {

/// Some rows of a part, by their numbers. A copy shares what it does not change, so it is cheap.
class RowMask {
 public:
  [[nodiscard]] uint64_t count() const { return count_; }
  [[nodiscard]] bool empty() const { return count_ == 0; }
  [[nodiscard]] bool contains(uint64_t row) const { return ((word(row / 64) >> (row % 64)) & 1) != 0; }

  void add(uint64_t row) { add_word(row / 64, uint64_t{1} << (row % 64)); }
  void add(const RowMask& other);

  /// Those that are not in `other`.
  [[nodiscard]] RowMask without(const RowMask& other) const;

  /// The other rows of a part that has `rows`.
  [[nodiscard]] RowMask inverted(uint64_t rows) const;

  /// Of the `count` rows from `begin` on, those that are not in the mask. Nothing if that is all of them.
  [[nodiscard]] std::optional<Selection> others(uint64_t begin, size_t count) const;

  void encode(ByteWriter& out) const;
  [[nodiscard]] static RowMask decode(ByteReader& in);

 private:
  static constexpr size_t block_words = 1024;
  using Block = std::array<uint64_t, block_words>;

  [[nodiscard]] const Block* block(size_t index) const {
    return index < blocks_.size() ? blocks_[index].get() : nullptr;
  }
  [[nodiscard]] uint64_t word(uint64_t index) const {
    const Block* words = block(index / block_words);
    return words == nullptr ? 0 : (*words)[index % block_words];
  }

  void add_word(uint64_t index, uint64_t bits);

  /// Null for one without rows.
  std::vector<std::shared_ptr<Block>> blocks_;
  uint64_t count_ = 0;
};

}  // namespace stoa
