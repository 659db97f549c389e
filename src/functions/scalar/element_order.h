#pragma once

#include <algorithm>
#include <vector>

#include "stoa/columns/order_key.h"
#include "stoa/columns/sort.h"

namespace stoa {

/// Compares the rows of one vector as compare_rows() does, with their type looked at once.
class ElementOrder {
 public:
  ElementOrder(const Vector& values, SortOrder order) : order_(order) { add_member(values.flatten_deep()); }

  /// Returns `visitor(is_before)`, where `is_before(i, j)` says whether row i sorts before row j.
  template <typename Visitor>
  decltype(auto) visit(const Visitor& visitor) const {
    if (members_.size() == 1 && !members_[0].words.empty()) {
      return visitor([words = members_[0].words.data()](size_t i, size_t j) { return words[i] < words[j]; });
    }
    return visitor([this](size_t i, size_t j) { return is_before(i, j); });
  }

 private:
  /// A value, or a member of a tuple. Of the faster forms it has one or none.
  struct Member {
    Vector values;
    Buffer<uint64_t> words;  ///< That rise in the wanted order.
    std::span<const std::string_view> strings;
  };

  void add_member(const Vector& values) {
    if (values.physical() == Physical::tuple) {
      for (const Vector& member : values.children()) add_member(member);
      return;
    }
    Member& member = members_.emplace_back(values);
    if (values.physical() == Physical::array || values.nulls() != nullptr) return;
    visit_scalar(values.physical(), [&]<typename T>() {
      if constexpr (std::is_same_v<T, std::string_view>) {
        member.strings = values.values<T>();
      } else if constexpr (sizeof(T) <= sizeof(uint64_t)) {
        const uint64_t flip = order_.descending ? UINT64_MAX : 0;
        const uint64_t of_nan = order_.nulls_first ? 0 : UINT64_MAX;
        member.words.resize(values.size());
        std::ranges::transform(values.values<T>(), member.words.begin(),
                               [=](T number) { return is_nan(number) ? of_nan : order_key(number) ^ flip; });
      }
    });
  }

  [[nodiscard]] bool is_before(size_t i, size_t j) const {
    for (const Member& member : members_) {
      if (!member.words.empty()) {
        if (member.words[i] != member.words[j]) return member.words[i] < member.words[j];
      } else if (!member.strings.empty()) {
        if (const int order = member.strings[i].compare(member.strings[j])) return (order < 0) != order_.descending;
      } else if (const int order = compare_rows(member.values, i, member.values, j, order_)) {
        return order < 0;
      }
    }
    return false;
  }

  SortOrder order_;
  std::vector<Member> members_;
};

}  // namespace stoa
