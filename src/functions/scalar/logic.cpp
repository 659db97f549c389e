#include "functions/lift.h"
#include "functions/vector_tools.h"
#include "stoa/functions/registry.h"

namespace stoa {
namespace {

/// Bool if an argument is that and not Nullable, else UInt8.
Type check_conditions(const Call& call) {
  const std::vector<Type> types = call.types();
  for (size_t i = 0; i < types.size(); ++i) {
    call.expect(i, types[i].is_integer() || types[i].is_float() || types[i].id() == TypeId::nothing, "a number");
  }
  const bool has_bool = std::ranges::count(types, Type(TypeId::boolean)) > 0;
  return Type(has_bool ? TypeId::boolean : TypeId::uint8).with_nullable(std::ranges::any_of(types, &Type::nullable));
}

/// Bytes that are 0 where `condition` is.
Vector truth_bytes(const Vector& condition) {
  return condition.physical() == Physical::u8 ? condition : truth_of(condition);
}

template <typename Operation>
Vector combine(const Vector& a, const Vector& b, Operation operation) {
  return map_rows<uint8_t, uint8_t>(a, b, [=](uint8_t x, uint8_t y) -> uint8_t { return operation(x != 0, y != 0); });
}

/// AND or OR. NULL counts as the value that leaves the result open, and a result that stays open is then NULL.
template <bool is_conjunction>
Vector connect(Arguments arguments, size_t rows) {
  using Connective = std::conditional_t<is_conjunction, std::bit_and<>, std::bit_or<>>;
  const auto operand = [](const Vector& argument) {
    if (argument.nulls() == nullptr) return truth_bytes(argument);
    return combine(truth_bytes(argument), argument.null_marks(),
                   [](bool value, bool is_null) { return is_null ? is_conjunction : value; });
  };
  Vector result = operand(arguments[0]);
  for (const Vector& argument : arguments.subspan(1)) result = combine(result, operand(argument), Connective());
  if (std::ranges::none_of(arguments, &Vector::nulls)) return result;

  Vector marks = constant_number<uint8_t>(0, rows);
  for (const Vector& argument : arguments) marks = either_mark(marks, argument.null_marks());
  return result.with_nulls(
      combine(result, marks, [](bool value, bool has_null) { return has_null && value == is_conjunction; }));
}

template <bool is_conjunction>
Binding bind_connective(Call& call) {
  call.expect_count(2, SIZE_MAX);
  return Kernel{.type = check_conditions(call),
                .run = connect<is_conjunction>,
                .keeps_low_cardinality = false,
                .role = is_conjunction ? LogicalRole::conjunction : LogicalRole::disjunction};
}

Binding bind_xor(Call& call) {
  call.expect_count(2, SIZE_MAX);
  return Kernel{.type = check_conditions(call), .run = [](Arguments arguments, size_t) {
                  Vector result = truth_bytes(arguments[0]);
                  for (const Vector& next : arguments.subspan(1)) {
                    result = combine(result, truth_bytes(next), std::bit_xor());
                  }
                  return result;
                }};
}

Binding bind_not(Call& call) {
  call.expect_count(1);
  return Kernel{.type = check_conditions(call),
                .run = [](Arguments arguments,
                          size_t) { return map_rows<uint8_t>(truth_bytes(arguments[0]), std::logical_not()); },
                .role = LogicalRole::negation};
}

}  // namespace

void register_logic(FunctionRegistry& registry) {
  registry.add({.name = "and",
                .any_case = true,
                .doc = "0 if any argument is 0, else NULL if any is NULL, else 1.",
                .example = {.sql = "NULL AND 0", .result = "0"},
                .nulls = NullHandling::by_kernel,
                .kernel = bind_connective<true>});
  registry.add({.name = "or",
                .any_case = true,
                .doc = "1 if any argument is true, else NULL if any is NULL, else 0.",
                .example = {.sql = "NULL OR 2", .result = "1"},
                .nulls = NullHandling::by_kernel,
                .kernel = bind_connective<false>});
  registry.add({.name = "xor",
                .doc = "1 if an odd number of the arguments are true, else 0.",
                .example = {.sql = "xor(1, 1, 1)", .result = "1"},
                .kernel = bind_xor});
  registry.add({.name = "not",
                .any_case = true,
                .doc = "1 if the argument is 0, else 0.",
                .example = {.sql = "NOT 5", .result = "0"},
                .kernel = bind_not});
}

}  // namespace stoa
