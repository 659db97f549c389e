#pragma once

#include "engine/statement_context.h"

// What a statement must see to when it gives a table an engine that reaches other servers.
namespace stoa {

/// Puts the arguments into the form that is kept, and gives a Distributed table without columns those of its target.
void complete_engine(sql::CreateTable& create, const EntryKey& name, StatementContext& context);

/// The engine of a table that is created AS `model`.
[[nodiscard]] sql::NamedCall engine_for_copy(const Table& model);

/// Throws if the engine could not work with this definition.
void check_engine_use(const Table& table, StatementContext& context);

/// The same, and that the user may create it, with rows if `has_rows`.
void check_new_table(const Table& table, bool has_rows, StatementContext& context);

}  // namespace stoa
