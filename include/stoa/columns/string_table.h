#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "stoa/columns/hash.h"

namespace stoa {

/// Copies of strings, which never move.
class StringPages {
 public:
  [[nodiscard]] std::string_view keep(std::string_view text) {
    if (pages_.empty() || pages_.back().capacity() - pages_.back().size() < text.size()) add_page(text.size());
    pages_.back().append(text);
    return {pages_.back().end() - text.size(), text.size()};
  }

 private:
  void add_page(size_t least_bytes);

  std::vector<Buffer<char>> pages_;
};

/// Numbers distinct strings from 0, in order of arrival. It keeps views, not bytes.
class StringTable {
 public:
  StringTable() : slots_(16, 0) {}

  [[nodiscard]] size_t size() const { return strings_.size(); }
  [[nodiscard]] std::span<const std::string_view> strings() const { return strings_; }

  /// Makes room for `more` strings, which insert() requires.
  void reserve(size_t more);

  /// Gets ready to look up strings that have these hashes.
  void prefetch(std::span<const uint64_t> hashes) const;

  /// `hash` is the hash_bytes() of `text`.
  [[nodiscard]] std::optional<uint32_t> find(std::string_view text, uint64_t hash) const {
    const uint64_t slot = slots_[slot_for(text, hash)];
    return slot == 0 ? std::nullopt : std::optional(static_cast<uint32_t>(slot) - 1);
  }

  /// The number of `text`, whose hash_bytes() is `hash`. Of a new string, the view that `keep(text)` gives is kept.
  template <typename Keep>
  uint32_t insert(std::string_view text, uint64_t hash, const Keep& keep) {
    uint64_t& slot = slots_[slot_for(text, hash)];
    if (slot == 0) {
      strings_.push_back(keep(text));
      slot = (hash >> 32 << 32) | strings_.size();
    }
    return static_cast<uint32_t>(slot) - 1;
  }

 private:
  /// The slot that has `text`, or else the free one where it belongs.
  [[nodiscard]] size_t slot_for(std::string_view text, uint64_t hash) const {
    for (size_t at = first_slot(hash);; at = (at + 1) & (slots_.size() - 1)) {
      const uint64_t slot = slots_[at];
      if (slot == 0 || ((slot ^ hash) >> 32 == 0 && strings_[static_cast<uint32_t>(slot) - 1] == text)) return at;
    }
  }

  [[nodiscard]] size_t first_slot(uint64_t hash) const { return (hash >> 32) & (slots_.size() - 1); }

  /// The high half of a hash above the string's number plus one; 0 if free.
  Buffer<uint64_t> slots_;
  Buffer<std::string_view> strings_;
};

}  // namespace stoa
