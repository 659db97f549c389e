#include "formats/support.h"

namespace stoa {
namespace {

constexpr const char* people = "name String, n UInt8";

std::string inferred(std::string_view format, std::string_view text) {
  MemorySource input(text);
  std::string consumed;
  std::string structure;
  for (const Field& field : infer_schema(Format::named(format), input, consumed, {})) {
    structure += field.name + " " + field.type.name() + "; ";
  }
  EXPECT_TRUE(text.starts_with(consumed));
  return structure;
}

std::string shown(std::string_view format, const std::string& structure, std::string_view values,
                  const Settings& settings = {}) {
  return write_all(format, schema_of(structure), read_all("Values", schema_of(structure), values), settings);
}

TEST(Formats, AreFoundByNameAndExtension) {
  EXPECT_EQ(Format::named("ndjson").syntax, Syntax::json_each_row);
  EXPECT_EQ(Format::of_file("a.b.CSV").value().syntax, Syntax::csv);
  EXPECT_THAT([] { return Format::named("JSONEachRows"); }, throws_error(ErrorCode::unknown_format, "JSONEachRow"));
  EXPECT_THAT([] { return Format::named("Avro"); }, throws_error(ErrorCode::not_implemented));
}

TEST(Input, CsvAsPeopleSaveItReadsLikeCleanCsv) {
  for (const char* text : {"ann,1\n'bo,2", "\xEF\xBB\xBF\"name\",\"n\"\r\n\"ann\",1\r\n\r\n'bo,2\r\n\r\n",
                           "\n N , Name \n 1 , ann \n  \n\"2\" ,'bo\n\n"}) {
    EXPECT_EQ(load("CSV", people, text), R"(('ann',1),('\'bo',2))") << text;
  }
}

TEST(Input, ErrorsNameTheCauseAndThePlace) {
  const auto fails = [](const char* format, const char* structure, const char* text, ErrorCode code,
                        const char* message) {
    EXPECT_THAT([&] { load(format, structure, text, {.chunk_bytes = 4}); }, throws_error(code, message)) << text;
  };
  using enum ErrorCode;
  fails("CSV", people, "a,1\nb,2\nc,300\n", cannot_parse_number,
        "Row 3, column n: '300' does not fit in UInt8 (0 to 255)");
  fails("CSV", people, "a|1\n", cannot_parse_input_assertion_failed, "format_csv_delimiter");
  fails("CSVWithNames", people, "Report,2025\nname,n\n", incorrect_data, "skip_first_lines");
  fails("CSV", people, "\xFF\xFEx", incorrect_data, "UTF-16");
  fails("CSV", people, "\"a,1\n", cannot_parse_quoted_string, "not closed");
  fails("CSV", "t DateTime", "01/02/2025 10:00\n", cannot_parse_datetime, "either way round");
  fails("TSV", "d Date", "2026-02-30\n", cannot_parse_date, "2026-02-30");
  fails("TSV", "d Date", "1950-06-01\n", cannot_parse_date, "1970-01-01 to 2149-06-06");
  fails("Values", "p Decimal(5, 2)", "('12345.1')", argument_out_of_bound, "999.99");
  fails("Values", people, "('a')", syntax_error, "2 values");
  fails("JSONEachRow", "l Array(UInt8)", R"({"l":[1,300]})", cannot_parse_number, "column l");
  fails("JSONEachRow", people, R"({"n":1,"n":2})", incorrect_data, "twice");
}

TEST(Input, OmittedFieldsAreFlagged) {
  const InputOptions options{.track_omitted = {1}};
  const std::string expected = "('a',0,0),('b',0,1),('c',0,1)";
  EXPECT_EQ(load("CSV", people, "a,0\nb,\nc,\\N\n", options), expected);
  EXPECT_EQ(load("Values", people, "('a',0) ('b', DEFAULT), /* ( */ ('c',NULL); -- '", options), expected);
  EXPECT_EQ(load("JSONEachRow", people, R"([{"n":0,"name":"a"},{"name":"b","x":{"y":["]"]}},{"name":"c","n":null}])",
                 options),
            expected);
  EXPECT_EQ(load("Native", people, shown("Native", "name String, n Nullable(UInt8)", "('a',0),('b',NULL),('c',NULL)"),
                 options),
            expected);
}

TEST(Input, ValuesHandsExpressionsToItsCaller) {
  const InputOptions options{.evaluate = [](std::string_view text, const Type& type) {
    return EvaluatedField{.value = type.is_integer() ? Value(3) : Value::List{7}, .length = text.find('!') + 1};
  }};
  EXPECT_EQ(load("Values", "a UInt8, b Array(UInt8)", "(1 + 2!, [1, x]!), (4, [5])", options), "(3,[7]),(4,[5])");
}

TEST(Input, TimesHaveManySpellings) {
  for (const char* text :
       {"2025-12-31T15:04:05Z", "2025-12-31 17:04:05.9+02:00", "1767193445", "1767193445000", "20251231150405",
        "31/12/2025 15:04:05", "Wed, 31 Dec 2025 15:04:05 GMT", "December 31, 2025 3:04:05 PM"}) {
    EXPECT_EQ(load("TSV", "t DateTime", text), "('2025-12-31 15:04:05')") << text;
  }
}

TEST(Input, SchemasAreInferred) {
  EXPECT_EQ(inferred("CSV", "a,b,c\n1,x,2025-01-01\n2.5,,\n"),
            "a Nullable(Float64); b Nullable(String); c Nullable(Date); ");
  EXPECT_EQ(inferred("TSV", "1\t['a']\n"), "c1 Nullable(Int64); c2 Array(Nullable(String)); ");
  EXPECT_EQ(inferred("Values", "(true, {'k':1})"), "c1 Nullable(Bool); c2 Map(String, Nullable(Int64)); ");
  EXPECT_EQ(inferred("JSON", R"({"a":null} {"b":{"c":1}})"), "a Nullable(String); b Tuple(c Nullable(Int64)); ");
  for (const char* format : {"Native", "RowBinaryWithNamesAndTypes", "JSONCompact", "TSVWithNamesAndTypes"}) {
    EXPECT_EQ(inferred(format, shown(format, people, "('a',1)")), "name String; n UInt8; ");
  }
  EXPECT_THAT([] { inferred("CSV", ""); }, throws_error(ErrorCode::cannot_extract_table_structure));
}

TEST(Output, TextIsLaidOutAsClientsExpect) {
  EXPECT_EQ(shown("TSV", "f Array(Float64)", "([1e21,1e20,1e-7,1e-6,-0,1.5e300])"),
            "[1e21,100000000000000000000,1e-7,0.000001,-0,1.5e300]\n");
  EXPECT_EQ(shown("CSVWithNames", people, "('a\"',1)"), "\"name\",\"n\"\n\"a\"\"\",1\n");
  EXPECT_EQ(shown("JSONEachRow", people, "('/\\x01',1)"), "{\"name\":\"\\/\\u0001\",\"n\":1}\n");
  EXPECT_EQ(shown("Markdown", people, "('a',1)"), "| name | n |\n|:-|-:|\n| a | 1 |\n");
  EXPECT_EQ(shown("TSKV", people, "('a',1)"), "name=a\tn=1\n");
  EXPECT_EQ(shown("Vertical", people, "('a',1)"), "Row 1:\n──────\nname: a\nn:    1\n");
  EXPECT_EQ(shown("PrettySpace", "s String, n UInt8", "('a',1)"), "    s   n\n\n1.  a   1 \n");
}

TEST(Output, PrettyShowsBothEndsOfALongResult) {
  Settings settings;
  settings.output_format_pretty_max_rows = 3;
  EXPECT_EQ(shown("PrettyCompact", "a UInt8, b UInt8", "(0,1),(1,1),(2,1),(3,1),(4,1)", settings),
            "   ┌─a─┬─b─┐\n"
            "1. │ 0 │ 1 │\n"
            "2. │ 1 │ 1 │\n"
            "   ─ ─ ─ ─ ─\n"
            "5. │ 4 │ 1 │\n"
            "   └───┴───┘\n"
            "Showed 3 out of 5 rows.\n");
}

}  // namespace
}  // namespace stoa
