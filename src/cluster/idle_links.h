#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace stoa {

/// Connections that are kept for their next use, by what they are connected to. Thread-safe.
template <typename Link>
class IdleLinks {
 public:
  /// Null if there is none that is still open.
  [[nodiscard]] std::unique_ptr<Link> take(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    while (auto node = links_.extract(key)) {
      if (!node.mapped()->connection.peer_closed()) return std::move(node.mapped());
    }
    return nullptr;
  }

  void keep(const std::string& key, std::unique_ptr<Link> link) {
    constexpr size_t most_for_each = 16;
    constexpr size_t most = 512;
    const std::scoped_lock lock(mutex_);
    if (links_.size() == most) links_.erase(links_.begin());
    if (links_.count(key) < most_for_each) links_.emplace(key, std::move(link));
  }

 private:
  std::mutex mutex_;
  std::multimap<std::string, std::unique_ptr<Link>> links_;
};

}  // namespace stoa
