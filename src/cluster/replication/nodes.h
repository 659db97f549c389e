#pragma once

#include "stoa/cluster/zookeeper.h"
#include "stoa/storage/store.h"

// What a replicated table keeps in ZooKeeper. docs/storage-format.md describes it.
namespace stoa {

/// The data of the node at the table's path.
struct TableRoot {
  /// Names the folder under the path that has all else. A table that is founded anew gets another.
  std::string incarnation;

  /// The replicas prove to each other that they know it.
  std::string secret;

  [[nodiscard]] std::string encode() const { return fmt::format("stoa {} {}", incarnation, secret); }

  /// Nothing if the node is not of Stoa's making.
  [[nodiscard]] static std::optional<TableRoot> decode(std::string_view text);
};

/// The nodes of one incarnation of a table.
struct TableNodes {
  std::string base;

  [[nodiscard]] std::string log() const { return base + "/log"; }
  [[nodiscard]] std::string entry(uint64_t index) const { return fmt::format("{}/{:020}", log(), index); }
  [[nodiscard]] std::string replicas() const { return base + "/replicas"; }
  [[nodiscard]] std::string replica(const std::string& name) const { return replicas() + '/' + name; }
  [[nodiscard]] std::string definitions() const { return base + "/definitions"; }
  [[nodiscard]] std::string actives() const { return base + "/active"; }
  [[nodiscard]] std::string active(const std::string& epoch) const { return actives() + '/' + epoch; }
  [[nodiscard]] std::string turn() const { return base + "/turn"; }

  /// Is there from when a replica joins until it has its first copy.
  [[nodiscard]] std::string lack(const std::string& name) const { return replica(name) + "/empty"; }

  /// Says that the parcel was logged, for a replica that has shares of unreplicated tables waiting on it.
  [[nodiscard]] std::string receipt(const std::string& name, const std::string& parcel) const {
    return replica(name) + '/' + parcel;
  }
};

/// A replica that is running.
struct Peer {
  /// Names its node, and is new for each session. It can add to the log only while that node is there.
  std::string epoch;
  std::string name;
  std::string host;
  uint16_t port = 0;
  bool is_secure = false;

  /// The one with the lowest leads.
  int64_t seniority = 0;

  [[nodiscard]] std::string encode() const;
  [[nodiscard]] static std::vector<Peer> read_all(ZooKeeper& keeper, const TableNodes& nodes, ZooKeeper::Watch watch);
};

/// One transaction. The same bytes go into the log of each of its tables. An empty node only holds a place.
struct LogEntry {
  struct Share {
    std::string base;
    uint64_t index = 0;

    /// The epoch of its origin, a dash, and a number.
    std::string parcel;
  };

  std::string origin;

  /// The origin's unreplicated tables then have parcels with the id of the first share.
  bool has_local_shares = false;
  std::vector<Share> shares;

  [[nodiscard]] std::string encode() const;
  [[nodiscard]] static LogEntry decode(std::string_view bytes);
};

/// What a replica keeps of all this in its own store, as a note that changes in one commit with its parts.
struct Standing {
  std::string incarnation;

  /// Is also in the replica's node, until another server takes the name over.
  std::string token;

  /// Whether ZooKeeper has been seen to agree.
  bool is_confirmed = false;

  /// The last entry that was applied. Absent until a replica that has joined has its first copy.
  std::optional<uint64_t> position;

  /// Empty for a table that has never met ZooKeeper.
  [[nodiscard]] static Standing of(const Snapshot& state, TableId table);
  [[nodiscard]] NoteOf note(TableId table) const;
  bool operator==(const Standing&) const = default;
};

}  // namespace stoa
