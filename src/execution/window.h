#pragma once

#include "stoa/base/query_control.h"
#include "stoa/planner/plan.h"

namespace stoa {

/// Row i sees the rows from begins[i] up to ends[i]. Neither ever falls, and no end is before its begin.
struct Frames {
  Buffer<uint32_t> begins;
  Buffer<uint32_t> ends;
};

/// `rows`, which are whole partitions in order, with a column more for each function. `schema` is that of the result.
[[nodiscard]] Batch add_window_columns(Batch rows, const Schema& schema, const step::Window& step,
                                       QueryControl& control);

/// The aggregate of `function` over each frame. Takes linear time if its states are plain or the frames do not overlap.
[[nodiscard]] Vector aggregate_frames(const step::WindowFunction& function, std::span<const Vector> arguments,
                                      const Frames& frames, QueryControl& control);

}  // namespace stoa
