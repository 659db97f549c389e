#pragma once

#include <chrono>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "stoa/base/query_control.h"
#include "stoa/network/tls.h"

namespace stoa {

class TlsSession;

/// A connected socket, with blocking reads and writes that give up after a timeout without progress.
/// One thread at a time reads, and one writes; any thread may ask `peer_closed` or stop it.
class Connection {
 public:
  static constexpr std::chrono::seconds default_timeout{30};

  /// How long a client that has logged in may send nothing.
  static constexpr std::chrono::hours idle_limit{24};

  /// A socket that is connected to a server. Throws network_error.
  [[nodiscard]] static int dial(const std::string& host, uint16_t port, std::chrono::milliseconds limit);

  /// Returns when bytes come on one of them, or after `limit`.
  static void await_any(std::span<const Connection* const> connections, std::chrono::milliseconds limit);

  /// Takes over the socket. `peer` is a literal, for error messages.
  explicit Connection(int socket, std::string_view peer = "the client");
  ~Connection();
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  /// Shakes hands, after which all is encrypted. With the name or address of a server, this end is the client.
  /// Throws Error. Requires: no other thread reads or writes.
  void start_tls(const TlsContextPtr& context, const std::string& server = {});

  [[nodiscard]] bool is_secure() const { return tls_ != nullptr; }

  void set_timeout(std::chrono::seconds timeout);

  /// Whether input, or its end, comes within `limit`, which the timeout does not shorten: this is how to be idle.
  [[nodiscard]] bool await_input(std::chrono::milliseconds limit) const;

  /// The bytes that were sent and received since the last call.
  [[nodiscard]] uint64_t take_traffic() const { return traffic_.exchange(0); }

  /// Whether a short send() would return at once.
  [[nodiscard]] bool can_send() const;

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

  /// The peer's IP address. Empty if it is not known.
  [[nodiscard]] const std::string& peer_address() const { return peer_address_; }

  /// Has check_welcome() throw, as the port has `limit` connections already.
  void turn_away(size_t limit) { passed_limit_ = limit; }

  /// For a protocol to call where it can answer with an error.
  void check_welcome() const;

  /// The control of the connection's next statement, which is cancelled when the peer leaves or the server stops.
  [[nodiscard]] std::shared_ptr<QueryControl> start_query();

  /// Cancels the running statement and any later one, and ends a wait for input. A response can still be sent.
  void stop();

  /// Fails every read and write from now on.
  void sever() const;

 private:
  [[noreturn]] void fail(std::string_view action) const;

  // These see the bytes as they are on the wire.
  [[nodiscard]] size_t receive_raw(std::span<char> into) const;
  void send_raw(std::initializer_list<std::string_view> pieces) const;

  /// Waits for bytes from the peer, and gives them to `tls_`. False if it has closed.
  [[nodiscard]] bool feed_tls() const;
  void flush_tls() const;

  int socket_;
  mutable std::atomic<uint64_t> traffic_ = 0;
  std::string_view peer_;
  std::chrono::seconds timeout_{};
  bool is_loopback_;
  std::string peer_address_;
  std::unique_ptr<TlsSession> tls_;
  mutable std::string encrypted_;  // The writer's.
  std::mutex mutex_;
  std::weak_ptr<QueryControl> query_;
  bool stopped_ = false;
  size_t passed_limit_ = 0;
};

/// Whether the name stands for an address of this machine.
[[nodiscard]] bool is_own_host(const std::string& host);

/// What the server calls itself to clients.
[[nodiscard]] const std::string& host_name();

}  // namespace stoa
