#include <fast_float/fast_float.h>
#include <simdjson.h>

#include <charconv>

#include "columns/short_text.h"
#include "functions/byte_set.h"
#include "functions/family.h"
#include "functions/lift.h"
#include "stoa/functions/registry.h"

// Fields of JSON found by a plain search for `"name":`, at any depth: faster than JSONExtract, and less exact.
namespace stoa {
namespace {

using Text = std::string_view;

/// The text after the first `"name":`, or nothing.
std::optional<Text> after_name(Text json, Text name) {
  for (size_t at = 1, skipped = 0; at <= json.size() && (skipped = find_needle(json.substr(at), name)) != Text::npos;
       ++at) {
    at += skipped;
    if (json[at - 1] == '"' && json.substr(at + name.size()).starts_with("\":")) {
      return json.substr(at + name.size() + 2);
    }
  }
  return std::nullopt;
}

bool has_field(Text json, Text name) noexcept { return after_name(json, name).has_value(); }
bool bool_field(Text json, Text name) noexcept { return after_name(json, name).value_or("").starts_with("true"); }

template <typename T>
T number_field(Text json, Text name) noexcept {
  Text text = after_name(json, name).value_or("");
  if (text.starts_with('"')) text.remove_prefix(1);
  T number = 0;
  if constexpr (std::is_floating_point_v<T>) {
    fast_float::from_chars(text.begin(), text.end(), number);
  } else {
    std::from_chars(text.begin(), text.end(), number);
  }
  return number;
}

/// Up to the comma or bracket that ends the value.
Text raw_field(Text json, Text name) noexcept {
  const Text text = after_name(json, name).value_or("");
  size_t depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (in_string && text[i] == '\\') {
      ++i;
    } else if (text[i] == '"' || in_string) {
      in_string = in_string != (text[i] == '"');
    } else if (text[i] == '[' || text[i] == '{') {
      ++depth;
    } else if (text[i] == ',' || text[i] == ']' || text[i] == '}') {
      if (depth == 0) return text.substr(0, i);
      if (text[i] != ',') --depth;
    }
  }
  return text;
}

void string_field(Buffer<char>& out, Text json, Text name) {
  const Text raw = raw_field(json, name);
  if (raw.size() >= 2 && raw.front() == '"' && raw.back() == '"') {
    const Text inside = raw.substr(1, raw.size() - 2);
    const auto is_plain = [](uint8_t byte) { return byte >= ' ' && byte < 0x80 && byte != '"' && byte != '\\'; };
    if (std::ranges::all_of(inside, is_plain)) return append_text(out, inside);
  }
  thread_local simdjson::dom::parser parser;
  if (Text text; raw.starts_with('"') && parser.parse(raw.data(), raw.size()).get(text) == simdjson::SUCCESS) {
    out.append(text);
  }
}

}  // namespace

void register_simple_json(FunctionRegistry& registry) {
  const auto add = [&](std::string_view suffix, Binder kernel, std::string_view what, std::string_view name,
                       const char* result) {
    Family(registry).add(fmt::format("simpleJSON{}", suffix), std::move(kernel),
                         fmt::format("Of the first field with this name at any depth: {}", what),
                         fmt::format(R"('{{"a":-1.5,"b":"x"}}', '{}')", name), result,
                         {fmt::format("visitParam{}", suffix)});
  };
  add("Has", lift<has_field>("json", "name"), "1 if there is one.", "a", "1");
  add("ExtractBool", lift<bool_field>("json", "name"), "1 if it is true.", "a", "0");
  add("ExtractInt", lift<number_field<int64_t>>("json", "name"), "the integer that it starts with, or 0.", "a", "-1");
  add("ExtractUInt", lift<number_field<uint64_t>>("json", "name"), "the unsigned integer that it starts with, or 0.",
      "b", "0");
  add("ExtractFloat", lift<number_field<double>>("json", "name"), "the number that it starts with, or 0.", "a", "-1.5");
  add("ExtractRaw", lift<raw_field>("json", "name"), "its text as it stands.", "b", "\"x\"");
  add("ExtractString", lift<string_field>("json", "name"), "the string that it holds, or an empty one.", "b", "x");
}

}  // namespace stoa
