#include "cluster/shard_call.h"

#include <algorithm>
#include <array>

namespace stoa {
namespace {

using namespace std::chrono_literals;

constexpr auto greeting_patience = 3s;

/// For so long after a failure, a replica is tried last.
constexpr auto disgrace = 30s;

/// Whether a setting is about the client's own session or result, and so not for a shard.
bool stays_here(const SettingChange& change) {
  constexpr auto starts =
      std::to_array<std::string_view>({"additional_", "allow_ddl", "extremes", "http_", "limit", "max_result_",
                                       "offset", "output_format_", "readonly", "result_overflow_mode"});
  return std::ranges::any_of(starts, [&](std::string_view start) { return change.name.starts_with(start); });
}

/// Whether another replica may do better.
bool is_fault_of_replica(ErrorCode code) {
  using enum ErrorCode;
  return std::ranges::contains(
      std::array{network_error, socket_timeout, attempt_to_read_after_eof, too_many_simultaneous_queries,
                 table_is_read_only, no_zookeeper, keeper_exception, replica_is_not_in_quorum, unknown_table,
                 unknown_database, query_was_cancelled, checksum_doesnt_match},
      code);
}

}  // namespace

ShardConnections::ShardConnections() : state_(std::make_unique<State>()) {}
ShardConnections::~ShardConnections() = default;

uint64_t ShardConnections::traffic() const { return state_->traffic; }

uint64_t ShardConnections::failures_of(const ShardReplica& replica) const {
  const std::scoped_lock lock(state_->mutex);
  const auto found = state_->failures.find(replica.name());
  return found == state_->failures.end() ? 0 : found->second.count;
}

ShardCall::ShardCall(const ClusterDefinition& cluster, size_t shard, std::span<const ShardReplica> replicas,
                     std::string sql, std::span<const SentTable> tables, const ShardCaller& caller,
                     QueryControl& control)
    : cluster_(cluster),
      shard_(shard),
      sql_(std::move(sql)),
      tables_(tables),
      caller_(caller),
      control_(control),
      connections_(caller.connections->state()) {
  if (const uint64_t most = caller.settings.number("max_distributed_depth"); most != 0 && caller.depth >= most) {
    throw Error(ErrorCode::too_large_distributed_depth,
                "The statement has come through {} servers (max_distributed_depth)", caller.depth)
        .with_hint("Does a Distributed table stand for itself?");
  }
  // Calls for different shards come in turn, so a plain counter would give each shard the same replica every time.
  const size_t first = (connections_.rotation++ * 0x9e3779b97f4a7c15) >> 32;
  for (size_t i = 0; i < replicas.size(); ++i) untried_.push_back(&replicas[(first + i) % replicas.size()]);
  const auto now = std::chrono::steady_clock::now();
  const std::scoped_lock lock(connections_.mutex);
  std::ranges::stable_sort(untried_, {}, [&](const ShardReplica* replica) {
    const auto failed = connections_.failures.find(replica->name());
    return std::pair(failed == connections_.failures.end() || now - failed->second.last > disgrace, replica->is_local);
  });
}

ShardCall::~ShardCall() { release(false); }

std::string ShardCall::name() const { return fmt::format("Shard {} ({})", shard_ + 1, untried_.back()->name()); }

void ShardCall::release(bool is_reusable) {
  if (!link_) return;
  connections_.traffic += link_->connection.take_traffic();
  if (is_reusable) connections_.idle.keep(key_, std::move(link_));
  link_.reset();
}

void ShardCall::connect() {
  const ShardReplica& replica = *untried_.back();
  ServerAddress address = replica.address;
  if (!cluster_.secret.empty()) address.user = caller_.user;
  const std::string& database = replica.default_database.empty() ? caller_.database : replica.default_database;
  key_ = fmt::format("{}\n{}\n{}\n{}\n{}\n{}", replica.name(), address.tls != nullptr, address.user, address.password,
                     cluster_.secret, database);
  link_ = connections_.idle.take(key_);
  if (link_ && link_->answers_ping(greeting_patience)) return;
  if (!cluster_.secret.empty()) address.password = ClusterConfig::voucher(cluster_, address.user);
  try {
    link_ = std::make_unique<native::Link>(address, database, greeting_patience);
  } catch (const Error& error) {
    // The statement may well need nothing of the caller's current database.
    if (error.code() != ErrorCode::unknown_database && error.code() != ErrorCode::access_denied) throw;
    link_ = std::make_unique<native::Link>(address, "", greeting_patience);
    key_ += "\nelsewhere";
  }
}

void ShardCall::send_statement() {
  native::Query query{.sql = sql_, .compressed = !untried_.back()->is_local, .depth = caller_.depth + 1};
  std::ranges::remove_copy_if(caller_.settings.changes(), std::back_inserter(query.settings), stays_here);
  link_->channel.codec = query.compressed ? std::optional(FrameCodec()) : std::nullopt;
  std::string packets;
  query.write(ByteWriter(packets));
  for (const auto& [name, schema, rows] : tables_) {
    for (size_t at = 0; at == 0 || at < rows.rows; at += batch_rows) {
      const Buffer<char> block = link_->channel.block_packet(native::ClientPacket::data, schema,
                                                             rows.slice(at, std::min(batch_rows, rows.rows - at)));
      ByteWriter out(packets);
      out.put(native::ClientPacket::data);
      out.put_string(name);
      // A packet starts with its type and an empty name.
      link_->connection.send({packets, native::view_of(block).substr(2)});
      packets.clear();
    }
  }
  link_->connection.send({packets, native::view_of(link_->channel.block_packet(native::ClientPacket::data, {}))});
  last_heard_ = std::chrono::steady_clock::now();
}

void ShardCall::start() {
  while (!untried_.empty()) {
    control_.check();
    try {
      connect();
      return send_statement();
    } catch (const Error& error) {
      give_up_replica(error);
    }
  }
  throw Error(ErrorCode::all_connection_tries_failed, "No replica of shard {} can be used:{}", shard_ + 1, causes_);
}

void ShardCall::give_up_replica(const Error& error) {
  release(false);
  if (!is_fault_of_replica(error.code())) throw error.at(name());
  const bool is_about_table = error.code() == ErrorCode::unknown_table || error.code() == ErrorCode::unknown_database;
  if (!is_about_table) {
    const std::scoped_lock lock(connections_.mutex);
    auto& [count, last] = connections_.failures[untried_.back()->name()];
    ++count;
    last = std::chrono::steady_clock::now();
  }
  if (is_pinned_ || (is_about_table && untried_.size() == 1)) throw error.at(name());
  causes_ += fmt::format(" [{}: {}]", untried_.back()->name(), error.what());
  untried_.pop_back();
}

void ShardCall::fail(const Error& error) {
  give_up_replica(error);
  start();
}

bool ShardCall::is_ready() {
  if (link_->channel.await_packet({})) return true;
  if (std::chrono::steady_clock::now() - last_heard_ > native::Channel::timeout) {
    fail({ErrorCode::socket_timeout, "The server has been silent for {} seconds", native::Channel::timeout.count()});
  }
  return false;
}

std::optional<NativeBlock> ShardCall::take_packet() {
  using enum native::ServerPacket;
  native::Channel& channel = link_->channel;
  last_heard_ = std::chrono::steady_clock::now();
  const auto type = channel.receive_type<native::ServerPacket>();
  if (type == exception) throw native::read_exception(channel.input);
  if (type == data || type == totals || type == extremes || type == log || type == profile_events) {
    std::ignore = channel.input.get_string();
    NativeBlock block = type == log || type == profile_events ? NativeBlock::receive(channel.input, channel.revision)
                                                              : channel.receive_block();
    if (type == data) return block;
  } else if (type == progress) {
    native::Progress::add_to(control_, channel.input);
  } else if (type == profile_info) {
    std::ignore = native::ProfileInfo::read(channel.input);
  } else if (type == end_of_stream) {
    release(true);
    const std::scoped_lock lock(connections_.mutex);
    connections_.failures.erase(untried_.back()->name());
  } else {
    throw native::unexpected(type);
  }
  return std::nullopt;
}

std::optional<NativeBlock> ShardCall::receive() try { return take_packet(); } catch (const Error& error) {
  fail(error);
  return std::nullopt;
}

std::optional<NativeBlock> ShardCall::await_block() {
  while (!has_ended()) {
    control_.check();
    if (!is_ready()) {
      std::ignore = link_->channel.await_packet(50ms);
    } else if (std::optional<NativeBlock> block = receive()) {
      return block;
    }
  }
  return std::nullopt;
}

void ShardCall::send(const Schema& schema, const Batch& rows) {
  // Unread packets would in the end keep the server from reading.
  while (!has_ended() && is_ready()) receive();
  if (has_ended()) throw Error(ErrorCode::network_error, "{} has ended the insert early", name());
  try {
    link_->connection.send({native::view_of(link_->channel.block_packet(native::ClientPacket::data, schema, rows))});
  } catch (const Error& error) {
    fail(error);
  }
}

}  // namespace stoa
