#pragma once

#include <deque>
#include <memory>

#include "execution/partial_groups.h"
#include "execution/spill.h"

namespace stoa {

/// What a Grouping computes.
struct GroupingSpec {
  std::vector<Type> key_types;
  std::vector<const AggregateFunction*> functions;
  std::vector<size_t> argument_counts;

  /// The rows of a group must reach its functions in the order in which they come.
  bool in_order = false;
};

/// Aggregates rows by key on several workers. Once its share of memory is spent it keeps the groups that it has and
/// sends further rows to disk; each spill partition is then finished by a Grouping of its own.
class Grouping {
 public:
  Grouping(GroupingSpec spec, const Resources& resources, size_t depth = 0);

  /// `rows` has the keys, then the arguments of each of `functions`, which names some of the spec's by their place.
  /// Thread-safe for distinct workers.
  void add(Batch rows, const std::vector<size_t>& functions, size_t worker);

  /// Ends the input. The result has the keys, then the results of all functions.
  [[nodiscard]] static Source finish(std::unique_ptr<Grouping> grouping);

 private:
  class Groups;
  class DenseResult;

  void consider_dense(std::span<const Vector> keys, size_t rows, PartialGroups& partial) const;
  void emit(GroupRows& rows, size_t begin, size_t end, const BatchConsumer& consume) const;

  [[nodiscard]] PartitionedRows& spilled_for(const std::vector<size_t>& functions);
  [[nodiscard]] std::vector<Vector> keys_of(const uint64_t* rows, size_t count) const;
  void prepare_spilled();
  [[nodiscard]] Source finish_spilled(size_t partition);

  GroupingSpec spec_;
  Resources resources_;
  size_t depth_;
  MemoryBudget budget_;
  KeyEncoder keys_;
  GroupLayout layout_;
  std::deque<PartialGroups> partials_;

  std::atomic<bool> spilling_ = false;
  std::mutex mutex_;

  /// In the order in which each list of functions first came.
  std::deque<std::pair<std::vector<size_t>, std::unique_ptr<PartitionedRows>>> spilled_;
};

}  // namespace stoa
