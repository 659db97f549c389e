#include "stoa/access/entities.h"

#include <algorithm>
#include <ranges>

#include "stoa/access/login.h"
#include "stoa/base/error.h"
#include "stoa/base/settings.h"
#include "stoa/base/text.h"
#include "stoa/sql/parser.h"

namespace stoa {
namespace {

using Kind = sql::EntityKind;

constexpr std::string_view default_user = "default";

bool is_grantee(Kind kind) { return kind == Kind::user || kind == Kind::role; }

/// "user `alice`"
std::string described(const EntityKey& key) { return to_lower(sql::keyword_of(key.kind)) + " " + to_sql(key); }

void change_hosts(Entity& user, const sql::DefineEntities& define) {
  if (define.hosts) user.hosts = define.hosts;
  if (define.added_hosts.empty() && define.dropped_hosts.empty()) return;
  if (!user.hosts) user.hosts.emplace(1, has_method(user, sql::Password::Method::none) ? "LOCAL" : "ANY");
  for (const std::string& host : define.dropped_hosts) {
    if (std::erase(*user.hosts, host) == 0)
      throw Error(ErrorCode::bad_arguments, "The user has no host {}", stoa::quoted_text(host));
  }
  for (const std::string& host : define.added_hosts) {
    if (!std::ranges::contains(*user.hosts, host)) user.hosts->push_back(host);
  }
}

void change_settings(std::vector<sql::ProfileElement>& settings, const sql::DefineEntities& define) {
  if (define.settings) settings = *define.settings;
  for (const sql::ProfileElement& dropped : define.dropped_settings) {
    std::erase_if(settings, [&](const sql::ProfileElement& old) {
      const auto matches = [](const std::string& wanted, const std::string& name) {
        return !name.empty() && (wanted == name || wanted == "*");
      };
      return matches(dropped.setting, old.setting) || matches(dropped.profile, old.profile);
    });
  }
  for (const sql::ProfileElement& added : define.added_settings) {
    const auto old = std::ranges::find_if(
        settings, [&](const auto& one) { return one.setting == added.setting && one.profile == added.profile; });
    sql::ProfileElement& element = old == settings.end() ? settings.emplace_back(added) : *old;
    for (const auto member : {&sql::ProfileElement::value, &sql::ProfileElement::least, &sql::ProfileElement::most}) {
      if (added.*member) element.*member = added.*member;
    }
    if (added.writability != sql::ProfileElement::Writability::unsaid) element.writability = added.writability;
  }
  for (const sql::ProfileElement& element : settings) {
    if (element.setting.empty()) continue;
    Settings trial;
    std::ignore = trial.describe(element.setting);
    for (const auto* value : {&element.value, &element.least, &element.most}) {
      if (*value) trial.set(element.setting, **value);
    }
  }
}

void change_privileges(Entity& grantee, const sql::Grant& grant, const Entities::Author& author) {
  if (grant.replaces) grantee.rights = grantee.grantable = {};
  for (const sql::GrantedPrivilege& privilege : grant.privileges) {
    for (const GrantPath& path : author.paths_of(privilege)) {
      const Privileges named = privileges_named(privilege.name);
      const Privileges here = named & privileges_on(level_of(path));
      if (named.any() && here.none()) {
        throw Error(ErrorCode::invalid_grant, "{} cannot be granted on {}", privilege.name,
                    std::array{"", "a database", "a table", "a column"}[path.size()]);
      }
      if (grant.revokes) grantee.grantable.revoke(path, here);
      if (grant.revokes && !grant.with_option) grantee.rights.revoke(path, here);
      if (!grant.revokes) grantee.rights.grant(path, here);
      if (!grant.revokes && grant.with_option) grantee.grantable.grant(path, here);
    }
  }
}

void rename_in(std::vector<std::string>& names, const std::string& name, const std::optional<std::string>& new_name) {
  new_name ? void(std::ranges::replace(names, name, *new_name)) : void(std::erase(names, name));
}

bool mentions(const Entity& entity, const EntityKey& key) {
  if (key.kind == Kind::profile) return std::ranges::contains(entity.settings, key.name, &sql::ProfileElement::profile);
  return is_grantee(key.kind) && (entity.roles.contains(key.name) || std::ranges::contains(entity.to.names, key.name) ||
                                  std::ranges::contains(entity.default_roles.names, key.name));
}

}  // namespace

EntityKey Entities::Author::key_of(Kind kind, const sql::EntityName& name) const {
  EntityKey key{.kind = kind, .name = name.name.empty() ? user : name.name, .table = name.on.table};
  if (kind == Kind::policy) key.database = name.on.database.empty() ? database : name.on.database;
  return key;
}

sql::RoleSet Entities::Author::resolved(sql::RoleSet set) const {
  std::ranges::replace(set.names, "", user);
  return set;
}

std::vector<GrantPath> Entities::Author::paths_of(const sql::GrantedPrivilege& privilege) const {
  GrantPath path;
  if (!privilege.is_global) path.push_back(privilege.on.database.empty() ? database : privilege.on.database);
  if (!privilege.on.table.empty()) path.push_back(privilege.on.table);
  if (privilege.columns.empty()) return {path};
  if (level_of(path) != GrantLevel::table) throw Error(ErrorCode::invalid_grant, "Columns are granted on one table");
  std::vector<GrantPath> paths(privilege.columns.size(), path);
  for (auto&& [longer, column] : std::views::zip(paths, privilege.columns)) longer.push_back(column);
  return paths;
}

Entities::Entities(const std::optional<std::string>& configured, std::string_view stored) {
  run_script(configured.value_or("CREATE USER default; GRANT ALL ON *.* TO default WITH GRANT OPTION"));
  for (const EntityKey& key : all_ | std::views::keys) edit(key).is_configured = configured.has_value();
  Map first = std::exchange(all_, {});
  run_script(stored);
  if (!configured) built_in_ = first.begin()->second;
  for (auto& [key, entity] : first) {
    if (!configured && all_.contains(key)) continue;
    if (is_grantee(key.kind)) all_.erase({key.kind == Kind::user ? Kind::role : Kind::user, key.name});
    all_[key] = std::move(entity);
  }
}

void Entities::run_script(std::string_view script) {
  const Author author{.user = std::string(default_user), .database = "default", .is_script = true};
  const sql::ParseOptions options{.max_parser_depth = 0, .max_ast_depth = 0};
  for (size_t offset = 0; const auto parsed = sql::parse_next_statement(script, offset, options);
       offset = parsed->end) {
    const auto* access = parsed->value.as<sql::Access>();
    const auto run = [&](const auto& node) {
      if constexpr (requires { apply(node, author); }) apply(node, author);
    };
    if (access == nullptr)
      throw Error(ErrorCode::bad_arguments, "Only users, roles, profiles, policies and grants can be defined here");
    try {
      std::visit(run, access->statement->node);
    } catch (const Error& error) {
      throw error.at(access->statement->text);
    }
  }
}

void Entities::add_missing(std::string_view stored) {
  const Entities others("", stored);
  for (const auto& [key, entity] : others.all_) {
    if (const auto own = all_.find(key); own != all_.end() && own->second != built_in_) continue;
    const uint64_t id = all_.contains(key) ? all_.at(key)->id : ++last_id_;
    if (!all_.contains(key)) check_free(key);
    auto copy = std::make_shared<Entity>(*entity);
    copy->id = id;
    all_[key] = std::move(copy);
  }
}

std::string Entities::stored() const {
  std::string script;
  for (const auto& [key, entity] : all_) {
    if (entity->is_configured || entity == built_in_) continue;
    script += create_statement(key, *entity, Secrets::shown) + ";\n";
    for (const std::string& grant : grant_statements(key, *entity)) script += grant + ";\n";
  }
  return script;
}

const Entity* Entities::find(const EntityKey& key) const {
  const auto found = all_.find(key);
  return found == all_.end() ? nullptr : found->second.get();
}

const Entity& Entities::get(const EntityKey& key) const {
  if (const Entity* entity = find(key)) return *entity;
  constexpr std::array codes{ErrorCode::unknown_user, ErrorCode::unknown_role, ErrorCode::there_is_no_profile,
                             ErrorCode::unknown_row_policy};
  throw Error(codes[std::to_underlying(key.kind)], "There is no {}", described(key));
}

EntityKey Entities::grantee(const std::string& name) const {
  for (const Kind kind : {Kind::user, Kind::role}) {
    if (all_.contains({kind, name})) return {kind, name};
  }
  throw Error(ErrorCode::unknown_role, "There is no user or role {}", quoted_name(name));
}

void Entities::check_changeable(const EntityKey& key) const {
  if (!get(key).is_configured) return;
  throw Error(ErrorCode::access_storage_readonly, "The {} is defined in the configuration files", described(key))
      .with_hint("Change it there.");
}

Entity& Entities::edit(const EntityKey& key) {
  check_changeable(key);
  const auto copy = std::make_shared<Entity>(get(key));
  all_[key] = copy;
  return *copy;
}

void Entities::check_free(const EntityKey& key) const {
  const EntityKey twin{key.kind == Kind::user ? Kind::role : Kind::user, key.name};
  const EntityKey& taken = is_grantee(key.kind) && all_.contains(twin) ? twin : key;
  if (all_.contains(taken))
    throw Error(ErrorCode::access_entity_already_exists, "The {} exists already", described(taken));
}

void Entities::check_references(const sql::DefineEntities& define, const Author& author) const {
  for (const std::string& name : author.resolved(define.to.value_or(sql::RoleSet())).names) std::ignore = grantee(name);
  for (const std::string& name : define.default_roles.value_or(sql::RoleSet()).names)
    std::ignore = get({Kind::role, name});
  for (const std::string& name : define.roles) std::ignore = get({Kind::role, name});
  for (const auto& list : {define.settings.value_or(std::vector<sql::ProfileElement>()), define.added_settings}) {
    for (const sql::ProfileElement& element : list) {
      // Every user has `default`, also while it is not defined.
      if (element.setting.empty() && element.profile != "default") std::ignore = get({Kind::profile, element.profile});
    }
  }
}

void Entities::define_one(EntityKey key, const sql::DefineEntities& define, const Author& author) {
  if (!define.alters) {
    if (define.mode == sql::CreateMode::or_replace && all_.contains(key)) {
      check_changeable(key);
    } else {
      check_free(key);
    }
    all_[key] = std::make_shared<const Entity>(Entity{.id = ++last_id_});
  }
  Entity& entity = edit(key);
  if (define.passwords)
    entity.passwords = *define.passwords | std::views::transform(hashed) | std::ranges::to<std::vector>();
  change_hosts(entity, define);
  if (entity.hosts) std::ranges::for_each(*entity.hosts, check_host);
  change_settings(entity.settings, define);
  entity.default_database = define.default_database.value_or(entity.default_database);
  entity.condition = define.condition.value_or(entity.condition);
  entity.is_restrictive = define.is_restrictive.value_or(entity.is_restrictive);
  if (define.to) entity.to = author.resolved(*define.to);
  for (const std::string& role : define.roles) entity.roles.try_emplace(role);
  if (define.default_roles && define.alters) {
    apply(sql::SetRole{.roles = define.default_roles, .users = {key.name}}, author);
  } else if (define.default_roles) {
    entity.default_roles = *define.default_roles;
    for (const std::string& role : entity.default_roles.names) {
      if (!entity.default_roles.all) entity.roles.try_emplace(role);
    }
  }
  if (!define.new_name) return;
  auto node = all_.extract(key);
  node.key().name = *define.new_name;
  check_free(node.key());
  all_.insert(std::move(node));
  rename_references(key, define.new_name);
}

void Entities::apply(const sql::DefineEntities& define, const Author& author) {
  if (!author.is_script) check_references(define, author);
  for (const sql::EntityName& name : define.names) {
    const EntityKey key = author.key_of(define.kind, name);
    if (define.mode != sql::CreateMode::if_not_exists || all_.contains(key) == define.alters)
      define_one(key, define, author);
  }
}

void Entities::rename_references(const EntityKey& key, const std::optional<std::string>& new_name) {
  if (built_in_ && key.kind == Kind::user && key.name == default_user) {
    throw Error(ErrorCode::access_storage_readonly, "The user `default` cannot be dropped or renamed")
        .with_hint("ALTER USER default HOST NONE keeps it out.");
  }
  for (const auto& [other, old] : all_) {
    if (old->is_configured || !mentions(*old, key)) continue;
    Entity& entity = edit(other);
    if (key.kind == Kind::profile) {
      if (!new_name) std::erase_if(entity.settings, [&](const auto& element) { return element.profile == key.name; });
      for (sql::ProfileElement& element : entity.settings) {
        if (element.profile == key.name) element.profile = new_name.value();
      }
      continue;
    }
    if (auto role = entity.roles.extract(key.name); role && new_name) entity.roles[*new_name] = role.mapped();
    rename_in(entity.to.names, key.name, new_name);
    rename_in(entity.default_roles.names, key.name, new_name);
  }
}

void Entities::apply(const sql::DropEntities& drop, const Author& author) {
  for (const sql::EntityName& name : drop.names) {
    const EntityKey key = author.key_of(drop.kind, name);
    if (drop.if_exists && !all_.contains(key)) continue;
    check_changeable(key);
    all_.erase(key);
    rename_references(key, std::nullopt);
  }
}

void Entities::grant_roles(Entity& grantee, const sql::Grant& grant, const Author& author) const {
  if (grant.replaces) grantee.roles.clear();
  for (const std::string& role : grant.roles.names) {
    if (!author.is_script) std::ignore = get({Kind::role, role});
    if (!grant.revokes) grantee.roles[role] |= grant.with_option;
  }
  for (const std::string& role : grantee.roles | std::views::keys | std::ranges::to<std::vector>()) {
    if (!grant.revokes || std::ranges::contains(grant.roles.names, role) == grant.roles.all) continue;
    grantee.roles[role] = false;
    if (!grant.with_option) grantee.roles.erase(role);
  }
  if (grantee.default_roles.all) return;
  std::erase_if(grantee.default_roles.names, [&](const std::string& role) { return !grantee.roles.contains(role); });
}

void Entities::apply(const sql::Grant& grant, const Author& author) {
  if (!grant.revokes && (grant.grantees.all || grant.roles.all)) {
    throw Error(ErrorCode::syntax_error, "A GRANT must name its roles and its grantees");
  }
  const std::vector<std::string> names = author.resolved(grant.grantees).names;
  std::vector<EntityKey> keys;
  for (const std::string& name : names) keys.push_back(grantee(name));
  if (grant.grantees.all) {
    keys.clear();
    for (const auto& [key, entity] : all_) {
      if (is_grantee(key.kind) && !entity->is_configured && !std::ranges::contains(names, key.name))
        keys.push_back(key);
    }
  }
  for (const EntityKey& key : keys) {
    grant.privileges.empty() ? grant_roles(edit(key), grant, author) : change_privileges(edit(key), grant, author);
  }
}

void Entities::apply(const sql::SetRole& set, const Author& author) {
  for (const std::string& name : set.users) {
    Entity& user = edit(author.key_of(Kind::user, {name}));
    user.default_roles = set.roles.value();
    for (const std::string& role : user.default_roles.names) {
      if (user.default_roles.all || user.roles.contains(role)) continue;
      throw Error(ErrorCode::set_non_granted_role, "The role {} is not granted to the user", quoted_name(role));
    }
  }
}

}  // namespace stoa
