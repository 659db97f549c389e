#include "stoa/execution/execute.h"

#include "execution/batches.h"
#include "execution/operators.h"

namespace stoa {
namespace {

/// A sort's offer to the steps below it: rows whose `column` is past `bound` are of no use to it.
struct BoundOffer {
  std::shared_ptr<const SortBound> bound;
  size_t column = 0;
};

/// Turns each step of a plan into a source.
struct Opener {
  const Plan& plan;
  const Resources& resources;
  BoundOffer offer;

  [[nodiscard]] Source open() const { return std::visit(*this, plan.step); }
  [[nodiscard]] Source input(BoundOffer passed_on = {}) const {
    return Opener{plan.input(), resources, std::move(passed_on)}.open();
  }

  Source operator()(const step::Scan& step) const {
    ScanRequest request = step.request;
    if (offer.bound) {
      request.bound = offer.bound;
      request.bounded_column = request.columns[offer.column];
    }
    return make_scan(std::move(request), resources.control);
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
  Source operator()(const step::Slice& step) const { return slice(input(), step, resources); }
  Source operator()(const step::Fill& step) const { return fill(input(), plan.schema, step, resources); }
  Source operator()(const step::Window& step) const { return window(input(), plan.schema, step, resources); }
  Source operator()(const step::LimitBy& step) const { return limit_by(input(), plan.schema, step, resources); }

  Source operator()(const step::ArrayJoin& step) const {
    return array_join(input(), plan.input().schema, step, resources);
  }

  Source operator()(const step::Intersect& step) const {
    return intersect(input(), Opener{plan.inputs.at(1), resources}.open(), plan.schema, step, resources);
  }

  Source operator()(const step::Project& step) const {
    const Expression* key = offer.bound ? step.expressions[offer.column].get() : nullptr;
    const bool passes = key != nullptr && key->kind == Expression::Kind::column;
    return project(input(passes ? BoundOffer{offer.bound, key->column} : BoundOffer{}), step);
  }

  Source operator()(const step::Aggregate& step) const {
    const bool in_order =
        plan.input().has_known_order() && std::ranges::any_of(step.aggregates, [](const AggregateCall& call) {
          return call.function->depends_on_order();
        });
    return aggregate(input(), step, in_order ? Workers() : resources.workers, resources);
  }

  Source operator()(const step::Sort& step) const {
    const step::SortKey& first = step.keys.at(0);
    const bool bounded = step.limit != no_limit && is_scalar(plan.input().schema[first.column].type.physical());
    const auto bound = bounded ? std::make_shared<SortBound>(first.order) : nullptr;
    return sort(input({bound, first.column}), step, bound.get(), resources);
  }

  Source operator()(const step::UnionAll& /*step*/) const {
    std::vector<std::function<Source()>> inputs;
    for (const Plan& branch : plan.inputs)
      inputs.emplace_back([opener = Opener{branch, resources}] { return opener.open(); });
    return concatenate(std::move(inputs));
  }
};

}  // namespace

void execute(const Plan& plan, const Resources& resources, const ResultHandler& handle) {
  deliver_in_order(*Opener{plan, resources}.open(), resources, handle);
}

std::vector<Batch> collect(const Plan& plan, const Resources& resources) {
  return read_all(Opener{plan, resources}.open(), resources);
}

}  // namespace stoa
