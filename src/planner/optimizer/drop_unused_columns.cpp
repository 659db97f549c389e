#include <numeric>

#include "planner/optimizer/optimizer.h"
#include "planner/parquet_scan.h"
#include "planner/steps.h"
#include "stoa/planner/chosen_columns.h"

namespace stoa {
namespace {

/// For each column of a step, whether the steps above use it.
using Usage = std::vector<bool>;

/// For each column that a step had, its new place. Those of dropped columns mean nothing.
using Places = std::vector<size_t>;

template <typename T>
void keep_used(std::vector<T>& items, const Usage& used, size_t first = 0) {
  std::vector<T> kept;
  for (size_t i = 0; i < items.size(); ++i) {
    if (used[first + i]) kept.push_back(std::move(items[i]));
  }
  items = std::move(kept);
}

/// Drops the unused fields from the schema of `plan`.
Places narrow(Plan& plan, const Usage& used) {
  keep_used(plan.schema, used);
  Places places(used.size());
  std::exclusive_scan(used.begin(), used.end(), places.begin(), size_t{0});
  return places;
}

ExpressionPtr moved(const ExpressionPtr& expression, const Places& places) {
  return replace_columns(expression, [&](const Expression& column) {
    return places[column.column] == column.column ? nullptr
                                                  : make_column(places[column.column], column.type, column.name);
  });
}

/// Drops what it can of the unused columns of each kind of step.
struct Dropper {
  Plan& plan;
  Usage used;

  [[nodiscard]] Places run() { return std::visit(*this, plan.step); }

  /// Narrows the input to the columns in `input_used` and those that `expressions` read, and updates the latter.
  Places narrow_input(Usage input_used, std::span<ExpressionPtr* const> expressions, size_t index = 0) {
    input_used.resize(plan.inputs[index].schema.size());
    for (const ExpressionPtr* expression : expressions) {
      for (const size_t column : used_columns(**expression)) input_used[column] = true;
    }
    Places places = Dropper{plan.inputs[index], std::move(input_used)}.run();
    for (ExpressionPtr* expression : expressions) *expression = moved(*expression, places);
    return places;
  }

  /// For a step that gives the columns that it gets, and reads `expressions` and `columns` of them.
  Places pass_through(std::span<ExpressionPtr* const> expressions, std::span<size_t* const> columns) {
    for (const size_t* column : columns) used[*column] = true;
    Places places = narrow_input(used, expressions);
    for (size_t* column : columns) *column = places[*column];
    plan.schema = plan.input().schema;
    return places;
  }

  template <typename T>
  static void point_at(std::vector<T>& items, std::vector<T*>& pointers) {
    for (T& item : items) pointers.push_back(&item);
  }

  Places operator()(step::Scan& step) {
    keep_used(step.request.columns, used);
    return narrow(plan, used);
  }

  Places operator()(step::Read& step) {
    if (auto* chosen = step.open.target<ChosenColumns>()) {
      keep_used(chosen->columns, used);
      return narrow(plan, used);
    }
    auto* scan = step.open.target<ParquetScan>();
    if (scan == nullptr) return narrow(plan, Usage(used.size(), true));
    keep_used(scan->request.columns, used);
    return narrow(plan, used);
  }

  Places operator()(step::Filter& step) { return pass_through(std::array{&step.condition}, {}); }
  Places operator()(step::Limit& /*step*/) { return pass_through({}, {}); }

  Places pass_through(std::vector<size_t>& read) {
    std::vector<size_t*> columns;
    point_at(read, columns);
    return pass_through({}, columns);
  }

  Places operator()(step::Tally& /*step*/) { return pass_through({}, {}); }
  Places operator()(step::Distinct& step) { return pass_through(step.columns); }
  Places operator()(step::LimitBy& step) { return pass_through(step.columns); }
  Places operator()(step::Slice& step) { return pass_through(step.ties); }

  Places operator()(step::ArrayJoin& step) {
    Places places = pass_through(step.columns);
    for (const size_t column : step.columns) plan.schema[column].type = plan.input().schema[column].type.element();
    return places;
  }

  Places operator()(step::Fold& step) {
    // Sums also decide whether a row stays, and so does the presence of states beside them.
    if (step.folding.kind == Folding::Kind::aggregating) {
      std::erase_if(step.folding.combined,
                    [&](const Folding::Combined& combined) { return !used[combined.columns[0]]; });
    }
    std::vector<size_t*> columns;
    step.folding.for_each_column([&](size_t& column) { columns.push_back(&column); });
    std::vector<ExpressionPtr*> keys;
    point_at(step.keys, keys);
    return pass_through(keys, columns);
  }

  Places operator()(step::Fill& step) {
    std::vector<size_t*> columns;
    point_at(step.prefix, columns);
    point_at(step.interpolated, columns);
    for (step::FillKey& fill : step.keys) columns.push_back(&fill.key.column);
    std::vector<ExpressionPtr*> expressions;
    point_at(step.interpolations, expressions);
    return pass_through(expressions, columns);
  }

  Places operator()(step::Window& step) {
    std::vector<size_t*> columns;
    point_at(step.partition, columns);
    for (step::SortKey& key : step.order) columns.push_back(&key.column);
    for (step::WindowFunction& function : step.functions) point_at(function.arguments, columns);
    const Schema results(plan.schema.end() - std::ssize(step.functions), plan.schema.end());
    Places places = pass_through({}, columns);
    for (const Field& result : results) {
      places.push_back(plan.schema.size());
      plan.schema.push_back(result);
    }
    return places;
  }

  Places operator()(step::Intersect& /*step*/) {
    used.assign(used.size(), true);
    return narrow_branches();
  }

  Places operator()(step::UnionAll& /*step*/) { return narrow_branches(); }

  Places operator()(step::Sort& step) {
    std::vector<size_t*> columns;
    for (step::SortKey& key : step.keys) columns.push_back(&key.column);
    return pass_through({}, columns);
  }

  Places operator()(step::Project& step) {
    keep_used(step.expressions, used);
    std::vector<ExpressionPtr*> expressions;
    point_at(step.expressions, expressions);
    narrow_input({}, expressions);
    Places places = narrow(plan, used);

    bool changes_nothing = step.expressions.size() == plan.input().schema.size();
    for (size_t i = 0; changes_nothing && i < step.expressions.size(); ++i) {
      changes_nothing = step.expressions[i]->kind == Expression::Kind::column && step.expressions[i]->column == i;
    }
    if (changes_nothing) plan = Plan(std::move(plan.input()));
    return places;
  }

  Places operator()(step::Aggregate& step) {
    std::fill_n(used.begin(), step.keys.size(), true);
    keep_used(step.aggregates, used, step.keys.size());
    std::vector<ExpressionPtr*> expressions;
    point_at(step.keys, expressions);
    for (AggregateCall& call : step.aggregates) point_at(call.arguments, expressions);
    narrow_input({}, expressions);
    return narrow(plan, used);
  }

  Places operator()(step::Join& step) {
    keep_used(step.columns, used);
    const size_t left_size = plan.inputs[0].schema.size();
    Usage pair_used(left_size + plan.inputs[1].schema.size());
    for (const size_t column : step.columns) pair_used[column] = true;
    for (const ExpressionPtr& condition : step.conditions) {
      for (const size_t column : used_columns(*condition)) pair_used[column] = true;
    }
    Places places;
    for (const auto side : {&step::Join::Key::left, &step::Join::Key::right}) {
      const bool is_left = side == &step::Join::Key::left;
      std::vector<ExpressionPtr*> keys;
      for (step::Join::Key& key : step.keys) keys.push_back(&(key.*side));
      if (step.nearest) keys.push_back(&(step.nearest->values.*side));
      const Usage side_used(pair_used.begin() + std::ssize(places), pair_used.end());
      for (const size_t place : narrow_input(side_used, keys, is_left ? 0 : 1)) {
        places.push_back(place + (is_left ? 0 : plan.inputs[0].schema.size()));
      }
    }
    for (size_t& column : step.columns) column = places[column];
    for (ExpressionPtr& condition : step.conditions) condition = moved(condition, places);
    return narrow(plan, used);
  }

  /// A projection on each input leaves it exactly the used columns.
  Places narrow_branches() {
    for (Plan& input : plan.inputs) {
      const std::vector<NamedExpression> columns = columns_of(input.schema);
      input = add_projection(std::move(input), columns);
      std::ignore = Dropper{input, used}.run();
    }
    return narrow(plan, used);
  }
};

}  // namespace

void drop_unused_columns(Plan& plan) { std::ignore = Dropper{plan, Usage(plan.schema.size(), true)}.run(); }

}  // namespace stoa
