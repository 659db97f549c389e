#include "stoa/access/privileges.h"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <utility>

#include "stoa/base/error.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

using enum GrantLevel;

// Grants are stored by these names, so none may go or narrow.
constexpr auto descriptions = std::to_array<PrivilegeDescription>({
    {"ALL", "", global, "ALL PRIVILEGES"},
    {"SHOW", "ALL"},
    {"SHOW DATABASES", "SHOW", database},
    {"SHOW TABLES", "SHOW", table},
    {"SHOW COLUMNS", "SHOW", column},
    {"SHOW DICTIONARIES", "SHOW", table},
    {"SELECT", "ALL", column},
    {"INSERT", "ALL", column},
    {"ALTER", "ALL"},
    {"ALTER TABLE", "ALTER"},
    {"ALTER UPDATE", "ALTER TABLE", column, "UPDATE"},
    {"ALTER DELETE", "ALTER TABLE", table, "DELETE"},
    {"ALTER COLUMN", "ALTER TABLE"},
    {"ALTER ADD COLUMN", "ALTER COLUMN", column, "ADD COLUMN"},
    {"ALTER MODIFY COLUMN", "ALTER COLUMN", column, "MODIFY COLUMN"},
    {"ALTER DROP COLUMN", "ALTER COLUMN", column, "DROP COLUMN"},
    {"ALTER COMMENT COLUMN", "ALTER COLUMN", column, "COMMENT COLUMN"},
    {"ALTER CLEAR COLUMN", "ALTER COLUMN", column, "CLEAR COLUMN"},
    {"ALTER RENAME COLUMN", "ALTER COLUMN", column, "RENAME COLUMN"},
    {"ALTER MATERIALIZE COLUMN", "ALTER COLUMN", column, "MATERIALIZE COLUMN"},
    {"ALTER MODIFY COMMENT", "ALTER TABLE", table, "MODIFY COMMENT"},
    {"ALTER INDEX", "ALTER TABLE", global, "INDEX"},
    {"ALTER ORDER BY", "ALTER INDEX", table, "ALTER MODIFY ORDER BY,MODIFY ORDER BY"},
    {"ALTER SAMPLE BY", "ALTER INDEX", table, "ALTER MODIFY SAMPLE BY,MODIFY SAMPLE BY"},
    {"ALTER ADD INDEX", "ALTER INDEX", table, "ADD INDEX"},
    {"ALTER DROP INDEX", "ALTER INDEX", table, "DROP INDEX"},
    {"ALTER MATERIALIZE INDEX", "ALTER INDEX", table, "MATERIALIZE INDEX"},
    {"ALTER CLEAR INDEX", "ALTER INDEX", table, "CLEAR INDEX"},
    {"ALTER PROJECTION", "ALTER TABLE", global, "PROJECTION"},
    {"ALTER ADD PROJECTION", "ALTER PROJECTION", table, "ADD PROJECTION"},
    {"ALTER DROP PROJECTION", "ALTER PROJECTION", table, "DROP PROJECTION"},
    {"ALTER MATERIALIZE PROJECTION", "ALTER PROJECTION", table, "MATERIALIZE PROJECTION"},
    {"ALTER CLEAR PROJECTION", "ALTER PROJECTION", table, "CLEAR PROJECTION"},
    {"ALTER CONSTRAINT", "ALTER TABLE", global, "CONSTRAINT"},
    {"ALTER ADD CONSTRAINT", "ALTER CONSTRAINT", table, "ADD CONSTRAINT"},
    {"ALTER DROP CONSTRAINT", "ALTER CONSTRAINT", table, "DROP CONSTRAINT"},
    {"ALTER TTL", "ALTER TABLE", table, "ALTER MODIFY TTL,MODIFY TTL"},
    {"ALTER MATERIALIZE TTL", "ALTER TABLE", table, "MATERIALIZE TTL"},
    {"ALTER SETTINGS", "ALTER TABLE", table, "ALTER SETTING,ALTER MODIFY SETTING,MODIFY SETTING,RESET SETTING"},
    {"ALTER VIEW", "ALTER"},
    {"ALTER VIEW MODIFY QUERY", "ALTER VIEW", table, "ALTER TABLE MODIFY QUERY"},
    {"ALTER VIEW MODIFY REFRESH", "ALTER VIEW", table, "ALTER TABLE MODIFY REFRESH"},
    {"CREATE", "ALL"},
    {"CREATE DATABASE", "CREATE", database},
    {"CREATE TABLE", "CREATE", table},
    {"CREATE VIEW", "CREATE", table},
    {"CREATE DICTIONARY", "CREATE", table},
    {"CREATE TEMPORARY TABLE", "CREATE", global, "CREATE ARBITRARY TEMPORARY TABLE"},
    {"DROP", "ALL"},
    {"DROP DATABASE", "DROP", database},
    {"DROP TABLE", "DROP", table},
    {"DROP VIEW", "DROP", table},
    {"DROP DICTIONARY", "DROP", table},
    {"TRUNCATE", "ALL", table, "TRUNCATE TABLE"},
    {"OPTIMIZE", "ALL", table, "OPTIMIZE TABLE"},
    {"KILL QUERY", "ALL"},
    {"ACCESS MANAGEMENT", "ALL"},
    {"CREATE USER", "ACCESS MANAGEMENT"},
    {"ALTER USER", "ACCESS MANAGEMENT"},
    {"DROP USER", "ACCESS MANAGEMENT"},
    {"CREATE ROLE", "ACCESS MANAGEMENT"},
    {"ALTER ROLE", "ACCESS MANAGEMENT"},
    {"DROP ROLE", "ACCESS MANAGEMENT"},
    {"ROLE ADMIN", "ACCESS MANAGEMENT"},
    {"CREATE ROW POLICY", "ACCESS MANAGEMENT", table, "CREATE POLICY"},
    {"ALTER ROW POLICY", "ACCESS MANAGEMENT", table, "ALTER POLICY"},
    {"DROP ROW POLICY", "ACCESS MANAGEMENT", table, "DROP POLICY"},
    {"CREATE SETTINGS PROFILE", "ACCESS MANAGEMENT", global, "CREATE PROFILE"},
    {"ALTER SETTINGS PROFILE", "ACCESS MANAGEMENT", global, "ALTER PROFILE"},
    {"DROP SETTINGS PROFILE", "ACCESS MANAGEMENT", global, "DROP PROFILE"},
    {"SET DEFINER", "ACCESS MANAGEMENT"},
    {"SHOW ACCESS", "ACCESS MANAGEMENT"},
    {"SHOW USERS", "SHOW ACCESS", global, "SHOW CREATE USER"},
    {"SHOW ROLES", "SHOW ACCESS", global, "SHOW CREATE ROLE"},
    {"SHOW ROW POLICIES", "SHOW ACCESS", global, "SHOW POLICIES,SHOW CREATE ROW POLICY,SHOW CREATE POLICY"},
    {"SHOW SETTINGS PROFILES", "SHOW ACCESS", global, "SHOW PROFILES,SHOW CREATE SETTINGS PROFILE,SHOW CREATE PROFILE"},
    {"SYSTEM", "ALL"},
    {"SYSTEM RELOAD", "SYSTEM"},
    {"SYSTEM RELOAD DICTIONARY", "SYSTEM RELOAD", global, "SYSTEM RELOAD DICTIONARIES,RELOAD DICTIONARY"},
    {"SYSTEM MERGES", "SYSTEM", table, "SYSTEM STOP MERGES,SYSTEM START MERGES,STOP MERGES,START MERGES"},
    {"SYSTEM TTL MERGES", "SYSTEM", table, "SYSTEM STOP TTL MERGES,SYSTEM START TTL MERGES"},
    {"SYSTEM VIEWS", "SYSTEM", table, "SYSTEM REFRESH VIEW,SYSTEM START VIEWS,SYSTEM STOP VIEWS"},
    {"SYSTEM FLUSH", "SYSTEM"},
    {"SYSTEM FLUSH LOGS", "SYSTEM FLUSH", global, "FLUSH LOGS"},
    {"SYSTEM FLUSH ASYNC INSERT QUEUE", "SYSTEM FLUSH"},
    {"SYSTEM FLUSH DISTRIBUTED", "SYSTEM FLUSH", table},
    {"SYSTEM SYNC REPLICA", "SYSTEM", table},
    {"SYSTEM RESTART REPLICA", "SYSTEM", table},
    {"SYSTEM RESTORE REPLICA", "SYSTEM", table},
    {"SYSTEM DROP REPLICA", "SYSTEM", table},
    {"BACKUP", "ALL", table},
    {"CHECK", "ALL", table},
    {"dictGet", "ALL", table, "dictHas,dictGetHierarchy,dictIsIn"},
    {"SOURCES", "ALL"},
    {"FILE", "SOURCES"},
    {"URL", "SOURCES"},
    {"KAFKA", "SOURCES"},
    {"REMOTE", "SOURCES"},
    {"S3", "SOURCES"},
    {"CLUSTER", "ALL"},

    // Stoa has nothing that needs these. They can be granted, so that scripts for ClickHouse run.
    {"ALTER FETCH PARTITION", "ALTER TABLE", table, "FETCH PARTITION"},
    {"ALTER FREEZE PARTITION", "ALTER TABLE", table, "FREEZE PARTITION"},
    {"ALTER MOVE PARTITION", "ALTER TABLE", table, "MOVE PARTITION"},
    {"CREATE FUNCTION", "CREATE"},
    {"DROP FUNCTION", "DROP"},
    {"INTROSPECTION", "ALL"},
    {"MYSQL", "SOURCES"},
    {"POSTGRES", "SOURCES"},
    {"SYSTEM DROP CACHE", "SYSTEM"},
    {"SYSTEM RELOAD CONFIG", "SYSTEM RELOAD"},
    {"TABLE ENGINE", "ALL", table},
    {"UNDROP TABLE", "ALL", table},
});
static_assert(descriptions.size() <= Privileges().size());

/// A single privilege has the bit of its place in `descriptions`.
struct Tables {
  Tables() {
    for (size_t i = descriptions.size(); i-- > 0;) {
      const PrivilegeDescription& privilege = descriptions[i];
      if (members[i].none()) {
        members[i].set(i);
        for (size_t level = 0; level <= std::to_underlying(privilege.level); ++level) on_level[level].set(i);
      }
      const auto* group = std::ranges::find(descriptions, privilege.group, &PrivilegeDescription::name);
      if (group != descriptions.end()) members[group - descriptions.begin()] |= members[i];
      by_name[to_upper(privilege.name)] = members[i];
      for (const auto alias : std::views::split(privilege.aliases, ','))
        by_name[to_upper(std::string_view(alias))] = members[i];
    }
    by_name["NONE"] = by_name["USAGE"] = {};
  }

  std::array<Privileges, descriptions.size()> members;
  std::array<Privileges, 4> on_level;
  std::map<std::string, Privileges, std::less<>> by_name;
};

const Tables& tables() {
  static const Tables made;
  return made;
}

}  // namespace

Privileges privileges_named(std::string_view name) {
  const auto& known = tables().by_name;
  auto found = known.find(name);
  if (found == known.end()) found = known.find(to_upper(name));
  if (found != known.end()) return found->second;
  throw Error(ErrorCode::invalid_grant, "There is no privilege {}", name)
      .with_hint(suggestion(name, known | std::views::keys | std::ranges::to<std::vector>()));
}

Privileges privileges_on(GrantLevel level) { return tables().on_level[std::to_underlying(level)]; }

std::vector<std::string_view> names_of(Privileges privileges, GrantLevel level) {
  std::vector<std::string_view> names;
  for (const auto& [description, members] : std::views::zip(descriptions, tables().members)) {
    const Privileges here = members & privileges_on(level);
    // A group that has one member here goes by that member's name, so that it does not grow when the group does.
    const bool is_named_better = here.count() == 1 && !here.test(&description - descriptions.data());
    if (here.none() || (here & privileges) != here || is_named_better) continue;
    names.push_back(description.name);
    privileges &= ~here;
  }
  return names;
}

std::span<const PrivilegeDescription> all_privileges() { return descriptions; }

}  // namespace stoa
