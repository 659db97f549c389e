#pragma once

#include <map>

#include "stoa/base/query_control.h"
#include "stoa/base/revision.h"
#include "stoa/base/settings.h"
#include "stoa/formats/stream_reader.h"

// The packets of the native protocol that hold no block, each with its writer beside its reader. A writer begins with
// the type of the packet, and a reader after it.

namespace stoa::native {

/// The first revisions that have a feature. Both ends speak the lower of theirs.
namespace since {
inline constexpr uint64_t written_in_progress = 54420;
inline constexpr uint64_t settings_as_text = 54429;
inline constexpr uint64_t cluster_secret = 54441;
inline constexpr uint64_t tracing = 54442;
inline constexpr uint64_t distributed_depth = 54448;
inline constexpr uint64_t start_time = 54449;
inline constexpr uint64_t profile_events = 54451;
inline constexpr uint64_t parallel_replicas = 54453;
inline constexpr uint64_t events_in_insert = 54456;
inline constexpr uint64_t addendum = 54458;
inline constexpr uint64_t parameters = 54459;
inline constexpr uint64_t elapsed_in_progress = 54460;
}  // namespace since

inline constexpr uint64_t oldest_revision = 54406;
inline constexpr uint64_t own_revision = protocol_revision;

inline constexpr size_t max_hello_bytes = 64 << 10;
inline constexpr size_t max_packet_bytes = 256 << 20;
inline constexpr size_t max_settings = 10'000;

/// What a server calls itself if it takes ClientPacket::text.
inline constexpr std::string_view own_name = "Stoa";

enum class ClientPacket : uint8_t {
  hello,
  query,
  data,
  cancel,
  ping,
  /// Stoa's own, in place of the blocks of an INSERT: a string with a piece of the data in the statement's format, so
  /// that the server parses it and computes the defaults. An empty one ends the data.
  text = 100,
};

enum class ServerPacket : uint8_t {
  hello,
  data,
  exception,
  progress,
  pong,
  end_of_stream,
  profile_info,
  totals,
  extremes,
  log = 10,
  profile_events = 14,
};

struct ClientHello {
  uint64_t revision = own_revision;
  std::string database;
  std::string user;
  std::string password;

  void write(ByteWriter out) const;
  [[nodiscard]] static ClientHello read(StreamReader& in);
};

struct ServerHello {
  std::string name{own_name};
  uint64_t revision = own_revision;
  std::string time_zone;
  std::string display_name;

  void write(ByteWriter out) const;
  [[nodiscard]] static ServerHello read(StreamReader& in);
};

struct Query {
  std::string id;
  std::string sql;
  /// Without those that are unknown and that the client marks as unimportant.
  std::vector<SettingChange> settings;
  std::map<std::string, std::string, std::less<>> parameters;
  bool compressed = false;
  std::string client;
  /// How many servers the query has come through.
  uint64_t depth = 0;

  /// In own_revision.
  void write(ByteWriter out) const;
  [[nodiscard]] static Query read(StreamReader& in, uint64_t revision);
};

/// A packet has what was done since the one before.
struct Progress {
  uint64_t read_rows = 0;
  uint64_t read_bytes = 0;
  uint64_t total_rows_to_read = 0;
  uint64_t written_rows = 0;
  uint64_t written_bytes = 0;
  uint64_t elapsed_ns = 0;

  [[nodiscard]] static Progress of(const QueryControl& control);
  void write_since(const Progress& before, ByteWriter out, uint64_t revision) const;
  /// Reads a packet of own_revision.
  static void add_to(QueryControl& control, StreamReader& in);
};

struct ProfileInfo {
  uint64_t rows = 0;
  uint64_t blocks = 0;
  uint64_t bytes = 0;
  std::optional<uint64_t> rows_before_limit;

  void write(ByteWriter out) const;
  [[nodiscard]] static ProfileInfo read(StreamReader& in);
};

void write_exception(const Error& error, ByteWriter out);
[[nodiscard]] Error read_exception(StreamReader& in);

}  // namespace stoa::native
