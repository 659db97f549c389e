#include <algorithm>
#include <optional>

#include "functions/aggregate/binding.h"
#include "functions/aggregate/combinators.h"
#include "functions/aggregate/nesting.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

/// A function's name taken apart.
struct AggregateName {
  /// Either a function, or a combinator that binds the function `nested`, with combinators of its own, inside it.
  const AggregateDefinition* definition = nullptr;
  NestingBinder nesting = nullptr;
  std::string_view nested;

  bool distinct = false;
  bool or_null = false;
  bool or_default = false;

  /// How many -If there are: each has an argument.
  size_t conditions = 0;

  /// Whether -OrNull or -OrDefault comes after -If, and so counts the rows that fail the condition too.
  bool fills_outside_condition = false;

  [[nodiscard]] bool null_if_empty() const { return definition == nullptr || definition->null_if_empty; }
};

const AggregateDefinition* find_definition(std::string_view name) {
  const auto matches = [&](std::string_view other) { return equals_ignoring_case(name, other); };
  for (const AggregateDefinition& definition : aggregate_functions()) {
    if (matches(definition.name) || std::ranges::any_of(definition.aliases, matches)) return &definition;
  }
  return nullptr;
}

std::optional<AggregateName> parse_name(std::string_view name) {
  constexpr size_t longest_name = 200;
  if (name.size() > longest_name) return std::nullopt;
  const auto strip = [&](std::string_view suffix) {
    const bool found = name.ends_with(suffix);
    if (found) name.remove_suffix(suffix.size());
    return found;
  };
  AggregateName parsed;
  while (parsed.nesting == nullptr && (parsed.definition = find_definition(name)) == nullptr) {
    if (strip("If")) {
      ++parsed.conditions;
      parsed.fills_outside_condition = parsed.or_null || parsed.or_default;
    } else if (strip("Distinct")) {
      parsed.distinct = true;
    } else if (strip("OrNull")) {
      parsed.or_null = true;
    } else if (strip("OrDefault")) {
      parsed.or_default = true;
    } else if (strip("Array")) {
      parsed.nesting = bind_over_arrays;
    } else if (strip("Map")) {
      parsed.nesting = bind_over_maps;
    } else if (strip("ForEach")) {
      parsed.nesting = bind_for_each;
    } else {
      return std::nullopt;
    }
  }
  parsed.nested = name;
  if (parsed.nesting != nullptr && !parse_name(name)) return std::nullopt;
  return parsed;
}

std::string full_name(std::string_view name, std::span<const ExpressionPtr> parameters) {
  std::string text(name);
  for (size_t i = 0; i < parameters.size(); ++i) text += (i == 0 ? "(" : ", ") + to_string(*parameters[i]);
  return parameters.empty() ? text : text + ")";
}

void check_parameters(const AggregateDefinition& definition, const Call& parameters) {
  if (parameters.size() > 0 && !definition.takes_parameters) {
    throw Error(ErrorCode::aggregate_function_doesnt_allow_parameters, "Aggregate function {} cannot have parameters",
                definition.name);
  }
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (parameters.is_constant(i)) continue;
    throw Error(ErrorCode::parameters_to_aggregate_functions_must_be_literals,
                "Parameter {} of aggregate function {} must be a constant", i + 1, definition.name);
  }
}

/// Moves the last argument into the condition.
void take_condition(AggregateBinding& binding) {
  Call& call = binding.call;
  call.expect_count(1, SIZE_MAX);
  const size_t last = call.size() - 1;
  expect_condition(call, last);
  call.convert(last, TypeId::uint8);
  ExpressionPtr condition = call.argument(last);
  call.arguments().pop_back();
  if (condition->type.nullable()) condition = call.call("ifNull", {condition, make_constant(0, TypeId::uint8)});
  binding.require(std::move(condition));
}

bool has_nullable(std::span<const ExpressionPtr> arguments) {
  return std::ranges::any_of(arguments, [](const ExpressionPtr& argument) { return argument->type.nullable(); });
}

/// Binds the named function; or one that gives NULL, if there is nothing but NULL to aggregate.
AggregatePtr bind_function(const AggregateName& name, AggregateBinding& binding) {
  if (name.definition != nullptr) check_parameters(*name.definition, binding.parameters);
  std::vector<ExpressionPtr>& arguments = binding.call.arguments();
  const auto null =
      std::ranges::find(arguments, TypeId::nothing, [](const ExpressionPtr& argument) { return argument->type.id(); });
  if (name.null_if_empty() && null != arguments.end()) {
    arguments = {*null};
    return bind_as("any", binding);
  }
  return name.definition != nullptr ? name.definition->bind(binding) : name.nesting(name.nested, binding);
}

AggregatePtr with_combinators(AggregatePtr function, const AggregateName& name, AggregateBinding& binding) {
  const bool has_nulls = has_nullable(binding.call.arguments());
  const Type type = function->result_type();
  const bool may_be_null = is_scalar(type.physical());
  if (has_nulls && name.null_if_empty() && may_be_null) {
    function = default_if_empty(std::move(function), type.with_nullable());
  }
  const auto fill = [&] {
    if (!binding.notes_emptiness) return;
    const Type filled = name.or_null && may_be_null ? type.with_nullable() : function->result_type();
    function = default_if_empty(std::move(function), filled);
  };
  // As in ClickHouse, sumIfOrNull is NULL where no row passes, but countIfOrNull is 0.
  const bool fills_last = name.fills_outside_condition && !(name.or_null && name.null_if_empty());
  if (!fills_last) fill();
  if (has_nulls || binding.condition) function = skip_rows(std::move(function), binding.condition != nullptr);
  if (fills_last) fill();
  return function;
}

}  // namespace

void AggregateBinding::require(ExpressionPtr also) {
  condition = condition ? call.call("and", {condition, std::move(also)}) : std::move(also);
}

AggregatePtr bind_as(std::string_view name, AggregateBinding& binding) { return find_definition(name)->bind(binding); }

size_t size_limit(const Call& parameters, size_t index) {
  const int64_t limit = parameters.constant_integer(index);
  if (limit <= 0) throw Error(ErrorCode::bad_arguments, "The size limit of {} must be positive", parameters.name());
  return limit;
}

void expect_condition(const Call& call, size_t index) {
  call.expect(index, call.type(index).physical() == Physical::u8, "a UInt8 condition");
}

std::span<const AggregateDefinition> aggregate_functions() {
  static const AggregateList all = [] {
    AggregateList list;
    register_sums(list);
    register_choices(list);
    register_uniques(list);
    register_quantiles(list);
    register_group_arrays(list);
    register_bit_folds(list);
    register_bounded_arrays(list);
    register_event_sequences(list);
    register_keyed_arrays(list);
    register_statistics(list);
    register_top_values(list);
    return list;
  }();
  return all;
}

bool is_aggregate_function(std::string_view name) { return parse_name(name).has_value(); }

AggregateCall make_aggregate(std::string_view name, std::span<const ExpressionPtr> parameters,
                             std::vector<ExpressionPtr> arguments, const BindContext& context) {
  const std::optional<AggregateName> parsed = parse_name(name);
  if (!parsed) throw Error(ErrorCode::unknown_aggregate_function, "Unknown aggregate function `{}`", name);
  AggregateBinding binding{
      .call = Call(name, std::move(arguments), NullHandling::propagate, context),
      .parameters = Call(name, {parameters.begin(), parameters.end()}, NullHandling::propagate, context),
      .distinct = parsed->distinct,
      .notes_emptiness = parsed->or_null || parsed->or_default};
  for (size_t i = 0; i < parsed->conditions; ++i) take_condition(binding);

  AggregatePtr function = bind_function(*parsed, binding);
  AggregateCall bound{.name = full_name(name, parameters),
                      .function = with_combinators(std::move(function), *parsed, binding),
                      .arguments = std::move(binding.call.arguments()),
                      .distinct = binding.distinct};
  if (binding.condition) {
    // Rows must not be distinct only in how their condition says yes.
    const ExpressionPtr zero = make_constant(0, TypeId::uint8);
    bound.arguments.push_back(bound.distinct ? make_call("notEquals", {binding.condition, zero}, context)
                                             : binding.condition);
  }
  return bound;
}

}  // namespace stoa
