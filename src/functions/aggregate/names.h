#pragma once

#include <optional>
#include <string>

#include "functions/aggregate/nesting.h"

// The names of aggregate functions, with combinators and parameters.
namespace stoa {

/// A function's name taken apart.
struct AggregateName {
  /// The function that is left when all combinators are gone.
  const AggregateDefinition* definition = nullptr;

  /// Null, or a combinator that binds the function `nested`, with combinators of its own, inside it.
  NestingBinder nesting = nullptr;
  std::string nested;

  /// The whole name, with the registered spelling of the function.
  std::string canonical;

  bool distinct = false;
  bool or_null = false;
  bool or_default = false;

  /// How many -If there are: each has an argument.
  size_t conditions = 0;

  /// Whether -OrNull or -OrDefault comes after -If, and so counts the rows that fail the condition too.
  bool fills_outside_condition = false;
};

[[nodiscard]] std::optional<AggregateName> find_aggregate_name(std::string_view name);

/// Throws unknown_aggregate_function if there is none.
[[nodiscard]] AggregateName parse_aggregate_name(std::string_view name);

struct ParameterizedName {
  std::string name;
  std::vector<ExpressionPtr> parameters;
};

/// Reads a text such as `quantiles(0.5, 0.9)`, whose parameters are literals.
[[nodiscard]] ParameterizedName read_parameterized_name(std::string_view text, const BindContext& context);

/// Undoes read_parameterized_name(), with the registered spelling of the function.
[[nodiscard]] std::string parameterized_name(std::string_view name, std::span<const ExpressionPtr> parameters);

}  // namespace stoa
