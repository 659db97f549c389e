// Aggregate functions applied to the elements of each row's arrays.

#include "functions/aggregate/combinators.h"
#include "functions/aggregate/names.h"
#include "functions/aggregate/per_key.h"
#include "functions/array_tools.h"
#include "functions/family.h"
#include "functions/vector_tools.h"

namespace stoa {
namespace {

/// The function that the first argument names, of the elements of the arrays from the argument `first` on.
AggregatePtr bind_over_elements(Call& call, size_t first) {
  call.expect_count(first + 1, SIZE_MAX);
  const auto [name, parameters] = read_parameterized_name(call.constant_string(0), call.context());
  const auto rest = std::span(call.arguments()).subspan(first);
  const Call arrays = call.sibling(call.name(), {rest.begin(), rest.end()}, NullHandling::propagate);
  return over_elements(bind_nested(name, parameters, element_columns(arrays), call.context()));
}

Binding bind_array_reduce(Call& call) {
  const AggregatePtr function = bind_over_elements(call, 1);
  return Kernel{.type = function->result_type(),
                .run = [function](Arguments arguments,
                                  size_t rows) { return aggregate_each_row(*function, arguments.subspan(1), rows); },
                .can_fail = true};
}

/// For each (offset, length) of each row, that slice of the row's array.
Vector slices_of(const Vector& arrays, const Vector& ranges) {
  const std::span<const int64_t> starts = ranges.elements().children()[0].values<int64_t>();
  const std::span<const int64_t> lengths = ranges.elements().children()[1].values<int64_t>();
  Picks picks;
  for (size_t row = 0; row < ranges.size(); ++row) {
    const size_t first = arrays.offsets()[row];
    const Int128 size = arrays.offsets()[row + 1] - first;
    for (size_t k = ranges.offsets()[row]; k < ranges.offsets()[row + 1]; ++k) {
      const Int128 begin = starts[k] < 0 ? size + starts[k] : starts[k] - 1;
      const Int128 end = starts[k] == 0 ? 0 : std::min(size, begin + static_cast<uint64_t>(lengths[k]));
      for (Int128 i = std::max<Int128>(begin, 0); i < end; ++i) picks.add(first + static_cast<size_t>(i));
      picks.end_row();
    }
  }
  return picks.take_from(arrays.elements());
}

Binding bind_array_reduce_in_ranges(Call& call) {
  const AggregatePtr function = bind_over_elements(call, 2);
  const Type range = array_element(call, 1);
  call.expect(1,
              range.id() == TypeId::tuple && range.children().size() == 2 &&
                  std::ranges::all_of(range.children(), &Type::is_integer),
              "an array of pairs of integers");
  call.convert(1, Type::array(Type::tuple({TypeId::int64, TypeId::int64})));
  const auto run = [function](Arguments arguments, size_t) {
    const Vector ranges = arguments[1].flatten_deep();
    const std::vector<Vector> arrays = map_vectors(arguments.subspan(2), &Vector::flatten);
    for (const Vector& other : arrays) {
      if (std::ranges::equal(other.offsets(), arrays[0].offsets())) continue;
      throw Error(ErrorCode::sizes_of_arrays_dont_match, "The arrays passed to arrayReduceInRanges differ in size");
    }
    const std::vector<Vector> slices =
        map_vectors(arrays, [&](const Vector& array) { return slices_of(array, ranges); });
    return Vector::array(Buffer<uint32_t>(ranges.offsets()),
                         aggregate_each_row(*function, slices, ranges.elements().size()));
  };
  return Kernel{.type = Type::array(function->result_type()), .run = run, .can_fail = true};
}

}  // namespace

void register_array_reduction(FunctionRegistry& registry) {
  Family(registry).add("arrayReduce", bind_array_reduce,
                       "`arrayReduce('function(parameters)', array, ...)`: an aggregate function of the elements.",
                       "'quantile(0.5)', [1, 2, 6]", "2");
  Family(registry).add(
      "arrayReduceInRanges", bind_array_reduce_in_ranges,
      "`arrayReduceInRanges('function', [(offset, length), ...], array, ...)`: `arrayReduce` of each slice.",
      "'sum', [(1, 2), (2, 3)], [1, 2, 3, 4]", "[3,9]");
}

}  // namespace stoa
