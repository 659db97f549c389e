#include "functions/lift.h"
#include "functions/scalar/choose.h"
#include "stoa/columns/hash.h"
#include "stoa/columns/packed.h"
#include "stoa/functions/registry.h"

namespace stoa {
namespace {

bool may_hold_null(const Type& type) { return type.nullable() || is_tagged(type); }

template <bool is_null>
Vector test_tagged(Arguments arguments, size_t /*rows*/) {
  return map_rows<std::string_view>(arguments[0],
                                    [](std::string_view value) { return is_tagged_null(value) == is_null; });
}

template <bool is_null>
Binding bind_null_test(Call& call) {
  call.expect_count(1);
  if (is_tagged(call.type(0))) return Kernel{.type = TypeId::uint8, .run = test_tagged<is_null>};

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
      std::ranges::find_if(arguments, [](const ExpressionPtr& argument) { return !may_hold_null(argument->type); });
  const bool may_be_null = sure == arguments.end();
  if (!may_be_null) arguments.erase(sure + 1, arguments.end());
  if (arguments.size() == 1) return arguments[0];

  std::vector<Type> types = call.types();
  for (Type& type : types) type = type.bare();
  if (std::ranges::any_of(types, is_tagged)) {
    ExpressionPtr result = arguments.back();
    for (size_t i = call.size() - 1; i-- > 0;)
      result = call.call("if", {call.call("isNull", {arguments[i]}), result, arguments[i]});
    return result;
  }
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

/// Of two vectors of one scalar type, or of serialized rows. As with `=`, NaN differs from itself.
Vector same_values(const Vector& a, const Vector& b) {
  const Vector equal =
      visit_scalar(a.physical(), [&]<typename T>() { return map_rows<T, T>(a, b, std::equal_to<T>()); });
  if (a.nulls() == nullptr && b.nulls() == nullptr) return equal;
  const Vector nulls = map_rows<uint8_t, uint8_t>(a.null_marks(), b.null_marks(), std::plus<uint8_t>());
  return map_rows<uint8_t, uint8_t>(equal, nulls,
                                    [](uint8_t same, uint8_t count) { return count == 0 ? same != 0 : count == 2; });
}

Binding bind_not_distinct(Call& call) {
  call.expect_count(2);
  std::vector<Type> types = call.types();
  for (size_t i = 0; i < 2; ++i) {
    if (call.is_constant(i) && types[i].is_string() && !types[1 - i].is_string() &&
        types[1 - i].id() != TypeId::nothing) {
      types[i] = types[1 - i].with_nullable(types[i].nullable());
    }
  }
  if (types[0].is_integer() && types[1].is_integer() &&
      is_signed(types[0].physical()) != is_signed(types[1].physical()) &&
      (types[0].id() == TypeId::uint64 || types[1].id() == TypeId::uint64)) {
    types.emplace_back(TypeId::int128);
  }
  const Type type = common_type(types);
  for (ExpressionPtr& argument : call.arguments()) argument = call.cast(argument, type);
  const auto run = [type](Arguments arguments, size_t) {
    if (is_scalar(type.physical())) return same_values(arguments[0], arguments[1]);
    return same_values(serialize_rows(type, arguments[0]), serialize_rows(type, arguments[1]));
  };
  return Kernel{.type = TypeId::uint8, .run = run, .keeps_low_cardinality = false};
}

Binding bind_is_distinct_from(Call& call) {
  return call.call("not", {call.call("isNotDistinctFrom", call.arguments())});
}

Binding bind_is_nullable(Call& call) {
  call.expect_count(1);
  return make_constant(call.type(0).nullable(), TypeId::uint8);
}

Binding bind_zero_or_null(Call& call) {
  call.expect_count(1);
  call.expect(0, call.type(0).is_number() || call.type(0).id() == TypeId::nothing, "a number");
  const ExpressionPtr is_zero = call.call("equals", {call.argument(0), make_constant(0, TypeId::uint8)});
  return call.call("ifNull", {is_zero, make_constant(1, TypeId::uint8)});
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
  add({.name = "isNotDistinctFrom",
       .doc = "`a IS NOT DISTINCT FROM b` or `a <=> b`: as `a = b`, but NULL equals NULL and nothing else.",
       .example = {.sql = "isNotDistinctFrom(NULL, NULL)", .result = "1"},
       .kernel = bind_not_distinct});
  add({.name = "isDistinctFrom",
       .doc = "`a IS DISTINCT FROM b`: the opposite of isNotDistinctFrom.",
       .example = {.sql = "isDistinctFrom(1, NULL)", .result = "1"},
       .kernel = bind_is_distinct_from});
  add({.name = "isNullable",
       .doc = "1 if the argument's type is Nullable, else 0.",
       .example = {.sql = "isNullable(1)", .result = "0"},
       .kernel = bind_is_nullable});
  add({.name = "isZeroOrNull",
       .doc = "1 if the number is 0 or NULL, else 0.",
       .example = {.sql = "isZeroOrNull(NULL)", .result = "1"},
       .kernel = bind_zero_or_null});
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
