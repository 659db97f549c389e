#pragma once

#include <cstdint>
#include <span>

#include "stoa/base/buffer.h"

namespace stoa {

class Vector;

/// Some of the rows of a batch, as a bit for each. Not thread-safe.
class Selection {
 public:
  /// The rows whose byte is not 0. Requires: `flags` is padded like a Buffer.
  explicit Selection(std::span<const uint8_t> flags);

  /// The rows where `condition`, numbers of any shape, is neither 0 nor NULL.
  [[nodiscard]] static Selection where(const Vector& condition);
  [[nodiscard]] static Selection all(size_t rows);

  /// The rows to choose from.
  [[nodiscard]] size_t size() const { return size_; }

  /// The rows chosen.
  [[nodiscard]] size_t count() const { return count_; }
  [[nodiscard]] bool is_all() const { return count_ == size_; }

  /// The chosen rows in rising order.
  [[nodiscard]] std::span<const uint32_t> rows() const;

  /// Bit i % 64 of word i / 64 is set if row i is chosen. Bits past size() are clear.
  [[nodiscard]] std::span<const uint64_t> words() const { return words_; }

  /// False only if no row from `begin` up to `end` is chosen.
  [[nodiscard]] bool may_have_any(size_t begin, size_t end) const {
    return std::any_of(&words_[begin / 64], &words_[(end + 63) / 64], [](uint64_t word) { return word != 0; });
  }

  /// The other rows.
  [[nodiscard]] Selection inverted() const;

  /// Keeps those that `among_chosen` picks from the chosen rows. Requires: among_chosen.size() == count().
  void narrow(const Selection& among_chosen);

  /// Copies the chosen values, of `width` bytes each, to `out`. Requires: both are padded like a Buffer.
  void compress(const void* values, size_t width, void* out) const;

 private:
  explicit Selection(size_t rows) : size_(rows), words_((rows + 63) / 64) {}

  /// Clears the bits past the end and counts the others.
  void settle();

  size_t size_ = 0;
  size_t count_ = 0;
  Buffer<uint64_t> words_;
  mutable Buffer<uint32_t> rows_;  ///< Made on first use.
};

}  // namespace stoa
