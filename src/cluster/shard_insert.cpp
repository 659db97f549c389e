#include <list>

#include "cluster/shard_call.h"

namespace stoa {
namespace {

class StreamedInsert final : public ShardInsert {
 public:
  StreamedInsert(ClusterPtr cluster, std::string sql, Schema schema, ShardCaller caller, QueryControl& control)
      : cluster_(std::move(cluster)),
        sql_(std::move(sql)),
        schema_(std::move(schema)),
        caller_(std::move(caller)),
        control_(control) {}

  void write(size_t shard, const Batch& rows) override {
    if (rows.rows == 0) return;
    rows_ += rows.rows;
    bytes_ += rows.byte_size();
    const auto [calls, is_new] = calls_.try_emplace(shard);
    if (is_new) begin(shard, calls->second);
    for (ShardCall& call : calls->second) call.send(schema_, rows);
  }

  void finish() override {
    // A server reports no progress on an insert of blocks.
    control_.written_rows += rows_;
    control_.written_bytes += bytes_;
    try {
      for (auto& [shard, calls] : calls_) {
        for (ShardCall& call : calls) call.send({}, {});
      }
      for (auto& [shard, calls] : calls_) {
        for (ShardCall& call : calls) {
          while (call.await_block()) {
          }
        }
      }
    } catch (const Error& error) {
      throw error.with_hint(
          calls_.size() > 1
              ? "Other shards may have taken their rows. Replicated tables drop those if the same insert is made again."
              : "");
    }
  }

 private:
  void begin(size_t number, std::list<ShardCall>& calls) {
    const Shard& shard = cluster_->shards[number];
    const size_t step = shard.replicates_itself ? shard.replicas.size() : 1;
    for (size_t first = 0; first < shard.replicas.size(); first += step) {
      ShardCall& call = calls.emplace_back(*cluster_, number, std::span(shard.replicas).subspan(first, step),
                                           sql_ + " FORMAT Native", std::span<const SentTable>(), caller_, control_);
      call.start();
      // The columns that it asks for show that the replica can take rows.
      std::ignore = call.await_block();
      call.pin();
    }
  }

  const ClusterPtr cluster_;
  const std::string sql_;
  const Schema schema_;
  const ShardCaller caller_;
  QueryControl& control_;
  uint64_t rows_ = 0;
  uint64_t bytes_ = 0;
  std::map<size_t, std::list<ShardCall>> calls_;
};

}  // namespace

std::unique_ptr<ShardInsert> ShardInsert::open(const ClusterPtr& cluster, std::string sql, Schema schema,
                                               const ShardCaller& caller, QueryControl& control) {
  return std::make_unique<StreamedInsert>(cluster, std::move(sql), std::move(schema), caller, control);
}

}  // namespace stoa
