#include "stoa/planner/s3_call.h"

#include <re2/re2.h>

#include <deque>
#include <ranges>

#include "stoa/base/text.h"
#include "stoa/planner/path_pattern.h"

namespace stoa {
namespace {

bool names_format(const std::string& text) try {
  if (text != "auto") std::ignore = Format::named(text);
  return true;
} catch (const Error& error) {
  return error.code() != ErrorCode::unknown_format;
}

/// `*` and `?` stop at a slash, and `**` does not.
std::string wildcards_as_regexp(std::string_view pattern) {
  std::string regexp;
  while (!pattern.empty()) {
    const size_t stars = std::min(pattern.find_first_not_of('*'), pattern.size());
    if (stars > 1 && pattern.substr(stars).starts_with('/')) {
      regexp += "(?:.*/)?";
      pattern.remove_prefix(1);
    } else {
      regexp += stars > 1           ? ".*"
                : stars == 1        ? "[^/]*"
                : pattern[0] == '?' ? "[^/]"
                                    : RE2::QuoteMeta(std::string(1, pattern[0]));
    }
    pattern.remove_prefix(std::max<size_t>(stars, 1));
  }
  return regexp;
}

}  // namespace

S3Call S3Call::of(const sql::TableFunction& function, const TextReader& text_of) {
  std::deque<std::string> texts(std::from_range, function.arguments | std::views::transform(text_of));
  const auto take = [&] {
    std::string first = std::move(texts.front());
    texts.pop_front();
    return first;
  };
  if (texts.empty()) throw Error(ErrorCode::number_of_arguments_doesnt_match, "{} needs an address", function.name);
  S3Call call{.address = take()};
  if (!texts.empty() && equals_ignoring_case(texts[0], "NOSIGN")) {
    take();
    call.credentials.emplace();
  } else if (texts.size() >= 2 && !names_format(texts[0])) {
    call.credentials = {take(), take()};
    if (!texts.empty() && !names_format(texts[0])) call.credentials->session_token = take();
  }
  for (std::string* text : {&call.format, &call.structure, &call.compression}) {
    if (!texts.empty()) *text = take();
  }
  if (!texts.empty())
    throw Error(ErrorCode::number_of_arguments_doesnt_match, "{} has too many arguments", function.name);
  return call;
}

std::vector<S3Object> matching_objects(const S3Bucket& bucket) {
  const std::string& key = bucket.key();
  if (!is_pattern(key)) {
    if (std::optional<S3Object> object = bucket.find(key)) return {std::move(*object)};
    throw Error(ErrorCode::s3_error, "The bucket {} is missing, or has no object {}", bucket.name(), quoted_text(key));
  }
  std::string regexp;
  for (const std::string& pattern : without_braces(key))
    regexp += (regexp.empty() ? "(?s)" : "|") + wildcards_as_regexp(pattern);
  const RE2 matcher(regexp, RE2::Quiet);
  if (!matcher.ok())
    throw Error(ErrorCode::cannot_compile_regexp, "The pattern {} cannot be used: {}", quoted_text(key),
                matcher.error());
  std::vector<S3Object> objects = bucket.list(std::string(fixed_start(key)));
  std::erase_if(objects, [&](const S3Object& object) { return !RE2::FullMatch(object.key, matcher); });
  return objects;
}

}  // namespace stoa
