#pragma once

#include <optional>
#include <vector>

#include "stoa/functions/evaluator.h"
#include "stoa/planner/planner.h"

namespace stoa {

/// What an insert has of one column. The expressions read the insert's input.
struct GivenColumn {
  /// Its place in Table::columns.
  size_t column = 0;

  /// Of the column's type.
  ExpressionPtr value;

  /// True for the rows that take the column's default instead. Null if there are none.
  ExpressionPtr omitted;
};

/// Turns the input of an insert into rows of the table's layout, by computing what was not given, and checks them.
/// Thread-safe.
class RowCompleter {
 public:
  RowCompleter(const Table& table, std::vector<GivenColumn> given, const PlanContext& statement);

  [[nodiscard]] Batch complete(const Batch& input) const;

 private:
  /// Computes a column's expression, after the steps for the columns that it reads.
  struct Step {
    size_t column = 0;
    Evaluator value;

    /// Where the input has the marks of the rows to compute; without it, all are.
    std::optional<size_t> omitted_at;
  };

  void add_step(size_t column, const Schema& schema, const BindContext& context, std::vector<bool>& planned);

  struct Check {
    const sql::ConstraintDefinition* constraint;
    Evaluator condition;
  };

  /// Two arrays of one Nested column, which must have the same size in each row.
  struct Sibling {
    size_t column = 0;
    size_t model = 0;

    /// Whether it has no value or expression, and so takes its sizes from the model.
    bool is_left_out = false;
  };

  // These name the column in what they throw.
  [[nodiscard]] Batch convert(const Batch& input) const;
  [[nodiscard]] Vector compute(size_t column, const Evaluator& value, const Batch& rows) const;

  void find_siblings();
  void match_siblings(Batch& all) const;

  const Table& table_;
  std::vector<GivenColumn> given_;

  /// The values of `given_`, and then their marks.
  Evaluator input_;
  std::vector<Step> steps_;
  std::vector<Sibling> siblings_;
  std::vector<Check> checks_;
};

}  // namespace stoa
