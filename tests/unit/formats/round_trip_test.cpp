#include <random>

#include "formats/support.h"

namespace stoa {
namespace {

Value random_value(const Type& type, std::mt19937_64& random) {
  if (type.nullable() && random() % 4 == 0) return {};
  if (type.is_enum()) return type.enum_entries()[random() % type.enum_entries().size()].value;
  if (type.is_string()) {
    constexpr std::string_view letters("ab ,;\t\n\r\\'\"()[]{}/-*N\0\x01", 23);
    std::string text(type.id() == TypeId::string ? random() % 40 : type.fixed_size(), ' ');
    for (char& c : text) c = letters[random() % letters.size()];
    return text;
  }
  if (!is_scalar(type.physical())) {
    const bool is_tuple = type.id() == TypeId::tuple;
    Value::List list(is_tuple ? type.children().size() : random() % 4);
    for (size_t i = 0; i < list.size(); ++i) list[i] = random_value(type.children()[is_tuple ? i : 0], random);
    return list;
  }
  const auto number = static_cast<int64_t>(random());
  if (type.is_float()) return std::ldexp(static_cast<float>(number), static_cast<int>(random() % 150) - 100);
  if (type.id() == TypeId::boolean) return number & 1;
  if (type.id() == TypeId::date32) return number % 25000;
  if (type.id() == TypeId::datetime64) return number % 2'000'000'000'000;
  const UInt128 bits = (UInt128{random()} << 64) | random();
  if (type.is_decimal()) return static_cast<Int128>(bits) % power_of_ten(type.precision());
  return visit_integer(type.physical(), [&]<typename T>() { return Value(static_cast<T>(bits)); });
}

TEST(RoundTrip, EveryTypeSurvivesEveryFormatWhereverChunksEnd) {
  std::mt19937_64 random(1);
  Schema schema;
  Batch batch{.rows = 60};
  for (const char* name : {"String",
                           "Bool",
                           "UInt8",
                           "UInt16",
                           "UInt32",
                           "UInt64",
                           "UInt128",
                           "Int8",
                           "Int16",
                           "Int32",
                           "Int64",
                           "Int128",
                           "Float32",
                           "Float64",
                           "Decimal(9, 2)",
                           "Decimal(18, 0)",
                           "Decimal(38, 38)",
                           "Date",
                           "Date32",
                           "DateTime('Asia/Tokyo')",
                           "DateTime64(3)",
                           "Enum8('a' = -1, 'b,\\'' = 5)",
                           "Enum16('x' = 1000)",
                           "UUID",
                           "IPv4",
                           "IPv6",
                           "FixedString(3)",
                           "Nullable(Int32)",
                           "LowCardinality(Nullable(String))",
                           "LowCardinality(UInt16)",
                           "Array(Array(Nullable(String)))",
                           "Array(LowCardinality(String))",
                           "Map(String, Array(Date))",
                           "Map(Int8, IPv6)",
                           "Tuple(a Int8, b Tuple(String, Float64))",
                           "Nullable(String)"}) {
    const Type type = Type::parse(name);
    std::vector<Value> values(batch.rows);
    for (Value& value : values) value = random_value(type, random);
    schema.push_back({fmt::format("c{}", schema.size()), type});
    batch.columns.push_back(make_vector(type, values));
  }
  const std::string expected = write_all("RowBinary", schema, {batch});
  for (const Format& format : Format::all()) {
    const bool has_one_column = format.syntax == Syntax::line_as_string || format.syntax == Syntax::raw_blob;
    const bool loses_text = format.syntax == Syntax::tsv_raw || format.name.contains("IgnoreSpaces");
    if (!format.readable() || !format.writable() || loses_text || has_one_column) continue;
    if (format.syntax == Syntax::parquet) continue;  // It needs conversions: see test_parquet.py.
    const std::string text = write_all(format.name, schema, {batch.slice(0, 7), batch.slice(7, 0), batch.slice(7, 53)});
    for (const size_t chunk_bytes :
         {size_t{1}, 100 + (random() % 900), 1000 + (random() % 9000), text.size(), text.size() + 1}) {
      SCOPED_TRACE(fmt::format("{} in chunks of {}", format.name, chunk_bytes));
      EXPECT_TRUE(write_all("RowBinary", schema, read_all(format.name, schema, text, {.chunk_bytes = chunk_bytes})) ==
                  expected);
    }
    constexpr std::array of_bare_lines = {Syntax::tsv, Syntax::csv, Syntax::tskv, Syntax::custom_separated};
    if (std::ranges::contains(of_bare_lines, format.syntax)) continue;
    EXPECT_THROW(read_all(format.name, schema, text.substr(0, text.size() - 2)), Error) << format.name;
  }
  for (const char* rule : {"Escaped", "Quoted", "CSV", "JSON"}) {
    Settings settings;
    settings.set("format_custom_escaping_rule", rule);
    settings.set("format_custom_field_delimiter", "~");
    for (const char* mark : {"result_before", "row_before", "row_after", "row_between", "result_after"}) {
      settings.set(fmt::format("format_custom_{}_delimiter", mark), fmt::format("<{}>\n", mark));
    }
    const std::string text = write_all("CustomSeparatedWithNames", schema, {batch}, settings);
    for (const size_t chunk_bytes : {size_t{1}, 1000 + (random() % 9000)}) {
      const auto rows =
          read_all("CustomSeparatedWithNames", schema, text, {.settings = settings, .chunk_bytes = chunk_bytes});
      EXPECT_TRUE(write_all("RowBinary", schema, rows) == expected) << rule;
    }
    EXPECT_THROW(read_all("CustomSeparatedWithNames", schema, text.substr(0, text.size() - 2), {.settings = settings}),
                 Error)
        << rule;
  }
}

}  // namespace
}  // namespace stoa
