#include "functions/text_search.h"

#include <utf8proc.h>

#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "functions/text_search.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace stoa::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Compares whole only where the needle's first, middle and last bytes are right.
size_t find_with_lanes(std::string_view text, std::string_view needle) {
  const hn::CappedTag<uint8_t, 64> tag;
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  const size_t last = needle.size() - 1;
  const size_t lanes = hn::Lanes(tag);
  const auto wanted = [&](size_t i) HWY_ATTR { return hn::Set(tag, static_cast<uint8_t>(needle[i])); };
  const auto first_byte = wanted(0);
  const auto middle_byte = wanted(last / 2);
  const auto last_byte = wanted(last);
  const auto agrees = [&](const uint8_t* from) HWY_ATTR {
    return hn::And(hn::And(hn::Eq(hn::LoadU(tag, from), first_byte), hn::Eq(hn::LoadU(tag, from + last), last_byte)),
                   hn::Eq(hn::LoadU(tag, from + (last / 2)), middle_byte));
  };
  size_t at = 0;
  for (size_t wasted = 0; at + last + lanes <= text.size() && wasted <= 8 * at + 1024; at += lanes) {
    while (at + last + (3 * lanes) <= text.size() &&
           hn::AllFalse(tag, hn::Or(agrees(bytes + at), agrees(bytes + at + lanes)))) {
      at += 2 * lanes;
    }
    uint64_t candidates = 0;
    hn::StoreMaskBits(tag, agrees(bytes + at), reinterpret_cast<uint8_t*>(&candidates));
    for (; candidates != 0; candidates &= candidates - 1, wasted += needle.size()) {
      const size_t start = at + std::countr_zero(candidates);
      if (std::memcmp(bytes + start, needle.data(), needle.size()) == 0) return start;
    }
  }
  if (at + last + lanes > text.size()) return text.find(needle, at);
  // Text that defeats the filter, for which memmem stays linear.
  const void* found = memmem(bytes + at, text.size() - at, needle.data(), needle.size());
  return found == nullptr ? std::string_view::npos : static_cast<const uint8_t*>(found) - bytes;
}

}  // namespace stoa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stoa {

HWY_EXPORT(find_with_lanes);

size_t find_text(std::string_view text, std::string_view needle) {
  if (needle.size() <= 1 || text.size() < needle.size()) return text.find(needle);
  return HWY_DYNAMIC_DISPATCH(find_with_lanes)(text, needle);
}

Buffer<uint8_t> flag_containing(const Vector& strings, std::string_view needle) {
  const std::span<const std::string_view> texts = strings.values<std::string_view>();
  Buffer<uint8_t> flags(texts.size(), static_cast<uint8_t>(needle.empty()));
  for (size_t row = 0, end = 0; !needle.empty() && row < texts.size(); row = end) {
    for (end = row + 1; end < texts.size() && texts[end].begin() == texts[end - 1].end();) ++end;
    while (row < end) {
      const size_t found = find_text({texts[row].begin(), texts[end - 1].end()}, needle);
      if (found == std::string_view::npos) break;
      const char* match = texts[row].begin() + found;
      while (texts[row].end() <= match) ++row;
      // A match that runs on into the next string is none, and no later one in this string can be.
      flags[row] = static_cast<uint8_t>(match + needle.size() <= texts[row].end());
      ++row;
    }
  }
  return flags;
}

size_t count_characters(std::string_view utf8) noexcept {
  return utf8.size() - std::ranges::count_if(utf8, is_utf8_continuation);
}

size_t character_bytes(std::string_view utf8, size_t count) {
  return std::ranges::find_if(utf8, [&](char byte) { return !is_utf8_continuation(byte) && count-- == 0; }) -
         utf8.begin();
}

void append_in_case(std::string_view utf8, bool upper, Buffer<char>& out) {
  while (!utf8.empty()) {
    int32_t code = 0;
    const ptrdiff_t size = utf8proc_iterate(reinterpret_cast<const uint8_t*>(utf8.data()), std::ssize(utf8), &code);
    std::array<uint8_t, 4> encoded = {static_cast<uint8_t>(utf8[0])};
    const ptrdiff_t written =
        size <= 0 ? 1 : utf8proc_encode_char(upper ? utf8proc_toupper(code) : utf8proc_tolower(code), encoded.data());
    std::copy_n(encoded.begin(), written, out.extend(written));
    utf8.remove_prefix(std::max<ptrdiff_t>(size, 1));
  }
}

}  // namespace stoa
#endif
