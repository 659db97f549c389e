#include "stoa/formats/format.h"

#include <array>
#include <ranges>

#include "stoa/base/text.h"

namespace stoa {
namespace {

using enum Syntax;

// clang-format off
#define STOA_WITH_HEADERS(name, syntax) \
  {name, syntax}, {name "WithNames", syntax, Header::names}, {name "WithNamesAndTypes", syntax, Header::names_and_types}
#define STOA_PRETTY(name, syntax) \
  {name, syntax}, {name "NoEscapes", syntax}, {name "MonoBlock", syntax}, {name "NoEscapesMonoBlock", syntax}

constexpr auto formats = std::to_array<Format>({
    STOA_WITH_HEADERS("TabSeparated", tsv), STOA_WITH_HEADERS("TSV", tsv),
    STOA_WITH_HEADERS("TabSeparatedRaw", tsv_raw), STOA_WITH_HEADERS("TSVRaw", tsv_raw), STOA_WITH_HEADERS("Raw", tsv_raw),
    STOA_WITH_HEADERS("CSV", csv),
    STOA_WITH_HEADERS("JSONCompactEachRow", json_compact_each_row),
    STOA_WITH_HEADERS("RowBinary", row_binary),
    {"JSONEachRow", json_each_row}, {"JSONLines", json_each_row}, {"JSONL", json_each_row}, {"NDJSON", json_each_row},
    {"JSON", json}, {"JSONCompact", json_compact},
    {"JSONStrings", json, Header::none, true}, {"JSONCompactStrings", json_compact, Header::none, true},
    {"JSONStringsEachRow", json_each_row, Header::none, true},
    {"JSONCompactStringsEachRow", json_compact_each_row, Header::none, true},
    {"JSONCompactStringsEachRowWithNames", json_compact_each_row, Header::names, true},
    {"JSONCompactStringsEachRowWithNamesAndTypes", json_compact_each_row, Header::names_and_types, true},
    {"PrettyJSONEachRow", json_each_row, Header::none, false, true},
    {"PrettyJSONLines", json_each_row, Header::none, false, true}, {"PrettyNDJSON", json_each_row, Header::none, false, true},
    {"JSONAsString", json_as_string}, {"JSONAsObject", json_as_string},
    {"Values", values}, {"Native", native}, {"Parquet", parquet}, {"LineAsString", line_as_string},
    STOA_WITH_HEADERS("CustomSeparated", custom_separated), STOA_WITH_HEADERS("CustomSeparatedIgnoreSpaces", custom_separated),
    {"JSONColumns", json_columns}, {"JSONCompactColumns", json_compact_columns},
    {"JSONColumnsWithMetadata", json_columns_with_metadata}, {"JSONObjectEachRow", json_object_each_row},
    {"JSONEachRowWithProgress", json_with_progress}, {"JSONStringsEachRowWithProgress", json_with_progress, Header::none, true},
    {"JSONCompactEachRowWithProgress", json_compact_with_progress},
    {"JSONCompactStringsEachRowWithProgress", json_compact_with_progress, Header::none, true},
    {"RawBLOB", raw_blob}, {"Regexp", regexp}, {"Form", form}, {"RowBinaryWithDefaults", row_binary_with_defaults},
    {"SQLInsert", sql_insert}, {"XML", xml},
    {"TSKV", tskv}, {"Markdown", markdown}, {"MD", markdown}, {"Vertical", vertical}, {"Null", null},
    STOA_PRETTY("Pretty", pretty), STOA_PRETTY("PrettyCompact", pretty_compact), STOA_PRETTY("PrettySpace", pretty_space),
});

constexpr auto unsupported = std::to_array<std::string_view>({
    "Arrow", "ArrowStream", "Avro", "AvroConfluent", "BSONEachRow", "Buffers", "CapnProto", "DWARF", "GeoJSON", "Hash",
    "HiveText", "MsgPack", "MySQLDump", "MySQLWire", "Npy", "ODBCDriver2", "ORC", "One", "ParquetMetadata", "PNG",
    "PostgreSQLWire", "Prometheus", "Protobuf", "ProtobufList", "ProtobufSingle", "Template", "TemplateIgnoreSpaces",
});
// clang-format on

std::optional<Format> find_format(std::string_view name) {
  const auto* format =
      std::ranges::find_if(formats, [&](auto& known) { return equals_ignoring_case(known.name, name); });
  if (format != formats.end()) return *format;
  if (std::ranges::any_of(unsupported, [&](auto known) { return equals_ignoring_case(known, name); })) {
    throw Error(ErrorCode::not_implemented, "The format {} is not supported", name);
  }
  return std::nullopt;
}

}  // namespace

Format Format::named(std::string_view name) {
  if (const auto format = find_format(name)) return *format;
  std::vector<std::string> names;
  names.reserve(formats.size());
  for (const Format& format : formats) names.emplace_back(format.name);
  throw Error(ErrorCode::unknown_format, "Unknown format {}", name).with_hint(suggestion(name, names));
}

std::optional<Format> Format::of_file(std::string_view path) {
  const size_t dot = path.rfind('.');
  if (dot == std::string_view::npos) return std::nullopt;
  const std::string_view extension = path.substr(dot + 1);
  return find_format(equals_ignoring_case(extension, "bin") ? "RowBinary" : extension);
}

std::span<const Format> Format::all() { return formats; }

bool Format::appendable() const {
  const bool is_document = (syntax >= json && syntax <= json_columns_with_metadata) || syntax == xml;
  return header == Header::none && !is_document && syntax != parquet;
}

std::string_view Format::content_type() const {
  switch (syntax) {
    case tsv:
    case tsv_raw:
    case tskv:
      return "text/tab-separated-values; charset=UTF-8";
    case csv:
      return header == Header::none ? "text/csv; charset=UTF-8; header=absent"
                                    : "text/csv; charset=UTF-8; header=present";
    case json_each_row:
      return "application/x-ndjson; charset=UTF-8";
    case json:
    case json_compact:
    case json_object_each_row:
    case json_columns:
    case json_compact_columns:
    case json_columns_with_metadata:
    case json_with_progress:
    case json_compact_with_progress:
      return "application/json; charset=UTF-8";
    case xml:
      return "application/xml; charset=UTF-8";
    case row_binary:
    case native:
    case parquet:
      return "application/octet-stream";
    default:
      return "text/plain; charset=UTF-8";
  }
}

}  // namespace stoa
