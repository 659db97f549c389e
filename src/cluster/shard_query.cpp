#include <list>

#include "cluster/shard_call.h"

namespace stoa {
namespace {

/// Receives blocks on the query's own thread, and leaves them to its workers to decode.
class ShardResults final : public BatchSource {
 public:
  ShardResults(ClusterPtr cluster, std::vector<ShardQuery> queries, std::vector<SentTable> tables,
               std::optional<Schema> schema, ShardCaller caller, QueryControl& control)
      : cluster_(std::move(cluster)),
        tables_(std::move(tables)),
        schema_(std::move(schema)),
        caller_(std::move(caller)),
        control_(control),
        unskipped_(queries.size()) {
    for (auto& [shard, sql] : queries) {
      ShardCall& call = calls_.emplace_back(*cluster_, shard, cluster_->shards[shard].replicas, std::move(sql), tables_,
                                            caller_, control);
      if (!survives([&] { call.start(); })) calls_.pop_back();
    }
  }

  Morsel next() override {
    while (!calls_.empty()) {
      control_.check();
      if (std::optional<NativeBlock> block = take_ready()) {
        return
            [own = std::move(*block), is_counted = schema_ && schema_->empty()](const BatchConsumer& consume) mutable {
              consume(is_counted ? Batch{.rows = own.rows} : own.decode());
            };
      }
    }
    return {};
  }

 private:
  /// False if the shard is left out, as skip_unavailable_shards allows.
  bool survives(const std::function<void()>& step) try {
    step();
    return true;
  } catch (const Error& error) {
    const bool may_skip =
        error.code() == ErrorCode::all_connection_tries_failed && caller_.settings.flag("skip_unavailable_shards");
    if (!may_skip || --unskipped_ == 0) throw;
    return false;
  }

  /// Takes a packet from the shard that has waited longest for its turn, or else waits a little.
  std::optional<NativeBlock> take_ready() {
    std::vector<const Connection*> quiet;
    for (auto call = calls_.begin(); call != calls_.end(); ++call) {
      std::optional<NativeBlock> block;
      bool is_ready = false;
      const bool is_kept = survives([&] {
        is_ready = call->is_ready();
        if (is_ready) block = call->receive();
      });
      if (!is_kept || call->has_ended()) {
        calls_.erase(call);
        return std::nullopt;
      }
      if (!is_ready) {
        quiet.push_back(&call->connection());
        continue;
      }
      calls_.splice(calls_.end(), calls_, call);
      if (!block || block->schema.empty()) return std::nullopt;
      check_columns(block->schema, *call);
      if (block->rows == 0) return std::nullopt;
      call->pin();
      return block;
    }
    Connection::await_any(quiet, std::chrono::milliseconds(50));
    return std::nullopt;
  }

  void check_columns(const Schema& schema, const ShardCall& call) const {
    if (!schema_ || schema_->empty()) return;
    const auto is_same = [](const Field& a, const Field& b) {
      return a.name == b.name && a.type.with_low_cardinality(false).name() == b.type.with_low_cardinality(false).name();
    };
    const auto [wanted, given] = std::ranges::mismatch(*schema_, schema, is_same);
    if (wanted == schema_->end() && given == schema.end()) return;
    const auto describe = [](auto field, const Schema& all) {
      return field == all.end() ? "nothing" : field->name + ' ' + field->type.name();
    };
    throw Error(ErrorCode::incompatible_columns, "{} gives {} in place of {}", call.name(), describe(given, schema),
                describe(wanted, *schema_))
        .with_hint("The tables that the query reads must be defined alike on all servers.");
  }

  const ClusterPtr cluster_;
  const std::vector<SentTable> tables_;
  const std::optional<Schema> schema_;
  const ShardCaller caller_;
  QueryControl& control_;
  size_t unskipped_;
  std::list<ShardCall> calls_;
};

}  // namespace

std::unique_ptr<BatchSource> query_shards(const ClusterPtr& cluster, std::vector<ShardQuery> queries,
                                          std::vector<SentTable> tables, std::optional<Schema> schema,
                                          const ShardCaller& caller, QueryControl& control) {
  return std::make_unique<ShardResults>(cluster, std::move(queries), std::move(tables), std::move(schema), caller,
                                        control);
}

}  // namespace stoa
