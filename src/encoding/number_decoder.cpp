#include <bit>

#include "encoding/number_block.h"
#include "encoding/number_scheme.h"
#include "stoa/columns/order_key.h"
#include "stoa/encoding/lanes.h"

namespace stoa {
namespace {

void require_of_numbers(bool condition) {
  if (!condition) throw Error(ErrorCode::corrupted_data, "A block of numbers is malformed");
}

size_t get_count(ByteReader& in, size_t most) {
  const uint64_t count = in.get_varint();
  require_of_numbers(count <= most);
  return count;
}

template <typename T>
void decode(ByteReader& in, size_t count, T* out, int depth);

template <typename T>
[[gnu::noinline]] void patch_outliers(ByteReader& in, size_t outliers, size_t count, T* out, int depth) {
  alignas(64) Scratch<uint16_t> places;
  alignas(64) Scratch<T> values;
  decode(in, outliers, places.data(), depth);
  decode(in, outliers, values.data(), depth);
  require_of_numbers(extremes_of(places.data(), outliers).max < count);
  for (size_t i = 0; i < outliers; ++i) out[places[i]] = values[i];
}

template <typename T>
void decode_packed(ByteReader& in, size_t count, T* out, int depth) {
  const auto base = in.get<T>();
  const auto divisor = static_cast<T>(in.get_varint());
  const auto width = static_cast<unsigned>(get_count(in, 8 * sizeof(T)));
  const size_t outliers = get_count(in, count);
  Lanes<T>::unpack(in.get_bytes(packed_size<T>(count, width)).data(), count, width, divisor == 1 ? base : 0, out);
  if (divisor != 1) {
    for (size_t i = 0; i < count; ++i) out[i] = static_cast<T>((uint64_t{out[i]} * divisor) + base);
  }
  if (outliers > 0) patch_outliers(in, outliers, count, out, depth);
}

template <typename T>
[[gnu::noinline]] void decode_runs(ByteReader& in, size_t count, T* out, int depth) {
  const size_t runs = get_count(in, count);
  alignas(64) Scratch<T> values;
  decode(in, runs, values.data(), depth);
  if (runs >= bitmap_runs) {
    const auto* ends = reinterpret_cast<const uint8_t*>(in.get_bytes((count + 7) / 8).data());
    Lanes<T>::expand_runs(values.data(), ends, count, out);
    return;
  }
  alignas(64) Scratch<uint16_t> places;
  decode(in, runs, places.data(), depth);
  std::array<uint8_t, block_values / 8> ends{};
  for (size_t i = 0; i < runs; ++i) ends[places[i] % block_values / 8] |= 1U << (places[i] % 8);
  Lanes<T>::expand_runs(values.data(), ends.data(), count, out);
}

template <typename T>
[[gnu::noinline]] void decode_dictionary(ByteReader& in, size_t count, T* out, int depth) {
  const size_t entries = get_count(in, count);
  alignas(64) Scratch<T> table;
  decode(in, entries, table.data(), depth);
  decode(in, count, out, depth);
  T any_bits = 0;
  for (size_t i = 0; i < count; ++i) any_bits |= out[i];
  require_of_numbers(any_bits < block_values);
  Lanes<T>::look_up(table.data(), entries, count, out);
}

template <typename T>
void decode(ByteReader& in, size_t count, T* out, int depth) {
  require_of_numbers(++depth <= max_scheme_depth);
  switch (in.get<Scheme>()) {
    case Scheme::constant:
      Lanes<T>::unpack(nullptr, count, 0, in.get<T>(), out);
      return;
    case Scheme::packed:
      decode_packed(in, count, out, depth);
      return;
    case Scheme::delta: {
      const auto first = in.get<T>();
      decode(in, count, out, depth);
      Lanes<T>::accumulate(first, count, out);
      return;
    }
    case Scheme::runs:
      decode_runs(in, count, out, depth);
      return;
    case Scheme::dictionary:
      decode_dictionary(in, count, out, depth);
      return;
    default:
      require_of_numbers(false);
  }
}

bool accept(ByteReader& in, Scheme scheme) {
  return in.rest().starts_with(static_cast<char>(scheme)) && in.get<Scheme>() == scheme;
}

template <typename Float>
void decode_floats(ByteReader& in, size_t count, Float* out) {
  using Bits = UnsignedOf<Float>;
  const bool scaled = accept(in, Scheme::scaled);
  const auto power = static_cast<Float>(powers_of_ten[scaled ? get_count(in, powers_of_ten.size() - 1) : 0]);
  alignas(64) Scratch<Bits> bits;
  decode(in, count, bits.data(), 0);
  if (!scaled) {
    std::memcpy(out, bits.data(), count * sizeof(Float));
    return;
  }
  constexpr Float carrier = integer_carrier<Float>;
  const Float inverse = 1 / power;
  for (size_t i = 0; i < count; ++i) {
    out[i] = divide_by_power(std::bit_cast<Float>(bits[i] + std::bit_cast<Bits>(carrier)) - carrier, power, inverse);
  }
}

void decode_halves(ByteReader& in, size_t count, UInt128* out) {
  require_of_numbers(accept(in, Scheme::halves));
  alignas(64) Scratch<uint64_t> low;
  alignas(64) Scratch<uint64_t> high;
  decode(in, count, low.data(), 0);
  decode(in, count, high.data(), 0);
  auto* __restrict halves = reinterpret_cast<char*>(out);
  for (size_t i = 0; i < count; ++i) {
    store(halves + (i * sizeof(UInt128)), low[i]);
    store(halves + (i * sizeof(UInt128)) + sizeof(uint64_t), high[i]);
  }
}

}  // namespace

template <typename T>
void decode_block(ByteReader& in, size_t count, T* out) {
  if constexpr (std::is_floating_point_v<T>) {
    decode_floats(in, count, out);
  } else if constexpr (sizeof(T) == 16) {
    decode_halves(in, count, out);
  } else {
    decode(in, count, out, 0);
  }
}

bool is_constant_block(std::string_view block) { return block.starts_with(static_cast<char>(Scheme::constant)); }

template void decode_block(ByteReader&, size_t, uint8_t*);
template void decode_block(ByteReader&, size_t, uint16_t*);
template void decode_block(ByteReader&, size_t, uint32_t*);
template void decode_block(ByteReader&, size_t, uint64_t*);
template void decode_block(ByteReader&, size_t, UInt128*);
template void decode_block(ByteReader&, size_t, float*);
template void decode_block(ByteReader&, size_t, double*);

}  // namespace stoa
