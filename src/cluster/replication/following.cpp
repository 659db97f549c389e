// How a replica follows the log. Any number of threads may try to apply an entry: the store lets the first through.
#include <spdlog/spdlog.h>

#include "cluster/replication/replica.h"
#include "cluster/replication/share.h"

namespace stoa {

void ReplicaHost::check_running() const {
  if (is_stopping) throw Error(ErrorCode::table_is_read_only, "The server is stopping");
}

void ReplicaHost::pause(QueryControl* control) const {
  check_running();
  if (control != nullptr) control->check();
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
}

void Replica::look_around(const Membership& membership) {
  const std::scoped_lock looking(looking_mutex_);
  std::vector<Peer> active = Peer::read_all(*membership.keeper, membership.nodes, ZooKeeper::Watch::yes);
  const std::optional<ZooKeeper::Node> turn = membership.keeper->get(membership.nodes.turn(), ZooKeeper::Watch::yes);
  const bool is_senior = !active.empty() && std::ranges::min(active, {}, &Peer::seniority).epoch == membership.epoch;
  const bool is_active = std::erase_if(active, [&](const Peer& peer) { return peer.epoch == membership.epoch; }) > 0;
  const bool has_led = leads();
  {
    const std::scoped_lock lock(mutex_);
    if (membership_.get() != &membership) return;
    if (!is_active) membership_ = nullptr;
    peers_ = std::move(active);
    is_senior_ = is_senior;
    is_turn_elsewhere_ = turn && turn->data != membership.epoch;
  }
  if (!has_led && leads()) host_.on_change(table_);
}

std::vector<Peer> Replica::peers() const {
  const std::scoped_lock lock(mutex_);
  return peers_;
}

bool Replica::leads() const {
  const std::scoped_lock lock(mutex_);
  return membership_ && membership_->keeper->is_live() && (has_turn_ || (is_senior_ && !is_turn_elsewhere_));
}

bool Replica::is_changed_elsewhere() const {
  const std::scoped_lock lock(mutex_);
  return membership_ && membership_->keeper->is_live() && is_turn_elsewhere_ && !has_turn_;
}

void Replica::set_own_turn(bool has_turn) {
  const std::scoped_lock lock(mutex_);
  has_turn_ = has_turn;
}

std::string Replica::logged_path() const {
  try {
    return full_name_of(written_, host_.config).path;
  } catch (const Error&) {
    return written_.path;
  }
}

void Replica::set_problem(std::string problem) {
  const std::scoped_lock lock(mutex_);
  if (!problem.empty() && problem != problem_) spdlog::warn("The replica of {}: {}", logged_path(), problem);
  problem_ = std::move(problem);
}

Replica::Progress Replica::follow(const Membership& membership, uint64_t until) {
  const auto position = [&] { return Standing::of(*store_.snapshot(), table_).position; };
  for (std::optional<uint64_t> at = position(); at; at = position()) {
    if (*at >= until) return Progress::current;
    host_.check_running();
    const std::optional<ZooKeeper::Node> next =
        membership.keeper->get(membership.nodes.entry(*at + 1), ZooKeeper::Watch::yes);
    // The log loses its oldest entries first, so the next is missing only if its own has gone too.
    if (next ? next->data.empty() : membership.keeper->get(membership.nodes.entry(*at)).has_value()) {
      is_behind_ = false;
      return next ? Progress::held : Progress::current;
    }
    if (!(next && apply(LogEntry::decode(next->data), membership)) && position() == at) break;
  }
  if (!is_behind_.exchange(true)) host_.on_need();
  return Progress::behind;
}

bool Replica::apply(const LogEntry& entry, const Membership& membership) {
  const auto own = std::ranges::find(entry.shares, membership.nodes.base, &LogEntry::Share::base);
  STOA_ASSERT(own != entry.shares.end());
  // The other tables of the transaction change in the same commit, if they can be brought up to it.
  std::vector<std::pair<TableId, const LogEntry::Share*>> tables{{table_, &*own}};
  for (const LogEntry::Share& share : entry.shares) {
    const ReplicaPtr other = &share == &*own ? nullptr : host_.find(share.base, "");
    const MembershipPtr its = other ? other->membership() : nullptr;
    if (its && other->follow(*its, share.index - 1) != Progress::behind) tables.emplace_back(other->table_, &share);
  }
  for (;;) {
    const SnapshotPtr state = store_.snapshot();
    Edit edit;
    for (const auto& [table, share] : tables) {
      Standing standing = Standing::of(*state, table);
      const bool is_due = standing.position == share->index - 1 && share->base.ends_with(standing.incarnation);
      const ParcelPtr* parcel = is_due ? state->tables.find(table)->parcels.find(share->parcel) : nullptr;
      if (parcel == nullptr && table == table_) return standing.position >= share->index;
      if (parcel == nullptr) continue;
      unpack_share(**parcel, table, *state, edit);
      standing.position = share->index;
      edit.notes.push_back(standing.note(table));
      edit.parcels.push_back({table, share->parcel});
    }
    if (entry.has_local_shares) add_local_shares(entry.shares.front().parcel, true, *state, edit);
    if (commit_upon(*state, std::move(edit))) return true;
  }
}

void Replica::add_local_shares(const std::string& id, bool applies, const Snapshot& state, Edit& edit) const {
  static const auto unknown_layout = std::make_shared<const PartLayout>();
  state.tables.for_each([&](TableId table, const TableParts& parts) {
    const ParcelPtr* parcel = parts.parcels.find(id);
    if (parcel == nullptr || (*parcel)->decider == table) return;
    edit.parcels.push_back({table, id});
    if (!applies) return;
    unpack_share(**parcel, table, state, edit);
    // The table may have been altered since.
    for (NewPart& part : edit.inserted) {
      if (part.table == table) part.layout = unknown_layout;
    }
  });
}

void Replica::settle_local_shares(const std::string& parcel, bool was_logged) {
  for (;;) {
    const SnapshotPtr state = store_.snapshot();
    Edit edit;
    add_local_shares(parcel, was_logged, *state, edit);
    if (edit.parcels.empty() || commit_upon(*state, std::move(edit))) return;
  }
}

bool Replica::commit_upon(const Snapshot& state, Edit edit) {
  const std::string saved = std::exchange(edit.sharing, {.kind = Sharing::Kind::agreed}).definition;
  edit.is_still_wanted = [&state, tables = edit.tables(), parcels = edit.parcels](const Snapshot& now) {
    const auto is_there = [&](const ParcelOf& held) {
      const TableParts* parts = now.tables.find(held.table);
      return parts != nullptr && parts->parcels.find(held.id) != nullptr;
    };
    return std::ranges::all_of(parcels, is_there) && std::ranges::all_of(tables, [&](TableId table) {
             return Standing::of(now, table) == Standing::of(state, table);
           });
  };
  const std::unique_lock redefining =
      saved.empty() ? std::unique_lock<std::mutex>() : std::unique_lock(redefinition_mutex_);
  const TablePtr before = saved.empty() ? nullptr : definition();
  const TablePtr after = saved.empty() ? nullptr : host_.catalog.redefine_as(*before, saved);
  const bool redefines = after && Catalog::saved_bytes(after) != Catalog::saved_bytes(before);
  if (redefines ? host_.catalog.alter_table(before, after, std::move(edit)) : store_.commit(std::move(edit))) {
    if (redefines) host_.on_change(table_);
    return true;
  }
  // This waits until the commit that came first is in the snapshot.
  store_.commit({});
  return false;
}

Replica::Progress Replica::await_current(const Membership& membership, QueryControl* control,
                                         std::chrono::seconds patience) {
  for (const auto deadline = std::chrono::steady_clock::now() + patience;;) {
    if (const Progress progress = follow(membership); progress != Progress::behind) return progress;
    if (std::chrono::steady_clock::now() >= deadline) break;
    for (int i = 0; i < 4; ++i) host_.pause(control);
  }
  const std::scoped_lock lock(mutex_);
  throw Error(ErrorCode::table_is_read_only, "The replica is behind the others{}{}", problem_.empty() ? "" : ": ",
              problem_)
      .with_hint("It takes writes again when it has copied what it lacks.");
}

ReplicaStatus Replica::status() {
  constexpr size_t most_entries = 100;
  const MembershipPtr current = membership();
  ReplicaStatus status{.name = written_,
                       .leads = leads(),
                       .is_read_only = !current || is_behind_,
                       .has_session = host_.coordinator.has_session(),
                       .position = Standing::of(*store_.snapshot(), table_).position.value_or(0),
                       .replicas = 0,
                       .active_replicas = 0};
  {
    const std::scoped_lock lock(mutex_);
    status.problem = problem_;
  }
  try {
    status.name = full_name_of(written_, host_.config);
    if (!current) return status;
    ZooKeeper& keeper = *current->keeper;
    status.replicas = keeper.children(current->nodes.replicas()).size();
    status.active_replicas = keeper.children(current->nodes.actives()).size();
    for (const std::string& name : keeper.children(current->nodes.log())) {
      const uint64_t index = std::stoull(name);
      const bool is_shown = index > status.position && status.queue.size() < most_entries;
      const std::optional<ZooKeeper::Node> node = is_shown ? keeper.get(current->nodes.entry(index)) : std::nullopt;
      if (node && node->data.empty()) break;
      if (node) status.queue.push_back({index, node->created_at, LogEntry::decode(node->data).origin});
      status.log_end = index;
    }
  } catch (const Error& error) {
    status.problem = error.what();
  }
  return status;
}

}  // namespace stoa
