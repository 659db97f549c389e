#include "formats/inference.h"

#include "formats/json_scanner.h"

namespace stoa {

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

}  // namespace stoa
