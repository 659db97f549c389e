// Aggregates that look at all the rows of a group at once.
#include <cmath>
#include <numeric>

#include "functions/aggregate/combinators.h"
#include "functions/aggregate/keys.h"
#include "functions/aggregate/nesting.h"
#include "functions/array_tools.h"
#include "functions/number_types.h"
#include "functions/vector_tools.h"
#include "stoa/columns/sort.h"

namespace stoa {
namespace {

/// Adds the result for a group to `out`, given a flat vector of its rows for each argument.
using Judge = std::function<void(Arguments columns, VectorBuilder& out)>;

AggregatePtr over_whole_groups(const Call& call, const Type& type, Judge judge) {
  std::vector<ExpressionPtr> columns(call.size());
  for (size_t i = 0; i < call.size(); ++i) columns[i] = make_column(i, call.type(i));
  const AggregatePtr rows = bind_nested("groupArray", {}, {call.call("tuple", std::move(columns))}, call.context());
  return with_result(rows, type, [type, judge = std::move(judge)](const Vector& arrays) {
    const Vector tuples = arrays.elements().flatten_deep();
    VectorBuilder results(type);
    for (size_t row = 0; row < arrays.size(); ++row) {
      const size_t begin = arrays.offsets()[row];
      const auto own = [&](const Vector& column) { return column.slice(begin, arrays.offsets()[row + 1] - begin); };
      judge(map_vectors(tuples.children(), own), results);
    }
    return results.finish();
  });
}

void expect_numbers(const Call& call, size_t count) {
  call.expect_count(count);
  for (size_t i = 0; i < count; ++i) {
    const Type type = call.type(i);
    call.expect(i, type.is_integer() || type.is_float() || type.is_date() || type.id() == TypeId::datetime,
                "an integer, a float, a Date or a DateTime");
  }
}

/// Holds every 64-bit integer and float exactly.
using Wide = long double;

/// Whether doubles, which are much faster than Wide, hold all the `numbers` exactly.
bool fit_doubles(const Vector& numbers) {
  return visit_number(numbers.physical(), [&]<typename T>() {
    if constexpr (std::is_integral_v<T> && sizeof(T) >= sizeof(uint64_t)) {
      const auto [min, max] = extremes_of(numbers.values<T>().data(), numbers.size());
      return std::abs(static_cast<double>(min)) < 0x1p53 && static_cast<double>(max) < 0x1p53;
    }
    return true;
  });
}

template <typename Number>
struct Point {
  Number first;
  Number second;

  friend bool operator<(const Point& a, const Point& b) {
    return a.first < b.first || (a.first == b.first && a.second < b.second);
  }
};

/// The rows of the first and the last column that have no NaN, in their order.
template <typename Number>
Buffer<Point<Number>> points_of(Arguments columns) {
  Buffer<Point<Number>> points(columns[0].size());
  const auto fill = [&](const Vector& column, Number Point<Number>::* member) {
    visit_number(column.physical(), [&]<typename T>() {
      for (Point<Number>* point = points.data(); const T value : column.values<T>())
        (*point++).*member = static_cast<Number>(value);
    });
  };
  fill(columns.front(), &Point<Number>::first);
  fill(columns.back(), &Point<Number>::second);
  const auto has_nan = [](const Point<Number>& point) { return std::isunordered(point.first, point.second); };
  points.resize(std::remove_if(points.begin(), points.end(), has_nan) - points.begin());
  return points;
}

/// Calls `judge(points)`, which may change them.
template <typename PointJudge>
void with_points(Arguments columns, const PointJudge& judge) {
  std::ranges::all_of(columns, fit_doubles) ? judge(points_of<double>(columns)) : judge(points_of<Wide>(columns));
}

/// Series mostly come in order.
template <typename T>
void sort_series(Buffer<T>& items) {
  if (!std::is_sorted(items.begin(), items.end())) std::sort(items.begin(), items.end());
}

void push_wide(Wide number, VectorBuilder& out) {
  out.push(out.type().is_float() ? Value(static_cast<double>(number)) : Value(static_cast<Int128>(number)));
}

void interval_length_sum(Arguments columns, VectorBuilder& out) {
  with_points(columns, [&](auto intervals) {
    for (auto& [begin, end] : intervals) {
      if (end < begin) std::swap(begin, end);
    }
    sort_series(intervals);
    Wide sum = 0;
    for (Wide reached = -HUGE_VALL; const auto& [begin, end] : intervals) {
      if (end <= reached) continue;
      sum += end - (begin < reached ? reached : begin);
      reached = end;
    }
    push_wide(sum, out);
  });
}

template <bool gives_position>
void max_intersections(Arguments columns, VectorBuilder& out) {
  with_points(columns, [&]<typename Number>(const Buffer<Point<Number>>& intervals) {
    const auto sorted = [&](Number Point<Number>::* member) {
      Buffer<Number> bounds(intervals.size());
      std::ranges::transform(intervals, bounds.begin(), member);
      sort_series(bounds);
      return bounds;
    };
    const Buffer<Number> begins = sorted(&Point<Number>::first);
    const Buffer<Number> ends = sorted(&Point<Number>::second);
    size_t most = 0;
    Wide position = 0;
    for (size_t begun = 1, ended = 0; begun <= begins.size(); ++begun) {
      while (ended < ends.size() && ends[ended] <= begins[begun - 1]) ++ended;
      if (begun <= ended + most) continue;
      most = begun - ended;
      position = begins[begun - 1];
    }
    push_wide(gives_position ? position : most, out);
  });
}

void delta_sum_by_time(Arguments columns, VectorBuilder& out) {
  with_points(std::array{columns[1], columns[0]}, [&](auto points) {
    sort_series(points);
    Wide sum = 0;
    for (size_t i = 1; i < points.size(); ++i) {
      const Wide rise = Wide{points[i].second} - points[i - 1].second;
      sum += rise < 0 ? 0 : rise;
    }
    push_wide(sum, out);
  });
}

void delta_sum(Arguments columns, VectorBuilder& out) {
  visit_number(columns[0].physical(), [&]<typename T>() {
    const std::span<const T> values = columns[0].values<T>();
    Wide sum = 0;
    for (size_t i = 1; i < values.size(); ++i) {
      if (values[i] > values[i - 1]) sum += static_cast<Wide>(values[i]) - static_cast<Wide>(values[i - 1]);
    }
    push_wide(sum, out);
  });
}

void bounding_ratio(Arguments columns, VectorBuilder& out) {
  with_points(columns, [&]<typename Number>(const Buffer<Point<Number>>& points) {
    if (points.empty()) return out.push(std::nan(""));
    const auto left = std::ranges::min(points, {}, &Point<Number>::first);
    const auto right = std::ranges::max(points, {}, &Point<Number>::first);
    out.push(static_cast<double>(Wide{right.second} - left.second) /
             static_cast<double>(Wide{right.first} - left.first));
  });
}

/// From 1 on. Equal values share the mean of their ranks.
std::vector<double> ranks_of(const Vector& values) {
  const Buffer<uint32_t> order = sort_rows(std::array{SortColumn{.values = values}}, values.size());
  std::vector<double> ranks(order.size());
  visit_number(values.physical(), [&]<typename T>() {
    const std::span<const T> numbers = values.values<T>();
    for (size_t begin = 0, end = 0; begin < order.size(); begin = end) {
      // NaN comes last.
      const T own = numbers[order[begin]];
      while (end < order.size() && (numbers[order[end]] == own || is_nan(own))) ++end;
      for (size_t i = begin; i < end; ++i) ranks[order[i]] = static_cast<double>(begin + end + 1) / 2;
    }
  });
  return ranks;
}

void rank_correlation(Arguments columns, VectorBuilder& out) {
  const std::vector<double> x = ranks_of(columns[0]);
  const std::vector<double> y = ranks_of(columns[1]);
  const double middle = static_cast<double>(x.size() + 1) / 2;
  const auto comoment = [&](const std::vector<double>& a, const std::vector<double>& b) {
    return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0, std::plus(),
                                 [&](double p, double q) { return (p - middle) * (q - middle); });
  };
  out.push(comoment(x, y) / std::sqrt(comoment(x, x) * comoment(y, y)));
}

/// Binds `judge` of `count` numbers. The result has the type that `result` makes of the first one's.
auto numbers_binder(size_t count, Type (*result)(const Type&), Judge judge) {
  return [count, result, judge = std::move(judge)](AggregateBinding& binding) {
    expect_numbers(binding.call, count);
    return over_whole_groups(binding.call, result(binding.call.type(0)), judge);
  };
}

Type own_number(const Type& type) { return Type::of(type.physical()); }
Type own_type(const Type& type) { return type; }
Type always_float(const Type& /*type*/) { return TypeId::float64; }
Type always_count(const Type& /*type*/) { return TypeId::uint64; }
Type length_type(const Type& type) { return type.is_float() ? TypeId::float64 : TypeId::uint64; }

template <bool averages>
AggregatePtr bind_moving(AggregateBinding& binding) {
  Call& call = binding.call;
  call.expect_count(1);
  call.expect(0, call.type(0).is_number(), "a number");
  binding.parameters.expect_count(0, 1);
  const size_t window = binding.parameters.size() == 1 ? size_limit(binding.parameters, 0) : SIZE_MAX;
  const Type given = call.type(0);
  Type type = make_aggregate("sum", {}, {make_column(0, given)}, call.context()).function->result_type();
  if (averages && !given.is_decimal()) type = TypeId::float64;
  call.convert(0, type);
  return over_whole_groups(call, Type::array(type), [window](Arguments columns, VectorBuilder& out) {
    visit_number(columns[0].physical(), [&]<typename T>() {
      using Sum = std::conditional_t<std::is_floating_point_v<T>, T, UnsignedOf<T>>;
      const std::span<const T> values = columns[0].values<T>();
      const auto divisor = static_cast<T>(window == SIZE_MAX ? values.size() : window);
      Buffer<Sum> sums(values.size() + 1);
      sums[0] = 0;
      for (size_t end = 1; end < sums.size(); ++end) {
        sums[end] = sums[end - 1] + static_cast<Sum>(values[end - 1]);
        const auto sum = static_cast<T>(sums[end] - sums[end - std::min(window, end)]);
        out.child().push_number<T>(averages ? sum / divisor : sum);
      }
    });
    out.end_row();
  });
}

AggregatePtr bind_insert_at(AggregateBinding& binding) {
  constexpr size_t most_elements = (1 << 24) - 1;
  const Call& call = binding.call;
  Call& parameters = binding.parameters;
  call.expect_count(2);
  call.expect(1, call.type(1).is_integer() && call.type(1).physical() <= Physical::u64, "an unsigned position");
  parameters.expect_count(0, 2);
  const Type type = call.type(0);
  const Value filler = parameters.size() > 0 ? call.cast(parameters.argument(0), type)->value : Value();
  const size_t size = parameters.size() == 2 ? parameters.constant_integer(1) : 0;
  const auto check_size = [](size_t wanted) {
    if (wanted > most_elements)
      throw Error(ErrorCode::too_large_array_size, "groupArrayInsertAt makes at most {} elements",
                  size_t{most_elements});
  };
  check_size(size);
  return over_whole_groups(call, Type::array(type), [=](Arguments columns, VectorBuilder& out) {
    const Vector wide = cast_numbers(columns[1], Physical::u64);
    const std::span<const uint64_t> positions = wide.values<uint64_t>();
    const size_t length =
        size > 0 || positions.empty() ? size : std::min(std::ranges::max(positions), SIZE_MAX - 1) + 1;
    check_size(length);
    Buffer<size_t> rows(length, SIZE_MAX);
    for (size_t row = positions.size(); row-- > 0;) {
      if (positions[row] < length) rows[positions[row]] = row;
    }
    for (const size_t row : rows) out.child().push(row != SIZE_MAX ? columns[0].value(row) : filler);
    out.end_row();
  });
}

AggregatePtr bind_intersect(AggregateBinding& binding) {
  const Call& call = binding.call;
  call.expect_count(1);
  std::ignore = array_element(call, 0);
  binding.distinct = true;
  return over_whole_groups(call, call.type(0), [](Arguments columns, VectorBuilder& out) {
    const std::span<const uint32_t> offsets = columns[0].offsets();
    const ValueIds values(TypeId::string, order_strings(columns[0].elements()));
    Buffer<size_t> streaks(values.count, 0);  // In how many arrays, from the first on, each element was.
    for (size_t row = 0; row < columns[0].size(); ++row) {
      for (size_t i = offsets[row]; i < offsets[row + 1]; ++i) {
        size_t& streak = streaks[values.ids[i]];
        if (streak == row && ++streak == columns[0].size()) out.child().push(columns[0].elements().value(i));
      }
    }
    out.end_row();
  });
}

}  // namespace

void register_series(AggregateList& list) {
  list.push_back({.name = "intervalLengthSum",
                  .doc = "`intervalLengthSum(begin, end)`: the length of the union of the intervals.",
                  .example = {.sql = "intervalLengthSum(number, number + 3)", .result = "12"},
                  .bind = numbers_binder(2, length_type, interval_length_sum)});
  list.push_back({.name = "maxIntersections",
                  .doc = "`maxIntersections(begin, end)`: the most intervals that share a point. Ends are left out.",
                  .example = {.sql = "maxIntersections(number, number + 3)", .result = "3"},
                  .bind = numbers_binder(2, always_count, max_intersections<false>)});
  list.push_back({.name = "maxIntersectionsPosition",
                  .doc = "The first point that `maxIntersections` intervals share.",
                  .example = {.sql = "maxIntersectionsPosition(number, number + 3)", .result = "2"},
                  .bind = numbers_binder(2, own_type, max_intersections<true>)});
  list.push_back({.name = "deltaSum",
                  .doc = "The sum of the rises from each value to the next. Falls do not count.",
                  .example = {.sql = "deltaSum(number % 4)", .result = "7"},
                  .bind = numbers_binder(1, own_number, delta_sum)});
  list.push_back({.name = "deltaSumTimestamp",
                  .doc = "`deltaSumTimestamp(x, time)`: as `deltaSum`, in the order of time.",
                  .example = {.sql = "deltaSumTimestamp(number % 4, number)", .result = "7"},
                  .bind = numbers_binder(2, own_number, delta_sum_by_time)});
  list.push_back({.name = "boundingRatio",
                  .doc = "`boundingRatio(x, y)`: the slope from the leftmost point to the rightmost.",
                  .example = {.sql = "boundingRatio(number, number * number)", .result = "9"},
                  .bind = numbers_binder(2, always_float, bounding_ratio)});
  list.push_back({.name = "rankCorr",
                  .doc = "Spearman's rank correlation coefficient of two numbers.",
                  .example = {.sql = "rankCorr(number, exp(number))", .result = "1"},
                  .bind = numbers_binder(2, always_float, rank_correlation)});
  list.push_back({.name = "groupArrayMovingSum",
                  .doc = "For each row, the sum of the values up to it; with a parameter, of the last so many.",
                  .example = {.sql = "groupArrayMovingSum(2)(number)", .result = "[0,1,3,5,7,9,11,13,15,17]"},
                  .takes_parameters = true,
                  .bind = bind_moving<false>});
  list.push_back({.name = "groupArrayMovingAvg",
                  .doc = "`groupArrayMovingSum` divided by the size of the window, which is the group's unless given.",
                  .example = {.sql = "groupArrayMovingAvg(2)(2)", .result = "[1,2,2,2,2,2,2,2,2,2]"},
                  .takes_parameters = true,
                  .bind = bind_moving<true>});
  list.push_back(
      {.name = "groupArrayInsertAt",
       .doc = "`groupArrayInsertAt([default[, size]])(x, position)`: an array with each value at its position, from 0.",
       .example = {.sql = "groupArrayInsertAt(7, 4)(number, number * 2)", .result = "[0,7,1,7]"},
       .takes_parameters = true,
       .bind = bind_insert_at});
  list.push_back({.name = "groupArrayIntersect",
                  .doc = "The elements that are in all of the arrays, in any order.",
                  .example = {.sql = "groupArrayIntersect([number, 20])", .result = "[20]"},
                  .bind = bind_intersect});
}

}  // namespace stoa
