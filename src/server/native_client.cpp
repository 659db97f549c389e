#include "stoa/server/native_client.h"

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <deque>
#include <future>

#include "server/native_channel.h"
#include "stoa/base/task_pool.h"

namespace stoa {

using namespace native;

namespace {

int connect_to(const ServerAddress& address) try {
  using boost::asio::ip::tcp;
  boost::asio::io_context context;
  tcp::socket socket(context);
  const auto endpoints =
      tcp::resolver(context).resolve(address.host, std::to_string(address.port), tcp::resolver::numeric_service);
  boost::asio::connect(socket, endpoints);
  return socket.release();
} catch (const boost::system::system_error& error) {
  throw Error(ErrorCode::network_error, "Cannot connect to {} port {}: {}", address.host, address.port,
              error.code().message());
}

bool is_cancelled(QueryControl& control) try {
  control.check();
  return false;
} catch (const Error&) {
  return true;
}

}  // namespace

struct NativeClient::Link {
  Link(const ServerAddress& address, const std::string& database) : connection(connect_to(address), "the server") {
    if (address.tls) connection.start_tls(address.tls, address.host);
    std::string hello;
    ClientHello{.database = database, .user = address.user, .password = address.password}.write(ByteWriter(hello));
    connection.send({hello});
    const ServerPacket type = receive_greeting(address);
    if (type == ServerPacket::exception) throw read_exception(channel.input);
    if (type != ServerPacket::hello) throw unexpected(type).with_hint("Is this the port of the native protocol?");
    server = ServerHello::read(channel.input);
    if (server.revision < own_revision) {
      throw Error(ErrorCode::not_implemented, "The server speaks revision {}, but {} is needed", server.revision,
                  own_revision);
    }
    connection.send({{"\0", 1}});  // An empty quota key.
    connection.set_timeout(Channel::timeout);
  }

  ServerPacket receive_greeting(const ServerAddress& address) try {
    return channel.receive_type<ServerPacket>(max_hello_bytes);
  } catch (const Error& error) {
    throw Error(ErrorCode::network_error, "The server sent no greeting: {}", error.what())
        .with_hint(address.tls ? "" : "If this port speaks TLS, add --secure.");
  }

  Connection connection;
  Channel channel{connection};
  ServerHello server;
};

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
    : address_(std::move(address)), compressed_(compressed), link_(std::make_unique<Link>(address_, database)) {}

NativeClient::~NativeClient() = default;

void NativeClient::execute(const Request& request, const Settings& settings, ResultSink& result,
                           QueryControl& control) {
  if (!link_ || link_->connection.peer_closed()) link_ = std::make_unique<Link>(address_, request.database);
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
