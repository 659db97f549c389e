#pragma once

#include <future>
#include <set>
#include <unordered_map>

#include "cluster/idle_links.h"
#include "cluster/replication/peer_link.h"
#include "stoa/cluster/replication.h"

namespace stoa {

class Replica;
using ReplicaPtr = std::shared_ptr<Replica>;

/// What the replicas of one server have in common.
struct ReplicaHost {
  Catalog& catalog;
  const ClusterConfig& config;
  Coordinator& coordinator;

  /// The replica on this server of the table with that base, by its name if one is given; or null.
  std::function<ReplicaPtr(const std::string& base, const std::string& name)> find;

  /// A replica has come to lead, or has another definition.
  std::function<void(TableId)> on_change;

  /// A replica has something for repair() to do.
  std::function<void()> on_need;

  IdleLinks<PeerLink> links;
  std::atomic<uint64_t> traffic = 0;
  std::atomic<bool> is_stopping = false;

  /// Sleeps a moment. Throws if the server or the statement, which may be null, is to stop.
  void pause(QueryControl* control) const;
  void check_running() const;
};

/// A replica's place among the others, for as long as one session lasts.
struct Membership {
  std::shared_ptr<ZooKeeper> keeper;
  TableNodes nodes;
  std::string name;
  std::string epoch;

  /// For proofs to peers.
  std::string key;

  /// Every step that writes for the replica goes with this one.
  [[nodiscard]] ZooKeeper::Step check_active() const { return {ZooKeeper::Step::Kind::check, nodes.active(epoch)}; }

  /// For when that step is refused.
  [[nodiscard]] static Error ended() { return {ErrorCode::table_is_read_only, "The replica is no longer active"}; }

  /// Throws unless the replica is active. Reads of ZooKeeper after it are current.
  void require_active() const {
    if (!keeper->succeeds(check_active())) throw ended();
  }
};

using MembershipPtr = std::shared_ptr<const Membership>;

/// A request to another replica. Its connection is used again if finish() is reached.
class PeerCall {
 public:
  PeerCall(ReplicaHost& host, const Membership& membership, const Peer& peer);
  ~PeerCall();
  PeerCall(const PeerCall&) = delete;
  PeerCall& operator=(const PeerCall&) = delete;

  void send(PeerRequest kind, std::string_view message) const;
  [[nodiscard]] std::string ask(PeerRequest kind, std::string_view message = {}) const;
  [[nodiscard]] PeerLink& link() const { return *link_; }
  void finish() { is_finished_ = true; }

 private:
  ReplicaHost& host_;
  const Membership& membership_;
  const Peer& peer_;
  std::string address_;
  std::unique_ptr<PeerLink> link_;
  bool is_finished_ = false;
};

/// One replicated table on this server. Thread-safe.
class Replica {
 public:
  enum class Progress : uint8_t {
    current,
    held,    ///< It is current, and the next place in the log is taken by a change.
    behind,  ///< It lacks the parcel of the next entry, and must copy from a peer.
  };

  Replica(ReplicaHost& host, TableId table, ReplicaName written)
      : host_(host), store_(host.catalog.store()), table_(table), written_(std::move(written)) {}

  [[nodiscard]] TableId table() const { return table_; }

  /// With the macros expanded.
  [[nodiscard]] static ReplicaName full_name_of(const ReplicaName& written, const ClusterConfig& config);

  // membership.cpp

  /// Throws unless a table could take this name now. Returns whether the path is that of a table already.
  static bool check_vacancy(const Table& table, bool has_rows, ReplicaHost& host);

  /// Null unless it has one whose session is live.
  [[nodiscard]] MembershipPtr membership() const;

  /// Enrols or becomes active if need be. Throws table_is_read_only, with the cause.
  MembershipPtr require_membership();

  /// Gives `lost` up, so that the next is made afresh.
  void abandon(const MembershipPtr& lost);

  /// Ends its activity for good. With `unregisters`, the others forget it too.
  void retire(bool unregisters);
  void restore();
  bool drop_other(const std::string& name);

  /// Lets a replica that is created with this definition join.
  static void record_definition(const Table& table, const Membership& membership);

  // following.cpp

  /// Reads who is active and who has the turn, and watches both.
  void look_around(const Membership& membership);

  /// The other active replicas, as last seen.
  [[nodiscard]] std::vector<Peer> peers() const;
  [[nodiscard]] bool leads() const;
  [[nodiscard]] bool is_changed_elsewhere() const;
  void set_own_turn(bool has_turn);

  /// Applies the entries of the log up to `until`, as far as it can.
  Progress follow(const Membership& membership, uint64_t until = UINT64_MAX);

  /// Returns false if the parcel is missing.
  bool apply(const LogEntry& entry, const Membership& membership);

  /// Waits for repair() if it is behind, and then throws table_is_read_only if that takes longer than `patience`.
  Progress await_current(const Membership& membership, QueryControl* control,
                         std::chrono::seconds patience = usual_patience);

  /// Takes the parcels with this id out of the unreplicated tables, and applies them if `was_logged`.
  void settle_local_shares(const std::string& parcel, bool was_logged);
  [[nodiscard]] bool is_behind() const { return is_behind_; }
  [[nodiscard]] ReplicaStatus status();
  void set_problem(std::string problem);

  // repair.cpp

  /// Copies from a peer if it is behind, replaces damaged parts, and now and then tidies up. For one thread at a time.
  void repair();
  [[nodiscard]] bool needs_repair() const;
  void suspect();

  /// Whether parcels go to the peer even if no quorum needs it: it has not failed since it last answered.
  [[nodiscard]] bool trusts(const Peer& peer) const;
  void distrust(const Peer& peer);

  /// While an id is in flight, its parcel is not taken for one that will never be logged.
  [[nodiscard]] std::string begin_flight(const Membership& membership);
  void end_flight(const std::string& parcel);
  [[nodiscard]] std::string list_in_flight() const;

  /// Held for each try to add an entry, so that this server's own writers do not compete for a place in the log.
  std::mutex appending_mutex;

 private:
  static constexpr std::chrono::seconds usual_patience{10};

  /// With the macros expanded, or as written if that fails.
  [[nodiscard]] std::string logged_path() const;

  [[nodiscard]] TablePtr definition() const;
  [[nodiscard]] MembershipPtr activate(std::shared_ptr<ZooKeeper> keeper);
  [[nodiscard]] TableRoot enrol(ZooKeeper& keeper, const ReplicaName& name);

  /// For one that has no copy yet: ends its activity if nobody is left to copy from, so that it enrols anew.
  void give_up_if_orphaned(const MembershipPtr& membership);
  void found(ZooKeeper& keeper, const ReplicaName& name, const std::optional<ZooKeeper::Node>& old_root);
  void set_standing(const Standing& standing, Edit with = {});

  /// Commits an agreed edit, unless one of its tables has moved on from `state` or lost a parcel that it takes.
  bool commit_upon(const Snapshot& state, Edit edit);
  void add_local_shares(const std::string& parcel, bool applies, const Snapshot& state, Edit& edit) const;

  void copy_from(const Peer& peer, const Membership& membership);
  [[nodiscard]] std::shared_ptr<PartData> fetch(const PeerCall& call, uint64_t id);
  void replace_damaged(const Membership& membership);
  void collect_parcels(const Membership& membership);
  void trim_log(const Membership& membership);

  ReplicaHost& host_;
  Store& store_;
  const TableId table_;
  const ReplicaName written_;

  /// Held while the replica enrols, becomes active or retires.
  std::mutex enrolment_mutex_;
  bool is_retired_ = false;

  mutable std::mutex mutex_;  ///< Guards the next block.
  MembershipPtr membership_;
  std::vector<Peer> peers_;
  std::set<std::string> distrusted_;
  std::set<std::string> in_flight_;
  uint64_t flights_ = 0;
  bool is_senior_ = false;
  bool is_turn_elsewhere_ = false;
  bool has_turn_ = false;
  std::string problem_;

  std::mutex looking_mutex_;
  std::mutex redefinition_mutex_;
  std::atomic<bool> is_behind_ = false;
  std::atomic<bool> is_suspected_ = false;
  std::atomic<std::chrono::steady_clock::time_point> next_tidying_;

  // Those of repair().
  std::unordered_map<uint64_t, std::shared_ptr<PartData>> fetched_;
  std::set<std::string> old_parcels_;
  uint64_t trimmed_at_ = 0;
};

/// Answers the requests of another replica until it leaves. In peer_service.cpp.
void serve_peer(Connection& connection, ReplicaHost& host);

}  // namespace stoa
