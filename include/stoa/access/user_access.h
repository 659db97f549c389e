#pragma once

#include "stoa/access/entities.h"
#include "stoa/base/error.h"
#include "stoa/base/settings.h"

namespace stoa {

/// What one user may do with some roles, by the entities of one time. Immutable.
class UserAccess {
 public:
  /// For the program's own work: all rights, and no policy.
  explicit UserAccess(std::shared_ptr<const Entities> entities);

  /// Without `roles`, the user has its default ones. Those that are not granted to it count for nothing.
  UserAccess(std::shared_ptr<const Entities> entities, std::string user, const std::optional<sql::RoleSet>& roles);

  [[nodiscard]] const Entities& entities() const { return *entities_; }
  [[nodiscard]] const std::string& name() const { return name_; }

  /// Those that were chosen, and those too that are granted to them. Each with whether it may be granted on.
  [[nodiscard]] const std::map<std::string, bool>& current_roles() const { return current_roles_; }
  [[nodiscard]] const std::map<std::string, bool>& enabled_roles() const { return enabled_roles_; }

  /// What its sessions start with.
  [[nodiscard]] const Settings& settings() const { return settings_; }

  /// Whether it has every privilege on everything.
  [[nodiscard]] bool is_unlimited() const { return is_unlimited_; }

  /// On the thing and all in it.
  [[nodiscard]] bool has(std::string_view privilege, const GrantPath& path = {}) const;

  /// On the thing or anything in it.
  [[nodiscard]] bool has_any(std::string_view privilege, const GrantPath& path) const;

  /// The error that names the missing grant.
  [[nodiscard]] Error refusal(std::string_view privilege, const GrantPath& path) const;

  // These throw access_denied.
  void require(std::string_view privilege, const GrantPath& path = {}) const;
  void require_any(std::string_view privilege, const GrantPath& path) const;
  void require_grantable(const Privileges& privileges, const GrantPath& path) const;
  void require_role_admin(const std::string& role) const;

  /// Whether it has any privilege on the database, table or column, and so may know of it.
  [[nodiscard]] bool sees(const GrantPath& path) const;

  /// What its row policies ask of a table's rows. Null if it has none there.
  [[nodiscard]] sql::ExprPtr row_filter(const std::string& database, const std::string& table) const;

 private:
  [[nodiscard]] bool is_among(const sql::RoleSet& set) const;
  void enable_role(const std::string& name, bool with_option);
  void make_settings(const Entity& user);

  std::shared_ptr<const Entities> entities_;
  std::string name_ = "default";
  std::map<std::string, bool> current_roles_;
  std::map<std::string, bool> enabled_roles_;
  Rights rights_;
  Rights grantable_;
  bool is_unlimited_ = true;
  Settings settings_;

  /// By database and table.
  std::multimap<std::pair<std::string, std::string>, const Entity*> policies_;
};

using UserAccessPtr = std::shared_ptr<const UserAccess>;

}  // namespace stoa
