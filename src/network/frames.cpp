#include "stoa/network/frames.h"

#include <lz4.h>
#include <zstd.h>

#include "stoa/base/city_hash.h"

namespace stoa {
namespace {

struct [[gnu::packed]] FrameHeader {
  FrameMethod method;
  uint32_t frame_bytes;  ///< With this header.
  uint32_t plain_bytes;
};

constexpr size_t checksum_bytes = sizeof(CityHash128);
constexpr size_t head_bytes = checksum_bytes + sizeof(FrameHeader);
constexpr size_t piece_bytes = 1 << 20;

size_t compress(std::string_view plain, FrameCodec codec, std::span<char> into) {
  if (codec.method == FrameMethod::none) return plain.copy(into.data(), into.size());
  if (codec.method == FrameMethod::lz4) {
    const int size =
        LZ4_compress_default(plain.data(), into.data(), static_cast<int>(plain.size()), static_cast<int>(into.size()));
    STOA_ASSERT(size > 0);
    return static_cast<size_t>(size);
  }
  const size_t size = ZSTD_compress(into.data(), into.size(), plain.data(), plain.size(), codec.zstd_level);
  STOA_ASSERT(ZSTD_isError(size) == 0);
  return size;
}

/// Returns whether `packed` fills `plain` exactly.
bool decompress(FrameMethod method, std::string_view packed, std::span<char> plain) {
  if (method == FrameMethod::none) return packed.copy(plain.data(), plain.size()) == plain.size();
  if (method == FrameMethod::zstd) {
    return ZSTD_decompress(plain.data(), plain.size(), packed.data(), packed.size()) == plain.size();
  }
  const auto size = static_cast<int>(plain.size());
  return LZ4_decompress_safe(packed.data(), plain.data(), static_cast<int>(packed.size()), size) == size;
}

void check_header(FrameHeader header) {
  using enum FrameMethod;
  if (header.method != none && header.method != lz4 && header.method != zstd) {
    throw Error(ErrorCode::unknown_compression_method, "A compressed frame has the unknown method {:#x}",
                static_cast<int>(header.method));
  }
  if (header.frame_bytes < sizeof header) throw Error(ErrorCode::cannot_decompress, "A compressed frame is too short");
  if (header.frame_bytes > FrameSource::max_frame_bytes || header.plain_bytes > FrameSource::max_frame_bytes) {
    throw Error(ErrorCode::too_many_bytes, "A compressed frame is larger than the limit of {} bytes",
                FrameSource::max_frame_bytes);
  }
}

class FrameSink final : public CompressingSink {
 public:
  explicit FrameSink(std::unique_ptr<CompressingSink> sink) : sink_(std::move(sink)) {}

  void write(std::string_view bytes) override {
    held_ += bytes;
    if (held_.size() >= least_bytes) flush();
  }

  void finish() override {
    flush();
    sink_->finish();
  }

 private:
  static constexpr size_t least_bytes = 64 << 10;

  void flush() {
    Buffer<char> frames;
    write_frames(std::exchange(held_, {}), {}, frames);
    if (!frames.empty()) sink_->write({frames.data(), frames.size()});
  }

  std::unique_ptr<CompressingSink> sink_;
  std::string held_;
};

}  // namespace

void write_frames(std::string_view plain, FrameCodec codec, Buffer<char>& out) {
  for (size_t at = 0; at < plain.size(); at += piece_bytes) {
    const std::string_view piece = plain.substr(at, piece_bytes);
    const size_t room = std::max<size_t>(ZSTD_compressBound(piece.size()), LZ4_COMPRESSBOUND(piece.size()));
    char* const frame = out.extend(head_bytes + room);
    const size_t size = compress(piece, codec, {frame + head_bytes, room});
    const FrameHeader header{codec.method, static_cast<uint32_t>(sizeof(FrameHeader) + size),
                             static_cast<uint32_t>(piece.size())};
    store(frame + checksum_bytes, header);
    store(frame, city_hash_128({frame + checksum_bytes, header.frame_bytes}));
    out.resize(out.size() - room + size);
  }
}

std::unique_ptr<CompressingSink> framing(std::unique_ptr<CompressingSink> sink) {
  return std::make_unique<FrameSink>(std::move(sink));
}

size_t FrameSource::read(std::span<char> into) {
  while (at_ == plain_.size()) {
    if (!next_frame()) return 0;
  }
  const size_t size = std::min(into.size(), plain_.size() - at_);
  std::copy_n(plain_.data() + at_, size, into.data());
  at_ += size;
  return size;
}

/// Makes `frame` as long as `size`. It grows with what arrives, not with what is announced.
void FrameSource::receive(Buffer<char>& frame, size_t size) {
  for (size_t end = frame.size(); end < size;) {
    frame.resize(std::min(size, end + piece_bytes));
    const size_t count = source_->read(std::span(frame).subspan(end));
    if (count == 0) throw Error(ErrorCode::cannot_read_all_data, "The input ends inside a compressed frame");
    end += count;
  }
}

bool FrameSource::next_frame() {
  Buffer<char> frame(head_bytes);
  frame.resize(source_->read(frame));
  if (frame.empty()) return false;
  receive(frame, head_bytes);
  const auto header = load<FrameHeader>(frame.data() + checksum_bytes);
  check_header(header);
  receive(frame, checksum_bytes + header.frame_bytes);
  if (city_hash_128({frame.data() + checksum_bytes, frame.end()}) != load<CityHash128>(frame.data())) {
    throw Error(ErrorCode::checksum_doesnt_match, "The checksum of a compressed frame does not match its data");
  }
  Buffer<char> plain(header.plain_bytes);
  if (!decompress(header.method, {frame.data() + head_bytes, frame.end()}, plain)) {
    throw Error(ErrorCode::cannot_decompress, "A compressed frame does not give the {} bytes that it should",
                plain.size());
  }
  plain_ = std::move(plain);
  at_ = 0;
  return true;
}

}  // namespace stoa
