#pragma once

#include <optional>
#include <vector>

#include "stoa/storage/derived.h"

// The terms of a Bloom filter index: hashes of the values, words or n-grams that rows have or that a condition needs.
namespace stoa {

/// Adds those of `values`, which are scalars or arrays of them. Some may repeat.
void add_terms(const SkipIndex& index, const Vector& values, Buffer<uint64_t>& terms);

/// A row can meet a condition only if it has all the terms of one of these lists.
using NeededTerms = std::vector<std::vector<uint64_t>>;

/// What `condition`, which is no AND, OR or NOT, needs of the values of `indexed`. Nothing if that is not known.
[[nodiscard]] std::optional<NeededTerms> needed_terms(const SkipIndex& index, const Expression& indexed,
                                                      const Expression& condition);

}  // namespace stoa
