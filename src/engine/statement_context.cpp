#include "engine/statement_context.h"

#include <ranges>

#include "engine/authorization.h"
#include "engine/visibility.h"
#include "stoa/base/text.h"
#include "stoa/catalog/materialized_view.h"
#include "stoa/planner/input.h"
#include "stoa/sql/from_settings.h"
#include "stoa/sql/printer.h"

namespace stoa {
namespace {

int64_t now_ns() { return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count(); }

constexpr size_t max_view_depth = 64;
constexpr std::chrono::seconds consistency_patience{10};
constexpr size_t max_views = 10'000;

/// A dictionary serves all sessions, so none of their settings may shape its rows.
std::shared_ptr<const Settings> default_settings() {
  static const auto settings = std::make_shared<const Settings>();
  return settings;
}

}  // namespace

void StatementIo::open_data(const Schema& columns) {
  if (!ask_for_data) return;
  InsertData given = std::exchange(ask_for_data, {})(columns);
  data = &given.bytes;
  if (!given.format.empty()) data_format = std::move(given.format);
}

EntryKey temporary_key(const std::string& name) { return {std::string(default_database), name}; }

StatementContext::StatementContext(SessionState& session, UserAccessPtr access, const Settings& settings,
                                   const std::string& database, const sql::ParseOptions& parse_options,
                                   QueryControl& control, StatementIo& io)
    : session_(session),
      parse_options_(parse_options),
      view_(session.engine.catalog.view()),
      access_(std::move(access)),
      bind_{settings, session_zone(settings), database.empty() ? session.database : database, now_ns(),
            this,     access_->name()},
      resources_{Workers(session.engine.pool, settings.max_threads),
                 control,
                 {&session.engine.files, session.engine.spill_folder},
                 io.trace},
      io_(io) {
  if (!database.empty()) {
    require_database(database, *access_);
    std::ignore = view_.database(database);
  }
  if (session.temporary) temporary_view_ = session.temporary->view();
}

StatementContext::StatementContext(StatementContext& outer, const Table& owner)
    : StatementContext(outer, outer.inner_for(owner)) {}

StatementContext::StatementContext(StatementContext& outer, Inner inner)
    : session_(outer.session_),
      parse_options_(outer.parse_options_),
      view_(outer.view_),
      access_(std::move(inner.access)),
      own_settings_(std::move(inner.settings)),
      bind_{own_settings_ ? *own_settings_ : outer.settings(), inner.zone != nullptr ? *inner.zone : outer.bind_.zone,
            std::move(inner.database), outer.bind_.now_ns, this,
            // The rows of a policy or a dictionary must not depend on who reads or feeds a view.
            inner.owner == nullptr || inner.owner->dictionary ? access_->name() : outer.bind_.user},
      resources_(outer.resources_),
      io_(outer.io_),
      outer_(&outer),
      owner_(inner.owner) {}

StatementContext::Inner StatementContext::inner_for(const Table& owner) const {
  Inner inner{.owner = &owner, .database = owner.home_database, .access = access_};
  if (owner.view && (owner.definer.empty() || io_.shows_plan)) return inner;
  const AccessControl& control = session_.engine.access;
  inner.access = owner.definer.empty() ? control.access_of(std::nullopt) : control.access_of_definer(owner.definer);
  if (owner.dictionary) {
    inner.settings = default_settings();
    inner.zone = owner.zone;
  } else if (settings().text("additional_table_filters") != "{}" && !access_->is_unlimited()) {
    // The reader's filters could test what only the definer may read.
    auto unfiltered = std::make_shared<Settings>(settings());
    unfiltered->constrain({});
    unfiltered->reset("additional_table_filters");
    inner.settings = std::move(unfiltered);
  }
  if (owner.materialized && owner.materialized->to) {
    inner.access->require("INSERT", {owner.materialized->to->database, owner.materialized->to->name});
  }
  return inner;
}

StatementContext& StatementContext::enter(Inner inner) {
  size_t depth = 0;
  for (const StatementContext* context = this; context->outer_ != nullptr; context = context->outer_) {
    if (inner.owner != nullptr && context->owner_ == inner.owner)
      throw Error(ErrorCode::too_deep_recursion, "A view or a dictionary reads itself");
    if (++depth == max_view_depth) {
      throw Error(ErrorCode::too_deep_subqueries, "Views and dictionaries are nested more than {} deep",
                  max_view_depth);
    }
  }
  StatementContext& statement = outermost();
  const std::scoped_lock lock(statement.mutex_);
  if (statement.inner_.size() == max_views) {
    throw Error(ErrorCode::too_big_ast, "The query reads views more than {} times", max_views);
  }
  return statement.inner_.emplace_back(*this, std::move(inner));
}

void StatementContext::move_to(SnapshotPtr snapshot, bool temporary) {
  (temporary ? temporary_view_.value() : view_) = CatalogView(std::move(snapshot));
}

EntryKey StatementContext::qualify(const sql::TableName& name) const {
  EntryKey key{name.database.empty() ? bind_.database : name.database, name.table};
  if (io_.trace != nullptr) io_.trace->add_name(key);
  return key;
}

EntryKey StatementContext::qualify_text(const std::string& name) const {
  EntryKey whole{bind_.database, name};
  const size_t dot = name.rfind('.');
  return dot == std::string::npos || view_.find_table(whole) ? whole
                                                             : EntryKey{name.substr(0, dot), name.substr(dot + 1)};
}

std::vector<NamedTable> StatementContext::temporary_tables() const {
  std::vector<NamedTable> tables = temporary_view_ ? temporary_view_->tables() : std::vector<NamedTable>();
  for (NamedTable& named : tables) named.name.database.clear();
  return tables;
}

TablePtr StatementContext::find_temporary(const sql::TableName& name) const {
  return temporary_view_ && name.database.empty() ? temporary_view_->find_table(temporary_key(name.table)) : nullptr;
}

TablePtr StatementContext::table(const sql::TableName& name) const {
  if (TablePtr temporary = find_temporary(name)) return temporary;
  const EntryKey key = qualify(name);
  if (!is_built_in(key.database) && !view_.find_table(key) && !access_->has("SHOW TABLES", {key.database}) &&
      !access_->has("SELECT", {key.database})) {
    // The usual error would name a similar table.
    throw Error(ErrorCode::unknown_table, "Table {} does not exist", full_name(key));
  }
  if (!is_built_in(key.database)) return view_.table(key);
  std::ignore = system_table(key, *this);
  throw Error(ErrorCode::not_implemented, "{} is a system table, which can only be read", full_name(key));
}

TablePtr StatementContext::stored_table(const sql::TableName& name) const {
  TablePtr found = table(name);
  return found->layout ? found : path_to_rows({qualify(name), found}, view_).back().table;
}

const TableParts& StatementContext::parts_of(const Table& table) const {
  return (table.temporary && temporary_view_ ? *temporary_view_ : view_).parts(table);
}

void StatementContext::add_policy(const EntryKey& table, TableLimits& limits) {
  sql::ExprPtr condition = access_->row_filter(table.database, table.name);
  if (!condition) return;
  ++read_counts().limited;
  StatementContext& inner = enter(
      {.database = table.database, .access = access_, .settings = default_settings(), .zone = &TimeZone::system()});
  limits.filters.push_back({std::move(condition), &inner.bind_, &inner});
}

TableLimits StatementContext::limits_of(const sql::TableName& name) {
  TableLimits limits;
  if (find_temporary(name)) return limits;
  const EntryKey key = qualify(name);
  const GrantPath path{key.database, key.name};
  if (!(is_built_in(key.database) && is_open_to(*access_, key)) && !access_->has("SELECT", path)) {
    access_->require_any("SELECT", path);
    limits.refusal = [access = access_, key](const std::string& column) {
      const GrantPath whole{key.database, key.name, column};
      return access->has("SELECT", whole) ? std::nullopt : std::optional(access->refusal("SELECT", whole));
    };
  }
  add_policy(key, limits);
  if (const TablePtr view = view_.find_table(key);
      view && view->materialized && view->materialized->to && !(substitute_ && substitute_->first == key)) {
    require_definers({key, view}, TargetUse::read, *this);
    for (const NamedTable& target : path_to_rows({key, view}, view_) | std::views::drop(1))
      add_policy(target.name, limits);
  }
  return limits;
}

ResolvedTable StatementContext::resolve_table(const sql::TableName& name) {
  const EntryKey key = qualify(name);
  if (substitute_ && substitute_->first == key) return substitute_->second;
  // These show each user only what is theirs.
  const bool is_personal = is_built_in(key.database) && key.name != "one" && !key.name.starts_with("numbers");
  if (is_personal && !access_->has("SELECT", {})) ++read_counts().limited;
  if (key == query_log_name && !find_temporary(name)) return session_.engine.query_log.read();
  if (is_built_in(key.database) && !find_temporary(name)) return system_table(key, *this);
  if (io_.open_input_table && name.database.empty() && name.table == "table" && !view_.find_table(key)) {
    return io_.open_input_table(bind_);
  }
  const TablePtr definition = table(name);
  if (definition->view) return plan_view(*definition, {});
  if (definition->dictionary) return plan_dictionary(definition, full_name(key));
  return resolve_stored(key, definition);
}

ResolvedTable StatementContext::resolve_stored(const EntryKey& name, const TablePtr& named) {
  const auto stored_in = [&](const TablePtr& table, const CatalogView& view) {
    return table->layout ? table : seen_through(*table, path_to_rows({name, table}, view).back().table);
  };
  const TablePtr table = stored_in(named, view_);
  if (table->temporary || table->distributed) ++read_counts().unshared;
  if (table->distributed) {
    const bool reads_own = io_.depth > 0 && settings().text("distributed_product_mode") == "local";
    if (!reads_own) return remote_table(*table);
    return plan_query(*select_all(table->distributed->table),
                      enter({.database = bind_.database, .access = access_}).plan_context());
  }
  // The query of a view is planned without rows when it is defined.
  if (table->kafka && (owner_ == nullptr || !owner_->materialized || owner_->materialized->source != name)) {
    throw Error(ErrorCode::not_implemented, "{} is a Kafka table, which only materialized views can read",
                full_name(name))
        .with_hint("Create one with TO, and read its target.");
  }
  if (!table->replica) return with_parts(name, table);
  Replication& replication = session_.engine.replication;
  if (!settings().flag("select_sequential_consistency")) {
    replication.check_readable(*table, view_.snapshot());
    return with_parts(name, table);
  }
  replication.catch_up(*table, consistency_patience, control());
  StatementContext& later = enter({.database = bind_.database, .access = access_});
  later.view_ = catalog().view();
  return later.with_parts(name, stored_in(later.view_.table(name), later.view_));
}

RemoteTable StatementContext::remote_table(const Table& table) const {
  const auto& [cluster, target, key] = table.distributed.value();
  return {session_.engine.cluster.cluster(cluster), target, table.columns, key};
}

ShardCaller StatementContext::shard_caller(const BindContext& context) {
  return {&session_.engine.shards, access_->name(), context.database, context.settings, io_.depth};
}

bool StatementContext::can_serve(const sql::TableName& name) {
  const EntryKey key = qualify(name);
  const TablePtr table = view_.find_table(key);
  return table ? session_.engine.replication.is_ready(*table) : is_built_in(key.database);
}

StoredTable StatementContext::with_parts(const EntryKey& name, TablePtr table) const {
  if (io_.trace != nullptr && !table->temporary) io_.trace->add_name(name, table->id);
  const std::vector<StoredPartPtr> parts = parts_of(*table).all();
  return StoredTable::of(full_name(name), std::move(table), parts);
}

Plan StatementContext::plan_dictionary(const TablePtr& dictionary, std::string name) {
  const auto open = [this, dictionary](QueryControl& control) {
    const Batch rows = rows_of(dictionary)->rows();
    control.read_rows += rows.rows;
    std::vector<Batch> batches;
    for (size_t at = 0; at < rows.rows; at += batch_rows) {
      batches.push_back(rows.slice(at, std::min(batch_rows, rows.rows - at)));
    }
    return source_of(std::move(batches));
  };
  Schema shown = full_schema(*dictionary);
  Plan plan{.step = step::Read{.name = std::move(name), .open = open}, .schema = shown};
  if (const DictionaryDefinition& definition = *dictionary->dictionary; definition.type == "ComplexKeyRangeHashed") {
    // ClickHouse shows the range before such a key.
    const auto range = shown.begin() + std::ssize(definition.create.primary_key);
    std::rotate(shown.begin(), range, range + 2);
  }
  return conform(std::move(plan), shown, Conversion::cast, bind_);
}

Plan StatementContext::plan_view(const Table& view, const sql::ParameterValues& arguments) {
  StatementContext& inner = enter(inner_for(view));
  if (!view.columns.empty()) {
    return conform(plan_query(*view.view, inner.plan_context()), full_schema(view), Conversion::cast, inner.bind_);
  }
  const sql::Statement bound = sql::parse_statement(sql::to_sql(*view.view), sql::any_depth(&arguments));
  return plan_query(*std::get<sql::QueryPtr>(bound.node), inner.plan_context());
}

std::optional<Plan> StatementContext::call_view(const std::string& name, const sql::ParameterValues& arguments) {
  const TablePtr view = view_.find_table(qualify_text(name));
  if (!view || !view->view || !view->columns.empty()) return std::nullopt;
  require_whole(qualify_text(name), *access_);
  return plan_view(*view, arguments);
}

std::vector<sql::TableName> StatementContext::table_names() {
  if (!access_->has("SELECT", {})) ++read_counts().limited;
  std::vector<sql::TableName> names;
  for (const auto& [name, table] : view_.tables()) {
    if (table.get() != owner_ && access_->sees({name.database, name.name})) names.push_back({name.database, name.name});
  }
  return names;
}

LookupTablePtr StatementContext::load_dictionary(const Table& dictionary) {
  StatementContext& inner = enter(inner_for(dictionary));
  LookupShape shape = shape_of(dictionary, inner.bind_);
  const Plan plan = conform(plan_query(*dictionary.dictionary->source, inner.plan_context()), shape.columns,
                            Conversion::store, inner.bind_);
  return std::make_shared<const LookupTable>(std::move(shape), inner.run(plan));
}

LookupTablePtr StatementContext::rows_of(const TablePtr& dictionary) {
  StatementContext& statement = outermost();
  std::unique_lock lock(statement.mutex_);
  if (const auto known = statement.dictionaries_.find(dictionary); known != statement.dictionaries_.end()) {
    return known->second;
  }
  lock.unlock();
  LookupTablePtr rows = session_.engine.dictionaries.get(dictionary, [&] { return load_dictionary(*dictionary); });
  lock.lock();
  return statement.dictionaries_.try_emplace(dictionary, std::move(rows)).first->second;
}

LookupTablePtr StatementContext::lookup_table(const std::string& name) {
  const EntryKey key = qualify_text(name);
  if (!access_->has("SELECT", {key.database, key.name})) access_->require("dictGet", {key.database, key.name});
  if (access_->row_filter(key.database, key.name)) require_whole(key, *access_);
  const TablePtr found = view_.find_table(key);
  if (!found || !found->dictionary) {
    throw Error(ErrorCode::bad_arguments, "Dictionary {} does not exist", full_name(key));
  }
  return rows_of(found);
}

ReadTable StatementContext::open_input(std::string_view structure) {
  if (io_.data_format.empty()) {
    throw Error(ErrorCode::bad_arguments,
                "input() can be read once, by an INSERT ... SELECT that ends in FORMAT and data");
  }
  io_.open_data(structure == "auto" ? Schema() : parse_structure(structure));
  const Format format = Format::named(std::exchange(io_.data_format, {}));
  return formatted_table("input", std::make_shared<MemorySource>("", io_.data), format, structure, bind_);
}

std::unique_ptr<ByteSource> StatementContext::open_file(const std::string& path) {
  check_source("FILE");
  return file_source(session_.engine.user_files.locate(path));
}

std::vector<std::string> StatementContext::find_files(const std::string& pattern) {
  check_source("FILE");
  return session_.engine.user_files.find(pattern);
}

InputOptions StatementContext::input_options() { return stoa::input_options(bind_, parse_options_.parameters, this); }

}  // namespace stoa
