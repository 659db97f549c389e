#include "execution/grouping.h"

namespace stoa {
namespace {

/// Of the memory that is left, what groups may take before rows go to disk. Merging them takes as much again.
constexpr double grouping_memory_share = 0.35;

/// With fewer groups than this for a worker, it is not their number that fills the memory.
constexpr size_t least_spilled_groups = 64;

}  // namespace

/// The groups that are in memory, merged a few partitions to a morsel.
class Grouping::Groups final : public BatchSource {
 public:
  explicit Groups(std::unique_ptr<Grouping> grouping) : grouping_(std::move(grouping)) {
    for (PartialGroups& partial : grouping_->partials_) {
      if (partial.row_count() > 0) filled_.push_back(&partial);
      row_count_ += partial.row_count();
    }
    is_whole_ = filled_.size() == 1 && filled_[0]->is_whole();
    if (is_whole_ || filled_.empty()) {
      shares_ = filled_.size();
      return;
    }
    // Even few groups are shared out, as each may have much to merge or to sort.
    constexpr size_t share_rows = 4096;
    const Workers& workers = grouping_->resources_.workers;
    const size_t least = std::min(row_count_ / filled_.size(), 8 * workers.count());
    shares_ = std::min(std::max(row_count_ / share_rows, least), partition_count);
    (row_count_ > share_rows ? workers : Workers()).run(filled_.size(), [&](size_t i, size_t) {
      filled_[i]->set_aside();
    });
  }

  Morsel next() override {
    if (next_share_ == shares_) return {};
    return [this, share = next_share_++](const BatchConsumer& consume) {
      if (is_whole_) {
        grouping_->emit(filled_[0]->table().rows(), 0, row_count_, consume);
      } else {
        finish_partitions(share * partition_count / shares_, (share + 1) * partition_count / shares_, consume);
      }
    };
  }

  [[nodiscard]] bool is_streaming() const override { return false; }

 private:
  void finish_partitions(size_t begin, size_t end, const BatchConsumer& consume) {
    constexpr size_t most_reserved = 1 << 16;
    GroupTable table(grouping_->layout_);
    if (shares_ > 1) table.reserve(std::min(row_count_ / shares_, most_reserved));
    for (size_t partition = begin; partition < end; ++partition) {
      for (PartialGroups* partial : filled_) partial->merge_into(table, partition);
    }
    grouping_->emit(table.rows(), 0, table.size(), consume);
  }

  std::unique_ptr<Grouping> grouping_;
  std::vector<PartialGroups*> filled_;
  size_t row_count_ = 0;
  bool is_whole_ = false;
  size_t shares_ = 0;
  size_t next_share_ = 0;
};

/// The groups of workers that all have theirs in arrays, merged a range of keys to a morsel.
class Grouping::DenseResult final : public BatchSource {
 public:
  DenseResult(std::unique_ptr<Grouping> grouping, std::vector<DenseGroups*> arrays)
      : grouping_(std::move(grouping)), arrays_(std::move(arrays)) {
    std::ranges::sort(arrays_, std::greater(), &DenseGroups::end);
    next_ = std::ranges::min(arrays_, {}, &DenseGroups::begin)->begin();
    end_ = arrays_[0]->end();
    // Even few groups are shared out, as each may have much to merge or to sort.
    step_ = std::clamp<size_t>((end_ - next_) / (8 * grouping_->resources_.workers.count()), 1, batch_rows);
  }

  Morsel next() override {
    if (next_ == end_) return {};
    const size_t begin = std::exchange(next_, std::min(next_ + step_, end_));
    return [this, begin, end = next_](const BatchConsumer& consume) {
      DenseGroups& longest = *arrays_[0];
      for (DenseGroups* other : std::span(arrays_).subspan(1)) longest.merge(*other, begin, end);
      grouping_->emit(longest.rows(), begin, begin + longest.gather(begin, end), consume);
    };
  }

  [[nodiscard]] bool is_streaming() const override { return false; }

 private:
  std::unique_ptr<Grouping> grouping_;
  std::vector<DenseGroups*> arrays_;
  size_t next_ = 0;
  size_t end_ = 0;
  size_t step_ = 0;
};

Grouping::Grouping(GroupingSpec spec, const Resources& resources, size_t depth)
    : spec_(std::move(spec)),
      resources_(resources),
      depth_(depth),
      budget_(resources.control.memory, grouping_memory_share),
      keys_(spec_.key_types),
      layout_(keys_.widths(), spec_.functions) {
  for (size_t i = 0; i < resources.workers.count(); ++i) {
    partials_.emplace_back(layout_, budget_.bytes() / 2 / resources.workers.count());
  }
}

void Grouping::add(Batch rows, const std::vector<size_t>& functions, size_t worker) {
  PartialGroups& partial = partials_[worker];
  std::span<const Vector> rest = rows.columns;
  const auto take = [&](size_t count) { return std::exchange(rest, rest.subspan(count)).first(count); };
  const std::span<const Vector> keys = take(spec_.key_types.size());
  if (!spilling_ && depth_ < deepest_spill && partial.row_count() >= least_spilled_groups && budget_.is_spent()) {
    spilling_ = true;
  }
  if (spilling_) {
    for (Vector& column : rows.columns) column = column.flatten();
    spilled_for(functions).add(rows, keys, worker);
    return;
  }
  std::vector<AggregateInput> inputs;
  inputs.reserve(functions.size());
  for (const size_t function : functions) {
    inputs.push_back({.function = function, .arguments = take(spec_.argument_counts[function])});
  }
  if (partial.row_count() == 0) consider_dense(keys, rows.rows, partial);
  partial.add(keys_.encode(keys), rows.rows, inputs);
}

/// An array pays if a worker has not many more keys to clear and go through than it has rows.
void Grouping::consider_dense(std::span<const Vector> keys, size_t rows, PartialGroups& partial) const {
  constexpr size_t least_rows = 1 << 16;
  constexpr size_t keys_per_row = 4;
  // Unlike the ids of strings, numbers may be few and far apart.
  constexpr size_t most_numbers = 1 << 17;
  const uint64_t scanned = resources_.control.total_rows_to_read;
  if (keys_.widths().size() != 1 || depth_ > 0 || scanned < least_rows) return;
  const uint64_t expected = scanned / batch_rows * std::min(rows, batch_rows) / resources_.workers.count();
  const bool has_own_ids = keys[0].is_coded() && keys[0].dictionary().sorted() && keys[0].dictionary().traits().alone;
  partial.start_dense(std::min(keys_per_row * expected, is_number(keys[0].physical()) ? most_numbers : SIZE_MAX),
                      has_own_ids ? keys[0].dictionary().size() : 0);
}

void Grouping::emit(GroupRows& rows, size_t begin, size_t end, const BatchConsumer& consume) const {
  const std::span<const AggregateFunction* const> functions = layout_.functions();
  for (; begin < end; begin += batch_rows) {
    Batch batch{.rows = std::min(batch_rows, end - begin)};
    batch.columns = keys_of(rows.row(begin), batch.rows);
    for (size_t i = 0; i < functions.size(); ++i) {
      batch.columns.push_back(functions[i]->finish(rows.states(i, begin), batch.rows));
    }
    consume(std::move(batch));
  }
}

PartitionedRows& Grouping::spilled_for(const std::vector<size_t>& functions) {
  const std::lock_guard lock(mutex_);
  for (const auto& [known, rows] : spilled_) {
    if (known == functions) return *rows;
  }
  return *spilled_.emplace_back(functions, std::make_unique<PartitionedRows>(resources_, depth_)).second;
}

std::vector<Vector> Grouping::keys_of(const uint64_t* rows, size_t count) const {
  return keys_.decode(layout_.unpack(rows, count));
}

/// Splits the groups in memory as the rows on disk are split.
void Grouping::prepare_spilled() {
  static_assert(spill_partitions == partition_count);
  for (const auto& [functions, rows] : spilled_) rows->flush();
  resources_.workers.run(partials_.size(), [&](size_t index, size_t) {
    partials_[index].repartition(
        [&](GroupRows& rows) { return spill_partitions_of(keys_of(rows.row(0), rows.size()), rows.size(), depth_); });
  });
}

Source Grouping::finish_spilled(size_t partition) {
  auto inner = std::make_unique<Grouping>(spec_, resources_, depth_ + 1);
  for (PartialGroups& partial : partials_) {
    partial.for_each_slice(partition, [&](uint64_t* rows, size_t count) {
      inner->partials_[0].add_groups(inner->keys_.encode(keys_of(rows, count)), rows, count);
    });
  }
  const Resources readers{.workers = spec_.in_order ? Workers() : resources_.workers, .control = resources_.control};
  for (const auto& spilled : spilled_) {
    drain(*spilled.second->read(partition), readers,
          [&](Batch batch, size_t worker) { inner->add(std::move(batch), spilled.first, worker); });
  }
  return finish(std::move(inner));
}

Source Grouping::finish(std::unique_ptr<Grouping> grouping) {
  grouping->keys_.finish();
  if (!grouping->spilling_) {
    std::vector<DenseGroups*> arrays;
    for (PartialGroups& partial : grouping->partials_) {
      if (partial.row_count() > 0) arrays.push_back(partial.dense());
    }
    if (arrays.empty() || std::ranges::contains(arrays, nullptr)) return std::make_unique<Groups>(std::move(grouping));
    return std::make_unique<DenseResult>(std::move(grouping), std::move(arrays));
  }
  grouping->prepare_spilled();
  return for_each_partition(
      [outer = std::shared_ptr(std::move(grouping))](size_t partition) { return outer->finish_spilled(partition); });
}

}  // namespace stoa
