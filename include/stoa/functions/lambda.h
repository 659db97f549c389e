#pragma once

#include "stoa/functions/expression.h"

namespace stoa {

/// The first argument of a function such as arrayMap, before the types of its parameters are known.
struct Lambda {
  /// Nothing for a function's name, which takes as many as it is given.
  std::optional<size_t> parameter_count;

  /// The parameters are columns from this one on. Nothing else in the body may read a column that is this high,
  /// up to one for each argument of the call.
  size_t first_column = 0;
  std::function<ExpressionPtr(std::vector<ExpressionPtr> parameters)> bind_body;
};

[[nodiscard]] bool takes_lambda(std::string_view function);

/// Binds `function(lambda, arguments...)`. What the body reads besides its parameters becomes arguments of the result,
/// so that it can be rewritten as any other call. Requires: takes_lambda(function).
[[nodiscard]] ExpressionPtr make_lambda_call(std::string_view function, const Lambda& lambda,
                                             std::vector<ExpressionPtr> arguments, const BindContext& context);

}  // namespace stoa
