#pragma once

#include <optional>

#include "stoa/formats/native_block.h"
#include "stoa/network/connection.h"
#include "stoa/network/frames.h"
#include "stoa/network/native_packets.h"

namespace stoa::native {

/// Either end of a connection of the native protocol.
class Channel final : private ByteSource {
 public:
  /// For one read or write, once the ends have greeted each other.
  static constexpr std::chrono::seconds timeout{300};

  explicit Channel(Connection& connection) : connection(connection) {}

  /// Whether a packet, or the end of the connection, comes within `limit`.
  [[nodiscard]] bool await_packet(std::chrono::milliseconds limit) const {
    return input.has_unread() || connection.await_input(limit);
  }

  /// Begins the next packet.
  template <typename Packet>
  [[nodiscard]] Packet receive_type(size_t max_bytes = max_packet_bytes) {
    input.begin("A packet", max_bytes);
    return input.get<Packet>();
  }

  /// What follows the table's name in a packet with a block.
  [[nodiscard]] NativeBlock receive_block() { return NativeBlock::receive(codec ? unpacked_ : input, revision); }

  /// A whole packet with a block. Thread-safe.
  template <typename Packet>
  [[nodiscard]] Buffer<char> block_packet(Packet type, const Schema& schema, const Batch& batch = {},
                                          const TextOptions& text = {}, NativeForm form = {}) const {
    return encode(static_cast<char>(type), schema, batch, text, form);
  }

  Connection& connection;
  StreamReader input{static_cast<ByteSource&>(*this)};
  uint64_t revision = own_revision;

  /// Whether the blocks of the current query are compressed, and how this end does it.
  std::optional<FrameCodec> codec;

 private:
  size_t read(std::span<char> into) override { return connection.receive(into); }
  [[nodiscard]] Buffer<char> encode(char type, const Schema& schema, const Batch& batch, const TextOptions& text,
                                    NativeForm form) const;

  FrameSource frames_{input};
  StreamReader unpacked_{frames_};
};

[[nodiscard]] inline std::string_view view_of(const Buffer<char>& bytes) { return {bytes.data(), bytes.size()}; }

template <typename Packet>
[[nodiscard]] Error unexpected(Packet type) {
  return {ErrorCode::network_error, "A packet of type {} is not expected here", static_cast<int>(type)};
}

}  // namespace stoa::native
