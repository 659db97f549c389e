#include "functions/packed_calls.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "functions/vector_tools.h"
#include "stoa/base/settings.h"
#include "stoa/base/text.h"
#include "stoa/columns/packed.h"
#include "stoa/functions/evaluator.h"
#include "stoa/functions/subcolumn.h"

namespace stoa {
namespace {

using Expressions = std::vector<ExpressionPtr>;

/// Binds while the query runs, as only the data tells which types there are.
class LateBinder {
 public:
  LateBinder(Call& call, size_t index, Type type, Rebind rebind)
      : settings_(call.settings()),
        context_{
            .settings = settings_, .zone = call.session_zone(), .database = call.database(), .now_ns = call.now_ns()},
        index_(index),
        type_(std::move(type)),
        rebind_(std::move(rebind)) {
    for (size_t i = 0; i < call.size(); ++i) {
      arguments_.push_back(call.is_constant(i) ? call.argument(i) : make_column(i, call.argument(i)->type));
    }
  }

  Vector run(Arguments arguments) {
    const TypeGroups groups(arguments[index_]);
    std::vector<Buffer<uint32_t>> rows(groups.size());
    for (uint32_t row = 0; const TypeGroups::Place place : groups.places()) {
      if (place.group != TypeGroups::no_group) rows[place.group].push_back(row);
      ++row;
    }
    std::vector<Vector> results;
    results.reserve(groups.size());
    for (size_t group = 0; group < groups.size(); ++group) {
      Batch batch{.columns = std::vector<Vector>(arguments.size()), .rows = rows[group].size()};
      for (size_t i = 0; i < arguments.size(); ++i) {
        batch.columns[i] = i == index_ ? groups.values(group) : arguments[i].take(rows[group]);
      }
      results.push_back(evaluator_for(groups.type(group)).evaluate(batch).columns[0]);
    }
    return interleave(type_, std::move(results), groups.places());
  }

 private:
  const Evaluator& evaluator_for(const Type& type) {
    const std::lock_guard lock(mutex_);
    const std::string name = type.name();
    if (const auto found = evaluators_.find(name); found != evaluators_.end()) return found->second;
    Expressions arguments = arguments_;
    arguments[index_] = make_column(index_, type);
    return evaluators_.emplace(name, Evaluator({rebind_(std::move(arguments), context_)})).first->second;
  }

  Settings settings_;
  BindContext context_;
  size_t index_;
  Type type_;
  Rebind rebind_;
  Expressions arguments_;
  std::mutex mutex_;
  std::map<std::string, Evaluator> evaluators_;
};

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

bool is_tagged_argument(const ExpressionPtr& argument) { return is_tagged(argument->type); }

/// As toInt32, which is a cast.
bool is_conversion(std::string_view name) {
  if (!name.starts_with("to")) return false;
  const std::string_view family = name.substr(2, name.find_last_not_of("0123456789") - 1);
  return is_one_of(family, {"UInt", "Int", "Float", "Decimal", "Date", "DateTime", "String", "Bool", "UUID", "IPv"});
}

/// The types that stand in for those of a Dynamic, to see whether a function's result depends on them.
std::span<const Type> sample_types() {
  static const std::vector<Type> samples = {TypeId::string,
                                            TypeId::uint8,
                                            TypeId::int64,
                                            TypeId::float64,
                                            Type::decimal(18, 2),
                                            TypeId::date,
                                            TypeId::datetime,
                                            Type::array(TypeId::int64),
                                            Type::array(TypeId::string)};
  return samples;
}

/// Nullable(T) if every type that the function takes gives T, and else a type that holds all results.
Type result_type(const std::string& name, const Expressions& arguments, size_t index, const BindContext& context) {
  const Type& tagged = arguments[index]->type;
  const bool all_known = tagged.id() == TypeId::variant && std::ranges::count_if(arguments, is_tagged_argument) == 1;
  std::vector<Type> results;
  std::optional<Error> failure;
  for (const Type& sample : all_known ? tagged.alternatives() : sample_types()) {
    Expressions typed = arguments;
    for (size_t i = 0; i < typed.size(); ++i) {
      if (is_tagged_argument(typed[i])) typed[i] = make_column(i, sample);
    }
    try {
      results.push_back(make_call(name, std::move(typed), context)->type.bare());
    } catch (const Error& error) {
      if (error.code() == ErrorCode::number_of_arguments_doesnt_match) throw;
      failure = error;
    }
  }
  if (results.empty() && all_known) throw Error(*failure);
  if (results.empty()) return TypeId::dynamic;
  const Type& first = results[0];
  const bool is_fixed = std::ranges::count(results, first) == std::ssize(results) && is_scalar(first.physical());
  if (is_fixed && (all_known || first.is_integer() || first.is_float() || first.is_string()))
    return optional_type(first);
  return all_known && std::ranges::none_of(results, is_tagged) ? Type::variant(std::move(results)) : TypeId::dynamic;
}

ExpressionPtr call_by_each_type(const std::string& name, const Expressions& arguments, size_t index,
                                const BindContext& context) {
  const Type type = result_type(name, arguments, index, context);
  const auto rebind = [name, type](Expressions typed, const BindContext& later) {
    const ExpressionPtr result = make_call(name, std::move(typed), later);
    return is_tagged(type) ? as_alternative(result, type, later)
                           : make_conversion(result, type, Conversion::store, later);
  };
  return Call(name, arguments, NullHandling::by_kernel, context).bind([&](Call& call) -> Binding {
    return by_each_type(call, index, type, rebind);
  });
}

/// The packed bytes, which compare as the objects do.
ExpressionPtr bytes_of(const ExpressionPtr& object, const Type& type, const BindContext& context) {
  const ExpressionPtr cast =
      make_conversion(object, type.with_nullable(object->type.nullable()), Conversion::cast, context);
  return Call("packedBytes", {cast}, NullHandling::propagate, context).bind([](Call&) -> Binding {
    return Kernel{.type = TypeId::string, .run = [](Arguments arguments, size_t) { return arguments[0]; }};
  });
}

bool holds_json(const Type& type) {
  return type.id() == TypeId::json || (type.id() == TypeId::array && holds_json(type.element()));
}

/// Requires: the first argument holds JSON.
ExpressionPtr bind_member(const Expressions& arguments, const BindContext& context) {
  const Call call("tupleElement", arguments, NullHandling::by_kernel, context);
  call.expect_count(2, 3);
  return make_subcolumn(arguments[0], {&call.constant_string(1), 1}, context);
}

ExpressionPtr bind_json_call(const std::string& name, Expressions arguments, const BindContext& context) {
  const auto is_json = [](const ExpressionPtr& argument) { return argument->type.id() == TypeId::json; };
  const auto json = std::ranges::find_if(arguments, is_json);
  if (json == arguments.end()) return nullptr;
  if (is_one_of(name, {"equals", "notEquals", "less", "greater", "lessOrEquals", "greaterOrEquals"})) {
    const Type type = (*json)->type;
    const auto is_object = [&](const ExpressionPtr& argument) {
      return is_json(argument) || argument->type.is_string();
    };
    if (!std::ranges::all_of(arguments, is_object)) return nullptr;
    for (ExpressionPtr& argument : arguments) argument = bytes_of(argument, type, context);
    return make_call(name, std::move(arguments), context);
  }
  if (json != arguments.begin()) return nullptr;
  if (name == "has") return make_call("JSONHasPath", std::move(arguments), context);
  if (name != "empty" && name != "notEmpty") return nullptr;
  return make_call(name, {make_call("JSONAllPaths", std::move(arguments), context)}, context);
}

}  // namespace

ExpressionPtr as_alternative(const ExpressionPtr& value, const Type& tagged, const BindContext& context) {
  if (!value->type.is_string()) return make_conversion(value, tagged, Conversion::store, context);
  const auto own = std::ranges::find(tagged.alternatives(), value->type.bare(), &Type::bare);
  const Type held = own != tagged.alternatives().end() ? *own : value->type.bare();
  const auto run = [held](Arguments arguments, size_t) { return to_tagged(held, arguments[0]); };
  return Call("asAlternative", {value}, NullHandling::by_kernel, context).bind([&](Call&) -> Binding {
    return Kernel{.type = tagged, .run = run};
  });
}

std::optional<Expressions> with_common_variant(std::string_view name, Expressions arguments,
                                               const BindContext& context) {
  if (!is_one_of(name, {"array", "map", "if", "multiIf"})) return std::nullopt;
  if (!context.settings.use_variant_as_common_type) return std::nullopt;
  const auto is_value = [&](size_t i) {
    return name == "array" || i % 2 == 1 || (name != "map" && i + 1 == arguments.size());
  };
  std::vector<Type> types;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!is_value(i)) continue;
    const Type& type = arguments[i]->type;
    if (!is_tagged(type)) types.push_back(type.bare());
    std::ranges::copy(type.alternatives(), std::back_inserter(types));
  }
  const Type variant = Type::variant(std::move(types));
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (is_value(i)) arguments[i] = as_alternative(arguments[i], variant, context);
  }
  return arguments;
}

Kernel by_each_type(Call& call, size_t index, const Type& type, Rebind rebind) {
  const auto binder = std::make_shared<LateBinder>(call, index, type, std::move(rebind));
  return {.type = type,
          .run = [binder](Arguments arguments, size_t) { return binder->run(arguments); },
          .can_fail = true,
          .keeps_low_cardinality = false};
}

Kernel expression_kernel(const ExpressionPtr& expression) {
  const auto run = [evaluator = std::make_shared<Evaluator>(Expressions{expression})](Arguments arguments,
                                                                                      size_t rows) {
    return evaluator->evaluate({.columns = {arguments.begin(), arguments.end()}, .rows = rows}).columns[0];
  };
  return {.type = expression->type, .run = run, .can_fail = expression->can_fail, .keeps_low_cardinality = false};
}

ExpressionPtr bind_packed_call(const FunctionDefinition& function, const Expressions& arguments,
                               const BindContext& context) {
  const std::string& name = function.name;
  if (name == "tupleElement" && !arguments.empty() && holds_json(arguments[0]->type))
    return bind_member(arguments, context);
  if (std::ranges::none_of(arguments, [](const ExpressionPtr& argument) { return is_packed(argument->type); }))
    return nullptr;
  if (is_one_of(name, {"JSONHas", "JSONLength", "JSONType", "JSONKey"}) || name.starts_with("JSONExtract") ||
      name.starts_with("JSON_")) {
    if (is_packed(arguments[0]->type)) {
      Expressions on_text = arguments;
      on_text[0] = make_call("toString", {arguments[0]}, context);
      return make_call(name, std::move(on_text), context);
    }
  }
  const auto tagged = static_cast<size_t>(std::ranges::find_if(arguments, is_tagged_argument) - arguments.begin());
  if (tagged == arguments.size()) return bind_json_call(name, arguments, context);
  // Of the functions that handle NULL themselves, these give NULL for it. The others take any type, or refuse this one.
  const bool looks_inside =
      function.nulls == NullHandling::propagate
          ? !is_conversion(name)
          : tagged == 0 && is_one_of(name, {"arrayElement", "arrayElementOrNull", "tupleElement", "toJSONString", "not",
                                            "in", "notIn", "length", "empty", "notEmpty", "has"});
  return looks_inside ? call_by_each_type(name, arguments, tagged, context) : nullptr;
}

}  // namespace stoa
