#include "stoa/base/error.h"

#include <algorithm>
#include <cctype>
#include <new>
#include <numeric>
#include <vector>

#include "stoa/base/text.h"

namespace stoa {
namespace {

/// Insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> before(b.size() + 1);
  std::vector<size_t> previous(b.size() + 1);
  std::vector<size_t> current(b.size() + 1);
  std::iota(previous.begin(), previous.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    current[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      current[j] = std::min({previous[j] + 1, current[j - 1] + 1, previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        current[j] = std::min(current[j], before[j - 2] + 1);
      }
    }
    before.swap(previous);
    previous.swap(current);
  }
  return previous[b.size()];
}

}  // namespace

std::string error_name(ErrorCode code) {
  switch (code) {
#define STOA_CASE(name, number) \
  case ErrorCode::name:         \
    return to_upper(#name);
    STOA_ERROR_CODES(STOA_CASE)
#undef STOA_CASE
  }
  return "UNKNOWN_EXCEPTION";
}

Error Error::with_hint(std::string_view hint) const {
  if (hint.empty()) return *this;
  return {code_, "{}{} {}", message_, message_.ends_with('.') || message_.ends_with('?') ? "" : ".", hint};
}

Error Error::at(std::string_view place) const { return {code_, "{}: {}", place, message_}; }

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {ErrorCode::memory_limit_exceeded, "The server is out of memory"};
  } catch (const std::exception& error) {
    return {ErrorCode::std_exception, "{}", error.what()};
  } catch (...) {
    return {ErrorCode::unknown_exception, "Unknown exception"};
  }
}

std::optional<std::string> nearest_name(std::string_view name, std::span<const std::string> candidates) {
  constexpr size_t longest_name = 256;  // Keeps the quadratic distance cheap.
  if (name.size() > longest_name) return std::nullopt;
  const std::string wanted = to_lower(name);
  std::optional<std::string> best;
  size_t limit = ((name.size() + 2) / 3) + 1;
  for (const std::string& candidate : candidates) {
    if (candidate.size() >= name.size() + limit || name.size() >= candidate.size() + limit) continue;
    const size_t distance = edit_distance(wanted, to_lower(candidate));
    if (distance < limit && distance < name.size()) {
      limit = distance;
      best = candidate;
    }
  }
  return best;
}

std::string suggestion(std::string_view name, std::span<const std::string> candidates) {
  const std::optional<std::string> nearest = nearest_name(name, candidates);
  return nearest ? fmt::format("Maybe you meant `{}`?", *nearest) : "";
}

void fail_invariant(const char* condition, std::source_location where) {
  const std::string_view file = where.file_name();
  throw Error(ErrorCode::logical_error, "Internal error at {}:{}: expected {}", file.substr(file.rfind('/') + 1),
              where.line(), condition);
}

}  // namespace stoa
