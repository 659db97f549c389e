#pragma once

#include "formats/reader.h"

// What stands round the rows of the JSON formats.

namespace stoa {

inline void skip_separators(std::string_view& rest) {
  while (!rest.empty() && (is_space(rest[0]) || rest[0] == ',' || rest[0] == ';')) rest.remove_prefix(1);
}

/// The length of the next value with the separators before it, if something follows it; else 0.
[[nodiscard]] size_t item_length(std::string_view text);

/// The next value of a header, which lasts until `input` is read again.
std::string_view take_item(InputBuffer& input);

/// Skips separators, and then `c` if it is next.
bool take_sign(InputBuffer& input, char c);

/// The columns that the start of an input lists.
struct JsonHeader {
  std::vector<std::string> names;
  std::vector<std::string> types;

  /// Takes a document up to the value of its "data".
  [[nodiscard]] static JsonHeader of_document(InputBuffer& input);
};

/// Takes what follows the "data" of a document.
void skip_document_tail(std::string_view& rest);

/// Throws if `rest` has more than separators.
void expect_end(std::string_view rest);

}  // namespace stoa
