#include "formats/inference.h"

#include <array>
#include <map>
#include <ranges>
#include <unordered_set>

#include "formats/composite_parts.h"
#include "formats/json_scanner.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

void check_names_differ(const Schema& schema) {
  std::unordered_set<std::string_view> names;
  for (const Field& field : schema) {
    if (names.insert(field.name).second) continue;
    throw Error(ErrorCode::incorrect_data, "The header names the column {} twice", excerpt(field.name));
  }
}

bool is_object(const Type& guess) { return !guess.member_names().empty(); }

/// As widened, for guesses from JSON.
Type joined(const Type& a, const Type& b) {
  if (a.id() == TypeId::dynamic || b.id() == TypeId::dynamic) return TypeId::dynamic;
  if (a.id() == TypeId::boolean && b.is_number()) return b;
  if (b.id() == TypeId::boolean && a.is_number()) return a;
  if (a.id() == TypeId::array && b.id() == TypeId::array) return Type::array(joined(a.element(), b.element()));
  if (is_object(a) != is_object(b) && a.id() == b.id()) return TypeId::string;
  if (!is_object(a) || !is_object(b) || a == b) return widened(a, b, TypeId::string);
  std::map<std::string_view, Type> members;
  for (const Type* object : {&a, &b}) {
    for (const auto& [name, type] : std::views::zip(object->member_names(), object->children())) {
      members[name] = joined(members[name], type);
    }
  }
  return tuple_of(members |
                  std::views::transform([](auto& member) { return Field{std::string(member.first), member.second}; }) |
                  std::ranges::to<Schema>());
}

/// Whether two elements of an array are of one kind.
bool agree(const Type& a, const Type& b) {
  const auto is_text = [](const Type& type) { return type.is_string() || type.is_date() || type.is_datetime(); };
  if (a.id() == TypeId::nothing || b.id() == TypeId::nothing) return true;
  if (a.id() == TypeId::array && b.id() == TypeId::array) return agree(a.element(), b.element());
  return (a.is_number() && b.is_number()) || (is_text(a) && is_text(b)) || (is_object(a) && is_object(b)) || a == b;
}

Type guess_json_array(std::string_view& rest, const JsonRules& rules, size_t depth) {
  std::vector<Type> elements;
  Type common;
  bool all_agree = true;
  bool all_quoted = true;
  for_each_item(rest, ']', [&] {
    all_quoted &= rest.starts_with('"');
    const Type element = guess_json(rest, rules, depth + 1);
    all_agree &= agree(common, element);
    common = joined(common, element);
    if (!rules.infers_arrays_of_dynamic) elements.push_back(element);
  });
  if (all_agree || all_quoted) return Type::array(common);
  if (rules.infers_arrays_of_dynamic) return Type::array(TypeId::dynamic);
  const bool all_scalars = std::ranges::all_of(elements, [](const Type& type) { return is_scalar(type.physical()); });
  return all_scalars && rules.numbers_as_strings ? Type::array(common) : Type::tuple(std::move(elements));
}

Type guess_json_object(std::string_view& rest, const JsonRules& rules, size_t depth) {
  Buffer<char> scratch;
  SchemaGuess members;
  for_each_member(rest, scratch, [&](std::string_view key) { members.add(key, guess_json(rest, rules, depth + 1)); });
  Schema sorted = members.guesses();
  if (!rules.infers_named_tuples) {
    const Type value = std::ranges::fold_left(sorted | std::views::transform(&Field::type), Type(), joined);
    return rules.objects_as_strings ? TypeId::string : Type::map(TypeId::string, value);
  }
  std::ranges::sort(sorted, {}, &Field::name);
  return sorted.empty() ? Type() : tuple_of(sorted);
}

Type number_or_string(std::string_view text) {
  const Type guess = guess_bare(text);
  return guess.id() == TypeId::boolean ? TypeId::string : guess;
}

bool holds_float(const Type& type) { return type.is_float() || std::ranges::any_of(type.children(), holds_float); }

/// Whether a number in `text`, outside quotes, has an exponent.
bool has_exponent(std::string_view text) {
  for (size_t at = 1; at < text.size(); ++at) {
    if (text[at] == '\'') at += std::max<size_t>(quoted_length(text.substr(at)), 1) - 1;
    if ((text[at] | 32) == 'e' && std::string_view("0123456789.").contains(text[at - 1])) return true;
  }
  return false;
}

/// Whether a time is whole to the second, or a date alone, and has no zone.
bool is_basic_time(std::string_view text) {
  constexpr size_t date_size = 10;
  constexpr size_t time_size = 19;
  return text.size() == date_size || (text.size() >= time_size && text[time_size - 3] == ':' &&
                                      text.find_first_not_of(".0123456789", time_size - 2) == std::string_view::npos);
}

std::vector<std::string> listed_names(std::string_view list) {
  std::vector<std::string> names;
  for (const auto name : std::views::split(list, ',')) names.emplace_back(trimmed(std::string_view(name)));
  return names;
}

void apply_hints(std::string_view hints, Schema& schema) {
  if (trimmed(hints).empty()) return;
  const Type columns = Type::parse(fmt::format("Tuple({})", hints));
  if (!is_object(columns)) {
    throw Error(ErrorCode::bad_arguments, "schema_inference_hints must list names with types, as 'a UInt8, b String'");
  }
  for (const auto& [name, type] : std::views::zip(columns.member_names(), columns.children())) {
    if (const auto field = std::ranges::find(schema, name, &Field::name); field != schema.end()) field->type = type;
  }
}

}  // namespace

JsonRules::JsonRules(const Settings& settings)
    : numbers_as_strings(settings.flag("input_format_json_read_numbers_as_strings")),
      bools_as_strings(settings.flag("input_format_json_read_bools_as_strings")),
      arrays_as_strings(settings.flag("input_format_json_read_arrays_as_strings")),
      objects_as_strings(settings.flag("input_format_json_read_objects_as_strings")),
      empty_as_default(settings.flag("input_format_json_empty_as_default")),
      infers_numbers_from_strings(settings.flag("input_format_json_try_infer_numbers_from_strings")),
      infers_named_tuples(settings.flag("input_format_json_try_infer_named_tuples_from_objects")),
      infers_arrays_of_dynamic(
          settings.flag("input_format_json_infer_array_of_dynamic_from_array_of_different_types")) {}

bool JsonRules::reads_as_string(char first) const {
  if (first == '[' || first == '{') return first == '[' ? arrays_as_strings : objects_as_strings;
  return first == 't' || first == 'f' ? bools_as_strings : numbers_as_strings;
}

Type guess_json(std::string_view& rest, const JsonRules& rules, size_t depth) {
  check_guess_depth(depth);
  if (take(rest, '[')) return guess_json_array(rest, rules, depth);
  if (take(rest, '{')) return guess_json_object(rest, rules, depth);
  if (rest.starts_with('"')) {
    Buffer<char> scratch;
    const std::string_view text = take_json_string(rest, scratch);
    return rules.infers_numbers_from_strings ? number_or_string(text) : guess_string(text);
  }
  const std::string_view word = take_json_value(rest);
  return word == "null" ? Type() : guess_bare(word);
}

Inference::Inference(const Settings& settings)
    : settings_(&settings),
      json_(settings),
      infers_exponents_(settings.flag("input_format_try_infer_exponent_floats")),
      infers_quoted_numbers_(settings.flag("input_format_csv_try_infer_numbers_from_strings")) {}

Type Inference::checked(const Type& guess, std::string_view text) const {
  if (!infers_exponents_ && holds_float(guess) && has_exponent(text)) return TypeId::string;
  const bool is_unread = guess.is_datetime() && settings_->date_time_input_format == "basic" && !is_basic_time(text);
  return is_unread ? TypeId::string : guess;
}

Type Inference::of_bare(std::string_view text) const { return checked(guess_bare(text), text); }

Type Inference::of_quoted(std::string_view text) const {
  return checked(infers_quoted_numbers_ ? number_or_string(text) : guess_string(text), text);
}

Type Inference::of_literal(std::string_view text) const {
  try {
    std::string_view rest = text;
    const Type guess = guess_literal(rest);
    if (!rest.empty()) return TypeId::string;
    return checked(guess, text.starts_with('\'') ? text.substr(1, text.size() - 2) : text);
  } catch (const Error& error) {
    if (is_outside_data(error)) throw;
    return TypeId::string;
  }
}

size_t Inference::position_of(std::string_view name) {
  const auto [entry, is_new] = positions_.emplace(name, fields_.size());
  if (is_new) fields_.push_back({.name = std::string(name)});
  return entry->second;
}

Type& Inference::note(size_t position, const Type& guess, std::string_view text) {
  while (fields_.size() <= position) fields_.push_back({.name = fmt::format("c{}", fields_.size() + 1)});
  has_nulls_.resize(fields_.size());
  if (guess.id() == TypeId::nothing ||
      (!is_scalar(guess.physical()) && (text.contains("null") || text.contains("NULL")))) {
    has_nulls_[position] = true;
  }
  return fields_[position].type;
}

void Inference::add(size_t position, const Type& guess, std::string_view text) {
  Type& type = note(position, guess, text);
  type = widened(type, guess, TypeId::string);
}

void Inference::add_json(size_t position, std::string_view& rest) {
  std::string_view text = rest;
  const Type guess = guess_json(rest, json_);
  text.remove_suffix(rest.size());
  Type& type = note(position, guess, text);
  type = joined(type, guess.is_datetime() ? checked(guess, text.substr(1, text.size() - 2)) : guess);
}

Type Inference::allowed(const Type& guess) const {
  if (guess.id() == TypeId::map) return Type::map(parts_of(guess)[0], allowed(parts_of(guess)[1]));
  if (!is_scalar(guess.physical())) return with_parts(guess, [&](const Type& part) { return allowed(part); });
  if (guess.is_integer() && guess.id() != TypeId::boolean && !settings_->flag("input_format_try_infer_integers")) {
    return TypeId::float64;
  }
  if (!guess.is_datetime() && (!guess.is_date() || settings_->flag("input_format_try_infer_dates"))) return guess;
  if (!settings_->flag("input_format_try_infer_datetimes")) return TypeId::string;
  const bool is_precise =
      guess.id() == TypeId::datetime64 || settings_->flag("input_format_try_infer_datetimes_only_datetime64");
  return is_precise ? Type::datetime64(9, nullptr) : TypeId::datetime;
}

Schema Inference::finish(std::span<const std::string> names) const {
  const std::vector<std::string> listed = listed_names(settings_->text("column_names_for_schema_inference"));
  if (names.empty() && positions_.empty() && !listed.empty()) {
    if (listed.size() != fields_.size()) {
      throw Error(ErrorCode::incorrect_data, "column_names_for_schema_inference has {} names for {} columns",
                  listed.size(), fields_.size());
    }
    names = listed;
  }
  const std::string_view mode = settings_->text("schema_inference_make_columns_nullable");
  const bool where_seen = mode == "2" || equals_ignoring_case(mode, "auto");
  const bool everywhere = !where_seen && (mode == "3" || settings_->flag("schema_inference_make_columns_nullable"));
  Schema schema = fields_;
  schema.resize(std::max(schema.size(), names.size()));
  for (size_t i = 0; i < schema.size(); ++i) {
    schema[i].type =
        settled(allowed(schema[i].type), everywhere || (where_seen && i < has_nulls_.size() && has_nulls_[i]));
    if (i < names.size()) schema[i].name = names[i];
  }
  apply_hints(settings_->text("schema_inference_hints"), schema);
  return schema;
}

bool is_outside_data(const Error& error) {
  using enum ErrorCode;
  constexpr std::array codes = {memory_limit_exceeded, query_was_cancelled, timeout_exceeded, socket_timeout,
                                network_error};
  return std::ranges::contains(codes, error.code());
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
    if (is_outside_data(error)) throw;
    cause = error.what();
  }
  throw Error(ErrorCode::cannot_extract_table_structure, "Cannot infer the columns of the {}: {}", input, cause)
      .with_hint("The structure can be given explicitly.");
}

}  // namespace stoa
