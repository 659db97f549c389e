#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <span>

#include "stoa/cluster/config.h"

struct _zhandle;  // NOLINT(*-identifier*): the C client's own name.

namespace stoa {

class Coordinator;

/// One session with ZooKeeper. It counts as ended when its connection first breaks, and from then on every call throws
/// keeper_exception. The call that finds it broken may or may not have had its effect. Thread-safe.
class ZooKeeper {
 public:
  struct Node {
    std::string data;
    int32_t version = 0;

    /// Rises from each new node to the next.
    int64_t creation_order = 0;
    std::chrono::sys_time<std::chrono::milliseconds> created_at;
    std::chrono::sys_time<std::chrono::milliseconds> modified_at;
  };

  struct Step {
    enum class Kind : uint8_t { create, create_ephemeral, set, remove, check };
    Kind kind = Kind::check;
    std::string path;
    std::string data;

    /// -1 is any.
    int32_t version = -1;
  };

  /// With `yes`, the coordinator's subscribers hear of the next change.
  enum class Watch : uint8_t { no, yes };

  explicit ZooKeeper(Coordinator& coordinator);

  [[nodiscard]] bool is_live() const { return state_ == State::live; }

  /// Reads may lag behind what others have written, but not behind this session's last write or check.
  std::optional<Node> get(const std::string& path, Watch watch = Watch::no);

  /// Sorted. None if the node is missing.
  [[nodiscard]] std::vector<std::string> children(const std::string& path, Watch watch = Watch::no);

  /// Takes all steps or none. Returns the first that the nodes do not allow, or null.
  const Step* attempt(std::span<const Step> steps);
  bool succeeds(const Step& step) { return attempt({&step, 1}) == nullptr; }

  /// Returns the path, which is `prefix` and a number that rises among its siblings.
  [[nodiscard]] std::string create_numbered(const std::string& prefix, std::string_view data);

  /// Creates those that are missing of the node and its ancestors.
  void create_folders(const std::string& path);
  void remove_tree(const std::string& path);

 private:
  friend class Coordinator;
  enum class State : uint8_t { connecting, live, ended };

  static void on_event(_zhandle* handle, int type, int state, const char* path, void* self);

  /// Returns the code of `request`, unless it is that of a failure.
  int call(const std::string& path, const std::function<int(_zhandle*)>& request);

  Coordinator& coordinator_;
  const std::chrono::steady_clock::time_point opened_at_ = std::chrono::steady_clock::now();
  std::atomic<State> state_ = State::connecting;

  /// Given up when another session takes over, so that its ephemeral nodes go even if this object is still held.
  std::atomic<std::shared_ptr<_zhandle>> handle_;
};

/// The server's way to ZooKeeper: a session, and another when that has ended. It outlives them. Thread-safe.
class Coordinator {
 public:
  /// Is given the path of a watched node that has changed, or an empty one if a session has begun or ended.
  /// It must not block.
  using Subscriber = std::function<void(std::string_view path)>;

  class Subscription {
   public:
    Subscription(Coordinator& coordinator, Subscriber subscriber);
    ~Subscription();
    Subscription(const Subscription&) = delete;
    Subscription& operator=(const Subscription&) = delete;

   private:
    Coordinator& coordinator_;
    std::list<Subscriber>::iterator place_;
  };

  explicit Coordinator(const std::optional<ZooKeeperConfig>& config) : config_(config) {}

  /// A live one, or throws no_zookeeper. It waits only for a connection that has just been begun.
  [[nodiscard]] std::shared_ptr<ZooKeeper> session();
  [[nodiscard]] bool has_session() const;

  std::atomic<uint64_t> outstanding_requests = 0;
  std::atomic<uint64_t> requests = 0;
  std::atomic<uint64_t> failed_requests = 0;
  std::atomic<uint64_t> waited_microseconds = 0;

 private:
  friend class ZooKeeper;
  void announce(std::string_view path);

  const std::optional<ZooKeeperConfig>& config_;
  std::mutex subscribers_mutex_;
  std::condition_variable announced_;
  std::list<Subscriber> subscribers_;
  mutable std::mutex session_mutex_;
  std::shared_ptr<ZooKeeper> session_;
};

}  // namespace stoa
