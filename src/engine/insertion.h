#pragma once

#include <memory>

#include "engine/loader.h"

namespace stoa {

/// Rows on their way into a table and, block by block, through its materialized views into theirs. It is a tree, with
/// a node for each view. Nobody sees any of the rows until one commit takes them all.
class Insertion {
 public:
  /// `into` is a stored table or a materialized view.
  Insertion(const NamedTable& into, StatementContext& context);
  ~Insertion();
  Insertion(const Insertion&) = delete;
  Insertion& operator=(const Insertion&) = delete;

  /// The stored table that takes the rows.
  [[nodiscard]] const Table& table() const;

  /// Has each table with a deduplication window drop the rows if it has taken them before: if it has seen `token` or,
  /// without one, the same rows. To be called before any are loaded.
  void deduplicate(const std::string& token);

  // As in loader.h.
  void load_query(std::span<const size_t> columns, const Plan& plan);
  void load_data(std::span<const size_t> columns, const Format& format, ByteSource& data);

  /// Loads what the query of `view` gives, with `source`, if there is one, in the place of the table that it follows.
  void load_view(const Table& view, std::optional<ResolvedTable> source);

  /// Makes `edit`, with the rows added, by calling `commit`. If that is called off it returns false, ready for another
  /// try: a view that has come meanwhile is fed, and the rows that another insert has brought are dropped.
  [[nodiscard]] bool try_commit(Edit edit, const std::function<bool(Edit)>& commit);
  void commit();

  /// `amend` sees the edit before each try.
  void commit(const std::function<void(Edit&)>& amend);

  /// Those of the tables that take rows whose rows other servers share.
  [[nodiscard]] std::vector<TableId> replicated_tables() const;

 private:
  class Node;

  /// Moves on to `state`, a later one than the tree was made for.
  void catch_up(const SnapshotPtr& state);

  /// The same values in other columns are other rows.
  void name_columns(std::span<const size_t> columns);

  StatementContext& context_;

  /// The catalog that the tree stands for.
  CatalogView catalog_;
  size_t nodes_ = 0;
  std::atomic<uint64_t> logged_bytes_ = 0;
  std::optional<InsertDigest> digest_;
  bool digests_rows_ = false;
  std::unique_ptr<Node> root_;
};

}  // namespace stoa
