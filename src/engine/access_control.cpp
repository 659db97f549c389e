#include "engine/access_control.h"

#include <spdlog/spdlog.h>

#include "stoa/access/login.h"
#include "stoa/base/text.h"

namespace stoa {

AccessControl::AccessControl(Catalog& catalog, const std::optional<std::string>& configured) : catalog_(catalog) {
  publish(std::make_shared<const Entities>(configured, catalog.view().access()));
}

void AccessControl::publish(std::shared_ptr<const Entities> entities) {
  auto own = std::make_shared<const UserAccess>(entities);
  const std::scoped_lock lock(mutex_);
  entities_ = std::move(entities);
  own_ = std::move(own);
  known_.clear();
}

std::shared_ptr<const Entities> AccessControl::entities() const {
  const std::scoped_lock lock(mutex_);
  return entities_;
}

UserId AccessControl::authenticate(const Credentials& credentials) const {
  const std::string name = credentials.user.empty() ? "default" : credentials.user;
  const std::shared_ptr<const Entities> all = entities();
  const Entity* user = all->find({sql::EntityKind::user, name});
  const bool has_proof = user != nullptr && accepts_password(*user, credentials.password, credentials.challenge);
  if (has_proof && accepts_address(*user, credentials.address)) return user->id;
  spdlog::warn("Refused {} from {}", user == nullptr ? "an unknown user" : "the user " + stoa::quoted_text(name),
               credentials.address);
  if (has_proof && !user->hosts) {
    throw Error(ErrorCode::authentication_failed,
                "{}: Authentication failed: a user without a password gets in from loopback only", name)
        .with_hint(
            "Give it a password (in Docker, set CLICKHOUSE_PASSWORD), or allow other addresses with HOST in SQL, "
            "<networks> in users.xml or CLICKHOUSE_SKIP_USER_SETUP=1.");
  }
  throw Error(
      ErrorCode::authentication_failed,
      "{}: Authentication failed: the password is incorrect, or there is no user with this name for this address",
      name);
}

UserAccessPtr AccessControl::access_of(std::optional<UserId> user, const std::optional<sql::RoleSet>& roles) const {
  std::unique_lock lock(mutex_);
  if (!user) return own_;
  if (const auto known = known_.find(*user); known != known_.end() && !roles) return known->second;
  const std::shared_ptr<const Entities> all = entities_;
  lock.unlock();
  const auto found = std::ranges::find(all->all(), *user, [](const auto& named) { return named.second->id; });
  if (found == all->all().end()) throw Error(ErrorCode::unknown_user, "The session's user has been dropped");
  auto access = std::make_shared<const UserAccess>(all, found->first.name, roles);
  lock.lock();
  if (all == entities_ && !roles) known_[*user] = access;
  return access;
}

UserAccessPtr AccessControl::access_of_definer(const std::string& name) const {
  return access_of(entities()->get({sql::EntityKind::user, name}).id);
}

bool AccessControl::change(const std::function<void(Entities&)>& edit, Catalog::Additions more) {
  const std::scoped_lock lock(change_mutex_);
  auto changed = std::make_shared<Entities>(*entities());
  edit(*changed);
  const std::string script = changed->stored();
  if (Entities(std::nullopt, script).stored() != script) {
    throw Error(ErrorCode::logical_error, "The change is not made, as a restart would find other rights");
  }
  more.access = script;
  if (!catalog_.add(std::move(more))) return false;
  publish(std::move(changed));
  return true;
}

}  // namespace stoa
