#pragma once

#include "engine/system_tables.h"

// What a user sees of the system tables.
namespace stoa {

/// Whether every user may read the table. Throws if it is about users or their rights, and this one may not see those.
[[nodiscard]] bool is_open_to(const UserAccess& access, const EntryKey& system_table);

/// Whether the user may know all the columns of the table, and so its definition.
[[nodiscard]] bool sees_definition(const UserAccess& access, const EntryKey& name, const Table& table);

/// Drops the rows that are about a database, a table or a column on which the user has no privilege.
void hide_unseen(SystemRows& rows, const SystemTable& table, const UserAccess& access);

}  // namespace stoa
