#include "stoa/storage/snapshot.h"

#include <algorithm>

#include "storage/part_folder.h"

namespace stoa {

WallTime wall_time_now() { return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now()); }

bool WrittenPart::in_memory() const { return data->file() == 0; }

std::string part_name(const PartitionName& partition, uint64_t first, uint64_t last, uint32_t level) {
  return fmt::format("{}_{}_{}_{}", partition.id, first, last, level);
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

const PartitionParts* Snapshot::find_partition(TableId table, const std::string& partition) const {
  const TableParts* parts = tables.find(table);
  return parts == nullptr ? nullptr : parts->partitions.find(partition);
}

bool Snapshot::holds(TableId table, std::span<const StoredPartPtr> parts) const {
  return std::ranges::all_of(parts, [&](const StoredPartPtr& part) {
    const PartitionParts* partition = find_partition(table, part->partition.id);
    const StoredPartPtr* found = partition == nullptr ? nullptr : partition->find(part->first_number);
    return found != nullptr && *found == part;
  });
}

}  // namespace stoa
