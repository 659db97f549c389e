#pragma once

#include "execution/group_table.h"

namespace stoa {

/// Numbers the distinct rows that it is shown, from 0 in order of arrival. Not thread-safe.
class RowNumbering {
 public:
  explicit RowNumbering(std::span<const Type> types) : keys_(types), layout_(keys_.widths(), {}), seen_(layout_) {}

  [[nodiscard]] size_t size() const { return seen_.size(); }

  [[nodiscard]] Buffer<uint32_t> number(std::span<const Vector> columns, size_t rows) {
    Buffer<uint32_t> numbers(rows);
    seen_.find_or_add(layout_.pack(keys_.encode(columns), rows).data(), layout_.key_words(), numbers);
    return numbers;
  }

 private:
  KeyEncoder keys_;
  GroupLayout layout_;
  GroupTable seen_;
};

}  // namespace stoa
