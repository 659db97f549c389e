#include <cmath>

#include "execution/batches.h"
#include "execution/operators.h"
#include "stoa/columns/builder.h"
#include "stoa/functions/evaluator.h"

namespace stoa {
namespace {

/// Rows of the input, from `begin` up to `end`.
struct Run {
  size_t begin = 0;
  size_t end = 0;
};

/// Goes through the sorted rows one key inside the other, and writes them with those that are missing.
class Filler {
 public:
  Filler(Batch input, const Schema& schema, const step::Fill& step, QueryControl& control)
      : input_(std::move(input)), schema_(schema), step_(step), control_(control), interpolate_(step.interpolations) {
    for (Vector& column : input_.columns) column = column.flatten_deep();
    for (const Field& field : schema) {
      output_.emplace_back(field.type);
      added_.push_back(Value::default_of(field.type));
    }
    for (const step::FillKey& key : step.keys) {
      next_.emplace_back(std::vector{key.next});
      stale_.emplace_back(std::vector{key.stale ? key.stale : key.next});
    }
  }

  Batch run() && {
    if (input_.rows == 0 && step_.prefix.empty()) fill(0, {});
    const Buffer<uint8_t> changes = mark_changes(columns_at(input_, step_.prefix), input_.rows);
    for (Run run; run.begin < input_.rows; run.begin = run.end) {
      run.end = std::find(changes.begin() + run.begin + 1, changes.end(), 1) - changes.begin();
      for (const size_t column : step_.prefix) added_[column] = input_.columns[column].value(run.begin);
      previous_.clear();
      fill(0, run);
    }
    Batch result{.rows = written_};
    for (VectorBuilder& column : output_) result.columns.push_back(column.finish());
    return result;
  }

 private:
  [[nodiscard]] bool is_done() const { return written_ >= step_.wanted; }

  [[nodiscard]] bool is_before(size_t level, const Value& a, const Value& b) const {
    return step_.keys[level].key.order.descending ? b < a : a < b;
  }

  /// NULL where the type ends.
  [[nodiscard]] Value move(size_t level, const Evaluator& by, const Value& value) const {
    const Batch one{.columns = {make_vector(step_.keys[level].next->type, {&value, 1})}, .rows = 1};
    Value moved = by.evaluate(one).columns[0].value(0);
    return is_before(level, value, moved) ? moved : Value();
  }

  /// Adds the values from `next` on that are before `stop` and TO, and leaves `next` at the first that is not.
  void fill_gap(size_t level, Value& next, const Value& stop) {
    const step::FillKey& key = step_.keys[level];
    while (!next.is_null() && !is_done() && is_before(level, next, stop) &&
           (key.to.is_null() || is_before(level, next, key.to))) {
      added_[key.key.column] = next;
      const size_t before = written_;
      if (level + 1 < step_.keys.size()) fill(level + 1, {});
      if (written_ == before) add_row(level + 1);
      next = move(level, next_[level], next);
    }
  }

  /// Writes `rows`, which agree in the keys before `level`, and what is missing around them.
  void fill(size_t level, Run rows) {
    if (level == step_.keys.size()) {
      for (size_t row = rows.begin; row < rows.end && !is_done(); ++row) copy_row(row);
      return;
    }
    const step::FillKey& key = step_.keys[level];
    const Vector& column = input_.columns[key.key.column];
    Value next = key.from;
    Value stale;
    bool has_started = !next.is_null();
    for (Run same{.begin = rows.begin}; same.begin < rows.end && !is_done(); same.begin = same.end) {
      same.end = same.begin + 1;
      while (same.end < rows.end && compare_rows(column, same.begin, column, same.end) == 0) ++same.end;
      const Value value = column.value(same.begin);
      size_t inner = level + 1;  // Nothing is filled in around rows that lie between two steps.
      if (!value.is_null() && std::isfinite(value.as<double>())) {
        fill_gap(level, next, !stale.is_null() && is_before(level, stale, value) ? stale : value);
        const bool is_on_step = !std::exchange(has_started, true) || key.stale || next == value;
        if (is_on_step) next = move(level, next_[level], value);
        if (!is_on_step) inner = step_.keys.size();
        if (key.stale) stale = move(level, stale_[level], value);
      } else if (!key.key.order.nulls_first && !key.to.is_null()) {
        fill_gap(level, next, key.to);
      }
      added_[key.key.column] = value;
      fill(inner, same);
    }
    if (const Value& stop = stale.is_null() ? key.to : stale; !stop.is_null()) fill_gap(level, next, stop);
  }

  void copy_row(size_t row) {
    previous_.clear();
    for (const Vector& column : input_.columns) previous_.push_back(column.value(row));
    write(previous_);
  }

  /// The keys from `level` on are their FROM, or else their default.
  void add_row(size_t level) {
    for (const step::FillKey& key : std::span(step_.keys).subspan(level)) {
      added_[key.key.column] = key.from.is_null() ? Value::default_of(schema_[key.key.column].type) : key.from;
    }
    if (step_.interpolated.empty()) {
      write(added_);
      return;
    }
    if (previous_.empty()) previous_ = added_;
    Batch before{.rows = 1};
    for (size_t i = 0; i < schema_.size(); ++i) {
      before.columns.push_back(make_vector(schema_[i].type, {&previous_[i], 1}));
    }
    const Batch values = interpolate_.evaluate(before);
    previous_ = added_;
    for (size_t i = 0; i < values.columns.size(); ++i) previous_[step_.interpolated[i]] = values.columns[i].value(0);
    write(previous_);
  }

  void write(const Value::List& row) {
    for (size_t i = 0; i < row.size(); ++i) output_[i].push(row[i]);
    if (++written_ % batch_rows == 0) control_.check();
  }

  Batch input_;
  const Schema& schema_;
  const step::Fill& step_;
  QueryControl& control_;
  Evaluator interpolate_;
  std::vector<Evaluator> next_;
  std::vector<Evaluator> stale_;
  std::vector<VectorBuilder> output_;
  size_t written_ = 0;

  /// What an added row would be now.
  Value::List added_;

  /// The row to interpolate from. Empty at the start of a run.
  Value::List previous_;
};

}  // namespace

Source fill(Source input, const Schema& schema, const step::Fill& step, const Resources& resources) {
  Batch all = concat_or_empty(read_all(std::move(input), resources), schema);
  return source_of(in_pieces(Filler(std::move(all), schema, step, resources.control).run()));
}

}  // namespace stoa
