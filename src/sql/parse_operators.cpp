// Operators, by precedence climbing.

#include "sql/grammar.h"

namespace stoa::sql {
namespace {

using Kind = Token::Kind;

Precedence tighter(Precedence precedence) { return static_cast<Precedence>(static_cast<int>(precedence) + 1); }

bool is_number(const Expr& expr) {
  const auto* literal = expr.as<Literal>();
  return literal != nullptr && (literal->kind == Literal::Kind::integer || literal->kind == Literal::Kind::floating);
}

/// Whether `expr` is brackets around nothing but numbers, strings and more such brackets.
bool is_plain_collection(const Expr& expr) {
  const auto* call = expr.as<Function>();
  if (call == nullptr || !call->is_operator || (call->name != "array" && call->name != "tuple")) return false;
  return std::ranges::all_of(call->arguments, [](const ExprPtr& element) {
    const auto* literal = element->as<Literal>();
    const bool is_string = literal != nullptr && literal->kind == Literal::Kind::string;
    return element->alias.empty() && (is_string || is_number(*element) || is_plain_collection(*element));
  });
}

/// Whether a collection is written as the text of a value is: decimal numbers, single quotes, no extra parentheses.
bool reads_as_value(const TokenStream& in, const Expr& expr, size_t end) {
  for (Token token = in.after({.offset = expr.offset}); token.offset < end; token = in.after(token)) {
    if (token.kind == Kind::number && token.text.find_first_of("xXbB_") != std::string_view::npos) return false;
    if (token.kind == Kind::string && token.text[0] != '\'') return false;
    if (token.is_any({"+", "−"})) return false;
  }
  return true;
}

/// `0.1::Decimal(38, 30)` casts the text of the literal, so that no digit is lost on the way through a float.
ExprPtr cast_source(TokenStream& in, ExprPtr operand, size_t start) {
  if (operand->offset != start) return operand;
  if (is_number(*operand)) return in.make_literal(Literal::Kind::string, operand->as<Literal>()->text, start);
  if (!is_plain_collection(*operand) || !reads_as_value(in, *operand, in.offset())) return operand;
  return in.make_literal(Literal::Kind::string, std::string(in.text_since(start)), start);
}

ExprPtr parse_element_access(TokenStream& in, ExprPtr tuple, size_t start) {
  const size_t offset = in.offset();
  if (in.skip("*")) return in.make_call("untuple", {std::move(tuple)}, start);
  if (auto index = in.at_name() ? std::nullopt : accept_literal(in)) {
    return in.make_operator("tupleElement", {std::move(tuple), in.make(*std::move(index), offset)}, start);
  }
  ExprPtr name = in.make_literal(Literal::Kind::string, in.take_name("the name or number of an element"), offset);
  return in.make_call("tupleElement", {std::move(tuple), std::move(name)}, start);
}

[[gnu::noinline]] ExprPtr parse_postfixes(TokenStream& in, ExprPtr expr, size_t start) {
  while (in.token().kind == Kind::symbol) {
    if (in.skip("[")) {
      expr = in.make_operator("arrayElement", {expr, parse_aliased(in)}, start);
      in.expect("]");
    } else if (in.skip(".")) {
      expr = parse_element_access(in, expr, start);
    } else if (in.at("::")) {
      expr = cast_source(in, expr, start);
      const size_t offset = in.take().end();
      expr = in.make_call("CAST", {expr, in.make_literal(Literal::Kind::string, parse_type(in), offset)}, start);
    } else {
      break;
    }
  }
  return expr;
}

ExprPtr parse_unary(TokenStream& in) {
  const size_t start = in.offset();
  if (in.skip("NOT")) return in.make_operator("not", {parse_expr_from(in, Precedence::logical_not)}, start);
  if (auto literal = accept_literal(in)) return parse_postfixes(in, in.make(*std::move(literal), start), start);
  if (in.skip("-") || in.skip("−")) return in.make_operator("negate", {parse_expr_from(in, Precedence::unary)}, start);
  if (in.skip("+")) return parse_expr_from(in, Precedence::unary);
  return parse_postfixes(in, parse_operand(in), start);
}

/// (SELECT aggregate(*) FROM subquery)
ExprPtr aggregated(TokenStream& in, std::string_view aggregate, const QueryPtr& query) {
  const size_t offset = query->offset;
  Select select;
  select.columns = {in.make_call(aggregate, {in.make(Asterisk{}, offset)}, offset)};
  select.from = TableExpr{.source = Subquery{query}, .offset = offset};
  return in.make(Subquery{in.make_query(std::move(select), offset, query->height)}, offset);
}

/// `left op ANY (query)` and `left op ALL (query)`, as IN or as a comparison with an extreme value.
[[gnu::noinline]] ExprPtr parse_quantified(TokenStream& in, std::string_view function, const ExprPtr& left) {
  const bool all = in.take().is("ALL");
  in.expect("(");
  const QueryPtr query = parse_query(in);
  in.expect(")");
  const bool equals = function == "equals";
  if (equals || function == "notEquals") {
    ExprPtr set = equals == all ? aggregated(in, "singleValueOrNull", query) : in.make(Subquery{query}, query->offset);
    return in.make_operator(equals ? "in" : "notIn", {left, std::move(set)}, left->offset);
  }
  const bool needs_max = function.starts_with("greater") == all;
  return in.make_operator(function, {left, aggregated(in, needs_max ? "max" : "min", query)}, left->offset);
}

bool at_quantifier(const TokenStream& in, const BinaryOperator& op) {
  const bool compares = op.function == "equals" || op.function == "notEquals" || op.function.starts_with("less") ||
                        op.function.starts_with("greater");
  return compares && in.token().is_any({"ANY", "ALL", "SOME"}) && in.peek().is("(") &&
         in.peek(2).is_any({"SELECT", "WITH"});
}

ExprPtr parse_binary(TokenStream& in, const BinaryOperator& op, ExprPtr left, size_t start) {
  in.skip(op.text);
  if (at_quantifier(in, op)) return parse_quantified(in, op.function, left);
  ExprList operands{std::move(left), parse_expr_from(in, tighter(op.precedence))};
  if (op.function == "and" || op.function == "or" || op.function == "concat") {
    while (in.skip(op.text)) operands.push_back(parse_expr_from(in, tighter(op.precedence)));
  }
  const bool escapes = op.text.ends_with("LIKE") && in.at("ESCAPE") && in.peek().kind == Kind::string;
  if (escapes) {
    in.take();
    operands.push_back(parse_expr_from(in, Precedence::unary));
  }
  if (op.prints_as_call || escapes) return in.make_call(op.function, std::move(operands), start);
  return in.make_operator(op.function, std::move(operands), start);
}

[[gnu::noinline]] ExprPtr parse_between(TokenStream& in, const ExprPtr& value, size_t start) {
  const bool negated = in.skip("NOT");
  in.take();
  const ExprPtr low = parse_expr_from(in, Precedence::comparison);
  in.expect("AND");
  const ExprPtr high = parse_expr_from(in, Precedence::comparison);
  return in.make_operator(negated ? "or" : "and",
                          {in.make_operator(negated ? "less" : "greaterOrEquals", {value, low}, start),
                           in.make_operator(negated ? "greater" : "lessOrEquals", {value, high}, start)},
                          start);
}

[[gnu::noinline]] ExprPtr parse_is(TokenStream& in, const ExprPtr& value, size_t start) {
  in.take();
  const bool negated = in.accept("NOT");
  if (in.accept("NULL") || in.accept("UNKNOWN")) {
    return in.make_operator(negated ? "isNotNull" : "isNull", {value}, start);
  }
  const size_t offset = in.offset();
  const bool truth = in.accept("TRUE");
  if (!truth) in.expect("FALSE");
  const ExprPtr literal = in.make_literal(Literal::Kind::boolean, truth ? "true" : "false", offset);
  return in.make_operator(negated ? "isDistinctFrom" : "isNotDistinctFrom", {value, literal}, start);
}

[[gnu::noinline]] ExprPtr parse_ternary(TokenStream& in, const ExprPtr& condition, size_t start) {
  const ExprPtr then = parse_expr(in);
  in.expect(":");
  return in.make_call("if", {condition, then, parse_expr_from(in, Precedence::ternary)}, start);
}

[[gnu::noinline]] ExprPtr parse_lambda(TokenStream& in, const ExprPtr& head, size_t start) {
  const Function* tuple = head->as_call("tuple");
  ExprList names = tuple != nullptr ? tuple->arguments : ExprList{head};
  for (const ExprPtr& name : names) {
    if (name->as<Identifier>() == nullptr || !name->alias.empty()) {
      in.fail_at(name->offset, "the arguments of a lambda must be names");
    }
  }
  return in.make_operator("lambda", {in.make_call("tuple", std::move(names), start), parse_expr(in)}, start);
}

/// That of UPDATE follows an expression, where IN might also have a table or an array named `partition`.
bool at_partition_clause(const TokenStream& in) {
  if (!in.at("IN PARTITION")) return false;
  const Token next = in.peek(2);
  return starts_operand(in, next) && (!next.is_name() || next.is_any({"ID", "ALL"}) || in.after(next).is("("));
}

const BinaryOperator* find_binary_operator(const TokenStream& in) {
  if (at_partition_clause(in)) return nullptr;
  const auto* found = std::ranges::find_if(binary_operators, [&](const BinaryOperator& op) { return in.at(op.text); });
  return found == binary_operators.end() ? nullptr : found;
}

}  // namespace

ExprPtr parse_expr_from(TokenStream& in, Precedence loosest) {
  const TokenStream::Nesting nesting(in);
  const size_t start = in.offset();
  const size_t nodes_before = in.node_count();
  ExprPtr left = parse_unary(in);
  while (!in.at(",") && !in.at(")")) {
    if (const BinaryOperator* op = find_binary_operator(in)) {
      if (op->precedence < loosest) break;
      left = parse_binary(in, *op, std::move(left), start);
    } else if (loosest <= Precedence::between && (in.at("BETWEEN") || in.at("NOT BETWEEN"))) {
      in.repeat_nodes(in.node_count() - nodes_before);
      left = parse_between(in, left, start);
    } else if (loosest <= Precedence::is && in.at("IS")) {
      left = parse_postfixes(in, parse_is(in, left, start), start);
    } else if (loosest <= Precedence::multiplicative && in.skip("AT TIME ZONE")) {
      left = in.make_call("toTimeZone", {left, parse_expr_from(in, Precedence::unary)}, start);
    } else if (loosest <= Precedence::ternary && in.skip("?")) {
      left = parse_ternary(in, left, start);
    } else if (loosest == Precedence::lambda && in.skip("->")) {
      left = parse_lambda(in, left, start);
    } else {
      break;
    }
  }
  return left;
}

ExprPtr parse_expr(TokenStream& in) { return parse_expr_from(in, Precedence::lambda); }

ExprPtr parse_aliased(TokenStream& in) {
  ExprPtr expr = parse_expr(in);
  return in.skip("AS") ? with_alias(expr, in.take_name("an alias")) : expr;
}

ExprPtr accept_alias(TokenStream& in, const ExprPtr& expr) {
  std::string alias = in.token().is_any({"FOR", "PLACING"}) ? std::string() : parse_alias(in);
  return alias.empty() ? expr : with_alias(expr, std::move(alias));
}

std::string parse_alias(TokenStream& in) {
  if (in.at("PARALLEL WITH")) return {};
  if (in.skip("AS") || (in.token().is_name() && !is_reserved(in.token()))) return in.take_name("an alias");
  return {};
}

}  // namespace stoa::sql
