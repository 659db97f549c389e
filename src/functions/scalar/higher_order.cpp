#include <cmath>
#include <numeric>

#include "functions/lambda.h"
#include "functions/number_types.h"
#include "functions/scalar/composition.h"
#include "functions/scalar/element_order.h"
#include "functions/vector_tools.h"
#include "stoa/columns/builder.h"
#include "stoa/columns/selection.h"
#include "stoa/columns/sort.h"
#include "stoa/functions/placeholder.h"
#include "stoa/functions/registry.h"

// Each binder here gets two arguments: the first array, and what the lambda made of it, or without one itself again.
namespace stoa {
namespace {

using Offsets = std::span<const uint32_t>;

/// At each place, and past the last, the sum of the values before it. Two of these give the sum of an array without
/// a loop, whose end the processor would mispredict.
template <typename Sum, typename T>
Buffer<Sum> sums_before(std::span<const T> values) {
  Buffer<Sum> sums(values.size() + 1);
  sums[0] = 0;
  std::inclusive_scan(values.begin(), values.end(), sums.begin() + 1, std::plus<Sum>(), Sum{0});
  return sums;
}

/// What a kernel works on: a flat array, and a flat vector with the lambda's result for each of its elements.
struct Mapped {
  Vector array;
  Offsets offsets;
  Vector results;

  [[nodiscard]] size_t rows() const { return array.size(); }
  [[nodiscard]] Vector with_elements(Vector elements) const {
    return Vector::array(Buffer<uint32_t>(offsets), std::move(elements));
  }

  /// 1 for the results that are neither 0 nor NULL.
  [[nodiscard]] Buffer<uint8_t> truths() const {
    Buffer<uint8_t> flags(truth_of(results).flatten().values<uint8_t>());
    for (size_t i = 0; results.nulls() != nullptr && i < flags.size(); ++i) flags[i] &= results.nulls()[i] ^ 1U;
    return flags;
  }

  /// A T for each row, from `compute(begin, end)` on the places of its elements.
  template <typename T, typename Compute>
  [[nodiscard]] Buffer<T> for_rows(const Compute& compute) const {
    Buffer<T> out(rows());
    for (size_t row = 0; row < out.size(); ++row) out[row] = static_cast<T>(compute(offsets[row], offsets[row + 1]));
    return out;
  }

  [[nodiscard]] Vector keep(const Buffer<uint8_t>& flags) const {
    const Buffer<uint32_t> before = sums_before<uint32_t, uint8_t>(flags);
    Buffer<uint32_t> kept(rows() + 1);
    for (size_t row = 0; row <= rows(); ++row) kept[row] = before[offsets[row]];
    return Vector::array(std::move(kept), flags.empty() ? array.elements() : array.elements().filter(Selection(flags)));
  }
};

Kernel kernel(Type type, std::function<Vector(const Mapped&)> run) {
  return {.type = std::move(type), .run = [run = std::move(run)](Arguments arguments, size_t /*rows*/) {
            const Vector array = arguments[0].flatten();
            return run({array, array.offsets(), arguments[1].flatten().elements().flatten()});
          }};
}

Type lambda_result_type(const Call& call) { return call.type(1).element().with_low_cardinality(false); }

/// A kernel for a lambda that is a condition.
Kernel test_kernel(const Call& call, Type type, std::function<Vector(const Mapped&, const Buffer<uint8_t>&)> run) {
  const Type condition = lambda_result_type(call);
  if (condition.physical() != Physical::u8) {
    throw Error(ErrorCode::illegal_type_of_argument, "The condition of {} must be a UInt8 or a Bool, not {}",
                call.name(), condition.name());
  }
  return kernel(std::move(type), [run = std::move(run)](const Mapped& in) { return run(in, in.truths()); });
}

/// `values` at `places`, and the default of `type` where a place is values.size().
Vector take_with_default_last(const Vector& values, const Buffer<uint32_t>& places, const Type& type) {
  return Vector::concat(std::array{values, Vector::constant(type, Value::default_of(type), 1)}).take(places);
}

Binding bind_array_map(Call& call) { return call.argument(1); }

Binding bind_map_apply(Call& call) {
  const Type pair = lambda_result_type(call);
  if (pair.id() != TypeId::tuple || pair.children().size() != 2) {
    throw Error(ErrorCode::bad_arguments, "The lambda of mapApply must give a key and a value, not {}", pair.name());
  }
  call.arguments().erase(call.arguments().begin());
  return identity_kernel(Type::map(pair.children()[0], pair.children()[1]));
}

Binding bind_filter(Call& call) { return test_kernel(call, call.type(0), &Mapped::keep); }

Binding bind_array_count(Call& call) {
  return test_kernel(call, TypeId::uint32, [](const Mapped& in, const Buffer<uint8_t>& holds) {
    const Buffer<uint32_t> before = sums_before<uint32_t, uint8_t>(holds);
    return Vector(in.for_rows<uint32_t>([&](size_t begin, size_t end) { return before[end] - before[begin]; }));
  });
}

Binder quantifier(bool all) {
  return [all](Call& call) -> Binding {
    return test_kernel(call, TypeId::uint8, [all](const Mapped& in, const Buffer<uint8_t>& holds) {
      const Buffer<uint32_t> before = sums_before<uint32_t, uint8_t>(holds);
      return Vector(in.for_rows<uint8_t>(
          [&](size_t begin, size_t end) { return before[end] - before[begin] >= (all ? end - begin : 1); }));
    });
  };
}

enum class From : uint8_t { start, end };

/// The place from 1 of the nearest 1 among those from `begin` up to `end`, or 0.
size_t find_true(const Buffer<uint8_t>& holds, size_t begin, size_t end, From from) {
  for (size_t i = 0; i < end - begin; ++i) {
    const size_t place = from == From::start ? begin + i : end - 1 - i;
    if (holds[place] != 0) return place - begin + 1;
  }
  return 0;
}

Binder index_finder(From from) {
  return [from](Call& call) -> Binding {
    return test_kernel(call, TypeId::uint32, [from](const Mapped& in, const Buffer<uint8_t>& holds) {
      return Vector(
          in.for_rows<uint32_t>([&](size_t begin, size_t end) { return find_true(holds, begin, end, from); }));
    });
  };
}

Binder element_finder(From from, bool or_null) {
  return [from, or_null](Call& call) -> Binding {
    Type type = call.type(0).element().with_low_cardinality(false);
    if (or_null) type = type.with_nullable();
    return test_kernel(call, type, [from, type](const Mapped& in, const Buffer<uint8_t>& holds) {
      const auto place = [&](size_t begin, size_t end) {
        const size_t index = find_true(holds, begin, end, from);
        return index == 0 ? holds.size() : begin + index - 1;
      };
      return take_with_default_last(in.array.elements(), in.for_rows<uint32_t>(place), type);
    });
  };
}

Binder filler(From from) {
  return [from](Call& call) -> Binding {
    return test_kernel(call, call.type(0), [from](const Mapped& in, const Buffer<uint8_t>& holds) {
      Buffer<uint32_t> places(holds.size());
      for (size_t row = 0; row < in.rows(); ++row) {
        for (uint32_t i = 0, kept = 0; i < in.offsets[row + 1] - in.offsets[row]; ++i) {
          const uint32_t place = from == From::start ? in.offsets[row] + i : in.offsets[row + 1] - 1 - i;
          if (i == 0 || holds[place] != 0) kept = place;
          places[place] = kept;
        }
      }
      return in.with_elements(in.array.elements().take(places));
    });
  };
}

/// Cuts at that side of each element for which the condition holds.
Binder splitter(From side) {
  return [side](Call& call) -> Binding {
    return test_kernel(call, Type::array(call.type(0)), [side](const Mapped& in, const Buffer<uint8_t>& holds) {
      Buffer<uint32_t> outer(1, 0);
      Buffer<uint32_t> inner(1, 0);
      for (size_t row = 0; row < in.rows(); ++row) {
        const uint32_t end = in.offsets[row + 1];
        for (uint32_t cut = in.offsets[row] + 1; cut <= end; ++cut) {
          if (cut == end || holds[side == From::start ? cut : cut - 1] != 0) inner.push_back(cut);
        }
        outer.push_back(array_offset(inner.size() - 1));
      }
      return Vector::array(std::move(outer), Vector::array(std::move(inner), in.array.elements()));
    });
  };
}

/// The places of all elements, with those of each row in order. Equal ones keep theirs.
Buffer<uint32_t> sorted_places(const Mapped& in, SortOrder order) {
  // Up to here, insertion takes less time than sort_rows() needs to start.
  constexpr uint32_t short_array = 32;
  Buffer<uint32_t> places(in.results.size());
  ElementOrder(in.results, order).visit([&](const auto& is_before) {
    for (size_t row = 0; row < in.rows(); ++row) {
      const uint32_t begin = in.offsets[row];
      const uint32_t size = in.offsets[row + 1] - begin;
      uint32_t* own = places.data() + begin;
      if (size > short_array) {
        const std::array keys = {SortColumn{.values = in.results.slice(begin, size), .order = order}};
        std::ranges::transform(sort_rows(keys, size), own, [begin](uint32_t place) { return begin + place; });
        continue;
      }
      for (uint32_t next = 0; next < size; ++next) {
        uint32_t hole = next;
        for (; hole > 0 && is_before(begin + next, own[hole - 1]); --hole) own[hole] = own[hole - 1];
        own[hole] = begin + next;
      }
    }
  });
  return places;
}

Binder sorter(SortOrder order) {
  return [order](Call& call) -> Binding {
    return kernel(call.type(0), [order](const Mapped& in) {
      return in.with_elements(in.array.elements().take(sorted_places(in, order)));
    });
  };
}

/// The first elements in `order`, without those whose key is NULL. A third argument says how many.
Binder first_sorted(SortOrder order) {
  return [order](Call& call) -> Binding {
    const ExpressionPtr count = call.argument(2);
    const bool is_own_key = call.argument(0) == call.argument(1);
    const ExpressionPtr known =
        with_lambda(call, "arrayCount", {call.argument(1)},
                    [&](std::vector<ExpressionPtr> key) { return call.call("isNotNull", std::move(key)); });
    ExpressionPtr kept = call.sibling(order.descending ? "arrayReverseSort" : "arraySort",
                                      {call.argument(0), call.argument(1)}, NullHandling::by_kernel)
                             .bind(sorter(order));
    kept =
        call.call("arraySlice", {call.call("arraySlice", {kept, small_constant(1), known}), small_constant(1), count});
    if (is_own_key) kept = call.cast(kept, Type::array(kept->type.element().with_nullable(false)));
    call.arguments() = {kept, call.call("less", {count, small_constant(0)})};
    return unless_flagged(call, "The number of elements to keep cannot be negative");
  };
}

Binding bind_compact(Call& call) {
  return kernel(call.type(0), [](const Mapped& in) {
    Buffer<uint8_t> differs(in.results.size());
    ElementOrder(in.results, {}).visit([&](const auto& is_before) {
      for (size_t i = 1; i < differs.size(); ++i)
        differs[i] = static_cast<uint8_t>(is_before(i - 1, i) || is_before(i, i - 1));
    });
    for (const uint32_t first : in.offsets) {
      if (first < differs.size()) differs[first] = 1;
    }
    return in.keep(differs);
  });
}

/// The element that sorts first in `order`.
Binder extreme(SortOrder order) {
  return [order](Call& call) -> Binding {
    const Type type = lambda_result_type(call);
    return kernel(type, [order, type](const Mapped& in) {
      return ElementOrder(in.results, order).visit([&](const auto& is_before) {
        const auto place = [&](size_t begin, size_t end) {
          size_t best = begin == end ? in.results.size() : begin;
          for (size_t i = begin + 1; i < end; ++i) best = is_before(i, best) ? i : best;
          return best;
        };
        return take_with_default_last(in.results, in.for_rows<uint32_t>(place), type);
      });
    });
  };
}

Type sum_type(const Call& call) {
  const Type type = lambda_result_type(call);
  call.expect(1, type.is_number() && !type.nullable(), "an array of numbers");
  if (type.is_decimal()) return Type::decimal(38, type.scale());
  if (type.is_float()) return TypeId::float64;
  if (byte_width(type.physical()) > sizeof(uint64_t)) return type;
  return is_signed(type.physical()) ? TypeId::int64 : TypeId::uint64;
}

template <typename T>
T wrapping_sum(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return a + b;
  } else {
    return static_cast<T>(static_cast<std::make_unsigned_t<T>>(a) + static_cast<std::make_unsigned_t<T>>(b));
  }
}

Binding bind_array_sum(Call& call) {
  const Type type = sum_type(call);
  return kernel(type, [physical = type.physical()](const Mapped& in) {
    const Vector numbers = cast_numbers(in.results, physical);
    return visit_number(physical, [&]<typename T>() {
      const std::span<const T> values = numbers.values<T>();
      if constexpr (std::floating_point<T>) {
        return Vector(in.for_rows<T>([&](size_t begin, size_t end) {
          return std::accumulate(values.data() + begin, values.data() + end, T{0});
        }));
      } else {
        const auto before = sums_before<std::make_unsigned_t<T>>(values);
        return Vector(in.for_rows<T>([&](size_t begin, size_t end) { return before[end] - before[begin]; }));
      }
    });
  });
}

Binder running_sum(bool non_negative) {
  return [non_negative](Call& call) -> Binding {
    const Type type = sum_type(call);
    return kernel(Type::array(type), [non_negative, physical = type.physical()](const Mapped& in) {
      return in.with_elements(visit_number(physical, [&]<typename T>() {
        Buffer<T> sums(cast_numbers(in.results, physical).values<T>());
        for (size_t row = 0; row < in.rows(); ++row) {
          T sum = 0;
          for (size_t i = in.offsets[row]; i < in.offsets[row + 1]; ++i) {
            sum = wrapping_sum(sum, sums[i]);
            sums[i] = sum = non_negative ? std::max(sum, T{0}) : sum;
          }
        }
        return Vector(std::move(sums));
      }));
    });
  };
}

Type difference_type(const Call& call) {
  const Type type = lambda_result_type(call);
  call.expect(1, !type.nullable() && (type.is_number() || type.is_date() || type.is_datetime()), "an array of numbers");
  if (type.is_decimal()) return type;
  if (type.id() == TypeId::datetime64) return Type::decimal(decimal_precision(sizeof(int64_t)), type.scale());
  return type.is_float() ? TypeId::float64 : integer_type(next_width(width_of(type)), true);
}

Binding bind_difference(Call& call) {
  const Type type = difference_type(call);
  return kernel(Type::array(type), [physical = type.physical()](const Mapped& in) {
    const Vector numbers = cast_numbers(in.results, physical);
    return visit_number(physical, [&]<typename T>() {
      using Wrapping =
          typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>, std::type_identity<T>>::type;
      Buffer<Wrapping> steps(numbers.size());
      std::adjacent_difference(numbers.values<Wrapping>().begin(), numbers.values<Wrapping>().end(), steps.begin());
      for (size_t row = 0; row < in.rows(); ++row) {
        if (in.offsets[row] < steps.size()) steps[in.offsets[row]] = 0;
      }
      return in.with_elements(Vector(std::move(steps)).reinterpret(physical));
    });
  });
}

/// 0 for an empty array, else `reduce` of its numbers as floats.
Binder float_reducer(double (*reduce)(std::span<const double>)) {
  return [reduce](Call& call) -> Binding {
    std::ignore = sum_type(call);
    call.convert(1, Type::array(TypeId::float64));
    return kernel(TypeId::float64, [reduce](const Mapped& in) {
      const std::span<const double> values = in.results.values<double>();
      return Vector(in.for_rows<double>(
          [&](size_t begin, size_t end) { return begin == end ? 0 : reduce(values.subspan(begin, end - begin)); }));
    });
  };
}

double average(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double product(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 1.0, std::multiplies());
}

enum class Form : uint8_t {
  needs_lambda,
  may_have_lambda,
  partial_sort,  ///< May have a lambda, and then has a count, past which the order is open.
  counted,       ///< The same, and the binder gets the count as a third argument.
};

struct HigherOrder {
  std::string name;
  Form form = Form::needs_lambda;

  /// Null for arrayFold, which maps nothing.
  Binder bind;
  std::string doc;
  FunctionExample example;
};

const std::vector<HigherOrder>& higher_orders() {
  using enum Form;
  constexpr SortOrder down{.descending = true};
  // clang-format off
  static const std::vector<HigherOrder> functions = {
      {"arrayMap", needs_lambda, bind_array_map, "What the lambda gives for each element.", {"arrayMap(x -> x + 1, [1, 2])", "[2,3]"}},
      {"arrayFilter", needs_lambda, bind_filter, "The elements for which the lambda holds.", {"arrayFilter(x -> x > 1, [1, 2])", "[2]"}},
      {"arrayFold", needs_lambda, nullptr, "The last argument after the lambda has folded each element into it.", {"arrayFold((a, x) -> a + x, [1, 2], toInt64(3))", "6"}},
      {"arrayCount", may_have_lambda, bind_array_count, "How many elements hold.", {"arrayCount([0, 1, 2])", "2"}},
      {"arrayExists", may_have_lambda, quantifier(false), "1 if any element holds.", {"arrayExists([0, 1])", "1"}},
      {"arrayAll", may_have_lambda, quantifier(true), "1 if every element holds.", {"arrayAll([0, 1])", "0"}},
      {"arrayFirst", needs_lambda, element_finder(From::start, false), "The first element that holds, or the default.", {"arrayFirst(x -> x > 1, [1, 2, 3])", "2"}},
      {"arrayLast", needs_lambda, element_finder(From::end, false), "The last element that holds, or the default.", {"arrayLast(x -> x > 1, [1, 2, 3])", "3"}},
      {"arrayFirstOrNull", needs_lambda, element_finder(From::start, true), "The first element that holds, or NULL.", {"arrayFirstOrNull(x -> x > 1, [1])", "\\N"}},
      {"arrayLastOrNull", needs_lambda, element_finder(From::end, true), "The last element that holds, or NULL.", {"arrayLastOrNull(x -> x > 1, [1])", "\\N"}},
      {"arrayFirstIndex", needs_lambda, index_finder(From::start), "The place of the first element that holds, or 0.", {"arrayFirstIndex(x -> x > 5, [5, 6, 7])", "2"}},
      {"arrayLastIndex", needs_lambda, index_finder(From::end), "The place of the last element that holds, or 0.", {"arrayLastIndex(x -> x > 5, [5, 6, 7])", "3"}},
      {"arrayFill", needs_lambda, filler(From::start), "Replaces each element that does not hold by the one before.", {"arrayFill(x -> x > 0, [1, 0, 2])", "[1,1,2]"}},
      {"arrayReverseFill", needs_lambda, filler(From::end), "Replaces each element that does not hold by the one after.", {"arrayReverseFill(x -> x > 0, [1, 0, 2])", "[1,2,2]"}},
      {"arraySplit", needs_lambda, splitter(From::start), "Cuts the array before each element that holds.", {"arraySplit(x -> x = 2, [1, 2, 3])", "[[1],[2,3]]"}},
      {"arrayReverseSplit", needs_lambda, splitter(From::end), "Cuts the array after each element that holds.", {"arrayReverseSplit(x -> x = 2, [1, 2, 3])", "[[1,2],[3]]"}},
      {"arraySort", may_have_lambda, sorter({}), "The elements in rising order.", {"arraySort([2, 1])", "[1,2]"}},
      {"arrayReverseSort", may_have_lambda, sorter(down), "The elements in falling order.", {"arrayReverseSort([1, 2])", "[2,1]"}},
      {"arrayPartialSort", partial_sort, sorter({}), "The elements, at least the first n in rising order.", {"arrayPartialSort(1, [2, 1])", "[1,2]"}},
      {"arrayPartialReverseSort", partial_sort, sorter(down), "The elements, at least the first n in falling order.", {"arrayPartialReverseSort(1, [1, 2])", "[2,1]"}},
      {"arrayTopK", counted, first_sorted(down), "The n greatest elements in falling order, without NULL.", {"arrayTopK(2, [1, 3, 2])", "[3,2]"}},
      {"arrayBottomK", counted, first_sorted({}), "The n least elements in rising order, without NULL.", {"arrayBottomK(2, [1, 3, 2])", "[1,2]"}},
      {"arrayCompact", may_have_lambda, bind_compact, "Keeps the first of each run of equal elements.", {"arrayCompact([1, 1, 2, 1])", "[1,2,1]"}},
      {"arrayMin", may_have_lambda, extreme({}), "The least element.", {"arrayMin([2, 1])", "1"}},
      {"arrayMax", may_have_lambda, extreme(down), "The greatest element.", {"arrayMax([2, 1])", "2"}},
      {"arraySum", may_have_lambda, bind_array_sum, "The sum of the elements.", {"arraySum([2, 3])", "5"}},
      {"arrayAvg", may_have_lambda, float_reducer(average), "The mean of the elements.", {"arrayAvg([2, 3])", "2.5"}},
      {"arrayProduct", may_have_lambda, float_reducer(product), "The product of the elements.", {"arrayProduct([2, 3])", "6"}},
      {"arrayCumSum", may_have_lambda, running_sum(false), "The running sums.", {"arrayCumSum([1, 2])", "[1,3]"}},
      {"arrayCumSumNonNegative", may_have_lambda, running_sum(true), "The running sums, which never fall below 0.", {"arrayCumSumNonNegative([1, -2, 1])", "[1,0,1]"}},
      {"arrayDifference", may_have_lambda, bind_difference, "Each element minus the one before it; 0 for the first.", {"arrayDifference([1, 4, 2])", "[0,3,-2]"}},
      {"mapApply", needs_lambda, bind_map_apply, "The map of the pairs that the lambda gives.", {"mapApply((k, v) -> (k, v + 1), map(1, 2))", "{1:3}"}},
      {"mapFilter", needs_lambda, bind_filter, "The pairs for which the lambda holds.", {"mapFilter((k, v) -> v > 2, map(1, 2, 3, 4))", "{3:4}"}},
      {"mapExists", needs_lambda, quantifier(false), "1 if the lambda holds for any pair.", {"mapExists((k, v) -> v > 2, map(1, 2, 3, 4))", "1"}},
      {"mapAll", needs_lambda, quantifier(true), "1 if the lambda holds for every pair.", {"mapAll((k, v) -> v > 2, map(1, 2, 3, 4))", "0"}},
      {"mapSort", may_have_lambda, sorter({}), "The pairs in rising order.", {"mapSort(map(2, 0, 1, 0))", "{1:0,2:0}"}},
      {"mapReverseSort", may_have_lambda, sorter(down), "The pairs in falling order.", {"mapReverseSort(map(1, 0, 2, 0))", "{2:0,1:0}"}},
      {"mapPartialSort", partial_sort, sorter({}), "The pairs, at least the first n in rising order.", {"mapPartialSort(1, map(2, 0, 1, 0))", "{1:0,2:0}"}},
      {"mapPartialReverseSort", partial_sort, sorter(down), "The pairs, at least the first n in falling order.", {"mapPartialReverseSort(1, map(1, 0, 2, 0))", "{2:0,1:0}"}},
  };
  // clang-format on
  return functions;
}

/// `lambda` may be null.
Binding bind_higher_order(const HigherOrder& function, Call& call, const Lambda* lambda) {
  if (lambda == nullptr && function.form == Form::needs_lambda) {
    throw Error(call.size() < 2 ? ErrorCode::number_of_arguments_doesnt_match : ErrorCode::illegal_type_of_argument,
                "The first argument of {} must be a lambda", function.name);
  }
  if (!function.bind) return bind_folding(call, *lambda);
  ExpressionPtr count;
  if (function.form >= Form::partial_sort) {
    call.expect_count(2, SIZE_MAX);
    call.expect(0, call.type(0).is_integer() && !call.type(0).nullable(), "an integer");
    count = call.argument(0);
    call.arguments().erase(call.arguments().begin());
  }
  const bool of_map = function.name.starts_with("map");
  call.expect_count(1, lambda == nullptr || of_map ? 1 : SIZE_MAX);
  call.expect(0, call.type(0).id() == (of_map ? TypeId::map : TypeId::array), of_map ? "a map" : "an array");
  ExpressionPtr mapped = call.argument(0);
  if (lambda != nullptr) {
    mapped = call.sibling("arrayMap", call.arguments(), NullHandling::by_kernel).bind([&](Call& mapping) {
      return bind_mapping(mapping, *lambda);
    });
  }
  call.arguments() = {call.argument(0), mapped};
  if (function.form == Form::counted) call.arguments().push_back(count);
  return function.bind(call);
}

Binding bind_array_join(Call& call) {
  call.expect_count(1);
  call.expect(0, call.type(0).physical() == Physical::array, "an array or a map");
  return make_placeholder(call.name(), call.type(0).element(), call.arguments());
}

}  // namespace

bool takes_lambda(std::string_view function) {
  return std::ranges::count(higher_orders(), function, &HigherOrder::name) > 0;
}

ExpressionPtr make_lambda_call(std::string_view function, const Lambda& lambda, std::vector<ExpressionPtr> arguments,
                               const BindContext& context) {
  const HigherOrder& found = *std::ranges::find(higher_orders(), function, &HigherOrder::name);
  return Call(function, std::move(arguments), NullHandling::by_kernel, context).bind([&](Call& call) {
    return bind_higher_order(found, call, &lambda);
  });
}

void register_higher_order(FunctionRegistry& registry) {
  for (const HigherOrder& function : higher_orders()) {
    registry.add({.name = function.name,
                  .doc = function.doc,
                  .example = function.example,
                  .nulls = NullHandling::by_kernel,
                  .kernel = [&function](Call& call) { return bind_higher_order(function, call, nullptr); }});
  }
  registry.add({.name = "arrayJoin",
                .doc = "Repeats the row for each element of an array, and is that element.",
                .example = {.sql = "arrayJoin([7])", .result = "7"},
                .nulls = NullHandling::by_kernel,
                .kernel = bind_array_join});
}

}  // namespace stoa
