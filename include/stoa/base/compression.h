#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "stoa/base/stream.h"

namespace stoa {

/// The stream formats of HTTP bodies and of files. `deflate` is zlib's format, and `lz4` the frame format.
enum class Compression : uint8_t { none, gzip, deflate, zstd, lz4, brotli, xz, bzip2 };

/// Takes a Content-Encoding such as "gzip" or "br", in any case. "", "none" and "identity" are no compression.
[[nodiscard]] std::optional<Compression> find_compression(std::string_view name);

/// As find_compression, but an unknown name throws.
[[nodiscard]] Compression compression_by_name(std::string_view name);

/// What a file name such as "hits.csv.gz" says of its content.
[[nodiscard]] Compression compression_by_extension(std::string_view file_name);

/// The name for a Content-Encoding header.
[[nodiscard]] std::string_view compression_name(Compression method);

/// The plain bytes of `source`, which must outlive the result and may hold several frames in a row, or none.
/// Reading throws if the data is damaged or ends inside a frame.
[[nodiscard]] std::unique_ptr<ByteSource> decompressing(Compression method, ByteSource& source);

class CompressingSink : public ByteSink {
 public:
  /// Writes what is held back and ends the frame. Nothing may be written afterwards.
  virtual void finish() = 0;
};

/// Writes one frame to `sink`, which must outlive the result. `level` is clamped to the range from 1 to 9.
[[nodiscard]] std::unique_ptr<CompressingSink> compressing(Compression method, ByteSink& sink, int64_t level = 3);

}  // namespace stoa
