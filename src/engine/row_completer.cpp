#include "engine/row_completer.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "stoa/base/text.h"
#include "stoa/catalog/table_definition.h"
#include "stoa/columns/selection.h"
#include "stoa/sql/printer.h"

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

RowCompleter::RowCompleter(const Table& table, std::vector<GivenColumn> given, const PlanContext& statement)
    : table_(table), given_(std::move(given)), input_(input_evaluator(given_)) {
  find_siblings();
  const auto has_default = [](const TableColumn& column) { return column.default_expr != nullptr; };
  if (table.constraints.empty() && std::ranges::none_of(table.columns, has_default)) return;
  const Schema schema = full_schema(table);
  const BindContext& bind = statement.bind;
  const BindContext context{bind.settings, *table.zone, bind.database, bind.now_ns, bind.lookup_tables, bind.user};
  std::vector<bool> planned(schema.size());
  for (size_t i = 0; i < schema.size(); ++i) {
    if (table.columns[i].stored_at) add_step(i, schema, context, planned);
  }
  for (const sql::ConstraintDefinition& constraint : table.constraints) {
    if (constraint.assumed) continue;
    const ExpressionPtr condition = bind_expression(*constraint.expr, schema, context, &statement.environment);
    for (const size_t column : used_columns(*condition)) add_step(column, schema, context, planned);
    checks_.push_back({&constraint, Evaluator({make_conversion(condition, Type(TypeId::boolean).with_nullable(),
                                                               Conversion::cast, context)})});
  }
}

void RowCompleter::find_siblings() {
  std::map<std::string_view, size_t> models;
  for (const bool left_out : {false, true}) {
    for (size_t i = 0; i < table_.columns.size(); ++i) {
      const TableColumn& column = table_.columns[i];
      const size_t dot = column.name.find('.');
      if (dot == std::string::npos || column.type.id() != TypeId::array || !column.stored_at) continue;
      if (left_out != (!column.default_expr && std::ranges::count(given_, i, &GivenColumn::column) == 0)) continue;
      const auto [model, is_first] = models.try_emplace(std::string_view(column.name).substr(0, dot), i);
      if (!is_first) siblings_.push_back({i, model->second, left_out});
    }
  }
}

void RowCompleter::match_siblings(Batch& all) const {
  for (const Sibling& sibling : siblings_) {
    const Vector model = all.columns[sibling.model].flatten();
    Vector& column = all.columns[sibling.column];
    if (sibling.is_left_out) {
      const Type& element = table_.columns[sibling.column].type.element();
      column = Vector::array(Buffer<uint32_t>(model.offsets()),
                             Vector::constant(element, Value::default_of(element), model.elements().size()));
    } else if (!std::ranges::equal(model.offsets(), column.flatten().offsets())) {
      throw Error(ErrorCode::sizes_of_arrays_dont_match, "The arrays {} and {} of a nested column have different sizes",
                  quoted_name(table_.columns[sibling.model].name), quoted_name(table_.columns[sibling.column].name));
    }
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

Batch RowCompleter::convert(const Batch& input) const {
  try {
    return input_.evaluate(input);
  } catch (const Error&) {
    // The columns are converted together, so the one at fault is found by trying each alone.
    for (const GivenColumn& given : given_) std::ignore = compute(given.column, Evaluator({given.value}), input);
    throw;
  }
}

Vector RowCompleter::compute(size_t column, const Evaluator& value, const Batch& rows) const {
  try {
    return value.evaluate(rows).columns.front();
  } catch (const Error& error) {
    throw error.at("Column " + quoted_name(table_.columns[column].name));
  }
}

Batch RowCompleter::complete(const Batch& input) const {
  const Batch given = convert(input);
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
      column = compute(step.column, step.value, all);
    } else if (omitted.count() > 0) {
      column = overlay(column, omitted, compute(step.column, step.value, all.filter(omitted)));
    }
  }

  match_siblings(all);
  for (const auto& [constraint, condition] : checks_) {
    if (Selection::where(condition.evaluate(all).columns.front()).is_all()) continue;
    throw Error(ErrorCode::violated_constraint, "A row violates the constraint {}: {}", quoted_name(constraint->name),
                sql::to_sql(*constraint->expr));
  }

  Batch stored{.rows = all.rows};
  for (size_t i = 0; i < all.columns.size(); ++i) {
    if (table_.columns[i].stored_at) stored.columns.push_back(std::move(all.columns[i]));
  }
  return stored;
}

}  // namespace stoa
