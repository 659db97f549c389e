#include "formats/spelling.h"

#include <array>

#include "stoa/base/error.h"
#include "stoa/base/text.h"

namespace stoa {

Spelling escaping_rule(const Settings& settings, std::string_view setting) {
  constexpr std::array rules = {"Escaped", "Quoted", "CSV", "JSON", "Raw", "XML"};
  const std::string_view name = settings.text(setting);
  for (size_t i = 0; i < rules.size(); ++i) {
    if (equals_ignoring_case(name, rules[i])) return static_cast<Spelling>(i);
  }
  throw Error(ErrorCode::bad_arguments, "{} is {}, but must be Escaped, Quoted, CSV, JSON, Raw or XML", setting,
              stoa::quoted_text(name));
}

CustomMarks::CustomMarks(const Settings& settings)
    : spelling(escaping_rule(settings, "format_custom_escaping_rule")),
      result_before(settings.text("format_custom_result_before_delimiter")),
      row_before(settings.text("format_custom_row_before_delimiter")),
      field(settings.text("format_custom_field_delimiter")),
      row_after(settings.text("format_custom_row_after_delimiter")),
      row_between(settings.text("format_custom_row_between_delimiter")),
      result_after(settings.text("format_custom_result_after_delimiter")) {}

}  // namespace stoa
