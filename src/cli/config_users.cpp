#include "cli/config_users.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <openssl/sha.h>
#include <re2/re2.h>

#include <array>
#include <bit>
#include <set>

#include "stoa/access/entities.h"
#include "stoa/base/settings.h"
#include "stoa/base/text.h"
#include "stoa/sql/parser.h"

namespace stoa {
namespace {

std::string name_in_sql(std::string_view name) { return stoa::quoted_text(name, '`'); }

/// An element is named by its tag or, where XML does not allow that, by an attribute.
std::string name_of(const Element& element) {
  const auto named = element.attributes.find("name");
  return named == element.attributes.end() ? element.name : named->second;
}

std::span<const Element> children_of(const Element& parent, std::string_view name) {
  const Element* element = parent.find(name);
  return element == nullptr ? std::span<const Element>() : element->children;
}

/// Gives an error of `check` the element's place.
template <typename Check>
void check_at(const Element& element, const Check& check) try {
  check();
} catch (const Error& error) {
  throw error.at(fmt::format("{}: <{}>", element.place, element.name));
}

std::string setting_value(const std::string& setting, const Element& element) {
  const std::string value = element.value();
  check_at(element, [&] { Settings().set(setting, value); });
  return stoa::quoted_text(value);
}

std::string constraint_of(const Element& setting) {
  setting.allow_only("min max readonly const changeable_in_readonly");
  check_at(setting, [&] { std::ignore = Settings().describe(setting.name); });
  std::string sql = name_in_sql(setting.name);
  for (const char* bound : {"min", "max"}) {
    const Element* element = setting.find(bound);
    if (element == nullptr) continue;
    if (!RE2::FullMatch(element->value(), R"(-?\d+(\.\d+)?)")) throw element->invalid("must be a number");
    sql += fmt::format(" {} {}", to_upper(bound), element->value());
  }
  if (setting.find("readonly") != nullptr || setting.find("const") != nullptr) return sql + " CONST";
  return setting.find("changeable_in_readonly") == nullptr ? sql : sql + " CHANGEABLE_IN_READONLY";
}

std::string hash_in(const Element& element, size_t bytes) {
  if (!RE2::FullMatch(element.value(), fmt::format("[[:xdigit:]]{{{}}}", 2 * bytes))) {
    throw element.invalid(fmt::format("must be {} hexadecimal digits", 2 * bytes));
  }
  return element.value();
}

/// The form that MySQL's native login needs.
std::string double_sha1(std::string_view password) {
  std::array<unsigned char, SHA_DIGEST_LENGTH> once{};
  std::array<unsigned char, SHA_DIGEST_LENGTH> twice{};
  SHA1(reinterpret_cast<const unsigned char*>(password.data()), password.size(), once.data());
  SHA1(once.data(), once.size(), twice.data());
  return fmt::format("{:02x}", fmt::join(twice, ""));
}

std::string identification_of(const Element& user) {
  const Element* chosen = nullptr;
  for (const Element& element : user.children) {
    if (!element.name.contains("password")) continue;
    if (chosen != nullptr) {
      throw element.invalid(fmt::format("is a second password, after <{}> at {}", chosen->name, chosen->place))
          .with_hint(fmt::format("Take that one out with <{} remove=\"1\"/>.", chosen->name));
    }
    chosen = &element;
  }
  if (chosen == nullptr) throw user.invalid("needs <password>, <password_sha256_hex> or <password_double_sha1_hex>");
  if (chosen->name == "password_sha256_hex") {
    return fmt::format("sha256_hash BY '{}'", hash_in(*chosen, SHA256_DIGEST_LENGTH));
  }
  if (chosen->name == "password_double_sha1_hex") {
    return fmt::format("double_sha1_hash BY '{}'", hash_in(*chosen, SHA_DIGEST_LENGTH));
  }
  if (!chosen->children.empty()) throw chosen->invalid("takes text, in which < is written &lt;");
  if (chosen->name == "no_password" || chosen->text.empty()) return "no_password";
  return fmt::format("double_sha1_hash BY '{}'", double_sha1(chosen->text));
}

/// An address, with the length of its prefix if it has that or a mask.
std::string subnet_of(const Element& ip) {
  const std::string text = ip.value();
  const std::string address = text.substr(0, text.find('/'));
  const bool is_v6 = address.contains(':');
  std::array<uint8_t, sizeof(in6_addr)> bytes{};
  const auto parse = [&](const std::string& part) {
    return inet_pton(is_v6 ? AF_INET6 : AF_INET, part.c_str(), bytes.data()) == 1;
  };
  if (parse(address)) {
    if (address == text) return address;
    const std::string mask = text.substr(address.size() + 1);
    if (RE2::FullMatch(mask, R"(\d{1,3})") && std::stoi(mask) <= (is_v6 ? 128 : 32)) return text;
    if (parse(mask)) {
      const auto bits = std::byteswap(std::bit_cast<unsigned __int128>(bytes));
      if (std::countl_one(bits) == std::popcount(bits)) return fmt::format("{}/{}", address, std::popcount(bits));
    }
  }
  throw ip.invalid("must be an address or a subnet, such as 10.0.0.0/8");
}

std::string hosts_of(const Element& networks) {
  networks.allow_only("ip host host_regexp");
  std::vector<std::string> subnets;
  for (const Element& element : networks.children) {
    if (element.name == "ip") {
      subnets.push_back(subnet_of(element));
    } else if (element.name == "host" && element.value() == "localhost") {
      subnets.append_range(std::array{"127.0.0.1", "::1"});
    } else {
      throw element.unsupported().with_hint("Name the network with <ip>.");
    }
  }
  if (std::ranges::contains(subnets, "::/0")) return "ANY";
  return subnets.empty() ? "NONE" : fmt::format("IP '{}'", fmt::join(subnets, "', IP '"));
}

void check_quotas_have_no_limits(const Element& root) {
  for (const Element& quota : children_of(root, "quotas")) {
    for (const Element& interval : quota.all("interval")) {
      for (const Element& limit : interval.children) {
        if (limit.name == "duration" || limit.name == "randomize" || limit.value() == "0") continue;
        throw limit.unsupported("sets a quota, and those are not supported");
      }
    }
  }
}

class ScriptWriter {
 public:
  explicit ScriptWriter(const Element& root) : root_(root) {}

  [[nodiscard]] std::string write() {
    for (const Element& profile : children_of(root_, "profiles")) add_profile(profile);
    for (const Element& role : children_of(root_, "roles")) add(role, "CREATE ROLE " + name_in_sql(role.name));
    for (const Element& role : children_of(root_, "roles")) {
      role.allow_only("grants");
      add_grants(role);
    }
    for (const Element& user : children_of(root_, "users")) add_user(user);
    return std::move(script_);
  }

 private:
  static constexpr size_t max_inheritance = 100;

  /// Trying it here makes sure that it is one statement, and lets an error name its place.
  void add(const Element& from, const std::string& statement) {
    const auto apply = [this](const auto& node) {
      const Entities::Author author{.database = "default"};
      if constexpr (requires { trial_.apply(node, author); }) trial_.apply(node, author);
    };
    check_at(from, [&] { std::visit(apply, sql::parse_statement(statement).as<sql::Access>()->statement->node); });
    script_ += statement + "\n;\n";
  }

  /// Makes the profile that `reference` names, if that is yet to be done.
  std::string use_profile(const Element& reference, size_t depth = 0) {
    const std::span<const Element> profiles = children_of(root_, "profiles");
    const auto profile = std::ranges::find(profiles, reference.value(), &Element::name);
    if (profile == profiles.end()) throw reference.invalid("names a profile that <profiles> does not have");
    if (depth > max_inheritance) throw reference.invalid("makes a profile inherit from itself");
    add_profile(*profile, depth + 1);
    return "PROFILE " + name_in_sql(profile->name);
  }

  void add_profile(const Element& profile, size_t depth = 0) {
    if (profiles_.contains(&profile)) return;
    std::vector<std::string> parts;
    for (const Element& parent : profile.all("profile")) parts.push_back(use_profile(parent, depth));
    for (const Element& setting : profile.children) {
      if (setting.name == "profile" || setting.name == "constraints") continue;
      parts.push_back(fmt::format("{} = {}", name_in_sql(setting.name), setting_value(setting.name, setting)));
    }
    for (const Element& setting : children_of(profile, "constraints")) parts.push_back(constraint_of(setting));
    profiles_.insert(&profile);
    add(profile, fmt::format("CREATE SETTINGS PROFILE {}{}{}", name_in_sql(profile.name),
                             parts.empty() ? "" : " SETTINGS ", fmt::join(parts, ", ")));
  }

  void add_user(const Element& user) {
    for (const std::string& name : words_of("allow_dictionaries http_authentication kerberos ldap password_bcrypt "
                                            "password_scram_sha256_hex ssh_keys ssl_certificates "
                                            "time_based_one_time_password valid_until")) {
      if (const Element* element = user.find(name)) throw element->unsupported();
    }
    user.allow_only(
        "access_management allow_databases databases default_database grants named_collection_admin "
        "named_collection_control networks no_password password password_double_sha1_hex password_sha256_hex profile "
        "quota show_named_collections show_named_collections_secrets");
    std::string sql = fmt::format("CREATE USER {} IDENTIFIED WITH {}", name_in_sql(user.name), identification_of(user));
    if (const Element* networks = user.find("networks")) sql += " HOST " + hosts_of(*networks);
    if (const std::string database = user.value_of("default_database"); !database.empty()) {
      sql += " DEFAULT DATABASE " + name_in_sql(database);
    }
    if (const Element* profile = user.find("profile")) sql += " SETTINGS " + use_profile(*profile);
    add(user, sql);
    user.find("grants") == nullptr ? add_usual_grants(user) : add_grants(user);
    add_filters(user);
  }

  void add_usual_grants(const Element& user) {
    const std::string name = name_in_sql(user.name);
    const bool manages = user.flag_of("access_management");
    const std::string_view option = manages ? " WITH GRANT OPTION" : "";
    if (const Element* databases = user.find("allow_databases")) {
      databases->allow_only("database");
      for (const Element& database : databases->children) {
        add(database, fmt::format("GRANT ALL ON {}.* TO {}{}", name_in_sql(database.value()), name, option));
      }
      add(user, fmt::format("GRANT CREATE TEMPORARY TABLE{} ON *.* TO {}{}", manages ? ", ACCESS MANAGEMENT" : "", name,
                            option));
      return;
    }
    add(user, fmt::format("GRANT ALL ON *.* TO {}{}", name, option));
    if (!manages) add(user, "REVOKE ACCESS MANAGEMENT ON *.* FROM " + name);
  }

  /// The statements in the file leave out to whom they apply.
  void add_grants(const Element& owner) {
    const Element* grants = owner.find("grants");
    if (grants == nullptr) return;
    grants->allow_only("query");
    if (const Element* databases = owner.find("allow_databases")) throw databases->invalid("cannot go with <grants>");
    if (owner.flag_of("access_management")) {
      throw owner.find("access_management")->invalid("cannot go with <grants>");
    }
    const RE2 form(R"((?is)(GRANT|REVOKE)(\s.*?)((?:\s+WITH\s+\w+\s+OPTION)*)[\s;]*)");
    for (const Element& query : grants->children) {
      std::string verb;
      std::string rights;
      std::string options;
      if (!RE2::FullMatch(query.value(), form, &verb, &rights, &options))
        throw query.invalid("must be GRANT or REVOKE");
      add(query, fmt::format("{}{}\n{} {}{}", verb, rights, equals_ignoring_case(verb, "GRANT") ? "TO" : "FROM",
                             name_in_sql(owner.name), options));
    }
  }

  void add_filters(const Element& user) {
    for (const Element& database : children_of(user, "databases")) {
      for (const Element& table : database.children) {
        table.allow_only("filter");
        for (const Element& filter : table.children) {
          const std::string condition = filter.value();
          check_at(filter, [&] { std::ignore = sql::parse_expression(condition); });
          add(filter, fmt::format("CREATE ROW POLICY {0} ON {1}.{2} USING ({3}\n) TO {0}", name_in_sql(user.name),
                                  name_in_sql(name_of(database)), name_in_sql(name_of(table)), condition));
        }
      }
    }
  }

  const Element& root_;
  std::set<const Element*> profiles_;  // Those in the script.
  std::string script_;
  Entities trial_{"", ""};
};

}  // namespace

std::string access_script(const Element& root) {
  check_quotas_have_no_limits(root);
  return ScriptWriter(root).write();
}

}  // namespace stoa
