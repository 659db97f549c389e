#pragma once

#include "stoa/storage/layout.h"
#include "stoa/storage/part.h"

// What a part tells of itself without a scan. Each of these opens it, and so throws if it is damaged.
namespace stoa {

struct ColumnBytes {
  uint64_t encoded = 0;
  uint64_t plain = 0;
  uint64_t zones = 0;
};

/// Adds what the column with this id takes, which is nothing in a part that is older than the column.
void add_column_bytes(const Part& part, uint32_t id, ColumnBytes& sum);

[[nodiscard]] uint64_t primary_index_bytes(const Part& part);

/// The lowest and highest value of a column of numbers, deleted rows included. Both are NULL if it has no value.
[[nodiscard]] ValueRange column_range(const PartPtr& part, const PartLayout& layout, size_t column);

/// The granules that were written before the index was defined.
[[nodiscard]] uint64_t granules_without(const Part& part, const SkipIndex& index);

}  // namespace stoa
