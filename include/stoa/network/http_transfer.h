#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "stoa/base/buffer.h"
#include "stoa/base/query_control.h"
#include "stoa/base/settings.h"
#include "stoa/base/stream.h"

// Requests to other servers. No error shows the credentials or the query string of an address.

namespace stoa {

struct HttpHeader {
  std::string name;
  std::string value;
};

/// An address of http or https.
class HttpAddress {
 public:
  /// Throws bad_arguments for any other text.
  explicit HttpAddress(std::string text);

  /// May hold secrets.
  [[nodiscard]] const std::string& text() const { return text_; }

  /// The scheme, the host, the port and the path.
  [[nodiscard]] std::string shown() const { return origin_ + path_; }
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string text_;
  std::string origin_;
  std::string path_;
};

struct HttpRequestOptions {
  /// Throws if a header is malformed.
  HttpRequestOptions(const Settings& settings, std::vector<HttpHeader> request_headers);

  std::vector<HttpHeader> headers;
  uint64_t max_redirects;

  // In seconds, and 0 for no limit. The last two are for a pause.
  uint64_t connect_timeout;
  uint64_t send_timeout;
  uint64_t receive_timeout;
};

/// The answer to a GET. Reading throws unless its status is a success and its body is whole.
class HttpDownload : public ByteSource {
 public:
  /// These two wait for the head of the answer.
  [[nodiscard]] virtual bool is_not_found() = 0;
  [[nodiscard]] virtual std::string content_encoding() = 0;
};

/// The body of a POST. Unless it is finished, the other side sees it cut off.
class HttpUpload : public ByteSink {
 public:
  /// Waits for the answer, and throws unless it is a success.
  virtual void finish() = 0;
};

struct HttpAnswer {
  long status = 0;
  Buffer<char> body;

  /// By their names in lower case.
  std::map<std::string, std::string> headers;
};

/// Waits for the whole answer, whatever its status, and follows no redirect. The connection stays open for the thread.
[[nodiscard]] HttpAnswer http_exchange(const std::string& method, const HttpAddress& address, std::string_view body,
                                       const HttpRequestOptions& options, QueryControl& control);

// Nothing is sent before the first call of the result. `control`, which must outlive it, ends any wait.
[[nodiscard]] std::unique_ptr<HttpDownload> http_get(const HttpAddress& address, const HttpRequestOptions& options,
                                                     QueryControl& control);
[[nodiscard]] std::unique_ptr<HttpUpload> http_post(const HttpAddress& address, const HttpRequestOptions& options,
                                                    QueryControl& control);

}  // namespace stoa
