#pragma once

#include <chrono>
#include <optional>
#include <span>

#include "stoa/encoding/effort.h"

// Which parts of a partition to merge. A merge must give at least twice the rows of its largest input, and more while
// its inputs are fresh, so a row is rewritten a logarithmic number of times: apart from that, once to leave memory
// and once for its final encoding. A part is also rewritten alone once a fifth of its rows are deleted.
namespace stoa {

/// Small merges have a thread to themselves, so that they never wait behind a large one.
enum class MergeLane : uint8_t { small, large };

/// The most parts that one merge reads.
inline constexpr size_t max_merge_width = 128;

struct MergeCandidate {
  uint64_t rows = 0;  ///< Those that are not deleted.
  uint64_t deleted_rows = 0;
  uint64_t bytes = 0;
  uint32_t level = 0;
  Effort effort = Effort::light;
  bool in_memory = false;

  /// Another merge is reading it.
  bool busy = false;

  /// Since it was written, and since the oldest of its rows was inserted.
  std::chrono::milliseconds age{};
  std::chrono::milliseconds oldest_row_age{};
};

struct MergeChoice {
  size_t first = 0;
  size_t count = 0;
  Effort effort = Effort::full;

  /// The result stays in memory if it takes no more than this.
  size_t memory_limit = 0;
};

struct MergeAdvice {
  std::optional<MergeChoice> merge;

  /// Without a merge: when time alone may change that.
  std::optional<std::chrono::milliseconds> ask_again_in;
};

/// `parts` are those of one partition, oldest first.
[[nodiscard]] MergeAdvice advise_merge(std::span<const MergeCandidate> parts, MergeLane lane);

}  // namespace stoa
