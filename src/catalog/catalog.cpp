#include "stoa/catalog/catalog.h"

#include <algorithm>

#include "catalog/entries.h"
#include "stoa/base/text.h"
#include "stoa/base/time_zone.h"

namespace stoa {
namespace {

template <typename Entry>
const Entry* find_entry(const Snapshot& snapshot, const EntryKey& key) {
  const EntryPtr* entry = snapshot.entries.find(key);
  return entry == nullptr ? nullptr : dynamic_cast<const Entry*>(entry->get());
}

EntryKey access_key() { return {std::string(system_database), "access"}; }

void check_not_system(const std::string& database) {
  if (is_built_in(database)) throw Error(ErrorCode::access_denied, "The database {} cannot be changed", database);
}

void check_not_empty(const std::string& name) {
  if (name.empty()) throw Error(ErrorCode::bad_arguments, "The name of a table or database cannot be empty");
}

/// Also by a detached table.
bool is_taken(const CatalogView& view, const EntryKey& name) { return view.snapshot().entries.find(name) != nullptr; }

void check_free(const CatalogView& view, const EntryKey& name) {
  if (is_taken(view, name)) throw Error(ErrorCode::table_already_exists, "Table {} already exists", full_name(name));
}

void check_free_database(const CatalogView& view, const std::string& name) {
  check_not_empty(name);
  if (!view.has_database(name)) return;
  throw Error(ErrorCode::database_already_exists, "Database {} already exists", quoted_name(name));
}

StoreOptions with_decoder(StoreOptions options, const ExpressionBinder& bind) {
  options.decode_entry = [&bind](std::string_view bytes) { return decode_entry(bytes, bind); };
  return options;
}

}  // namespace

bool is_built_in(std::string_view database) { return std::ranges::count(built_in_databases, database) > 0; }

std::string full_name(const EntryKey& name) { return quoted_name(name.database) + '.' + quoted_name(name.name); }

bool CatalogView::has_database(const std::string& name) const {
  return snapshot_->entries.find({.database = name}) != nullptr;
}

TablePtr CatalogView::find_table(const EntryKey& name) const {
  const auto* entry = find_entry<TableEntry>(*snapshot_, name);
  return entry == nullptr || entry->detached ? nullptr : entry->definition;
}

Database CatalogView::database(const std::string& name) const {
  if (const auto* entry = find_entry<DatabaseEntry>(*snapshot_, {.database = name})) return {name, entry->comment};
  std::vector<std::string> names;
  for (const Database& other : databases()) names.push_back(other.name);
  throw Error(ErrorCode::unknown_database, "Database {} does not exist", quoted_name(name))
      .with_hint(suggestion(name, names));
}

TablePtr CatalogView::table(const EntryKey& name) const {
  if (TablePtr table = find_table(name)) return table;
  std::ignore = database(name.database);
  std::vector<std::string> names;
  for (const NamedTable& other : tables()) {
    if (other.name.database == name.database) names.push_back(other.name.name);
  }
  throw Error(ErrorCode::unknown_table, "Table {} does not exist", full_name(name))
      .with_hint(suggestion(name.name, names));
}

std::vector<Database> CatalogView::databases() const {
  std::vector<Database> list;
  snapshot_->entries.for_each([&](const EntryKey& key, const EntryPtr& entry) {
    if (const auto* found = dynamic_cast<const DatabaseEntry*>(entry.get())) {
      list.push_back({key.database, found->comment});
    }
  });
  return list;
}

std::vector<NamedTable> CatalogView::tables() const {
  std::vector<NamedTable> list;
  snapshot_->entries.for_each([&](const EntryKey& key, const EntryPtr& entry) {
    const auto* found = dynamic_cast<const TableEntry*>(entry.get());
    if (found != nullptr && !found->detached) list.push_back({key, found->definition});
  });
  return list;
}

NamedTable CatalogView::find_by_id(TableId id) const {
  for (NamedTable& named : tables()) {
    if (named.table->id == id) return std::move(named);
  }
  return {};
}

std::vector<NamedTable> CatalogView::stored_tables() const {
  std::vector<NamedTable> list = tables();
  std::erase_if(list, [](const NamedTable& named) { return !named.table->layout; });
  return list;
}

std::string_view CatalogView::access() const {
  const auto* entry = find_entry<AccessEntry>(*snapshot_, access_key());
  return entry == nullptr ? "" : entry->script();
}

std::vector<NamedTable> CatalogView::followers(const EntryKey& name) const {
  std::vector<NamedTable> list;
  if (const std::vector<EntryKey>* keys = snapshot_->followers.find(name)) {
    for (const EntryKey& key : *keys) {
      if (TablePtr view = find_table(key)) list.push_back({key, std::move(view)});
    }
  }
  return list;
}

/// One change in the making. No other is made meanwhile, and each of its steps sees the names that those before left.
class Catalog::Change {
 public:
  explicit Change(Catalog& catalog)
      : store_(catalog.store_), lock_(catalog.change_mutex_), state_(std::make_shared<Snapshot>(*store_.snapshot())) {}

  [[nodiscard]] CatalogView view() const { return CatalogView(state_); }

  void set(const EntryKey& key, const EntryPtr& entry) {
    entry ? state_->entries.set(key, entry) : state_->entries.erase(key);
    entries_.emplace_back(key, entry);
  }

  /// Requires: there is such an entry.
  EntryPtr take(const EntryKey& key) {
    EntryPtr entry = *state_->entries.find(key);
    set(key, nullptr);
    return entry;
  }

  EntryPtr take_table(const EntryKey& name) {
    check_not_system(name.database);
    std::ignore = view().table(name);
    return take(name);
  }

  EntryPtr take_database(const std::string& name) {
    check_not_system(name);
    std::ignore = view().database(name);
    return take({.database = name});
  }

  [[nodiscard]] std::vector<EntryKey> tables_of(const std::string& database) const {
    std::vector<EntryKey> names;
    state_->entries.for_each([&](const EntryKey& key, const EntryPtr&) {
      if (key.database == database && !key.name.empty()) names.push_back(key);
    });
    return names;
  }

  void drop_table(const EntryKey& name, bool if_empty) {
    const TableId id = take(name)->table;
    if (if_empty && id != 0 && !state_->tables.find(id)->partitions.empty()) {
      throw Error(ErrorCode::table_not_empty, "Table {} is not empty", full_name(name));
    }
  }

  /// `with` has no entries.
  bool commit(Edit with = {}) {
    // Rows may have to wait for another replica's ALTER.
    if (entries_.empty()) lock_.unlock();
    with.entries = std::move(entries_);
    return store_.commit(std::move(with));
  }

 private:
  Store& store_;
  std::unique_lock<std::mutex> lock_;
  std::shared_ptr<Snapshot> state_;
  std::vector<std::pair<EntryKey, EntryPtr>> entries_;
};

Catalog::Catalog(StoreOptions options, ExpressionBinder bind)
    : bind_(std::move(bind)), store_(with_decoder(std::move(options), bind_)) {
  // A session starts in the default database, so it comes back even if it was dropped.
  Change change(*this);
  const auto add = [&](std::string_view name) {
    const EntryKey key{.database = std::string(name)};
    if (!change.view().has_database(key.database)) change.set(key, make_database_entry({}));
  };
  add(default_database);
  std::ranges::for_each(built_in_databases, add);
  change.commit();
}

bool Catalog::add(Additions additions) {
  Change change(*this);
  for (const Database& database : additions.databases) {
    check_not_empty(database.name);
    if (change.view().has_database(database.name)) continue;
    change.set({.database = database.name}, make_database_entry(database.comment));
  }
  for (const auto& [name, table] : additions.tables) {
    if (should_create(change.view(), name, sql::CreateMode::create)) change.set(name, make_table_entry(table));
  }
  if (additions.access) change.set(access_key(), make_access_entry(*additions.access));
  return change.commit(std::move(additions.edit));
}

TablePtr Catalog::define(const sql::CreateTable& create) {
  Table table = define_table(create, TimeZone::system(), bind_);
  table.id = store_.new_table_id();
  return as_saved(std::move(table));
}

TablePtr Catalog::redefine(const Table& table, const sql::CreateTable& create, const StoredIds& ids) const {
  Table changed = define_table(create, *table.zone, bind_, ids);
  changed.id = table.id;
  changed.materialized = table.materialized;
  changed.home_database = table.home_database;
  changed.definer = table.definer;
  return as_saved(std::move(changed));
}

TablePtr Catalog::redefine_as(const Table& table, std::string_view saved) const {
  const TablePtr other = from_saved(saved);
  sql::CreateTable create = other->definition();
  create.storage.engine = table.replica.value().put_into(without_replication(create.storage.engine.value()));
  Table in_zone = table;
  in_zone.zone = other->zone;
  return redefine(in_zone, create, other->ids);
}

bool Catalog::alter_table(const TablePtr& before, const TablePtr& after, Edit edit) {
  Change change(*this);
  const std::vector<NamedTable> tables = change.view().tables();
  const auto found = std::ranges::find(tables, before, &NamedTable::table);
  if (found == tables.end())
    throw Error(ErrorCode::unknown_table, "The table was dropped or changed while it was being altered");
  change.set(found->name, make_table_entry(after));
  return change.commit(std::move(edit));
}

TablePtr Catalog::as_saved(Table table) const {
  return from_saved(saved_bytes(std::make_shared<const Table>(std::move(table))));
}

std::string Catalog::saved_bytes(const TablePtr& table) { return make_table_entry(table)->bytes; }

TablePtr Catalog::from_saved(std::string_view bytes) const {
  const EntryPtr entry = decode_entry(bytes, bind_);
  const auto* table = dynamic_cast<const TableEntry*>(entry.get());
  if (table == nullptr) throw Error(ErrorCode::corrupted_data, "A definition is not that of a table");
  return table->definition;
}

bool Catalog::should_create(const CatalogView& view, const EntryKey& name, sql::CreateMode mode) {
  check_not_empty(name.name);
  check_not_system(name.database);
  std::ignore = view.database(name.database);
  if (mode == sql::CreateMode::create || (mode == sql::CreateMode::or_replace && !view.find_table(name))) {
    check_free(view, name);
  }
  if (mode == sql::CreateMode::replace) std::ignore = view.table(name);
  return mode != sql::CreateMode::if_not_exists || !is_taken(view, name);
}

bool Catalog::create_table(const EntryKey& name, const TablePtr& table, sql::CreateMode mode, Edit edit) {
  Change change(*this);
  if (!should_create(change.view(), name, mode)) return true;
  change.set(name, make_table_entry(table));
  return change.commit(std::move(edit));
}

void Catalog::create_database(const Database& database, bool if_not_exists) {
  Change change(*this);
  if (if_not_exists && change.view().has_database(database.name)) return;
  check_free_database(change.view(), database.name);
  change.set({.database = database.name}, make_database_entry(database.comment));
  change.commit();
}

void Catalog::drop_tables(std::span<const EntryKey> names, DropConditions conditions) {
  Change change(*this);
  for (const EntryKey& name : names) {
    if (conditions.if_exists && !change.view().find_table(name)) continue;
    check_not_system(name.database);
    std::ignore = change.view().table(name);
    change.drop_table(name, conditions.if_empty);
  }
  change.commit();
}

void Catalog::drop_database(const std::string& name, DropConditions conditions) {
  Change change(*this);
  if (conditions.if_exists && !change.view().has_database(name)) return;
  change.take_database(name);
  for (const EntryKey& table : change.tables_of(name)) change.drop_table(table, conditions.if_empty);
  change.commit();
}

void Catalog::set_detached(const EntryKey& name, bool detached, bool if_needed) {
  Change change(*this);
  const CatalogView view = change.view();
  const auto* entry = find_entry<TableEntry>(view.snapshot(), name);
  if (entry == nullptr || entry->detached == detached) {
    if (if_needed && (detached || entry != nullptr)) return;
    std::ignore = view.table(name);
    return check_free(view, name);
  }
  const auto changed = std::make_shared<TableEntry>(*entry);
  changed->detached = detached;
  change.set(name, changed);
  change.commit();
}

void Catalog::rename_tables(std::span<const Move> moves) {
  Change change(*this);
  for (const Move& move : moves) {
    if (move.if_exists && !change.view().find_table(move.from)) continue;
    const EntryPtr entry = change.take_table(move.from);
    if (should_create(change.view(), move.to, sql::CreateMode::create)) change.set(move.to, entry);
  }
  change.commit();
}

void Catalog::exchange_tables(std::span<const Move> moves) {
  Change change(*this);
  for (const Move& move : moves) {
    const EntryPtr first = change.take_table(move.from);
    if (move.to != move.from) change.set(move.from, change.take_table(move.to));
    change.set(move.to, first);
  }
  change.commit();
}

void Catalog::rename_databases(std::span<const Move> moves) {
  Change change(*this);
  for (const Move& move : moves) {
    if (move.if_exists && !change.view().has_database(move.from.database)) continue;
    const EntryPtr entry = change.take_database(move.from.database);
    check_free_database(change.view(), move.to.database);
    change.set(move.to, entry);
    for (const EntryKey& table : change.tables_of(move.from.database)) {
      change.set({move.to.database, table.name}, change.take(table));
    }
  }
  change.commit();
}

}  // namespace stoa
