#pragma once

#include <functional>
#include <memory>

#include "execution/waves.h"
#include "stoa/columns/sort_bound.h"

// The steps of a plan as sources. The step, and the schema of its input, must outlive the result.
namespace stoa {

[[nodiscard]] Source filter(Source input, const step::Filter& step);
[[nodiscard]] Source project(Source input, const step::Project& step);
[[nodiscard]] Source limit(Source input, const step::Limit& step, const Resources& resources);
[[nodiscard]] Source distinct(Source input, const Schema& schema, const step::Distinct& step,
                              const Resources& resources);
[[nodiscard]] Source limit_by(Source input, const Schema& schema, const step::LimitBy& step,
                              const Resources& resources);
[[nodiscard]] Source array_join(Source input, const Schema& schema, const step::ArrayJoin& step, bool any_order,
                                const Resources& resources);
[[nodiscard]] Source tally(Source input, const step::Tally& step);

[[nodiscard]] Source fold(Source input, const step::Fold& step, const Resources& resources);

/// Reads all of `others` before it returns.
[[nodiscard]] Source intersect(Source input, Source others, const Schema& schema, const step::Intersect& step,
                               const Resources& resources);

/// Each input is opened when its turn comes.
[[nodiscard]] Source concatenate(std::vector<std::function<Source()>> inputs);

// These read all their input before they return.

[[nodiscard]] Source slice(Source input, const step::Slice& step, const Resources& resources);
[[nodiscard]] Source fill(Source input, const Schema& schema, const step::Fill& step, const Resources& resources);

/// `schema` is that of the result.
[[nodiscard]] Source window(Source input, const Schema& schema, const step::Window& step, const Resources& resources);

/// `bound` may be null. It is kept up to date for the first key, for the input to skip rows by.
[[nodiscard]] Source sort(Source input, const step::Sort& step, SortBound* bound, const Resources& resources);

/// The input is read by `readers`, and the groups are put together by all the workers of `resources`.
[[nodiscard]] Source aggregate(Source input, const step::Aggregate& step, Workers readers, const Resources& resources);

}  // namespace stoa
