#pragma once

#include "stoa/base/task_pool.h"
#include "stoa/storage/derived.h"
#include "storage/group_reader.h"
#include "storage/index_terms.h"

// The bytes of skip indexes. Each has a section for each of its expressions or, if it is a set, one for all.
namespace stoa {

/// `rows` are those of a row group, with the columns that the index reads.
[[nodiscard]] std::string encode_index(const SkipIndex& index, const Batch& rows, size_t granule_rows,
                                       const Workers& workers);

// These give nothing, or change nothing, if the row group is older than the index.

/// Those of the expression at `place` of a minmax index.
[[nodiscard]] std::optional<Zones> index_zones(const SkipIndex& index, size_t place, const GroupReader& group);

/// For each granule, an array of its distinct tuples of the expressions, which is empty if there are too many.
[[nodiscard]] std::optional<Vector> index_sets(const SkipIndex& index, const GroupReader& group);

/// Clears `bit` for each granule whose filter for the expression at `place` shows that it lacks what is `needed`.
void test_filters(const SkipIndex& index, size_t place, const NeededTerms& needed, const GroupReader& group,
                  uint8_t bit, std::span<uint8_t> granules);

}  // namespace stoa
