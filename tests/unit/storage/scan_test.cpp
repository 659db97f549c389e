#include "stoa/storage/scan.h"

#include <gtest/gtest.h>

#include "columns/random_vectors.h"
#include "stoa/base/settings.h"
#include "stoa/base/time_zone.h"
#include "stoa/columns/selection.h"
#include "stoa/columns/sort.h"
#include "stoa/functions/evaluator.h"
#include "stoa/storage/part_writer.h"

namespace stoa {
namespace {

/// A table of random rows in a few parts, with random conditions on it.
class RandomTable {
 public:
  explicit RandomTable(uint64_t seed) : random_(seed) {
    for (const char* type : {"UInt8", "Int32", "Nullable(Int64)", "Nullable(Float64)", "String", "Nullable(String)",
                             "DateTime('Europe/Paris')"}) {
      layout_->columns.push_back({.id = static_cast<uint32_t>(layout_->columns.size()), .type = Type::parse(type)});
    }
    for (size_t keys = random_.below(3); keys > 0; --keys) layout_->sorting_key.push_back(operand());
    layout_->granule_rows = std::array<size_t, 3>{7, 100, 8192}[random_.below(3)];
    for (size_t count = 1 + random_.below(4); count > 0; --count) {
      Batch& batch = inserted_.emplace_back(Batch{.rows = 1 + random_.below(2500)});
      for (const StoredColumn& column : layout_->columns) {
        batch.columns.push_back(random_.make(column.type, batch.rows));
      }
      parts_.push_back(make_part([&](const PartTarget& target) { return write_part({&batch, 1}, target); }));
    }
  }

  void merge() {
    parts_ = {make_part([&](const PartTarget& target) { return merge_parts(parts_, target); })};
  }

  [[nodiscard]] Batch scan(std::vector<ExpressionPtr> conditions) {
    ScanRequest request{.layout = layout_, .parts = parts_, .conditions = std::move(conditions)};
    for (size_t i = 0; i < layout_->columns.size(); ++i) request.columns.push_back(i);
    std::vector<Batch> batches = {inserted_[0].slice(0, 0)};
    const auto source = make_scan(std::move(request), control_);
    while (Morsel morsel = source->next()) morsel([&](Batch batch) { batches.push_back(std::move(batch)); });
    return Batch::concat(batches);
  }

  [[nodiscard]] Batch inserted_in_key_order() const {
    const Batch all = Batch::concat(inserted_);
    std::vector<SortColumn> keys;
    for (const Vector& key : Evaluator(layout_->sorting_key).evaluate(all).columns) keys.push_back({.values = key});
    return all.take(sort_rows(keys, all.rows));
  }

  ExpressionPtr condition(int depth = 2) {
    const size_t kind = random_.below(depth > 0 ? 10 : 7);
    if (kind >= 8) return call(kind == 8 ? "and" : "or", {condition(depth - 1), condition(depth - 1)});
    if (kind == 7) return call("not", {condition(depth - 1)});
    const ExpressionPtr left = operand();
    if (kind == 6) return call(random_.below(2) == 0 ? "isNull" : "isNotNull", {left});
    const Vector seen = Evaluator({left}).evaluate(inserted_[0]).columns[0];
    const auto any_seen = [&] { return seen.value(random_.below(seen.size())); };
    if (kind == 5) {
      return call(random_.below(2) == 0 ? "in" : "notIn",
                  {left, make_constant(Value::List{any_seen(), any_seen()}, Type::array(left->type))});
    }
    constexpr std::array comparisons = {"equals", "notEquals", "less", "lessOrEquals", "greater", "greaterOrEquals"};
    return call(comparisons[random_.below(comparisons.size())], {left, make_constant(any_seen(), left->type)});
  }

 private:
  ExpressionPtr call(std::string_view name, std::vector<ExpressionPtr> arguments) {
    return make_call(name, std::move(arguments), context_);
  }

  /// A column, or a function of one that may or may not keep its order.
  ExpressionPtr operand() {
    const size_t index = random_.below(layout_->columns.size());
    ExpressionPtr column = make_column(index, layout_->columns[index].type);
    if (column->type.is_string() || random_.below(2) == 0) return column;
    if (column->type.is_datetime()) {
      return call(
          std::array{"toDate", "toUInt32", "toStartOfHour", "toHour", "toDayOfWeek", "toYYYYMM"}[random_.below(6)],
          {column});
    }
    if (random_.below(2) == 0) {
      return call(std::array{"negate", "abs", "toFloat32", "round"}[random_.below(4)], {column});
    }
    return call(std::array{"plus", "minus", "multiply", "divide"}[random_.below(4)],
                {column, make_constant(static_cast<int>(random_.below(7)) - 3, TypeId::int8)});
  }

  template <typename Write>
  PartPtr make_part(const Write& write) {
    StringSink out;
    const PartSize size = write(
        {.layout = *layout_, .out = out, .effort = Effort::full, .control = control_, .group_limit = {.rows = 1500}});
    const auto bytes = std::make_shared<Buffer<char>>(std::span(out.text()));
    return std::make_shared<Part>("test", size, [bytes] { return PartBytes{.bytes = *bytes, .owner = bytes}; });
  }

  RandomVectors random_;
  Settings settings_;
  BindContext context_{.settings = settings_, .zone = TimeZone::utc()};
  QueryControl control_;
  std::shared_ptr<PartLayout> layout_ = std::make_shared<PartLayout>();
  std::vector<Batch> inserted_;
  std::vector<PartPtr> parts_;
};

std::vector<Value> rows_of(const Batch& batch) { return values_of(Vector::tuple(batch.columns, batch.rows)); }

TEST(Scan, PruningNeverChangesAnAnswer) {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    RandomTable table(seed);
    if (seed % 2 == 0) table.merge();
    Batch all = table.scan({});
    for (Vector& column : all.columns) column = column.flatten();
    for (int i = 0; i < 25; ++i) {
      std::vector<ExpressionPtr> conditions(i % 3 == 0 ? 2 : 1);
      for (ExpressionPtr& condition : conditions) condition = table.condition();
      Batch expected = all;
      for (const ExpressionPtr& condition : conditions) {
        expected = expected.filter(Selection::where(Evaluator({condition}).evaluate(expected).columns[0]));
      }
      ASSERT_TRUE(rows_of(table.scan(conditions)) == rows_of(expected))
          << "seed " << seed << ": " << to_string(*conditions.front()) << " and " << to_string(*conditions.back());
    }
  }
}

TEST(Merge, KeepsEveryRowInKeyOrderWithOlderRowsFirst) {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    RandomTable table(seed);
    table.merge();
    if (seed % 2 == 0) table.merge();
    ASSERT_TRUE(rows_of(table.scan({})) == rows_of(table.inserted_in_key_order())) << "seed " << seed;
  }
}

}  // namespace
}  // namespace stoa
