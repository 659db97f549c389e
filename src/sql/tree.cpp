#include <fmt/format.h>

#include <algorithm>

#include "stoa/sql/statement.h"

namespace stoa::sql {
namespace {

template <typename Visit>
void for_each_child(const Window& window, const Visit& visit) {
  std::ranges::for_each(window.partition_by, visit);
  for (const OrderItem& item : window.order_by) visit(item.expr);
  if (!window.frame) return;
  for (const FrameBound* bound : {&window.frame->begin, &window.frame->end}) {
    if (bound->distance) visit(bound->distance);
  }
}

template <typename Visit>
void for_each_child(const Expr& expr, const Visit& visit) {
  if (const auto* call = expr.as<Function>()) {
    std::ranges::for_each(call->parameters, visit);
    std::ranges::for_each(call->arguments, visit);
    if (call->window) for_each_child(*call->window, visit);
  } else if (const auto* asterisk = expr.as<Asterisk>()) {
    std::ranges::for_each(asterisk->columns, visit);
    for (const auto& transformer : asterisk->transformers) std::ranges::for_each(transformer.expressions, visit);
  }
}

void append_settings(const Query& query, SettingList& settings) {
  if (const auto* select = query.as<Select>()) {
    settings.insert(settings.end(), select->settings.begin(), select->settings.end());
  } else {
    append_settings(*query.as<SetOperation>()->operands.back(), settings);
  }
}

}  // namespace

std::string Identifier::full_name() const { return fmt::to_string(fmt::join(parts, ".")); }

const Function* Expr::as_call(std::string_view name) const {
  const auto* call = as<Function>();
  return call != nullptr && call->name == name ? call : nullptr;
}

ExprPtr make_expr(Expr::Node node, size_t offset) {
  auto expr = std::make_shared<Expr>(std::move(node), std::string(), offset);
  uint32_t below = 0;
  for_each_child(*expr, [&below](const ExprPtr& child) { below = std::max(below, child->height); });
  if (const auto* subquery = expr->as<Subquery>()) below = subquery->query->height;
  expr->height = below + 1;
  return expr;
}

ExprPtr make_literal(Literal::Kind kind, std::string text, size_t offset) {
  return make_expr(Literal{kind, std::move(text)}, offset);
}

ExprPtr make_identifier(std::string name, size_t offset) { return make_expr(Identifier{{std::move(name)}}, offset); }

ExprPtr make_call(std::string name, ExprList arguments, size_t offset) {
  return make_expr(Function{.name = std::move(name), .arguments = std::move(arguments)}, offset);
}

ExprPtr with_alias(const ExprPtr& expr, std::string alias) {
  return std::make_shared<const Expr>(expr->node, std::move(alias), expr->offset, expr->height);
}

ExprPtr replace_identifiers(const ExprPtr& expr, const std::function<ExprPtr(const Identifier&)>& replace) {
  if (const auto* name = expr->as<Identifier>()) {
    const ExprPtr other = replace(*name);
    return other ? with_alias(other, expr->alias) : expr;
  }
  if (expr->as<Function>() == nullptr) return expr;
  Function call = *expr->as<Function>();
  const bool is_lambda = call.name == "lambda" && call.arguments.size() == 2;
  const ExprList parameters = is_lambda ? children(*call.arguments[0]) : ExprList();
  const auto unless_hidden = [&](const Identifier& name) {
    const auto hides = [&](const ExprPtr& parameter) {
      return parameter->as<Identifier>() != nullptr && parameter->as<Identifier>()->parts[0] == name.parts[0];
    };
    return std::ranges::any_of(parameters, hides) ? nullptr : replace(name);
  };
  for (ExprPtr& argument : call.arguments)
    argument = is_lambda ? replace_identifiers(argument, unless_hidden) : replace_identifiers(argument, replace);
  return with_alias(make_expr(std::move(call), expr->offset), expr->alias);
}

ExprList children(const Expr& expr) {
  ExprList result;
  for_each_child(expr, [&result](const ExprPtr& child) { result.push_back(child); });
  return result;
}

SettingList statement_settings(const Statement& statement) {
  SettingList settings;
  if (const auto* query = statement.as<QueryPtr>()) {
    append_settings(**query, settings);
  } else if (const auto* insert = statement.as<Insert>(); insert != nullptr && insert->select) {
    append_settings(*insert->select, settings);
  } else if (const auto* create = statement.as<CreateTable>(); create != nullptr && create->as_select) {
    append_settings(*create->as_select, settings);
  } else if (const auto* explain = statement.as<Explain>()) {
    settings = statement_settings(*explain->statement);
  }
  settings.insert(settings.end(), statement.settings.begin(), statement.settings.end());
  return settings;
}

}  // namespace stoa::sql
