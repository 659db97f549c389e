#include "stoa/catalog/table_definition.h"

#include <algorithm>
#include <array>
#include <set>
#include <unordered_set>

#include "catalog/codecs.h"
#include "catalog/table_settings.h"
#include "stoa/base/settings.h"
#include "stoa/base/text.h"
#include "stoa/base/time_zone.h"
#include "stoa/sql/printer.h"

namespace stoa {
namespace {

/// The longest chain of columns whose expressions name each other.
constexpr size_t max_default_depth = 500;

/// ClickHouse's engines, apart from MergeTree's own family, which is known by its suffix.
constexpr auto other_engines = std::to_array<std::string_view>(
    {"Buffer", "Dictionary", "Distributed", "EmbeddedRocksDB", "Executable", "File", "GenerateRandom", "Join", "Kafka",
     "KeeperMap", "MySQL", "PostgreSQL", "RabbitMQ", "S3", "S3Queue", "Set", "URL"});

/// These are kept as a MergeTree table without keys is, and so give their rows in the order of their inserts.
constexpr auto keyless_engines = std::to_array<std::string_view>({"Log", "Memory", "Null", "StripeLog", "TinyLog"});

bool is_keyless(const sql::StorageDefinition& storage) {
  return storage.engine && std::ranges::find(keyless_engines, storage.engine->name) != keyless_engines.end();
}

void check_keyless(const sql::StorageDefinition& storage) {
  const std::string& name = storage.engine->name;
  if (!storage.engine->arguments.empty()) {
    throw Error(ErrorCode::number_of_arguments_doesnt_match, "The engine {} takes no arguments", name);
  }
  if (storage.partition_by || storage.primary_key || storage.order_by || storage.sample_by || !storage.ttl.empty()) {
    throw Error(ErrorCode::bad_arguments,
                "The engine {} takes no PARTITION BY, PRIMARY KEY, ORDER BY, SAMPLE BY or TTL", name)
        .with_hint("Use MergeTree.");
  }
  for (const sql::Setting& setting : storage.settings) {
    if (setting.name == "compress") continue;
    throw Error(ErrorCode::not_implemented, "Setting {} is not supported for the engine {}", setting.name, name);
  }
}

void refuse_if(bool used, std::string_view feature) {
  if (used) throw Error(ErrorCode::not_implemented, "{} are not supported", feature);
}

void check_engine(const sql::NamedCall& engine) {
  if (engine.name == "MergeTree") {
    if (engine.arguments.empty()) return;
    throw Error(ErrorCode::bad_arguments, "MergeTree takes no arguments").with_hint("Use ORDER BY and PARTITION BY.");
  }
  if (engine.name.ends_with("MergeTree") || std::ranges::find(other_engines, engine.name) != other_engines.end()) {
    throw Error(ErrorCode::not_implemented, "The table engine {} is not supported", engine.name)
        .with_hint("Use MergeTree.");
  }
  throw Error(ErrorCode::unknown_storage, "Unknown table engine {}", quoted_name(engine.name))
      .with_hint(suggestion(engine.name, std::array<std::string, 1>{"MergeTree"}));
}

void check_features(const sql::CreateTable& create) {
  if (is_keyless(create.storage)) {
    check_keyless(create.storage);
  } else if (create.storage.engine) {
    check_engine(*create.storage.engine);
  }
  refuse_if(!create.indexes.empty(), "Skip indexes");
  refuse_if(!create.projections.empty(), "Projections");
  refuse_if(!create.storage.ttl.empty(), "TTL rules");
  for (const sql::ColumnDefinition& column : create.columns) {
    refuse_if(column.ttl != nullptr, "TTL rules");
    refuse_if(!column.settings.empty(), "Settings of a column");
  }
}

template <typename Test>
bool type_has(const Type& type, const Test& test) {
  return test(type) || std::ranges::any_of(type.children(), [&](const Type& child) { return type_has(child, test); });
}

bool has_subquery(const sql::Expr& expr) {
  return expr.as<sql::Subquery>() != nullptr ||
         std::ranges::any_of(sql::children(expr), [](const sql::ExprPtr& child) { return has_subquery(*child); });
}

/// `hidden` are the parameters of the lambdas around `expr`.
void find_columns(const sql::Expr& expr, const Table& table, std::vector<std::string> hidden, std::set<size_t>& found) {
  if (const auto* identifier = expr.as<sql::Identifier>()) {
    if (std::ranges::find(hidden, identifier->parts.front()) != hidden.end()) return;
    // A name with dots is a column's own, or that of a member of one.
    for (sql::Identifier name = *identifier; !name.parts.empty(); name.parts.pop_back()) {
      if (const TableColumn* column = table.find_column(name.full_name())) {
        found.insert(static_cast<size_t>(column - table.columns.data()));
        return;
      }
    }
  }
  if (const sql::Function* lambda = expr.as_call("lambda"); lambda != nullptr && !lambda->arguments.empty()) {
    for (const sql::ExprPtr& parameter : key_members(lambda->arguments.front())) {
      if (const auto* name = parameter->as<sql::Identifier>()) hidden.push_back(name->full_name());
    }
  }
  for (const sql::ExprPtr& child : sql::children(expr)) find_columns(*child, table, hidden, found);
}

class TableBuilder {
 public:
  TableBuilder(const sql::CreateTable& create, const TimeZone& zone, const ExpressionBinder& bind)
      : create_(create),
        bind_(bind),
        context_{.settings = default_settings_, .zone = zone},
        settings_(is_keyless(create.storage) ? TableSettings() : TableSettings::read(create.storage.settings)),
        table_{.storage = create.storage,
               .comment = create.comment,
               .zone = &zone,
               .constraints = create.constraints,
               .temporary = create.temporary} {}

  Table build() {
    for (const sql::ColumnDefinition& column : create_.columns) add_columns(column);
    schema_ = full_schema(table_);
    for (size_t i = 0; i < table_.columns.size(); ++i) resolve_default(i, 0);
    for (TableColumn& column : table_.columns) place(column);
    if (layout_.columns.empty()) {
      throw Error(ErrorCode::empty_list_of_columns_passed, "A table needs at least one column that is stored");
    }
    if (!is_keyless(table_.storage)) complete_storage();
    bind_keys();
    check_sampling_key();
    check_constraints();
    layout_.granule_rows = settings_.index_granularity;
    table_.layout = std::make_shared<const PartLayout>(std::move(layout_));
    return std::move(table_);
  }

 private:
  enum class Progress : uint8_t { untouched, resolving, resolved };

  struct ColumnState {
    bool has_type = false;
    Progress progress = Progress::untouched;
  };

  /// A column of the type Nested stands for an array of each of its members.
  void add_columns(const sql::ColumnDefinition& column) {
    constexpr std::string_view nested = "Nested";
    if (!column.type.starts_with("Nested(")) {
      return add_column(column, column.name, column.type.empty() ? Type() : Type::parse(column.type));
    }
    const Type members = Type::parse("Tuple" + column.type.substr(nested.size()));
    if (members.member_names().empty()) {
      throw Error(ErrorCode::bad_arguments, "The members of the nested column {} need names", quoted_name(column.name));
    }
    for (size_t i = 0; i < members.children().size(); ++i) {
      add_column(column, column.name + '.' + members.member_names()[i], Type::array(members.children()[i]));
    }
  }

  void add_column(const sql::ColumnDefinition& column, const std::string& name, const Type& type) {
    if (!names_.insert(name).second) {
      throw Error(ErrorCode::illegal_column, "Column {} is declared twice", quoted_name(name));
    }
    if (column.not_null && type.nullable()) {
      throw Error(ErrorCode::illegal_syntax_for_data_type, "Column {} is both Nullable and NOT NULL",
                  quoted_name(name));
    }
    const auto* literal = column.default_expr ? column.default_expr->as<sql::Literal>() : nullptr;
    const bool defaults_to_null = literal != nullptr && literal->kind == sql::Literal::Kind::null && !column.not_null;
    table_.columns.push_back({.name = name,
                              .type = defaults_to_null ? type.with_nullable() : type,
                              .default_kind = column.default_kind,
                              .default_expr = column.default_expr,
                              .codecs = column.codecs,
                              .comment = column.comment});
    states_.push_back({.has_type = !column.type.empty()});
  }

  /// Checks a column's expression after those of the columns that it names, as it may give the column its type.
  void resolve_default(size_t index, size_t depth) {
    TableColumn& column = table_.columns[index];
    ColumnState& state = states_[index];
    if (!column.default_expr || state.progress == Progress::resolved) return;
    const std::string place = "The expression of column " + quoted_name(column.name);
    if (state.progress == Progress::resolving) throw Error(ErrorCode::cyclic_aliases, "{} depends on itself", place);
    if (depth > max_default_depth) {
      throw Error(ErrorCode::too_deep_recursion, "{} ends a chain of more than {} columns", place, max_default_depth);
    }
    if (has_subquery(*column.default_expr)) {
      throw Error(ErrorCode::there_is_no_default_value, "{} cannot hold a subquery", place);
    }
    state.progress = Progress::resolving;
    for (const size_t other : named_columns(*column.default_expr, table_)) resolve_default(other, depth + 1);
    state.progress = Progress::resolved;
    // A table outlives the dictionaries that it reads, so such an expression is bound only when it is used.
    if (state.has_type && reads_dictionary(*column.default_expr)) return;
    try {
      const ExpressionPtr value = bind_(*column.default_expr, schema_, context_);
      if (!state.has_type) schema_[index].type = column.type = value->type;
      std::ignore = make_conversion(value, column.type, Conversion::cast, context_);
    } catch (const Error& error) {
      throw error.at(place);
    }
  }

  void check_constraints() const {
    for (const sql::ConstraintDefinition& constraint : table_.constraints) {
      if (constraint.assumed || reads_dictionary(*constraint.expr) || has_subquery(*constraint.expr)) continue;
      const Type type = bind_(*constraint.expr, schema_, context_)->type;
      if (type.is_integer()) continue;
      throw Error(ErrorCode::unsupported_method, "Constraint {} must be a condition, but is of type {}",
                  quoted_name(constraint.name), type.name());
    }
  }

  void check_sampling_key() const {
    if (!table_.storage.sample_by) return;
    const ExpressionPtr key = bind_key_member(*table_.storage.sample_by);
    if (std::ranges::none_of(layout_.sorting_key,
                             [&](const ExpressionPtr& member) { return same_expression(*member, *key); })) {
      throw Error(ErrorCode::bad_arguments, "The sampling key must be a part of the primary key");
    }
    if (key->type.id() < TypeId::uint8 || key->type.id() > TypeId::uint64) {
      throw Error(ErrorCode::illegal_type_of_column_for_filter, "The sampling key must be an unsigned integer, not {}",
                  key->type.name());
    }
  }

  void place(TableColumn& column) {
    const auto has_no_values = [](const Type& type) { return type.id() == TypeId::nothing; };
    if (type_has(column.type, has_no_values)) {
      throw Error(ErrorCode::data_type_cannot_be_used_in_tables, "The type {} of column {} cannot be used in a table",
                  column.type.name(), quoted_name(column.name));
    }
    column.codecs = complete_codecs(std::move(column.codecs), column.type);
    if (column.default_kind == DefaultKind::alias || column.default_kind == DefaultKind::ephemeral) return;
    column.stored_at = layout_.columns.size();
    layout_.columns.push_back({.id = static_cast<uint32_t>(layout_.columns.size() + 1),
                               .type = column.type,
                               .favour_size = favours_size(column.codecs)});
    stored_.push_back({column.name, column.type});
  }

  void complete_storage() {
    sql::StorageDefinition& storage = table_.storage;
    storage.engine = sql::NamedCall{.name = "MergeTree"};
    if (!storage.order_by) storage.order_by = storage.primary_key ? storage.primary_key : sql::make_call("tuple", {});
    constexpr std::string_view granularity = "index_granularity";
    if (std::ranges::find(storage.settings, granularity, &sql::Setting::name) == storage.settings.end()) {
      storage.settings.push_back({std::string(granularity), sql::Literal{sql::Literal::Kind::integer,
                                                                         std::to_string(settings_.index_granularity)}});
    }
  }

  void bind_keys() {
    layout_.sorting_key = bind_key(table_.storage.order_by, "The sorting key");
    layout_.partition_key = bind_key(table_.storage.partition_by, "The partition key");
    const std::vector<ExpressionPtr> primary = bind_key(table_.storage.primary_key, "The primary key");
    const auto same = [](const ExpressionPtr& a, const ExpressionPtr& b) { return same_expression(*a, *b); };
    if (std::ranges::mismatch(primary, layout_.sorting_key, same).in1 != primary.end()) {
      throw Error(ErrorCode::bad_arguments, "The primary key ({}) must be a prefix of the sorting key ({})",
                  sql::key_to_sql(table_.storage.primary_key), sql::key_to_sql(table_.storage.order_by));
    }
    const auto is_float = [](const ExpressionPtr& member) { return member->type.is_float(); };
    if (!settings_.allow_floating_point_partition_key && std::ranges::any_of(layout_.partition_key, is_float)) {
      throw Error(ErrorCode::bad_arguments, "The partition key holds a floating-point number")
          .with_hint("Add SETTINGS allow_floating_point_partition_key = 1 if that is meant.");
    }
  }

  std::vector<ExpressionPtr> bind_key(const sql::ExprPtr& key, std::string_view what) const {
    std::vector<ExpressionPtr> members;
    try {
      for (const sql::ExprPtr& member : key_members(key)) members.push_back(bind_key_member(*member));
    } catch (const Error& error) {
      throw error.at(what);
    }
    return members;
  }

  ExpressionPtr bind_key_member(const sql::Expr& member) const {
    // Calls such as now() become constants, and give themselves away by differing in another query.
    constexpr int64_t another_time_ns = 1'234'567'890'123'456'789;
    const BindContext another{default_settings_, context_.zone, "another", another_time_ns};
    ExpressionPtr bound = bind_(member, stored_, context_);
    if (!bound->is_deterministic || !same_expression(*bound, *bind_(member, stored_, another))) {
      throw Error(ErrorCode::bad_arguments, "{} is not deterministic", sql::to_sql(member));
    }
    if (bound->kind == Expression::Kind::constant) {
      throw Error(ErrorCode::illegal_column, "{} is a constant", sql::to_sql(member));
    }
    if (!settings_.allow_nullable_key && type_has(bound->type, std::mem_fn(&Type::nullable))) {
      throw Error(ErrorCode::illegal_column, "{} is Nullable", sql::to_sql(member))
          .with_hint("Add SETTINGS allow_nullable_key = 1 if that is meant.");
    }
    return bound;
  }

  const sql::CreateTable& create_;
  const ExpressionBinder& bind_;
  const Settings default_settings_;
  const BindContext context_;
  const TableSettings settings_;
  Table table_;
  PartLayout layout_;
  std::unordered_set<std::string> names_;
  std::vector<ColumnState> states_;
  Schema schema_;
  Schema stored_;
};

}  // namespace

Table define_table(const sql::CreateTable& create, const TimeZone& zone, const ExpressionBinder& bind) {
  check_features(create);
  return TableBuilder(create, zone, bind).build();
}

Table define_view(const sql::CreateView& create, const std::string& home_database) {
  Table table{.storage = {.engine = sql::NamedCall{.name = "View"}},
              .comment = create.comment,
              .zone = &TimeZone::system(),
              .view = create.query,
              .home_database = home_database};
  std::unordered_set<std::string> names;
  for (const sql::ColumnDefinition& column : create.columns) {
    if (!names.insert(column.name).second) {
      throw Error(ErrorCode::illegal_column, "The view has the column {} twice", quoted_name(column.name));
    }
    refuse_if(column.default_kind != DefaultKind::none, "Defaults in a view");
    table.columns.push_back({.name = column.name, .type = Type::parse(column.type), .comment = column.comment});
  }
  return table;
}

sql::ExprList key_members(const sql::ExprPtr& key) {
  if (!key) return {};
  const sql::Function* tuple = key->as_call("tuple");
  return tuple != nullptr ? tuple->arguments : sql::ExprList{key};
}

std::vector<size_t> named_columns(const sql::Expr& expr, const Table& table) {
  std::set<size_t> found;
  find_columns(expr, table, {}, found);
  return {found.begin(), found.end()};
}

bool reads_dictionary(const sql::Expr& expr) {
  const auto* call = expr.as<sql::Function>();
  return (call != nullptr && call->name.starts_with("dict")) ||
         std::ranges::any_of(sql::children(expr), [](const sql::ExprPtr& child) { return reads_dictionary(*child); });
}

Schema full_schema(const Table& table) {
  Schema schema;
  schema.reserve(table.columns.size());
  for (const TableColumn& column : table.columns) schema.push_back({column.name, column.type});
  return schema;
}

}  // namespace stoa
