#include "functions/aggregate/states.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "functions/aggregate/combinators.h"
#include "functions/aggregate/names.h"
#include "functions/aggregate/per_key.h"
#include "stoa/functions/aggregate_state.h"

namespace stoa {
namespace {

/// Those whose result on results is their result on all the rows.
constexpr std::array<std::string_view, 18> simple_functions{"any",
                                                            "any_respect_nulls",
                                                            "anyLast",
                                                            "anyLast_respect_nulls",
                                                            "min",
                                                            "max",
                                                            "sum",
                                                            "sumWithOverflow",
                                                            "groupBitAnd",
                                                            "groupBitOr",
                                                            "groupBitXor",
                                                            "sumMap",
                                                            "minMap",
                                                            "maxMap",
                                                            "groupArrayArray",
                                                            "groupArrayLastArray",
                                                            "groupUniqArrayArray",
                                                            "groupUniqArrayArrayMap"};

void expect_simple(std::string_view name) {
  if (std::ranges::count(simple_functions, parse_aggregate_name(name).canonical) > 0) return;
  throw Error(ErrorCode::bad_arguments, "{} cannot be the function of a SimpleAggregateFunction. These can: {}", name,
              fmt::format("{}", fmt::join(simple_functions, ", ")));
}

template <typename Change>
std::vector<Type> map_types(std::span<const Type> types, const Change& change) {
  std::vector<Type> changed(types.size());
  std::ranges::transform(types, changed.begin(), change);
  return changed;
}

/// `type` with what `change` makes of the types directly inside it, and without SimpleAggregateFunction.
Type with_children(const Type& type, const std::function<Type(const Type&)>& change) {
  if (type.id() == TypeId::array) return Type::array(change(type.element()));
  if (type.id() == TypeId::map) {
    return Type::map(change(type.element().children()[0]), change(type.element().children()[1]));
  }
  if (type.id() != TypeId::tuple) return type.with_simple_aggregate("");
  return Type::tuple(map_types(type.children(), change), {type.member_names().begin(), type.member_names().end()})
      .with_nullable(type.nullable());
}

Type without_decoration(const Type& type) {
  return with_children(type, without_decoration).with_low_cardinality(false);
}

/// Equal for types that differ only in how their values are shown.
Type essence(const Type& type) {
  Type bare = with_children(type, essence).bare();
  if (bare.id() == TypeId::boolean) bare = TypeId::uint8;
  if (bare.id() == TypeId::datetime) bare = Type::datetime(nullptr);
  if (bare.id() == TypeId::datetime64) bare = Type::datetime64(bare.scale(), nullptr);
  if (bare.id() == TypeId::tuple) bare = Type::tuple({bare.children().begin(), bare.children().end()});
  return bare.with_nullable(type.nullable());
}

/// Equal for calls whose states have the same stored form and meaning. `parameters` is their text.
std::string state_signature(std::string_view function, std::string_view parameters, std::span<const Type> arguments) {
  const AggregateName name = parse_aggregate_name(function);
  arguments = arguments.first(arguments.size() - std::min(arguments.size(), name.conditions));
  const std::string marks =
      std::string(name.distinct ? " distinct" : "") + (name.or_null || name.or_default ? " or" : "");
  const auto all_are = [&](TypeId id) { return std::ranges::count(arguments, id, &Type::id) == std::ssize(arguments); };
  if (name.nesting == bind_over_arrays && !name.distinct && all_are(TypeId::array)) {
    return state_signature(name.nested, parameters, map_types(arguments, std::mem_fn(&Type::element))) + marks;
  }
  const std::string& family = name.definition->state_family;
  std::string text = fmt::format("{}{}", name.definition->name, parameters);
  if (name.nesting != nullptr) {
    text = fmt::format("{}{}", name.canonical, parameters);
  } else if (name.definition->name == "count" && !name.distinct) {
    return text + marks;
  } else if (!family.empty()) {
    text = family;
  }
  for (const Type& argument : arguments) text += ", " + essence(argument).name();
  return text + marks;
}

std::string state_signature(const Type& type) {
  const std::string_view function = type.aggregate();
  const size_t bracket = std::min(function.find('('), function.size());
  return state_signature(function.substr(0, bracket), function.substr(bracket), type.aggregate_arguments());
}

AggregatePtr bind_on_types(std::string_view name, std::span<const ExpressionPtr> parameters,
                           std::span<const Type> types, const BindContext& context) {
  std::vector<ExpressionPtr> columns(types.size());
  for (size_t i = 0; i < types.size(); ++i) columns[i] = make_column(i, without_decoration(types[i]));
  return bind_nested(name, parameters, std::move(columns), context);
}

/// The function that an AggregateFunction or SimpleAggregateFunction type names.
AggregatePtr function_of(const Type& type, const BindContext& context) {
  const auto [name, parameters] = read_parameterized_name(type.aggregate(), context);
  if (type.id() == TypeId::aggregate_state) return bind_on_types(name, parameters, type.aggregate_arguments(), context);
  expect_simple(name);
  AggregatePtr function = bind_on_types(name, parameters, {&type, 1}, context);
  if (essence(function->result_type()) != essence(type)) {
    throw Error(ErrorCode::bad_arguments, "The type in {} must be the one that {} gives, which is {}", type.name(),
                name, function->result_type().name());
  }
  return function;
}

/// The types of the arguments for the function inside -State or -SimpleState. It sees NULL itself, unless -If is
/// outside.
std::vector<Type> passed_types(AggregateBinding& binding) {
  binding.takes_nulls = binding.condition == nullptr;
  return map_types(binding.seen_types(), without_decoration);
}

}  // namespace

AggregatePtr bind_state(std::string_view nested, AggregateBinding& binding) {
  const std::span<const ExpressionPtr> parameters = binding.parameters.arguments();
  std::vector<Type> types = passed_types(binding);
  AggregatePtr function = bind_on_types(nested, parameters, types, binding.call.context());
  // Merged states are states of the function that made them.
  for (constexpr std::string_view merge = "Merge"; nested.ends_with(merge); nested.remove_suffix(merge.size())) {
    const Type state = types[0];
    types.assign(state.aggregate_arguments().begin(), state.aggregate_arguments().end());
  }
  return giving_states(std::move(function),
                       Type::aggregate_state(parameterized_name(nested, parameters), std::move(types)));
}

AggregatePtr bind_merge(std::string_view nested, AggregateBinding& binding) {
  const Call& call = binding.call;
  call.expect_count(1);
  const Type given = call.type(0);
  call.expect(0, given.id() == TypeId::aggregate_state, "an AggregateFunction");
  const std::span<const ExpressionPtr> parameters = binding.parameters.arguments();
  const std::span<const Type> types = given.aggregate_arguments();
  AggregatePtr function = bind_on_types(nested, parameters, types, call.context());
  const Type wanted = Type::aggregate_state(parameterized_name(nested, parameters), {types.begin(), types.end()});
  call.expect(0, have_same_states(given, wanted), fmt::format("a state of {}", wanted.aggregate()));
  return taking_states(std::move(function), given);
}

AggregatePtr bind_simple_state(std::string_view nested, AggregateBinding& binding) {
  expect_simple(nested);
  const std::span<const ExpressionPtr> parameters = binding.parameters.arguments();
  const AggregatePtr function = bind_on_types(nested, parameters, passed_types(binding), binding.call.context());
  return with_result(function, function->result_type().with_simple_aggregate(parameterized_name(nested, parameters)),
                     std::identity());
}

AggregatePtr state_finisher(const Type& type, const BindContext& context) {
  return taking_states(function_of(type, context), type);
}

Type checked_aggregate_types(const Type& type, const BindContext& context) {
  const auto check = [&](const Type& inner) { return checked_aggregate_types(inner, context); };
  if (type.aggregate().empty()) return with_children(type, check);
  std::ignore = function_of(type, context);
  const auto [name, parameters] = read_parameterized_name(type.aggregate(), context);
  const std::string function = parameterized_name(name, parameters);
  if (type.id() != TypeId::aggregate_state) return with_children(type, check).with_simple_aggregate(function);
  return Type::aggregate_state(function, map_types(type.aggregate_arguments(), check));
}

bool have_same_states(const Type& a, const Type& b) {
  return a.id() == TypeId::aggregate_state && b.id() == TypeId::aggregate_state &&
         state_signature(a) == state_signature(b);
}

std::function<Vector(const Vector&)> state_conversion(const Type& from, const Type& to, const BindContext& context) {
  const Type checked = checked_aggregate_types(to, context);
  if (have_same_states(from, checked)) return std::identity();
  if (!from.is_string() || to.id() != TypeId::aggregate_state) {
    throw Error(ErrorCode::cannot_convert_type, "Conversion from {} to {} is not supported", from.name(), to.name());
  }
  // Some damage shows only in the result, and must not get into a table whose merges would then fail.
  return [finisher = state_finisher(to, context)](const Vector& strings) {
    std::ignore = aggregate_each_row(*finisher, {&strings, 1}, strings.size());
    return strings;
  };
}

AggregatePtr make_column_fold(const Type& type, const BindContext& context) {
  if (type.aggregate().empty()) return nullptr;
  if (type.id() == TypeId::aggregate_state) return giving_states(state_finisher(type, context), type);
  return with_result(function_of(type, context), type, std::identity());
}

}  // namespace stoa
