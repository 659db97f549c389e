#pragma once

#include "stoa/catalog/table.h"

// The table engines that keep rows.
namespace stoa {

/// Memory, Log and their like. They are kept as a MergeTree table without keys is, and so give their rows in the order
/// of their inserts.
[[nodiscard]] bool is_keyless(const sql::StorageDefinition& storage);

/// Throws if the engine is unknown, or does not take the clauses that it has.
void check_engine(const sql::StorageDefinition& storage);

/// Sets the folding of `layout`, whose columns and keys are complete, by the engine and its arguments.
void bind_folding(const sql::NamedCall& engine, PartLayout& layout, const BindContext& context);

}  // namespace stoa
