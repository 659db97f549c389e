#include "stoa/storage/insert_history.h"

#include <algorithm>

namespace stoa {

std::span<const std::string> InsertHistory::partitions_of(const InsertId& id, uint64_t window) const {
  const Insert* insert = by_id_.find(id);
  if (insert == nullptr || last_number_ - insert->number >= window) return {};
  return insert->partitions;
}

void InsertHistory::add(const InsertId& id, std::vector<std::string> partitions, uint64_t window) {
  std::ranges::copy(partitions_of(id, window), std::back_inserter(partitions));
  if (const Insert* earlier = by_id_.find(id)) by_number_.erase(earlier->number);
  by_id_.set(id, {++last_number_, std::move(partitions)});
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

void InsertHistory::for_each(const std::function<void(const InsertId&, const std::vector<std::string>&)>& visit) const {
  by_number_.for_each([&](uint64_t, const InsertId& id) { visit(id, by_id_.find(id)->partitions); });
}

}  // namespace stoa
