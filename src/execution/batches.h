#pragma once

#include "execution/waves.h"
#include "stoa/columns/runs.h"

// For steps that need all their rows at once.
namespace stoa {

/// The batches of `input`, in order.
[[nodiscard]] std::vector<Batch> read_all(Source input, const Resources& resources);

/// Those of `batch` at these places.
[[nodiscard]] std::vector<Vector> columns_at(const Batch& batch, std::span<const size_t> places);

/// `batch` in pieces of the usual size.
[[nodiscard]] std::vector<Batch> in_pieces(const Batch& batch);

}  // namespace stoa
