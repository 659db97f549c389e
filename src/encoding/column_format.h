#pragma once

#include <cstdint>

#include "stoa/base/bytes.h"
#include "stoa/columns/physical.h"

namespace stoa {

/// The first byte of a column of strings.
enum class StringForm : uint8_t { plain, dictionary };

/// Appends what `write` writes as a section, with its size in front.
template <typename Write>
void write_section(std::string& out, const Write& write) {
  const size_t start = out.size();
  write();
  std::string size;
  ByteWriter(size).put_varint(out.size() - start);
  out.insert(start, size);
}

/// Visits the C++ type that numbers are encoded as: a float, or the unsigned integer of their width.
template <typename Visitor>
decltype(auto) visit_encoded(Physical physical, Visitor&& visitor) {
  if (physical == Physical::f32) return visitor.template operator()<float>();
  if (physical == Physical::f64) return visitor.template operator()<double>();
  return visit_width(byte_width(physical), visitor);
}

}  // namespace stoa
