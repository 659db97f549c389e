#include <algorithm>

#include "functions/aggregate/binding.h"
#include "functions/aggregate/combinators.h"
#include "functions/aggregate/distinct_rows.h"
#include "functions/aggregate/names.h"

namespace stoa {
namespace {

std::string full_name(std::string_view name, std::span<const ExpressionPtr> parameters) {
  std::string text(name);
  for (size_t i = 0; i < parameters.size(); ++i) text += (i == 0 ? "(" : ", ") + to_string(*parameters[i]);
  return parameters.empty() ? text : text + ")";
}

void check_parameters(const AggregateName& name, const Call& parameters) {
  const AggregateDefinition& definition = *name.definition;
  if (parameters.size() > 0 && name.nesting == nullptr && !definition.takes_parameters) {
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
  check_parameters(name, binding.parameters);
  std::vector<ExpressionPtr>& arguments = binding.call.arguments();
  const auto null =
      std::ranges::find(arguments, TypeId::nothing, [](const ExpressionPtr& argument) { return argument->type.id(); });
  if (name.definition->null_if_empty && null != arguments.end()) {
    arguments = {*null};
    return bind_as("any", binding);
  }
  return name.nesting == nullptr ? name.definition->bind(binding) : name.nesting(name.nested, binding);
}

AggregatePtr with_combinators(AggregatePtr function, const AggregateName& name, AggregateBinding& binding) {
  const bool has_nulls = !binding.takes_nulls && has_nullable(binding.call.arguments());
  const Type type = function->result_type();
  const bool may_be_null = is_scalar(type.physical()) && type.id() != TypeId::aggregate_state;
  if (has_nulls && name.definition->null_if_empty && may_be_null) {
    function = default_if_empty(std::move(function), type.with_nullable());
  }
  const auto fill = [&] {
    if (!binding.notes_emptiness) return;
    const Type filled = name.or_null && may_be_null ? type.with_nullable() : function->result_type();
    function = default_if_empty(std::move(function), filled);
  };
  // As in ClickHouse, sumIfOrNull is NULL where no row passes, but countIfOrNull is 0.
  const bool fills_last = name.fills_outside_condition && !(name.or_null && name.definition->null_if_empty);
  if (!fills_last) fill();
  if (has_nulls || binding.condition) function = skip_rows(std::move(function), binding.condition != nullptr);
  if (fills_last) fill();
  return function;
}

enum class Repeats : uint8_t { dropped_by_caller, dropped_in_state };

AggregateCall bind_call(std::string_view name, std::span<const ExpressionPtr> parameters,
                        std::vector<ExpressionPtr> arguments, const BindContext& context, Repeats repeats) {
  const AggregateName parsed = parse_aggregate_name(name);
  AggregateBinding binding{
      .call = Call(name, std::move(arguments), NullHandling::propagate, context),
      .parameters = Call(name, {parameters.begin(), parameters.end()}, NullHandling::propagate, context),
      .distinct = parsed.distinct,
      .notes_emptiness = parsed.or_null || parsed.or_default};
  for (size_t i = 0; i < parsed.conditions; ++i) take_condition(binding);

  AggregatePtr function = bind_function(parsed, binding);
  if (binding.distinct) binding.call.expect_count(1, SIZE_MAX);
  if (repeats == Repeats::dropped_in_state && std::exchange(binding.distinct, false)) {
    function = over_distinct_rows(binding.counts_distinct ? nullptr : std::move(function), binding.seen_types(),
                                  binding.most_distinct);
  }
  AggregateCall bound{.name = full_name(name, parameters),
                      .function = with_combinators(std::move(function), parsed, binding),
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

}  // namespace

std::vector<Type> AggregateBinding::seen_types() const {
  std::vector<Type> types = call.types();
  for (size_t i = 0; takes_nulls && i < types.size(); ++i)
    types[i] = types[i].with_nullable(call.argument(i)->type.nullable());
  return types;
}

void AggregateBinding::require(ExpressionPtr also) {
  condition = condition ? call.call("and", {condition, std::move(also)}) : std::move(also);
}

AggregatePtr bind_as(std::string_view name, AggregateBinding& binding) {
  return parse_aggregate_name(name).definition->bind(binding);
}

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
    register_frequencies(list);
    register_histogram(list);
    register_series(list);
    register_json_shapes(list);
    return list;
  }();
  return all;
}

AggregateCall make_aggregate(std::string_view name, std::span<const ExpressionPtr> parameters,
                             std::vector<ExpressionPtr> arguments, const BindContext& context) {
  return bind_call(name, parameters, std::move(arguments), context, Repeats::dropped_by_caller);
}

AggregatePtr bind_nested(std::string_view name, std::span<const ExpressionPtr> parameters,
                         std::vector<ExpressionPtr> arguments, const BindContext& context) {
  AggregateCall call = bind_call(name, parameters, std::move(arguments), context, Repeats::dropped_in_state);
  return with_arguments(call.function, std::move(call.arguments));
}

}  // namespace stoa
