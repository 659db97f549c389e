#include <array>

#include "base/settings_lists.h"

namespace stoa {

std::span<const NamedSetting> named_settings() {
  using enum NamedSetting::Kind;
  static constexpr auto all = std::to_array<NamedSetting>({
      // Statements
      {text, "additional_table_filters", "{}", "A map from tables to conditions that their rows must meet."},
      {flag, "allow_ddl", "1", "0 forbids CREATE, ALTER, DROP and their kin, and cannot be undone."},
      {flag, "allow_materialized_view_with_bad_select", "0", "Makes a view whose query does not fit its target."},
      {flag, "allow_replace_partition_from_empty_source", "0", "Lets REPLACE PARTITION put nothing in its place."},

      // Protocols
      {number, "http_headers_progress_interval_ms", "100", "The pause between X-ClickHouse-Progress headers."},
      {flag, "send_progress_in_http_headers", "0", "As a parameter of an HTTP request, sends X-ClickHouse-Progress."},

      // Formats
      {number, "output_format_parquet_row_group_size", "1000000", "The rows of a row group in Parquet output."},
  });
  return all;
}

}  // namespace stoa
