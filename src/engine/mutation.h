#pragma once

#include "engine/table_change.h"

// Changes to rows, as steps of a TableChange.
namespace stoa {

struct Mutation {
  /// Null for all rows.
  sql::ExprPtr where;

  /// Another condition, which may hold window functions.
  sql::ExprPtr qualify;

  /// Without any, the rows are deleted. Each value is computed from the row as it was.
  std::vector<sql::Assignment> assignments;
  PartFilter parts;

  /// Rows are deleted only if that leaves none in their part.
  bool whole_parts_only = false;

  /// Whether the older versions that other partitions have of a deleted row go too.
  bool crosses_partitions = true;
};

/// How many parts mutate() may add to a partition.
inline constexpr uint64_t parts_per_mutation = 2;

/// On an engine that folds rows the conditions see them folded, so the result does not depend on what was merged.
void mutate(TableChange& change, const Mutation& mutation);

/// The same on the rows as they are stored.
void mutate_stored_rows(TableChange& change, const Mutation& mutation);

/// What the column gets if an insert leaves it out.
[[nodiscard]] sql::ExprPtr default_value(const TableColumn& column, const Table& table);

/// Stores its default in those of `parts` that are older than `column`.
void fill_missing_column(TableChange& change, const TableColumn& column, const PartFilter& parts);

/// The assignments of an UPDATE, and those of the MATERIALIZED columns that follow from them. Throws if one of them
/// is to a column that cannot change.
[[nodiscard]] std::vector<sql::Assignment> complete_assignments(std::vector<sql::Assignment> assignments,
                                                                const Table& table);

// In settling.cpp.

/// Folds the rows that have the same key as one that `mutation` is about. For a DELETE on a ReplacingMergeTree with
/// a version, it also deletes the older versions that other partitions have of the rows that go.
void settle_keys(TableChange& change, const Mutation& mutation);

/// Sees to it that no replaced or cancelled row comes back under the sorting key of `after`. Adds a part at most.
void settle_before_new_key(TableChange& change, const Table& after);

// In expiry.cpp.

/// A pass that nobody asked for leaves a row that is alone in its group as it is: an earlier pass may have made it.
enum class ExpiryPass : uint8_t { asked_for, background };

/// Deletes, clears or groups what has expired by the table's TTL rules. Adds up to parts_per_mutation for each.
void apply_expiry(TableChange& change, const PartFilter& parts, ExpiryPass pass = ExpiryPass::asked_for);

}  // namespace stoa
