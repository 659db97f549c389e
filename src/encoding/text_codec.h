#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "stoa/encoding/checked_bytes.h"
#include "stoa/encoding/column_writer.h"

// Compression for the bytes of a column's strings, in pieces that are decoded one by one.
namespace stoa {

class SymbolEncoder;

enum class TextMethod : uint8_t { raw, lower_hex, upper_hex, symbols, lz4, zstd, wide_symbols };

/// Thread-safe.
class TextEncoder {
 public:
  enum class Pieces : uint8_t {
    small,  ///< A few hundred bytes, of which often only the start is wanted.
    large,
  };

  /// Picks the method for `strings`, from whose bytes all pieces will be made. `sample` is some typical pieces,
  /// out of `total_bytes` in all.
  TextEncoder(std::span<const std::string_view> strings, std::span<const std::string> sample, size_t total_bytes,
              Pieces pieces, const EncodingOptions& options);
  ~TextEncoder();

  /// What a TextDecoder needs.
  void write_header(std::string& out) const;
  void encode(std::string_view piece, std::string& out) const;

 private:
  [[nodiscard]] size_t encoded_size(std::span<const std::string> sample) const;

  TextMethod method_ = TextMethod::raw;
  int lz4_haste_ = 1;
  int zstd_level_ = 1;
  std::unique_ptr<SymbolEncoder> symbols_;
};

/// Thread-safe.
class TextDecoder {
 public:
  /// Takes the header off the front of `bytes`.
  explicit TextDecoder(Region& bytes);

  /// Writes the piece, of `size` bytes, and up to buffer_padding bytes more. Of a small piece, `size` may ask for
  /// the start alone.
  void decode(std::string_view encoded, size_t size, char* out) const;

 private:
  TextMethod method_;
  const char* symbol_table_ = nullptr;
};

/// How many of `pieces`, of `total_bytes` in all, make a sample.
[[nodiscard]] size_t sample_size(size_t pieces, size_t total_bytes);

}  // namespace stoa
