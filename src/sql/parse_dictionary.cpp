// CREATE DICTIONARY.

#include "sql/grammar.h"
#include "stoa/base/parse_number.h"
#include "stoa/base/text.h"

namespace stoa::sql {
namespace {

DictionaryColumn parse_column(TokenStream& in) {
  DictionaryColumn column{.name = in.take_name("the name of a column"), .type = parse_type(in)};
  while (true) {
    if (!column.default_value && in.accept("DEFAULT")) {
      column.default_value = parse_expr(in);
    } else if (!column.expression && in.accept("EXPRESSION")) {
      column.expression = parse_expr(in);
    } else if (in.accept("HIERARCHICAL")) {
      column.hierarchical = true;
    } else if (in.accept("BIDIRECTIONAL")) {
      column.bidirectional = true;
    } else if (in.accept("INJECTIVE")) {
      column.injective = true;
    } else {
      return column;
    }
  }
}

DictionaryClause parse_clause(TokenStream& in) {
  in.expect("(");
  DictionaryClause clause{.kind = to_upper(in.take_name())};
  if (in.accept("(")) {
    while (!in.accept(")")) {
      clause.options.push_back({to_upper(in.take_name("the name of an option")), parse_expr(in)});
      in.skip(",");
    }
  }
  in.expect(")");
  return clause;
}

uint64_t parse_seconds(TokenStream& in) {
  const auto seconds = parse_number<uint64_t>(in.token().text);
  if (!seconds) in.fail("a number of seconds");
  in.take();
  return *seconds;
}

/// `MIN a MAX b`, in either order.
template <typename ParseBound>
auto parse_bounds(TokenStream& in, ParseBound parse_bound) {
  const bool reversed = in.accept("MAX");
  if (!reversed) in.expect("MIN");
  auto first = parse_bound(in);
  in.expect(reversed ? "MIN" : "MAX");
  auto second = parse_bound(in);
  return reversed ? std::pair(second, first) : std::pair(first, second);
}

bool accept_clause(TokenStream& in, CreateDictionary& create) {
  if (create.primary_key.empty() && in.accept("PRIMARY KEY")) {
    create.primary_key = in.at("(") ? parse_parenthesized_list(in, parse_name) : parse_list(in, parse_name);
  } else if (create.source.kind.empty() && in.accept("SOURCE")) {
    create.source = parse_clause(in);
  } else if (create.layout.kind.empty() && in.accept("LAYOUT")) {
    create.layout = parse_clause(in);
  } else if (!create.lifetime && in.accept("LIFETIME (")) {
    create.lifetime =
        in.token().is_any({"MIN", "MAX"}) ? parse_bounds(in, parse_seconds) : std::pair(uint64_t{0}, parse_seconds(in));
    in.expect(")");
  } else if (!create.range && in.accept("RANGE (")) {
    create.range = parse_bounds(in, parse_name);
    in.expect(")");
  } else if (in.skip("SETTINGS (")) {
    create.settings = parse_settings(in);
    in.expect(")");
  } else if (in.accept("COMMENT")) {
    create.comment = in.take_string();
  } else {
    return false;
  }
  return true;
}

}  // namespace

CreateDictionary parse_create_dictionary(TokenStream& in, Statement& statement, CreateMode mode) {
  CreateDictionary create{.mode = mode, .name = parse_table_name(in)};
  parse_on_cluster(in, statement);
  in.expect("(");
  for (bool more = true; more; more = in.accept(",") && !in.at(")")) create.columns.push_back(parse_column(in));
  in.expect(")");
  while (accept_clause(in, create)) {
  }
  return create;
}

}  // namespace stoa::sql
