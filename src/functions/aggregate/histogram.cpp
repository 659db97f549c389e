#include <cmath>

#include "functions/aggregate/binding.h"
#include "functions/aggregate/state.h"

namespace stoa {
namespace {

/// The streaming histogram of Ben-Haim and Tom-Tov: weighted points, of which close neighbours are joined.
struct Bins {
  struct Point {
    double mean, weight;
  };

  Buffer<Point> points;
  double lowest = HUGE_VAL;
  double highest = -HUGE_VAL;
  size_t limit = 0;

  void add(Point point) {
    points.push_back(point);
    lowest = std::min(lowest, point.mean);
    highest = std::max(highest, point.mean);
    if (points.size() >= 2 * limit) compress();
  }

  void merge(const Bins& later) {
    for (const Point point : later.points) add(point);
    lowest = std::min(lowest, later.lowest);
    highest = std::max(highest, later.highest);
  }

  /// Leaves at most `limit` points, rising and all different.
  void compress() {
    std::ranges::sort(points, {}, &Point::mean);
    const auto cost = [&](size_t i) {
      return (points[i].weight + points[i + 1].weight) * (points[i + 1].mean - points[i].mean);
    };
    while (points.size() > 1) {
      size_t best = 0;
      for (size_t i = 1; i + 1 < points.size(); ++i) best = cost(i) < cost(best) ? i : best;
      if (points.size() <= limit && cost(best) > 0) break;
      const Point next = points[best + 1];
      points[best].weight += next.weight;
      points[best].mean = std::lerp(points[best].mean, next.mean, next.weight / points[best].weight);
      std::shift_left(points.begin() + best + 1, points.end(), 1);
      points.resize(points.size() - 1);
    }
  }
};

class Histogram final : public RowwiseAggregate<Boxed<Bins>> {
 public:
  explicit Histogram(size_t limit)
      : RowwiseAggregate(Type::array(Type::tuple({TypeId::float64, TypeId::float64, TypeId::float64}))),
        limit_(limit) {}

  void add(States states, std::span<const uint32_t> groups, Arguments arguments) const override {
    add_each(states, groups, arguments[0].flatten().values<double>().data(), [&](Boxed<Bins>& bins, double value) {
      if (!std::isfinite(value)) throw Error(ErrorCode::incorrect_data, "histogram cannot count {}", value);
      bins->limit = limit_;
      bins->add({.mean = value, .weight = 1});
    });
  }

  [[nodiscard]] Vector finish(States states, size_t count) const override {
    VectorBuilder results(result_type());
    for (size_t group = 0; group < count; ++group) {
      Boxed<Bins>& bins = at(states[group]);
      bins->compress();
      const Buffer<Bins::Point>& points = bins->points;
      for (size_t i = 0; i < points.size(); ++i) {
        const bool is_last = i + 1 == points.size();
        const Bins::Point before = points[i == 0 ? i : i - 1];
        const Bins::Point after = points[is_last ? i : i + 1];
        results.child().push(Value::List{i == 0 ? bins->lowest : (before.mean + points[i].mean) / 2,
                                         is_last ? bins->highest : (points[i].mean + after.mean) / 2,
                                         (before.weight + (6 * points[i].weight) + after.weight) / 8});
      }
      results.end_row();
    }
    return results.finish();
  }

 private:
  void write(Boxed<Bins>& bins, ByteWriter& out) const override {
    out.put(bins->lowest);
    out.put(bins->highest);
    write_items<Bins::Point>(bins->points, out);
  }

  void read(ByteReader& in, Boxed<Bins>& bins) const override {
    Bins stored{.lowest = in.get<double>(), .highest = in.get<double>()};
    read_items(in, stored.points);
    for (const Bins::Point point : stored.points) {
      expect_in_state(std::isfinite(point.mean) && point.weight >= 1 && point.weight <= 0x1p64, "a bin is not valid");
    }
    bins->limit = limit_;
    bins->merge(stored);
  }

  size_t limit_;
};

AggregatePtr bind_histogram(AggregateBinding& binding) {
  constexpr size_t most_bins = 250;
  binding.call.expect_count(1);
  binding.call.expect(0, binding.call.type(0).is_number(), "a number");
  binding.call.convert(0, TypeId::float64);
  binding.parameters.expect_count(1);
  const size_t limit = size_limit(binding.parameters, 0);
  if (limit > most_bins) throw Error(ErrorCode::parameter_out_of_bound, "histogram makes at most {} bins", most_bins);
  return std::make_shared<Histogram>(limit);
}

}  // namespace

void register_histogram(AggregateList& list) {
  list.push_back({.name = "histogram",
                  .doc = "`histogram(n)(x)`: at most n bins that adapt to the values, each as (lower, upper, height).",
                  .example = {.sql = "histogram(2)(number % 2)", .result = "[(0,0.5,5),(0.5,1,5)]"},
                  .takes_parameters = true,
                  .bind = bind_histogram});
}

}  // namespace stoa
