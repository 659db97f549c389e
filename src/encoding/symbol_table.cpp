#include "encoding/symbol_table.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>

#include "stoa/base/bytes.h"
#include "stoa/columns/hash.h"

namespace stoa {
namespace {

constexpr size_t longest_symbol = 8;
constexpr size_t single_bytes = 256;
constexpr int generations = 6;

constexpr uint64_t first_bytes(uint64_t word, size_t length) { return word & (~uint64_t{0} >> (64 - (8 * length))); }

}  // namespace

SymbolEncoder::SymbolEncoder(std::span<const std::string_view> sample) : slots_(size_t{1} << slot_bits) {
  for (size_t code = 0; code < single_bytes; ++code) bytes_[code] = code;
  lengths_.fill(1);
  for (int generation = 0; generation < generations; ++generation) improve(sample);
}

size_t SymbolEncoder::slot_of(uint64_t bytes, size_t length) {
  return ((bytes + length) * 0x9e3779b97f4a7c15) >> (64 - slot_bits);
}

template <typename Use>
void SymbolEncoder::parse(std::string_view text, const Use& use) const {
  const auto longest_match = [this](uint64_t word, size_t most) {
    size_t best = word & 0xFF;
    for (size_t length = 2; length <= most; ++length) {
      const uint64_t bytes = first_bytes(word, length);
      const size_t code = slots_[slot_of(bytes, length)];
      const uint64_t difference = (bytes_[code] ^ bytes) | (lengths_[code] ^ length);
      best = __builtin_expect_with_probability(difference == 0, 1, 0.5) ? code : best;
    }
    return best;
  };
  while (!text.empty()) {
    size_t code = 0;
    if (text.size() >= longest_symbol) {
      code = longest_match(load<uint64_t>(text.data()), longest_symbol);
    } else {
      uint64_t word = 0;
      std::memcpy(&word, text.data(), text.size());
      code = longest_match(word, text.size());
    }
    use(code);
    text.remove_prefix(lengths_[code]);
  }
}

/// Parses the sample, and keeps those of the symbols used, and of the neighbours joined, that cover most bytes.
void SymbolEncoder::improve(std::span<const std::string_view> sample) {
  const auto hash = [](const Symbol& symbol) { return hash_word(symbol.bytes, symbol.length); };
  boost::unordered_flat_map<Symbol, uint32_t, decltype(hash)> counts;
  for (const std::string_view text : sample) {
    Symbol previous;
    parse(text, [&](size_t code) {
      const Symbol symbol{.bytes = bytes_[code], .length = lengths_[code]};
      if (symbol.length > 1) ++counts[symbol];
      if (previous.length > 0 && previous.length + symbol.length <= static_cast<int>(longest_symbol)) {
        ++counts[{.bytes = previous.bytes | (symbol.bytes << (8 * previous.length)),
                  .length = static_cast<uint8_t>(previous.length + symbol.length)}];
      }
      previous = symbol;
    });
  }
  std::vector<std::pair<uint64_t, Symbol>> ranked;
  for (const auto& [symbol, count] : counts) {
    if (count > 2) ranked.emplace_back(uint64_t{count} * symbol.length, symbol);
  }
  std::ranges::sort(ranked, std::greater(),
                    [](const auto& entry) { return std::pair(entry.first, entry.second.bytes); });

  std::ranges::fill(slots_, 0);
  size_t code = single_bytes;
  for (const auto& [gain, symbol] : ranked) {
    uint16_t& slot = slots_[slot_of(symbol.bytes, symbol.length)];
    if (slot != 0) continue;
    slot = static_cast<uint16_t>(code);
    bytes_[code] = symbol.bytes;
    lengths_[code] = symbol.length;
    if (++code == symbol_count) break;
  }
}

void SymbolEncoder::write_table(std::string& out) const {
  ByteWriter(out).put(bytes_);
  ByteWriter(out).put(lengths_);
}

void SymbolEncoder::encode(std::string_view text, std::string& out) const {
  const size_t start = out.size();
  out.resize(start + (text.size() * 3 / 2) + 8);
  char* pairs = out.data() + start;
  size_t count = 0;
  size_t previous = 0;
  parse(text, [&](size_t code) {
    store(pairs + (count / 2 * 3), static_cast<uint32_t>(count % 2 == 0 ? code : previous | (code << 12)));
    previous = code;
    ++count;
  });
  out.resize(start + ((count + 1) / 2 * 3));
}

bool is_sound_symbol_table(std::string_view table) {
  uint8_t longest = 0;
  for (const char length : table.substr(symbol_count * longest_symbol)) longest = std::max<uint8_t>(longest, length);
  return longest <= longest_symbol;
}

void decode_symbols(const char* table, std::string_view codes, size_t size, char* out) {
  const auto* lengths = reinterpret_cast<const uint8_t*>(table + (symbol_count * longest_symbol));
  const char* const end = out + size;
  // Four codes a step. Past the last pair lies padding, whose symbols land past `end`.
  for (const char* in = codes.begin(); out < end; in += 6) {
    if (in >= codes.end()) throw Error(ErrorCode::corrupted_data, "Compressed text ends early");
    auto word = load<uint64_t>(in);
    for (int i = 0; i < 4; ++i, word >>= 12) {
      const size_t code = word % symbol_count;
      std::memcpy(out, table + (code * longest_symbol), longest_symbol);
      out += lengths[code];
    }
  }
}

}  // namespace stoa
