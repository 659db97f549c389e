#include "planner/constants.h"

#include <charconv>
#include <utility>

#include "planner/steps.h"
#include "stoa/base/text.h"
#include "stoa/columns/value_text.h"

namespace stoa {
namespace {

template <typename Wide, typename... Narrower>
ExpressionPtr integer_constant(std::string_view text) {
  Wide number = 0;
  if (std::from_chars(text.begin(), text.end(), number).ec != std::errc()) return nullptr;
  Physical physical = physical_of<Wide>;
  ((physical = std::in_range<Narrower>(number) ? physical_of<Narrower> : physical), ...);
  return make_constant(number, Type::of(physical));
}

}  // namespace

ExpressionPtr bind_literal(const sql::Literal& literal) {
  using Kind = sql::Literal::Kind;
  if (literal.kind == Kind::null) return make_constant({}, Type().with_nullable());
  if (literal.kind == Kind::boolean) return make_constant(literal.text == "true", TypeId::boolean);
  if (literal.kind == Kind::string) return make_constant(literal.text, TypeId::string);
  if (literal.kind == Kind::integer) {
    const ExpressionPtr integer = literal.text.starts_with('-')
                                      ? integer_constant<int64_t, int32_t, int16_t, int8_t>(literal.text)
                                      : integer_constant<uint64_t, uint32_t, uint16_t, uint8_t>(literal.text);
    if (integer) return integer;
  }
  return make_constant(value_from_text(TypeId::float64, literal.text), TypeId::float64);
}

ExpressionPtr bind_parameter(const sql::Parameter& parameter, const BindContext& context) {
  if (!parameter.value) {
    throw Error(ErrorCode::unknown_query_parameter, "Substitution {} is not set", quoted_name(parameter.name));
  }
  const Type type = Type::parse(parameter.type);
  std::string_view text = *parameter.value;
  if (type.nullable() && (text == "\\N" || (text == "NULL" && !type.is_string()))) return make_constant({}, type);
  try {
    Buffer<char> plain;
    if (is_scalar(type.physical())) {
      if (!unescape(text, 0, plain)) {
        throw Error(ErrorCode::cannot_parse_escape_sequence, "A backslash escape is broken");
      }
      text = {plain.data(), plain.size()};
    }
    return make_constant(value_from_text(type, text, {.zone = &context.zone}), type);
  } catch (const Error& error) {
    throw Error(ErrorCode::bad_query_parameter, "Bad value for the query parameter {}: {}", quoted_name(parameter.name),
                error.what());
  }
}

ExpressionPtr scalar_result(Plan plan, const Scope& scope) {
  Type type = row_type(plan.schema);
  if (can_be_null(type)) type = type.with_nullable();
  const Vector rows = as_rows(run_now(add_step(std::move(plan), step::Limit{.limit = 2}), scope));
  if (rows.size() > 1) {
    throw Error(ErrorCode::incorrect_result_of_scalar_subquery, "Scalar subquery returned more than one row");
  }
  if (rows.size() == 0 && type.id() == TypeId::tuple) type = Type().with_nullable();
  if (rows.size() == 0 && !type.nullable()) {
    throw Error(ErrorCode::incorrect_result_of_scalar_subquery,
                "Scalar subquery returned no row, and {} cannot be NULL", type.name());
  }
  return make_constant(rows.size() == 0 ? Value() : rows.value(0), type);
}

RowSet set_result(Plan plan, const Scope& scope) {
  Schema schema = plan.schema;
  return {.schema = std::move(schema), .rows = run_now(add_distinct(std::move(plan), true), scope)};
}

ExpressionPtr exists_result(Plan plan, const Scope& scope) {
  return make_constant(run_now(add_step(std::move(plan), step::Limit{.limit = 1}), scope).rows > 0, TypeId::uint8);
}

}  // namespace stoa
