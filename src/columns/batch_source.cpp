#include "stoa/columns/batch_source.h"

namespace stoa {
namespace {

class MemoryBatches final : public BatchSource {
 public:
  explicit MemoryBatches(std::vector<Batch> batches) : batches_(std::move(batches)) {}

  Morsel next() override {
    while (index_ < batches_.size() && row_ == batches_[index_].rows) {
      ++index_;
      row_ = 0;
    }
    if (index_ == batches_.size()) return {};
    const Batch& batch = batches_[index_];
    const size_t begin = std::exchange(row_, std::min(row_ + batch_rows, batch.rows));
    return [&batch, begin, end = row_](const BatchConsumer& consume) { consume(batch.slice(begin, end - begin)); };
  }

  [[nodiscard]] bool is_streaming() const override { return false; }

 private:
  std::vector<Batch> batches_;
  size_t index_ = 0;
  size_t row_ = 0;
};

}  // namespace

std::unique_ptr<BatchSource> source_of(std::vector<Batch> batches) {
  return std::make_unique<MemoryBatches>(std::move(batches));
}

}  // namespace stoa
