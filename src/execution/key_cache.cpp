#include "execution/key_cache.h"

#include "stoa/columns/order_key.h"
#include "stoa/columns/selection.h"

namespace stoa {
namespace {

constexpr uint32_t unknown = UINT32_MAX;
constexpr size_t most_cells = 1 << 19;

/// Setting up this many cells costs about what the cache saves on one row.
constexpr size_t cells_per_row = 8;

}  // namespace

KeyCache::Side KeyCache::side_of(const Vector& part, size_t most_rows) {
  return visit_width(byte_width(part.physical()), [&]<typename T>() {
    const auto [min, max] = extremes_of(part.values<T>().data(), std::min(most_rows, part.values<T>().size()));
    return Side{.low = static_cast<uint64_t>(min), .span = static_cast<uint64_t>(max - min)};
  });
}

bool KeyCache::try_box(Box box, size_t most) {
  size_t cells = 1;
  for (const Side& side : box) {
    if (side.span >= most || (cells *= side.span + 1) > most) return false;
  }
  cells_.clear();
  cells_.resize(cells, unknown);
  box_ = std::move(box);
  credit_ -= cells;
  return true;
}

bool KeyCache::cover(const Box& needed, size_t rows) {
  credit_ = std::min(credit_ + (rows * cells_per_row), 4 * most_cells);
  bool inside = !box_.empty();
  Box wider = box_.empty() ? needed : box_;
  for (size_t i = 0; i < box_.size(); ++i) {
    const uint64_t low = std::min(box_[i].low, needed[i].low);
    const uint64_t span = std::max(box_[i].low + box_[i].span, needed[i].low + needed[i].span) - low;
    if (span == box_[i].span) continue;
    // Slack on the side that grew keeps the next rows from ending the box again.
    inside = false;
    const uint64_t below = low < box_[i].low ? std::min(low, span / 4) : 0;
    const uint64_t above = std::min(span / 4, UINT64_MAX - (low + span));
    wider[i] = {.low = low - below, .span = span + below + above};
  }
  return inside || try_box(std::move(wider), std::min(most_cells, credit_)) ||
         try_box(needed, std::min(rows / 2, credit_));
}

Buffer<uint32_t> KeyCache::cells_of(std::span<const Vector> parts, size_t rows) const {
  Buffer<uint32_t> cells(rows, 0);
  uint32_t step = 1;
  for (size_t i = 0; i < parts.size(); ++i) {
    const Vector flat = parts[i].flatten();
    visit_width(byte_width(flat.physical()), [&]<typename T>() {
      std::ranges::transform(cells, flat.values<T>(), cells.begin(),
                             [low = static_cast<uint32_t>(box_[i].low), step](uint32_t cell, T value) {
                               return cell + ((static_cast<uint32_t>(value) - low) * step);
                             });
    });
    step *= static_cast<uint32_t>(box_[i].span + 1);
  }
  return cells;
}

bool KeyCache::find_or_add(std::span<const Vector> parts, const GroupLayout& layout, GroupTable& table,
                           std::span<uint32_t> groups) {
  Box needed;
  for (const Vector& part : parts) {
    // The first few values are enough to rule out most wide keys.
    if (side_of(part, 32).span >= most_cells) return false;
    needed.push_back(side_of(part, groups.size()));
  }
  if (!cover(needed, groups.size())) return false;

  const Buffer<uint32_t> cells = cells_of(parts, groups.size());
  std::ranges::transform(cells, groups.begin(), [known = cells_.data()](uint32_t cell) { return known[cell]; });
  if (extremes_of(groups.data(), groups.size()).max != unknown) return true;

  Buffer<uint8_t> flags(groups.size());
  std::ranges::transform(groups, flags.begin(), [](uint32_t group) { return group == unknown; });
  const Selection missing{std::span<const uint8_t>(flags)};
  KeyParts missing_parts;
  for (const Vector& part : parts) missing_parts.push_back(part.filter(missing));
  Buffer<uint32_t> found(missing.count());
  table.find_or_add(layout.pack(missing_parts, found.size()).data(), layout.key_words(), found);
  const std::span<const uint32_t> rows = missing.rows();
  for (size_t i = 0; i < rows.size(); ++i) cells_[cells[rows[i]]] = groups[rows[i]] = found[i];
  return true;
}

}  // namespace stoa
