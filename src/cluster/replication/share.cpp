#include "cluster/replication/share.h"

#include <random>
#include <unordered_map>

namespace stoa {
namespace {

constexpr uint8_t share_version = 1;

class SharePacker {
 public:
  SharePacker(TableId table, Parcel& parcel) : table_(table), parcel_(parcel), out_(parcel.description) {}

  void pack(const Edit& edit) {
    out_.put(share_version);
    out_.put_string(edit.claim != nullptr && edit.claim->table() == table_ ? edit.sharing.definition : "");
    out_.put(std::ranges::contains(edit.truncated, table_));
    const auto put_partition = [&](const PartitionKey& key) { out_.put_string(key.partition); };
    put_list(edit.dropped, put_partition);
    put_list(edit.changed, [&](const ChangedPart& changed) {
      out_.put_string(changed.before ? changed.before->partition.id : "");
      out_.put_varint(changed.before ? changed.before->first_number : 0);
      out_.put(changed.after != nullptr);
      if (changed.after) put_part(*changed.after);
    });
    put_list(edit.no_longer_detached, [&](const PartOf& held) { out_.put_string(held.part->part->name()); });
    put_list(edit.detached, [&](const PartOf& held) { put_part(*held.part); });
    put_list(edit.inserted, [&](const NewPart& inserted) { put_part({inserted.written, inserted.partition}); });
    put_list(edit.forgotten, put_partition);
    put_list(edit.remembered, [&](const RememberedInsert& insert) { insert.encode(out_, true); });
    put_list(edit.used, [&](const UsedNumbers& used) { out_.put_varint(used.last_number); });
    put_list(edit.notes, [&](const NoteOf& note) {
      out_.put_string(note.key);
      out_.put_string(note.text);
    });
  }

 private:
  template <typename Item>
  void put_list(const std::vector<Item>& items, const auto& put) {
    out_.put_varint(std::ranges::count(items, table_, &Item::table));
    for (const Item& item : items) {
      if (item.table == table_) put(item);
    }
  }

  void put_part(StoredPart part) {
    thread_local std::mt19937_64 random = [] {
      std::random_device device;
      std::seed_seq seed{device(), device(), device(), device()};
      return std::mt19937_64(seed);
    }();
    const bool is_new = part.shared_id == 0;
    while (part.shared_id == 0) part.shared_id = random();
    part.encode_facts(out_);
    if (is_new) parcel_.parts.push_back(place_part(std::move(part)));
  }

  TableId table_;
  Parcel& parcel_;
  ByteWriter out_;
};

StoredPartPtr required_part(const StoredPartPtr* part) {
  if (part == nullptr)
    throw Error(ErrorCode::no_such_data_part, "The log changes a part that this replica does not have");
  return *part;
}

}  // namespace

Parcel pack_share(const Edit& edit, TableId table) {
  Parcel parcel{.decider = table};
  SharePacker(table, parcel).pack(edit);
  return parcel;
}

void unpack_share(std::string_view description, TableId table, const Snapshot& state, const PartFinder& find,
                  Edit& edit) {
  ByteReader in(description);
  if (in.get<uint8_t>() != share_version) {
    throw Error(ErrorCode::unknown_format_version,
                "Another replica runs a version of Stoa that this one cannot follow");
  }
  const auto text = [&] { return std::string(in.get_string()); };
  const auto part = [&] {
    StoredPart facts = StoredPart::decode_facts(in);
    facts.data = find(facts);
    return facts;
  };
  const auto get_list = [&](auto& items, const auto& get) {
    for (uint64_t left = in.get_varint(); left > 0; --left) items.push_back(get());
  };
  if (std::string definition = text(); !definition.empty()) edit.sharing.definition = std::move(definition);
  if (in.get<bool>()) edit.truncated.push_back(table);
  const auto partition = [&] { return PartitionKey{table, text()}; };
  get_list(edit.dropped, partition);
  get_list(edit.changed, [&] {
    const PartitionParts* parts = state.find_partition(table, text());
    const uint64_t number = in.get_varint();
    return ChangedPart{table, number == 0 ? nullptr : required_part(parts == nullptr ? nullptr : parts->find(number)),
                       in.get<bool>() ? place_part(part()) : nullptr};
  });
  get_list(edit.no_longer_detached,
           [&] { return PartOf{table, required_part(state.tables.find(table)->detached.find(text()))}; });
  get_list(edit.detached, [&] { return PartOf{table, place_part(part())}; });
  get_list(edit.inserted, [&] {
    const StoredPart inserted = part();
    return NewPart{table, inserted.partition, inserted};
  });
  get_list(edit.forgotten, partition);
  get_list(edit.remembered, [&] { return RememberedInsert::decode(table, in, true); });
  get_list(edit.used, [&] { return UsedNumbers{table, in.get_varint()}; });
  get_list(edit.notes, [&] { return NoteOf{table, text(), text()}; });
}

void unpack_share(const Parcel& parcel, TableId table, const Snapshot& state, Edit& edit) {
  std::unordered_map<uint64_t, std::shared_ptr<PartData>> known;
  const auto learn = [&](const std::vector<StoredPartPtr>& parts) {
    for (const StoredPartPtr& part : parts) known.emplace(part->shared_id, part->data);
  };
  learn(parcel.parts);
  const auto find = [&](const StoredPart& facts) {
    if (!known.contains(facts.shared_id)) learn(state.tables.find(table)->all_kept());
    if (!known.contains(facts.shared_id)) required_part(nullptr);
    return known.at(facts.shared_id);
  };
  unpack_share(parcel.description, table, state, find, edit);
}

Edit restate_table(TableId table, const Snapshot& state) {
  const TableParts& parts = *state.tables.find(table);
  Edit edit{.truncated = {table}, .remembered = parts.inserts.restated(table), .used = {{table, parts.last_number}}};
  for (const StoredPartPtr& part : parts.all()) edit.changed.push_back({.table = table, .after = part});
  parts.detached.for_each(
      [&](const std::string&, const StoredPartPtr& part) { edit.detached.push_back({table, part}); });
  parts.notes.for_each([&](const std::string& key, const std::string& text) {
    if (!key.starts_with(own_note_mark)) edit.notes.push_back({table, key, text});
  });
  return edit;
}

}  // namespace stoa
