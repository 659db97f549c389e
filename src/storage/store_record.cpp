#include "storage/store_record.h"

#include <algorithm>

#include "stoa/base/bytes.h"
#include "storage/part_folder.h"

namespace stoa {
namespace {

enum class Tag : uint8_t {
  set_entry = 1,
  remove_entry = 2,
  add_part = 3,
  remove_parts = 4,
  mark_used = 5,
  add_detached = 6,
  delete_rows = 7,
  forget_detached = 8,
  remember_insert = 9,
  forget_inserts = 10,
  remember_timed_insert = 11,
  set_note = 12,
  add_parcel = 13,
  remove_parcel = 14,
};

void put(ByteWriter& out, const change::SetEntry& change) {
  out.put(change.entry ? Tag::set_entry : Tag::remove_entry);
  out.put_string(change.key.database);
  out.put_string(change.key.name);
  if (change.entry) out.put_string(change.entry->bytes);
}

void put_part(ByteWriter& out, const StoredPart& part) {
  part.encode_facts(out);
  out.put_varint(part.data->file());
  if (part.in_memory()) out.put_string(part.data->memory());
}

void put(ByteWriter& out, const change::AddPart& change) {
  out.put(change.detached ? Tag::add_detached : Tag::add_part);
  out.put_varint(change.table);
  put_part(out, *change.part);
}

void put(ByteWriter& out, const NoteOf& note) {
  out.put(Tag::set_note);
  out.put_varint(note.table);
  out.put_string(note.key);
  out.put_string(note.text);
}

void put(ByteWriter& out, const ParcelOf& change) {
  out.put(change.parcel ? Tag::add_parcel : Tag::remove_parcel);
  out.put_varint(change.table);
  out.put_string(change.id);
  if (!change.parcel) return;
  out.put_varint(change.parcel->decider);
  out.put_string(change.parcel->description);
  out.put_varint(change.parcel->parts.size());
  for (const StoredPartPtr& part : change.parcel->parts) put_part(out, *part);
}

void put(ByteWriter& out, const change::RemoveParts& change) {
  out.put(Tag::remove_parts);
  out.put_varint(change.from.table);
  out.put_string(change.from.partition);
  out.put_varint(change.first_number);
  out.put_varint(change.last_number);
}

void put(ByteWriter& out, const UsedNumbers& change) {
  out.put(Tag::mark_used);
  out.put_varint(change.table);
  out.put_varint(change.last_number);
}

void put(ByteWriter& out, const change::DeleteRows& change) {
  out.put(Tag::delete_rows);
  out.put_varint(change.from.table);
  out.put_string(change.from.partition);
  out.put_varint(change.first_number);
  change.rows.encode(out);
}

void put(ByteWriter& out, const change::ForgetDetached& change) {
  out.put(Tag::forget_detached);
  out.put_varint(change.table);
  out.put_string(change.name);
}

void put(ByteWriter& out, const RememberedInsert& insert) {
  out.put(insert.second == 0 ? Tag::remember_insert : Tag::remember_timed_insert);
  out.put_varint(insert.table);
  insert.encode(out, insert.second != 0);
}

void put(ByteWriter& out, const change::ForgetInserts& change) {
  out.put(Tag::forget_inserts);
  out.put_varint(change.from.table);
  out.put_string(change.from.partition);
}

std::string get_text(ByteReader& in) { return std::string(in.get_string()); }

StoredPartPtr get_part(ByteReader& in, PartFolder& folder) {
  StoredPart part = StoredPart::decode_facts(in);
  const uint64_t file = in.get_varint();
  part.data = file == 0 ? folder.in_memory(in.get_string()) : folder.in_file(file);
  return place_part(std::move(part));
}

ParcelPtr get_parcel(ByteReader& in, PartFolder& folder) {
  Parcel parcel{.decider = in.get_varint(), .description = get_text(in)};
  for (uint64_t left = in.get_varint(); left > 0; --left) parcel.parts.push_back(get_part(in, folder));
  return std::make_shared<const Parcel>(std::move(parcel));
}

/// Makes the changes of one record.
class Applier {
 public:
  explicit Applier(Snapshot& state) : state_(state) {}

  void operator()(const change::SetEntry& change) {
    const EntryPtr* old = state_.entries.find(change.key);
    if (old != nullptr) edit_followers(**old, [&](auto& keys) { std::erase(keys, change.key); });
    if (old != nullptr && (*old)->table != 0) {
      edit_table((*old)->table, [](TableParts& table) { --table.entries; });
      unnamed_.push_back((*old)->table);
    }
    if (!change.entry) return state_.entries.erase(change.key);
    state_.entries.set(change.key, change.entry);
    edit_followers(*change.entry,
                   [&](auto& keys) { keys.insert(std::ranges::lower_bound(keys, change.key), change.key); });
    const TableId id = change.entry->table;
    if (id == 0) return;
    if (state_.tables.find(id) == nullptr) state_.tables.set(id, {});
    edit_table(id, [&](TableParts& table) {
      table.layout = change.entry->layout;
      ++table.entries;
    });
    state_.last_table = std::max(state_.last_table, id);
  }

  void operator()(const change::AddPart& change) {
    if (state_.tables.find(change.table) == nullptr) {
      throw Error(ErrorCode::unknown_table, "The table was dropped while rows were being inserted into it");
    }
    const StoredPart& part = *change.part;
    kept_.insert(part.data.get());
    if (change.detached) {
      return edit_table(change.table, [&](TableParts& table) { table.detached.set(part.part->name(), change.part); });
    }
    edit_table(change.table, [&](TableParts& table) {
      const PartitionParts* found = table.partitions.find(part.partition.id);
      PartitionParts parts = found == nullptr ? PartitionParts() : *found;
      lose(change.table, parts.extract(part.first_number, part.last_number));
      parts.set(part.first_number, change.part);
      table.partitions.set(part.partition.id, std::move(parts));
      table.last_number = std::max(table.last_number, part.last_number);
    });
  }

  void operator()(const change::RemoveParts& change) {
    const PartitionParts* found = state_.find_partition(change.from.table, change.from.partition);
    if (found == nullptr) return;
    PartitionParts parts = *found;
    lose(change.from.table, parts.extract(change.first_number, change.last_number));
    edit_table(change.from.table, [&](TableParts& table) {
      parts.empty() ? table.partitions.erase(change.from.partition)
                    : table.partitions.set(change.from.partition, parts);
    });
  }

  void operator()(const change::DeleteRows& change) {
    const PartitionParts* found = state_.find_partition(change.from.table, change.from.partition);
    const StoredPartPtr* part = found == nullptr ? nullptr : found->find(change.first_number);
    if (part == nullptr)
      throw Error(ErrorCode::corrupted_data, "The commit log deletes rows of a part that is not there");
    PartitionParts parts = *found;
    parts.set(change.first_number, with_deletions(**part, change.rows));
    edit_table(change.from.table, [&](TableParts& table) { table.partitions.set(change.from.partition, parts); });
  }

  void operator()(const change::ForgetDetached& change) {
    edit_table(change.table, [&](TableParts& table) {
      if (const StoredPartPtr* part = table.detached.find(change.name)) lost_.push_back({change.table, *part});
      table.detached.erase(change.name);
    });
  }

  void operator()(const RememberedInsert& insert) {
    edit_table(insert.table, [&](TableParts& table) { table.inserts.add(insert); });
  }

  void operator()(const NoteOf& note) {
    edit_table(note.table, [&](TableParts& table) {
      note.text.empty() ? table.notes.erase(note.key) : table.notes.set(note.key, note.text);
    });
  }

  void operator()(const ParcelOf& change) {
    if (change.parcel && state_.tables.find(change.table) == nullptr) {
      throw Error(ErrorCode::unknown_table, "The table was dropped while it was being written to");
    }
    edit_table(change.table, [&](TableParts& table) {
      if (const ParcelPtr* old = table.parcels.find(change.id)) {
        for (const StoredPartPtr& part : (*old)->parts) lost_.push_back({change.table, part});
      }
      if (!change.parcel) return table.parcels.erase(change.id);
      table.parcels.set(change.id, change.parcel);
      for (const StoredPartPtr& part : change.parcel->parts) kept_.insert(part->data.get());
    });
  }

  void operator()(const change::ForgetInserts& change) {
    edit_table(change.from.table, [&](TableParts& table) {
      if (change.from.partition.empty()) table.inserts = {};
      table.inserts.forget(change.from.partition);
    });
  }

  void operator()(const UsedNumbers& change) {
    state_.last_table = std::max(state_.last_table, change.table);
    edit_table(change.table,
               [&](TableParts& table) { table.last_number = std::max(table.last_number, change.last_number); });
  }

  /// Tables go only now, as a rename takes one name away before it gives another.
  std::vector<change::AddPart> finish() {
    for (const TableId id : unnamed_) {
      const TableParts* table = state_.tables.find(id);
      if (table == nullptr || table->entries > 0) continue;
      for (const StoredPartPtr& part : table->all_kept()) lost_.push_back({id, part});
      state_.tables.erase(id);
    }
    // A part that only moved keeps its file.
    std::erase_if(lost_, [&](const change::AddPart& gone) { return kept_.contains(gone.part->data.get()); });
    return std::move(lost_);
  }

 private:
  template <typename Edit>
  void edit_table(TableId id, const Edit& edit) {
    const TableParts* found = state_.tables.find(id);
    if (found == nullptr) return;
    TableParts table = *found;
    edit(table);
    state_.tables.set(id, std::move(table));
  }

  template <typename Edit>
  void edit_followers(const CatalogEntry& entry, const Edit& edit) {
    if (!entry.follows) return;
    ++state_.views_version;
    const std::vector<EntryKey>* found = state_.followers.find(*entry.follows);
    std::vector<EntryKey> keys = found == nullptr ? std::vector<EntryKey>() : *found;
    edit(keys);
    keys.empty() ? state_.followers.erase(*entry.follows) : state_.followers.set(*entry.follows, std::move(keys));
  }

  void lose(TableId table, const PartitionParts& parts) {
    parts.for_each([&](uint64_t, const StoredPartPtr& part) { lost_.push_back({table, part}); });
  }

  Snapshot& state_;
  std::vector<TableId> unnamed_;
  std::vector<change::AddPart> lost_;
  std::unordered_set<const PartData*> kept_;
};

}  // namespace

std::string Record::encode() const {
  std::string bytes;
  ByteWriter out(bytes);
  for (const auto& change : changes) std::visit([&](const auto& one) { put(out, one); }, change);
  return bytes;
}

Record Record::decode(std::string_view bytes, PartFolder& folder, const StoreOptions& options) {
  Record record;
  const auto add = [&](auto change) { record.changes.emplace_back(std::move(change)); };
  for (ByteReader in(bytes); !in.at_end();) {
    switch (const auto tag = in.get<Tag>()) {
      case Tag::set_entry:
        add(change::SetEntry{{get_text(in), get_text(in)}, options.decode_entry(in.get_string())});
        break;
      case Tag::remove_entry:
        add(change::SetEntry{{get_text(in), get_text(in)}, nullptr});
        break;
      case Tag::add_part:
      case Tag::add_detached:
        add(change::AddPart{in.get_varint(), get_part(in, folder), tag == Tag::add_detached});
        break;
      case Tag::delete_rows:
        add(change::DeleteRows{{in.get_varint(), get_text(in)}, in.get_varint(), RowMask::decode(in)});
        break;
      case Tag::forget_detached:
        add(change::ForgetDetached{in.get_varint(), get_text(in)});
        break;
      case Tag::remove_parts:
        add(change::RemoveParts{{in.get_varint(), get_text(in)}, in.get_varint(), in.get_varint()});
        break;
      case Tag::remember_insert:
      case Tag::remember_timed_insert: {
        const TableId table = in.get_varint();
        add(RememberedInsert::decode(table, in, tag == Tag::remember_timed_insert));
        break;
      }
      case Tag::set_note:
        add(NoteOf{in.get_varint(), get_text(in), get_text(in)});
        break;
      case Tag::add_parcel:
      case Tag::remove_parcel:
        add(ParcelOf{in.get_varint(), get_text(in), tag == Tag::add_parcel ? get_parcel(in, folder) : nullptr});
        break;
      case Tag::forget_inserts:
        add(change::ForgetInserts{{in.get_varint(), get_text(in)}});
        break;
      case Tag::mark_used:
        add(UsedNumbers{in.get_varint(), in.get_varint()});
        break;
      default:
        throw Error(ErrorCode::unknown_format_version, "The commit log has a change of the unknown kind {}",
                    static_cast<int>(tag))
            .with_hint("It may have been written by a newer version.");
    }
  }
  return record;
}

std::vector<change::AddPart> Record::apply_to(Snapshot& state) const {
  Applier applier(state);
  for (const auto& change : changes) std::visit(applier, change);
  ++state.version;
  return applier.finish();
}

}  // namespace stoa
