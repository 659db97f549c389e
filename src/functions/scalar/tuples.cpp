#include <algorithm>

#include "functions/call.h"
#include "stoa/columns/builder.h"
#include "stoa/functions/registry.h"

namespace stoa {
namespace {

Binding bind_tuple(Call& call) {
  std::vector<Type> types;
  for (const ExpressionPtr& member : call.arguments()) types.push_back(member->type);
  return Kernel{
      .type = Type::tuple(std::move(types)),
      .run = [](Arguments members, size_t rows) { return Vector::tuple({members.begin(), members.end()}, rows); },
      .takes_codes = true};
}

/// The place of the member that the second argument names or counts to.
std::optional<size_t> find_member(const Call& call, const Type& tuple) {
  if (call.type(1).is_string()) {
    const std::span<const std::string> names = tuple.member_names();
    const auto found = std::ranges::find(names, call.constant_string(1));
    return found != names.end() ? std::optional<size_t>(found - names.begin()) : std::nullopt;
  }
  const int64_t given = call.constant_integer(1);
  const int64_t number = given < 0 ? given + std::ssize(tuple.children()) + 1 : given;
  return number >= 1 && std::cmp_less_equal(number, tuple.children().size()) ? std::optional<size_t>(number - 1)
                                                                             : std::nullopt;
}

/// A member of tuples, also through arrays around them.
Vector member_of(const Vector& vector, size_t index) {
  if (vector.physical() == Physical::tuple) return vector.children()[index];
  return Vector::array(Buffer<uint32_t>(vector.offsets()), member_of(vector.elements().flatten(), index));
}

Binding bind_tuple_element(Call& call) {
  call.expect_count(2, 3);
  Type tuple = call.type(0);
  size_t arrays = 0;
  for (; tuple.id() == TypeId::array; ++arrays) tuple = Type(tuple.element());
  call.expect(0, tuple.id() == TypeId::tuple, "a tuple or an array of tuples");
  const std::optional<size_t> index = find_member(call, tuple);
  if (!index) {
    if (call.size() == 3) return call.argument(2);
    throw Error(call.type(1).is_string() ? ErrorCode::not_found_column_in_block : ErrorCode::argument_out_of_bound,
                "{} has no member {}", tuple.name(), to_string(*call.argument(1)));
  }
  if (const Expression& source = *call.argument(0); source.kind == Expression::Kind::call && source.name == "tuple") {
    return source.arguments[*index];
  }
  Type type = tuple.children()[*index];
  for (size_t i = 0; i < arrays; ++i) type = Type::array(type);
  return Kernel{.type = type,
                .run = [index = *index](Arguments arguments, size_t) { return member_of(arguments[0], index); },
                .input_count = 1};
}

Binding bind_tuple_names(Call& call) {
  call.expect_count(1);
  const Type tuple = call.type(0);
  call.expect(0, tuple.id() == TypeId::tuple, "a tuple");
  Value::List names(tuple.member_names().begin(), tuple.member_names().end());
  while (names.size() < tuple.children().size()) names.emplace_back(std::to_string(names.size() + 1));
  return make_constant(std::move(names), Type::array(TypeId::string));
}

Vector make_arrays(Arguments elements, size_t rows) {
  const size_t length = elements.size();
  Buffer<uint32_t> sources(array_offset(rows * length));
  Buffer<uint32_t> offsets(rows + 1);
  for (size_t row = 0; row <= rows; ++row) offsets[row] = static_cast<uint32_t>(row * length);
  for (size_t row = 0; row < rows; ++row) {
    for (size_t i = 0; i < length; ++i) sources[(row * length) + i] = static_cast<uint32_t>((i * rows) + row);
  }
  return Vector::array(std::move(offsets), Vector::concat(elements).take(sources));
}

Binding bind_array(Call& call) {
  const Type element = common_type(call.types());
  if (call.size() == 0) return make_constant(Value::List(), Type::array(element));
  for (size_t i = 0; i < call.size(); ++i) call.convert(i, element);
  const bool low_cardinality = std::ranges::all_of(
      call.arguments(), [](const ExpressionPtr& argument) { return argument->type.low_cardinality(); });
  return Kernel{.type = Type::array(element.with_low_cardinality(low_cardinality)), .run = make_arrays};
}

}  // namespace

void register_tuples(FunctionRegistry& registry) {
  registry.add({.name = "tuple",
                .doc = "`(a, b, ...)`: a tuple of the arguments.",
                .example = {.sql = "tuple(1, 2)", .result = "(1,2)"},
                .nulls = NullHandling::by_kernel,
                .kernel = bind_tuple});
  registry.add(
      {.name = "tupleElement",
       .doc = "`tupleElement(tuple, n[, default])` or `tuple.n`: the member with that name, or that number from 1.",
       .example = {.sql = "tupleElement((1, 'a'), 2)", .result = "a"},
       .nulls = NullHandling::by_kernel,
       .kernel = bind_tuple_element});
  registry.add({.name = "tupleNames",
                .doc = "The names of a tuple's members, or else their numbers.",
                .example = {.sql = "tupleNames((7, 8))", .result = "['1','2']"},
                .kernel = bind_tuple_names});
  registry.add({.name = "array",
                .any_case = true,
                .doc = "`[a, b, ...]`: an array of the arguments, in their common type.",
                .example = {.sql = "array(1, 2.5)", .result = "[1,2.5]"},
                .nulls = NullHandling::by_kernel,
                .kernel = bind_array});
}

}  // namespace stoa
