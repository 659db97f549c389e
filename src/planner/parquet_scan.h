#pragma once

#include "stoa/formats/parquet.h"
#include "stoa/planner/planner.h"

namespace stoa {

/// The `open` of a step::Read of a Parquet file, which reads no more than `request` asks for.
struct ParquetScan {
  using Open = std::function<std::shared_ptr<const SeekableInput>()>;

  Open open;
  Schema schema;
  InputOptions options;
  ParquetRequest request;

  [[nodiscard]] std::unique_ptr<BatchSource> operator()(QueryControl& control) const;
};

/// The error for a plan that opens a stream again.
[[nodiscard]] Error read_twice();

/// As formatted_table, for what `open` gives.
[[nodiscard]] ReadTable parquet_table(std::string name, const ParquetScan::Open& open, std::string_view structure,
                                      const BindContext& context);

}  // namespace stoa
