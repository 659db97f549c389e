#include <bit>
#include <cmath>
#include <numeric>
#include <optional>

#include "encoding/lanes.h"
#include "encoding/number_block.h"
#include "encoding/number_scheme.h"
#include "stoa/columns/order_key.h"
#include "stoa/columns/sort.h"

namespace stoa {
namespace {

/// The schemes that a block, and those nested in it, may still use.
struct Choices {
  bool runs = false;
  bool dictionary = false;
  bool delta = false;
  bool outliers = false;
};

// A scheme that is slower to decode than bit-packing must bring the size below this share.
constexpr double outlier_share = 0.9;
constexpr double delta_share = 0.85;
constexpr double runs_share = 0.85;
constexpr double dictionary_share = 0.75;

/// The size below which a slower scheme for `values` values is worth taking: it must also save a quarter bit on each.
double worthwhile_size(double size, double share, size_t values) {
  return std::min(size * share, size - (static_cast<double>(values) / 32));
}

template <typename T>
struct Packing {
  T base = 0;
  T divisor = 1;
  unsigned width = 0;
  bool has_outliers = false;
  double bytes = 0;  ///< An estimate.
};

template <typename T>
void encode(std::span<const T> values, Choices choices, std::string& out);

/// Narrows `packing` if that, with the outliers it makes, looks smaller on a sample.
template <typename T>
void consider_outliers(std::span<const T> values, T base, Packing<T>& packing) {
  constexpr unsigned place_bits = 10;
  const size_t step = 1 + (values.size() / 300);
  std::array<uint16_t, (8 * sizeof(T)) + 1> widths{};
  size_t sampled = 0;
  for (size_t i = 0; i < values.size(); i += step, ++sampled) {
    ++widths[std::bit_width(static_cast<T>(values[i] - base))];
  }

  const unsigned outlier_bits = packing.width + place_bits;
  double limit = packing.bytes * outlier_share;
  size_t outliers = sampled;
  for (unsigned width = 0; width + place_bits < outlier_bits; ++width) {
    outliers -= widths[width];
    const double bits = width + (static_cast<double>((outliers + 1) * outlier_bits) / static_cast<double>(sampled));
    const double bytes = (bits * static_cast<double>(values.size()) / 8) + packed_word_bytes;
    if (bytes >= limit) continue;
    packing = {.base = base, .width = width, .has_outliers = true, .bytes = bytes};
    limit = bytes;
  }
}

template <typename T>
Packing<T> plan_packing(std::span<const T> values, bool with_outliers) {
  using Signed = std::make_signed_t<T>;
  const auto [min, max] = extremes_of(values.data(), values.size());
  Packing<T> packing{.base = min};
  T range = max - min;
  if (static_cast<Signed>(min ^ max) < 0) {
    const auto as_signed = extremes_of(reinterpret_cast<const Signed*>(values.data()), values.size());
    const auto signed_range = static_cast<T>(static_cast<T>(as_signed.max) - static_cast<T>(as_signed.min));
    if (signed_range < range) packing.base = static_cast<T>(as_signed.min);
    range = std::min(range, signed_range);
  }
  T divisor = range;
  for (size_t i = 0; i < values.size() && divisor > 1; ++i) {
    divisor = std::gcd(divisor, static_cast<T>(static_cast<T>(values[i] - packing.base) % divisor));
  }
  packing.divisor = std::max<T>(divisor, 1);
  packing.width = std::bit_width(static_cast<T>(range / packing.divisor));
  packing.bytes = static_cast<double>(packed_size<T>(values.size(), packing.width));
  // Measured from the unsigned minimum, a few negative values are outliers like any other.
  if (with_outliers && packing.width > 0) consider_outliers(values, min, packing);
  return packing;
}

template <typename T>
void encode_packed(std::span<const T> values, const Packing<T>& packing, std::string& out) {
  alignas(64) Scratch<T> offsets;
  std::ranges::transform(values, offsets.begin(), [&](T value) { return static_cast<T>(value - packing.base); });
  std::fill_n(&offsets[values.size()], packed_word_bytes / sizeof(T), 0);
  if (packing.divisor > 1) {
    for (size_t i = 0; i < values.size(); ++i) offsets[i] /= packing.divisor;
  }
  Scratch<uint16_t> places;
  size_t outliers = 0;
  for (size_t i = 0; packing.has_outliers && i < values.size(); ++i) {
    places[outliers] = static_cast<uint16_t>(i);
    outliers += static_cast<size_t>(offsets[i] >> packing.width != 0);
  }
  for (size_t i = 0; i < outliers; ++i) offsets[places[i]] = 0;

  ByteWriter writer(out);
  writer.put(Scheme::packed);
  writer.put(packing.base);
  writer.put_varint(packing.divisor);
  writer.put_varint(packing.width);
  writer.put_varint(outliers);
  const size_t start = out.size();
  out.resize(start + packed_size<T>(values.size(), packing.width));
  Lanes<T>::pack(offsets.data(), values.size(), packing.width, out.data() + start);
  if (outliers == 0) return;
  for (size_t i = 0; i < outliers; ++i) offsets[i] = values[places[i]];
  encode<uint16_t>({places.data(), outliers}, {.delta = true}, out);
  encode<T>({offsets.data(), outliers}, {}, out);
}

/// Bit-packs the values or their differences.
template <typename T>
void encode_plain(std::span<const T> values, Choices choices, std::string& out) {
  const Packing<T> packing = plan_packing(values, choices.outliers);
  if (choices.delta && packing.bytes > packed_word_bytes) {
    alignas(64) Scratch<T> deltas;
    for (size_t i = 1; i < values.size(); ++i) deltas[i] = values[i] - values[i - 1];
    deltas[0] = deltas[1];
    const Packing<T> of_deltas = plan_packing<T>({deltas.data(), values.size()}, choices.outliers);
    if (of_deltas.bytes < worthwhile_size(packing.bytes, delta_share, values.size())) {
      ByteWriter(out).put(Scheme::delta);
      ByteWriter(out).put(static_cast<T>(values[0] - deltas[0]));
      encode_packed<T>({deltas.data(), values.size()}, of_deltas, out);
      return;
    }
  }
  encode_packed(values, packing, out);
}

template <typename T>
void encode_runs(std::span<const T> values, Choices choices, std::string& out) {
  Scratch<T> run_values;
  Scratch<uint16_t> places;
  size_t runs = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    run_values[runs] = values[i];
    places[runs] = static_cast<uint16_t>(i);
    runs += static_cast<size_t>(i + 1 == values.size() || values[i] != values[i + 1]);
  }
  ByteWriter writer(out);
  writer.put(Scheme::runs);
  writer.put_varint(runs);
  encode<T>({run_values.data(), runs}, choices, out);
  if (runs < bitmap_runs) {
    encode<uint16_t>({places.data(), runs}, {.delta = true}, out);
    return;
  }
  std::array<uint8_t, block_values / 8> ends{};
  for (size_t i = 0; i < runs; ++i) ends[places[i] / 8] |= 1U << (places[i] % 8);
  writer.put_bytes({reinterpret_cast<const char*>(ends.data()), (values.size() + 7) / 8});
}

/// Writes nothing if there are too many distinct values to get below `limit_bytes`.
template <typename T>
void encode_dictionary(std::span<const T> values, size_t limit_bytes, std::string& out) {
  constexpr int slot_bits = 13;
  constexpr size_t trial_values = 256;
  const size_t index_bits = std::min<size_t>(limit_bytes * 8 / values.size(), slot_bits);
  const size_t most_entries = std::min(values.size() * 3 / 4, size_t{1} << index_bits);
  std::array<uint16_t, 1 << slot_bits> slots{};  // An entry's number, from 1.
  const auto slot_of = [&](T value, const T* entries) -> uint16_t& {
    size_t slot = (value * uint64_t{0x9e3779b97f4a7c15}) >> (64 - slot_bits);
    while (slots[slot] != 0 && entries[slots[slot] - 1] != value) slot = (slot + 1) % slots.size();
    return slots[slot];
  };
  Scratch<T> entries;
  Scratch<T> indices;
  size_t count = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    uint16_t& slot = slot_of(values[i], entries.data());
    if (slot == 0) {
      entries[count] = values[i];
      slot = static_cast<uint16_t>(++count);
    }
    indices[i] = static_cast<T>(slot - 1);
    if (count > most_entries || (i == trial_values && count > trial_values * 15 / 16)) return;
  }

  Scratch<uint64_t> sorted;
  std::copy_n(entries.begin(), count, sorted.begin());
  sort_words({sorted.data(), count});
  Scratch<T> ranks;
  for (size_t i = 0; i < count; ++i) ranks[slot_of(static_cast<T>(sorted[i]), entries.data()) - 1] = static_cast<T>(i);
  for (size_t i = 0; i < values.size(); ++i) indices[i] = ranks[indices[i]];
  std::copy_n(sorted.begin(), count, entries.begin());

  ByteWriter(out).put(Scheme::dictionary);
  ByteWriter(out).put_varint(count);
  encode<T>({entries.data(), count}, {.delta = true, .outliers = true}, out);
  encode<T>({indices.data(), values.size()}, {.outliers = true}, out);
}

template <typename T>
void encode(std::span<const T> values, Choices choices, std::string& out) {
  uint16_t runs = 1;
  for (size_t i = 1; i < values.size(); ++i) runs += static_cast<uint16_t>(values[i] != values[i - 1]);
  if (runs == 1) {
    ByteWriter(out).put(Scheme::constant);
    ByteWriter(out).put(values[0]);
    return;
  }
  const size_t start = out.size();
  encode_plain(values, choices, out);

  // Encodes once more, and keeps that if it is small enough.
  const auto attempt = [&](double share, const auto& encode_again) {
    const size_t size = out.size() - start;
    const auto limit =
        static_cast<size_t>(std::max(0.0, worthwhile_size(static_cast<double>(size), share, values.size())));
    if (limit <= packed_word_bytes) return false;
    encode_again(limit);
    const size_t new_size = out.size() - start - size;
    const bool better = new_size > 0 && new_size < limit;
    out.erase(better ? start : start + size, better ? size : new_size);
    return better;
  };
  if (std::exchange(choices.runs, false) && runs <= values.size() * 3 / 4 &&
      attempt(runs_share, [&](size_t) { encode_runs(values, choices, out); })) {
    return;
  }
  if (choices.dictionary) attempt(dictionary_share, [&](size_t limit) { encode_dictionary(values, limit, out); });
}

/// Writes to `out` the integers that give exactly `values` when divided by `power`, if there are such.
template <typename Float>
bool scale_to_integers(std::span<const Float> values, Float power, UnsignedOf<Float>* out) {
  using Bits = UnsignedOf<Float>;
  constexpr Float carrier = integer_carrier<Float>;
  Bits differences = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const Float carried = (values[i] * power) + carrier;
    out[i] = std::bit_cast<Bits>(carried) - std::bit_cast<Bits>(carrier);
    differences |=
        std::bit_cast<Bits>(divide_by_power(carried - carrier, power, 1 / power)) ^ std::bit_cast<Bits>(values[i]);
    differences |= static_cast<Bits>(!(std::abs(values[i] * power) < carrier / 3));
  }
  return differences == 0;
}

template <typename Float>
void encode_floats(std::span<const Float> values, Choices choices, std::string& out) {
  alignas(64) Scratch<UnsignedOf<Float>> bits;
  const auto fits = [&](double power) {
    constexpr size_t trial_values = 16;
    return scale_to_integers(values.first(std::min(values.size(), trial_values)), static_cast<Float>(power),
                             bits.data()) &&
           scale_to_integers(values, static_cast<Float>(power), bits.data());
  };
  if (const auto* power = std::ranges::find_if(powers_of_ten, fits); power != powers_of_ten.end()) {
    ByteWriter(out).put(Scheme::scaled);
    ByteWriter(out).put_varint(power - powers_of_ten.begin());
  } else {
    std::memcpy(bits.data(), values.data(), values.size_bytes());
  }
  encode<UnsignedOf<Float>>({bits.data(), values.size()}, choices, out);
}

void encode_halves(std::span<const UInt128> values, Choices choices, std::string& out) {
  ByteWriter(out).put(Scheme::halves);
  Scratch<uint64_t> half;
  for (const int shift : {0, 64}) {
    std::ranges::transform(values, half.begin(), [&](UInt128 value) { return static_cast<uint64_t>(value >> shift); });
    encode<uint64_t>({half.data(), values.size()}, choices, out);
  }
}

}  // namespace

template <typename T>
void encode_block(std::span<const T> values, Effort effort, std::string& out) {
  const Choices choices{.runs = true, .dictionary = effort == Effort::full, .delta = true, .outliers = true};
  if constexpr (std::is_floating_point_v<T>) {
    encode_floats(values, choices, out);
  } else if constexpr (sizeof(T) == 16) {
    encode_halves(values, choices, out);
  } else {
    encode(values, choices, out);
  }
}

template void encode_block(std::span<const uint8_t>, Effort, std::string&);
template void encode_block(std::span<const uint16_t>, Effort, std::string&);
template void encode_block(std::span<const uint32_t>, Effort, std::string&);
template void encode_block(std::span<const uint64_t>, Effort, std::string&);
template void encode_block(std::span<const UInt128>, Effort, std::string&);
template void encode_block(std::span<const float>, Effort, std::string&);
template void encode_block(std::span<const double>, Effort, std::string&);

}  // namespace stoa
