#pragma once

#include <utility>

#include "stoa/columns/batch_source.h"

namespace stoa {

/// A morsel that runs `morsel` and calls `step(batch, consume)` for each of its batches, on the same thread.
/// Empty if `morsel` is, so that the end of an input is passed on.
template <typename Step>
[[nodiscard]] Morsel wrap_morsel(Morsel morsel, Step step) {
  if (!morsel) return {};
  return [inner = std::move(morsel), step = std::move(step)](const BatchConsumer& consume) mutable {
    inner([&](Batch&& batch) { step(std::move(batch), consume); });
  };
}

}  // namespace stoa
