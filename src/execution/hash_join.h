#pragma once

#include <optional>

#include "execution/join_index.h"
#include "stoa/base/query_control.h"
#include "stoa/columns/batch_source.h"
#include "stoa/functions/evaluator.h"

namespace stoa {

/// A join step with the types of its inputs. All must outlive what is made from it.
struct JoinSpec {
  const step::Join& step;
  const Schema& left;
  const Schema& right;
};

/// Computes the keys of `step`, and then any value for ASOF, on one side of it.
[[nodiscard]] Evaluator key_evaluator(const step::Join& step, ExpressionPtr step::Join::Key::* side);

/// A join whose right input is in memory. Thread-safe.
class HashJoin {
 public:
  HashJoin(const JoinSpec& spec, std::vector<Batch> right, QueryControl& control);

  /// The keys of the right rows, as key_evaluator gives them.
  [[nodiscard]] const Batch& right_keys() const { return right_keys_; }

  /// How many pairs a left row that matches gives, on average.
  [[nodiscard]] size_t fan_out() const;

  /// Passes on what the rows of `left` give, in their order.
  void probe(const Batch& left, const BatchConsumer& consume);

  /// Requires: all probes have ended.
  [[nodiscard]] Batch unmatched_right() const;

 private:
  /// Rows that go together. An unmatched left row goes with the right row of defaults.
  struct Pairs {
    Buffer<uint32_t> left;
    Buffer<uint32_t> right;
  };
  class Pairing;

  void hold(Batch right);
  void pick_matches(const Batch& keys, std::span<uint32_t> numbers) const;
  void emit_single(const Batch& left, Buffer<uint32_t> matches, const BatchConsumer& consume);
  [[nodiscard]] bool is_first_use(uint32_t row);
  [[nodiscard]] Vector paired_column(size_t column, const Batch& left, const Pairs& pairs) const;

  JoinSpec spec_;
  QueryControl& control_;
  Evaluator left_keys_;
  std::vector<std::pair<Evaluator, std::vector<size_t>>> conditions_;

  /// The right rows, then one of defaults if the join needs it. Strings are coded, to stay so in the output.
  std::vector<Vector> right_;
  uint32_t right_rows_ = 0;
  Batch right_keys_;
  std::optional<JoinIndex> index_;

  /// For each right row, whether it was matched.
  Buffer<uint8_t> matched_;
};

}  // namespace stoa
