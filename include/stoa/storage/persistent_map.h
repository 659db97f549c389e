#pragma once

#include <atomic>
#include <memory>
#include <utility>

#include "stoa/columns/hash.h"

namespace stoa {

/// An ordered map that is copied in constant time. A change takes logarithmic time and leaves all copies as they
/// were, so they may be read by other threads meanwhile. It is a treap whose nodes are immutable and shared.
template <typename Key, typename Mapped>
class PersistentMap {
 public:
  [[nodiscard]] bool empty() const { return root_ == nullptr; }
  [[nodiscard]] size_t size() const { return size_of(root_); }

  /// Null if there is none. Lasts until this copy changes.
  [[nodiscard]] const Mapped* find(const Key& key) const {
    for (const Node* node = root_.get(); node != nullptr; node = (key < node->key ? node->left : node->right).get()) {
      if (node->key == key) return &node->value;
    }
    return nullptr;
  }

  /// Calls `visit(key, value)` in the order of the keys.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    walk(root_.get(), visit);
  }

  void set(const Key& key, Mapped value) {
    if (find(key) != nullptr) {
      root_ = replaced(*root_, key, value);
      return;
    }
    const auto [below, above] = split(root_, [&](const Key& other) { return other < key; });
    const auto node = std::make_shared<const Node>(key, std::move(value), next_priority(), nullptr, nullptr);
    root_ = join(join(below, node), above);
  }

  /// Removes the entries from `first` to `last`, both included, and returns them.
  PersistentMap extract(const Key& first, const Key& last) {
    const auto [below, rest] = split(root_, [&](const Key& key) { return key < first; });
    auto [inside, above] = split(rest, [&](const Key& key) { return !(last < key); });
    root_ = join(below, above);
    PersistentMap removed;
    removed.root_ = std::move(inside);
    return removed;
  }

  void erase(const Key& key) { extract(key, key); }

 private:
  struct Node;
  using Link = std::shared_ptr<const Node>;

  struct Node {
    Node(Key own_key, Mapped own_value, uint64_t own_priority, Link below, Link above)
        : key(std::move(own_key)),
          value(std::move(own_value)),
          priority(own_priority),
          left(std::move(below)),
          right(std::move(above)) {}

    Key key;
    Mapped value;
    uint64_t priority;
    Link left;
    Link right;
    size_t size = size_of(left) + 1 + size_of(right);
  };

  static size_t size_of(const Link& node) { return node ? node->size : 0; }

  static uint64_t next_priority() {
    static std::atomic<uint64_t> counter = 0;
    return hash_word(counter.fetch_add(1, std::memory_order_relaxed));
  }

  static Link with_children(const Link& node, Link left, Link right) {
    if (left == node->left && right == node->right) return node;
    return std::make_shared<const Node>(node->key, node->value, node->priority, std::move(left), std::move(right));
  }

  static Link replaced(const Node& node, const Key& key, const Mapped& value) {
    return std::make_shared<const Node>(node.key, node.key == key ? value : node.value, node.priority,
                                        key < node.key ? replaced(*node.left, key, value) : node.left,
                                        node.key < key ? replaced(*node.right, key, value) : node.right);
  }

  template <typename IsBelow>
  static std::pair<Link, Link> split(const Link& node, const IsBelow& is_below) {
    if (!node) return {};
    if (is_below(node->key)) {
      auto [below, above] = split(node->right, is_below);
      return {with_children(node, node->left, std::move(below)), std::move(above)};
    }
    auto [below, above] = split(node->left, is_below);
    return {std::move(below), with_children(node, std::move(above), node->right)};
  }

  static Link join(const Link& below, const Link& above) {
    if (!below || !above) return below ? below : above;
    return below->priority > above->priority ? with_children(below, below->left, join(below->right, above))
                                             : with_children(above, join(below, above->left), above->right);
  }

  template <typename Visit>
  static void walk(const Node* node, const Visit& visit) {
    if (node == nullptr) return;
    walk(node->left.get(), visit);
    visit(node->key, node->value);
    walk(node->right.get(), visit);
  }

  Link root_;
};

}  // namespace stoa
