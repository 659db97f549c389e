#include "catalog/expiry.h"

#include <algorithm>

#include "stoa/base/text.h"
#include "stoa/sql/printer.h"

namespace stoa {
namespace {

using Action = sql::TtlRule::Action;

/// A TTL runs for no user, and so has no right to other tables.
void check_is_local(const sql::Expr& expr) {
  if (reads_dictionary(expr) || expr.as<sql::Subquery>() != nullptr) {
    throw Error(ErrorCode::bad_ttl_expression, "A TTL cannot set a value from a subquery or a dictionary");
  }
  for (const sql::ExprPtr& child : sql::children(expr)) check_is_local(*child);
}

class ExpiryBinder {
 public:
  ExpiryBinder(const Table& table, const ExpressionBinder& bind, const BindContext& context)
      : table_(table), bind_(bind), context_(context), schema_(full_schema(table)) {}

  [[nodiscard]] Expiry of_rows(const sql::TtlRule& rule) const {
    if (rule.action != Action::remove && rule.action != Action::group_by) {
      throw Error(ErrorCode::not_implemented, "A TTL that moves or recompresses is not supported");
    }
    if (rule.where && !type_of(rule.where).is_integer()) {
      throw Error(ErrorCode::bad_ttl_expression, "The WHERE of a TTL must be a condition");
    }
    const sql::ExprList key = key_members(table_.storage.order_by);
    const auto is_same = [](const sql::ExprPtr& a, const sql::ExprPtr& b) {
      return sql::to_sql(*a) == sql::to_sql(*b);
    };
    if (std::ranges::mismatch(rule.group_by, key, is_same).in1 != rule.group_by.end()) {
      throw Error(ErrorCode::bad_ttl_expression, "The GROUP BY of a TTL must be a prefix of the sorting key");
    }
    for (const sql::Assignment& assignment : rule.assignments) {
      check_is_local(*assignment.value);
      const TableColumn* column = table_.find_column(assignment.column);
      if (column == nullptr || !column->stored_at) {
        throw Error(ErrorCode::bad_ttl_expression, "A TTL sets {}, which is no stored column",
                    quoted_name(assignment.column));
      }
    }
    return {
        .time = checked(rule.expiry), .where = rule.where, .group_by = rule.group_by, .assignments = rule.assignments};
  }

  [[nodiscard]] Expiry of_column(const TableColumn& column) const {
    if (!column.stored_at || table_.is_key_column(column)) {
      throw Error(ErrorCode::illegal_column, "Column {} cannot have a TTL, as it is in a key or not stored",
                  quoted_name(column.name));
    }
    if (column.default_expr) check_is_local(*column.default_expr);
    return {.time = checked(column.ttl), .column = column.name};
  }

 private:
  [[nodiscard]] Type type_of(const sql::ExprPtr& expr) const { return bind_(*expr, schema_, context_)->type; }

  [[nodiscard]] sql::ExprPtr checked(const sql::ExprPtr& time) const {
    const Type type = type_of(time);
    if (!type.is_date() && !type.is_datetime()) {
      throw Error(ErrorCode::bad_ttl_expression, "A TTL must be a date or a time, and {} is {}", sql::to_sql(*time),
                  type.name());
    }
    if (named_columns(*time, table_).empty()) {
      throw Error(ErrorCode::bad_arguments, "The TTL {} reads no column", sql::to_sql(*time));
    }
    return widened(time);
  }

  /// `expr` with its sums computed in the wider types, so that a late expiry does not wrap round to a past one.
  [[nodiscard]] sql::ExprPtr widened(const sql::ExprPtr& expr) const {
    if (expr->as<sql::Function>() == nullptr || expr->as_call("lambda") != nullptr) return expr;
    sql::Function call = *expr->as<sql::Function>();
    const std::string name = to_lower(call.name);
    const bool adds = name == "plus" || name.starts_with("add") || name.ends_with("add");
    const bool narrows = name == "todate" || name == "todatetime";
    if (!adds && !narrows && name != "if" && name != "multiif" && name != "least" && name != "greatest") return expr;
    for (sql::ExprPtr& argument : call.arguments) argument = adds ? wide(widened(argument)) : widened(argument);
    if (narrows && call.arguments != expr->as<sql::Function>()->arguments) {
      call.name += name == "todate" ? "32" : "64";
      if (name != "todate") call.arguments.insert(call.arguments.begin() + 1, zero());
    }
    return sql::make_expr(std::move(call));
  }

  [[nodiscard]] sql::ExprPtr wide(const sql::ExprPtr& expr) const {
    const TypeId id = type_of(expr).id();
    if (id == TypeId::date) return sql::make_call("toDate32", {expr});
    return id == TypeId::datetime ? sql::make_call("toDateTime64", {expr, zero()}) : expr;
  }

  static sql::ExprPtr zero() { return sql::make_literal(sql::Literal::Kind::integer, "0"); }

  const Table& table_;
  const ExpressionBinder& bind_;
  const BindContext& context_;
  Schema schema_;
};

}  // namespace

std::vector<Expiry> bind_expiry(const Table& table, const ExpressionBinder& bind, const BindContext& context) {
  const ExpiryBinder binder(table, bind, context);
  std::vector<Expiry> all;
  all.reserve(table.storage.ttl.size());
  for (const sql::TtlRule& rule : table.storage.ttl) all.push_back(binder.of_rows(rule));
  for (const TableColumn& column : table.columns) {
    if (column.ttl) all.push_back(binder.of_column(column));
  }
  return all;
}

}  // namespace stoa
