#include "stoa/columns/selection.h"

#include <array>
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

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
// Where the processor has no instruction to compress, Highway looks a shuffle up in a table that GCC copies to the
// stack for every vector. These share one table of their own.

/// For each 8 bits, the places of those that are set, a byte each.
inline constexpr auto set_places = [] {
  std::array<uint64_t, 256> table{};
  for (unsigned bits = 0; bits < table.size(); ++bits) {
    for (int place = 7; place >= 0; --place) {
      if (((bits >> place) & 1) != 0) table[bits] = (table[bits] << 8) | place;
    }
  }
  return table;
}();

inline __m128i places_of(unsigned bits) { return _mm_cvtsi64_si128(static_cast<int64_t>(set_places[bits])); }

/// Stores those of the next 8 values, or 4 of 64 bits, whose `bits` are set, and then some others.
template <typename T>
void shuffle_down(const T* values, unsigned bits, T* out) {
  if constexpr (sizeof(T) == 1) {
    _mm_storeu_si64(out, _mm_shuffle_epi8(_mm_loadu_si64(values), places_of(bits)));
  } else if constexpr (sizeof(T) == 2) {
    const __m128i low = _mm_add_epi8(places_of(bits), places_of(bits));
    const __m128i bytes = _mm_unpacklo_epi8(low, _mm_add_epi8(low, _mm_set1_epi8(1)));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(out),
                     _mm_shuffle_epi8(_mm_loadu_si128(reinterpret_cast<const __m128i*>(values)), bytes));
  } else {
    const __m256i places = _mm256_cvtepu8_epi32(places_of(sizeof(T) == 4 ? bits : _pdep_u32(bits, 0x55) * 3));
    _mm256_storeu_si256(
        reinterpret_cast<__m256i*>(out),
        _mm256_permutevar8x32_epi32(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(values)), places));
  }
}

template <typename T>
void compress_by_table(const T* values, const uint64_t* words, size_t rows, T* out) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(words);
  for (size_t i = 0; i < rows; i += 8) {
    const unsigned bits = bytes[i / 8];
    if constexpr (sizeof(T) == 8) {
      shuffle_down(values + i, bits & 15, out);
      shuffle_down(values + i + 4, bits >> 4, out + std::popcount(bits & 15));
    } else {
      shuffle_down(values + i, bits, out);
    }
    out += std::popcount(bits);
  }
}
#endif

template <typename T>
void compress_lanes(const T* values, const uint64_t* words, size_t rows, T* out) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  if (HWY_TARGET == HWY_AVX2 || sizeof(T) < 4) return compress_by_table(values, words, rows, out);
#endif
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
#if HWY_TARGET == HWY_AVX2
  const auto* bytes = reinterpret_cast<const uint8_t*>(words);
  __m256i first = _mm256_setzero_si256();
  for (size_t i = 0; i < (rows + 7) / 8; ++i) {
    const unsigned bits = bytes[i];
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(out),
                        _mm256_add_epi32(first, _mm256_cvtepu8_epi32(places_of(bits))));
    out += std::popcount(bits);
    first = _mm256_add_epi32(first, _mm256_set1_epi32(8));
  }
#else
  const hn::CappedTag<uint32_t, 16> tag;
  const size_t lanes = hn::Lanes(tag);
  auto indices = hn::Iota(tag, 0);
  for (size_t i = 0; i < rows; i += lanes) {
    const uint64_t bits = (words[i / 64] >> (i % 64)) & (~uint64_t{0} >> (64 - lanes));
    hn::StoreU(hn::Compress(indices, hn::LoadMaskBits(tag, reinterpret_cast<const uint8_t*>(&bits))), tag, out);
    out += std::popcount(bits);
    indices = hn::Add(indices, hn::Set(tag, static_cast<uint32_t>(lanes)));
  }
#endif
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
