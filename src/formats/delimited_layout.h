#pragma once

#include "formats/delimited_fields.h"

namespace stoa {

/// How a table lies in CSV or TabSeparated that a spreadsheet saved.
struct DelimitedLayout {
  char delimiter = ',';
  size_t title_bytes = 0;  ///< What comes before the header.
};

/// Finds the layout from the first rows of `input`, and consumes none. Where these fit `target` as they are, or fit
/// in no other way, it is that of `splitter` without a title. A target without columns is about to be inferred.
[[nodiscard]] DelimitedLayout find_layout(InputBuffer& input, const FieldSplitter& splitter, const Format& format,
                                          const Target& target);

/// Whether the fields are all names of different columns, or name every column.
[[nodiscard]] bool names_columns(std::span<const std::string> fields, const Target& target);

/// If `text` is a number with a decimal comma, puts it in `out` with a point. Throws if the comma may as well part
/// thousands, as it may beside any `delimiter` but the semicolon.
[[nodiscard]] bool with_decimal_point(std::string_view text, char delimiter, Buffer<char>& out);

}  // namespace stoa
