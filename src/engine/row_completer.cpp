#include "engine/row_completer.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "stoa/catalog/table_definition.h"
#include "stoa/columns/selection.h"
#include "stoa/planner/planner.h"

namespace stoa {
namespace {

Evaluator input_evaluator(const std::vector<GivenColumn>& given) {
  std::vector<ExpressionPtr> expressions;
  for (const GivenColumn& column : given) expressions.push_back(column.value);
  for (const GivenColumn& column : given) {
    if (column.omitted) expressions.push_back(column.omitted);
  }
  return Evaluator(std::move(expressions));
}

/// `values` with its `chosen` rows replaced by `replacements`.
Vector overlay(const Vector& values, const Selection& chosen, const Vector& replacements) {
  Buffer<uint32_t> sources(values.size());
  std::iota(sources.begin(), sources.end(), 0);
  auto next = static_cast<uint32_t>(values.size());
  for (const uint32_t row : chosen.rows()) sources[row] = next++;
  return Vector::concat(std::array{values, replacements}).take(sources);
}

}  // namespace

RowCompleter::RowCompleter(const Table& table, std::vector<GivenColumn> given, const BindContext& statement)
    : table_(table), given_(std::move(given)), input_(input_evaluator(given_)) {
  if (std::ranges::none_of(table.columns, [](const TableColumn& column) { return column.default_expr != nullptr; })) {
    return;
  }
  const Schema schema = full_schema(table);
  const BindContext context{statement.settings, *table.zone, statement.database, statement.now_ns};
  std::vector<bool> planned(schema.size());
  for (size_t i = 0; i < schema.size(); ++i) {
    if (table.columns[i].stored_at) add_step(i, schema, context, planned);
  }
}

void RowCompleter::add_step(size_t column, const Schema& schema, const BindContext& context,
                            std::vector<bool>& planned) {
  const TableColumn& definition = table_.columns[column];
  if (planned[column] || !definition.default_expr) return;
  planned[column] = true;

  std::optional<size_t> omitted_at;
  if (const auto given = std::ranges::find(given_, column, &GivenColumn::column); given != given_.end()) {
    if (!given->omitted) return;
    const auto has_marks = [](const GivenColumn& earlier) { return earlier.omitted != nullptr; };
    omitted_at = given_.size() + static_cast<size_t>(std::count_if(given_.begin(), given, has_marks));
  }
  const ExpressionPtr value = make_conversion(bind_expression(*definition.default_expr, schema, context),
                                              definition.type, Conversion::cast, context);
  for (const size_t other : used_columns(*value)) add_step(other, schema, context, planned);
  steps_.push_back({column, Evaluator({value}), omitted_at});
}

Batch RowCompleter::complete(const Batch& input) const {
  const Batch given = input_.evaluate(input);
  Batch all{std::vector<Vector>(table_.columns.size()), input.rows};
  for (size_t i = 0; i < given_.size(); ++i) all.columns[given_[i].column] = given.columns[i];
  for (size_t i = 0; i < all.columns.size(); ++i) {
    const Type& type = table_.columns[i].type;
    if (all.columns[i].size() != all.rows) all.columns[i] = Vector::constant(type, Value::default_of(type), all.rows);
  }

  for (const Step& step : steps_) {
    Vector& column = all.columns[step.column];
    const Selection omitted =
        step.omitted_at ? Selection::where(given.columns[*step.omitted_at]) : Selection::all(all.rows);
    if (omitted.is_all()) {
      column = step.value.evaluate(all).columns.front();
    } else if (omitted.count() > 0) {
      column = overlay(column, omitted, step.value.evaluate(all.filter(omitted)).columns.front());
    }
  }

  Batch stored{.rows = all.rows};
  for (size_t i = 0; i < all.columns.size(); ++i) {
    if (table_.columns[i].stored_at) stored.columns.push_back(std::move(all.columns[i]));
  }
  return stored;
}

}  // namespace stoa
