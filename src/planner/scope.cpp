#include "planner/scope.h"

#include "planner/optimizer/optimizer.h"
#include "planner/remote/remote_table.h"
#include "planner/set_operations.h"
#include "planner/steps.h"
#include "planner/stored_table.h"
#include "planner/table_filters.h"
#include "planner/table_functions.h"
#include "stoa/base/settings.h"
#include "stoa/sql/from_settings.h"
#include "stoa/sql/parser.h"

namespace stoa {
namespace {

Type text_type() { return Type(TypeId::string).with_low_cardinality(); }

Relation open_read(ReadTable table) {
  return Relation::of({.step = std::move(table.read), .schema = std::move(table.schema)});
}

void rename_columns(Relation& relation, std::span<const std::string> names) {
  if (names.empty()) return;
  const size_t count = std::ranges::count(relation.columns, false, &SourceColumn::is_virtual);
  if (names.size() != count)
    throw Error(ErrorCode::bad_arguments, "{} names are given for {} columns", names.size(), count);
  for (size_t i = 0; i < names.size(); ++i) {
    if (std::ranges::count(names, names[i]) > 1) {
      throw Error(ErrorCode::bad_arguments, "Two columns are to be called `{}`", names[i]);
    }
    relation.columns[i].name = names[i];
  }
}

std::optional<Relation> open_named_query(const std::string& name, const Scope& user) {
  const std::optional<NamedQuery> named = find_named_query(name, user);
  if (!named) return std::nullopt;
  const auto& [table, before] = *named;
  if (table == nullptr) {
    before.working->was_read = true;
    return Relation::of(plan_of_rows(name, before.working->schema, {before.working->rows}));
  }
  Relation relation =
      Relation::of(before.recursive ? plan_recursive(*table, before) : plan_subquery(*table->query, before));
  rename_columns(relation, table->column_aliases);
  return relation;
}

std::shared_ptr<const Settings> own_settings(const sql::Select& select, const Scope& outer) {
  if (select.settings.empty()) return nullptr;
  auto settings = std::make_shared<Settings>(outer.bind.settings);
  for (const sql::Setting& setting : select.settings) {
    const SettingChange change = sql::change_of(setting, *settings);
    // `readonly` is about what the user writes, and a stored query has no text.
    outer.text.empty() ? settings->set(change.name, change.value) : settings->apply({&change, 1});
  }
  return settings;
}

/// `limits` gets those of the table, if the name is that of one.
Relation open_named(const sql::TableExpr& from, const Scope& scope, TableLimits& limits) {
  const auto& name = std::get<sql::TableName>(from.source);
  std::optional<Relation> relation = name.database.empty() ? open_named_query(name.table, scope) : std::nullopt;
  if (!relation) {
    limits = scope.environment->limits_of(name);
    ResolvedTable table = scope.environment->resolve_table(name);
    if (auto* stored = std::get_if<StoredTable>(&table)) {
      relation = open_stored(std::move(*stored), from.final || scope.bind.settings.final, scope.bind);
    } else if (auto* read = std::get_if<ReadTable>(&table)) {
      relation = open_read(std::move(*read));
    } else if (auto* remote = std::get_if<RemoteTable>(&table)) {
      relation = open_distributed(std::move(*remote), from, limits, scope);
    } else {
      relation = Relation::of(std::get<Plan>(std::move(table)));
    }
  }
  relation->call_by(name, scope.bind);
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

void Relation::add_virtual(std::string name, Type type, std::variant<size_t, sql::ExprPtr> source) {
  if (std::ranges::count(columns, name, &SourceColumn::name) > 0) return;
  SourceColumn& column = columns.emplace_back(std::move(name), std::move(type));
  column.in_asterisk = false;
  column.is_virtual = true;
  if (const size_t* position = std::get_if<size_t>(&source)) {
    column.position = *position;
  } else {
    column.computed = std::get<sql::ExprPtr>(std::move(source));
  }
}

void Relation::call_by(const sql::TableName& name, const BindContext& context) {
  const std::string& database = name.database.empty() ? context.database : name.database;
  qualifiers = {name.table, database + "." + name.table};
  add_virtual("_table", text_type(), sql::make_literal(sql::Literal::Kind::string, name.table));
  add_virtual("_database", text_type(), sql::make_literal(sql::Literal::Kind::string, database));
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

SelectScope::SelectScope(const sql::Select& select, const Scope& outer)
    : settings_(own_settings(select, outer)),
      context_{.settings = settings_ ? *settings_ : outer.bind.settings,
               .zone = settings_ && settings_->session_timezone != outer.bind.settings.session_timezone
                           ? session_zone(*settings_)
                           : outer.bind.zone,
               .database = outer.bind.database,
               .now_ns = outer.bind.now_ns,
               .lookup_tables = outer.bind.lookup_tables,
               .user = outer.bind.user},
      scope_(outer.inside(select, context_)) {}

std::optional<NamedQuery> find_named_query(const std::string& name, const Scope& user) {
  for (const Scope* scope = &user; scope != nullptr; scope = scope->outer) {
    if (scope->working != nullptr && scope->working->name == name) return NamedQuery{.before = *scope};
    const auto table = std::ranges::find(scope->tables, name, &sql::CommonTable::name);
    if (table == scope->tables.end()) continue;
    NamedQuery named{.table = &*table, .before = *scope};
    named.before.tables = {scope->tables.begin(), table};
    named.before.depth = user.depth;
    return named;
  }
  return std::nullopt;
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
  TableLimits limits;
  if (std::holds_alternative<sql::TableName>(table.source)) {
    relation = open_named(table, scope, limits);
  } else if (const auto* function = std::get_if<sql::TableFunction>(&table.source)) {
    relation =
        is_remote_function(function->name) ? open_remote_function(table, scope) : open_table_function(*function, scope);
  } else {
    relation = Relation::of(plan_subquery(*std::get<sql::Subquery>(table.source).query, scope));
  }
  finish_relation(relation, table, limits, scope);
  return relation;
}

void finish_relation(Relation& relation, const sql::TableExpr& table, const TableLimits& limits, const Scope& scope) {
  if (table.sample && !relation.remote) apply_sample(relation, table, scope);
  apply_limits(relation, limits, scope);
  if (!table.alias.empty()) relation.qualifiers.push_back(table.alias);
  if (std::holds_alternative<sql::TableName>(table.source)) apply_table_filters(relation, scope);
  rename_columns(relation, table.column_aliases);
}

Batch run_now(Plan plan, const Scope& scope) {
  optimize(plan, scope.bind);
  Batch all = concat_or_empty(scope.environment->run(plan), plan.schema);
  for (Vector& column : all.columns) column = column.flatten_deep();
  return all;
}

}  // namespace stoa
