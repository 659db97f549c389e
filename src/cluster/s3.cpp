#include "stoa/cluster/s3.h"

#include <fmt/chrono.h>
#include <re2/re2.h>
#include <spdlog/spdlog.h>

#include <pugixml.hpp>
#include <random>
#include <thread>

#include "cluster/crypto.h"
#include "stoa/base/error.h"
#include "stoa/base/text.h"
#include "stoa/network/percent_escapes.h"

namespace stoa {
namespace {

constexpr int s3_tries = 8;
constexpr size_t s3_read_bytes = 16 << 20;

/// Parts double in size with each thousand, as there can be only ten thousand.
constexpr size_t s3_part_bytes = 16 << 20;

std::string variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets any once threads run
  return value == nullptr ? "" : value;
}

pugi::xml_document xml_of(const HttpAnswer& answer) {
  pugi::xml_document document;
  document.load_buffer(answer.body.data(), answer.body.size());
  return document;
}

/// Adds the header `authorization`, as AWS Signature Version 4 has it, to those that it covers.
void sign(std::string_view method, std::string_view path, std::string_view query, const std::string& region,
          const S3Credentials& credentials, std::map<std::string, std::string>& headers) {
  const std::string time = headers["x-amz-date"] = fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(std::time(nullptr)));
  if (!credentials.session_token.empty()) headers["x-amz-security-token"] = credentials.session_token;
  std::string names;
  std::string lines;
  for (const auto& [name, value] : headers) {
    names += (names.empty() ? "" : ";") + name;
    lines += fmt::format("{}:{}\n", name, value);
  }
  const std::string request =
      fmt::format("{}\n{}\n{}\n{}\n{}\n{}", method, path, query, lines, names, headers["x-amz-content-sha256"]);
  const std::string day = time.substr(0, time.find('T'));
  const std::string scope = fmt::format("{}/{}/s3/aws4_request", day, region);
  std::string key = "AWS4" + credentials.secret;
  for (const std::string_view step : std::initializer_list<std::string_view>{day, region, "s3", "aws4_request"})
    key = hmac_sha256(key, step);
  const std::string signature =
      hmac_sha256(key, fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, scope, in_hex(sha256_of(request))));
  headers["authorization"] = fmt::format("AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}",
                                         credentials.key_id, scope, names, in_hex(signature));
}

void pause_before_retry(int tries, QueryControl& control) {
  std::random_device random;
  const auto end =
      std::chrono::steady_clock::now() + std::chrono::milliseconds((25 << tries) + (random() % (25U << tries)));
  for (; std::chrono::steady_clock::now() < end; control.check())
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

class ObjectRanges final : public SeekableInput {
 public:
  ObjectRanges(S3BucketPtr bucket, S3Object object) : bucket_(std::move(bucket)), object_(std::move(object)) {}

  [[nodiscard]] std::string name() const override { return "object " + quoted_text(object_.key); }
  [[nodiscard]] uint64_t size() const override { return object_.size; }
  [[nodiscard]] SharedBytes read(uint64_t offset, size_t size) const override {
    return SharedBytes::of(bucket_->read(object_, offset, size));
  }

 private:
  S3BucketPtr bucket_;
  S3Object object_;
};

/// Reads by ranges, so that a broken connection costs only one of them.
class ObjectBytes final : public ByteSource {
 public:
  ObjectBytes(S3BucketPtr bucket, S3Object object) : bucket_(std::move(bucket)), object_(std::move(object)) {}

  size_t read(std::span<char> into) override {
    if (unread_.empty()) {
      range_ = bucket_->read(object_, offset_, std::min<uint64_t>(s3_read_bytes, object_.size - offset_));
      offset_ += range_.size();
      unread_ = {range_.data(), range_.size()};
    }
    const size_t count = unread_.copy(into.data(), into.size());
    unread_.remove_prefix(count);
    return count;
  }

 private:
  S3BucketPtr bucket_;
  S3Object object_;
  uint64_t offset_ = 0;
  Buffer<char> range_;
  std::string_view unread_;
};

}  // namespace

S3Bucket::S3Bucket(std::string_view address, std::optional<S3Credentials> credentials, const S3Config& config,
                   const Settings& settings, QueryControl& control)
    : options_(settings, {}),
      page_keys_(std::max<uint64_t>(settings.number("s3_list_object_keys_size"), 1)),
      control_(control) {
  static const RE2 form(R"((https?|s3)://([\w.\-]+(?::\d+)?|\[[\w:]+\](?::\d+)?)/(.*))");
  static const RE2 named_host(R"((.+)\.(?:s3[.\-].*|storage\.googleapis\.com))");
  if (!RE2::FullMatch(std::string(address), form, &scheme_, &host_, &key_)) {
    throw Error(
        ErrorCode::bad_arguments,
        "An address of S3 is https://HOST/BUCKET/KEY, https://BUCKET.s3.REGION.amazonaws.com/KEY or s3://BUCKET/KEY");
  }
  if (scheme_ == "s3") {
    scheme_ = "https";
    host_ += ".s3.amazonaws.com";
  }
  has_name_in_host_ = RE2::FullMatch(host_, named_host, &name_);
  if (!has_name_in_host_) {
    name_ = key_.substr(0, key_.find('/'));
    key_.erase(0, name_.size() + 1);
  }
  key_ = decoded_path(key_);
  if (name_.empty() || key_.empty()) throw Error(ErrorCode::bad_arguments, "The address of S3 lacks a bucket or a key");

  S3Config::Endpoint known;
  for (const S3Config::Endpoint& endpoint : config.endpoints) {
    // "https://host" must not stand for "https://host.other".
    const size_t size = endpoint.prefix.size();
    const bool ends_well = size == 0 || endpoint.prefix.ends_with('/') || address.size() == size ||
                           address.substr(std::min(size, address.size())).starts_with('/');
    if (address.starts_with(endpoint.prefix) && ends_well && size >= known.prefix.size()) known = endpoint;
  }
  if (!credentials) credentials = known.credentials;
  if (!credentials && known.uses_environment) {
    credentials = {variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"), variable("AWS_SESSION_TOKEN")};
  }
  credentials_ = credentials.value_or(S3Credentials());
  region_ = known.region;
  if (region_.empty()) RE2::PartialMatch(host_, R"(s3[.\-](?:dualstack\.)?([\w\-]+)\.amazonaws\.com)", &region_);
  if (region_.empty()) region_ = variable("AWS_REGION");
  if (region_.empty()) region_ = "us-east-1";
}

HttpAnswer S3Bucket::send_once(const Request& request) const {
  const std::string path =
      percent_encoded(has_name_in_host_ ? '/' + request.key : fmt::format("/{}/{}", name_, request.key), "/");
  std::string query;
  for (const auto& [name, value] : request.query)
    query += fmt::format("{}{}={}", query.empty() ? "" : "&", name, percent_encoded(value));
  const std::string region = [&] {
    const std::scoped_lock lock(mutex_);
    return region_;
  }();
  std::string host = host_;
  // The address without a region may only redirect.
  RE2::Replace(&host, R"(\bs3\.amazonaws\.com$)", fmt::format("s3.{}.amazonaws.com", region));

  std::map<std::string, std::string> headers = request.headers;
  headers["host"] = host;
  headers["x-amz-content-sha256"] = in_hex(sha256_of(request.body));
  if (request.method == "PUT" || request.method == "POST") headers["content-type"] = "application/octet-stream";
  if (!credentials_.key_id.empty()) sign(request.method, path, query, region, credentials_, headers);
  HttpRequestOptions options = options_;
  for (const auto& [name, value] : headers) {
    if (value.find_first_of("\r\n") != std::string::npos)
      throw Error(ErrorCode::bad_arguments, "The credentials of S3 hold a line break");
    options.headers.push_back({name, value});
  }
  QueryControl unstoppable;
  return http_exchange(request.method,
                       HttpAddress(fmt::format("{}://{}{}{}{}", scheme_, host, path, query.empty() ? "" : "?", query)),
                       request.body, options, request.cleans_up ? unstoppable : control_);
}

HttpAnswer S3Bucket::send(const Request& request) const {
  for (int tries = 1;; pause_before_retry(tries++, control_)) {
    const bool may_retry = tries < s3_tries && !request.cleans_up;
    HttpAnswer answer;
    try {
      answer = send_once(request);
    } catch (const Error& error) {
      if (may_retry && (error.code() == ErrorCode::network_error || error.code() == ErrorCode::socket_timeout))
        continue;
      throw;
    }
    // The end of a multipart upload can fail after its status has been sent.
    const bool is_success = answer.status / 100 == 2;
    const pugi::xml_document body = is_success && request.method != "POST" ? pugi::xml_document() : xml_of(answer);
    const pugi::xml_node error = body.child("Error");
    if ((is_success && error.empty()) || (answer.status == 404 && request.method == "HEAD")) return answer;

    const std::string_view code = error.child_value("Code");
    const std::string& region = answer.headers["x-amz-bucket-region"];
    bool has_moved = false;
    if (RE2::FullMatch(region, R"([\w\-]+)")) {
      const std::scoped_lock lock(mutex_);
      has_moved = std::exchange(region_, region) != region;
    }
    if (may_retry &&
        (has_moved || is_success || answer.status >= 500 || answer.status == 429 || code == "RequestTimeout"))
      continue;
    const bool was_to_be_new = request.headers.contains("if-none-match");
    if (answer.status == 412) {
      throw Error(was_to_be_new ? ErrorCode::bad_arguments : ErrorCode::s3_error, "The object {} of the bucket {} {}",
                  quoted_text(request.key), name_,
                  was_to_be_new ? "exists already" : "was changed while it was being read");
    }
    throw Error(ErrorCode::s3_error, "S3 answers {} {} of the bucket {} with the status {}{}{} {}", request.method,
                quoted_text(request.key), name_, answer.status, code.empty() ? "" : ": ", code,
                error.child_value("Message"))
        .with_hint(answer.status == 403 ? "Check the credentials." : "");
  }
}

std::optional<S3Object> S3Bucket::find(const std::string& key) const {
  HttpAnswer answer = send({.method = "HEAD", .key = key});
  if (answer.status == 404) return std::nullopt;
  S3Object object{.key = key, .etag = answer.headers["etag"]};
  if (RE2::FullMatch(answer.headers["content-length"], R"((\d+))", &object.size)) return object;
  throw Error(ErrorCode::s3_error, "S3 does not tell the size of {}", quoted_text(key));
}

std::vector<S3Object> S3Bucket::list(const std::string& prefix) const {
  std::vector<S3Object> objects;
  Request request{.method = "GET",
                  .query = {{"list-type", "2"}, {"max-keys", std::to_string(page_keys_)}, {"prefix", prefix}}};
  while (true) {
    const pugi::xml_document body = xml_of(send(request));
    const pugi::xml_node page = body.child("ListBucketResult");
    for (const pugi::xml_node entry : page.children("Contents")) {
      objects.push_back({entry.child_value("Key"), entry.child("Size").text().as_ullong(), entry.child_value("ETag")});
    }
    if (!page.empty() && !page.child("IsTruncated").text().as_bool()) return objects;
    const std::string token = page.child_value("NextContinuationToken");
    if (token.empty() || std::exchange(request.query["continuation-token"], token) == token) {
      throw Error(ErrorCode::s3_error, "The listing of the bucket {} is malformed", name_);
    }
  }
}

Buffer<char> S3Bucket::read(const S3Object& object, uint64_t offset, size_t size) const {
  if (size == 0) return {};
  Request request{.method = "GET",
                  .key = object.key,
                  .headers = {{"range", fmt::format("bytes={}-{}", offset, offset + size - 1)}}};
  if (!object.etag.empty()) request.headers["if-match"] = object.etag;
  HttpAnswer answer = send(request);
  if (answer.body.size() == size) return std::move(answer.body);
  throw Error(ErrorCode::s3_error, "S3 gives {} bytes of {} in place of {}", answer.body.size(),
              quoted_text(object.key), size);
}

void S3Bucket::remove(const std::string& key) const { send({.method = "DELETE", .key = key, .cleans_up = true}); }

S3Bucket::Upload::Upload(const S3Bucket& bucket, std::string key, IfExists if_exists)
    : bucket_(bucket), key_(std::move(key)) {
  if (if_exists == IfExists::fail) condition_["if-none-match"] = "*";
}

S3Bucket::Upload::~Upload() try {
  if (!id_.empty()) bucket_.send({.method = "DELETE", .key = key_, .query = {{"uploadId", id_}}, .cleans_up = true});
} catch (...) {
  spdlog::warn("An unfinished upload stays in S3: {}", current_error().what());
  return;
}

void S3Bucket::Upload::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t room = (s3_part_bytes << (etags_.size() / 1000)) - pending_.size();
    if (room == 0) send_part();
    pending_.append(bytes.substr(0, room));
    bytes.remove_prefix(std::min(room, bytes.size()));
  }
}

void S3Bucket::Upload::send_part() {
  if (id_.empty()) {
    id_ = xml_of(bucket_.send({.method = "POST", .key = key_, .query = {{"uploads", ""}}}))
              .first_child()
              .child_value("UploadId");
    if (id_.empty()) throw Error(ErrorCode::s3_error, "S3 gives the upload of {} no id", quoted_text(key_));
  }
  HttpAnswer answer = bucket_.send({.method = "PUT",
                                    .key = key_,
                                    .query = {{"partNumber", std::to_string(etags_.size() + 1)}, {"uploadId", id_}},
                                    .body = {pending_.data(), pending_.size()}});
  etags_.push_back(answer.headers["etag"]);
  pending_.clear();
}

void S3Bucket::Upload::finish() {
  if (id_.empty()) {
    bucket_.send({.method = "PUT", .key = key_, .headers = condition_, .body = {pending_.data(), pending_.size()}});
    return;
  }
  send_part();
  std::string list = "<CompleteMultipartUpload>";
  for (size_t i = 0; i < etags_.size(); ++i)
    list += fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", i + 1, etags_[i]);
  list += "</CompleteMultipartUpload>";
  bucket_.send({.method = "POST", .key = key_, .query = {{"uploadId", id_}}, .headers = condition_, .body = list});
  id_.clear();
}

std::shared_ptr<const SeekableInput> seekable_object(S3BucketPtr bucket, S3Object object) {
  return std::make_shared<ObjectRanges>(std::move(bucket), std::move(object));
}

std::unique_ptr<ByteSource> object_source(S3BucketPtr bucket, S3Object object) {
  return std::make_unique<ObjectBytes>(std::move(bucket), std::move(object));
}

}  // namespace stoa
