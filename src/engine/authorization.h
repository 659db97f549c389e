#pragma once

#include "engine/statement_context.h"

namespace stoa {

/// Throws unless the user may run `statement`. What its queries read is checked as they are planned.
void authorize(const sql::Statement& statement, StatementContext& context);

/// Throws unless the user may know of the database.
void require_database(const std::string& name, const UserAccess& access);

/// Throws if a row policy limits the user on the table.
void require_all_rows(const EntryKey& table, const UserAccess& access);

/// Throws unless the user may read every column and every row of the table.
void require_whole(const EntryKey& table, const UserAccess& access);

enum class TargetUse : uint8_t { read, write };

/// For a view with TO, throws unless its definer may still use the target so, and likewise from there on.
void require_definers(const NamedTable& view, TargetUse use, const StatementContext& context);

/// The user whose rights a new view or dictionary is to have, given the one `asked` for, which is empty for the current
/// one. Nothing for a materialized view or a dictionary that `default` makes while nothing limits it.
[[nodiscard]] std::optional<std::string> choose_definer(const std::optional<std::string>& asked,
                                                        const StatementContext& context);

}  // namespace stoa
