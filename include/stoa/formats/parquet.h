#pragma once

#include "stoa/formats/format.h"
#include "stoa/formats/seekable_input.h"

// Parquet from an input that can seek. read_format and infer_schema do the same for a stream, which they hold whole.

namespace stoa {

/// What a query needs of a file. Columns are positions in the schema.
struct ParquetRequest {
  struct Condition {
    size_t column = 0;
    std::vector<ValueRange> ranges;
  };

  /// Those that batches have, in this order.
  std::vector<size_t> columns;

  /// A row may be left out if one of these columns is NULL, or lies in none of its ranges.
  std::vector<Condition> conditions;

  [[nodiscard]] static ParquetRequest all_of(const Schema& schema);
};

/// The columns of the file, with the types that ClickHouse gives them.
[[nodiscard]] Schema parquet_schema(const SeekableInput& input);

/// The columns of `schema` are found by name and converted. `open` is called by the first next(), and its result is
/// dropped with the last morsel. A null result has no rows.
[[nodiscard]] std::unique_ptr<BatchSource> read_parquet(std::function<std::shared_ptr<const SeekableInput>()> open,
                                                        Schema schema, InputOptions options, ParquetRequest request);

}  // namespace stoa
