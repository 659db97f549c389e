#include "execution/join.h"

#include "execution/operators.h"
#include "execution/spill.h"
#include "stoa/columns/order_key.h"

namespace stoa {
namespace {

/// Of the memory that is left, what the right input may take. Joining its batches and indexing them takes more.
constexpr double memory_share = 0.25;

/// With more pairs than this for a left row, morsels are cut smaller than the batches of the left input.
constexpr size_t large_fan_out = 16;

class Probing final : public BatchSource {
 public:
  Probing(Source left, std::shared_ptr<HashJoin> join) : left_(std::move(left)), join_(std::move(join)) {}

  Morsel next() override {
    Morsel morsel = left_->next();
    if (!morsel) return {};
    return [this, inner = std::move(morsel)](const BatchConsumer& consume) mutable {
      inner([&](const Batch& batch) {
        if (batch.rows > 0) join_->probe(batch, consume);
      });
    };
  }

  [[nodiscard]] bool is_streaming() const override { return left_->is_streaming(); }

 private:
  Source left_;
  std::shared_ptr<HashJoin> join_;
};

/// The rows of its input in morsels of at most `rows` rows. It ends only after all morsels of its input have run.
class Recut final : public BatchSource {
 public:
  Recut(Source input, size_t rows, const Resources& resources) : input_(std::move(input), resources), rows_(rows) {}

  Morsel next() override {
    if (given_ == batch_.rows) {
      batch_ = input_.next().value_or(Batch());
      given_ = 0;
    }
    const size_t count = std::min(rows_, batch_.rows - given_);
    if (count == 0) return {};
    return [batch = batch_.slice(std::exchange(given_, given_ + count), count)](const BatchConsumer& consume) {
      consume(batch);
    };
  }

 private:
  OrderedReader input_;
  size_t rows_;
  Batch batch_;
  size_t given_ = 0;
};

/// The values of `keys` if they are few, else the range that they lie in.
AcceptedRanges ranges_of(const Vector& keys) {
  constexpr size_t most_listed = 1024;
  AcceptedRanges accepted{.exact = false};
  if (keys.size() > most_listed) {
    const Vector flat = keys.flatten();
    visit_integer(flat.physical(), [&]<typename T>() {
      const auto [min, max] = extremes_of(flat.values<T>().data(), flat.size());
      accepted.ranges.push_back({.low = min, .high = max});
    });
    return accepted;
  }
  std::vector<Value> values;
  const Vector flat = keys.flatten().without_nulls();
  for (size_t row = 0; row < flat.size(); ++row) values.push_back(flat.value(row));
  std::sort(values.begin(), values.end());
  values.erase(std::ranges::unique(values).begin(), values.end());
  for (const Value& value : values) accepted.ranges.push_back({.low = value, .high = value});
  return accepted;
}

/// Where the keys of the left rows must lie, if they are to match.
std::vector<ColumnHint> hints_for(const step::Join& step, const Batch& right_keys) {
  constexpr size_t most_listed_strings = 32;
  std::vector<ColumnHint> hints;
  for (size_t i = 0; i < step.keys.size() && !step.keeps_unmatched_left; ++i) {
    const Expression& left = *step.keys[i].left;
    const bool suits =
        is_integer(left.type.physical()) || (left.type.is_string() && right_keys.rows <= most_listed_strings);
    if (suits && left.kind == Expression::Kind::column && !step.keys[i].null_matches_null) {
      hints.push_back({.column = left.column, .values = ranges_of(right_keys.columns[i])});
    }
  }
  return hints;
}

Source join_in_memory(const LeftOpener& open_left, std::vector<Batch> right, const JoinSpec& spec,
                      const Resources& resources) {
  if (right.empty() && !spec.step.keeps_unmatched_left) return source_of({});
  const auto join = std::make_shared<HashJoin>(spec, std::move(right), resources.control);
  Source left = open_left(hints_for(spec.step, join->right_keys()));
  if (join->fan_out() > large_fan_out)
    left = std::make_unique<Recut>(std::move(left), 1 + (4 * batch_rows / join->fan_out()), resources);
  Source matched = std::make_unique<Probing>(std::move(left), join);
  if (!spec.step.keeps_unmatched_right) return matched;

  const auto first = std::make_shared<Source>(std::make_unique<Recut>(std::move(matched), SIZE_MAX, resources));
  return concatenate({[first] { return std::move(*first); }, [join] { return source_of({join->unmatched_right()}); }});
}

/// One input of a join, split on disk by its keys.
class SpilledSide {
 public:
  SpilledSide(const step::Join& step, ExpressionPtr step::Join::Key::* side, const Resources& resources, size_t depth)
      : keys_(key_evaluator(step, side)), key_count_(step.keys.size()), rows_(resources, depth) {}

  void add(const Batch& batch, size_t worker) {
    rows_.add(batch, std::span(keys_.evaluate(batch).columns.data(), key_count_), worker);
  }

  void add_rest(BatchSource& source, const Resources& resources) {
    drain(source, resources, [&](const Batch& batch, size_t worker) { add(batch, worker); });
    rows_.flush();
  }

  [[nodiscard]] Source read(size_t partition) const { return rows_.read(partition); }

 private:
  Evaluator keys_;
  size_t key_count_;
  PartitionedRows rows_;
};

Source join_at_depth(const LeftOpener& open_left, Source right_input, const JoinSpec& spec, const Resources& resources,
                     size_t depth) {
  constexpr size_t index_row_bytes = 24;
  const size_t budget = spec.step.keys.empty() || depth == deepest_spill
                            ? SIZE_MAX
                            : MemoryBudget(resources.control.memory, memory_share).bytes();
  std::vector<Batch> held;
  size_t held_bytes = 0;
  std::shared_ptr<SpilledSide> right;
  {
    OrderedReader reader(std::move(right_input), resources);
    while (std::optional<Batch> batch = reader.next()) {
      held_bytes += batch->byte_size() + (batch->rows * index_row_bytes);
      held.push_back(std::move(*batch));
      if (held_bytes <= budget) continue;
      if (!right) right = std::make_shared<SpilledSide>(spec.step, &step::Join::Key::right, resources, depth);
      if (held.size() < 4 * resources.workers.count()) continue;
      resources.workers.run(held.size(),
                            [&](size_t i, size_t worker) { right->add(std::exchange(held[i], {}), worker); });
      held.clear();
    }
  }
  if (!right) return join_in_memory(open_left, std::move(held), spec, resources);

  right->add_rest(*source_of(std::move(held)), resources);
  const auto left = std::make_shared<SpilledSide>(spec.step, &step::Join::Key::left, resources, depth);
  left->add_rest(*open_left({}), resources);
  return for_each_partition([=](size_t partition) {
    return join_at_depth([&](const std::vector<ColumnHint>&) { return left->read(partition); }, right->read(partition),
                         spec, resources, depth + 1);
  });
}

}  // namespace

Source join(const LeftOpener& open_left, Source right, const JoinSpec& spec, const Resources& resources) {
  return join_at_depth(open_left, std::move(right), spec, resources, 0);
}

}  // namespace stoa
