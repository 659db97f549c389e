#pragma once

#include "formats/parquet/chunk_reader.h"
#include "stoa/formats/format.h"

namespace stoa::parquet {

/// The field among `fields` that a dotted name such as `address.city` leads to, inside the lists on the way there.
[[nodiscard]] std::optional<Node> find_nested(std::span<const Node> fields, std::string_view name);

/// How a column of the file becomes a vector of the type that is asked for. Thread-safe.
class ColumnPlan {
 public:
  struct Leaf {
    const Node* node = nullptr;
    Type type;  ///< As it is decoded.
  };

  /// `column` and `options` must outlive the plan.
  ColumnPlan(const Node& column, const Type& type, const InputOptions& options);

  /// Those that are needed: at least one.
  [[nodiscard]] std::span<const Leaf> leaves() const { return leaves_; }

  /// `rows` has the same rows of each of leaves().
  [[nodiscard]] Vector assemble(std::span<const LeafRows> rows) const { return assemble(root_, rows); }

  /// False only if `chunks`, a row group, has no value of the column in any of `ranges`.
  [[nodiscard]] bool may_have(std::span<const ColumnChunk> chunks, std::span<const ValueRange> ranges) const;

 private:
  struct Step {
    const Node* node = nullptr;  ///< Null for a member of a tuple that the file lacks.
    Type read_as;
    Type type;
    size_t first_leaf = 0;
    std::vector<Step> children;
  };

  [[nodiscard]] Step plan(const Node& node, const Type& type);
  void plan_members(Step& step);
  [[nodiscard]] Vector assemble(const Step& step, std::span<const LeafRows> rows) const;
  [[nodiscard]] Vector assemble_tuple(const Step& step, std::span<const LeafRows> rows) const;
  [[nodiscard]] Vector convert(const Vector& values, const Type& from, const Type& to) const;
  [[nodiscard]] Vector convert_nullable(const Vector& values, const Type& from, const Type& to) const;

  const InputOptions* options_;
  std::vector<Leaf> leaves_;
  Step root_;
};

}  // namespace stoa::parquet
