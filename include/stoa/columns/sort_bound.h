#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "stoa/columns/selection.h"
#include "stoa/columns/sort.h"

namespace stoa {

/// What a sort with a limit has learnt so far: rows whose first key sorts after this bound cannot be in its result.
/// Thread-safe.
class SortBound {
 public:
  /// Requires: the key is a number or a string.
  explicit SortBound(SortOrder order) : order_(order) {}

  [[nodiscard]] SortOrder order() const { return order_; }
  [[nodiscard]] bool is_set() const { return is_set_; }

  /// Moves the bound to `value` if that sorts earlier. NULL and NaN are ignored.
  void tighten(const Value& value);

  /// The rows of `keys` that do not sort after the bound.
  [[nodiscard]] Selection admit(const Vector& keys) const;

 private:
  /// The bound, and where it falls in the dictionary that was last seen.
  struct State {
    Value value;
    std::weak_ptr<const Dictionary> dictionary;
    uint32_t code = 0;
  };

  [[nodiscard]] Selection admit_codes(const Vector& keys, const State& state) const;

  SortOrder order_;
  std::atomic<bool> is_set_ = false;
  mutable std::mutex mutex_;
  mutable State state_;
};

}  // namespace stoa
