#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "stoa/access/login.h"
#include "stoa/access/user_access.h"
#include "stoa/sql/secrets.h"

namespace stoa {
namespace {

const std::vector<std::pair<std::string, GrantPath>> things = {{"* ON *.*", {}},
                                                               {"* ON a.*", {"a"}},
                                                               {"* ON b.*", {"b"}},
                                                               {"* ON a.t", {"a", "t"}},
                                                               {"* ON a.u", {"a", "u"}},
                                                               {"*(x) ON a.t", {"a", "t", "x"}},
                                                               {"*(y) ON a.t", {"a", "t", "y"}}};

const std::vector<GrantPath> columns = {{"a", "t", "x"}, {"a", "t", "y"}, {"a", "t", "z"}, {"a", "u", "x"},
                                        {"a", "v", "x"}, {"b", "t", "x"}, {"c", "t", "x"}};

bool holds(const GrantPath& outer, const GrantPath& inner) { return std::ranges::starts_with(inner, outer); }

// The model keeps, for each grantee, privilege and column, whether it is held and whether it may be granted on.
TEST(Rights, RandomGrantsMatchAModelAlsoAfterBeingStored) {
  std::mt19937 random(1);
  const std::array<std::string, 2> privileges{"SELECT", "INSERT"};
  const std::array<std::string, 2> grantees{"u", "r"};
  for (int round = 0; round < 300; ++round) {
    std::map<std::tuple<std::string, std::string, GrantPath>, int> model;
    std::string script = "CREATE USER u; CREATE ROLE r; GRANT r TO u;";
    for (int step = 0; step < 10; ++step) {
      const auto& [text, path] = things[random() % things.size()];
      const std::string& privilege = privileges[random() % 2];
      const std::string& grantee = grantees[random() % 2];
      const std::string what = privilege + text.substr(1);
      const unsigned action = random() % 4;
      script +=
          std::array{"GRANT " + what + " TO " + grantee, "GRANT " + what + " TO " + grantee + " WITH GRANT OPTION",
                     "REVOKE " + what + " FROM " + grantee,
                     "REVOKE GRANT OPTION FOR " + what + " FROM " + grantee}[action] +
          ";";
      for (const GrantPath& column : columns) {
        int& held = model[{grantee, privilege, column}];
        if (holds(path, column)) held = std::array{std::max(held, 1), 2, 0, std::min(held, 1)}[action];
      }
    }
    const auto entities = std::make_shared<const Entities>(std::nullopt, Entities(std::nullopt, script).stored());
    const UserAccess access(entities, "u", std::nullopt);
    for (const std::string& privilege : privileges) {
      const auto held = [&](const GrantPath& column) {
        return std::max(model[{"u", privilege, column}], model[{"r", privilege, column}]);
      };
      for (const GrantPath& column : columns) {
        EXPECT_EQ(access.has(privilege, column), held(column) > 0) << script;
        const auto grant_on = [&] { access.require_grantable(privileges_named(privilege), column); };
        if (held(column) == 2) {
          EXPECT_NO_THROW(grant_on()) << script;
        } else {
          EXPECT_THROW(grant_on(), Error) << script;
        }
      }
      for (const auto& [text, path] : things) {
        const auto is_held = [&](const GrantPath& column) { return !holds(path, column) || held(column) > 0; };
        EXPECT_EQ(access.has(privilege, path), std::ranges::all_of(columns, is_held)) << script;
      }
    }
  }
}

TEST(Login, WithoutAPasswordOnlyLoopbackGetsInUnlessHostsAreGiven) {
  const Entities entities(
      "CREATE USER open; CREATE USER blank IDENTIFIED BY ''; CREATE USER locked IDENTIFIED BY 'x';"
      "CREATE USER near HOST IP '10.1.0.0/16', '2001:db8::/32'",
      "");
  const auto accepts = [&](const char* user, const char* address) {
    return accepts_address(entities.get({sql::EntityKind::user, user}), address);
  };
  for (const char* user : {"open", "blank"}) {
    for (const char* address : {"127.0.0.1", "::1", "::ffff:127.0.0.2"}) EXPECT_TRUE(accepts(user, address)) << address;
    for (const char* address : {"10.1.2.3", "2001:db8::1", ""}) EXPECT_FALSE(accepts(user, address)) << address;
  }
  EXPECT_TRUE(accepts("locked", "10.1.2.3"));
  EXPECT_TRUE(accepts("near", "10.1.2.3"));
  EXPECT_TRUE(accepts("near", "2001:db8::1"));
  EXPECT_FALSE(accepts("near", "10.2.0.1"));
  EXPECT_FALSE(accepts("near", "127.0.0.1"));
}

TEST(Secrets, AreHiddenAlsoInStatementsThatDoNotParse) {
  for (const std::string_view text :
       {"CREATE USER u IDENTIFIED BY 'hunter2' HOST ANY",
        "ALTER USER u IDENTIFIED WITH sha256_hash BY 'x' SALT 'hunter2'", "create user u identified by hunter2",
        "GRANT ALL ON * TO u IDENTIFIED BY 'hunter2'", "SET PASSWORD FOR u = 'hunter2'",
        "CREATE USER u IDENTIFIED 'hunter2", "CREATE USER u IDENTIFED BY \"hunter2\"",
        "CREATE DICTIONARY d SOURCE(CLICKHOUSE(PASSWORD 'hunter2'))", "SELECT * FROM url('http://u:hunter2@h/x')",
        "SELECT * FROM remote('h', s3('https://h/b/k', id, \"hunter2\"))",
        "SELECT * FROM remote('h', db.t, 'u', 'hunter2')", "ENGINE = Kafka SETTINGS kafka_sasl_password = 'hunter2'",
        "SELECT * FROM url('https://h/x?key=hunter2', CSV, headers('Authorization' = 'hunter2'))"}) {
    EXPECT_FALSE(sql::hide_secrets(text).contains("hunter2")) << sql::hide_secrets(text);
  }
  constexpr std::string_view plain = "SELECT user, 'text' AS identified FROM t ORDER BY 'x'";
  EXPECT_EQ(sql::hide_secrets(plain), plain);
}

}  // namespace
}  // namespace stoa
