#include "planner/remote/shard_select.h"

#include <ranges>
#include <set>

#include "planner/remote/plan_halves.h"
#include "planner/remote/portable_select.h"
#include "planner/steps.h"
#include "stoa/base/bytes.h"
#include "stoa/base/time_zone.h"
#include "stoa/functions/evaluator.h"
#include "stoa/sql/printer.h"

namespace stoa {
namespace {

constexpr std::string_view shard_function = "_shard";

/// Changes whenever a plan of the same SELECT may be cut in another way.
constexpr uint8_t shard_select_version = 1;

std::string encoded(const ShardSelect& request) {
  std::string bytes;
  ByteWriter out(bytes);
  out.put(shard_select_version);
  for (const std::string* text : {&request.name.database, &request.name.table, &request.zone, &request.user})
    out.put_string(*text);
  out.put(request.now_ns);
  out.put(request.part == SelectPart::totals);
  out.put_varint(request.cut ? *request.cut + 1 : 0);
  out.put_varint(request.columns.size());
  for (const ShardColumn& column : request.columns) {
    out.put_string(column.field.name);
    out.put_string(column.field.type.name());
    out.put(column.in_asterisk);
    out.put(column.is_virtual);
  }
  for (const size_t place : request.wanted) out.put_varint(place);
  return bytes;
}

ShardSelect decoded_request(std::string_view bytes) {
  ByteReader in(bytes);
  if (in.get<uint8_t>() != shard_select_version) throw unsupported("A query from a server of another version");
  const auto text = [&] { return std::string(in.get_string()); };
  ShardSelect request{.name = {text(), text()},
                      .zone = text(),
                      .user = text(),
                      .now_ns = in.get<int64_t>(),
                      .part = in.get<bool>() ? SelectPart::totals : SelectPart::rows};
  if (const uint64_t cut = in.get_varint(); cut > 0) request.cut = cut - 1;
  for (uint64_t left = in.get_varint(); left > 0; --left) {
    request.columns.push_back({{text(), Type::parse(text())}, nullptr, in.get<bool>(), in.get<bool>()});
  }
  while (!in.at_end()) request.wanted.push_back(in.get_varint());
  return request;
}

/// Gives `table`, which has the columns of `request`, the names that `from` has for it.
Relation named_as(Relation table, const ShardSelect& request, const sql::TableExpr& from, const TableLimits& limits,
                  const Scope& scope) {
  if (!request.name.table.empty()) table.call_by(request.name, scope.bind);
  sql::TableExpr bare = from;
  bare.sample = nullptr;
  finish_relation(table, bare, limits, scope);
  return table;
}

/// The values that `conditions` leave a column, if they name them one by one.
std::optional<std::vector<Value>> possible_values(size_t column, std::span<const ExpressionPtr> conditions) {
  for (const ExpressionPtr& condition : conditions) {
    const ExpressionPtr* tested =
        condition->kind == Expression::Kind::call ? only_variable_argument(*condition) : nullptr;
    if (tested == nullptr || (*tested)->kind != Expression::Kind::column || (*tested)->column != column ||
        (*tested)->type.is_float())
      continue;
    const AcceptedRanges* accepted = condition->function->accepted_ranges();
    const auto is_point = [](const ValueRange& range) { return !range.low.is_null() && range.low == range.high; };
    if (accepted != nullptr && std::ranges::all_of(accepted->ranges, is_point)) {
      return accepted->ranges | std::views::transform(&ValueRange::low) | std::ranges::to<std::vector>();
    }
  }
  return std::nullopt;
}

/// The shards on which, by the sharding key, there can be rows that pass the filters at the bottom of `plan`.
std::set<size_t> shards_for(const Plan& plan, const RemoteTable& table, const Scope& scope) {
  constexpr size_t most_keys = 10'000;
  const std::set<size_t> all(std::from_range, std::views::iota(size_t{0}, table.cluster->shards.size()));
  if (!table.sharding_key || !scope.bind.settings.flag("optimize_skip_unused_shards")) return all;
  std::vector<ExpressionPtr> conditions;
  const Plan* below = &plan;
  for (; !below->inputs.empty(); below = &below->input()) {
    const auto* filter = below->as<step::Filter>();
    filter != nullptr ? conditions.append_range(split_conjunction(filter->condition)) : conditions.clear();
  }
  ExpressionPtr key;
  try {
    key = bind_sharding_key(*table.sharding_key, below->schema, {scope.bind, *scope.environment});
  } catch (const Error& error) {
    // The query does not mention a column of the key.
    if (error.code() == ErrorCode::unknown_identifier) return all;
    throw;
  }
  if (!key->is_deterministic) return all;
  std::vector<Batch> rows{{.columns = std::vector<Vector>(below->schema.size()), .rows = 1}};
  for (const size_t column : used_columns(*key)) {
    const std::optional<std::vector<Value>> values = possible_values(column, conditions);
    if (!values || values->size() * rows.size() > most_keys) return all;
    for (Batch& row : std::exchange(rows, {})) {
      for (const Value& value : *values) {
        row.columns[column] = Vector::constant(below->schema[column].type, value, 1);
        rows.push_back(row);
      }
    }
  }
  std::set<size_t> shards;
  const Evaluator evaluator({key});
  for (const Batch& row : rows)
    shards.insert(table.cluster->shard_of(evaluator.evaluate(row).columns[0].value(0).as<uint64_t>()));
  return shards;
}

/// Whether a policy, a filter of the session or a missing grant stands between the user and one of `columns`.
bool is_limited(const RemoteRead& read, std::span<const ShardColumn> columns, const Settings& settings) {
  const auto is_refused = [&](const ShardColumn& column) {
    return column.is_virtual ? column.field.name.starts_with("_part")
                             : read.limits.refusal(column.field.name).has_value();
  };
  return !read.limits.filters.empty() || settings.text("additional_table_filters") != "{}" ||
         (read.limits.refusal && std::ranges::any_of(columns, is_refused));
}

}  // namespace

std::string ShardSelect::text(sql::Select select, sql::QueryPtr rows) const {
  const sql::TableExpr written = select.from.value_or(sql::TableExpr());
  const sql::TableFunction call{
      std::string(shard_function),
      {sql::make_expr(sql::Subquery{std::move(rows)}), sql::make_literal(sql::Literal::Kind::string, encoded(*this))}};
  select.from = sql::TableExpr{.source = call, .alias = written.alias, .column_aliases = written.column_aliases};
  select.with_totals = false;
  return sql::to_sql(sql::Query{std::move(select)});
}

std::optional<Plan> plan_on_shards(const RemoteRead& read, const sql::Select& select, SelectPart part,
                                   const Scope& scope) {
  const std::optional<PortableSelect> portable = read.is_here ? std::nullopt : PortableSelect::of(select, read, scope);
  if (!portable) return std::nullopt;
  ShardSelect request{.columns = portable->columns,
                      .zone = scope.bind.zone.name(),
                      .user = scope.bind.user,
                      .now_ns = scope.bind.now_ns,
                      .part = part};
  if (const auto* name = std::get_if<sql::TableName>(&select.from.value().source)) {
    request.name = {name->database.empty() ? scope.bind.database : name->database, name->table};
  }
  const bool is_guarded = is_limited(read, request.columns, scope.bind.settings);
  if (is_guarded) request.columns = portable->all_columns;
  const ReadCounts& counts = scope.environment->read_counts();
  const size_t limited = counts.limited;
  Plan plan = portable->plan(
      [&](const sql::Select& own, const Scope& inner) {
        return plan_upon(named_as(read.open(request.columns, inner), request, own.from.value(),
                                  is_guarded ? read.limits : TableLimits(), inner),
                         own, part, inner);
      },
      scope);

  const bool has_partial_groups = part == SelectPart::totals && select.having;
  const bool needs_own_user = counts.limited != limited && read.table.cluster->secret.empty();
  if (is_guarded || needs_own_user || has_partial_groups || portable->needs_all_rows || !starts_on_shards(plan)) {
    portable->restore_names(plan);
    if (!portable->reads_tables_of_shards) return plan;
    throw unsupported("Reading other tables of the shards, in a query that cannot run there,")
        .with_hint(
            "Row policies, totals with HAVING and some RIGHT joins keep a query here. Use GLOBAL IN or GLOBAL JOIN to "
            "read this server's tables.");
  }
  request.cut = find_cut(plan);
  Plan& cut = request.cut ? step_at(plan, *request.cut) : plan;
  const auto queries = [request, read, own = portable->select,
                        shards = shards_for(plan, read.table, scope)](std::span<const size_t> places) {
    ShardSelect asked = request;
    asked.wanted.assign(places.begin(), places.end());
    std::vector<ShardQuery> all;
    for (const size_t shard : shards) all.push_back({shard, asked.text(own, read.rows_query(asked.columns, shard))});
    return all;
  };
  Plan remote = read_from_shards(read.table.cluster, request.cut ? lower_half(cut).schema : plan.schema,
                                 portable->tables, queries, scope);
  cut = request.cut ? upper_half(std::move(cut), std::move(remote)) : std::move(remote);
  portable->restore_names(plan);
  return plan;
}

bool is_shard_select(const sql::Select& select) {
  const auto* function = select.from ? std::get_if<sql::TableFunction>(&select.from->source) : nullptr;
  return function != nullptr && function->name == shard_function && function->arguments.size() == 2 &&
         function->arguments[0]->as<sql::Subquery>() != nullptr &&
         function->arguments[1]->as<sql::Literal>() != nullptr;
}

Plan plan_shard_select(const sql::Select& select, const Scope& scope) {
  const sql::ExprList& arguments = std::get<sql::TableFunction>(select.from.value().source).arguments;
  const ShardSelect request = decoded_request(arguments[1]->as<sql::Literal>()->text);
  const BindContext context{scope.bind.settings, TimeZone::named(request.zone), scope.bind.database,
                            request.now_ns,      scope.bind.lookup_tables,      request.user};
  const Scope bare = bare_scope(scope, context);
  sql::Select own = select;
  own.with_totals = request.part == SelectPart::totals;
  const Scope inner = bare.inside(own, context);
  Relation table =
      relation_with(plan_subquery(*arguments[0]->as<sql::Subquery>()->query, bare), request.columns, context);
  Plan plan = plan_upon(named_as(std::move(table), request, own.from.value(), {}, inner), own, request.part, inner);
  if (request.cut) plan = lower_half(step_at(plan, *request.cut));

  const std::vector<NamedExpression> all = columns_of(plan.schema);
  std::vector<NamedExpression> wanted;
  for (const size_t place : request.wanted) {
    if (place >= all.size())
      throw Error(ErrorCode::incompatible_columns, "The tables of the query are defined otherwise on this shard");
    wanted.push_back(all[place]);
  }
  // A block without columns has no rows.
  if (wanted.empty()) wanted.push_back({"dummy", make_constant(0, TypeId::uint8)});
  return add_projection(std::move(plan), wanted);
}

}  // namespace stoa
