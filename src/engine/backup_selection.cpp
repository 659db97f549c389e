#include <set>

#include "engine/backups.h"
#include "stoa/base/text.h"
#include "stoa/catalog/materialized_view.h"
#include "stoa/sql/from_settings.h"
#include "stoa/sql/lexer.h"
#include "stoa/sql/printer.h"

namespace stoa {
namespace {

using ItemKind = sql::Backup::Item::Kind;

/// These stand for all users, roles, profiles and policies together, as they name each other.
bool is_access_table(const EntryKey& name) {
  constexpr std::array<std::string_view, 5> tables{"users", "roles", "settings_profiles", "row_policies", "quotas"};
  return name.database == system_database && std::ranges::contains(tables, name.name);
}

bool is_excepted(const sql::Backup::Item& item, const EntryKey& name, const StatementContext& context) {
  return std::ranges::any_of(item.except, [&](const sql::TableName& except) {
    if (except.table.empty()) return except.database == name.database;
    const bool is_in_item = item.kind == ItemKind::database && except.database.empty();
    return name == (is_in_item ? EntryKey{item.name.database, except.table} : context.qualify(except));
  });
}

/// Where the text that `statement` was parsed from names tables.
std::set<size_t> offsets_of_tables(const sql::Statement& statement) {
  const auto* view = statement.as<sql::CreateView>();
  if (view == nullptr) return {};
  std::vector<sql::TableName> names = named_tables(view->query);
  if (view->materialized && view->materialized->to) names.push_back(*view->materialized->to);
  if (view->materialized && view->materialized->refresh) names.append_range(view->materialized->refresh->depends_on);
  return names | std::views::transform(&sql::TableName::offset) | std::ranges::to<std::set>();
}

sql::Statement parse_definition(std::string_view text) { return sql::parse_statement(text, sql::any_depth()); }

}  // namespace

BackupSelection::BackupSelection(std::span<const sql::Backup::Item> items, std::span<const Database> all_databases,
                                 std::span<const EntryKey> all_tables,
                                 const std::function<Error(const EntryKey&)>& missing,
                                 const StatementContext& context) {
  std::map<EntryKey, size_t> taken;
  const auto choose = [&](Chosen chosen) {
    const auto [other, is_new] = taken.emplace(chosen.new_name, tables.size());
    if (is_new) return tables.push_back(std::move(chosen));
    const Chosen& earlier = tables[other->second];
    if (earlier.name == chosen.name && earlier.partitions.empty() && chosen.partitions.empty()) return;
    throw Error(ErrorCode::bad_arguments, "The statement gives the name {} twice", full_name(chosen.new_name));
  };
  const auto choose_database = [&](const Database& database, const std::string& name, const sql::Backup::Item& item) {
    if (is_built_in(database.name) || is_excepted(item, {.database = database.name}, context)) return;
    databases[database.name] = {name, database.comment};
    for (const EntryKey& table : all_tables) {
      if (table.database == database.name && !is_excepted(item, table, context)) choose({table, {name, table.name}});
    }
  };
  for (const sql::Backup::Item& item : items) {
    if (item.kind == ItemKind::all || (item.kind == ItemKind::database && item.name.database == system_database)) {
      has_access |= !is_excepted(item, {std::string(system_database), "users"}, context);
    }
    if (item.kind == ItemKind::all) {
      for (const Database& database : all_databases) choose_database(database, database.name, item);
    } else if (item.kind == ItemKind::database) {
      const auto found = std::ranges::find(all_databases, item.name.database, &Database::name);
      if (is_built_in(item.name.database)) continue;
      if (found == all_databases.end()) throw missing({.database = item.name.database});
      choose_database(*found, item.new_name.value_or(item.name).database, item);
    } else if (const EntryKey name = context.qualify(item.name); is_access_table(name)) {
      has_access = names_access = true;
    } else if (std::ranges::contains(all_tables, name)) {
      choose({name, context.qualify(item.new_name.value_or(item.name)), item.partitions});
    } else {
      throw missing(name);
    }
  }
}

std::function<bool(const std::string&)> BackupSelection::Chosen::filter(const Table& table,
                                                                        StatementContext& context) const {
  if (!partitions.empty() && !table.layout) {
    throw Error(ErrorCode::bad_arguments, "{} holds no rows, so it has no partitions", full_name(name));
  }
  std::set<std::string> ids;
  for (const sql::ExprPtr& partition : partitions) ids.insert(partition_id_of(partition, table, context));
  return [ids](const std::string& id) { return ids.empty() || ids.contains(id); };
}

EntryKey BackupSelection::new_name_of(const EntryKey& name) const {
  const auto found = std::ranges::find(tables, name, &Chosen::name);
  return found == tables.end() ? name : found->new_name;
}

std::string BackupSelection::with_new_names(std::string_view text) const {
  const std::set<size_t> table_offsets = offsets_of_tables(parse_definition(text));
  std::string result;
  size_t copied = 0;
  const auto next = [&](const sql::Token& token) { return sql::next_token(text, token); };
  const auto replace = [&](const sql::Token& first, const sql::Token& last, const std::string& with) {
    result.append(text.substr(copied, first.offset - copied)).append(with);
    copied = last.end();
  };
  for (sql::Token before, token = next({}); token.kind != sql::Token::Kind::end;
       before = std::exchange(token, next(token))) {
    if (token.offset < copied) continue;
    const sql::Token third = next(next(token));
    if (token.is("MERGE") && next(token).is("(") && next(third).is(",")) {
      const auto database = databases.find(sql::token_value(third));
      if (database != databases.end()) replace(third, third, stoa::quoted_text(database->second.name));
    }
    // Elsewhere two names are a table's alias and its column.
    const bool is_table = table_offsets.contains(token.offset) || before.is("IN") || next(third).is(".");
    if (is_table && token.is_name() && next(token).is(".") && third.is_name()) {
      replace(token, third, full_name(new_name_of({sql::token_value(token), sql::token_value(third)})));
    }
  }
  return result.append(text.substr(copied));
}

TablePtr BackupSelection::renamed(const TablePtr& table, const Catalog& catalog) const {
  const auto keeps_name = [](const Chosen& chosen) { return chosen.name == chosen.new_name; };
  if (table->kind() == sql::ObjectKind::table || std::ranges::all_of(tables, keeps_name)) return table;

  // This gives every table of a query its database.
  const std::string text =
      sql::to_sql(table->create_statement({.table = "_"}), sql::Layout::one_line, table->home_database);
  sql::Statement statement = parse_definition(with_new_names(text));
  const auto home = databases.find(table->home_database);
  const std::string& home_database = home == databases.end() ? table->home_database : home->second.name;

  if (auto* dictionary = std::get_if<sql::CreateDictionary>(&statement.node)) {
    if (const std::optional<sql::TableName>& source = table->dictionary->source_table) {
      const EntryKey name = new_name_of({source->database, source->table});
      std::vector<sql::Assignment>& options = dictionary->source.options;
      std::erase_if(options, [](const sql::Assignment& one) { return one.column == "DB" || one.column == "TABLE"; });
      options.push_back({"DB", sql::make_literal(sql::Literal::Kind::string, name.database)});
      options.push_back({"TABLE", sql::make_literal(sql::Literal::Kind::string, name.name)});
    }
    return catalog.as_saved(define_dictionary(*dictionary, home_database));
  }
  const auto& view = std::get<sql::CreateView>(statement.node);
  if (!table->materialized) return catalog.as_saved(define_view(view, home_database));
  return catalog.as_saved(define_materialized_view(*table, view, home_database, table->materialized->id));
}

}  // namespace stoa
