#include "server/http_query.h"

#include <random>

#include "server/http_form.h"
#include "server/http_progress.h"
#include "server/http_status.h"
#include "server/multipart.h"
#include "stoa/base/time_zone.h"
#include "stoa/formats/native_block.h"
#include "stoa/network/frames.h"
#include "stoa/server/error_text.h"

namespace stoa {
namespace {

uint64_t random_bits() {
  thread_local std::mt19937_64 generator = [] {
    std::random_device device;
    std::seed_seq seed{device(), device(), device(), device()};
    return std::mt19937_64(seed);
  }();
  return generator();
}

std::string random_uuid() {
  const uint64_t high = random_bits();
  const uint64_t low = random_bits();
  return fmt::format("{:08x}-{:04x}-4{:03x}-{:04x}-{:012x}", high >> 32, (high >> 16) & 0xffff, high & 0xfff,
                     0x8000 | (low >> 50), low & 0xffff'ffff'ffff);
}

/// Marks an error at the end of a response, where no row can be mistaken for it.
std::string random_tag() {
  std::string tag(16, 'a');
  for (char& letter : tag) letter = static_cast<char>('a' + (random_bits() % 26));
  return tag;
}

/// The Native format, in the layout of a revision of the native protocol.
class RevisedNativeWriter final : public FormatWriter {
 public:
  RevisedNativeWriter(ByteSink& sink, const ResultInfo& info, uint64_t revision)
      : sink_(sink), info_(info), revision_(revision) {}

  [[nodiscard]] EncodedChunk encode(const Batch& batch) const override {
    EncodedChunk chunk{.rows = batch.rows};
    if (batch.rows != 0)
      write_native_block(info_.columns, batch, revision_, info_.text, chunk.bytes, NativeForm::of(info_.settings));
    return chunk;
  }

  void write(EncodedChunk chunk) override { sink_.write({chunk.bytes.data(), chunk.bytes.size()}); }
  void finish(const OutputStatistics& /*statistics*/) override {}

 private:
  ByteSink& sink_;
  const ResultInfo& info_;
  uint64_t revision_;
};

/// One statement, from its request to the last byte of its response.
class HttpQuery final : public ResultSink {
 public:
  HttpQuery(Connection& connection, HttpRequest& request, HttpResponse& response)
      : address_(connection.peer_address()),
        request_(request),
        response_(response),
        control_(connection.start_query()) {
    response_.before_head([this] { add_headers(); });
  }

  void answer(SessionTable& sessions) {
    try {
      run(sessions);
      if (body_) body_->finish();
    } catch (...) {
      return fail(current_error());
    }
    drain_request();
    response_.finish();
  }

  void begin(const ResultInfo& info) override {
    const Settings& settings = info.settings;
    format_ = info.format;
    content_type_ = info.content_type;
    time_zone_ = info.time_zone;
    response_.hold(settings.http_wait_end_of_query ? HttpResponse::hold_everything
                                                   : settings.http_response_buffer_size);
    if (settings.enable_http_compression) encoding_ = choose_encoding(request_.header("Accept-Encoding"));
    body_ = compressing(encoding_, response_, settings.http_zlib_compression_level);
    if (framed_) body_ = framing(std::move(body_));
  }

  std::unique_ptr<FormatWriter> open_writer(const ResultInfo& info) override {
    if (native_revision_ == 0 || info.format != "Native") return nullptr;
    return std::make_unique<RevisedNativeWriter>(*this, info, native_revision_);
  }

  void write(std::string_view bytes) override {
    STOA_ASSERT(body_ != nullptr);
    body_->write(bytes);
  }

 private:
  /// The session is free again on return, before the end of the response lets the client ask for it.
  void run(SessionTable& sessions) {
    HttpOptions options = read_options(request_);
    Request& statement = options.request;
    if (statement.query_id.empty()) statement.query_id = random_uuid();
    follow(options);
    options.session.user =
        sessions.engine().authenticate({.user = options.user, .password = options.password, .address = address_});
    statement.client = {ClientInfo::Interface::http, address_, request_.header("User-Agent")};

    std::unique_ptr<ByteSource> body;
    if (request_.has_body()) body = decompressing(compression_by_name(request_.header("Content-Encoding")), request_);
    ExternalTables tables;
    if (const std::string_view type = request_.header("Content-Type"); body && MultipartReader::is_multipart(type)) {
      tables = read_form(type, *std::exchange(body, nullptr), options);
      follow(options);
    }
    if (body && !options.query.empty()) options.query += '\n';
    statement.sql = options.query;
    std::optional<FrameSource> frames;
    statement.body = body && options.framed_request ? &frames.emplace(*body) : body.get();
    const std::jthread progress = report_progress(statement.settings, *control_, response_);
    sessions.use(options.session, [&](Session& session) {
      tables.use(session, statement.settings, [&] { session.execute(statement, *this, control_); });
    });
  }

  void follow(const HttpOptions& options) {
    query_id_ = options.request.query_id;
    framed_ = options.framed_response;
    native_revision_ = options.native_revision;
    response_.hold(options.wait_end_of_query ? HttpResponse::hold_everything : options.buffer_bytes);
  }

  /// Many clients read nothing until they have sent everything.
  void drain_request() {
    if (!request_.drain()) response_.set_keep_alive(false);
  }

  void fail(const Error& error) {
    log_failure(query_id_, error);
    if (response_.committed()) return break_off(error);
    encoding_ = Compression::none;
    content_type_.clear();
    drain_request();
    answer_error(response_, error, framed_);
  }

  /// The status has gone out as a success. The error follows the rows, and the last chunk never comes.
  void break_off(const Error& error) {
    response_.set_keep_alive(false);
    const std::string message = error_text(error) + '\n';
    body_->write(
        fmt::format("\r\n__exception__\r\n{0}\r\n{1}{2} {0}\r\n__exception__\r\n", tag_, message, message.size()));
    body_->finish();
  }

  void add_headers() {
    const auto add_if_set = [this](std::string_view name, std::string_view value) {
      if (!value.empty()) response_.add_header(name, value);
    };
    add_if_set("Content-Type", content_type_);
    if (encoding_ != Compression::none) response_.add_header("Content-Encoding", compression_name(encoding_));
    add_if_set("X-ClickHouse-Server-Display-Name", host_name());
    add_if_set("X-ClickHouse-Query-Id", query_id_);
    add_if_set("X-ClickHouse-Format", format_);
    response_.add_header("X-ClickHouse-Timezone", time_zone_);
    response_.add_header("X-ClickHouse-Exception-Tag", tag_);
    response_.add_header("X-ClickHouse-Summary", progress_text(*control_));
    response_.add_header("X-Content-Type-Options", "nosniff");
  }

  const std::string& address_;
  HttpRequest& request_;
  HttpResponse& response_;
  std::shared_ptr<QueryControl> control_;
  std::string tag_ = random_tag();
  std::string query_id_;
  std::string format_;
  std::string content_type_;
  std::string time_zone_ = TimeZone::system().name();
  Compression encoding_ = Compression::none;
  bool framed_ = false;
  uint64_t native_revision_ = 0;
  std::unique_ptr<CompressingSink> body_;  // Null until there is a result.
};

}  // namespace

void answer_query(Connection& connection, HttpRequest& request, HttpResponse& response, SessionTable& sessions) {
  HttpQuery(connection, request, response).answer(sessions);
}

void answer_error(HttpResponse& response, const Error& error, bool framed) {
  const int status = http_status(error.code());
  response.discard_body();
  response.hold(HttpResponse::hold_everything);
  response.set_status(status);
  response.add_header("Content-Type", "text/plain; charset=UTF-8");
  response.add_header("X-ClickHouse-Exception-Code", std::to_string(static_cast<int>(error.code())));
  std::unique_ptr<CompressingSink> body = compressing(Compression::none, response);
  if (framed && status != 401 && status != 403) body = framing(std::move(body));
  body->write(error_text(error) + '\n');
  body->finish();
  response.finish();
}

}  // namespace stoa
