#pragma once

#include <vector>

#include "stoa/columns/string_table.h"

namespace stoa {

/// Copies of distinct strings, numbered from 0 in order of arrival.
class NumberedStrings {
 public:
  [[nodiscard]] size_t size() const { return table_.size(); }
  [[nodiscard]] std::string_view operator[](size_t number) const { return table_.strings()[number]; }
  [[nodiscard]] bool contains(std::string_view text) const { return table_.find(text, hash_bytes(text)).has_value(); }

  void reserve(size_t more) { table_.reserve(more); }

  /// Calls `prepare()` before it adds a new string. If that throws, the string is not added.
  template <typename Prepare>
  uint32_t number_of(std::string_view text, const Prepare& prepare) {
    const uint64_t hash = hash_bytes(text);
    if (const std::optional<uint32_t> known = table_.find(text, hash)) return *known;
    prepare();
    table_.reserve(1);
    return table_.insert(text, hash, [this](std::string_view given) { return copy_of(given); });
  }

 private:
  std::string_view copy_of(std::string_view text) {
    if (blocks_.empty() || blocks_.back().size() + text.size() > blocks_.back().capacity()) {
      const size_t before = blocks_.empty() ? 32 : blocks_.back().capacity();
      blocks_.emplace_back().reserve(std::max(2 * before, text.size()));
    }
    const char* start = blocks_.back().end();
    blocks_.back().append(text);
    return {start, text.size()};
  }

  StringTable table_;
  std::vector<Buffer<char>> blocks_;  ///< None grows, so the bytes never move.
};

}  // namespace stoa
