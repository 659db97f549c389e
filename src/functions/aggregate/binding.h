#pragma once

#include <vector>

#include "functions/call.h"
#include "stoa/functions/aggregate.h"

namespace stoa {

/// An aggregate call while it is being bound. The function that a binder returns gets the arguments of `call` in any
/// shape, but never a row that has a NULL or fails the condition, and never no rows.
struct AggregateBinding {
  Call call;
  Call parameters;

  /// The rows to take, as a UInt8 that is not Nullable; null for all.
  ExpressionPtr condition;
  bool distinct = false;

  /// Whether a combinator has to know if any row was taken, so that the binder must leave `condition` in place.
  bool notes_emptiness = false;

  /// Set by a binder whose function is to see the rows that have a NULL too.
  bool takes_nulls = false;

  /// With `distinct`: whether the result is the number of different rows, and how many of them matter to it.
  bool counts_distinct = false;
  size_t most_distinct = SIZE_MAX;

  /// The types of the arguments as the function gets them.
  [[nodiscard]] std::vector<Type> seen_types() const;

  /// Takes only the rows for which `also` is true as well.
  void require(ExpressionPtr also);
};

/// Binds the call as if it were of the function `name`, which has no combinators.
[[nodiscard]] AggregatePtr bind_as(std::string_view name, AggregateBinding& binding);

/// Rejects the argument `index` unless it is a UInt8 or a Bool.
void expect_condition(const Call& call, size_t index);

/// The parameter `index`, which must be a positive integer.
[[nodiscard]] size_t size_limit(const Call& parameters, size_t index);

using AggregateList = std::vector<AggregateDefinition>;

// One for each file in this folder.
void register_choices(AggregateList& list);
void register_bit_folds(AggregateList& list);
void register_bounded_arrays(AggregateList& list);
void register_event_sequences(AggregateList& list);
void register_frequencies(AggregateList& list);
void register_histogram(AggregateList& list);
void register_json_shapes(AggregateList& list);
void register_series(AggregateList& list);
void register_keyed_arrays(AggregateList& list);
void register_statistics(AggregateList& list);
void register_top_values(AggregateList& list);
void register_group_arrays(AggregateList& list);
void register_quantiles(AggregateList& list);
void register_sums(AggregateList& list);
void register_uniques(AggregateList& list);

}  // namespace stoa
