#pragma once

#include <ranges>

#include "engine/backup_manifest.h"
#include "engine/partitions.h"

// What BACKUP and RESTORE share.
namespace stoa {

/// The SETTINGS of either statement.
struct BackupOptions {
  std::string id;
  bool structure_only = false;
  bool allow_non_empty_tables = false;
};

/// A backup that exists.
struct OpenBackup {
  OpenBackup(const sql::NamedCall& place, StatementContext& context);

  std::string name;
  std::unique_ptr<BackupPlace> files;
  BackupManifest manifest;
};

/// The items of a statement, applied to the databases and tables of a server or a backup.
struct BackupSelection {
  struct Chosen {
    EntryKey name;
    EntryKey new_name;

    /// Empty for all.
    sql::ExprList partitions;

    /// Whether the partition with this id is wanted.
    [[nodiscard]] std::function<bool(const std::string&)> filter(const Table& table, StatementContext& context) const;
  };

  /// `missing` makes the error for a name that is not among them, which for a database has no table.
  BackupSelection(std::span<const sql::Backup::Item> items, std::span<const Database> all_databases,
                  std::span<const EntryKey> all_tables, const std::function<Error(const EntryKey&)>& missing,
                  const StatementContext& context);

  /// Under their new names, by their old ones.
  std::map<std::string, Database> databases;
  std::vector<Chosen> tables;

  /// Whether the users, roles, profiles and policies are meant too.
  bool has_access = false;

  /// Whether they are asked for by name.
  bool names_access = false;

  /// `table` with the chosen databases and tables that it names under their new names.
  [[nodiscard]] TablePtr renamed(const TablePtr& table, const Catalog& catalog) const;

 private:
  [[nodiscard]] EntryKey new_name_of(const EntryKey& name) const;

  /// `text` is a CREATE in which every table has its database.
  [[nodiscard]] std::string with_new_names(std::string_view text) const;
};

/// In restore_statement.cpp.
void restore_backup(const sql::Backup& restore, const BackupOptions& options, StatementContext& context);

}  // namespace stoa
