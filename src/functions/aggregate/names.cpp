#include "functions/aggregate/names.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "functions/aggregate/states.h"
#include "stoa/base/text.h"
#include "stoa/columns/value_text.h"
#include "stoa/functions/combinator_names.h"

namespace stoa {
namespace {

struct Nesting {
  std::string_view suffix;
  NestingBinder bind;
};

constexpr std::array<Nesting, 9> nestings{{{"Array", bind_over_arrays},
                                           {"Map", bind_over_maps},
                                           {"ForEach", bind_for_each},
                                           {"Resample", bind_resample},
                                           {"ArgMin", bind_at_lowest},
                                           {"ArgMax", bind_at_highest},
                                           {"SimpleState", bind_simple_state},
                                           {"State", bind_state},
                                           {"Merge", bind_merge}}};

/// A combinator that leaves the function as it is, and changes what it sees or gives.
struct Modifier {
  std::string_view suffix;
  void (*apply)(AggregateName&);
};

void add_condition(AggregateName& name) {
  ++name.conditions;
  name.fills_outside_condition = name.or_null || name.or_default;
}

constexpr std::array<Modifier, 4> modifiers{{{"If", add_condition},
                                             {"Distinct", [](AggregateName& name) { name.distinct = true; }},
                                             {"OrNull", [](AggregateName& name) { name.or_null = true; }},
                                             {"OrDefault", [](AggregateName& name) { name.or_default = true; }}}};

const AggregateDefinition* find_definition(std::string_view name) {
  const auto matches = [&](std::string_view other) { return equals_ignoring_case(name, other); };
  for (const AggregateDefinition& definition : aggregate_functions()) {
    if (matches(definition.name) || std::ranges::any_of(definition.aliases, matches)) return &definition;
  }
  return nullptr;
}

/// Takes a combinator off the end of `name`. False if there is none.
bool strip_combinator(std::string_view& name, AggregateName& parsed) {
  const auto strip = [&](std::string_view suffix) {
    const bool found = name.ends_with(suffix);
    if (found) name.remove_suffix(suffix.size());
    return found;
  };
  if (const auto* modifier = std::ranges::find_if(modifiers, strip, &Modifier::suffix); modifier != modifiers.end()) {
    modifier->apply(parsed);
    return true;
  }
  const auto* nesting = std::ranges::find_if(nestings, strip, &Nesting::suffix);
  if (nesting != nestings.end()) parsed.nesting = nesting->bind;
  return nesting != nestings.end();
}

/// Reads the literals that parameters are made of.
class LiteralReader {
 public:
  LiteralReader(std::string_view text, const BindContext& context) : text_(text), rest_(text), context_(context) {}

  /// Requires: the text starts after the opening bracket.
  std::vector<ExpressionPtr> read_all() {
    std::vector<ExpressionPtr> literals = list(')', 0);
    skip_spaces();
    if (!rest_.empty()) fail();
    return literals;
  }

 private:
  static constexpr size_t most_depth = 32;

  [[noreturn]] void fail() const {
    throw Error(ErrorCode::parameters_to_aggregate_functions_must_be_literals,
                "The parameters {} of an aggregate function are not a list of literals in brackets", excerpt(text_));
  }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool accept(char wanted) {
    skip_spaces();
    const bool found = rest_.starts_with(wanted);
    if (found) rest_.remove_prefix(1);
    return found;
  }

  std::vector<ExpressionPtr> list(char last, size_t depth) {
    if (depth > most_depth) fail();
    std::vector<ExpressionPtr> items;
    while (!accept(last)) {
      if (!items.empty() && !accept(',')) fail();
      items.push_back(literal(depth));
    }
    return items;
  }

  ExpressionPtr literal(size_t depth) {
    if (accept('[')) return make_call("array", list(']', depth + 1), context_);
    if (accept('(')) return make_call("tuple", list(')', depth + 1), context_);
    if (rest_.starts_with('\'')) return string();
    const std::string_view word = rest_.substr(0, rest_.find_first_of(" \t\r\n,)]"));
    rest_.remove_prefix(word.size());
    const auto is = [&](auto& number) {
      const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
      return error == std::errc() && end == word.end();
    };
    if (int64_t integer = 0; is(integer)) return make_constant(integer, TypeId::int64);
    if (uint64_t integer = 0; is(integer)) return make_constant(integer, TypeId::uint64);
    if (double number = 0; is(number)) return make_constant(number, TypeId::float64);
    if (word != "true" && word != "false") fail();
    return make_constant(word == "true", TypeId::boolean);
  }

  ExpressionPtr string() {
    const size_t length = quoted_length(rest_);
    Buffer<char> text;
    if (length == 0 || !unescape(rest_.substr(1, length - 2), '\'', text)) fail();
    rest_.remove_prefix(length);
    return make_constant(std::string(text.begin(), text.end()), TypeId::string);
  }

  std::string_view text_;
  std::string_view rest_;
  const BindContext& context_;
};

std::string literal_text(const Value& value, const Type& type) {
  if (type.id() != TypeId::array && type.id() != TypeId::tuple) {
    const std::string text = value_to_text(type, value, TextStyle::quoted);
    return type.is_float() && text.find_first_not_of("-0123456789") == std::string::npos ? text + "." : text;
  }
  const bool is_tuple = type.id() == TypeId::tuple;
  std::vector<std::string> items(value.list().size());
  for (size_t i = 0; i < items.size(); ++i) items[i] = literal_text(value.list()[i], type.children()[is_tuple ? i : 0]);
  return fmt::format("{}{}{}", is_tuple ? '(' : '[', fmt::join(items, ", "), is_tuple ? ')' : ']');
}

}  // namespace

std::vector<std::string_view> combinator_names() {
  std::vector<std::string_view> names;
  std::ranges::transform(modifiers, std::back_inserter(names), &Modifier::suffix);
  std::ranges::transform(nestings, std::back_inserter(names), &Nesting::suffix);
  return names;
}

std::optional<AggregateName> find_aggregate_name(std::string_view name) {
  constexpr size_t longest_name = 200;
  if (name.size() > longest_name) return std::nullopt;
  AggregateName parsed;
  std::string_view rest = name;
  while (parsed.nesting == nullptr && (parsed.definition = find_definition(rest)) == nullptr) {
    if (!strip_combinator(rest, parsed)) return std::nullopt;
  }
  const std::string suffixes(name.substr(rest.size()));
  if (parsed.nesting == nullptr) {
    parsed.canonical = parsed.definition->name + suffixes;
    return parsed;
  }
  const std::optional<AggregateName> nested = find_aggregate_name(rest);
  if (!nested) return std::nullopt;
  parsed.definition = nested->definition;
  parsed.nested = nested->canonical;
  parsed.canonical = parsed.nested + suffixes;
  if (parsed.nesting == bind_state || parsed.nesting == bind_merge) {
    // Only the state can tell whether there was a row.
    if (std::exchange(parsed.or_null, false)) parsed.nested += "OrNull";
    if (std::exchange(parsed.or_default, false)) parsed.nested += "OrDefault";
  }
  return parsed;
}

AggregateName parse_aggregate_name(std::string_view name) {
  std::optional<AggregateName> parsed = find_aggregate_name(name);
  if (!parsed) throw Error(ErrorCode::unknown_aggregate_function, "Unknown aggregate function `{}`", name);
  return std::move(*parsed);
}

bool is_aggregate_function(std::string_view name) { return find_aggregate_name(name).has_value(); }

ParameterizedName read_parameterized_name(std::string_view text, const BindContext& context) {
  const size_t bracket = text.find('(');
  std::string_view name = text.substr(0, bracket);
  while (name.starts_with(' ')) name.remove_prefix(1);
  while (name.ends_with(' ')) name.remove_suffix(1);
  if (bracket == std::string_view::npos) return {.name = std::string(name)};
  return {.name = std::string(name), .parameters = LiteralReader(text.substr(bracket + 1), context).read_all()};
}

std::string parameterized_name(std::string_view name, std::span<const ExpressionPtr> parameters) {
  std::string text = parse_aggregate_name(name).canonical;
  for (size_t i = 0; i < parameters.size(); ++i) {
    text += (i == 0 ? "(" : ", ") + literal_text(parameters[i]->value, parameters[i]->type);
  }
  return parameters.empty() ? text : text + ")";
}

}  // namespace stoa
