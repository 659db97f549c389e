// What operators apply to: literals, names, parameters, brackets and asterisks.

#include <fmt/core.h>

#include <charconv>
#include <cstdlib>

#include "sql/grammar.h"
#include "stoa/base/text.h"

namespace stoa::sql {
namespace {

using Kind = Token::Kind;

bool is_whole(std::string_view digits) { return digits.find_first_not_of("0123456789") == std::string_view::npos; }

/// A hexadecimal or binary number, in decimal. Past 64 bits a hexadecimal one is a float.
Literal radix_literal(const TokenStream& in, const std::string& text, int base) {
  uint64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data() + 2, end, value, base);
  if (error == std::errc() && stop == end) return {Literal::Kind::integer, std::to_string(value)};
  if (base == 2) in.fail_at(in.offset(), "a binary number has at most 64 digits");
  std::string decimal = fmt::format("{}", std::strtod(text.c_str(), nullptr));
  if (is_whole(decimal)) decimal += '.';
  return {Literal::Kind::floating, std::move(decimal)};
}

Literal number_literal(const TokenStream& in) {
  const Token& token = in.token();
  if (token.kind == Kind::word) return {Literal::Kind::floating, token.is("NAN") ? "nan" : "inf"};
  std::string text(token.text);
  std::erase(text, '_');
  if (is_whole(text)) {
    text.erase(0, std::min(text.find_first_not_of('0'), text.size() - 1));
    return {Literal::Kind::integer, std::move(text)};
  }
  if (text[1] == 'x' || text[1] == 'X') return radix_literal(in, text, 16);
  if (text[1] == 'b' || text[1] == 'B') return radix_literal(in, text, 2);
  return {Literal::Kind::floating, std::move(text)};
}

bool is_number_token(const Token& token) {
  return token.kind == Kind::number || token.is_any({"INF", "INFINITY", "NAN"});
}

/// The elements up to `closing`, which may have a comma before it.
ExprList parse_elements(TokenStream& in, ExprList elements, std::string_view closing) {
  while (!in.at(closing)) {
    elements.push_back(parse_element(in));
    if (!in.accept(",")) break;
  }
  in.expect(closing);
  return elements;
}

ExprPtr parse_parenthesized(TokenStream& in) {
  const size_t start = in.take().offset;
  if (in.skip(")")) return in.make_operator("tuple", {}, start);
  ExprPtr first = parse_element(in);
  if (in.accept(")")) return first;
  in.expect(",");
  return in.make_operator("tuple", parse_elements(in, {std::move(first)}, ")"), start);
}

/// A lambda, `name` or `name(parameters)`.
ExprPtr parse_applied(TokenStream& in) {
  const size_t start = in.offset();
  if (in.at("(") || in.at("LAMBDA (") || in.peek().is("->")) {
    ExprPtr lambda = parse_expr(in);
    if (lambda->as_call("lambda") == nullptr) in.fail_at(start, "expected a lambda or the name of a function");
    return lambda;
  }
  Function call{.name = in.take_name("a function")};
  if (in.at("(")) call.parameters = parse_arguments(in);
  return in.make(std::move(call), start);
}

ExprPtr parse_replacement(TokenStream& in) {
  const ExprPtr expr = parse_expr(in);
  in.expect("AS");
  return with_alias(expr, in.take_name("a column"));
}

ColumnTransformer parse_transformer(TokenStream& in, ColumnTransformer::Kind kind) {
  ColumnTransformer transformer{.kind = kind};
  transformer.strict = kind != ColumnTransformer::Kind::apply && in.skip("STRICT");
  const bool parenthesized = in.accept("(");
  if (kind == ColumnTransformer::Kind::apply) {
    transformer.expressions = {parse_applied(in)};

  } else if (kind == ColumnTransformer::Kind::replace) {
    transformer.expressions = parenthesized ? parse_list(in, parse_replacement) : ExprList{parse_replacement(in)};
  } else if (in.token().kind == Kind::string) {
    transformer.pattern = in.take_string();
  } else {
    transformer.names = parenthesized ? parse_list(in, parse_name) : std::vector{parse_name(in)};
  }
  if (parenthesized) in.expect(")");
  return transformer;
}

bool at_except_query(const TokenStream& in) {
  if (!in.at("EXCEPT")) return false;
  Token next = in.peek();
  while (next.is("(")) next = in.after(next);
  return next.is_any({"SELECT", "WITH", "ALL", "DISTINCT"});
}

/// From the `*` or the word COLUMNS.
[[gnu::noinline]] ExprPtr parse_asterisk(TokenStream& in, std::vector<std::string> qualifier, size_t start) {
  Asterisk asterisk{.qualifier = std::move(qualifier)};
  if (in.take().is("COLUMNS")) {
    in.expect("(");
    if (in.token().kind == Kind::string) {
      asterisk.pattern = in.take_string();
    } else {
      asterisk.columns = parse_list(in, parse_expr);
    }
    in.expect(")");
  }
  while (!at_except_query(in)) {
    const auto kind = in.accept_one_of(transformer_kinds);
    if (!kind) break;
    asterisk.transformers.push_back(parse_transformer(in, *kind));
  }
  return in.make(std::move(asterisk), start);
}

bool at_asterisk(const TokenStream& in) { return in.at("*") || in.at("COLUMNS ("); }

/// One part of a name after a dot. JSON's `.:Type`, `.^path` and `.@path` keep their mark, as in ClickHouse.
std::string parse_name_part(TokenStream& in) {
  if (in.skip(":")) return ":" + quoted_text(in.at_name() && in.peek().is("(") ? parse_type(in) : in.take_name(), '`');
  if (in.token().is_any({"^", "@"})) {
    const std::string mark(in.take().text);
    return mark + quoted_text(in.take_name(), '`');
  }
  return in.take_name();
}

[[gnu::noinline]] ExprPtr parse_name_or_call(TokenStream& in) {
  const size_t start = in.offset();
  std::string name = in.take_name("an expression");
  if (in.at("(")) return parse_call(in, std::move(name), start);
  std::vector<std::string> parts;
  parts.push_back(std::move(name));
  while (in.at(".") && in.peek().kind != Kind::number && !in.peek().is("-")) {
    in.take();
    if (at_asterisk(in)) return parse_asterisk(in, std::move(parts), start);
    parts.push_back(parse_name_part(in));
    std::string objects = "JSON";
    while (in.skip("[ ]")) {
      constexpr size_t longest = 1000;
      if (objects.size() > longest) in.fail("fewer levels of arrays");
      objects = "Array(" + objects + ")";
    }
    if (objects != "JSON") parts.push_back(":`" + objects + "`");
  }
  return in.make(Identifier{std::move(parts)}, start);
}

[[gnu::noinline]] ExprPtr parse_parameter_expr(TokenStream& in) {
  const size_t start = in.offset();
  return in.make(parse_parameter(in), start);
}

}  // namespace

std::optional<Literal> accept_literal(TokenStream& in) {
  const Token& token = in.token();
  if (token.kind == Kind::string) return Literal{Literal::Kind::string, in.take_string()};
  if (token.is_any({"NULL", "TRUE", "FALSE"})) {
    const Token word = in.take();
    return word.is("NULL") ? Literal{} : Literal{Literal::Kind::boolean, to_lower(word.text)};
  }
  const bool has_sign = token.is_any({"-", "+"}) && is_number_token(in.peek());
  if (!has_sign && !is_number_token(token)) return std::nullopt;
  const bool negative = has_sign && in.take().is("-");
  Literal number = number_literal(in);
  in.take();
  if (negative && number.text != "0" && number.text != "nan") number.text.insert(0, 1, '-');
  return number;
}

Parameter parse_parameter(TokenStream& in) {
  const size_t start = in.take().offset;
  Parameter parameter{.name = in.take_name("the name of a parameter")};
  in.expect(":");
  parameter.type = parse_type(in);
  in.expect("}");
  if (!in.allows_unset_parameters) parameter.value = in.parameter_value(parameter.name, start);
  in.has_unset_parameters |= !parameter.value;
  return parameter;
}

bool starts_operand(const TokenStream& in, const Token& token) {
  if (token.kind == Kind::symbol) return token.is_any({"(", "[", "{", "-", "+", "*"});
  if (token.is_any({"LIKE", "ILIKE"})) return in.after(token).is("(");
  if (token.is_any({"GROUP", "ORDER"})) return !in.after(token).is("BY");
  if (token.is("NOT")) return !in.after(token).is_any({"IN", "LIKE", "ILIKE", "BETWEEN"});
  return token.kind != Kind::end && !token.is_any({"AS", "AND", "OR", "IN", "IS", "BETWEEN", "FROM", "WHERE", "UNION"});
}

ExprPtr parse_element(TokenStream& in) {
  const size_t start = in.offset();
  if (at_query(in)) return in.make(Subquery{parse_query(in)}, start);
  ExprPtr expr = parse_aliased(in);
  const auto* subquery = expr->as<Subquery>();
  if (subquery == nullptr || !in.token().is_any({"UNION", "INTERSECT", "EXCEPT"})) return expr;
  return in.make(Subquery{parse_set_operations(in, subquery->query)}, start);
}

ExprPtr parse_operand(TokenStream& in) {
  const size_t start = in.offset();
  if (in.at("(")) return parse_parenthesized(in);
  if (in.skip("[")) return in.make_operator("array", parse_elements(in, {}, "]"), start);
  if (at_asterisk(in)) return parse_asterisk(in, {}, start);
  if (in.at("{") && !in.at_name()) return parse_parameter_expr(in);
  if (in.token().kind == Kind::word) {
    if (ExprPtr form = accept_special_form(in)) return form;
    if (in.at("SELECT") && at_query(in)) in.fail("an expression");
  }
  return parse_name_or_call(in);
}

}  // namespace stoa::sql
