#pragma once

#include "functions/call.h"
#include "stoa/functions/lambda.h"

// The two calls that run a lambda. The other higher-order functions work on what the first gives.
namespace stoa {

/// The array of what `lambda` gives for the elements of the arguments of `call`, which are arrays or maps.
[[nodiscard]] Binding bind_mapping(Call& call, const Lambda& lambda);

/// arrayFold, whose arguments are arrays and then the first value of the accumulator.
[[nodiscard]] Binding bind_folding(Call& call, const Lambda& lambda);

/// For each element of the rows from `begin` up to `end` of a flat array, its row.
[[nodiscard]] Buffer<uint32_t> rows_of_elements(const Vector& array, size_t begin, size_t end);

}  // namespace stoa
