#include <algorithm>
#include <array>

#include "stoa/base/text.h"
#include "stoa/base/time_zone.h"
#include "stoa/catalog/table_definition.h"
#include "stoa/sql/parser.h"
#include "stoa/sql/printer.h"

namespace stoa {
namespace {

struct Layout {
  std::string_view name;
  std::string_view type;
};

/// Each may also have COMPLEX_KEY_ before it. How the rows are indexed follows from their keys, whatever the layout.
constexpr auto layouts = std::to_array<Layout>({{"FLAT", "Flat"},
                                                {"HASHED", "Hashed"},
                                                {"SPARSE_HASHED", "SparseHashed"},
                                                {"HASHED_ARRAY", "HashedArray"},
                                                {"RANGE_HASHED", "RangeHashed"},
                                                {"DIRECT", "Direct"},
                                                {"CACHE", "Cache"}});

void require(bool holds, std::string_view rule) {
  if (!holds) throw Error(ErrorCode::incorrect_dictionary_definition, "A dictionary {}", rule);
}

/// The value of an option, which a bare word may spell too.
std::string text_of(const sql::Assignment& option) {
  if (const auto* literal = option.value->as<sql::Literal>()) return literal->text;
  if (const auto* word = option.value->as<sql::Identifier>()) return word->full_name();
  return sql::to_sql(*option.value);
}

void read_layout(DictionaryDefinition& definition, bool has_simple_key) {
  constexpr std::string_view complex_prefix = "COMPLEX_KEY_";
  const sql::CreateDictionary& create = definition.create;
  std::string_view name = create.layout.kind;
  const bool is_complex = name.starts_with(complex_prefix);
  if (is_complex) name.remove_prefix(complex_prefix.size());
  const auto* layout = std::ranges::find(layouts, name, &Layout::name);
  if (layout == layouts.end()) {
    throw Error(ErrorCode::not_implemented, "The dictionary layout {} is not supported", create.layout.kind)
        .with_hint("Use HASHED, COMPLEX_KEY_HASHED, RANGE_HASHED, FLAT or DIRECT.");
  }
  require(name != "FLAT" || (create.primary_key.size() == 1 && !is_complex), "with the layout FLAT has one key");
  require((name == "RANGE_HASHED") == create.range.has_value(), "has a RANGE exactly if its layout is RANGE_HASHED");
  require(name == "DIRECT" || create.lifetime, "needs a LIFETIME");
  require(!create.lifetime || create.lifetime->first <= create.lifetime->second,
          "needs a LIFETIME whose MIN is at most its MAX");
  definition.type = (is_complex || (!has_simple_key && name != "FLAT") ? "ComplexKey" : "") + std::string(layout->type);
  definition.is_direct = name == "DIRECT" || name == "CACHE";
  definition.last_duplicate_wins = name == "FLAT";
  for (const sql::Assignment& option : create.layout.options) {
    if (option.column == "RANGE_LOOKUP_STRATEGY") definition.latest_range_wins = text_of(option) == "max";
  }
}

/// Whether an option of the source says what is true of this server anyway.
bool means_this_server(const std::string& name, const std::string& value) {
  if (name == "DATABASE") return true;  // ClickHouse takes it, but reads only DB.
  if (name == "HOST") return value == "localhost" || value == "127.0.0.1" || value == "::1" || value == "hostName()";
  if (name == "PORT") return value == "9000" || value == "tcpPort()";
  return name == "USER" || (name == "SECURE" && value == "0");
}

sql::QueryPtr query_of_table(const sql::TableName& name, const std::string& condition,
                             std::span<const sql::DictionaryColumn> columns) {
  sql::Select select{.from = sql::TableExpr{.source = name}};
  for (const sql::DictionaryColumn& column : columns) {
    select.columns.push_back(column.expression ? sql::with_alias(column.expression, column.name)
                                               : sql::make_identifier(column.name));
  }
  if (!condition.empty()) select.where = sql::parse_expression(condition);
  return std::make_shared<const sql::Query>(std::move(select));
}

void read_source(DictionaryDefinition& definition, std::span<const sql::DictionaryColumn> columns,
                 const std::string& home_database) {
  sql::DictionaryClause& source = definition.create.source;
  if (source.kind != "CLICKHOUSE") {
    throw Error(ErrorCode::not_implemented, "The dictionary source {} is not supported", source.kind)
        .with_hint("Load the rows into a table, and use SOURCE(CLICKHOUSE(TABLE name)).");
  }
  std::map<std::string, std::string> options{{"DB", home_database}, {"TABLE", ""}, {"WHERE", ""}, {"QUERY", ""}};
  // The maker's own rights decide whether it may name the USER, so a password is not needed, and is not kept.
  std::erase_if(source.options, [](const sql::Assignment& option) { return option.column == "PASSWORD"; });
  for (sql::Assignment& option : source.options) {
    if (option.value->as_call("currentDatabase") != nullptr) {
      option.value = sql::make_literal(sql::Literal::Kind::string, home_database);
    }
    const std::string value = text_of(option);
    if (const auto known = options.find(option.column); known != options.end()) {
      if (!value.empty()) known->second = value;
    } else if (!means_this_server(option.column, value)) {
      throw Error(ErrorCode::not_implemented, "This {} is not supported for the source of a dictionary", option.column)
          .with_hint("A source is a TABLE or a QUERY of this server.");
    }
  }
  require(options["TABLE"].empty() != options["QUERY"].empty(), "needs either a TABLE or a QUERY as its source");
  if (options["QUERY"].empty()) {
    definition.source_table = {options["DB"], options["TABLE"]};
    definition.source = query_of_table(*definition.source_table, options["WHERE"], columns);
    return;
  }
  const sql::Statement statement = sql::parse_statement(options["QUERY"]);
  require(statement.as<sql::QueryPtr>() != nullptr && options["WHERE"].empty(),
          "needs a SELECT as its QUERY, and then no WHERE");
  definition.source = std::get<sql::QueryPtr>(statement.node);
}

/// The keys, the ends of the range, and then the others.
std::vector<sql::DictionaryColumn> ordered_columns(const sql::CreateDictionary& create) {
  std::vector<std::string> leading = create.primary_key;
  if (create.range) leading.insert(leading.end(), {create.range->first, create.range->second});
  std::vector<sql::DictionaryColumn> columns = create.columns;
  auto next = columns.begin();
  for (const std::string& name : leading) {
    const auto found = std::ranges::find(next, columns.end(), name, &sql::DictionaryColumn::name);
    require(found != columns.end(), "has no column " + quoted_name(name) + " for its key or range");
    std::rotate(next++, found, found + 1);
  }
  return columns;
}

}  // namespace

Table define_dictionary(sql::CreateDictionary create, const std::string& home_database) {
  require(!create.primary_key.empty(), "needs a PRIMARY KEY");
  require(!create.source.kind.empty(), "needs a SOURCE");
  require(!create.layout.kind.empty(), "needs a LAYOUT");
  create.mode = sql::CreateMode::create;
  const std::vector<sql::DictionaryColumn> columns = ordered_columns(create);
  Table table{.storage = {.engine = sql::NamedCall{.name = "Dictionary"}},
              .comment = create.comment,
              .zone = &TimeZone::system(),
              .home_database = home_database};
  for (const sql::DictionaryColumn& column : columns) {
    require(table.find_column(column.name) == nullptr, "cannot have the column " + quoted_name(column.name) + " twice");
    require(column.hierarchical || !column.bidirectional, "can have BIDIRECTIONAL only with HIERARCHICAL");
    table.columns.push_back({.name = column.name, .type = Type::parse(column.type)});
  }
  Type& key = table.columns.front().type;
  DictionaryDefinition definition{.create = std::move(create)};
  const bool is_unsigned = key.id() >= TypeId::uint8 && key.id() <= TypeId::uint64 && !key.nullable();
  read_layout(definition, definition.create.primary_key.size() == 1 && is_unsigned);
  if (!definition.type.starts_with("ComplexKey")) key = TypeId::uint64;
  read_source(definition, columns, home_database);
  for (const sql::Assignment& option : definition.create.source.options) {
    if (option.column == "USER") table.definer = text_of(option);
  }
  table.dictionary = std::make_shared<const DictionaryDefinition>(std::move(definition));
  return table;
}

}  // namespace stoa
