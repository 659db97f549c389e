#include <numeric>

#include "execution/batches.h"
#include "execution/operators.h"
#include "stoa/functions/evaluator.h"

namespace stoa {
namespace {

/// Cuts sorted rows between keys, and folds each piece in a morsel.
class Fold final : public BatchSource {
 public:
  Fold(Source input, const step::Fold& step, const Resources& resources)
      : input_(std::move(input), resources), step_(step), keys_(step.keys) {}

  Morsel next() override {
    while (const std::optional<Batch> batch = input_.next()) {
      const Buffer<uint8_t> starts = starts_of(*batch);
      const size_t last_start =
          std::string_view(reinterpret_cast<const char*>(starts.data()), starts.size()).rfind('\1');
      if (last_start == 0) {
        unfinished_.push_back(*batch);
        continue;
      }
      unfinished_.push_back(batch->slice(0, last_start));
      return morsel_of(std::exchange(unfinished_, {batch->slice(last_start, batch->rows - last_start)}));
    }
    return unfinished_.empty() ? Morsel() : morsel_of(std::exchange(unfinished_, {}));
  }

 private:
  [[nodiscard]] Buffer<uint8_t> starts_of(const Batch& rows) const {
    return mark_changes(keys_.evaluate(rows).columns, rows.rows);
  }

  [[nodiscard]] Morsel morsel_of(std::vector<Batch> batches) const {
    return [this, pieces = std::move(batches)](const BatchConsumer& consume) {
      const Batch rows = Batch::concat(pieces);
      Buffer<uint32_t> order(rows.rows);
      std::iota(order.begin(), order.end(), 0);
      FoldedRows folded = fold_rows(step_.folding, FoldPurpose::final, order, starts_of(rows),
                                    [&](size_t column) { return rows.columns[column]; });
      Batch result = rows.take(folded.rows);
      for (auto& [column, values] : folded.columns) result.columns[column] = std::move(values);
      consume(std::move(result));
    };
  }

  OrderedReader input_;
  const step::Fold& step_;
  Evaluator keys_;

  /// The rows of the last key so far.
  std::vector<Batch> unfinished_;
};

}  // namespace

Source fold(Source input, const step::Fold& step, const Resources& resources) {
  return std::make_unique<Fold>(std::move(input), step, resources);
}

}  // namespace stoa
