#include "stoa/storage/latest_rows.h"

#include <numeric>

#include "stoa/columns/runs.h"
#include "stoa/columns/sort.h"
#include "stoa/functions/evaluator.h"
#include "stoa/functions/membership.h"
#include "stoa/storage/part_editor.h"
#include "stoa/storage/scan.h"

namespace stoa {
namespace {

/// About the new rows that are looked up at once.
constexpr uint64_t slice_rows = 1 << 20;
constexpr size_t most_stages = 16;

/// Ranges that hold all of `keys`, which are flat.
AcceptedRanges covering_ranges(const Vector& keys) {
  constexpr size_t most_ranges = 1024;
  const SortColumn column{.values = keys};
  const Buffer<uint32_t> order = sort_rows({&column, 1}, keys.size());
  const size_t step = (order.size() + most_ranges - 1) / most_ranges;
  AcceptedRanges accepted{.exact = false};
  for (size_t first = 0; first < order.size(); first += step) {
    ValueRange range{.low = keys.value(order[first]),
                     .high = keys.value(order[std::min(first + step, order.size()) - 1])};
    if (!accepted.ranges.empty() && accepted.ranges.back().high == range.low) {
      accepted.ranges.back().high = std::move(range.high);
    } else {
      accepted.ranges.push_back(std::move(range));
    }
  }
  return accepted;
}

/// Compares new rows with those that are left of the older parts. It works on rows of the sorting key, the version,
/// the part's place among all, and the row's number in it.
class Contest {
 public:
  /// `hidden` is kept up to date for each of `parts`.
  Contest(const std::shared_ptr<const PartLayout>& layout, std::span<const PartPtr> parts, std::span<RowMask> hidden,
          const Workers& workers, QueryControl& control)
      : layout_(layout),
        parts_(parts),
        hidden_(hidden),
        workers_(workers),
        control_(control),
        key_size_(layout->sorting_key.size()) {
    std::vector<ExpressionPtr> values = layout->sorting_key;
    const std::optional<size_t> version = layout->folding.version;
    values.push_back(version ? layout->column(*version) : make_constant(0, TypeId::uint8));
    values.push_back(layout->column(layout->place_of(ColumnOrigin::part_index)));
    values.push_back(layout->column(layout->place_of(ColumnOrigin::part_offset)));
    values_ = std::move(values);
  }

  /// Both are places among the parts.
  void run(std::span<const size_t> older, std::span<const size_t> fresh) {
    const bool has_each_key_once = fresh.size() == 1 && is_folded(*parts_[fresh[0]]);
    if (has_each_key_once && older.empty()) return;
    std::vector<Batch> slice;
    uint64_t rows = 0;
    for_each_batch(request_for(fresh), values_, control_, [&](Batch batch) {
      rows += batch.rows;
      slice.push_back(std::move(batch));
      if (!has_each_key_once || rows < slice_rows) return;
      decide(older, std::exchange(slice, {}));
      rows = 0;
    });
    if (!slice.empty()) decide(older, std::move(slice));
  }

 private:
  /// Parts that are not among `places` keep theirs in the request, so that `_part_index` is a place.
  [[nodiscard]] ScanRequest request_for(std::span<const size_t> places) const {
    ScanRequest request{.layout = layout_, .parts = std::vector<PartPtr>(parts_.size())};
    for (const size_t place : places) request.parts[place] = parts_[place]->with_deleted(hidden_[place]);
    return request;
  }

  [[nodiscard]] std::vector<Batch> rivals(std::span<const size_t> older, const Batch& fresh) const {
    ScanRequest request = request_for(older);
    if (older.empty()) return {};
    if (key_size_ > 0) {
      request.conditions = {make_hash_filter(layout_->sorting_key, std::span(fresh.columns).first(key_size_))};
      const Expression& first = *layout_->sorting_key[0];
      if (first.kind == Expression::Kind::column && !first.type.nullable() &&
          (is_integer(first.type.physical()) || first.type.is_string())) {
        request.hints.push_back({.column = first.column, .values = covering_ranges(fresh.columns[0].flatten())});
      }
    }
    return collect_batches(std::move(request), values_, workers_, control_);
  }

  void decide(std::span<const size_t> older, std::vector<Batch> slice) {
    const Batch fresh = Batch::concat(std::exchange(slice, {}));
    std::vector<Batch> pieces = rivals(older, fresh);
    pieces.push_back(fresh);
    const Batch all = Batch::concat(std::exchange(pieces, {}));

    std::vector<SortColumn> by_key_and_age;
    for (size_t i = 0; i < key_size_; ++i) by_key_and_age.push_back({.values = all.columns[i]});
    by_key_and_age.push_back({.values = all.columns[key_size_ + 1]});
    const Buffer<uint32_t> order = sort_rows(by_key_and_age, all.rows, workers_);
    const Batch keys = Batch{.columns = {all.columns.begin(), all.columns.begin() + static_cast<ptrdiff_t>(key_size_)},
                             .rows = all.rows}
                           .take(order);
    const FoldedRows winners =
        fold_rows({.kind = Folding::Kind::replacing, .version = key_size_}, FoldPurpose::merge, order,
                  mark_changes(keys.columns, keys.rows), [&](size_t column) { return all.columns[column]; });
    const Vector places = all.columns[key_size_ + 1].flatten();
    const Vector offsets = all.columns[key_size_ + 2].flatten();
    const uint32_t* winner = winners.rows.begin();
    for (const uint32_t row : order) {
      if (winner != winners.rows.end() && *winner == row) {
        ++winner;
      } else {
        hidden_[places.values<uint64_t>()[row]].add(offsets.values<uint64_t>()[row]);
      }
    }
  }

  const std::shared_ptr<const PartLayout>& layout_;
  std::span<const PartPtr> parts_;
  std::span<RowMask> hidden_;
  const Workers& workers_;
  QueryControl& control_;
  size_t key_size_;
  std::vector<ExpressionPtr> values_;
};

/// How many of the parts at `places` are looked up together. Much smaller ones, which will soon be merged, are not.
size_t stage_size(std::span<const PartPtr> parts, std::span<const size_t> places) {
  uint64_t rows = parts[places[0]]->size().rows;
  size_t count = 1;
  for (; count < places.size(); ++count) {
    const uint64_t next = parts[places[count]]->size().rows;
    if (rows + next > slice_rows || (rows > batch_rows && next < rows / 16)) break;
    rows += next;
  }
  return count;
}

}  // namespace

std::vector<PartPtr> LatestRows::resolve(const std::shared_ptr<const PartLayout>& layout, std::vector<PartPtr> parts,
                                         bool across_partitions, const Workers& workers, QueryControl& control) {
  std::unique_lock lock(mutex_, std::defer_lock);
  while (!lock.try_lock_for(std::chrono::milliseconds(50))) control.check();
  std::erase_if(stages_, [](const auto& entry) { return entry.second.empty() || entry.second[0].parts[0].expired(); });
  for (auto first = parts.begin(); first != parts.end();) {
    const std::string partition(across_partitions ? "" : (*first)->partition_id());
    const auto last = std::find_if(first, parts.end(), [&](const PartPtr& part) {
      return !across_partitions && part->partition_id() != partition;
    });
    resolve_together(layout, {first, last}, stages_[partition], workers, control);
    first = last;
  }
  return parts;
}

void LatestRows::resolve_together(const std::shared_ptr<const PartLayout>& layout, std::span<PartPtr> parts,
                                  std::vector<Stage>& stages, const Workers& workers, QueryControl& control) {
  std::vector<size_t> by_age(parts.size());
  std::iota(by_age.begin(), by_age.end(), 0);
  std::ranges::sort(by_age, {}, [&](size_t place) { return std::pair(parts[place]->last_number(), place); });
  const auto is_outdated = [&](const Stage& stage) {
    return std::ranges::mismatch(stage.parts, by_age, [&](const auto& known, size_t place) {
             return known.lock() == parts[place];
           }).in1 != stage.parts.end();
  };
  while (!stages.empty() && is_outdated(stages.back())) stages.pop_back();

  size_t done = stages.empty() ? 0 : stages.back().parts.size();
  std::vector<RowMask> hidden(parts.size());
  for (size_t i = 0; i < parts.size(); ++i)
    hidden[by_age[i]] = i < done ? stages.back().hidden[i] : parts[by_age[i]]->deleted();
  Contest contest(layout, parts, hidden, workers, control);
  while (done < parts.size()) {
    const size_t count = stage_size(parts, std::span(by_age).subspan(done));
    contest.run(std::span(by_age).first(done), std::span(by_age).subspan(done, count));
    done += count;
    if (stages.size() == most_stages) stages.erase(stages.begin() + (most_stages / 2));
    Stage& stage = stages.emplace_back();
    for (const size_t place : std::span(by_age).first(done)) {
      stage.parts.emplace_back(parts[place]);
      stage.hidden.push_back(hidden[place]);
    }
  }
  for (size_t place = 0; place < parts.size(); ++place)
    parts[place] = parts[place]->with_deleted(std::move(hidden[place]));
}

}  // namespace stoa
