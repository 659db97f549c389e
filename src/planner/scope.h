#pragma once

#include <string>
#include <vector>

#include "stoa/planner/planner.h"

namespace stoa {

struct Correlation;
struct RemoteRead;

/// A column that a query can name.
struct SourceColumn {
  std::string name;
  Type type;

  /// Its place in the relation's rows; or for an ALIAS column, how to compute it from the others.
  size_t position = 0;
  sql::ExprPtr computed;
  bool in_asterisk = true;

  /// As `_part` is: it belongs to no definition.
  bool is_virtual = false;

  /// As `a` does after ARRAY JOIN a, where `a` is an alias.
  bool hides_alias = false;

  /// Thrown if the query reads it. Null if it may.
  std::shared_ptr<const Error> refusal;

  // These are for the columns of joined tables.

  /// Those of its own table.
  std::vector<std::string> qualifiers;

  /// What a result calls it, if not by its name alone.
  std::string label;

  /// A column of USING stands for it, except after its table's name.
  bool is_merged = false;

  [[nodiscard]] const std::string& shown_name() const { return label.empty() ? name : label; }
};

/// The rows that a SELECT reads, and their names.
struct Relation {
  Plan plan;
  std::vector<SourceColumn> columns;

  /// What may stand before a column's name: `t`, `db.t` or an alias.
  std::vector<std::string> qualifiers;

  size_t tables = 1;

  /// Null unless it is a table with SAMPLE BY.
  sql::ExprPtr sample_key;

  /// Set if the rows are those of a table on shards, and nothing more.
  std::shared_ptr<const RemoteRead> remote;

  [[nodiscard]] static Relation of(Plan plan);

  /// Unless it has a column of this name. `source` is a position, or how to compute it.
  void add_virtual(std::string name, Type type, std::variant<size_t, sql::ExprPtr> source);

  /// Makes it the table of this name.
  void call_by(const sql::TableName& name, const BindContext& context);

  /// Whether `qualifier`, which is one of the relation's or empty, may stand before the name of `column`.
  [[nodiscard]] bool qualifies(std::string_view qualifier, const SourceColumn& column) const;
};

/// What the name of a recursive query means inside it: the rows of the step before.
struct WorkingTable {
  std::string_view name;
  Schema schema;
  Batch rows;
  bool was_read = false;
};

/// What planning a query can draw on, with the WITH clauses around it. A scope lives on the stack, below those
/// of the queries inside it.
struct Scope {
  const BindContext& bind;

  /// Null where no subquery is allowed.
  QueryEnvironment* environment = nullptr;
  std::string_view text;

  const Scope* outer = nullptr;
  std::span<const sql::CommonTable> tables;
  std::span<const sql::ExprPtr> expressions;
  bool recursive = false;
  WorkingTable* working = nullptr;

  /// Set while the clauses of a subquery are bound that may name columns of the query around it.
  Correlation* correlation = nullptr;

  /// How many more SELECTs the statement may plan. A named query is planned at each use, so they can multiply.
  size_t* selects_left = nullptr;
  size_t depth = 0;

  /// The scope inside a SELECT with the WITH clause of `select`.
  [[nodiscard]] Scope inside(const sql::Select& select, const BindContext& context) const;

  /// The expression with this alias in the nearest WITH clause, or null.
  [[nodiscard]] const sql::Expr* find_expression(std::string_view alias) const;

  /// `error` with the place of `offset` in the text.
  [[nodiscard]] Error locate(const Error& error, size_t offset) const;
};

/// The scope inside a SELECT, under its own SETTINGS. Those of the outermost SELECT are in force already.
class SelectScope {
 public:
  SelectScope(const sql::Select& select, const Scope& outer);

  [[nodiscard]] const Scope& scope() const { return scope_; }

 private:
  std::shared_ptr<const Settings> settings_;  ///< Null if it has none of its own.
  BindContext context_;
  Scope scope_;
};

/// What a name in FROM means, if it is not that of a table.
struct NamedQuery {
  /// Null for the name of a recursive query inside itself, which means `before.working`.
  const sql::CommonTable* table = nullptr;

  /// It sees the queries that were named before it, and itself only under WITH RECURSIVE.
  Scope before;
};

[[nodiscard]] std::optional<NamedQuery> find_named_query(const std::string& name, const Scope& user);

/// Not optimized yet.
[[nodiscard]] Plan plan_subquery(const sql::Query& query, const Scope& scope);

/// Opens a table, a named query, a subquery or a table function.
[[nodiscard]] Relation open_relation(const sql::TableExpr& table, const Scope& scope);

/// Applies what `table` says besides its source, and the `limits` of that.
void finish_relation(Relation& relation, const sql::TableExpr& table, const TableLimits& limits, const Scope& scope);

/// `scope` is one inside the SELECT of `join`.
void apply_array_join(Relation& relation, const sql::ArrayJoin& join, const sql::Select& select, const Scope& scope);

/// Keeps the rows that the SAMPLE clause of `table` asks for.
void apply_sample(Relation& relation, const sql::TableExpr& table, const Scope& scope);

/// Optimizes and runs `plan` now. Its rows, as one batch of flat columns.
[[nodiscard]] Batch run_now(Plan plan, const Scope& scope);

}  // namespace stoa
