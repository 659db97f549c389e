#include "planner/optimizer/optimizer.h"
#include "planner/steps.h"
#include "stoa/functions/subcolumn.h"

namespace stoa {
namespace {

/// The place in the scan's layout of a column that is `wanted` of another.
size_t add_to_layout(ScanRequest& request, size_t whole, const ColumnPart& part, const ExpressionPtr& wanted) {
  const std::vector<StoredColumn>& columns = request.layout->columns;
  const ExpressionPtr computed =
      replace_columns(wanted, [&](const Expression& /*column*/) { return request.layout->column(whole); });
  const auto known = std::ranges::find_if(columns, [&](const StoredColumn& column) {
    return column.part && same_expression(*column.if_missing, *computed);
  });
  if (known != columns.end()) return known - columns.begin();
  auto wider = std::make_shared<PartLayout>(*request.layout);
  wider->columns.push_back({.type = wanted->type,
                            .name = to_string(*wanted),
                            .origin = ColumnOrigin::part_of_column,
                            .if_missing = computed,
                            .part = std::make_shared<const ColumnPart>(part),
                            .whole = whole});
  request.layout = std::move(wider);
  return request.layout->columns.size() - 1;
}

/// Indexes and projections are found by their expressions, which `length(x)` may be or be in.
bool may_read(const ScanRequest& request, const ColumnPart& part) {
  return !part.lengths || (request.layout->indexes.empty() && request.layout->projections.empty());
}

/// Has `plan` give `wanted`, which is a part of its column `found.column`, as a further column, if a scan can read
/// that.
bool expose(Plan& plan, const PartOfColumn& found, const ExpressionPtr& wanted) {
  const auto from_input = [&](size_t input, size_t column) {
    return expose(plan.inputs[input], {.column = column, .part = found.part}, wanted);
  };
  if (auto* scan = plan.as<step::Scan>()) {
    if (!may_read(scan->request, found.part)) return false;
    scan->request.columns.push_back(
        add_to_layout(scan->request, scan->request.columns[found.column], found.part, wanted));
  } else if (auto* project = plan.as<step::Project>()) {
    const Expression& source = *project->expressions[found.column];
    if (source.kind != Expression::Kind::column || !from_input(0, source.column)) return false;
    project->expressions.push_back(make_column(plan.input().schema.size() - 1, wanted->type));
  } else if (auto* join = plan.as<step::Join>()) {
    const size_t left_size = plan.inputs[0].schema.size();
    const size_t column = join->columns[found.column];
    const bool is_left = column < left_size;
    if (!from_input(is_left ? 0 : 1, is_left ? column : column - left_size)) return false;
    const auto moved = [&](size_t place) { return is_left && place >= left_size ? place + 1 : place; };
    std::ranges::transform(join->columns, join->columns.begin(), moved);
    for (ExpressionPtr& condition : join->conditions) {
      condition =
          replace_columns(condition, [&](const Expression& c) { return make_column(moved(c.column), c.type, c.name); });
    }
    join->columns.push_back(is_left ? left_size : left_size + plan.inputs[1].schema.size() - 1);
  } else {
    const bool passes = plan.as<step::Filter>() != nullptr || plan.as<step::Sort>() != nullptr ||
                        plan.as<step::Limit>() != nullptr || plan.as<step::LimitBy>() != nullptr;
    if (!passes || !from_input(0, found.column)) return false;
  }
  plan.schema.push_back({.name = to_string(*wanted), .type = wanted->type});
  return true;
}

/// Replaces each part of a column in `expression` by the column at the place that `read` gives, if it gives one.
void replace_parts(ExpressionPtr& expression,
                   const std::function<std::optional<size_t>(const PartOfColumn&, const ExpressionPtr&)>& read) {
  expression = rewrite(expression, [&](const ExpressionPtr& node) -> ExpressionPtr {
    const std::optional<PartOfColumn> found = find_column_part(*node);
    const std::optional<size_t> place = found ? read(*found, node) : std::nullopt;
    return place ? make_column(*place, node->type, to_string(*node)) : nullptr;
  });
}

bool has_parts(const Field& field) { return !is_number(field.type.physical()); }

}  // namespace

void read_column_parts(Plan& plan) {
  if (auto* scan = plan.as<step::Scan>()) {
    if (std::ranges::none_of(plan.schema, has_parts)) return;
    for (ExpressionPtr& condition : scan->request.conditions) {
      // The zones of a key are found by its expression.
      const std::vector<size_t> keys = key_columns(*scan->request.layout);
      replace_parts(condition, [&](const PartOfColumn& found, const ExpressionPtr& wanted) {
        return std::ranges::binary_search(keys, found.column) || !may_read(scan->request, found.part)
                   ? std::nullopt
                   : std::optional(add_to_layout(scan->request, found.column, found.part, wanted));
      });
    }
    return;
  }
  if (plan.inputs.empty() || std::ranges::none_of(plan.input().schema, has_parts)) return;
  std::vector<ExpressionPtr> exposed;
  const size_t first = plan.input().schema.size();
  const auto from_input = [&](ExpressionPtr& expression) {
    replace_parts(expression, [&](const PartOfColumn& found, const ExpressionPtr& wanted) -> std::optional<size_t> {
      const size_t known = exposed.size();
      const size_t index = find_or_add(exposed, wanted);
      if (index < known || expose(plan.input(), found, wanted)) return first + index;
      exposed.pop_back();
      return std::nullopt;
    });
  };
  if (auto* project = plan.as<step::Project>()) std::ranges::for_each(project->expressions, from_input);
  if (auto* aggregate = plan.as<step::Aggregate>()) {
    std::ranges::for_each(aggregate->keys, from_input);
    for (AggregateCall& call : aggregate->aggregates) std::ranges::for_each(call.arguments, from_input);
  }
}

}  // namespace stoa
