// A write is first made durable as a parcel, here and on the peers. Then one transaction of ZooKeeper adds it to the
// logs, at the places after those that it was checked against. If another has taken those, it is checked again.
#include "cluster/replication/proposal.h"

#include <list>
#include <ranges>

#include "cluster/replication/share.h"
#include "cluster/replication/turn.h"
#include "stoa/storage/part_writer.h"

namespace stoa {
namespace {

/// A peer gets a second to sync and verify each so many bytes, besides its usual time.
constexpr uint64_t slowest_bytes_per_second = 10 << 20;

/// How long a write that cannot be cancelled waits for a change that holds it back.
constexpr std::chrono::seconds longest_hold{60};

constexpr size_t most_joined_parts = 128;

/// One part in the place of several small ones of a partition, since each merge would cost an entry of its own.
NewPart joined(std::span<const NewPart> parts, Store& store) {
  NewPart whole = parts.front();
  if (parts.size() == 1) return whole;
  std::vector<PartPtr> opened;
  for (const NewPart& part : parts) opened.push_back(part.written.open());
  QueryControl control;
  const Workers alone;
  whole.written = store.write(Effort::light, small_part_bytes, [&](ByteSink& out) {
    return merge_parts(opened, {.layout = *whole.layout, .out = out, .workers = alone, .control = control});
  });
  return whole;
}

/// One replicated table of a transaction.
struct Leg {
  ReplicaPtr replica;
  MembershipPtr membership;

  /// Null unless the edit has the turn on this table.
  ReplicaTurn* turn = nullptr;
  std::string parcel_id;
  ParcelPtr parcel;
};

/// Returns whether the peer counts towards a quorum.
bool push_parcel(const Leg& leg, const Peer& peer, uint64_t needed_position, ReplicaHost& host) {
  std::string message;
  ByteWriter out(message);
  out.put_string(leg.parcel_id);
  out.put_varint(needed_position);
  out.put_string(leg.parcel->description);
  out.put_varint(leg.parcel->parts.size());
  PeerCall call(host, *leg.membership, peer);
  call.send(PeerRequest::keep_parcel, message);
  uint64_t bytes = 0;
  for (const StoredPartPtr& part : leg.parcel->parts) {
    host.check_running();
    call.link().connection.set_timeout(
        std::chrono::seconds(5 + ((bytes += part->size.bytes) / slowest_bytes_per_second)));
    call.link().send_part(*part);
  }
  const bool is_current = call.link().receive_answer() == "1";
  call.finish();
  return is_current;
}

class Transaction {
 public:
  Transaction(std::span<Proposed* const> edits, std::span<const ReplicaPtr> replicas, ReplicaHost& host)
      : edits_(edits),
        host_(host),
        store_(host.catalog.store()),
        first_(edits.front()->edit),
        control_(edits.size() == 1 ? first_.sharing.control : nullptr) {
    for (const ReplicaPtr& replica : replicas) {
      Leg& leg = legs_.emplace_back(replica, replica->require_membership());
      if (first_.claim != nullptr && first_.claim->table() == replica->table())
        leg.turn = static_cast<ReplicaTurn*>(first_.claim->turn());
      if (leg.membership->keeper != legs_.front().membership->keeper ||
          (leg.turn != nullptr && leg.turn->membership() != leg.membership)) {
        throw Error(ErrorCode::table_is_read_only, "The replica lost its session with ZooKeeper during the statement");
      }
      if (replica->is_behind()) replica->await_current(*leg.membership, control_);
    }
  }

  ~Transaction() {
    for (const Leg& leg : legs_) leg.replica->end_flight(leg.parcel_id);
  }
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  /// Returns false if the edits must be looked at anew.
  bool run() {
    const SnapshotPtr state = store_.snapshot();
    for (Proposed* proposed : edits_) store_.conform(proposed->edit.inserted, *state);
    wanted_ = judge(*state);
    if (!std::ranges::contains(wanted_, true))
      return first_.sharing.kind == Sharing::Kind::merge || is_verdict_current();
    if (is_giving_way()) return true;
    bool is_logged = false;
    try {
      stage(*state);
      is_logged = append();
    } catch (...) {
      if (!is_in_doubt_) discard();
      throw;
    }
    if (!is_logged) {
      discard();
      return false;
    }
    for (size_t i = 0; i < edits_.size(); ++i) edits_[i]->is_committed = wanted_[i];
    return true;
  }

 private:
  [[nodiscard]] ZooKeeper& keeper() const { return *legs_.front().membership->keeper; }

  /// Which edits are to be made on top of `state`, each seeing those before it.
  std::vector<bool> judge(Snapshot state) const {
    std::vector<bool> wanted;
    for (Proposed* proposed : edits_) {
      const Edit& edit = proposed->edit;
      try {
        proposed->failure = nullptr;
        const bool is_outdated =
            std::ranges::any_of(edit.inserted, [&](const NewPart& part) { return part.is_outdated(state); });
        const bool is_wanted = !is_outdated && (!edit.is_still_wanted || edit.is_still_wanted(state));
        if (is_wanted) state = edit.applied_to(state);
        wanted.push_back(is_wanted);
      } catch (...) {
        proposed->failure = std::current_exception();
        wanted.push_back(false);
      }
    }
    return wanted;
  }

  /// An insert that looks like a repeat is none if another replica has just truncated the table.
  [[nodiscard]] bool is_verdict_current() const {
    for (const Leg& leg : legs_) {
      leg.membership->require_active();
      leg.replica->await_current(*leg.membership, control_);
    }
    return judge(*store_.snapshot()) == wanted_;
  }

  /// A change writes to the log before it looks at any part, so a merge that sees no turn cannot get in its way.
  [[nodiscard]] bool is_giving_way() const {
    if (first_.sharing.kind != Sharing::Kind::merge) return false;
    const Membership& membership = *legs_.front().membership;
    const std::optional<ZooKeeper::Node> turn = keeper().get(membership.nodes.turn());
    return turn && turn->data != membership.epoch;
  }

  [[nodiscard]] Edit combined() const {
    if (edits_.size() == 1) return first_;
    Edit all;
    std::map<PartitionKey, std::vector<NewPart>> partitions;
    for (size_t i = 0; i < edits_.size(); ++i) {
      if (!wanted_[i]) continue;
      for (const NewPart& part : edits_[i]->edit.inserted) partitions[{part.table, part.partition.id}].push_back(part);
      all.remembered.append_range(edits_[i]->edit.remembered);
      all.notes.append_range(edits_[i]->edit.notes);
    }
    for (const auto& parts : std::views::values(partitions)) {
      for (const std::span<const NewPart> some : parts | std::views::chunk(most_joined_parts)) {
        if (NewPart part = joined(some, store_); part.written.size.rows > 0) all.inserted.push_back(std::move(part));
      }
    }
    return all;
  }

  [[nodiscard]] uint64_t quorum_of(const Leg& leg) const {
    const uint64_t quorum = first_.sharing.quorum;
    return quorum == Sharing::majority ? (keeper().children(leg.membership->nodes.replicas()).size() / 2) + 1 : quorum;
  }

  void pack() {
    const Edit edit = combined();
    for (Leg& leg : legs_) {
      leg.parcel_id = leg.replica->begin_flight(*leg.membership);
      leg.parcel = std::make_shared<const Parcel>(pack_share(edit, leg.replica->table()));
      parcels_.push_back({leg.replica->table(), leg.parcel_id, leg.parcel});
    }
    for (const TableId table : edit.tables()) {
      if (std::ranges::contains(parcels_, table, &ParcelOf::table)) continue;
      if (std::ranges::contains(edit.changed, table, &ChangedPart::table)) {
        throw Error(ErrorCode::not_implemented, "Parts cannot move from a table that is not replicated to one that is")
            .with_hint("Use ATTACH PARTITION ... FROM, and then DROP PARTITION.");
      }
      Parcel parcel = pack_share(edit, table);
      parcel.decider = legs_.front().replica->table();
      parcels_.push_back({table, legs_.front().parcel_id, std::make_shared<const Parcel>(std::move(parcel))});
    }
    if (edit.sharing.definition.empty()) return;
    for (const Leg& leg : legs_) {
      if (leg.turn != nullptr)
        Replica::record_definition(*host_.catalog.from_saved(edit.sharing.definition), *leg.membership);
    }
  }

  void stage(const Snapshot& state) {
    struct Push {
      const Leg* leg;
      Peer peer;
      std::future<bool> counts;
    };
    pack();
    std::list<Push> pushes;
    std::vector<uint64_t> quorums;
    for (const Leg& leg : legs_) {
      const uint64_t quorum = quorums.emplace_back(quorum_of(leg));
      const std::vector<Peer> peers = leg.replica->peers();
      if (peers.size() + 1 < quorum) throw too_few(peers.size() + 1, quorum, "are running");
      const bool needs_all = std::cmp_less(
          std::ranges::count_if(peers, [&](const Peer& peer) { return leg.replica->trusts(peer); }) + 1, quorum);
      const uint64_t position = quorum > 1 ? Standing::of(state, leg.replica->table()).position.value_or(0) : 0;
      for (const Peer& peer : peers) {
        if (!needs_all && !leg.replica->trusts(peer)) continue;
        Push& push = pushes.emplace_back(&leg, peer);
        push.counts = std::async(std::launch::async, push_parcel, std::cref(leg), std::cref(push.peer), position,
                                 std::ref(host_));
      }
    }
    store_.commit({.parcels = parcels_});

    std::vector<uint64_t> holders(legs_.size(), 1);
    std::string causes;
    for (Push& push : pushes) {
      try {
        const bool counts = push.counts.get();
        holders[push.leg - legs_.data()] += counts ? 1 : 0;
        if (!counts) causes += fmt::format(" [{} is behind]", push.peer.name);
      } catch (const Error& error) {
        push.leg->replica->distrust(push.peer);
        causes += fmt::format(" [{}: {}]", push.peer.name, error.what());
      }
    }
    for (size_t i = 0; i < legs_.size(); ++i) {
      if (holders[i] < quorums[i]) throw too_few(holders[i], quorums[i], "have taken the rows" + causes);
    }
  }

  static Error too_few(uint64_t count, uint64_t quorum, std::string_view predicate) {
    return Error(ErrorCode::too_few_live_replicas, "Of the {} replicas of insert_quorum, {} {}", quorum, count,
                 predicate)
        .with_hint("Nothing was inserted.");
  }

  /// Logs and applies the edits. Returns false if they have to be packed again.
  bool append() {
    using Step = ZooKeeper::Step;
    for (const auto start = std::chrono::steady_clock::now();;) {
      std::vector<std::unique_lock<std::mutex>> locks;
      for (const Leg& leg : legs_) locks.emplace_back(leg.replica->appending_mutex);
      const SnapshotPtr state = store_.snapshot();
      if (judge(*state) != wanted_ || is_giving_way()) return false;
      LogEntry entry{.origin = legs_.front().membership->name, .has_local_shares = parcels_.size() > legs_.size()};
      std::vector<Step> steps;
      for (const Leg& leg : legs_) {
        const Standing standing = Standing::of(*state, leg.replica->table());
        if (!standing.position)
          throw Error(ErrorCode::unknown_table, "The table was dropped while it was being written to");
        entry.shares.push_back({leg.membership->nodes.base, *standing.position + 1, leg.parcel_id});
        steps.push_back(leg.membership->check_active());
      }
      for (size_t i = 0; i < legs_.size(); ++i) {
        const TableNodes& nodes = legs_[i].membership->nodes;
        const uint64_t index = entry.shares[i].index;
        steps.push_back({Step::Kind::check, nodes.entry(index - 1)});
        if (legs_[i].turn != nullptr && legs_[i].turn->held_index == index)
          steps.push_back({Step::Kind::remove, nodes.entry(index)});
        steps.push_back({Step::Kind::create, nodes.entry(index), entry.encode()});
      }
      if (entry.has_local_shares) steps.push_back({Step::Kind::create, receipt()});

      const Step* refused = attempt(steps);
      if (refused == nullptr) {
        finish(entry);
        return true;
      }
      locks.clear();
      if (const size_t leg = refused - steps.data(); leg < legs_.size()) {
        legs_[leg].replica->abandon(legs_[leg].membership);
        throw Membership::ended();
      }
      for (const Leg& leg : legs_) await_place(leg, start);
    }
  }

  const ZooKeeper::Step* attempt(std::span<const ZooKeeper::Step> steps) {
    if (!keeper().is_live())
      throw Error(ErrorCode::table_is_read_only, "The replica has lost its session with ZooKeeper");
    is_in_doubt_ = true;
    try {
      const ZooKeeper::Step* refused = keeper().attempt(steps);
      is_in_doubt_ = refused == nullptr;
      return refused;
    } catch (const Error& error) {
      throw in_doubt(error);
    }
  }

  static Error in_doubt(const Error& cause) {
    return Error(ErrorCode::unknown_status_of_insert, "The write may or may not take effect: {}", cause.what())
        .with_hint("An INSERT of the same rows is not taken twice.");
  }

  void await_place(const Leg& leg, std::chrono::steady_clock::time_point start) const {
    const bool holds_it = leg.turn != nullptr && leg.turn->held_index;
    while (leg.replica->await_current(*leg.membership, control_) == Replica::Progress::held && !holds_it) {
      if (control_ == nullptr && std::chrono::steady_clock::now() - start > longest_hold) {
        throw Error(ErrorCode::table_is_read_only, "A change has held the table's writes back for {} seconds",
                    longest_hold.count());
      }
      host_.pause(control_);
    }
    host_.check_running();
  }

  [[nodiscard]] std::string receipt() const {
    const Leg& leg = legs_.front();
    return leg.membership->nodes.receipt(leg.membership->name, leg.parcel_id);
  }

  void finish(const LogEntry& entry) try {
    for (const Leg& leg : legs_) {
      if (leg.turn != nullptr) leg.turn->held_index.reset();
    }
    for (const Leg& leg : legs_) {
      if (!leg.replica->apply(entry, *leg.membership)) throw Error(ErrorCode::unknown_table, "The table was dropped");
    }
    if (!entry.has_local_shares) return;
    legs_.front().replica->settle_local_shares(legs_.front().parcel_id, true);
    keeper().succeeds({ZooKeeper::Step::Kind::remove, receipt()});
  } catch (const Error& error) {
    throw in_doubt(error);
  }

  /// Before the parts go into another parcel.
  void discard() {
    for (ParcelOf& held : parcels_) held.parcel = nullptr;
    store_.commit({.parcels = parcels_});
  }

  std::span<Proposed* const> edits_;
  ReplicaHost& host_;
  Store& store_;
  const Edit& first_;
  QueryControl* control_;
  std::vector<Leg> legs_;
  std::vector<bool> wanted_;

  /// Those of the legs, and then those of unreplicated tables.
  std::vector<ParcelOf> parcels_;
  bool is_in_doubt_ = false;
};

}  // namespace

void propose(std::span<Proposed* const> edits, std::span<const ReplicaPtr> replicas, ReplicaHost& host) try {
  while (!Transaction(edits, replicas, host).run()) {
  }
} catch (...) {
  // Each thread gets a copy: also one whose edit was called off, as that may have been for the sake of another.
  for (Proposed* proposed : edits) proposed->failure = std::make_exception_ptr(current_error());
}

}  // namespace stoa
