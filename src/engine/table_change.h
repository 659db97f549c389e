#pragma once

#include <map>

#include "engine/statement_context.h"
#include "stoa/storage/part_editor.h"

namespace stoa {

/// Which parts a command is about.
using PartFilter = std::function<bool(const StoredPart&)>;

/// Throws for a Distributed or Kafka table.
void require_own_rows(const Table& table);

/// `table`, whose parts may still lack the columns that they are to be given.
[[nodiscard]] TablePtr allowing_missing_columns(const Table& table);

/// Extends `claim`, round by round, to the parts that inserts have added, and passes any such to `take`. The last round
/// holds inserts back, so no part comes after it.
void extend_until_held(Claim& claim, const std::function<void(std::span<const StoredPartPtr>)>& take);

/// A change to the rows or the definition of a stored table, in the making. Each step sees what those before made of
/// the table, and nobody else sees any of it until commit(). Changes to one table take turns.
class TableChange {
 public:
  /// Moves `context` on to a snapshot from when it is its turn. Up to `new_parts` parts may be added to each partition.
  TableChange(const sql::TableName& name, uint64_t new_parts, StatementContext& context);

  [[nodiscard]] const sql::TableName& name() const { return name_; }
  [[nodiscard]] const TablePtr& table() const { return table_; }
  [[nodiscard]] StatementContext& context() const { return context_; }

  /// Whether the statement is one with ON CLUSTER that the table has had already, here or from another replica.
  [[nodiscard]] bool is_repeat() const;

  /// For the table's present layout.
  [[nodiscard]] PartEditor editor() const;

  /// Partition after partition, each with its oldest first.
  [[nodiscard]] std::vector<StoredPartPtr> parts(const PartFilter& filter = {}) const;

  /// The plan of `select` on `parts` of the table; see plan_over_parts.
  [[nodiscard]] Plan plan(sql::Select select, std::span<const StoredPartPtr> parts, PartReading reading) const;

  /// Nothing takes the part away.
  void replace(const StoredPart& part, const std::optional<WrittenPart>& written);
  void delete_rows(const StoredPart& part, const RowMask& rows);

  /// For add(). Parts of different partitions may share it.
  [[nodiscard]] uint64_t new_number() { return claim_.take_number(); }

  /// The part counts as newer than those that the table had, and as older than any that was inserted since.
  void add(const PartitionName& partition, uint64_t number, const WrittenPart& written);

  /// Gives the table another definition, and converts the parts that do not fit it.
  void redefine(TablePtr table);

  /// What else is to be committed with it.
  [[nodiscard]] Edit& edit() { return edit_; }

  void commit();

 private:
  using Place = std::pair<std::string, uint64_t>;

  void track(std::span<const StoredPartPtr> parts);
  void conform(const PartFilter& filter);
  [[nodiscard]] ChangedPart& draft_of(const StoredPart& part) {
    return drafts_.at({part.partition.id, part.first_number});
  }

  StatementContext& context_;
  sql::TableName name_;
  TablePtr table_;
  Store& store_;
  Claim claim_;
  TablePtr original_;
  std::map<Place, ChangedPart> drafts_;
  Edit edit_;
};

}  // namespace stoa
