#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

#include "stoa/base/error.h"

namespace stoa {

static_assert(std::endian::native == std::endian::little, "Stored numbers are little-endian and copied as they are");

template <typename T>
concept PlainBytes = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> && !std::is_array_v<T>;

/// Reads a value at any alignment.
template <PlainBytes T>
[[nodiscard]] T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

/// Writes a value at any alignment.
template <PlainBytes T>
void store(void* to, const T& value) {
  std::memcpy(to, &value, sizeof(T));
}

inline constexpr size_t max_varint_bytes = 10;

/// Appends little-endian values to a string, which must outlive it.
class ByteWriter {
 public:
  explicit ByteWriter(std::string& out) : out_(&out) {}

  template <PlainBytes T>
  void put(const T& value) {
    out_->append(reinterpret_cast<const char*>(&value), sizeof(T));
  }

  /// Unsigned LEB128: seven bits a byte, lowest first, with the top bit set on all but the last.
  void put_varint(uint64_t value) {
    for (; value >= 0x80; value >>= 7) out_->push_back(static_cast<char>(value | 0x80));
    out_->push_back(static_cast<char>(value));
  }

  /// The length as a varint, then the bytes.
  void put_string(std::string_view text) {
    put_varint(text.size());
    put_bytes(text);
  }

  void put_bytes(std::string_view bytes) { out_->append(bytes); }

  /// The size of the whole string.
  [[nodiscard]] size_t size() const { return out_->size(); }

 private:
  std::string* out_;
};

/// Reads what ByteWriter wrote, and throws corrupted_data rather than pass the end. Views point into the input.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  template <PlainBytes T>
  [[nodiscard]] T get() {
    if constexpr (std::is_same_v<T, bool>) {
      return get<uint8_t>() != 0;  // Not every byte is a valid bool.
    } else {
      return load<T>(get_bytes(sizeof(T)).data());
    }
  }

  [[nodiscard]] uint64_t get_varint() {
    uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
      const uint64_t byte = get<uint8_t>();
      if (shift == 63 && byte > 1) throw Error(ErrorCode::corrupted_data, "A varint does not fit in 64 bits");
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
  }

  [[nodiscard]] std::string_view get_string() { return get_bytes(get_varint()); }

  [[nodiscard]] std::string_view get_bytes(size_t size) {
    if (size > rest_.size()) fail_short(size);
    const std::string_view bytes(rest_.data(), size);
    rest_.remove_prefix(size);
    return bytes;
  }

  /// What has not been read yet.
  [[nodiscard]] std::string_view rest() const { return rest_; }
  [[nodiscard]] size_t remaining() const { return rest_.size(); }
  [[nodiscard]] bool at_end() const { return rest_.empty(); }

 private:
  [[noreturn, gnu::cold, gnu::noinline]] void fail_short(size_t size) const {
    throw Error(ErrorCode::corrupted_data, "The data ends early: {} bytes are needed and {} are left", size,
                rest_.size());
  }

  std::string_view rest_;
};

}  // namespace stoa
