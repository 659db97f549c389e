#include "stoa/storage/snapshot.h"

#include <algorithm>

#include "storage/part_file.h"
#include "storage/part_folder.h"

namespace stoa {
namespace {

constexpr uint8_t full_effort_flag = 1;
constexpr uint8_t shared_flag = 2;

}  // namespace

WallTime wall_time_now() { return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now()); }

bool WrittenPart::in_memory() const { return data->file() == 0; }

std::string part_name(const PartitionName& partition, uint64_t first, uint64_t last, uint32_t level) {
  return fmt::format("{}_{}_{}_{}", partition.id, first, last, level);
}

PartPtr WrittenPart::open() const {
  return Part("new", size, [bytes = data] { return bytes->load(); }).with_deleted(deleted);
}

PartBytes WrittenPart::bytes() const { return data->load(); }

void WrittenPart::verify(const std::string& name) const {
  const std::shared_ptr<const PartFile> file = Part(name, size, [this] { return bytes(); }).file();
  file->verify();
}

void StoredPart::encode_facts(ByteWriter& out) const {
  out.put_string(partition.id);
  out.put_string(partition.label);
  for (const uint64_t number :
       {first_number, last_number, uint64_t{level}, size.rows, size.granules, size.bytes, size.plain_bytes}) {
    out.put_varint(number);
  }
  out.put<uint8_t>((effort == Effort::full ? full_effort_flag : 0) | (shared_id != 0 ? shared_flag : 0));
  if (shared_id != 0) out.put(shared_id);
  out.put(written_at);
  out.put(oldest_insert_at);
  deleted.encode(out);
}

StoredPart StoredPart::decode_facts(ByteReader& in) {
  StoredPart part;
  part.partition = {.id = std::string(in.get_string()), .label = std::string(in.get_string())};
  part.first_number = in.get_varint();
  part.last_number = in.get_varint();
  part.level = static_cast<uint32_t>(in.get_varint());
  for (uint64_t* number : {&part.size.rows, &part.size.granules, &part.size.bytes, &part.size.plain_bytes}) {
    *number = in.get_varint();
  }
  const auto flags = in.get<uint8_t>();
  part.effort = (flags & full_effort_flag) != 0 ? Effort::full : Effort::light;
  if ((flags & shared_flag) != 0) part.shared_id = in.get<uint64_t>();
  part.written_at = in.get<WallTime>();
  part.oldest_insert_at = in.get<WallTime>();
  part.deleted = RowMask::decode(in);
  return part;
}

StoredPartPtr place_part(StoredPart part) {
  std::string name = part_name(part.partition, part.first_number, part.last_number, part.level);
  part.part = Part(
                  std::move(name), part.size, [data = part.data] { return data->load(); }, part.last_number)
                  .with_deleted(part.deleted);
  return std::make_shared<const StoredPart>(std::move(part));
}

StoredPartPtr with_contents(const StoredPart& part, const WrittenPart& written) {
  StoredPart changed = part;
  static_cast<WrittenPart&>(changed) = written;
  changed.written_at = wall_time_now();
  return place_part(std::move(changed));
}

StoredPartPtr with_deletions(const StoredPart& part, const RowMask& rows) {
  StoredPart changed = part;
  changed.deleted.add(rows);
  changed.part = part.part->with_deleted(changed.deleted);
  return std::make_shared<const StoredPart>(std::move(changed));
}

std::vector<StoredPartPtr> oldest_first(const PartitionParts& parts) {
  std::vector<StoredPartPtr> list;
  list.reserve(parts.size());
  parts.for_each([&](uint64_t, const StoredPartPtr& part) { list.push_back(part); });
  return list;
}

std::vector<StoredPartPtr> TableParts::all() const {
  std::vector<StoredPartPtr> list;
  partitions.for_each([&](const std::string&, const PartitionParts& parts) {
    parts.for_each([&](uint64_t, const StoredPartPtr& part) { list.push_back(part); });
  });
  return list;
}

std::vector<StoredPartPtr> TableParts::all_kept() const {
  std::vector<StoredPartPtr> list = all();
  detached.for_each([&](const std::string&, const StoredPartPtr& part) { list.push_back(part); });
  parcels.for_each([&](const std::string&, const ParcelPtr& parcel) { list.append_range(parcel->parts); });
  return list;
}

std::string Snapshot::note(TableId table, const std::string& key) const {
  const TableParts* parts = tables.find(table);
  const std::string* text = parts == nullptr ? nullptr : parts->notes.find(key);
  return text == nullptr ? "" : *text;
}

const PartitionParts* Snapshot::find_partition(TableId table, const std::string& partition) const {
  const TableParts* parts = tables.find(table);
  return parts == nullptr ? nullptr : parts->partitions.find(partition);
}

StoredPartPtr Snapshot::find_current(TableId table, const StoredPart& part) const {
  const PartitionParts* partition = find_partition(table, part.partition.id);
  const StoredPartPtr* found = partition == nullptr ? nullptr : partition->find(part.first_number);
  return found != nullptr && (*found)->data == part.data ? *found : nullptr;
}

bool Snapshot::holds(TableId table, std::span<const StoredPartPtr> parts) const {
  return std::ranges::all_of(parts, [&](const StoredPartPtr& part) {
    const StoredPartPtr current = find_current(table, *part);
    return current && current->deleted.count() == part->deleted.count();
  });
}

}  // namespace stoa
