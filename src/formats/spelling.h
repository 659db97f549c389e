#pragma once

#include "stoa/base/settings.h"

namespace stoa {

/// How a text format spells a value.
enum class Spelling : uint8_t {
  // ClickHouse's "escaping rules", which settings can name.
  escaped,
  quoted,
  csv,
  json,
  raw,
  xml,
  // These are only written.
  json_string,     ///< The plain text, as a string of JSON.
  doubled_quotes,  ///< As `quoted`, but a string has no escapes and its quotes twice.
  markdown,        ///< As `escaped`, but a string has a backslash before each punctuation mark.
  pretty,          ///< As `raw`, but a named tuple is indented JSON.
  pretty_member,   ///< The same inside a composite.
};

/// The escaping rule that a setting names. Throws if it names none.
[[nodiscard]] Spelling escaping_rule(const Settings& settings, std::string_view setting);

/// The `format_custom_*` settings.
struct CustomMarks {
  explicit CustomMarks(const Settings& settings);

  Spelling spelling;
  std::string result_before;
  std::string row_before;
  std::string field;
  std::string row_after;
  std::string row_between;
  std::string result_after;
};

}  // namespace stoa
