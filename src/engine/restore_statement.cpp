#include <list>
#include <random>
#include <set>

#include "engine/authorization.h"
#include "engine/backups.h"
#include "engine/engine_use.h"
#include "stoa/base/text.h"
#include "stoa/catalog/materialized_view.h"
#include "stoa/sql/printer.h"

namespace stoa {
namespace {

/// A backup and, as far as they are needed, its bases.
class BackupChain {
 public:
  BackupChain(const sql::Backup& restore, StatementContext& context) : first_base_(restore.base), context_(context) {
    push(restore.place);
  }

  [[nodiscard]] const OpenBackup& newest() const { return links_.front().backup; }

  /// A verified copy of the part, in `store`.
  [[nodiscard]] WrittenPart fetch(const BackupManifest::Part& part, Store& store) {
    const OpenBackup& holder = holder_of(part.digest);
    const std::string file = BackupManifest::file_of(part.digest);
    WrittenPart copy = store.write(part.effort, small_part_bytes, [&](ByteSink& out) {
      holder.files->read(file, [&](std::string_view bytes) { out.write(bytes); });
      return part.size;
    });
    if (const PartBytes held = copy.bytes(); BackupManifest::digest_of(std::string_view(held.bytes)) != part.digest) {
      throw Error(ErrorCode::backup_damaged, "{}: Its file {} does not match its checksum", holder.name, file);
    }
    copy.deleted = part.deleted;
    return copy;
  }

 private:
  struct Link {
    OpenBackup backup;
    std::set<BackupManifest::Digest> own;
  };

  void push(const sql::NamedCall& place) {
    Link& link = links_.emplace_back(OpenBackup(place, context_));
    last_place_ = place;
    for (const BackupManifest::Object& object : link.backup.manifest.objects) {
      for (const BackupManifest::Part& part : object.parts) {
        if (!part.is_in_base) link.own.insert(part.digest);
      }
    }
  }

  void push_base() {
    const OpenBackup& last = links_.back().backup;
    if (last.manifest.base.empty())
      throw Error(ErrorCode::no_base_backup, "{} lacks a part, and has no base", last.name);
    const sql::ExprPtr call = sql::parse_expression(last.manifest.base);
    const auto* function = call->as<sql::Function>();
    if (function == nullptr) throw Error(ErrorCode::backup_damaged, "{} does not say where its base is", last.name);
    try {
      sql::NamedCall place{function->name, function->arguments};
      // A manifest holds no keys, so those of the later backup serve.
      if (place.name == "S3" && last_place_.name == "S3" && !place.arguments.empty())
        place.arguments.append_range(last_place_.arguments | std::views::drop(1));
      push(links_.size() == 1 && first_base_ ? *first_base_ : place);
    } catch (const Error& error) {
      throw error.at("The base of " + last.name);
    }
    if (const OpenBackup& base = links_.back().backup; base.manifest.id != last.manifest.base_id) {
      throw Error(ErrorCode::wrong_base_backup, "{} is not the one that {} was made from", base.name, last.name);
    }
  }

  const OpenBackup& holder_of(const BackupManifest::Digest& digest) {
    for (auto link = links_.begin();; ++link) {
      if (link->own.contains(digest)) return link->backup;
      context_.resources().control.check();
      if (std::next(link) == links_.end()) push_base();
    }
  }

  std::optional<sql::NamedCall> first_base_;
  StatementContext& context_;
  std::list<Link> links_;
  sql::NamedCall last_place_;
};

/// `saved` as a table that has nothing to do with the one it was copied from.
TablePtr with_new_ids(const Table& saved, Catalog& catalog) {
  Table table = saved;
  if (table.layout) table.id = catalog.store().new_table_id();
  if (table.materialized) {
    auto view = std::make_shared<MaterializedView>(*table.materialized);
    std::random_device device;
    view->id = std::uniform_int_distribution<uint64_t>()(device);
    table.materialized = std::move(view);
  }
  return catalog.as_saved(std::move(table));
}

/// The same for tables that differ only in whether and where they are replicated.
std::string definition_text(Table table) {
  if (table.replica) table.storage.engine = without_replication(table.storage.engine.value());
  return sql::to_sql(table.create_statement({.table = "_"}));
}

Error not_empty(const EntryKey& name) {
  return Error(ErrorCode::cannot_restore_table, "Cannot restore {}, as it has rows already", full_name(name))
      .with_hint("Restore it AS another table, truncate it first, or add SETTINGS allow_non_empty_tables = 1.");
}

/// All that a RESTORE adds, gathered for one commit.
class Restoration {
 public:
  Restoration(const sql::Backup& restore, const BackupOptions& options, StatementContext& context)
      : options_(options), context_(context), catalog_(context.catalog()), chain_(restore, context) {}

  void run(std::span<const sql::Backup::Item> items) {
    const BackupManifest& manifest = chain_.newest().manifest;
    const std::vector<EntryKey> names =
        manifest.objects | std::views::transform(&BackupManifest::Object::name) | std::ranges::to<std::vector>();
    const auto missing = [&](const EntryKey& name) {
      return Error(ErrorCode::backup_entry_not_found, "{} does not have {}", chain_.newest().name,
                   name.name.empty() ? quoted_name(name.database) : full_name(name));
    };
    const BackupSelection selection(items, manifest.databases, names, missing, context_);
    const bool has_access = selection.has_access && manifest.access && !options_.structure_only;
    if (selection.names_access && !manifest.access) throw missing({std::string(system_database), "users"});
    // The users may have any right.
    if (has_access) context_.access().require_grantable(privileges_named("ALL"), {});

    for (const Database& database : selection.databases | std::views::values) add_database(database);
    std::vector<std::function<void()>> copies;
    for (const BackupSelection::Chosen& chosen : selection.tables) {
      const BackupManifest::Object& object =
          *std::ranges::find(manifest.objects, chosen.name, &BackupManifest::Object::name);
      const TablePtr saved = selection.renamed(catalog_.from_saved(object.definition), catalog_);
      const TablePtr table =
          add_table(chosen.new_name, saved, has_access, !options_.structure_only && !object.parts.empty());
      if (options_.structure_only || object.parts.empty()) continue;
      context_.access().require("INSERT", {chosen.new_name.database, chosen.new_name.name});
      if (context_.view().find_table(chosen.new_name) && !options_.allow_non_empty_tables) {
        if (!context_.parts_of(*table).partitions.empty()) throw not_empty(chosen.new_name);
        must_be_empty_.emplace(table->id, chosen.new_name);
      }
      copies.emplace_back([&, saved, table] { copy_parts(object, chosen, *saved, *table); });
    }
    check_targets();
    for (const auto& copy : copies) copy();
    commit(has_access ? manifest.access : std::nullopt);
  }

 private:
  void add_database(const Database& database) {
    if (context_.view().has_database(database.name)) return;
    context_.access().require("CREATE DATABASE", {database.name});
    additions_.databases.push_back(database);
  }

  /// Returns the table that is to take the rows.
  TablePtr add_table(const EntryKey& name, const TablePtr& saved, bool has_access, bool has_rows) {
    add_database({.name = name.database});
    authorize({saved->create_statement({name.database, name.name})}, context_);
    if (TablePtr existing = context_.view().find_table(name)) {
      if (saved->layout && existing->zone != saved->zone) {
        throw Error(ErrorCode::cannot_restore_table,
                    "The keys of {} are in the time zone {}, and those in the backup in {}", full_name(name),
                    existing->zone->name(), saved->zone->name())
            .with_hint("Drop it, or restore it AS another table.");
      }
      if (definition_text(*existing) == definition_text(*saved)) return existing;
      throw Error(ErrorCode::cannot_restore_table, "{} exists, with another definition than in the backup",
                  full_name(name))
          .with_hint("Drop it, or restore it AS another table.");
    }
    if (!has_access && !saved->definer.empty()) std::ignore = choose_definer(saved->definer, context_);
    // Without a definer, its query has all rights.
    if (saved->definer.empty() && (saved->materialized || saved->dictionary)) context_.access().require("ALL");
    check_new_table(*saved, has_rows, context_);
    additions_.tables.push_back({name, with_new_ids(*saved, catalog_)});
    return additions_.tables.back().table;
  }

  /// A view without its target would fail every insert into its source.
  void check_targets() const {
    for (const auto& [name, table] : additions_.tables) {
      if (!table->materialized || !table->materialized->to) continue;
      const EntryKey& to = *table->materialized->to;
      if (context_.view().find_table(to) || std::ranges::contains(additions_.tables, to, &NamedTable::name)) continue;
      throw Error(ErrorCode::cannot_restore_table, "Cannot restore {} without its target {}", full_name(name),
                  full_name(to))
          .with_hint("Restore that too, or leave the view out with EXCEPT TABLES.");
    }
  }

  void copy_parts(const BackupManifest::Object& object, const BackupSelection::Chosen& chosen, const Table& saved,
                  const Table& table) {
    QueryControl& control = context_.resources().control;
    const PartEditor editor(catalog_.store(), *table.layout, context_.resources().workers, control);
    const auto is_wanted = chosen.filter(saved, context_);
    for (const BackupManifest::Part& part : object.parts) {
      if (!is_wanted(part.partition.id)) continue;
      control.check();
      WrittenPart copy = chain_.fetch(part, catalog_.store());
      // Tables with one definition know their columns by other ids if they were altered in other ways.
      if (saved.ids.columns != table.ids.columns || saved.ids.last != table.ids.last) {
        copy = editor.rewrite(copy.open(), *saved.layout);
      }
      control.written_rows += part.size.rows - part.deleted.count();
      control.written_bytes += part.size.plain_bytes;
      additions_.edit.inserted.push_back({table.id, part.partition, std::move(copy), table.layout});
    }
  }

  void commit(const std::optional<std::string>& access) {
    EntryKey filled;
    additions_.edit.is_still_wanted = [&](const Snapshot& now) {
      for (const auto& [id, name] : must_be_empty_) {
        if (const TableParts* parts = now.tables.find(id); parts != nullptr && !parts->partitions.empty())
          filled = name;
      }
      return filled.name.empty();
    };
    EngineState& engine = context_.session().engine;
    const auto add_missing = [&](Entities& entities) { entities.add_missing(access.value()); };
    if (!(access ? engine.access.change(add_missing, std::move(additions_)) : catalog_.add(std::move(additions_)))) {
      throw not_empty(filled);
    }
    engine.expirer.wake();
  }

  const BackupOptions& options_;
  StatementContext& context_;
  Catalog& catalog_;
  BackupChain chain_;
  Catalog::Additions additions_;
  std::map<TableId, EntryKey> must_be_empty_;
};

}  // namespace

void restore_backup(const sql::Backup& restore, const BackupOptions& options, StatementContext& context) {
  Restoration(restore, options, context).run(restore.items);
}

}  // namespace stoa
