#include "stoa/catalog/materialized_view.h"

#include <algorithm>

#include "stoa/base/text.h"

namespace stoa {
namespace {

EntryKey key_of(const sql::TableName& name, const std::string& home_database) {
  return {name.database.empty() ? home_database : name.database, name.table};
}

/// Collects the tables and the names of a query, with those of its subqueries.
struct NameFinder {
  std::vector<sql::TableName>& tables;
  std::set<std::string>& names;

  void operator()(const sql::ExprPtr& expr) const {
    if (!expr) return;
    if (const auto* subquery = expr->as<sql::Subquery>()) (*this)(*subquery);
    if (const auto* identifier = expr->as<sql::Identifier>()) {
      // A column's name may have dots, follow its table's, and be followed by a member's.
      const std::vector<std::string>& parts = identifier->parts;
      for (auto first = parts.begin(); first != parts.end() && first - parts.begin() <= 2; ++first) {
        for (auto last = first; last != parts.end(); ++last)
          names.insert(sql::Identifier{{first, last + 1}}.full_name());
      }
    }
    each(sql::children(*expr));
  }

  void operator()(const sql::QueryPtr& query) const { std::visit(*this, query->node); }
  void operator()(const sql::Subquery& subquery) const { (*this)(subquery.query); }
  void operator()(const sql::SetOperation& operation) const { each(operation.operands); }
  void operator()(const sql::TableName& name) const { tables.push_back(name); }
  void operator()(const sql::TableFunction& function) const { each(function.arguments); }
  void operator()(const sql::OrderItem& item) const { (*this)(item.expr); }
  void operator()(const sql::ArrayJoin& join) const { each(join.arrays); }

  void operator()(const sql::Join& join) const {
    std::visit(*this, join.table.source);
    (*this)(join.on);
    each(join.using_columns);
  }

  void operator()(const sql::Select& select) const {
    for (const sql::CommonTable& table : select.with_tables) (*this)(table.query);
    each(select.with_expressions);
    each(select.columns);
    if (select.from) std::visit(*this, select.from->source);
    for (const auto& join : select.joins) std::visit(*this, join);
    each(sql::ExprList{select.prewhere, select.where, select.having, select.qualify});
    if (select.group_by) {
      each(select.group_by->keys);
      for (const sql::ExprList& set : select.group_by->sets) each(set);
    }
    for (const sql::NamedWindow& named : select.windows) {
      each(named.window.partition_by);
      each(named.window.order_by);
    }
    each(select.order_by);
    if (select.limit_by) each(select.limit_by->keys);
  }

  template <typename List>
  void each(const List& list) const {
    for (const auto& item : list) (*this)(item);
  }
};

/// `named` are the queries of the WITH clauses around `query`, outermost first.
std::optional<EntryKey> leftmost_table(const sql::Query& query, std::vector<const sql::CommonTable*> named,
                                       const std::string& home_database) {
  const sql::Query* next = &query;
  while (true) {
    if (const auto* operation = next->as<sql::SetOperation>()) {
      next = operation->operands.front().get();
      continue;
    }
    const auto& select = *next->as<sql::Select>();
    for (const sql::CommonTable& table : select.with_tables) named.push_back(&table);
    if (!select.from) return std::nullopt;
    if (const auto* function = std::get_if<sql::TableFunction>(&select.from->source)) {
      throw Error(ErrorCode::incorrect_query, "A materialized view cannot follow the table function {}", function->name)
          .with_hint("Name a table first, or add REFRESH.");
    }
    if (const auto* subquery = std::get_if<sql::Subquery>(&select.from->source)) {
      next = subquery->query.get();
      continue;
    }
    const auto& name = std::get<sql::TableName>(select.from->source);
    while (!named.empty() && named.back()->name != name.table) named.pop_back();
    if (named.empty() || !name.database.empty()) return key_of(name, home_database);
    next = named.back()->query.get();
    named.pop_back();
  }
}

std::optional<EntryKey> source_of(const sql::Query& query, const std::string& home_database) {
  const std::optional<EntryKey> source = leftmost_table(query, {}, home_database);
  const auto* operation = query.as<sql::SetOperation>();
  if (operation == nullptr || operation->kind != sql::SetOperation::Kind::union_) return source;
  std::vector<const sql::CommonTable*> named;
  if (const auto* first = operation->operands.front()->as<sql::Select>()) {
    for (const sql::CommonTable& table : first->with_tables) named.push_back(&table);
  }
  for (const sql::QueryPtr& operand : operation->operands) {
    if (leftmost_table(*operand, named, home_database) == source) continue;
    throw Error(ErrorCode::not_implemented, "A materialized view follows one table, but its UNION reads several")
        .with_hint("Create a view for each, with the same TO.");
  }
  return source;
}

}  // namespace

Table define_materialized_view(Table table, const sql::CreateView& create, const std::string& home_database,
                               uint64_t id) {
  const sql::Materialization& how = create.materialized.value();
  MaterializedView view{.id = id, .query = create.query};
  if (how.to) {
    view.to = key_of(*how.to, home_database);
    table.storage.engine = sql::NamedCall{.name = "MaterializedView"};
  }
  if (how.refresh) {
    view.refresh.emplace(*how.refresh, home_database);
  } else {
    view.source = source_of(*create.query, home_database);
  }
  std::vector<sql::TableName> tables;
  NameFinder{tables, view.names}(create.query);
  for (const sql::TableName& name : tables) view.tables.insert(key_of(name, home_database));
  table.view = nullptr;
  table.comment = create.comment;
  table.home_database = home_database;
  table.definer = create.definer.value_or("");
  table.materialized = std::make_shared<const MaterializedView>(std::move(view));
  return table;
}

std::vector<sql::TableName> named_tables(const sql::QueryPtr& query) {
  std::vector<sql::TableName> tables;
  std::set<std::string> names;
  NameFinder{tables, names}(query);
  return tables;
}

sql::CreateView materialized_definition(const Table& view) {
  const MaterializedView& definition = *view.materialized;
  sql::Materialization how{.inner = view.definition()};
  sql::CreateView create{
      .columns = std::exchange(how.inner.columns, {}), .query = definition.query, .comment = view.comment};
  if (definition.to) {
    how.to = sql::TableName{definition.to->database, definition.to->name};
    how.inner = {};
  }
  if (definition.refresh) how.refresh = definition.refresh->written();
  create.materialized = std::move(how);
  if (!view.definer.empty()) create.definer = view.definer;
  return create;
}

std::vector<NamedTable> path_to_rows(NamedTable first, const CatalogView& catalog) {
  std::vector<NamedTable> path;
  path.push_back(std::move(first));
  while (!path.back().table->layout) {
    const auto& [name, table] = path.back();
    if (!table->materialized) {
      throw Error(ErrorCode::not_implemented, "{} is a {}, which can only be read", full_name(name),
                  to_lower(table->engine()));
    }
    const EntryKey& to = table->materialized->to.value();
    if (std::ranges::count(path, to, &NamedTable::name) > 0) {
      throw Error(ErrorCode::too_deep_recursion, "The view {} is its own target", full_name(to));
    }
    try {
      path.push_back({to, catalog.table(to)});
    } catch (const Error& error) {
      throw error.at("The target of " + full_name(name));
    }
  }
  return path;
}

TablePtr seen_through(const Table& view, const TablePtr& stored) {
  const auto is_same = [](const TableColumn& a, const TableColumn& b) { return a.name == b.name && b.is_ordinary(); };
  if (std::ranges::equal(view.columns, stored->columns, is_same)) return stored;
  auto seen = std::make_shared<Table>(*stored);
  seen->columns.clear();
  for (const TableColumn& column : view.columns) {
    if (const TableColumn* found = stored->find_column(column.name)) seen->columns.push_back(*found);
  }
  // The others stay, as an ALIAS column or a key may need them.
  for (const TableColumn& column : stored->columns) {
    if (view.find_column(column.name) != nullptr) continue;
    seen->columns.push_back(column);
    if (column.is_ordinary()) seen->columns.back().default_kind = DefaultKind::materialized;
  }
  return seen;
}

}  // namespace stoa
