#pragma once

#include "engine/statement_context.h"
#include "stoa/cluster/kafka.h"

namespace stoa {

struct KafkaRows {
  /// They have all of the table's columns, the virtual ones too.
  std::vector<Batch> batches;

  /// For each message that could not be read, its place and the cause.
  std::vector<Error> broken;
};

/// Each message holds any number of rows. A broken one gives none or, if the table streams errors, one that says so.
[[nodiscard]] KafkaRows parse_messages(std::span<const KafkaMessage> messages, const Table& table,
                                       StatementContext& context);

}  // namespace stoa
