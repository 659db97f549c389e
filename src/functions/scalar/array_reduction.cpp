// Aggregate functions applied to the elements of each row's arrays.
#include <charconv>

#include "functions/aggregate/combinators.h"
#include "functions/aggregate/nesting.h"
#include "functions/aggregate/per_key.h"
#include "functions/family.h"

namespace stoa {
namespace {

std::string_view without_spaces(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

template <typename T>
bool read_whole(std::string_view text, T& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end();
}

ExpressionPtr read_literal(std::string_view text) {
  if (text.size() >= 2 && text.starts_with('\'') && text.ends_with('\'')) {
    return make_constant(text.substr(1, text.size() - 2), TypeId::string);
  }
  if (int64_t integer = 0; read_whole(text, integer)) return make_constant(integer, TypeId::int64);
  if (double number = 0; read_whole(text, number)) return make_constant(number, TypeId::float64);
  throw Error(ErrorCode::parameters_to_aggregate_functions_must_be_literals,
              "The parameter `{}` in arrayReduce is not a number or a string", text);
}

/// Reads what follows the opening bracket.
std::vector<ExpressionPtr> read_parameters(std::string_view text) {
  if (!text.ends_with(')')) throw Error(ErrorCode::bad_arguments, "The parameters in arrayReduce must end with ')'");
  std::vector<ExpressionPtr> parameters;
  bool in_string = false;
  for (size_t begin = 0, i = 0; i < text.size(); ++i) {
    if (text[i] == '\'') in_string = !in_string;
    if (i + 1 < text.size() && (in_string || text[i] != ',')) continue;
    parameters.push_back(read_literal(without_spaces(text.substr(begin, i - begin))));
    begin = i + 1;
  }
  return parameters;
}

Binding bind_array_reduce(Call& call) {
  call.expect_count(2, SIZE_MAX);
  const std::string text(without_spaces(call.constant_string(0)));
  const size_t bracket = text.find('(');
  const std::string name(without_spaces(text.substr(0, bracket)));
  std::vector<ExpressionPtr> parameters;
  if (bracket != std::string::npos) parameters = read_parameters(text.substr(bracket + 1));

  const Call arrays =
      call.sibling(call.name(), {call.arguments().begin() + 1, call.arguments().end()}, NullHandling::propagate);
  const AggregatePtr function = over_elements(bind_nested(name, parameters, element_columns(arrays), call.context()));
  return Kernel{.type = function->result_type(),
                .run = [function](Arguments arguments,
                                  size_t rows) { return aggregate_each_row(*function, arguments.subspan(1), rows); },
                .can_fail = true};
}

}  // namespace

void register_array_reduction(FunctionRegistry& registry) {
  Family(registry).add("arrayReduce", bind_array_reduce,
                       "`arrayReduce('function(parameters)', array, ...)`: an aggregate function of the elements.",
                       "'quantile(0.5)', [1, 2, 6]", "2");
}

}  // namespace stoa
