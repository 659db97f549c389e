#include "execution/group_table.h"
#include "execution/key_encoder.h"
#include "execution/operators.h"
#include "stoa/functions/evaluator.h"

namespace stoa {
namespace {

/// Changes each batch on the thread that made it.
class Transform final : public BatchSource {
 public:
  Transform(Source input, std::move_only_function<Batch(const Batch&) const> change)
      : input_(std::move(input)), change_(std::move(change)) {}

  Morsel next() override {
    Morsel morsel = input_->next();
    if (!morsel) return {};
    return [this, inner = std::move(morsel)](const BatchConsumer& consume) mutable {
      inner([&](const Batch& batch) {
        if (batch.rows > 0) consume(change_(batch));
      });
    };
  }

  [[nodiscard]] bool is_streaming() const override { return input_->is_streaming(); }

 private:
  Source input_;
  std::move_only_function<Batch(const Batch&) const> change_;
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

class Distinct final : public Sequence {
 public:
  Distinct(Source input, std::span<const Type> types, const step::Distinct& step, const Resources& resources)
      : input_(std::move(input), resources),
        columns_(step.columns),
        keys_(types),
        layout_(keys_.widths(), {}),
        seen_(layout_) {}

 private:
  std::optional<Batch> next_batch() override {
    const std::optional<Batch> batch = input_.next();
    if (!batch) return std::nullopt;
    std::vector<Vector> values;
    for (const size_t column : columns_) values.push_back(batch->columns[column]);

    size_t next_group = seen_.size();
    Buffer<uint32_t> groups(batch->rows);
    seen_.find_or_add(layout_.pack(keys_.encode(values), batch->rows).data(), layout_.key_words(), groups);
    Buffer<uint32_t> first_rows;
    for (uint32_t row = 0; row < groups.size(); ++row) {
      if (groups[row] != next_group) continue;
      first_rows.push_back(row);
      ++next_group;
    }
    return batch->take(first_rows);
  }

  OrderedReader input_;
  std::span<const size_t> columns_;
  KeyEncoder keys_;
  GroupLayout layout_;
  GroupTable seen_;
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

Source distinct(Source input, const Schema& schema, const step::Distinct& step, const Resources& resources) {
  std::vector<Type> types;
  for (const size_t column : step.columns) types.push_back(schema[column].type);
  return std::make_unique<Distinct>(std::move(input), types, step, resources);
}

Source concatenate(std::vector<std::function<Source()>> inputs) {
  return std::make_unique<Concatenation>(std::move(inputs));
}

}  // namespace stoa
