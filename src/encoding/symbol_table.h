#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Text as 12-bit codes, each for a symbol of 1 to 8 bytes: the FSST algorithm (Boncz, Neumann and Leis, 2020). The
// first 256 codes are the single bytes, so nothing needs an escape. A few bytes decode as fast as many.
namespace stoa {

inline constexpr size_t symbol_count = 4096;

/// A stored table: 8 bytes for each symbol, then their lengths.
inline constexpr size_t symbol_table_bytes = symbol_count * 9;

class SymbolEncoder {
 public:
  /// Learns the symbols that cover most of `sample`.
  explicit SymbolEncoder(std::span<const std::string_view> sample);

  void write_table(std::string& out) const;

  /// Appends two codes for each 3 bytes. They may stand for one byte more than `text`.
  void encode(std::string_view text, std::string& out) const;

 private:
  static constexpr int slot_bits = 15;

  struct Symbol {
    uint64_t bytes = 0;
    uint8_t length = 0;

    bool operator==(const Symbol&) const = default;
  };

  static size_t slot_of(uint64_t bytes, size_t length);

  /// Calls `use(code)` for the longest symbol at each step through `text`.
  template <typename Use>
  void parse(std::string_view text, const Use& use) const;
  void improve(std::span<const std::string_view> sample);

  std::array<uint64_t, symbol_count> bytes_{};
  std::array<uint8_t, symbol_count> lengths_{};

  /// The codes of longer symbols by their hash. No two share a slot.
  std::vector<uint16_t> slots_;
};

[[nodiscard]] bool is_sound_symbol_table(std::string_view table);

/// Writes the first `size` bytes that `codes` stand for, and up to 32 more.
void decode_symbols(const char* table, std::string_view codes, size_t size, char* out);

}  // namespace stoa
