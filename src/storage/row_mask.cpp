#include "stoa/storage/row_mask.h"

#include <bit>

#include "stoa/base/error.h"

namespace stoa {

void RowMask::add_word(uint64_t index, uint64_t bits) {
  bits &= ~word(index);
  if (bits == 0) return;
  if (index / block_words >= blocks_.size()) blocks_.resize((index / block_words) + 1);
  std::shared_ptr<Block>& words = blocks_[index / block_words];
  if (words.use_count() != 1) words = words ? std::make_shared<Block>(*words) : std::make_shared<Block>();
  (*words)[index % block_words] |= bits;
  count_ += std::popcount(bits);
}

void RowMask::add(const RowMask& other) {
  for (size_t i = 0; i < other.blocks_.size(); ++i) {
    if (other.block(i) == nullptr || other.block(i) == block(i)) continue;
    for (size_t index = i * block_words; index < (i + 1) * block_words; ++index) add_word(index, other.word(index));
  }
}

RowMask RowMask::without(const RowMask& other) const {
  RowMask rest;
  for (size_t i = 0; i < blocks_.size(); ++i) {
    if (block(i) == nullptr || block(i) == other.block(i)) continue;
    for (size_t index = i * block_words; index < (i + 1) * block_words; ++index) {
      rest.add_word(index, word(index) & ~other.word(index));
    }
  }
  return rest;
}

RowMask RowMask::inverted(uint64_t rows) const {
  RowMask rest;
  for (uint64_t row = 0; row < rows; row += 64) {
    rest.add_word(row / 64, ~word(row / 64) & (rows - row >= 64 ? ~uint64_t{0} : (uint64_t{1} << (rows - row)) - 1));
  }
  return rest;
}

std::optional<Selection> RowMask::others(uint64_t begin, size_t count) const {
  if (empty()) return std::nullopt;
  Buffer<uint64_t> kept((count + 63) / 64);
  const unsigned shift = begin % 64;
  uint64_t any = 0;
  for (size_t i = 0; i < kept.size(); ++i) {
    const uint64_t index = (begin / 64) + i;
    const uint64_t bits = shift == 0 ? word(index) : (word(index) >> shift) | (word(index + 1) << (64 - shift));
    any |= bits;
    kept[i] = ~bits;
  }
  if (any == 0) return std::nullopt;
  Buffer<uint8_t> flags(kept.size() * 64);
  const auto* bytes = reinterpret_cast<const uint8_t*>(kept.data());
  for (size_t i = 0; i < kept.size() * 8; ++i) {
    // Each of eight bytes keeps its own bit of the one.
    store(flags.data() + (8 * i), (bytes[i] * uint64_t{0x0101010101010101}) & 0x8040201008040201);
  }
  return Selection({flags.data(), count});
}

// Each word that has rows: how many words lie before it since the last, and then its bits. One bit is told by its
// place, and all by a mark, so that scattered rows and long runs both take little room.
void RowMask::encode(ByteWriter& out) const {
  constexpr uint8_t all = 64;
  constexpr uint8_t several = 65;
  uint64_t next = 0;
  for (size_t i = 0; i < blocks_.size(); ++i) {
    for (size_t index = i * block_words; block(i) != nullptr && index < (i + 1) * block_words; ++index) {
      const uint64_t bits = word(index);
      if (bits == 0) continue;
      out.put_varint(index - std::exchange(next, index + 1) + 1);
      if (std::has_single_bit(bits)) {
        out.put(static_cast<uint8_t>(std::countr_zero(bits)));
      } else if (bits == ~uint64_t{0}) {
        out.put(all);
      } else {
        out.put(several);
        out.put(bits);
      }
    }
  }
  out.put_varint(0);
}

RowMask RowMask::decode(ByteReader& in) {
  constexpr uint64_t most_words = uint64_t{1} << 34;
  RowMask mask;
  uint64_t next = 0;
  while (const uint64_t step = in.get_varint()) {
    if (step > most_words - next) throw Error(ErrorCode::corrupted_data, "A list of deleted rows is damaged");
    next += step;
    const auto form = in.get<uint8_t>();
    if (form < 64) {
      mask.add_word(next - 1, uint64_t{1} << form);
    } else {
      mask.add_word(next - 1, form == 64 ? ~uint64_t{0} : in.get<uint64_t>());
    }
  }
  return mask;
}

}  // namespace stoa
