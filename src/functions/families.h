#pragma once

#include "stoa/functions/registry.h"

namespace stoa {

// One for each file in scalar/.
void register_arithmetic(FunctionRegistry& registry);
void register_bits(FunctionRegistry& registry);
void register_comparisons(FunctionRegistry& registry);
void register_conditionals(FunctionRegistry& registry);
void register_conversions(FunctionRegistry& registry);
void register_dictionaries(FunctionRegistry& registry);
void register_division(FunctionRegistry& registry);
void register_higher_order(FunctionRegistry& registry);
void register_logic(FunctionRegistry& registry);
void register_math(FunctionRegistry& registry);
void register_membership(FunctionRegistry& registry);
void register_nulls(FunctionRegistry& registry);
void register_random(FunctionRegistry& registry);
void register_rounding(FunctionRegistry& registry);
void register_tuples(FunctionRegistry& registry);
void register_utilities(FunctionRegistry& registry);

inline void register_scalar_functions(FunctionRegistry& registry) {
  register_arithmetic(registry);
  register_bits(registry);
  register_comparisons(registry);
  register_conditionals(registry);
  register_conversions(registry);
  register_dictionaries(registry);
  register_division(registry);
  register_higher_order(registry);
  register_logic(registry);
  register_math(registry);
  register_membership(registry);
  register_nulls(registry);
  register_random(registry);
  register_rounding(registry);
  register_tuples(registry);
  register_utilities(registry);
}

}  // namespace stoa
