#include "stoa/columns/type.h"

#include "base/throws_error.h"

namespace stoa {
namespace {

TEST(Type, NamesReadBackAsTheyAre) {
  for (const char* name :
       {"LowCardinality(Nullable(String))", "Decimal(38, 10)", "DateTime64(3, 'Europe/Paris')", "FixedString(4)",
        R"(Enum8('it\'s' = -1, 'b' = 2))", "Map(String, Array(Tuple(a UInt8, `b c` IPv6)))", "Tuple()", "IntervalDay",
        "Variant(Array(UInt8), String)", "Dynamic(max_types=3)",
        "JSON(max_dynamic_paths=8, `a.b` UInt8, `skip` Date, SKIP c, SKIP REGEXP 'd.*')"}) {
    EXPECT_EQ(Type::parse(name).name(), name);
  }
}

TEST(Type, AliasesBecomeTheirTypes) {
  EXPECT_EQ(Type::parse("bigint unsigned").name(), "UInt64");
  EXPECT_EQ(Type::parse("VARCHAR(255)").name(), "String");
  EXPECT_EQ(Type::parse("Tuple(double precision, Decimal32(2))").name(), "Tuple(Float64, Decimal(9, 2))");
  EXPECT_EQ(Type::parse("Enum('a', 'b' = 300, 'c')").name(), "Enum16('a' = 1, 'b' = 300, 'c' = 301)");
}

TEST(Type, BadNamesSayWhatIsWrong) {
  const auto parsing = [](const std::string& name) { return [name] { return Type::parse(name); }; };
  EXPECT_THAT(parsing("Strng"), throws_error(ErrorCode::unknown_type, "Maybe you meant `String`?"));
  EXPECT_THAT(parsing("Nullable(Array(UInt8))"), throws_error(ErrorCode::illegal_type_of_argument));
  EXPECT_THAT(parsing("Enum8('a' = 1, 'a' = 2)"), throws_error(ErrorCode::syntax_error, "Duplicate label"));
  EXPECT_THAT(parsing("Decimal(5, 6)"), throws_error(ErrorCode::argument_out_of_bound));
  EXPECT_THAT(parsing("Array(UInt8"), throws_error(ErrorCode::syntax_error, "position 12"));
  std::string deep;
  for (int i = 0; i < 200; ++i) deep += "Array(";
  EXPECT_THAT(parsing(deep), throws_error(ErrorCode::too_deep_recursion));
}

}  // namespace
}  // namespace stoa
