#include "stoa/columns/type_guess.h"

#include "stoa/base/text.h"
#include "stoa/columns/scan.h"

namespace stoa {
namespace {

constexpr size_t max_guess_depth = 64;

bool reads_as(const Type& type, std::string_view text) {
  static const TextOptions options{.time_input = TimeInput::basic};
  return TextParser(type, options).check(text) == ParseStatus::ok;
}

Type widened_tuple(const Type& a, const Type& b, TypeId mixed) {
  if (!a.member_names().empty()) {
    SchemaGuess members(mixed);
    for (const Type* type : {&a, &b}) {
      for (size_t i = 0; i < type->member_names().size(); ++i) {
        members.add(type->member_names()[i], type->children()[i]);
      }
    }
    return tuple_of(members.guesses());
  }
  if (a.children().size() != b.children().size()) return mixed;
  std::vector<Type> members;
  std::ranges::transform(a.children(), b.children(), std::back_inserter(members),
                         [&](const Type& x, const Type& y) { return widened(x, y, mixed); });
  return Type::tuple(std::move(members));
}

}  // namespace

void check_guess_depth(size_t depth) {
  if (depth > max_guess_depth) {
    throw Error(ErrorCode::too_deep_recursion, "A value is nested deeper than the limit of {}", max_guess_depth);
  }
}

Type tuple_of(const Schema& members) {
  std::vector<Type> types;
  std::vector<std::string> names;
  for (const Field& member : members) {
    types.push_back(member.type);
    names.push_back(member.name);
  }
  return Type::tuple(std::move(types), std::move(names));
}

Type widened(const Type& a, const Type& b, TypeId mixed) {
  if (a.id() > b.id()) return widened(b, a, mixed);
  if (a.id() == TypeId::nothing || a == b) return b;
  if (a.id() == TypeId::uint64 && b.id() == TypeId::int64) return a;
  if (a.is_number() && b.is_number() && a.id() != TypeId::boolean) return b;
  if ((a.is_date() || a.is_datetime()) && b.is_datetime()) return b;
  if ((a.is_date() || a.is_datetime()) && b.is_string()) return b;
  if (a.id() != b.id()) return mixed;
  if (a.id() == TypeId::array) return Type::array(widened(a.element(), b.element(), mixed));
  if (a.id() == TypeId::tuple) return widened_tuple(a, b, mixed);
  const Type pair = widened_tuple(a.element(), b.element(), mixed);
  return Type::map(pair.children()[0], pair.children()[1]);
}

Type settled(const Type& guess, bool nullable) {
  if (is_scalar(guess.physical())) {
    return (guess.id() == TypeId::nothing ? Type(TypeId::string) : guess).with_nullable(nullable);
  }
  if (guess.id() == TypeId::array) return Type::array(settled(guess.element(), nullable));
  if (guess.id() == TypeId::map) {
    return Type::map(settled(guess.element().children()[0], false), settled(guess.element().children()[1], nullable));
  }
  std::vector<Type> members;
  std::ranges::transform(guess.children(), std::back_inserter(members),
                         [&](const Type& member) { return settled(member, nullable); });
  return Type::tuple(std::move(members), {guess.member_names().begin(), guess.member_names().end()});
}

Type guess_bare(std::string_view text) {
  if (text == "true" || text == "false") return TypeId::boolean;
  const bool leading_zero = text.size() > 1 && text[0] == '0' && text[1] != '.';  // A code, not a quantity.
  for (const TypeId id : {TypeId::int64, TypeId::uint64, TypeId::float64}) {
    if (!leading_zero && reads_as(id, text)) return id;
  }
  return guess_string(text);
}

Type guess_string(std::string_view text) {
  if (text.size() < 10 || text[4] != text[7] || (text[4] != '-' && text[4] != '/')) return TypeId::string;
  if (text.size() == 10 && reads_as(TypeId::date, text)) return TypeId::date;
  if (!text.contains('.') && reads_as(TypeId::datetime, text)) return TypeId::datetime;
  const Type precise = Type::datetime64(9, nullptr);
  return reads_as(precise, text) ? precise : TypeId::string;
}

Type guess_literal(std::string_view& rest, TypeId mixed, size_t depth) {
  check_guess_depth(depth);
  const auto inner = [&] { return guess_literal(rest, mixed, depth + 1); };
  Type element;
  if (take(rest, '[')) {
    for_each_item(rest, ']', [&] { element = widened(element, inner(), mixed); });
    return Type::array(element);
  }
  if (take(rest, '(')) {
    std::vector<Type> members;
    for_each_item(rest, ')', [&] { members.push_back(inner()); });
    return Type::tuple(std::move(members));
  }
  if (take(rest, '{')) {
    Type key;
    for_each_item(rest, '}', [&] {
      key = widened(key, inner(), TypeId::string);
      expect(rest, ':');
      element = widened(element, inner(), mixed);
    });
    return Type::map(key.id() == TypeId::nothing ? TypeId::string : key, element);
  }
  const std::string_view text = take_prefix(rest, rest.starts_with('\'') ? quoted_length(rest) : word_length(rest));
  if (text.starts_with('\'')) return guess_string(text.substr(1, text.size() - 2));
  if (equals_ignoring_case(text, "null")) return {};
  Type type = guess_bare(text);
  if (!type.is_number()) throw unexpected_text("a literal", text.empty() ? rest : text);
  return type;
}

void SchemaGuess::add(std::string_view name, const Type& type) {
  const auto [entry, is_new] = positions_.emplace(name, fields_.size());
  if (is_new) fields_.push_back({.name = std::string(name)});
  add(entry->second, type);
}

void SchemaGuess::add(size_t position, const Type& type) {
  while (fields_.size() <= position) fields_.push_back({.name = fmt::format("c{}", fields_.size() + 1)});
  fields_[position].type = widened(fields_[position].type, type, mixed_);
}

}  // namespace stoa
