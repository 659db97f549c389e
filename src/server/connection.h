#pragma once

#include <chrono>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>

#include "stoa/base/query_control.h"

namespace stoa {

/// An accepted socket, with blocking reads and writes that give up after `timeout` without progress.
/// One thread at a time reads or writes; any thread may ask `peer_closed` or stop it.
class Connection {
 public:
  static constexpr std::chrono::seconds timeout{30};

  /// Takes over the socket.
  explicit Connection(int socket);
  ~Connection();
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  /// Fills a prefix of `into` and returns its size, which is 0 once the peer has closed. Throws Error.
  [[nodiscard]] size_t receive(std::span<char> into) const;

  /// Sends up to four pieces without joining them first. Throws Error.
  void send(std::initializer_list<std::string_view> pieces) const;

  /// Says that no more will be sent, and drops a bounded amount of input. Closing with unread input would reset
  /// the connection, and the peer could lose the last response.
  void linger() const;

  [[nodiscard]] bool peer_closed() const;

  /// Whether the peer came to a loopback address.
  [[nodiscard]] bool is_loopback() const { return is_loopback_; }

  /// The control of the connection's next statement, which is cancelled when the peer leaves or the server stops.
  [[nodiscard]] std::shared_ptr<QueryControl> start_query();

  /// Cancels the running statement and any later one, and ends a wait for input. A response can still be sent.
  void stop();

  /// Fails every read and write from now on.
  void sever() const;

 private:
  int socket_;
  bool is_loopback_;
  std::mutex mutex_;
  std::weak_ptr<QueryControl> query_;
  bool stopped_ = false;
};

}  // namespace stoa
