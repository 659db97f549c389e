#pragma once

#include "engine/table_change.h"

// Naming partitions, and the commands of ALTER that take them whole.
namespace stoa {

/// The id of the partition whose key has the value of `expr`.
[[nodiscard]] std::string partition_id_of(const sql::ExprPtr& expr, const Table& table, StatementContext& context);

/// The parts that `partition` names. An empty function for all, as without one.
[[nodiscard]] PartFilter part_filter(const std::optional<sql::PartitionRef>& partition, const Table& table,
                                     StatementContext& context);

void change_partition(TableChange& change, const sql::AlterCommand& command);

}  // namespace stoa
