// Aggregates that are a formula over how often each value, or pair of values, occurs.
#include <cmath>
#include <map>

#include "functions/aggregate/combinators.h"
#include "functions/aggregate/keys.h"
#include "functions/aggregate/nesting.h"
#include "functions/aggregate/per_key.h"

namespace stoa {
namespace {

/// How often each different row of arguments occurs in a group, and its first and last argument alone.
struct Frequencies {
  struct Cell {
    double count, of_first, of_last;
  };

  std::vector<Cell> cells;
  double total = 0;
  double first_values = 0;
  double last_values = 0;

  template <typename Term>
  [[nodiscard]] double sum(Term term) const {
    double result = 0;
    for (const Cell& cell : cells) result += term(cell);
    return result;
  }

  /// Chi squared, divided by the number of rows.
  [[nodiscard]] double phi_squared() const {
    return std::max(sum([](const Cell& c) { return c.count * c.count / (c.of_first * c.of_last); }) - 1, 0.0);
  }
};

double entropy(const Frequencies& f) {
  return f.sum([&](const Frequencies::Cell& c) { return -c.count / f.total * std::log2(c.count / f.total); });
}

double cramers_v(const Frequencies& f) {
  if (f.total < 2) return NAN;
  const double freedom = std::min(f.first_values, f.last_values) - 1;
  return freedom == 0 ? 0 : std::sqrt(f.phi_squared() / freedom);
}

double corrected_cramers_v(const Frequencies& f) {
  if (f.total < 2) return NAN;
  const auto corrected = [&](double values) { return values - ((values - 1) * (values - 1) / (f.total - 1)); };
  const double phi = std::max(f.phi_squared() - ((f.first_values - 1) * (f.last_values - 1) / (f.total - 1)), 0.0);
  const double freedom = std::min(corrected(f.first_values), corrected(f.last_values)) - 1;
  return freedom <= 0 ? 0 : std::sqrt(phi / freedom);
}

double contingency(const Frequencies& f) {
  return f.total < 2 ? NAN : std::sqrt(f.phi_squared() / (f.phi_squared() + 1));
}

double theils_u(const Frequencies& f) {
  if (f.total < 2) return NAN;
  const double own = f.sum([&](const Frequencies::Cell& c) { return c.count * std::log(c.of_first / f.total); });
  const double given = f.sum([](const Frequencies::Cell& c) { return c.count * std::log(c.count / c.of_last); });
  return own == 0 ? 0 : std::max(1 - (given / own), 0.0);
}

/// Takes arrays of (row of arguments, count).
Vector judge_counts(const Vector& arrays, double (*formula)(const Frequencies&)) {
  const Vector entries = arrays.elements().flatten_deep();
  const Vector first_keys = order_strings(entries.children()[0].children().front());
  const Vector last_keys = order_strings(entries.children()[0].children().back());
  const std::span<const std::string_view> first = first_keys.values<std::string_view>();
  const std::span<const std::string_view> last = last_keys.values<std::string_view>();
  const auto count = [&](size_t i) { return static_cast<double>(entries.children()[1].values<uint64_t>()[i]); };
  Buffer<double> results(arrays.size());
  for (size_t row = 0; row < arrays.size(); ++row) {
    std::map<std::string_view, double> of_first;
    std::map<std::string_view, double> of_last;
    Frequencies frequencies;
    for (size_t i = arrays.offsets()[row]; i < arrays.offsets()[row + 1]; ++i) {
      of_first[first[i]] += count(i);
      of_last[last[i]] += count(i);
      frequencies.total += count(i);
    }
    for (size_t i = arrays.offsets()[row]; i < arrays.offsets()[row + 1]; ++i) {
      frequencies.cells.push_back({.count = count(i), .of_first = of_first[first[i]], .of_last = of_last[last[i]]});
    }
    frequencies.first_values = static_cast<double>(of_first.size());
    frequencies.last_values = static_cast<double>(of_last.size());
    results[row] = formula(frequencies);
  }
  return Vector(std::move(results));
}

auto frequency_binder(double (*formula)(const Frequencies&), size_t least, size_t most) {
  return [=](AggregateBinding& binding) {
    const Call& call = binding.call;
    call.expect_count(least, most);
    std::vector<ExpressionPtr> columns(call.size());
    for (size_t i = 0; i < call.size(); ++i) columns[i] = make_column(i, call.type(i));
    const ExpressionPtr row = call.call("tuple", std::move(columns));
    const AggregatePtr counts = per_key({bind_nested("any", {}, {make_column(0, row->type)}, call.context()),
                                         bind_nested("count", {}, {}, call.context())});
    return with_result(with_arguments(counts, {row}), TypeId::float64,
                       [formula](const Vector& arrays) { return judge_counts(arrays, formula); });
  };
}

}  // namespace

void register_frequencies(AggregateList& list) {
  list.push_back({.name = "entropy",
                  .doc = "The Shannon entropy, in bits, of the values or rows of values.",
                  .example = {.sql = "entropy(number % 2)", .result = "1"},
                  .bind = frequency_binder(entropy, 1, SIZE_MAX)});
  list.push_back({.name = "cramersV",
                  .doc = "Cramér's V: how closely two categories are associated, from 0 to 1.",
                  .example = {.sql = "cramersV(number % 2, number % 4 % 2)", .result = "1"},
                  .bind = frequency_binder(cramers_v, 2, 2)});
  list.push_back({.name = "cramersVBiasCorrected",
                  .doc = "`cramersV` with Bergsma's correction for small samples.",
                  .example = {.sql = "cramersVBiasCorrected(number % 2, number % 5)", .result = "0"},
                  .bind = frequency_binder(corrected_cramers_v, 2, 2)});
  list.push_back({.name = "contingency",
                  .doc = "Pearson's contingency coefficient of two categories.",
                  .example = {.sql = "round(contingency(number % 2, number % 2), 3)", .result = "0.707"},
                  .bind = frequency_binder(contingency, 2, 2)});
  list.push_back({.name = "theilsU",
                  .doc = "`theilsU(x, y)`: the share of the entropy of x that knowing y removes.",
                  .example = {.sql = "theilsU(number % 2, number % 4)", .result = "1"},
                  .bind = frequency_binder(theils_u, 2, 2)});
}

}  // namespace stoa
