#include "stoa/server/native_client.h"

#include <deque>
#include <future>

#include "stoa/base/task_pool.h"
#include "stoa/network/native_link.h"

namespace stoa {

using namespace native;

namespace {

constexpr std::chrono::seconds greeting_limit{30};

bool is_cancelled(QueryControl& control) try {
  control.check();
  return false;
} catch (const Error&) {
  return true;
}

}  // namespace

/// One statement, from its query packet to the server's last.
class NativeClient::Exchange {
 public:
  Exchange(Link& link, const Request& request, const Settings& settings, ResultSink& result, QueryControl& control)
      : link_(link),
        channel_(link.channel),
        request_(request),
        settings_(settings),
        result_(result),
        control_(control),
        format_(Format::named(request.default_format)),
        text_(TextOptions::of(
            settings,
            TimeZone::named(settings.session_timezone.empty() ? link.server.time_zone : settings.session_timezone))) {}

  /// Returns the statement's error. Throws if the connection cannot go on.
  [[nodiscard]] std::optional<Error> run() {
    constexpr std::chrono::milliseconds cancel_period{20};
    std::string query;
    Query{request_.query_id, std::string(request_.sql), request_.settings, request_.parameters,
          channel_.codec.has_value()}
        .write(ByteWriter(query));
    link_.connection.send({query, view_of(channel_.block_packet(ClientPacket::data, {}))});
    while (!ended_) {
      if (!cancelled_ && is_cancelled(control_)) cancel();
      if (channel_.await_packet(sends_data_ ? std::chrono::milliseconds() : cancel_period)) {
        receive();
      } else if (sends_data_) {
        send_data();
      } else {
        write_encoded(0);
      }
    }
    write_encoded(0);
    if (error_ || !writer_) return error_;
    if (cancelled_) return Error(ErrorCode::query_was_cancelled, "Query was cancelled");
    statistics_.elapsed_seconds = static_cast<double>(control_.elapsed_ns()) / 1e9;
    statistics_.rows_read = control_.read_rows;
    statistics_.bytes_read = control_.read_bytes;
    writer_->finish(statistics_);
    return std::nullopt;
  }

 private:
  void cancel() {
    constexpr auto packet = static_cast<char>(ClientPacket::cancel);
    link_.connection.send({{&packet, 1}});
    cancelled_ = true;
    sends_data_ = false;
  }

  void send_data() {
    constexpr size_t piece_bytes = 1 << 20;
    piece_.resize(piece_bytes);
    piece_.resize(request_.body->read(piece_));
    std::string head;
    ByteWriter out(head);
    out.put(ClientPacket::text);
    out.put_varint(piece_.size());
    link_.connection.send({head, view_of(piece_)});
    sends_data_ = !piece_.empty();
  }

  void receive() {
    switch (const auto type = channel_.receive_type<ServerPacket>()) {
      case ServerPacket::data:
        return take(receive_block());
      case ServerPacket::totals:
      case ServerPacket::extremes:
        (type == ServerPacket::totals ? statistics_.totals : statistics_.extremes) = receive_block().decode(text_);
        return;
      case ServerPacket::progress:
        return Progress::add_to(control_, channel_.input);
      case ServerPacket::profile_info:
        statistics_.rows_before_limit = ProfileInfo::read(channel_.input).rows_before_limit;
        return;
      case ServerPacket::log:
      case ServerPacket::profile_events:
        std::ignore = channel_.input.get_string();
        std::ignore = NativeBlock::receive(channel_.input, channel_.revision);
        return;
      case ServerPacket::exception:
        error_ = read_exception(channel_.input);
        [[fallthrough]];
      case ServerPacket::end_of_stream:
        ended_ = true;
        return;
      default:
        throw unexpected(type);
    }
  }

  NativeBlock receive_block() {
    std::ignore = channel_.input.get_string();
    return channel_.receive_block();
  }

  void take(NativeBlock block) {
    if (request_.body != nullptr) {
      sends_data_ = !cancelled_;
    } else if (!writer_) {
      result_.begin({format_.name, format_.content_type(), text_.zone->name(), settings_, block.schema, text_});
      writer_ = write_format(format_, result_, block.schema, settings_, *text_.zone);
      schema_ = block.schema;
    }
    if (block.rows == 0 || cancelled_) return;
    if (!writer_ || block.schema != schema_) {
      throw Error(ErrorCode::incorrect_data, "The server sent a block with other columns than it announced");
    }
    control_.result_rows += block.rows;
    if (format_.syntax == Syntax::native) return result_.write(view_of(block.bytes));
    // Other threads turn large blocks into text, while this one receives the next.
    constexpr size_t large_bytes = 64 << 10;
    const auto policy = block.bytes.size() >= large_bytes ? std::launch::async : std::launch::deferred;
    encoding_.push_back(
        std::async(policy, [this, own = std::move(block)] mutable { return writer_->encode(own.decode(text_)); }));
    write_encoded(most_encoding_);
  }

  void write_encoded(size_t keep) {
    for (; encoding_.size() > keep; encoding_.pop_front()) writer_->write(encoding_.front().get());
  }

  Link& link_;
  Channel& channel_;
  const Request& request_;
  const Settings& settings_;
  ResultSink& result_;
  QueryControl& control_;
  Format format_;
  TextOptions text_;

  Schema schema_;
  std::unique_ptr<FormatWriter> writer_;
  std::deque<std::future<EncodedChunk>> encoding_;
  const size_t most_encoding_ = std::min<size_t>(TaskPool::available_cores(), 8);
  OutputStatistics statistics_;
  Buffer<char> piece_;
  std::optional<Error> error_;
  bool sends_data_ = false;
  bool cancelled_ = false;
  bool ended_ = false;
};

NativeClient::NativeClient(ServerAddress address, const std::string& database, bool compressed)
    : address_(std::move(address)),
      compressed_(compressed),
      link_(std::make_unique<Link>(address_, database, greeting_limit)) {}

NativeClient::~NativeClient() = default;

void NativeClient::execute(const Request& request, const Settings& settings, ResultSink& result,
                           QueryControl& control) {
  if (!link_ || link_->connection.peer_closed())
    link_ = std::make_unique<Link>(address_, request.database, greeting_limit);
  if (request.body != nullptr && link_->server.name != own_name) {
    throw Error(ErrorCode::not_implemented, "Data can be inserted only into a Stoa server");
  }
  link_->channel.codec = compressed_ ? std::optional(FrameCodec()) : std::nullopt;
  Exchange exchange(*link_, request, settings, result, control);
  std::optional<Error> error;
  try {
    error = exchange.run();
  } catch (...) {
    link_.reset();
    throw;
  }
  if (error) throw Error(*error);
}

}  // namespace stoa
