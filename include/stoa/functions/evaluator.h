#pragma once

#include <memory>
#include <vector>

#include "stoa/functions/expression.h"

namespace stoa {

/// Computes expressions over batches, for one query. A common subexpression is computed once. What depends on a
/// single coded column is computed on its codes or once for each dictionary entry, by all calling threads together,
/// and remembered while the dictionary lives. Thread-safe, and cheap to construct.
class Evaluator {
 public:
  explicit Evaluator(std::vector<ExpressionPtr> expressions);
  Evaluator(Evaluator&&) noexcept;
  Evaluator& operator=(Evaluator&&) noexcept;
  ~Evaluator();

  /// A column, of any shape, for each expression. Looks only at the columns of `input` that the expressions use.
  [[nodiscard]] Batch evaluate(const Batch& input) const;

 private:
  class Program;
  std::unique_ptr<Program> program_;
};

}  // namespace stoa
