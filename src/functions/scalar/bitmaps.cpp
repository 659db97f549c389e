// Sets of integers as the states of groupBitmap, computed on as arrays.

#include "functions/aggregate/distinct_rows.h"
#include "functions/array_tools.h"
#include "functions/families.h"
#include "functions/family.h"

namespace stoa {
namespace {

const ExpressionPtr& bitmap_argument(const Call& call, size_t index) {
  const Type type = call.type(index);
  call.expect(index, type.aggregate() == "groupBitmap" && type.aggregate_arguments().size() == 1, "a bitmap");
  return call.argument(index);
}

/// The members of a bitmap, in any order.
ExpressionPtr members(const Call& call, size_t index) {
  const ExpressionPtr& bitmap = bitmap_argument(call, index);
  const Type type = bitmap->type.aggregate_arguments()[0].bare();
  // The state of a Nullable argument starts with a byte that says whether it has seen a value.
  const size_t skipped = bitmap->type.aggregate_arguments()[0].nullable() ? 1 : 0;
  const auto run = [type, skipped](Arguments arguments, size_t) {
    Buffer<std::string_view> states(arguments[0].values<std::string_view>());
    for (std::string_view& state : states) state.remove_prefix(std::min(skipped, state.size()));
    return distinct_states_to_arrays(type, Vector(std::move(states), arguments[0].bytes_owner()));
  };
  return call.sibling("bitmapMembers", {bitmap}, NullHandling::by_kernel).bind([&](Call&) -> Binding {
    return Kernel{.type = Type::array(type), .run = run, .can_fail = true};
  });
}

ExpressionPtr bitmap_of(const Call& call, const ExpressionPtr& array) {
  const Type type = array->type.element().bare();
  return call.sibling("bitmapOfMembers", {call.call("arrayDistinct", {array})}, NullHandling::by_kernel)
      .bind([&](Call&) -> Binding {
        return Kernel{.type = Type::aggregate_state("groupBitmap", {type}), .run = [type](Arguments arguments, size_t) {
                        return arrays_to_distinct_states(type, arguments[0]);
                      }};
      });
}

Binding bind_build(Call& call) {
  call.expect_count(1);
  call.expect(0, array_element(call, 0).is_integer() && !array_element(call, 0).nullable(), "an array of integers");
  return bitmap_of(call, call.argument(0));
}

Binding bind_cardinality(Call& call) {
  call.expect_count(1);
  const ExpressionPtr& bitmap = bitmap_argument(call, 0);
  if (bitmap->type.aggregate_arguments()[0].nullable()) return call.call("finalizeAggregation", {bitmap});
  return call.call("length", {members(call, 0)});
}

Binding bind_to_array(Call& call) {
  call.expect_count(1);
  return call.call("arraySort", {members(call, 0)});
}

Binding bind_contains(Call& call) {
  call.expect_count(2);
  call.expect(1, call.type(1).is_integer(), "an integer");
  return call.call("has", {members(call, 0), call.argument(1)});
}

/// What the array function `name` makes of the members of two bitmaps.
ExpressionPtr on_members(const Call& call, std::string_view name) {
  call.expect_count(2);
  return call.call(name, {members(call, 0), members(call, 1)});
}

void add_operation(FunctionRegistry& registry, const std::string& name, const char* on_arrays, std::string_view which,
                   const char* result, const char* count) {
  constexpr std::string_view example = "bitmapBuild([1, 2]), bitmapBuild([2, 3])";
  registry.add({.name = name,
                .doc = fmt::format("The bitmap of the integers that are in {}.", which),
                .example = {.sql = fmt::format("bitmapToArray({}({}))", name, example), .result = result},
                .kernel = [on_arrays](Call& call) -> Binding { return bitmap_of(call, on_members(call, on_arrays)); }});
  Family(registry).add(
      name + "Cardinality",
      [on_arrays](Call& call) -> Binding {
        return call.call("length", {call.call("arrayDistinct", {on_members(call, on_arrays)})});
      },
      fmt::format("How many integers are in {}.", which), example, count);
}

}  // namespace

void register_bitmaps(FunctionRegistry& registry) {
  const Family family(registry);
  registry.add({.name = "bitmapBuild",
                .doc = "A bitmap, which is a state of `groupBitmap`, of the integers in an array.",
                .example = {.sql = "bitmapToArray(bitmapBuild([2, 1, 2]))", .result = "[1,2]"},
                .kernel = bind_build});
  family.add("bitmapToArray", bind_to_array, "The integers in a bitmap, rising.", "bitmapBuild([2, 1])", "[1,2]");
  family.add("bitmapCardinality", bind_cardinality, "How many integers a bitmap has.", "bitmapBuild([5, 7])", "2");
  family.add("bitmapContains", bind_contains, "1 if a bitmap has an integer, else 0.", "bitmapBuild([5, 7]), 7", "1");
  family.add(
      "bitmapHasAny", [](Call& call) -> Binding { return on_members(call, "hasAny"); },
      "1 if two bitmaps share an integer, else 0.", "bitmapBuild([1, 2]), bitmapBuild([2, 3])", "1");
  family.add(
      "bitmapHasAll", [](Call& call) -> Binding { return on_members(call, "hasAll"); },
      "1 if the first bitmap has all integers of the second, else 0.", "bitmapBuild([1, 2]), bitmapBuild([2, 3])", "0");
  add_operation(registry, "bitmapAnd", "arrayIntersect", "both bitmaps", "[2]", "1");
  add_operation(registry, "bitmapOr", "arrayConcat", "either bitmap", "[1,2,3]", "3");
  add_operation(registry, "bitmapXor", "arraySymmetricDifference", "just one of two bitmaps", "[1,3]", "2");
  add_operation(registry, "bitmapAndnot", "arrayExcept", "the first bitmap but not the second", "[1]", "1");
}

}  // namespace stoa
