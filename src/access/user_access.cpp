#include "stoa/access/user_access.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "stoa/base/text.h"

namespace stoa {
namespace {

using Kind = sql::EntityKind;

/// Settings and their constraints, where a later word wins.
class SettingsMaker {
 public:
  explicit SettingsMaker(const Entities& entities) : entities_(entities) {}

  void add(const Entity& entity) {
    constexpr size_t most_elements = 100'000;  // Profiles that each inherit another twice would multiply.
    if (!entered_.insert(&entity).second) return;
    for (const sql::ProfileElement& element : entity.settings) {
      if (++elements_ > most_elements) throw Error(ErrorCode::too_big_ast, "The profiles inherit too many settings");
      element.setting.empty() ? add_profile(element.profile) : add_setting(element);
    }
    entered_.erase(&entity);
  }

  void add_profile(const std::string& name) {
    if (const Entity* profile = entities_.find({Kind::profile, name})) add(*profile);
  }

  Settings finish() {
    settings_.constrain(constraints_ | std::views::values | std::ranges::to<std::vector>());
    return std::move(settings_);
  }

 private:
  void add_setting(const sql::ProfileElement& element) {
    using Writability = sql::ProfileElement::Writability;
    if (element.value) settings_.set(element.setting, *element.value);
    if (!element.least && !element.most && element.writability == Writability::unsaid) return;
    SettingConstraint& constraint = constraints_[element.setting];
    constraint.name = element.setting;
    if (element.least) constraint.least = number_of(element.setting, *element.least);
    if (element.most) constraint.most = number_of(element.setting, *element.most);
    if (element.writability == Writability::unsaid) return;
    constraint.is_constant = element.writability == Writability::constant;
    constraint.is_changeable_in_readonly = element.writability == Writability::changeable_in_readonly;
  }

  /// As the setting reads it, with suffixes such as Gi.
  static double number_of(const std::string& setting, const std::string& text) {
    Settings trial;
    trial.set(setting, text);
    return std::strtod(trial.describe(setting).value.c_str(), nullptr);
  }

  const Entities& entities_;
  Settings settings_;
  std::map<std::string, SettingConstraint> constraints_;
  std::set<const Entity*> entered_;
  size_t elements_ = 0;
};

}  // namespace

UserAccess::UserAccess(std::shared_ptr<const Entities> entities) : entities_(std::move(entities)) {
  rights_.grant({}, privileges_named("ALL"));
  grantable_ = rights_;
}

UserAccess::UserAccess(std::shared_ptr<const Entities> entities, std::string user,
                       const std::optional<sql::RoleSet>& roles)
    : entities_(std::move(entities)), name_(std::move(user)) {
  const Entity& own = entities_->get({Kind::user, name_});
  rights_ = own.rights;
  grantable_ = own.grantable;
  const sql::RoleSet& chosen = roles ? *roles : own.default_roles;
  for (const auto& [role, with_option] : own.roles) {
    if (std::ranges::contains(chosen.names, role) == chosen.all) continue;
    current_roles_[role] = with_option;
    enable_role(role, with_option);
  }
  is_unlimited_ = rights_.throughout({}) == privileges_named("ALL");
  for (const auto& [key, entity] : entities_->all()) {
    if (entity->condition && is_among(entity->to)) policies_.emplace(std::pair(key.database, key.table), entity.get());
  }
  make_settings(own);
}

void UserAccess::enable_role(const std::string& name, bool with_option) {
  for (std::vector<std::pair<std::string, bool>> left{{name, with_option}}; !left.empty();) {
    const auto [next, has_option] = std::move(left.back());
    left.pop_back();
    const Entity* role = entities_->find({Kind::role, next});
    if (role == nullptr) continue;
    const auto [enabled, is_new] = enabled_roles_.try_emplace(next);
    enabled->second |= has_option;
    if (!is_new) continue;
    rights_.unite(role->rights);
    grantable_.unite(role->grantable);
    left.append_range(role->roles);
  }
}

void UserAccess::make_settings(const Entity& user) {
  SettingsMaker maker(*entities_);
  maker.add_profile("default");
  for (const auto& [key, entity] : entities_->all()) {
    if (key.kind == Kind::profile && is_among(entity->to)) maker.add(*entity);
  }
  for (const std::string& role : enabled_roles_ | std::views::keys) maker.add(entities_->get({Kind::role, role}));
  maker.add(user);
  settings_ = maker.finish();
}

bool UserAccess::is_among(const sql::RoleSet& set) const {
  return std::ranges::any_of(set.names, [&](const std::string& name) {
           return name == name_ || enabled_roles_.contains(name);
         }) != set.all;
}

bool UserAccess::has(std::string_view privilege, const GrantPath& path) const {
  return is_unlimited_ || (privileges_named(privilege) & ~rights_.throughout(path)).none();
}

bool UserAccess::has_any(std::string_view privilege, const GrantPath& path) const {
  return is_unlimited_ || (privileges_named(privilege) & rights_.anywhere(path)).any();
}

Error UserAccess::refusal(std::string_view privilege, const GrantPath& path) const {
  return {ErrorCode::access_denied,
          "{}: Not enough privileges. To execute this query, it's necessary to have the grant {}", name_,
          grant_text(privileges_named(privilege), path)};
}

void UserAccess::require(std::string_view privilege, const GrantPath& path) const {
  if (!has(privilege, path)) throw refusal(privilege, path);
}

void UserAccess::require_any(std::string_view privilege, const GrantPath& path) const {
  if (!has_any(privilege, path)) throw refusal(privilege, path);
}

void UserAccess::require_grantable(const Privileges& privileges, const GrantPath& path) const {
  const Privileges missing = privileges & privileges_on(level_of(path)) & ~grantable_.throughout(path);
  if (missing.none()) return;
  throw Error(ErrorCode::access_denied,
              "{}: Not enough privileges. To execute this query, it's necessary to have the grant {} WITH GRANT OPTION",
              name_, grant_text(missing, path));
}

void UserAccess::require_role_admin(const std::string& role) const {
  const auto enabled = enabled_roles_.find(role);
  if (enabled == enabled_roles_.end() || !enabled->second) require("ROLE ADMIN");
}

bool UserAccess::sees(const GrantPath& path) const {
  return is_unlimited_ || (rights_.anywhere(path) & privileges_on(level_of(path))).any();
}

sql::ExprPtr UserAccess::row_filter(const std::string& database, const std::string& table) const {
  if (policies_.empty()) return nullptr;
  sql::ExprList any_of;
  sql::ExprList all_of;
  for (const std::string& name : {table, std::string()}) {
    const auto [first, last] = policies_.equal_range({database, name});
    for (const Entity* policy : std::ranges::subrange(first, last) | std::views::values) {
      (policy->is_restrictive ? all_of : any_of).push_back(policy->condition);
    }
  }
  const auto combined = [](const char* function, sql::ExprList conditions) {
    return conditions.size() == 1 ? conditions[0] : sql::make_call(function, std::move(conditions));
  };
  if (!any_of.empty()) all_of.push_back(combined("or", std::move(any_of)));
  return all_of.empty() ? nullptr : combined("and", std::move(all_of));
}

}  // namespace stoa
