#pragma once

#include <vector>

#include "stoa/functions/expression.h"
#include "stoa/storage/derived.h"
#include "stoa/storage/folding.h"

namespace stoa {

struct ColumnPart;

/// What a scan gives for a column. All but the first are virtual, and most of those tell where a row is.
enum class ColumnOrigin : uint8_t { stored, part_name, partition_id, part_index, part_offset, part_of_column };

struct StoredColumn {
  /// Names the column in parts. Never reused within a table. 0 is in no part.
  uint32_t id = 0;
  Type type;

  /// Size matters more than speed for this column, as CODEC(ZSTD) says.
  bool favour_size = false;

  /// For messages.
  std::string name;
  ColumnOrigin origin = ColumnOrigin::stored;

  /// Its values in a part that is older than the column, from the other columns. Null for the type's default.
  ExpressionPtr if_missing;

  /// Its default cannot be computed that late, as with now(), so every part must have it.
  bool needs_values = false;

  /// For `part_of_column`: which part of the column at the place `whole` it is.
  std::shared_ptr<const ColumnPart> part;
  size_t whole = 0;
};

/// How a table's rows are kept in parts. Expressions read `columns` by position.
struct PartLayout {
  std::vector<StoredColumn> columns;
  std::vector<ExpressionPtr> sorting_key;
  std::vector<ExpressionPtr> partition_key;

  /// The rows of a granule, the unit of the indexes.
  size_t granule_rows = 8192;
  Folding folding;
  std::vector<SkipIndex> indexes;
  std::vector<Projection> projections;

  /// Whether other servers may hold the same parts: see Replicator.
  bool is_replicated = false;

  /// For converting the values of a column whose type has changed.
  const TimeZone* zone = nullptr;

  [[nodiscard]] ExpressionPtr column(size_t place) const;

  /// Those that are not virtual.
  [[nodiscard]] std::vector<ExpressionPtr> all_columns() const;

  /// For scans: with a virtual column of each origin after the others.
  [[nodiscard]] PartLayout with_virtual_columns() const;
  [[nodiscard]] size_t place_of(ColumnOrigin origin) const;
};

/// The columns that `expressions` read, rising.
[[nodiscard]] std::vector<size_t> used_columns(std::span<const ExpressionPtr> expressions);

/// Those that the sorting and partition keys read.
[[nodiscard]] std::vector<size_t> key_columns(const PartLayout& layout);

/// As to_string, with each column by its id, so that it stays the same when columns are renamed or moved.
[[nodiscard]] std::string text_by_ids(const ExpressionPtr& expression, const PartLayout& layout);

/// Whether it reads columns only through `keys`.
[[nodiscard]] bool follows_from(const ExpressionPtr& expression, std::span<const ExpressionPtr> keys);

/// Whether rows with equal sorting keys are always in the same partition.
[[nodiscard]] bool keys_stay_in_partition(const PartLayout& layout);

}  // namespace stoa
