#include <ranges>

#include "engine/system_tables.h"
#include "stoa/access/login.h"
#include "stoa/base/text.h"
#include "stoa/planner/input.h"
#include "stoa/sql/printer.h"

// The system tables about users and their rights.
namespace stoa {
namespace {

using sql::EntityKind;
using AddRows = void (*)(const EntityKey&, const Entity&, SystemRows&);

Value::List list_of(std::ranges::range auto&& texts) { return {std::ranges::begin(texts), std::ranges::end(texts)}; }

Value or_null(const std::optional<std::string>& text) { return text && !text->empty() ? Value(*text) : Value(); }
Value name_if(const EntityKey& key, EntityKind kind) { return key.kind == kind ? Value(key.name) : Value(); }
const char* storage_of(const Entity& entity) { return entity.is_configured ? "users_xml" : "local_directory"; }

/// Whether it is all, those listed, and those excepted.
void append_set(const sql::RoleSet& set, Value::List& row) {
  row.insert(row.end(),
             {set.all, set.all ? Value::List() : list_of(set.names), set.all ? list_of(set.names) : Value::List()});
}

/// Makes the rows of the entities of some kinds.
auto entity_rows(std::vector<EntityKind> kinds, AddRows add) {
  return [kinds = std::move(kinds), add](const StatementContext& context) {
    SystemRows rows;
    for (const auto& [key, entity] : context.access().entities().all()) {
      if (std::ranges::contains(kinds, key.kind)) add(key, *entity, rows);
    }
    return rows;
  };
}

void add_user(const EntityKey& key, const Entity& user, SystemRows& rows) {
  Value::List methods;
  for (const sql::Password& password : user.passwords) {
    methods.emplace_back(
        std::array{"no_password", "sha256_password", "double_sha1_password"}[std::to_underlying(password.method)]);
  }
  Value::List addresses;
  Value::List names;
  for (const std::string& host :
       user.hosts.value_or(std::vector<std::string>{has_method(user, sql::Password::Method::none) ? "LOCAL" : "ANY"})) {
    host == "LOCAL" ? names.emplace_back("localhost") : addresses.emplace_back(host == "ANY" ? "::/0" : host);
  }
  rows.push_back({key.name, storage_of(user), methods, addresses, names, user.default_database});
  append_set(user.default_roles, rows.back());
}

void add_role(const EntityKey& key, const Entity& role, SystemRows& rows) {
  rows.push_back({key.name, storage_of(role)});
}

void add_grants(const EntityKey& key, const Entity& grantee, SystemRows& rows) {
  for (const auto& [path, privilege, revokes, with_option] : grant_lines(grantee)) {
    const auto part = [&](size_t place) { return place < path.size() ? Value(path[place]) : Value(); };
    rows.push_back({name_if(key, EntityKind::user), name_if(key, EntityKind::role), privilege, part(0), part(1),
                    part(2), revokes, with_option});
  }
}

void add_role_grants(const EntityKey& key, const Entity& grantee, SystemRows& rows) {
  for (const auto& [role, with_option] : grantee.roles) {
    const bool is_default = std::ranges::contains(grantee.default_roles.names, role) != grantee.default_roles.all;
    rows.push_back({name_if(key, EntityKind::user), name_if(key, EntityKind::role), role, is_default, with_option});
  }
}

void add_profile(const EntityKey& key, const Entity& profile, SystemRows& rows) {
  rows.push_back({key.name, storage_of(profile), profile.settings.size()});
  append_set(profile.to, rows.back());
}

void add_elements(const EntityKey& key, const Entity& owner, SystemRows& rows) {
  for (const auto& [index, element] : std::views::enumerate(owner.settings)) {
    rows.push_back({name_if(key, EntityKind::profile), name_if(key, EntityKind::user), name_if(key, EntityKind::role),
                    index, or_null(element.setting), element.value ? Value(*element.value) : Value(),
                    or_null(element.least), or_null(element.most),
                    or_null(std::string(sql::keyword_of(element.writability))), or_null(element.profile)});
  }
}

void add_policy(const EntityKey& key, const Entity& policy, SystemRows& rows) {
  rows.push_back({to_sql(key), key.name, key.database, key.table, storage_of(policy),
                  policy.condition ? Value(sql::to_sql(*policy.condition)) : Value(), policy.is_restrictive});
  append_set(policy.to, rows.back());
}

template <bool enabled>
SystemRows own_role_rows(const StatementContext& context) {
  const UserAccess& access = context.access();
  SystemRows rows;
  for (const auto& [role, with_option] : enabled ? access.enabled_roles() : access.current_roles()) {
    const sql::RoleSet& defaults = access.entities().get({EntityKind::user, access.name()}).default_roles;
    const bool is_current = access.current_roles().contains(role);
    rows.push_back({role, with_option, is_current && std::ranges::contains(defaults.names, role) != defaults.all});
    if (enabled) rows.back().insert(rows.back().begin() + 2, is_current);
  }
  return rows;
}

SystemRows privilege_rows(const StatementContext& /*context*/) {
  SystemRows rows;
  for (const PrivilegeDescription& privilege : all_privileges()) {
    Value::List aliases;
    for (const auto alias : std::views::split(privilege.aliases, ',')) aliases.emplace_back(std::string_view(alias));
    const bool is_group = std::ranges::contains(all_privileges(), privilege.name, &PrivilegeDescription::group);
    const char* level = std::array{"GLOBAL", "DATABASE", "TABLE", "COLUMN"}[std::to_underlying(privilege.level)];
    rows.push_back({privilege.name, aliases, is_group ? Value() : Value(level), or_null(std::string(privilege.group))});
  }
  return rows;
}

}  // namespace

std::vector<SystemTable> system_access() {
  const std::string owner = "user_name Nullable(String), role_name Nullable(String), ";
  const auto set = [](std::string_view name) {
    return fmt::format("{0}_all UInt8, {0}_list Array(String), {0}_except Array(String)", name);
  };
  return {
      {"current_roles", "SystemCurrentRoles",
       parse_structure("role_name String, with_admin_option UInt8, is_default UInt8"), own_role_rows<false>},
      {"enabled_roles", "SystemEnabledRoles",
       parse_structure("role_name String, with_admin_option UInt8, is_current UInt8, is_default UInt8"),
       own_role_rows<true>},
      {"grants", "SystemGrants",
       parse_structure(owner + "access_type String, database Nullable(String), table Nullable(String), "
                               "column Nullable(String), is_partial_revoke UInt8, grant_option UInt8"),
       entity_rows({EntityKind::user, EntityKind::role}, add_grants)},
      {"privileges", "SystemPrivileges",
       parse_structure(
           "privilege String, aliases Array(String), level Nullable(String), parent_group Nullable(String)"),
       privilege_rows},
      {"role_grants", "SystemRoleGrants",
       parse_structure(owner + "granted_role_name String, granted_role_is_default UInt8, with_admin_option UInt8"),
       entity_rows({EntityKind::user, EntityKind::role}, add_role_grants)},
      {"roles", "SystemRoles", parse_structure("name String, storage String"),
       entity_rows({EntityKind::role}, add_role)},
      {"row_policies", "SystemRowPolicies",
       parse_structure("name String, short_name String, database String, table String, storage String, "
                       "select_filter Nullable(String), is_restrictive UInt8, " +
                       set("apply_to")),
       entity_rows({EntityKind::policy}, add_policy)},
      {"settings_profile_elements", "SystemSettingsProfileElements",
       parse_structure("profile_name Nullable(String), " + owner +
                       "index UInt64, setting_name Nullable(String), value Nullable(String), min Nullable(String), "
                       "max Nullable(String), writability Nullable(String), inherit_profile Nullable(String)"),
       entity_rows({EntityKind::user, EntityKind::role, EntityKind::profile}, add_elements)},
      {"settings_profiles", "SystemSettingsProfiles",
       parse_structure("name String, storage String, num_elements UInt64, " + set("apply_to")),
       entity_rows({EntityKind::profile}, add_profile)},
      {"users", "SystemUsers",
       parse_structure("name String, storage String, auth_type Array(String), host_ip Array(String), "
                       "host_names Array(String), default_database String, " +
                       set("default_roles")),
       entity_rows({EntityKind::user}, add_user)},
  };
}

}  // namespace stoa
