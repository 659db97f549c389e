#include "stoa/columns/value_text.h"

#include <charconv>

#include "stoa/base/settings.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

/// The enumerator at the position of `value` among `names`.
template <typename Enum>
Enum choice(std::string_view setting, std::string_view value, std::initializer_list<std::string_view> names) {
  const auto* name = std::ranges::find(names, value);
  if (name == names.end()) {
    throw Error(ErrorCode::bad_arguments, "Unexpected value {} of the setting {}", excerpt(value), setting);
  }
  return static_cast<Enum>(name - names.begin());
}

}  // namespace

TextOptions TextOptions::of(const Settings& settings, const TimeZone& session_zone) {
  return {
      .zone = &session_zone,
      .time_input = choice<TimeInput>("date_time_input_format", settings.date_time_input_format,
                                      {"basic", "best_effort", "best_effort_us"}),
      .time_output = choice<TimeOutput>("date_time_output_format", settings.date_time_output_format,
                                        {"simple", "iso", "unix_timestamp"}),
      .refuse_ambiguous_dates =
          !std::ranges::contains(settings.changes(), "date_time_input_format", &SettingChange::name),
      .null_as_default = settings.input_format_null_as_default,
      .decimal_trailing_zeros = settings.output_format_decimal_trailing_zeros,
      .json_quote_64bit_integers = settings.output_format_json_quote_64bit_integers,
      .json_quote_decimals = settings.output_format_json_quote_decimals,
      .json_quote_denormals = settings.output_format_json_quote_denormals,
      .json_escape_slashes = settings.output_format_json_escape_forward_slashes,
      .json_skip_duplicated_paths = settings.type_json_skip_duplicated_paths,
      .json_skip_invalid_typed_paths = settings.type_json_skip_invalid_typed_paths,
      .csv_delimiter = settings.format_csv_delimiter,
  };
}

bool unescape(std::string_view text, char quote, Buffer<char>& out) {
  constexpr std::string_view letters = "abefnrtv0";
  constexpr std::string_view meanings("\a\b\x1b\f\n\r\t\v\0", letters.size());
  out.reserve(out.size() + text.size());
  for (size_t at = 0; at < text.size(); ++at) {
    char c = text[at];
    if (c == '\\') {
      if (++at == text.size()) return false;
      c = text[at];
      if (c == 'N') continue;
      if (c == 'x') {
        const std::string_view digits = text.substr(at + 1, 2);
        uint8_t byte = 0;
        if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr - digits.begin() != 2) return false;
        c = static_cast<char>(byte);
        at += 2;
      } else if (letters.contains(c)) {
        c = meanings[letters.find(c)];
      } else if (static_cast<uint8_t>(c) >= ' ' && !std::string_view("\\'\"`/=").contains(c)) {
        out.push_back('\\');  // Not an escape, so that patterns such as \d and \% survive.
      }
    } else if (c == quote && quote != 0) {
      ++at;
    }
    out.push_back(c);
  }
  return true;
}

size_t quoted_length(std::string_view text) {
  for (size_t at = 1; at < text.size(); ++at) {
    if (text[at] == '\\') {
      ++at;
    } else if (text[at] == text[0] && (++at == text.size() || text[at] != text[0])) {
      return at;
    }
  }
  return 0;
}

std::string excerpt(std::string_view text) {
  size_t size = 80;
  if (text.size() <= size) return stoa::quoted_text(text);
  while (size > 0 && (text[size] & 0xC0) == 0x80) --size;
  return stoa::quoted_text(text.substr(0, size)) + "...";
}

}  // namespace stoa
