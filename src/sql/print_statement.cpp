#include "sql/writer.h"
#include "stoa/base/text.h"
#include "stoa/sql/access.h"
#include "stoa/sql/printer.h"

namespace stoa::sql {
namespace {

std::string_view when(bool condition, std::string_view text) { return condition ? text : std::string_view(); }

void write_whole(Writer& out, const Statement& statement);

void write_partition(Writer& out, const PartitionRef& partition) {
  out << spelling(partition_kinds, partition.kind);
  if (partition.expr) write_expr(out << " ", partition.expr);
}

template <typename About>
void write_subject(Writer& out, const About& about) {
  write_source(out << when(about.temporary, "TEMPORARY ") << spelling(object_kinds, about.kind) << " ", about.name);
}

void write_statement(Writer& out, const QueryPtr& query) { write_query(out, *query); }
void write_statement(Writer& out, const ShowCreate& show) { write_subject(out << "SHOW CREATE ", show); }
void write_statement(Writer& out, const Exists& exists) { write_subject(out << "EXISTS ", exists); }
void write_statement(Writer& out, const Use& use) { write_name(out << "USE ", use.database); }
void write_statement(Writer& out, const Set& set) { write_settings(out << "SET ", set.settings); }

void write_statement(Writer& out, const Describe& describe) {
  std::visit([&out](const auto& source) { write_source(out << "DESCRIBE TABLE ", source); }, describe.source);
}

void write_statement(Writer& out, const Show& show) {
  out << "SHOW " << when(show.full, "FULL ") << when(show.temporary, "TEMPORARY ") << when(show.changed, "CHANGED ")
      << spelling(show_kinds, show.kind);
  if (!show.from.database.empty() || !show.from.table.empty()) write_source(out << " FROM ", show.from);
  if (show.like) {
    out << when(show.like->negated, " NOT") << (show.like->ignore_case ? " ILIKE " : " LIKE ")
        << quoted_text(show.like->pattern);
  }
  if (show.where) write_expr(out << " WHERE ", show.where);
  if (show.limit) write_expr(out << " LIMIT ", show.limit);
}

void write_statement(Writer& out, const Explain& explain) {
  out << "EXPLAIN";
  if (explain.kind != Explain::Kind::plan) out << " " << spelling(explain_kinds, explain.kind);
  if (!explain.options.empty()) write_settings(out << " ", explain.options);
  write_whole(out.line(), *explain.statement);
}

void write_statement(Writer& out, const Drop& drop, const std::string& cluster) {
  out << "DROP " << when(drop.temporary, "TEMPORARY ") << spelling(object_kinds, drop.kind) << " "
      << when(drop.if_exists, "IF EXISTS ") << when(drop.if_empty, "IF EMPTY ");
  out.list(drop.names, [](Writer& line, const TableName& name) { write_source(line, name); });
  write_cluster(out, cluster);
}

void write_statement(Writer& out, const Attach& attach, const std::string& cluster) {
  out << (attach.detach ? "DETACH " : "ATTACH ") << spelling(object_kinds, attach.kind) << " "
      << when(attach.if_needed, attach.detach ? "IF EXISTS " : "IF NOT EXISTS ");
  write_source(out, attach.name);
  write_cluster(out, cluster);
}

void write_statement(Writer& out, const Truncate& truncate, const std::string& cluster) {
  out << "TRUNCATE " << when(truncate.temporary, "TEMPORARY ") << "TABLE " << when(truncate.if_exists, "IF EXISTS ");
  write_source(out, truncate.name);
  write_cluster(out, cluster);
}

void write_statement(Writer& out, const Rename& rename, const std::string& cluster) {
  if (rename.exchange) {
    out << (rename.kind == ObjectKind::dictionary ? "EXCHANGE DICTIONARIES " : "EXCHANGE TABLES ");
  } else {
    out << "RENAME " << spelling(object_kinds, rename.kind) << " ";
  }
  out.list(rename.pairs, [&rename](Writer& line, const Rename::Pair& pair) {
    write_source(line << when(pair.if_exists, "IF EXISTS "), pair.from);
    write_source(line << (rename.exchange ? " AND " : " TO "), pair.to);
  });
  write_cluster(out, cluster);
}

void write_statement(Writer& out, const Optimize& optimize, const std::string& cluster) {
  write_source(out << "OPTIMIZE TABLE ", optimize.name);
  write_cluster(out, cluster);
  if (optimize.partition) write_partition(out << " ", *optimize.partition);
  out << when(optimize.final, " FINAL") << when(optimize.cleanup, " CLEANUP")
      << when(optimize.deduplicate, " DEDUPLICATE");
  (out << when(!optimize.deduplicate_by.empty(), " BY ")).list(optimize.deduplicate_by, write_expr);
}

void write_statement(Writer& out, const Check& check) {
  out << (check.name ? "CHECK TABLE " : "CHECK ALL TABLES");
  if (check.name) write_source(out, *check.name);
  if (check.partition) write_partition(out << " ", *check.partition);
}

void write_item(Writer& out, const Backup::Item& item) {
  using enum Backup::Item::Kind;
  out << (item.kind == all ? "ALL" : item.kind == database ? "DATABASE " : "TABLE ");
  if (item.kind != all) write_source(out, item.name);
  if (item.new_name) write_source(out << " AS ", *item.new_name);
  (out << when(!item.partitions.empty(), " PARTITIONS ")).list(item.partitions, write_expr);
  for (const TableName& name : item.except)
    write_source(out << " EXCEPT " << (name.table.empty() ? "DATABASE " : "TABLE "), name);
}

void write_statement(Writer& out, const Backup& backup, const std::string& cluster) {
  (out << (backup.restores ? "RESTORE " : "BACKUP ")).list(backup.items, write_item);
  write_cluster(out, cluster);
  out << (backup.restores ? " FROM " : " TO ") << to_sql(std::vector{backup.place});
  if (backup.base) out << " SETTINGS base_backup = " << to_sql(std::vector{*backup.base});
  if (!backup.options.empty()) write_settings(out << (backup.base ? ", " : " SETTINGS "), backup.options);
}

void write_statement(Writer& out, const System& system, const std::string& cluster) {
  write_cluster(out << "SYSTEM " << spelling(system_kinds, system.kind), cluster);
  const bool names_replica = system.kind == System::Kind::drop_replica;
  if (names_replica) out << " " << quoted_text(system.replica);
  if (system.table) write_source(out << (names_replica ? " FROM TABLE " : " "), *system.table);
}

void write_statement(Writer& out, const Access& access) { out << access.statement->text; }

void write_statement(Writer& out, const Kill& kill, const std::string& cluster) {
  write_cluster(out << "KILL QUERY", cluster);
  write_expr(out << " WHERE ", kill.where);
  out << " " << spelling(kill_modes, kill.mode);
}

void write_statement(Writer& out, const Alter& alter, const std::string& cluster) {
  write_source(out << "ALTER TABLE ", alter.name);
  write_cluster(out, cluster);
  (out << " ").list(alter.commands, [](Writer& line, const AlterCommand& command) { line << command.sql; });
}

/// The settings come early, because whatever follows the format is data.
void write_insert(Writer& out, const Insert& insert, const SettingList& settings) {
  out << "INSERT INTO " << when(std::holds_alternative<TableFunction>(insert.target), "FUNCTION ");
  std::visit([&out](const auto& target) { write_source(out, target); }, insert.target);
  if (!insert.columns.empty()) write_arguments(out << " ", insert.columns);
  if (!settings.empty()) write_settings(out.line() << "SETTINGS ", settings);
  if (insert.select) write_query(out.line(), *insert.select);
  if (!insert.format.empty()) out.line() << "FORMAT " << insert.format;
}

void write_whole(Writer& out, const Statement& statement) {
  std::visit(
      [&]<typename Node>(const Node& node) {
        if constexpr (std::is_same_v<Node, Insert>) {
          write_insert(out, node, statement.settings);
        } else if constexpr (requires { write_statement(out, node); }) {
          write_statement(out, node);
        } else {
          write_statement(out, node, statement.cluster);
        }
      },
      statement.node);
  if (!statement.format.empty()) out.line() << "FORMAT " << quoted_name(statement.format);
  if (!statement.settings.empty() && statement.as<Insert>() == nullptr) {
    write_settings(out.line() << "SETTINGS ", statement.settings);
  }
}

}  // namespace

std::string to_sql(const Statement& statement, Layout layout, std::string_view database) {
  Writer out(layout);
  out.database = database;
  write_whole(out, statement);
  return out.finish();
}

}  // namespace stoa::sql
