#include "functions/set_lookup.h"

#include <boost/unordered/unordered_flat_set.hpp>

#include "functions/lift.h"
#include "functions/vector_tools.h"
#include "stoa/columns/hash.h"
#include "stoa/columns/order_key.h"
#include "stoa/columns/sort.h"

namespace stoa {
namespace {

constexpr size_t most_compared_values = 8;
constexpr size_t most_exact_ranges = 1 << 14;

/// A bitmap may take this many bits, and for each member as many more as a hash table would.
constexpr uint64_t free_bitmap_bits = uint64_t{1} << 22;
constexpr uint64_t bitmap_bits_per_member = 128;

struct KeyHash {
  using is_avalanching = void;

  size_t operator()(std::string_view text) const { return hash_bytes(text); }
  size_t operator()(UInt128 key) const {
    return hash_mix(static_cast<uint64_t>(key) ^ 0x2d358dccaa6c78a5,
                    static_cast<uint64_t>(key >> 64) ^ 0x9e3779b97f4a7c15);
  }
};

template <typename T>
SetLookup hashed_lookup(const Vector& members) {
  const std::span<const T> values = members.values<T>();
  const auto set = std::make_shared<boost::unordered_flat_set<T, KeyHash>>(values.size());
  set->insert(values.begin(), values.end());
  return [set, bytes = members.bytes_owner()](const Vector& keys) {
    return map_rows<T>(keys, [set = set.get()](T key) { return set->contains(key); });
  };
}

/// Numbers are looked up by their bits.
template <typename T>
SetLookup number_lookup(const Vector& members) {
  const std::span<const T> values = members.values<T>();
  if (values.size() <= most_compared_values) {
    return [members](const Vector& keys) {
      Vector found = constant_number<uint8_t>(0, keys.size());
      for (const T member : members.values<T>()) {
        found = either_mark(found, map_rows<T>(keys, [member](T key) { return key == member; }));
      }
      return found;
    };
  }
  if (is_float(members.physical())) return hashed_lookup<T>(members);
  const auto [first, span] = visit_integer(members.physical(), [&]<typename Own>() {
    const auto [min, max] = extremes_of(members.values<Own>().data(), members.size());
    return std::pair(static_cast<T>(min), static_cast<T>(static_cast<T>(max) - static_cast<T>(min)));
  });
  if (span >= std::min<uint64_t>(free_bitmap_bits + (bitmap_bits_per_member * values.size()), UINT32_MAX)) {
    return hashed_lookup<T>(members);
  }
  const auto bits = std::make_shared<std::vector<uint32_t>>((span / 32) + 1);
  for (const T value : values) {
    const auto offset = static_cast<T>(value - first);
    (*bits)[offset / 32] |= 1U << (offset % 32);
  }
  return [bits, first, span](const Vector& keys) {
    return map_rows<T>(keys, [words = bits->data(), first, span](T key) -> uint8_t {
      const auto offset = static_cast<T>(key - first);
      const auto bit = static_cast<uint32_t>(std::min(offset, span));
      return (words[bit / 32] >> (bit % 32)) & static_cast<uint32_t>(offset <= span);
    });
  };
}

ValueRange span_of(const Vector& members) {
  return visit_scalar(members.physical(), [&]<typename T>() -> ValueRange {
    const auto [min, max] = std::ranges::minmax_element(members.values<T>());
    return {.low = members.value(min - members.values<T>().begin()),
            .high = members.value(max - members.values<T>().begin())};
  });
}

}  // namespace

SetLookup make_set_lookup(const Type& type, const Vector& members) {
  if (type.is_bytes()) return hashed_lookup<std::string_view>(members);
  if (is_number(type.physical())) {
    return visit_width(byte_width(type.physical()), [&]<typename T>() { return number_lookup<T>(members); });
  }
  return [type, lookup = hashed_lookup<std::string_view>(serialize_rows(type, members))](const Vector& keys) {
    return lookup(serialize_rows(type, keys));
  };
}

std::optional<AcceptedRanges> set_ranges(const Vector& members, bool negated) {
  if (members.size() > most_exact_ranges) {
    if (negated) return std::nullopt;
    return AcceptedRanges{.ranges = {span_of(members)}, .exact = false};
  }
  AcceptedRanges accepted;
  Value previous;
  const SortColumn column{.values = members};
  for (const uint32_t row : sort_rows({&column, 1}, members.size())) {
    const Value member = members.value(row);
    if (negated) {
      accepted.ranges.push_back(
          {.low = std::exchange(previous, member), .high = member, .low_included = false, .high_included = false});
    } else {
      accepted.ranges.push_back({.low = member, .high = member});
    }
  }
  if (negated) accepted.ranges.push_back({.low = previous, .low_included = false});
  return accepted;
}

}  // namespace stoa
