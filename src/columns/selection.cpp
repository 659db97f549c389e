#include "stoa/columns/selection.h"

#include <bit>

#include "stoa/columns/vector.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "columns/selection.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace stoa::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

void flags_to_bits(const uint8_t* flags, size_t words, uint8_t* bits) {
#if HWY_TARGET == HWY_SCALAR
  for (size_t i = 0; i < words * 64; ++i) bits[i / 8] = (i % 8 == 0 ? 0 : bits[i / 8]) | ((flags[i] != 0) << (i % 8));
#else
  const hn::CappedTag<uint8_t, 64> tag;
  for (size_t i = 0; i < words * 64; i += hn::Lanes(tag)) {
    hn::StoreMaskBits(tag, hn::Ne(hn::LoadU(tag, flags + i), hn::Zero(tag)), bits + (i / 8));
  }
#endif
}

template <typename T>
void compress_lanes(const T* values, const uint64_t* words, size_t rows, T* out) {
  const hn::CappedTag<T, 64 / sizeof(T)> tag;
  const size_t lanes = hn::Lanes(tag);
  for (size_t i = 0; i < rows; i += lanes) {
    const uint64_t bits = (words[i / 64] >> (i % 64)) & (~uint64_t{0} >> (64 - lanes));
    const auto mask = hn::LoadMaskBits(tag, reinterpret_cast<const uint8_t*>(&bits));
    if constexpr (sizeof(T) == 1 && HWY_TARGET != HWY_AVX3_DL) {
      hn::CompressStore(hn::LoadU(tag, values + i), mask, tag, out);
    } else {
      hn::StoreU(hn::Compress(hn::LoadU(tag, values + i), mask), tag, out);
    }
    out += std::popcount(bits);
  }
}

void compress_values(const void* values, size_t width, const uint64_t* words, size_t rows, void* out) {
  if (width == 1) compress_lanes(static_cast<const uint8_t*>(values), words, rows, static_cast<uint8_t*>(out));
  if (width == 2) compress_lanes(static_cast<const uint16_t*>(values), words, rows, static_cast<uint16_t*>(out));
  if (width == 4) compress_lanes(static_cast<const uint32_t*>(values), words, rows, static_cast<uint32_t*>(out));
  if (width == 8) compress_lanes(static_cast<const uint64_t*>(values), words, rows, static_cast<uint64_t*>(out));
}

void compress_indices(const uint64_t* words, size_t rows, uint32_t* out) {
  const hn::CappedTag<uint32_t, 16> tag;
  const size_t lanes = hn::Lanes(tag);
  auto indices = hn::Iota(tag, 0);
  for (size_t i = 0; i < rows; i += lanes) {
    const uint64_t bits = (words[i / 64] >> (i % 64)) & (~uint64_t{0} >> (64 - lanes));
    hn::StoreU(hn::Compress(indices, hn::LoadMaskBits(tag, reinterpret_cast<const uint8_t*>(&bits))), tag, out);
    out += std::popcount(bits);
    indices = hn::Add(indices, hn::Set(tag, static_cast<uint32_t>(lanes)));
  }
}

}  // namespace stoa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stoa {
namespace {

/// Below one chosen row in this many, visiting the chosen rows beats SIMD over all.
constexpr size_t sparse_ratio = 24;

/// Spreads the low bits of `bits` over the set bits of `places`.
uint64_t deposit(uint64_t bits, uint64_t places) {
#ifdef __BMI2__
  return _pdep_u64(bits, places);
#else
  uint64_t result = 0;
  for (; places != 0; places &= places - 1, bits >>= 1) result |= (bits & 1) * (places & -places);
  return result;
#endif
}

}  // namespace

HWY_EXPORT(flags_to_bits);
HWY_EXPORT(compress_values);
HWY_EXPORT(compress_indices);

Selection::Selection(std::span<const uint8_t> flags) : Selection(flags.size()) {
  HWY_DYNAMIC_DISPATCH(flags_to_bits)(flags.data(), words_.size(), reinterpret_cast<uint8_t*>(words_.data()));
  settle();
}

Selection Selection::all(size_t rows) {
  Selection result(rows);
  std::ranges::fill(result.words_, ~uint64_t{0});
  result.settle();
  return result;
}

Selection Selection::where(const Vector& condition) {
  if (condition.is_constant()) {
    return where(condition.single()).is_all() ? all(condition.size()) : all(condition.size()).inverted();
  }
  const Vector flat = condition.flatten();
  if (flat.physical() == Physical::u8 && flat.nulls() == nullptr) return Selection(flat.values<uint8_t>());
  Buffer<uint8_t> flags(flat.size());
  visit_number(flat.physical(), [&]<typename T>() {
    std::ranges::transform(flat.values<T>(), flags.begin(), [](T value) { return value != 0; });
  });
  if (flat.nulls() != nullptr) std::transform(flags.begin(), flags.end(), flat.nulls(), flags.begin(), std::greater());
  return Selection(std::span<const uint8_t>(flags));
}

void Selection::settle() {
  if (size_ % 64 != 0) words_.back() &= (uint64_t{1} << (size_ % 64)) - 1;
  size_t count = 0;
  for (const uint64_t word : words_) count += std::popcount(word);
  count_ = count;
  rows_.clear();
}

Selection Selection::inverted() const {
  Selection result(size_);
  std::ranges::transform(words_, result.words_.begin(), std::bit_not());
  result.settle();
  return result;
}

std::span<const uint32_t> Selection::rows() const {
  if (rows_.size() == count_) return rows_;
  rows_.resize(count_);
  uint32_t* out = rows_.data();
  if (count_ * sparse_ratio * 8 >= size_) {
    HWY_DYNAMIC_DISPATCH(compress_indices)(words_.data(), size_, out);
    return rows_;
  }
  for (size_t i = 0; i < words_.size(); ++i) {
    for (uint64_t word = words_[i]; word != 0; word &= word - 1) *out++ = (i * 64) + std::countr_zero(word);
  }
  return rows_;
}

void Selection::narrow(const Selection& among_chosen) {
  STOA_ASSERT(among_chosen.size_ == count_);
  size_t position = 0;
  for (uint64_t& word : words_) {
    UInt128 window = 0;
    std::memcpy(&window, among_chosen.words_.data() + (position / 64), sizeof(window));
    const auto bits = static_cast<uint64_t>(window >> (position % 64));
    position += std::popcount(word);
    word = deposit(bits, word);
  }
  settle();
}

void Selection::compress(const void* values, size_t width, void* out) const {
  if (width <= 8 && count_ * sparse_ratio >= size_) {
    HWY_DYNAMIC_DISPATCH(compress_values)(values, width, words_.data(), size_, out);
    return;
  }
  visit_width(width, [&]<typename T>() {
    auto* to = static_cast<char*>(out);
    for (const uint32_t row : rows()) {
      std::memcpy(to, static_cast<const char*>(values) + (row * sizeof(T)), sizeof(T));
      to += sizeof(T);
    }
  });
}

}  // namespace stoa
#endif
