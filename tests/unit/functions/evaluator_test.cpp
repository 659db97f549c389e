#include "stoa/functions/evaluator.h"

#include <gtest/gtest.h>

#include <atomic>
#include <random>
#include <thread>

#include "stoa/base/settings.h"
#include "stoa/base/time_zone.h"
#include "stoa/columns/builder.h"
#include "stoa/columns/dictionary.h"

namespace stoa {
namespace {

/// Counts the entries that are read from it.
class CountingDictionary final : public Dictionary {
 public:
  CountingDictionary(Vector entries, size_t scanned_rows)
      : Dictionary({.size = entries.size(), .sorted = true, .scanned_rows = scanned_rows}),
        entries_(std::move(entries)) {}

  [[nodiscard]] Vector slice(size_t begin, size_t count) const override {
    reads += count;
    return entries_.slice(begin, count);
  }

  [[nodiscard]] Vector take(std::span<const uint32_t> codes) const override {
    reads += codes.size();
    return entries_.take(codes);
  }

  mutable std::atomic<size_t> reads = 0;

 private:
  Vector entries_;
};

class EvaluatorTest : public testing::Test {
 protected:
  template <typename... Arguments>
  ExpressionPtr call(std::string_view name, const Arguments&... arguments) {
    return make_call(name, {arguments...}, context_);
  }

  static ExpressionPtr text(const char* value) { return make_constant(value, TypeId::string); }
  static ExpressionPtr number(Int128 value, TypeId type = TypeId::int64) { return make_constant(value, type); }

  static Vector evaluate(const ExpressionPtr& expression, const Vector& column) {
    return Evaluator({expression}).evaluate({.columns = {column}, .rows = column.size()}).columns[0];
  }

  /// The texts of the numbers from 100000 on, and then one that is no number.
  static std::shared_ptr<CountingDictionary> dictionary(size_t numbers, size_t scanned_rows) {
    StringBuilder entries;
    for (size_t i = 0; i < numbers; ++i) entries.push(std::to_string(100'000 + i));
    entries.push("none");
    return std::make_shared<CountingDictionary>(entries.finish(), scanned_rows);
  }

  /// Random rows, some NULL, that never have the last entry.
  Vector coded_rows(const std::shared_ptr<const Dictionary>& entries, size_t rows) {
    VectorBuilder codes(Type(TypeId::uint32).with_nullable());
    for (size_t i = 0; i < rows; ++i) codes.push(random_() % 5 == 0 ? Value() : random_() % (entries->size() - 1));
    return Vector::coded(codes.finish(), entries);
  }

  Settings settings_;
  BindContext context_{.settings = settings_, .zone = TimeZone::utc()};
  std::mt19937_64 random_{7};
  ExpressionPtr strings_ = make_column(0, Type(TypeId::string).with_nullable());
};

TEST_F(EvaluatorTest, ShapeNeverChangesAnAnswer) {
  const ExpressionPtr is_low = call("less", strings_, text("100020"));
  const ExpressionPtr parsed = call("toUInt32", call("ifNull", strings_, text("1")));
  const std::vector<ExpressionPtr> expressions = {
      is_low,
      call("notEquals", strings_, text("100003")),
      call("notIn", strings_, call("tuple", text("100001"), text("100007"), text("x"))),
      call("or", is_low, call("isNull", strings_)),
      call("and", is_low, call("greater", parsed, number(100'005))),
      call("if", is_low, strings_, text("none")),
      call("if", call("materialize", is_low), strings_, text("none")),
      call("if", call("materialize", is_low), text("other"), strings_),
      call("multiIf", is_low, text("low"), call("isNull", strings_), strings_, text("high")),
      call("toString", call("modulo", parsed, number(7))),
      call("nullIf", strings_, text("100002")),
      call("toFixedString", strings_, number(8)),
      call("array", strings_, text("a")),
  };
  for (const size_t entries : {40, 20'000}) {
    const Vector coded = coded_rows(dictionary(entries, 0), 300);
    for (const ExpressionPtr& expression : expressions) {
      const Vector from_codes = evaluate(expression, coded);
      const Vector from_flat = evaluate(expression, coded.flatten());
      for (size_t row = 0; row < coded.size(); ++row) {
        ASSERT_EQ(from_codes.value(row), from_flat.value(row)) << to_string(*expression);
        ASSERT_EQ(evaluate(expression, coded.repeat(row, 3)).value(2), from_flat.value(row)) << to_string(*expression);
      }
    }
  }
}

TEST_F(EvaluatorTest, ComparisonsOnlySearchASortedDictionary) {
  const auto entries = dictionary(50'000, 1'000'000);
  const ExpressionPtr between =
      call("and", call("greater", strings_, text("100500")), call("less", strings_, text("140000")));
  EXPECT_EQ(evaluate(between, coded_rows(entries, batch_rows)).size(), batch_rows);
  EXPECT_LT(entries->reads, 100);
}

TEST_F(EvaluatorTest, ThreadsShareOnePassOverADictionary) {
  const auto entries = dictionary(50'000, 1'000'000);
  const Evaluator evaluator({call("toUInt32OrZero", strings_)});
  const Batch batch{.columns = {coded_rows(entries, batch_rows)}, .rows = batch_rows};
  std::vector<Batch> results(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (Batch& result : results) threads.emplace_back([&] { result = evaluator.evaluate(batch); });
  }
  EXPECT_EQ(entries->reads, entries->size());
  for (const Batch& result : results) {
    for (size_t row = 0; row < batch_rows; ++row) {
      const Vector& column = batch.columns[0];
      ASSERT_EQ(result.columns[0].value(row), column.is_null(row) ? Value() : 100'000 + column.codes()[row]);
    }
  }
}

TEST_F(EvaluatorTest, BranchesFailOnlyForRowsThatTakeThem) {
  const ExpressionPtr x = make_column(0, TypeId::int64);
  const ExpressionPtr quotient = call("intDiv", number(12), x);
  const Vector column = make_vector(TypeId::int64, std::vector<Value>{0, 3, 0, -4});
  const Vector result = evaluate(call("if", x, quotient, number(99)), column);
  EXPECT_EQ(result.value(0), 99);
  EXPECT_EQ(result.value(3), -3);
  EXPECT_EQ(evaluate(call("and", x, call("equals", quotient, number(4))), column).value(1), 1);
  EXPECT_THROW(std::ignore = evaluate(quotient, column), Error);
}

TEST_F(EvaluatorTest, DivisionByAConstantIsExact) {
  for (const TypeId id : {TypeId::int32, TypeId::uint32, TypeId::int64, TypeId::uint64}) {
    const auto draw = [&] { return Value(static_cast<int64_t>(random_()) >> (random_() % 63)); };
    std::vector<Value> values(64);
    std::ranges::generate(values, draw);
    const Vector column = make_vector(id, values);
    for (size_t i = 0; i < column.size(); ++i) {
      const auto divisor = column.value(i).as<Int128>();
      if (divisor == 0) continue;
      const Vector quotients = evaluate(call("intDiv", make_column(0, id), number(divisor, id)), column);
      const Vector remainders = evaluate(call("modulo", make_column(0, id), number(divisor, id)), column);
      for (size_t row = 0; row < column.size(); ++row) {
        ASSERT_EQ(quotients.value(row), column.value(row).as<Int128>() / divisor);
        ASSERT_EQ(remainders.value(row), column.value(row).as<Int128>() % divisor);
      }
    }
  }
}

TEST_F(EvaluatorTest, ConstantsOutsideAColumnsTypeCompareExactly) {
  const ExpressionPtr x = make_column(0, TypeId::uint8);
  const Vector column = make_vector(TypeId::uint8, std::vector<Value>{0, 3, 4, 255});
  for (const double bound : {-1.0, -0.5, 0.0, 3.0, 3.4, 3.6, 255.0, 255.5, 1e30}) {
    const ExpressionPtr constant = make_constant(bound, TypeId::float64);
    for (size_t row = 0; row < column.size(); ++row) {
      const auto value = column.value(row).as<double>();
      EXPECT_EQ(evaluate(call("less", x, constant), column).value(row), value < bound);
      EXPECT_EQ(evaluate(call("lessOrEquals", constant, x), column).value(row), bound <= value);
      EXPECT_EQ(evaluate(call("notEquals", x, constant), column).value(row), value != bound);
    }
  }
}

TEST_F(EvaluatorTest, FloatsBecomeDecimalsWithoutLosingACent) {
  const ExpressionPtr cents = call("toDecimal64", make_column(0, TypeId::float64), number(2));
  Buffer<double> prices;
  for (int i = -5000; i < 5000; ++i) prices.push_back(i / 100.0);
  prices.push_back(19.999);
  const Vector result = evaluate(cents, Vector(std::move(prices)));
  for (int i = 0; i < 10'000; ++i) ASSERT_EQ(result.value(i), i - 5000);
  EXPECT_EQ(result.value(10'000), 1999);
}

TEST_F(EvaluatorTest, AnExpressionThatDoublesAtEachLevelIsRefused) {
  ExpressionPtr sum = make_column(0, TypeId::int64);
  const auto grow = [&] {
    for (int level = 0; level < 64; ++level) sum = call("plus", sum, sum);
  };
  EXPECT_THROW(grow(), Error);
}

}  // namespace
}  // namespace stoa
