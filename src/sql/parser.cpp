#include "stoa/sql/parser.h"

#include "sql/grammar.h"
#include "stoa/base/error.h"

namespace stoa::sql {
namespace {

bool at_end(const TokenStream& in) { return in.token().kind == Token::Kind::end; }

/// The first token at or after `from` that is not a semicolon.
Token skip_semicolons(std::string_view text, size_t from) {
  Token token = next_token(text, {.offset = from});
  while (token.is(";")) token = next_token(text, token);
  return token;
}

Parsed<Statement> parse_statement_at(std::string_view text, size_t from, const ParseOptions& options) {
  TokenStream in(text, from, options);
  Statement statement = parse_one_statement(in);
  if (!has_inline_data(statement) && !at_end(in) && !in.at(";")) in.fail("the end of the query");
  const size_t end = has_inline_data(statement) ? statement.as<Insert>()->data_offset : in.token().end();
  return {std::move(statement), end};
}

}  // namespace

Statement parse_statement(std::string_view text, const ParseOptions& options) {
  if (skip_semicolons(text, 0).kind == Token::Kind::end) throw Error(ErrorCode::syntax_error, "Empty query");
  auto [statement, end] = parse_statement_at(text, 0, options);
  if (has_inline_data(statement)) return std::move(statement);
  if (const Token next = skip_semicolons(text, end); next.kind != Token::Kind::end) {
    throw Error(ErrorCode::syntax_error, "Syntax error at {}: Multi-statements are not allowed",
                describe_position(text, next.offset));
  }
  return std::move(statement);
}

std::optional<Parsed<Statement>> parse_next_statement(std::string_view script, size_t from,
                                                      const ParseOptions& options) {
  const Token first = skip_semicolons(script, from);
  if (first.kind == Token::Kind::end) return std::nullopt;
  return parse_statement_at(script, first.offset, options);
}

ExprPtr parse_expression(std::string_view text, const ParseOptions& options) {
  TokenStream in(text, 0, options);
  ExprPtr expr = parse_aliased(in);
  if (!at_end(in)) in.fail("the end of the expression");
  return expr;
}

Parsed<ExprPtr> parse_leading_expression(std::string_view text, const ParseOptions& options) {
  TokenStream in(text, 0, options);
  ExprPtr expr = parse_aliased(in);
  return {std::move(expr), in.offset()};
}

std::vector<ColumnDefinition> parse_columns(std::string_view text, const ParseOptions& options) {
  TokenStream in(text, 0, options);
  auto columns = parse_list(in, parse_column_definition);
  if (!at_end(in)) in.fail("the end of the structure");
  return columns;
}

}  // namespace stoa::sql
