#include "stoa/storage/folding.h"

#include <numeric>

#include "stoa/base/scope_exit.h"
#include "stoa/columns/selection.h"
#include "stoa/functions/aggregate.h"

namespace stoa {
namespace {

using FoldingKind = Folding::Kind;

/// Calls `visit(begin, end)` for each run of places.
template <typename Visit>
void for_each_run(std::span<const uint8_t> starts, const Visit& visit) {
  for (size_t begin = 0, end = 0; begin < starts.size(); begin = end) {
    for (end = begin + 1; end < starts.size() && starts[end] == 0;) ++end;
    visit(begin, end);
  }
}

/// The place where each run begins.
Buffer<uint32_t> first_places(std::span<const uint8_t> starts) {
  Buffer<uint32_t> places;
  for_each_run(starts, [&](size_t begin, size_t) { places.push_back(begin); });
  return places;
}

/// Of each run, the last of the places with the highest version.
Buffer<uint32_t> latest_places(std::span<const uint8_t> starts, const std::optional<Vector>& versions) {
  Buffer<uint32_t> places;
  if (!versions) {
    for_each_run(starts, [&](size_t, size_t end) { places.push_back(end - 1); });
    return places;
  }
  visit_integer(versions->physical(), [&]<typename T>() {
    const T* values = versions->values<T>().data();
    for_each_run(starts, [&](size_t best, size_t end) {
      for (size_t place = best + 1; place < end; ++place) best = values[place] >= values[best] ? place : best;
      places.push_back(best);
    });
  });
  return places;
}

/// What is left of a key's history: the row that cancels an older state, and the newest state.
Buffer<uint32_t> collapse(std::span<const uint8_t> starts, std::span<const int8_t> signs, FoldPurpose purpose) {
  Buffer<uint32_t> places;
  for_each_run(starts, [&](size_t begin, size_t end) {
    const std::span<const int8_t> run = signs.subspan(begin, end - begin);
    const int64_t balance = std::reduce(run.begin(), run.end(), int64_t{0});
    if (balance == 0 && run.back() < 0) return;
    if (balance <= 0 && purpose == FoldPurpose::merge)
      places.push_back(std::ranges::find(run, -1) - run.begin() + begin);
    if (balance >= 0) places.push_back(end - 1 - (std::find(run.rbegin(), run.rend(), 1) - run.rbegin()));
  });
  return places;
}

/// Each row cancels the nearest before it that has the other sign. The version is a part of the key.
Buffer<uint32_t> cancel_pairs(std::span<const uint8_t> starts, std::span<const int8_t> signs) {
  Buffer<uint32_t> places;
  for_each_run(starts, [&](size_t begin, size_t end) {
    const size_t before = places.size();
    for (size_t place = begin; place < end; ++place) {
      if (places.size() > before && signs[places.back()] != signs[place]) {
        places.resize(places.size() - 1);
      } else {
        places.push_back(place);
      }
    }
  });
  return places;
}

/// The sum of each run, or NULL if it has only those. Where a sum would not fit, a new run is begun and `is_cut` set.
template <typename T>
Vector sum_runs(const Vector& column, std::span<uint8_t> starts, bool& is_cut) {
  const T* values = column.values<T>().data();
  const uint8_t* nulls = column.nulls();
  Buffer<T> sums;
  Buffer<uint8_t> marks;
  for (size_t place = 0; place < starts.size(); ++place) {
    const uint8_t is_null = nulls == nullptr ? 0 : nulls[place];
    const T value = is_null != 0 ? T{0} : values[place];
    if (starts[place] == 0) {
      T sum{};
      if constexpr (std::is_floating_point_v<T>) {
        sum = sums.back() + value;
      } else if (__builtin_add_overflow(sums.back(), value, &sum)) {
        starts[place] = 1;
        is_cut = true;
      }
      if (starts[place] == 0) {
        sums.back() = sum;
        marks.back() &= is_null;
        continue;
      }
    }
    sums.push_back(value);
    marks.push_back(is_null);
  }
  const Vector result(std::move(sums));
  return nulls == nullptr ? result : result.with_nulls(Vector(std::move(marks)));
}

/// As aggregate_runs, for a function that gives a lone value back as it is. States are large, so they are made for a
/// few runs at a time, and only for those of several rows.
Vector combine_runs(const AggregateFunction& function, const Vector& column, std::span<const uint8_t> starts) {
  std::vector<Vector> pieces = {column};
  Buffer<uint32_t> sources;
  Buffer<uint32_t> places;
  Buffer<uint8_t> marks;
  auto next = static_cast<uint32_t>(column.size());
  const auto flush = [&] {
    if (!places.empty()) pieces.push_back(aggregate_runs(function, std::array{column.take(places)}, marks));
    places.clear();
    marks.clear();
  };
  for_each_run(starts, [&](size_t begin, size_t end) {
    sources.push_back(end - begin == 1 ? begin : next++);
    for (size_t place = begin; end - begin > 1 && place < end; ++place) {
      places.push_back(place);
      marks.push_back(starts[place]);
    }
    if (places.size() >= batch_rows) flush();
  });
  flush();
  return pieces.size() == 1 ? column : Vector::concat(pieces).take(sources);
}

/// The rows in which something is left of the sums.
Selection nonzero_rows(const Folding& folding, const FoldedRows& folded) {
  Buffer<uint8_t> keep(folded.rows.size(), 0);
  for (const size_t column : folding.summed) {
    const Vector& sums = folded.columns.at(column);
    const Selection kept = Selection::where(sums);
    for (const uint32_t row : kept.rows()) keep[row] = 1;
  }
  for (const Folding::Combined& map : folding.combined) {
    const Vector keys = folded.columns.at(map.columns[0]).flatten();
    for (size_t row = 0; row < keep.size(); ++row)
      keep[row] |= static_cast<uint8_t>(keys.offsets()[row] < keys.offsets()[row + 1]);
  }
  return Selection(keep);
}

/// Its `rows` are places.
FoldedRows compute(const Folding& folding, Buffer<uint8_t> starts, const std::function<Vector(size_t)>& sorted) {
  FoldedRows folded;
  // A merge never changes a total: rows whose sum does not fit stay apart.
  for (bool is_cut = true; std::exchange(is_cut, false);) {
    for (const size_t column : folding.summed) {
      const Vector values = sorted(column).flatten();
      folded.columns[column] =
          visit_number(values.physical(), [&]<typename T>() { return sum_runs<T>(values, starts, is_cut); });
    }
  }
  folded.rows = first_places(starts);
  for (const auto& [columns, function, is_map] : folding.combined) {
    std::vector<Vector> arguments;
    std::ranges::transform(columns, std::back_inserter(arguments), sorted);
    const Vector result =
        is_map ? aggregate_runs(*function, arguments, starts).flatten() : combine_runs(*function, arguments[0], starts);
    for (size_t i = 0; i < columns.size(); ++i)
      folded.columns[columns[i]] = columns.size() == 1 ? result : result.children()[i];
  }
  const bool drops_zeros = folding.kind == FoldingKind::summing && !folded.columns.empty() &&
                           std::ranges::all_of(folding.combined, &Folding::Combined::is_map);
  if (!drops_zeros) return folded;
  const Selection kept = nonzero_rows(folding, folded);
  folded.rows = Buffer<uint32_t>(Vector(std::move(folded.rows)).filter(kept).values<uint32_t>());
  for (auto& [column, values] : folded.columns) values = values.filter(kept);
  return folded;
}

}  // namespace

Vector aggregate_runs(const AggregateFunction& function, std::span<const Vector> arguments,
                      std::span<const uint8_t> starts) {
  Buffer<uint32_t> groups(starts.size());
  uint32_t count = 0;
  for (size_t place = 0; place < starts.size(); ++place) groups[place] = (count += starts[place]) - 1;
  Buffer<uint64_t> memory(count * function.state_size() / sizeof(uint64_t), 0);
  const States states{.first = reinterpret_cast<char*>(memory.data()), .stride = function.state_size()};
  const ScopeExit destroy([&] { function.destroy(states, count); });
  function.add(states, groups, arguments);
  return function.finish(states, count);
}

void Folding::for_each_column(const std::function<void(size_t&)>& visit) {
  if (version) visit(*version);
  if (sign) visit(*sign);
  std::ranges::for_each(summed, visit);
  for (Combined& each : combined) std::ranges::for_each(each.columns, visit);
}

FoldedRows fold_rows(const Folding& folding, FoldPurpose purpose, std::span<const uint32_t> order,
                     std::span<const uint8_t> starts, const std::function<Vector(size_t)>& fetch) {
  FoldedRows folded;
  if (order.empty()) return folded;
  const auto sorted = [&](size_t column) { return fetch(column).take(order); };
  const auto flat = [&](size_t column) { return sorted(column).flatten(); };
  const std::optional<Vector> signs = folding.sign.transform(flat);
  if (folding.computes()) {
    folded = compute(folding, Buffer<uint8_t>(starts), sorted);
  } else if (folding.kind == FoldingKind::collapsing) {
    folded.rows = collapse(starts, signs.value().values<int8_t>(), purpose);
  } else if (folding.kind == FoldingKind::versioned_collapsing) {
    folded.rows = cancel_pairs(starts, signs.value().values<int8_t>());
  } else {
    folded.rows = latest_places(starts, folding.version.transform(flat));
    if (signs && purpose == FoldPurpose::final) {
      const auto deleted =
          std::ranges::remove_if(folded.rows, [&](uint32_t place) { return signs->values<uint8_t>()[place] != 0; });
      folded.rows.resize(folded.rows.size() - deleted.size());
    }
  }
  for (uint32_t& row : folded.rows) row = order[row];
  return folded;
}

}  // namespace stoa
