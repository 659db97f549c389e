#include "formats/json_values.h"

#include "formats/json_scanner.h"
#include "formats/spelled_dates.h"
#include "stoa/columns/packed_text.h"

namespace stoa {

JsonValueReader::JsonValueReader(const Type& type, const TextOptions& options, const JsonRules& rules)
    : parser_(type, options), options_(options), rules_(rules) {
  for (const Type& child : type.children()) children_.emplace_back(child, options, rules);
  options_.null_as_default &= !is_tagged(type);
  for (const Type& alternative : alternatives_to_try(type)) alternatives_.emplace_back(alternative, options_, rules);
}

std::vector<JsonValueReader> JsonValueReader::for_columns(const Target& target) {
  const JsonRules rules(target.options.settings);
  std::vector<JsonValueReader> readers;
  readers.reserve(target.schema.size());
  for (const Field& field : target.schema) readers.emplace_back(field.type, target.text, rules);
  return readers;
}

void JsonValueReader::check_as_string(std::string_view text) const {
  if (!std::string_view("[{-+.0123456789").contains(text[0]) && !guess_bare(text).is_number()) {
    throw unexpected_text("a JSON value", text);
  }
  if (!rules_.reads_as_string(text[0])) {
    throw Error(ErrorCode::cannot_parse_quoted_string, "{} is not a string", excerpt(text))
        .with_hint("See the settings input_format_json_read_*_as_strings.");
  }
}

void JsonValueReader::read(std::string_view& rest, VectorBuilder& out, Buffer<char>& scratch) const {
  const Type& type = parser_.type();
  if (take_empty(rest)) return out.push_default();
  if (is_tagged(type)) return read_tagged(rest, out, scratch);
  if (rest.starts_with('"')) return put(take_json_string(rest, scratch), out);
  if (!children_.empty() || type.id() == TypeId::tuple) {
    if (take(rest, '[')) return read_array(rest, out, scratch);
    if (type.id() != TypeId::array && take(rest, '{')) return read_object(rest, out, scratch);
  }
  std::string_view text = take_json_value(rest);
  if (text == "null" && (type.nullable() || options_.null_as_default)) return out.push_default();
  if (type.is_string()) check_as_string(text);
  if (type.is_number() && (text == "true" || text == "false")) text = text == "true" ? "1" : "0";
  if (!type.is_date() && !type.is_datetime()) return put(text, out);
  if (const auto status = parser_.parse_quoted(text, &out); status != ParseStatus::ok) {
    throw parser_.error(status, text);
  }
}

void JsonValueReader::put(std::string_view text, VectorBuilder& out) const {
  const ParseStatus status = parser_.parse(text, out);
  if (status != ParseStatus::ok) put_spelled_date(parser_, status, text, options_, out);
}

void JsonValueReader::read_tagged(std::string_view& rest, VectorBuilder& out, Buffer<char>& scratch) const {
  const std::string_view text = take_json_value(rest);
  if (text == "null") return out.push_default();
  std::vector<JsonValueReader> guessed;
  if (alternatives_.empty()) {
    std::string_view unread = text;
    const Type guess = guess_json(unread, rules_);
    guessed.emplace_back(settled(guess, false), options_, rules_);
    if (!is_scalar(guess.physical())) guessed.emplace_back(settled(guess, true), options_, rules_);
  }
  // The first round keeps a string from being read as a number, and the other way round.
  for (const bool strictly : {true, false}) {
    for (const JsonValueReader& reader : guessed.empty() ? alternatives_ : guessed) {
      if (reader.is_spelled_as(text) == strictly && reader.try_tagged(text, out, scratch)) return;
    }
  }
  throw parser_.error(ParseStatus::malformed, text);
}

bool JsonValueReader::is_spelled_as(std::string_view text) const {
  const Type& type = parser_.type();
  if (text.starts_with('[') || text.starts_with('{')) return !is_scalar(type.physical()) || type.id() == TypeId::json;
  if (text.starts_with('"'))
    return is_scalar(type.physical()) && !type.is_number() && !(type.is_date() && text.contains(':'));
  return type.is_number() && (type.id() == TypeId::boolean) == (text == "true" || text == "false");
}

bool JsonValueReader::try_tagged(std::string_view text, VectorBuilder& out, Buffer<char>& scratch) const {
  VectorBuilder value(parser_.type());
  try {
    read(text, value, scratch);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::memory_limit_exceeded) throw;
    return false;
  }
  push_tagged(value, out);
  return true;
}

void JsonValueReader::read_array(std::string_view& rest, VectorBuilder& out, Buffer<char>& scratch) const {
  const bool is_tuple = parser_.type().id() == TypeId::tuple;
  size_t member = 0;
  for_each_item(rest, ']', [&] {
    if (member == children_.size()) throw unexpected_text("the end of the tuple", rest);
    children_[member].read(rest, out.child(member), scratch);
    if (is_tuple) ++member;
  });
  if (is_tuple && member < children_.size()) throw unexpected_text("more members of the tuple", rest);
  out.end_row();
}

void JsonValueReader::read_object(std::string_view& rest, VectorBuilder& out, Buffer<char>& scratch) const {
  if (parser_.type().id() == TypeId::tuple) return read_named_tuple(rest, out, scratch);
  VectorBuilder& pairs = out.child();
  for_each_member(rest, scratch, [&](std::string_view key) {
    children_[0].children_[0].put(key, pairs.child(0));
    children_[0].children_[1].read(rest, pairs.child(1), scratch);
    pairs.end_row();
  });
  out.end_row();
}

void JsonValueReader::read_named_tuple(std::string_view& rest, VectorBuilder& out, Buffer<char>& scratch) const {
  const std::span<const std::string> names = parser_.type().member_names();
  if (names.empty()) throw unexpected_text("an array for a tuple without names", rest);
  for_each_member(rest, scratch, [&](std::string_view key) {
    const size_t member = std::ranges::find(names, key) - names.begin();
    if (member == names.size()) return void(take_json_value(rest));
    if (out.child(member).size() > out.size()) {
      throw Error(ErrorCode::incorrect_data, "The key {} is given twice", excerpt(key));
    }
    children_[member].read(rest, out.child(member), scratch);
  });
  for (size_t member = 0; member < names.size(); ++member) {
    if (out.child(member).size() == out.size()) out.child(member).push_default();
  }
  out.end_row();
}

}  // namespace stoa
