#pragma once

#include <string>
#include <string_view>

#include "stoa/base/buffer.h"
#include "stoa/base/bytes.h"
#include "stoa/network/connection.h"

// The packets of MySQL's protocol: a 24-bit size, a sequence number and the payload.
namespace stoa::mysql {

/// The largest command. Clients learn it as @@max_allowed_packet.
inline constexpr size_t max_command_bytes = 64 << 20;

inline constexpr uint8_t utf8mb4 = 45;
inline constexpr uint16_t status_autocommit = 2;

enum class ColumnType : uint8_t {
  decimal = 0,
  int8 = 1,
  int16 = 2,
  int32 = 3,
  float32 = 4,
  float64 = 5,
  null = 6,
  timestamp = 7,
  int64 = 8,
  int24 = 9,
  date = 10,
  time = 11,
  datetime = 12,
  year = 13,

  string = 254,
};

/// Appends packets to a buffer, which must outlive it. They get their sequence numbers when they are sent.
class PacketWriter {
 public:
  explicit PacketWriter(Buffer<char>& out) : out_(out) {}

  void begin();
  void end();

  template <PlainBytes T>
  void put(T value) {
    store(out_.extend(sizeof(T)), value);
  }

  /// In 1, 3, 4 or 9 bytes.
  void put_count(uint64_t count);
  void put_bytes(std::string_view bytes) { out_.append(bytes); }

  void put_string(std::string_view text) {
    put_count(text.size());
    put_bytes(text);
  }

  void put_terminated(std::string_view text) {
    put_bytes(text);
    put('\0');
  }

 private:
  Buffer<char>& out_;
  size_t start_ = 0;
};

[[nodiscard]] uint64_t get_count(ByteReader& in);
[[nodiscard]] std::string_view get_string(ByteReader& in);

/// Up to a zero byte, or else to the end.
[[nodiscard]] std::string_view get_terminated(ByteReader& in);

/// One client's exchange of packets.
class Channel {
 public:
  explicit Channel(Connection& connection) : connection_(connection) {}

  /// Each command counts its packets from 0.
  void start_command() { sequence_ = 0; }

  /// False if the client has left. Throws if the payload is larger than `limit`, before it is read.
  [[nodiscard]] bool receive(std::string& payload, size_t limit);

  /// Sends whole packets, or keeps them for the next flush if they are few.
  void send(Buffer<char> packets);
  void flush() { flush_with({}); }

  /// Queues one packet, whose payload `fill` writes to a PacketWriter.
  template <typename Fill>
  void send_packet(const Fill& fill) {
    Buffer<char> bytes;
    PacketWriter out(bytes);
    out.begin();
    fill(out);
    out.end();
    send(std::move(bytes));
  }

  void send_ok(uint64_t affected_rows = 0);
  void send_error(const Error& error);

  /// Ends a list of columns that rows may follow.
  void send_end_of_columns();
  void send_end_of_rows();

  /// Whether a send failed, perhaps inside a packet, so that no more can follow.
  [[nodiscard]] bool is_broken() const { return is_broken_; }

  /// Whether the client takes OK packets in the place of EOF packets.
  bool deprecates_eof = false;

 private:
  [[nodiscard]] bool read(std::span<char> into) const;

  void flush_with(std::string_view more);

  Connection& connection_;
  bool is_broken_ = false;

  uint8_t sequence_ = 0;
  Buffer<char> pending_;
};

}  // namespace stoa::mysql
