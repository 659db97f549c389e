#pragma once

#include <string>
#include <vector>

#include "stoa/functions/aggregate.h"

// What a row group holds besides its columns, all of which is computed from them. It is stored under a signature of
// its definition, so what a part has for an older definition is not found, and never misread.
namespace stoa {

struct PartLayout;

/// Tells of each granule whether it may have rows that meet a condition.
struct SkipIndex {
  enum class Kind : uint8_t {
    minmax,
    set,
    values,  ///< A Bloom filter of values, or of the elements of arrays.
    tokens,  ///< One of the words in strings.
    ngrams,  ///< One of their runs of `size` bytes.
  };

  std::string name;

  /// As it was declared, such as bloom_filter.
  std::string type;
  Kind kind = Kind::minmax;

  /// They read the layout's columns.
  std::vector<ExpressionPtr> expressions;

  /// The length of an n-gram, or the most values of a set.
  size_t size = 0;
  double false_positive_rate = 0.01;
  uint64_t signature = 0;
};

/// A row group's rows again, in another order or aggregated.
struct Projection {
  /// One aggregate in its three forms. The first two read the table's columns, and the last a column of states.
  struct Aggregate {
    AggregateCall whole;
    AggregateCall state;
    AggregateCall merge;
  };

  std::string name;
  bool aggregates = false;

  /// What it is sorted or grouped by, on the table's columns.
  std::vector<ExpressionPtr> keys;
  std::vector<Aggregate> functions;

  /// The places of the table's columns that it reads, rising.
  std::vector<size_t> inputs;

  /// Its own rows: those columns under their own ids, or else the keys and then the states.
  std::shared_ptr<const PartLayout> layout;
  uint64_t signature = 0;
};

/// Differs between `kind`s, and between expressions that differ in their columns' ids or in any type.
[[nodiscard]] uint64_t signature_of(std::string_view kind, std::span<const ExpressionPtr> expressions,
                                    const PartLayout& layout);

}  // namespace stoa
