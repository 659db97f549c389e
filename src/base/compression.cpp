#include "stoa/base/compression.h"

#include <array>

#include "base/compression_codecs.h"
#include "stoa/base/error.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

struct Spelling {
  Compression method;
  std::string_view name;
};

/// Names and file extensions alike. The first of each method is its Content-Encoding.
constexpr auto spellings = std::to_array<Spelling>({
    {Compression::none, "identity"},
    {Compression::none, "none"},
    {Compression::none, ""},
    {Compression::gzip, "gzip"},
    {Compression::gzip, "gz"},
    {Compression::deflate, "deflate"},
    {Compression::zstd, "zstd"},
    {Compression::zstd, "zst"},
    {Compression::lz4, "lz4"},
    {Compression::brotli, "br"},
    {Compression::brotli, "brotli"},
    {Compression::xz, "xz"},
    {Compression::bzip2, "bz2"},
});

/// Some libraries count bytes in 32 bits.
constexpr size_t max_step_bytes = size_t{1} << 30;

using StepBuffer = std::array<char, FrameCodec::step_bytes>;

class DecompressingSource final : public ByteSource {
 public:
  DecompressingSource(Compression method, ByteSource& source) : method_(method), source_(source) {}

  size_t read(std::span<char> into) override {
    const std::span<char> room = into.first(std::min(into.size(), max_step_bytes));
    std::span<char> out = room;
    while (!room.empty()) {
      if (!frame_ && !pending_.empty()) frame_ = make_frame_decoder(method_);
      // Stepping comes before reading, as a decoder may hold output that needs no more input.
      if (frame_ && frame_->step(pending_, out, false)) frame_.reset();
      if (out.size() < room.size() || (pending_.empty() && !refill())) break;
    }
    return room.size() - out.size();
  }

 private:
  bool refill() {
    pending_ = {buffer_->data(), source_.read(*buffer_)};
    if (pending_.empty() && frame_) {
      throw Error(ErrorCode::cannot_decompress, "The {} stream ends before it is complete", compression_name(method_));
    }
    return !pending_.empty();
  }

  Compression method_;
  ByteSource& source_;
  std::unique_ptr<FrameCodec> frame_;  // Null between frames.
  std::unique_ptr<StepBuffer> buffer_ = std::make_unique_for_overwrite<StepBuffer>();
  std::string_view pending_;
};

class EncodingSink final : public CompressingSink {
 public:
  EncodingSink(std::unique_ptr<FrameCodec> frame, ByteSink& sink) : frame_(std::move(frame)), sink_(sink) {}

  void write(std::string_view bytes) override {
    while (!bytes.empty()) {
      std::string_view in = bytes.substr(0, max_step_bytes);
      bytes.remove_prefix(in.size());
      while (!in.empty()) step(in, false);
    }
  }

  void finish() override {
    std::string_view nothing;
    while (!step(nothing, true)) {
    }
  }

 private:
  bool step(std::string_view& in, bool last) {
    std::span<char> out = *buffer_;
    const bool complete = frame_->step(in, out, last);
    if (out.size() < buffer_->size()) sink_.write({buffer_->data(), buffer_->size() - out.size()});
    return complete;
  }

  std::unique_ptr<FrameCodec> frame_;
  ByteSink& sink_;
  std::unique_ptr<StepBuffer> buffer_ = std::make_unique_for_overwrite<StepBuffer>();
};

class PlainSink final : public CompressingSink {
 public:
  explicit PlainSink(ByteSink& sink) : sink_(sink) {}

  void write(std::string_view bytes) override { sink_.write(bytes); }
  void finish() override {}

 private:
  ByteSink& sink_;
};

}  // namespace

std::optional<Compression> find_compression(std::string_view name) {
  for (const Spelling& spelling : spellings) {
    if (equals_ignoring_case(spelling.name, name)) return spelling.method;
  }
  return std::nullopt;
}

Compression compression_by_name(std::string_view name) {
  if (const auto method = find_compression(name)) return *method;
  throw Error(ErrorCode::not_implemented, "Unknown compression method {}", quoted_text(name))
      .with_hint("Use gzip, deflate, zstd, lz4, br, xz or bz2.");
}

Compression compression_by_extension(std::string_view file_name) {
  const size_t dot = file_name.rfind('.');
  if (dot == std::string_view::npos) return Compression::none;
  return find_compression(file_name.substr(dot + 1)).value_or(Compression::none);
}

std::string_view compression_name(Compression method) {
  return std::ranges::find(spellings, method, &Spelling::method)->name;
}

std::unique_ptr<ByteSource> decompressing(Compression method, ByteSource& source) {
  if (method == Compression::none) return std::make_unique<MemorySource>("", &source);
  return std::make_unique<DecompressingSource>(method, source);
}

std::unique_ptr<CompressingSink> compressing(Compression method, ByteSink& sink, int64_t level) {
  if (method == Compression::none) return std::make_unique<PlainSink>(sink);
  return std::make_unique<EncodingSink>(make_frame_encoder(method, static_cast<int>(std::clamp<int64_t>(level, 1, 9))),
                                        sink);
}

}  // namespace stoa
