// What a replica does beside the log: it copies what it has missed or lost, and clears away what nobody needs.
#include <spdlog/spdlog.h>

#include "cluster/replication/replica.h"
#include "cluster/replication/share.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

constexpr std::chrono::seconds tidying_period{3};

/// The log keeps between one and two times as many entries. A replica that has missed more copies from a peer.
constexpr uint64_t kept_entries = 1000;

/// A peer may need long to describe a large table, or to get a part from its disk.
constexpr std::chrono::seconds copy_patience{20};

}  // namespace

bool Replica::needs_repair() const { return is_behind_ || std::chrono::steady_clock::now() >= next_tidying_.load(); }

void Replica::suspect() { is_suspected_ = true; }

bool Replica::trusts(const Peer& peer) const {
  const std::scoped_lock lock(mutex_);
  return !distrusted_.contains(peer.epoch);
}

void Replica::distrust(const Peer& peer) {
  const std::scoped_lock lock(mutex_);
  distrusted_.insert(peer.epoch);
}

std::string Replica::begin_flight(const Membership& membership) {
  const std::scoped_lock lock(mutex_);
  return *in_flight_.insert(fmt::format("{}-{}", membership.epoch, ++flights_)).first;
}

void Replica::end_flight(const std::string& parcel) {
  const std::scoped_lock lock(mutex_);
  in_flight_.erase(parcel);
}

std::string Replica::list_in_flight() const {
  const std::scoped_lock lock(mutex_);
  std::string list;
  for (const std::string& parcel : in_flight_) list += parcel + ' ';
  return list;
}

void Replica::repair() {
  const bool tidies = std::chrono::steady_clock::now() >= next_tidying_.load();
  if (tidies) next_tidying_ = std::chrono::steady_clock::now() + tidying_period;
  const MembershipPtr current = membership();
  if (!current) return;
  if (follow(*current) == Progress::behind) {
    std::string causes;
    for (const Peer& peer : peers()) {
      try {
        copy_from(peer, *current);
        if (follow(*current) != Progress::behind) return set_problem({});
      } catch (const Error& error) {
        causes += fmt::format("Cannot copy from {}: {}. ", quoted_text(peer.name), error.what());
      }
    }
    if (!Standing::of(*store_.snapshot(), table_).position) give_up_if_orphaned(current);
    return set_problem(peers().empty() ? "No replica that has the missing rows is running" : causes);
  }
  fetched_.clear();
  set_problem({});
  if (!tidies) return;
  if (is_suspected_.exchange(false)) replace_damaged(*current);
  collect_parcels(*current);
  if (leads()) trim_log(*current);
}

std::shared_ptr<PartData> Replica::fetch(const PeerCall& call, uint64_t id) {
  if (const auto earlier = fetched_.find(id); earlier != fetched_.end()) return earlier->second;
  std::string message;
  ByteWriter(message).put(id);
  std::ignore = call.ask(PeerRequest::send_part, message);
  return fetched_[id] = call.link().receive_part(store_, [&] { host_.check_running(); })->data;
}

void Replica::copy_from(const Peer& peer, const Membership& membership) {
  const PeerCall call(host_, membership, peer);
  call.link().connection.set_timeout(copy_patience);
  const std::string answer = call.ask(PeerRequest::describe);
  ByteReader in(answer);
  const uint64_t position = in.get_varint();
  const SnapshotPtr state = store_.snapshot();
  Standing standing = Standing::of(*state, table_);
  const TableParts* own = state->tables.find(table_);
  if (own == nullptr || standing.position >= position) return;

  Edit edit{.sharing = {.definition = std::string(in.get_string())}};
  std::unordered_map<uint64_t, std::shared_ptr<PartData>> known;
  for (const StoredPartPtr& part : own->all_kept()) known.emplace(part->shared_id, part->data);
  std::set<uint64_t> taken;
  const auto find = [&](const StoredPart& facts) {
    taken.insert(facts.shared_id);
    return known.contains(facts.shared_id) ? known.at(facts.shared_id) : fetch(call, facts.shared_id);
  };
  unpack_share(in.rest(), table_, *state, find, edit);
  own->detached.for_each(
      [&](const std::string&, const StoredPartPtr& part) { edit.no_longer_detached.push_back({table_, part}); });
  // A part belongs to one place only.
  own->parcels.for_each([&](const std::string& id, const ParcelPtr& parcel) {
    if (std::ranges::any_of(parcel->parts, [&](const StoredPartPtr& part) { return taken.contains(part->shared_id); }))
      edit.parcels.push_back({table_, id});
  });
  if (!standing.position)
    membership.keeper->succeeds({ZooKeeper::Step::Kind::remove, membership.nodes.lack(membership.name)});
  standing.position = position;
  edit.notes.push_back(standing.note(table_));
  if (!commit_upon(*state, std::move(edit))) return;
  spdlog::info("The replica of {} has caught up with {} by copying {} parts", logged_path(), quoted_text(peer.name),
               fetched_.size());
  fetched_.clear();
}

void Replica::replace_damaged(const Membership& membership) {
  std::vector<StoredPartPtr> damaged = host_.catalog.view().parts(*definition()).all();
  std::erase_if(damaged, [&](const StoredPartPtr& part) {
    host_.check_running();
    try {
      part->verify(part->part->name());
      return true;
    } catch (const Error& error) {
      return !is_damage(error.code());
    }
  });
  for (const StoredPartPtr& part : damaged) {
    std::shared_ptr<PartData> copy;
    for (const Peer& peer : peers()) {
      try {
        if (copy) break;
        const PeerCall call(host_, membership, peer);
        call.link().connection.set_timeout(copy_patience);
        std::ignore = call.ask(PeerRequest::describe);
        copy = fetch(call, part->shared_id);
      } catch (const Error& error) {
        spdlog::warn("Cannot copy the damaged part {} of {} from {}: {}", part->part->name(), logged_path(),
                     quoted_text(peer.name), error.what());
      }
    }
    for (bool is_settled = !copy; !is_settled;) {
      const SnapshotPtr state = store_.snapshot();
      const StoredPartPtr current = state->find_current(table_, *part);
      if (!current) break;
      StoredPart mended = *current;
      mended.data = copy;
      is_settled = commit_upon(*state, {.changed = {{table_, current, place_part(std::move(mended))}}});
      if (is_settled)
        spdlog::info("The damaged part {} of {} is replaced by another replica's", part->part->name(), logged_path());
    }
    fetched_.clear();
  }
}

void Replica::collect_parcels(const Membership& membership) {
  std::set<std::string> ids;
  store_.snapshot()->tables.for_each([&](TableId, const TableParts& parts) {
    parts.parcels.for_each([&](const std::string& id, const ParcelPtr& parcel) {
      if (parcel->decider == table_) ids.insert(id);
    });
  });
  std::vector<std::string> dead;
  std::ranges::set_intersection(ids, old_parcels_, std::back_inserter(dead));
  old_parcels_ = std::move(ids);
  const auto is_trusted = [&](const Peer& peer) { return trusts(peer); };
  if (dead.empty() && std::ranges::all_of(peers(), is_trusted)) return;

  // A parcel that its origin no longer has in flight is in the log by now, or never will be.
  ZooKeeper& keeper = *membership.keeper;
  if (!keeper.succeeds(membership.check_active())) return;
  std::set<std::string> silent;
  for (const Peer& peer : Peer::read_all(keeper, membership.nodes, ZooKeeper::Watch::no)) {
    std::string in_flight;
    try {
      if (peer.epoch == membership.epoch) {
        in_flight = peer.epoch + ' ' + list_in_flight();
      } else {
        PeerCall call(host_, membership, peer);
        in_flight = call.ask(PeerRequest::list_in_flight);
        call.finish();
      }
    } catch (const Error&) {
      silent.insert(peer.epoch);
    }
    std::erase_if(dead, [&](const std::string& id) {
      return id.starts_with(peer.epoch) && (!in_flight.starts_with(peer.epoch) || in_flight.contains(id + ' '));
    });
  }
  {
    const std::scoped_lock lock(mutex_);
    distrusted_ = std::move(silent);
  }
  if (!keeper.succeeds(membership.check_active()) || follow(membership) == Progress::behind) return;
  Edit edit;
  for (const std::string& id : dead) {
    const std::string receipt = membership.nodes.receipt(membership.name, id);
    const bool was_logged = keeper.get(receipt).has_value();
    settle_local_shares(id, was_logged);
    if (was_logged) keeper.succeeds({ZooKeeper::Step::Kind::remove, receipt});
    edit.parcels.push_back({table_, id});
  }
  store_.commit(std::move(edit));
}

void Replica::trim_log(const Membership& membership) {
  constexpr size_t steps_at_once = 200;
  const uint64_t position = Standing::of(*store_.snapshot(), table_).position.value_or(0);
  if (position < trimmed_at_ + kept_entries) return;
  std::vector<ZooKeeper::Step> steps;
  for (const std::string& name : membership.keeper->children(membership.nodes.log())) {
    if (const uint64_t index = std::stoull(name); index + kept_entries < position) {
      steps.push_back({ZooKeeper::Step::Kind::remove, membership.nodes.entry(index)});
    }
  }
  for (std::span left(steps); !left.empty(); left = left.subspan(std::min(left.size(), steps_at_once))) {
    if (membership.keeper->attempt(left.first(std::min(left.size(), steps_at_once))) != nullptr) return;
  }
  trimmed_at_ = position;
}

}  // namespace stoa
