#include "formats/parquet/integers.h"

#include "formats/parquet/thrift.h"
#include "stoa/base/int128.h"

namespace stoa::parquet {
namespace {

/// Values are packed in groups of this many, which end at a byte.
constexpr size_t group = 8;

size_t packed_bytes(size_t count, unsigned width) { return ((count * width) + 7) / 8; }

/// `Word` has room for `width` bits at any bit of its first byte.
template <typename Word, typename T>
void unpack_with(const char* bytes, unsigned width, std::span<T> out) {
  const Word mask = (Word{1} << width) - 1;
  size_t bit = 0;
  for (T& value : out) {
    value = static_cast<T>((load<Word>(bytes + (bit / 8)) >> (bit % 8)) & mask);
    bit += width;
  }
}

template <typename T>
void unpack(ByteReader& input, unsigned width, std::span<T> out) {
  const char* bytes = input.get_bytes(packed_bytes(out.size(), width)).data();
  width <= 56 ? unpack_with<uint64_t>(bytes, width, out) : unpack_with<UInt128>(bytes, width, out);
}

void check_width(unsigned width, size_t most) {
  if (width > most) throw Error(ErrorCode::incorrect_data, "Values of {} bits are packed in {}", most, width);
}

void append_varint(uint64_t value, Buffer<char>& out) {
  std::string bytes;
  ByteWriter(bytes).put_varint(value);
  out.append(bytes);
}

}  // namespace

template <typename T>
Buffer<T> decode_runs(std::string_view bytes, unsigned width, size_t count) {
  check_width(width, 8 * sizeof(T));
  ByteReader input(bytes);
  Buffer<T> values(count);
  for (std::span<T> rest = values; !rest.empty();) {
    const uint64_t header = input.get_varint();
    size_t length = std::min<uint64_t>(header >> 1, rest.size());
    if ((header & 1) != 0) {
      length = std::min(length * group, rest.size());
      unpack(input, width, rest.first(length));
    } else {
      T value = 0;
      unpack(input, width, std::span(&value, 1));
      std::fill_n(rest.data(), length, value);
    }
    rest = rest.subspan(length);
  }
  return values;
}

template <typename T>
void encode_bits(std::span<const T> values, unsigned width, Buffer<char>& out) {
  char* at = out.extend(packed_bytes(values.size(), width));
  uint64_t pending = 0;
  unsigned bits = 0;
  for (const T value : values) {
    pending |= uint64_t{value} << bits;
    bits += width;
    store(at, pending);
    at += bits / 8;
    pending >>= bits / 8 * 8;
    bits %= 8;
  }
}

template <typename T>
void encode_runs(std::span<const T> values, unsigned width, Buffer<char>& out) {
  constexpr size_t shortest_run = 2 * group;
  const auto run_at = [&](size_t begin) {
    size_t end = begin;
    while (end < values.size() && values[end] == values[begin]) ++end;
    return end - begin;
  };
  for (size_t at = 0; at < values.size();) {
    size_t groups = 0;
    size_t run = 0;
    while (at + (groups * group) < values.size() && (run = run_at(at + (groups * group))) < shortest_run) ++groups;
    if (groups != 0) {
      append_varint((groups << 1) | 1, out);
      const size_t end = out.size() + (groups * width);
      encode_bits(values.subspan(at, std::min(groups * group, values.size() - at)), width, out);
      out.resize(end, 0);
      at += groups * group;
    }
    if (run < shortest_run) continue;
    append_varint(run << 1, out);
    encode_bits(values.subspan(at, 1), width, out);
    at += run;
  }
}

Buffer<uint8_t> decode_bits(ByteReader& input, unsigned width, size_t count) {
  Buffer<uint8_t> values(count);
  unpack<uint8_t>(input, width, values);
  return values;
}

Buffer<uint8_t> decode_high_bits(ByteReader& input, unsigned width, size_t count) {
  const char* bytes = input.get_bytes(packed_bytes(count, width)).data();
  Buffer<uint8_t> values(count);
  for (size_t i = 0, bit = 0; i < count; ++i, bit += width) {
    values[i] = (std::byteswap(load<uint16_t>(bytes + (bit / 8))) >> (16 - width - (bit % 8))) & ((1U << width) - 1);
  }
  return values;
}

template <typename T>
Buffer<T> decode_deltas(ByteReader& input, size_t count) {
  const uint64_t block = input.get_varint();
  const uint64_t parts = input.get_varint();
  if (block == 0 || block > UINT32_MAX || parts == 0 || parts > block || block % (parts * group) != 0) {
    throw Error(ErrorCode::incorrect_data, "Blocks of {} deltas cannot have {} parts", block, parts);
  }
  if (const uint64_t total = input.get_varint(); total != count) {
    throw Error(ErrorCode::incorrect_data, "There are {} deltas for {} values", total, count);
  }
  const size_t part_size = block / parts;
  auto previous = static_cast<T>(from_zigzag(input.get_varint()));
  Buffer<T> values(count);
  if (count == 0) return values;
  values[0] = previous;
  for (std::span<T> rest = std::span(values).subspan(1); !rest.empty();) {
    const auto least = static_cast<T>(from_zigzag(input.get_varint()));
    for (const uint8_t width : input.get_bytes(parts)) {
      if (rest.empty()) break;
      check_width(width, 64);
      // The last part is padded to the full size, though not by every writer.
      ByteReader packed(input.get_bytes(std::min(packed_bytes(part_size, width), input.remaining())));
      const std::span<T> part = rest.first(std::min(part_size, rest.size()));
      unpack(packed, width, part);
      for (T& value : part) value = previous += least + value;
      rest = rest.subspan(part.size());
    }
  }
  return values;
}

template Buffer<uint8_t> decode_runs(std::string_view, unsigned, size_t);
template Buffer<uint32_t> decode_runs(std::string_view, unsigned, size_t);
template void encode_runs(std::span<const uint8_t>, unsigned, Buffer<char>&);
template void encode_runs(std::span<const uint32_t>, unsigned, Buffer<char>&);
template void encode_bits(std::span<const uint8_t>, unsigned, Buffer<char>&);
template Buffer<uint32_t> decode_deltas(ByteReader&, size_t);
template Buffer<uint64_t> decode_deltas(ByteReader&, size_t);

}  // namespace stoa::parquet
