#pragma once

#include "engine/statement_context.h"
#include "stoa/engine/script.h"

// Running each kind of statement.
namespace stoa {

// query_statements.cpp
void run(const sql::QueryPtr& query, StatementContext& context);
void run(const sql::Explain& explain, StatementContext& context);

/// Answers with a few rows that are at hand.
void send_rows(Schema schema, std::span<const Value::List> rows, StatementContext& context);

// insert_statement.cpp
void run(const sql::Insert& insert, StatementContext& context);

// insert_function.cpp
void insert_into_function(const sql::Insert& insert, const sql::TableFunction& function, StatementContext& context);

// definition_statements.cpp
void run(const sql::CreateTable& create, StatementContext& context);
void run(const sql::CreateView& create, StatementContext& context);
void run(const sql::CreateDictionary& create, StatementContext& context);
void run(const sql::CreateDatabase& create, StatementContext& context);
void run(const sql::Drop& drop, StatementContext& context);
void run(const sql::Truncate& truncate, StatementContext& context);
void run(const sql::Attach& attach, StatementContext& context);
void run(const sql::Rename& rename, StatementContext& context);

[[nodiscard]] std::vector<sql::ColumnDefinition> column_definitions(const Schema& schema);

/// SYSTEM RELOAD DICTIONARY or DICTIONARIES.
void reload_dictionaries(const sql::System& system, StatementContext& context);

// create_materialized_view.cpp
void create_materialized_view(const sql::CreateView& create, StatementContext& context);

// alter_view.cpp
/// Returns false, with nothing done, if the statement is to be run as that of a stored table.
bool alter_view(const sql::Alter& alter, StatementContext& context);

/// Throws if a materialized view that works with the table `before` would not with `after`.
void check_views_after_alter(const Table& before, const Table& after, StatementContext& context);

// refresh.cpp
/// Runs the query of a refreshable view, and replaces or extends its rows in one commit.
/// Of the replicas that append for the same `turn` of its schedule, only one does.
void refresh_view(const NamedTable& view, std::optional<WallTime> turn, StatementContext& context);

// system_statement.cpp
void run(const sql::System& system, StatementContext& context);

// on_cluster.cpp
/// `text` is the statement's. `run_here` is called if this server is all of the cluster.
void run_on_cluster(const sql::Statement& statement, std::string_view text, const sql::ParameterValues& parameters,
                    const std::function<void()>& run_here, StatementContext& context);

// alter_statement.cpp
void run(const sql::Alter& alter, StatementContext& context);

// optimize_statement.cpp
void run(const sql::Optimize& optimize, StatementContext& context);

// check_statement.cpp
void run(const sql::Check& check, StatementContext& context);

// backup_statement.cpp
void run(const sql::Backup& backup, StatementContext& context);

// show_statements.cpp
void run(const sql::Show& show, StatementContext& context);
void run(const sql::ShowCreate& show, StatementContext& context);
void run(const sql::Describe& describe, StatementContext& context);
void run(const sql::Exists& exists, StatementContext& context);

// access_statements.cpp
void run(const sql::Access& access, StatementContext& context);

/// Throws unless the user can take these roles.
void check_granted(const sql::RoleSet& roles, const UserAccess& access);

// kill_statement.cpp
void run(const sql::Kill& kill, StatementContext& context);

// session.cpp
void set_limits(const Settings& settings, const EngineState& engine, QueryControl& control);

// session_statements.cpp
void run(const sql::Use& use, StatementContext& context);
void run(const sql::Set& set, StatementContext& context);

}  // namespace stoa
