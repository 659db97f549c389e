#include <ranges>

#include "engine/statements.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

using sql::EntityKind;

std::string_view show_privilege(EntityKind kind) {
  return std::array{"SHOW USERS", "SHOW ROLES", "SHOW SETTINGS PROFILES",
                    "SHOW ROW POLICIES"}[std::to_underlying(kind)];
}

class AccessRun {
 public:
  explicit AccessRun(StatementContext& context)
      : context_(context), access_(context.access()), author_{access_.name(), context.bind().database} {}

  void operator()(const sql::DefineEntities& define) const {
    require(define.alters ? "ALTER" : "CREATE", define.kind, define.names);
    if (define.mode == sql::CreateMode::or_replace) require("DROP", define.kind, define.names);
    if (!define.alters && define.default_roles && !define.default_roles->all) {
      for (const std::string& role : define.default_roles->names) access_.require_role_admin(role);
    }
    for (const std::string& role : define.roles) access_.require_role_admin(role);
    if (define.new_name) check_no_definer(define.kind, define.names);
    change(define);
  }

  void operator()(const sql::DropEntities& drop) const {
    require("DROP", drop.kind, drop.names);
    check_no_definer(drop.kind, drop.names);
    change(drop);
  }

  void operator()(const sql::Grant& grant) const {
    for (const sql::GrantedPrivilege& privilege : grant.privileges) {
      for (const GrantPath& path : author_.paths_of(privilege))
        access_.require_grantable(privileges_named(privilege.name), path);
    }
    for (const std::string& role : grant.roles.names) access_.require_role_admin(role);
    // These take away what the statement does not name.
    if (grant.privileges.empty() && (grant.roles.all || grant.replaces)) access_.require("ROLE ADMIN");
    if (!grant.privileges.empty() && grant.replaces) access_.require_grantable(privileges_named("ALL"), {});
    change(grant);
  }

  void operator()(const sql::SetRole& set) const {
    if (!set.users.empty()) {
      access_.require("ALTER USER");
      return change(set);
    }
    if (set.roles) check_granted(*set.roles, access_);
    context_.session().roles = set.roles;
  }

  void operator()(const sql::ShowAccess& show) const {
    using What = sql::ShowAccess::What;
    if (show.what == What::current_roles || show.what == What::enabled_roles)
      return show_roles(show.what == What::enabled_roles);
    std::vector<Value::List> rows;
    const auto add_all = [&](What what, std::initializer_list<EntityKind> kinds) {
      for (const EntityKind kind : kinds) {
        for (const EntityKey& key : keys_of(show, kind)) add_rows(what, key, rows);
      }
    };
    if (show.what == What::everything)
      add_all(What::definitions, {EntityKind::user, EntityKind::role, EntityKind::profile, EntityKind::policy});
    if (show.what == What::everything || (show.what == What::grants && show.names.empty())) {
      add_all(What::grants, {EntityKind::user, EntityKind::role});
    } else {
      add_all(show.what, {show.kind});
    }
    send_rows({{show.what == What::names ? "name" : "statement", TypeId::string}}, rows, context_);
  }

 private:
  void change(const auto& statement) const {
    context_.session().engine.access.change([&](Entities& entities) { entities.apply(statement, author_); });
  }

  void require(std::string_view verb, EntityKind kind, std::span<const sql::EntityName> names) const {
    for (const sql::EntityName& name : names) {
      const EntityKey key = author_.key_of(kind, name);
      GrantPath path{key.database, key.table};
      std::erase(path, "");
      access_.require(fmt::format("{} {}", verb, sql::keyword_of(kind)), path);
    }
  }

  /// Whoever took the name next would get the view too.
  void check_no_definer(EntityKind kind, std::span<const sql::EntityName> names) const {
    if (kind != EntityKind::user) return;
    for (const auto& [table, definition] : context_.view().tables()) {
      const auto defines = [&](const sql::EntityName& name) {
        return author_.key_of(kind, name).name == definition->definer;
      };
      if (!std::ranges::any_of(names, defines)) continue;
      throw Error(ErrorCode::have_dependent_objects, "The user {} is the definer of {}",
                  quoted_name(definition->definer), full_name(table));
    }
  }

  /// Users may see themselves and their roles.
  [[nodiscard]] std::vector<EntityKey> keys_of(const sql::ShowAccess& show, EntityKind kind) const {
    const Entities& entities = access_.entities();
    std::vector<EntityKey> keys;
    for (const sql::EntityName& name : show.names) {
      const EntityKey key = author_.key_of(kind, name);
      const bool is_role = access_.enabled_roles().contains(key.name) &&
                           (kind == EntityKind::role || show.what == sql::ShowAccess::What::grants);
      const bool is_own = is_role || (kind == EntityKind::user && key.name == access_.name());
      const bool may_be_role =
          show.what == sql::ShowAccess::What::grants && entities.find({EntityKind::role, key.name}) != nullptr;
      if (!is_own) access_.require(show_privilege(may_be_role ? EntityKind::role : kind));
      keys.push_back(show.what == sql::ShowAccess::What::grants ? entities.grantee(key.name) : key);
    }
    if (!show.names.empty()) return keys;
    access_.require(show_privilege(kind));
    return entities.all() | std::views::keys |
           std::views::filter([&](const EntityKey& key) { return key.kind == kind; }) | std::ranges::to<std::vector>();
  }

  void add_rows(sql::ShowAccess::What what, const EntityKey& key, std::vector<Value::List>& rows) const {
    const Entity& entity = access_.entities().get(key);
    if (what == sql::ShowAccess::What::grants) {
      for (const std::string& statement : grant_statements(key, entity)) rows.emplace_back(1, statement);
    } else if (what == sql::ShowAccess::What::definitions) {
      rows.emplace_back(1, create_statement(key, entity, Secrets::hidden));
    } else {
      rows.emplace_back(1, key.kind == EntityKind::policy ? to_sql(key) : key.name);
    }
  }

  void show_roles(bool enabled) const {
    run(*sql::parse_statement(fmt::format("SELECT * FROM system.{}_roles", enabled ? "enabled" : "current"))
             .as<sql::QueryPtr>(),
        context_);
  }

  StatementContext& context_;
  const UserAccess& access_;
  Entities::Author author_;
};

}  // namespace

void check_granted(const sql::RoleSet& roles, const UserAccess& access) {
  for (const std::string& role : roles.names) {
    if (roles.all || access.entities().get({EntityKind::user, access.name()}).roles.contains(role)) continue;
    std::ignore = access.entities().get({EntityKind::role, role});
    throw Error(ErrorCode::set_non_granted_role, "The role {} is not granted to {}", quoted_name(role), access.name());
  }
}

void run(const sql::Access& access, StatementContext& context) {
  std::visit(AccessRun(context), access.statement->node);
}

}  // namespace stoa
