#pragma once

#include "cluster/replication/nodes.h"
#include "stoa/formats/stream_reader.h"
#include "stoa/network/connection.h"

namespace stoa {

/// Each request has its kind, the table's base, the replica's name, a proof and a message. The answer is a message.
enum class PeerRequest : uint8_t {
  /// Keep a parcel, whose parts follow. Answers whether the replica is up to date.
  keep_parcel = 1,

  /// Answers with the position, the definition and the whole table as a share, and keeps that for the next kind.
  describe,

  /// The part follows the answer.
  send_part,

  /// Answers with the ids of the parcels that the replica may yet log.
  list_in_flight,
};

/// Either end of a connection between replicas. Messages and parts are checksummed.
class PeerLink final : private ByteSource {
 public:
  explicit PeerLink(std::unique_ptr<Connection> owned) : connection(*owned), owned_(std::move(owned)) {}
  explicit PeerLink(Connection& accepted) : connection(accepted) {}

  void send_message(std::string_view bytes) const;
  [[nodiscard]] std::string receive_message(size_t most_bytes = size_t{1} << 31);

  void send_answer(std::string_view bytes) const;
  void send_error(const Error& error) const;

  /// Throws the other end's error.
  [[nodiscard]] std::string receive_answer();

  void send_part(const StoredPart& part) const;

  /// Returns when it has been verified and, unless it is small, synced.
  [[nodiscard]] StoredPartPtr receive_part(Store& store, const std::function<void()>& between_pieces);

  /// That the sender knows `key`. It holds on this connection only.
  [[nodiscard]] std::string proof(std::string_view key) const;

  [[nodiscard]] bool has_unread() const { return input_.has_unread(); }

  Connection& connection;

  /// The server's first message.
  std::string challenge;

 private:
  size_t read(std::span<char> into) override { return connection.receive(into); }

  std::unique_ptr<Connection> owned_;
  StreamReader input_{static_cast<ByteSource&>(*this)};
};

}  // namespace stoa
