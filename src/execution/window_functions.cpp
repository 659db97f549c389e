#include <cmath>

#include "execution/batches.h"
#include "execution/window.h"
#include "stoa/columns/builder.h"

namespace stoa {
namespace {

using Kind = step::WindowFunction::Kind;

/// Holds every 64-bit integer exactly.
using Position = long double;

struct Partition {
  uint32_t begin = 0;
  uint32_t end = 0;

  [[nodiscard]] uint32_t size() const { return end - begin; }
};

/// Sorted rows, with the edges of their partitions and of the peers in them.
class SortedRows {
 public:
  SortedRows(const Batch& rows, const step::Window& step) : rows_(rows), step_(step), size_(array_offset(rows.rows)) {
    const Buffer<uint8_t> changes = mark_changes(columns_at(rows, step.partition), size_);
    starts_.resize(size_ + 1);
    size_t count = 0;
    for (uint32_t row = 0; row < size_; ++row) {
      starts_[count] = row;
      count += changes[row];
    }
    starts_[count] = size_;
    starts_.resize(count + 1);
  }

  /// A T for each row, from `compute(partition, row)`, which is called in order.
  template <typename T, typename Compute>
  [[nodiscard]] Buffer<T> for_rows(Compute compute) const {
    Buffer<T> out(size_);
    for (size_t i = 0; i + 1 < starts_.size(); ++i) {
      const Partition partition{.begin = starts_[i], .end = starts_[i + 1]};
      for (uint32_t row = partition.begin; row < partition.end; ++row) {
        out[row] = static_cast<T>(compute(partition, row));
      }
    }
    return out;
  }

  [[nodiscard]] Buffer<uint64_t> dense_ranks() const {
    std::vector<Vector> keys;
    for (const step::SortKey& key : step_.order) keys.push_back(rows_.columns[key.column]);
    const Buffer<uint8_t> changes = mark_changes(keys, size_);
    uint64_t rank = 0;
    return for_rows<uint64_t>(
        [&](Partition in, uint32_t row) { return rank = row == in.begin ? 1 : rank + changes[row]; });
  }

  [[nodiscard]] Frames frames(const step::Frame& frame) const {
    return {.begins = edges(frame.unit, frame.begin, false), .ends = edges(frame.unit, frame.end, true)};
  }

  /// For each row, the first row at `distance` from it or further on; with `past`, the first that is further on.
  [[nodiscard]] Buffer<uint32_t> edges(step::Frame::Unit unit, std::optional<double> distance, bool past) const {
    if (!distance) return for_rows<uint32_t>([&](Partition in, uint32_t /*row*/) { return past ? in.end : in.begin; });
    if (unit == step::Frame::Unit::rows) {
      const int64_t shift = static_cast<int64_t>(*distance) + (past ? 1 : 0);
      return for_rows<uint32_t>(
          [&](Partition in, uint32_t row) { return std::clamp<int64_t>(row + shift, in.begin, in.end); });
    }
    if (unit == step::Frame::Unit::range && *distance != 0) return search(key_positions(), Position{*distance}, past);
    const Buffer<uint64_t> ranks = dense_ranks();
    return search(ranks, static_cast<int64_t>(*distance), past);
  }

 private:
  template <typename T, typename Distance>
  [[nodiscard]] Buffer<uint32_t> search(const Buffer<T>& positions, Distance distance, bool past) const {
    uint32_t edge = 0;
    const auto at = [&](uint32_t row) { return static_cast<Distance>(positions[row]); };
    return for_rows<uint32_t>([&](Partition in, uint32_t row) {
      const Distance target = at(row) + distance;
      edge = std::max(edge, in.begin);
      while (edge < in.end && (past ? at(edge) <= target : at(edge) < target)) ++edge;
      return edge;
    });
  }

  /// The one sorting key as numbers that rise. NULL and NaN are infinitely far from all others.
  [[nodiscard]] Buffer<Position> key_positions() const {
    const step::SortKey key = step_.order.at(0);
    const Vector column = rows_.columns[key.column].flatten();
    const Position far = key.order.nulls_first ? -HUGE_VALL : HUGE_VALL;
    Buffer<Position> positions(size_);
    visit_number(column.physical(), [&]<typename T>() {
      std::ranges::transform(column.values<T>(), positions.begin(),
                             [](T value) { return static_cast<Position>(value); });
    });
    for (size_t row = 0; row < size_; ++row) {
      if (key.order.descending) positions[row] = -positions[row];
      if (column.is_null(row) || std::isnan(positions[row])) positions[row] = far;
    }
    return positions;
  }

  const Batch& rows_;
  const step::Window& step_;
  uint32_t size_;

  /// Of each partition, and then the end of the last.
  Buffer<uint32_t> starts_;
};

/// The first `size % tiles` tiles have a row more than the others.
uint64_t tile_of(uint64_t place, uint64_t size, uint64_t tiles) {
  const uint64_t small = size / tiles;
  const uint64_t in_large = (size % tiles) * (small + 1);
  return 1 + (place < in_large ? place / (small + 1) : (size % tiles) + ((place - in_large) / small));
}

Vector rank(Kind kind, const SortedRows& rows) {
  const Buffer<uint32_t> peers = rows.edges(step::Frame::Unit::range, 0, kind == Kind::cume_dist);
  if (kind == Kind::rank) {
    return Vector(rows.for_rows<uint64_t>([&](Partition in, uint32_t row) { return peers[row] - in.begin + 1; }));
  }
  return Vector(rows.for_rows<double>([&](Partition in, uint32_t row) {
    const uint32_t whole = kind == Kind::cume_dist ? in.size() : std::max(in.size() - 1, 1U);
    return static_cast<double>(peers[row] - in.begin) / whole;
  }));
}

/// For each row, the row that first_value or last_value takes; one outside the frame if there is none.
Buffer<int64_t> outermost_rows(const step::WindowFunction& function, const Vector& values, const Frames& frames) {
  const auto is_skipped = [&](int64_t row) { return function.skips_nulls && values.is_null(row); };
  Buffer<int64_t> chosen(values.size());
  int64_t next = 0;
  int64_t last = -1;
  for (size_t row = 0; row < chosen.size(); ++row) {
    if (function.kind == Kind::first_value) {
      while (next < frames.begins[row] || (next < frames.ends[row] && is_skipped(next))) ++next;
      chosen[row] = next;
    } else {
      for (; next < frames.ends[row]; ++next) last = is_skipped(next) ? last : next;
      chosen[row] = last;
    }
  }
  return chosen;
}

/// The same for lag, lead and nth_value.
Buffer<int64_t> counted_rows(Kind kind, const Vector& counts, const Frames& frames) {
  Buffer<int64_t> chosen(counts.flatten().values<int64_t>());
  for (int64_t row = 0; row < std::ssize(chosen); ++row) {
    const int64_t count = std::min<int64_t>(chosen[row], UINT32_MAX);
    if (count < (kind == Kind::nth_value ? 1 : 0)) {
      throw Error(ErrorCode::bad_arguments, "A window function cannot go by {} rows", count);
    }
    chosen[row] = kind == Kind::nth_value ? frames.begins[row] + count - 1 : row + (kind == Kind::lag ? -count : count);
  }
  return chosen;
}

/// The functions that give the value of some row in the frame.
Vector pick(const step::WindowFunction& function, std::span<const Vector> arguments, const Frames& frames,
            const Type& type) {
  const Vector& values = arguments[0];
  const Buffer<int64_t> chosen = arguments.size() == 1 ? outermost_rows(function, values, frames)
                                                       : counted_rows(function.kind, arguments[1], frames);
  Vector defaults = arguments.size() == 3 ? arguments[2] : Vector::constant(type, Value::default_of(type), 1);
  if (defaults.is_constant()) defaults = defaults.single();
  Buffer<uint32_t> places(values.size());
  for (size_t row = 0; row < places.size(); ++row) {
    const bool is_inside = chosen[row] >= frames.begins[row] && chosen[row] < frames.ends[row];
    places[row] = static_cast<uint32_t>(is_inside ? chosen[row] : places.size() + std::min(row, defaults.size() - 1));
  }
  return Vector::concat(std::array{values, defaults}).take(places);
}

Vector compute(const step::WindowFunction& function, std::span<const Vector> arguments, const SortedRows& rows,
               const Type& type, QueryControl& control) {
  switch (function.kind) {
    case Kind::aggregate:
      return aggregate_frames(function, arguments, rows.frames(function.frame), control);
    case Kind::row_number:
      return Vector(rows.for_rows<uint64_t>([](Partition in, uint32_t row) { return row - in.begin + 1; }));
    case Kind::dense_rank:
      return Vector(rows.dense_ranks());
    case Kind::rank:
    case Kind::percent_rank:
    case Kind::cume_dist:
      return rank(function.kind, rows);
    case Kind::ntile:
      return Vector(rows.for_rows<uint64_t>([tiles = arguments[0].value(0).as<uint64_t>()](Partition in, uint32_t row) {
        return tile_of(row - in.begin, in.size(), tiles);
      }));
    default:
      return pick(function, arguments, rows.frames(function.frame), type);
  }
}

}  // namespace

Batch add_window_columns(Batch rows, const Schema& schema, const step::Window& step, QueryControl& control) {
  const SortedRows sorted(rows, step);
  for (const step::WindowFunction& function : step.functions) {
    control.check();
    const Type& type = schema[rows.columns.size()].type;
    rows.columns.push_back(compute(function, columns_at(rows, function.arguments), sorted, type, control));
  }
  return rows;
}

}  // namespace stoa
