#include <gtest/gtest.h>
#include <re2/re2.h>

#include <random>

#include "functions/simple_regexp.h"
#include "functions/text_search.h"
#include "stoa/columns/builder.h"

namespace stoa {
namespace {

class Generator {
 public:
  explicit Generator(uint64_t seed) : random_(seed) {}

  size_t below(size_t end) { return random_() % end; }

  std::string text(size_t most_characters) {
    std::string result;
    for (size_t left = below(most_characters + 1); left > 0; --left) {
      result += pick({"a", "a", "b", "b", "1", "/", " ", "\n", "é"});
    }
    return result;
  }

  std::string pattern() { return pick({"", "", "^"}) + sequence(0) + pick({"", "", "$"}); }

 private:
  std::string pick(std::initializer_list<const char*> choices) { return choices.begin()[below(choices.size())]; }

  std::string sequence(int depth) {
    std::string result;
    for (size_t left = 1 + below(3); left > 0; --left) {
      if (depth < 2 && below(4) == 0) {
        result += pick({"(", "(", "(?:"});
        result += sequence(depth + 1);
        result += pick({")", ")?"});
      } else {
        result += pick({"a", "b", "ab", "/", "é", ".", "[ab]", "[^/]", "[^a1]", "[0-9a]", "\\d", "\\w", "\\s", "\\W"});
        result += pick({"", "", "?", "*", "+"});
      }
    }
    return result;
  }

  std::mt19937_64 random_;
};

/// False if the simple matcher gave up.
bool expect_same_match(const SimpleRegexp& simple, const RE2& full, std::string_view text, size_t from) {
  std::vector<std::string_view> groups(full.NumberOfCapturingGroups() + 1);
  const std::optional<bool> found = simple.search(text, from, groups);
  if (!found) return false;
  SCOPED_TRACE(testing::Message() << full.pattern() << " in '" << text << "' from " << from);
  std::vector<re2::StringPiece> wanted(groups.size());
  const bool matches =
      full.Match(text, from, text.size(), RE2::UNANCHORED, wanted.data(), static_cast<int>(wanted.size()));
  EXPECT_EQ(*found, matches);
  if (!matches || !*found) return true;
  EXPECT_TRUE(text.contains(simple.required_text()));
  EXPECT_EQ(groups[0].data() - text.data(), wanted[0].data() - text.data());
  for (size_t i = 0; i < groups.size(); ++i) {
    EXPECT_EQ(groups[i], std::string_view(wanted[i].data(), wanted[i].size())) << "group " << i;
  }
  return true;
}

TEST(SimpleRegexpTest, FindsTheMatchesAndGroupsOfRE2) {
  Generator generator(1);
  RE2::Options options;
  options.set_dot_nl(true);
  size_t compared = 0;
  for (int round = 0; round < 3000 && !HasFailure(); ++round) {
    const std::string pattern = generator.pattern();
    const RE2 full(pattern, options);
    ASSERT_TRUE(full.ok()) << pattern;
    const std::optional<SimpleRegexp> simple = SimpleRegexp::compile(pattern);
    for (int i = 0; simple && i < 20; ++i) {
      const std::string before = i % 2 == 0 ? "" : generator.text(2);
      compared += expect_same_match(*simple, full, before + generator.text(10), before.size()) ? 1 : 0;
    }
  }
  EXPECT_GT(compared, 10'000U);
}

TEST(TextSearchTest, FlagsTheStringsInWhichFindSucceeds) {
  Generator generator(2);
  for (int round = 0; round < 500; ++round) {
    StringBuilder builder;
    Buffer<uint32_t> shuffled;
    const size_t rows = 1 + generator.below(100);
    for (size_t row = 0; row < rows; ++row) {
      builder.push(generator.text(round % 2 == 0 ? 5 : 80));
      shuffled.push_back(static_cast<uint32_t>(generator.below(rows)));
    }
    const Vector adjacent = builder.finish();
    const std::string needle = generator.text(5);
    for (const Vector& strings : {adjacent, adjacent.take(shuffled).flatten()}) {
      const Buffer<uint8_t> flags = flag_containing(strings, needle);
      for (size_t row = 0; row < rows; ++row) {
        const std::string_view text = strings.values<std::string_view>()[row];
        ASSERT_EQ(find_text(text, needle), text.find(needle)) << "'" << needle << "' in '" << text << "'";
        ASSERT_EQ(flags[row] != 0, text.contains(needle)) << "'" << needle << "' in '" << text << "'";
      }
    }
  }
}

}  // namespace
}  // namespace stoa
