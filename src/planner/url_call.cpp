#include "stoa/planner/url_call.h"

#include <re2/re2.h>

#include <array>
#include <ranges>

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

UrlCall UrlCall::of(const sql::TableFunction& function, const TextReader& text_of) {
  UrlCall call;
  const std::array texts = {&call.address, &call.format, &call.structure, &call.compression};
  size_t count = 0;
  for (const sql::ExprPtr& argument : function.arguments) {
    const sql::Function* headers = argument->as_call("headers");
    if (headers == nullptr) {
      if (count++ < texts.size()) *texts[count - 1] = text_of(argument);
      continue;
    }
    for (const sql::ExprPtr& header : headers->arguments) {
      const sql::Function* pair = header->as_call("equals");
      if (pair == nullptr || pair->arguments.size() != 2) {
        throw Error(ErrorCode::bad_arguments, "Headers are given as in headers('Accept' = 'text/csv')");
      }
      call.headers.push_back({text_of(pair->arguments[0]), text_of(pair->arguments[1])});
    }
  }
  if (count == 0 || count > texts.size()) {
    throw Error(ErrorCode::number_of_arguments_doesnt_match,
                "Table function url takes 1 to 4 arguments and headers, not {}", count);
  }
  return call;
}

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
