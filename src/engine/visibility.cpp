#include "engine/visibility.h"

#include <ranges>

namespace stoa {
namespace {

/// They say nothing of others, or only of what the user has a privilege on.
constexpr auto open_tables = std::to_array<std::string_view>({"aggregate_function_combinators",
                                                              "clusters",
                                                              "columns",
                                                              "current_roles",
                                                              "data_type_families",
                                                              "databases",
                                                              "enabled_roles",
                                                              "formats",
                                                              "functions",
                                                              "numbers",
                                                              "numbers_mt",
                                                              "one",
                                                              "privileges",
                                                              "processes",
                                                              "settings",
                                                              "table_engines",
                                                              "table_functions",
                                                              "tables",
                                                              "zeros",
                                                              "zeros_mt"});

constexpr auto access_tables = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"grants", "SHOW USERS"},
    {"role_grants", "SHOW USERS"},
    {"roles", "SHOW ROLES"},
    {"row_policies", "SHOW ROW POLICIES"},
    {"settings_profile_elements", "SHOW SETTINGS PROFILES"},
    {"settings_profiles", "SHOW SETTINGS PROFILES"},
    {"users", "SHOW USERS"},
});

const auto* find_access_table(std::string_view name) {
  const auto* found = std::ranges::find(access_tables, name, &decltype(access_tables)::value_type::first);
  return found == access_tables.end() ? nullptr : found;
}

/// The columns that name a row's database, and then perhaps its table and its column.
std::vector<size_t> path_columns(const SystemTable& table) {
  const std::string_view own_name = table.name == "dictionaries" ? "name" : "";
  const std::array<std::array<std::string_view, 4>, 3> names{{{"database", "table_schema", "schema_name"},
                                                              {"table", "table_name", "view", own_name},
                                                              {"column", "column_name"}}};
  std::vector<size_t> columns;
  for (const auto& spellings : names) {
    const auto found = std::ranges::find_first_of(table.schema, spellings, {}, &Field::name);
    if (found == table.schema.end()) break;
    columns.push_back(found - table.schema.begin());
  }
  return columns;
}

}  // namespace

bool is_open_to(const UserAccess& access, const EntryKey& system_table) {
  if (system_table.database != system_database) return true;
  const auto* guarded = find_access_table(system_table.name);
  if (guarded != nullptr) access.require(guarded->second);
  return guarded != nullptr || std::ranges::contains(open_tables, system_table.name);
}

bool sees_definition(const UserAccess& access, const EntryKey& name, const Table& table) {
  if (table.dictionary || table.columns.empty()) return access.sees({name.database, name.name});
  return access.is_unlimited() || std::ranges::all_of(table.columns, [&](const TableColumn& column) {
           return access.sees({name.database, name.name, column.name});
         });
}

void hide_unseen(SystemRows& rows, const SystemTable& table, const UserAccess& access) {
  if (access.is_unlimited() || find_access_table(table.name) != nullptr) return;
  const std::vector<size_t> columns = path_columns(table);
  if (columns.empty()) return;
  std::erase_if(rows, [&](const Value::List& row) {
    const auto path = columns | std::views::transform([&](size_t column) { return row[column].text(); }) |
                      std::ranges::to<GrantPath>();
    // A temporary table is in no database.
    return !path[0].empty() && !is_built_in(path[0]) && !access.sees(path);
  });
}

}  // namespace stoa
