#include <algorithm>

#include "sql/grammar.h"
#include "stoa/base/text.h"
#include "stoa/sql/access.h"
#include "stoa/sql/secrets.h"

namespace stoa::sql {
namespace {

using Kind = Token::Kind;
using Writability = ProfileElement::Writability;

constexpr auto entity_kinds = std::to_array<Keyword<EntityKind>>({
    {"USER", EntityKind::user},
    {"ROLE", EntityKind::role},
    {"SETTINGS PROFILE", EntityKind::profile},
    {"PROFILE", EntityKind::profile},
    {"ROW POLICY", EntityKind::policy},
    {"POLICY", EntityKind::policy},
});

constexpr auto entity_plurals = std::to_array<Keyword<EntityKind>>({
    {"USERS", EntityKind::user},
    {"ROLES", EntityKind::role},
    {"SETTINGS PROFILES", EntityKind::profile},
    {"PROFILES", EntityKind::profile},
    {"ROW POLICIES", EntityKind::policy},
    {"POLICIES", EntityKind::policy},
});

constexpr auto writabilities = std::to_array<Keyword<Writability>>({
    {"WRITABLE", Writability::writable},
    {"CONST", Writability::constant},
    {"READONLY", Writability::constant},
    {"CHANGEABLE_IN_READONLY", Writability::changeable_in_readonly},
});

struct PasswordForm {
  Password::Method method;
  bool is_hash;
};

/// No password is kept as plain text.
constexpr auto password_forms = std::to_array<Keyword<PasswordForm>>({
    {"NO_PASSWORD", {Password::Method::none, false}},
    {"SHA256_PASSWORD", {Password::Method::sha256, false}},
    {"PLAINTEXT_PASSWORD", {Password::Method::sha256, false}},
    {"SHA256_HASH", {Password::Method::sha256, true}},
    {"DOUBLE_SHA1_PASSWORD", {Password::Method::double_sha1, false}},
    {"DOUBLE_SHA1_HASH", {Password::Method::double_sha1, true}},
});

template <typename T, size_t N>
std::optional<T> skip_one_of(TokenStream& in, const std::array<Keyword<T>, N>& keywords) {
  const auto* found = std::ranges::find_if(keywords, [&](const auto& keyword) { return in.skip(keyword.text); });
  return found == keywords.end() ? std::nullopt : std::optional(found->value);
}

std::string parse_entity_name(TokenStream& in) {
  const size_t offset = in.offset();
  std::string name = in.token().kind == Kind::string ? in.take_string() : in.take_name();
  if (name.empty()) in.fail_at(offset, "a name cannot be empty");
  if (in.at("@")) in.fail_unsupported("A name with @ and a host");
  return name;
}

std::string parse_grantee(TokenStream& in) {
  if (!in.skip("CURRENT_USER") && !in.skip("CURRENTUSER")) return parse_entity_name(in);
  in.skip("( )");
  return "";
}

RoleSet parse_role_set(TokenStream& in) {
  if (in.accept("NONE")) return {};
  if (!in.accept("ALL")) return {.names = parse_list(in, parse_grantee)};
  return {.all = true, .names = in.accept("EXCEPT") ? parse_list(in, parse_grantee) : std::vector<std::string>()};
}

/// `*.*`, `db.*`, `*`, `db.table` or `table`. Returns whether it is the first.
bool parse_target(TokenStream& in, TableName& target) {
  if (in.skip("* . *")) return true;
  if (in.accept("*")) return false;
  target.table = in.take_name("the name of a database or a table");
  if (in.accept(".")) target.database = std::exchange(target.table, in.accept("*") ? "" : in.take_name());
  if (in.at("*")) in.fail_unsupported("A name that ends in *");
  return false;
}

/// Whether a comma is next, and no further ON has a use for what follows it.
bool at_further_table(const TokenStream& in) {
  Token token = in.token();
  if (!token.is(",")) return false;
  do token = in.after(in.after(token));
  while (token.is_any({",", "."}));
  return !token.is("ON") || in.after(token).is("CLUSTER");
}

/// Each of `a, b ON t, c ON u, v` is on the tables that come next.
std::vector<EntityName> parse_names(TokenStream& in, EntityKind kind, Statement& statement) {
  std::vector<EntityName> names;
  size_t placed = 0;
  do {
    names.push_back({.name = kind == EntityKind::user ? parse_grantee(in) : parse_entity_name(in)});
    parse_on_cluster(in, statement);
    if (kind != EntityKind::policy || !in.accept("ON")) continue;
    TableName table;
    if (parse_target(in, table)) in.fail_unsupported("A row policy on *.*");
    const size_t first = placed;
    for (; placed < names.size(); ++placed) names[placed].on = table;
    for (const size_t count = placed - first; at_further_table(in); placed = names.size()) {
      in.take();
      if (parse_target(in, table = {})) in.fail_unsupported("A row policy on *.*");
      for (size_t i = 0; i < count; ++i) names.push_back({names[first + i].name, table});
    }
  } while (in.accept(","));
  if (kind == EntityKind::policy && placed < names.size()) in.fail();
  return names;
}

std::string parse_secret(TokenStream& in) {
  if (!in.at("{")) return in.take_string();
  const size_t offset = in.offset();
  return unescaped(in.parameter_value(parse_parameter(in).name, offset));
}

Password parse_password(TokenStream& in) {
  refuse_any(in, "IDENTIFIED WITH",
             {"BCRYPT_PASSWORD", "BCRYPT_HASH", "LDAP", "KERBEROS", "SSL_CERTIFICATE", "SSH_KEY", "HTTP",
              "SCRAM_SHA256_PASSWORD", "SCRAM_SHA256_HASH", "JWT"});
  const PasswordForm form = in.accept_one_of(password_forms).value_or(PasswordForm{Password::Method::sha256, false});
  Password password{.method = form.method, .is_hash = form.is_hash};
  if (form.method == Password::Method::none) return password;
  in.expect("BY");
  password.text = parse_secret(in);
  if (form.is_hash && form.method == Password::Method::sha256 && in.accept("SALT")) password.salt = in.take_string();
  return password;
}

std::vector<std::string> parse_hosts(TokenStream& in) {
  std::vector<std::string> hosts;
  do {
    refuse_any(in, "HOST", {"NAME", "REGEXP", "LIKE"});
    if (in.accept("ANY")) {
      hosts.emplace_back("ANY");
    } else if (in.accept("LOCAL")) {
      hosts.emplace_back("LOCAL");
    } else if (!in.accept("NONE")) {
      if (hosts.empty() || in.token().kind != Kind::string) in.expect("IP");
      hosts.push_back(in.take_string());
    }
  } while (in.accept(","));
  return hosts;
}

std::string parse_profile_value(TokenStream& in) {
  in.skip("=");
  const std::optional<Literal> literal = accept_literal(in);
  if (!literal) in.fail("a value");
  if (literal->kind != Literal::Kind::boolean) return literal->text;
  return literal->text == "true" ? "1" : "0";
}

ProfileElement parse_profile(TokenStream& in) { return {.profile = parse_entity_name(in)}; }

ProfileElement parse_profile_element(TokenStream& in) {
  if (in.accept("PROFILE") || in.skip("INHERIT PROFILE") || in.skip("INHERIT")) {
    in.skip("=");
    return parse_profile(in);
  }
  ProfileElement element{.setting = in.take_name("the name of a setting")};
  if (in.at("=")) element.value = parse_profile_value(in);
  if (in.accept("MIN")) element.least = parse_profile_value(in);
  if (in.accept("MAX")) element.most = parse_profile_value(in);
  element.writability = in.accept_one_of(writabilities).value_or(Writability::unsaid);
  return element;
}

bool accept_settings_clause(TokenStream& in, DefineEntities& define) {
  const auto append = [&](std::vector<ProfileElement>& list, auto parse_element) {
    std::ranges::move(parse_list(in, parse_element), std::back_inserter(list));
    return true;
  };
  const auto replacing = [&]() -> auto& { return define.settings ? *define.settings : define.settings.emplace(); };
  if (in.skip("SETTINGS NONE")) return replacing().empty();
  if (in.accept("SETTINGS") || in.skip("SETTING")) return append(replacing(), parse_profile_element);
  if (in.at("PROFILE") || in.at("INHERIT")) return append(replacing(), parse_profile_element);
  if (!define.alters) return false;
  for (const std::string_view phrase : {"ADD SETTINGS", "ADD SETTING", "MODIFY SETTINGS", "MODIFY SETTING", "SET"}) {
    if (in.skip(phrase)) return append(define.added_settings, parse_profile_element);
  }
  if (in.skip("ADD PROFILES") || in.skip("ADD PROFILE")) return append(define.added_settings, parse_profile);
  for (const bool profiles : {false, true}) {
    if (!in.skip(profiles ? "DROP ALL PROFILES" : "DROP ALL SETTINGS")) continue;
    define.dropped_settings.push_back(profiles ? ProfileElement{.profile = "*"} : ProfileElement{.setting = "*"});
    return true;
  }
  if (in.skip("DROP PROFILES") || in.skip("DROP PROFILE")) return append(define.dropped_settings, parse_profile);
  return (in.skip("DROP SETTINGS") || in.skip("DROP SETTING")) &&
         append(define.dropped_settings, parse_profile_element);
}

bool accept_user_clause(TokenStream& in, DefineEntities& define) {
  refuse_any(in, "The clause", {"VALID UNTIL", "ADD IDENTIFIED", "RESET AUTHENTICATION"});
  if (in.skip("NOT IDENTIFIED")) {
    define.passwords.emplace(1);
  } else if (in.accept("IDENTIFIED")) {
    in.accept("WITH");
    define.passwords = parse_list(in, parse_password);
  } else if (in.accept("HOST")) {
    define.hosts = parse_hosts(in);
  } else if (define.alters && in.skip("ADD HOST")) {
    define.added_hosts = parse_hosts(in);
  } else if (define.alters && in.skip("DROP HOST")) {
    define.dropped_hosts = parse_hosts(in);
  } else if (!define.alters && in.skip("ROLE")) {
    define.roles = parse_list(in, parse_entity_name);
  } else if (in.accept("DEFAULT ROLE")) {
    define.default_roles = parse_role_set(in);
  } else if (in.accept("DEFAULT DATABASE")) {
    define.default_database = in.accept("NONE") ? "" : parse_entity_name(in);
  } else if (!in.skip("GRANTEES ANY")) {
    refuse_any(in, "The clause", {"GRANTEES"});
    return false;
  }
  return true;
}

bool accept_policy_clause(TokenStream& in, DefineEntities& define) {
  if (in.accept("USING")) {
    define.condition = in.skip("NONE") ? nullptr : parse_expr(in);
  } else if (in.accept("AS")) {
    define.is_restrictive = in.accept("RESTRICTIVE");
    if (!*define.is_restrictive) in.expect("PERMISSIVE");
  } else {
    return in.accept("FOR SELECT") || in.skip("FOR ALL");
  }
  return true;
}

bool accept_entity_clause(TokenStream& in, DefineEntities& define) {
  const EntityKind kind = define.kind;
  if (define.alters && in.accept("RENAME TO")) {
    define.new_name = parse_entity_name(in);
    return true;
  }
  if ((kind == EntityKind::profile || kind == EntityKind::policy) && in.accept("TO")) {
    define.to = parse_role_set(in);
    return true;
  }
  if (kind == EntityKind::policy) return accept_policy_clause(in, define);
  return (kind == EntityKind::user && accept_user_clause(in, define)) || accept_settings_clause(in, define);
}

DefineEntities parse_definition(TokenStream& in, DefineEntities define, Statement& statement) {
  if (in.accept(define.alters ? "IF EXISTS" : "IF NOT EXISTS")) define.mode = CreateMode::if_not_exists;
  if (!define.alters && in.accept("OR REPLACE")) define.mode = CreateMode::or_replace;
  define.names = parse_names(in, define.kind, statement);
  while (accept_entity_clause(in, define)) parse_on_cluster(in, statement);
  return define;
}

GrantedPrivilege parse_privilege(TokenStream& in) {
  GrantedPrivilege privilege;
  while (in.token().kind == Kind::word && !in.at("ON")) {
    privilege.name += (privilege.name.empty() ? "" : " ") + to_upper(in.take().text);
  }
  if (privilege.name.empty()) in.fail("a privilege");
  if (in.at("(")) privilege.columns = parse_parenthesized_list(in, parse_column_name);
  return privilege;
}

/// Whether an ON comes before the grantees.
bool at_privileges(const TokenStream& in) {
  Token token = in.token();
  while (token.kind != Kind::end && !token.is_any({"ON", "TO", "FROM", ";"})) token = in.after(token);
  return token.is("ON");
}

Grant parse_grant(TokenStream& in, bool revokes, Statement& statement) {
  Grant grant{.revokes = revokes};
  parse_on_cluster(in, statement);
  refuse_any(in, "GRANT", {"CURRENT GRANTS"});
  grant.with_option = revokes && (in.skip("GRANT OPTION FOR") || in.skip("ADMIN OPTION FOR"));
  if (!at_privileges(in)) grant.roles = parse_role_set(in);
  for (bool goes_on = at_privileges(in); goes_on; goes_on = in.accept(",")) {
    std::vector<GrantedPrivilege> privileges = parse_list(in, parse_privilege);
    in.expect("ON");
    TableName target;
    const bool is_global = parse_target(in, target);
    for (GrantedPrivilege& privilege : privileges) {
      grant.privileges.push_back({std::move(privilege.name), std::move(privilege.columns), is_global, target});
    }
  }
  in.expect(revokes ? "FROM" : "TO");
  grant.grantees = parse_role_set(in);
  parse_on_cluster(in, statement);
  if (revokes) return grant;
  grant.with_option = in.accept(grant.privileges.empty() ? "WITH ADMIN OPTION" : "WITH GRANT OPTION");
  grant.replaces = in.accept("WITH REPLACE OPTION");
  return grant;
}

std::optional<ShowAccess> accept_show(TokenStream& in, Statement& statement) {
  using What = ShowAccess::What;
  const auto at_end = [&] { return in.token().kind == Kind::end || in.token().is_any({";", "FORMAT", "SETTINGS"}); };
  if (const auto kind = skip_one_of(in, entity_plurals)) return ShowAccess{.kind = *kind};
  if (in.skip("ACCESS")) return ShowAccess{.what = What::everything};
  if (in.skip("CURRENT ROLES")) return ShowAccess{.what = What::current_roles};
  if (in.skip("ENABLED ROLES")) return ShowAccess{.what = What::enabled_roles};
  if (in.skip("GRANTS")) {
    ShowAccess show{.what = What::grants, .names = {{}}};
    if (in.accept("FOR"))
      show.names = in.skip("ALL") ? std::vector<EntityName>() : parse_names(in, EntityKind::user, statement);
    refuse_any(in, "SHOW GRANTS", {"FINAL", "WITH IMPLICIT"});
    return show;
  }
  // A table may be called `user` too.
  TokenStream ahead = in;
  if (!ahead.skip("CREATE")) return std::nullopt;
  const std::optional<EntityKind> plural = skip_one_of(ahead, entity_plurals);
  const std::optional<EntityKind> kind = plural ? plural : skip_one_of(ahead, entity_kinds);
  if (!kind || ahead.at(".")) return std::nullopt;
  in = ahead;
  ShowAccess show{.what = What::definitions, .kind = *kind};
  if (!at_end()) show.names = parse_names(in, *kind, statement);
  if (show.names.empty() && !plural) *kind == EntityKind::user ? void(show.names.emplace_back()) : in.fail("a name");
  return show;
}

std::optional<SetRole> accept_set_role(TokenStream& in) {
  if (in.peek().is("=")) return std::nullopt;
  if (in.skip("ROLE")) return in.accept("DEFAULT") ? SetRole{} : SetRole{.roles = parse_role_set(in)};
  if (!in.skip("DEFAULT ROLE")) return std::nullopt;
  SetRole set{.roles = parse_role_set(in)};
  in.expect("TO");
  set.users = parse_list(in, parse_grantee);
  return set;
}

using Node = decltype(AccessStatement::node);

std::optional<Node> accept_node(TokenStream& in, Statement& statement) {
  const Token verb = in.take();
  if (verb.is_any({"GRANT", "REVOKE"})) return parse_grant(in, verb.is("REVOKE"), statement);
  if (verb.is("SHOW")) return accept_show(in, statement);
  if (verb.is("SET")) return accept_set_role(in);
  const bool replaces = verb.is("CREATE") && in.skip("OR REPLACE");
  const std::optional<EntityKind> kind = skip_one_of(in, entity_kinds);
  if (!kind) return std::nullopt;
  if (!verb.is("DROP")) {
    const CreateMode mode = replaces ? CreateMode::or_replace : CreateMode::create;
    return parse_definition(in, {.kind = *kind, .alters = verb.is("ALTER"), .mode = mode}, statement);
  }
  return DropEntities{.kind = *kind, .if_exists = in.accept("IF EXISTS"), .names = parse_names(in, *kind, statement)};
}

}  // namespace

std::string_view keyword_of(EntityKind kind) { return spelling(entity_kinds, kind); }

std::string_view keyword_of(Writability writability) {
  return writability == Writability::unsaid ? "" : spelling(writabilities, writability);
}

bool accept_access_statement(TokenStream& in, Statement& statement) {
  if (!in.token().is_any({"CREATE", "ALTER", "DROP", "GRANT", "REVOKE", "SHOW", "SET"})) return false;
  TokenStream ahead = in;
  std::optional<Node> node = accept_node(ahead, statement);
  if (!node) return false;
  in = ahead;
  statement.node =
      Access{std::make_shared<const AccessStatement>(std::move(*node), hide_secrets(in.text_since(statement.offset)))};
  return true;
}

}  // namespace stoa::sql
