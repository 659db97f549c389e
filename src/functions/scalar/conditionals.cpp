#include <map>

#include "functions/lift.h"
#include "functions/number_types.h"
#include "functions/scalar/choose.h"
#include "functions/vector_tools.h"
#include "stoa/columns/dictionary.h"
#include "stoa/functions/registry.h"

namespace stoa {
namespace {

bool is_result(size_t index, size_t count) { return index % 2 == 1 || index + 1 == count; }

Vector choose_first(Arguments arguments, size_t /*rows*/) {
  Vector result = arguments.back();
  for (size_t i = arguments.size() - 1; i > 0; i -= 2) result = choose(arguments[i - 2], arguments[i - 1], result);
  return result;
}

/// Chooses among constant strings by their codes, which then make grouping and sorting cheap too.
Kernel::Run choose_label(const Call& call, std::span<const size_t> results) {
  std::map<Value, uint32_t> codes;
  for (const size_t index : results) codes.emplace(call.constant(index), 0);
  codes.erase(Value());
  StringBuilder labels;
  for (auto& [label, code] : codes) {
    code = static_cast<uint32_t>(labels.size());
    labels.push(label.text());
  }
  std::map<size_t, Vector> coded_results;
  for (const size_t index : results) {
    const Value& label = call.constant(index);
    const Value code = label.is_null() ? Value() : codes.at(label);
    coded_results.emplace(index, Vector::constant(Type(TypeId::uint32).with_nullable(), code, 1));
  }
  return [coded_results, dictionary = Dictionary::of(labels.finish(), true, 0)](Arguments arguments, size_t rows) {
    std::vector<Vector> choices(arguments.begin(), arguments.end());
    for (const auto& [index, code] : coded_results) choices[index] = code.repeat(0, rows);
    return Vector::coded(choose_first(choices, rows), dictionary);
  };
}

/// The branch that constant conditions pick, if they do.
std::optional<size_t> constant_choice(const Call& call) {
  for (size_t i = 0; i + 1 < call.size(); i += 2) {
    if (!call.is_constant(i)) return std::nullopt;
    if (!call.constant(i).is_null() && call.constant(i).as<double>() != 0) return i + 1;
  }
  return call.size() - 1;
}

/// `type` with Int64 for each UInt64 at a place where all `values` fit that and one of `others` is signed.
Type with_signs(const Type& type, const Value::List& values, std::span<const Type> others) {
  if (type.id() == TypeId::uint64) {
    const bool fits =
        std::ranges::all_of(values, [](const Value& value) { return value.is_null() || value.as<int64_t>() >= 0; });
    const bool is_needed =
        std::ranges::any_of(others, [](const Type& other) { return other.is_integer() && has_sign(other); });
    return fits && is_needed ? Type(TypeId::int64).with_nullable(type.nullable()) : type;
  }
  std::vector<Type> children;
  for (size_t i = 0; i < type.children().size(); ++i) {
    Value::List inner;
    for (const Value& value : values) {
      if (value.is_null()) continue;
      const std::span<const Value> all = value.list();
      std::ranges::copy(type.id() == TypeId::tuple ? all.subspan(i, 1) : all, std::back_inserter(inner));
    }
    std::vector<Type> alike;
    for (const Type& other : others) {
      if (other.id() == type.id() && i < other.children().size()) alike.push_back(other.children()[i]);
    }
    children.push_back(with_signs(type.children()[i], inner, alike));
  }
  if (std::ranges::equal(children, type.children())) return type;
  if (type.id() == TypeId::array) return Type::array(children[0]);
  if (type.id() == TypeId::map) return Type::map(children[0].children()[0], children[0].children()[1]);
  return Type::tuple(std::move(children), {type.member_names().begin(), type.member_names().end()});
}

/// A constant UInt64 that fits Int64 is taken as one where that alone gives the results a common type.
void allow_signs(const Call& call, std::span<const size_t> results, std::vector<Type>& types) {
  for (size_t i = 0; i < results.size(); ++i) {
    const Expression* source = call.argument(results[i]).get();
    if (source->kind == Expression::Kind::call && source->name == "materialize") source = source->arguments[0].get();
    if (source->kind == Expression::Kind::constant) types[i] = with_signs(types[i], {source->value}, types);
  }
}

Binding bind_multi_if(Call& call) {
  call.expect_count(3, SIZE_MAX);
  if (call.size() % 2 == 0) {
    throw Error(ErrorCode::number_of_arguments_doesnt_match, "Function {} needs an odd number of arguments",
                call.name());
  }
  std::vector<size_t> results;
  std::vector<Type> types;
  for (size_t i = 0; i < call.size(); ++i) {
    const Type type = call.type(i);
    if (is_result(i, call.size())) {
      results.push_back(i);
      types.push_back(type);
    } else {
      call.expect(i, type.is_integer() || type.is_float() || type.id() == TypeId::nothing, "a condition");
    }
  }
  allow_signs(call, results, types);
  const Type type = common_type(types);
  for (const size_t index : results) {
    // Unlike CAST, a choice keeps the zeros that pad a FixedString.
    if (call.type(index).id() == TypeId::fixed_string && type.id() == TypeId::string) {
      call.arguments()[index] =
          call.sibling("paddedString", {call.argument(index)}, NullHandling::propagate).bind([](Call&) -> Binding {
            return identity_kernel(TypeId::string);
          });
    }
  }
  if (const std::optional<size_t> choice = constant_choice(call)) return call.cast(call.argument(*choice), type);
  for (const size_t index : results) call.convert(index, type);

  const bool has_labels = type.is_string() &&
                          std::ranges::all_of(results, [&](size_t index) { return call.is_constant(index); }) &&
                          std::ranges::any_of(results, [&](size_t index) { return !call.constant(index).is_null(); });
  return Kernel{.type = type,
                .run = has_labels ? choose_label(call, results) : choose_first,
                .keeps_low_cardinality = false,
                .takes_codes = true,
                .is_conditional = true};
}

Binding bind_if(Call& call) {
  call.expect_count(3);
  return bind_multi_if(call);
}

Binding bind_case(Call& call) {
  call.expect_count(4, SIZE_MAX);
  std::vector<ExpressionPtr> arguments(call.arguments().begin() + 1, call.arguments().end());
  for (size_t i = 0; i + 1 < arguments.size(); i += 2) {
    arguments[i] = arguments[i]->type.id() == TypeId::nothing ? call.call("isNull", {call.argument(0)})
                                                              : call.call("equals", {call.argument(0), arguments[i]});
  }
  return call.call("multiIf", std::move(arguments));
}

Binding bind_first_non_default(Call& call) {
  call.expect_count(1, SIZE_MAX);
  const Type type = common_type(call.types());

  std::vector<ExpressionPtr> branches;
  for (size_t i = 0; i < call.size(); ++i) {
    const Type own = call.type(i);
    branches.push_back(call.call("isDistinctFrom", {call.argument(i), make_constant(Value::default_of(own), own)}));
    call.convert(i, type);
    branches.push_back(call.argument(i));
  }
  branches.push_back(make_constant(Value::default_of(type), type));
  return call.call("multiIf", std::move(branches));
}

/// With `skips_nan`, NaN, the one value that differs from itself, never wins. Else the second does where one is NaN.
template <bool is_least>
Vector extreme_of(const Vector& a, const Vector& b, bool skips_nan) {
  return visit_number(a.physical(), [&]<typename T>() {
    return map_rows<T, T>(a, b, [skips_nan](T x, T y) {
      return (is_least ? x < y : x > y) || (skips_nan && std::not_equal_to<T>()(y, y)) ? x : y;
    });
  });
}

/// No 64-bit type holds both UInt64 and Int64, but the least of them fits one and the greatest the other.
template <bool is_least>
Type extreme_type(Call& call) {
  const std::vector<Type> types = call.types();
  const auto any = [&](auto holds) { return std::ranges::any_of(types, holds); };
  const auto has = [&](TypeId id) { return std::ranges::count(types, id, &Type::id) > 0; };
  const auto is_plain = [](const Type& type) {
    return type.is_integer() || type.is_float() || type.id() == TypeId::nothing;
  };
  const auto is_wide = [](const Type& type) { return type.is_integer() && width_of(type) >= sizeof(uint64_t); };
  if (!std::ranges::all_of(types, is_plain) || !any(is_wide)) return common_type(types);
  call.expect(types.size() - 1, !any(&Type::is_float), "of the others' kind: no type holds floats and 64-bit integers");
  if (!any(has_sign) || !has(TypeId::uint64) || has(TypeId::int128) || has(TypeId::uint128)) return common_type(types);
  const Type wide = Type(TypeId::int128).with_nullable(any(&Type::nullable));
  for (size_t i = 0; i < call.size(); ++i) call.convert(i, wide);
  return has(TypeId::int64) ? Type(is_least ? TypeId::int64 : TypeId::uint64).with_nullable(wide.nullable()) : wide;
}

/// NULL arguments are passed over.
template <bool is_least>
Binding bind_extreme(Call& call) {
  call.expect_count(1, SIZE_MAX);
  const Type type = extreme_type<is_least>(call);
  const Type compared = call.type(0).id() == TypeId::int128 ? common_type(call.types()) : type;
  for (size_t i = 0; i < call.size(); ++i) call.convert(i, compared);
  if (!is_scalar(type.physical()))
    return call.call(is_least ? "arrayMin" : "arrayMax", {call.call("array", call.arguments())});
  if (!is_number(type.physical())) {
    ExpressionPtr best = call.argument(0);
    for (size_t i = 1; i < call.size(); ++i) {
      const ExpressionPtr& next = call.argument(i);
      const ExpressionPtr wins = call.call(is_least ? "less" : "greater", {next, best});
      best = call.call("if", {call.call("or", {wins, call.call("isNull", {best})}), next, best});
    }
    return best;
  }
  return Kernel{
      .type = type,
      .run = [physical = type.physical(), skips_nan = call.size() > 2 || type.nullable()](Arguments arguments, size_t) {
        Vector best = arguments[0];
        for (const Vector& next : arguments.subspan(1)) {
          best = choose(best.null_marks(), next,
                        choose(next.null_marks(), best, extreme_of<is_least>(best, next, skips_nan)));
        }
        return cast_numbers(best.without_nulls(), physical).with_nulls(best.null_marks());
      }};
}

}  // namespace

void register_conditionals(FunctionRegistry& registry) {
  registry.add({.name = "if",
                .any_case = true,
                .doc = "`if(condition, a, b)`: `a` where the condition is true, and `b` where it is 0 or NULL.",
                .example = {.sql = "if(1 < 2, 'yes', 'no')", .result = "yes"},
                .nulls = NullHandling::by_kernel,
                .kernel = bind_if});
  registry.add({.name = "multiIf",
                .aliases = {"caseWithoutExpression", "caseWithoutExpr"},
                .doc = "`multiIf(condition, result, ..., otherwise)`: the result after the first true condition.",
                .example = {.sql = "multiIf(0, 'a', 1, 'b', 'c')", .result = "b"},
                .nulls = NullHandling::by_kernel,
                .kernel = bind_multi_if});
  registry.add(
      {.name = "caseWithExpression",
       .aliases = {"caseWithExpr"},
       .doc = "`CASE x WHEN value THEN result ... ELSE otherwise END`: the result for the first value equal to `x`.",
       .example = {.sql = "CASE 2 WHEN 1 THEN 'a' WHEN 2 THEN 'b' ELSE 'c' END", .result = "b"},
       .nulls = NullHandling::by_kernel,
       .kernel = bind_case});
  registry.add({.name = "firstNonDefault",
                .doc = "The first argument that is not the default of its type, which is NULL if that is Nullable.",
                .example = {.sql = "firstNonDefault('', NULL, 'a')", .result = "a"},
                .nulls = NullHandling::by_kernel,
                .kernel = bind_first_non_default});
  registry.add({.name = "least",
                .any_case = true,
                .doc = "The smallest of the arguments that are not NULL.",
                .example = {.sql = "least(3, -1, NULL)", .result = "-1"},
                .nulls = NullHandling::by_kernel,
                .kernel = bind_extreme<true>});
  registry.add({.name = "greatest",
                .any_case = true,
                .doc = "The largest of the arguments that are not NULL.",
                .example = {.sql = "greatest(3, -1, NULL)", .result = "3"},
                .nulls = NullHandling::by_kernel,
                .kernel = bind_extreme<false>});
}

}  // namespace stoa
