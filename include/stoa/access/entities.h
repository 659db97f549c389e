#pragma once

#include <map>
#include <memory>

#include "stoa/access/rights.h"
#include "stoa/sql/access.h"

namespace stoa {

/// Names an entity. Only a policy has a database, and perhaps a table.
struct EntityKey {
  sql::EntityKind kind = sql::EntityKind::user;
  std::string name;
  std::string database;
  std::string table;

  auto operator<=>(const EntityKey&) const = default;
};

/// As statements name it: `alice`, or `recent ON db.table`.
[[nodiscard]] std::string to_sql(const EntityKey& key);

/// A user, a role, a settings profile or a row policy. Each kind uses only some of the members.
struct Entity {
  /// Not stored, and not given out again.
  uint64_t id = 0;

  /// Whether the configuration files define it, so that no statement can change it.
  bool is_configured = false;

  /// Hashes only. Any of them lets a user in.
  std::vector<sql::Password> passwords{1};

  /// If never said: loopback for a user without a password, and else any.
  std::optional<std::vector<std::string>> hosts;
  sql::RoleSet default_roles{.all = true};
  std::string default_database;

  Rights rights;
  Rights grantable;

  /// The roles granted, each with whether it may be granted on.
  std::map<std::string, bool> roles;
  std::vector<sql::ProfileElement> settings;

  /// Whom a profile or a policy is for.
  sql::RoleSet to;

  /// Null if a policy has none.
  sql::ExprPtr condition;
  bool is_restrictive = false;
};

/// All entities at one time. Users and roles cannot share a name.
class Entities {
 public:
  using Map = std::map<EntityKey, std::shared_ptr<const Entity>>;

  /// `configured` and `stored` are scripts; the first wins. Without `configured` there is always a user `default`.
  Entities(const std::optional<std::string>& configured, std::string_view stored);

  /// The script of those that statements made or changed.
  [[nodiscard]] std::string stored() const;

  [[nodiscard]] const Map& all() const { return all_; }

  /// Null if there is none.
  [[nodiscard]] const Entity* find(const EntityKey& key) const;

  /// The key of a user or a role. Throws unknown_role if there is neither.
  [[nodiscard]] EntityKey grantee(const std::string& name) const;

  /// Throws if there is none.
  [[nodiscard]] const Entity& get(const EntityKey& key) const;

  /// What the names in a statement are relative to.
  struct Author {
    std::string user;
    std::string database;

    /// A script may name what is missing, as the configuration can change while the server is down.
    bool is_script = false;

    [[nodiscard]] EntityKey key_of(sql::EntityKind kind, const sql::EntityName& name) const;
    [[nodiscard]] sql::RoleSet resolved(sql::RoleSet set) const;

    /// One for each column, if it has any.
    [[nodiscard]] std::vector<GrantPath> paths_of(const sql::GrantedPrivilege& privilege) const;
  };

  // None of these asks whether the author may. After one has thrown, the entities are to be thrown away.
  void apply(const sql::DefineEntities& define, const Author& author);
  void apply(const sql::DropEntities& drop, const Author& author);
  void apply(const sql::Grant& grant, const Author& author);
  void apply(const sql::SetRole& set, const Author& author);

  /// Adds those of the script `stored` whose names are free.
  void add_missing(std::string_view stored);

 private:
  void run_script(std::string_view script);
  void define_one(EntityKey key, const sql::DefineEntities& define, const Author& author);
  void check_references(const sql::DefineEntities& define, const Author& author) const;
  void check_free(const EntityKey& key) const;
  void check_changeable(const EntityKey& key) const;
  void grant_roles(Entity& grantee, const sql::Grant& grant, const Author& author) const;

  /// Has all entities call `key` by `new_name`, or forget it.
  void rename_references(const EntityKey& key, const std::optional<std::string>& new_name);

  /// A copy of the entity, in its place, that may be changed.
  Entity& edit(const EntityKey& key);

  Map all_;

  /// Null if the configuration has the users.
  std::shared_ptr<const Entity> built_in_;
  uint64_t last_id_ = 0;
};

enum class Secrets : uint8_t { hidden, shown };

/// As SHOW CREATE gives it.
[[nodiscard]] std::string create_statement(const EntityKey& key, const Entity& entity, Secrets secrets);

/// One row of system.grants.
struct GrantLine {
  GrantPath path;
  std::string_view privilege;
  bool revokes = false;

  /// Of a REVOKE: that only the option goes.
  bool with_option = false;
};

[[nodiscard]] std::vector<GrantLine> grant_lines(const Entity& entity);

/// As SHOW GRANTS gives them.
[[nodiscard]] std::vector<std::string> grant_statements(const EntityKey& key, const Entity& entity);

/// Such as "SELECT(a) ON db.t".
[[nodiscard]] std::string grant_text(const Privileges& privileges, const GrantPath& path);

}  // namespace stoa
