// sumMap and its kin, which also take a map as an array of keys and arrays of values.
#include "functions/aggregate/combinators.h"
#include "functions/aggregate/nesting.h"
#include "functions/array_tools.h"
#include "functions/vector_tools.h"
#include "stoa/functions/evaluator.h"

namespace stoa {
namespace {

/// Turns arrays of (key, value, ...) into tuples of arrays. `drops_zeros` leaves out keys whose values are all 0, and
/// `filter`, unless it is null, those for which it is false.
Vector to_parallel_arrays(const Vector& arrays, bool drops_zeros, const ExpressionPtr& filter) {
  const Vector entries = arrays.elements().flatten_deep();
  Vector kept = constant_number<uint8_t>(drops_zeros ? 0 : 1, entries.size());
  if (drops_zeros) {
    for (const Vector& values : entries.children().subspan(1)) kept = either_mark(kept, truth_of(values));
  }
  kept = kept.flatten();
  const Vector wanted = filter ? Evaluator({filter})
                                     .evaluate({.columns = {entries.children()[0]}, .rows = entries.size()})
                                     .columns[0]
                                     .flatten()
                               : kept;
  Picks picks;
  for (size_t row = 0; row < arrays.size(); ++row) {
    for (size_t i = arrays.offsets()[row]; i < arrays.offsets()[row + 1]; ++i) {
      if (kept.values<uint8_t>()[i] != 0 && wanted.values<uint8_t>()[i] != 0) picks.add(i);
    }
    picks.end_row();
  }
  return Vector::tuple(map_vectors(entries.children(), [&](const Vector& member) { return picks.take_from(member); }),
                       arrays.size());
}

void spread_tuple(Call& call) {
  const ExpressionPtr tuple = call.argument(0);
  call.arguments().clear();
  for (size_t i = 1; i <= tuple->type.children().size(); ++i) {
    call.arguments().push_back(call.call("tupleElement", {tuple, make_constant(i, TypeId::uint64)}));
  }
}

auto keyed_binder(std::string_view nested, bool is_filtered = false) {
  return [nested, is_filtered](AggregateBinding& binding) {
    Call& call = binding.call;
    call.expect_count(1, SIZE_MAX);
    binding.parameters.expect_count(is_filtered ? 1 : 0);
    if (call.type(0).id() == TypeId::map && !is_filtered) return bind_over_maps(nested, binding);
    if (call.size() == 1 && call.type(0).id() == TypeId::tuple) spread_tuple(call);
    call.expect_count(2, SIZE_MAX);
    const std::vector<ExpressionPtr> columns = element_columns(call);
    call.expect(0, !columns[0]->type.nullable(), "an array of keys that are not Nullable");

    const ExpressionPtr filter = is_filtered ? call.call("has", {binding.parameters.argument(0), columns[0]}) : nullptr;
    const bool is_sum = nested.starts_with("sum");
    std::vector<AggregatePtr> functions;
    std::vector<Type> arrays{Type::array(columns[0]->type.bare())};
    for (const ExpressionPtr& values : std::span(columns).subspan(1)) {
      call.expect(values->column, values->type.id() != TypeId::nothing, "an array of values that have a type");
      const std::string_view name = is_sum && values->type.is_decimal() ? "sumWithOverflow" : nested;
      AggregatePtr function = bind_nested(name, {}, {values}, call.context());
      function = with_result(function, function->result_type().bare(), &Vector::without_nulls);
      arrays.push_back(Type::array(function->result_type()));
      functions.push_back(std::move(function));
    }
    return with_result(over_keyed_arrays(columns[0], std::move(functions), call.context()),
                       Type::tuple(std::move(arrays)),
                       [is_sum, filter](const Vector& entries) { return to_parallel_arrays(entries, is_sum, filter); });
  };
}

}  // namespace

void register_keyed_arrays(AggregateList& list) {
  list.push_back({.name = "sumMap",
                  .aliases = {"sumMappedArrays"},
                  .doc =
                      "The sum for each key: a map, given maps. Given an array of keys and arrays of values, a tuple "
                      "of such arrays without the keys whose sums are all 0.",
                  .example = {.sql = "sumMap([number % 2], [number])", .result = "([0,1],[20,25])"},
                  .bind = keyed_binder("sum")});
  list.push_back({.name = "sumMapWithOverflow",
                  .doc = "As `sumMap`, but the sums keep the type of the values.",
                  .example = {.sql = "sumMapWithOverflow([1], [100])", .result = "([1],[232])"},
                  .bind = keyed_binder("sumWithOverflow")});
  list.push_back({.name = "minMap",
                  .aliases = {"minMappedArrays"},
                  .doc = "The lowest value for each key, of maps or arrays as in `sumMap`.",
                  .example = {.sql = "minMap([number % 2], [number])", .result = "([0,1],[0,1])"},
                  .bind = keyed_binder("min")});
  list.push_back({.name = "maxMap",
                  .aliases = {"maxMappedArrays"},
                  .doc = "The highest value for each key, of maps or arrays as in `sumMap`.",
                  .example = {.sql = "maxMap([number % 2], [number])", .result = "([0,1],[8,9])"},
                  .bind = keyed_binder("max")});
  list.push_back(
      {.name = "sumMapFiltered",
       .doc = "`sumMapFiltered(wanted)(keys, values, ...)`: as `sumMap`, for the keys in the array `wanted`.",
       .example = {.sql = "sumMapFiltered([1])([number % 2], [number])", .result = "([1],[25])"},
       .takes_parameters = true,
       .bind = keyed_binder("sum", true)});
  list.push_back({.name = "sumMapFilteredWithOverflow",
                  .doc = "As `sumMapFiltered`, but the sums keep the type of the values.",
                  .example = {.sql = "sumMapFilteredWithOverflow([1])([1, 2], [100, 1])", .result = "([1],[232])"},
                  .takes_parameters = true,
                  .bind = keyed_binder("sumWithOverflow", true)});
}

}  // namespace stoa
