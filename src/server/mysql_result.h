#pragma once

#include "server/mysql_wire.h"
#include "stoa/columns/value_text.h"
#include "stoa/formats/format.h"

namespace stoa::mysql {

/// Rows are text, but for those of a prepared statement.
enum class RowForm : uint8_t { text, binary };

/// Writes the payload that describes a column.
void put_column(PacketWriter& out, const Field& field, std::string_view table = {});

/// Sends a result set, all but its last packet: the statement may still fail. `channel` must outlive the writer.
[[nodiscard]] std::unique_ptr<FormatWriter> write_result(Channel& channel, RowForm form, Schema schema,
                                                         const TextOptions& options);

}  // namespace stoa::mysql
