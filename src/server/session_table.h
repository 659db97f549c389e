#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "stoa/engine/engine.h"

namespace stoa {

struct SessionOptions {
  UserId user = 0;
  std::string id;  ///< Empty for a session that ends with its request.
  std::chrono::seconds timeout{60};
  bool must_exist = false;
  bool close = false;  ///< Ends the session after this use.
};

/// The sessions that outlast a request, by user and id. One that has been idle past its timeout goes at the next
/// look-up. Thread-safe.
class SessionTable {
 public:
  static constexpr size_t max_sessions = 250'000;

  explicit SessionTable(Engine& engine) : engine_(engine) {}

  [[nodiscard]] Engine& engine() const { return engine_; }

  /// Calls `work` with the session, opened if need be. Throws Error if another request is using it.
  void use(const SessionOptions& options, const std::function<void(Session&)>& work);

 private:
  using Clock = std::chrono::steady_clock;
  using Deadlines = std::multimap<Clock::time_point, std::string>;

  struct Entry {
    std::unique_ptr<Session> session;  // Null while in use, when `deadline` is not valid either.
    Deadlines::iterator deadline;
  };

  [[nodiscard]] std::unique_ptr<Session> take(const SessionOptions& options);
  void give_back(const SessionOptions& options, std::unique_ptr<Session> session);

  Engine& engine_;
  std::mutex mutex_;
  std::unordered_map<std::string, Entry> entries_;
  Deadlines deadlines_;
};

}  // namespace stoa
