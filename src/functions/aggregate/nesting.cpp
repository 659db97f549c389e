#include "functions/aggregate/nesting.h"

#include "functions/aggregate/combinators.h"
#include "functions/aggregate/per_key.h"
#include "functions/array_tools.h"

namespace stoa {
namespace {

/// Turns arrays of tuples into an array for each member.
std::vector<Vector> unzip(const Vector& arrays) {
  const Vector tuples = arrays.elements().flatten();
  std::vector<Vector> members;
  for (const Vector& member : tuples.children()) {
    members.push_back(Vector::array(Buffer<uint32_t>(arrays.offsets()), member));
  }
  return members;
}

}  // namespace

std::vector<ExpressionPtr> element_columns(const Call& call) {
  call.expect_count(1, SIZE_MAX);
  std::vector<ExpressionPtr> columns(call.size());
  for (size_t i = 0; i < call.size(); ++i) columns[i] = make_column(i, array_element(call, i));
  return columns;
}

AggregatePtr over_keyed_arrays(const ExpressionPtr& key, std::vector<AggregatePtr> functions,
                               const BindContext& context) {
  functions.insert(functions.begin(), bind_nested("any", {}, {key}, context));
  return over_elements(per_key(std::move(functions)));
}

AggregatePtr bind_over_arrays(std::string_view nested, AggregateBinding& binding) {
  const Call& call = binding.call;
  return over_elements(bind_nested(nested, binding.parameters.arguments(), element_columns(call), call.context()));
}

AggregatePtr over_maps(Call& call, const std::function<AggregatePtr(const ExpressionPtr&)>& of_value) {
  call.expect_count(1);
  call.expect(0, call.type(0).id() == TypeId::map, "a map");
  call.arguments() = {call.call("mapKeys", call.arguments()), call.call("mapValues", call.arguments())};
  const std::vector<ExpressionPtr> columns = element_columns(call);
  const AggregatePtr function = of_value(columns[1]);
  return with_result(over_keyed_arrays(columns[0], {function}, call.context()),
                     Type::map(columns[0]->type.bare(), function->result_type()), std::identity());
}

AggregatePtr bind_over_maps(std::string_view nested, AggregateBinding& binding) {
  return over_maps(binding.call, [&](const ExpressionPtr& value) {
    return bind_nested(nested, binding.parameters.arguments(), {value}, binding.call.context());
  });
}

AggregatePtr bind_for_each(std::string_view nested, AggregateBinding& binding) {
  Call& call = binding.call;
  call.expect_count(1, SIZE_MAX);
  std::ignore = array_element(call, 0);
  call.arguments().insert(call.arguments().begin(), call.call("arrayEnumerate", {call.argument(0)}));
  const std::vector<ExpressionPtr> columns = element_columns(call);
  const AggregatePtr function =
      bind_nested(nested, binding.parameters.arguments(), {columns.begin() + 1, columns.end()}, call.context());
  return with_result(over_keyed_arrays(columns[0], {function}, call.context()), Type::array(function->result_type()),
                     [](const Vector& arrays) { return unzip(arrays)[1]; });
}

}  // namespace stoa
