#include "functions/aggregate/event_pattern.h"

#include <charconv>

#include "stoa/base/error.h"

namespace stoa {
namespace {

constexpr size_t no_match = SIZE_MAX;

bool skip(std::string_view& rest, std::string_view prefix) {
  const bool found = rest.starts_with(prefix);
  if (found) rest.remove_prefix(prefix.size());
  return found;
}

[[noreturn]] void fail_syntax(std::string_view wanted, std::string_view rest) {
  throw Error(ErrorCode::syntax_error, "Expected {} in the pattern of events at '{}'", wanted, rest);
}

/// Reads a number and the bracket after it.
uint64_t read_last_number(std::string_view& rest) {
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(rest.begin(), rest.end(), number);
  if (error != std::errc()) fail_syntax("a number", rest);
  rest = {end, rest.end()};
  if (!skip(rest, ")")) fail_syntax("')'", rest);
  return number;
}

}  // namespace

EventPattern::EventPattern(std::string_view text, size_t conditions) : steps_(1) {
  while (!text.empty()) {
    if (skip(text, ".*")) {
      steps_.emplace_back();
    } else if (skip(text, ".")) {
      steps_.push_back({.conditions = UINT32_MAX});
    } else if (skip(text, "(?t")) {
      steps_.push_back(read_gap(text));
    } else if (skip(text, "(?")) {
      const uint64_t number = read_last_number(text);
      if (number == 0 || number > conditions) {
        throw Error(ErrorCode::bad_arguments, "The pattern names condition {}, but there are {}", number, conditions);
      }
      steps_.push_back({.conditions = 1U << (number - 1)});
    } else {
      fail_syntax("'(?' or '.'", text);
    }
  }
}

EventPattern::Step EventPattern::read_gap(std::string_view& rest) {
  constexpr Step never{.least_gap = 1, .most_gap = 0};
  if (skip(rest, "<=")) return {.most_gap = read_last_number(rest)};
  if (skip(rest, ">=")) return {.least_gap = read_last_number(rest)};
  const bool is_less = skip(rest, "<");
  const bool is_greater = !is_less && skip(rest, ">");
  if (!is_less && !is_greater && !skip(rest, "==")) fail_syntax("a comparison", rest);
  const uint64_t gap = read_last_number(rest);
  if (is_less) return gap == 0 ? never : Step{.most_gap = gap - 1};
  if (is_greater) return gap == UINT64_MAX ? never : Step{.least_gap = gap + 1};
  return {.least_gap = gap, .most_gap = gap};
}

Buffer<size_t> EventPattern::match_ends(std::span<const Event> events) const {
  const size_t count = events.size();
  Buffer<size_t> ends(count + 1);  // Of the steps after the current one.
  for (size_t place = 0; place <= count; ++place) ends[place] = place;

  for (size_t index = steps_.size(); index-- > 0;) {
    const Step& step = steps_[index];
    const size_t look_back = index > 0 && steps_[index - 1].conditions != 0 ? 1 : 0;
    size_t next = 0;  // The first place, far enough in time, from which the rest matches. It never moves back.
    for (size_t place = 0; place < count; ++place) {
      if (step.conditions != 0) {
        ends[place] = (events[place].conditions & step.conditions) != 0 ? ends[place + 1] : no_match;
        continue;
      }
      const uint64_t start = events[place - std::min(place, look_back)].time;
      next = std::max(next, place);
      while (next < count && (ends[next] == no_match || events[next].time - start < step.least_gap)) ++next;
      const bool fits = next < count ? events[next].time - start <= step.most_gap : step.least_gap == 0;
      ends[place] = fits ? ends[next] : no_match;
    }
    if (step.conditions != 0 || step.least_gap > 0) ends[count] = no_match;
  }
  return ends;
}

bool EventPattern::occurs_in(std::span<const Event> events) const { return match_ends(events)[0] != no_match; }

uint64_t EventPattern::count_in(std::span<const Event> events) const {
  const Buffer<size_t> ends = match_ends(events);
  uint64_t count = 0;
  for (size_t place = 0; place < events.size() && ends[place] != no_match; place = std::max(ends[place], place + 1)) {
    ++count;
  }
  return count;
}

}  // namespace stoa
