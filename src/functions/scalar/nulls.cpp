#include "functions/lift.h"
#include "functions/scalar/choose.h"
#include "stoa/functions/registry.h"

namespace stoa {
namespace {

template <bool is_null>
Binding bind_null_test(Call& call) {
  call.expect_count(1);
  if (!call.type(0).nullable()) return make_constant(!is_null, TypeId::uint8);
  return Kernel{.type = TypeId::uint8,
                .run =
                    [](Arguments arguments, size_t) {
                      const Vector marks = arguments[0].null_marks();
                      return is_null ? marks : map_rows<uint8_t>(marks.flatten(), std::logical_not());
                    },
                .keeps_low_cardinality = false,
                .takes_codes = true,
                .role = is_null ? LogicalRole::is_null : LogicalRole::is_not_null};
}

Binding bind_coalesce(Call& call) {
  std::vector<ExpressionPtr>& arguments = call.arguments();
  std::erase_if(arguments, [](const ExpressionPtr& argument) { return argument->type.id() == TypeId::nothing; });
  if (arguments.empty()) return make_constant({}, Type().with_nullable());
  const auto sure =
      std::ranges::find_if(arguments, [](const ExpressionPtr& argument) { return !argument->type.nullable(); });
  const bool may_be_null = sure == arguments.end();
  if (!may_be_null) arguments.erase(sure + 1, arguments.end());
  if (arguments.size() == 1) return arguments[0];

  std::vector<Type> types = call.types();
  for (Type& type : types) type = type.bare();
  const Type type = common_type(types);
  for (size_t i = 0; i < call.size(); ++i) call.convert(i, type);
  return Kernel{.type = type.with_nullable(may_be_null), .run = [](Arguments choices, size_t) {
                  Vector result = choices.back();
                  for (size_t i = choices.size() - 1; i-- > 0;) {
                    result = choose(choices[i].null_marks(), result, choices[i].without_nulls());
                  }
                  return result;
                }};
}

Binding bind_if_null(Call& call) {
  call.expect_count(2);
  return bind_coalesce(call);
}

Binding bind_null_if(Call& call) {
  call.expect_count(2);
  return call.call(
      "if", {call.call("equals", call.arguments()), make_constant({}, Type().with_nullable()), call.argument(0)});
}

Binding bind_assume_not_null(Call& call) {
  call.expect_count(1);
  const Type type = call.type(0).bare();
  call.expect(0, type.id() != TypeId::nothing, "something else than NULL");
  return call.call("ifNull", {call.argument(0), make_constant(Value::default_of(type), type)});
}

Binding bind_to_nullable(Call& call) {
  call.expect_count(1);
  return call.cast(call.argument(0), call.argument(0)->type.with_nullable());
}

}  // namespace

void register_nulls(FunctionRegistry& registry) {
  const auto add = [&](FunctionDefinition definition) {
    definition.nulls = NullHandling::by_kernel;
    registry.add(std::move(definition));
  };
  add({.name = "isNull",
       .any_case = true,
       .doc = "`x IS NULL`: 1 if `x` is NULL, else 0.",
       .example = {.sql = "isNull(NULL)", .result = "1"},
       .kernel = bind_null_test<true>});
  add({.name = "isNotNull",
       .doc = "`x IS NOT NULL`: 0 if `x` is NULL, else 1.",
       .example = {.sql = "isNotNull(NULL)", .result = "0"},
       .kernel = bind_null_test<false>});
  add({.name = "coalesce",
       .any_case = true,
       .doc = "The first argument that is not NULL.",
       .example = {.sql = "coalesce(NULL, 2, 3)", .result = "2"},
       .kernel = bind_coalesce});
  add({.name = "ifNull",
       .any_case = true,
       .doc = "`ifNull(x, other)`: `x`, or `other` if `x` is NULL.",
       .example = {.sql = "ifNull(NULL, 'none')", .result = "none"},
       .kernel = bind_if_null});
  add({.name = "nullIf",
       .any_case = true,
       .doc = "`nullIf(x, y)`: NULL if `x` equals `y`, else `x`.",
       .example = {.sql = "nullIf(1, 2)", .result = "1"},
       .kernel = bind_null_if});
  add({.name = "assumeNotNull",
       .doc = "The argument without Nullable in its type. NULL becomes the type's default.",
       .example = {.sql = "toTypeName(assumeNotNull(toNullable(1)))", .result = "UInt8"},
       .kernel = bind_assume_not_null});
  add({.name = "toNullable",
       .doc = "The argument with a Nullable type.",
       .example = {.sql = "toTypeName(toNullable(1))", .result = "Nullable(UInt8)"},
       .kernel = bind_to_nullable});
}

}  // namespace stoa
