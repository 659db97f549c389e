#include "engine/insert_digest.h"

#include <array>

#include "stoa/base/checksum.h"
#include "stoa/columns/hash.h"

namespace stoa {

Buffer<uint64_t> InsertDigest::checksum_rows(const Batch& batch, const Schema& schema) {
  Buffer<uint64_t> sums(batch.rows, 0);
  for (size_t i = 0; i < schema.size(); ++i) {
    const Type& type = schema[i].type;
    const bool is_plain = is_scalar(type.physical()) && !type.nullable();
    const Vector column = is_plain ? batch.columns[i].flatten() : serialize_rows(type, batch.columns[i]).flatten();
    if (column.physical() == Physical::string) {
      const auto texts = column.values<std::string_view>();
      for (size_t row = 0; row < batch.rows; ++row) sums[row] = checksum(texts[row], sums[row]);
      continue;
    }
    visit_width(byte_width(column.physical()), [&]<typename T>() {
      const auto* bytes = reinterpret_cast<const char*>(column.values<T>().data());
      for (size_t row = 0; row < batch.rows; ++row)
        sums[row] = checksum({bytes + (row * sizeof(T)), sizeof(T)}, sums[row]);
    });
  }
  return sums;
}

void InsertDigest::add(std::span<const uint64_t> checksums) {
  // Each step can be undone, so states that differ stay different while the same rows follow.
  constexpr UInt128 multiplier = (UInt128{0x2360ed051fc65da4} << 64) | 0x4385df649fccf645;
  for (const uint64_t sum : checksums) state_ = (state_ ^ (state_ >> 64) ^ sum) * multiplier;
}

void InsertDigest::add(std::string_view text) { add(std::array{checksum(text, 1), checksum(text, 2)}); }

}  // namespace stoa
