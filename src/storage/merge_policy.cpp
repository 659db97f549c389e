#include "storage/merge_policy.h"

#include <algorithm>
#include <limits>

namespace stoa {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

constexpr uint64_t small_lane_bytes = 8 << 20;
constexpr uint64_t max_merge_bytes = 64ULL << 30;
constexpr uint64_t max_memory_part_bytes = 2 << 20;

/// Below this size the better encoding is not worth a rewrite of its own.
constexpr uint64_t worth_recoding_bytes = 1 << 20;

/// What any merge costs besides its bytes. It makes wide merges of tiny parts win over narrow ones.
constexpr uint64_t merge_overhead_bytes = 1 << 20;

/// How many times the rows of its largest input a merge must give.
constexpr uint64_t fresh_growth = 5;
constexpr uint64_t settled_growth = 2;

constexpr milliseconds settling_time = 10s;
constexpr milliseconds time_in_memory = 30s;
constexpr milliseconds time_before_recoding = 60s;

/// Large inserts closer together than this are one bulk load, which large merges let run until there are many parts.
constexpr milliseconds bulk_load_gap = 3s;
constexpr ptrdiff_t bulk_load_parts = 32;

/// Neighbouring parts, taken together.
struct Run {
  size_t first = 0;
  size_t count = 0;
  uint64_t rows = 0;
  uint64_t largest_rows = 0;
  uint64_t bytes = 0;
  bool in_memory = true;
  milliseconds youngest = milliseconds::max();

  void add(const MergeCandidate& part) {
    ++count;
    rows += part.rows;
    largest_rows = std::max(largest_rows, part.rows);
    bytes += part.bytes;
    in_memory = in_memory && part.in_memory;
    youngest = std::min(youngest, part.age);
  }

  [[nodiscard]] MergeLane lane() const { return bytes <= small_lane_bytes ? MergeLane::small : MergeLane::large; }
};

class Adviser {
 public:
  Adviser(std::span<const MergeCandidate> parts, MergeLane lane) : parts_(parts), lane_(lane) {}

  MergeAdvice advise() {
    if (lane_ == MergeLane::large && bulk_load_is_running()) return advice_;
    if (lane_ == MergeLane::small) advice_.merge = choose_flush();
    if (!advice_.merge) advice_.merge = choose_cheapest();
    if (!advice_.merge && lane_ == MergeLane::large) advice_.merge = choose_recoding();
    return advice_;
  }

 private:
  /// If it has not, notes when it will have.
  bool has_reached(milliseconds age, milliseconds needed) {
    if (age >= needed) return true;
    advice_.ask_again_in = std::min(advice_.ask_again_in.value_or(milliseconds::max()), needed - age);
    return false;
  }

  bool bulk_load_is_running() {
    const auto is_waiting = [](const MergeCandidate& part) { return !part.in_memory && !part.busy; };
    if (std::ranges::count_if(parts_, is_waiting) >= bulk_load_parts) return false;
    return std::ranges::any_of(parts_, [&](const MergeCandidate& part) {
      return part.level == 0 && is_waiting(part) && !has_reached(part.age, bulk_load_gap);
    });
  }

  /// The first part that has been in memory long enough, and those in memory after it.
  std::optional<MergeChoice> choose_flush() {
    const auto can_flush = [&](size_t i) { return i < parts_.size() && parts_[i].in_memory && !parts_[i].busy; };
    for (size_t first = 0; first < parts_.size(); ++first) {
      if (!can_flush(first) || !has_reached(parts_[first].oldest_row_age, time_in_memory)) continue;
      size_t count = 1;
      while (count < max_merge_width && can_flush(first + count)) ++count;
      return MergeChoice{.first = first, .count = count};
    }
    return std::nullopt;
  }

  bool grows_enough(const Run& run) {
    return run.rows >= fresh_growth * run.largest_rows ||
           (run.rows >= settled_growth * run.largest_rows && has_reached(run.youngest, settling_time));
  }

  /// The run that writes the fewest bytes for each part that it does away with.
  std::optional<MergeChoice> choose_cheapest() {
    std::optional<Run> best;
    uint64_t best_cost = std::numeric_limits<uint64_t>::max();
    for (size_t first = 0; first < parts_.size(); ++first) {
      Run run{.first = first};
      for (const MergeCandidate& part : parts_.subspan(first, std::min(max_merge_width, parts_.size() - first))) {
        run.add(part);
        if (part.busy || run.bytes > max_merge_bytes) break;
        if (run.count == 1 || run.lane() != lane_ || !grows_enough(run)) continue;
        if (const uint64_t cost = (run.bytes + merge_overhead_bytes) / (run.count - 1); cost < best_cost) {
          best = run;
          best_cost = cost;
        }
      }
    }
    if (!best) return std::nullopt;
    if (!best->in_memory || best->bytes > max_memory_part_bytes) return MergeChoice{best->first, best->count};
    return MergeChoice{best->first, best->count, Effort::light, max_memory_part_bytes};
  }

  std::optional<MergeChoice> choose_recoding() {
    for (size_t i = 0; i < parts_.size(); ++i) {
      const MergeCandidate& part = parts_[i];
      const bool is_rough = part.effort == Effort::light && part.bytes >= worth_recoding_bytes;
      const bool is_hollow = 4 * part.deleted_rows >= part.rows;
      if ((is_rough || is_hollow) && !part.in_memory && !part.busy && has_reached(part.age, time_before_recoding)) {
        return MergeChoice{.first = i, .count = 1};
      }
    }
    return std::nullopt;
  }

  std::span<const MergeCandidate> parts_;
  MergeLane lane_;
  MergeAdvice advice_;
};

}  // namespace

MergeAdvice advise_merge(std::span<const MergeCandidate> parts, MergeLane lane) {
  return Adviser(parts, lane).advise();
}

}  // namespace stoa
