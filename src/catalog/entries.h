#pragma once

#include "stoa/catalog/table_definition.h"
#include "stoa/storage/snapshot.h"

// What the catalog keeps in the store. docs/storage-format.md describes the bytes.
namespace stoa {

struct DatabaseEntry final : CatalogEntry {
  std::string comment;
};

/// The users and their rights, which the catalog only keeps.
struct AccessEntry final : CatalogEntry {
  [[nodiscard]] std::string_view script() const { return std::string_view(bytes).substr(1); }
};

struct TableEntry final : CatalogEntry {
  TablePtr definition;

  /// Not saved, so a restart attaches the table again.
  bool detached = false;
};

[[nodiscard]] EntryPtr make_database_entry(const std::string& comment);
[[nodiscard]] EntryPtr make_access_entry(std::string_view script);
[[nodiscard]] EntryPtr make_table_entry(const TablePtr& table);
[[nodiscard]] EntryPtr decode_entry(std::string_view bytes, const ExpressionBinder& bind);

}  // namespace stoa
