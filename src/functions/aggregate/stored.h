#pragma once

#include <span>
#include <string>

#include "stoa/base/bytes.h"
#include "stoa/columns/builder.h"

// What the stored forms of states are made of. docs/aggregate-states.md describes them.
namespace stoa {

/// The first byte of the states that have no fixed layout. Readers must go on accepting the earlier ones.
inline constexpr uint8_t state_version = 1;

[[noreturn]] void fail_state(std::string_view fault);

inline void expect_in_state(bool holds, std::string_view fault) {
  if (!holds) [[unlikely]]
    fail_state(fault);
}

inline void read_version(ByteReader& in) {
  expect_in_state(in.get<uint8_t>() == state_version, "its version is unknown");
}

/// Reads how many items follow, each of which has at least `least_bytes`.
[[nodiscard]] inline size_t read_count(ByteReader& in, size_t least_bytes = 1) {
  const uint64_t count = in.get_varint();
  expect_in_state(count <= in.remaining() / least_bytes, "it has fewer items than it says");
  return count;
}

template <typename T>
void write_items(std::span<const T> items, ByteWriter& out) {
  out.put_varint(items.size());
  out.put_bytes({reinterpret_cast<const char*>(items.data()), items.size_bytes()});
}

/// Undoes write_items(), and appends to `items`.
template <typename T>
void read_items(ByteReader& in, Buffer<T>& items) {
  const size_t count = read_count(in, sizeof(T));
  std::ranges::copy(in.get_bytes(count * sizeof(T)), reinterpret_cast<char*>(items.extend(count)));
}

/// The strings that `write(size_t index, ByteWriter& out)` makes.
template <typename Write>
[[nodiscard]] Vector write_states(size_t count, const Write& write) {
  StringBuilder strings;
  std::string bytes;
  ByteWriter out(bytes);
  for (size_t i = 0; i < count; ++i) {
    bytes.clear();
    write(i, out);
    strings.push(bytes);
  }
  return strings.finish();
}

/// Calls `read(size_t index, ByteReader& in)`, which must read to the end, for each state that is not empty.
template <typename Read>
void read_states(std::span<const std::string_view> saved, const Read& read) {
  for (size_t i = 0; i < saved.size(); ++i) {
    if (saved[i].empty()) continue;
    ByteReader in(saved[i]);
    read(i, in);
    expect_in_state(in.at_end(), "bytes follow its end");
  }
}

/// Values of any type as flat strings, which are equal exactly if the values are.
[[nodiscard]] Vector pack_values(const Type& type, const Vector& values);

/// Undoes pack_values(), and throws if a string is not a value of `type`.
[[nodiscard]] Vector unpack_values(const Type& type, const Vector& strings);

/// The size of all packed values of `type`, if it is made of numbers and tuples that cannot be NULL; else 0.
[[nodiscard]] size_t packed_width(const Type& type);

/// The packed values, of `width` bytes each, back to back.
[[nodiscard]] Buffer<char> pack_records(const Vector& values, size_t width);

/// Undoes pack_records().
[[nodiscard]] Vector unpack_records(const Type& type, Buffer<char> records, size_t width);

}  // namespace stoa
