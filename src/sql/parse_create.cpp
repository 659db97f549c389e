// CREATE TABLE, VIEW and DATABASE.

#include <fmt/core.h>

#include "sql/grammar.h"

namespace stoa::sql {
namespace {

using Kind = Token::Kind;

NamedCall parse_named_call(TokenStream& in) {
  NamedCall call{.offset = in.offset()};
  call.name = in.take_name();
  if (in.at("(")) call.arguments = parse_arguments(in);
  return call;
}

std::vector<NamedCall> parse_codecs(TokenStream& in) {
  in.expect("(");
  auto codecs = parse_list(in, parse_named_call);
  in.expect(")");
  return codecs;
}

bool at_end_of_column(const TokenStream& in) {
  return in.token().kind == Kind::end || in.token().is_any({",", ")", ";", "COMMENT", "CODEC", "TTL", "PRIMARY"});
}

/// Takes one clause of a column, if there is one. They may come in any order.
bool accept_column_clause(TokenStream& in, ColumnDefinition& column) {
  using DefaultKind = ColumnDefinition::DefaultKind;
  if (const auto kind = column.default_kind == DefaultKind::none ? in.accept_one_of(default_kinds) : std::nullopt) {
    column.default_kind = *kind;
    if (kind != DefaultKind::ephemeral || !at_end_of_column(in)) column.default_expr = parse_expr(in);
  } else if (!column.not_null && in.accept("NULL")) {
    column.null = column.type.empty();
    if (!column.null) column.type = fmt::format("Nullable({})", column.type);
    if (in.token().is_any({"NULL", "NOT"})) in.fail_at(in.offset(), "a column is either NULL or NOT NULL, once");
  } else if (in.accept("NOT NULL")) {
    column.not_null = true;
  } else if (in.accept("COMMENT")) {
    column.comment = in.take_string();
  } else if (column.codecs.empty() && in.accept("CODEC")) {
    column.codecs = parse_codecs(in);
  } else if (!column.ttl && in.accept("TTL")) {
    column.ttl = parse_expr(in);
  } else if (in.skip("SETTINGS (")) {
    column.settings = parse_settings(in);
    in.expect(")");
  } else {
    refuse_any(in, "In a column,", {"STATISTICS", "AUTO_INCREMENT", "COLLATE"});

    return false;
  }
  return true;
}

/// A column may be named `index`, but then no TYPE follows in its definition.
bool at_index(const TokenStream& in) {
  if (!in.at("INDEX")) return false;
  int depth = 0;
  for (Token token = in.peek(2); token.kind != Kind::end && depth >= 0; token = in.after(token)) {
    if (depth == 0 && token.is(",")) break;
    if (depth == 0 && token.is("TYPE") && in.after(token).is_name()) return true;
    if (token.is_any({"(", "["})) ++depth;
    if (token.is_any({")", "]"})) --depth;
  }
  return false;
}

void set_once(const TokenStream& in, ExprPtr& clause, ExprPtr value) {
  if (clause) in.fail_at(value->offset, "this key is already defined");
  clause = std::move(value);
}

ColumnDefinition parse_column_with_optional_type(TokenStream& in) {
  ColumnDefinition column{.offset = in.offset()};
  column.name = parse_column_name(in);
  parse_column_clauses(in, column);
  return column;
}

void parse_table_elements(TokenStream& in, CreateTable& table) {
  ExprList key_columns;
  for (bool more = true; more; more = in.accept(",") && !in.at(")")) {
    if (at_index(in)) {
      in.take();
      table.indexes.push_back(parse_index(in));
    } else if (in.at("PROJECTION") && in.peek(2).is("(") && in.peek(3).is_any({"SELECT", "WITH"})) {
      in.take();
      table.projections.push_back(parse_projection(in));
    } else if (in.at("CONSTRAINT") && in.peek(2).is_any({"CHECK", "ASSUME"})) {
      in.take();
      table.constraints.push_back(parse_constraint(in));
    } else if (in.skip("PRIMARY KEY")) {
      set_once(in, table.storage.primary_key, parse_expr(in));
    } else {
      refuse_any(in, "In a table,", {"FOREIGN KEY"});
      ColumnDefinition& column = table.columns.emplace_back(parse_column_definition(in));
      if (in.accept("PRIMARY KEY")) key_columns.push_back(make_identifier(column.name, column.offset));
      while (accept_column_clause(in, column)) {
      }
    }
  }
  in.expect(")");
  if (key_columns.empty()) return;
  const size_t offset = key_columns[0]->offset;
  set_once(in, table.storage.primary_key,
           key_columns.size() == 1 ? key_columns[0] : in.make_operator("tuple", std::move(key_columns), offset));
}

void parse_ttl_aggregation(TokenStream& in, TtlRule& rule) {
  rule.action = TtlRule::Action::group_by;
  rule.group_by = parse_list(in, parse_expr);
  // A comma may also begin the next rule.
  for (bool more = in.accept("SET"); more; more = in.at(",") && in.peek(2).is("=") && in.skip(",")) {
    std::string column = in.take_name("a column");
    in.expect("=");
    rule.assignments.push_back({std::move(column), parse_expr(in)});
  }
}

TtlRule parse_ttl_rule(TokenStream& in) {
  TtlRule rule{.expiry = parse_expr(in)};
  if (const auto move = in.accept_one_of(ttl_moves)) {
    rule.action = *move;
    rule.destination = in.take_string();
  } else if (in.accept("RECOMPRESS CODEC")) {
    rule.action = TtlRule::Action::recompress;
    rule.codecs = parse_codecs(in);
  } else if (in.accept("GROUP BY")) {
    parse_ttl_aggregation(in, rule);
  } else {
    in.accept("DELETE");
  }
  if (in.accept("WHERE")) rule.where = parse_expr(in);
  return rule;
}

/// Whether the parentheses that come next have a column with a direction.
bool at_directed_columns(const TokenStream& in) {
  if (!in.at("(")) return false;
  Token previous = in.token();
  for (int depth = 1; depth > 0 && previous.kind != Kind::end;) {
    const Token token = in.after(previous);
    if (token.is("(")) ++depth;
    if (token.is(")")) --depth;
    if (token.is_any({"ASC", "DESC"}) && (previous.kind != Kind::symbol || previous.is(")"))) return true;
    previous = token;
  }
  return false;
}

ExprPtr parse_key_column(TokenStream& in) {
  ExprPtr expr = parse_expr(in);
  refuse_any(in, "In a table's key,", {"DESC"});
  in.skip("ASC");
  return expr;
}

NamedCall parse_engine(TokenStream& in) {
  in.accept("=");
  return parse_named_call(in);
}

void parse_storage(TokenStream& in, CreateTable& table) {
  StorageDefinition& storage = table.storage;
  while (true) {
    if (!storage.engine && in.accept("ENGINE")) {
      storage.engine = parse_engine(in);
    } else if (const auto key = in.accept_one_of(storage_keys)) {
      set_once(in, storage.**key, parse_key(in));
    } else if (storage.ttl.empty() && in.accept("TTL")) {
      storage.ttl = parse_ttl_rules(in);
    } else if (storage.settings.empty() && in.accept("SETTINGS")) {
      storage.settings = parse_settings(in);
    } else if (in.accept("COMMENT")) {
      table.comment = in.take_string();
    } else {
      return;
    }
  }
}

/// What follows AS.
void parse_table_origin(TokenStream& in, CreateTable& table) {
  if (at_query(in) || in.at("(")) {
    table.as_select = parse_query(in);
    if (in.accept("COMMENT")) table.comment = in.take_string();
    return;
  }
  if (in.peek().is("(")) {
    table.as_function = parse_table_function(in);
  } else {
    table.as_table = parse_table_name(in);
  }
  parse_storage(in, table);
}

CreateMode parse_if_not_exists(TokenStream& in, CreateMode mode) {
  return mode == CreateMode::create && in.accept("IF NOT EXISTS") ? CreateMode::if_not_exists : mode;
}

CreateTable parse_create_table(TokenStream& in, Statement& statement, CreateMode mode, bool temporary) {
  CreateTable table{.mode = parse_if_not_exists(in, mode), .temporary = temporary, .name = parse_table_name(in)};
  refuse_any(in, "CREATE TABLE ...", {"UUID", "CLONE AS"});
  parse_on_cluster(in, statement);
  if (in.accept("(")) parse_table_elements(in, table);
  parse_storage(in, table);
  while (!table.as_select) {
    table.empty = in.skip("EMPTY");
    if (!in.accept("AS")) break;
    if ((table.as_table || table.as_function) && !at_query(in) && !in.at("(")) in.fail("a query");
    parse_table_origin(in, table);
  }
  if (table.empty && !table.as_select) in.fail("AS SELECT");
  return table;
}

void parse_definer(TokenStream& in, CreateView& view) {
  while (true) {
    refuse_any(in, "A view with", {"SQL SECURITY NONE"});
    if (view.materialized) refuse_any(in, "A materialized view with", {"SQL SECURITY INVOKER"});
    if (in.skip("DEFINER")) {
      in.skip("=");
      view.definer = in.skip("CURRENT_USER")                  ? ""
                     : in.token().kind == Token::Kind::string ? in.take_string()
                                                              : in.take_name();
    } else if (in.skip("SQL SECURITY DEFINER")) {
      view.definer = view.definer.value_or("");
    } else if (in.skip("SQL SECURITY INVOKER")) {
      view.definer.reset();
    } else {
      return;
    }
  }
}

CreateView parse_create_view(TokenStream& in, Statement& statement, CreateMode mode) {
  CreateView view{.mode = parse_if_not_exists(in, mode), .name = parse_table_name(in)};
  parse_on_cluster(in, statement);
  if (in.at("(")) view.columns = parse_parenthesized_list(in, parse_column_with_optional_type);
  parse_definer(in, view);
  if (in.accept("COMMENT")) view.comment = in.take_string();
  in.expect("AS");
  in.allows_unset_parameters = true;
  view.query = parse_query(in);
  in.allows_unset_parameters = false;
  view.parameterized = in.has_unset_parameters;
  if (in.accept("COMMENT")) view.comment = in.take_string();
  return view;
}

CreateView parse_create_materialized_view(TokenStream& in, Statement& statement, CreateMode mode) {
  CreateView view{.mode = parse_if_not_exists(in, mode), .name = parse_table_name(in)};
  refuse_any(in, "CREATE MATERIALIZED VIEW ...", {"UUID"});
  parse_on_cluster(in, statement);
  Materialization& how = view.materialized.emplace();
  if (in.accept("REFRESH")) how.refresh = parse_refresh(in);
  if (in.accept("TO")) how.to = parse_table_name(in);
  const size_t offset = in.offset();
  CreateTable& inner = how.inner;
  if (in.accept("(")) parse_table_elements(in, inner);
  if (!how.to) parse_storage(in, inner);
  if (how.to && (in.at("ENGINE") || inner.storage.primary_key || !inner.indexes.empty() || !inner.projections.empty() ||
                 !inner.constraints.empty())) {
    in.fail_at(offset, "a view with TO has no engine, keys, indexes or constraints of its own");
  }
  view.columns = std::exchange(inner.columns, {});
  view.comment = std::exchange(inner.comment, {});
  how.populate = in.accept("POPULATE");
  how.empty = !how.populate && in.accept("EMPTY");
  parse_definer(in, view);
  if (in.accept("COMMENT")) view.comment = in.take_string();
  in.expect("AS");
  view.query = parse_query(in);
  if (in.accept("COMMENT")) view.comment = in.take_string();
  return view;
}

CreateDatabase parse_create_database(TokenStream& in, Statement& statement) {
  CreateDatabase database{.if_not_exists = in.accept("IF NOT EXISTS"), .name = in.take_name("the name of a database")};
  parse_on_cluster(in, statement);
  if (in.accept("ENGINE")) database.engine = parse_engine(in);
  if (in.accept("COMMENT")) database.comment = in.take_string();
  return database;
}

}  // namespace

std::string parse_column_name(TokenStream& in) {
  std::string name = in.take_name("the name of a column");
  while (in.skip(".")) name += '.' + in.take_name();
  return name;
}

void parse_column_clauses(TokenStream& in, ColumnDefinition& column) {
  const bool at_clause =
      in.token().is_any({"DEFAULT", "MATERIALIZED", "ALIAS", "EPHEMERAL", "NULL", "NOT", "FIRST", "AFTER", "SETTINGS"});
  if (!at_end_of_column(in) && !at_clause) column.type = parse_type(in);
  while (accept_column_clause(in, column)) {
  }
}

void parse_index_body(TokenStream& in, IndexDefinition& index) {
  index.expr = parse_expr(in);
  in.expect("TYPE");
  index.type = parse_named_call(in);
  if (in.accept("GRANULARITY")) index.granularity = parse_expr(in);
}

IndexDefinition parse_index(TokenStream& in) {
  IndexDefinition index{.offset = in.offset()};
  index.name = in.take_name();
  parse_index_body(in, index);
  return index;
}

ProjectionDefinition parse_projection(TokenStream& in) {
  ProjectionDefinition projection{.offset = in.offset()};
  projection.name = in.take_name();
  in.expect("(");
  projection.query = parse_query(in);
  in.expect(")");
  return projection;
}

ConstraintDefinition parse_constraint(TokenStream& in) {
  ConstraintDefinition constraint{.offset = in.offset()};
  constraint.name = in.take_name();
  constraint.assumed = in.accept("ASSUME");
  if (!constraint.assumed) in.expect("CHECK");
  constraint.expr = parse_expr(in);
  return constraint;
}

ExprPtr parse_key(TokenStream& in) {
  if (!at_directed_columns(in)) return parse_key_column(in);
  const size_t offset = in.offset();
  ExprList columns = parse_parenthesized_list(in, parse_key_column);
  return columns.size() == 1 ? columns[0] : in.make_operator("tuple", std::move(columns), offset);
}

std::vector<TtlRule> parse_ttl_rules(TokenStream& in) {
  std::vector<TtlRule> rules = {parse_ttl_rule(in)};
  // In an ALTER a comma may also begin the next command.
  while (in.at(",") &&
         !(in.peek().is_any({"ADD", "DROP", "MODIFY", "RENAME", "MATERIALIZE", "RESET"}) && in.peek(2).is_name())) {
    in.take();
    rules.push_back(parse_ttl_rule(in));
  }
  return rules;
}

ColumnDefinition parse_column_definition(TokenStream& in) {
  ColumnDefinition column = parse_column_with_optional_type(in);
  if (column.type.empty() && !column.default_expr) in.fail_at(column.offset, "a column needs a type or a default");
  return column;
}

void parse_create(TokenStream& in, Statement& statement) {
  CreateMode mode = CreateMode::replace;
  if (in.take().is("CREATE")) mode = in.accept("OR REPLACE") ? CreateMode::or_replace : CreateMode::create;
  const bool temporary = in.accept("TEMPORARY");
  if (in.accept("TABLE")) {
    statement.node = parse_create_table(in, statement, mode, temporary);
  } else if (!temporary && in.accept("VIEW")) {
    statement.node = parse_create_view(in, statement, mode);
  } else if (!temporary && in.accept("MATERIALIZED VIEW")) {
    statement.node = parse_create_materialized_view(in, statement, mode);
  } else if (!temporary && in.skip("INDEX")) {
    parse_create_index(in, statement);
  } else if (!temporary && in.accept("DICTIONARY")) {
    statement.node = parse_create_dictionary(in, statement, parse_if_not_exists(in, mode));
  } else if (!temporary && mode == CreateMode::create && in.accept("DATABASE")) {
    statement.node = parse_create_database(in, statement);
  } else {
    refuse_any(in, temporary ? "CREATE TEMPORARY" : "CREATE",
               {"MATERIALIZED VIEW", "LIVE VIEW", "WINDOW VIEW", "VIEW", "DICTIONARY"});
    refuse_other_objects(in, "CREATE");
    in.fail();
  }
}

}  // namespace stoa::sql
