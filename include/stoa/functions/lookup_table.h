#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stoa/columns/vector.h"

namespace stoa {

/// What the rows of a LookupTable mean.
struct LookupShape {
  /// The keys, then the two ends of any range, then the attributes.
  Schema columns;

  /// For each column, what a missing key gives.
  std::vector<Value> defaults;
  size_t key_count = 1;
  bool has_range = false;

  /// The column that holds the key of each row's parent.
  std::optional<size_t> parent;
  bool last_duplicate_wins = false;

  /// Of ranges that overlap, the one that starts last is found instead of the one that starts first.
  bool latest_range_wins = false;
};

/// The rows of a dictionary, indexed by key. Immutable, and thread-safe.
class LookupTable {
 public:
  LookupTable(LookupShape shape, std::vector<Batch> rows);

  [[nodiscard]] const LookupShape& shape() const { return shape_; }
  [[nodiscard]] uint32_t size() const { return static_cast<uint32_t>(rows_.rows - 1); }
  [[nodiscard]] size_t byte_size() const;

  /// Flat. After its size() rows comes one more, which holds the default.
  [[nodiscard]] const Vector& column(size_t index) const { return rows_.columns[index]; }
  [[nodiscard]] Batch rows() const { return rows_.slice(0, size()); }

  /// The row of each key, or size() if it has none. `keys` have the types of the key's columns, and are followed by
  /// the points to look for if there is a range.
  [[nodiscard]] Buffer<uint32_t> find(std::span<const Vector> keys) const;

 private:
  /// Numbers of one integer key as uint64_t, and any other keys as strings.
  [[nodiscard]] Vector packed(std::span<const Vector> keys) const;

  /// Enters the first row of each key, and returns those rows.
  Buffer<uint32_t> build_index();

  template <typename Key>
  [[nodiscard]] size_t slot_of(const Key& key, std::span<const Key> own) const;

  void sort_ranges();
  [[nodiscard]] uint32_t find_range(uint32_t first, const Vector& points, size_t point) const;

  LookupShape shape_;
  Batch rows_;
  Vector keys_;

  /// Rows, by open addressing or, if the keys are small numbers, at their keys.
  Buffer<uint32_t> slots_;
  bool is_dense_ = false;

  // For ranges, which are sorted by key and start.
  Buffer<uint32_t> key_ends_;  ///< For a key's first row, the row after its last.
  Buffer<uint32_t> reaches_;   ///< Of the key's rows up to this one, that whose range ends last.
};

using LookupTablePtr = std::shared_ptr<const LookupTable>;

/// The dictionaries that a statement can read.
class LookupTables {
 public:
  virtual ~LookupTables() = default;

  /// Loads it if need be, and gives the same rows throughout the statement. `name` may begin with a database and a
  /// dot. Throws bad_arguments if there is no such dictionary.
  [[nodiscard]] virtual LookupTablePtr lookup_table(const std::string& name) = 0;
};

}  // namespace stoa
