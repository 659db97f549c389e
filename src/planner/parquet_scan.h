#pragma once

#include "stoa/formats/parquet.h"
#include "stoa/planner/planner.h"

namespace stoa {

/// The `open` of a step::Read of a Parquet file, which reads no more than `request` asks for.
struct ParquetScan {
  std::string path;
  Schema schema;
  InputOptions options;
  ParquetRequest request;

  [[nodiscard]] std::unique_ptr<BatchSource> operator()(QueryControl& control) const;
};

/// As formatted_table, for the ordinary file at `path`, which the user is known to have access to.
[[nodiscard]] ReadTable parquet_table(const std::string& path, std::string_view structure, const BindContext& context);

}  // namespace stoa
