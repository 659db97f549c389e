#include "formats/parquet/values.h"

#include <cmath>

#include "formats/parquet/integers.h"

namespace stoa::parquet {
namespace {

/// Between a UUID or IPv6 in memory and its 16 bytes in a file, in either direction.
UInt128 in_other_order(const Type& type, UInt128 bits) {
  const UInt128 low = std::byteswap(static_cast<uint64_t>(bits));
  const UInt128 high = std::byteswap(static_cast<uint64_t>(bits >> 64));
  if (type.id() == TypeId::uuid) return (high << 64) | low;
  return type.id() == TypeId::ipv6 || type.is_decimal() ? (low << 64) | high : bits;
}

template <typename T, typename Make>
Vector generate(size_t count, const Make& make) {
  Buffer<T> values(count);
  T* out = values.data();
  for (size_t i = 0; i < count; ++i) out[i] = make(i);
  return Vector(std::move(values));
}

template <typename Stored>
Vector from_integers(const Type& type, const char* bytes, size_t count) {
  return visit_integer(type.physical(), [&]<typename T>() {
    return generate<T>(count, [=](size_t i) { return static_cast<T>(load<Stored>(bytes + (i * sizeof(Stored)))); });
  });
}

/// Nanoseconds of the day, then a Julian day.
Vector from_int96(const Type& type, const char* bytes, size_t count) {
  constexpr int64_t julian_epoch = 2'440'588;
  const auto divisor = static_cast<int64_t>(power_of_ten(9 - type.scale()));
  const Int128 ticks_per_day = 86'400 * power_of_ten(type.scale());
  return generate<int64_t>(count, [&](size_t i) {
    const char* at = bytes + (i * 12);
    const Int128 ticks = ((load<int32_t>(at + 8) - julian_epoch) * ticks_per_day) + (load<int64_t>(at) / divisor);
    if (ticks == static_cast<int64_t>(ticks)) return static_cast<int64_t>(ticks);
    throw Error(ErrorCode::value_is_out_of_range_of_data_type, "A timestamp does not fit in {}", type.name())
        .with_hint("Give a structure with fewer digits after the point.");
  });
}

float from_float16(uint16_t bits) {
  const int exponent = (bits >> 10) & 31;
  const int fraction = bits & 1023;
  const float special = fraction == 0 ? INFINITY : NAN;
  const float size = exponent == 31 ? special
                                    : std::ldexp(static_cast<float>(exponent == 0 ? fraction : fraction + 1024),
                                                 std::max(exponent, 1) - 25);
  return bits >> 15 != 0 ? -size : size;
}

/// Big-endian two's complement, of any length.
template <typename T>
T from_big_endian(std::string_view bytes) {
  using Unsigned = std::make_unsigned_t<T>;
  const bool negative = !bytes.empty() && static_cast<int8_t>(bytes[0]) < 0;
  const size_t extra = bytes.size() - std::min(bytes.size(), sizeof(T));
  auto bits = static_cast<Unsigned>(negative ? -1 : 0);
  for (const uint8_t byte : bytes.substr(extra)) bits = static_cast<Unsigned>(bits << 8) | byte;
  const auto value = static_cast<T>(bits);
  if (bytes.find_first_not_of(negative ? '\xFF' : '\0') < extra || (value < 0) != negative) {
    throw Error(ErrorCode::decimal_overflow, "A decimal of {} bytes has more digits than its type", bytes.size());
  }
  return value;
}

/// Requires: values of a fixed length have it.
Vector from_strings(const Type& type, Vector strings) {
  if (type.is_string()) return strings;
  const auto views = strings.values<std::string_view>();
  if (type.is_float()) {
    return generate<float>(views.size(), [&](size_t i) { return from_float16(load<uint16_t>(views[i].data())); });
  }
  if (type.is_decimal()) {
    return visit_integer(type.physical(), [&]<typename T>() {
      return generate<T>(views.size(), [&](size_t i) { return from_big_endian<T>(views[i]); });
    });
  }
  return generate<UInt128>(views.size(), [&](size_t i) { return in_other_order(type, load<UInt128>(views[i].data())); })
      .reinterpret(type.physical());
}

/// `next(i)` gives the strings in order.
template <typename Next>
Vector strings_in(const Owner& owner, size_t count, const Next& next) {
  Buffer<std::string_view> views(count);
  for (size_t i = 0; i < count; ++i) views[i] = next(i);
  return {std::move(views), owner};
}

Vector plain_values(const Element& leaf, const Type& type, const SharedBytes& bytes, size_t count) {
  ByteReader input(bytes.view);
  if (leaf.storage == Storage::boolean) return Vector(decode_bits(input, 1, count));
  const size_t width = plain_width(leaf);
  const char* data = ByteReader(bytes.view).get_bytes(count * (width == 0 ? sizeof(uint32_t) : width)).data();
  switch (*leaf.storage) {
    case Storage::int32:
      return from_integers<int32_t>(type, data, count);
    case Storage::int64:
      return from_integers<int64_t>(type, data, count);
    case Storage::int96:
      return from_int96(type, data, count);
    case Storage::bytes:
      return from_strings(
          type, strings_in(bytes.owner, count, [&](size_t) { return input.get_bytes(input.get<uint32_t>()); }));
    case Storage::fixed_bytes:
      return from_strings(type, strings_in(bytes.owner, count, [&](size_t) { return input.get_bytes(width); }));
    default:
      return Vector::from_bytes(type.physical(), Buffer<char>(std::span(data, count * width)));
  }
}

template <typename T>
Vector delta_integers(const Type& type, ByteReader& input, size_t count) {
  const Buffer<T> values = decode_deltas<T>(input, count);
  return from_integers<std::make_signed_t<T>>(type, reinterpret_cast<const char*>(values.data()), count);
}

Vector delta_lengths(ByteReader& input, const Owner& owner, size_t count) {
  const Buffer<uint32_t> lengths = decode_deltas<uint32_t>(input, count);
  return strings_in(owner, count, [&](size_t i) { return input.get_bytes(lengths[i]); });
}

/// Each string is a start of the one before it and a suffix of its own.
Vector delta_strings(ByteReader& input, size_t count) {
  const Buffer<uint32_t> shared = decode_deltas<uint32_t>(input, count);
  const Vector suffix_vector = delta_lengths(input, {}, count);
  const auto suffixes = suffix_vector.values<std::string_view>();
  size_t total = 0;
  for (size_t i = 0, length = 0; i < count; total += length, ++i) {
    if (shared[i] > length) {
      throw Error(ErrorCode::incorrect_data, "A string shares {} bytes with one of {}", shared[i], length);
    }
    length = shared[i] + suffixes[i].size();
  }
  if (total > max_page_bytes) {
    throw Error(ErrorCode::too_large_string_size, "The strings take {} bytes, and may take {}", total, max_page_bytes);
  }
  const auto bytes = std::make_shared<Buffer<char>>(total);
  const char* previous = bytes->data();
  char* end = bytes->data();
  return strings_in(bytes, count, [&](size_t i) {
    const char* start = end;
    end = std::ranges::copy(suffixes[i], std::copy_n(std::exchange(previous, start), shared[i], end)).out;
    return std::string_view(start, end - start);
  });
}

Vector with_fixed_size(const Element& leaf, Vector strings) {
  for (const std::string_view text : strings.values<std::string_view>()) {
    if (leaf.storage != Storage::fixed_bytes || text.size() == leaf.fixed_size) continue;
    throw Error(ErrorCode::incorrect_data, "A value has {} bytes instead of {}", text.size(), leaf.fixed_size);
  }
  return strings;
}

/// The first bytes of all values come first, then the second bytes, and so on.
SharedBytes joined_streams(ByteReader& input, size_t width, size_t count) {
  const char* streams = input.get_bytes(width * count).data();
  Buffer<char> joined(width * count);
  char* out = joined.data();
  for (size_t i = 0; i < count; ++i) {
    for (size_t byte = 0; byte < width; ++byte) *out++ = streams[(byte * count) + i];
  }
  return SharedBytes::of(std::move(joined));
}

template <typename Stored>
void append_integers(const Type& type, const Vector& values, Stored factor, Buffer<char>& out) {
  char* at = out.extend(values.size() * sizeof(Stored));
  bool overflows = false;
  visit_integer(values.physical(), [&]<typename T>() {
    for (const T value : values.values<T>()) {
      Stored stored = 0;
      overflows |= __builtin_mul_overflow(static_cast<Stored>(value), factor, &stored);
      store(at, stored);
      at += sizeof(Stored);
    }
  });
  if (overflows) {
    throw Error(ErrorCode::value_is_out_of_range_of_data_type, "A {} does not fit in a Parquet timestamp", type.name());
  }
}

void append_strings(const Element& leaf, const Vector& values, Buffer<char>& out) {
  for (const std::string_view text : values.values<std::string_view>()) {
    if (leaf.storage == Storage::bytes) store(out.extend(sizeof(uint32_t)), static_cast<uint32_t>(text.size()));
    out.append(text);
  }
}

}  // namespace

Vector decode_values(const Element& leaf, const Type& type, Encoding encoding, const SharedBytes& bytes, size_t count) {
  const Storage storage = leaf.storage.value();
  ByteReader input(bytes.view);
  if (encoding == Encoding::plain || count == 0) return plain_values(leaf, type, bytes, count);
  if (encoding == Encoding::rle && storage == Storage::boolean) {
    return Vector(decode_runs<uint8_t>(input.get_bytes(input.get<uint32_t>()), 1, count));
  }
  if (encoding == Encoding::delta_integers) {
    if (storage == Storage::int32) return delta_integers<uint32_t>(type, input, count);
    if (storage == Storage::int64) return delta_integers<uint64_t>(type, input, count);
  }
  if (encoding == Encoding::delta_lengths && storage == Storage::bytes) {
    return from_strings(type, delta_lengths(input, bytes.owner, count));
  }
  if (encoding == Encoding::delta_strings && storage >= Storage::bytes) {
    return from_strings(type, with_fixed_size(leaf, delta_strings(input, count)));
  }
  if (encoding == Encoding::byte_stream_split && storage != Storage::boolean && storage != Storage::bytes) {
    return plain_values(leaf, type, joined_streams(input, plain_width(leaf), count), count);
  }
  throw Error(ErrorCode::incorrect_data, "The encoding {} is unknown for the physical type {}",
              std::to_underlying(encoding), std::to_underlying(storage));
}

Value decode_bound(const Element& leaf, const Type& type, std::string_view bound) {
  const size_t width = plain_width(leaf);
  if (width != 0 && bound.size() != width) return {};
  Buffer<char> plain;
  if (width == 0) store(plain.extend(sizeof(uint32_t)), static_cast<uint32_t>(bound.size()));
  plain.append(bound);
  return plain_values(leaf, type, SharedBytes::of(std::move(plain)), 1).value(0);
}

void encode_plain(const Element& leaf, const Type& type, const Vector& values, Buffer<char>& out) {
  if (values.physical() == Physical::string) return append_strings(leaf, values, out);
  if (leaf.storage == Storage::int32) return append_integers<int32_t>(type, values, 1, out);
  if (leaf.storage == Storage::int64) {
    const auto factor = static_cast<int64_t>(power_of_ten(leaf.annotation.scale - type.scale()));
    return append_integers(type, values, factor, out);
  }
  if (leaf.storage == Storage::fixed_bytes) {
    for (const UInt128 bits : values.values<UInt128>()) store(out.extend(sizeof(bits)), in_other_order(type, bits));
    return;
  }
  visit_width(plain_width(leaf), [&]<typename T>() {
    out.append({reinterpret_cast<const char*>(values.values<T>().data()), values.size() * sizeof(T)});
  });
}

size_t plain_width(const Element& leaf) {
  switch (leaf.storage.value()) {
    case Storage::boolean:
      return 1;
    case Storage::int32:
    case Storage::float32:
      return 4;
    case Storage::int64:
    case Storage::float64:
      return 8;
    case Storage::int96:
      return 12;
    case Storage::bytes:
      return 0;
    case Storage::fixed_bytes:
      return leaf.fixed_size;
  }
  std::unreachable();
}

}  // namespace stoa::parquet
