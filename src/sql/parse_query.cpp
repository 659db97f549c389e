// SELECT and set operations.

#include "sql/grammar.h"

namespace stoa::sql {
namespace {

using Kind = Token::Kind;

/// Tells the clause from a column named `from`.
bool at_from_clause(const TokenStream& in) {
  if (!in.at("FROM")) return false;
  const Token next = in.peek();
  return next.is_any({"(", "{"}) || (next.is_name() && starts_operand(in, next));
}

/// Whether `name AS (query)` or `name (a, b) AS (query)` is next.
bool at_common_table(const TokenStream& in) {
  if (!in.token().is_name()) return false;
  Token token = in.peek();
  if (token.is("(")) {
    token = in.after(token);
    while (token.is_name() || token.is(",")) token = in.after(token);
    if (!token.is(")")) return false;
    token = in.after(token);
  }
  if (!token.is("AS")) return false;
  token = in.after(token);
  return (token.is("MATERIALIZED") ? in.after(token) : token).is("(");
}

CommonTable parse_common_table(TokenStream& in) {
  CommonTable table{.offset = in.offset()};
  table.name = in.take_name();
  if (in.at("(")) table.column_aliases = parse_parenthesized_list(in, parse_name);
  in.expect("AS");
  table.materialized = in.skip("MATERIALIZED");
  in.expect("(");
  table.query = parse_query(in);
  in.expect(")");
  return table;
}

bool accept_modifier(TokenStream& in, std::string_view keyword) {
  return in.at(keyword) && starts_operand(in, in.peek()) && in.skip(keyword);
}

[[gnu::noinline]] void parse_select_modifiers(TokenStream& in, Select& select) {
  const size_t offset = in.offset();
  if (in.skip("DISTINCT ON")) {
    select.limit_by = LimitBy{.limit = {.count = in.make_literal(Literal::Kind::integer, "1", offset)},
                              .keys = parse_parenthesized_list(in, parse_aliased)};
    if (select.limit_by->keys.empty()) in.fail_at(offset, "DISTINCT ON needs an expression");
  } else if (!accept_modifier(in, "ALL")) {
    select.distinct = accept_modifier(in, "DISTINCT");
  }
  if (in.at("TOP") && in.peek(in.peek().is("(") ? 2 : 1).kind == Kind::number) {
    in.take();
    const bool parenthesized = in.skip("(");
    const size_t count_offset = in.offset();
    select.limit.count = in.make(accept_literal(in).value_or(Literal{}), count_offset);
    if (parenthesized) in.expect(")");
    select.limit.with_ties = in.skip("WITH TIES");
  }
}

ExprList parse_select_list(TokenStream& in) {
  if (at_from_clause(in)) in.fail("an expression");
  ExprList columns;
  while (true) {
    ExprPtr expr = parse_expr(in);
    columns.push_back(expr->as<Asterisk>() == nullptr ? accept_alias(in, expr) : std::move(expr));
    if (!in.accept(",") || at_from_clause(in) || in.token().kind == Kind::end || in.token().is_any({";", ")"})) {
      return columns;
    }
  }
}

/// The keyword ALL, unless it begins a longer expression.
bool accept_all(TokenStream& in) {
  if (!in.at("ALL")) return false;
  const Token next = in.peek();
  return (next.kind != Kind::symbol || next.is_any({")", ";"})) && in.skip("ALL");
}

ExprList parse_grouping_set(TokenStream& in) {
  return in.at("(") ? parse_parenthesized_list(in, parse_aliased) : ExprList{parse_aliased(in)};
}

GroupBy parse_group_by(TokenStream& in) {
  if (accept_all(in)) return {.kind = GroupBy::Kind::all};
  if (in.skip("GROUPING SETS")) {
    return {.kind = GroupBy::Kind::grouping_sets, .sets = parse_parenthesized_list(in, parse_grouping_set)};
  }
  if (in.at("ROLLUP (") || in.at("CUBE (")) {
    const auto kind = in.take().is("CUBE") ? GroupBy::Kind::cube : GroupBy::Kind::rollup;
    return {.kind = kind, .keys = parse_parenthesized_list(in, parse_aliased)};
  }
  return {.keys = parse_list(in, parse_aliased)};
}

[[gnu::noinline]] void parse_grouping(TokenStream& in, Select& select) {
  if (in.accept("GROUP BY")) {
    GroupBy& group_by = select.group_by.emplace(parse_group_by(in));
    const size_t offset = in.offset();
    if (const auto kind = in.accept_one_of(grouping_modifiers)) {
      if (group_by.kind == GroupBy::Kind::all) in.fail_unsupported("GROUP BY ALL with ROLLUP or CUBE");
      if (group_by.kind != GroupBy::Kind::plain) in.fail_at(offset, "use only one of ROLLUP, CUBE and GROUPING SETS");
      group_by.kind = *kind;
    }
  }
  select.with_totals = in.accept("WITH TOTALS");
}

NamedWindow parse_named_window(TokenStream& in) {
  std::string name = in.take_name("the name of a window");
  in.expect("AS");
  return {std::move(name), parse_window(in)};
}

Interpolation parse_interpolation(TokenStream& in) {
  Interpolation interpolation{.column = in.take_name("a column")};
  if (in.accept("AS")) interpolation.expr = parse_expr(in);
  return interpolation;
}

[[gnu::noinline]] void parse_order_by(TokenStream& in, Select& select) {
  const bool starts_with_all = in.at("ALL");
  select.order_by = parse_list(in, parse_order_item);
  const auto* first = select.order_by[0].expr->as<Identifier>();
  select.order_by_all = starts_with_all && select.order_by.size() == 1 && first != nullptr && first->parts.size() == 1;
  if (in.skip("INTERPOLATE")) {
    select.interpolate = in.at("(") ? parse_parenthesized_list(in, parse_interpolation) : std::vector<Interpolation>();
  }
}

bool accept_rows(TokenStream& in) { return in.accept("ROWS") || in.accept("ROW"); }

/// `n`, `offset, n` or `n OFFSET offset`.
Limit parse_limit(TokenStream& in) {
  Limit limit{.count = parse_aliased(in)};
  if (in.accept(",")) {
    limit.offset = std::exchange(limit.count, parse_aliased(in));
  } else if (in.accept("OFFSET")) {
    limit.offset = parse_aliased(in);
    accept_rows(in);
  }
  limit.with_ties = in.accept("WITH TIES");
  return limit;
}

Limit parse_offset_and_fetch(TokenStream& in) {
  Limit limit;
  if (in.accept("OFFSET")) {
    limit.offset = parse_aliased(in);
    accept_rows(in);
  }
  if (in.skip("FETCH")) {
    if (!in.accept("FIRST")) in.expect("NEXT");
    limit.count = parse_aliased(in);
    if (!accept_rows(in)) in.fail();
    limit.with_ties = in.accept("WITH TIES");
    if (!limit.with_ties) in.expect("ONLY");
  }
  return limit;
}

[[gnu::noinline]] void parse_limits(TokenStream& in, Select& select) {
  const size_t offset = in.offset();
  const auto parse_any_limit = [&in] { return in.accept("LIMIT") ? parse_limit(in) : parse_offset_and_fetch(in); };
  Limit limit = parse_any_limit();
  if (limit.count && !limit.with_ties && in.accept("BY")) {
    if (select.limit_by) in.fail_at(offset, "DISTINCT ON and LIMIT BY cannot be used together");
    select.limit_by = LimitBy{std::move(limit), accept_all(in) ? ExprList() : parse_list(in, parse_aliased)};
    limit = parse_any_limit();
  }
  if (!limit.count && !limit.offset) return;
  if (select.limit.count) in.fail_at(offset, "TOP cannot be used with LIMIT or OFFSET");
  select.limit = std::move(limit);
}

void parse_select_clauses(TokenStream& in, Select& select) {
  if (in.accept("WITH")) parse_with(in, select);
  if (in.skip("FROM")) parse_tables(in, select);
  in.expect("SELECT");
  parse_select_modifiers(in, select);
  select.columns = parse_select_list(in);
  if (!select.from && in.accept("FROM")) parse_tables(in, select);
  if (in.accept("PREWHERE")) select.prewhere = parse_aliased(in);
  if (in.accept("WHERE")) select.where = parse_aliased(in);
  parse_grouping(in, select);
  if (in.accept("HAVING")) select.having = parse_aliased(in);
  if (in.accept("WINDOW")) select.windows = parse_list(in, parse_named_window);
  if (in.accept("QUALIFY")) select.qualify = parse_aliased(in);
  if (in.accept("ORDER BY")) parse_order_by(in, select);
  parse_limits(in, select);
  if (in.accept("SETTINGS")) select.settings = parse_settings(in);
}

QueryPtr parse_query_operand(TokenStream& in) {
  if (in.accept("(")) {
    QueryPtr query = parse_query(in);
    in.expect(")");
    return query;
  }
  const size_t start = in.offset();
  const uint32_t tallest_outside = in.exchange_tallest(0);
  // On the heap, because this frame is on the stack once for each level of subqueries.
  const auto node = std::make_unique<Query::Node>();
  auto& select = std::get<Select>(*node);
  parse_select_clauses(in, select);
  // Each join is a level of the plan.
  const auto height = in.exchange_tallest(tallest_outside) + static_cast<uint32_t>(select.joins.size());
  return in.make_query(std::move(*node), start, height);
}

[[gnu::noinline]] QueryPtr make_set_operation(TokenStream& in, SetOperation&& operation) {
  if (operation.operands.size() == 1) return operation.operands[0];
  uint32_t height = 0;
  for (const QueryPtr& operand : operation.operands) height = std::max(height, operand->height);
  const size_t offset = operation.operands[0]->offset;
  return in.make_query(std::move(operation), offset, height);
}

/// A run of one operator is one node; a change of operator makes all before it the first operand.
void extend(TokenStream& in, SetOperation& chain, SetOperation::Kind kind) {
  const auto quantifier = in.accept_one_of(set_quantifiers).value_or(SetOperation::Quantifier::unspecified);
  if (chain.kind == kind && chain.quantifier == quantifier) return;
  QueryPtr first = make_set_operation(in, std::move(chain));
  chain = {kind, quantifier, {std::move(first)}};
}

QueryPtr parse_intersections(TokenStream& in, QueryPtr first) {
  SetOperation chain{.operands = {std::move(first)}};
  while (in.accept("INTERSECT")) {
    extend(in, chain, SetOperation::Kind::intersect);
    chain.operands.push_back(parse_query_operand(in));
  }
  return make_set_operation(in, std::move(chain));
}

/// An array, tuple or map, as it was written.
std::string parse_bracketed_text(TokenStream& in) {
  const size_t start = in.offset();
  for (size_t depth = 0; depth > 0 || in.offset() == start; in.take()) {
    if (in.token().kind == Kind::end) in.fail("a closing bracket");
    if (in.token().is_any({"(", "[", "{"})) ++depth;
    if (in.token().is_any({")", "]", "}"})) --depth;
  }
  return std::string(in.text_since(start));
}

Literal parse_setting_value(TokenStream& in) {
  if (auto literal = accept_literal(in)) return *std::move(literal);
  if (in.at_name()) return {Literal::Kind::string, in.take_name()};
  if (in.at("{") && in.peek().kind == Kind::word) {
    const size_t offset = in.offset();
    return {Literal::Kind::string, unescaped(in.parameter_value(parse_parameter(in).name, offset))};
  }
  if (!in.token().is_any({"(", "[", "{"})) in.fail("a value");
  return {Literal::Kind::string, parse_bracketed_text(in)};
}

}  // namespace

Setting parse_setting(TokenStream& in) {
  Setting setting{.offset = in.offset()};
  setting.name = in.take_name("the name of a setting");
  while (in.skip(".")) setting.name += '.' + in.take_name();
  if (!in.accept("=")) {
    setting.value = Literal{Literal::Kind::boolean, "true"};
  } else if (!in.skip("DEFAULT")) {
    setting.value = parse_setting_value(in);
  }
  return setting;
}

void parse_with(TokenStream& in, Select& select) {
  select.recursive = in.at("RECURSIVE") && !in.peek().is("AS") && in.skip("RECURSIVE");
  for (bool more = true; more; more = in.accept(",") && !in.at("SELECT")) {
    if (at_common_table(in)) {
      select.with_tables.push_back(parse_common_table(in));
    } else {
      select.with_expressions.push_back(parse_aliased(in));
    }
  }
}

bool at_query(const TokenStream& in) {
  if (in.at("SELECT") || in.at("WITH")) return !in.peek().is_any({",", ")", "=", "."});
  return at_from_clause(in);
}

QueryPtr parse_query(TokenStream& in) {
  const TokenStream::Nesting nesting(in);
  return parse_set_operations(in, parse_query_operand(in));
}

QueryPtr parse_set_operations(TokenStream& in, QueryPtr first) {
  SetOperation chain{.operands = {parse_intersections(in, std::move(first))}};
  while (const auto kind = in.accept_one_of(set_operators)) {
    extend(in, chain, *kind);
    chain.operands.push_back(parse_intersections(in, parse_query_operand(in)));
  }
  return make_set_operation(in, std::move(chain));
}

OrderItem parse_order_item(TokenStream& in) {
  OrderItem item{.expr = parse_aliased(in)};
  item.descending = in.accept("DESC") || in.skip("DESCENDING");
  if (!item.descending && !in.accept("ASC")) in.skip("ASCENDING");
  if (in.accept("NULLS")) {
    item.nulls_first = in.accept("FIRST");
    if (!*item.nulls_first) in.expect("LAST");
  }
  if (in.accept("COLLATE")) item.collation = in.take_string();
  if (in.accept("WITH FILL")) {
    Fill& fill = item.fill.emplace();
    for (const auto& [keyword, member] : fill_clauses) {
      if (in.accept(keyword)) fill.*member = parse_aliased(in);
    }
  }
  return item;
}

SettingList parse_settings(TokenStream& in) { return parse_list(in, parse_setting); }

}  // namespace stoa::sql
