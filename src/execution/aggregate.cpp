#include "execution/grouping.h"
#include "execution/operators.h"
#include "stoa/functions/evaluator.h"

namespace stoa {
namespace {

std::vector<Type> types_of(std::span<const ExpressionPtr> expressions, std::vector<Type> before = {}) {
  for (const ExpressionPtr& expression : expressions) before.push_back(expression->type);
  return before;
}

/// An aggregate over distinct values gets them from a Grouping of its own, by the keys and its arguments together.
class Aggregation {
 public:
  Aggregation(const step::Aggregate& step, bool in_order, const Resources& resources)
      : step_(step), resources_(resources) {
    GroupingSpec spec{.key_types = types_of(step.keys), .in_order = in_order};
    for (const AggregateCall& call : step.aggregates) {
      if (!call.distinct) plain_.push_back(spec.functions.size());
      distinct_.push_back(
          call.distinct ? std::make_unique<Grouping>(GroupingSpec{types_of(call.arguments, spec.key_types)}, resources)
                        : nullptr);
      spec.functions.push_back(call.function.get());
      spec.argument_counts.push_back(call.arguments.size());
    }
    groups_ = std::make_unique<Grouping>(std::move(spec), resources);
  }

  void read(BatchSource& input, const Workers& readers) {
    std::vector<ExpressionPtr> expressions = step_.keys;
    for (const AggregateCall& call : step_.aggregates) {
      std::ranges::copy(call.arguments, std::back_inserter(expressions));
    }
    const Evaluator evaluator(std::move(expressions));
    drain(input, {.workers = readers, .control = resources_.control},
          [&](const Batch& batch, size_t worker) { add(evaluator.evaluate(batch), worker); });
  }

  Source finish() && {
    for (size_t i = 0; i < distinct_.size(); ++i) {
      if (!distinct_[i]) continue;
      const std::vector<size_t> function = {i};
      drain(*Grouping::finish(std::move(distinct_[i])), resources_,
            [&](Batch batch, size_t worker) { groups_->add(std::move(batch), function, worker); });
    }
    if (step_.keys.empty() && !step_.skip_if_empty) groups_->add({.rows = 1}, {}, 0);
    return Grouping::finish(std::move(groups_));
  }

 private:
  /// `values` has the keys, then the arguments of each aggregate.
  void add(Batch values, size_t worker) {
    if (plain_.size() == distinct_.size()) {
      groups_->add(std::move(values), plain_, worker);
      return;
    }
    auto next = values.columns.begin() + std::ssize(step_.keys);
    const Batch keys{.columns = {values.columns.begin(), next}, .rows = values.rows};
    Batch plain = keys;
    for (size_t i = 0; i < distinct_.size(); ++i) {
      Batch own = distinct_[i] ? keys : Batch();
      const auto first = std::exchange(next, next + std::ssize(step_.aggregates[i].arguments));
      std::copy(first, next, std::back_inserter((distinct_[i] ? own : plain).columns));
      if (distinct_[i]) distinct_[i]->add(std::move(own), {}, worker);
    }
    // Where all aggregates are distinct, their rows bring every key later.
    if (!plain_.empty()) groups_->add(std::move(plain), plain_, worker);
  }

  const step::Aggregate& step_;
  const Resources& resources_;
  std::unique_ptr<Grouping> groups_;

  /// The aggregates that see every row.
  std::vector<size_t> plain_;

  /// For each aggregate; null for a plain one.
  std::vector<std::unique_ptr<Grouping>> distinct_;
};

}  // namespace

Source aggregate(Source input, const step::Aggregate& step, Workers readers, const Resources& resources) {
  Aggregation aggregation(step, readers.count() < resources.workers.count(), resources);
  aggregation.read(*input, readers);
  input.reset();
  return std::move(aggregation).finish();
}

}  // namespace stoa
