#include "formats/parquet/codecs.h"

#include <lz4.h>
#include <snappy-c.h>
#include <zlib.h>
#include <zstd.h>

#include "stoa/base/compression.h"

namespace stoa::parquet {
namespace {

// These say whether `stored` filled `plain` exactly.

bool from_snappy(std::string_view stored, std::span<char> plain) {
  size_t size = plain.size();
  return snappy_uncompress(stored.data(), stored.size(), plain.data(), &size) == SNAPPY_OK && size == plain.size();
}

bool from_zstd(std::string_view stored, std::span<char> plain) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  return ZSTD_decompressDCtx(context.get(), plain.data(), plain.size(), stored.data(), stored.size()) == plain.size();
}

bool from_lz4(std::string_view stored, std::span<char> plain) {
  return LZ4_decompress_safe(stored.data(), plain.data(), static_cast<int>(stored.size()),
                             static_cast<int>(plain.size())) == std::ssize(plain);
}

/// Blocks, each after its plain and stored sizes in big-endian.
bool from_hadoop_lz4(std::string_view stored, std::span<char> plain) {
  ByteReader input(stored);
  while (input.remaining() >= 2 * sizeof(uint32_t)) {
    const size_t plain_bytes = std::byteswap(input.get<uint32_t>());
    const size_t stored_bytes = std::byteswap(input.get<uint32_t>());
    if (plain_bytes > plain.size() || stored_bytes > input.remaining()) return false;
    if (!from_lz4(input.get_bytes(stored_bytes), plain.first(plain_bytes))) return false;
    plain = plain.subspan(plain_bytes);
  }
  return input.at_end() && plain.empty();
}

bool from_stream(Compression method, std::string_view stored, std::span<char> plain) {
  MemorySource input(stored);
  const std::unique_ptr<ByteSource> source = decompressing(method, input);
  for (size_t count = 1; count != 0 && !plain.empty(); plain = plain.subspan(count)) count = source->read(plain);
  char extra = 0;
  return plain.empty() && source->read({&extra, 1}) == 0;
}

bool from_codec(Codec codec, std::string_view stored, std::span<char> plain) {
  switch (codec) {
    case Codec::snappy:
      return from_snappy(stored, plain);
    case Codec::gzip:
      return from_stream(Compression::gzip, stored, plain);
    case Codec::brotli:
      return from_stream(Compression::brotli, stored, plain);
    case Codec::hadoop_lz4:
      // Under this number some writers put one bare block.
      return from_hadoop_lz4(stored, plain) || from_lz4(stored, plain);
    case Codec::zstd:
      return from_zstd(stored, plain);
    case Codec::lz4:
      return from_lz4(stored, plain);
    case Codec::lzo:
      throw Error(ErrorCode::not_implemented, "The codec LZO is not supported");
    default:
      throw Error(ErrorCode::incorrect_data, "The codec {} is unknown", std::to_underlying(codec));
  }
}

Buffer<char> to_zstd(std::span<const char> plain) {
  constexpr int level = 1;
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  Buffer<char> stored(ZSTD_compressBound(plain.size()));
  const size_t size = ZSTD_compressCCtx(context.get(), stored.data(), stored.size(), plain.data(), plain.size(), level);
  STOA_ASSERT(ZSTD_isError(size) == 0);
  stored.resize(size);
  return stored;
}

Buffer<char> to_snappy(std::span<const char> plain) {
  size_t size = snappy_max_compressed_length(plain.size());
  Buffer<char> stored(size);
  STOA_ASSERT(snappy_compress(plain.data(), plain.size(), stored.data(), &size) == SNAPPY_OK);
  stored.resize(size);
  return stored;
}

Buffer<char> to_lz4(std::span<const char> plain) {
  const auto size = static_cast<int>(plain.size());
  Buffer<char> stored(LZ4_compressBound(size));
  stored.resize(LZ4_compress_default(plain.data(), stored.data(), size, static_cast<int>(stored.size())));
  return stored;
}

Buffer<char> to_stream(Compression method, std::span<const char> plain) {
  StringSink out;
  const std::unique_ptr<CompressingSink> sink = compressing(method, out);
  sink->write(std::string_view(plain));
  sink->finish();
  return Buffer<char>(std::span<const char>(out.text()));
}

}  // namespace

SharedBytes decompress(Codec codec, const SharedBytes& stored, size_t plain_bytes) {
  if (codec == Codec::none) return stored;
  Buffer<char> plain(plain_bytes);
  if (plain_bytes != 0 && !from_codec(codec, stored.view, plain)) {
    throw Error(ErrorCode::cannot_decompress, "Its {} bytes do not decompress to the {} that its header claims",
                stored.view.size(), plain_bytes);
  }
  return SharedBytes::of(std::move(plain));
}

Buffer<char> compress(Codec codec, std::span<const char> plain) {
  if (codec == Codec::zstd) return to_zstd(plain);
  if (codec == Codec::snappy) return to_snappy(plain);
  if (codec == Codec::lz4) return to_lz4(plain);
  if (codec == Codec::none) return Buffer<char>(plain);
  return to_stream(codec == Codec::gzip ? Compression::gzip : Compression::brotli, plain);
}

uint32_t page_checksum(std::span<const char> stored) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(stored.data()), stored.size());
}

}  // namespace stoa::parquet
