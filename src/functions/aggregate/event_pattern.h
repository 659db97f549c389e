#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "stoa/base/buffer.h"

namespace stoa {

struct Event {
  uint64_t time;
  uint32_t conditions;  ///< A bit for each that holds.

  auto operator<=>(const Event&) const = default;
};

/// A pattern of sequenceMatch. Matching does not backtrack: it takes one pass over the events for each step.
class EventPattern {
 public:
  /// Throws if `text` is not a pattern over so many conditions.
  EventPattern(std::string_view text, size_t conditions);

  // These require events in order of time.
  [[nodiscard]] bool occurs_in(std::span<const Event> events) const;
  [[nodiscard]] uint64_t count_in(std::span<const Event> events) const;

 private:
  /// Takes one event that has any of `conditions`. If there are none, it skips as few events as it can, up to one
  /// whose distance in time from the last one looked at is within the bounds.
  struct Step {
    uint32_t conditions = 0;
    uint64_t least_gap = 0;
    uint64_t most_gap = UINT64_MAX;
  };

  [[nodiscard]] static Step read_gap(std::string_view& rest);

  /// For each place, up to the one after the last event, where the first match from there on ends.
  [[nodiscard]] Buffer<size_t> match_ends(std::span<const Event> events) const;

  std::vector<Step> steps_;
};

}  // namespace stoa
