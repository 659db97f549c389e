#include "stoa/cluster/replication.h"

#include <spdlog/spdlog.h>

#include <ranges>

#include "cluster/replication/proposal.h"
#include "cluster/replication/turn.h"
#include "stoa/base/text.h"
#include "stoa/network/listener.h"
#include "stoa/storage/merge_scheduler.h"

namespace stoa {
namespace {

constexpr size_t most_repairs = 4;

/// Such edits can share an entry of the log.
bool is_small_insert(const Edit& edit) {
  return edit.claim == nullptr && edit.changed.empty() && edit.truncated.empty() && edit.dropped.empty() &&
         std::ranges::all_of(edit.inserted, [](const NewPart& part) { return part.written.in_memory(); });
}

}  // namespace

class Replication::State final : public Replicator {
 public:
  State(Catalog& catalog, const ClusterConfig& config, Coordinator& coordinator) : host{catalog, config, coordinator} {
    host.find = [this](const std::string& base, const std::string& name) { return find(base, name); };
    host.on_need = [this] { wake(needs_repair_); };
    // A table that has had other replicas must not drift away from them.
    const CatalogView view = catalog.view();
    is_enabled = !config.is_alone() || std::ranges::any_of(view.stored_tables(), [&](const NamedTable& named) {
      return Standing::of(view.snapshot(), named.table->id).is_confirmed;
    });
    if (is_enabled) catalog.store().set_replicator(*this);
  }

  void start(MergeScheduler& merges, std::function<void()> on_change) {
    host.on_change = [&merges, on_change = std::move(on_change)](TableId table) {
      merges.wake(table);
      on_change();
    };
    if (!host.config.zookeeper) return;
    listener_.emplace(host.config.interserver.endpoint,
                      [this](Connection& connection) { serve_peer(connection, host); });
    subscription_.emplace(host.coordinator, [this](std::string_view path) {
      const std::scoped_lock lock(events_mutex_);
      changed_paths_.emplace(path);
      event_.notify_all();
    });
    std::ignore = update_list();
    follower_ = std::jthread([this](const std::stop_token& stop) { follow_logs(stop); });
    repairer_ = std::jthread([this](const std::stop_token& stop) { run_repairs(stop); });
  }

  void stop() {
    host.is_stopping = true;
    listener_.reset();
    follower_ = {};
    repairer_ = {};
    subscription_.reset();
  }

  /// Throws if the table is gone.
  ReplicaPtr replica(TableId table) {
    for (const bool is_updated : {false, true}) {
      if (is_updated) std::ignore = update_list();
      if (ReplicaPtr found = known_replica(table)) return found;
    }
    throw Error(ErrorCode::unknown_table, "The table was dropped or detached");
  }

  [[nodiscard]] std::vector<ReplicaPtr> all() const {
    const std::scoped_lock lock(mutex_);
    return replicas_ | std::views::values | std::ranges::to<std::vector>();
  }

  /// Returns the replicas that are new.
  std::vector<ReplicaPtr> update_list() {
    const std::scoped_lock updating(update_mutex_);
    const CatalogView view = host.catalog.view();
    std::map<TableId, ReplicaPtr> now;
    std::vector<ReplicaPtr> added;
    for (const auto& [name, table] : view.stored_tables()) {
      if (!table->replica) continue;
      ReplicaPtr& replica = now[table->id] = known_replica(table->id);
      if (!replica) added.push_back(replica = std::make_shared<Replica>(host, table->id, *table->replica));
    }
    for (const ReplicaPtr& old : all()) {
      if (!now.contains(old->table())) old->retire(view.snapshot().tables.find(old->table()) == nullptr);
    }
    const std::scoped_lock lock(mutex_);
    replicas_.swap(now);
    return added;
  }

  bool commit(Edit edit) override {
    if (!edit.entries.empty()) {
      throw Error(ErrorCode::not_implemented,
                  "A statement that creates something cannot also add rows to a replicated table")
          .with_hint("Use two statements.");
    }
    const std::vector<TableId> tables = edit.tables();
    std::vector<ReplicaPtr> replicas;
    for (const TableId table : tables) {
      if (host.catalog.store().replicator_of(table) != nullptr) replicas.push_back(replica(table));
    }
    if (replicas.empty()) throw Error(ErrorCode::unknown_table, "The table was dropped while it was being written to");
    Proposed own{std::move(edit)};
    is_small_insert(own.edit) ? propose_in_company(own, tables, replicas) : propose(std::array{&own}, replicas, host);
    if (own.failure) std::rethrow_exception(own.failure);
    return own.is_committed;
  }

  std::unique_ptr<Turn> take_turn(TableId table, QueryControl& control) override {
    return std::make_unique<ReplicaTurn>(host, replica(table), control);
  }

  bool is_changed_elsewhere(TableId table) const override {
    const ReplicaPtr found = known_replica(table);
    return found && found->is_changed_elsewhere();
  }

  bool leads(TableId table) const override {
    const ReplicaPtr found = known_replica(table);
    return found && found->leads();
  }

  void suspect(TableId table) override {
    if (const ReplicaPtr found = known_replica(table)) found->suspect();
  }

  ReplicaHost host;
  bool is_enabled = false;

 private:
  /// The small inserts into the same tables. While one of them leads a transaction, the others gather for the next.
  struct Lane {
    std::vector<Proposed*> waiting;
    uint64_t begun = 0;
    uint64_t ended = 0;
    size_t users = 0;
    std::condition_variable changed;
  };

  void propose_in_company(Proposed& own, const std::vector<TableId>& tables, std::span<const ReplicaPtr> replicas) {
    std::unique_lock lock(lanes_mutex_);
    const auto place = lanes_.try_emplace({tables, own.edit.sharing.quorum}).first;
    Lane& lane = place->second;
    lane.waiting.push_back(&own);
    ++lane.users;
    const uint64_t round = lane.begun + 1;
    lane.changed.wait(lock, [&] { return lane.ended >= round || (lane.begun < round && lane.begun == lane.ended); });
    if (lane.ended < round) {
      ++lane.begun;
      const std::vector<Proposed*> company = std::exchange(lane.waiting, {});
      lock.unlock();
      propose(company, replicas, host);
      lock.lock();
      ++lane.ended;
      lane.changed.notify_all();
    }
    if (--lane.users == 0) lanes_.erase(place);
  }

  [[nodiscard]] ReplicaPtr known_replica(TableId table) const {
    const std::scoped_lock lock(mutex_);
    const auto found = replicas_.find(table);
    return found == replicas_.end() ? nullptr : found->second;
  }

  [[nodiscard]] ReplicaPtr find(const std::string& base, const std::string& name) const {
    const std::scoped_lock lock(mutex_);
    for (const ReplicaPtr& replica : replicas_ | std::views::values) {
      const MembershipPtr membership = replica->membership();
      if (membership && membership->nodes.base == base && (name.empty() || membership->name == name)) return replica;
    }
    return nullptr;
  }

  void wake(bool& flag) {
    const std::scoped_lock lock(events_mutex_);
    flag = true;
    event_.notify_all();
  }

  /// `paths` are those that have changed.
  static void tend(Replica& replica, const std::set<std::string>& paths) try {
    const MembershipPtr membership = replica.membership();
    if (!membership) return void(replica.require_membership());
    const TableNodes& nodes = membership->nodes;
    if (paths.contains(nodes.actives()) || paths.contains(nodes.turn())) replica.look_around(*membership);
    const auto first = paths.lower_bound(nodes.log());
    if (first != paths.end() && first->starts_with(nodes.log())) replica.follow(*membership);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::table_is_read_only) replica.set_problem(error.what());
  }

  void follow_logs(const std::stop_token& stop) {
    constexpr std::chrono::seconds retry_period{1};
    std::set<std::string> paths;
    for (auto next_retry = std::chrono::steady_clock::now(); !stop.stop_requested();) {
      const bool retries = paths.contains("") || std::chrono::steady_clock::now() >= next_retry;
      if (retries) next_retry = std::chrono::steady_clock::now() + retry_period;
      for (const ReplicaPtr& replica : all()) {
        if (retries || replica->membership()) tend(*replica, paths);
      }
      std::unique_lock lock(events_mutex_);
      event_.wait_until(lock, stop, next_retry, [&] { return !changed_paths_.empty(); });
      paths = std::exchange(changed_paths_, {});
    }
  }

  void run_repairs(const std::stop_token& stop) {
    constexpr std::chrono::milliseconds period{200};
    std::map<TableId, std::future<void>> running;
    for (size_t turn = 0; !stop.stop_requested();) {
      std::erase_if(running, [](const auto& task) {
        return task.second.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
      });
      const std::vector<ReplicaPtr> replicas = all();
      for (size_t left = replicas.size(); left > 0 && running.size() < most_repairs; --left) {
        const ReplicaPtr& replica = replicas[turn++ % replicas.size()];
        if (running.contains(replica->table()) || !replica->needs_repair()) continue;
        running[replica->table()] = std::async(std::launch::async, [replica] {
          try {
            replica->repair();
          } catch (...) {
            replica->set_problem(current_error().what());
          }
        });
      }
      std::unique_lock lock(events_mutex_);
      event_.wait_for(lock, stop, running.size() == most_repairs ? period / 100 : period,
                      [&] { return needs_repair_; });
      needs_repair_ = false;
    }
  }

  std::mutex update_mutex_;
  mutable std::mutex mutex_;
  std::map<TableId, ReplicaPtr> replicas_;

  std::mutex lanes_mutex_;
  std::map<std::pair<std::vector<TableId>, uint64_t>, Lane> lanes_;

  std::mutex events_mutex_;
  std::condition_variable_any event_;
  std::set<std::string> changed_paths_;
  bool needs_repair_ = false;

  std::optional<Coordinator::Subscription> subscription_;
  std::optional<Listener> listener_;
  std::jthread follower_;
  std::jthread repairer_;
};

Replication::Replication(Catalog& catalog, const ClusterConfig& config, Coordinator& coordinator)
    : state_(std::make_unique<State>(catalog, config, coordinator)) {}

Replication::~Replication() = default;

Replication::Running::Running(Replication& replication, MergeScheduler& merges, std::function<void()> on_change)
    : replication_(replication) {
  replication.state_->start(merges, std::move(on_change));
}

Replication::Running::~Running() { replication_.state_->stop(); }

bool Replication::check_new(const Table& table, bool has_rows) {
  if (!table.replica) return false;
  if (state_->is_enabled) return Replica::check_vacancy(table, has_rows, state_->host);
  const auto path_of = [&](const Table& one) {
    return Replica::full_name_of(one.replica.value(), state_->host.config).path;
  };
  const std::string path = path_of(table);
  for (const auto& [name, other] : state_->host.catalog.view().stored_tables()) {
    if (!other->replica || path_of(*other) != path) continue;
    throw Error(ErrorCode::replica_already_exists, "{} has the path {} already", full_name(name), path)
        .with_hint("Give each table a path of its own. Two replicas of one table need ZooKeeper.");
  }
  return false;
}

void Replication::follow_catalog() {
  constexpr std::chrono::seconds patience{2};
  if (!state_->is_enabled) return;
  for (const ReplicaPtr& added : state_->update_list()) {
    try {
      added->await_current(*added->require_membership(), nullptr, patience);
    } catch (const Error& error) {
      spdlog::info("A new replica is not ready yet: {}", error.what());
    }
  }
}

void Replication::check_readable(const Table& table, const Snapshot& state) const {
  if (!table.replica || !state_->is_enabled) return;
  const Standing standing = Standing::of(state, table.id);
  const TableParts* parts = state.tables.find(table.id);
  if (standing.position || parts == nullptr || parts->last_number > 0 || !state_->host.config.zookeeper) return;
  throw Error(ErrorCode::replica_is_not_in_quorum, "The replica has yet to get the table's rows from another")
      .with_hint("See system.replicas, or wait with SYSTEM SYNC REPLICA.");
}

bool Replication::is_ready(const Table& table) const {
  if (!table.replica || !state_->is_enabled) return true;
  const ReplicaPtr replica = state_->replica(table.id);
  return replica->membership() && !replica->is_behind();
}

void Replication::check_writable(const Table& table, uint64_t quorum) {
  if (table.replica && !state_->is_enabled && quorum > 1 && quorum != Sharing::majority) {
    throw Error(ErrorCode::too_few_live_replicas, "insert_quorum asks for {} replicas, but this server is alone",
                quorum);
  }
  if (!table.replica || !state_->is_enabled) return;
  const ReplicaPtr replica = state_->replica(table.id);
  const MembershipPtr membership = replica->require_membership();
  if (replica->is_behind()) replica->await_current(*membership, nullptr, std::chrono::seconds(2));
}

void Replication::catch_up(const Table& table, std::chrono::seconds patience, QueryControl& control) {
  if (!table.replica || !state_->is_enabled) return;
  const ReplicaPtr replica = state_->replica(table.id);
  const MembershipPtr membership = replica->require_membership();
  membership->require_active();
  replica->await_current(*membership, &control, patience);
}

void Replication::restore(const Table& table) {
  if (table.replica && state_->is_enabled) state_->replica(table.id)->restore();
}

bool Replication::drop_replica(const Table& table, const std::string& name) {
  return table.replica && state_->is_enabled && state_->replica(table.id)->drop_other(name);
}

void Replication::repair_parts_named_in(const Error& error) {
  if (!state_->is_enabled || !is_damage(error.code())) return;
  const std::string_view message = error.what();
  const SnapshotPtr state = state_->host.catalog.store().snapshot();
  for (const ReplicaPtr& replica : state_->all()) {
    const TableParts* parts = state->tables.find(replica->table());
    const auto is_named = [&](const StoredPartPtr& part) { return message.contains(part->part->name()); };
    if (parts != nullptr && std::ranges::any_of(parts->all(), is_named)) replica->suspect();
  }
}

ReplicaStatus Replication::status(const Table& table) const {
  if (state_->is_enabled) return state_->replica(table.id)->status();
  return {.name = Replica::full_name_of(table.replica.value(), state_->host.config)};
}

size_t Replication::read_only_replicas() const {
  return std::ranges::count_if(
      state_->all(), [](const ReplicaPtr& replica) { return !replica->membership() || replica->is_behind(); });
}

uint64_t Replication::traffic() const { return state_->host.traffic; }

}  // namespace stoa
