// A part answers from its projection unless it is older than that or has deleted rows; then from its own rows.
#include <numeric>

#include "planner/optimizer/optimizer.h"
#include "planner/steps.h"

namespace stoa {
namespace {

/// The parts of a scan, as a projection serves them.
struct Split {
  std::vector<PartPtr> projected;
  std::vector<PartPtr> others;

  Split(const ScanRequest& request, const Projection& projection) {
    for (const PartPtr& part : request.parts) {
      const std::vector<PartPtr> inner = projected_parts(*part, projection);
      if (inner.empty()) others.push_back(part);
      std::ranges::copy(inner, std::back_inserter(projected));
    }
  }
};

bool may_use_projections(const step::Scan* scan) {
  return scan != nullptr && !scan->latest && !scan->request.layout->projections.empty() && scan->projection.empty();
}

Plan with_parts(Plan scan, std::vector<PartPtr> parts) {
  scan.as<step::Scan>()->request.parts = std::move(parts);
  return scan;
}

Plan union_of(Plan a, Plan b) {
  Plan plan = add_step(std::move(a), step::UnionAll{});
  plan.inputs.push_back(std::move(b));
  return plan;
}

/// `expression`, on the table's columns, on the keys of an aggregating projection; null if it needs more than those.
ExpressionPtr on_keys(const ExpressionPtr& expression, const Projection& projection) {
  if (!expression->is_deterministic || !follows_from(expression, projection.keys)) return nullptr;
  return rewrite(expression, [&](const ExpressionPtr& node) {
    const auto key = std::ranges::find_if(projection.keys,
                                          [&](const ExpressionPtr& other) { return same_expression(*other, *node); });
    return key == projection.keys.end() ? nullptr : projection.layout->column(key - projection.keys.begin());
  });
}

/// An aggregation over a scan, with all of it on the layout's columns.
class GroupMatcher {
 public:
  GroupMatcher(Plan scan, step::Aggregate step) : scan_(std::move(scan)), step_(std::move(step)) {}

  /// Its plan on `projection`, if that has all that it needs.
  [[nodiscard]] std::optional<Plan> plan_on(const Projection& projection) const {
    const step::Scan& base = *scan_.as<step::Scan>();
    step::Scan scan{.table = base.table,
                    .request = {.layout = projection.layout, .shortcuts = base.request.shortcuts},
                    .projection = projection.name};
    for (const ExpressionPtr& condition : base.request.conditions) {
      if (!scan.request.conditions.emplace_back(on_keys(condition, projection))) return std::nullopt;
    }
    std::vector<NamedExpression> columns;
    step::Aggregate partial{.keys = step_.keys, .skip_if_empty = true};
    step::Aggregate merging{.skip_if_empty = step_.skip_if_empty};
    for (const ExpressionPtr& key : step_.keys) {
      merging.keys.push_back(make_column(columns.size(), key->type, key->name));
      if (!columns.emplace_back(key->name, on_keys(key, projection)).expression) return std::nullopt;
    }
    for (const AggregateCall& call : step_.aggregates) {
      const auto found = std::ranges::find_if(projection.functions, [&](const Projection::Aggregate& function) {
        return same_aggregate(function.whole, call) &&
               function.merge.function->result_type() == call.function->result_type();
      });
      if (found == projection.functions.end()) return std::nullopt;
      const ExpressionPtr states =
          projection.layout->column(projection.keys.size() + (found - projection.functions.begin()));
      partial.aggregates.push_back(found->state);
      merging.aggregates.emplace_back(found->merge).arguments = {
          make_column(columns.size(), states->type, states->name)};
      columns.push_back({states->name, states});
    }

    Split split(base.request, projection);
    scan.request.parts = std::move(split.projected);
    Plan plan = add_projection(scan_of_all_columns(std::move(scan)), columns);
    if (!split.others.empty())
      plan = union_of(std::move(plan), add_aggregation(with_parts(scan_, std::move(split.others)), std::move(partial)));
    return add_aggregation(std::move(plan), std::move(merging));
  }

 private:
  Plan scan_;
  step::Aggregate step_;
};

/// The granules that the scans under `plan` would read.
size_t granules_read(const Plan& plan) {
  if (const auto* scan = plan.as<step::Scan>()) return count_granules(scan->request);
  return std::transform_reduce(plan.inputs.begin(), plan.inputs.end(), size_t{0}, std::plus(), granules_read);
}

/// Replaces `plan` by what `plan_on` makes for the projection that reads the least, if that is less than now.
void choose(Plan& plan, step::Scan& scan, bool prefers_projection,
            const std::function<std::optional<Plan>(const Projection&)>& plan_on) {
  std::optional<Plan> best;
  std::optional<size_t> least;
  std::vector<std::string> matching = scan.matching_projections;
  for (const Projection& projection : scan.request.layout->projections) {
    std::optional<Plan> candidate = plan_on(projection);
    if (!candidate) continue;
    matching.push_back(projection.name);
    if (!least) least = granules_read(plan) + (prefers_projection ? 1 : 0);
    if (const size_t granules = granules_read(*candidate); granules < *least) {
      least = granules;
      best = std::move(candidate);
    }
  }
  if (best) {
    best->schema = plan.schema;
    plan = std::move(*best);
  }
  for_each_scan(plan, [&](step::Scan& each) { each.matching_projections = matching; });
}

}  // namespace

void use_aggregating_projections(Plan& plan) {
  const auto* aggregate = plan.as<step::Aggregate>();
  if (aggregate == nullptr) return;
  step::Aggregate step = *aggregate;
  const auto restate = [&](std::span<const ExpressionPtr> columns) {
    const auto each = [&](std::vector<ExpressionPtr>& list) {
      return std::ranges::all_of(
          list, [&](ExpressionPtr& expression) { return (expression = in_terms_of(expression, columns)) != nullptr; });
    };
    return each(step.keys) &&
           std::ranges::all_of(step.aggregates, [&](AggregateCall& call) { return each(call.arguments); });
  };
  Plan* source = &plan.input();
  while (source->as<step::Project>() != nullptr) source = &source->input();
  auto* scan = source->as<step::Scan>();
  if (!may_use_projections(scan)) return;
  for (const Plan* above = &plan.input(); above != source; above = &above->input()) {
    if (!restate(above->as<step::Project>()->expressions)) return;
  }
  std::vector<ExpressionPtr> columns;
  for (const size_t column : scan->request.columns) columns.push_back(scan->request.layout->column(column));
  if (!restate(columns)) return;
  const GroupMatcher matcher(scan_of_all_columns(*scan), std::move(step));
  choose(plan, *scan, true, [&](const Projection& projection) {
    return projection.aggregates ? matcher.plan_on(projection) : std::nullopt;
  });
}

void use_sorting_projections(Plan& plan) {
  auto* scan = plan.as<step::Scan>();
  if (!may_use_projections(scan)) return;
  const ScanRequest& request = scan->request;
  std::vector<size_t> needed = used_columns(request.conditions);
  std::ranges::copy(request.columns, std::back_inserter(needed));
  choose(plan, *scan, false, [&](const Projection& projection) -> std::optional<Plan> {
    const auto is_there = [&](size_t column) {
      const StoredColumn& stored = request.layout->columns[column];
      return std::ranges::binary_search(projection.inputs, stored.part ? stored.whole : column);
    };
    if (projection.aggregates || !std::ranges::all_of(needed, is_there)) return std::nullopt;
    // Its parts have the table's columns under their own ids, so only the key differs.
    auto layout =
        std::make_shared<PartLayout>(PartLayout{.columns = request.layout->columns, .sorting_key = projection.keys});
    Split split(request, projection);
    Plan projected = with_parts(plan, std::move(split.projected));
    projected.as<step::Scan>()->request.layout = std::move(layout);
    projected.as<step::Scan>()->projection = projection.name;
    if (split.others.empty()) return projected;
    return union_of(std::move(projected), with_parts(plan, std::move(split.others)));
  });
}

}  // namespace stoa
