#include "planner/binder.h"
#include "stoa/functions/lambda.h"
#include "stoa/functions/registry.h"

namespace stoa {
namespace {

std::vector<std::string> parameter_names(const sql::Function& lambda) {
  const sql::Function* list = lambda.arguments.size() == 2 ? lambda.arguments[0]->as_call("tuple") : nullptr;
  if (list == nullptr) throw Error(ErrorCode::syntax_error, "A lambda is a tuple of parameters and a body");
  std::vector<std::string> names;
  for (const sql::ExprPtr& parameter : list->arguments) {
    const auto* name = parameter->as<sql::Identifier>();
    if (name == nullptr || std::ranges::count(names, name->full_name()) > 0) {
      throw Error(ErrorCode::bad_arguments, "The parameters of a lambda must be different names");
    }
    names.push_back(name->full_name());
  }
  return names;
}

}  // namespace

const sql::Function* QueryBinder::find_lambda(const std::string& name) const {
  constexpr size_t longest_chain = 16;  // Of aliases of aliases, which may be a cycle.
  std::string alias = name;
  for (size_t i = 0; i < longest_chain; ++i) {
    const auto own = aliases_.find(alias);
    const sql::Expr* expr = own != aliases_.end() ? own->second.expr : scope_.find_expression(alias);
    if (expr == nullptr || expr->as<sql::Identifier>() == nullptr)
      return expr == nullptr ? nullptr : expr->as_call("lambda");
    alias = expr->as<sql::Identifier>()->full_name();
  }
  return nullptr;
}

ExpressionPtr QueryBinder::apply_lambda(const sql::Function& lambda, std::span<const ExpressionPtr> arguments) {
  const std::vector<std::string> names = parameter_names(lambda);
  if (names.size() != arguments.size()) {
    throw Error(ErrorCode::bad_arguments, "A lambda of {} parameters gets {} arguments", names.size(),
                arguments.size());
  }
  const size_t outer = locals_.size();
  for (size_t i = 0; i < names.size(); ++i) locals_.push_back({.name = names[i], .expression = arguments[i]});
  ExpressionPtr body = bind(*lambda.arguments[1]);
  locals_.resize(outer);
  return body;
}

ExpressionPtr QueryBinder::bind_higher_order(const sql::Function& function, size_t offset) {
  if (function.arguments.size() < 2 || !takes_lambda(function.name)) return nullptr;
  const sql::Expr& first = *function.arguments[0];
  const auto* identifier = first.as<sql::Identifier>();
  const std::string name = identifier != nullptr ? identifier->full_name() : "";
  const sql::Function* written = identifier != nullptr ? find_lambda(name) : first.as_call("lambda");
  if (written == nullptr && (FunctionRegistry::instance().find(name) == nullptr || find_name(name))) return nullptr;

  std::vector<ExpressionPtr> arguments = bind_arguments(std::span(function.arguments).subspan(1));
  Lambda lambda{.first_column = next_parameter_column_, .bind_body = [&](std::vector<ExpressionPtr> parameters) {
                  return written != nullptr ? apply_lambda(*written, parameters)
                                            : call(name, std::move(parameters), offset);
                }};
  if (written != nullptr) lambda.parameter_count = parameter_names(*written).size();
  next_parameter_column_ += arguments.size();
  return make_lambda_call(function.name, lambda, std::move(arguments), scope_.bind);
}

}  // namespace stoa
