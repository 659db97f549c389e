#include <algorithm>
#include <array>

#include "engine/authorization.h"
#include "engine/engine_use.h"
#include "engine/loader.h"
#include "engine/statements.h"
#include "engine/table_change.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

/// Takes from the table of an AS clause all that `create` leaves out.
void copy_definition(const Table& source, sql::CreateTable& create) {
  const sql::CreateTable model = source.definition();
  if (create.columns.empty()) create.columns = model.columns;
  if (create.constraints.empty()) create.constraints = model.constraints;
  if (create.comment.empty()) create.comment = model.comment;
  sql::StorageDefinition& storage = create.storage;
  if (!storage.engine) {
    storage.engine = engine_for_copy(source);
    if (source.kafka && storage.settings.empty()) storage.settings = model.storage.settings;
  }
  if (!storage.engine->name.ends_with("MergeTree") || !source.engine().ends_with("MergeTree")) {
    for (sql::ColumnDefinition& column : create.columns) column.ttl = nullptr;
    return;
  }
  if (create.indexes.empty()) create.indexes = model.indexes;
  if (create.projections.empty()) create.projections = model.projections;
  if (storage.ttl.empty()) storage.ttl = model.storage.ttl;
  if (!storage.partition_by) storage.partition_by = model.storage.partition_by;
  if (!storage.sample_by) storage.sample_by = model.storage.sample_by;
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

/// Throws unless `name` is missing, or is what a statement about a `kind` may touch.
void check_kind(sql::ObjectKind kind, const EntryKey& name, const CatalogView& view) {
  const TablePtr table = view.find_table(name);
  if (!table || kind == sql::ObjectKind::table || kind == table->kind()) return;
  throw Error(ErrorCode::incorrect_query, "Table {} is not a {}", full_name(name),
              kind == sql::ObjectKind::view ? "view" : "dictionary");
}

void check_droppable(std::span<const EntryKey> names, sql::ObjectKind kind, const CatalogView& view) {
  const auto is_dropped = [&](const EntryKey& name) { return std::ranges::find(names, name) != names.end(); };
  for (const auto& [name, table] : view.tables()) {
    if (!table->dictionary) continue;
    if (is_dropped(name) && kind == sql::ObjectKind::table) {
      throw Error(ErrorCode::cannot_detach_dictionary_as_table, "{} is a dictionary", full_name(name))
          .with_hint("Use DROP DICTIONARY.");
    }
    const std::optional<sql::TableName>& source = table->dictionary->source_table;
    if (source && !is_dropped(name) && is_dropped({source->database, source->table}) &&
        view.find_table({source->database, source->table})) {
      throw Error(ErrorCode::have_dependent_objects, "Cannot drop {}, as the dictionary {} reads it",
                  quoted_name(source->table), full_name(name));
    }
  }
}

Error unknown_temporary(const sql::TableName& name) {
  return {ErrorCode::unknown_table, "Temporary table {} does not exist", quoted_name(name.table)};
}

void forget_dropped_dictionaries(StatementContext& context) {
  std::vector<TablePtr> left;
  for (const NamedTable& named : context.catalog().view().tables()) {
    if (named.table->dictionary) left.push_back(named.table);
  }
  context.session().engine.dictionaries.keep_only(left);
}

bool names_view_with_target(const sql::TableName& name, const StatementContext& context) {
  const TablePtr table = context.find_temporary(name) ? nullptr : context.view().find_table(context.qualify(name));
  return table && table->materialized && !table->layout;
}

/// A table whose definition can be had without its rows, which may be out of reach; or null.
TablePtr find_model(const sql::TableName& name, const StatementContext& context) {
  const TablePtr table = context.find_temporary(name) ? nullptr : context.view().find_table(context.qualify(name));
  return table && table->layout ? table : nullptr;
}

void add_columns(const Schema& schema, std::vector<sql::ColumnDefinition>& columns) {
  std::ranges::move(column_definitions(schema), std::back_inserter(columns));
}

/// Gives a type to each column that takes it from a dictionary, which the catalog cannot read.
void type_lookups(std::vector<sql::ColumnDefinition>& columns, const BindContext& context) {
  const auto needs_type = [](const sql::ColumnDefinition& column) {
    return column.type.empty() && reads_dictionary(*column.default_expr);
  };
  if (std::ranges::none_of(columns, needs_type)) return;
  Schema typed;
  for (sql::ColumnDefinition& column : columns) {
    if (needs_type(column)) column.type = bind_expression(*column.default_expr, typed, context)->type.name();
    if (!column.type.empty() && !column.type.starts_with("Nested(")) {
      typed.push_back({column.name, Type::parse(column.type)});
    }
  }
}

/// `query` with its columns named as `columns` are.
sql::QueryPtr renamed(const sql::QueryPtr& query, std::span<const sql::ColumnDefinition> columns) {
  sql::TableExpr source{.source = sql::Subquery{query}, .alias = "source"};
  for (const sql::ColumnDefinition& column : columns) source.column_aliases.push_back(column.name);
  return std::make_shared<const sql::Query>(
      sql::Select{.columns = {sql::make_expr(sql::Asterisk{})}, .from = std::move(source)});
}

/// A table that stands for a table function, or has the engine Merge, is a view of that function.
sql::CreateView as_view(const sql::CreateTable& create, StatementContext& context) {
  if (create.temporary || create.as_select) {
    throw Error(ErrorCode::not_implemented, "A table that only reads others cannot be temporary or AS SELECT");
  }
  sql::CreateView view{.mode = create.mode, .name = create.name, .columns = create.columns, .comment = create.comment};
  if (create.as_table) add_columns(full_schema(*context.table(*create.as_table)), view.columns);
  sql::Select select{.from = sql::TableExpr{
                         .source = create.as_function ? *create.as_function
                                                      : sql::TableFunction{"merge", create.storage.engine->arguments}}};
  for (const sql::ColumnDefinition& column : view.columns) select.columns.push_back(sql::make_identifier(column.name));
  if (view.columns.empty()) select.columns.push_back(sql::make_expr(sql::Asterisk{}));
  view.query = std::make_shared<const sql::Query>(std::move(select));
  return view;
}

/// If `plan` reads the table that is to be replaced: whether that has had no insert since. Else null.
std::function<bool(const Snapshot&)> misses_no_insert(Plan& plan, const EntryKey& name,
                                                      const StatementContext& context) {
  const TablePtr old = context.view().find_table(name);
  bool is_read = false;
  for_each_scan(plan, [&](const step::Scan& scan) { is_read |= scan.table == full_name(name); });
  if (!is_read || !old || !old->layout) return nullptr;
  return [id = old->id, last = context.parts_of(*old).last_number](const Snapshot& now) {
    const TableParts* parts = now.tables.find(id);
    return parts == nullptr || parts->last_number == last;
  };
}

}  // namespace

std::vector<sql::ColumnDefinition> column_definitions(const Schema& schema) {
  std::vector<sql::ColumnDefinition> columns;
  columns.reserve(schema.size());
  for (const Field& field : schema) columns.push_back({.name = field.name, .type = field.type.name()});
  return columns;
}

void run(const sql::CreateTable& create, StatementContext& context) {
  if (create.as_function || (create.storage.engine && create.storage.engine->name == "Merge")) {
    return run(as_view(create, context), context);
  }
  if (create.temporary && !create.name.database.empty()) {
    throw Error(ErrorCode::bad_arguments, "A temporary table is in no database");
  }
  Catalog& catalog = create.temporary ? context.session().temporary_catalog() : context.catalog();
  const EntryKey name = create.temporary ? temporary_key(create.name.table) : context.qualify(create.name);
  if (!Catalog::should_create(catalog.view(), name, create.mode)) return;

  sql::CreateTable definition = create;
  if (create.temporary && !create.storage.engine && !create.storage.order_by) {
    definition.storage.engine = {.name = "Memory"};
  }
  std::optional<Plan> plan;
  Schema columns;
  if (create.as_select) {
    plan = plan_query(*create.as_select, context.plan_context());
    columns = plan->schema;
  } else if (create.as_table && names_view_with_target(*create.as_table, context)) {
    columns = full_schema(*context.table(*create.as_table));
  } else if (const TablePtr model = create.as_table ? find_model(*create.as_table, context) : nullptr) {
    copy_definition(*model, definition);
  } else if (create.as_table) {
    const ResolvedTable source = context.resolve_table(*create.as_table);
    if (const auto* stored = std::get_if<StoredTable>(&source)) copy_definition(*stored->definition, definition);
    if (const auto* other = std::get_if<ReadTable>(&source)) columns = other->schema;
    if (const auto* view = std::get_if<Plan>(&source)) columns = view->schema;
  }
  if (create.columns.empty()) add_columns(columns, definition.columns);
  complete_engine(definition, name, context);
  if (definition.columns.empty()) {
    throw Error(ErrorCode::incorrect_query, "CREATE TABLE needs a list of columns, AS a table or AS SELECT");
  }

  if (context.settings().flatten_nested) flatten_nested(definition.columns);
  type_lookups(definition.columns, context.bind());
  const TablePtr table = catalog.define(definition);
  check_new_table(*table, plan && !create.empty, context);
  std::vector<NewPart> parts;
  if (plan && !create.empty) parts = load_query(*table, ordinary_columns(*table), *plan, context);
  Edit edit{.inserted = std::move(parts)};
  if (plan && !create.empty && !create.temporary) edit.is_still_wanted = misses_no_insert(*plan, name, context);
  if (!catalog.create_table(name, table, create.mode, std::move(edit)) &&
      create.mode != sql::CreateMode::if_not_exists) {
    throw Error(ErrorCode::aborted, "Rows were written to {} while it was copied, and the copy would lose them",
                full_name(name))
        .with_hint("Nothing was changed. Pause the inserts, and run the statement again.");
  }
  if (!table->expiry.empty()) context.session().engine.expirer.wake();
}

void run(const sql::CreateView& create, StatementContext& context) {
  const EntryKey name = context.qualify(create.name);
  if (!Catalog::should_create(context.view(), name, create.mode)) return;
  check_kind(sql::ObjectKind::view, name, context.view());
  sql::CreateView definition = create;
  if (create.materialized && create.materialized->refresh) definition.definer = create.definer.value_or("");
  if (definition.definer || create.materialized) definition.definer = choose_definer(definition.definer, context);
  if (create.materialized) return create_materialized_view(definition, context);
  const auto is_only_name = [](const sql::ColumnDefinition& column) {
    return column.type.empty() && !column.default_expr;
  };
  if (std::ranges::any_of(create.columns, is_only_name)) {
    definition.query = renamed(create.query, create.columns);
    definition.columns.clear();
  }
  if (create.parameterized) {
    definition.columns.clear();
  } else if (definition.columns.empty()) {
    const Table draft = define_view(definition, context.bind().database);
    StatementContext inner(context, draft);
    add_columns(plan_query(*definition.query, inner.plan_context()).schema, definition.columns);
  }
  context.catalog().create_table(name, context.catalog().as_saved(define_view(definition, context.bind().database)),
                                 create.mode);
}

void run(const sql::CreateDictionary& create, StatementContext& context) {
  const EntryKey name = context.qualify(create.name);
  if (!Catalog::should_create(context.view(), name, create.mode)) return;
  check_kind(sql::ObjectKind::dictionary, name, context.view());
  if (!create.settings.empty()) throw Error(ErrorCode::not_implemented, "SETTINGS of a dictionary are not supported");
  sql::CreateDictionary definition = create;
  const std::string asked = define_dictionary(create, context.bind().database).definer;
  if (const auto definer = choose_definer(asked.empty() ? std::nullopt : std::optional(asked), context);
      definer && asked.empty()) {
    definition.source.options.push_back({"USER", sql::make_literal(sql::Literal::Kind::string, *definer)});
  }
  const TablePtr dictionary = context.catalog().as_saved(define_dictionary(definition, context.bind().database));
  std::ignore = shape_of(*dictionary, context.bind());
  context.catalog().create_table(name, dictionary, create.mode);
  forget_dropped_dictionaries(context);
}

void reload_dictionaries(const sql::System& system, StatementContext& context) {
  Dictionaries& dictionaries = context.session().engine.dictionaries;
  const auto reload = [&](const TablePtr& table) {
    dictionaries.reload(table, [&] { return context.load_dictionary(*table); });
  };
  if (system.kind == sql::System::Kind::reload_dictionaries || !system.table) {
    for (const auto& [name, table] : context.view().tables()) {
      if (dictionaries.state(table).rows) reload(table);
    }
    return;
  }
  const EntryKey name =
      system.table->database.empty() ? context.qualify_text(system.table->table) : context.qualify(*system.table);
  check_kind(sql::ObjectKind::dictionary, name, context.view());
  reload(context.view().table(name));
}

void run(const sql::CreateDatabase& create, StatementContext& context) {
  constexpr std::array<std::string_view, 3> engines{"Atomic", "Ordinary", "Memory"};
  if (create.engine && std::ranges::count(engines, create.engine->name) == 0) {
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
    if (drop.kind == sql::ObjectKind::database) {
      context.catalog().drop_database(name.database, conditions);
    } else if (drop.kind == sql::ObjectKind::table && context.find_temporary(name)) {
      context.session().temporary->drop_tables(std::array{temporary_key(name.table)}, conditions);
    } else if (!drop.temporary) {
      check_kind(drop.kind, tables.emplace_back(context.qualify(name)), context.view());
    } else if (!drop.if_exists) {
      throw unknown_temporary(name);
    }
  }
  check_droppable(tables, drop.kind, context.view());
  context.catalog().drop_tables(tables, conditions);
  forget_dropped_dictionaries(context);
}

void run(const sql::Truncate& truncate, StatementContext& context) {
  if (!context.find_temporary(truncate.name)) {
    if (truncate.if_exists && (truncate.temporary || !context.view().find_table(context.qualify(truncate.name)))) {
      return;
    }
    if (truncate.temporary) throw unknown_temporary(truncate.name);
  }
  TableChange change(truncate.name, 0, context);
  if (change.is_repeat()) return;
  change.edit().truncated = {change.table()->id};
  change.commit();
}

void run(const sql::Attach& attach, StatementContext& context) {
  const EntryKey name = context.qualify(attach.name);
  check_kind(attach.kind, name, context.view());
  context.catalog().set_detached(name, attach.detach, attach.if_needed);
  context.session().engine.expirer.wake();
  forget_dropped_dictionaries(context);
}

void run(const sql::Rename& rename, StatementContext& context) {
  std::vector<Catalog::Move> moves;
  for (const sql::Rename::Pair& pair : rename.pairs) {
    if (context.find_temporary(pair.from)) {
      throw Error(ErrorCode::not_implemented, "A temporary table cannot be renamed");
    }
    moves.push_back({context.qualify(pair.from), context.qualify(pair.to), pair.if_exists});
  }
  if (rename.kind == sql::ObjectKind::database) return context.catalog().rename_databases(moves);
  for (const Catalog::Move& move : moves) check_kind(rename.kind, move.from, context.view());
  rename.exchange ? context.catalog().exchange_tables(moves) : context.catalog().rename_tables(moves);
}

}  // namespace stoa
