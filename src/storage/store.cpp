#include "stoa/storage/store.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "stoa/storage/part_editor.h"
#include "storage/part_folder.h"
#include "storage/store_record.h"

namespace stoa {
namespace {

template <typename Visit>
void for_each_added(const Record& record, const Visit& visit) {
  for (const auto& change : record.changes) {
    if (const auto* added = std::get_if<change::AddPart>(&change)) visit(*added);
  }
}

/// Whether the record only takes things away, so that it may use the log's reserve.
bool only_removes(const Record& record) {
  return std::ranges::all_of(record.changes, [](const auto& change) {
    const auto* set = std::get_if<change::SetEntry>(&change);
    return std::holds_alternative<change::RemoveParts>(change) ||
           std::holds_alternative<change::ForgetDetached>(change) ||
           std::holds_alternative<change::ForgetInserts>(change) || (set != nullptr && !set->entry);
  });
}

bool keeps_bytes(const ChangedPart& part) { return part.before && part.after && part.before->data == part.after->data; }

/// Whether it names a file that no earlier commit does.
bool has_new_file(const Edit& edit) {
  const auto in_file = [](const StoredPartPtr& part) { return part && !part->in_memory(); };
  return std::ranges::any_of(edit.inserted, [](const NewPart& part) { return !part.written.in_memory(); }) ||
         std::ranges::any_of(edit.changed,
                             [&](const ChangedPart& part) { return in_file(part.after) && !keeps_bytes(part); }) ||
         std::ranges::any_of(edit.detached, in_file, &PartOf::part) ||
         std::ranges::any_of(edit.parcels, [&](const ParcelOf& held) {
           return held.parcel && std::ranges::any_of(held.parcel->parts, in_file);
         });
}

/// Whether `parts` are in `state` as they are, and still neighbours: a change may have put a part between them.
bool are_replaceable(TableId table, std::span<const StoredPartPtr> parts, const PartLayout* layout,
                     const Snapshot& state) {
  if (!state.holds(table, parts) || (layout != nullptr && state.tables.find(table)->layout.get() != layout))
    return false;
  PartitionParts partition = *state.find_partition(table, parts.front()->partition.id);
  return partition.extract(parts.front()->first_number, parts.back()->last_number).size() == parts.size();
}

void add_change(const ChangedPart& changed, const Snapshot& state, Record& record) {
  const auto& [table, before, after] = changed;
  if (before && !state.holds(table, {&before, 1}))
    throw Error(ErrorCode::unknown_table, "The table was dropped while it was being changed");
  if (!after) {
    record.changes.emplace_back(
        change::RemoveParts{{table, before->partition.id}, before->first_number, before->last_number});
  } else if (keeps_bytes(changed) && !before->in_memory()) {
    record.changes.emplace_back(change::DeleteRows{
        {table, before->partition.id}, before->first_number, after->deleted.without(before->deleted)});
  } else {
    // The log may know a part in memory only by those that it was merged from.
    record.changes.emplace_back(change::AddPart{table, after});
  }
}

Record record_of(const Edit& edit, const Snapshot& state) {
  Record record;
  for (const auto& [key, entry] : edit.entries) record.changes.emplace_back(change::SetEntry{key, entry});
  for (const TableId id : edit.truncated) {
    const TableParts* table = state.tables.find(id);
    if (table == nullptr) continue;
    if (!table->inserts.empty()) record.changes.emplace_back(change::ForgetInserts{{.table = id}});
    table->partitions.for_each([&](const std::string& partition, const PartitionParts&) {
      record.changes.emplace_back(change::RemoveParts{.from = {id, partition}});
    });
  }
  for (const PartitionKey& key : edit.dropped) record.changes.emplace_back(change::RemoveParts{.from = key});

  for (const ChangedPart& changed : edit.changed) add_change(changed, state, record);
  for (const auto& [table, part] : edit.no_longer_detached)
    record.changes.emplace_back(change::ForgetDetached{table, part->part->name()});
  for (const auto& [table, part] : edit.detached) record.changes.emplace_back(change::AddPart{table, part, true});

  const WallTime now = wall_time_now();
  std::unordered_map<TableId, uint64_t> last_numbers;
  for (const NewPart& inserted : edit.inserted) {
    const TableParts* table = state.tables.find(inserted.table);
    uint64_t& last = last_numbers.try_emplace(inserted.table, table == nullptr ? 0 : table->last_number).first->second;
    StoredPart part{inserted.written};
    part.partition = inserted.partition;
    part.first_number = part.last_number = ++last;
    part.written_at = part.oldest_insert_at = now;
    record.changes.emplace_back(change::AddPart{inserted.table, place_part(std::move(part))});
  }
  for (const PartitionKey& key : edit.forgotten) {
    const TableParts* table = state.tables.find(key.table);
    if (table != nullptr && !table->inserts.empty()) record.changes.emplace_back(change::ForgetInserts{key});
  }
  record.changes.append_range(edit.remembered);
  record.changes.append_range(edit.used);
  record.changes.append_range(edit.notes);
  record.changes.append_range(edit.parcels);
  return record;
}

StoredPartPtr merged_part(std::span<const StoredPartPtr> inputs, const WrittenPart& written) {
  StoredPart part{written};
  part.partition = inputs.front()->partition;
  part.first_number = inputs.front()->first_number;
  part.last_number = inputs.back()->last_number;
  part.written_at = wall_time_now();
  part.oldest_insert_at = inputs.front()->oldest_insert_at;
  for (const StoredPartPtr& input : inputs) part.level = std::max(part.level, input->level + 1);
  return place_part(std::move(part));
}

}  // namespace

bool NewPart::is_outdated(const Snapshot& state) const {
  const TableParts* found = state.tables.find(table);
  return layout && found != nullptr && found->layout != layout;
}

std::vector<TableId> Edit::tables() const {
  std::set<TableId> ids(std::from_range, truncated);
  const auto add = [&](const auto& list) {
    for (const auto& change : list) ids.insert(change.table);
  };
  [&](const auto&... lists) { (add(lists), ...); }(dropped, changed, no_longer_detached, detached, inserted, forgotten,
                                                   remembered, used, notes);
  if (!sharing.definition.empty()) ids.insert(claim->table());
  return {ids.begin(), ids.end()};
}

Snapshot Edit::applied_to(Snapshot state) const {
  record_of(*this, state).apply_to(state);
  return state;
}

Store::Store(StoreOptions options) : options_(std::move(options)), checkpoint_at_bytes_(options_.checkpoint_bytes) {
  if (options_.folder) {
    recover();
  } else {
    parts_ = std::make_shared<PartFolder>(*options_.files, std::nullopt);
    latest_ = std::make_shared<const Snapshot>();
  }
  durable_ = latest_;
  last_table_ = latest_->last_table;
}

Store::~Store() = default;

void Store::recover() {
  FileSystem& files = *options_.files;
  const std::string& folder = options_.folder.value();
  files.make_folder(folder);
  lock_ = files.lock_folder(folder);
  parts_ = std::make_shared<PartFolder>(files, folder + "/parts");

  Snapshot state;
  log_ = std::make_unique<CommitLog>(files, folder + "/log", [&](std::string_view record) {
    Record::decode(record, *parts_, options_).apply_to(state);
  });
  // Without a log every part would pass for the remains of a failed insert.
  if (state.version == 0 && !parts_->list().empty()) {
    throw Error(ErrorCode::corrupted_data, "{} has parts, but its commit log is missing or empty", folder)
        .with_hint("Restore the folder `log`, or move `parts` away to start afresh.");
  }
  std::unordered_set<uint64_t> used;
  state.tables.for_each([&](TableId, const TableParts& table) {
    for (const StoredPartPtr& part : table.all_kept()) used.insert(part->data->file());
  });
  parts_->remove_others(used);
  latest_ = std::make_shared<const Snapshot>(std::move(state));
}

SnapshotPtr Store::snapshot() const {
  const std::scoped_lock lock(durable_mutex_);
  return durable_;
}

Replicator* Store::replicator_of(TableId table) const {
  if (replicator_ == nullptr) return nullptr;
  const SnapshotPtr state = snapshot();
  const TableParts* parts = state->tables.find(table);
  return parts != nullptr && parts->layout->is_replicated ? replicator_ : nullptr;
}

WrittenPart Store::write(Effort effort, size_t memory_limit, const std::function<PartSize(ByteSink&)>& encode) {
  return parts_->write(effort, memory_limit, encode);
}

uint64_t Store::free_bytes() const { return parts_->free_bytes(); }

void Store::conform(std::vector<NewPart>& parts, const Snapshot& state) {
  QueryControl control;
  const Workers workers;
  std::erase_if(parts, [&](NewPart& part) {
    if (!part.is_outdated(state)) return false;
    part.layout = state.tables.find(part.table)->layout;
    const PartEditor editor(*this, *part.layout, workers, control);
    const PartPtr opened = part.written.open();
    std::optional<WrittenPart> conformed = editor.fits(*opened) ? part.written : editor.conform(opened);
    if (conformed) part.written = std::move(*conformed);
    return !conformed;
  });
}

bool Store::commit(Edit edit) {
  if (replicator_ != nullptr && edit.sharing.kind != Sharing::Kind::agreed &&
      std::ranges::any_of(edit.tables(), [&](TableId table) { return replicator_of(table) != nullptr; })) {
    return replicator_->commit(std::move(edit));
  }
  const auto holds = [&](TableId table) {
    const auto claim = claims_.find(table);
    // A turn holds writes back before the replicas agree on them.
    return claim != claims_.end() && claim->second.holds_inserts && claim->second.owner != edit.claim &&
           claim->second.owner->turn() == nullptr;
  };
  // Rows that a replicated table decides on are held back as a parcel, and never once they are agreed.
  const auto is_held = [&] {
    return (edit.sharing.kind != Sharing::Kind::agreed && std::ranges::any_of(edit.inserted, holds, &NewPart::table)) ||
           std::ranges::any_of(edit.parcels, [&](const ParcelOf& held) { return held.parcel && holds(held.table); });
  };
  while (true) {
    if (has_new_file(edit)) parts_->sync();
    std::unique_lock lock(commit_mutex_);
    if (edit.yields && is_held()) return false;
    claim_ended_.wait(lock, [&] { return !is_held(); });
    if (edit.is_still_wanted && !edit.is_still_wanted(*latest_)) return false;
    if (std::ranges::none_of(edit.inserted, [&](const NewPart& part) { return part.is_outdated(*latest_); })) {
      transact(record_of(edit, *latest_), Logging::needed, lock);
      return true;
    }
    const SnapshotPtr state = latest_;
    lock.unlock();
    conform(edit.inserted, *state);
  }
}

bool Store::try_replace(TableId table, std::span<const StoredPartPtr> parts, const std::optional<WrittenPart>& merged,
                        const PartLayout* layout) {
  if (Replicator* replicator = replicator_of(table)) {
    Edit edit{.sharing = {.kind = Sharing::Kind::merge}};
    for (const StoredPartPtr& part : parts) edit.changed.push_back({.table = table, .before = part});
    if (merged) edit.changed.push_back({.table = table, .after = merged_part(parts, *merged)});
    edit.is_still_wanted = [&](const Snapshot& state) {
      return parts.front()->first_number > claimed_up_to(table) && are_replaceable(table, parts, layout, state);
    };
    return replicator->commit(std::move(edit));
  }
  Record record;
  if (merged) {
    if (!merged->in_memory()) parts_->sync();
    record.changes.emplace_back(change::AddPart{table, merged_part(parts, *merged)});
  } else {
    record.changes.emplace_back(change::RemoveParts{
        {table, parts.front()->partition.id}, parts.front()->first_number, parts.back()->last_number});
  }
  const bool within_memory = merged && merged->in_memory() && std::ranges::all_of(parts, &StoredPart::in_memory);
  std::unique_lock lock(commit_mutex_);
  const auto claim = claims_.find(table);
  if (claim != claims_.end() && parts.front()->first_number <= claim->second.up_to) return false;
  if (!are_replaceable(table, parts, layout, *latest_)) return false;
  transact(record, within_memory ? Logging::needless : Logging::needed, lock);
  return true;
}

uint64_t Store::claimed_up_to(TableId table) const {
  const std::scoped_lock lock(commit_mutex_);
  const auto claim = claims_.find(table);
  return claim == claims_.end() ? 0 : claim->second.up_to;
}

bool Store::wait_unclaimed(TableId table, QueryControl& control) {
  bool has_waited = false;
  for (const Replicator* replicator = replicator_of(table);
       replicator != nullptr && replicator->is_changed_elsewhere(table);) {
    control.check();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    has_waited = true;
  }
  return wait_unclaimed_here(table, control) || has_waited;
}

bool Store::wait_unclaimed_here(TableId table, QueryControl& control) {
  std::unique_lock lock(commit_mutex_);
  if (!claims_.contains(table)) return false;
  while (!claim_ended_.wait_for(lock, std::chrono::milliseconds(50), [&] { return !claims_.contains(table); })) {
    lock.unlock();
    control.check();
    lock.lock();
  }
  return true;
}

void Store::transact(const Record& record, Logging logging, std::unique_lock<std::mutex>& lock) {
  const auto next = std::make_shared<Snapshot>(*latest_);
  const std::vector<change::AddPart> lost = record.apply_to(*next);
  if (log_ && logging == Logging::needed && !record.changes.empty()) {
    const auto space = only_removes(record) ? CommitLog::Space::frees : CommitLog::Space::consumes;
    last_ticket_ = log_->enqueue(record.encode(), space);
  }
  // From here on the record may reach the disk even if the wait fails.
  for_each_added(record, [](const change::AddPart& added) { added.part->data->set_needed(true); });
  for (const auto& change : record.changes) {
    const auto* held = std::get_if<ParcelOf>(&change);
    if (held == nullptr || !held->parcel) continue;
    for (const StoredPartPtr& part : held->parcel->parts) part->data->set_needed(true);
  }
  const SnapshotPtr released_after_unlocking = std::exchange(latest_, next);
  const CommitLog::Ticket ticket = last_ticket_;
  lock.unlock();

  // Even a change without a record waits, as its state includes the commits before it.
  if (log_) log_->wait(ticket);
  for (const change::AddPart& gone : lost) gone.part->data->set_needed(false);
  publish(next);

  if (listener_) {
    std::set<PartitionKey> shrunk;
    for (const change::AddPart& gone : lost) shrunk.insert({gone.table, gone.part->partition.id});
    for_each_added(record, [&](const change::AddPart& added) {
      const PartitionKey key{added.table, added.part->partition.id};
      shrunk.erase(key);
      listener_(key, false);
    });
    for (const auto& change : record.changes) {
      if (const auto* deleted = std::get_if<change::DeleteRows>(&change)) listener_(deleted->from, false);
    }
    for (const PartitionKey& key : shrunk) listener_(key, true);
  }
  if (log_) checkpoint_if_due();
}

void Store::publish(SnapshotPtr state) {
  // The swap leaves the old state, and the deleting of its files, for after the unlocking.
  const std::scoped_lock lock(durable_mutex_);
  if (state->version > durable_->version) durable_.swap(state);
}

void Store::checkpoint_if_due() {
  const std::unique_lock lock(checkpoint_mutex_, std::try_to_lock);
  if (!lock || log_->bytes_since_checkpoint() < checkpoint_at_bytes_) return;
  try {
    checkpoint_at_bytes_ = std::max(options_.checkpoint_bytes, write_checkpoint());
  } catch (...) {
    // The commit that got here is durable all the same.
    spdlog::warn("Cannot write a checkpoint: {}", current_error().what());
    checkpoint_at_bytes_ = log_->bytes_since_checkpoint() + options_.checkpoint_bytes;
  }
}

uint64_t Store::write_checkpoint() {
  CommitLog::Checkpoint checkpoint = log_->prepare_checkpoint();
  std::unique_lock lock(commit_mutex_);
  checkpoint.cut();
  const SnapshotPtr state = latest_;
  lock.unlock();

  uint64_t bytes = 0;
  const auto add = [&](auto change) {
    const std::string record = Record{{std::move(change)}}.encode();
    checkpoint.add(record);
    bytes += record.size();
  };
  add(UsedNumbers{.table = state->last_table});
  state->entries.for_each([&](const EntryKey& key, const EntryPtr& entry) { add(change::SetEntry{key, entry}); });
  state->tables.for_each([&](TableId id, const TableParts& table) {
    add(UsedNumbers{id, table.last_number});
    for (const StoredPartPtr& part : table.all()) add(change::AddPart{id, part});
    table.detached.for_each(
        [&](const std::string&, const StoredPartPtr& part) { add(change::AddPart{id, part, true}); });
    std::ranges::for_each(table.inserts.restated(id), add);
    table.notes.for_each([&](const std::string& key, const std::string& text) { add(NoteOf{id, key, text}); });
    table.parcels.for_each([&](const std::string& name, const ParcelPtr& parcel) { add(ParcelOf{id, name, parcel}); });
  });
  checkpoint.finish();
  return bytes;
}

}  // namespace stoa
