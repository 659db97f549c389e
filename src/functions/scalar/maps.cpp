// Combining maps, and searching them by pattern.
#include "functions/array_tools.h"
#include "functions/family.h"
#include "functions/number_types.h"
#include "functions/scalar/composition.h"
#include "stoa/columns/sort.h"

namespace stoa {
namespace {

using Expressions = std::vector<ExpressionPtr>;

/// `function` of the pairs whose key (`member` 0) or value is LIKE a pattern.
Binder by_pattern(const char* function, size_t member) {
  return [=](Call& call) -> Binding {
    call.expect_count(2);
    call.expect(0, call.type(0).id() == TypeId::map, "a map");
    return with_lambda(call, function, {call.argument(0)},
                       [&](Expressions pair) { return call.call("like", {pair.at(member), call.argument(1)}); });
  };
}

Binding bind_update(Call& call) {
  call.expect_count(2);
  for (size_t i = 0; i < 2; ++i) call.expect(i, call.type(i).id() == TypeId::map, "a map");
  const ExpressionPtr kept = with_lambda(call, "mapFilter", {call.argument(0)}, [&](Expressions pair) {
    return call.call("not", {call.call("has", {call.argument(1), pair[0]})});
  });
  return call.call("mapConcat", {kept, call.argument(1)});
}

ExpressionPtr as_arrays(const Call& call, const ExpressionPtr& map) {
  return call.call("tuple", {call.call("mapKeys", {map}), call.call("mapValues", {map})});
}

/// Requires: the pairs of each map are in the order of their keys.
Vector sum_equal_keys(const Vector& maps) {
  const Vector pairs = maps.elements().flatten_deep();
  const Vector& keys = pairs.children()[0];
  const Vector& values = pairs.children()[1];
  Buffer<uint32_t> offsets(1, 0);
  Buffer<uint32_t> firsts;
  const Vector totals = visit_number(values.physical(), [&]<typename T>() {
    using Sum = typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>, std::type_identity<T>>::type;
    Buffer<Sum> sums;
    for (size_t row = 0; row < maps.size(); ++row) {
      const Places own = ArrayRows(maps)[row];
      for (uint32_t i = own.begin; i < own.end; ++i) {
        if (i == own.begin || compare_rows(keys, i - 1, keys, i) != 0) {
          firsts.push_back(i);
          sums.push_back(0);
        }
        sums.back() += values.values<Sum>()[i];
      }
      offsets.push_back(array_offset(firsts.size()));
    }
    return Vector(std::move(sums)).reinterpret(values.physical());
  });
  return Vector::array(std::move(offsets), Vector::tuple({keys.take(firsts), totals}, firsts.size()));
}

Type map_sum_type(const Type& type) {
  if (type.is_decimal()) return Type::decimal(decimal_precision(sizeof(Int128)), type.scale());
  return type.is_float() ? TypeId::float64 : integer_type(std::max<size_t>(width_of(type), 8), has_sign(type));
}

template <bool subtracts>
Binding bind_map_sum(Call& call) {
  call.expect_count(2, SIZE_MAX);
  const bool of_maps = call.type(0).id() == TypeId::map;
  Expressions keys;
  Expressions values;
  for (size_t i = 0; i < call.size(); ++i) {
    const Type type = call.type(i);
    call.expect(i, of_maps ? type.id() == TypeId::map : type.id() == TypeId::tuple && type.children().size() == 2,
                "a map, or a tuple of keys and values, as the others are");
    const ExpressionPtr map = of_maps ? call.argument(i)
                                      : call.call("mapFromArrays", {tuple_member(call, call.argument(i), 0),
                                                                    tuple_member(call, call.argument(i), 1)});
    keys.push_back(call.call("mapKeys", {map}));
    call.expect(i, !keys.back()->type.element().is_float(), "a map whose keys are not floats");
    const ExpressionPtr own = call.call("mapValues", {map});
    call.expect(i, own->type.element().is_number() && !own->type.element().nullable(), "a map of numbers");
    const Type wide = Type::array(map_sum_type(own->type.element()));
    values.push_back(call.cast(own, wide));
    call.expect(i, wide == values[0]->type, "a map with the same kind of numbers as the first");
    if (subtracts && i > 0) {
      values.back() = with_lambda(call, "arrayMap", {values.back()}, [&](Expressions value) {
        return call.cast(call.call("negate", std::move(value)), wide.element());
      });
    }
  }
  const ExpressionPtr all =
      call.call("mapFromArrays", {call.call("arrayConcat", keys), call.call("arrayConcat", values)});
  const ExpressionPtr sums = call.sibling("sumEqualKeys", {call.call("mapSort", {all})}, NullHandling::propagate)
                                 .bind([](Call& own) -> Binding {
                                   return Kernel{.type = own.type(0), .run = [](Arguments arguments, size_t) {
                                                   return sum_equal_keys(arguments[0]);
                                                 }};
                                 });
  return of_maps ? sums : as_arrays(call, sums);
}

Binding bind_populate_series(Call& call) {
  call.expect_count(1, 3);
  if (call.type(0).id() == TypeId::array) {
    call.expect_count(2, 3);
    Expressions arguments = {call.call("mapFromArrays", {call.argument(0), call.argument(1)})};
    if (call.size() == 3) arguments.push_back(call.argument(2));
    return as_arrays(call, call.call(call.name(), std::move(arguments)));
  }
  call.expect_count(1, 2);
  const ExpressionPtr keys = call.call("mapKeys", {call.argument(0)});
  call.expect(0, keys->type.element().is_integer(), "a map with integer keys");
  const ExpressionPtr first = call.cast(call.call("arrayMin", {keys}), TypeId::int128);
  const ExpressionPtr last =
      call.cast(call.size() == 2 ? call.argument(1) : call.call("arrayMax", {keys}), TypeId::int128);
  const ExpressionPtr end =
      call.call("if", {call.call("empty", {keys}), first, call.call("plus", {last, small_constant(1)})});
  const ExpressionPtr series = call.cast(call.call("range", {first, end}), keys->type);
  const ExpressionPtr values = with_lambda(call, "arrayMap", {series}, [&](Expressions key) {
    return call.call("arrayElement", {call.argument(0), key[0]});
  });
  return call.call("mapFromArrays", {series, values});
}

}  // namespace

void register_maps(FunctionRegistry& registry) {
  const Family family(registry);
  constexpr const char* search = "map('ab', 'cd'), 'a%'";
  family.add("mapContainsKeyLike", by_pattern("mapExists", 0), "1 if a key is LIKE the pattern.", search, "1");
  family.add("mapContainsValueLike", by_pattern("mapExists", 1), "1 if a value is LIKE the pattern.", search, "0");
  family.add("mapExtractKeyLike", by_pattern("mapFilter", 0), "The pairs whose key is LIKE the pattern.", search,
             "{'ab':'cd'}");
  family.add("mapExtractValueLike", by_pattern("mapFilter", 1), "The pairs whose value is LIKE the pattern.", search,
             "{}");
  family.add("mapUpdate", bind_update, "The pairs of the second map, after those of the first that have other keys.",
             "map(1, 1, 2, 2), map(1, 5)", "{2:2,1:5}");
  family.add("mapAdd", bind_map_sum<false>, "The sums by key of maps, or of tuples of keys and values.",
             "map(1, 1), map(1, 5)", "{1:6}");
  family.add("mapSubtract", bind_map_sum<true>, "As mapAdd, but all after the first are subtracted.",
             "map(1, 5), map(1, 1)", "{1:4}");
  family.add("mapPopulateSeries", bind_populate_series,
             "`mapPopulateSeries(map[, last])` or `(keys, values[, last])`: fills the gaps between integer keys with "
             "defaults.",
             "map(1, 7, 3, 9)", "{1:7,2:0,3:9}");
}

}  // namespace stoa
