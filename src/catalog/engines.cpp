#include "catalog/engines.h"

#include <algorithm>
#include <array>

#include "stoa/base/text.h"
#include "stoa/catalog/engine_names.h"
#include "stoa/catalog/table_definition.h"
#include "stoa/functions/aggregate_state.h"
#include "stoa/sql/printer.h"

namespace stoa {
namespace {

using FoldingKind = Folding::Kind;

struct TreeEngine {
  std::string_view name;
  FoldingKind kind;
  size_t least_arguments;
  size_t most_arguments;
};

constexpr auto tree_engines = std::to_array<TreeEngine>({
    {"MergeTree", FoldingKind::none, 0, 0},
    {"ReplacingMergeTree", FoldingKind::replacing, 0, 2},
    {"SummingMergeTree", FoldingKind::summing, 0, 1},
    {"AggregatingMergeTree", FoldingKind::aggregating, 0, 0},
    {"CollapsingMergeTree", FoldingKind::collapsing, 1, 1},
    {"VersionedCollapsingMergeTree", FoldingKind::versioned_collapsing, 2, 2},
});

constexpr auto keyless_engines =
    std::to_array<std::string_view>({"Distributed", "Kafka", "Log", "Memory", "Null", "StripeLog", "TinyLog"});

/// ClickHouse's others, apart from those of MergeTree's family, which are known by their suffix.
constexpr auto other_engines = std::to_array<std::string_view>(
    {"Buffer", "Dictionary", "EmbeddedRocksDB", "Executable", "File", "GenerateRandom", "Join", "KeeperMap", "MySQL",
     "PostgreSQL", "RabbitMQ", "S3", "S3Queue", "Set", "URL"});

void check_keyless(const sql::StorageDefinition& storage) {
  const std::string& name = storage.engine->name;
  const bool reads_its_own = name == "Distributed" || name == "Kafka";
  if (!storage.engine->arguments.empty() && !reads_its_own) {
    throw Error(ErrorCode::number_of_arguments_doesnt_match, "The engine {} takes no arguments", name);
  }
  if (storage.partition_by || storage.primary_key || storage.order_by || storage.sample_by || !storage.ttl.empty()) {
    throw Error(ErrorCode::bad_arguments,
                "The engine {} takes no PARTITION BY, PRIMARY KEY, ORDER BY, SAMPLE BY or TTL", name)
        .with_hint("Use MergeTree.");
  }
  for (const sql::Setting& setting : storage.settings) {
    if (setting.name == "compress" || reads_its_own) continue;
    throw Error(ErrorCode::not_implemented, "Setting {} is not supported for the engine {}", setting.name, name);
  }
}

class FoldingBinder {
 public:
  FoldingBinder(const sql::NamedCall& engine, PartLayout& layout, const BindContext& context)
      : engine_(engine), layout_(layout), folding_(layout.folding), context_(context), keys_(key_columns(layout)) {}

  void bind() {
    const sql::ExprList& arguments = engine_.arguments;
    folding_.kind = std::ranges::find(tree_engines, engine_.name, &TreeEngine::name)->kind;
    if (folding_.kind == FoldingKind::replacing) {
      if (!arguments.empty()) folding_.version = version(*arguments[0]);
      if (arguments.size() > 1) folding_.sign = of_type(*arguments[1], {TypeId::uint8, TypeId::boolean});
    } else if (folding_.kind == FoldingKind::collapsing || folding_.kind == FoldingKind::versioned_collapsing) {
      folding_.sign = of_type(*arguments[0], {TypeId::int8});
      if (arguments.size() > 1) end_key_with(folding_.version.emplace(version(*arguments[1])));
    } else if (folding_.computes()) {
      for (size_t column = 0; column < layout_.columns.size(); ++column) add_state(column);
      if (folding_.kind == FoldingKind::summing) bind_sums();
      // As in ClickHouse: one row for the whole table is seldom what was meant.
      if (layout_.sorting_key.empty()) folding_ = {};
    }
    if (folding_.sign && folding_.sign == folding_.version) {
      throw Error(ErrorCode::bad_arguments, "The two arguments of {} must be different columns", engine_.name);
    }
  }

 private:
  [[nodiscard]] std::string name_in(const sql::Expr& argument) const {
    if (const auto* name = argument.as<sql::Identifier>()) return name->full_name();
    throw Error(ErrorCode::bad_arguments, "{} takes names of columns, not {}", engine_.name, sql::to_sql(argument));
  }

  [[nodiscard]] size_t place_of(const std::string& name) const {
    const auto found = std::ranges::find(layout_.columns, name, &StoredColumn::name);
    if (found != layout_.columns.end()) return found - layout_.columns.begin();
    throw Error(ErrorCode::no_such_column_in_table, "{} names {}, which is no stored column", engine_.name,
                quoted_name(name));
  }

  [[noreturn]] void reject(size_t column, std::string_view wanted) const {
    throw Error(ErrorCode::illegal_type_of_argument, "Column {} of {} must be {}, not {}",
                quoted_name(layout_.columns[column].name), engine_.name, wanted, layout_.columns[column].type.name());
  }

  [[nodiscard]] size_t version(const sql::Expr& argument) const {
    const size_t column = place_of(name_in(argument));
    const Type& type = layout_.columns[column].type;
    if (type.nullable() || !(type.is_integer() || type.is_date() || type.is_datetime()))
      reject(column, "an integer, a date or a time");
    return column;
  }

  [[nodiscard]] size_t of_type(const sql::Expr& argument, std::initializer_list<TypeId> ids) const {
    const size_t column = place_of(name_in(argument));
    const Type& type = layout_.columns[column].type;
    if (type.nullable() || std::ranges::count(ids, type.id()) == 0) reject(column, Type(*ids.begin()).name());
    return column;
  }

  void end_key_with(size_t column) {
    const ExpressionPtr value = layout_.column(column);
    if (std::ranges::none_of(layout_.sorting_key,
                             [&](const ExpressionPtr& key) { return same_expression(*key, *value); })) {
      layout_.sorting_key.push_back(value);
    }
  }

  [[nodiscard]] bool is_key(size_t column) const { return std::ranges::binary_search(keys_, column); }

  void add_state(size_t column) {
    if (is_key(column)) return;
    if (AggregatePtr function = make_column_fold(layout_.columns[column].type, context_)) {
      folding_.combined.push_back({.columns = {column}, .function = std::move(function)});
    }
  }

  /// The name of the Nested column whose name ends in Map and that `column` belongs to; or empty.
  [[nodiscard]] std::string map_of(size_t column) const {
    const std::string& name = layout_.columns[column].name;
    const size_t end = name.find("Map.");
    return end == std::string::npos || layout_.columns[column].type.id() != TypeId::array ? ""
                                                                                          : name.substr(0, end + 3);
  }

  void bind_sums() {
    std::vector<std::string> listed;
    for (const sql::ExprPtr& member : key_members(engine_.arguments.empty() ? nullptr : engine_.arguments[0]))
      listed.push_back(name_in(*member));
    std::map<std::string, std::vector<size_t>> maps;
    for (size_t column = 0; column < layout_.columns.size(); ++column) {
      const StoredColumn& stored = layout_.columns[column];
      const bool is_listed = std::ranges::count(listed, stored.name) > 0;
      if (is_listed && is_key(column)) {
        throw Error(ErrorCode::bad_arguments, "Column {} cannot be both summed and in a key", quoted_name(stored.name));
      }
      if (is_key(column) || !stored.type.aggregate().empty()) continue;
      if (const std::string map = map_of(column); !map.empty()) maps[map].push_back(column);
      const bool is_summable = stored.type.is_number() && stored.type.id() != TypeId::boolean;
      if (is_summable && (listed.empty() || is_listed)) folding_.summed.push_back(column);
    }
    for (const std::string& name : listed) {
      if (!maps.contains(name)) std::ignore = place_of(name);
    }
    for (const auto& [name, columns] : maps) add_map(name, columns);
  }

  void add_map(const std::string& name, const std::vector<size_t>& columns) {
    const auto is_value = [&](size_t column) {
      const StoredColumn& stored = layout_.columns[column];
      const bool names_key =
          stored.name.ends_with("ID") || stored.name.ends_with("Key") || stored.name.ends_with("Type");
      if (names_key)
        throw Error(ErrorCode::not_implemented, "Summing {} by a key of several members is not supported",
                    quoted_name(name));
      return stored.type.element().is_number();
    };
    if (columns.size() < 2 || !std::ranges::all_of(std::span(columns).subspan(1), is_value)) return;
    std::vector<ExpressionPtr> arguments;
    arguments.reserve(columns.size());
    for (const size_t column : columns) arguments.push_back(layout_.column(column));
    folding_.combined.push_back(
        {.columns = columns,
         .function = make_aggregate("sumMapWithOverflow", {}, std::move(arguments), context_).function,
         .is_map = true});
  }

  const sql::NamedCall& engine_;
  PartLayout& layout_;
  Folding& folding_;
  const BindContext& context_;
  std::vector<size_t> keys_;
};

}  // namespace

std::vector<std::string> storing_engine_names() {
  std::vector<std::string> names(keyless_engines.begin(), keyless_engines.end());
  for (const TreeEngine& engine : tree_engines)
    names.insert(names.end(), {std::string(engine.name), fmt::format("Replicated{}", engine.name)});
  return names;
}

bool is_keyless(const sql::StorageDefinition& storage) {
  return storage.engine && std::ranges::count(keyless_engines, storage.engine->name) > 0;
}

void check_engine(const sql::StorageDefinition& storage) {
  if (!storage.engine) return;
  if (is_keyless(storage)) return check_keyless(storage);
  const auto [name, arguments, offset] = without_replication(*storage.engine);
  const auto* engine = std::ranges::find(tree_engines, name, &TreeEngine::name);
  if (engine != tree_engines.end()) {
    if (arguments.size() >= engine->least_arguments && arguments.size() <= engine->most_arguments) return;
    if (!storage.order_by && !storage.primary_key) {
      throw Error(ErrorCode::bad_arguments, "{} takes no keys as arguments", name)
          .with_hint("Use ORDER BY and PARTITION BY.");
    }
    throw Error(ErrorCode::number_of_arguments_doesnt_match, "{} takes {} to {} arguments, not {}", name,
                engine->least_arguments, engine->most_arguments, arguments.size());
  }
  if (name.ends_with("MergeTree") || std::ranges::count(other_engines, name) > 0) {
    throw Error(ErrorCode::not_implemented, "The table engine {} is not supported", name).with_hint("Use MergeTree.");
  }
  throw Error(ErrorCode::unknown_storage, "Unknown table engine {}", quoted_name(name))
      .with_hint(suggestion(name, storing_engine_names()));
}

void bind_folding(const sql::NamedCall& engine, PartLayout& layout, const BindContext& context) {
  FoldingBinder(engine, layout, context).bind();
}

}  // namespace stoa
