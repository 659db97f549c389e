// Which paths and types occur in a JSON or Dynamic column.

#include "functions/aggregate/combinators.h"
#include "functions/aggregate/nesting.h"

namespace stoa {
namespace {

/// Puts `function` of the only argument in its place.
void look_at(std::string_view function, Call& call) {
  call.expect_count(1, 1);
  call.arguments() = {call.call(function, {call.argument(0)})};
}

AggregatePtr sorted(const AggregatePtr& array, const Call& call) {
  return with_result(array, call.call("arraySort", {result_of(array)}));
}

AggregatePtr different_names(const ExpressionPtr& name, const Call& call) {
  return sorted(bind_nested("groupUniqArray", {}, {name}, call.context()), call);
}

AggregatePtr bind_paths(AggregateBinding& binding) {
  look_at("JSONAllPaths", binding.call);
  return sorted(bind_over_arrays("groupUniqArray", binding), binding.call);
}

AggregatePtr bind_paths_and_types(AggregateBinding& binding) {
  Call& call = binding.call;
  look_at("JSONAllPathsWithTypes", call);
  return over_maps(binding.call, [&](const ExpressionPtr& type) { return different_names(type, call); });
}

AggregatePtr bind_types(AggregateBinding& binding) {
  Call& call = binding.call;
  look_at("dynamicType", call);
  binding.require(call.call("notEquals", {call.argument(0), make_constant("None", TypeId::string)}));
  return different_names(make_column(0, call.type(0)), call);
}

}  // namespace

void register_json_shapes(AggregateList& list) {
  const std::string object = R"(CAST(if(number = 0, '{"b":"x"}', '{"a":1,"b":2}') AS JSON))";
  list.push_back({.name = "distinctJSONPaths",
                  .doc = "The paths that occur in a JSON column, in order.",
                  .example = {.sql = fmt::format("distinctJSONPaths({})", object), .result = "['a','b']"},
                  .null_if_empty = false,
                  .bind = bind_paths});
  list.push_back({.name = "distinctJSONPathsAndTypes",
                  .doc = "The paths that occur in a JSON column, each with the types of its values.",
                  .example = {.sql = fmt::format("distinctJSONPathsAndTypes({})", object),
                              .result = "{'a':['Int64'],'b':['Int64','String']}"},
                  .null_if_empty = false,
                  .bind = bind_paths_and_types});
  list.push_back({.name = "distinctDynamicTypes",
                  .doc = "The types of the values in a Dynamic column, in order.",
                  .example = {.sql = "distinctDynamicTypes(CAST(number AS Dynamic))", .result = "['UInt64']"},
                  .null_if_empty = false,
                  .bind = bind_types});
}

}  // namespace stoa
