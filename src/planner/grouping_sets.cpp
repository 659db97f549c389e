#include "planner/clauses.h"

namespace stoa {
namespace {

/// Whether the set whose number is `set` lacks the key at `place`.
ExpressionPtr lacks_key(size_t place, std::span<const KeySet> sets, const ExpressionPtr& set,
                        const BindContext& context) {
  Value::List lacking;
  for (size_t i = 0; i < sets.size(); ++i) {
    if (std::ranges::count(sets[i], place) == 0) lacking.emplace_back(i);
  }
  if (lacking.empty()) return make_constant(0, TypeId::uint8);
  return make_call("in", {set, make_constant(std::move(lacking), Type::array(TypeId::uint32))}, context);
}

}  // namespace

std::vector<ExpressionPtr> spread_over_sets(Plan& plan, std::span<const ExpressionPtr> keys,
                                            std::span<const KeySet> sets, const BindContext& context) {
  const std::vector<size_t> columns = append_columns(plan, keys);
  Value::List numbers;
  for (size_t i = 0; i < sets.size(); ++i) numbers.emplace_back(i);
  const std::array all = {make_constant(std::move(numbers), Type::array(TypeId::uint32))};
  const ExpressionPtr set = make_column(append_elements(plan, all), TypeId::uint32, "set");

  std::vector<ExpressionPtr> spread;
  for (size_t i = 0; i < keys.size(); ++i) {
    const Type& type = keys[i]->type;
    const ExpressionPtr key = make_call("if",
                                        {lacks_key(i, sets, set, context), make_constant(Value::default_of(type), type),
                                         make_column(columns[i], type, keys[i]->name)},
                                        context);
    spread.push_back(make_conversion(key, type, Conversion::cast, context));
  }
  spread.push_back(set);
  return spread;
}

ExpressionPtr grouping_mask(const Expression& call, std::span<const ExpressionPtr> keys, std::span<const KeySet> sets,
                            const ExpressionPtr& set, const BindContext& context) {
  if (call.arguments.empty()) throw Error(ErrorCode::too_few_arguments_for_function, "grouping needs an argument");
  ExpressionPtr mask = make_constant(0, TypeId::uint64);
  for (const ExpressionPtr& argument : call.arguments) {
    const auto key = std::ranges::find_if(keys, [&](const ExpressionPtr& k) { return same_expression(*k, *argument); });
    if (key == keys.end()) {
      throw Error(ErrorCode::bad_arguments, "The argument {} of grouping is not in GROUP BY", to_string(*argument));
    }
    const ExpressionPtr shifted = make_call("multiply", {mask, make_constant(2, TypeId::uint8)}, context);
    mask = make_call("plus", {shifted, lacks_key(key - keys.begin(), sets, set, context)}, context);
  }
  return mask;
}

}  // namespace stoa
