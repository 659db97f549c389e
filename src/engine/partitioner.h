#pragma once

#include <vector>

#include "stoa/catalog/table.h"
#include "stoa/functions/evaluator.h"
#include "stoa/storage/snapshot.h"

namespace stoa {

/// Tells which partition of a table a row belongs to. Thread-safe.
class Partitioner {
 public:
  /// Rows of one partition.
  struct Share {
    std::string id;
    Value key;
    Batch rows;
  };

  /// `table` and `settings` outlive it.
  Partitioner(const Table& table, const Settings& settings);

  /// The type of a key: a tuple of the partition key's members.
  [[nodiscard]] const Type& key_type() const { return key_type_; }

  /// Splits rows that have the layout's columns, and keeps their order.
  [[nodiscard]] std::vector<Share> split(const Batch& batch) const;

  /// The ids are stored, so they can never change.
  [[nodiscard]] std::string id_of(const Value& key) const;
  [[nodiscard]] std::string label_of(const Value& key) const;

  /// Throws if one block of an insert may not have this many partitions.
  void check_count(size_t partitions) const;

 private:
  BindContext context_;
  Type key_type_;
  Evaluator key_;
};

}  // namespace stoa
