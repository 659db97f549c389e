// Entities as the statements that make them.

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "stoa/access/entities.h"
#include "stoa/base/text.h"
#include "stoa/sql/printer.h"

namespace stoa {
namespace {

using Kind = sql::EntityKind;

std::string joined(std::ranges::range auto&& items, const auto& text_of) {
  return fmt::to_string(fmt::join(items | std::views::transform(text_of) | std::ranges::to<std::vector>(), ", "));
}

/// In quotes also where a statement would take it for a keyword.
std::string entity_name(std::string_view name) {
  constexpr auto keywords =
      std::to_array<std::string_view>({"ALL", "NONE", "CURRENT_USER", "CURRENTUSER", "ON", "TO", "FROM", "IF", "OR"});
  return std::ranges::contains(keywords, to_upper(name)) ? stoa::quoted_text(name, '`') : quoted_name(name);
}

std::string text_of(const sql::RoleSet& set) {
  const std::string names = joined(set.names, entity_name);
  if (set.all) return names.empty() ? "ALL" : "ALL EXCEPT " + names;
  return names.empty() ? "NONE" : names;
}

std::string password_text(const sql::Password& password, Secrets secrets) {
  if (password.method == sql::Password::Method::none) return "no_password";
  const std::string_view method = password.method == sql::Password::Method::sha256 ? "sha256" : "double_sha1";
  if (secrets == Secrets::hidden) return fmt::format("{}_password", method);
  return fmt::format("{}_hash BY '{}'{}", method, password.text,
                     password.salt.empty() ? "" : " SALT " + stoa::quoted_text(password.salt));
}

std::string host_text(const std::string& host) {
  return host == "ANY" || host == "LOCAL" ? host : "IP " + stoa::quoted_text(host);
}

std::string element_text(const sql::ProfileElement& element, Kind owner) {
  if (element.setting.empty())
    return (owner == Kind::profile ? "INHERIT " : "PROFILE ") + stoa::quoted_text(element.profile, '`');
  std::string text = quoted_name(element.setting);
  for (const auto& [lead, value] :
       {std::pair(" = ", element.value), std::pair(" MIN ", element.least), std::pair(" MAX ", element.most)}) {
    if (!value) continue;
    const bool is_number = !value->empty() && value->size() < 19 &&
                           value->find_first_not_of("0123456789") == std::string::npos &&
                           (*value == "0" || !value->starts_with('0'));
    text += lead + (is_number ? *value : stoa::quoted_text(*value));
  }
  if (const std::string_view keyword = sql::keyword_of(element.writability); !keyword.empty()) (text += ' ') += keyword;
  return text;
}

std::string user_clauses(const Entity& user, Secrets secrets) {
  std::string text =
      " IDENTIFIED WITH " + joined(user.passwords, [&](const auto& one) { return password_text(one, secrets); });
  if (user.hosts) text += " HOST " + (user.hosts->empty() ? "NONE" : joined(*user.hosts, host_text));
  if (user.default_roles != sql::RoleSet{.all = true}) text += " DEFAULT ROLE " + text_of(user.default_roles);
  if (!user.default_database.empty()) text += " DEFAULT DATABASE " + entity_name(user.default_database);
  return text;
}

std::string target_text(const GrantPath& path) {
  return (path.empty() ? "*" : quoted_name(path[0])) + "." + (path.size() < 2 ? "*" : quoted_name(path[1]));
}

bool in_one_statement(const GrantLine& a, const GrantLine& b) {
  const auto target = [](const GrantLine& line) { return line.path | std::views::take(2); };
  return a.revokes == b.revokes && a.with_option == b.with_option && std::ranges::equal(target(a), target(b));
}

/// "SELECT(a, b), INSERT ON db.t". Requires: the lines are on one thing or its columns.
std::string lines_text(std::span<const GrantLine> lines) {
  std::vector<std::pair<std::string_view, std::vector<std::string_view>>> privileges;
  for (const GrantLine& line : lines) {
    auto known = std::ranges::find(privileges, line.privilege, &decltype(privileges)::value_type::first);
    if (known == privileges.end()) known = privileges.insert(known, {line.privilege, {}});
    if (level_of(line.path) == GrantLevel::column) known->second.push_back(line.path.back());
  }
  const auto with_columns = [](const auto& privilege) {
    return std::string(privilege.first) +
           (privilege.second.empty() ? "" : "(" + joined(privilege.second, quoted_name) + ")");
  };
  return joined(privileges, with_columns) + " ON " + target_text(lines.front().path);
}

/// A line like `model` for each name that `privileges` need.
void add_lines(const Privileges& privileges, GrantLine model, std::vector<GrantLine>& lines) {
  for (const std::string_view name : names_of(privileges, level_of(model.path))) {
    model.privilege = name;
    lines.push_back(model);
  }
}

}  // namespace

std::string to_sql(const EntityKey& key) {
  if (key.kind != Kind::policy) return entity_name(key.name);
  return entity_name(key.name) + " ON " +
         target_text(key.table.empty() ? GrantPath{key.database} : GrantPath{key.database, key.table});
}

std::string create_statement(const EntityKey& key, const Entity& entity, Secrets secrets) {
  std::string text = fmt::format("CREATE {} {}", sql::keyword_of(key.kind), to_sql(key));
  if (key.kind == Kind::user) text += user_clauses(entity, secrets);
  if (entity.is_restrictive) text += " AS restrictive";
  if (entity.condition) text += " FOR SELECT USING " + sql::to_sql(*entity.condition);
  if (!entity.settings.empty()) {
    text +=
        " SETTINGS " + joined(entity.settings, [&](const auto& element) { return element_text(element, key.kind); });
  }
  if (entity.to != sql::RoleSet()) text += " TO " + text_of(entity.to);
  return text;
}

std::vector<GrantLine> grant_lines(const Entity& entity) {
  std::set<GrantPath> paths;
  entity.rights.add_paths({}, paths);
  entity.grantable.add_paths({}, paths);
  // Each thing comes after the one that it is in, and says how it differs from that.
  std::vector<GrantLine> lines;
  for (const GrantPath& path : paths) {
    const auto inherited = [&](const Rights& rights) {
      return path.empty() ? Privileges() : rights.on({path.begin(), path.end() - 1});
    };
    const Privileges held = entity.rights.on(path);
    const Privileges grantable = entity.grantable.on(path);
    add_lines(inherited(entity.rights) & ~held, {.path = path, .revokes = true}, lines);
    add_lines(inherited(entity.grantable) & ~grantable & held, {.path = path, .revokes = true, .with_option = true},
              lines);
    add_lines(held & ~inherited(entity.rights) & ~grantable, {.path = path}, lines);
    add_lines(grantable & ~inherited(entity.grantable), {.path = path, .with_option = true}, lines);
  }
  // The columns of a table share their statements.
  const auto are_columns_of_one = [](const GrantLine& a, const GrantLine& b) {
    return level_of(a.path) == GrantLevel::column && level_of(b.path) == GrantLevel::column &&
           target_text(a.path) == target_text(b.path);
  };
  for (const auto columns : lines | std::views::chunk_by(are_columns_of_one) | std::ranges::to<std::vector>()) {
    std::ranges::stable_sort(columns, {},
                             [](const GrantLine& line) { return std::pair(!line.revokes, line.with_option); });
  }
  return lines;
}

std::vector<std::string> grant_statements(const EntityKey& key, const Entity& entity) {
  std::vector<std::string> statements;
  const std::vector<GrantLine> lines = grant_lines(entity);
  for (const auto chunk : lines | std::views::chunk_by(in_one_statement)) {
    const GrantLine& first = chunk.front();
    const std::string what = lines_text(chunk);
    statements.push_back(
        first.revokes
            ? fmt::format("REVOKE {}{} FROM {}", first.with_option ? "GRANT OPTION FOR " : "", what, to_sql(key))
            : fmt::format("GRANT {} TO {}{}", what, to_sql(key), first.with_option ? " WITH GRANT OPTION" : ""));
  }
  for (const bool with_option : {false, true}) {
    auto roles = entity.roles | std::views::filter([&](const auto& role) { return role.second == with_option; }) |
                 std::views::keys;
    if (roles.empty()) continue;
    statements.push_back(fmt::format("GRANT {} TO {}{}", joined(roles, entity_name), to_sql(key),
                                     with_option ? " WITH ADMIN OPTION" : ""));
  }
  return statements;
}

std::string grant_text(const Privileges& privileges, const GrantPath& path) {
  std::vector<GrantLine> lines;
  add_lines(privileges, {.path = path}, lines);
  return lines_text(lines);
}

}  // namespace stoa
