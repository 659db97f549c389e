#pragma once

#include "stoa/sql/statement.h"

// The statements about who may do what. Wherever a user is named, the empty name stands for CURRENT_USER.
namespace stoa::sql {

enum class EntityKind : uint8_t { user, role, profile, policy };

/// "USER", "ROLE", "SETTINGS PROFILE" or "ROW POLICY".
[[nodiscard]] std::string_view keyword_of(EntityKind kind);

struct EntityName {
  std::string name;

  /// Of a policy. Without a table it is for all those of the database.
  TableName on;
};

/// Users and roles: those named, or with `all`, all but those.
struct RoleSet {
  bool all = false;
  std::vector<std::string> names;

  bool operator==(const RoleSet&) const = default;
};

struct Password {
  enum class Method : uint8_t { none, sha256, double_sha1 };
  Method method = Method::none;

  /// Otherwise `text` is the password itself.
  bool is_hash = false;
  std::string text;
  std::string salt;
};

/// A profile to inherit, or else a setting with its value and constraints.
struct ProfileElement {
  enum class Writability : uint8_t { unsaid, writable, constant, changeable_in_readonly };
  std::string profile;
  std::string setting;
  std::optional<std::string> value;
  std::optional<std::string> least;
  std::optional<std::string> most;
  Writability writability = Writability::unsaid;
};

/// Empty for `unsaid`.
[[nodiscard]] std::string_view keyword_of(ProfileElement::Writability writability);

/// CREATE or ALTER. What is absent stays as it is.
struct DefineEntities {
  EntityKind kind = EntityKind::user;
  bool alters = false;

  /// For ALTER, `if_not_exists` stands for IF EXISTS.
  CreateMode mode = CreateMode::create;
  std::vector<EntityName> names;
  std::optional<std::string> new_name;

  std::optional<std::vector<Password>> passwords;

  /// Each is "ANY", "LOCAL", an address or a subnet.
  std::optional<std::vector<std::string>> hosts;
  std::vector<std::string> added_hosts;
  std::vector<std::string> dropped_hosts;
  std::vector<std::string> roles;
  std::optional<RoleSet> default_roles;

  /// Empty for NONE.
  std::optional<std::string> default_database;

  std::optional<std::vector<ProfileElement>> settings;
  std::vector<ProfileElement> added_settings;

  /// The name `*` stands for all settings, or all profiles.
  std::vector<ProfileElement> dropped_settings;

  /// Null for USING NONE.
  std::optional<ExprPtr> condition;
  std::optional<bool> is_restrictive;
  std::optional<RoleSet> to;
};

struct DropEntities {
  EntityKind kind = EntityKind::user;
  bool if_exists = false;
  std::vector<EntityName> names;
};

struct GrantedPrivilege {
  /// Its words in upper case, with one space between.
  std::string name;
  std::vector<std::string> columns;

  /// `*.*` if true. Otherwise an empty database is the current one, and an empty table all of them.
  bool is_global = false;
  TableName on;
};

/// GRANT or REVOKE, of privileges or of roles.
struct Grant {
  bool revokes = false;

  /// WITH GRANT OPTION or WITH ADMIN OPTION; of a REVOKE, that only the option goes.
  bool with_option = false;
  bool replaces = false;
  std::vector<GrantedPrivilege> privileges;
  RoleSet roles;
  RoleSet grantees;
};

/// SET ROLE; or, with `users`, SET DEFAULT ROLE.
struct SetRole {
  /// Absent for DEFAULT.
  std::optional<RoleSet> roles;
  std::vector<std::string> users;
};

struct ShowAccess {
  enum class What : uint8_t { names, definitions, grants, current_roles, enabled_roles, everything };
  What what = What::names;
  EntityKind kind = EntityKind::user;

  /// None for all of the kind.
  std::vector<EntityName> names;
};

struct AccessStatement {
  std::variant<DefineEntities, DropEntities, Grant, SetRole, ShowAccess> node;

  /// As it was written, without its secrets.
  std::string text;
};

}  // namespace stoa::sql
