#include <fmt/format.h>

#include <cmath>

#include "planner/binder.h"

namespace stoa {

// A sample is a share of the range of the table's sampling key, so the same rows are in it each time.
void apply_sample(Relation& relation, const sql::TableExpr& table, const Scope& scope) {
  if (!relation.sample_key) {
    throw scope.locate({ErrorCode::bad_arguments, "SAMPLE needs a table with SAMPLE BY"}, table.offset);
  }
  const auto number = [&](const sql::ExprPtr& expr) {
    return expr ? bind_constant(*expr, scope, "The size of a sample", ErrorCode::bad_arguments)->value.as<long double>()
                : 0;
  };
  long double share = number(table.sample);
  const long double offset = number(table.sample_offset);
  if (!(share >= 0 && offset >= 0 && offset < 1)) {
    throw scope.locate(
        {ErrorCode::argument_out_of_bound, "SAMPLE takes a share or a number of rows, and an OFFSET below 1"},
        table.offset);
  }
  if (share > 1) {
    long double rows = 1;
    const Plan* scan = &relation.plan;
    while (!scan->inputs.empty()) scan = &scan->input();
    for (const PartPtr& part : scan->as<step::Scan>()->request.parts) rows += part->live_rows();
    share /= rows;
  }
  if (share == 0) return;
  for (SourceColumn& column : relation.columns) {
    if (!column.is_virtual || column.name != "_sample_factor") continue;
    column.computed =
        sql::make_literal(sql::Literal::Kind::floating, fmt::to_string(static_cast<double>(1 / std::min(share, 1.0L))));
  }

  const ExpressionPtr key = QueryBinder(relation, scope).bind(*relation.sample_key);
  const long double values = std::ldexp(1.0L, static_cast<int>(8 * byte_width(key->type.physical())));
  for (const auto& [comparison, bound] : {std::pair("greaterOrEquals", offset), std::pair("less", offset + share)}) {
    if (bound <= 0 || bound >= 1) continue;
    const ExpressionPtr limit = make_constant(static_cast<uint64_t>(bound * values), key->type);
    relation.plan = add_step(std::move(relation.plan), step::Filter{make_call(comparison, {key, limit}, scope.bind)});
  }
}

}  // namespace stoa
