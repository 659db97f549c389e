#pragma once

#include "stoa/columns/value_text.h"

namespace stoa {

/// For a `text` that gave `status` in `parser`: adds it all the same if it is a date that is spelled as a time may
/// be, such as "3 May 2025" or "31/12/2025". Else throws the parser's error.
void put_spelled_date(const TextParser& parser, ParseStatus status, std::string_view text, const TextOptions& options,
                      VectorBuilder& out);

}  // namespace stoa
