#include "planner/select.h"

#include <numeric>

#include "planner/clauses.h"
#include "planner/constants.h"
#include "planner/joins.h"
#include "planner/remote/shard_select.h"
#include "stoa/functions/placeholder.h"

namespace stoa {
namespace {

/// If `node` is one of `computed`, which are the columns from `first` on: that column.
ExpressionPtr column_for(const ExpressionPtr& node, std::span<const ExpressionPtr> computed, size_t first) {
  const auto found = std::ranges::find_if(computed, [&](const ExpressionPtr& e) { return same_expression(*e, *node); });
  return found == computed.end() ? nullptr : make_column(first + (found - computed.begin()), node->type, node->name);
}

void find_unstable(const ExpressionPtr& expression, std::vector<ExpressionPtr>& found) {
  if (expression->is_deterministic) return;
  if (!expression->can_fail && !expression->function->is_deterministic()) {
    find_or_add(found, expression);
    return;
  }
  for (const ExpressionPtr& argument : expression->arguments) find_unstable(argument, found);
}

/// Whether it stands for arrayJoin or for a correlated subquery, which take a step that joins rows to each row.
bool is_joined(const Expression& placeholder) {
  return placeholder.name == "arrayJoin" || placeholder.name.starts_with("subquery");
}

/// Adds the steps of a SELECT to the plan of its source, in the order in which they run.
class StepBuilder {
 public:
  StepBuilder(Plan source, Clauses clauses, const BindContext& context)
      : plan_(std::move(source)), clauses_(std::move(clauses)), context_(context) {}

  Plan build() && {
    filter_rows();
    if (clauses_.aggregates) aggregate();
    filter(clauses_.having);
    compute_windows();
    filter(clauses_.qualify);
    unnest(&Clauses::change_results);
    if (clauses_.distinct) keep_distinct();
    sort_and_limit();
    return add_projection(std::move(plan_), clauses_.columns);
  }

  /// The row of totals of the groups whose keys are in `kept_groups`, or else of all.
  Plan build_totals(const std::optional<RowSet>& kept_groups) && {
    filter_rows();
    unnest(&Clauses::change_grouping);
    if (kept_groups) {
      const ExpressionPtr key = make_call("tuple", clauses_.grouping.keys, context_);
      plan_ = add_step(std::move(plan_), step::Filter{make_membership("nullIn", key, *kept_groups, context_)});
    }
    const std::vector<ExpressionPtr> keys = std::exchange(clauses_.grouping.keys, {});
    if (!clauses_.key_sets.empty()) clauses_.key_sets = {{}};
    std::vector<ExpressionPtr> defaults;
    for (const ExpressionPtr& key : keys) defaults.push_back(make_constant(Value::default_of(key->type), key->type));
    clauses_.grouping.skip_if_empty = false;
    finish_aggregation(keys, defaults, make_constant(0, TypeId::uint32));
    return std::move(*this).build_results();
  }

  /// The result columns for all rows of the source.
  Plan build_results() && {
    compute_windows();
    unnest(&Clauses::change_results);
    return add_projection(std::move(plan_), clauses_.columns);
  }

 private:
  using Part = void (Clauses::*)(const Clauses::Change&);

  /// Has all clauses use the columns from `first` on for `computed`.
  void use_columns(std::span<const ExpressionPtr> computed, size_t first) {
    clauses_.change_all([&](const ExpressionPtr& expression) {
      return rewrite(expression, [&](const ExpressionPtr& node) { return column_for(node, computed, first); });
    });
  }

  /// Computes the calls among `expressions` into columns after those there are, and has all clauses use those.
  void compute(std::vector<ExpressionPtr> expressions) {
    std::erase_if(expressions, [](const ExpressionPtr& e) { return e->kind != Expression::Kind::call; });
    if (!expressions.empty()) use_columns(expressions, append_columns(plan_, expressions)[0]);
  }

  /// Has calls such as rand() in `expressions` computed once, so that later clauses see the same values.
  void settle(std::span<const ExpressionPtr> expressions) {
    std::vector<ExpressionPtr> unstable;
    for (const ExpressionPtr& expression : expressions) find_unstable(expression, unstable);
    compute(std::move(unstable));
  }

  std::vector<ExpressionPtr> placeholders(Part part, const std::function<bool(const Expression&)>& wanted) {
    std::vector<ExpressionPtr> found;
    (clauses_.*part)([&](const ExpressionPtr& expression) {
      find_placeholders(expression, wanted, found);
      return expression;
    });
    return found;
  }

  /// Runs the first of some calls that are is_joined(). False if there is none.
  bool unnest_first(const std::vector<ExpressionPtr>& calls) {
    constexpr size_t most = 200;  // Each is a step, and plans are walked by recursion.
    if (calls.size() > most) throw Error(ErrorCode::too_big_ast, "A SELECT has more than {} calls of arrayJoin", most);
    if (calls.empty()) return false;
    const auto subquery = clauses_.subqueries.find(calls[0]->name);
    const size_t column = subquery == clauses_.subqueries.end() ? append_elements(plan_, calls[0]->arguments)
                                                                : join_subquery(subquery->second, *calls[0]);
    use_columns({calls.data(), 1}, column);
    return true;
  }

  size_t join_subquery(const CorrelatedSubquery& subquery, const Expression& call) {
    constexpr size_t most = 8;  // Each copies the plan so far.
    if (++subqueries_joined_ > most) {
      throw Error(ErrorCode::too_big_ast, "A SELECT has more than {} subqueries that use its columns", most);
    }
    const ExpressionPtr result = subquery(plan_, call.arguments, context_);
    return append_columns(plan_, {&result, 1})[0];
  }

  /// Runs one such call in `expression`. False if there is none.
  bool unnest_one(const ExpressionPtr& expression) {
    std::vector<ExpressionPtr> calls;
    find_placeholders(expression, is_joined, calls);
    return unnest_first(calls);
  }

  void unnest(Part part) {
    while (unnest_first(placeholders(part, is_joined))) {
    }
  }

  /// `condition` may be null. It belongs to the clauses, changes with them and is then cleared.
  void filter(ExpressionPtr& condition) {
    if (!condition) return;
    while (unnest_one(condition)) {
    }
    settle({&condition, 1});
    plan_ = add_step(std::move(plan_), step::Filter{std::exchange(condition, nullptr)});
  }

  void filter_rows() {
    for (auto& filters = clauses_.filters; !filters.empty(); filters.erase(filters.begin())) filter(filters[0]);
  }

  void aggregate() {
    unnest(&Clauses::change_grouping);
    const std::vector<ExpressionPtr> keys = clauses_.grouping.keys;
    const bool has_sets = !clauses_.key_sets.empty();
    if (has_sets) clauses_.grouping.keys = spread_over_sets(plan_, keys, clauses_.key_sets, context_);
    std::vector<ExpressionPtr> values;
    for (const ExpressionPtr& key : keys) values.push_back(make_column(values.size(), key->type, key->name));
    finish_aggregation(keys, values, make_column(keys.size(), TypeId::uint32));
    // People expect subtotals after the rows that they sum.
    if (has_sets) plan_ = add_step(std::move(plan_), step::Sort{.keys = {{.column = keys.size()}}});
  }

  /// After the aggregation `values` stand for `keys`, and `set` for the number of the grouping set.
  void finish_aggregation(std::span<const ExpressionPtr> keys, std::span<const ExpressionPtr> values,
                          const ExpressionPtr& set) {
    step::Aggregate grouping = std::exchange(clauses_.grouping, {});
    clauses_.change_results([&](const ExpressionPtr& expression) {
      return rewrite(expression, [&](const ExpressionPtr& node) -> ExpressionPtr {
        if (const ExpressionPtr key = column_for(node, keys, 0)) return values[key->column];
        if (is_placeholder(*node) && node->name == "grouping") {
          return grouping_mask(*node, keys, clauses_.key_sets, set, context_);
        }
        if (node->kind != Expression::Kind::column) return nullptr;
        if (node->column < first_aggregate_column) {
          throw Error(ErrorCode::not_an_aggregate, "Column `{}` is not under an aggregate function and not in GROUP BY",
                      node->name)
              .with_hint(fmt::format("Add it to GROUP BY, or use any({}).", node->name));
        }
        return make_column(grouping.keys.size() + node->column - first_aggregate_column, node->type, node->name);
      });
    });
    plan_ = add_aggregation(std::move(plan_), std::move(grouping));
  }

  void compute_windows() {
    const auto is_window = [&](const Expression& call) { return clauses_.windows.contains(call.name); };
    while (true) {
      std::vector<ExpressionPtr> calls = placeholders(&Clauses::change_results, is_window);
      if (calls.empty()) return;
      if (std::ranges::any_of(calls, [&](const ExpressionPtr& call) { return unnest_one(call); })) continue;
      const size_t first = append_window(plan_, calls, clauses_.windows);
      use_columns(calls, first);
    }
  }

  void keep_distinct() {
    // Only the result columns count. A key that does not follow from them is that of the first row.
    std::vector<ExpressionPtr> kept;
    for (const NamedExpression& column : clauses_.columns) find_or_add(kept, column.expression);
    const size_t compared = kept.size();
    clauses_.change_results([&](const ExpressionPtr& expression) {
      return make_column(find_or_add(kept, expression), expression->type, expression->name);
    });
    std::vector<NamedExpression> columns;
    for (const ExpressionPtr& expression : kept) {
      columns.push_back({.name = expression->name, .expression = expression});
    }
    plan_ = add_projection(std::move(plan_), columns);

    if (kept.size() == compared) {
      const bool any_order = !clauses_.order.empty() || (!clauses_.slice.limit && !plan_.has_known_order());
      plan_ = add_distinct(std::move(plan_), any_order);
      return;
    }
    step::Distinct step{.columns = std::vector<size_t>(compared)};
    std::iota(step.columns.begin(), step.columns.end(), 0);
    plan_ = add_step(std::move(plan_), std::move(step));
  }

  /// Makes a column of each sorting key.
  std::vector<step::SortKey> compute_order() {
    const auto expressions = [&] {
      std::vector<ExpressionPtr> all;
      for (const OrderKey& key : clauses_.order) all.push_back(key.expression);
      return all;
    };
    settle(expressions());
    compute(expressions());
    std::vector<step::SortKey> keys;
    for (const size_t column : append_columns(plan_, expressions())) {
      keys.push_back({.column = column, .order = clauses_.order[keys.size()].order});
    }
    return keys;
  }

  /// The result columns are computed after this, for the rows that are left, unless rows are filled in.
  void sort_and_limit() {
    const bool fills = std::ranges::any_of(clauses_.order, [](const OrderKey& key) { return key.fill.has_value(); });
    const bool limits_by = !clauses_.limit_keys.empty();
    const std::optional<step::Limit> limit = clauses_.with_ties ? std::nullopt : as_limit(clauses_.slice);
    const std::vector<size_t> results = fills ? compute_for_fill(plan_, clauses_) : std::vector<size_t>();
    const std::vector<step::SortKey> keys = compute_order();
    if (!keys.empty() && limit && !fills && !limits_by) {
      plan_ = add_step(std::move(plan_), step::Sort{.keys = keys, .offset = limit->offset, .limit = limit->limit});
      return;
    }
    if (!keys.empty()) plan_ = add_step(std::move(plan_), step::Sort{.keys = keys});
    if (limits_by) {
      step::LimitBy step{.columns = append_columns(plan_, clauses_.limit_keys), .limit = clauses_.limit_by};
      plan_ = add_step(std::move(plan_), std::move(step));
    }
    if (fills) plan_ = add_step(std::move(plan_), fill_step(clauses_, keys, results, limit.value_or(step::Limit())));
    if (!limit) {
      for (size_t i = 0; clauses_.with_ties && i < keys.size(); ++i) clauses_.slice.ties.push_back(keys[i].column);
      // Sorted by constants, all rows tie.
      if (clauses_.with_ties && keys.empty()) {
        clauses_.slice.ties = append_columns(plan_, std::array{make_constant(0, TypeId::uint8)});
      }
      plan_ = add_step(std::move(plan_), clauses_.slice);
    } else if (limit->offset > 0 || limit->limit != no_limit) {
      plan_ = add_step(std::move(plan_), *limit);
    }
  }

  Plan plan_;
  Clauses clauses_;
  const BindContext& context_;
  size_t subqueries_joined_ = 0;
};

/// What a SELECT without FROM reads.
Relation one_row() {
  return Relation::of(plan_of_rows("system.one", {{.name = "dummy", .type = TypeId::uint8}},
                                   {Batch{.columns = {Vector(Buffer<uint8_t>(1, 0))}, .rows = 1}}));
}

Relation open_from(const sql::Select& select, const Scope& scope) {
  return select.from ? open_relation(*select.from, scope) : one_row();
}

Relation add_joins(Relation relation, const sql::Select& select, const Scope& scope) {
  for (const auto& join : select.joins) {
    if (const auto* array_join = std::get_if<sql::ArrayJoin>(&join)) {
      apply_array_join(relation, *array_join, select, scope);
    } else {
      relation = open_join(std::move(relation), std::get<sql::Join>(join), select, scope);
    }
  }
  return relation;
}

/// The keys, as tuples, of the groups that HAVING keeps. Nothing if the totals are of all rows.
std::optional<RowSet> kept_groups(const Relation& from, const sql::Select& select, const Scope& scope) {
  if (!select.having) return std::nullopt;
  Relation relation = add_joins(from, select, scope);
  Clauses all = bind_clauses(select, relation, scope);
  if (!all.key_sets.empty()) throw unsupported("WITH TOTALS and HAVING with ROLLUP, CUBE or GROUPING SETS");
  if (all.grouping.keys.empty()) return std::nullopt;
  Clauses keys{.columns = {{.name = "keys", .expression = make_call("tuple", all.grouping.keys, scope.bind)}},
               .filters = std::move(all.filters),
               .grouping = std::move(all.grouping),
               .aggregates = true,
               .having = all.having};
  return set_result(StepBuilder(std::move(relation.plan), std::move(keys), scope.bind).build(), scope);
}

}  // namespace

Relation open_source(const sql::Select& select, const Scope& scope) {
  return add_joins(open_from(select, scope), select, scope);
}

Plan build_steps(Plan source, Clauses clauses, const BindContext& context) {
  return StepBuilder(std::move(source), std::move(clauses), context).build();
}

Plan build_results(Plan source, Clauses clauses, const BindContext& context) {
  return StepBuilder(std::move(source), std::move(clauses), context).build_results();
}

Plan plan_upon(Relation from, const sql::Select& select, SelectPart part, const Scope& scope) {
  const std::optional<RowSet> kept = part == SelectPart::totals ? kept_groups(from, select, scope) : std::nullopt;
  Relation relation = add_joins(std::move(from), select, scope);
  Clauses clauses = bind_clauses(select, relation, scope);
  StepBuilder builder(std::move(relation.plan), std::move(clauses), scope.bind);
  return part == SelectPart::totals ? std::move(builder).build_totals(kept) : std::move(builder).build();
}

Plan plan_select(const sql::Select& select, SelectPart part, const Scope& scope) {
  if (is_shard_select(select)) return plan_shard_select(select, scope);
  Relation from = open_from(select, scope);
  if (std::optional<Plan> plan = from.remote ? plan_on_shards(*from.remote, select, part, scope) : std::nullopt)
    return std::move(*plan);
  return plan_upon(std::move(from), select, part, scope);
}

}  // namespace stoa
