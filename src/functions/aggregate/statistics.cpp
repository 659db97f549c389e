// Aggregates that are a formula over sums of floats.
#include <array>
#include <cmath>

#include "functions/aggregate/binding.h"
#include "functions/aggregate/state.h"
#include "functions/vector_tools.h"

namespace stoa {
namespace {

/// The sums of pairs of numbers, and of their products.
struct PairSums {
  static constexpr size_t arity = 2;
  double count, x, y, xx, xy, yy;

  void add(double a, double b) { merge({.count = 1, .x = a, .y = b, .xx = a * a, .xy = a * b, .yy = b * b}); }

  void merge(const PairSums& later) {
    count += later.count;
    x += later.x;
    y += later.y;
    xx += later.xx;
    xy += later.xy;
    yy += later.yy;
  }

  [[nodiscard]] double comoment() const { return xy - (x * y / count); }
};

double population_covariance(const PairSums& sums) { return sums.comoment() / sums.count; }
double sample_covariance(const PairSums& sums) { return sums.count < 2 ? NAN : sums.comoment() / (sums.count - 1); }
double weighted_mean(const PairSums& sums) { return sums.xy / sums.y; }

double correlation(const PairSums& sums) {
  return sums.comoment() /
         std::sqrt((sums.xx - (sums.x * sums.x / sums.count)) * (sums.yy - (sums.y * sums.y / sums.count)));
}

/// Means, and sums of products of the distances from them, which lose no digits to a large mean (Chan et al.).
template <size_t arguments>
struct CentralSums {
  static constexpr size_t arity = arguments;
  double count, x, y, xx, xy, yy;

  void add(double a) { add(a, a); }
  void add(double a, double b) { merge({.count = 1, .x = a, .y = b}); }

  void merge(const CentralSums& later) {
    if (later.count == 0) return;
    const double dx = later.x - x;
    const double dy = later.y - y;
    const double share = later.count / (count + later.count);
    xx += later.xx + (dx * dx * count * share);
    xy += later.xy + (dx * dy * count * share);
    yy += later.yy + (dy * dy * count * share);
    x += dx * share;
    y += dy * share;
    count += later.count;
  }
};

template <size_t arity, bool of_sample, bool is_deviation = false>
double stable_spread(const CentralSums<arity>& sums) {
  if (sums.count < (of_sample ? 2 : 1)) return HUGE_VAL;
  const double spread = sums.xy / (sums.count - (of_sample ? 1 : 0));
  return is_deviation ? std::sqrt(spread) : spread;
}

double stable_correlation(const CentralSums<2>& sums) {
  return sums.count < 2 ? HUGE_VAL : sums.xy / std::sqrt(sums.xx * sums.yy);
}

/// The sums of the powers 0 to 4.
struct PowerSums {
  static constexpr size_t arity = 1;
  std::array<double, 5> sums;

  void add(double x) { merge({{1, x, x * x, x * x * x, x * x * x * x}}); }
  void merge(const PowerSums& later) {
#pragma GCC unroll 5
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += later.sums[i];
  }
};

/// The third or fourth central moment, in units of the standard deviation.
template <int order, bool of_sample>
double standard_moment(const PowerSums& state) {
  const auto [n, s1, s2, s3, s4] = state.sums;
  const double variance = (s2 - (s1 * s1 / n)) / (of_sample ? n - 1 : n);
  const double moment = order == 3 ? s3 - (((3 * s2) - (2 * s1 * s1 / n)) * s1 / n)
                                   : s4 - (((4 * s3) - (((6 * s2) - (3 * s1 * s1 / n)) * s1 / n)) * s1 / n);
  return variance > 0 ? moment / n / std::pow(variance, order / 2.0) : NAN;
}

/// Neumaier's variant of Kahan summation.
struct CompensatedSum {
  static constexpr size_t arity = 1;
  double sum, lost;

  void add(double x) {
    const double next = sum + x;
    if (std::isfinite(next)) lost += std::abs(sum) >= std::abs(x) ? (sum - next) + x : (x - next) + sum;
    sum = next;
  }

  void merge(const CompensatedSum& later) {
    add(later.sum);
    lost += later.lost;
  }
};

template <typename State>
class Formula : public PlainAggregate<State, VersionedAggregate<State>> {
 public:
  using Compute = double (*)(const State&);

  Formula(Type result, Compute compute)
      : PlainAggregate<State, VersionedAggregate<State>>(std::move(result)), compute_(compute) {}

  void add_all(char* state, Arguments arguments, size_t /*rows*/) const override {
    const std::vector<Vector> flat = map_vectors(arguments, &Vector::flatten);
    this->at(state) = with_rows(this->at(state), flat.front().values<double>(), flat.back().values<double>());
  }

  void add(States states, std::span<const uint32_t> groups, Arguments arguments) const override {
    const std::vector<Vector> flat = map_vectors(arguments, &Vector::flatten);
    const std::span<const double> x = flat.front().values<double>();
    const std::span<const double> y = flat.back().values<double>();
    for (size_t i = 0; i < groups.size(); ++i) add_row(this->at(states[groups[i]]), x[i], y[i]);
  }

  [[nodiscard]] Vector finish(States states, size_t count) const override {
    return cast_numbers(this->finish_each(states, count, compute_), this->result_type().physical());
  }

 private:
  [[gnu::flatten]] static void add_row(State& state, double x, [[maybe_unused]] double y) {
    if constexpr (State::arity == 1) {
      state.add(x);
    } else {
      state.add(x, y);
    }
  }

  /// Works on a copy of the state, which can stay in registers.
  [[gnu::flatten]] static State with_rows(const State& before, std::span<const double> x, std::span<const double> y) {
    State state = before;
    for (size_t i = 0; i < x.size(); ++i) add_row(state, x[i], y[i]);
    return state;
  }

  Compute compute_;
};

double slope(const PairSums& sums) {
  return ((sums.xy * sums.count) - (sums.x * sums.y)) / ((sums.xx * sums.count) - (sums.x * sums.x));
}

class LinearRegression final : public Formula<PairSums> {
 public:
  LinearRegression() : Formula(Type::tuple({TypeId::float64, TypeId::float64}, {"k", "b"}), slope) {}

  [[nodiscard]] Vector finish(States states, size_t count) const override {
    const auto intercept = [](const PairSums& sums) { return (sums.y - (slope(sums) * sums.x)) / sums.count; };
    return Vector::tuple({finish_each(states, count, slope), finish_each(states, count, intercept)}, count);
  }
};

void convert_to_doubles(Call& call, size_t count) {
  call.expect_count(count);
  for (size_t i = 0; i < count; ++i) {
    call.expect(i, call.type(i).is_number(), "a number");
    call.convert(i, TypeId::float64);
  }
}

AggregatePtr bind_linear_regression(AggregateBinding& binding) {
  convert_to_doubles(binding.call, 2);
  return std::make_shared<LinearRegression>();
}

enum class Precision : uint8_t { of_arguments, always_double };

template <typename State>
auto formula(double (*compute)(const State&), Precision precision = Precision::of_arguments) {
  return [compute, precision](AggregateBinding& binding) -> AggregatePtr {
    const bool is_single =
        precision == Precision::of_arguments &&
        std::ranges::all_of(binding.call.types(), [](const Type& type) { return type.id() == TypeId::float32; });
    for (size_t i = 0; State::arity == 2 && precision == Precision::of_arguments && i < binding.call.size(); ++i) {
      binding.call.expect(i, !binding.call.type(i).is_decimal(), "an integer or a float");
    }
    convert_to_doubles(binding.call, State::arity);
    return std::make_shared<Formula<State>>(is_single ? TypeId::float32 : TypeId::float64, compute);
  };
}

AggregatePtr bind_sum_kahan(AggregateBinding& binding) {
  binding.call.expect_count(1);
  if (binding.call.type(0).is_decimal()) return bind_as("sum", binding);
  return formula(
      +[](const CompensatedSum& state) { return state.sum + state.lost; }, Precision::always_double)(binding);
}

}  // namespace

void register_statistics(AggregateList& list) {
  list.push_back({.name = "sumKahan",
                  .doc = "The sum as a Float64, with rounding errors made up for.",
                  .example = {.sql = "sumKahan(0.1)", .result = "1"},
                  .bind = bind_sum_kahan});
  list.push_back({.name = "avgWeighted",
                  .doc = "`avgWeighted(x, weight)`: the weighted arithmetic mean.",
                  .example = {.sql = "avgWeighted(number, number % 2)", .result = "5"},
                  .bind = formula(weighted_mean, Precision::always_double)});
  list.push_back({.name = "covarPop",
                  .aliases = {"covar_pop"},
                  .doc = "The covariance of two numbers in a population.",
                  .example = {.sql = "covarPop(number, number)", .result = "8.25"},
                  .bind = formula(population_covariance)});
  list.push_back({.name = "covarSamp",
                  .aliases = {"covar_samp"},
                  .doc = "The covariance of two numbers in a population, estimated from a sample.",
                  .example = {.sql = "covarSamp(number, number)", .result = "9.166666666666666"},
                  .bind = formula(sample_covariance)});
  list.push_back({.name = "corr",
                  .doc = "Pearson's correlation coefficient of two numbers.",
                  .example = {.sql = "corr(number, -number)", .result = "-1"},
                  .bind = formula(correlation)});
  list.push_back({.name = "simpleLinearRegression",
                  .doc = "`simpleLinearRegression(x, y)`: the (k, b) of the line y = k * x + b, by least squares.",
                  .example = {.sql = "simpleLinearRegression(number, 2 * number + 1)", .result = "(2,1)"},
                  .bind = bind_linear_regression});
  list.push_back({.name = "skewPop",
                  .doc = "The skewness of a population.",
                  .example = {.sql = "skewPop(number)", .result = "0"},
                  .bind = formula(standard_moment<3, false>)});
  list.push_back({.name = "skewSamp",
                  .doc = "The skewness, with the variance estimated from a sample.",
                  .example = {.sql = "skewSamp(number)", .result = "0"},
                  .bind = formula(standard_moment<3, true>)});
  list.push_back({.name = "kurtPop",
                  .doc = "The kurtosis of a population.",
                  .example = {.sql = "kurtPop(number % 2)", .result = "1"},
                  .bind = formula(standard_moment<4, false>)});
  list.push_back({.name = "kurtSamp",
                  .doc = "The kurtosis, with the variance estimated from a sample.",
                  .example = {.sql = "kurtSamp(number)", .result = "1.4383636363636365"},
                  .bind = formula(standard_moment<4, true>)});
  const auto add_stable = [&](std::string_view name, auto compute, std::string_view arguments, const char* result) {
    list.push_back({.name = fmt::format("{}Stable", name),
                    .doc = fmt::format("As `{}`, but precise also for numbers that lie far from 0.", name),
                    .example = {.sql = fmt::format("round({}Stable({}), 3)", name, arguments), .result = result},
                    .bind = formula(compute, Precision::always_double)});
  };
  add_stable("varPop", stable_spread<1, false>, "number + 1e9", "8.25");
  add_stable("varSamp", stable_spread<1, true>, "number + 1e9", "9.167");
  add_stable("stddevPop", stable_spread<1, false, true>, "number + 1e9", "2.872");
  add_stable("stddevSamp", stable_spread<1, true, true>, "number + 1e9", "3.028");
  add_stable("covarPop", stable_spread<2, false>, "number + 1e9, number", "8.25");
  add_stable("covarSamp", stable_spread<2, true>, "number + 1e9, number", "9.167");
  add_stable("corr", stable_correlation, "number + 1e9, -number", "-1");
}

}  // namespace stoa
