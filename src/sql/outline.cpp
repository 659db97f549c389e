#include <fmt/core.h>

#include "stoa/sql/printer.h"

namespace stoa::sql {
namespace {

/// Writes nodes at one depth.
struct Outliner {
  std::vector<std::string>& lines;
  size_t depth = 0;

  /// Returns the writer of the node's children.
  Outliner node(std::string_view label, const std::string& alias = {}) const {
    lines.push_back(std::string(depth, ' ').append(label) + (alias.empty() ? "" : " (alias " + alias + ")"));
    return {lines, depth + 1};
  }

  void write(const ExprPtr& expr) const {
    if (const auto* subquery = expr->as<Subquery>()) return node("Subquery", expr->alias).write(*subquery->query);
    const auto* call = expr->as<Function>();
    const std::string_view kind = expr->as<Identifier>() != nullptr ? "Identifier "
                                  : expr->as<Asterisk>() != nullptr ? "Asterisk "
                                                                    : "Literal ";
    const Outliner inside = node(
        call != nullptr ? "Function " + call->name : std::string(kind) + to_sql(*with_alias(expr, {})), expr->alias);
    for (const ExprPtr& child : children(*expr)) inside.write(child);
  }

  void clause(std::string_view label, ExprList items) const {
    std::erase(items, nullptr);
    if (items.empty()) return;
    const Outliner inside = node(label);
    for (const ExprPtr& item : items) inside.write(item);
  }

  void write(const TableExpr& table) const {
    if (const auto* name = std::get_if<TableName>(&table.source)) {
      node(fmt::format("TableIdentifier {}{}{}", name->database, name->database.empty() ? "" : ".", name->table),
           table.alias);
    } else if (const auto* function = std::get_if<TableFunction>(&table.source)) {
      node("TableFunction " + function->name, table.alias).clause("Arguments", function->arguments);
    } else {
      node("Subquery", table.alias).write(*std::get<Subquery>(table.source).query);
    }
  }

  void write(const ArrayJoin& join) const { clause("ArrayJoin", join.arrays); }

  void write(const Join& join) const {
    const Outliner inside = node("TableJoin");
    inside.write(join.table);
    inside.clause("On", {join.on});
    inside.clause("Using", join.using_columns);
  }

  void write(const Select& select) const {
    for (const CommonTable& table : select.with_tables) node("WithElement " + table.name).write(*table.query);
    clause("With", select.with_expressions);
    clause(select.distinct ? "DistinctColumns" : "Columns", select.columns);
    if (select.from) write(*select.from);
    for (const auto& join : select.joins) std::visit([this](const auto& any) { write(any); }, join);
    clause("Prewhere", {select.prewhere});
    clause("Where", {select.where});
    if (select.group_by) {
      clause("GroupBy", select.group_by->keys);
      for (const ExprList& set : select.group_by->sets) clause("GroupingSet", set);
    }
    clause("Having", {select.having});
    clause("Qualify", {select.qualify});
    for (const OrderItem& item : select.order_by) {
      clause(item.descending ? "OrderByDescending" : "OrderBy", {item.expr});
    }
    if (select.limit_by) clause("LimitBy", select.limit_by->keys);
    clause("Limit", {select.limit.count});
    clause("Offset", {select.limit.offset});
  }

  void write(const Query& query) const {
    if (const auto* select = query.as<Select>()) return node("SelectQuery").write(*select);
    const auto& operation = std::get<SetOperation>(query.node);
    const Outliner inside = node(operation.kind == SetOperation::Kind::union_   ? "Union"
                                 : operation.kind == SetOperation::Kind::except ? "Except"
                                                                                : "Intersect");
    for (const QueryPtr& operand : operation.operands) inside.write(*operand);
  }
};

}  // namespace

std::vector<std::string> outline(const Query& query) {
  std::vector<std::string> lines;
  Outliner{lines}.write(query);
  return lines;
}

}  // namespace stoa::sql
