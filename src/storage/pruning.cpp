#include "storage/pruning.h"

#include <algorithm>

#include "stoa/functions/evaluator.h"
#include "storage/skip_index.h"

namespace stoa {
namespace {

constexpr uint8_t yes = Outcomes::may_be_true;
constexpr uint8_t no = Outcomes::may_be_false;
constexpr uint8_t null = Outcomes::may_be_null;

/// Up to this many ranges are looked up in a dictionary. For more, decoding the zones is cheaper.
constexpr size_t most_coded_ranges = 32;

uint8_t negate(uint8_t outcomes) { return (outcomes & null) | ((outcomes & yes) << 1) | ((outcomes & no) >> 1); }

uint8_t conjoin(uint8_t a, uint8_t b) {
  const bool neither_false = (a & (yes | null)) != 0 && (b & (yes | null)) != 0;
  return (a & b & yes) | ((a | b) & no) | (neither_false ? (a | b) & null : 0);
}

uint8_t disjoin(uint8_t a, uint8_t b) { return negate(conjoin(negate(a), negate(b))); }

/// As test_ranges, with SIMD, for the integers from `low` to `high`.
template <typename T>
void test_range(T low, T high, bool exact, std::span<const T> min, const T* max, uint8_t* __restrict outcomes) {
  for (size_t i = 0; i < min.size(); ++i) {
    const auto overlaps = static_cast<uint8_t>((min[i] <= high) & (max[i] >= low));
    const auto inside = static_cast<uint8_t>((min[i] >= low) & (max[i] <= high) & exact);
    outcomes[i] = (overlaps * yes) | (((overlaps & inside) ^ 1) * no);
  }
}

/// The outcomes on each zone's values of being in `ranges`.
template <typename T>
void test_ranges(const AcceptedRanges& accepted, std::span<const T> min, std::span<const T> max, uint8_t* outcomes) {
  const auto ends_before = [](const ValueRange& range, T value) {
    return !range.high.is_null() && (range.high_included ? range.high.as<T>() < value : range.high.as<T>() <= value);
  };
  const auto starts_after = [](const ValueRange& range, T value) {
    return !range.low.is_null() && (range.low_included ? range.low.as<T>() > value : range.low.as<T>() >= value);
  };
  if constexpr (std::is_integral_v<T> && sizeof(T) <= sizeof(uint64_t)) {
    using Limits = std::numeric_limits<T>;
    const ValueRange* only = accepted.ranges.size() == 1 ? accepted.ranges.data() : nullptr;
    if (only != nullptr && !starts_after(*only, Limits::max()) && !ends_before(*only, Limits::min())) {
      const T low = only->low.is_null() ? Limits::min() : only->low.as<T>() + (only->low_included ? 0 : 1);
      const T high = only->high.is_null() ? Limits::max() : only->high.as<T>() - (only->high_included ? 0 : 1);
      return test_range(low, high, accepted.exact, min, max.data(), outcomes);
    }
  }
  for (size_t i = 0; i < min.size(); ++i) {
    const auto range =
        std::ranges::partition_point(accepted.ranges, [&](const ValueRange& r) { return ends_before(r, min[i]); });
    const bool overlaps = range != accepted.ranges.end() && !starts_after(*range, max[i]);
    const bool inside = overlaps && accepted.exact && !starts_after(*range, min[i]) && !ends_before(*range, max[i]);
    outcomes[i] = (overlaps ? yes : 0) | (inside ? 0 : no);
  }
}

AcceptedRanges as_codes(const AcceptedRanges& accepted, const Dictionary& dictionary) {
  AcceptedRanges coded{.exact = accepted.exact};
  for (const ValueRange& range : accepted.ranges) {
    const CodeRange codes = dictionary.find(range);
    if (codes.begin < codes.end) coded.ranges.push_back({.low = codes.begin, .high = codes.end - 1});
  }
  return coded;
}

void test_zones(const AcceptedRanges& accepted, const Zones& zones, uint8_t* outcomes) {
  if (zones.min.is_coded() && accepted.ranges.size() <= most_coded_ranges) {
    test_ranges(as_codes(accepted, zones.min.dictionary()), zones.min.codes(), zones.max.codes(), outcomes);
  } else {
    const Vector min = zones.min.flatten();
    const Vector max = zones.max.flatten();
    visit_scalar(min.physical(),
                 [&]<typename T>() { test_ranges(accepted, min.values<T>(), max.values<T>(), outcomes); });
  }
  const std::span<const uint8_t> all_contents = zones.contents.values<uint8_t>();
  std::transform(all_contents.begin(), all_contents.end(), outcomes, outcomes, [](uint8_t contents, uint8_t outcome) {
    const auto if_has = [&](uint8_t bit, uint8_t bits) -> uint8_t { return (contents & bit) != 0 ? bits : 0; };
    return (outcome & if_has(Zones::has_value, Outcomes::unknown)) | if_has(Zones::has_null, null) |
           if_has(Zones::has_nan, Outcomes::unknown);
  });
}

void test_nulls(const Zones& zones, uint8_t if_null, uint8_t* outcomes) {
  for (const uint8_t contents : zones.contents.values<uint8_t>()) {
    *outcomes =
        ((contents & Zones::has_null) != 0 ? if_null : 0) | ((contents & Zones::has_value) != 0 ? negate(if_null) : 0);
    // What a function makes of NaN is not known.
    if ((contents & Zones::has_nan) != 0) *outcomes = yes | no;
    ++outcomes;
  }
}

/// For each zone, which way `function` goes over it. Asking once for all is mostly enough.
std::vector<Monotonicity> directions_of(const BoundFunction& function, const Zones& zones) {
  return visit_number(zones.min.physical(), [&]<typename T>() {
    const std::span<const T> min = zones.min.values<T>();
    const std::span<const T> max = zones.max.values<T>();
    std::vector directions(min.size(), function.monotonicity(std::ranges::min(min), std::ranges::max(max)));
    for (size_t i = 0; i < min.size(); ++i) {
      if (directions[i] == Monotonicity::unknown) directions[i] = function.monotonicity(min[i], max[i]);
    }
    return directions;
  });
}

/// The zones of `call`, given those of its one variable argument. Where it is not monotonic they count as having a NaN.
std::optional<Zones> map_zones(const Expression& call, const ExpressionPtr& variable, const Zones& zones) {
  if (!is_number(zones.min.physical()) || !is_scalar(call.type.physical())) return std::nullopt;
  const std::vector<Monotonicity> directions = directions_of(*call.function, zones);
  const size_t count = directions.size();
  if (std::cmp_equal(std::ranges::count(directions, Monotonicity::unknown), count)) return std::nullopt;

  Buffer<uint8_t> contents(zones.contents.values<uint8_t>());
  Buffer<uint32_t> lows(count);
  Buffer<uint32_t> highs(count);
  for (uint32_t i = 0; i < count; ++i) {
    if (directions[i] == Monotonicity::unknown) contents[i] |= Zones::has_nan;
    lows[i] = directions[i] == Monotonicity::falling ? count + i : i;
    highs[i] = directions[i] == Monotonicity::falling ? i : count + i;
  }
  const auto apply = [&](const Vector& values) {
    std::vector<Vector> arguments;
    for (const ExpressionPtr& argument : call.arguments) {
      arguments.push_back(argument == variable ? values
                                               : Vector::constant(argument->type, argument->value, values.size()));
    }
    return call.function->execute(arguments, values.size()).flatten();
  };
  try {
    const Vector ends = apply(Vector::concat(std::array{zones.min, zones.max}));
    return Zones{.min = ends.take(lows), .max = ends.take(highs), .contents = Vector(std::move(contents))};
  } catch (const Error&) {
    return std::nullopt;  // If the query comes to the value that failed, it fails then.
  }
}

std::optional<size_t> place_in(const SkipIndex& index, const Expression& expression) {
  const auto found = std::ranges::find_if(
      index.expressions, [&](const ExpressionPtr& indexed) { return same_expression(*indexed, expression); });
  return found == index.expressions.end() ? std::nullopt : std::optional<size_t>(found - index.expressions.begin());
}

/// `condition` on the members of a set index's tuples; null if it needs more than those, or may not see any row.
ExpressionPtr on_set(const Expression& condition, const SkipIndex& index) {
  const auto copy = std::make_shared<const Expression>(condition);
  if (condition.can_fail || !condition.is_deterministic || !follows_from(copy, index.expressions)) return nullptr;
  return rewrite(copy, [&](const ExpressionPtr& node) {
    const std::optional<size_t> place = place_in(index, *node);
    return place ? make_column(*place, node->type) : nullptr;
  });
}

void test_sets(const Expression& condition, const SkipIndex& index, const GroupReader& group,
               std::span<uint8_t> outcomes) {
  const ExpressionPtr test = on_set(condition, index);
  const std::optional<Vector> sets = test ? index_sets(index, group) : std::nullopt;
  if (!sets || sets->elements().size() == 0) return;
  const Vector& tuples = sets->elements();
  const Vector results =
      Evaluator({test})
          .evaluate({.columns = {tuples.children().begin(), tuples.children().end()}, .rows = tuples.size()})
          .columns[0];
  const Selection passed = Selection::where(results);
  const std::span<const uint32_t> offsets = sets->offsets();
  for (size_t granule = 0; granule < outcomes.size(); ++granule) {
    uint8_t seen = 0;
    for (uint32_t row = offsets[granule]; row < offsets[granule + 1]; ++row) {
      const uint8_t otherwise = results.is_null(row) ? null : no;
      seen |= ((passed.words()[row / 64] >> (row % 64)) & 1) != 0 ? yes : otherwise;
    }
    if (seen != 0) outcomes[granule] = seen;
  }
}

}  // namespace

Pruner::Pruner(const PartLayout& layout, const ScanShortcuts& shortcuts)
    : usable_columns_(layout.columns.size(), shortcuts.min_max), keys_(computed_keys(layout)) {
  const auto allowed = [&](const ExpressionPtr& key) {
    return (shortcuts.primary_key && std::ranges::count(layout.sorting_key, key) > 0) ||
           (shortcuts.partition_key && std::ranges::count(layout.partition_key, key) > 0);
  };
  for (const auto* key : {&layout.sorting_key, &layout.partition_key}) {
    for (const ExpressionPtr& part : *key) {
      for (const size_t column : used_columns(*part)) {
        usable_columns_[column] = usable_columns_[column] || allowed(part);
      }
    }
  }
  std::ranges::replace_if(keys_, std::not_fn(allowed), nullptr);
  for (size_t place = 0; place < layout.indexes.size(); ++place) {
    if (((shortcuts.skip_indexes >> place) & 1) == 0) continue;
    const SkipIndex& index = *indexes_.emplace_back(&layout.indexes[place]);
    for (const ExpressionPtr& expression : index.expressions) {
      if (index.kind == SkipIndex::Kind::minmax && expression->kind == Expression::Kind::column)
        usable_columns_[expression->column] = true;
    }
  }
}

std::optional<Zones> Pruner::zones_of(const Expression& expression, const GroupReader& group) const {
  if (expression.kind == Expression::Kind::column) {
    return may_use_column(expression.column) ? group.column_zones(expression.column) : std::nullopt;
  }
  if (expression.kind != Expression::Kind::call) return std::nullopt;
  for (size_t i = 0; i < keys_.size(); ++i) {
    if (keys_[i] && same_expression(*keys_[i], expression)) return group.key_zones(i, expression.type);
  }
  for (const SkipIndex* index : indexes_) {
    const std::optional<size_t> place =
        index->kind == SkipIndex::Kind::minmax ? place_in(*index, expression) : std::nullopt;
    if (auto zones = place ? index_zones(*index, *place, group) : std::nullopt) return zones;
  }
  const ExpressionPtr* variable = only_variable_argument(expression);
  const std::optional<Zones> inner = variable == nullptr ? std::nullopt : zones_of(**variable, group);
  return inner ? map_zones(expression, *variable, *inner) : std::nullopt;
}

bool Pruner::has_zones(const Expression& expression) const {
  if (expression.kind != Expression::Kind::call)
    return expression.kind == Expression::Kind::column && may_use_column(expression.column);
  const auto is_same = [&](const ExpressionPtr& key) { return key && same_expression(*key, expression); };
  const auto covers = [&](const SkipIndex* index) {
    return index->kind == SkipIndex::Kind::minmax && place_in(*index, expression);
  };
  if (std::ranges::any_of(keys_, is_same) || std::ranges::any_of(indexes_, covers)) return true;
  const ExpressionPtr* variable = only_variable_argument(expression);
  if (variable == nullptr || !is_number((*variable)->type.physical()) || !has_zones(**variable)) return false;
  // Whether it keeps the order may depend on the values, but one that never does says so of any.
  const Value any = Value::default_of((*variable)->type.bare());
  return expression.function->monotonicity(any, any) != Monotonicity::unknown;
}

bool Pruner::can_judge(const Expression& condition) const {
  if (condition.kind != Expression::Kind::call) return false;
  const auto by_index = [&](const SkipIndex* index) {
    if (index->kind == SkipIndex::Kind::set) return on_set(condition, *index) != nullptr;
    return index->kind != SkipIndex::Kind::minmax &&
           std::ranges::any_of(index->expressions, [&](const ExpressionPtr& indexed) {
             return needed_terms(*index, *indexed, condition).has_value();
           });
  };
  if (std::ranges::any_of(indexes_, by_index)) return true;
  const LogicalRole role = condition.function->logical_role();
  const auto can = [&](const ExpressionPtr& operand) { return can_judge(*operand); };
  if (role == LogicalRole::conjunction || role == LogicalRole::negation)
    return std::ranges::any_of(condition.arguments, can);
  if (role == LogicalRole::disjunction) return std::ranges::all_of(condition.arguments, can);
  const ExpressionPtr* variable = only_variable_argument(condition);
  return variable != nullptr && (role != LogicalRole::none || condition.function->accepted_ranges() != nullptr) &&
         has_zones(**variable);
}

Buffer<uint8_t> Pruner::outcomes(const Expression& condition, const GroupReader& group) const {
  Buffer<uint8_t> result = outcomes_by_zones(condition, group);
  for (const SkipIndex* index : indexes_) {
    if (index->kind == SkipIndex::Kind::set) {
      test_sets(condition, *index, group, result);
      continue;
    }
    for (size_t place = 0; index->kind != SkipIndex::Kind::minmax && place < index->expressions.size(); ++place) {
      if (const auto needed = needed_terms(*index, *index->expressions[place], condition))
        test_filters(*index, place, *needed, group, yes, result);
    }
  }
  return result;
}

Buffer<uint8_t> Pruner::outcomes_by_zones(const Expression& condition, const GroupReader& group) const {
  Buffer<uint8_t> result(group.granules(), Outcomes::unknown);
  if (condition.kind != Expression::Kind::call) return result;

  const LogicalRole role = condition.function->logical_role();
  if (role == LogicalRole::conjunction || role == LogicalRole::disjunction) {
    const auto join = role == LogicalRole::conjunction ? conjoin : disjoin;
    std::ranges::fill(result, role == LogicalRole::conjunction ? yes : no);
    for (const ExpressionPtr& operand : condition.arguments) {
      std::ranges::transform(result, outcomes(*operand, group), result.begin(), join);
    }
    return result;
  }
  const ExpressionPtr* variable = only_variable_argument(condition);
  if (variable == nullptr) return result;
  if (role == LogicalRole::negation) {
    std::ranges::transform(outcomes(**variable, group), result.begin(), negate);
    return result;
  }
  const AcceptedRanges* accepted = condition.function->accepted_ranges();
  const std::optional<Zones> zones =
      accepted != nullptr || role != LogicalRole::none ? zones_of(**variable, group) : std::nullopt;
  if (zones && role != LogicalRole::none) {
    test_nulls(*zones, role == LogicalRole::is_null ? yes : no, result.data());
  } else if (zones) {
    test_zones(*accepted, *zones, result.data());
  }
  return result;
}

Buffer<uint8_t> Pruner::outcomes(const ColumnHint& hint, const GroupReader& group) const {
  Buffer<uint8_t> result(group.granules(), Outcomes::unknown);
  if (const auto zones = may_use_column(hint.column) ? group.column_zones(hint.column) : std::nullopt) {
    test_zones(hint.values, *zones, result.data());
  }
  return result;
}

}  // namespace stoa
