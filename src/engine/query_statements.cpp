#include <ranges>

#include "engine/extremes.h"
#include "engine/statements.h"
#include "engine/system_tables.h"
#include "stoa/base/text.h"
#include "stoa/planner/input.h"
#include "stoa/sql/from_settings.h"
#include "stoa/sql/printer.h"
#include "stoa/sql/secrets.h"

namespace stoa {
namespace {

Plan with_limit(Plan plan, step::Limit limit) {
  Plan limited{.step = limit, .schema = plan.schema};
  limited.inputs.push_back(std::move(plan));
  return limited;
}

/// Has `plan` count the rows that reach its last LIMIT. Null if it has none.
std::shared_ptr<std::atomic<uint64_t>> count_before_limit(Plan& plan) {
  const auto* sort = plan.as<step::Sort>();
  const bool is_limit = plan.as<step::Limit>() != nullptr || plan.as<step::Slice>() != nullptr ||
                        (sort != nullptr && sort->limit != no_limit);
  if (!is_limit) return plan.inputs.size() == 1 ? count_before_limit(plan.input()) : nullptr;
  auto rows = std::make_shared<std::atomic<uint64_t>>(0);
  Plan counted{.step = step::Tally{rows}, .schema = plan.input().schema};
  counted.inputs.push_back(std::move(plan.input()));
  plan.input() = std::move(counted);
  return rows;
}

/// max_result_rows and max_result_bytes.
class ResultLimits {
 public:
  /// Thrown to end a result early, without an error.
  struct Enough : std::exception {};

  explicit ResultLimits(const Settings& settings)
      : settings_(settings),
        most_bytes_(settings.number("max_result_bytes")),
        breaks_((settings.max_result_rows > 0 || most_bytes_ > 0) &&
                equals_ignoring_case(settings.text("result_overflow_mode"), "break")) {}

  /// As in ClickHouse, a result that is broken off ends with a whole block.
  void apply_to(Plan& plan) const {
    if (!breaks_ || settings_.max_result_rows == 0) return;
    const uint64_t block = std::max<uint64_t>(settings_.number("max_block_size"), 1);
    const uint64_t before_last_block = (settings_.max_result_rows - 1) / block * block;
    plan = with_limit(std::move(plan), {.limit = before_last_block + std::min(block, no_limit - before_last_block)});
  }

  /// `rows` and `bytes` include those of the batch that `write` sends.
  void deliver(uint64_t rows, uint64_t bytes, const std::function<void()>& write) const {
    if (!breaks_) {
      check(rows, settings_.max_result_rows, "rows");
      check(bytes, most_bytes_, "bytes");
    }
    write();
    if (breaks_ && most_bytes_ > 0 && bytes >= most_bytes_) throw Enough();
  }

 private:
  static void check(uint64_t total, uint64_t most, std::string_view unit) {
    if (most == 0 || total <= most) return;
    throw Error(ErrorCode::too_many_rows_or_bytes, "Limit for result exceeded: {0} {1}, maximum: {2} (max_result_{1})",
                total, unit, most);
  }

  const Settings& settings_;
  uint64_t most_bytes_;
  bool breaks_;
};

/// What a shard gives is not the user's result, so their profile must not cut it short.
const Settings& result_settings(StatementContext& context) {
  static const Settings defaults;
  return context.io().depth > 0 ? defaults : context.settings();
}

void send_result(Plan plan, StatementContext& context, const std::optional<Plan>& totals = std::nullopt) {
  const Settings& settings = context.settings();
  const TimeZone& zone = context.bind().zone;
  const Format& format = context.io().result_format;
  ResultSink& sink = context.io().result;
  QueryControl& control = context.resources().control;

  const TextOptions text = TextOptions::of(settings, zone);
  const Schema columns = plan.schema;
  const ResultInfo info{format.name, format.content_type(), zone.name(), settings, columns, text};
  sink.begin(info);
  std::unique_ptr<FormatWriter> writer = sink.open_writer(info);
  const bool has_statistics = writer || format.shows_statistics();
  if (!writer) writer = write_format(format, sink, columns, settings, zone, context.resources().workers);

  const auto before_limit = has_statistics ? count_before_limit(plan) : nullptr;
  std::optional<Batch> extremes;
  const ResultLimits limits(result_settings(context));
  limits.apply_to(plan);
  const ResultHandler send = [&](const Batch& batch) -> Delivery {
    return [&, rows = batch.rows, bytes = batch.byte_size(), chunk = writer->encode(batch),
            own = settings.extremes ? extremes_of(batch) : Batch()]() mutable {
      if (settings.extremes) extremes = extremes ? extremes_of(Batch::concat(std::array{*extremes, own})) : own;
      limits.deliver(control.result_rows += rows, control.result_bytes += bytes,
                     [&] { writer->write(std::move(chunk)); });
    };
  };
  try {
    execute(plan, context.resources(), send);
  } catch (const ResultLimits::Enough&) {  // NOLINT(bugprone-empty-catch)
  }
  const std::vector<Batch> totals_rows = totals ? collect(*totals, context.resources()) : std::vector<Batch>();
  writer->finish({.elapsed_seconds = static_cast<double>(control.elapsed_ns()) / 1e9,
                  .rows_read = control.read_rows,
                  .bytes_read = control.read_bytes,
                  .rows_before_limit = before_limit ? std::optional(before_limit->load()) : std::nullopt,
                  .totals = totals_rows.empty() ? std::nullopt : std::optional(totals_rows[0].slice(0, 1)),
                  .extremes = extremes});
}

/// The plan of a statement's own result, to which the settings `limit` and `offset` apply.
Plan plan_result(const sql::Query& query, StatementContext& context) {
  Plan plan = plan_query(query, context.plan_context());
  const Settings& settings = result_settings(context);
  if (settings.limit == 0 && settings.offset == 0) return plan;
  return with_limit(std::move(plan), {settings.offset, settings.limit == 0 ? no_limit : settings.limit});
}

ExplainOptions explain_options(const sql::SettingList& list) {
  ExplainOptions options;
  for (const auto& [name, value, offset] : list) {
    const bool on = value && value->text != "0" && value->text != "false";
    if (name == "indexes") {
      options.indexes = on;
    } else if (name == "actions") {
      options.actions = on;
    } else if (name == "header") {
      options.header = on;
    } else if (name != "description" && name != "compact" && name != "pretty" && name != "projections") {
      throw Error(ErrorCode::unknown_setting, "Unknown setting {} for EXPLAIN", stoa::quoted_text(name))
          .with_hint("There are indexes, actions and header.");
    }
  }
  return options;
}

std::vector<std::string> explanation(const sql::Explain& explain, const sql::Query& query, StatementContext& context) {
  using Kind = sql::Explain::Kind;
  if (explain.kind == Kind::plan) return explain_plan(plan_result(query, context), explain_options(explain.options));
  if (!explain.options.empty()) throw Error(ErrorCode::not_implemented, "Only EXPLAIN PLAN takes settings");
  const std::string text = sql::to_sql(query, sql::Layout::multi_line);
  const std::string shown = sql::hide_secrets(text);
  if (explain.kind == Kind::ast) {
    return shown == text ? sql::outline(query)
                         : sql::outline(*std::get<sql::QueryPtr>(sql::parse_statement(shown, sql::any_depth()).node));
  }
  std::vector<std::string> lines;
  if (explain.kind == Kind::syntax) {
    for (const auto line : std::views::split(shown, '\n')) lines.emplace_back(line.begin(), line.end());
    return lines;
  }
  if (explain.kind != Kind::pipeline) {
    throw Error(ErrorCode::not_implemented, "EXPLAIN takes PLAN, PIPELINE, ESTIMATE, SYNTAX or AST");
  }
  // All steps share the statement's workers, so the pipeline is the plan and their number.
  lines.push_back(fmt::format("Output (workers: {})", context.resources().workers.count()));
  for (const std::string& line : explain_plan(plan_result(query, context), {})) lines.push_back("  " + line);
  return lines;
}

/// What the scans of `plan` would read of each table.
void send_estimate(Plan plan, StatementContext& context) {
  std::map<std::string, PruningStep::Count> counts;
  for_each_scan(plan, [&](const step::Scan& scan) {
    const PruningStep::Count left = explain_pruning(scan.request).back().after;
    PruningStep::Count& sum = counts[scan.table];
    sum = {.parts = sum.parts + left.parts, .granules = sum.granules + left.granules, .rows = sum.rows + left.rows};
  });
  std::vector<Value::List> rows;
  for (const auto& [name, table] : context.view().stored_tables()) {
    const auto found = counts.find(full_name(name));
    if (found != counts.end())
      rows.push_back({name.database, name.name, found->second.parts, found->second.rows, found->second.granules});
  }
  send_rows(parse_structure("database String, table String, parts UInt64, rows UInt64, marks UInt64"), rows, context);
}

}  // namespace

void send_rows(Schema schema, std::span<const Value::List> rows, StatementContext& context) {
  const Batch batch = batch_of(schema, rows);
  const auto open = [&](QueryControl&) { return source_of({batch}); };
  send_result({.step = step::Read{.open = open}, .schema = std::move(schema)}, context);
}

void run(const sql::QueryPtr& query, StatementContext& context) {
  Plan plan = plan_result(*query, context);
  send_result(std::move(plan), context, plan_totals(*query, context.plan_context()));
}

void run(const sql::Explain& explain, StatementContext& context) {
  const auto* query = explain.statement->as<sql::QueryPtr>();
  if (query == nullptr) throw Error(ErrorCode::not_implemented, "Only a SELECT can be explained");
  context.io().shows_plan = true;
  if (explain.kind == sql::Explain::Kind::estimate) return send_estimate(plan_result(**query, context), context);
  std::vector<Value::List> rows;
  for (const std::string& line : explanation(explain, **query, context)) rows.emplace_back(1, line);
  send_rows({{"explain", TypeId::string}}, rows, context);
}

}  // namespace stoa
