#include "stoa/columns/sort_bound.h"

#include <cmath>

#include "stoa/columns/dictionary.h"

namespace stoa {
namespace {

/// The rows that pass `test`, with NULLs admitted exactly if they sort first.
template <typename T, typename Test>
Selection select(const Vector& keys, SortOrder order, const Test& test) {
  Buffer<uint8_t> flags(keys.size());
  std::ranges::transform(keys.values<T>(), flags.begin(), test);
  if (const uint8_t* nulls = keys.nulls()) {
    std::transform(flags.begin(), flags.end(), nulls, flags.begin(),
                   [&](uint8_t flag, uint8_t null) { return null != 0 ? order.nulls_first : flag; });
  }
  return Selection(std::span<const uint8_t>(flags));
}

}  // namespace

void SortBound::tighten(const Value& value) {
  if (value.is_null() || value == Value(std::nan(""))) return;
  const std::lock_guard lock(mutex_);
  if (is_set_ && !(order_.descending ? state_.value < value : value < state_.value)) return;
  state_ = {.value = value};
  is_set_ = true;
}

Selection SortBound::admit(const Vector& keys) const {
  if (!is_set_) return Selection::all(keys.size());
  std::unique_lock lock(mutex_);
  const State state = state_;
  lock.unlock();
  if (keys.is_coded() && keys.dictionary().sorted()) return admit_codes(keys, state);

  return visit_scalar(keys.physical(), [&]<typename T>() {
    const T bound = state.value.as<T>();
    const Vector flat = keys.flatten();
    // Comparisons with NaN are false, so the negated ones let it in.
    if (std::is_floating_point_v<T> && order_.nulls_first) {
      return select<T>(flat, order_,
                       [bound, down = order_.descending](T key) { return down ? !(key < bound) : !(key > bound); });
    }
    if (order_.descending) return select<T>(flat, order_, [bound](T key) { return key >= bound; });
    return select<T>(flat, order_, [bound](T key) { return key <= bound; });
  });
}

Selection SortBound::admit_codes(const Vector& keys, const State& state) const {
  uint32_t code = state.code;
  if (state.dictionary.lock().get() != &keys.dictionary()) {
    code = order_.descending ? keys.dictionary().find({.low = state.value}).begin
                             : keys.dictionary().find({.high = state.value}).end;
    const std::lock_guard lock(mutex_);
    if (state_.value == state.value) {
      state_ = {.value = state.value, .dictionary = keys.shared_dictionary(), .code = code};
    }
  }
  return select<uint32_t>(keys.code_vector(), order_,
                          [code, down = order_.descending](uint32_t key) { return (key >= code) == down; });
}

}  // namespace stoa
