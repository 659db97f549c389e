#include <algorithm>

#include "engine/loader.h"
#include "engine/statements.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

/// Takes from the table of an AS clause all that `create` leaves out.
void copy_definition(const Table& source, sql::CreateTable& create) {
  const auto model = std::get<sql::CreateTable>(source.create_statement({}).node);
  if (create.columns.empty()) create.columns = model.columns;
  if (create.comment.empty()) create.comment = model.comment;
  sql::StorageDefinition& storage = create.storage;
  if (!storage.engine) storage.engine = model.storage.engine;
  if (storage.engine->name != model.storage.engine->name) return;
  if (!storage.partition_by) storage.partition_by = model.storage.partition_by;
  if (!storage.order_by && !storage.primary_key) {
    storage.order_by = model.storage.order_by;
    storage.primary_key = model.storage.primary_key;
  }
  for (const sql::Setting& setting : model.storage.settings) {
    if (std::ranges::find(storage.settings, setting.name, &sql::Setting::name) == storage.settings.end()) {
      storage.settings.push_back(setting);
    }
  }
}

void refuse_other_kind(sql::ObjectKind kind, const EntryKey& name, bool if_exists, const CatalogView& view) {
  if (if_exists && !view.find_table(name)) return;
  std::ignore = view.table(name);
  throw Error(ErrorCode::incorrect_query, "Table {} is not a {}", full_name(name),
              kind == sql::ObjectKind::view ? "view" : "dictionary");
}

}  // namespace

void run(const sql::CreateTable& create, StatementContext& context) {
  const EntryKey name = context.qualify(create.name);
  if (create.as_function) throw Error(ErrorCode::not_implemented, "A table AS a table function is not supported");
  if (!Catalog::should_create(context.view(), name, create.mode)) return;

  sql::CreateTable definition = create;
  std::optional<Plan> plan;
  Schema columns;
  if (create.as_select) {
    plan = plan_query(*create.as_select, context.plan_context());
    columns = plan->schema;
  } else if (create.as_table) {
    const ResolvedTable source = context.resolve_table(*create.as_table);
    if (const auto* stored = std::get_if<StoredTable>(&source)) copy_definition(*stored->definition, definition);
    if (const auto* other = std::get_if<ReadTable>(&source)) columns = other->schema;
  }
  if (create.columns.empty()) {
    for (const Field& field : columns) definition.columns.push_back({.name = field.name, .type = field.type.name()});
  }
  if (definition.columns.empty()) {
    throw Error(ErrorCode::incorrect_query, "CREATE TABLE needs a list of columns, AS a table or AS SELECT");
  }

  const TablePtr table = context.catalog().define(definition);
  std::vector<NewPart> parts;
  if (plan && !create.empty) parts = load_query(*table, ordinary_columns(*table), *plan, context);
  context.catalog().create_table(name, table, create.mode, std::move(parts));
}

void run(const sql::CreateView& /*create*/, StatementContext& /*context*/) {
  throw Error(ErrorCode::not_implemented, "Views are not supported");
}

void run(const sql::CreateDatabase& create, StatementContext& context) {
  if (create.engine && create.engine->name != "Atomic" && create.engine->name != "Ordinary") {
    throw Error(ErrorCode::unknown_database_engine, "The database engine {} is not supported",
                quoted_name(create.engine->name))
        .with_hint("Use Atomic, or leave the engine out.");
  }
  context.catalog().create_database({create.name, create.comment}, create.if_not_exists);
}

void run(const sql::Drop& drop, StatementContext& context) {
  const Catalog::DropConditions conditions{.if_exists = drop.if_exists, .if_empty = drop.if_empty};
  std::vector<EntryKey> tables;
  for (const sql::TableName& name : drop.names) {
    if (drop.temporary) {
      if (drop.if_exists) continue;
      throw Error(ErrorCode::unknown_table, "Temporary table {} does not exist", quoted_name(name.table));
    }
    if (drop.kind == sql::ObjectKind::database) {
      context.catalog().drop_database(name.database, conditions);
    } else if (drop.kind == sql::ObjectKind::table) {
      tables.push_back(context.qualify(name));
    } else {
      refuse_other_kind(drop.kind, context.qualify(name), drop.if_exists, context.view());
    }
  }
  context.catalog().drop_tables(tables, conditions);
}

void run(const sql::Rename& rename, StatementContext& context) {
  std::vector<Catalog::Move> moves;
  for (const sql::Rename::Pair& pair : rename.pairs) {
    moves.push_back({context.qualify(pair.from), context.qualify(pair.to), pair.if_exists});
  }
  if (rename.kind == sql::ObjectKind::database) return context.catalog().rename_databases(moves);
  if (rename.kind == sql::ObjectKind::table) {
    return rename.exchange ? context.catalog().exchange_tables(moves) : context.catalog().rename_tables(moves);
  }
  for (const Catalog::Move& move : moves) refuse_other_kind(rename.kind, move.from, move.if_exists, context.view());
}

}  // namespace stoa
