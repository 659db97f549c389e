// Searching one text for each of an array of strings or regular expressions.
#include "functions/family.h"
#include "functions/scalar/composition.h"

namespace stoa {
namespace {

/// `test(text, needle)`. In an empty text the multiSearch functions find nothing, not even an empty needle.
ExpressionPtr test_one(const Call& call, std::string_view test, const ExpressionPtr& needle) {
  const ExpressionPtr outcome = call.call(test, {call.argument(0), needle});
  if (test == "match" || (needle->kind == Expression::Kind::constant && needle->value != Value(""))) return outcome;
  return call.call("multiply", {outcome, call.call("notEmpty", {call.argument(0)})});
}

/// Whether the second argument is a short array of constant strings.
bool is_list_of_needles(const Call& call) {
  constexpr size_t most = 256;
  return call.is_constant(1) && call.type(1) == Type::array(TypeId::string) && !call.constant(1).list().empty() &&
         call.constant(1).list().size() <= most;
}

/// The higher-order `function` over the array in the second argument, with `test(text, element)` as its lambda.
ExpressionPtr test_each(const Call& call, std::string_view function, std::string_view test) {
  call.expect_count(2);
  call.expect(0, call.type(0).is_string(), "a string");
  if (function == "arrayMap" && is_list_of_needles(call)) {
    // As constants, patterns are compiled once, and needles are sought in all rows in one pass.
    std::vector<ExpressionPtr> outcomes;
    for (const Value& element : call.constant(1).list()) {
      const ExpressionPtr outcome = test_one(call, test, make_constant(element, call.type(1).element()));
      outcomes.push_back(call.cast(outcome, outcome->type.with_low_cardinality(false)));
    }
    return call.call("array", std::move(outcomes));
  }
  return with_lambda(call, function, {call.argument(1)}, [&](const std::vector<ExpressionPtr>& element) {
    const ExpressionPtr outcome = test_one(call, test, element[0]);
    return function == "arrayMap" ? outcome : call.call("greater", {outcome, small_constant(0)});
  });
}

Binding bind_all_indices(Call& call) {
  const ExpressionPtr matches = test_each(call, "arrayMap", "match");
  const ExpressionPtr numbers = with_lambda(call, "arrayFilter", {call.call("arrayEnumerate", {matches}), matches},
                                            [](const std::vector<ExpressionPtr>& pair) { return pair[1]; });
  return call.cast(numbers, Type::array(TypeId::uint64));
}

Binder first_position(std::string all_positions) {
  return [all_positions = std::move(all_positions)](Call& call) -> Binding {
    const ExpressionPtr found = with_lambda(call, "arrayFilter", {call.call(all_positions, call.arguments())},
                                            [&](const std::vector<ExpressionPtr>& position) {
                                              return call.call("greater", {position[0], small_constant(0)});
                                            });
    return call.call("arrayMin", {found});
  };
}

/// `test(text, element)` for each element of an array: whether any holds, or the number of the first that does.
Binder any_of_array(const std::string& test, bool gives_index) {
  return [=](Call& call) -> Binding {
    call.expect_count(2);
    call.expect(1, call.type(1).id() == TypeId::array, "an array");
    if (!call.is_constant(1)) {
      const Type type = gives_index ? TypeId::uint64 : TypeId::uint8;
      const ExpressionPtr found =
          call.cast(test_each(call, gives_index ? "arrayFirstIndex" : "arrayExists", test), type);
      if (!call.argument(0)->type.nullable()) return found;
      return call.call("if", {call.call("isNull", {call.argument(0)}), make_constant({}, type.with_nullable()), found});
    }
    std::vector<ExpressionPtr> branches;
    for (const Value& element : call.constant(1).list()) {
      const ExpressionPtr outcome = test_one(call, test, make_constant(element, call.type(1).element()));
      branches.push_back(call.call("greater", {outcome, make_constant(0, TypeId::uint8)}));
      if (gives_index) branches.push_back(make_constant((branches.size() + 1) / 2, TypeId::uint64));
    }
    branches.push_back(make_constant(0, gives_index ? TypeId::uint64 : TypeId::uint8));
    return branches.size() == 1 ? branches[0] : call.call(gives_index ? "multiIf" : "or", branches);
  };
}

}  // namespace

void register_multi_search(FunctionRegistry& registry) {
  const Family family(registry);
  family.add("multiMatchAny", any_of_array("match", false), "1 if any of an array of regular expressions matches.",
             "'ab', ['x', 'b$']", "1");
  family.add("multiMatchAnyIndex", any_of_array("match", true),
             "The number of the first of an array of regular expressions that matches, or 0.", "'ab', ['x', 'b$']",
             "2");
  family.add("multiMatchAllIndices", bind_all_indices,
             "The numbers of those of an array of regular expressions that match.", "'ab', ['x', 'b$']", "[2]");
  for (const std::string_view form : {"", "CaseInsensitive", "UTF8", "CaseInsensitiveUTF8"}) {
    const std::string test = fmt::format("position{}", form);
    const std::string all_positions = fmt::format("multiSearchAllPositions{}", form);
    family.add(
        all_positions,
        [test](Call& call) -> Binding {
          if (call.size() > 0 && call.argument(0)->type.nullable())
            call.arguments()[0] = call.call("ifNull", {call.argument(0), make_constant("", TypeId::string)});
          return test_each(call, "arrayMap", test);
        },
        "Where each of an array of strings first is in the text, or 0.", "'ab', ['x', 'b']", "[0,2]");
    family.add(fmt::format("multiSearchFirstPosition{}", form), first_position(all_positions),
               "The first place in the text of any of an array of strings, or 0.", "'ab', ['x', 'b']", "2");
    family.add(fmt::format("multiSearchAny{}", form), any_of_array(test, false),
               "1 if the text has any of an array of strings in it.", "'ab', ['x', 'b']", "1");
    family.add(fmt::format("multiSearchFirstIndex{}", form), any_of_array(test, true),
               "The number of the first of an array of strings that the text has in it, or 0.", "'ab', ['x', 'b']",
               "2");
  }
}

}  // namespace stoa
