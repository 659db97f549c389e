#include "execution/join_index.h"

#include <numeric>

#include "stoa/columns/order_key.h"

namespace stoa {
namespace {

/// A NULL that matches nothing is dealt with after the lookup, so it need not be a part of the key.
std::vector<Type> encoded_types(const step::Join& step) {
  std::vector<Type> types;
  for (const step::Join::Key& key : step.keys) {
    types.push_back(key.null_matches_null ? key.right->type : key.right->type.bare());
  }
  return types;
}

/// Gives no_group to the rows whose keys match nothing.
void drop_nulls(const step::Join& step, std::span<const Vector> keys, std::span<uint32_t> numbers) {
  for (size_t i = 0; i < step.keys.size(); ++i) {
    if (step.keys[i].null_matches_null || keys[i].nulls() == nullptr) continue;
    const Vector marks = keys[i].null_marks().flatten();
    std::ranges::transform(numbers, marks.values<uint8_t>(), numbers.begin(),
                           [](uint32_t number, uint8_t null) { return null != 0 ? no_group : number; });
  }
}

}  // namespace

JoinIndex::JoinIndex(const step::Join& step, const Batch& keys, const Buffer<uint32_t>* order)
    : step_(step), encoder_(encoded_types(step)), layout_(encoder_.widths(), {}), table_(layout_) {
  Buffer<uint32_t> numbers(keys.rows);
  if (keys.rows > 0) {
    const KeyParts parts = encoder_.encode(keys.columns);
    if (!try_array(parts, numbers)) {
      table_.reserve(parts.empty() ? 1 : keys.rows);
      table_.find_or_add(layout_.pack(parts, keys.rows).data(), layout_.key_words(), numbers);
      key_count_ = table_.size();
    }
  }
  encoder_.freeze();
  drop_nulls(step, keys.columns, numbers);
  if (key_count_ < keys.rows || order != nullptr || std::ranges::count(numbers, no_group) > 0) {
    list_rows(numbers, order);
  }
}

bool JoinIndex::try_array(const KeyParts& parts, std::span<uint32_t> numbers) {
  if (parts.size() != 1) return false;
  const Vector flat = parts[0].flatten();
  return visit_width(byte_width(flat.physical()), [&]<typename T>() {
    const auto [min, max] = extremes_of(flat.values<T>().data(), flat.size());
    if (static_cast<uint64_t>(max - min) > (8 * flat.size()) + (1 << 16)) return false;
    array_low_ = static_cast<uint64_t>(min);
    array_ = Buffer<uint32_t>(static_cast<size_t>(max - min) + 2, no_group);
    std::ranges::transform(flat.values<T>(), numbers.begin(), [&](T value) {
      uint32_t& number = array_[static_cast<uint64_t>(value) - array_low_];
      return number != no_group ? number : number = static_cast<uint32_t>(key_count_++);
    });
    return true;
  });
}

void JoinIndex::list_rows(std::span<const uint32_t> numbers, const Buffer<uint32_t>* order) {
  const size_t count = order != nullptr ? order->size() : numbers.size();
  const auto for_each_row = [&](const auto& visit) {
    for (uint32_t i = 0; i < count; ++i) {
      const uint32_t row = order != nullptr ? (*order)[i] : i;
      if (numbers[row] != no_group) visit(row);
    }
  };
  // Each start is first the end of the key before, and moves up as that key's rows are placed.
  starts_ = Buffer<uint32_t>(key_count_ + 2, 0);
  for_each_row([&](uint32_t row) { ++starts_[numbers[row] + 2]; });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  rows_.resize(count + 1);
  for_each_row([&](uint32_t row) { rows_[starts_[numbers[row] + 1]++] = row; });
}

Buffer<uint32_t> JoinIndex::find(std::span<const Vector> keys, size_t rows) {
  Buffer<uint32_t> numbers(rows);
  const KeyParts parts = encoder_.encode(keys);
  if (array_.empty()) {
    table_.find(layout_.pack(parts, rows).data(), numbers);
  } else {
    const Vector flat = parts[0].flatten();
    visit_width(byte_width(flat.physical()), [&]<typename T>() {
      std::ranges::transform(flat.values<T>(), numbers.begin(),
                             [array = array_.data(), low = array_low_, last = array_.size() - 1](T value) {
                               return array[std::min(static_cast<uint64_t>(value) - low, last)];
                             });
    });
  }
  drop_nulls(step_, keys, numbers);
  return numbers;
}

}  // namespace stoa
