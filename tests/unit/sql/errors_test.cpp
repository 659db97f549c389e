#include "sql/support.h"

namespace stoa::sql {
namespace {

TEST(Errors, SyntaxErrorsNameThePlaceAndTheNearKeyword) {
  for (const auto& [text, message] : Cases{
           {"SELECT 1,\n  'é' + )", "line 2, column 9 (near ')'): expected an expression"},
           {"SELCT 1", "Maybe you meant SELECT"},
           {"SELECT a FROM t WERE a = 1", "Maybe you meant WHERE"},
           {"SELECT a FORM t", "Maybe you meant FROM"},
           {"SELECT * FORM t", "Maybe you meant FROM"},
           {"SELECT 'a", "the quote is not closed"},
           {"SELECT 1; SELECT 2", "Multi-statements are not allowed"},
           {" -- nothing", "Empty query"},
       }) {
    const Error error = error_of(text);
    EXPECT_EQ(error.code(), ErrorCode::syntax_error) << text;
    EXPECT_THAT(error.what(), testing::HasSubstr(std::string(message)));
  }
}

TEST(Errors, KnownStatementsAreUnsupportedRatherThanMalformed) {
  for (const std::string_view text : {"UNDROP TABLE t", "CREATE QUOTA q", "ALTER TABLE t FREEZE"}) {
    EXPECT_EQ(error_of(text).code(), ErrorCode::not_implemented) << text;
  }
}

TEST(Limits, NestingIsRefusedBeforeTheStackRunsOut) {
  const ParseOptions highest{.max_parser_depth = 0, .max_ast_depth = 0};
  for (const std::string_view opening : {"(", "[", "f(", "NOT ", "- ", "(SELECT ", "* FROM (SELECT ", "CASE WHEN ",
                                         "x -> ", "f() OVER (ORDER BY ", "* REPLACE ("}) {
    EXPECT_EQ(error_of("SELECT " + repeated(opening, 10'000), highest).code(), ErrorCode::too_deep_recursion)
        << opening;
  }
}

TEST(Limits, TheTallestTreeCanBePrinted) {
  const std::string text =
      repeated("SELECT 1 FROM (", depth_ceiling - 2) + "SELECT 1" + repeated(")", depth_ceiling - 2);
  EXPECT_EQ(to_sql(parse_statement(text, {.max_parser_depth = 0, .max_ast_depth = 0})), text);
}

TEST(Limits, ChainsCountAsDepth) {
  for (const std::string_view link : {"+1", "[1]", "::Int8", " UNION ALL SELECT 1 EXCEPT SELECT 1"}) {
    EXPECT_EQ(error_of("SELECT 1" + repeated(link, 10'000)).code(), ErrorCode::too_deep_ast) << link;
  }
}

TEST(Limits, RepeatedBetweenCannotGrowExponentially) {
  EXPECT_EQ(error_of("SELECT " + repeated("(", 40) + "a" + repeated(" BETWEEN 1 AND 2)", 40)).code(),
            ErrorCode::too_big_ast);
}

TEST(Limits, LongListsStayFlat) {
  EXPECT_EQ(parse_expression("a IN (0" + repeated(", 1", 100'000) + ")")->height, 3);
  EXPECT_EQ(parse_expression("a" + repeated(" OR a", 100'000))->height, 2);
}

TEST(Limits, QuerySizeLeavesOutInsertData) {
  const ParseOptions options{.max_query_size = 30};
  EXPECT_THAT(error_of("SELECT 1" + repeated(", 1", 20), options).what(), testing::HasSubstr("max_query_size"));
  EXPECT_EQ(parse_statement("INSERT INTO t VALUES" + repeated("(1)", 99), options).as<Insert>()->format, "Values");
}

}  // namespace
}  // namespace stoa::sql
