#pragma once

#include "stoa/cluster/s3.h"
#include "stoa/planner/url_call.h"

namespace stoa {

/// The arguments of `s3(address[, NOSIGN | key id, secret[, session token]][, format, structure, compression])`.
struct S3Call {
  std::string address;
  std::optional<S3Credentials> credentials;
  std::string format = "auto";
  std::string structure = "auto";
  std::string compression = "auto";

  [[nodiscard]] static S3Call of(const sql::TableFunction& function, const TextReader& text_of);
};

/// Those that the bucket's own key stands for. Throws if that is no pattern, and there is no such object.
[[nodiscard]] std::vector<S3Object> matching_objects(const S3Bucket& bucket);

}  // namespace stoa
