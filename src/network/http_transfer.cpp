#include "stoa/network/http_transfer.h"

#include <cctype>
#include <chrono>
#include <optional>

#include "network/curl_library.h"
#include "stoa/base/buffer.h"
#include "stoa/base/error.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

constexpr const char* protocols = "http,https";
constexpr int poll_ms = 50;
constexpr long receive_buffer_bytes = 256 << 10;
constexpr uint64_t max_timeout_seconds = 1'000'000;

template <typename T, auto Curl::* release>
using Handle = std::unique_ptr<T, decltype([](T* handle) { (curl().*release)(handle); })>;

template <typename T>
T* allocated(T* pointer) {
  if (pointer == nullptr) throw std::bad_alloc();
  return pointer;
}

/// It holds the connections.
std::shared_ptr<CURLM> new_multi() { return {allocated(curl().multi_init()), curl().multi_cleanup}; }

/// One request and its answer, which move only while a caller waits.
class Transfer {
 public:
  /// `multi` runs no other transfer meanwhile.
  Transfer(const HttpAddress& address, const HttpRequestOptions& options, QueryControl& control,
           std::shared_ptr<CURLM> multi = new_multi())
      : shown_(address.shown()), max_redirects_(options.max_redirects), control_(&control), multi_(std::move(multi)) {
    add_header("Expect:");  // That would cost a round trip.
    for (const auto& [name, value] : options.headers) add_header(value.empty() ? name + ";" : name + ": " + value);
    set(CURLOPT_URL, address.text().c_str());
    set(CURLOPT_PROTOCOLS_STR, protocols);
    set(CURLOPT_REDIR_PROTOCOLS_STR, protocols);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_USERAGENT, "Stoa");
    set(CURLOPT_HTTPHEADER, headers_.get());
    set(CURLOPT_BUFFERSIZE, receive_buffer_bytes);
    set(CURLOPT_CONNECTTIMEOUT,
        static_cast<long>(options.connect_timeout == 0 ? max_timeout_seconds : options.connect_timeout));
    set(CURLOPT_WRITEFUNCTION, &Transfer::on_body);
    set(CURLOPT_WRITEDATA, this);
    check(curl().multi_add_handle(multi_.get(), easy_.get()));
  }

  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() { curl().multi_remove_handle(multi_.get(), easy_.get()); }

  template <typename T>
  void set(CURLoption option, T value) {
    if (const CURLcode code = curl().easy_setopt(easy_.get(), option, value); code != CURLE_OK) throw failure(code);
  }

  [[nodiscard]] CURL* handle() const { return easy_.get(); }
  [[nodiscard]] bool ended() const { return result_.has_value(); }

  /// What has come of the body and was not taken yet.
  [[nodiscard]] Buffer<char>& received() { return received_; }

  [[nodiscard]] long status() const {
    long status = 0;
    curl().easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &status);
    return status;
  }

  /// Runs until `is_done()` or the end. Once connected, that may take `timeout` seconds.
  void wait(uint64_t timeout, const auto& is_done) {
    for (auto since = std::chrono::steady_clock::now(); !ended() && !is_done();) {
      control_->check();
      step();
      if (ended() || is_done()) return;
      const auto now = std::chrono::steady_clock::now();
      if (!is_connected()) since = now;
      if (timeout != 0 && now - since > std::chrono::seconds(timeout)) {
        throw Error(ErrorCode::socket_timeout, "{} has not responded for {} s", shown_, timeout)
            .with_hint("See the settings http_receive_timeout and http_send_timeout.");
      }
      check(curl().multi_poll(multi_.get(), nullptr, 0, poll_ms, nullptr));
    }
  }

  /// Throws if the transfer has failed, or its answer is no success.
  void check_answer() const {
    const long code = status();
    if (result_ == CURLE_TOO_MANY_REDIRECTS) {
      throw Error(ErrorCode::too_many_redirects, "{} redirects more than {} times", shown_, max_redirects_)
          .with_hint("Raise max_http_get_redirects to follow it.");
    }
    const bool has_failed = result_.value_or(CURLE_OK) != CURLE_OK;
    if (code >= 400 || (code >= 300 && !has_failed)) {
      throw Error(ErrorCode::received_error_from_remote_io_server, "{} answered with the HTTP status {}", shown_, code);
    }
    if (has_failed) throw failure(result_.value_or(CURLE_OK));
  }

  /// Throws unless a whole answer has come.
  void check_whole() const {
    if (result_ != CURLE_OK) throw failure(result_.value_or(CURLE_PARTIAL_FILE));
  }

  [[nodiscard]] const std::string& shown() const { return shown_; }

 private:
  static size_t on_body(char* bytes, size_t /*one*/, size_t size, void* transfer) {
    auto* self = static_cast<Transfer*>(transfer);
    try {
      self->received_.append({bytes, size});
      return size;
    } catch (...) {  // It must not pass through C.
      self->thrown_ = std::current_exception();
      return CURL_WRITEFUNC_ERROR;
    }
  }

  void add_header(const std::string& line) {
    curl_slist* list = allocated(curl().slist_append(headers_.get(), line.c_str()));
    if (!headers_) headers_.reset(list);
  }

  void step() {
    int count = 0;
    check(curl().multi_perform(multi_.get(), &count));
    if (thrown_) std::rethrow_exception(thrown_);
    const CURLMsg* message = curl().multi_info_read(multi_.get(), &count);
    if (message != nullptr && message->msg == CURLMSG_DONE) result_ = message->data.result;
  }

  [[nodiscard]] bool is_connected() const {
    curl_off_t microseconds = 0;
    curl().easy_getinfo(easy_.get(), CURLINFO_PRETRANSFER_TIME_T, &microseconds);
    return microseconds != 0;
  }

  void check(CURLMcode code) const {
    if (code == CURLM_OK) return;
    throw Error(ErrorCode::network_error, "The request to {} failed: {}", shown_, curl().multi_strerror(code));
  }

  [[nodiscard]] Error failure(CURLcode code) const {
    return {code == CURLE_OPERATION_TIMEDOUT ? ErrorCode::socket_timeout : ErrorCode::network_error,
            "The request to {} failed: {}", shown_,
            code == CURLE_PARTIAL_FILE ? "The answer is cut off" : curl().easy_strerror(code)};
  }

  std::string shown_;
  uint64_t max_redirects_;
  QueryControl* control_;
  Buffer<char> received_;
  std::exception_ptr thrown_;
  std::optional<CURLcode> result_;
  Handle<curl_slist, &Curl::slist_free_all> headers_;
  std::shared_ptr<CURLM> multi_;
  Handle<CURL, &Curl::easy_cleanup> easy_{allocated(curl().easy_init())};
};

class Download final : public HttpDownload {
 public:
  Download(const HttpAddress& address, const HttpRequestOptions& options, QueryControl& control)
      : transfer_(address, options, control), timeout_(options.receive_timeout) {
    transfer_.set(CURLOPT_FOLLOWLOCATION, 1L);
    transfer_.set(CURLOPT_MAXREDIRS, static_cast<long>(std::min<uint64_t>(options.max_redirects, INT16_MAX)));
  }

  size_t read(std::span<char> into) override {
    fill();
    transfer_.check_answer();
    const Buffer<char>& bytes = transfer_.received();
    const size_t size = std::min(into.size(), bytes.size() - taken_);
    std::copy_n(bytes.data() + taken_, size, into.data());
    taken_ += size;
    return size;
  }

  bool is_not_found() override {
    fill();
    return transfer_.status() == 404;
  }

  std::string content_encoding() override {
    fill();
    transfer_.check_answer();
    curl_header* header = nullptr;
    const CURLHcode code = curl().easy_header(transfer_.handle(), "Content-Encoding", 0, CURLH_HEADER, -1, &header);
    return code == CURLHE_OK ? header->value : "";
  }

 private:
  void fill() {
    Buffer<char>& bytes = transfer_.received();
    if (taken_ < bytes.size()) return;
    bytes.clear();
    taken_ = 0;
    transfer_.wait(timeout_, [&] { return !bytes.empty(); });
  }

  Transfer transfer_;
  uint64_t timeout_;
  size_t taken_ = 0;
};

class Upload final : public HttpUpload {
 public:
  Upload(const HttpAddress& address, const HttpRequestOptions& options, QueryControl& control)
      : transfer_(address, options, control),
        send_timeout_(options.send_timeout),
        receive_timeout_(options.receive_timeout) {
    transfer_.set(CURLOPT_POST, 1L);
    transfer_.set(CURLOPT_READFUNCTION, &Upload::on_room);
    transfer_.set(CURLOPT_READDATA, this);
  }

  void write(std::string_view bytes) override {
    for (pending_ = bytes; !pending_.empty();) {
      advance(send_timeout_, [&, size = pending_.size()] { return pending_.size() < size; });
      if (!transfer_.ended()) continue;
      transfer_.check_answer();
      throw Error(ErrorCode::network_error, "{} answered before it had all rows", transfer_.shown());
    }
  }

  void finish() override {
    finished_ = true;
    while (!transfer_.ended()) advance(receive_timeout_, [&] { return !transfer_.received().empty(); });
    transfer_.check_answer();
  }

 private:
  static size_t on_room(char* room, size_t /*one*/, size_t size, void* upload) {
    auto* self = static_cast<Upload*>(upload);
    self->paused_ = self->pending_.empty() && !self->finished_;
    if (self->paused_) return CURL_READFUNC_PAUSE;
    const size_t count = self->pending_.copy(room, size);
    self->pending_.remove_prefix(count);
    return count;
  }

  void advance(uint64_t timeout, const auto& is_done) {
    transfer_.received().clear();
    if (std::exchange(paused_, false)) curl().easy_pause(transfer_.handle(), CURLPAUSE_CONT);
    transfer_.wait(timeout, is_done);
  }

  Transfer transfer_;
  uint64_t send_timeout_;
  uint64_t receive_timeout_;
  std::string_view pending_;
  bool paused_ = false;
  bool finished_ = false;
};

uint64_t seconds(const Settings& settings, std::string_view name) {
  return std::min(settings.number(name), max_timeout_seconds);
}

}  // namespace

HttpAddress::HttpAddress(std::string text) : text_(std::move(text)) {
  const Handle<CURLU, &Curl::url_cleanup> url(allocated(curl().url()));
  const CURLUcode code = text_.contains('\0')
                             ? CURLUE_MALFORMED_INPUT
                             : curl().url_set(url.get(), CURLUPART_URL, text_.c_str(), CURLU_NON_SUPPORT_SCHEME);
  if (code != CURLUE_OK) throw Error(ErrorCode::bad_arguments, "The address is no URL: {}", curl().url_strerror(code));
  const auto part = [&](CURLUPart which) {
    char* raw = nullptr;
    curl().url_get(url.get(), which, &raw, 0);
    const Handle<char, &Curl::free> owned(raw);
    return std::string(raw == nullptr ? "" : raw);
  };
  const std::string scheme = part(CURLUPART_SCHEME);
  if (scheme != "http" && scheme != "https") {
    throw Error(ErrorCode::bad_arguments, "The address must start with http:// or https://");
  }
  const std::string port = part(CURLUPART_PORT);
  origin_ = fmt::format("{}://{}{}{}", scheme, part(CURLUPART_HOST), port.empty() ? "" : ":", port);
  path_ = part(CURLUPART_PATH);
}

HttpRequestOptions::HttpRequestOptions(const Settings& settings, std::vector<HttpHeader> request_headers)
    : headers(std::move(request_headers)),
      max_redirects(settings.number("max_http_get_redirects")),
      connect_timeout(std::min(
          seconds(settings, "http_connection_timeout") * std::max<uint64_t>(seconds(settings, "http_max_tries"), 1),
          max_timeout_seconds)),
      send_timeout(seconds(settings, "http_send_timeout")),
      receive_timeout(seconds(settings, "http_receive_timeout")) {
  const auto is_name_char = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("!#$%&'*+-.^_`|~").contains(char(c));
  };
  for (const auto& [name, value] : headers) {
    if (name.empty() || !std::ranges::all_of(name, is_name_char)) {
      throw Error(ErrorCode::bad_arguments,
                  "The name of a header is empty, or holds a line break, a space or a sign such as ':'");
    }
    if (value.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos) {
      throw Error(ErrorCode::bad_arguments, "The header {} holds a line break or a zero byte", name);
    }
  }
}

HttpAnswer http_exchange(const std::string& method, const HttpAddress& address, std::string_view body,
                         const HttpRequestOptions& options, QueryControl& control) {
  thread_local const std::shared_ptr<CURLM> multi = new_multi();
  Transfer transfer(address, options, control, multi);
  transfer.set(CURLOPT_PATH_AS_IS, 1L);
  transfer.set(CURLOPT_CUSTOMREQUEST, method.c_str());
  if (method == "HEAD") transfer.set(CURLOPT_NOBODY, 1L);
  if (method == "PUT" || method == "POST") {
    transfer.set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
    transfer.set(CURLOPT_POSTFIELDS, body.empty() ? "" : body.data());
  }
  const auto moved = [&] {
    curl_off_t sent = 0;
    curl().easy_getinfo(transfer.handle(), CURLINFO_SIZE_UPLOAD_T, &sent);
    return static_cast<size_t>(sent) + transfer.received().size();
  };
  while (!transfer.ended()) transfer.wait(options.receive_timeout, [&, before = moved()] { return moved() > before; });
  transfer.check_whole();
  HttpAnswer answer{.status = transfer.status(), .body = std::move(transfer.received())};
  for (curl_header* header = nullptr;
       (header = curl().easy_nextheader(transfer.handle(), CURLH_HEADER, -1, header)) != nullptr;) {
    answer.headers[to_lower(header->name)] = header->value;
  }
  return answer;
}

std::unique_ptr<HttpDownload> http_get(const HttpAddress& address, const HttpRequestOptions& options,
                                       QueryControl& control) {
  return std::make_unique<Download>(address, options, control);
}

std::unique_ptr<HttpUpload> http_post(const HttpAddress& address, const HttpRequestOptions& options,
                                      QueryControl& control) {
  return std::make_unique<Upload>(address, options, control);
}

}  // namespace stoa
