#include "stoa/encoding/lanes.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "encoding/lanes.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace stoa::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// For each byte of run ends and each of its 8 places, how many runs end before the place. With `Spread` bytes to a
/// value, the bytes that those values take.
template <size_t Spread>
inline constexpr auto runs_before = [] {
  std::array<std::array<uint8_t, 8 * Spread>, 256> table{};
  for (unsigned ends = 0; ends < 256; ++ends) {
    for (unsigned byte = 0; byte < 8 * Spread; ++byte) {
      table[ends][byte] = (std::popcount(ends & ((1U << (byte / Spread)) - 1)) * Spread) + (byte % Spread);
    }
  }
  return table;
}();

template <typename T>
struct Kernels {
  static constexpr size_t word_lanes = packed_word_bytes / sizeof(T);
  static constexpr unsigned lane_bits = 8 * sizeof(T);
  /// The processor's own prefetching stops at the end of each page.
  static constexpr size_t prefetched_words = 48;
  using Tag = hn::CappedTag<T, word_lanes>;

  static void pack(const T* values, size_t count, unsigned width, char* out) {
    const Tag tag;
    for (size_t lane = 0; lane < word_lanes; lane += hn::Lanes(tag)) {
      T* word = reinterpret_cast<T*>(out) + lane;
      auto bits = hn::Zero(tag);
      unsigned filled = 0;
      for (size_t i = 0; i < count; i += word_lanes) {
        const auto next = hn::LoadU(tag, values + i + lane);
        bits = hn::Or(bits, hn::ShiftLeftSame(next, static_cast<int>(filled)));
        filled += width;
        if (filled < lane_bits) continue;
        hn::StoreU(bits, tag, word);
        word += word_lanes;
        filled -= lane_bits;
        bits = filled == 0 ? hn::Zero(tag) : hn::ShiftRightSame(next, static_cast<int>(width - filled));
      }
      if (filled > 0) hn::StoreU(bits, tag, word);
    }
  }

  static void unpack(const char* packed, size_t count, unsigned width, T base, T* out) {
    const Tag tag;
    const auto bases = hn::Set(tag, base);
    if (width == 0) {
      for (size_t i = 0; i < count; i += hn::Lanes(tag)) hn::StoreU(bases, tag, out + i);
      return;
    }
    const auto mask = hn::Set(tag, static_cast<T>(~uint64_t{0} >> (64 - width)));
    size_t bit = 0;
    for (size_t i = 0; i < count; i += word_lanes, bit += width) {
      const T* word = reinterpret_cast<const T*>(packed) + (bit / lane_bits * word_lanes);
      const auto shift = static_cast<int>(bit % lane_bits);
      __builtin_prefetch(word + (prefetched_words * word_lanes));
      for (size_t lane = 0; lane < word_lanes; lane += hn::Lanes(tag)) {
        auto bits = hn::ShiftRightSame(hn::LoadU(tag, word + lane), shift);
        if (shift + width > lane_bits) {
          bits = hn::Or(bits, hn::ShiftLeftSame(hn::LoadU(tag, word + word_lanes + lane), lane_bits - shift));
        }
        hn::StoreU(hn::Add(hn::And(bits, mask), bases), tag, out + i + lane);
      }
    }
  }

  static void expand_runs(const T* values, const uint8_t* run_ends, size_t count, T* out) {
#if HWY_TARGET == HWY_SCALAR
    for (size_t i = 0; i < count; values += (run_ends[i / 8] >> (i % 8)) & 1, ++i) out[i] = *values;
#else
    const hn::CappedTag<T, 8> tag;
    const size_t lanes = hn::Lanes(tag);
    for (size_t i = 0; i < count; i += lanes) {
      const unsigned ends = (run_ends[i / 8] >> (i % 8)) & ((1U << lanes) - 1);
      const auto window = hn::LoadU(tag, values);
      if constexpr (sizeof(T) <= 2) {
        const hn::Repartition<uint8_t, decltype(tag)> bytes;
        const auto places = hn::LoadU(bytes, runs_before<sizeof(T)>[ends].data());
        hn::StoreU(hn::BitCast(tag, hn::TableLookupBytes(hn::BitCast(bytes, window), places)), tag, out + i);
      } else {
        const auto narrow = hn::LoadU(hn::Rebind<uint8_t, decltype(tag)>(), runs_before<1>[ends].data());
        const auto places = widen(tag, hn::PromoteTo(hn::Rebind<uint32_t, decltype(tag)>(), narrow));
        hn::StoreU(hn::TableLookupLanes(window, hn::IndicesFromVec(tag, places)), tag, out + i);
      }
      values += std::popcount(ends);
    }
#endif
  }

  template <typename WideTag, typename Places>
  static HWY_INLINE auto widen(WideTag tag, Places places) {
    if constexpr (sizeof(T) == 4) {
      return places;
    } else {
      return hn::PromoteTo(tag, places);
    }
  }

  /// Each lane plus the `Reach` - 1 lanes before it, for a power of two.
  template <size_t Reach, typename ShortTag, typename Lanes>
  static HWY_INLINE Lanes running_sums(ShortTag tag, Lanes lanes) {
    if constexpr (Reach == 1) {
      return lanes;
    } else {
      const Lanes half = running_sums<Reach / 2>(tag, lanes);
      return hn::Add(half, hn::ShiftLeftLanes<Reach / 2>(tag, half));
    }
  }

  static void accumulate(T first, size_t count, T* values) {
    if (HWY_TARGET == HWY_SCALAR || sizeof(T) == 8) {
      for (size_t i = 0; i < count; ++i) values[i] = first += values[i];
      return;
    }
#if HWY_TARGET != HWY_SCALAR
    const hn::Full128<T> tag;
    const hn::Full128<uint8_t> bytes;
    const auto last_lane = hn::Or(hn::Iota(bytes, 0), hn::Set(bytes, 16 - sizeof(T)));
    auto before = hn::Set(tag, first);
    for (size_t i = 0; i < count; i += hn::Lanes(tag)) {
      const auto sums = running_sums<16 / sizeof(T)>(tag, hn::LoadU(tag, values + i));
      hn::StoreU(hn::Add(sums, before), tag, values + i);
      before = hn::Add(before, hn::BitCast(tag, hn::TableLookupBytes(hn::BitCast(bytes, sums), last_lane)));
    }
#endif
  }

  /// For a table that fits in 16 bytes.
  static void look_up_in_block(const T* table, size_t count, T* values) {
    const Tag tag;
    const auto all = hn::LoadDup128(tag, table);
    for (size_t i = 0; i < count; i += hn::Lanes(tag)) {
      auto bytes = hn::LoadU(tag, values + i);
      if constexpr (sizeof(T) == 2) bytes = hn::Add(hn::Mul(bytes, hn::Set(tag, 0x0202)), hn::Set(tag, 0x0100));
      hn::StoreU(hn::TableLookupBytes(all, bytes), tag, values + i);
    }
  }

  static void look_up(const T* table, size_t entries, size_t count, T* values) {
    if constexpr (sizeof(T) <= 2 && HWY_TARGET != HWY_SCALAR) {
      if (entries * sizeof(T) <= 16) {
        look_up_in_block(table, count, values);
        return;
      }
    }
    if constexpr (sizeof(T) >= 4) {
      const Tag tag;
      if (entries <= hn::Lanes(tag)) {
        const auto all = hn::LoadU(tag, table);
        const auto last = hn::Set(tag, static_cast<T>(hn::Lanes(tag) - 1));
        for (size_t i = 0; i < count; i += hn::Lanes(tag)) {
          const auto places = hn::And(hn::LoadU(tag, values + i), last);
          hn::StoreU(hn::TableLookupLanes(all, hn::IndicesFromVec(tag, places)), tag, values + i);
        }
        return;
      }
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < count; ++i) values[i] = table[values[i]];
  }
};

}  // namespace stoa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stoa {
namespace {

/// The kernel for this CPU, from a table that HWY_CHOOSE macros fill.
#define STOA_KERNEL(name)                                                                          \
  [] {                                                                                             \
    constexpr decltype(&HWY_STATIC_DISPATCH(Kernels<T>::name)) table[] = {                         \
        nullptr, HWY_CHOOSE_TARGET_LIST(Kernels<T>::name), HWY_CHOOSE_FALLBACK(Kernels<T>::name)}; \
    hwy::GetChosenTarget().Update(hwy::SupportedTargets());                                        \
    return table[hwy::GetChosenTarget().GetIndex()];                                               \
  }()

}  // namespace

template <typename T>
void Lanes<T>::pack(const T* values, size_t count, unsigned width, char* out) {
  static const auto kernel = STOA_KERNEL(pack);
  kernel(values, count, width, out);
}

template <typename T>
void Lanes<T>::unpack(const char* packed, size_t count, unsigned width, T base, T* out) {
  static const auto kernel = STOA_KERNEL(unpack);
  kernel(packed, count, width, base, out);
}

template <typename T>
void Lanes<T>::expand_runs(const T* values, const uint8_t* run_ends, size_t count, T* out) {
  static const auto kernel = STOA_KERNEL(expand_runs);
  kernel(values, run_ends, count, out);
}

template <typename T>
void Lanes<T>::accumulate(T first, size_t count, T* values) {
  static const auto kernel = STOA_KERNEL(accumulate);
  kernel(first, count, values);
}

template <typename T>
void Lanes<T>::look_up(const T* table, size_t entries, size_t count, T* values) {
  static const auto kernel = STOA_KERNEL(look_up);
  kernel(table, entries, count, values);
}

template struct Lanes<uint8_t>;
template struct Lanes<uint16_t>;
template struct Lanes<uint32_t>;
template struct Lanes<uint64_t>;

}  // namespace stoa
#endif
