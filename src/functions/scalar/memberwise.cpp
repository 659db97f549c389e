// Tuples and arrays as vectors: arithmetic, norms and distances.
#include "functions/scalar/memberwise.h"

#include <cmath>

#include "functions/family.h"
#include "functions/scalar/composition.h"

namespace stoa {
namespace {

using Expressions = std::vector<ExpressionPtr>;
using Term = std::function<ExpressionPtr(Expressions)>;

bool is_tuple(const ExpressionPtr& operand) { return operand->type.id() == TypeId::tuple; }
bool is_array(const ExpressionPtr& operand) { return operand->type.id() == TypeId::array; }

Expressions operands_of(const Call& call, size_t count) {
  Expressions operands;
  for (size_t i = 0; i < count; ++i) operands.push_back(call.argument(i));
  return operands;
}

/// `term` of the first members of the tuples among `operands`, of the second members, and so on.
Expressions member_terms(const Call& call, const Expressions& operands, const Term& term) {
  const auto first = std::ranges::find_if(operands, is_tuple);
  call.expect(0, first != operands.end(), "a tuple");
  const size_t size = (*first)->type.children().size();
  Expressions terms;
  for (size_t member = 0; member < size; ++member) {
    Expressions own = operands;
    for (size_t i = 0; i < own.size(); ++i) {
      if (!is_tuple(own[i])) continue;
      call.expect(i, own[i]->type.children().size() == size, fmt::format("a tuple of {} members", size));
      own[i] = tuple_member(call, own[i], member);
    }
    terms.push_back(term(std::move(own)));
  }
  return terms;
}

/// The array of `term` of the elements of the arrays among `operands`.
ExpressionPtr element_terms(const Call& call, const Expressions& operands, const Term& term) {
  Expressions arrays;
  std::ranges::copy_if(operands, std::back_inserter(arrays), is_array);
  return with_lambda(call, "arrayMap", std::move(arrays), [&](Expressions elements) {
    Expressions own = operands;
    for (size_t next = 0; ExpressionPtr& operand : own) {
      if (is_array(operand)) operand = elements[next++];
    }
    return term(std::move(own));
  });
}

Binder tuple_operation(const char* operation, size_t tuples, size_t numbers) {
  return [=](Call& call) -> Binding {
    if (tuples == 2 && call.size() > 2) {
      ExpressionPtr result = call.argument(0);
      for (size_t i = 1; i < call.size(); ++i) result = call.call(call.name(), {result, call.argument(i)});
      return result;
    }
    call.expect_count(tuples + numbers);
    for (size_t i = 0; i < call.size(); ++i) {
      call.expect(i, is_tuple(call.argument(i)) == (i < tuples), i < tuples ? "a tuple" : "a number");
    }
    return bind_memberwise(call, operation);
  };
}

enum class Total : uint8_t { sum, greatest };

/// The total of `term` over the first `count` arguments, which are all tuples or all arrays.
ExpressionPtr total_of(const Call& call, size_t count, Total total, const Term& term) {
  const Expressions operands = operands_of(call, count);
  for (size_t i = 0; i < count; ++i) {
    call.expect(i, is_array(operands[0]) ? is_array(operands[i]) : is_tuple(operands[i]), "a tuple or an array");
  }
  if (is_array(operands[0])) {
    const ExpressionPtr terms = element_terms(call, operands, term);
    const ExpressionPtr result = call.call(total == Total::sum ? "arraySum" : "arrayMax", {terms});
    const bool is_narrow = std::ranges::all_of(
        operands, [](const ExpressionPtr& array) { return array->type.element().id() == TypeId::float32; });
    return call.cast(result, is_narrow ? Type(TypeId::float32) : terms->type.element());
  }
  ExpressionPtr result;
  for (const ExpressionPtr& next : member_terms(call, operands, term)) {
    result = result ? call.call(total == Total::sum ? "plus" : "max2", {result, next}) : next;
  }
  return result ? result : small_constant(0);
}

ExpressionPtr dot_product(const Call& call) {
  call.expect_count(2);
  return total_of(call, 2, Total::sum, [&](Expressions pair) { return call.call("multiply", std::move(pair)); });
}

/// Roots of Float32 stay that.
ExpressionPtr like_total(const Call& call, const ExpressionPtr& root, const ExpressionPtr& total) {
  return total->type.id() == TypeId::float32 ? call.cast(root, total->type) : root;
}

enum class Norm : uint8_t { l1, l2, l2_squared, infinity, p };

/// The norm of one vector, or of the difference of two.
ExpressionPtr measure(const Call& call, Norm norm, size_t vectors) {
  call.expect_count(vectors + (norm == Norm::p ? 1 : 0));
  if (norm == Norm::p) {
    call.expect(vectors, call.type(vectors).is_integer() || call.type(vectors).is_float(), "a number");
    if (const Value& p = call.constant(vectors); p.is_null() || !(p.as<double>() >= 1 && p.as<double>() < HUGE_VAL)) {
      throw Error(ErrorCode::argument_out_of_bound, "The power of {} must be finite and at least 1", call.name());
    }
  }
  const auto term = [&](Expressions parts) {
    if (is_array(call.argument(0))) {
      for (ExpressionPtr& part : parts) {
        call.expect(0, part->type.is_number() && !part->type.nullable(), "an array of numbers");
        part = call.cast(part, TypeId::float64);
      }
    }
    const ExpressionPtr x = vectors == 2 ? call.call("minus", parts) : parts[0];
    if (norm == Norm::l2 || norm == Norm::l2_squared) return call.call("multiply", {x, x});
    const ExpressionPtr size = call.call("abs", {x});
    return norm == Norm::p ? call.call("pow", {size, call.argument(vectors)}) : size;
  };
  const ExpressionPtr total = total_of(call, vectors, norm == Norm::infinity ? Total::greatest : Total::sum, term);
  if (norm == Norm::l2) return like_total(call, call.call("sqrt", {total}), total);
  if (norm != Norm::p) return total;
  const ExpressionPtr inverse = call.call("divide", {small_constant(1), call.argument(vectors)});
  return like_total(call, call.call("pow", {total, inverse}), total);
}

Binding bind_cosine_distance(Call& call) {
  const ExpressionPtr product = dot_product(call);
  const ExpressionPtr squares = call.call(
      "multiply", {call.call("L2SquaredNorm", {call.argument(0)}), call.call("L2SquaredNorm", {call.argument(1)})});
  const ExpressionPtr cosine = call.call("divide", {product, call.call("sqrt", {squares})});
  return like_total(call, call.call("minus", {small_constant(1), cosine}), product);
}

Binding bind_hamming_distance(Call& call) {
  call.expect_count(2);
  call.expect(0, is_tuple(call.argument(0)), "a tuple");
  return total_of(call, 2, Total::sum, [&](Expressions pair) { return call.call("notEquals", std::move(pair)); });
}

void add_norm(const Family& family, const std::string& name, Norm norm, std::string_view what, const char* result) {
  const std::string_view power = norm == Norm::p ? ", 1" : "";
  family.add(name + "Norm", [norm](Call& call) -> Binding { return measure(call, norm, 1); },
             fmt::format("The {} of a tuple or an array.", what), fmt::format("[3, -4]{}", power), result,
             {"norm" + name});
  family.add(name + "Distance", [norm](Call& call) -> Binding { return measure(call, norm, 2); },
             fmt::format("The {} of the difference of two tuples or arrays.", what),
             fmt::format("[4, 1], [1, 5]{}", power), result, {"distance" + name});
  if (norm == Norm::l2_squared) return;
  const auto normalize = [name](Call& call) -> Binding {
    const ExpressionPtr length = call.call(name + "Norm", call.arguments());
    return call.call("divide", {call.argument(0), length});
  };
  family.add(name + "Normalize", normalize, fmt::format("A tuple or an array divided by its {}Norm.", name),
             fmt::format("(0, 2){}", power), "(0,1)", {"normalize" + name});
}

}  // namespace

bool has_composite_argument(const Call& call) {
  return std::ranges::any_of(operands_of(call, call.size()),
                             [](const ExpressionPtr& operand) { return is_tuple(operand) || is_array(operand); });
}

ExpressionPtr bind_memberwise(const Call& call, std::string_view operation) {
  const Expressions operands = operands_of(call, call.size());
  if (operation == "multiply" && call.name() == operation && std::ranges::all_of(operands, is_tuple))
    return dot_product(call);
  const auto term = [&](Expressions parts) { return call.call(operation, std::move(parts)); };
  if (const auto arrays = std::ranges::count_if(operands, is_array); arrays > 0) {
    const bool is_sum = operation == "plus" || operation == "minus";
    call.expect(0, operands.size() == 2, "a number or a tuple");
    call.expect(1, arrays == (is_sum ? 2 : 1), is_sum ? "an array, if and only if the other is" : "a number");
    return element_terms(call, operands, term);
  }
  return call.call("tuple", member_terms(call, operands, term));
}

void register_memberwise(FunctionRegistry& registry) {
  const Family family(registry);
  const auto add = [&](const std::string& name, const char* operation, const char* result,
                       std::vector<std::string> aliases = {}) {
    family.add("tuple" + name, tuple_operation(operation, 2, 0),
               fmt::format("`{}` on each pair of members.", operation), "(6, 8), (2, 2)", result, std::move(aliases));
  };
  add("Plus", "plus", "(8,10)", {"vectorSum"});
  add("Minus", "minus", "(4,6)", {"vectorDifference"});
  for (const auto& [name, operation, result] :
       std::initializer_list<std::array<const char*, 3>>{{"Multiply", "multiply", "(12,16)"},
                                                         {"Divide", "divide", "(3,4)"},
                                                         {"Modulo", "modulo", "(0,0)"},
                                                         {"IntDiv", "intDiv", "(3,4)"},
                                                         {"IntDivOrZero", "intDivOrZero", "(3,4)"}}) {
    add(name, operation, result);
    family.add(fmt::format("tuple{}ByNumber", name), tuple_operation(operation, 1, 1),
               fmt::format("`{}` on each member and a number.", operation), "(6, 8), 2", result);
  }
  family.add("tupleNegate", tuple_operation("negate", 1, 0), "Each member with the other sign.", "(1, 2)", "(-1,-2)");
  family.add("tupleHammingDistance", bind_hamming_distance, "In how many members two tuples differ.", "(1, 2), (1, 3)",
             "1");
  family.add("dotProduct", [](Call& call) -> Binding { return dot_product(call); },
             "The scalar product of two tuples or arrays.", "[1, 2], [3, 4]", "11",
             {"scalarProduct", "arrayDotProduct"});
  family.add("cosineDistance", bind_cosine_distance, "1 minus the cosine of the angle between two tuples or arrays.",
             "[1, 0], [0, 1]", "1");
  add_norm(family, "L1", Norm::l1, "sum of the absolute values", "7");
  add_norm(family, "L2", Norm::l2, "Euclidean length", "5");
  add_norm(family, "L2Squared", Norm::l2_squared, "sum of the squares", "25");
  add_norm(family, "Linf", Norm::infinity, "greatest absolute value", "4");
  add_norm(family, "Lp", Norm::p, "p-norm, for the p in the last argument,", "7");
}

}  // namespace stoa
