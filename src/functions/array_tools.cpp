#include "functions/array_tools.h"

#include "stoa/columns/order_key.h"
#include "stoa/columns/string_table.h"

namespace stoa {
namespace {

// These give the number of ids.

size_t number_strings(std::span<const std::string_view> strings, std::span<uint32_t> ids) {
  StringTable table;
  std::ranges::transform(strings, ids.begin(), [&](std::string_view key) {
    const uint64_t hash = hash_bytes(key);
    if (const std::optional<uint32_t> known = table.find(key, hash)) return *known;
    table.reserve(1);
    return table.insert(key, hash, std::identity());
  });
  return table.size();
}

/// A word's id is its distance from the lowest if all lie close together, and else the place of its first copy.
template <typename T>
size_t number_words(std::span<const T> words, std::span<uint32_t> ids) {
  const auto [min, max] = extremes_of(words.data(), words.size());
  if (static_cast<T>(max - min) < 2 * words.size()) {
    std::ranges::transform(words, ids.begin(), [min](T word) { return static_cast<uint32_t>(word - min); });
    return size_t{static_cast<T>(max - min)} + 1;
  }
  constexpr uint32_t vacant = UINT32_MAX;
  Buffer<uint32_t> firsts(std::bit_ceil(2 * words.size()), vacant);
  const size_t mask = firsts.size() - 1;
  for (uint32_t i = 0; i < words.size(); ++i) {
    size_t slot = (hash_word(words[i]) >> 32) & mask;
    while (firsts[slot] != vacant && words[firsts[slot]] != words[i]) slot = (slot + 1) & mask;
    ids[i] = firsts[slot] = std::min(firsts[slot], i);
  }
  return words.size();
}

}  // namespace

ValueIds::ValueIds(const Type& type, const Vector& values) : ids(values.size()) {
  const Vector flat = values.flatten();
  if (flat.physical() == Physical::string) {
    count = number_strings(flat.values<std::string_view>(), ids);
  } else if (is_number(flat.physical()) && byte_width(flat.physical()) <= sizeof(uint64_t)) {
    visit_width(byte_width(flat.physical()), [&]<typename T>() {
      if constexpr (sizeof(T) <= sizeof(uint64_t)) count = number_words<T>(flat.values<T>(), ids);
    });
  } else {
    count = number_strings(serialize_rows(type, flat).values<std::string_view>(), ids);
  }
  if (const uint8_t* nulls = flat.nulls()) {
    const auto null_id = static_cast<uint32_t>(count++);
    for (size_t i = 0; i < ids.size(); ++i) ids[i] = nulls[i] != 0 ? null_id : ids[i];
  }
}

Type lookup_type(const Type& element, const Type& needle) {
  const bool nullable = element.nullable() || needle.nullable();
  if (element.is_number() && needle.is_number() && element.is_float() != needle.is_float())
    return Type(TypeId::float64).with_nullable(nullable);
  const auto is_whole = [](const Type& type) { return type.is_integer() || type.is_enum(); };
  if (is_whole(element) && is_whole(needle) &&
      (element.is_enum() != needle.is_enum() || is_signed(element.physical()) != is_signed(needle.physical()))) {
    const bool is_wide = std::max(byte_width(element.physical()), byte_width(needle.physical())) >= sizeof(uint64_t);
    if (is_wide || element.is_enum() || needle.is_enum()) {
      return Type(is_wide ? TypeId::int128 : TypeId::int64).with_nullable(nullable);
    }
  }
  return common_type(std::array{element, needle});
}

}  // namespace stoa
