#include "engine/authorization.h"

#include <ranges>
#include <utility>

#include "engine/visibility.h"
#include "stoa/base/text.h"
#include "stoa/catalog/materialized_view.h"

namespace stoa {
namespace {

using Command = sql::AlterCommand::Kind;

GrantPath path_of(const EntryKey& table) { return {table.database, table.name}; }

std::string_view noun_of(sql::ObjectKind kind) {
  return std::array{"TABLE", "VIEW", "DICTIONARY", "DATABASE"}[std::to_underlying(kind)];
}

std::string_view privilege_of(Command kind) {
  using enum Command;
  switch (kind) {
    case add_column:
      return "ALTER ADD COLUMN";
    case drop_column:
      return "ALTER DROP COLUMN";
    case rename_column:
      return "ALTER RENAME COLUMN";
    case comment_column:
      return "ALTER COMMENT COLUMN";
    case modify_column:
      return "ALTER MODIFY COLUMN";
    case clear_column:
      return "ALTER CLEAR COLUMN";
    case materialize_column:
      return "ALTER MATERIALIZE COLUMN";
    case update:
      return "ALTER UPDATE";
    case add_index:
      return "ALTER ADD INDEX";
    case drop_index:
      return "ALTER DROP INDEX";
    case clear_index:
      return "ALTER CLEAR INDEX";
    case materialize_index:
      return "ALTER MATERIALIZE INDEX";
    case add_projection:
      return "ALTER ADD PROJECTION";
    case drop_projection:
      return "ALTER DROP PROJECTION";
    case clear_projection:
      return "ALTER CLEAR PROJECTION";
    case materialize_projection:
      return "ALTER MATERIALIZE PROJECTION";
    case add_constraint:
      return "ALTER ADD CONSTRAINT";
    case drop_constraint:
      return "ALTER DROP CONSTRAINT";
    case modify_order_by:
      return "ALTER ORDER BY";
    case modify_sample_by:
      return "ALTER SAMPLE BY";
    case modify_ttl:
      return "ALTER TTL";
    case materialize_ttl:
      return "ALTER MATERIALIZE TTL";
    case modify_setting:
    case reset_setting:
      return "ALTER SETTINGS";
    case modify_comment:
      return "ALTER MODIFY COMMENT";
    case modify_query:
      return "ALTER VIEW MODIFY QUERY";
    case modify_refresh:
      return "ALTER VIEW MODIFY REFRESH";
    case attach_partition:
      return "INSERT";
    case move_partition:
    case remove:
    case apply_deleted_mask:
    case drop_partition:
    case detach_partition:
    case drop_detached:
    case replace_partition:
      return "ALTER DELETE";
  }
  std::unreachable();
}

std::string_view privilege_of(sql::System::Kind kind) {
  using enum sql::System::Kind;
  switch (kind) {
    case stop_merges:
    case start_merges:
      return "SYSTEM MERGES";
    case stop_ttl:
    case start_ttl:
      return "SYSTEM TTL MERGES";
    case reload_dictionary:
    case reload_dictionaries:
      return "SYSTEM RELOAD DICTIONARY";
    case flush_async_inserts:
      return "SYSTEM FLUSH ASYNC INSERT QUEUE";
    case flush_logs:
      return "SYSTEM FLUSH LOGS";
    case refresh_view:
    case wait_view:
    case stop_view:
    case start_view:
    case cancel_view:
      return "SYSTEM VIEWS";
    case flush_distributed:
      return "SYSTEM FLUSH DISTRIBUTED";
    case sync_replica:
      return "SYSTEM SYNC REPLICA";
    case restart_replica:
      return "SYSTEM RESTART REPLICA";
    case restore_replica:
      return "SYSTEM RESTORE REPLICA";
    case drop_replica:
      return "SYSTEM DROP REPLICA";
  }
  std::unreachable();
}

/// The columns that a command changes; none if it is about the table.
std::vector<std::string> changed_columns(const sql::AlterCommand& command) {
  if (command.kind == Command::update) {
    return command.assignments | std::views::transform(&sql::Assignment::column) | std::ranges::to<std::vector>();
  }
  // A grant on a name would otherwise come to hold for another column.
  if (command.kind == Command::rename_column) return {command.name, command.text};
  if (!privilege_of(command.kind).ends_with("COLUMN")) return {};
  return {command.column.name.empty() ? command.name : command.column.name};
}

/// Whether `expr` can reach a column of the table other than by its bare name.
bool may_read_any_column(const sql::ExprPtr& expr) {
  const auto* name = expr->as<sql::Identifier>();
  return expr->as<sql::Asterisk>() != nullptr || expr->as<sql::Subquery>() != nullptr ||
         (name != nullptr && (name->parts.size() > 1 || name->parts[0].starts_with('_'))) ||
         std::ranges::any_of(sql::children(*expr), may_read_any_column);
}

/// A view with TO reads and writes its target for others.
void require_target(const EntryKey& target, bool replaces_rows, const UserAccess& access) {
  require_whole(target, access);
  access.require("INSERT", path_of(target));
  if (replaces_rows) access.require("DROP TABLE", path_of(target));
}

/// It has a method for each kind of statement, so that a new kind cannot be forgotten.
class Authorizer {
 public:
  explicit Authorizer(StatementContext& context) : context_(context), access_(context.access()) {}

  void operator()(const sql::QueryPtr& /*query*/) const {}
  void operator()(const sql::Explain& /*explain*/) const {}
  void operator()(const sql::Set& /*set*/) const {}

  // These see to it themselves.
  void operator()(const sql::Kill& /*kill*/) const {}
  void operator()(const sql::Access& /*access*/) const {}
  void operator()(const sql::Backup& /*backup*/) const {}

  void operator()(const sql::Check& check) const {
    check.name ? require_on_rows("CHECK", *check.name) : access_.require("CHECK");
  }

  void operator()(const sql::Insert& insert) const {
    const auto* name = std::get_if<sql::TableName>(&insert.target);
    if (name != nullptr && !context_.find_temporary(*name)) access_.require_any("INSERT", path(*name));
  }

  void operator()(const sql::CreateTable& create) const {
    if (create.as_table) require_description(*create.as_table);
    if (create.temporary) return access_.require("CREATE TEMPORARY TABLE");
    require_creation(sql::ObjectKind::table, create.name, create.mode);
    if (create.as_select && !create.empty) access_.require("INSERT", path(create.name));
  }

  void operator()(const sql::CreateView& create) const {
    require_creation(sql::ObjectKind::view, create.name, create.mode);
    if (!create.materialized || !create.materialized->to) return;
    const auto& refresh = create.materialized->refresh;
    require_target(context_.qualify(*create.materialized->to), refresh && !refresh->append, access_);
  }

  void operator()(const sql::CreateDictionary& create) const {
    require_creation(sql::ObjectKind::dictionary, create.name, create.mode);
  }

  void operator()(const sql::CreateDatabase& create) const { access_.require("CREATE DATABASE", {create.name}); }

  void operator()(const sql::Drop& drop) const {
    for (const sql::TableName& name : drop.names) {
      if (drop.kind == sql::ObjectKind::table && (drop.temporary || context_.find_temporary(name))) continue;
      require_on_object("DROP", drop.kind, name);
    }
  }

  void operator()(const sql::Attach& attach) const {
    require_on_object(attach.detach ? "DROP" : "CREATE", attach.kind, attach.name);
  }

  void operator()(const sql::Truncate& truncate) const {
    if (!truncate.temporary) require_on_rows("TRUNCATE", truncate.name);
  }

  void operator()(const sql::Optimize& optimize) const { require_on_rows("OPTIMIZE", optimize.name); }

  void operator()(const sql::Rename& rename) const {
    for (const sql::Rename::Pair& pair : rename.pairs) {
      require_move(rename.kind, pair.from, pair.to);
      if (rename.exchange) require_move(rename.kind, pair.to, pair.from);
    }
  }

  void operator()(const sql::Show& show) const {
    if (show.kind == sql::Show::Kind::columns) require_sight(show.from);
    if (show.kind != sql::Show::Kind::columns && !show.from.database.empty()) require_sight(show.from.database);
  }

  void operator()(const sql::ShowCreate& show) const {
    show.kind == sql::ObjectKind::database ? require_sight(show.name.database) : require_description(show.name);
  }

  void operator()(const sql::Describe& describe) const {
    if (const auto* name = std::get_if<sql::TableName>(&describe.source)) require_description(*name);
  }

  void operator()(const sql::Exists& exists) const {
    if (exists.kind == sql::ObjectKind::database) return require_sight(exists.name.database);
    if (!exists.temporary) require_sight(exists.name);
  }

  void operator()(const sql::Use& use) const { require_sight(use.database); }

  void operator()(const sql::System& system) const {
    const std::string_view privilege = privilege_of(system.kind);
    const bool is_on_table = system.table && (privileges_named(privilege) & privileges_on(GrantLevel::table)).any();
    access_.require(privilege, is_on_table ? path(*system.table) : GrantPath());
  }

  void operator()(const sql::Alter& alter) const {
    for (const sql::AlterCommand& command : alter.commands) {
      require_other_table(command, alter.name);
      if (context_.find_temporary(alter.name)) continue;
      const std::vector<std::string> columns = changed_columns(command);
      if (columns.empty()) access_.require(privilege_of(command.kind), path(alter.name));
      for (const std::string& column : columns) access_.require(privilege_of(command.kind), path(alter.name, column));
      const TablePtr table = context_.view().find_table(context_.qualify(alter.name));
      if (table) require_inputs(command, alter.name, *table);
      if (table && table->materialized && table->materialized->to && command.kind == Command::modify_query) {
        const auto& refresh = table->materialized->refresh;
        require_target(*table->materialized->to, refresh && !refresh->written().append, access_);
      }
    }
  }

 private:
  [[nodiscard]] GrantPath path(const sql::TableName& name) const { return path_of(context_.qualify(name)); }

  [[nodiscard]] GrantPath path(const sql::TableName& name, const std::string& column) const {
    GrantPath longer = path(name);
    longer.push_back(column);
    return longer;
  }

  [[nodiscard]] bool is_open(const sql::TableName& name) const {
    return context_.find_temporary(name) || is_built_in(context_.qualify(name).database);
  }

  void require(std::string_view privilege, const sql::TableName& name) const {
    if (!context_.find_temporary(name)) access_.require(privilege, path(name));
  }

  void require_sight(const std::string& database) const { require_database(database, access_); }

  void require_sight(const sql::TableName& name) const {
    if (!is_open(name) && !access_.sees(path(name))) throw access_.refusal("SHOW TABLES", path(name));
  }

  void require_description(const sql::TableName& name) const {
    if (is_open(name)) return;
    const TablePtr table = context_.view().find_table(context_.qualify(name));
    if (table ? sees_definition(access_, context_.qualify(name), *table) : access_.sees(path(name))) return;
    throw access_.refusal("SHOW COLUMNS", path(name));
  }

  /// TABLE stands for a view or a dictionary too, and its privilege holds for a view.
  void require_on_object(std::string_view verb, sql::ObjectKind kind, const sql::TableName& name) const {
    if (kind == sql::ObjectKind::database) return access_.require(fmt::format("{} DATABASE", verb), {name.database});
    const TablePtr table = context_.view().find_table(context_.qualify(name));
    require_on_kind(verb, table ? table->kind() : kind, name);
  }

  void require_on_kind(std::string_view verb, sql::ObjectKind kind, const sql::TableName& name) const {
    if (kind == sql::ObjectKind::view && access_.has(fmt::format("{} TABLE", verb), path(name))) return;
    access_.require(fmt::format("{} {}", verb, noun_of(kind)), path(name));
  }

  void require_creation(sql::ObjectKind kind, const sql::TableName& name, sql::CreateMode mode) const {
    require_on_kind("CREATE", kind, name);
    if (mode == sql::CreateMode::or_replace || mode == sql::CreateMode::replace) require_on_object("DROP", kind, name);
  }

  /// On a view with TO, the statement reaches its target.
  void require_on_rows(std::string_view privilege, const sql::TableName& name) const {
    require(privilege, name);
    const TablePtr table = context_.view().find_table(context_.qualify(name));
    if (context_.find_temporary(name) || !table || !table->materialized) return;
    for (const NamedTable& step : path_to_rows({context_.qualify(name), table}, context_.view())) {
      access_.require(privilege, path_of(step.name));
    }
  }

  void require_move(sql::ObjectKind kind, const sql::TableName& from, const sql::TableName& to) const {
    if (kind != sql::ObjectKind::database) {
      require_whole(context_.qualify(from), access_);
      require_on_object("DROP", kind, from);
      require_on_kind("CREATE", kind, to);
      return access_.require("INSERT", path(to));
    }
    for (const char* privilege : {"SELECT", "DROP DATABASE"}) access_.require(privilege, {from.database});
    for (const char* privilege : {"INSERT", "CREATE DATABASE"}) access_.require(privilege, {to.database});
    for (const NamedTable& named : context_.view().tables()) {
      if (named.name.database == from.database) require_whole(named.name, access_);
    }
  }

  void require_other_table(const sql::AlterCommand& command, const sql::TableName& altered) const {
    if (!command.other) return;
    const bool moves = command.kind == Command::move_partition;
    const sql::TableName& source = moves ? altered : *command.other;
    require_on_rows("INSERT", moves ? *command.other : altered);
    if (context_.find_temporary(source)) return;
    require_whole(context_.qualify(source), access_);
    for (const NamedTable& step : path_to_rows({context_.qualify(source), context_.table(source)}, context_.view())) {
      require_whole(step.name, access_);
    }
  }

  /// What a command computes from can be copied to where it shows, or come out in an error.
  void require_inputs(const sql::AlterCommand& command, const sql::TableName& name, const Table& table) const {
    sql::ExprList inputs{command.expr, command.column.default_expr, command.column.ttl, command.constraint.expr,
                         command.index.expr};
    for (const sql::Assignment& assignment : command.assignments) inputs.push_back(assignment.value);
    if (command.kind == Command::rename_column) inputs.push_back(sql::make_identifier(command.name));
    if (command.kind == Command::modify_column && !command.column.type.empty())
      inputs.push_back(sql::make_identifier(command.column.name));
    std::erase(inputs, nullptr);
    const bool reads_all =
        !command.ttl.empty() || command.projection.query || std::ranges::any_of(inputs, may_read_any_column);
    if (reads_all) access_.require("SELECT", path(name));
    bool reads_any = reads_all;
    for (const sql::ExprPtr& input : inputs) {
      for (const size_t column : named_columns(*input, table)) {
        access_.require("SELECT", path(name, table.columns[column].name));
        reads_any = true;
      }
    }
    const bool changes_rows = command.kind == Command::update || command.kind == Command::remove;
    if (reads_any || changes_rows) require_all_rows(context_.qualify(name), access_);
  }

  StatementContext& context_;
  const UserAccess& access_;
};

}  // namespace

void authorize(const sql::Statement& statement, StatementContext& context) {
  if (!context.access().is_unlimited()) std::visit(Authorizer(context), statement.node);
}

void require_database(const std::string& name, const UserAccess& access) {
  // Clients name `default` unasked.
  if (!is_built_in(name) && name != default_database && !access.sees({name}))
    throw access.refusal("SHOW DATABASES", {name});
}

void require_all_rows(const EntryKey& table, const UserAccess& access) {
  if (!access.row_filter(table.database, table.name)) return;
  throw Error(ErrorCode::access_denied,
              "{}: A row policy limits this user on {}, and the statement needs all of its rows", access.name(),
              full_name(table));
}

void require_whole(const EntryKey& table, const UserAccess& access) {
  access.require("SELECT", path_of(table));
  require_all_rows(table, access);
}

void require_definers(const NamedTable& view, TargetUse use, const StatementContext& context) {
  if (!view.table->materialized || !view.table->materialized->to) return;
  const std::vector<NamedTable> steps = path_to_rows(view, context.view());
  for (const auto& [step, target] : steps | std::views::pairwise) {
    if (step.table->definer.empty()) continue;
    const UserAccessPtr definer = context.session().engine.access.access_of_definer(step.table->definer);
    use == TargetUse::read ? require_whole(target.name, *definer) : definer->require("INSERT", path_of(target.name));
  }
}

std::optional<std::string> choose_definer(const std::optional<std::string>& asked, const StatementContext& context) {
  const UserAccess& access = context.access();
  const auto is_policy = [](const auto& entity) { return entity.first.kind == sql::EntityKind::policy; };
  const bool is_plain =
      access.is_unlimited() && access.name() == "default" && std::ranges::none_of(access.entities().all(), is_policy);
  if (!asked && is_plain) return std::nullopt;
  if (!asked || asked->empty() || *asked == access.name()) return access.name();
  access.require("SET DEFINER");
  std::ignore = access.entities().get({sql::EntityKind::user, *asked});
  return asked;
}

}  // namespace stoa
