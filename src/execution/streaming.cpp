#include <numeric>

#include "execution/batches.h"
#include "execution/operators.h"
#include "execution/row_numbering.h"
#include "stoa/columns/wrap_morsel.h"
#include "stoa/functions/evaluator.h"

namespace stoa {
namespace {

/// Changes each batch on the thread that made it.
class Transform final : public BatchSource {
 public:
  Transform(Source input, std::move_only_function<Batch(const Batch&) const> change)
      : input_(std::move(input)), change_(std::move(change)) {}

  Morsel next() override {
    return wrap_morsel(input_->next(), [this](const Batch& batch, const BatchConsumer& consume) {
      if (batch.rows > 0) consume(change_(batch));
    });
  }

  [[nodiscard]] bool is_streaming() const override { return input_->is_streaming(); }

 private:
  Source input_;
  std::move_only_function<Batch(const Batch&) const> change_;
};

class Limit final : public Sequence {
 public:
  Limit(Source input, const step::Limit& step, const Resources& resources)
      : input_(std::move(input), resources), to_skip_(step.offset), to_give_(step.limit) {}

 private:
  std::optional<Batch> next_batch() override {
    const std::optional<Batch> batch = to_give_ > 0 ? input_.next() : std::nullopt;
    if (!batch) return std::nullopt;
    const uint64_t skipped = std::min<uint64_t>(to_skip_, batch->rows);
    const uint64_t given = std::min(to_give_, batch->rows - skipped);
    to_skip_ -= skipped;
    to_give_ -= given;
    return batch->slice(skipped, given);
  }

  OrderedReader input_;
  uint64_t to_skip_;
  uint64_t to_give_;
};

/// Keeps a row or not by how many that agree with it in some columns came before.
class Repeats final : public Sequence {
 public:
  /// Says whether to keep a row, and updates the count for its value, which starts at 0.
  using Rule = std::function<bool(uint64_t& count)>;

  Repeats(Source input, const Schema& schema, std::vector<size_t> columns, Rule rule, const Resources& resources)
      : input_(std::move(input), resources),
        columns_(std::move(columns)),
        numbering_(schema, columns_),
        rule_(std::move(rule)) {}

  /// Adds one to the count of each row.
  void count(const Batch& batch) {
    for (const uint32_t value : number(batch)) ++counts_[value];
  }

 private:
  Buffer<uint32_t> number(const Batch& batch) {
    Buffer<uint32_t> values = numbering_.number(columns_at(batch, columns_), batch.rows);
    counts_.resize(numbering_.size(), 0);
    return values;
  }

  std::optional<Batch> next_batch() override {
    const std::optional<Batch> batch = input_.next();
    if (!batch) return std::nullopt;
    const Buffer<uint32_t> values = number(*batch);
    Buffer<uint32_t> kept;
    for (uint32_t row = 0; row < values.size(); ++row) {
      if (rule_(counts_[values[row]])) kept.push_back(row);
    }
    return batch->take(kept);
  }

  OrderedReader input_;
  std::vector<size_t> columns_;
  RowNumbering numbering_;
  Buffer<uint64_t> counts_;
  Rule rule_;
};

class Concatenation final : public BatchSource {
 public:
  explicit Concatenation(std::vector<std::function<Source()>> inputs) : inputs_(std::move(inputs)) {}

  Morsel next() override {
    while (true) {
      // An input lives until its last morsel has run, and no longer.
      if (Morsel morsel = current_ ? current_->next() : Morsel()) {
        return [input = current_, inner = std::move(morsel)](const BatchConsumer& consume) mutable {
          std::exchange(inner, {})(consume);
        };
      }
      current_.reset();
      if (opened_ == inputs_.size()) return {};
      current_ = inputs_[opened_++]();
    }
  }

 private:
  std::vector<std::function<Source()>> inputs_;
  size_t opened_ = 0;
  std::shared_ptr<BatchSource> current_;
};

}  // namespace

Source filter(Source input, const step::Filter& step) {
  return std::make_unique<Transform>(std::move(input), [condition = Evaluator({step.condition})](const Batch& batch) {
    return batch.filter(Selection::where(condition.evaluate(batch).columns[0]));
  });
}

Source project(Source input, const step::Project& step) {
  return std::make_unique<Transform>(std::move(input), [expressions = Evaluator(step.expressions)](const Batch& batch) {
    return expressions.evaluate(batch);
  });
}

Source limit(Source input, const step::Limit& step, const Resources& resources) {
  return std::make_unique<Limit>(std::move(input), step, resources);
}

Source limit_by(Source input, const Schema& schema, const step::LimitBy& step, const Resources& resources) {
  const auto rule = [range = step.limit](uint64_t& count) {
    const uint64_t place = count++;
    return place >= range.offset && place - range.offset < range.limit;
  };
  return std::make_unique<Repeats>(std::move(input), schema, step.columns, rule, resources);
}

Source intersect(Source input, Source others, const Schema& schema, const step::Intersect& step,
                 const Resources& resources) {
  std::vector<size_t> columns(schema.size());
  std::iota(columns.begin(), columns.end(), 0);
  const auto rule = [except = step.except](uint64_t& unmatched) {
    if (unmatched == 0) return except;
    --unmatched;
    return !except;
  };
  auto result = std::make_unique<Repeats>(std::move(input), schema, std::move(columns), rule, resources);
  OrderedReader reader(std::move(others), resources);
  while (const std::optional<Batch> batch = reader.next()) result->count(*batch);
  return result;
}

Source tally(Source input, const step::Tally& step) {
  return std::make_unique<Transform>(std::move(input), [rows = step.rows](const Batch& batch) {
    *rows += batch.rows;
    return batch;
  });
}

Source concatenate(std::vector<std::function<Source()>> inputs) {
  return std::make_unique<Concatenation>(std::move(inputs));
}

}  // namespace stoa
