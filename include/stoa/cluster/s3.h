#pragma once

#include <map>
#include <mutex>

#include "stoa/cluster/config.h"
#include "stoa/formats/seekable_input.h"
#include "stoa/network/http_transfer.h"

namespace stoa {

struct S3Object {
  std::string key;
  uint64_t size = 0;
  std::string etag;
};

/// One bucket of a service with S3's API. A request that fails for a passing cause is made again. Thread-safe.
class S3Bucket {
 public:
  /// `address` names a key too. Without `credentials`, they come from the configuration or else the environment.
  /// `control` must outlive this.
  S3Bucket(std::string_view address, std::optional<S3Credentials> credentials, const S3Config& config,
           const Settings& settings, QueryControl& control);

  [[nodiscard]] const std::string& name() const { return name_; }

  /// That of the address.
  [[nodiscard]] const std::string& key() const { return key_; }

  [[nodiscard]] std::optional<S3Object> find(const std::string& key) const;

  /// In the order of their keys.
  [[nodiscard]] std::vector<S3Object> list(const std::string& prefix) const;

  /// Throws if the object has changed since it was found. Requires: the range is within it.
  [[nodiscard]] Buffer<char> read(const S3Object& object, uint64_t offset, size_t size) const;
  void remove(const std::string& key) const;

  enum class IfExists : uint8_t { fail, replace };

  /// An object appears whole when it is finished, or not at all.
  class Upload final : public ByteSink {
   public:
    Upload(const S3Bucket& bucket, std::string key, IfExists if_exists);
    ~Upload() override;
    Upload(const Upload&) = delete;
    Upload& operator=(const Upload&) = delete;

    void write(std::string_view bytes) override;
    void finish();

   private:
    void send_part();

    const S3Bucket& bucket_;
    std::string key_;
    std::map<std::string, std::string> condition_;
    Buffer<char> pending_;

    /// Empty unless a multipart upload is open.
    std::string id_;
    std::vector<std::string> etags_;
  };

 private:
  struct Request {
    std::string method;
    std::string key;
    std::map<std::string, std::string> query;
    std::map<std::string, std::string> headers;
    std::string_view body;

    /// Whether it is made even if the statement was cancelled.
    bool cleans_up = false;
  };

  /// Throws s3_error unless it succeeds, or is a HEAD of what is not there.
  HttpAnswer send(const Request& request) const;
  [[nodiscard]] HttpAnswer send_once(const Request& request) const;

  std::string scheme_;
  std::string host_;
  std::string name_;
  bool has_name_in_host_ = false;
  std::string key_;
  S3Credentials credentials_;
  HttpRequestOptions options_;
  uint64_t page_keys_;
  QueryControl& control_;
  mutable std::mutex mutex_;
  mutable std::string region_;
};

using S3BucketPtr = std::shared_ptr<const S3Bucket>;

/// Each read is a request for that range.
[[nodiscard]] std::shared_ptr<const SeekableInput> seekable_object(S3BucketPtr bucket, S3Object object);
[[nodiscard]] std::unique_ptr<ByteSource> object_source(S3BucketPtr bucket, S3Object object);

}  // namespace stoa
