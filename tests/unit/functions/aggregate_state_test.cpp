#include "stoa/functions/aggregate_state.h"

#include <gtest/gtest.h>

#include "functions/aggregate/combinators.h"
#include "functions/aggregate/per_key.h"
#include "stoa/base/settings.h"
#include "stoa/base/time_zone.h"
#include "stoa/columns/value_text.h"

namespace stoa {
namespace {

class AggregateStateTest : public testing::Test {
 protected:
  static ExpressionPtr text(std::string_view value) { return make_constant(value, TypeId::string); }

  static ExpressionPtr constant(std::string_view type_name, std::string_view value) {
    const Type type = Type::parse(type_name);
    return make_constant(value_from_text(type, value), type);
  }

  /// The state of `function` over the elements of an array.
  ExpressionPtr state(std::string_view function, const ExpressionPtr& array) {
    return make_call("arrayReduce", {text(function), array}, context_);
  }

  std::string finished(const Value& bytes, const Type& type) {
    const ExpressionPtr result = make_call("finalizeAggregation", {make_constant(bytes, type)}, context_);
    return value_to_text(result->type, result->value, TextStyle::plain);
  }

  Value unhex(std::string_view digits) { return make_call("unhex", {text(digits)}, context_)->value; }

  /// Folds the value with another one of its type.
  Value folded(const ExpressionPtr& value, const Value& later) {
    const AggregatePtr fold = over_elements(make_column_fold(value->type, context_));
    EXPECT_EQ(fold->result_type(), value->type);
    const Vector pair = Vector::constant(Type::array(value->type), Value::List{value->value, later}, 1);
    return aggregate_each_row(*fold, {&pair, 1}, 1).value(0);
  }

  std::string checked(std::string_view name) { return checked_aggregate_types(Type::parse(name), context_).name(); }

  Settings settings_;
  BindContext context_{.settings = settings_, .zone = TimeZone::utc()};
};

TEST_F(AggregateStateTest, ReadsStatesOfVersion1) {
  const auto read = [&](std::string_view digits, std::string_view type) {
    return finished(unhex(digits), Type::parse(fmt::format("AggregateFunction({})", type)));
  };
  EXPECT_EQ(read("", "sum, UInt8"), "0");
  EXPECT_EQ(read("ac02", "count"), "300");
  EXPECT_EQ(read("01030000000000000002", "avg, Nullable(UInt8)"), "1.5");
  EXPECT_EQ(read("03000000616200", "max, String"), "ab");
  EXPECT_EQ(read("010201610162", "groupUniqArray, String"), "['a','b']");
  EXPECT_EQ(read("010205010209", "quantileExact, UInt8"), "7");
  EXPECT_EQ(read("010106070100000061", "groupArray, Tuple(UInt8, String)"), "[(7,'a')]");
}

TEST_F(AggregateStateTest, HashesForUniqAsVersion1Did) {
  const ExpressionPtr fresh = state("uniqState", constant("Array(UInt8)", "[1,2,3]"));
  const Value of_1_and_100 = unhex("010281c1affc099f3d3229a7a7b1dc07d5ca");
  EXPECT_EQ(finished(folded(fresh, of_1_and_100), fresh->type), "4");
}

TEST_F(AggregateStateTest, DamagedStatesGiveAnErrorOrAResult) {
  const ExpressionPtr numbers = constant("Array(UInt32)", "[7,7,7,7,7,7,1,300,70000]");
  const ExpressionPtr maps =
      constant("Array(Map(String, Array(FixedString(2))))", "[{'a':['xy']},{'b':[],'c':['zz']}]");
  std::vector<ExpressionPtr> states;
  for (const char* function : {"sumState", "uniqState", "uniqExactState", "quantileState", "quantileExactState",
                               "topKState", "groupArraySortedState(2)", "histogramState(2)", "entropyState",
                               "countArgMaxState", "countResampleState(0, 9, 3)"}) {
    states.push_back(state(function, numbers));
  }
  for (const char* function : {"maxState", "groupArrayState", "anyMapState", "uniqForEachMapState"}) {
    states.push_back(state(function, maps));
  }
  for (const ExpressionPtr& good : states) {
    const std::string& bytes = good->value.text();
    EXPECT_THROW(finished(bytes + "x", good->type), Error) << good->type.name();
    for (size_t i = 1; i < bytes.size(); ++i) {
      EXPECT_THROW(finished(bytes.substr(0, i), good->type), Error) << good->type.name();
      for (const char byte : {'\x00', '\x02', '\x7f', '\xff'}) {
        try {
          finished(folded(good, bytes.substr(0, i) + byte + bytes.substr(i + 1)), good->type);
        } catch (const Error& error) {
          EXPECT_EQ(error.code(), ErrorCode::corrupted_data) << good->type.name() << ": " << error.what();
        }
      }
    }
  }
}

TEST_F(AggregateStateTest, ChecksDeclaredTypes) {
  EXPECT_EQ(checked("Array(AggregateFunction(MEDIAN(0.50), UInt8))"), "Array(AggregateFunction(quantile(0.5), UInt8))");
  EXPECT_EQ(checked("SimpleAggregateFunction(ANY, LowCardinality(String))"),
            "SimpleAggregateFunction(any, LowCardinality(String))");
  EXPECT_THROW(checked("Map(String, AggregateFunction(nope, UInt8))"), Error);
  EXPECT_THROW(checked("AggregateFunction(sum, String)"), Error);
  EXPECT_THROW(checked("SimpleAggregateFunction(avg, Float64)"), Error);
  EXPECT_THROW(checked("SimpleAggregateFunction(sum, UInt8)"), Error);
}

TEST_F(AggregateStateTest, TellsWhichStatesAreAlike) {
  const auto alike = [](std::string_view a, std::string_view b) {
    return have_same_states(Type::parse(fmt::format("AggregateFunction({})", a)),
                            Type::parse(fmt::format("AggregateFunction({})", b)));
  };
  EXPECT_TRUE(alike("sumArrayIf, Array(UInt8), UInt8", "sum, UInt8"));
  EXPECT_TRUE(alike("quantile, UInt8", "quantiles(0.1, 0.2), UInt8"));
  EXPECT_TRUE(alike("count", "count, Nullable(String)"));
  EXPECT_TRUE(alike("max, DateTime('Asia/Tokyo')", "max, LowCardinality(DateTime)"));
  EXPECT_FALSE(alike("sum, UInt8", "sum, Nullable(UInt8)"));
  EXPECT_FALSE(alike("sum, UInt8", "sumOrNull, UInt8"));
  EXPECT_FALSE(alike("count, UInt8", "countDistinct, UInt8"));
}

TEST_F(AggregateStateTest, FoldsSimpleAggregates) {
  EXPECT_EQ(folded(constant("SimpleAggregateFunction(sum, UInt64)", "5"), 2), Value(7));
  EXPECT_EQ(folded(constant("SimpleAggregateFunction(anyLast, Nullable(String))", "a"), Value()), Value("a"));
  EXPECT_EQ(make_column_fold(TypeId::uint8, context_), nullptr);
}

}  // namespace
}  // namespace stoa
