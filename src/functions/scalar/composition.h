#pragma once

#include "functions/call.h"
#include "stoa/functions/lambda.h"

// For binders that build a function out of others.
namespace stoa {

[[nodiscard]] inline ExpressionPtr small_constant(uint8_t number) { return make_constant(number, TypeId::uint8); }

[[nodiscard]] inline ExpressionPtr int64_constant(int64_t number) { return make_constant(number, TypeId::int64); }

/// In arithmetic an IPv4 address is its number.
inline void take_addresses_as_numbers(Call& call) {
  for (size_t i = 0; i < call.size(); ++i) {
    if (call.type(i).id() == TypeId::ipv4) call.convert(i, TypeId::uint32);
  }
}

/// Member `index`, from 0, of a tuple.
[[nodiscard]] inline ExpressionPtr tuple_member(const Call& call, const ExpressionPtr& tuple, size_t index) {
  return call.call("tupleElement", {tuple, make_constant(index + 1, TypeId::uint64)});
}

/// The kernel that gives the first argument, but fails with bad_arguments if the second, a UInt8, is 1 in any row.
[[nodiscard]] inline Kernel unless_flagged(const Call& call, std::string_view message) {
  const auto run = [message = std::string(message)](Arguments arguments, size_t) {
    if (std::ranges::count(arguments[1].values<uint8_t>(), 1) > 0) throw Error(ErrorCode::bad_arguments, "{}", message);
    return arguments[0];
  };
  return {.type = call.type(0), .run = run, .can_fail = true};
}

/// `function(lambda, arrays...)`. Besides its parameters, `body` may read the arguments of `call`.
[[nodiscard]] inline ExpressionPtr with_lambda(const Call& call, std::string_view function,
                                               std::vector<ExpressionPtr> arrays,
                                               std::function<ExpressionPtr(std::vector<ExpressionPtr>)> body) {
  Lambda lambda{.bind_body = std::move(body)};
  for (size_t i = 0; i < call.size(); ++i) {
    for (const size_t column : used_columns(*call.argument(i))) {
      lambda.first_column = std::max(lambda.first_column, column + 1);
    }
  }
  return make_lambda_call(function, lambda, std::move(arrays), call.context());
}

}  // namespace stoa
