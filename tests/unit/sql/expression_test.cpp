#include "sql/support.h"

namespace stoa::sql {
namespace {

/// Checks the name of each expression, before and after a trip through the printer.
void expect_names(Cases cases) {
  for (const auto& [text, name] : cases) {
    const ExprPtr expr = parse_expression(text);
    EXPECT_EQ(column_name(*expr), name) << text;
    EXPECT_EQ(column_name(*parse_expression(to_sql(*expr))), name) << to_sql(*expr);
  }
}

TEST(Expression, OperatorsBindAsInClickHouse) {
  expect_names({
      {"a + b * c - d", "minus(plus(a, multiply(b, c)), d)"},
      {"a OR b AND c AND NOT d = 1", "or(a, and(b, c, not(equals(d, 1))))"},
      {"a = 1 IS NULL", "isNull(equals(a, 1))"},
      {"a NOT BETWEEN 1 AND 2", "or(less(a, 1), greater(a, 2))"},
      {"1 + 2 || 'a' || b", "concat(plus(1, 2), 'a', b)"},
      {"a ? b : c ? d : e", "if(a, b, if(c, d, e))"},
      {"-a::Int8", "negate(CAST(a, 'Int8'))"},
      {"-(1) - -1", "minus(negate(1), -1)"},
      {"t.1.2[3]", "arrayElement(tupleElement(tupleElement(t, 1), 2), 3)"},
      {"a GLOBAL NOT IN (1, 2)", "globalNotIn(a, (1, 2))"},
      {"f(x, y -> x, a)", "f(lambda(tuple(x, y), x), a)"},
      {"f(a, (x) -> x)", "f(a, lambda(tuple(x), x))"},
      {"(1 AS x) + 1", "plus(x, 1)"},
  });
}

TEST(Expression, KeywordFormsBecomeCalls) {
  expect_names({
      {"CASE WHEN a THEN 1 END", "multiIf(a, 1, NULL)"},
      {"CASE a WHEN 1 THEN 2 ELSE 3 END", "caseWithExpression(a, 1, 2, 3)"},
      {"INTERVAL n + 1 DAYS", "toIntervalDay(plus(n, 1))"},
      {"INTERVAL '1 day -2 hour'", "(toIntervalDay(1), toIntervalHour(-2))"},
      {"interval - 1", "minus(interval, 1)"},
      {"EXTRACT(YEAR FROM d)", "toYear(d)"},
      {"TRIM(LEADING 'a' FROM s)", "trimLeft(s, 'a')"},
      {"SUBSTRING(s FROM 1 FOR 2)", "substring(s, 1, 2)"},
      {"POSITION(a IN b)", "position(b, a)"},
      {"DATE '2020-01-01'", "toDate('2020-01-01')"},
      {"DATE_SUB(day, 1, d)", "minus(d, toIntervalDay(1))"},
      {"DATEDIFF(hour, a, b)", "dateDiff('hour', a, b)"},
      {"CAST(a AS Map(String,Enum8('x'=-1)))", R"(CAST(a, 'Map(String, Enum8(\'x\' = -1))'))"},
      {"count(*) FILTER (WHERE a)", "countIf(a)"},
      {"quantile(0.5)(DISTINCT a)", "quantileDistinct(0.5)(a)"},
      {"sum(a) OVER (ORDER BY b ROWS 1 PRECEDING)",
       "sum(a) OVER (ORDER BY b ASC ROWS BETWEEN 1 PRECEDING AND CURRENT ROW)"},
  });
}

TEST(Expression, LiteralsAreNamedByValue) {
  expect_names({
      {"[1.50, 1e3, .5, 1e100, 1e-7, -inf]", "[1.5, 1000., 0.5, 1e100, 1e-7, -inf]"},
      {"(0x10, 0b11, 1_000, 007, TRUE)", "(16, 3, 1000, 7, true)"},
      {"18446744073709551616", "18446744073709552000."},
      {R"(['a''b', '\x41\%', x'42', $t$'$t$])", R"(['a\'b', 'A\\%', 'B', '\''])"},
      {"1 /* a /* nested */ one */ -- rest", "1"},
  });
}

TEST(Expression, NumbersKeepEveryDigit) {
  EXPECT_EQ(parse_expression("-0.10000000000000000000001")->as<Literal>()->text, "-0.10000000000000000000001");
  EXPECT_EQ(to_sql(*parse_expression("-1.10::Decimal(9,2)")), "CAST('-1.10', 'Decimal(9, 2)')");
  EXPECT_EQ(to_sql(*parse_expression("[1.10,2]::Array(Float32)")), "CAST('[1.10,2]', 'Array(Float32)')");
}

TEST(Expression, LeadingExpressionStopsAtTheComma) {
  const auto [expr, end] = parse_leading_expression("f(1, 2) + 3 , 'never closed");
  EXPECT_EQ(to_sql(*expr), "f(1, 2) + 3");
  EXPECT_EQ(end, 12);
}

TEST(Parameters, ValuesNeverBecomeSql) {
  const ParameterValues values{{"v", "a' OR '1"}, {"t", "x; DROP"}};
  const Statement statement = parse_statement("SELECT {v:String} FROM {t:Identifier}", {.parameters = &values});
  const Select& select = *(*statement.as<QueryPtr>())->as<Select>();
  EXPECT_EQ(select.columns[0]->as<Parameter>()->value, "a' OR '1");
  EXPECT_EQ(to_sql(statement), R"(SELECT _CAST('a\' OR \'1', 'String') FROM `x; DROP`)");
}

TEST(Parameters, OnlyAViewMayLeaveOneUnset) {
  EXPECT_EQ(error_of("SELECT {v:UInt8}").code(), ErrorCode::unknown_query_parameter);
  EXPECT_EQ(to_sql(parse_statement("CREATE VIEW v AS SELECT {v:UInt8}")), "CREATE VIEW v AS SELECT {v:UInt8}");
}

}  // namespace
}  // namespace stoa::sql
