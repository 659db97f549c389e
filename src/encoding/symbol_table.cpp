#include "encoding/symbol_table.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>

#include "stoa/base/buffer.h"
#include "stoa/base/bytes.h"

namespace stoa {
namespace {

constexpr size_t single_bytes = 256;
constexpr size_t head_bytes = 8;
constexpr int slot_bits = 15;
/// Each generation of symbols learns from one part in this many of the sample. Short symbols show in little text.
constexpr std::array<size_t, 7> generation_shares = {8, 8, 4, 2, 1, 1, 1};
/// A symbol that has a tail is found by as many of its first bytes as it has of these, which saves lookups.
constexpr std::array<size_t, 3> hashed_lengths = {9, 12, 15};

constexpr uint64_t first_bytes(uint64_t word, size_t length) { return word & (~uint64_t{0} >> (64 - (8 * length))); }

constexpr size_t symbol_slot(uint64_t head, size_t length) {
  return ((head + length) * 0x9e3779b97f4a7c15) >> (64 - slot_bits);
}

constexpr size_t symbol_slot(uint64_t head, uint64_t tail, size_t length) {
  return symbol_slot((head * 0xd6e8feb86659fd93) + first_bytes(tail, length - head_bytes), length);
}

template <size_t Width>
void decode_with(const char* table, std::string_view codes, size_t size, char* out) {
  const auto* lengths = reinterpret_cast<const uint8_t*>(table + (symbol_count * Width));
  const char* const end = out + size;
  // Four codes a step. Past the last pair lies padding, whose symbols land past `end`.
  for (const char* in = codes.begin(); out < end; in += 6) {
    if (in >= codes.end()) throw Error(ErrorCode::corrupted_data, "Compressed text ends early");
    auto word = load<uint64_t>(in);
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i, word >>= 12) {
      const size_t code = word % symbol_count;
      std::memcpy(out, table + (code * Width), Width);
      out += lengths[code];
    }
  }
}

}  // namespace

SymbolEncoder::SymbolEncoder(std::span<const std::string_view> sample, SymbolWidth width)
    : width_(static_cast<size_t>(width)), slots_(size_t{1} << slot_bits) {
  for (size_t code = 0; code < single_bytes; ++code) heads_[code] = code;
  lengths_.fill(1);
  // Narrow symbols are for little text, which would take less time to encode than to learn from.
  const size_t generations = generation_shares.size() - (width == SymbolWidth::narrow ? 2 : 0);
  for (const size_t share : std::span(generation_shares).first(generations)) improve(sample, share);
}

[[gnu::always_inline]] inline size_t SymbolEncoder::longest_match(UInt128 text, size_t most) const {
  const auto head = static_cast<uint64_t>(text);
  const auto tail = static_cast<uint64_t>(text >> 64);
  if (most > head_bytes) {
#pragma GCC unroll 3
    for (size_t i = hashed_lengths.size(); i-- > 0;) {
      const size_t code = slots_[symbol_slot(head, tail, hashed_lengths[i])];
      if (heads_[code] != head) continue;
      const size_t length = lengths_[code];
      if (length > head_bytes && length <= most && tails_[code] == first_bytes(tail, length - head_bytes)) return code;
    }
  }
  size_t best = head & 0xFF;
#pragma GCC unroll 7
  for (size_t length = 2; length <= std::min(most, head_bytes); ++length) {
    const uint64_t bytes = first_bytes(head, length);
    const size_t code = slots_[symbol_slot(bytes, length)];
    const uint64_t difference = (heads_[code] ^ bytes) | (lengths_[code] ^ length);
    best = __builtin_expect_with_probability(difference == 0, 1, 0.5) ? code : best;
  }
  return best;
}

[[gnu::always_inline]] inline size_t SymbolEncoder::longest_match(const char* text) const {
  return longest_match(load<UInt128>(text), width_ == head_bytes ? head_bytes : sizeof(UInt128));
}

template <typename Use>
void SymbolEncoder::parse(std::string_view text, const Use& use) const {
  while (!text.empty()) {
    size_t code = 0;
    if (text.size() < sizeof(UInt128)) {
      UInt128 rest = 0;
      std::memcpy(&rest, text.data(), text.size());
      code = longest_match(rest, text.size());
    } else {
      code = longest_match(text.data());
    }
    use(code);
    text.remove_prefix(lengths_[code]);
  }
}

/// Parses the sample, and keeps those of the symbols used, and of the neighbours joined, that cover most bytes.
void SymbolEncoder::improve(std::span<const std::string_view> sample, size_t share) {
  std::array<uint32_t, symbol_count> uses{};
  size_t bytes_seen = 0;
  for (const std::string_view text : sample) bytes_seen += text.size() / share;
  boost::unordered_flat_map<uint32_t, uint32_t> pairs(bytes_seen / 2);
  for (const std::string_view text : sample) {
    size_t previous = symbol_count;
    parse(text.substr(text.size() - (text.size() / share)), [&](size_t code) {
      ++uses[code];
      const auto count_pair = [&](size_t next) {
        if (size_t{lengths_[previous]} + lengths_[next] <= width_) ++pairs[(previous * symbol_count) + next];
      };
      if (previous < symbol_count) count_pair(code);
      // Without this, symbols that are all of one length could only double.
      if (previous < symbol_count && code >= single_bytes) count_pair(heads_[code] & 0xFF);
      previous = code;
    });
  }
  struct Candidate {
    uint64_t gain;
    size_t length;
    UInt128 bytes;
    auto operator<=>(const Candidate&) const = default;
  };
  std::vector<Candidate> ranked;
  const auto bytes_of = [&](size_t code) { return (UInt128{tails_[code]} << 64) | heads_[code]; };
  const auto offer = [&](uint64_t count, size_t length, UInt128 bytes) {
    if (count > 2) ranked.push_back({.gain = count * length, .length = length, .bytes = bytes});
  };
  for (size_t code = single_bytes; code < symbol_count; ++code) offer(uses[code], lengths_[code], bytes_of(code));
  for (const auto& [pair, count] : pairs) {
    const size_t first = pair / symbol_count;
    const size_t second = pair % symbol_count;
    offer(count, lengths_[first] + lengths_[second], bytes_of(first) | (bytes_of(second) << (8 * lengths_[first])));
  }
  std::ranges::sort(ranked, std::greater());

  std::ranges::fill(slots_, 0);
  for (size_t code = single_bytes; const auto& [gain, length, bytes] : ranked) {
    const auto head = static_cast<uint64_t>(bytes);
    const auto tail = static_cast<uint64_t>(bytes >> 64);
    uint16_t& slot =
        slots_[length <= head_bytes ? symbol_slot(head, length)
                                    : symbol_slot(head, tail, *(std::ranges::upper_bound(hashed_lengths, length) - 1))];
    if (slot != 0) continue;
    slot = static_cast<uint16_t>(code);
    heads_[code] = head;
    tails_[code] = tail;
    lengths_[code] = static_cast<uint8_t>(length);
    if (++code == symbol_count) break;
  }
}

void SymbolEncoder::write_table(std::string& out) const {
  ByteWriter writer(out);
  for (size_t code = 0; code < symbol_count; ++code) {
    writer.put(heads_[code]);
    if (width_ > head_bytes) writer.put(tails_[code]);
  }
  writer.put(lengths_);
}

void SymbolEncoder::encode(std::string_view text, std::string& out) const {
  Buffer<uint16_t> codes(text.size() + 1);
  // Each code waits for the one before, so the halves of a long text are parsed side by side.
  constexpr size_t least_halved_bytes = 4096;
  std::string_view back = text.substr(text.size() < least_halved_bytes ? text.size() : text.size() / 2);
  std::string_view front = text.substr(0, text.size() - back.size());
  uint16_t* const back_codes = codes.data() + front.size();
  uint16_t* front_end = codes.data();
  uint16_t* back_end = back_codes;
  while (std::min(front.size(), back.size()) >= sizeof(UInt128)) {
    front.remove_prefix(lengths_[*front_end++ = longest_match(front.data())]);
    back.remove_prefix(lengths_[*back_end++ = longest_match(back.data())]);
  }
  parse(front, [&](size_t code) { *front_end++ = code; });
  parse(back, [&](size_t code) { *back_end++ = code; });
  std::memmove(front_end, back_codes, (back_end - back_codes) * sizeof(uint16_t));
  const size_t count = (front_end - codes.data()) + (back_end - back_codes);
  codes[count] = 0;

  const size_t start = out.size();
  const size_t pairs = (count + 1) / 2;
  out.resize(start + (3 * pairs) + 1);
  char* to = out.data() + start;
  for (size_t i = 0; i < pairs; ++i) store(to + (3 * i), codes[2 * i] | (uint32_t{codes[(2 * i) + 1]} << 12));
  out.pop_back();
}

bool is_sound_symbol_table(std::string_view table, SymbolWidth width) {
  uint8_t longest = 0;
  for (const char length : table.substr(table.size() - symbol_count)) longest = std::max<uint8_t>(longest, length);
  return longest <= static_cast<uint8_t>(width);
}

void decode_symbols(const char* table, SymbolWidth width, std::string_view codes, size_t size, char* out) {
  width == SymbolWidth::wide ? decode_with<16>(table, codes, size, out) : decode_with<8>(table, codes, size, out);
}

}  // namespace stoa
