#pragma once

#include "stoa/base/compression.h"
#include "stoa/formats/stream_reader.h"

// ClickHouse's compressed frames, as in the native protocol and in HTTP with compress=1 or decompress=1: a checksum of
// the rest, the method, the size without the checksum, the plain size, and one raw block of the method.

namespace stoa {

enum class FrameMethod : uint8_t { none = 0x02, lz4 = 0x82, zstd = 0x90 };

struct FrameCodec {
  FrameMethod method = FrameMethod::lz4;
  int zstd_level = 1;
};

/// Appends as many frames as `plain` needs.
void write_frames(std::string_view plain, FrameCodec codec, Buffer<char>& out);

/// Writes frames of LZ4 to `sink`, and finishes it in the end.
[[nodiscard]] std::unique_ptr<CompressingSink> framing(std::unique_ptr<CompressingSink> sink);

/// The plain bytes of frames. It reads a frame only when its first byte is asked for, and nothing past its end, so
/// other data may lie between them.
class FrameSource final : public ByteSource {
 public:
  static constexpr size_t max_frame_bytes = size_t{1} << 30;

  explicit FrameSource(ByteSource& source) : source_(&source) {}

  size_t read(std::span<char> into) override;

 private:
  [[nodiscard]] bool next_frame();
  void receive(Buffer<char>& frame, size_t size);

  ByteSource* source_;
  Buffer<char> plain_;
  size_t at_ = 0;
};

}  // namespace stoa
