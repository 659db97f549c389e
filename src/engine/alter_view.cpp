#include <algorithm>

#include "engine/authorization.h"
#include "engine/statements.h"
#include "engine/view_query.h"
#include "stoa/base/text.h"
#include "stoa/catalog/materialized_view.h"

namespace stoa {
namespace {

using Command = sql::AlterCommand::Kind;

bool is_for_views(const sql::AlterCommand& command) {
  return command.kind == Command::modify_query || command.kind == Command::modify_refresh;
}

[[noreturn]] void refuse(const sql::AlterCommand& command, const NamedTable& view) {
  const auto& definition = view.table->materialized;
  if (!definition) {
    throw Error(ErrorCode::not_implemented, "{} is not supported for a plain view", command.sql)
        .with_hint("Use CREATE OR REPLACE VIEW.");
  }
  if (!definition->to) throw Error(ErrorCode::not_implemented, "{} needs an ALTER of its own", command.sql);
  throw Error(command.changes_definition() ? ErrorCode::not_implemented : ErrorCode::incorrect_query,
              "{} is not supported for a view with TO", command.sql)
      .with_hint(fmt::format("Run it on {}.", full_name(*definition->to)));
}

void modify_refresh(std::optional<sql::RefreshSchedule>& schedule, const sql::RefreshSchedule& wanted) {
  if (!schedule) throw Error(ErrorCode::not_implemented, "A view that follows inserts cannot be given REFRESH");
  if (schedule->append != wanted.append)
    throw Error(ErrorCode::not_implemented, "APPEND cannot be added or taken away");
  schedule = wanted;
}

Table altered(const NamedTable& view, std::span<const sql::AlterCommand> commands, StatementContext& context) {
  Table table = *view.table;
  if (!table.materialized) {
    for (const sql::AlterCommand& command : commands) {
      if (command.kind != Command::modify_comment) refuse(command, view);
      table.comment = command.text;
    }
    return table;
  }
  sql::CreateView create = materialized_definition(table);
  const sql::QueryPtr old_query = create.query;
  for (const sql::AlterCommand& command : commands) {
    if (command.kind == Command::modify_query) {
      create.query = command.query;
      // The new query must not get rights that its author could not give it.
      const UserAccess& access = context.access();
      const bool keeps_definer = create.definer && access.has("SET DEFINER") &&
                                 access.entities().find({sql::EntityKind::user, *create.definer}) != nullptr;
      if (!keeps_definer)
        create.definer = choose_definer(create.definer.transform([](const auto&) { return std::string(); }), context);
    } else if (command.kind == Command::modify_refresh) {
      modify_refresh(create.materialized.value().refresh,
                     RefreshSchedule(command.refresh, context.bind().database).written());
    } else if (command.kind == Command::modify_comment) {
      create.comment = command.text;
    } else {
      refuse(command, view);
    }
  }
  const std::string& home = create.query == old_query ? view.table->home_database : context.bind().database;
  table = define_materialized_view(std::move(table), create, home, view.table->materialized->id);
  if (std::ranges::none_of(commands, is_for_views)) return table;
  const Schema schema = create.query == old_query ? Schema() : view_schema(table, context);
  // The target of TO may get its new columns after the query does.
  check_view({view.name, std::make_shared<const Table>(table)}, table.layout ? schema : Schema(), context);
  if (!table.layout && create.query != old_query) {
    create.columns = column_definitions(schema);
    table.columns = define_view(create, home).columns;
  }
  return table;
}

/// Checks one view against a change to the table `name`.
class ViewCheck {
 public:
  ViewCheck(const NamedTable& view, const EntryKey& name, StatementContext& context)
      : view_(view), name_(name), context_(context) {}

  void run(const Table& before, const Table& after) const {
    const MaterializedView& definition = *view_.table->materialized;
    if (!writes() && !definition.tables.contains(name_)) return;
    Schema fed_before;
    try {
      fed_before = fed_columns(before);
    } catch (const Error& error) {
      // A view that is broken already must not stand in the way of its repair.
      if (error.code() == ErrorCode::query_was_cancelled) throw;
      return;
    }
    try {
      const Schema fed_after = fed_columns(after);
      for (const Field& field : fed_before) {
        if (std::ranges::count(fed_after, field.name, &Field::name) > 0 || !stays(field.name, before, after)) continue;
        throw Error(ErrorCode::there_is_no_column, "The values of {} would no longer reach its target",
                    quoted_name(field.name));
      }
    } catch (const Error& error) {
      throw Error(ErrorCode::alter_of_column_is_forbidden, "The change would break the materialized view {}: {}",
                  full_name(view_.name), error.what())
          .with_hint("Change its query first, with ALTER TABLE ... MODIFY QUERY.");
    }
  }

 private:
  [[nodiscard]] bool writes() const { return view_.table->materialized->to == name_ || view_.name == name_; }

  /// Whether the column is renamed or changed rather than dropped.
  [[nodiscard]] static bool stays(const std::string& column, const Table& before, const Table& after) {
    const auto id = before.ids.columns.find(column);
    return id != before.ids.columns.end() &&
           std::ranges::count(after.layout->columns, id->second, &StoredColumn::id) > 0;
  }

  /// The columns that the view would write if the changed table were `table`. Throws if it could not run.
  [[nodiscard]] Schema fed_columns(const Table& table) const {
    const auto changed = std::make_shared<const Table>(table);
    StatementContext inner(context_, *view_.table);
    inner.substitute(name_, StoredTable{.name = full_name(name_), .definition = changed});
    const TablePtr target = writes() ? changed : path_to_rows(view_, context_.view()).back().table;
    Schema fed =
        match_target(plan_query(*view_.table->materialized->query, inner.plan_context()), *target, inner.bind())
            .plan.schema;
    check_target(fed, *target, inner.bind());
    return fed;
  }

  const NamedTable& view_;
  const EntryKey& name_;
  StatementContext& context_;
};

}  // namespace

bool alter_view(const sql::Alter& alter, StatementContext& context) {
  const NamedTable view{context.qualify(alter.name), context.table(alter.name)};
  if (view.table->kind() != sql::ObjectKind::view) return false;
  if (view.table->layout && std::ranges::none_of(alter.commands, is_for_views)) return false;
  // It keeps its layout, so inserts that are under way still fit.
  const auto after = std::make_shared<const Table>(altered(view, alter.commands, context));
  std::ignore = context.catalog().as_saved(*after);
  context.catalog().alter_table(view.table, after, {});
  return true;
}

void check_views_after_alter(const Table& before, const Table& after, StatementContext& context) {
  if (before.temporary || context.view().snapshot().followers.empty()) return;
  const std::vector<NamedTable> tables = context.view().tables();
  const auto changed = std::ranges::find(tables, before.id, [](const NamedTable& named) { return named.table->id; });
  if (changed == tables.end()) return;
  for (const NamedTable& view : tables) {
    if (view.table->materialized) ViewCheck(view, changed->name, context).run(before, after);
  }
}

}  // namespace stoa
