#pragma once

#include "formats/writer.h"

// Lays out the cells of the Pretty formats and of Vertical.

namespace stoa {

/// The `output_format_pretty_*` settings.
struct PrettyStyle {
  PrettyStyle(const Format& format, const Settings& settings);

  Syntax syntax;
  bool has_colors;  ///< In Vertical; the NoEscapes formats have none in their tables.
  bool has_colors_in_tables;
  bool marks_digit_groups;
  bool marks_trailing_spaces;
  bool is_ascii;
  bool numbers_rows;
  bool splits_lines;
  size_t max_padded_width;
  size_t max_value_width;
  bool cuts_single_value;
  size_t heading_width;  ///< 0 for no limit.
  size_t min_heading_cut;
  size_t min_rows_for_footer;
  uint64_t tip_threshold;  ///< 0 for no tips.

  // A table this short and wide, or with line breaks, is shown as by Vertical.
  size_t max_rows_for_vertical;
  size_t min_columns_for_vertical;
  size_t min_width_for_vertical;
};

struct PrettyRow {
  size_t number = 0;
  std::vector<std::string> cells;
  std::string_view title;  ///< In Vertical, in place of the number.
};

/// The rows as a table, in which a jump in their numbers is a gap. Nothing if they read better as by Vertical and
/// `may_decline`. Requires: there is a row.
[[nodiscard]] std::optional<std::string> table_text(const Schema& schema, std::span<const PrettyRow> rows,
                                                    const PrettyStyle& style, bool may_decline);

[[nodiscard]] std::string vertical_text(const Schema& schema, std::span<const PrettyRow> rows,
                                        const PrettyStyle& style);

}  // namespace stoa
