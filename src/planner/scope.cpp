#include "planner/scope.h"

#include <numeric>

#include "planner/optimizer/optimizer.h"
#include "planner/set_operations.h"
#include "planner/steps.h"
#include "planner/table_functions.h"
#include "stoa/base/settings.h"
#include "stoa/columns/builder.h"
#include "stoa/sql/parser.h"

namespace stoa {
namespace {

Relation open_read(ReadTable table) {
  return Relation::of({.step = std::move(table.read), .schema = std::move(table.schema)});
}

Relation open_stored(StoredTable table, const Settings& settings) {
  ScanRequest request{.layout = table.definition->layout, .parts = std::move(table.parts)};
  request.columns.resize(request.layout->columns.size());
  std::iota(request.columns.begin(), request.columns.end(), 0);
  request.shortcuts = {.partition_key = settings.use_partition_pruning,
                       .primary_key = settings.use_primary_key,
                       .min_max = settings.use_skip_indexes,
                       .reorder_conditions = settings.optimize_move_to_prewhere};

  Relation relation{.plan = {.schema = Schema(request.columns.size())}};
  for (const TableColumn& column : table.definition->columns) {
    if (column.default_kind == DefaultKind::ephemeral) continue;
    if (column.stored_at) relation.plan.schema[*column.stored_at] = {.name = column.name, .type = column.type};
    relation.columns.push_back({.name = column.name,
                                .type = column.type,
                                .position = column.stored_at.value_or(0),
                                .computed = column.stored_at ? nullptr : column.default_expr,
                                .in_asterisk = column.is_ordinary()});
  }
  relation.sample_key = table.definition->storage.sample_by;
  relation.plan.step = step::Scan{.table = std::move(table.name), .request = std::move(request)};
  return relation;
}

void rename_columns(Relation& relation, std::span<const std::string> names) {
  if (names.empty()) return;
  if (names.size() != relation.columns.size()) {
    throw Error(ErrorCode::bad_arguments, "{} names are given for {} columns", names.size(), relation.columns.size());
  }
  for (size_t i = 0; i < names.size(); ++i) {
    if (std::ranges::count(names, names[i]) > 1) {
      throw Error(ErrorCode::bad_arguments, "Two columns are to be called `{}`", names[i]);
    }
    relation.columns[i].name = names[i];
  }
}

/// A named query sees those that were defined before it, and itself only under WITH RECURSIVE.
std::optional<Relation> open_named_query(const std::string& name, const Scope& user) {
  for (const Scope* scope = &user; scope != nullptr; scope = scope->outer) {
    if (WorkingTable* working = scope->working; working != nullptr && working->name == name) {
      working->was_read = true;
      return Relation::of(plan_of_rows(name, working->schema, {working->rows}));
    }
    const auto table = std::ranges::find(scope->tables, name, &sql::CommonTable::name);
    if (table == scope->tables.end()) continue;
    Scope before = *scope;
    before.tables = {scope->tables.begin(), table};
    before.depth = user.depth;
    Relation relation =
        Relation::of(scope->recursive ? plan_recursive(*table, before) : plan_subquery(*table->query, before));
    rename_columns(relation, table->column_aliases);
    return relation;
  }
  return std::nullopt;
}

Relation open_named(const sql::TableName& name, const Scope& scope) {
  std::optional<Relation> relation = name.database.empty() ? open_named_query(name.table, scope) : std::nullopt;
  if (!relation) {
    ResolvedTable table = scope.environment->resolve_table(name);
    if (auto* stored = std::get_if<StoredTable>(&table)) {
      relation = open_stored(std::move(*stored), scope.bind.settings);
    } else if (auto* read = std::get_if<ReadTable>(&table)) {
      relation = open_read(std::move(*read));
    } else {
      relation = Relation::of(std::get<Plan>(std::move(table)));
    }
  }
  relation->qualifiers = {name.table, (name.database.empty() ? scope.bind.database : name.database) + "." + name.table};
  return std::move(*relation);
}

}  // namespace

Relation Relation::of(Plan plan) {
  Relation relation{.plan = std::move(plan)};
  for (const Field& field : relation.plan.schema) {
    relation.columns.push_back({.name = field.name, .type = field.type, .position = relation.columns.size()});
  }
  return relation;
}

bool Relation::qualifies(std::string_view qualifier, const SourceColumn& column) const {
  return qualifier.empty() ? !column.is_merged : tables == 1 || std::ranges::count(column.qualifiers, qualifier) > 0;
}

Scope Scope::inside(const sql::Select& select, const BindContext& context) const {
  constexpr size_t deepest = 100;
  if (depth >= deepest) throw Error(ErrorCode::too_deep_subqueries, "Subqueries are nested more than {} deep", deepest);
  if ((*selects_left)-- == 0) {
    throw Error(ErrorCode::too_big_ast, "The query has too many subqueries once its WITH names are replaced");
  }
  return {.bind = context,
          .environment = environment,
          .text = text,
          .outer = this,
          .tables = select.with_tables,
          .expressions = select.with_expressions,
          .recursive = select.recursive,
          .selects_left = selects_left,
          .depth = depth + 1};
}

const sql::Expr* Scope::find_expression(std::string_view alias) const {
  const auto found = std::ranges::find(expressions, alias, &sql::Expr::alias);
  if (found != expressions.end()) return found->get();
  return outer == nullptr ? nullptr : outer->find_expression(alias);
}

Error Scope::locate(const Error& error, size_t offset) const {
  if (offset >= text.size()) return error;
  std::string_view message = error.what();
  if (message.ends_with('.')) message.remove_suffix(1);
  return {error.code(), "{} (at {})", message, sql::describe_position(text, offset)};
}

Relation open_relation(const sql::TableExpr& table, const Scope& scope) {
  Relation relation;
  if (const auto* name = std::get_if<sql::TableName>(&table.source)) {
    relation = open_named(*name, scope);
  } else if (const auto* function = std::get_if<sql::TableFunction>(&table.source)) {
    relation = Relation::of(open_table_function(*function, scope));
  } else {
    relation = Relation::of(plan_subquery(*std::get<sql::Subquery>(table.source).query, scope));
  }
  if (table.sample) apply_sample(relation, table, scope);
  if (!table.alias.empty()) relation.qualifiers.push_back(table.alias);
  rename_columns(relation, table.column_aliases);
  return relation;
}

Batch run_now(Plan plan, const Scope& scope) {
  optimize(plan, scope.bind);
  const std::vector<Batch> batches = scope.environment->run(plan);
  Batch all = batches.empty() ? Batch() : Batch::concat(batches);
  for (size_t i = 0; batches.empty() && i < plan.schema.size(); ++i) {
    all.columns.push_back(make_vector(plan.schema[i].type, {}));
  }
  for (Vector& column : all.columns) column = column.flatten_deep();
  return all;
}

}  // namespace stoa
