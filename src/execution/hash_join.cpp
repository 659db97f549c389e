#include "execution/hash_join.h"

#include <atomic>
#include <cmath>
#include <numeric>

#include "stoa/columns/builder.h"
#include "stoa/columns/selection.h"
#include "stoa/columns/sort.h"

namespace stoa {
namespace {

using Matches = step::Join::Matches;

/// Whether a value can be the nearest to another.
bool is_ordered(const Vector& flat, size_t row) {
  if (flat.is_null(row)) return false;
  return !is_float(flat.physical()) || !std::isnan(flat.value(row).as<double>());
}

Buffer<uint32_t> ordered_rows(const Vector& flat, bool descending) {
  const SortColumn column{.values = flat, .order = {.descending = descending}};
  Buffer<uint32_t> order = sort_rows({&column, 1}, flat.size());
  order.resize(std::ranges::partition_point(order, [&](uint32_t row) { return is_ordered(flat, row); }) -
               order.begin());
  return order;
}

Vector as_coded(const Vector& strings) {
  Buffer<uint32_t> codes(strings.size());
  std::iota(codes.begin(), codes.end(), 0);
  return Vector::coded(Vector(std::move(codes)).with_nulls(strings.null_marks()),
                       Dictionary::of(strings.without_nulls(), false, 0));
}

}  // namespace

Evaluator key_evaluator(const step::Join& step, ExpressionPtr step::Join::Key::* side) {
  std::vector<ExpressionPtr> keys;
  for (const step::Join::Key& key : step.keys) keys.push_back(key.*side);
  if (step.nearest) keys.push_back(step.nearest->values.*side);
  return Evaluator(std::move(keys));
}

/// Takes the candidate pairs of one batch in the order of their left rows, and passes on what the join keeps of them.
class HashJoin::Pairing {
 public:
  Pairing(HashJoin& join, const Batch& left, const BatchConsumer& consume)
      : join_(join), step_(join.spec_.step), left_(left), consume_(consume) {}

  /// Whether more candidates for `row`, the latest, would change nothing.
  [[nodiscard]] bool is_settled(uint32_t row) const { return step_.matches != Matches::all && next_row_ > row; }

  void add(uint32_t row, std::span<const uint32_t> candidates) {
    while (!candidates.empty() && !is_settled(row)) {
      const size_t count = std::min(candidates.size(), batch_rows - candidates_.left.size());
      candidates_.left.resize(candidates_.left.size() + count, row);
      candidates_.right.append(candidates.first(count));
      candidates = candidates.subspan(count);
      if (candidates_.left.size() == batch_rows) flush(0);
    }
  }

  /// The left rows before `end` have had all their candidates.
  void flush(uint32_t end) {
    join_.control_.check();
    Pairs pairs = std::exchange(candidates_, {});
    for (const auto& [condition, columns] : join_.conditions_) keep_where(condition, columns, pairs);
    if (!step_.is_plain()) pairs = settle(pairs, end);
    if (pairs.left.empty()) return;
    Batch batch{.rows = pairs.left.size()};
    for (const size_t column : step_.columns) batch.columns.push_back(join_.paired_column(column, left_, pairs));
    consume_(std::move(batch));
  }

 private:
  void keep_where(const Evaluator& condition, std::span<const size_t> columns, Pairs& pairs) const {
    if (pairs.left.empty()) return;
    Batch batch{.columns = std::vector<Vector>(left_.columns.size() + join_.right_.size()), .rows = pairs.left.size()};
    for (const size_t column : columns) batch.columns[column] = join_.paired_column(column, left_, pairs);
    const Selection kept = Selection::where(condition.evaluate(batch).columns[0]);
    for (Buffer<uint32_t>* rows : {&pairs.left, &pairs.right}) {
      Buffer<uint32_t> narrowed(kept.count());
      kept.compress(rows->data(), sizeof(uint32_t), narrowed.data());
      *rows = std::move(narrowed);
    }
  }

  /// Drops the matches that are one too many, and puts in the unmatched left rows.
  Pairs settle(const Pairs& matches, uint32_t end) {
    Pairs pairs;
    const auto keep = [&](uint32_t left, uint32_t right) {
      pairs.left.push_back(left);
      pairs.right.push_back(right);
    };
    const auto pass_unmatched = [&](uint32_t until) {
      for (; next_row_ < until; ++next_row_) {
        if (step_.keeps_unmatched_left) keep(next_row_, join_.right_rows_);
      }
    };
    for (size_t i = 0; i < matches.left.size(); ++i) {
      const uint32_t row = matches.left[i];
      if (is_settled(row)) continue;
      pass_unmatched(row);
      next_row_ = row + 1;
      const bool first_use = !join_.matched_.empty() && join_.is_first_use(matches.right[i]);
      if (step_.matches == Matches::one_per_key ? first_use : step_.matches != Matches::none) {
        keep(row, matches.right[i]);
      }
    }
    pass_unmatched(end);
    return pairs;
  }

  HashJoin& join_;
  const step::Join& step_;
  const Batch& left_;
  const BatchConsumer& consume_;
  Pairs candidates_;

  /// The left rows before this one have had a match, or have been passed as unmatched.
  uint32_t next_row_ = 0;
};

HashJoin::HashJoin(const JoinSpec& spec, std::vector<Batch> right, QueryControl& control)
    : spec_(spec), control_(control), left_keys_(key_evaluator(spec.step, &step::Join::Key::left)) {
  const step::Join& step = spec.step;
  for (const ExpressionPtr& condition : step.conditions) {
    conditions_.emplace_back(Evaluator({condition}), used_columns(*condition));
  }

  Batch& empty = right.emplace_back();
  for (const Field& field : spec.right) empty.columns.push_back(make_vector(field.type, {}));
  Batch all = Batch::concat(std::exchange(right, {}));
  if (all.rows >= no_group) {
    throw Error(ErrorCode::too_many_rows, "Too many rows on the smaller side of a join: {}", all.rows);
  }
  right_rows_ = static_cast<uint32_t>(all.rows);
  if (all.rows > 0) {
    right_keys_ = key_evaluator(step, &step::Join::Key::right).evaluate(all);
  } else {
    right_keys_.columns.resize(step.keys.size() + 1);
  }

  std::optional<Buffer<uint32_t>> order;
  if (step.nearest) {
    Vector& values = right_keys_.columns.back();
    values = values.flatten_deep();
    order = ordered_rows(values, step.nearest->above);
  }
  index_.emplace(step, right_keys_, order ? &*order : nullptr);
  if (step.keeps_unmatched_right || step.matches == Matches::one_per_key) matched_ = Buffer<uint8_t>(all.rows, 0);
  hold(std::move(all));
}

void HashJoin::hold(Batch right) {
  right_ = std::move(right.columns);
  for (size_t i = 0; i < right_.size(); ++i) {
    const Type& type = spec_.right[i].type;
    if (spec_.step.keeps_unmatched_left) {
      right_[i] = Vector::concat(std::array{right_[i], Vector::constant(type, Value::default_of(type), 1)});
    }
    if (type.is_bytes() && right_[i].is_flat()) right_[i] = as_coded(right_[i]);
  }
}

size_t HashJoin::fan_out() const {
  return spec_.step.matches == Matches::all ? right_rows_ / std::max<size_t>(index_->key_count(), 1) : 1;
}

bool HashJoin::is_first_use(uint32_t row) {
  const std::atomic_ref flag(matched_[row]);
  return flag.load(std::memory_order_relaxed) == 0 && flag.exchange(1, std::memory_order_relaxed) == 0;
}

Vector HashJoin::paired_column(size_t column, const Batch& left, const Pairs& pairs) const {
  return column < left.columns.size() ? left.columns[column].take(pairs.left)
                                      : right_[column - left.columns.size()].take(pairs.right);
}

/// Replaces the number of each key with the first, or the nearest, of its rows.
void HashJoin::pick_matches(const Batch& keys, std::span<uint32_t> numbers) const {
  const std::optional<step::Join::Nearest>& nearest = spec_.step.nearest;
  const Vector values = nearest ? keys.columns.back().flatten_deep() : Vector();
  for (size_t row = 0; row < numbers.size(); ++row) {
    std::span<const uint32_t> rows =
        numbers[row] == no_group ? std::span<const uint32_t>() : index_->rows_of(numbers[row]);
    if (nearest) {
      const auto end = std::ranges::partition_point(rows, [&](uint32_t candidate) {
        const int order =
            compare_rows(right_keys_.columns.back(), candidate, values, row, {.descending = nearest->above});
        return order < 0 || (order == 0 && nearest->or_equal);
      });
      rows = end == rows.begin() || !is_ordered(values, row) ? rows.first(0) : std::span(end - 1, end);
    }
    numbers[row] = rows.empty() ? no_group : rows[0];
  }
}

/// Each left row has one match or no_group, and nothing else is to be checked or noted.
void HashJoin::emit_single(const Batch& left, Buffer<uint32_t> matches, const BatchConsumer& consume) {
  const step::Join& step = spec_.step;
  const bool keeps_matched = step.matches != Matches::none;
  Buffer<uint8_t> flags(left.rows);
  std::ranges::transform(matches, flags.begin(), [&, unmatched = step.keeps_unmatched_left](uint32_t match) {
    return match == no_group ? unmatched : keeps_matched;
  });
  const Selection kept{std::span<const uint8_t>(flags)};
  if (kept.count() == 0) return;
  if (step.keeps_unmatched_left) std::ranges::replace(matches, no_group, uint32_t{right_rows_});
  const Vector rows = Vector(std::move(matches)).filter(kept);

  Batch batch{.rows = kept.count()};
  for (const size_t column : step.columns) {
    const size_t left_size = left.columns.size();
    batch.columns.push_back(column < left_size ? left.columns[column].filter(kept)
                                               : right_[column - left_size].take(rows.values<uint32_t>()));
  }
  consume(std::move(batch));
}

void HashJoin::probe(const Batch& left, const BatchConsumer& consume) {
  const step::Join& step = spec_.step;
  const Batch keys = left_keys_.evaluate(left);
  Buffer<uint32_t> found = index_->find(keys.columns, left.rows);
  const bool picks_one = step.matches == Matches::nearest || (step.matches != Matches::all && conditions_.empty());
  if (picks_one && !index_->is_unique()) pick_matches(keys, found);

  const bool single = picks_one || index_->is_unique();
  if (single && conditions_.empty() && matched_.empty() && step.matches != Matches::one_per_key) {
    emit_single(left, std::move(found), consume);
    return;
  }
  Pairing pairing(*this, left, consume);
  for (uint32_t row = 0; row < left.rows; ++row) {
    if (found[row] != no_group) {
      pairing.add(row, single ? std::span<const uint32_t>(&found[row], 1) : index_->rows_of(found[row]));
    }
  }
  pairing.flush(static_cast<uint32_t>(left.rows));
}

Batch HashJoin::unmatched_right() const {
  const Selection unmatched = Selection(std::span<const uint8_t>(matched_)).inverted();
  Batch batch{.rows = unmatched.count()};
  for (const size_t column : spec_.step.columns) {
    const bool is_left = column < spec_.left.size();
    batch.columns.push_back(
        is_left ? Vector::constant(spec_.left[column].type, Value::default_of(spec_.left[column].type), batch.rows)
                : right_[column - spec_.left.size()].take(unmatched.rows()));
  }
  return batch;
}

}  // namespace stoa
