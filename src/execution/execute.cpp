#include "stoa/execution/execute.h"

#include "execution/batches.h"
#include "execution/join.h"
#include "execution/operators.h"
#include "stoa/execution/trace.h"
#include "stoa/storage/latest_rows.h"

namespace stoa {
namespace {

/// What the steps above have learnt of the rows that are of no use to them, for a scan to skip by.
struct Offer {
  /// From a sort: the rows whose `bounded_column` is past `bound`.
  std::shared_ptr<const SortBound> bound;
  size_t bounded_column = 0;

  /// From joins.
  std::vector<ColumnHint> hints;
  /// From an aggregation: the rows may come in any order.
  bool any_order = false;

  /// The same for the input of a step. `origin` gives the input's column that a column is, if it is one.
  [[nodiscard]] Offer below(const std::function<std::optional<size_t>(size_t)>& origin) const {
    Offer offer;
    if (const std::optional<size_t> column = bound ? origin(bounded_column) : std::nullopt) {
      offer = {.bound = bound, .bounded_column = *column};
    }
    offer.any_order = any_order;
    for (const ColumnHint& hint : hints) {
      if (const std::optional<size_t> column = origin(hint.column)) {
        offer.hints.push_back({.column = *column, .values = hint.values});
      }
    }
    return offer;
  }
};

/// Turns each step of a plan into a source.
struct Opener {
  const Plan& plan;
  const Resources& resources;
  Offer offer;

  [[nodiscard]] Source open() const { return std::visit(*this, plan.step); }
  [[nodiscard]] Source input(Offer passed_on = {}) const {
    return Opener{plan.input(), resources, std::move(passed_on)}.open();
  }

  Source operator()(const step::Scan& step) const {
    ScanRequest request = step.request;
    if (step.latest) {
      request.parts = step.latest->resolve(request.layout, std::move(request.parts), step.across_partitions,
                                           resources.workers, resources.control);
    }
    Offer stored = offer.below([&](size_t column) { return request.columns[column]; });
    request.bound = stored.bound;
    request.bounded_column = stored.bounded_column;
    request.hints = std::move(stored.hints);
    ScanReport* report = resources.trace == nullptr ? nullptr : resources.trace->add_scan(step.table, request);
    return report == nullptr ? make_scan(std::move(request), resources.control)
                             : make_scan(std::move(request), resources.control, *report);
  }

  Source operator()(const step::Join& step) const {
    // Leaving out a left row may change which other rows come out, unless it affects only its own.
    const bool passes = !step.keeps_unmatched_right && step.matches != step::Join::Matches::one_per_key;
    const auto open_left = [&](std::vector<ColumnHint> hints) {
      Offer left = offer.below([&](size_t column) {
        return passes && step.columns[column] < plan.input().schema.size() ? std::optional(step.columns[column])
                                                                           : std::nullopt;
      });
      left.any_order = left.any_order && passes;
      std::ranges::move(hints, std::back_inserter(left.hints));
      return input(std::move(left));
    };
    return join(open_left, Opener{plan.inputs[1], resources}.open(),
                {step, plan.inputs[0].schema, plan.inputs[1].schema}, resources);
  }

  Source operator()(const step::Read& step) const { return step.open(resources.control); }
  Source operator()(const step::Filter& step) const { return filter(input(offer), step); }
  Source operator()(const step::Limit& step) const {
    return step.limit == 0 ? source_of({}) : limit(input(), step, resources);
  }
  Source operator()(const step::Distinct& step) const {
    return distinct(input(), plan.input().schema, step, resources);
  }

  Source operator()(const step::Tally& step) const { return tally(input(offer), step); }
  Source operator()(const step::Fold& step) const { return fold(input(), step, resources); }
  Source operator()(const step::Slice& step) const { return slice(input(), step, resources); }
  Source operator()(const step::Fill& step) const { return fill(input(), plan.schema, step, resources); }
  Source operator()(const step::Window& step) const { return window(input(), plan.schema, step, resources); }
  Source operator()(const step::LimitBy& step) const { return limit_by(input(), plan.schema, step, resources); }

  Source operator()(const step::ArrayJoin& step) const {
    return array_join(input(), plan.input().schema, step, offer.any_order, resources);
  }

  Source operator()(const step::Intersect& step) const {
    return intersect(input(), Opener{plan.inputs.at(1), resources}.open(), plan.schema, step, resources);
  }

  Source operator()(const step::Project& step) const {
    const auto origin = [&](size_t column) {
      const Expression& expression = *step.expressions[column];
      return expression.kind == Expression::Kind::column ? std::optional(expression.column) : std::nullopt;
    };
    return project(input(offer.below(origin)), step);
  }

  Source operator()(const step::Aggregate& step) const {
    const bool needs_order = std::ranges::any_of(
        step.aggregates, [](const AggregateCall& call) { return call.function->depends_on_order(); });
    const bool in_order = needs_order && plan.input().has_known_order();
    // A group that a join has no use for need not be made. A sort's bound would leave groups incomplete.
    const Offer on_keys = Offer{.hints = offer.hints, .any_order = !needs_order}.below([&](size_t column) {
      const bool is_column = column < step.keys.size() && step.keys[column]->kind == Expression::Kind::column;
      return is_column ? std::optional(step.keys[column]->column) : std::nullopt;
    });
    return aggregate(input(on_keys), step, in_order ? Workers() : resources.workers, resources);
  }

  Source operator()(const step::Sort& step) const {
    const step::SortKey& first = step.keys.at(0);
    const bool bounded = step.limit != no_limit && is_scalar(plan.input().schema[first.column].type.physical());
    const auto bound = bounded ? std::make_shared<SortBound>(first.order) : nullptr;
    return sort(input({bound, first.column}), step, bound.get(), resources);
  }

  Source operator()(const step::UnionAll& /*step*/) const {
    std::vector<std::function<Source()>> inputs;
    for (const Plan& branch : plan.inputs) {
      inputs.emplace_back([opener = Opener{branch, resources}] { return opener.open(); });
    }
    return concatenate(std::move(inputs));
  }
};

Source open_plan(const Plan& plan, const Resources& resources) {
  if (resources.trace != nullptr) resources.trace->mark_started();
  return Opener{plan, resources}.open();
}

}  // namespace

void execute(const Plan& plan, const Resources& resources, const ResultHandler& handle) {
  deliver_in_order(*open_plan(plan, resources), resources, handle);
}

std::vector<Batch> collect(const Plan& plan, const Resources& resources) {
  return read_all(open_plan(plan, resources), resources);
}

}  // namespace stoa
