#include "engine/statements.h"
#include "engine/system_tables.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

void send_result(const Plan& plan, StatementContext& context) {
  const Settings& settings = context.settings();
  const TimeZone& zone = context.bind().zone;
  const Format& format = context.io().result_format;
  ResultSink& sink = context.io().result;
  QueryControl& control = context.resources().control;

  sink.begin({format.name, format.content_type(), zone.name(), settings});
  const std::unique_ptr<FormatWriter> writer = write_format(format, sink, plan.schema, settings, zone);
  execute(plan, context.resources(), [&](const Batch& batch) -> Delivery {
    return [&, rows = batch.rows, bytes = batch.byte_size(), chunk = writer->encode(batch)]() mutable {
      control.result_bytes += bytes;
      if (const uint64_t total = control.result_rows += rows;
          settings.max_result_rows > 0 && total > settings.max_result_rows) {
        throw Error(ErrorCode::too_many_rows_or_bytes,
                    "Limit for result exceeded: {} rows, maximum: {} (max_result_rows)", total,
                    settings.max_result_rows);
      }
      writer->write(std::move(chunk));
    };
  });
  writer->finish({.elapsed_seconds = static_cast<double>(control.elapsed_ns()) / 1e9,
                  .rows_read = control.read_rows,
                  .bytes_read = control.read_bytes});
}

/// The plan of a statement's own result, to which the settings `limit` and `offset` apply.
Plan plan_result(const sql::Query& query, StatementContext& context) {
  Plan plan = plan_query(query, context.plan_context());
  const Settings& settings = context.settings();
  if (settings.limit == 0 && settings.offset == 0) return plan;
  Plan limited{.step = step::Limit{settings.offset, settings.limit == 0 ? no_limit : settings.limit},
               .schema = plan.schema};
  limited.inputs.push_back(std::move(plan));
  return limited;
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
      throw Error(ErrorCode::unknown_setting, "Unknown setting {} for EXPLAIN", stoa::quoted(name))
          .with_hint("There are indexes, actions and header.");
    }
  }
  return options;
}

}  // namespace

void send_rows(Schema schema, std::span<const Value::List> rows, StatementContext& context) {
  const Batch batch = batch_of(schema, rows);
  const auto open = [&](QueryControl&) { return source_of({batch}); };
  send_result({.step = step::Read{.open = open}, .schema = std::move(schema)}, context);
}

void run(const sql::QueryPtr& query, StatementContext& context) { send_result(plan_result(*query, context), context); }

void run(const sql::Explain& explain, StatementContext& context) {
  const auto* query = explain.statement->as<sql::QueryPtr>();
  if (explain.kind != sql::Explain::Kind::plan || query == nullptr) {
    throw Error(ErrorCode::not_implemented, "Only the plan of a SELECT can be explained");
  }
  const ExplainOptions options = explain_options(explain.options);
  std::vector<Value::List> rows;
  for (const std::string& line : explain_plan(plan_result(**query, context), options)) rows.emplace_back(1, line);
  send_rows({{"explain", TypeId::string}}, rows, context);
}

}  // namespace stoa
