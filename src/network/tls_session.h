#pragma once

#include <mutex>
#include <optional>
#include <span>
#include <string_view>

#include "stoa/network/tls.h"

struct ssl_st;

namespace stoa {

/// One end of a TLS connection. It turns bytes into other bytes, and leaves sockets and waiting to its owner.
/// Thread-safe. A failure throws network_error.
class TlsSession {
 public:
  /// With the name or address of a server, this is the client's end.
  explicit TlsSession(const TlsContextPtr& context, const std::string& server = {});

  /// Takes bytes from the peer.
  void feed(std::string_view encrypted);

  /// Moves the bytes that are due to the peer into `encrypted`, in place of what that held.
  void take_output(std::string& encrypted);

  /// Goes as far as the bytes fed so far allow. Returns whether it is done.
  [[nodiscard]] bool shake_hands();

  /// Whether decrypt() would give a size.
  [[nodiscard]] bool has_input();

  /// Fills a prefix of `into` and returns its size, which is 0 once the peer has closed. Nothing if more must be fed.
  [[nodiscard]] std::optional<size_t> decrypt(std::span<char> into);

  void encrypt(std::string_view plain);

  /// Says that no more will be sent.
  void close();

 private:
  /// For a call that gave `result` and no success: true if the peer has closed, and false if more must be fed.
  [[nodiscard]] bool has_ended(int result) const;

  std::mutex mutex_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
};

}  // namespace stoa
