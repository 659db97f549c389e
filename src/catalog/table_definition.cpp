#include "stoa/catalog/table_definition.h"

#include <algorithm>
#include <array>
#include <set>
#include <unordered_set>

#include "catalog/codecs.h"
#include "catalog/derived_definitions.h"
#include "catalog/engines.h"
#include "catalog/expiry.h"
#include "stoa/base/settings.h"
#include "stoa/base/text.h"
#include "stoa/base/time_zone.h"
#include "stoa/functions/aggregate_state.h"
#include "stoa/sql/printer.h"

namespace stoa {
namespace {

/// The longest chain of columns whose expressions name each other.
constexpr size_t max_default_depth = 500;

void refuse_if(bool used, std::string_view feature) {
  if (used) throw Error(ErrorCode::not_implemented, "{} are not supported", feature);
}

void check_features(const sql::CreateTable& create) {
  check_engine(create.storage);
  if (is_keyless(create.storage) && (!create.indexes.empty() || !create.projections.empty())) {
    throw Error(ErrorCode::bad_arguments, "The engine {} takes no skip indexes or projections",
                create.storage.engine->name);
  }
  constexpr size_t most_indexes = 64;
  if (create.indexes.size() > most_indexes)
    throw Error(ErrorCode::bad_arguments, "A table has at most {} skip indexes", most_indexes);

  for (const sql::ColumnDefinition& column : create.columns) {
    if (column.ttl && is_keyless(create.storage))
      throw Error(ErrorCode::bad_arguments, "The engine {} takes no TTL", create.storage.engine->name);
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
  TableBuilder(const sql::CreateTable& create, const TimeZone& zone, const ExpressionBinder& bind, const StoredIds& ids)
      : create_(create),
        known_ids_(ids),
        bind_(bind),
        context_{.settings = default_settings_, .zone = zone},

        table_{.storage = create.storage,
               .comment = create.comment,
               .zone = &zone,
               .ids = {.last = ids.last},
               .settings = is_keyless(create.storage)
                               ? TableSettings()
                               : TableSettings::read(create.storage.settings, is_replicated(create.storage)),
               .indexes = create.indexes,
               .projections = create.projections,
               .constraints = create.constraints,
               .temporary = create.temporary} {}

  Table build() {
    for (const sql::ColumnDefinition& column : create_.columns) add_column(column);
    read_engine_arguments();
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
    layout_.granule_rows = table_.settings.index_granularity;
    layout_.zone = table_.zone;
    for (size_t i = 0; i < table_.columns.size(); ++i) bind_missing(i);
    if (!is_keyless(table_.storage))
      bind_folding(without_replication(table_.storage.engine.value()), layout_, context_);
    bind_derived();
    table_.set_layout(std::move(layout_));
    table_.expiry = bind_expiry(table_, bind_, context_);
    return std::move(table_);
  }

 private:
  enum class Progress : uint8_t { untouched, resolving, resolved };

  struct ColumnState {
    bool has_type = false;
    Progress progress = Progress::untouched;

    /// Its expression on all columns; null if that may give another value at another time.
    ExpressionPtr stable_value;

    /// The same on the stored columns, once it is asked for.
    std::optional<ExpressionPtr> on_stored;
  };

  void read_engine_arguments() {
    const std::optional<sql::NamedCall>& engine = create_.storage.engine;
    layout_.is_replicated = is_replicated(create_.storage);
    if (layout_.is_replicated) table_.replica = ReplicaName::of(engine.value());
    if (engine && engine->name == "Distributed") table_.distributed = DistributedTarget::of(create_.storage);
    if (!engine || engine->name != "Kafka") return;
    table_.kafka = KafkaSource::of(create_.storage);
    refuse_if(std::ranges::any_of(create_.columns,
                                  [](const auto& column) { return column.default_kind != DefaultKind::none; }),
              "Defaults in a Kafka table, unlike those in its views,");
    for (const sql::ColumnDefinition& column : KafkaSource::virtual_columns()) {
      add_column(column);
      table_.columns.back().is_virtual = true;
    }
  }

  void add_column(const sql::ColumnDefinition& column) {
    const std::string& name = column.name;
    const Type type = column.type.empty() ? Type() : checked_aggregate_types(Type::parse(column.type), context_);
    if (!names_.insert(name).second) {
      throw Error(ErrorCode::illegal_column, "Column {} is declared twice", quoted_name(name));
    }
    if (column.not_null && type.nullable()) {
      throw Error(ErrorCode::illegal_syntax_for_data_type, "Column {} is both Nullable and NOT NULL",
                  quoted_name(name));
    }
    const auto* literal = column.default_expr ? column.default_expr->as<sql::Literal>() : nullptr;
    const bool defaults_to_null = literal != nullptr && literal->kind == sql::Literal::Kind::null && !column.not_null;
    table_.columns.push_back(
        {.name = name,
         .type = (defaults_to_null || column.null) && type.id() < TypeId::variant ? type.with_nullable() : type,
         .default_kind = column.default_kind,
         .default_expr = column.default_expr,
         .codecs = column.codecs,
         .comment = column.comment,
         .ttl = column.ttl});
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
      if (!state.has_type)
        schema_[index].type = column.type = create_.columns[index].null ? value->type.with_nullable() : value->type;
      const ExpressionPtr converted = make_conversion(value, column.type, Conversion::cast, context_);
      if (is_stable(*column.default_expr, value, schema_)) state.stable_value = converted;
    } catch (const Error& error) {
      throw error.at(place);
    }
  }

  /// Whether `bound` is what `expr` means in any query. Calls such as now() become constants, and give themselves away
  /// by differing in another.
  [[nodiscard]] bool is_stable(const sql::Expr& expr, const ExpressionPtr& bound, const Schema& columns) const {
    constexpr int64_t another_time_ns = 1'234'567'890'123'456'789;
    const BindContext another{default_settings_, context_.zone, "another", another_time_ns};
    return bound->is_deterministic && same_expression(*bound, *bind_(expr, columns, another));
  }

  /// A column's default in terms of the layout's columns; null if it is not stable.
  ExpressionPtr default_on_stored(size_t index) {
    const TableColumn& column = table_.columns[index];
    ColumnState& state = states_[index];
    if (!column.default_expr) return make_constant(Value::default_of(column.type), column.type);
    if (state.on_stored || !state.stable_value) return state.on_stored.value_or(nullptr);
    return state.on_stored.emplace(on_stored(state.stable_value));
  }

  /// `expression`, which reads any columns, on those of the layout; null if it reads one whose default is not stable.
  ExpressionPtr on_stored(const ExpressionPtr& expression) {
    bool is_known = true;
    const ExpressionPtr value = rewrite(expression, [&](const ExpressionPtr& node) -> ExpressionPtr {
      if (node->kind != Expression::Kind::column) return nullptr;
      const std::optional<size_t>& place = table_.columns[node->column].stored_at;
      ExpressionPtr other = place ? layout_.column(*place) : default_on_stored(node->column);
      is_known = is_known && other != nullptr;
      return other;
    });
    return is_known ? value : nullptr;
  }

  void bind_derived() {
    const StoredBinder bind = [&](const sql::ExprPtr& expr) {
      const ExpressionPtr bound = bind_(*expr, schema_, context_);
      ExpressionPtr stored = is_stable(*expr, bound, schema_) ? on_stored(bound) : nullptr;
      if (!stored) throw Error(ErrorCode::bad_arguments, "{} is not deterministic", sql::to_sql(*expr));
      return stored;
    };
    std::vector<std::string> asterisk;
    for (const TableColumn& column : table_.columns) {
      if (column.stored_at) asterisk.push_back(column.name);
    }
    const auto add = [](auto& bound, const std::string& name, std::string_view kind, ErrorCode if_twice,
                        const auto& make) {
      const std::string place = fmt::format("The {} {}", kind, quoted_name(name));
      if (std::ranges::any_of(bound, [&](const auto& other) { return other.name == name; }))
        throw Error(if_twice, "{} is declared twice", place);
      try {
        bound.push_back(make());
      } catch (const Error& error) {
        throw error.at(place);
      }
    };
    for (sql::IndexDefinition& index : table_.indexes) {
      if (!index.granularity) index.granularity = sql::make_literal(sql::Literal::Kind::integer, "1");
      add(layout_.indexes, index.name, "index", ErrorCode::illegal_index,
          [&] { return bind_index(index, layout_, bind); });
    }
    for (const sql::ProjectionDefinition& projection : table_.projections) {
      add(layout_.projections, projection.name, "projection", ErrorCode::illegal_projection,
          [&] { return bind_projection(projection, layout_, asterisk, bind, context_); });
    }
  }

  void bind_missing(size_t index) {
    const TableColumn& column = table_.columns[index];
    if (!column.stored_at) return;
    StoredColumn& stored = layout_.columns[*column.stored_at];
    if (column.default_expr) {
      stored.if_missing = default_on_stored(index);
      stored.needs_values = stored.if_missing == nullptr;
      return;
    }
    // A new member of a Nested column has as many elements as the older ones.
    const std::string prefix = column.name.substr(0, column.name.find('.') + 1);
    if (prefix.empty() || column.type.id() != TypeId::array) return;
    const auto older = std::ranges::find_if(layout_.columns, [&](const StoredColumn& other) {
      return other.id < stored.id && other.name.starts_with(prefix) && other.type.id() == TypeId::array &&
             !other.if_missing;
    });
    if (older == layout_.columns.end()) return;
    const ExpressionPtr length = make_call("length", {layout_.column(older - layout_.columns.begin())}, context_);
    const ExpressionPtr elements =
        make_call("arrayResize", {make_constant(Value::List(), column.type), length}, context_);
    stored.if_missing = make_conversion(elements, column.type, Conversion::cast, context_);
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
    const auto known = known_ids_.columns.find(column.name);
    const uint32_t id = table_.ids.columns[column.name] =
        known != known_ids_.columns.end() ? known->second : ++table_.ids.last;
    layout_.columns.push_back(
        {.id = id, .type = column.type, .favour_size = favours_size(column.codecs), .name = column.name});
    stored_.push_back({column.name, column.type});
  }

  void complete_storage() {
    sql::StorageDefinition& storage = table_.storage;
    if (!storage.engine) storage.engine = sql::NamedCall{.name = "MergeTree"};
    if (!storage.order_by) storage.order_by = storage.primary_key ? storage.primary_key : sql::make_call("tuple", {});
    constexpr std::string_view granularity = "index_granularity";
    if (std::ranges::find(storage.settings, granularity, &sql::Setting::name) == storage.settings.end()) {
      storage.settings.push_back(
          {std::string(granularity),
           sql::Literal{sql::Literal::Kind::integer, std::to_string(table_.settings.index_granularity)}});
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
    if (!table_.settings.allow_floating_point_partition_key && std::ranges::any_of(layout_.partition_key, is_float)) {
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
    ExpressionPtr bound = bind_(member, stored_, context_);
    if (!is_stable(member, bound, stored_)) {
      throw Error(ErrorCode::bad_arguments, "{} is not deterministic", sql::to_sql(member));
    }
    if (bound->kind == Expression::Kind::constant) {
      throw Error(ErrorCode::illegal_column, "{} is a constant", sql::to_sql(member));
    }
    if (!table_.settings.allow_nullable_key && type_has(bound->type, std::mem_fn(&Type::nullable))) {
      throw Error(ErrorCode::illegal_column, "{} is Nullable", sql::to_sql(member))
          .with_hint("Add SETTINGS allow_nullable_key = 1 if that is meant.");
    }
    return bound;
  }

  const sql::CreateTable& create_;
  const StoredIds& known_ids_;
  const ExpressionBinder& bind_;
  const Settings default_settings_;
  const BindContext context_;

  Table table_;
  PartLayout layout_;
  std::unordered_set<std::string> names_;
  std::vector<ColumnState> states_;
  Schema schema_;
  Schema stored_;
};

}  // namespace

Table define_table(const sql::CreateTable& create, const TimeZone& zone, const ExpressionBinder& bind,
                   const StoredIds& ids) {
  check_features(create);
  return TableBuilder(create, zone, bind, ids).build();
}

void flatten_nested(std::vector<sql::ColumnDefinition>& columns) {
  constexpr std::string_view nested = "Nested";
  for (sql::ColumnDefinition& column : std::exchange(columns, {})) {
    if (!column.type.starts_with("Nested(")) {
      columns.push_back(std::move(column));
      continue;
    }
    const Type members = Type::parse("Tuple" + column.type.substr(nested.size()));
    if (members.member_names().empty()) {
      throw Error(ErrorCode::bad_arguments, "The members of the nested column {} need names", quoted_name(column.name));
    }
    for (size_t i = 0; i < members.children().size(); ++i) {
      sql::ColumnDefinition& member = columns.emplace_back(column);
      member.name += '.' + members.member_names()[i];
      member.type = Type::array(members.children()[i]).name();
    }
  }
}

Table define_view(const sql::CreateView& create, const std::string& home_database) {
  Table table{.storage = {.engine = sql::NamedCall{.name = "View"}},
              .comment = create.comment,
              .zone = &TimeZone::system(),
              .view = create.query,
              .home_database = home_database,
              .definer = create.definer.value_or("")};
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

Schema stored_schema(const Table& table) {
  Schema schema;
  schema.reserve(table.layout->columns.size());
  for (const StoredColumn& column : table.layout->columns) schema.push_back({column.name, column.type});
  return schema;
}

}  // namespace stoa
