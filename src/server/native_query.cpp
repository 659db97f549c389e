#include "server/native_query.h"

#include "server/external_tables.h"
#include "stoa/base/text.h"
#include "stoa/planner/input.h"
#include "stoa/server/error_text.h"

namespace stoa::native {
namespace {

/// Reads the blocks that follow a query packet, up to the one without columns.
ExternalTables receive_tables(Channel& channel) {
  for (ExternalTables tables;;) {
    if (const auto type = channel.receive_type<ClientPacket>(); type != ClientPacket::data) throw unexpected(type);
    const std::string name(channel.input.get_string());
    NativeBlock block = channel.receive_block();
    if (block.schema.empty()) return tables;
    ExternalTables::Table& table = tables.add_rows(name.empty() ? "_data" : name, std::move(block.bytes));
    if (table.schema.empty()) table.schema = std::move(block.schema);
  }
}

FrameCodec codec_of(const Settings& settings) {
  const std::string method = to_lower(settings.describe("network_compression_method").value);
  if (method == "none") return {FrameMethod::none};
  if (method == "lz4" || method == "lz4hc") return {FrameMethod::lz4};
  if (method != "zstd") {
    throw Error(ErrorCode::bad_arguments, "Setting network_compression_method is LZ4, LZ4HC, ZSTD or NONE, not {}",
                stoa::quoted_text(method));
  }
  constexpr long highest_level = 19;
  const long level = std::strtol(settings.describe("network_zstd_compression_level").value.c_str(), nullptr, 10);
  return {FrameMethod::zstd, static_cast<int>(std::clamp(level, 1L, highest_level))};
}

/// One statement, from its query packet to its last. As a ByteSource it is the data of an INSERT.
///
/// While the statement runs, the engine's threads take turns to call probe(), which sends progress and looks for a
/// cancel. `mutex_` keeps that apart from what the statement's own thread sends and receives.
class Exchange final : public ResultSink, public ByteSource {
 public:
  explicit Exchange(Channel& channel) : channel_(channel), query_(Query::read(channel.input, channel.revision)) {
    channel_.codec = query_.compressed ? std::optional(FrameCodec()) : std::nullopt;
  }

  void answer(Session& session) {
    const ExternalTables tables = receive_tables(channel_);
    control_ = channel_.connection.start_query();
    control_->set_disconnect_probe([this] { return probe(); });
    Request request{.sql = query_.sql,
                    .query_id = query_.id,
                    .parameters = std::move(query_.parameters),
                    .settings = std::move(query_.settings),
                    .ask_for_data = [this](const Schema& columns) { return ask_for_data(columns); },
                    .probe_during_writes = true};
    try {
      request.client = {ClientInfo::Interface::native, channel_.connection.peer_address(), query_.client, query_.depth};
      tables.use(session, {}, [&] { session.execute(request, *this, control_); });
      // Clients that have sent blocks expect nothing but the end.
      if (phase_ != Phase::blocks) add_progress();
      if (phase_ == Phase::result && channel_.revision >= since::profile_events) add_events();
      out().put(ServerPacket::end_of_stream);
    } catch (...) {
      if (broken_) throw;
      fail(current_error());
    }
    flush();
  }

  void begin(const ResultInfo& info) override {
    const std::scoped_lock lock(mutex_);
    phase_ = Phase::result;
    if (channel_.codec) channel_.codec = codec_of(info.settings);
    pending_ += view_of(channel_.block_packet(ServerPacket::data, info.columns));
  }

  std::unique_ptr<FormatWriter> open_writer(const ResultInfo& info) override {
    return std::make_unique<BlockWriter>(*this, info);
  }

  /// Takes whole packets. Small ones wait for company, or for the next probe.
  void write(std::string_view packets) override {
    constexpr size_t send_bytes = 32 << 10;
    const std::scoped_lock lock(mutex_);
    if (pending_.size() + packets.size() >= send_bytes) return flush(packets);
    pending_ += packets;
  }

  size_t read(std::span<char> into) override {
    while (unread_.empty() && awaits_data_) receive_data();
    const size_t size = unread_.copy(into.data(), into.size());
    unread_.remove_prefix(size);
    return size;
  }

 private:
  enum class Phase : uint8_t { start, result, blocks, text };

  class BlockWriter final : public FormatWriter {
   public:
    BlockWriter(Exchange& exchange, const ResultInfo& info) : exchange_(exchange), info_(info) {}

    [[nodiscard]] EncodedChunk encode(const Batch& batch) const override {
      return {.bytes = batch.rows == 0 ? Buffer<char>() : packet(ServerPacket::data, batch), .rows = batch.rows};
    }

    void write(EncodedChunk chunk) override {
      if (chunk.rows != 0) ++blocks_;
      exchange_.write(view_of(chunk.bytes));
    }

    void finish(const OutputStatistics& statistics) override {
      if (statistics.totals) exchange_.write(view_of(packet(ServerPacket::totals, *statistics.totals)));
      if (statistics.extremes) exchange_.write(view_of(packet(ServerPacket::extremes, *statistics.extremes)));
      const QueryControl& control = *exchange_.control_;
      std::string profile;
      ProfileInfo{control.result_rows, blocks_, control.result_bytes, statistics.rows_before_limit}.write(
          ByteWriter(profile));
      exchange_.write(profile);
      exchange_.write(view_of(exchange_.channel_.block_packet(ServerPacket::data, {})));
    }

   private:
    [[nodiscard]] Buffer<char> packet(ServerPacket type, const Batch& batch) const {
      return exchange_.channel_.block_packet(type, info_.columns, batch, info_.text, NativeForm::of(info_.settings));
    }

    Exchange& exchange_;
    const ResultInfo& info_;
    uint64_t blocks_ = 0;
  };

  [[nodiscard]] ByteWriter out() { return ByteWriter(pending_); }

  void flush(std::string_view more = {}) {
    const bool was_broken = std::exchange(broken_, true);
    channel_.connection.send({pending_, more});
    pending_.clear();
    broken_ = was_broken;
  }

  void fail(const Error& error) {
    log_failure(query_.id, error);
    // The end of a result may answer a cancel, but a write that was not made must not look as if it was.
    if (cancelled_ && phase_ == Phase::result) return out().put(ServerPacket::end_of_stream);
    write_exception(error, out());
  }

  void add_progress() {
    const Progress now = Progress::of(*control_);
    now.write_since(std::exchange(reported_, now), out(), channel_.revision);
  }

  /// Only a gauge: the counts are in the progress packets.
  void add_events() {
    static const Schema schema = parse_structure(
        "host_name String, current_time DateTime, thread_id UInt64, type Enum8('increment' = 1, 'gauge' = 2), "
        "name String, value Int64");
    constexpr int64_t gauge = 2;
    const Value::List row{
        host_name(), static_cast<uint64_t>(std::time(nullptr)), uint64_t{0},
        gauge,       std::string("MemoryTrackerPeakUsage"),     static_cast<int64_t>(control_->peak_memory())};
    Batch batch{.rows = 1};
    for (size_t i = 0; i < row.size(); ++i) batch.columns.push_back(Vector::constant(schema[i].type, row[i], 1));
    pending_ += view_of(channel_.block_packet(ServerPacket::profile_events, schema, batch));
  }

  /// Returns whether the statement is to stop. It never waits for the client, as the thread may be one of the pool's.
  bool probe() {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return false;
    try {
      if (!awaits_data_ && channel_.await_packet({})) {
        broken_ = true;
        cancelled_ = channel_.receive_type<ClientPacket>() == ClientPacket::cancel;
        broken_ = !cancelled_;
        return true;
      }
      const bool has_begun = phase_ != Phase::start || control_->read_rows != 0;
      if (has_begun && phase_ != Phase::blocks && channel_.connection.can_send()) {
        add_progress();
        flush();
      }
      return false;
    } catch (const Error&) {
      return true;
    }
  }

  InsertData ask_for_data(const Schema& columns) {
    {
      const std::scoped_lock lock(mutex_);
      awaits_data_ = true;
      phase_ = Phase::blocks;
      flush(view_of(channel_.block_packet(ServerPacket::data, columns)));
    }
    receive_data();
    return {*this, phase_ == Phase::text ? "" : "Native"};
  }

  void receive_data() {
    const std::scoped_lock lock(mutex_);
    broken_ = true;
    const auto type = channel_.receive_type<ClientPacket>();
    if (!std::exchange(has_data_, true) && type == ClientPacket::text) phase_ = Phase::text;
    if (type == ClientPacket::cancel) {
      broken_ = false;
      throw Error(ErrorCode::query_was_cancelled, "Query was cancelled");
    }
    if (type != (phase_ == Phase::text ? ClientPacket::text : ClientPacket::data)) throw unexpected(type);
    if (type == ClientPacket::text) {
      data_ = Buffer<char>(channel_.input.get_string());
      awaits_data_ = !data_.empty();
    } else {
      receive_block();
    }
    unread_ = view_of(data_);
    broken_ = false;
  }

  void receive_block() {
    std::ignore = channel_.input.get_string();
    NativeBlock block = channel_.receive_block();
    awaits_data_ = !block.schema.empty();
    data_ = awaits_data_ && block.rows != 0 ? std::move(block.bytes) : Buffer<char>();
    if (channel_.revision < since::events_in_insert) return;
    add_events();
    flush();
  }

  Channel& channel_;
  Query query_;
  std::shared_ptr<QueryControl> control_;

  std::mutex mutex_;
  Phase phase_ = Phase::start;
  std::string pending_;
  Progress reported_;
  bool cancelled_ = false;
  bool broken_ = false;  // Set while a packet is on its way, so that it stays set if that fails.

  bool awaits_data_ = false;
  bool has_data_ = false;
  Buffer<char> data_;
  std::string_view unread_;  // Within `data_`.
};

}  // namespace

void answer_query(Channel& channel, Session& session) { Exchange(channel).answer(session); }

}  // namespace stoa::native
