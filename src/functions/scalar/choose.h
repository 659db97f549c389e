#pragma once

#include "stoa/columns/vector.h"

namespace stoa {

/// The rows of `yes` where `condition` is neither 0 nor NULL, and else those of `no`. All may have any shape.
[[nodiscard]] Vector choose(const Vector& condition, const Vector& yes, const Vector& no);

}  // namespace stoa
