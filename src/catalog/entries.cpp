#include "catalog/entries.h"

#include "stoa/base/bytes.h"
#include "stoa/base/time_zone.h"
#include "stoa/catalog/materialized_view.h"
#include "stoa/sql/parser.h"
#include "stoa/sql/printer.h"

namespace stoa {
namespace {

enum class EntryKind : uint8_t { database = 1, table = 2, derived = 3, materialized = 4, access = 5 };

sql::Statement decode_statement(ByteReader& in) {
  return sql::parse_statement(in.get_string(), {.max_parser_depth = 0, .max_ast_depth = 0});
}

/// A view or a dictionary.
TablePtr decode_derived(ByteReader& in) {
  const std::string home_database(in.get_string());
  const sql::Statement statement = decode_statement(in);
  if (const auto* view = statement.as<sql::CreateView>()) {
    return std::make_shared<const Table>(define_view(*view, home_database));
  }
  const auto* dictionary = statement.as<sql::CreateDictionary>();
  if (dictionary == nullptr) {
    throw Error(ErrorCode::corrupted_data, "A definition is no CREATE VIEW or CREATE DICTIONARY");
  }
  return std::make_shared<const Table>(define_dictionary(*dictionary, home_database));
}

/// What a stored table has besides its definition.
struct StoredFacts {
  TableId id = 0;
  const TimeZone* zone = nullptr;
  StoredIds ids;

  [[nodiscard]] Table define(const sql::CreateTable& create, const ExpressionBinder& bind) const {
    Table table = define_table(create, *zone, bind, ids);
    table.id = id;
    return table;
  }
};

sql::Statement decode_stored(ByteReader& in, StoredFacts& facts) {
  facts.id = in.get_varint();
  facts.zone = &TimeZone::named(in.get_string());
  sql::Statement statement = decode_statement(in);
  facts.ids.last = static_cast<uint32_t>(in.get_varint());
  for (uint64_t left = in.get_varint(); left > 0; --left) {
    const std::string name(in.get_string());
    facts.ids.columns[name] = static_cast<uint32_t>(in.get_varint());
  }
  return statement;
}

TablePtr decode_table(ByteReader& in, const ExpressionBinder& bind) {
  StoredFacts facts;
  const sql::Statement statement = decode_stored(in, facts);
  const auto* create = statement.as<sql::CreateTable>();
  if (create == nullptr)
    throw Error(ErrorCode::corrupted_data, "The definition of table {} is no CREATE TABLE", facts.id);
  return std::make_shared<const Table>(facts.define(*create, bind));
}

TablePtr decode_materialized(ByteReader& in, const ExpressionBinder& bind) {
  const auto id = in.get<uint64_t>();
  const std::string home_database(in.get_string());
  StoredFacts facts;
  const sql::Statement statement = decode_stored(in, facts);
  const auto* create = statement.as<sql::CreateView>();
  if (create == nullptr || !create->materialized) {
    throw Error(ErrorCode::corrupted_data, "A definition is no CREATE MATERIALIZED VIEW");
  }
  sql::CreateTable inner = create->materialized->inner;
  inner.columns = create->columns;
  Table table = create->materialized->to ? define_view(*create, home_database) : facts.define(inner, bind);
  return std::make_shared<const Table>(define_materialized_view(std::move(table), *create, home_database, id));
}

}  // namespace

EntryPtr make_database_entry(const std::string& comment) {
  auto entry = std::make_shared<DatabaseEntry>();
  entry->comment = comment;
  ByteWriter out(entry->bytes);
  out.put(EntryKind::database);
  out.put_string(comment);
  return entry;
}

EntryPtr make_access_entry(std::string_view script) {
  auto entry = std::make_shared<AccessEntry>();
  ByteWriter out(entry->bytes);
  out.put(EntryKind::access);
  out.put_bytes(script);
  return entry;
}

EntryPtr make_table_entry(const TablePtr& table) {
  auto entry = std::make_shared<TableEntry>();
  entry->definition = table;
  entry->table = table->id;
  entry->layout = table->layout;
  ByteWriter out(entry->bytes);
  const std::string text = sql::to_sql(table->create_statement({.table = "_"}));
  if (!table->layout && !table->materialized) {
    out.put(EntryKind::derived);
    out.put_string(table->home_database);
    out.put_string(text);
    return entry;
  }
  out.put(table->materialized ? EntryKind::materialized : EntryKind::table);
  if (table->materialized) {
    entry->follows = table->materialized->source.value_or(EntryKey());
    out.put(table->materialized->id);
    out.put_string(table->home_database);
  }
  out.put_varint(table->id);
  out.put_string(table->zone->name());
  out.put_string(text);
  out.put_varint(table->ids.last);
  out.put_varint(table->ids.columns.size());
  for (const auto& [name, id] : table->ids.columns) {
    out.put_string(name);
    out.put_varint(id);
  }
  return entry;
}

EntryPtr decode_entry(std::string_view bytes, const ExpressionBinder& bind) {
  ByteReader in(bytes);
  const auto kind = in.get<EntryKind>();
  if (kind == EntryKind::database) return make_database_entry(std::string(in.get_string()));
  if (kind == EntryKind::access) return make_access_entry(in.rest());
  if (kind == EntryKind::table) return make_table_entry(decode_table(in, bind));
  if (kind == EntryKind::materialized) return make_table_entry(decode_materialized(in, bind));
  if (kind == EntryKind::derived) return make_table_entry(decode_derived(in));
  throw Error(ErrorCode::unknown_format_version, "The catalog has an entry of the unknown kind {}",
              static_cast<int>(kind));
}

}  // namespace stoa
