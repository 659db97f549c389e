#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "stoa/execution/execute.h"

// The drivers that run a source's morsels on the workers. Morsels go in waves, between which only the query's own
// thread is busy: so a client that is slow to send or to read holds up no worker.
namespace stoa {

using Source = std::unique_ptr<BatchSource>;

/// Runs all of `source`, and passes each batch to `consume` on the worker that made it.
void drain(BatchSource& source, const Resources& resources, const std::function<void(Batch, size_t worker)>& consume);

/// Runs all of `source`, and the deliveries that `handle` makes of its batches in their order.
void deliver_in_order(BatchSource& source, const Resources& resources, const ResultHandler& handle);

/// Runs a source a wave at a time, starting small.
class Waves {
 public:
  Waves(BatchSource& source, const Resources& resources) : source_(source), resources_(resources) {}

  [[nodiscard]] bool done() const { return started_ && ahead_.empty(); }

  /// Runs the next wave, and `meanwhile` on this thread. Returns what `handle` made of its batches, in order.
  std::vector<Delivery> run_next(const ResultHandler& handle, const std::function<void()>& meanwhile = {});

 private:
  BatchSource& source_;
  Resources resources_;
  bool started_ = false;
  std::vector<Morsel> ahead_;
  size_t wave_size_ = 1;
};

/// The batches of a source in order, made in parallel but not much sooner than they are asked for.
class OrderedReader {
 public:
  OrderedReader(Source source, const Resources& resources) : source_(std::move(source)), waves_(*source_, resources) {}

  /// Nothing at the end.
  [[nodiscard]] std::optional<Batch> next();

 private:
  Source source_;
  Waves waves_;
  std::deque<Batch> ready_;
};

/// Batches that are made one after another on the query's own thread.
class Sequence : public BatchSource {
 public:
  Morsel next() final {
    std::optional<Batch> batch = next_batch();
    if (!batch) return {};
    return [rows = std::move(*batch)](const BatchConsumer& consume) mutable { consume(std::move(rows)); };
  }

 private:
  virtual std::optional<Batch> next_batch() = 0;
};

}  // namespace stoa
