#include "engine/view_query.h"

#include <algorithm>

#include "stoa/base/text.h"
#include "stoa/catalog/materialized_view.h"
#include "stoa/planner/input.h"

namespace stoa {
namespace {

/// A column of `table` in terms of its stored ones.
ExpressionPtr stored_value_of(const TableColumn& column, const Table& table, const BindContext& context) {
  if (column.stored_at) return table.layout->column(*column.stored_at);
  if (!column.default_expr) return make_constant(Value::default_of(column.type), column.type);
  const ExpressionPtr value =
      rewrite(bind_expression(*column.default_expr, full_schema(table), context), [&](const ExpressionPtr& node) {
        return node->kind == Expression::Kind::column ? stored_value_of(table.columns[node->column], table, context)
                                                      : nullptr;
      });
  return make_conversion(value, column.type, Conversion::cast, context);
}

/// Whether `goal` is `start`, or follows from it by steps of `next`.
bool reaches(const EntryKey& start, const EntryKey& goal,
             const std::function<std::vector<EntryKey>(const EntryKey&)>& next) {
  std::set<EntryKey> seen{start};
  for (std::vector<EntryKey> left{start}; !left.empty();) {
    const EntryKey name = std::move(left.back());
    left.pop_back();
    for (EntryKey& other : next(name)) {
      if (seen.insert(other).second) left.push_back(std::move(other));
    }
  }
  return seen.contains(goal);
}

void check_no_cycle(const NamedTable& view, const CatalogView& catalog) {
  const auto definition_of = [&](const EntryKey& name) {
    const TablePtr table = name == view.name ? view.table : catalog.find_table(name);
    return table ? table->materialized : nullptr;
  };
  const auto fed_by = [&](const EntryKey& name) {
    std::vector<EntryKey> names;
    if (const auto definition = definition_of(name); definition && definition->to) names.push_back(*definition->to);
    for (const NamedTable& follower : catalog.followers(name)) names.push_back(follower.name);
    return names;
  };
  const auto awaited_by = [&](const EntryKey& name) {
    std::vector<EntryKey> names;
    if (const auto definition = definition_of(name); definition && definition->refresh) {
      for (const sql::TableName& other : definition->refresh->written().depends_on)
        names.push_back({other.database, other.table});
    }
    return names;
  };
  if (const auto& source = view.table->materialized->source; source && reaches(view.name, *source, fed_by)) {
    throw Error(ErrorCode::too_deep_recursion, "The view {} would feed its own source {}", full_name(view.name),
                full_name(*source));
  }
  for (const EntryKey& awaited : awaited_by(view.name)) {
    if (!reaches(awaited, view.name, awaited_by)) continue;
    throw Error(ErrorCode::too_deep_recursion, "The view {} would wait for itself through {}", full_name(view.name),
                full_name(awaited));
  }
}

/// The place in `target.columns` of the column that a view's column of this name goes to, if there is one.
std::optional<size_t> target_column(const Table& target, std::string_view name) {
  const TableColumn* column = target.find_column(name);
  if (column == nullptr || !(column->is_ordinary() || column->default_kind == DefaultKind::ephemeral))
    return std::nullopt;
  return column - target.columns.data();
}

}  // namespace

Plan plan_block(std::vector<Batch> block, const Table& source, const Table& view, const BindContext& context) {
  step::Read read{.name = "inserted rows", .expected_rows = 0};
  for (const Batch& batch : block) read.expected_rows += batch.rows;
  read.open = [rows = std::make_shared<const std::vector<Batch>>(std::move(block))](QueryControl&) {
    return source_of(*rows);
  };
  Plan stored{.step = std::move(read), .schema = stored_schema(source)};

  // All columns of a plan are part of `*`, so it has the table's other ones only if the query names them.
  step::Project project;
  Schema schema;
  for (const TableColumn& column : source.columns) {
    if (!column.is_ordinary() && !view.materialized->names.contains(column.name)) continue;
    project.expressions.push_back(stored_value_of(column, source, context));
    schema.push_back({column.name, column.type});
  }
  if (schema == stored.schema) return stored;
  Plan plan{.step = std::move(project), .schema = std::move(schema)};
  plan.inputs.push_back(std::move(stored));
  return plan;
}

ViewRows match_target(Plan plan, const Table& target, const BindContext& context) {
  std::vector<size_t> columns;
  Schema kept;
  for (const Field& field : plan.schema) {
    const std::optional<size_t> column = target_column(target, field.name);
    if (!column || std::ranges::count(columns, *column) > 0) continue;
    columns.push_back(*column);
    kept.push_back(field);
  }
  return {conform(std::move(plan), kept, Conversion::cast, context), std::move(columns)};
}

void check_target(const Schema& schema, const Table& target, const BindContext& context) {
  for (const Field& field : schema) {
    const std::optional<size_t> column = target_column(target, field.name);
    if (!column) {
      throw Error(ErrorCode::there_is_no_column, "The query gives the column {}, which the view's target cannot take",
                  quoted_name(field.name))
          .with_hint("Columns go by their names: use AS.");
    }
    try {
      std::ignore =
          make_conversion(make_column(0, field.type), target.columns[*column].type, Conversion::store, context);
    } catch (const Error& error) {
      throw error.at("Column " + quoted_name(field.name));
    }
  }
}

Schema view_schema(const Table& view, StatementContext& context) {
  StatementContext inner(context, view);
  return plan_query(*view.materialized->query, inner.plan_context()).schema;
}

void check_view(const NamedTable& view, const Schema& schema, StatementContext& context) {
  check_no_cycle(view, context.view());
  if (context.settings().flag("allow_materialized_view_with_bad_select")) return;
  check_target(schema, *path_to_rows(view, context.view()).back().table, context.bind());
}

}  // namespace stoa
