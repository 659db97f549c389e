#include "stoa/storage/store.h"

namespace stoa {

Claim::Claim(Store& store, TableId table, uint64_t numbers, QueryControl& control) : store_(store), table_(table) {
  if (Replicator* replicator = store.replicator_of(table)) {
    turn_ = replicator->take_turn(table, control);
    turn_->hold_writes();
  }
  std::unique_lock lock(store.commit_mutex_);
  while (store.claims_.contains(table)) {
    lock.unlock();
    store.wait_unclaimed_here(table, control);
    lock.lock();
  }
  const TableParts* found = store.latest_->tables.find(table);
  if (found == nullptr) throw Error(ErrorCode::unknown_table, "The table was dropped before it could be changed");
  // The numbers need no record: a restart goes on from the highest that a part has. Other replicas are told of them.
  TableParts parts = *found;
  next_number_ = parts.last_number + 1;
  if (!turn_) parts.last_number += numbers;
  auto next = std::make_shared<Snapshot>(*store.latest_);
  next->tables.set(table, std::move(parts));
  ++next->version;
  store.latest_ = std::move(next);
  store.claims_[table].owner = this;
  try {
    take_snapshot(lock);
    if (turn_)
      store.commit({.used = {{table, next_number_ - 1 + numbers}}, .sharing = {.control = &control}, .claim = this});
  } catch (...) {
    release();
    throw;
  }
}

Claim::~Claim() { release(); }

void Claim::release() {
  {
    const std::scoped_lock lock(store_.commit_mutex_);
    store_.claims_.erase(table_);
  }
  store_.claim_ended_.notify_all();
}

void Claim::take_snapshot(std::unique_lock<std::mutex>& lock) {
  const SnapshotPtr released_after_unlocking = std::exchange(snapshot_, store_.latest_);
  store_.claims_[table_].up_to = snapshot_->tables.find(table_)->last_number;
  const CommitLog::Ticket ticket = store_.last_ticket_;
  lock.unlock();
  if (store_.log_) store_.log_->wait(ticket);
  store_.publish(snapshot_);
}

std::vector<StoredPartPtr> Claim::extend(bool hold_inserts) {
  constexpr std::chrono::seconds parcel_patience{30};
  if (turn_) turn_->hold_writes();
  std::unique_lock lock(store_.commit_mutex_);
  Store::Claimed& claimed = store_.claims_[table_];
  if (std::exchange(claimed.holds_inserts, hold_inserts) && !hold_inserts) store_.claim_ended_.notify_all();
  // Inserts that also feed a replicated table cannot be called off once their parcels are there.
  for (const auto start = std::chrono::steady_clock::now();;
       store_.claim_ended_.wait_for(lock, std::chrono::milliseconds(2))) {
    const TableParts* table = store_.latest_->tables.find(table_);
    if (table == nullptr) throw Error(ErrorCode::unknown_table, "The table was dropped while it was being changed");
    if (turn_ || !hold_inserts || table->parcels.empty()) break;
    if (std::chrono::steady_clock::now() - start > parcel_patience)
      throw Error(ErrorCode::table_is_read_only, "An insert into the table still waits for the word of ZooKeeper");
  }
  const uint64_t known = claimed.up_to;
  take_snapshot(lock);
  // The entry takes the place for which a merge of the newly claimed parts may have been checked.
  if (turn_ && !hold_inserts) store_.commit({.used = {{table_, known}}, .claim = this});
  std::vector<StoredPartPtr> parts = snapshot_->tables.find(table_)->all();
  std::erase_if(parts, [&](const StoredPartPtr& part) { return part->first_number <= known; });
  return parts;
}

}  // namespace stoa
