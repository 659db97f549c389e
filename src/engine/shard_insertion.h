#pragma once

#include "engine/statement_context.h"

namespace stoa {

/// The stored columns of `table`, from parts that were written for it, in their order.
[[nodiscard]] Plan plan_parts(const std::vector<NewPart>& parts, const Table& table, StatementContext& context);

/// `token`, joined with where the rows of `plan` go. A retry whose sharding key reads a default such as a random id
/// sends each shard other rows, which it must not take for a repeat.
[[nodiscard]] std::string with_routes(const std::string& token, const RemoteTable& table, const Plan& plan,
                                      StatementContext& context);

/// Inserts the rows of `plan` on the shards that the sharding key names, and returns when all have acknowledged. Of the
/// plan's columns, the table's ordinary ones are sent. A shard drops the rows if it has seen `token` before.
void send_to_shards(const RemoteTable& table, const Plan& plan, const std::optional<std::string>& token,
                    StatementContext& context);

}  // namespace stoa
