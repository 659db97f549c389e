#include "execution/waves.h"

namespace stoa {
namespace {

// The morsels of a wave, for each worker.
constexpr size_t streaming_wave = 4;
constexpr size_t longest_wave = 1024;

/// An ordered wave grows while it gives fewer values than this for each worker.
constexpr size_t wave_values = 1 << 20;

/// And while the query has this many bytes to spare for each of them.
constexpr size_t room_per_value = 256;

size_t wave_limit(const BatchSource& source, const Resources& resources) {
  return (source.is_streaming() ? streaming_wave : longest_wave) * resources.workers.count();
}

std::vector<Morsel> fetch(BatchSource& source, size_t most) {
  std::vector<Morsel> morsels;
  while (morsels.size() < most) {
    Morsel morsel = source.next();
    if (!morsel) break;
    morsels.push_back(std::move(morsel));
  }
  return morsels;
}

void run_morsel(Morsel morsel, QueryControl& control, const BatchConsumer& consume) {
  control.check();
  morsel([&](Batch batch) {
    if (batch.rows > 0) consume(std::move(batch));
  });
}

}  // namespace

void drain(BatchSource& source, const Resources& resources, const std::function<void(Batch, size_t worker)>& consume) {
  std::vector<Morsel> ahead = fetch(source, 2 * resources.workers.count());
  while (!ahead.empty()) {
    std::vector<Morsel> wave = std::exchange(ahead, {});
    const auto run = [&](size_t index, size_t worker) {
      run_morsel(std::move(wave[index]), resources.control, [&](Batch batch) { consume(std::move(batch), worker); });
    };
    resources.workers.run(wave.size(), run, [&] { ahead = fetch(source, wave_limit(source, resources)); });
  }
  resources.control.check();
}

std::vector<Delivery> Waves::run_next(const ResultHandler& handle, const std::function<void()>& meanwhile) {
  std::vector<Morsel> wave = std::exchange(started_, true) ? std::exchange(ahead_, {}) : fetch(source_, 1);
  std::vector<std::vector<Delivery>> results(wave.size());
  std::atomic<size_t> values = 0;
  const auto run = [&](size_t index, size_t /*worker*/) {
    run_morsel(std::move(wave[index]), resources_.control, [&](Batch batch) {
      values += batch.rows * std::max<size_t>(batch.columns.size(), 1);
      results[index].push_back(handle(std::move(batch)));
    });
  };
  resources_.workers.run(wave.size(), run, [&] {
    if (meanwhile) meanwhile();
    ahead_ = fetch(source_, wave_size_);
  });
  resources_.control.check();

  // A wave that gave little says nothing sure of the next, so even the longest is short.
  const size_t workers = resources_.workers.count();
  const size_t longest = std::min(wave_limit(source_, resources_), 8 * streaming_wave * workers);
  const size_t room = std::min(wave_values * workers, resources_.control.memory.room() / room_per_value);
  const size_t affordable = wave.size() * room / (values + 1);
  wave_size_ = std::min({2 * wave_size_, longest, std::max(affordable, 2 * workers)});

  std::vector<Delivery> deliveries;
  for (std::vector<Delivery>& of_morsel : results) std::ranges::move(of_morsel, std::back_inserter(deliveries));
  return deliveries;
}

void deliver_in_order(BatchSource& source, const Resources& resources, const ResultHandler& handle) {
  std::vector<Delivery> pending;
  const auto deliver = [&] {
    for (Delivery& delivery : pending) std::exchange(delivery, {})();
  };
  for (Waves waves(source, resources); !waves.done();) pending = waves.run_next(handle, deliver);
  deliver();
}

std::optional<Batch> OrderedReader::next() {
  while (ready_.empty() && !waves_.done()) {
    const auto keep = [this](Batch batch) -> Delivery {
      return [this, kept = std::move(batch)]() mutable { ready_.push_back(std::move(kept)); };
    };
    for (Delivery& delivery : waves_.run_next(keep)) delivery();
  }
  if (ready_.empty()) return std::nullopt;
  Batch batch = std::move(ready_.front());
  ready_.pop_front();
  return batch;
}

}  // namespace stoa
