#include <numeric>

#include "planner/joins.h"
#include "planner/optimizer/estimate.h"
#include "planner/optimizer/optimizer.h"
#include "planner/steps.h"

namespace stoa {
namespace {

/// Joins of fewer rows than this are left as they were written, and so is the order of their result.
constexpr double least_ordered_rows = 50'000;

bool is_reorderable(const Plan& plan) {
  const auto* join = plan.as<step::Join>();
  return join != nullptr && join->is_plain() && join->keys.empty() && std::ranges::is_sorted(join->columns) &&
         join->columns.size() == plan.inputs[0].schema.size() + plan.inputs[1].schema.size();
}

/// A tree of inner joins as its inputs and its conditions, which read the columns of all inputs in turn. The largest
/// input streams by, and the others join it one at a time, those whose filters drop the most rows first.
class InnerJoins {
 public:
  explicit InnerJoins(Plan plan) { take_apart(std::move(plan)); }

  Plan rebuild() && {
    Plan plan = take(*std::ranges::max_element(inputs_, {}, [](const Input& input) { return input.size.rows; }));
    for (size_t joined = 1; joined < inputs_.size(); ++joined) {
      Plan right = take(*std::ranges::min_element(inputs_, {}, [&](const Input& input) {
        return std::tuple(input.is_taken, !is_connected(input), input.size.share, input.size.rows);
      }));
      plan = add_join(std::move(plan), std::move(right), {.conditions = take_conditions()});
    }
    std::vector<NamedExpression> columns;
    for (const size_t place : places_) {
      columns.push_back(
          {plan.schema[place].name, make_column(place, plan.schema[place].type, plan.schema[place].name)});
    }
    return add_projection(std::move(plan), columns);
  }

 private:
  static constexpr size_t not_placed = SIZE_MAX;

  struct Input {
    Plan plan;
    Estimate size;
    size_t first_column = 0;
    bool is_taken = false;
  };

  void take_apart(Plan plan) {
    const size_t first_column = places_.size();
    if (is_reorderable(plan)) {
      for (Plan& input : plan.inputs) take_apart(std::move(input));
      for (const ExpressionPtr& condition : plan.as<step::Join>()->conditions) {
        conditions_.push_back(shift_columns(condition, static_cast<ptrdiff_t>(first_column)));
      }
      return;
    }
    order_joins(plan);
    places_.resize(first_column + plan.schema.size(), not_placed);
    const Estimate size = estimate(plan);
    inputs_.push_back({.plan = std::move(plan), .size = size, .first_column = first_column});
  }

  Plan take(Input& input) {
    input.is_taken = true;
    for (size_t i = 0; i < input.plan.schema.size(); ++i) places_[input.first_column + i] = placed_++;
    return std::move(input.plan);
  }

  /// Whether an equality ties `input` to those that are taken.
  [[nodiscard]] bool is_connected(const Input& input) const {
    const auto is_own = [&](size_t column) { return column - input.first_column < input.plan.schema.size(); };
    return std::ranges::any_of(conditions_, [&](const ExpressionPtr& condition) {
      const std::vector<size_t> columns = used_columns(*condition);
      return condition->name == "equals" && std::ranges::any_of(columns, is_own) &&
             std::ranges::all_of(columns,
                                 [&](size_t column) { return is_own(column) || places_[column] != not_placed; });
    });
  }

  /// The conditions whose columns are all there by now.
  std::vector<ExpressionPtr> take_conditions() {
    std::vector<ExpressionPtr> ready;
    std::erase_if(conditions_, [&](const ExpressionPtr& condition) {
      if (std::ranges::any_of(used_columns(*condition), [&](size_t column) { return places_[column] == not_placed; })) {
        return false;
      }
      ready.push_back(replace_columns(
          condition, [&](const Expression& c) { return make_column(places_[c.column], c.type, c.name); }));
      return true;
    });
    return ready;
  }

  std::vector<Input> inputs_;
  std::vector<ExpressionPtr> conditions_;

  /// Of each column in the plan that is being built.
  std::vector<size_t> places_;
  size_t placed_ = 0;
};

}  // namespace

void order_joins(Plan& plan) {
  const auto* join = plan.as<step::Join>();
  const bool is_large = join != nullptr && estimate(plan).rows >= least_ordered_rows;
  if (is_large && is_reorderable(plan)) {
    plan = InnerJoins(std::move(plan)).rebuild();
    return;
  }
  for (Plan& input : plan.inputs) order_joins(input);
  if (is_large && join->matches == step::Join::Matches::all &&
      estimate(plan.inputs[1]).rows > 2 * estimate(plan.inputs[0]).rows) {
    plan = mirrored(std::move(plan));
  }
}

}  // namespace stoa
