#include "encoding/text_codec.h"

#include <lz4.h>
#include <zstd.h>

#include <algorithm>

#include "encoding/block_list.h"
#include "encoding/symbol_table.h"
#include "stoa/base/bytes.h"

namespace stoa {
namespace {

constexpr size_t sample_bytes = 512 << 10;
constexpr size_t least_sample_bytes = 128 << 10;
/// From this much text on, symbols are wide.
constexpr size_t wide_symbol_bytes = 4 << 20;

/// Less text than this is not worth compressing.
constexpr size_t least_bytes = 1 << 10;

SymbolWidth width_of(TextMethod method) {
  return method == TextMethod::wide_symbols ? SymbolWidth::wide : SymbolWidth::narrow;
}

bool has_symbols(TextMethod method) { return method == TextMethod::symbols || method == TextMethod::wide_symbols; }

void require_of_text(bool condition) {
  if (!condition) throw Error(ErrorCode::corrupted_data, "A block of compressed text is malformed");
}

bool is_hex(std::span<const std::string_view> strings, char first_letter) {
  size_t index = 0;
  return std::ranges::all_of(strings, [&](std::string_view text) {
    prefetch_later_string(strings, index++);
    uint8_t others = 0;
    for (const char c : text) others |= static_cast<uint8_t>(c - '0') > 9 && static_cast<uint8_t>(c - first_letter) > 5;
    return others == 0;
  });
}

void pack_hex(std::string_view text, std::string& out) {
  const auto digit = [](char c) { return (c & 0xF) + (c > '9' ? 9 : 0); };
  const size_t start = out.size();
  out.resize(start + (text.size() / 2));
  char* to = out.data() + start;
  for (size_t i = 0; i < text.size() / 2; ++i) {
    to[i] = static_cast<char>(digit(text[2 * i]) | (digit(text[(2 * i) + 1]) << 4));
  }
  if (text.size() % 2 != 0) out += static_cast<char>(digit(text.back()));
}

void unpack_hex(std::string_view packed, size_t size, char first_letter, char* __restrict out) {
  require_of_text(packed.size() >= (size + 1) / 2);
  const auto letter = [&](uint8_t digit) { return static_cast<char>(digit + (digit > 9 ? first_letter - 10 : '0')); };
  for (size_t i = 0; i < (size + 1) / 2; ++i) {
    out[2 * i] = letter(packed[i] & 0xF);
    out[(2 * i) + 1] = letter(static_cast<uint8_t>(packed[i]) >> 4);
  }
}

/// Appends what `compress(to, room)` writes, given `bound` bytes of room.
template <typename Compress>
void append_compressed(size_t bound, std::string& out, const Compress& compress) {
  const size_t start = out.size();
  out.resize(start + bound);
  const size_t size = compress(out.data() + start, bound);
  STOA_ASSERT(size > 0 && size <= bound);
  out.resize(start + size);
}

}  // namespace

size_t sample_size(size_t pieces, size_t total_bytes) {
  // Learning from a byte takes several times as long as encoding it.
  const size_t bytes = std::clamp(total_bytes / 128, least_sample_bytes, sample_bytes);
  return total_bytes <= bytes ? pieces : std::max<size_t>(1, pieces * bytes / total_bytes);
}

TextEncoder::TextEncoder(std::span<const std::string_view> strings, std::span<const std::string> sample,
                         size_t total_bytes, Pieces pieces, const EncodingOptions& options) {
  if (total_bytes < least_bytes) return;
  for (const auto& [method, letter] : {std::pair(TextMethod::lower_hex, 'a'), std::pair(TextMethod::upper_hex, 'A')}) {
    if (is_hex(strings, letter)) {
      method_ = method;
      return;
    }
  }
  const bool may_use_lz4 = pieces == Pieces::large && total_bytes <= LZ4_MAX_INPUT_SIZE;
  if (options.effort == Effort::light) {
    if (may_use_lz4) method_ = TextMethod::lz4;
    lz4_haste_ = 6;
    return;
  }

  // Methods come from the fastest to decode to the slowest, and each must pay for the time that it adds.
  const auto sampled = static_cast<double>(encoded_size(sample));
  double best_size = sampled;
  const auto consider = [&](TextMethod method, double share, size_t header_bytes) {
    const TextMethod best = std::exchange(method_, method);
    const double size = static_cast<double>(encoded_size(sample)) +
                        (sampled * static_cast<double>(header_bytes) / static_cast<double>(total_bytes));
    if (size < best_size * (options.favour_size ? 1 : share)) {
      best_size = size;
    } else {
      method_ = best;
    }
  };
  const TextMethod symbols = total_bytes < wide_symbol_bytes ? TextMethod::symbols : TextMethod::wide_symbols;
  if (total_bytes > 2 * symbol_table_bytes(width_of(symbols))) {
    std::vector<std::string_view> training;
    for (const std::string& piece : sample) training.push_back(std::string_view(piece).substr(0, sample_bytes));
    symbols_ = std::make_unique<SymbolEncoder>(training, width_of(symbols));
    consider(symbols, 0.9, symbol_table_bytes(width_of(symbols)));
  }
  if (may_use_lz4) consider(TextMethod::lz4, 0.8, 0);
  zstd_level_ = options.favour_size ? 3 : 1;
  if (pieces == Pieces::large) consider(TextMethod::zstd, 0.6, 0);
}

TextEncoder::~TextEncoder() = default;

size_t TextEncoder::encoded_size(std::span<const std::string> sample) const {
  std::string encoded;
  for (const std::string& piece : sample) encode(std::string_view(piece).substr(0, sample_bytes), encoded);
  return encoded.size();
}

void TextEncoder::write_header(std::string& out) const {
  ByteWriter(out).put(method_);
  if (has_symbols(method_)) symbols_->write_table(out);
}

void TextEncoder::encode(std::string_view piece, std::string& out) const {
  switch (method_) {
    case TextMethod::raw:
      out += piece;
      return;
    case TextMethod::lower_hex:
    case TextMethod::upper_hex:
      pack_hex(piece, out);
      return;
    case TextMethod::symbols:
    case TextMethod::wide_symbols:
      symbols_->encode(piece, out);
      return;
    case TextMethod::lz4:
      append_compressed(LZ4_compressBound(static_cast<int>(piece.size())), out, [&](char* to, size_t room) {
        return LZ4_compress_fast(piece.data(), to, static_cast<int>(piece.size()), static_cast<int>(room), lz4_haste_);
      });
      return;
    case TextMethod::zstd:
      append_compressed(ZSTD_compressBound(piece.size()), out, [&](char* to, size_t room) {
        return ZSTD_compress(to, room, piece.data(), piece.size(), zstd_level_);
      });
      return;
  }
}

TextDecoder::TextDecoder(Region& bytes) : method_(static_cast<TextMethod>(bytes.take(1).view()[0])) {
  require_of_text(method_ <= TextMethod::wide_symbols);
  if (!has_symbols(method_)) return;
  const std::string_view table = bytes.take(symbol_table_bytes(width_of(method_))).view();
  require_of_text(is_sound_symbol_table(table, width_of(method_)));
  symbol_table_ = table.data();
}

void TextDecoder::decode(std::string_view encoded, size_t size, char* out) const {
  switch (method_) {
    case TextMethod::raw:
      require_of_text(encoded.copy(out, size) == size);
      return;
    case TextMethod::lower_hex:
    case TextMethod::upper_hex:
      unpack_hex(encoded, size, method_ == TextMethod::lower_hex ? 'a' : 'A', out);
      return;
    case TextMethod::symbols:
    case TextMethod::wide_symbols:
      decode_symbols(symbol_table_, width_of(method_), encoded, size, out);
      return;
    case TextMethod::lz4:
      require_of_text(std::cmp_equal(
          LZ4_decompress_safe(encoded.data(), out, static_cast<int>(encoded.size()), static_cast<int>(size)), size));
      return;
    case TextMethod::zstd:
      require_of_text(ZSTD_decompress(out, size, encoded.data(), encoded.size()) == size);
      return;
  }
}

}  // namespace stoa
