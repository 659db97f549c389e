#pragma once

#include <string_view>

#include "stoa/columns/vector.h"
#include "stoa/storage/insert_history.h"

namespace stoa {

/// A checksum of the rows of an insert in their order, however they are cut into batches. It is stored: if the way it
/// is computed changes, a retry across that upgrade is taken for a new insert.
class InsertDigest {
 public:
  /// The costly step, for any thread.
  [[nodiscard]] static Buffer<uint64_t> checksum_rows(const Batch& batch, const Schema& schema);

  void add(std::span<const uint64_t> checksums);
  void add(std::string_view text);

  [[nodiscard]] InsertId id() const { return {static_cast<uint64_t>(state_), static_cast<uint64_t>(state_ >> 64)}; }

 private:
  UInt128 state_ = 1;
};

}  // namespace stoa
