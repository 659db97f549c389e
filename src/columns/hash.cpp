#include "stoa/columns/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <numeric>

#include "stoa/base/bytes.h"
#include "stoa/columns/builder.h"

namespace stoa {
namespace {

void put_size(size_t size, Buffer<char>& out) { store(out.extend(sizeof(uint32_t)), static_cast<uint32_t>(size)); }

/// Requires: `vector` is flat all the way down.
void serialize_row(const Type& type, const Vector& vector, size_t row, Buffer<char>& out) {
  if (type.nullable()) out.push_back(static_cast<char>(vector.is_null(row)));
  if (vector.is_null(row)) return;
  if (type.physical() == Physical::tuple) {
    for (size_t i = 0; i < type.children().size(); ++i) {
      serialize_row(type.children()[i], vector.children()[i], row, out);
    }
  } else if (type.physical() == Physical::array) {
    const std::span<const uint32_t> offsets = vector.offsets();
    put_size(offsets[row + 1] - offsets[row], out);
    for (size_t i = offsets[row]; i < offsets[row + 1]; ++i) serialize_row(type.element(), vector.elements(), i, out);
  } else if (type.is_bytes()) {
    const std::string_view text = vector.values<std::string_view>()[row];
    put_size(text.size(), out);
    out.append(text);
  } else {
    visit_width(byte_width(type.physical()),
                [&]<typename T>() { store(out.extend(sizeof(T)), vector.values<T>()[row]); });
  }
}

void deserialize_row(ByteReader& in, VectorBuilder& out) {
  const Type& type = out.type();
  if (type.nullable() && in.get<uint8_t>() != 0) {
    out.push_default();
  } else if (type.is_bytes()) {
    out.strings().push(in.get_bytes(in.get<uint32_t>()));
  } else if (is_number(type.physical())) {
    visit_width(byte_width(type.physical()), [&]<typename T>() { out.push_number(in.get<T>()); });
  } else {
    const bool is_tuple = type.physical() == Physical::tuple;
    const size_t count = is_tuple ? type.children().size() : in.get<uint32_t>();
    for (size_t i = 0; i < count; ++i) deserialize_row(in, out.child(is_tuple ? i : 0));
    out.end_row();
  }
}

}  // namespace

uint64_t hash_bytes(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

Buffer<uint64_t> hash_rows(std::span<const Vector> columns, size_t rows, uint64_t seed) {
  Buffer<uint64_t> hashes(rows, hash_word(seed));
  for (const Vector& column : columns) {
    const Vector flat = column.flatten();
    const auto mix_in = [&, nulls = flat.nulls()](const auto& word_of) {
      for (size_t row = 0; row < rows; ++row) {
        hashes[row] = hash_word(nulls != nullptr && nulls[row] != 0 ? 0 : word_of(row), hashes[row]);
      }
    };
    if (flat.physical() == Physical::string) {
      mix_in([strings = flat.values<std::string_view>()](size_t row) { return hash_bytes(strings[row]); });
    } else if (flat.physical() == Physical::tuple) {
      mix_in([members = hash_rows(flat.children(), rows)](size_t row) { return members[row]; });
    } else if (flat.physical() == Physical::array) {
      mix_in([offsets = flat.offsets(), elements = hash_rows(flat.children(), flat.elements().size())](size_t row) {
        return std::accumulate(&elements[offsets[row]], &elements[offsets[row + 1]], uint64_t{0}, hash_word);
      });
    } else {
      visit_width(byte_width(flat.physical()), [&]<typename T>() {
        mix_in([values = flat.values<T>()](size_t row) {
          const UInt128 bits = values[row];
          return static_cast<uint64_t>(bits) ^ hash_mix(static_cast<uint64_t>(bits >> 64), 0x9e3779b97f4a7c15);
        });
      });
    }
  }
  return hashes;
}

Vector serialize_rows(const Type& type, const Vector& vector) {
  const Vector flat = vector.flatten_deep();
  StringBuilder strings;
  for (size_t row = 0; row < flat.size(); ++row) {
    serialize_row(type, flat, row, strings.bytes());
    strings.end_string();
  }
  return strings.finish();
}

Vector deserialize_rows(const Type& type, const Vector& strings) {
  const Vector flat = strings.flatten();
  VectorBuilder rows(type);
  for (const std::string_view text : flat.values<std::string_view>()) {
    ByteReader in(text);
    deserialize_row(in, rows);
  }
  return rows.finish();
}

}  // namespace stoa
