#pragma once

#include "stoa/base/bytes.h"
#include "stoa/columns/vector.h"

// What RowBinary and Native have in common.

namespace stoa {

template <typename T>
void append_number(T number, Buffer<char>& out) {
  store(out.extend(sizeof(T)), number);
}

inline void append_varint(uint64_t number, Buffer<char>& out) {
  for (; number >= 0x80; number >>= 7) out.push_back(static_cast<char>(number | 0x80));
  out.push_back(static_cast<char>(number));
}

inline void append_string(std::string_view text, Buffer<char>& out) {
  append_varint(text.size(), out);
  out.append(text);
}

/// Appends the rows from `begin` up to `end` of a flat vector of scalars.
void append_scalars(const Type& type, const Vector& values, size_t begin, size_t end, Buffer<char>& out);

template <typename Input>
[[nodiscard]] std::string_view get_string_value(const Type& type, Input& input) {
  return type.id() == TypeId::fixed_string ? input.get_bytes(type.fixed_size()) : input.get_string();
}

/// Turns a flat vector of numbers as they came into values of `type`, and throws if one is not valid.
[[nodiscard]] Vector from_wire(const Type& type, const Vector& numbers);

/// Stands for NULL where other values of a Variant have the position of their type.
inline constexpr uint8_t null_alternative = 255;

[[nodiscard]] uint8_t position_of(std::span<const Type> alternatives, const Type& type);

/// Nothing for null_alternative. Throws if there is none at `position`.
[[nodiscard]] Type alternative_at(std::span<const Type> alternatives, uint8_t position);

/// Throws unless a value inside a Dynamic can have `type`.
void check_held_type(const Type& type);

/// `count`, of things that each take a byte or more. Throws as `input` does if they cannot all be there.
[[nodiscard]] inline size_t checked_count(uint64_t count, ByteReader input) { return input.get_bytes(count).size(); }

}  // namespace stoa
