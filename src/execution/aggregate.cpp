#include <deque>

#include "execution/operators.h"
#include "execution/partial_groups.h"
#include "stoa/functions/evaluator.h"

namespace stoa {
namespace {

/// Groups by key parts on several workers. As a source it gives the key parts and then the results of the functions.
class Grouping final : public BatchSource {
 public:
  Grouping(std::span<const size_t> part_widths, std::vector<const AggregateFunction*> functions, size_t workers)
      : layout_(part_widths, std::move(functions)) {
    for (size_t i = 0; i < workers; ++i) partials_.emplace_back(layout_);
  }

  [[nodiscard]] PartialGroups& partial(size_t worker) { return partials_[worker]; }

  /// Ends the input.
  void close(const Workers& workers) {
    for (PartialGroups& partial : partials_) {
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
        emit(filled_[0]->table().rows(), consume);
      } else {
        finish_partitions(share * partition_count / shares_, (share + 1) * partition_count / shares_, consume);
      }
    };
  }

  [[nodiscard]] bool is_streaming() const override { return false; }

 private:
  void finish_partitions(size_t begin, size_t end, const BatchConsumer& consume) {
    constexpr size_t most_reserved = 1 << 16;
    GroupTable table(layout_);
    if (shares_ > 1) table.reserve(std::min(row_count_ / shares_, most_reserved));
    for (size_t partition = begin; partition < end; ++partition) {
      for (PartialGroups* partial : filled_) partial->merge_into(table, partition);
    }
    emit(table.rows(), consume);
  }

  void emit(GroupRows& rows, const BatchConsumer& consume) const {
    for (size_t begin = 0; begin < rows.size(); begin += batch_rows) {
      Batch batch{.rows = std::min(batch_rows, rows.size() - begin)};
      batch.columns = layout_.unpack(rows.row(begin), batch.rows);
      for (size_t i = 0; i < layout_.functions().size(); ++i) {
        batch.columns.push_back(layout_.functions()[i]->finish(rows.states(i, begin), batch.rows));
      }
      consume(std::move(batch));
    }
  }

  GroupLayout layout_;
  std::deque<PartialGroups> partials_;
  std::vector<PartialGroups*> filled_;
  size_t row_count_ = 0;
  bool is_whole_ = false;
  size_t shares_ = 0;
  size_t next_share_ = 0;
};

std::vector<Type> types_of(std::span<const ExpressionPtr> expressions) {
  std::vector<Type> types;
  for (const ExpressionPtr& expression : expressions) types.push_back(expression->type);
  return types;
}

template <typename T>
std::vector<T> joined(std::vector<T> front, const std::vector<T>& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

/// The distinct arguments of one aggregate in each group: a grouping of their own, by keys and arguments together.
struct DistinctArguments {
  DistinctArguments(size_t index, const AggregateCall& call, const KeyEncoder& keys, size_t workers)
      : function(index),
        arguments(types_of(call.arguments)),
        grouping(joined(keys.widths(), arguments.widths()), {}, workers) {}

  size_t function;
  KeyEncoder arguments;
  Grouping grouping;
};

class Aggregation final : public BatchSource {
 public:
  Aggregation(const step::Aggregate& step, size_t workers)
      : step_(step), keys_(types_of(step.keys)), grouping_(keys_.widths(), functions_of(step), workers) {
    for (size_t i = 0; i < step.aggregates.size(); ++i) {
      if (step.aggregates[i].distinct) distincts_.emplace_back(i, step.aggregates[i], keys_, workers);
    }
  }

  void read(BatchSource& input, const Resources& resources) {
    std::vector<ExpressionPtr> expressions = step_.keys;
    for (const AggregateCall& call : step_.aggregates) expressions = joined(std::move(expressions), call.arguments);
    const Evaluator evaluator(std::move(expressions));
    drain(input, resources, [&](const Batch& batch, size_t worker) { add(evaluator.evaluate(batch), worker); });
  }

  void close(const Resources& resources) {
    keys_.finish();
    for (; !distincts_.empty(); distincts_.pop_front()) add_distinct(distincts_.front(), resources);
    if (step_.keys.empty() && !step_.skip_if_empty) grouping_.partial(0).add({}, 1, {});
    grouping_.close(resources.workers);
  }

  Morsel next() override {
    Morsel morsel = grouping_.next();
    if (!morsel) return {};
    return [this, inner = std::move(morsel)](const BatchConsumer& consume) mutable {
      inner([&](Batch batch) {
        const auto results = batch.columns.begin() + std::ssize(keys_.widths());
        batch.columns = joined(keys_.decode({batch.columns.begin(), results}), {results, batch.columns.end()});
        consume(std::move(batch));
      });
    };
  }

  [[nodiscard]] bool is_streaming() const override { return false; }

 private:
  static std::vector<const AggregateFunction*> functions_of(const step::Aggregate& step) {
    std::vector<const AggregateFunction*> functions;
    for (const AggregateCall& call : step.aggregates) functions.push_back(call.function.get());
    return functions;
  }

  /// `values` has the keys, then the arguments of each aggregate.
  void add(const Batch& values, size_t worker) {
    std::span<const Vector> rest = values.columns;
    const auto take = [&](size_t count) { return std::exchange(rest, rest.subspan(count)).first(count); };
    const KeyParts keys = keys_.encode(take(step_.keys.size()));
    std::vector<AggregateInput> inputs;
    auto distinct = distincts_.begin();
    for (size_t i = 0; i < step_.aggregates.size(); ++i) {
      const std::span<const Vector> arguments = take(step_.aggregates[i].arguments.size());
      if (step_.aggregates[i].distinct) {
        distinct->grouping.partial(worker).add(joined(keys, distinct->arguments.encode(arguments)), values.rows, {});
        ++distinct;
      } else {
        inputs.push_back({.function = i, .arguments = arguments});
      }
    }
    // Where all aggregates are distinct, their rows bring every key later.
    if (!inputs.empty() || distincts_.empty()) grouping_.partial(worker).add(keys, values.rows, inputs);
  }

  void add_distinct(DistinctArguments& distinct, const Resources& resources) {
    distinct.arguments.finish();
    distinct.grouping.close(resources.workers);
    drain(distinct.grouping, resources, [&](const Batch& batch, size_t worker) {
      const std::span<const Vector> parts = batch.columns;
      const std::vector<Vector> arguments = distinct.arguments.decode(parts.subspan(keys_.widths().size()));
      const AggregateInput input{.function = distinct.function, .arguments = arguments};
      grouping_.partial(worker).add(parts.first(keys_.widths().size()), batch.rows, {&input, 1});
    });
  }

  const step::Aggregate& step_;
  KeyEncoder keys_;
  Grouping grouping_;
  std::deque<DistinctArguments> distincts_;
};

}  // namespace

Source aggregate(Source input, const step::Aggregate& step, Workers readers, const Resources& resources) {
  auto aggregation = std::make_unique<Aggregation>(step, resources.workers.count());
  aggregation->read(*input, {.workers = readers, .control = resources.control});
  input.reset();
  aggregation->close(resources);
  return aggregation;
}

}  // namespace stoa
