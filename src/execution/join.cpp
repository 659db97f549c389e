#include "execution/join.h"

#include "execution/operators.h"
#include "execution/spill.h"
#include "stoa/columns/order_key.h"
#include "stoa/columns/wrap_morsel.h"

namespace stoa {
namespace {

/// Of the memory that is left, what the right input may take. Joining its batches and indexing them takes more.
constexpr double join_memory_share = 0.25;

/// With more pairs than this for a left row, morsels are cut smaller than the batches of the left input.
constexpr size_t large_fan_out = 16;

class Probing final : public BatchSource {
 public:
  Probing(Source left, std::shared_ptr<HashJoin> join) : left_(std::move(left)), join_(std::move(join)) {}

  Morsel next() override {
    return wrap_morsel(left_->next(), [this](const Batch& batch, const BatchConsumer& consume) {
      if (batch.rows > 0) join_->probe(batch, consume);
    });
  }

  [[nodiscard]] bool is_streaming() const override { return left_->is_streaming(); }

 private:
  Source left_;
  std::shared_ptr<HashJoin> join_;
};

/// The rows of its input in morsels of at most `rows` rows. It ends only after all morsels of its input have run.
class Recut final : public Sequence {
 public:
  Recut(Source input, size_t rows, const Resources& resources) : input_(std::move(input), resources), rows_(rows) {}

 private:
  std::optional<Batch> next_batch() override {
    if (given_ == batch_.rows) {
      batch_ = input_.next().value_or(Batch());
      given_ = 0;
    }
    const size_t count = std::min(rows_, batch_.rows - given_);
    if (count == 0) return std::nullopt;
    return batch_.slice(std::exchange(given_, given_ + count), count);
  }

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
  if (join->fan_out() > large_fan_out) {
    left = std::make_unique<Recut>(std::move(left), 1 + (4 * batch_rows / join->fan_out()), resources);
  }
  Source matched = std::make_unique<Probing>(std::move(left), join);
  if (!spec.step.keeps_unmatched_right) return matched;

  const auto first = std::make_shared<Source>(std::make_unique<Recut>(std::move(matched), SIZE_MAX, resources));
  return concatenate({[first] { return std::move(*first); }, [join] { return source_of({join->unmatched_right()}); }});
}

KeysOf keys_of(const step::Join& step, ExpressionPtr step::Join::Key::* side) {
  return [evaluator = std::make_shared<Evaluator>(key_evaluator(step, side)),
          count = step.keys.size()](const Batch& batch) {
    std::vector<Vector> keys = evaluator->evaluate(batch).columns;
    keys.resize(count);
    return keys;
  };
}

Source join_at_depth(const LeftOpener& open_left, Source right_input, const JoinSpec& spec, const Resources& resources,
                     size_t depth) {
  constexpr size_t index_row_bytes = 24;
  const bool can_split = !spec.step.keys.empty() && depth < deepest_spill;
  const size_t budget = can_split ? MemoryBudget(resources.control.memory, join_memory_share).bytes() : SIZE_MAX;
  HeldRows held = hold_or_spill(std::move(right_input), budget, index_row_bytes,
                                keys_of(spec.step, &step::Join::Key::right), resources, depth);
  if (!held.spilled) return join_in_memory(open_left, std::move(held.batches), spec, resources);

  const auto left =
      hold_or_spill(open_left({}), 0, 1, keys_of(spec.step, &step::Join::Key::left), resources, depth).spilled;
  return for_each_partition([=, right = held.spilled](size_t partition) {
    const auto open_share = [&](const std::vector<ColumnHint>&) {
      return left ? left->read(partition) : source_of({});
    };
    return join_at_depth(open_share, right->read(partition), spec, resources, depth + 1);
  });
}

}  // namespace

Source join(const LeftOpener& open_left, Source right, const JoinSpec& spec, const Resources& resources) {
  return join_at_depth(open_left, std::move(right), spec, resources, 0);
}

}  // namespace stoa
