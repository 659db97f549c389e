#include "engine/shard_insertion.h"

#include <numeric>

#include "engine/authorization.h"
#include "engine/insertion.h"
#include "stoa/base/checksum.h"
#include "stoa/base/scope_exit.h"
#include "stoa/base/text.h"
#include "stoa/columns/hash.h"
#include "stoa/functions/evaluator.h"
#include "stoa/planner/input.h"
#include "stoa/planner/remote_call.h"

namespace stoa {
namespace {

/// Says which rows go to each shard.
class Router {
 public:
  Router(const RemoteTable& table, const Schema& schema, const std::optional<std::string>& token,
         StatementContext& context)
      : cluster_(*table.cluster) {
    if (cluster_.shards.size() == 1) return;
    if (!table.sharding_key)
      throw Error(ErrorCode::storage_requires_parameter, "An insert into several shards needs a sharding key");
    const ExpressionPtr key = bind_sharding_key(*table.sharding_key, schema, context.plan_context());
    // A retry must give each shard the same rows, so a key such as rand() is drawn from the token.
    if (token && !key->is_deterministic && used_columns(*key).empty()) {
      next_draw_ = checksum(*token);
    } else {
      key_.emplace(std::vector{key});
      is_repeatable_ = key->is_deterministic;
    }
  }

  [[nodiscard]] bool is_repeatable() const { return is_repeatable_; }

  /// A hash of the shards that the rows have gone to.
  [[nodiscard]] uint64_t trail() const { return trail_; }

  /// Requires: the batches come in their order.
  std::vector<Buffer<uint32_t>> route(const Batch& batch) {
    std::vector<Buffer<uint32_t>> rows(cluster_.shards.size());
    const Vector keys = key_ ? key_->evaluate(batch).columns[0].flatten() : Vector();
    for (uint32_t row = 0; row < batch.rows; ++row) {
      const size_t shard =
          rows.size() == 1 ? 0 : cluster_.shard_of(key_ ? keys.values<uint64_t>()[row] : hash_word(next_draw_++) >> 32);
      rows[shard].push_back(row);
      trail_ = hash_word(trail_ + shard + 1);
    }
    return rows;
  }

 private:
  const ClusterDefinition& cluster_;
  std::optional<Evaluator> key_;
  uint64_t next_draw_ = 0;
  uint64_t trail_ = 0;
  bool is_repeatable_ = true;
};

void insert_here(const sql::TableName& name, const Plan& plan, const std::optional<std::string>& token,
                 StatementContext& outer) {
  constexpr uint64_t deepest = 16;
  if (outer.io().depth >= deepest)
    throw Error(ErrorCode::too_large_distributed_depth, "A Distributed table stands for itself");
  const ScopeExit back([&, depth = outer.io().depth++] { outer.io().depth = depth; });
  const NamedTable target{outer.qualify(name), outer.table(name)};
  require_definers(target, TargetUse::write, outer);
  Insertion insertion(target, outer);
  std::vector<size_t> columns;
  for (const Field& field : plan.schema) {
    outer.access().require("INSERT", {target.name.database, target.name.name, field.name});
    const TableColumn* column = insertion.table().find_column(field.name);
    if (column == nullptr || !column->is_ordinary()) {
      throw Error(ErrorCode::no_such_column_in_table, "{} takes no column {}", full_name(target.name),
                  quoted_name(field.name));
    }
    columns.push_back(column - insertion.table().columns.data());
  }
  if (token) insertion.deduplicate(*token);
  insertion.load_query(columns, plan);
  drain_data(outer);
  insertion.commit();
}

}  // namespace

Plan plan_parts(const std::vector<NewPart>& parts, const Table& table, StatementContext& context) {
  step::Scan scan{.request = {.layout = table.layout}};
  for (const NewPart& part : parts) {
    scan.request.parts.push_back(part.written.open());
    // They are counted again where they go.
    context.control().written_rows -= part.written.size.rows;
    context.control().written_bytes -= part.written.size.plain_bytes;
  }
  return scan_of_all_columns(std::move(scan));
}

std::string with_routes(const std::string& token, const RemoteTable& table, const Plan& plan,
                        StatementContext& context) {
  if (table.cluster->shards.size() == 1) return token;
  Router router(table, plan.schema, token, context);
  execute(plan, context.resources(),
          [&](const Batch& batch) -> Delivery { return [&, batch] { router.route(batch); }; });
  return fmt::format("{}-{:x}", token, router.trail());
}

void send_to_shards(const RemoteTable& table, const Plan& plan, const std::optional<std::string>& token,
                    StatementContext& context) {
  const auto& name = std::get<sql::TableName>(table.source);
  Schema sent;
  std::vector<size_t> places;
  std::string names;
  for (size_t place = 0; place < plan.schema.size(); ++place) {
    const Field& field = plan.schema[place];
    if (!std::ranges::find(table.columns, field.name, &TableColumn::name)->is_ordinary()) continue;
    sent.push_back(field);
    places.push_back(place);
    names += (names.empty() ? "" : ", ") + quoted_text(field.name, '`');
  }
  if (table.cluster->is_only_local())
    return insert_here(name, conform(plan, sent, Conversion::cast, context.bind()), token, context);

  Router router(table, plan.schema, token, context);
  const std::string settings = token && router.is_repeatable()
                                   ? "insert_deduplicate = 1, insert_deduplication_token = " + quoted_text(*token)
                                   : "insert_deduplicate = 0";
  const std::string target =
      (name.database.empty() ? "" : quoted_text(name.database, '`') + '.') + quoted_text(name.table, '`');
  const std::unique_ptr<ShardInsert> insert =
      ShardInsert::open(table.cluster, fmt::format("INSERT INTO {} ({}) SETTINGS {}", target, names, settings), sent,
                        context.shard_caller(context.bind()), context.control());
  execute(plan, context.resources(), [&](const Batch& batch) -> Delivery {
    Batch chosen{.rows = batch.rows};
    for (const size_t place : places) chosen.columns.push_back(batch.columns[place].flatten_deep());
    return [&, batch, chosen = std::move(chosen)] {
      const std::vector<Buffer<uint32_t>> rows = router.route(batch);
      for (size_t shard = 0; shard < rows.size(); ++shard)
        insert->write(shard, rows[shard].size() == batch.rows ? chosen : chosen.take(rows[shard]));
    };
  });
  drain_data(context);
  insert->finish();
}

}  // namespace stoa
