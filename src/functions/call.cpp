#include "functions/call.h"

#include <algorithm>

#include "functions/kernel_function.h"
#include "functions/packed_calls.h"
#include "stoa/base/time_zone.h"
#include "stoa/columns/packed.h"

namespace stoa {
namespace {

bool is_variable(const ExpressionPtr& expression) { return expression->kind != Expression::Kind::constant; }

/// A Value takes many times the room of an element in a vector, and no limit counts it.
constexpr size_t most_folded_array_bytes = size_t{4} << 20;

/// Null for a result that is better left a call.
ExpressionPtr fold(const Expression& call) {
  std::vector<Vector> inputs;
  for (size_t i = 0; i < std::min(call.arguments.size(), call.function->input_count()); ++i) {
    inputs.push_back(Vector::constant(call.arguments[i]->type, call.arguments[i]->value, 1));
  }
  const Vector result = call.function->execute(inputs, 1);
  // What is only a large constant in another form, such as a cast of it, stays a constant.
  size_t most_bytes = most_folded_array_bytes;
  for (const Vector& input : inputs) most_bytes += 32 * input.byte_size();
  if (!is_scalar(result.physical()) && result.byte_size() > most_bytes) return nullptr;
  return make_constant(result.value(0), call.type);
}

}  // namespace

bool fits_low_cardinality(const Type& type) {
  return is_scalar(type.physical()) && !type.is_decimal() && !type.is_enum() && type.id() != TypeId::datetime64 &&
         type.id() != TypeId::nothing && type.id() != TypeId::aggregate_state && !is_packed(type);
}

Kernel identity_kernel(Type type) {
  return {.type = std::move(type),
          .run = [](Arguments arguments, size_t) { return arguments[0]; },
          .input_count = 1,
          .takes_codes = true,
          .monotonicity = always_rising};
}

Type Call::type(size_t index) const {
  const Type& full = argument(index)->type;
  return nulls_ == NullHandling::propagate ? full.bare() : full.with_low_cardinality(false);
}

std::vector<Type> Call::types() const {
  std::vector<Type> result;
  result.reserve(size());
  for (size_t i = 0; i < size(); ++i) result.push_back(type(i));
  return result;
}

void Call::expect_count(size_t least, size_t most) const {
  if (size() >= least && size() <= most) return;
  std::string wanted = std::to_string(least);
  if (most != least) wanted += most == SIZE_MAX ? " or more" : fmt::format(" to {}", most);
  throw Error(ErrorCode::number_of_arguments_doesnt_match,
              "Number of arguments for function {} doesn't match: passed {}, should be {}", name_, size(), wanted);
}

void Call::expect(size_t index, bool holds, std::string_view wanted) const {
  if (!holds) reject(index, wanted);
}

void Call::reject(size_t index, std::string_view wanted) const {
  throw Error(ErrorCode::illegal_type_of_argument, "Illegal type {} of argument {} of function {}: it must be {}",
              argument(index)->type.name(), index + 1, name_, wanted);
}

const Value& Call::constant(size_t index) const {
  if (!is_constant(index)) {
    throw Error(ErrorCode::illegal_column, "Argument {} of function {} must be a constant", index + 1, name_);
  }
  return argument(index)->value;
}

const std::string& Call::constant_string(size_t index) const {
  expect(index, type(index).is_string() && !constant(index).is_null(), "a constant string");
  return constant(index).text();
}

int64_t Call::constant_integer(size_t index) const {
  expect(index, type(index).is_integer() && !constant(index).is_null(), "a constant integer");
  return static_cast<int64_t>(std::clamp<Int128>(constant(index).as<Int128>(), INT64_MIN, INT64_MAX));
}

void Call::convert(size_t index, const Type& type) {
  const Type& own = argument(index)->type;
  const Type wanted =
      type.with_nullable(type.nullable() || own.nullable())
          .with_low_cardinality(own.low_cardinality() && is_scalar(type.physical()) && !is_packed(type));
  arguments_[index] = cast(arguments_[index], wanted);
}

ExpressionPtr Call::call(std::string_view name, std::vector<ExpressionPtr> arguments) const {
  return make_call(name, std::move(arguments), context_);
}

ExpressionPtr Call::cast(ExpressionPtr expression, const Type& type) const {
  return make_conversion(std::move(expression), type, Conversion::cast, context_);
}

const TimeZone* Call::named_zone(size_t index) const {
  if (index < size() && !constant_string(index).empty()) return &TimeZone::named(constant_string(index));
  return size() > 0 ? argument(0)->type.zone() : nullptr;
}

const TimeZone& Call::zone(size_t index) {
  const TimeZone* named = named_zone(index);
  return named != nullptr ? *named : session_zone();
}

const TimeZone& Call::session_zone() {
  used_zone_ = &context_.zone;
  return context_.zone;
}

Type Call::result_type(const Kernel& kernel) const {
  Type result = kernel.type;
  const std::span inputs = std::span(arguments_).first(std::min(size(), kernel.input_count));
  const auto any_input = [&](bool (Type::*flag)() const) {
    return std::ranges::any_of(inputs, [&](const ExpressionPtr& input) { return (input->type.*flag)(); });
  };
  if (nulls_ == NullHandling::propagate && any_input(&Type::nullable)) result = result.with_nullable();
  const auto variable = std::ranges::find_if(inputs, is_variable);
  const bool from_low_cardinality =
      variable == inputs.end() ? any_input(&Type::low_cardinality)
                               : (*variable)->type.low_cardinality() && std::ranges::count_if(inputs, is_variable) == 1;
  if (kernel.keeps_low_cardinality && from_low_cardinality && fits_low_cardinality(result)) {
    result = result.with_low_cardinality();
  }
  return result;
}

ExpressionPtr Call::bind(const Binder& binder) && {
  if (nulls_ == NullHandling::propagate) {
    for (const ExpressionPtr& argument : arguments_) {
      // An arrayJoin still decides how many rows there are.
      if (argument->type.id() == TypeId::nothing && !argument->is_deterministic) return argument;
      if (argument->type.id() == TypeId::nothing) {
        return make_constant(Value::default_of(argument->type), argument->type);
      }
    }
  }
  Binding binding = binder(*this);
  if (auto* expression = std::get_if<ExpressionPtr>(&binding)) return std::move(*expression);

  auto& kernel = std::get<Kernel>(binding);
  const Type type = result_type(kernel);
  const bool is_foldable = kernel.is_deterministic && std::ranges::none_of(arguments_, is_variable);
  Expression call{.kind = Expression::Kind::call,
                  .type = type,
                  .name = std::move(name_),
                  .function = make_kernel_function(std::move(kernel), type, nulls_),
                  .arguments = std::move(arguments_),
                  .zone = used_zone_};
  const ExpressionPtr folded = is_foldable ? fold(call) : nullptr;
  return folded ? folded : seal_call(std::move(call));
}

ExpressionPtr make_call(std::string_view name, std::vector<ExpressionPtr> arguments, const BindContext& context) {
  const FunctionDefinition& definition = FunctionRegistry::instance().get(name);
  if (ExpressionPtr special = bind_packed_call(definition, arguments, context)) return special;
  try {
    return Call(definition.name, arguments, definition.nulls, context).bind(definition.kernel);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::no_common_type) throw;
    auto variants = with_common_variant(definition.name, std::move(arguments), context);
    if (!variants) throw;
    return Call(definition.name, *std::move(variants), definition.nulls, context).bind(definition.kernel);
  }
}

}  // namespace stoa
