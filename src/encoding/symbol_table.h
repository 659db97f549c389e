#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "stoa/base/int128.h"

// Text as 12-bit codes, each for a symbol of a few bytes: the FSST algorithm (Boncz, Neumann and Leis, 2020). The
// first 256 codes are the single bytes, so nothing needs an escape. A few bytes decode as fast as many.
namespace stoa {

inline constexpr size_t symbol_count = 4096;

/// The bytes of a table's longest symbols. Long ones suit large texts, beside which their table is small.
enum class SymbolWidth : uint8_t { narrow = 8, wide = 16 };

/// A stored table has `width` bytes for each symbol, and then their lengths.
[[nodiscard]] constexpr size_t symbol_table_bytes(SymbolWidth width) {
  return symbol_count * (static_cast<size_t>(width) + 1);
}

/// Thread-safe.
class SymbolEncoder {
 public:
  /// Learns the symbols that cover most of `sample`.
  SymbolEncoder(std::span<const std::string_view> sample, SymbolWidth width);

  void write_table(std::string& out) const;

  /// Appends two codes for each 3 bytes. They may stand for one byte more than `text`.
  void encode(std::string_view text, std::string& out) const;

 private:
  [[nodiscard]] size_t longest_match(UInt128 text, size_t most) const;
  /// Requires: `text` has 16 bytes or more.
  [[nodiscard]] size_t longest_match(const char* text) const;
  /// Calls `use(code)` for the longest symbol at each step through `text`.
  template <typename Use>
  void parse(std::string_view text, const Use& use) const;
  void improve(std::span<const std::string_view> sample, size_t share);

  size_t width_;
  std::array<uint64_t, symbol_count> heads_{};  ///< The first 8 bytes of each symbol.
  std::array<uint64_t, symbol_count> tails_{};
  std::array<uint8_t, symbol_count> lengths_{};
  /// The codes of symbols of several bytes, by their hash. No two share a slot.
  std::vector<uint16_t> slots_;
};

[[nodiscard]] bool is_sound_symbol_table(std::string_view table, SymbolWidth width);

/// Writes the first `size` bytes that `codes` stand for, and up to 64 more.
void decode_symbols(const char* table, SymbolWidth width, std::string_view codes, size_t size, char* out);

}  // namespace stoa
