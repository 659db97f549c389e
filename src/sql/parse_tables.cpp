// The FROM clause.

#include "sql/grammar.h"

namespace stoa::sql {
namespace {

ExprPtr parse_sample_ratio(TokenStream& in) { return parse_expr_from(in, Precedence::multiplicative); }

void parse_table_expr(TokenStream& in, TableExpr& table) {
  table.offset = in.offset();
  table.source = parse_table_source(in);
  if (!in.at("LOCAL") || !is_reserved(in.peek())) table.alias = parse_alias(in);
  if (in.at("(")) table.column_aliases = parse_parenthesized_list(in, parse_name);
  table.final = in.accept("FINAL");
  if (in.accept("SAMPLE")) {
    table.sample = parse_sample_ratio(in);
    if (in.accept("OFFSET")) table.sample_offset = parse_sample_ratio(in);
  }
}

bool at_join(const TokenStream& in) {
  return in.token().is_any({"GLOBAL", "LOCAL", "NATURAL", "INNER", "LEFT", "RIGHT", "FULL", "CROSS", "PASTE", "ALL",
                            "ANY", "ASOF", "SEMI", "ANTI", "ONLY"});
}

/// The words before JOIN. The strictness may stand on either side of the kind.
void parse_join_kind(TokenStream& in, Join& join) {
  using Strictness = Join::Strictness;
  join.global = in.skip("GLOBAL");
  if (!join.global) in.skip("LOCAL");
  join.natural = in.skip("NATURAL");
  auto strictness = in.accept_one_of(join_strictnesses);
  const auto kind = in.accept_one_of(join_kinds);
  const bool may_be_outer = kind == Join::Kind::left || kind == Join::Kind::right || kind == Join::Kind::full;
  if (may_be_outer) in.accept("OUTER");
  if (!strictness) strictness = in.accept_one_of(join_strictnesses);
  if (may_be_outer) in.accept("OUTER");
  in.expect("JOIN");

  join.strictness = strictness.value_or(Strictness::unspecified);
  const bool one_sided = strictness == Strictness::semi || strictness == Strictness::anti;
  join.kind = kind.value_or(one_sided ? Join::Kind::left : Join::Kind::inner);
  if (one_sided && join.kind != Join::Kind::left && join.kind != Join::Kind::right) {
    in.fail_at(join.offset, "a SEMI or ANTI join must be LEFT or RIGHT");
  }
  if (strictness && (kind == Join::Kind::cross || kind == Join::Kind::paste)) {
    in.fail_at(join.offset, "a CROSS or PASTE join cannot be ANY, ALL or ASOF");
  }
}

void parse_joined_table(TokenStream& in, Join& join) {
  parse_table_expr(in, join.table);
  if (join.natural || join.kind == Join::Kind::cross || join.kind == Join::Kind::paste) return;
  if (in.accept("USING")) {
    const bool parenthesized = in.accept("(");
    join.using_columns = parse_list(in, parse_aliased);
    if (parenthesized) in.expect(")");
  } else {
    in.expect("ON");
    join.on = parse_aliased(in);
  }
}

}  // namespace

std::string parse_name(TokenStream& in) { return in.take_name(); }

TableName parse_table_name(TokenStream& in) {
  TableName name{.offset = in.offset()};
  name.table = in.take_name("the name of a table");
  if (in.skip(".")) name.database = std::exchange(name.table, in.take_name("the name of a table"));
  return name;
}

TableFunction parse_table_function(TokenStream& in) {
  TableFunction function{.offset = in.offset()};
  if (in.at("INPUT")) in.reads_input = true;
  function.name = in.take_name("a table function");
  function.arguments = parse_arguments(in);
  return function;
}

TableSource parse_table_source(TokenStream& in) {
  if (in.skip("(")) {
    refuse_any(in, "A subquery of", {"EXPLAIN", "DESCRIBE", "SHOW", "VALUES"});
    Subquery subquery{parse_query(in)};
    in.expect(")");
    return subquery;
  }
  if (in.token().is_name() && in.peek().is("(")) return parse_table_function(in);
  TableName name = parse_table_name(in);
  // A parameterized view may be named with its database.
  if (in.at("(")) return TableFunction{name.database + '.' + name.table, parse_arguments(in), name.offset};
  return name;
}

void parse_tables(TokenStream& in, Select& select) {
  parse_table_expr(in, select.from.emplace());
  const auto add_join = [&](size_t offset) -> Join& {
    auto& join = std::get<Join>(select.joins.emplace_back());
    join.offset = offset;
    return join;
  };
  while (true) {
    const size_t offset = in.offset();
    const bool left = in.skip("LEFT ARRAY JOIN");
    if (left || in.skip("INNER ARRAY JOIN") || in.accept("ARRAY JOIN")) {
      select.joins.emplace_back(ArrayJoin{left, parse_list(in, parse_aliased), offset});
    } else if (in.accept(",")) {
      Join& join = add_join(offset);
      join.kind = Join::Kind::comma;
      parse_table_expr(in, join.table);
    } else if (at_join(in)) {
      Join& join = add_join(offset);
      parse_join_kind(in, join);
      parse_joined_table(in, join);
    } else if (in.accept("JOIN")) {
      parse_joined_table(in, add_join(offset));
    } else {
      return;
    }
  }
}

}  // namespace stoa::sql
