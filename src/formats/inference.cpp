#include "formats/inference.h"

#include <unordered_set>

#include "formats/json_scanner.h"

namespace stoa {
namespace {

void check_names_differ(const Schema& schema) {
  std::unordered_set<std::string_view> names;
  for (const Field& field : schema) {
    if (names.insert(field.name).second) continue;
    throw Error(ErrorCode::incorrect_data, "The header names the column {} twice", excerpt(field.name));
  }
}

}  // namespace

Type guess_json(std::string_view& rest, TypeId mixed, size_t depth) {
  check_guess_depth(depth);
  Buffer<char> scratch;
  if (take(rest, '[')) {
    Type element;
    for_each_item(rest, ']', [&] { element = widened(element, guess_json(rest, mixed, depth + 1), mixed); });
    return Type::array(element);
  }
  if (take(rest, '{')) {
    SchemaGuess members(mixed);
    for_each_member(rest, scratch, [&](std::string_view key) { members.add(key, guess_json(rest, mixed, depth + 1)); });
    Schema sorted = members.guesses();
    std::ranges::sort(sorted, {}, &Field::name);
    return sorted.empty() ? Type() : tuple_of(sorted);
  }
  if (rest.starts_with('"')) return guess_string(take_json_string(rest, scratch));
  const std::string_view word = take_json_value(rest);
  return word == "null" ? Type() : guess_bare(word);
}

Schema declared_schema(std::span<const std::string> names, std::span<const std::string> types) {
  if (names.size() != types.size()) {
    throw Error(ErrorCode::incorrect_data, "The header has {} names and {} types", names.size(), types.size());
  }
  Schema schema;
  for (size_t i = 0; i < names.size(); ++i) schema.push_back({names[i], Type::parse(types[i])});
  return schema;
}

Schema inferred(std::string_view input, const std::function<Schema()>& infer) {
  std::string cause = "it has no rows";
  try {
    Schema schema = infer();
    check_names_differ(schema);
    if (!schema.empty()) return schema;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::memory_limit_exceeded || error.code() == ErrorCode::query_was_cancelled) throw;
    cause = error.what();
  }
  throw Error(ErrorCode::cannot_extract_table_structure, "Cannot infer the columns of the {}: {}", input, cause)
      .with_hint("The structure can be given explicitly.");
}

}  // namespace stoa
