#include "stoa/columns/json_shape.h"

#include <re2/re2.h>

#include <algorithm>

#include "stoa/base/text.h"
#include "stoa/columns/packed_object.h"

namespace stoa {
namespace {

void sort_distinct(std::vector<std::string>& texts) {
  std::ranges::sort(texts);
  texts.erase(std::ranges::unique(texts).begin(), texts.end());
}

}  // namespace

void JsonShape::complete() {
  constexpr size_t most_dynamic_paths = 10'000;
  if (max_dynamic_paths > most_dynamic_paths) {
    throw Error(ErrorCode::unexpected_ast_structure, "max_dynamic_paths is {}, and may be at most {}",
                max_dynamic_paths, most_dynamic_paths);
  }
  std::ignore = Type::dynamic(max_dynamic_types);
  sort_distinct(skipped_paths);
  compiled_patterns.clear();
  for (const std::string& pattern : skipped_patterns) {
    const auto& compiled = compiled_patterns.emplace_back(std::make_shared<RE2>(pattern, RE2::Quiet));
    if (!compiled->ok()) {
      throw Error(ErrorCode::cannot_compile_regexp, "Cannot compile SKIP REGEXP {}: {}", stoa::quoted_text(pattern),
                  compiled->error());
    }
  }
  std::ranges::sort(typed_paths, {}, &Field::name);
  if (const auto twice = std::ranges::adjacent_find(typed_paths, {}, &Field::name); twice != typed_paths.end()) {
    throw Error(ErrorCode::bad_arguments, "The JSON path {} is given a type twice", quoted_name(twice->name));
  }
  std::vector<std::string> defaults(typed_paths.size());
  std::vector<JsonEntry> entries(typed_paths.size());
  for (size_t i = 0; i < typed_paths.size(); ++i) {
    const auto& [path, type] = typed_paths[i];
    if (skips(path))
      throw Error(ErrorCode::bad_arguments, "The JSON path {} is both typed and skipped", quoted_name(path));
    pack_tag("", defaults[i]);
    pack_default(type, Reach::whole, defaults[i]);
    entries[i] = {.path = path, .value = defaults[i]};
  }
  empty_object.clear();
  pack_object(entries, empty_object);
}

const Field* JsonShape::find_typed(std::string_view path) const {
  const auto found = std::ranges::lower_bound(typed_paths, path, {},
                                              [](const Field& field) -> std::string_view { return field.name; });
  return found != typed_paths.end() && found->name == path ? &*found : nullptr;
}

bool JsonShape::skips(std::string_view path) const {
  const auto covers = [&](const std::string& skipped) { return path == skipped || is_below(path, skipped); };
  const auto matches = [&](const auto& pattern) { return RE2::PartialMatch({path.data(), path.size()}, *pattern); };
  return std::ranges::any_of(skipped_paths, covers) || std::ranges::any_of(compiled_patterns, matches);
}

bool JsonShape::operator==(const JsonShape& other) const {
  const auto parameters = [](const JsonShape& s) {
    return std::tie(s.max_dynamic_paths, s.max_dynamic_types, s.typed_paths, s.skipped_paths, s.skipped_patterns);
  };
  return parameters(*this) == parameters(other);
}

}  // namespace stoa
