#include "engine/engine_use.h"
#include "engine/mutation.h"
#include "engine/partitions.h"
#include "engine/statements.h"
#include "stoa/base/text.h"
#include "stoa/catalog/alteration.h"

namespace stoa {
namespace {

using Command = sql::AlterCommand::Kind;

/// Makes the commands of one ALTER as one change.
class AlterRun {
 public:
  AlterRun(const sql::Alter& alter, StatementContext& context)
      : commands_(alter.commands),
        context_(context),
        change_(alter.name, new_parts(alter, *context.stored_table(alter.name)), context) {}

  void run() {
    if (change_.is_repeat()) return;
    if (!std::ranges::all_of(commands_, &sql::AlterCommand::changes_definition)) require_own_rows(*change_.table());
    for (auto command = commands_.begin(); command != commands_.end();) {
      const auto end = std::find_if_not(command, commands_.end(), std::mem_fn(&sql::AlterCommand::changes_definition));
      if (command != end) {
        redefine({std::exchange(command, end), end});
      } else if (command->takes_whole_parts()) {
        change_partition(change_, *command++);
      } else {
        change_rows(*command++);
      }
    }
    const TablePtr table = change_.table();
    change_.commit();
    EngineState& engine = context_.session().engine;
    for (const sql::AlterCommand& command : commands_) {
      if (!command.changes_definition() && !command.takes_whole_parts() && !table->temporary)
        engine.mutations.add(table->id, command.sql);
    }
    if (!table->expiry.empty()) engine.expirer.wake();
  }

 private:
  static uint64_t new_parts(const sql::Alter& alter, const Table& table) {
    uint64_t mutations = 0;
    for (const sql::AlterCommand& command : alter.commands) {
      if (command.kind == Command::materialize_ttl || sets_expiry(command)) {
        mutations += table.expiry.size() + command.ttl.size() + alter.commands.size();
      } else if (!command.takes_whole_parts()) {
        ++mutations;
      }
    }
    return mutations * parts_per_mutation;
  }

  static bool sets_expiry(const sql::AlterCommand& command) {
    return !command.ttl.empty() || (command.kind == Command::modify_column && command.column.ttl);
  }

  void redefine(std::span<const sql::AlterCommand> commands) {
    const TablePtr before = change_.table();
    Alteration alteration(*before, context_.settings().flatten_nested);
    for (const sql::AlterCommand& command : commands) alteration.apply(command);
    const TablePtr after = context_.catalog_of(*before).redefine(*before, alteration.definition(), alteration.ids());
    alteration.check(*after);
    if (after->kafka) context_.check_source("KAFKA");
    check_engine_use(*after, context_);
    check_views_after_alter(*before, *after, context_);
    settle_before_new_key(change_, *after);
    store_retyped_defaults(*after);
    change_.redefine(after);
    try_new_defaults(*before->layout);

    if (context_.settings().materialize_ttl_after_modify && std::ranges::any_of(commands, sets_expiry))
      apply_expiry(change_, {});
  }

  /// So that they are converted, or refused, as stored values are.
  void store_retyped_defaults(const Table& after) {
    const TablePtr table = change_.table();
    for (const TableColumn& column : table->columns) {
      if (!column.stored_at || !column.default_expr) continue;
      const auto& columns = after.layout->columns;
      const auto now = std::ranges::find(columns, table->layout->columns[*column.stored_at].id, &StoredColumn::id);
      if (now != columns.end() && now->type != column.type) fill_missing_column(change_, column, {});
    }
  }

  /// A default that fails on an older row would make its part unreadable.
  void try_new_defaults(const PartLayout& before) {
    const PartLayout& layout = *change_.table()->layout;
    for (const StoredColumn& column : layout.columns) {
      if (!column.if_missing || !column.if_missing->can_fail) continue;
      const auto was = std::ranges::find(before.columns, column.id, &StoredColumn::id);
      if (was != before.columns.end() && was->if_missing &&
          text_by_ids(was->if_missing, before) == text_by_ids(column.if_missing, layout)) {
        continue;
      }
      const auto parts = change_.parts([&](const StoredPart& part) { return !has_column(*part.part, column.id); });
      const Plan plan = change_.plan({.columns = {sql::make_identifier(column.name)}}, parts, PartReading::stored);
      try {
        execute(plan, context_.resources(), [](const Batch&) -> Delivery { return [] {}; });
      } catch (const Error& error) {
        throw error.at("The default of column " + quoted_name(column.name));
      }
    }
  }

  void change_rows(const sql::AlterCommand& command) {
    const TablePtr table = change_.table();
    const PartFilter parts = part_filter(command.partition, *table, context_);
    switch (command.kind) {
      case Command::update:
        refuse_materialized(command.assignments, *table);
        return mutate(
            change_,
            {.where = command.expr, .assignments = complete_assignments(command.assignments, *table), .parts = parts});
      case Command::remove:
        return mutate(change_, {.where = command.expr, .parts = parts});
      case Command::clear_column:
      case Command::materialize_column:
        return compute_column(command, parts);
      case Command::materialize_ttl:
        if (table->expiry.empty()) throw Error(ErrorCode::incorrect_query, "The table has no TTL");
        return apply_expiry(change_, parts);
      case Command::apply_deleted_mask:
        for (const StoredPartPtr& part : change_.parts(parts)) {
          if (!part->deleted.empty()) change_.replace(*part, change_.editor().compact(part->part));
        }
        return;
      default:
        return rebuild_derived(command, parts);
    }
  }

  /// MATERIALIZE gives parts all the indexes and projections that they lack, and CLEAR takes one away until they are
  /// merged.
  void rebuild_derived(const sql::AlterCommand& command, const PartFilter& parts) {
    PartLayout layout = *change_.table()->layout;
    const bool is_index = command.kind == Command::clear_index || command.kind == Command::materialize_index;
    const auto is_named = [&](const auto& derived) { return derived.name == command.name; };
    if ((is_index ? std::erase_if(layout.indexes, is_named) : std::erase_if(layout.projections, is_named)) == 0) {
      if (command.if_needed) return;
      throw Error(is_index ? ErrorCode::bad_arguments : ErrorCode::no_such_projection_in_table,
                  "The table has no {} {}", is_index ? "index" : "projection", quoted_name(command.name));
    }
    if (command.kind == Command::materialize_index || command.kind == Command::materialize_projection)
      layout = *change_.table()->layout;
    const PartEditor editor(context_.store_of(*change_.table()), layout, context_.resources().workers,
                            context_.resources().control);
    for (const StoredPartPtr& part : change_.parts(parts)) {
      // A projection serves only parts without deleted rows, and is made of smaller row groups.
      const bool starts_afresh = command.kind == Command::materialize_projection;
      if (editor.is_complete(*part->part) && (!starts_afresh || part->deleted.empty())) continue;
      change_.replace(*part, starts_afresh ? editor.compact(part->part) : editor.rewrite(part->part, layout));
    }
  }

  static void refuse_materialized(std::span<const sql::Assignment> assignments, const Table& table) {
    for (const sql::Assignment& assignment : assignments) {
      if (table.stored_column(assignment.column).default_kind != DefaultKind::materialized) continue;
      throw Error(ErrorCode::cannot_update_column, "Cannot update column {}, which is MATERIALIZED",
                  quoted_name(assignment.column));
    }
  }

  void compute_column(const sql::AlterCommand& command, const PartFilter& parts) {
    const TablePtr table = change_.table();
    if (command.if_needed && table->find_column(command.name) == nullptr) return;
    const TableColumn& column = table->stored_column(command.name);
    if (command.kind == Command::materialize_column && !column.default_expr) {
      throw Error(ErrorCode::bad_arguments, "Column {} has no expression to materialize", quoted_name(column.name));
    }
    // What was inserted into a column with a DEFAULT stays.
    if (command.kind == Command::materialize_column && column.default_kind == DefaultKind::default_) {
      return fill_missing_column(change_, column, parts);
    }
    mutate_stored_rows(
        change_,
        {.assignments = complete_assignments({{column.name, default_value(column, *table)}}, *table), .parts = parts});
  }

  std::span<const sql::AlterCommand> commands_;
  StatementContext& context_;
  TableChange change_;
};

}  // namespace

void run(const sql::Alter& alter, StatementContext& context) {
  if (alter_view(alter, context)) return;
  const auto& commands = alter.commands;
  if (std::ranges::any_of(commands, &sql::AlterCommand::takes_whole_parts) &&
      !std::ranges::all_of(commands, &sql::AlterCommand::takes_whole_parts)) {
    throw Error(ErrorCode::not_implemented, "Commands on whole partitions need an ALTER of their own");
  }
  for (const sql::AlterCommand& command : commands) {
    // A replica that lags would copy only some of the rows.
    if (command.other)
      context.session().engine.replication.catch_up(*context.stored_table(*command.other), std::chrono::minutes(1),
                                                    context.control());
  }
  AlterRun(alter, context).run();
}

}  // namespace stoa
