#include "base/compression_codecs.h"

#define ZLIB_CONST
#include <brotli/decode.h>
#include <brotli/encode.h>
#include <bzlib.h>
#include <lz4frame.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include <optional>

#include "stoa/base/error.h"

namespace stoa {
namespace {

/// The level of an encoder; a decoder has none.
using Level = std::optional<int>;

template <typename T, auto destroy>
using Owned = std::unique_ptr<T, decltype([](T* state) { destroy(state); })>;

[[noreturn]] void codec_failed(std::string_view library, std::string_view reason) {
  throw Error(ErrorCode::cannot_decompress, "The {} stream is not valid: {}", library, reason);
}

void require_memory(bool allocated) {
  if (!allocated) throw std::bad_alloc();
}

void advance(std::string_view& in, size_t read, std::span<char>& out, size_t written) {
  in.remove_prefix(read);
  out = out.subspan(written);
}

/// Runs `call` on a stream of the shape that zlib, xz and bzip2 share.
template <typename Stream>
auto run_on(Stream& stream, std::string_view& in, std::span<char>& out, const auto& call) {
  // bzip2 does not write to its input, but leaves out the const.
  stream.next_in = reinterpret_cast<decltype(stream.next_in)>(const_cast<char*>(in.data()));
  stream.avail_in = static_cast<unsigned>(in.size());
  stream.next_out = reinterpret_cast<decltype(stream.next_out)>(out.data());
  stream.avail_out = static_cast<unsigned>(out.size());
  const auto status = call();
  advance(in, in.size() - stream.avail_in, out, out.size() - stream.avail_out);
  return status;
}

class Zlib final : public FrameCodec {
 public:
  Zlib(Level level, bool gzip) : encodes_(level.has_value()) {
    const int window_bits = MAX_WBITS + (gzip ? 16 : 0);
    require_memory(Z_OK == (level ? deflateInit2(&stream_, *level, Z_DEFLATED, window_bits, 8, Z_DEFAULT_STRATEGY)
                                  : inflateInit2(&stream_, window_bits)));
  }
  ~Zlib() override { encodes_ ? deflateEnd(&stream_) : inflateEnd(&stream_); }

  bool step(std::string_view& in, std::span<char>& out, bool last) override {
    const int status = run_on(stream_, in, out, [&] {
      return encodes_ ? deflate(&stream_, last ? Z_FINISH : Z_NO_FLUSH) : inflate(&stream_, Z_NO_FLUSH);
    });
    if (status != Z_OK && status != Z_BUF_ERROR && status != Z_STREAM_END) {
      throw Error(ErrorCode::zlib_inflate_failed, "The gzip or deflate stream is not valid: {}",
                  stream_.msg != nullptr ? stream_.msg : zError(status));
    }
    return status == Z_STREAM_END;
  }

 private:
  bool encodes_;
  z_stream stream_{};
};

class Xz final : public FrameCodec {
 public:
  explicit Xz(Level level) {
    constexpr uint64_t max_memory_bytes = uint64_t{256} << 20;  // xz -9 needs 65 MiB.
    require_memory(LZMA_OK == (level ? lzma_easy_encoder(&stream_, *level, LZMA_CHECK_CRC64)
                                     : lzma_stream_decoder(&stream_, max_memory_bytes, 0)));
  }
  ~Xz() override { lzma_end(&stream_); }

  bool step(std::string_view& in, std::span<char>& out, bool last) override {
    const lzma_ret status =
        run_on(stream_, in, out, [&] { return lzma_code(&stream_, last ? LZMA_FINISH : LZMA_RUN); });
    if (status == LZMA_MEMLIMIT_ERROR) codec_failed("xz", "its dictionary is too large");
    if (status != LZMA_OK && status != LZMA_BUF_ERROR && status != LZMA_STREAM_END) codec_failed("xz", "damaged data");
    return status == LZMA_STREAM_END;
  }

 private:
  lzma_stream stream_{};
};

class Bzip2 final : public FrameCodec {
 public:
  explicit Bzip2(Level level) : encodes_(level.has_value()) {
    require_memory(BZ_OK ==
                   (level ? BZ2_bzCompressInit(&stream_, *level, 0, 0) : BZ2_bzDecompressInit(&stream_, 0, 0)));
  }
  ~Bzip2() override { encodes_ ? BZ2_bzCompressEnd(&stream_) : BZ2_bzDecompressEnd(&stream_); }

  bool step(std::string_view& in, std::span<char>& out, bool last) override {
    const int status = run_on(stream_, in, out, [&] {
      return encodes_ ? BZ2_bzCompress(&stream_, last ? BZ_FINISH : BZ_RUN) : BZ2_bzDecompress(&stream_);
    });
    if (status < 0) codec_failed("bz2", "damaged data");
    return status == BZ_STREAM_END;
  }

 private:
  bool encodes_;
  bz_stream stream_{};
};

/// Runs `call` on Zstandard's buffers; it returns 0 at the end of a frame.
bool run_zstd(std::string_view& in, std::span<char>& out, const auto& call) {
  ZSTD_inBuffer from{in.data(), in.size(), 0};
  ZSTD_outBuffer to{out.data(), out.size(), 0};
  const size_t status = call(&to, &from);
  if (ZSTD_isError(status) != 0) codec_failed("zstd", ZSTD_getErrorName(status));
  advance(in, from.pos, out, to.pos);
  return status == 0;
}

class ZstdDecoder final : public FrameCodec {
 public:
  ZstdDecoder() { require_memory(state_ != nullptr); }

  bool step(std::string_view& in, std::span<char>& out, bool /*last*/) override {
    return run_zstd(in, out, [&](auto* to, auto* from) { return ZSTD_decompressStream(state_.get(), to, from); });
  }

 private:
  Owned<ZSTD_DCtx, ZSTD_freeDCtx> state_{ZSTD_createDCtx()};
};

class ZstdEncoder final : public FrameCodec {
 public:
  explicit ZstdEncoder(int level) {
    require_memory(state_ != nullptr);
    ZSTD_CCtx_setParameter(state_.get(), ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setParameter(state_.get(), ZSTD_c_checksumFlag, 1);
  }

  bool step(std::string_view& in, std::span<char>& out, bool last) override {
    const auto compress = [&](auto* to, auto* from) {
      return ZSTD_compressStream2(state_.get(), to, from, last ? ZSTD_e_end : ZSTD_e_continue);
    };
    return run_zstd(in, out, compress) && last;
  }

 private:
  Owned<ZSTD_CCtx, ZSTD_freeCCtx> state_{ZSTD_createCCtx()};
};

size_t checked_lz4(size_t status) {
  if (LZ4F_isError(status) != 0) codec_failed("lz4", LZ4F_getErrorName(status));
  return status;
}

class Lz4Decoder final : public FrameCodec {
 public:
  Lz4Decoder() { checked_lz4(LZ4F_createDecompressionContext(&state_, LZ4F_VERSION)); }
  ~Lz4Decoder() override { LZ4F_freeDecompressionContext(state_); }

  bool step(std::string_view& in, std::span<char>& out, bool /*last*/) override {
    size_t read = in.size();
    size_t written = out.size();
    const size_t wanted = checked_lz4(LZ4F_decompress(state_, out.data(), &written, in.data(), &read, nullptr));
    advance(in, read, out, written);
    return wanted == 0;
  }

 private:
  LZ4F_dctx* state_ = nullptr;
};

class Lz4Encoder final : public FrameCodec {
 public:
  Lz4Encoder() { checked_lz4(LZ4F_createCompressionContext(&state_, LZ4F_VERSION)); }
  ~Lz4Encoder() override { LZ4F_freeCompressionContext(state_); }

  bool step(std::string_view& in, std::span<char>& out, bool last) override {
    if (!begun_) {
      const LZ4F_preferences_t preferences{.frameInfo = {.contentChecksumFlag = LZ4F_contentChecksumEnabled}};
      out = out.subspan(checked_lz4(LZ4F_compressBegin(state_, out.data(), out.size(), &preferences)));
      begun_ = true;
    }
    // LZ4 refuses a step whose worst case does not fit.
    const size_t read = std::min(in.size(), step_bytes / 2);
    const size_t written = last ? LZ4F_compressEnd(state_, out.data(), out.size(), nullptr)
                                : LZ4F_compressUpdate(state_, out.data(), out.size(), in.data(), read, nullptr);
    advance(in, read, out, checked_lz4(written));
    return last;
  }

 private:
  LZ4F_cctx* state_ = nullptr;
  bool begun_ = false;
};

struct BrotliStream {
  const uint8_t* next_in;
  size_t avail_in;
  uint8_t* next_out;
  size_t avail_out;
};

class BrotliDecoder final : public FrameCodec {
 public:
  BrotliDecoder() { require_memory(state_ != nullptr); }

  bool step(std::string_view& in, std::span<char>& out, bool /*last*/) override {
    BrotliStream s{};
    const BrotliDecoderResult status = run_on(s, in, out, [&] {
      return BrotliDecoderDecompressStream(state_.get(), &s.avail_in, &s.next_in, &s.avail_out, &s.next_out, nullptr);
    });
    if (status == BROTLI_DECODER_RESULT_ERROR) codec_failed("br", "damaged data");
    return status == BROTLI_DECODER_RESULT_SUCCESS;
  }

 private:
  Owned<BrotliDecoderState, BrotliDecoderDestroyInstance> state_{
      BrotliDecoderCreateInstance(nullptr, nullptr, nullptr)};
};

class BrotliEncoder final : public FrameCodec {
 public:
  explicit BrotliEncoder(int level) {
    require_memory(state_ != nullptr);
    BrotliEncoderSetParameter(state_.get(), BROTLI_PARAM_QUALITY, level);
  }

  bool step(std::string_view& in, std::span<char>& out, bool last) override {
    BrotliStream s{};
    require_memory(BROTLI_TRUE == run_on(s, in, out, [&] {
                     return BrotliEncoderCompressStream(state_.get(),
                                                        last ? BROTLI_OPERATION_FINISH : BROTLI_OPERATION_PROCESS,
                                                        &s.avail_in, &s.next_in, &s.avail_out, &s.next_out, nullptr);
                   }));
    return BrotliEncoderIsFinished(state_.get()) == BROTLI_TRUE;
  }

 private:
  Owned<BrotliEncoderState, BrotliEncoderDestroyInstance> state_{
      BrotliEncoderCreateInstance(nullptr, nullptr, nullptr)};
};

std::unique_ptr<FrameCodec> make_codec(Compression method, Level level) {
  switch (method) {
    case Compression::gzip:
    case Compression::deflate:
      return std::make_unique<Zlib>(level, method == Compression::gzip);
    case Compression::xz:
      return std::make_unique<Xz>(level);
    case Compression::bzip2:
      return std::make_unique<Bzip2>(level);
    case Compression::zstd:
      if (level) return std::make_unique<ZstdEncoder>(*level);
      return std::make_unique<ZstdDecoder>();
    case Compression::lz4:
      if (level) return std::make_unique<Lz4Encoder>();
      return std::make_unique<Lz4Decoder>();
    case Compression::brotli:
      if (level) return std::make_unique<BrotliEncoder>(*level);
      return std::make_unique<BrotliDecoder>();
    case Compression::none:
      break;
  }
  fail_invariant("the method has a codec");
}

}  // namespace

std::unique_ptr<FrameCodec> make_frame_decoder(Compression method) { return make_codec(method, std::nullopt); }

std::unique_ptr<FrameCodec> make_frame_encoder(Compression method, int level) { return make_codec(method, level); }

}  // namespace stoa
