#include "planner/binder.h"

#include <fmt/format.h>

#include "planner/constants.h"
#include "planner/remote/remote_table.h"
#include "stoa/base/settings.h"
#include "stoa/base/text.h"
#include "stoa/functions/placeholder.h"
#include "stoa/functions/subcolumn.h"
#include "stoa/sql/printer.h"

namespace stoa {
namespace {

/// Aliases of aliases can nest deeper than the parser lets text do.
constexpr size_t deepest_binding = 2000;

std::string joined_name(std::span<const std::string> parts) { return fmt::format("{}", fmt::join(parts, ".")); }

/// A column loses its table's name, unless that tells it from another.
std::string result_name(const sql::Expr& expr, const Expression& bound) {
  const auto* name = expr.alias.empty() ? expr.as<sql::Identifier>() : nullptr;
  if (name == nullptr || name->parts.size() == 1 || bound.kind != Expression::Kind::column)
    return sql::column_name(expr);
  return name->parts.size() == 2 && bound.name != name->parts[1] ? name->full_name() : bound.name;
}

/// `tuple` with the names of `members`, if each has a plain one of its own.
ExpressionPtr with_member_names(const ExpressionPtr& tuple, const sql::ExprList& members, const BindContext& context) {
  std::vector<std::string> names;
  for (const sql::ExprPtr& member : members) {
    std::string name = sql::column_name(*member);
    const bool is_named = !member->alias.empty() || member->as<sql::Identifier>() != nullptr;
    if (!is_named || quoted_name(name) != name || std::ranges::count(names, name) > 0) return tuple;
    names.push_back(std::move(name));
  }
  const std::span<const Type> types = tuple->type.children();
  return make_conversion(tuple, Type::tuple({types.begin(), types.end()}, std::move(names)), Conversion::cast, context);
}

/// The name to look an aggregate up by, with what its modifiers and the settings add.
std::string aggregate_name(const sql::Function& function, const Settings& settings) {
  if (function.nulls == sql::Function::Nulls::respect) return function.name + "_respect_nulls";
  const std::string lower = to_lower(function.name);
  const bool is_never_null = lower.starts_with("count") || lower.starts_with("uniq") || lower.contains("array");
  const bool or_null = settings.aggregate_functions_null_for_empty && !is_never_null && !lower.ends_with("ornull");
  return or_null ? function.name + "OrNull" : function.name;
}

}  // namespace

void QueryBinder::declare_aliases(const sql::ExprPtr& expr) {
  if (!expr) return;
  if (!expr->alias.empty()) {
    const sql::Expr& first = *aliases_.try_emplace(expr->alias, Alias{.expr = expr.get()}).first->second.expr;
    if (&first != expr.get() && sql::to_sql(first) != sql::to_sql(*expr)) {
      throw scope_.locate(
          {ErrorCode::multiple_expressions_for_alias, "Different expressions have the alias {}: {} and {}",
           quoted_name(expr->alias), sql::to_sql(first), sql::to_sql(*expr)},
          expr->offset);
    }
  }
  if (expr->as_call("lambda") != nullptr || expr->as<sql::Asterisk>() != nullptr) return;
  for (const sql::ExprPtr& child : sql::children(*expr)) declare_aliases(child);
}

void QueryBinder::declare_names(const sql::Select& select) {
  const auto declare_all = [&](const sql::ExprList& list) {
    for (const sql::ExprPtr& expr : list) declare_aliases(expr);
  };
  declare_all(select.with_expressions);
  declare_all(select.columns);
  declare_all({select.prewhere, select.where, select.having, select.qualify});
  if (select.group_by) {
    declare_all(select.group_by->keys);
    std::ranges::for_each(select.group_by->sets, declare_all);
  }
  if (select.limit_by) declare_all(select.limit_by->keys);
  for (const sql::OrderItem& item : select.order_by) declare_aliases(item.expr);
  named_windows_ = select.windows;
}

void QueryBinder::declare_replacements(const sql::ExprList& columns) {
  std::vector<NamedExpression> replacements;
  for (const sql::ExprPtr& column : columns) {
    const auto* asterisk = column->as<sql::Asterisk>();
    if (asterisk == nullptr) continue;
    for (const sql::ColumnTransformer& transformer : asterisk->transformers) {
      if (transformer.kind != sql::ColumnTransformer::Kind::replace) continue;
      for (const sql::ExprPtr& expr : transformer.expressions) {
        if (!find_column(expr->alias) || aliases_.contains(expr->alias)) continue;
        if (ExpressionPtr bound = bind(*expr); !has_aggregate(*bound))
          replacements.push_back({expr->alias, std::move(bound)});
      }
    }
  }
  for (auto& [name, bound] : replacements) replaced_.try_emplace(name, std::move(bound));
}

void QueryBinder::restart_with_nullable(std::vector<ExpressionPtr> keys) {
  std::ranges::sort(keys, {}, &Expression::size);
  for (const ExpressionPtr& key : keys) nullable_keys_.emplace_back(key, respelled(key));
  for (auto& [name, alias] : aliases_) alias.bound = nullptr;
  replaced_.clear();
  aggregates_.clear();
  windows_.clear();
}

ExpressionPtr QueryBinder::respelled(const ExpressionPtr& key) const {
  if (key->kind != Expression::Kind::call) return key;
  std::vector<ExpressionPtr> arguments;
  arguments.reserve(key->arguments.size());
  for (const ExpressionPtr& argument : key->arguments) arguments.push_back(nullable_if_key(respelled(argument)));
  if (arguments == key->arguments || FunctionRegistry::instance().find(key->name) == nullptr) return key;
  try {
    return make_call(key->name, std::move(arguments), scope_.bind);
  } catch (const Error&) {
    return key;  // Then the query cannot spell it so either.
  }
}

ExpressionPtr QueryBinder::nullable_if_key(const ExpressionPtr& expression) const {
  if (in_aggregate_) return expression;
  const auto found = std::ranges::find_if(nullable_keys_, [&](const auto& key) {
    return same_expression(*key.first, *expression) || same_expression(*key.second, *expression);
  });
  if (found == nullable_keys_.end()) return expression;
  const ExpressionPtr& key = found->first;
  return can_be_null(key->type) ? make_conversion(key, key->type.with_nullable(), Conversion::cast, scope_.bind) : key;
}

bool QueryBinder::has_aggregate(const Expression& expression) {
  const std::vector<size_t> columns = used_columns(expression);
  return !columns.empty() && columns.back() >= first_aggregate_column;
}

ExpressionPtr QueryBinder::bind(const sql::Expr& expr) {
  if (!locals_.empty() && !expr.alias.empty()) {
    ExpressionPtr bound = bind_node(expr);
    locals_.push_back({.name = expr.alias, .expression = bound});
    return bound;
  }
  const auto alias = expr.alias.empty() ? aliases_.end() : aliases_.find(expr.alias);
  return alias == aliases_.end() || alias->second.in_progress ? bind_node(expr) : bind_alias(alias->second);
}

ExpressionPtr QueryBinder::bind_row_expression(const sql::Expr& expr, std::string_view clause) {
  ExpressionPtr bound = bind(expr);
  refuse_windows(bound, clause);
  if (!has_aggregate(*bound)) return bound;
  throw scope_.locate(
      {ErrorCode::illegal_aggregation, "An aggregate function is found in {}: {}", clause, sql::to_sql(expr)},
      expr.offset);
}

std::vector<NamedExpression> QueryBinder::bind_columns(std::span<const sql::ExprPtr> list) {
  std::vector<NamedExpression> columns;
  for (const sql::ExprPtr& expr : list) {
    if (auto several = spread(*expr)) {
      std::ranges::move(*several, std::back_inserter(columns));
      continue;
    }
    ExpressionPtr bound = bind(*expr);
    columns.push_back({.name = result_name(*expr, *bound), .expression = bound});
  }
  return columns;
}

std::vector<ExpressionPtr> QueryBinder::bind_arguments(std::span<const sql::ExprPtr> list) {
  std::vector<ExpressionPtr> arguments;
  arguments.reserve(list.size());
  for (const sql::ExprPtr& expr : list) {
    if (const auto several = spread(*expr)) {
      for (const NamedExpression& column : *several) arguments.push_back(column.expression);
    } else {
      arguments.push_back(bind(*expr));
    }
  }
  return arguments;
}

ExpressionPtr QueryBinder::bind_node(const sql::Expr& expr) {
  if (++depth_ > deepest_binding) {
    throw Error(ErrorCode::too_deep_ast, "An expression with its aliases is nested more than {} deep", deepest_binding);
  }
  ExpressionPtr bound;
  if (const auto* literal = expr.as<sql::Literal>()) {
    bound = bind_literal(*literal);
  } else if (const auto* identifier = expr.as<sql::Identifier>()) {
    bound = bind_identifier(*identifier, expr.offset);
  } else if (const auto* function = expr.as<sql::Function>()) {
    bound = bind_function(*function, expr.offset);
  } else if (const auto* parameter = expr.as<sql::Parameter>()) {
    bound = bind_parameter(*parameter, scope_.bind);
  } else if (const auto* subquery = expr.as<sql::Subquery>()) {
    bound = bind_subquery(*subquery->query, SubqueryUse::value);
  } else {
    throw scope_.locate({ErrorCode::unsupported_method, "An asterisk is not allowed here"}, expr.offset);
  }
  --depth_;
  return nullable_if_key(bound);
}

ExpressionPtr QueryBinder::bind_alias(Alias& alias) {
  if (alias.bound) return alias.bound;
  const bool was_in_aggregate = std::exchange(in_aggregate_, false);
  std::vector<NamedExpression> locals = std::exchange(locals_, {});
  alias.in_progress = true;
  alias.bound = bind_node(*alias.expr);
  alias.in_progress = false;
  locals_ = std::move(locals);
  in_aggregate_ = was_in_aggregate;
  return alias.bound;
}

ExpressionPtr QueryBinder::bind_column(const SourceColumn& column) {
  if (column.refusal) throw Error(*column.refusal);
  if (!column.computed) return make_column(column.position, column.type, column.shown_name());
  if (const auto known = computed_columns_.find(&column); known != computed_columns_.end()) return known->second;
  // The table's own expression sees neither the query's aliases nor its text.
  const Scope table_scope{.bind = scope_.bind};
  QueryBinder table_binder(relation_, table_scope);
  table_binder.computed_columns_ = std::move(computed_columns_);
  table_binder.declare_aliases(column.computed);
  const ExpressionPtr value = table_binder.bind(*column.computed);
  computed_columns_ = std::move(table_binder.computed_columns_);
  return computed_columns_[&column] = make_conversion(value, column.type, Conversion::cast, scope_.bind);
}

ExpressionPtr QueryBinder::find_column(std::string_view name, std::string_view qualifier) {
  const auto column = std::ranges::find_if(
      relation_.columns, [&](const SourceColumn& c) { return c.name == name && relation_.qualifies(qualifier, c); });
  if (column == relation_.columns.end()) return nullptr;
  const auto is_other = [&](const SourceColumn& c) {
    return c.name == name && !c.is_merged && c.qualifiers != column->qualifiers;
  };
  if (!scope_.bind.settings.single_join_prefer_left_table && qualifier.empty() &&
      std::ranges::any_of(relation_.columns, is_other)) {
    throw Error(ErrorCode::ambiguous_identifier, "Several of the joined tables have a column {}", quoted_name(name))
        .with_hint("Put its table's name before it.");
  }
  return bind_column(*column);
}

QueryBinder::Alias* QueryBinder::find_outer_alias(const std::string& name) {
  const sql::Expr* expr = scope_.find_expression(name);
  return expr == nullptr ? nullptr : &aliases_.try_emplace(name, Alias{.expr = expr}).first->second;
}

ExpressionPtr QueryBinder::find_name(const std::string& name) {
  const auto local = std::ranges::find(locals_.rbegin(), locals_.rend(), name, &NamedExpression::name);
  if (local != locals_.rend()) return local->expression;
  if (const auto replaced = replaced_.find(name); replaced != replaced_.end() && !in_aggregate_)
    return replaced->second;
  const auto own = aliases_.find(name);
  const bool is_alias =
      own != aliases_.end() && !own->second.in_progress && !scope_.bind.settings.prefer_column_name_to_alias;
  const auto source = std::ranges::find(relation_.columns, name, &SourceColumn::name);
  if (source != relation_.columns.end() && source->hides_alias) return bind_column(*source);
  // An alias settles an ambiguous name.
  ExpressionPtr column = is_alias && !in_aggregate_ ? nullptr : find_column(name);
  if (column && (own == aliases_.end() || scope_.bind.settings.prefer_column_name_to_alias)) return column;
  Alias* alias = own != aliases_.end() ? &own->second : find_outer_alias(name);
  if (alias == nullptr || alias->in_progress) return column;
  ExpressionPtr aliased = bind_alias(*alias);
  // After `sum(x) AS x`, the x in `max(x)` can only mean the column.
  return column && in_aggregate_ && has_aggregate(*aliased) ? column : aliased;
}

/// Tries each way to split the path into a qualifier, a name that may have dots, and members.
ExpressionPtr QueryBinder::find_path(std::span<const std::string> parts) {
  for (size_t first = 0; first < std::min<size_t>(parts.size(), 3); ++first) {
    if (first > 0 && std::ranges::count(relation_.qualifiers, joined_name(parts.first(first))) == 0) continue;
    for (size_t end = parts.size(); end > first; --end) {
      const std::string name = joined_name(parts.subspan(first, end - first));
      ExpressionPtr value = first == 0 ? find_name(name) : find_column(name, joined_name(parts.first(first)));
      if (value) value = make_subcolumn(value, parts.subspan(end), scope_.bind);
      if (value) return value;
    }
  }
  return nullptr;
}

ExpressionPtr QueryBinder::bind_identifier(const sql::Identifier& identifier, size_t offset) {
  if (ExpressionPtr value = find_path(identifier.parts)) return value;
  if (ExpressionPtr value = bind_outer_value(identifier)) return value;
  std::vector<std::string> known;
  for (const SourceColumn& column : relation_.columns) known.push_back(column.name);
  for (const auto& [name, alias] : aliases_) {
    if (!alias.in_progress) known.push_back(name);
  }
  throw scope_
      .locate({ErrorCode::unknown_identifier, "Unknown expression identifier `{}`", identifier.full_name()}, offset)
      .with_hint(suggestion(identifier.parts.back(), known));
}

ExpressionPtr QueryBinder::call(std::string_view name, std::vector<ExpressionPtr> arguments, size_t offset) const {
  try {
    return make_call(name, std::move(arguments), scope_.bind);
  } catch (const Error& error) {
    throw scope_.locate(error, offset);
  }
}

/// The query that the right side of IN stands for; null if it is a value.
sql::QueryPtr QueryBinder::set_query(const sql::Expr& expr) {
  if (const auto* subquery = expr.as<sql::Subquery>()) return subquery->query;
  const auto* name = expr.as<sql::Identifier>();
  if (name == nullptr || name->parts.size() > 2) return nullptr;
  const auto own = aliases_.find(name->full_name());
  const Alias* alias = own != aliases_.end() ? &own->second : find_outer_alias(name->full_name());
  if (alias != nullptr && alias->expr->as<sql::Subquery>() != nullptr) return set_query(*alias->expr);
  if (find_path(name->parts)) return nullptr;
  return select_all({.database = name->parts.size() == 2 ? name->parts[0] : "", .table = name->parts.back()});
}

ExpressionPtr QueryBinder::bind_membership(const sql::Function& function, size_t offset) {
  const ExpressionPtr tested = bind(*function.arguments[0]);
  const sql::QueryPtr query = set_query(*function.arguments[1]);
  if (!query) return call(function.name, {tested, bind(*function.arguments[1])}, offset);
  const RowSet set = set_result(plan_subquery(*query, scope_), scope_);
  try {
    return make_membership(function.name, tested, set, scope_.bind);
  } catch (const Error& error) {
    throw scope_.locate(error, offset);
  }
}

ExpressionPtr QueryBinder::bind_function(const sql::Function& function, size_t offset) {
  if (function.window) return bind_window_function(function, offset);
  if (const sql::Function* lambda = function.is_operator ? nullptr : find_lambda(function.name)) {
    return apply_lambda(*lambda, bind_arguments(function.arguments));
  }
  if (function.name == "lambda") {
    throw scope_.locate({ErrorCode::bad_arguments, "A lambda is not allowed here"}, offset);
  }
  if (ExpressionPtr bound = bind_higher_order(function, offset)) return bound;
  if (to_lower(function.name) == "grouping") {
    return make_placeholder("grouping", TypeId::uint64, bind_arguments(function.arguments));
  }
  if (function.name == "getMacro" && scope_.environment != nullptr)
    return bind_macro(bind_arguments(function.arguments), *scope_.environment);
  if (is_aggregate_function(function.name)) return bind_aggregate(function, offset);
  if (function.nulls != sql::Function::Nulls::unspecified) {
    throw scope_.locate({ErrorCode::syntax_error, "{} cannot respect or ignore NULLs", function.name}, offset);
  }
  if (!function.parameters.empty()) {
    throw scope_.locate(
        {ErrorCode::unknown_function, "There is no aggregate function `{}` to take parameters", function.name}, offset);
  }
  const sql::ExprList& arguments = function.arguments;
  if (equals_ignoring_case(function.name, "exists") && arguments.size() == 1 &&
      arguments[0]->as<sql::Subquery>() != nullptr) {
    return bind_subquery(*arguments[0]->as<sql::Subquery>()->query, SubqueryUse::exists);
  }
  // A dictionary may be named without quotes.
  const auto* name = arguments.empty() ? nullptr : arguments[0]->as<sql::Identifier>();
  if (name != nullptr && function.name.starts_with("dict") && !find_path(name->parts)) {
    std::vector<ExpressionPtr> bound = bind_arguments(std::span(arguments).subspan(1));
    bound.insert(bound.begin(), make_constant(name->full_name(), TypeId::string));
    return call(function.name, std::move(bound), offset);
  }
  if (is_membership(function.name) && arguments.size() == 2) return bind_membership(function, offset);
  ExpressionPtr bound = call(function.name, bind_arguments(arguments), offset);
  const bool names_members = function.name == "tuple" && scope_.bind.settings.enable_named_columns_in_function_tuple;
  return names_members ? with_member_names(bound, arguments, scope_.bind) : bound;
}

ExpressionPtr QueryBinder::bind_aggregate(const sql::Function& function, size_t offset) {
  const std::vector<ExpressionPtr> parameters = bind_arguments(function.parameters);
  const bool was_in_aggregate = std::exchange(in_aggregate_, true);
  sql::ExprList written = function.arguments;
  // In countIf(*, condition), as in count(*), the asterisk stands for nothing.
  if (const std::string name = to_lower(function.name);
      name.starts_with("count") && !name.contains("distinct") && !name.contains("merge")) {
    std::erase_if(written, [](const sql::ExprPtr& expr) { return sql::to_sql(*expr) == "*"; });
  }
  std::vector<ExpressionPtr> arguments = bind_arguments(written);
  in_aggregate_ = was_in_aggregate;

  AggregateCall bound;
  try {
    if (std::ranges::any_of(arguments, [](const ExpressionPtr& argument) { return has_aggregate(*argument); })) {
      throw Error(ErrorCode::illegal_aggregation, "An aggregate function is found inside the aggregate function {}",
                  function.name);
    }
    for (const ExpressionPtr& argument : arguments) {
      refuse_windows(argument, "an aggregate function");
      if (const auto columns = used_columns(*argument); !columns.empty() && columns.back() >= first_parameter_column) {
        throw Error(ErrorCode::illegal_aggregation, "{} cannot aggregate the parameter of a lambda", function.name);
      }
    }
    bound =
        make_aggregate(aggregate_name(function, scope_.bind.settings), parameters, std::move(arguments), scope_.bind);
  } catch (const Error& error) {
    throw scope_.locate(error, offset);
  }
  const auto same =
      std::ranges::find_if(aggregates_, [&](const AggregateCall& other) { return same_aggregate(other, bound); });
  const size_t index = same - aggregates_.begin();
  if (index == aggregates_.size()) aggregates_.push_back(bound);
  return make_column(first_aggregate_column + index, bound.function->result_type(), bound.name);
}

ExpressionPtr bind_constant(const sql::Expr& expr, const Scope& scope, std::string_view what, ErrorCode code) {
  const Relation nothing;
  ExpressionPtr bound = QueryBinder(nothing, scope).bind_row_expression(expr, what);
  if (bound->kind == Expression::Kind::constant) return bound;
  throw scope.locate({code, "{} must be a constant, and {} is not", what, sql::to_sql(expr)}, expr.offset);
}

}  // namespace stoa
