#include "planner/remote/portable_select.h"

#include <list>
#include <ranges>
#include <set>

#include "planner/steps.h"
#include "stoa/base/text.h"
#include "stoa/functions/membership.h"
#include "stoa/sql/lexer.h"
#include "stoa/sql/printer.h"

namespace stoa {
namespace {

/// The words of a SELECT, by which to tell the columns that it cannot be using.
class Mentions {
 public:
  explicit Mentions(const sql::Select& select) {
    const std::string text = sql::to_sql(sql::Query{select});
    sql::Token previous;
    for (sql::Token token = next_token(text, previous); token.kind != sql::Token::Kind::end;
         token = next_token(text, previous = token)) {
      const bool is_asterisk = token.is("*") && previous.is_any({"SELECT", "DISTINCT", "BY", ",", "(", "."});
      is_all_ |= is_asterisk || token.is_any({"COLUMNS", "NATURAL"});
      if (!token.is_name()) continue;
      const sql::Token next = next_token(text, token);
      if (!next.is("(")) words_.insert(first_step(token_value(token)));
      if (!next.is_any({"(", "."}) && !previous.is("AS")) tables_.insert(token_value(token));
    }
  }

  [[nodiscard]] bool may_read(const std::string& table) const { return tables_.contains(table); }
  [[nodiscard]] bool names(const std::string& column) const { return words_.contains(first_step(column)); }
  [[nodiscard]] bool may_use(const std::string& column) const { return is_all_ || names(column); }

 private:
  static std::string first_step(const std::string& name) { return name.substr(0, name.find('.')); }

  std::set<std::string> words_;
  std::set<std::string> tables_;
  bool is_all_ = false;
};

/// Drops the WITH tables that nothing leads to, and likewise the WITH expressions but for the first `own`.
void drop_unused(sql::Select& select, size_t own) {
  const std::vector<sql::CommonTable> tables = std::exchange(select.with_tables, {});
  const sql::ExprList outer(std::from_range, select.with_expressions | std::views::drop(own));
  select.with_expressions.resize(own);
  const auto count = [&] { return select.with_tables.size() + select.with_expressions.size(); };
  for (size_t before = SIZE_MAX; std::exchange(before, count()) != count();) {
    const Mentions mentions(select);
    select.with_tables.assign_range(
        tables | std::views::filter([&](const sql::CommonTable& table) { return mentions.may_read(table.name); }));
    select.with_expressions.resize(own);
    select.with_expressions.append_range(
        outer | std::views::filter([&](const sql::ExprPtr& expr) { return mentions.names(expr->alias); }));
  }
}

/// The type of a function whose value tells of the server that computes it.
std::optional<Type> type_of_host_fact(const sql::Function& call) {
  const std::string name = to_lower(call.name);
  if (!std::ranges::all_of(call.arguments,
                           [](const sql::ExprPtr& argument) { return argument->as<sql::Literal>() != nullptr; }))
    return std::nullopt;
  if (name == "uptime" || name == "shardnum") return Type(TypeId::uint32);
  const bool is_text = name == "hostname" || name == "fqdn" || name == "displayname" || name == "getmacro";
  return is_text ? std::optional(Type(TypeId::string)) : std::nullopt;
}

class SelectRewriter {
 public:
  /// The WITH expressions after the first `own` are those of the queries around it.
  SelectRewriter(PortableSelect& portable, size_t own, const RemoteRead& read, const Scope& scope)
      : portable_(portable),
        own_(own),
        read_(read),
        scope_(scope),
        counts_(scope.environment->read_counts()),
        mentions_(portable.select) {}

  void run() {
    sql::Select& select = portable_.select;
    for (sql::ExprPtr& column : select.columns) {
      const sql::ExprPtr before = std::exchange(column, rewritten(column));
      if (column != before) portable_.old_names[sql::column_name(*column)] = sql::column_name(*before);
    }
    for (sql::ExprPtr* expr : {&select.prewhere, &select.where, &select.having, &select.qualify}) rewrite(*expr);
    for (auto& join : select.joins) std::visit([&](auto& one) { rewrite(one); }, join);
    for (const ShardColumn& column : read_.columns) give_way_to(column.field.name);
    rewrite(select.with_expressions);
    for (sql::OrderItem& item : select.order_by) rewrite(item.expr);
    if (select.limit_by) rewrite(select.limit_by->keys);
    if (select.group_by) {
      rewrite(select.group_by->keys);
      for (sql::ExprList& set : select.group_by->sets) rewrite(set);
    }
    const bool is_renamed = !select.from.value().column_aliases.empty();
    for (size_t i = 0; const ShardColumn& column : portable_.all_columns) {
      const bool is_used =
          column.in_asterisk ? is_renamed || mentions_.may_use(column.field.name) : mentions_.names(column.field.name);
      if (is_used || i >= read_.columns.size() || !column.value) portable_.columns.push_back(column);
      ++i;
    }
  }

 private:
  enum class Place : uint8_t { shards, here, unknown };

  /// A column wins over the alias of a query around it.
  void give_way_to(const std::string& column) {
    sql::ExprList& all = portable_.select.with_expressions;
    const auto gone = std::ranges::remove(all | std::views::drop(own_), column, &sql::Expr::alias);
    all.erase(gone.begin(), gone.end());
  }

  void rewrite(sql::ExprPtr& expr) { expr = expr ? rewritten(expr) : nullptr; }
  void rewrite(sql::ArrayJoin& join) { rewrite(join.arrays); }
  void rewrite(sql::ExprList& list) {
    for (sql::ExprPtr& expr : list) rewrite(expr);
  }

  void rewrite(sql::Join& join) {
    rewrite(join.on);
    Relation relation;
    const Place place = locate([&] { return (relation = open_relation(join.table, scope_)).plan; }, join.global);
    for (const SourceColumn& column : relation.columns) give_way_to(column.name);
    const bool keeps_right = join.kind == sql::Join::Kind::right || join.kind == sql::Join::Kind::full ||
                             join.kind == sql::Join::Kind::paste ||
                             (join.kind == sql::Join::Kind::inner && join.strictness == sql::Join::Strictness::any);
    portable_.needs_all_rows |= keeps_right && (place == Place::here || !has_scan(relation.plan));
    if (place != Place::here) return;
    sql::Select used{.from = join.table};
    for (const SourceColumn& column : relation.columns) {
      const bool is_used =
          column.in_asterisk ? mentions_.may_use(column.name) : !column.is_virtual && mentions_.names(column.name);
      if (is_used) used.columns.push_back(sql::make_identifier(column.name));
    }
    if (used.columns.empty())
      used.columns.push_back(sql::with_alias(sql::make_literal(sql::Literal::Kind::integer, "0"), "_unused"));
    const auto* name = std::get_if<sql::TableName>(&join.table.source);
    join.table = {.source = send(plan_subquery(sql::Query{std::move(used)}, scope_)),
                  .alias = join.table.alias.empty() && name != nullptr ? name->table : join.table.alias};
  }

  static bool has_scan(Plan plan) {
    bool found = false;
    for_each_scan(plan, [&](const step::Scan&) { found = true; });
    return found;
  }

  /// Where what `open` plans is to be read. It is unknown for what needs the query around it, or is no table at all.
  Place locate(const std::function<Plan()>& open, bool is_global) {
    const size_t unshared = counts_.unshared;
    const size_t limited = counts_.limited;
    Plan plan;
    try {
      plan = open();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unknown_identifier) throw;
      portable_.reads_tables_of_shards = true;
      return Place::unknown;
    }
    const bool is_local = scope_.bind.settings.text("distributed_product_mode") == "local";
    if (is_global || (counts_.unshared != unshared && !is_local)) return Place::here;
    if (counts_.limited != limited && read_.table.cluster->secret.empty()) {
      throw Error(ErrorCode::access_denied,
                  "The user sees only part of a table that the shards would read as the cluster's user")
          .with_hint("Use GLOBAL IN or GLOBAL JOIN, or give the cluster a <secret>.");
    }
    portable_.reads_tables_of_shards |= counts_.unshared != unshared || has_scan(std::move(plan));
    return Place::shards;
  }

  sql::TableName send(Plan plan) {
    SentTable table{.name = fmt::format("_sent_{}", portable_.tables.size() + 1), .schema = plan.schema};
    table.rows = run_now(std::move(plan), scope_);
    return {.table = portable_.tables.emplace_back(std::move(table)).name};
  }

  /// `expr` stands for `query`.
  sql::ExprPtr placed(const sql::ExprPtr& expr, const sql::Query& query, bool is_global, bool is_set) {
    Plan plan;
    if (locate([&] { return plan = plan_subquery(query, scope_); }, is_global) != Place::here) return expr;
    if (is_set) plan = add_distinct(std::move(plan), true);
    std::set<std::string> names;
    for (Field& field : plan.schema) {
      while (field.name.empty() || !names.insert(field.name).second) field.name += '_';
    }
    return sql::with_alias(sql::make_expr(sql::Subquery{select_all(send(std::move(plan)))}, expr->offset), expr->alias);
  }

  /// The right side of an IN.
  sql::ExprPtr placed_set(const sql::ExprPtr& expr, bool is_global) {
    if (const auto* subquery = expr->as<sql::Subquery>()) return placed(expr, *subquery->query, is_global, true);
    const auto* name = expr->as<sql::Identifier>();
    if (name == nullptr || name->parts.size() > 2) return rewritten(expr);
    const auto is_column = [&](const ShardColumn& column) {
      return std::ranges::contains(name->parts, column.field.name);
    };
    if (std::ranges::any_of(read_.columns, is_column) || scope_.find_expression(name->full_name()) != nullptr)
      return expr;
    try {
      return placed(expr, *select_all({name->parts.size() == 2 ? name->parts[0] : "", name->parts.back()}), is_global,
                    true);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unknown_table && error.code() != ErrorCode::unknown_database) throw;
      return expr;
    }
  }

  sql::ExprPtr host_fact(const sql::ExprPtr& call, const Type& type) {
    const sql::ExprPtr bare = sql::with_alias(call, "");
    const std::string name = sql::column_name(*bare);
    if (std::ranges::none_of(portable_.all_columns,
                             [&](const ShardColumn& column) { return column.field.name == name; })) {
      portable_.all_columns.push_back(
          {{name, type}, equals_ignoring_case(name, "shardNum()") ? nullptr : bare, false, true});
    }
    return sql::with_alias(sql::make_identifier(name, call->offset), call->alias);
  }

  /// The same pointer if nothing changes.
  sql::ExprPtr rewritten(const sql::ExprPtr& expr) {
    // As in ClickHouse, all shards get the same value.
    if (const auto* subquery = expr->as<sql::Subquery>()) return placed(expr, *subquery->query, true, false);
    const auto* call = expr->as<sql::Function>();
    if (call == nullptr) return expr;
    if (const std::optional<Type> type = type_of_host_fact(*call)) return host_fact(expr, *type);
    sql::Function changed = *call;
    for (size_t i = 0; i < changed.arguments.size(); ++i) {
      const bool is_set = i == 1 && is_membership(call->name);
      changed.arguments[i] =
          is_set ? placed_set(call->arguments[i], call->name.starts_with("global")) : rewritten(call->arguments[i]);
    }
    return changed.arguments == call->arguments
               ? expr
               : sql::with_alias(sql::make_expr(std::move(changed), expr->offset), expr->alias);
  }

  PortableSelect& portable_;
  const size_t own_;
  const RemoteRead& read_;
  const Scope& scope_;
  ReadCounts& counts_;
  const Mentions mentions_;
};

}  // namespace

std::optional<PortableSelect> PortableSelect::of(const sql::Select& select, const RemoteRead& read,
                                                 const Scope& scope) {
  PortableSelect portable{.select = select, .all_columns = read.columns};
  sql::Select& own = portable.select;
  own.settings.clear();
  own.with_tables.clear();
  own.with_expressions.clear();
  size_t own_expressions = 0;
  for (const Scope* around = &scope; around != nullptr; around = around->outer) {
    if (around->working != nullptr || around->recursive) return std::nullopt;
    for (const sql::CommonTable& table : around->tables | std::views::reverse) {
      if (!std::ranges::contains(own.with_tables, table.name, &sql::CommonTable::name))
        own.with_tables.insert(own.with_tables.begin(), table);
    }
    for (const sql::ExprPtr& expr : around->expressions) {
      const bool is_hidden =
          std::ranges::contains(own.with_expressions, expr->alias, &sql::Expr::alias) ||
          (around != &scope && std::ranges::contains(select.columns, expr->alias, &sql::Expr::alias));
      if (!is_hidden) own.with_expressions.push_back(expr);
    }
    if (around == &scope) own_expressions = own.with_expressions.size();
  }
  drop_unused(own, own_expressions);
  SelectRewriter(portable, own_expressions, read, scope).run();
  // One whose rows are sent in its place may have credentials that are not for the shards.
  drop_unused(own, own_expressions);
  return portable;
}

Plan PortableSelect::plan(const std::function<Plan(const sql::Select&, const Scope&)>& make, const Scope& scope) const {
  std::list<WorkingTable> known;
  std::list<Scope> scopes;
  scopes.push_back({.bind = scope.bind,
                    .environment = scope.environment,
                    .text = scope.text,
                    .selects_left = scope.selects_left,
                    .depth = scope.depth});
  for (const auto& [name, schema, rows] : tables) {
    Scope next = scopes.back();
    next.outer = &scopes.back();
    next.working = &known.emplace_back(name, schema, rows);
    scopes.push_back(next);
  }
  return make(select, scopes.back().inside(select, scope.bind));
}

void PortableSelect::restore_names(Plan& plan) const {
  for (Field& field : plan.schema) {
    if (const auto old = old_names.find(field.name); old != old_names.end()) field.name = old->second;
  }
}

}  // namespace stoa
