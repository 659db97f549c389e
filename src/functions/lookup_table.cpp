#include "stoa/functions/lookup_table.h"

#include <bit>
#include <numeric>
#include <ranges>

#include "functions/vector_tools.h"
#include "stoa/base/error.h"
#include "stoa/columns/builder.h"
#include "stoa/columns/hash.h"
#include "stoa/columns/sort.h"

namespace stoa {
namespace {

constexpr uint32_t no_row = UINT32_MAX;

/// A range without a start has NULL there. One without an end has too, and NULL sorts last by default.
constexpr SortOrder order_of_starts{.nulls_first = true};

uint64_t hash_of(uint64_t key) { return hash_word(key) >> 32; }
uint64_t hash_of(std::string_view key) { return hash_bytes(key) >> 32; }

/// Calls `use` with the values of what LookupTable::packed made.
template <typename Use>
void with_keys(const Vector& keys, const Use& use) {
  keys.physical() == Physical::string ? use(keys.values<std::string_view>()) : use(keys.values<uint64_t>());
}

}  // namespace

LookupTable::LookupTable(LookupShape shape, std::vector<Batch> rows) : shape_(std::move(shape)) {
  Batch defaults{.rows = 1};
  for (size_t i = 0; i < shape_.columns.size(); ++i) {
    defaults.columns.push_back(make_vector(shape_.columns[i].type, {&shape_.defaults[i], 1}));
  }
  rows.push_back(std::move(defaults));
  rows_ = Batch::concat(std::exchange(rows, {}));
  if (rows_.rows > no_row / 2) throw Error(ErrorCode::too_many_rows, "A dictionary holds at most {} rows", no_row / 2);
  for (Vector& column : rows_.columns) column = column.flatten_deep().compact();

  if (shape_.has_range) sort_ranges();
  Buffer<uint32_t> firsts = build_index();
  if (shape_.has_range || firsts.size() == size()) return;
  firsts.push_back(size());
  rows_ = rows_.take(firsts);
  build_index();
}

size_t LookupTable::byte_size() const {
  return rows_.byte_size() + keys_.byte_size() +
         (sizeof(uint32_t) * (slots_.size() + key_ends_.size() + reaches_.size()));
}

Vector LookupTable::packed(std::span<const Vector> keys) const {
  const Type& first = shape_.columns.front().type;
  if (shape_.key_count == 1 && !first.nullable()) {
    if (first.is_string()) return keys[0].flatten();
    if (is_number(first.physical()) && !first.is_float() && byte_width(first.physical()) <= sizeof(uint64_t)) {
      return cast_numbers(keys[0].flatten(), Physical::u64);
    }
  }
  std::vector<Type> types;
  for (size_t i = 0; i < shape_.key_count; ++i) types.push_back(shape_.columns[i].type);
  return serialize_rows(Type::tuple(std::move(types)),
                        Vector::tuple(map_vectors(keys.first(shape_.key_count), &Vector::flatten), keys[0].size()))
      .flatten();
}

template <typename Key>
size_t LookupTable::slot_of(const Key& key, std::span<const Key> own) const {
  if constexpr (std::is_integral_v<Key>) {
    // The last slot stays empty.
    if (is_dense_) return std::min<uint64_t>(key, slots_.size() - 1);
  }
  const size_t mask = slots_.size() - 1;
  size_t slot = hash_of(key) & mask;
  while (slots_[slot] != no_row && own[slots_[slot]] != key) slot = (slot + 1) & mask;
  return slot;
}

Buffer<uint32_t> LookupTable::build_index() {
  keys_ = packed(rows_.columns);
  const size_t hashed_slots = std::bit_ceil(2 * rows_.rows);
  const uint64_t highest =
      keys_.physical() == Physical::string ? UINT64_MAX : std::ranges::max(keys_.values<uint64_t>());
  is_dense_ = highest < 2 * hashed_slots;
  slots_ = Buffer<uint32_t>(is_dense_ ? highest + 2 : hashed_slots, no_row);

  Buffer<uint32_t> firsts;
  with_keys(keys_, [&](auto own) {
    for (uint32_t i = 0; i < size(); ++i) {
      const uint32_t row = shape_.last_duplicate_wins ? size() - 1 - i : i;
      uint32_t& slot = slots_[slot_of(own[row], own)];
      if (slot == no_row) firsts.push_back(slot = row);
      if (!shape_.has_range) continue;
      const Vector& ends = column(shape_.key_count + 1);
      key_ends_[slot] = row + 1;
      reaches_[row] = slot == row || compare_rows(ends, row, ends, reaches_[row - 1]) > 0 ? row : reaches_[row - 1];
    }
  });
  if (shape_.last_duplicate_wins) std::ranges::reverse(firsts);
  return firsts;
}

void LookupTable::sort_ranges() {
  const Batch own = rows();
  const std::vector<SortColumn> order{
      {packed(own.columns)}, {own.columns[shape_.key_count], order_of_starts}, {own.columns[shape_.key_count + 1]}};
  Buffer<uint32_t> sorted = sort_rows(order, own.rows);
  sorted.push_back(size());
  rows_ = rows_.take(sorted);
  key_ends_.resize(size());
  reaches_.resize(size());
}

uint32_t LookupTable::find_range(uint32_t first, const Vector& points, size_t point) const {
  const auto has_started = [&](uint32_t row) {
    return compare_rows(column(shape_.key_count), row, points, point, order_of_starts) <= 0;
  };
  const auto has_ended = [&](uint32_t row) {
    return compare_rows(column(shape_.key_count + 1), row, points, point) < 0;
  };
  const auto rows = std::views::iota(first, key_ends_[first]);
  const auto first_without = [&](const auto& test) {
    return first + static_cast<uint32_t>(std::ranges::partition_point(rows, test) - rows.begin());
  };
  const uint32_t earliest = first_without([&](uint32_t row) { return has_ended(reaches_[row]); });
  uint32_t after = first_without(has_started);
  if (earliest >= after) return size();
  if (!shape_.latest_range_wins) return earliest;
  while (has_ended(after - 1)) --after;
  return after - 1;
}

Buffer<uint32_t> LookupTable::find(std::span<const Vector> keys) const {
  Buffer<uint32_t> found(keys[0].size());
  with_keys(packed(keys), [&]<typename Key>(std::span<const Key> wanted) {
    const std::span<const Key> own = keys_.values<Key>();
    const uint32_t missing = size();
    for (size_t i = 0; i < wanted.size(); ++i) found[i] = std::min(slots_[slot_of(wanted[i], own)], missing);
  });
  if (!shape_.has_range) return found;
  const Vector points = keys[shape_.key_count].flatten();
  for (size_t i = 0; i < found.size(); ++i) {
    if (found[i] != size()) found[i] = find_range(found[i], points, i);
  }
  return found;
}

}  // namespace stoa
