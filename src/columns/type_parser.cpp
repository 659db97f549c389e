#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <optional>
#include <ranges>
#include <set>
#include <utility>

#include "columns/type_names.h"
#include "stoa/base/text.h"
#include "stoa/base/time_zone.h"
#include "stoa/columns/json_shape.h"
#include "stoa/columns/packed.h"
#include "stoa/columns/type.h"
#include "stoa/columns/type_spellings.h"

namespace stoa {
namespace {

constexpr size_t max_type_depth = 100;

struct Alias {
  std::string_view family;
  std::string_view names;  ///< In lower case, each between bars.
};

constexpr auto aliases = std::to_array<Alias>({
    {"Bool", "|bool|boolean|"},
    {"Int8", "|tinyint|int1|byte|tinyint signed|int1 signed|"},
    {"Int16", "|smallint|smallint signed|"},
    {"Int32", "|int|integer|mediumint|int signed|integer signed|mediumint signed|"},
    {"Int64", "|bigint|signed|bigint signed|"},
    {"UInt8", "|tinyint unsigned|int1 unsigned|"},
    {"UInt16", "|smallint unsigned|year|"},
    {"UInt32", "|int unsigned|integer unsigned|mediumint unsigned|"},
    {"UInt64", "|bigint unsigned|unsigned|bit|set|"},
    {"Float32", "|float|real|single|"},
    {"Float64", "|double|double precision|"},
    {"Decimal", "|decimal|dec|numeric|fixed|"},
    {"Decimal32", "|decimal32|"},
    {"Decimal64", "|decimal64|"},
    {"Decimal128", "|decimal128|"},
    {"Date", "|date|"},
    {"Date32", "|date32|"},
    {"DateTime", "|datetime|datetime32|timestamp|"},
    {"DateTime64", "|datetime64|"},
    {"Enum", "|enum|"},
    {"IPv4", "|inet4|"},
    {"IPv6", "|inet6|"},
    {"FixedString", "|binary|"},
    {"String",
     "|text|tinytext|mediumtext|longtext|blob|tinyblob|mediumblob|longblob|bytea|clob|char|character|nchar|varchar|"
     "varchar2|nvarchar|varbinary|char varying|character varying|nchar varying|binary varying|national char|"
     "national character|national char varying|national character varying|char large object|character large object|"
     "nchar large object|national character large object|binary large object|"},
    {"JSON", "|json|"},
});

constexpr std::string_view unsupported_families =
    "|Int256|UInt256|Decimal256|BFloat16|"
    "Time|Time64|Point|Ring|LineString|MultiLineString|Polygon|MultiPolygon|Geometry|QBit|";

constexpr std::string_view families_with_arguments =
    "|Nullable|LowCardinality|Array|Tuple|Map|FixedString|Enum|Enum8|Enum16|Decimal32|Decimal64|Decimal128|"
    "AggregateFunction|SimpleAggregateFunction|Variant|Nested|";

bool is_listed(std::string_view list, std::string_view name) { return list.contains(fmt::format("|{}|", name)); }

std::vector<std::string> names_in(std::string_view list) {
  return list.substr(1, list.size() - 2) | std::views::split('|') | std::ranges::to<std::vector<std::string>>();
}

std::optional<std::string_view> family_of_alias(std::string_view name) {
  const std::string lower = to_lower(name);
  const auto* const alias = std::ranges::find_if(aliases, [&](const Alias& a) { return is_listed(a.names, lower); });
  return alias == aliases.end() ? std::nullopt : std::optional(alias->family);
}

std::optional<TypeId> id_of_family(std::string_view name) {
  const auto* const family = std::ranges::find(type_families, name, &TypeFamily::name);
  if (family == type_families.end()) return std::nullopt;
  return static_cast<TypeId>(family - type_families.begin());
}

class TypeParser {
 public:
  explicit TypeParser(std::string_view text) : text_(text), rest_(text) {}

  Type whole() {
    Type result = type(0);
    if (peek() != '\0' || !rest_.empty()) fail("the end");
    return result;
  }

 private:
  [[noreturn]] void fail(std::string_view expected) const {
    throw Error(ErrorCode::syntax_error, "Cannot read the type {}: expected {} at position {}",
                stoa::quoted_text(text_.substr(0, 200)), expected, text_.size() - rest_.size() + 1);
  }

  char peek() {
    while (!rest_.empty() && std::isspace(static_cast<unsigned char>(rest_[0])) != 0) rest_.remove_prefix(1);
    return rest_.empty() ? '\0' : rest_[0];
  }

  bool accept(char c) {
    if (peek() != c) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void expect(char c) {
    if (!accept(c)) fail(fmt::format("'{}'", c));
  }

  std::string_view word() {
    peek();
    const auto* const end =
        std::ranges::find_if(rest_, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_' && c < 0x80; });
    const std::string_view result(rest_.begin(), end);
    rest_.remove_prefix(result.size());
    return result;
  }

  template <typename T = uint64_t>
  T number() {
    peek();
    T value = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value);
    if (error != std::errc()) fail("a number in range");
    rest_ = {end, rest_.end()};
    return value;
  }

  std::string quoted_text(char quote) {
    constexpr std::string_view letters = "bfnrt0";
    constexpr std::string_view meanings("\b\f\n\r\t\0", 6);
    expect(quote);
    std::string result;
    for (; !rest_.empty(); rest_.remove_prefix(1)) {
      const bool escaped = rest_.size() > 1 && (rest_[0] == '\\' || (rest_[0] == quote && rest_[1] == quote));
      if (!escaped && rest_[0] == quote) break;
      if (escaped) rest_.remove_prefix(1);
      result += escaped && letters.contains(rest_[0]) ? meanings[letters.find(rest_[0])] : rest_[0];
    }
    expect(quote);
    return result;
  }

  const TimeZone* zone() {
    const std::string name = quoted_text('\'');
    return name.empty() ? nullptr : &TimeZone::named(name);
  }

  /// The family's own name. An alias may be several words.
  std::string_view family() {
    const std::string_view first = word();
    if (first.empty()) fail("a type name");
    if (id_of_family(first)) return first;
    std::string_view found = family_of_alias(first).value_or(first);
    std::string_view after_found = rest_;
    std::string words(first);
    constexpr size_t most_words = 4;
    for (size_t count = 1; count < most_words; ++count) {
      if (const auto longer = family_of_alias((words += ' ') += word())) {
        found = *longer;
        after_found = rest_;
      }
    }
    rest_ = after_found;
    return found;
  }

  Type enumeration(std::string_view family) {
    std::vector<EnumEntry> entries;
    int64_t value = 0;
    do {
      std::string label = quoted_text('\'');
      value = accept('=') ? number<int32_t>() : value + 1;
      if (!std::in_range<int16_t>(value)) {
        throw Error(ErrorCode::argument_out_of_bound, "Value {} of {} does not fit in an Enum", value,
                    stoa::quoted_text(label));
      }
      entries.push_back({.label = std::move(label), .value = static_cast<int16_t>(value)});
    } while (accept(','));
    const bool small = std::ranges::all_of(entries, [](const EnumEntry& e) { return std::in_range<int8_t>(e.value); });
    return Type::enumeration(family == "Enum8" || (family == "Enum" && small) ? TypeId::enum8 : TypeId::enum16,
                             entries);
  }

  std::optional<std::string> member_name() {
    if (peek() == '`' || peek() == '"') return quoted_text(peek());
    const std::string_view start = rest_;
    const std::string_view first = word();
    const std::string_view after_first = rest_;
    const std::string_view second = word();
    rest_ = start;
    std::ignore = first.empty() ? first : family();
    const bool named = !second.empty() && rest_.size() == after_first.size();
    rest_ = named ? after_first : start;
    return named ? std::optional<std::string>(first) : std::nullopt;
  }

  Type tuple(size_t depth) {
    std::vector<Type> members;
    std::vector<std::string> names;
    while (peek() != ')') {
      if (auto name = member_name()) names.push_back(std::move(*name));
      members.push_back(type(depth));
      if (!accept(',')) break;
    }
    return Type::tuple(std::move(members), std::move(names));
  }

  Type nested(size_t depth) {
    Type members = tuple(depth);
    if (members.member_names().empty()) throw Error(ErrorCode::bad_arguments, "The members of Nested need names");
    return Type::array(std::move(members));
  }

  Type variant(size_t depth) {
    std::vector<Type> alternatives;
    while (peek() != ')' && (alternatives.empty() || accept(','))) alternatives.push_back(type(depth));
    return Type::variant(std::move(alternatives));
  }

  Type dynamic() {
    if (const std::string_view name = word(); name != "max_types" || !accept('=')) {
      throw Error(ErrorCode::unexpected_ast_structure, "The only parameter of Dynamic is max_types = N");
    }
    return Type::dynamic(number());
  }

  std::string json_path() {
    std::vector<std::string> keys;
    do {
      const bool in_quotes = peek() == '`' || peek() == '"';
      keys.push_back(in_quotes ? quoted_text(peek()) : std::string(word()));
      if (!in_quotes && keys.back().empty()) fail("a path");
    } while (accept('.'));
    return fmt::format("{}", fmt::join(keys, "."));
  }

  void json_parameter(JsonShape& shape, size_t depth) {
    const bool is_word = peek() != '`' && peek() != '"';
    std::string name = json_path();
    if (accept('=')) {
      if (name != "max_dynamic_paths" && name != "max_dynamic_types") {
        throw Error(ErrorCode::unexpected_ast_structure,
                    "JSON has the parameters max_dynamic_paths and max_dynamic_types, but no {}", name);
      }
      (name == "max_dynamic_paths" ? shape.max_dynamic_paths : shape.max_dynamic_types) = number();
    } else if (is_word && equals_ignoring_case(name, "skip")) {
      name = json_path();
      if (peek() == '\'' && equals_ignoring_case(name, "regexp")) {
        shape.skipped_patterns.push_back(quoted_text('\''));
      } else {
        shape.skipped_paths.push_back(std::move(name));
      }
    } else {
      shape.typed_paths.push_back({std::move(name), type(depth)});
    }
  }

  Type json(size_t depth) {
    JsonShape shape;
    do {
      json_parameter(shape, depth);
    } while (accept(',') && peek() != ')');
    return Type::json(std::move(shape));
  }

  /// One parameter of an aggregate function, or all of them with their brackets, spaced as a query prints them.
  std::string parameter(size_t depth) {
    if (depth > max_type_depth) fail("less nesting");
    const char first = peek();
    if (first == '\'') return stoa::quoted_text(quoted_text(first));
    if (accept('(') || accept('[')) {
      const char last = first == '(' ? ')' : ']';
      std::vector<std::string> items;
      while (peek() != last && (items.empty() || accept(','))) items.push_back(parameter(depth + 1));
      expect(last);
      return fmt::format("{}{}{}", first, fmt::join(items, ", "), last);
    }
    const std::string_view literal = rest_.substr(0, rest_.find_first_of(" \t\r\n,)]"));
    if (literal.empty()) fail("a parameter");
    rest_.remove_prefix(literal.size());
    return std::string(literal);
  }

  Type aggregate(std::string_view family, size_t depth) {
    if (std::isdigit(static_cast<unsigned char>(peek())) != 0) {
      number();  // The version of ClickHouse's stored form. Stoa's states carry their own.
      expect(',');
    }
    std::string function(word());
    if (function.empty()) fail("the name of an aggregate function");
    if (peek() == '(') function += parameter(depth);
    if (function.ends_with("()")) function.resize(function.size() - 2);
    std::vector<Type> arguments;
    while (accept(',')) arguments.push_back(type(depth));
    if (family == "AggregateFunction") return Type::aggregate_state(std::move(function), std::move(arguments));
    if (arguments.size() != 1) fail("one type");
    return arguments[0].with_simple_aggregate(function);
  }

  static Type nullable(const Type& inner) {
    if (inner.nullable() || inner.low_cardinality() || is_tagged(inner)) {
      throw Error(ErrorCode::illegal_type_of_argument, "Nested type {} cannot be inside Nullable type", inner.name());
    }
    return inner.with_nullable();
  }

  /// Reads what stands between the brackets.
  Type with_arguments(std::string_view family, size_t depth) {
    if (family == "Nullable") return nullable(type(depth));
    if (family == "LowCardinality") return type(depth).with_low_cardinality();
    if (family == "Array") return Type::array(type(depth));
    if (family == "Tuple") return tuple(depth);
    if (family == "Nested") return nested(depth);
    if (family == "Variant") return variant(depth);
    if (family == "AggregateFunction" || family == "SimpleAggregateFunction") return aggregate(family, depth);
    if (family == "FixedString") return Type::fixed_string(number());
    if (family == "Enum" || family == "Enum8" || family == "Enum16") return enumeration(family);
    if (family == "Decimal32") return Type::decimal(9, number());
    if (family == "Decimal64") return Type::decimal(18, number());
    if (family == "Decimal128") return Type::decimal(38, number());
    if (family == "Map") {
      Type key = type(depth);
      expect(',');
      return Type::map(std::move(key), type(depth));
    }
    if (peek() == ')') return without_arguments(family);
    if (family == "JSON") return json(depth);
    if (family == "Dynamic") return dynamic();
    if (family == "DateTime" && peek() == '\'') return Type::datetime(zone());
    if (family == "DateTime" || family == "DateTime64") {
      const uint64_t scale = number();
      const TimeZone* named = accept(',') ? zone() : nullptr;
      return family == "DateTime" && scale == 0 ? Type::datetime(named) : Type::datetime64(scale, named);
    }
    Type plain = without_arguments(family);
    if (!plain.is_number() && !plain.is_string()) fail("')'");
    // But for a Decimal these are MySQL's display widths, as in VARCHAR(255), which mean nothing here.
    const uint64_t precision = number();
    const uint64_t scale = accept(',') ? number() : 0;
    return plain.is_decimal() ? Type::decimal(precision, scale) : plain;
  }

  static Type without_arguments(std::string_view family) {
    if (family == "Decimal") return Type::decimal(10, 0);
    if (family == "DateTime64") return Type::datetime64(3, nullptr);
    for (int unit = 0; unit <= static_cast<int>(IntervalUnit::year) && family.starts_with("Interval"); ++unit) {
      Type interval = Type::interval(static_cast<IntervalUnit>(unit));
      if (interval.name() == family) return interval;
    }
    if (is_listed(unsupported_families, family)) {
      throw Error(ErrorCode::not_implemented, "The type {} is not supported", family);
    }
    if (is_listed(families_with_arguments, family)) {
      throw Error(ErrorCode::number_of_arguments_doesnt_match, "The type {} needs arguments", family);
    }
    if (const auto id = id_of_family(family); id && *id != TypeId::interval) return *id;
    std::vector<std::string> known = {"Nullable", "LowCardinality"};
    for (const TypeFamily& other : type_families) known.emplace_back(other.name);
    throw Error(ErrorCode::unknown_type, "Unknown data type family: {}", family).with_hint(suggestion(family, known));
  }

  Type type(size_t depth) {
    if (depth > max_type_depth) {
      throw Error(ErrorCode::too_deep_recursion, "A type is nested more than {} deep", max_type_depth);
    }
    const std::string_view name = family();
    if (!accept('(')) return without_arguments(name);
    Type result = with_arguments(name, depth + 1);
    expect(')');
    return result;
  }

  std::string_view text_;
  std::string_view rest_;
};

}  // namespace

std::vector<TypeSpelling> type_spellings() {
  std::set<std::string> families(std::from_range, names_in(families_with_arguments));
  for (const TypeFamily& family : type_families) families.emplace(family.name);
  families.erase("Interval");
  for (int unit = 0; unit <= static_cast<int>(IntervalUnit::year); ++unit) {
    families.insert(Type::interval(static_cast<IntervalUnit>(unit)).name());
  }
  std::vector<TypeSpelling> spellings;
  spellings.reserve(families.size());
  for (const std::string& family : families) spellings.push_back({family, family_of_alias(family) == family});
  for (const auto& [family, names] : aliases) {
    for (const std::string& name : names_in(names)) {
      if (!equals_ignoring_case(name, family)) spellings.push_back({to_upper(name), true, std::string(family)});
    }
  }
  return spellings;
}

Type Type::parse(std::string_view text) { return TypeParser(text).whole(); }

}  // namespace stoa
