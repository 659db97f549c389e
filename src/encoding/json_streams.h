#pragma once

#include "stoa/columns/json_shape.h"
#include "stoa/encoding/column_reader.h"
#include "stoa/encoding/column_writer.h"

// A JSON column is stored as a stream for each typed path and each frequent other path, and one for all the rest.

namespace stoa {

/// Leaves NULL marks to the caller.
void write_json(const JsonShape& shape, const Vector& objects, const EncodingOptions& options, std::string& out);

[[nodiscard]] std::unique_ptr<ColumnReader> open_json(const JsonShape& shape, const EncodedColumn& column);

/// `type` is as in ColumnPart.
[[nodiscard]] std::unique_ptr<ColumnReader> open_json_path(const JsonShape& shape, const EncodedColumn& column,
                                                           const std::string& path, const Type& type);

}  // namespace stoa
