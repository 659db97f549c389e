#include "execution/operators.h"
#include "execution/sorted_runs.h"

namespace stoa {
namespace {

/// Of the memory that is left, what may be sorted at once.
constexpr double sort_memory_share = 0.45;

/// About the memory that `batch` takes while it is joined to others and sorted.
size_t sorting_bytes(const Batch& batch) {
  constexpr size_t sorter_row_bytes = 24;
  constexpr size_t guessed_string_bytes = 32;  // Codes of several dictionaries are decoded when they are joined.
  const size_t coded = std::ranges::count_if(batch.columns, &Vector::is_coded);
  return (2 * batch.byte_size()) + (batch.rows * (sorter_row_bytes + (2 * coded * guessed_string_bytes)));
}

/// The rows of one worker that may be among the first `wanted`.
class alignas(64) Candidates {
 public:
  Candidates(std::span<const step::SortKey> keys, uint64_t wanted, SortBound* bound)
      : keys_(keys), wanted_(wanted), bound_(bound) {}

  [[nodiscard]] size_t bytes() const { return bytes_; }

  /// Gives up the rows, but for those that the bound has since excluded.
  [[nodiscard]] std::vector<Batch> take() {
    for (Batch& batch : batches_) batch = within_bound(std::move(batch));
    rows_ = bytes_ = 0;
    return std::exchange(batches_, {});
  }

  void add(Batch batch) {
    batch = within_bound(std::move(batch));
    if (batch.rows == 0) return;
    // Cutting a batch by itself leaves the strings of its dropped rows undecoded.
    if (batch.rows / 2 > wanted_) batch = cut(batch);
    keep(std::move(batch));
    if (rows_ / 2 < wanted_ || try_cutting_by_sample()) return;
    batches_ = {cut(Batch::concat(batches_))};
    rows_ = batches_[0].rows;
    bytes_ = sorting_bytes(batches_[0]);
  }

 private:
  /// Up to this many rows, sorting them costs little more than finding the last.
  static constexpr size_t few_rows = 1024;

  [[nodiscard]] Batch within_bound(Batch batch) const {
    if (bound_ == nullptr || !bound_->is_set()) return batch;
    return batch.filter(bound_->admit(batch.columns[keys_[0].column]));
  }

  /// Takes the bound from a sample of many rows, which leaves some too many but copies none twice.
  bool try_cutting_by_sample() {
    constexpr size_t sample_step = 128;
    if (bound_ == nullptr || wanted_ < sample_step * few_rows) return false;
    std::vector<Vector> samples;
    for (const Batch& batch : batches_) {
      Buffer<uint32_t> rows;
      for (uint32_t row = 0; row < batch.rows; row += sample_step) rows.push_back(row);
      samples.push_back(batch.columns[keys_[0].column].take(rows));
    }
    const SortColumn sample{.values = Vector::concat(samples), .order = keys_[0].order};
    const auto place = static_cast<size_t>(1.1 * static_cast<double>(wanted_) / static_cast<double>(rows_) *
                                           static_cast<double>(sample.values.size()));
    const Value guess = sample.values.value(sort_rows({&sample, 1}, sample.values.size(), {}, place, place + 1)[0]);
    SortBound trial(keys_[0].order);
    trial.tighten(guess);
    size_t within = 0;
    for (const Batch& batch : batches_) within += trial.admit(batch.columns[keys_[0].column]).count();
    if (within < wanted_ || within > wanted_ + (wanted_ / 2)) return false;
    bound_->tighten(guess);
    for (Batch& batch : take()) keep(compacted(std::move(batch)));
    return true;
  }

  void keep(Batch batch) {
    if (batch.rows == 0) return;
    rows_ += batch.rows;
    bytes_ += sorting_bytes(batch);
    batches_.push_back(std::move(batch));
  }

  static Batch compacted(Batch batch) {
    for (Vector& column : batch.columns) {
      if (!is_number(column.physical())) column = column.compact();
    }
    return batch;
  }

  /// The first `wanted_` of the rows, and perhaps a few more, in any order.
  Batch cut(Batch batch) {
    const auto tighten = [&](size_t row) {
      if (bound_ != nullptr) bound_->tighten(batch.columns[keys_[0].column].value(row));
    };
    if (wanted_ > few_rows) {
      tighten(sorted_rows(batch, keys_.first(1), wanted_ - 1, wanted_)[0]);
      batch = within_bound(std::move(batch));
    }
    if (wanted_ <= few_rows || batch.rows > wanted_ + (wanted_ / 2)) {
      batch = batch.take(sorted_rows(batch, keys_, 0, wanted_));
      tighten(wanted_ - 1);
    }
    return compacted(std::move(batch));
  }

  std::span<const step::SortKey> keys_;
  uint64_t wanted_;
  SortBound* bound_;
  std::vector<Batch> batches_;
  size_t rows_ = 0;
  size_t bytes_ = 0;
};

/// The rows of a batch in a given order.
class Reordered final : public BatchSource {
 public:
  Reordered(Batch batch, Buffer<uint32_t> order) : batch_(std::move(batch)), order_(std::move(order)) {}

  Morsel next() override {
    const std::span<const uint32_t> rows(&order_[given_], std::min(batch_rows, order_.size() - given_));
    if (rows.empty()) return {};
    given_ += rows.size();
    return [this, rows](const BatchConsumer& consume) { consume(batch_.take(rows)); };
  }

  [[nodiscard]] bool is_streaming() const override { return false; }

 private:
  Batch batch_;
  Buffer<uint32_t> order_;
  size_t given_ = 0;
};

}  // namespace

Source sort(Source input, const step::Sort& step, SortBound* bound, const Resources& resources) {
  if (step.limit == 0) return source_of({});
  const uint64_t wanted = step.offset + std::min(step.limit, no_limit - step.offset);
  std::vector<Candidates> workers(resources.workers.count(), Candidates(step.keys, wanted, bound));
  const size_t worker_bytes = MemoryBudget(resources.control.memory, sort_memory_share).bytes() / workers.size();
  auto runs = std::make_unique<SortedRuns>(step.keys, resources, worker_bytes);
  drain(*input, resources, [&](Batch batch, size_t worker) {
    workers[worker].add(std::move(batch));
    const size_t bytes = workers[worker].bytes();
    if (bytes > worker_bytes || is_crowded_out(bytes * workers.size())) runs->add(workers[worker].take(), wanted);
  });
  input.reset();
  if (!runs->empty()) {
    resources.workers.run(workers.size(), [&](size_t index, size_t) { runs->add(workers[index].take(), wanted); });
    return limit(std::move(runs), {.offset = step.offset, .limit = step.limit}, resources);
  }

  std::vector<Batch> batches;
  for (Candidates& candidates : workers) std::ranges::move(candidates.take(), std::back_inserter(batches));
  if (batches.empty()) return source_of({});
  Batch all = Batch::concat(std::exchange(batches, {}));
  Buffer<uint32_t> order = sorted_rows(all, step.keys, step.offset, wanted, resources.workers);
  if (order.empty()) return source_of({});
  return std::make_unique<Reordered>(std::move(all), std::move(order));
}

}  // namespace stoa
