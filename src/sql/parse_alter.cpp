#include <fmt/format.h>

#include "sql/grammar.h"
#include "stoa/base/text.h"
#include "stoa/sql/printer.h"

namespace stoa::sql {
namespace {

using Command = AlterCommand::Kind;

constexpr auto commands = std::to_array<Keyword<Command>>({
    {"ADD COLUMN", Command::add_column},
    {"DROP COLUMN", Command::drop_column},
    {"CLEAR COLUMN", Command::clear_column},
    {"RENAME COLUMN", Command::rename_column},
    {"COMMENT COLUMN", Command::comment_column},
    {"MODIFY COLUMN", Command::modify_column},
    {"ALTER COLUMN", Command::modify_column},
    {"MATERIALIZE COLUMN", Command::materialize_column},
    {"ADD INDEX", Command::add_index},
    {"DROP INDEX", Command::drop_index},
    {"CLEAR INDEX", Command::clear_index},
    {"MATERIALIZE INDEX", Command::materialize_index},
    {"ADD PROJECTION", Command::add_projection},
    {"DROP PROJECTION", Command::drop_projection},
    {"CLEAR PROJECTION", Command::clear_projection},
    {"MATERIALIZE PROJECTION", Command::materialize_projection},
    {"ADD CONSTRAINT", Command::add_constraint},
    {"DROP CONSTRAINT", Command::drop_constraint},
    {"MODIFY ORDER BY", Command::modify_order_by},
    {"MODIFY SAMPLE BY", Command::modify_sample_by},
    {"MODIFY TTL", Command::modify_ttl},
    {"MATERIALIZE TTL", Command::materialize_ttl},
    {"MODIFY SETTING", Command::modify_setting},
    {"RESET SETTING", Command::reset_setting},
    {"MODIFY COMMENT", Command::modify_comment},
    {"MODIFY QUERY", Command::modify_query},
    {"MODIFY REFRESH", Command::modify_refresh},
    {"UPDATE", Command::update},
    {"DELETE", Command::remove},
    {"APPLY DELETED MASK", Command::apply_deleted_mask},
    {"DROP DETACHED", Command::drop_detached},
    {"DROP", Command::drop_partition},
    {"DETACH", Command::detach_partition},
    {"ATTACH", Command::attach_partition},
    {"REPLACE", Command::replace_partition},
    {"MOVE", Command::move_partition},
});

constexpr auto column_properties = std::to_array<Keyword<ColumnProperty>>({
    {"DEFAULT", ColumnProperty::default_},
    {"MATERIALIZED", ColumnProperty::materialized},
    {"ALIAS", ColumnProperty::alias},
    {"EPHEMERAL", ColumnProperty::ephemeral},
    {"CODEC", ColumnProperty::codec},
    {"COMMENT", ColumnProperty::comment},
    {"TTL", ColumnProperty::ttl},
});

Assignment parse_assignment(TokenStream& in) {
  std::string column = parse_column_name(in);
  in.expect("=");
  return {std::move(column), parse_expr_from(in, Precedence::lambda)};
}

/// Those of UPDATE, which a comma may also part from the next command.
void parse_change(TokenStream& in, AlterCommand& command) {
  if (command.kind == Command::update) command.assignments = parse_list(in, parse_assignment);
  if (in.accept("IN")) command.partition = expect_partition(in);
  in.expect("WHERE");
  command.expr = parse_aliased(in);
}

void parse_place(TokenStream& in, AlterCommand& command) {
  command.first = in.accept("FIRST");
  if (!command.first && in.accept("AFTER")) command.after = parse_column_name(in);
}

void parse_column_change(TokenStream& in, AlterCommand& command) {
  command.if_needed = in.accept("IF EXISTS");
  command.column = {.name = parse_column_name(in), .offset = in.offset()};
  command.name = command.column.name;
  if (in.accept("REMOVE")) {
    command.removed = in.accept_one_of(column_properties);
    if (!command.removed) in.fail();
    return;
  }
  refuse_any(in, "MODIFY COLUMN ...", {"MODIFY SETTING", "RESET SETTING"});
  if (in.at("TYPE") && in.peek().is_name()) in.take();
  parse_column_clauses(in, command.column);
  parse_place(in, command);
}

void parse_addition(TokenStream& in, AlterCommand& command) {
  command.if_needed = in.accept("IF NOT EXISTS");
  if (command.kind == Command::add_column) {
    command.column = parse_column_definition(in);
    command.name = command.column.name;
  } else if (command.kind == Command::add_index) {
    command.index = parse_index(in);
    command.name = command.index.name;
  } else if (command.kind == Command::add_projection) {
    command.projection = parse_projection(in);
    command.name = command.projection.name;
  } else {
    command.constraint = parse_constraint(in);
    command.name = command.constraint.name;
  }
  parse_place(in, command);
}

void parse_partition_command(TokenStream& in, AlterCommand& command) {
  command.partition = expect_partition(in);
  if (command.kind == Command::move_partition) {
    refuse_any(in, "MOVE", {"TO DISK", "TO VOLUME", "TO SHARD"});
    in.expect("TO TABLE");
  } else if (command.kind == Command::replace_partition) {
    in.expect("FROM");
  } else if (command.kind != Command::attach_partition || !in.accept("FROM")) {
    return;
  }
  command.other = parse_table_name(in);
}

void parse_named(TokenStream& in, AlterCommand& command) {
  command.if_needed = in.accept("IF EXISTS");
  command.name = parse_column_name(in);
  if (command.kind == Command::rename_column) {
    in.expect("TO");
    command.text = parse_column_name(in);
  } else if (command.kind == Command::comment_column) {
    command.text = in.take_string();
  } else if (in.accept("IN")) {
    command.partition = expect_partition(in);
  }
}

void parse_details(TokenStream& in, AlterCommand& command) {
  switch (command.kind) {
    case Command::add_column:
    case Command::add_index:
    case Command::add_projection:
    case Command::add_constraint:
      return parse_addition(in, command);
    case Command::modify_column:
      return parse_column_change(in, command);
    case Command::modify_order_by:
    case Command::modify_sample_by:
      command.expr = parse_key(in);
      return;
    case Command::modify_ttl:
      command.ttl = parse_ttl_rules(in);
      return;
    case Command::modify_setting:
    case Command::reset_setting:
      command.settings = parse_settings(in);
      return;
    case Command::modify_comment:
      command.text = in.take_string();
      return;
    case Command::modify_query:
      command.query = parse_query(in);
      return;
    case Command::modify_refresh:
      command.refresh = parse_refresh(in);
      return;
    case Command::update:
    case Command::remove:
      return parse_change(in, command);
    case Command::materialize_ttl:
    case Command::apply_deleted_mask:
      if (in.accept("IN")) command.partition = expect_partition(in);
      return;
    default:
      return command.kind >= Command::drop_partition ? parse_partition_command(in, command) : parse_named(in, command);
  }
}

AlterCommand parse_command(TokenStream& in) {
  if (in.skip("(")) {
    const TokenStream::Nesting nesting(in);
    AlterCommand command = parse_command(in);
    in.expect(")");
    return command;
  }
  const size_t offset = in.offset();
  refuse_any(in, "ALTER TABLE ...",
             {"ADD STATISTICS", "DROP STATISTICS", "MODIFY STATISTICS", "MATERIALIZE STATISTICS", "CLEAR STATISTICS",
              "FREEZE", "UNFREEZE", "FETCH", "FORGET", "APPLY PATCHES", "MODIFY SQL SECURITY", "MODIFY DEFINER"});
  AlterCommand command;
  if (in.accept("REMOVE TTL")) {
    command.kind = Command::modify_ttl;
  } else if (in.accept("REMOVE SAMPLE BY")) {
    command.kind = Command::modify_sample_by;
  } else if (const auto kind = in.accept_one_of(commands)) {
    command.kind = *kind;
    parse_details(in, command);
  } else {
    in.fail();
  }
  command.sql = in.text_since(offset);
  return command;
}

}  // namespace

void parse_alter(TokenStream& in, Statement& statement) {
  refuse_any(in, "ALTER", {"DATABASE"});
  refuse_other_objects(in, "ALTER");
  in.skip("TEMPORARY");
  in.expect("TABLE");
  Alter alter{.name = parse_table_name(in)};
  parse_on_cluster(in, statement);
  alter.commands = parse_list(in, parse_command);
  statement.node = std::move(alter);
}

namespace {

/// A statement that is short for an ALTER with one command, whose text is `verb` and what follows from `offset` on.
void set_alter(const TokenStream& in, Statement& statement, TableName name, AlterCommand command, std::string_view verb,
               size_t offset) {
  command.sql = fmt::format("{} {}", verb, in.text_since(offset));
  statement.node = Alter{.name = std::move(name), .commands = {std::move(command)}};
}

}  // namespace

void parse_delete(TokenStream& in, Statement& statement) {
  in.expect("FROM");
  TableName name = parse_table_name(in);
  parse_on_cluster(in, statement);
  const size_t offset = in.offset();
  AlterCommand command{.kind = Command::remove};
  parse_change(in, command);
  set_alter(in, statement, std::move(name), std::move(command), "DELETE", offset);
}

void parse_update(TokenStream& in, Statement& statement) {
  TableName name = parse_table_name(in);
  parse_on_cluster(in, statement);
  in.expect("SET");
  const size_t offset = in.offset();
  AlterCommand command{.kind = Command::update};
  parse_change(in, command);
  set_alter(in, statement, std::move(name), std::move(command), "UPDATE", offset);
}

void parse_create_index(TokenStream& in, Statement& statement) {
  AlterCommand command{.kind = Command::add_index, .if_needed = in.accept("IF NOT EXISTS")};
  IndexDefinition& index = command.index;
  command.name = index.name = in.take_name();
  in.expect("ON");
  TableName name = parse_table_name(in);
  parse_on_cluster(in, statement);
  const size_t offset = in.offset();
  parse_index_body(in, index);
  const std::string verb =
      fmt::format("ADD INDEX {}{}", command.if_needed ? "IF NOT EXISTS " : "", quoted_name(index.name));
  set_alter(in, statement, std::move(name), std::move(command), verb, offset);
}

void parse_drop_index(TokenStream& in, Statement& statement) {
  const size_t offset = in.offset();
  AlterCommand command{.kind = Command::drop_index, .if_needed = in.accept("IF EXISTS"), .name = in.take_name()};
  command.sql = fmt::format("DROP INDEX {}", in.text_since(offset));
  in.expect("ON");
  statement.node = Alter{.name = parse_table_name(in), .commands = {std::move(command)}};
  parse_on_cluster(in, statement);
}

}  // namespace stoa::sql
