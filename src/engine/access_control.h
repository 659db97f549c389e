#pragma once

#include <functional>
#include <mutex>

#include "stoa/access/user_access.h"
#include "stoa/catalog/catalog.h"
#include "stoa/engine/engine.h"

namespace stoa {

/// The server's users, roles, profiles and policies, kept in its catalog. Thread-safe.
class AccessControl {
 public:
  AccessControl(Catalog& catalog, const std::optional<std::string>& configured);

  /// Throws authentication_failed.
  [[nodiscard]] UserId authenticate(const Credentials& credentials) const;

  /// Without a `user`, that of the program itself. Throws if the user was dropped.
  [[nodiscard]] UserAccessPtr access_of(std::optional<UserId> user,
                                        const std::optional<sql::RoleSet>& roles = {}) const;

  /// Throws if there is no such user.
  [[nodiscard]] UserAccessPtr access_of_definer(const std::string& name) const;

  [[nodiscard]] std::shared_ptr<const Entities> entities() const;

  /// Keeps what `edit` makes of the entities, unless it throws, in one commit with `more`. Durable on return. Changes
  /// take turns. Returns false if the commit was called off.
  bool change(const std::function<void(Entities&)>& edit, Catalog::Additions more = {});

 private:
  void publish(std::shared_ptr<const Entities> entities);

  Catalog& catalog_;
  std::mutex change_mutex_;

  mutable std::mutex mutex_;
  std::shared_ptr<const Entities> entities_;
  UserAccessPtr own_;

  /// With their default roles, for the users that have come since the last change.
  mutable std::map<UserId, UserAccessPtr> known_;
};

}  // namespace stoa
