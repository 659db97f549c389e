#pragma once

#include "execution/group_table.h"

namespace stoa {

/// Numbers the distinct rows that it is shown, from 0 in order of arrival. Not thread-safe.
class RowNumbering {
 public:
  explicit RowNumbering(std::span<const Type> types) : keys_(types), layout_(keys_.widths(), {}), seen_(layout_) {}
  RowNumbering(const Schema& schema, std::span<const size_t> columns) : RowNumbering(types_at(schema, columns)) {}

  [[nodiscard]] size_t size() const { return seen_.size(); }

  [[nodiscard]] Buffer<uint32_t> number(std::span<const Vector> columns, size_t rows) {
    Buffer<uint32_t> numbers(rows);
    seen_.find_or_add(layout_.pack(keys_.encode(columns), rows).data(), layout_.key_words(), numbers);
    return numbers;
  }

  /// After this no value is added, and only find() may be called.
  void freeze() { keys_.freeze(); }

  /// Gives no_group for a value without a number.
  [[nodiscard]] Buffer<uint32_t> find(std::span<const Vector> columns, size_t rows) {
    Buffer<uint32_t> numbers(rows);
    seen_.find(layout_.pack(keys_.encode(columns), rows).data(), numbers);
    return numbers;
  }

 private:
  static std::vector<Type> types_at(const Schema& schema, std::span<const size_t> columns) {
    std::vector<Type> types;
    for (const size_t column : columns) types.push_back(schema[column].type);
    return types;
  }

  KeyEncoder keys_;
  GroupLayout layout_;
  GroupTable seen_;
};

}  // namespace stoa
