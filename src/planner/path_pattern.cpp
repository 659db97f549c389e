#include "stoa/planner/path_pattern.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <ranges>
#include <utility>

#include "stoa/base/error.h"

namespace stoa {
namespace {

constexpr size_t max_patterns = 10'000;

/// What `a,b` or `08..11` between braces stands for. A range is cut short once it is too long.
std::vector<std::string> alternatives(const std::string& list) {
  static const RE2 range(R"((\d{1,18})\.\.(\d{1,18}))");
  std::vector<std::string> words;
  if (std::string low, high; RE2::FullMatch(list, range, &low, &high)) {
    for (uint64_t i = std::stoull(low); i <= std::stoull(high) && words.size() <= max_patterns; ++i) {
      words.push_back(fmt::format("{:0{}}", i, low.size()));
    }
  } else {
    for (const auto word : std::views::split(list, ',')) words.emplace_back(word.begin(), word.end());
  }
  return words;
}

}  // namespace

std::vector<std::string> without_braces(std::string_view pattern) {
  std::vector<std::string> patterns(1);
  for (size_t open = 0, close = 0;
       (open = pattern.find('{')) < (close = pattern.find('}')) && close != std::string::npos;) {
    const std::vector<std::string> words = alternatives(std::string(pattern.substr(open + 1, close - open - 1)));
    if (patterns.size() * words.size() > max_patterns) {
      throw Error(ErrorCode::bad_arguments, "The braces of a path stand for more than {} names", max_patterns);
    }
    for (const std::string& head : std::exchange(patterns, {})) {
      for (const std::string& word : words) {
        patterns.push_back(fmt::format("{}{}{}", head, pattern.substr(0, open), word));
      }
    }
    pattern.remove_prefix(close + 1);
  }
  for (std::string& head : patterns) head += pattern;
  return patterns;
}

}  // namespace stoa
