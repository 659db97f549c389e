#include "stoa/storage/insert_history.h"

#include <algorithm>

namespace stoa {

void RememberedInsert::encode(ByteWriter& out, bool with_times) const {
  for (const uint64_t half : id) out.put(half);
  out.put_varint(window);
  out.put_varint(partitions.size());
  for (const std::string& partition : partitions) out.put_string(partition);
  if (with_times) out.put(std::array{second, since});
}

RememberedInsert RememberedInsert::decode(uint64_t table, ByteReader& in, bool with_times) {
  RememberedInsert insert{.table = table, .id = in.get<InsertId>(), .window = in.get_varint()};
  for (uint64_t left = in.get_varint(); left > 0; --left) insert.partitions.emplace_back(in.get_string());
  if (!with_times) return insert;
  insert.second = in.get<int64_t>();
  insert.since = in.get<int64_t>();
  return insert;
}

std::span<const std::string> InsertHistory::partitions_of(const InsertId& id, uint64_t window, int64_t since) const {
  const Insert* insert = by_id_.find(id);
  if (insert == nullptr || last_number_ - insert->number >= window || insert->second < since) return {};
  return insert->partitions;
}

void InsertHistory::add(RememberedInsert insert) {
  auto& [table, id, partitions, window, second, since] = insert;
  std::ranges::copy(partitions_of(id, window, since), std::back_inserter(partitions));
  if (const Insert* earlier = by_id_.find(id)) by_number_.erase(earlier->number);
  by_id_.set(id, {++last_number_, std::move(partitions), second});
  by_number_.set(last_number_, id);
  if (last_number_ <= window) return;
  by_number_.extract(0, last_number_ - window).for_each([&](uint64_t, const InsertId& old) { by_id_.erase(old); });
}

void InsertHistory::forget(const std::string& partition) {
  const PersistentMap<InsertId, Insert> before = by_id_;
  before.for_each([&](const InsertId& id, Insert insert) {
    if (std::erase(insert.partitions, partition) == 0) return;
    if (!insert.partitions.empty()) return by_id_.set(id, std::move(insert));
    by_id_.erase(id);
    by_number_.erase(insert.number);
  });
}

std::vector<RememberedInsert> InsertHistory::restated(uint64_t table) const {
  std::vector<RememberedInsert> inserts;
  by_number_.for_each([&](uint64_t, const InsertId& id) {
    const Insert& insert = *by_id_.find(id);
    inserts.push_back({table, id, insert.partitions, UINT64_MAX, insert.second});
  });
  return inserts;
}

}  // namespace stoa
