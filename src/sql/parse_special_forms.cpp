// Expressions that the SQL standard spells with keywords. Each becomes an ordinary call.

#include "sql/grammar.h"
#include "stoa/base/text.h"

namespace stoa::sql {
namespace {

using Kind = Token::Kind;

struct TimeUnit {
  std::string_view name;
  std::string_view extractor;
  std::array<std::string_view, 2> abbreviations;
};

constexpr auto time_units = std::to_array<TimeUnit>({
    {"Nanosecond", "toNanosecond", {"NS"}},
    {"Microsecond", "toMicrosecond", {"MCS"}},
    {"Millisecond", "toMillisecond", {"MS"}},
    {"Second", "toSecond", {"SS", "S"}},
    {"Minute", "toMinute", {"MI", "N"}},
    {"Hour", "toHour", {"HH", "H"}},
    {"Day", "toDayOfMonth", {"DD", "D"}},
    {"Week", "toISOWeek", {"WK", "WW"}},
    {"Month", "toMonth", {"MM", "M"}},
    {"Quarter", "toQuarter", {"QQ", "Q"}},
    {"Year", "toYear", {"YYYY", "YY"}},
});

constexpr auto other_extractors = std::to_array<Keyword<std::string_view>>({
    {"EPOCH", "toUnixTimestamp"},
    {"DOY", "toDayOfYear"},
    {"DOW", "toDayOfWeek"},
    {"ISODOW", "toDayOfWeek"},
    {"ISOYEAR", "toISOYear"},
});

const TimeUnit* find_time_unit(std::string_view word) {
  constexpr std::string_view odbc_prefix = "SQL_TSI_";
  if (equals_ignoring_case(word.substr(0, odbc_prefix.size()), odbc_prefix)) word.remove_prefix(odbc_prefix.size());
  if (word.empty()) return nullptr;
  const std::string_view singular = word.ends_with('s') || word.ends_with('S') ? word.substr(0, word.size() - 1) : word;
  const auto* found = std::ranges::find_if(time_units, [&](const TimeUnit& unit) {
    return equals_ignoring_case(singular, unit.name) || equals_ignoring_case(word, unit.abbreviations[0]) ||
           equals_ignoring_case(word, unit.abbreviations[1]);
  });
  return found == time_units.end() ? nullptr : found;
}

ExprPtr make_interval(TokenStream& in, const TimeUnit& unit, ExprPtr count, size_t start) {
  return in.make_call("toInterval" + std::string(unit.name), {std::move(count)}, start);
}

/// INTERVAL '1 day 2 hours'. Several parts make a tuple.
ExprPtr parse_interval_text(TokenStream& in, size_t start) {
  const size_t offset = in.offset();
  const std::string text = in.take_string();
  constexpr std::string_view problem = "an interval is pairs of a number and a unit, such as '2 days 3 hours'";
  ExprList parts;
  for (Token token = next_token(text, {}); parts.empty() || token.kind != Kind::end; token = next_token(text, token)) {
    std::string count = token.is("-") ? "-" : "";
    if (token.is_any({"-", "+"})) token = next_token(text, token);
    if (token.kind != Kind::number) in.fail_at(offset, problem);
    count += token.text;
    token = next_token(text, token);
    const TimeUnit* unit = find_time_unit(token.text);
    if (unit == nullptr) in.fail_at(offset, problem);
    TokenStream number(count, 0, {});
    parts.push_back(make_interval(in, *unit, in.make(accept_literal(number).value_or(Literal{}), offset), start));
  }
  return parts.size() == 1 ? parts[0] : in.make_operator("tuple", std::move(parts), start);
}

/// `interval` is also a common name for a column: it is the keyword if a unit ends what comes after it.
bool at_interval(const TokenStream& in) {
  constexpr int max_lookahead = 256;
  Token token = in.peek();
  if (token.kind == Kind::string || token.kind == Kind::number || token.is("CASE")) return true;
  if (!starts_operand(in, token) || token.is("*")) return false;
  int depth = 0;
  for (int i = 0; i < max_lookahead; ++i) {
    if (token.is_any({"(", "["})) ++depth;
    if (token.is_any({")", "]"})) --depth;
    if (depth < 0 || token.kind == Kind::end) return false;
    if (depth == 0 && (token.is_any({",", ";"}) || (i > 0 && is_reserved(token)))) return false;
    const bool ends_operand = token.kind != Kind::symbol || token.is_any({")", "]", "}"});
    token = in.after(token);
    if (depth == 0 && ends_operand && find_time_unit(token.text) != nullptr) return true;
  }
  return true;
}

ExprPtr parse_interval(TokenStream& in) {
  if (!at_interval(in)) return nullptr;
  const size_t start = in.take().offset;
  if (in.token().kind == Kind::string) {
    const bool has_own_unit = token_value(in.token()).find(' ') != std::string::npos;
    const Token unit = in.peek(in.peek().is("AS") ? 3 : 1);
    if (has_own_unit || find_time_unit(unit.text) == nullptr) return parse_interval_text(in, start);
  }
  ExprPtr count = parse_aliased(in);
  const TimeUnit* unit = find_time_unit(in.token().text);
  if (unit == nullptr) in.fail("a unit of time such as SECOND, HOUR or DAY");
  in.take();
  return make_interval(in, *unit, std::move(count), start);
}

ExprPtr parse_case(TokenStream& in) {
  if (const Token next = in.peek(); !starts_operand(in, next) || next.is("*")) return nullptr;
  const size_t start = in.take().offset;
  ExprList arguments;
  const bool has_subject = !in.at("WHEN");
  if (has_subject) arguments.push_back(parse_aliased(in));
  in.expect("WHEN");
  for (bool more = true; more; more = in.accept("WHEN")) {
    arguments.push_back(parse_aliased(in));
    in.expect("THEN");
    arguments.push_back(parse_aliased(in));
  }
  arguments.push_back(in.accept("ELSE") ? parse_aliased(in) : in.make(Literal{}, in.offset()));
  in.expect("END");
  return in.make_call(has_subject ? "caseWithExpression" : "multiIf", std::move(arguments), start);
}

ExprPtr parse_typed_literal(TokenStream& in) {
  if (in.peek().kind != Kind::string) return nullptr;
  const Token keyword = in.take();
  ExprPtr text = in.make_literal(Literal::Kind::string, in.take_string(), keyword.end());
  return in.make_call(keyword.is("DATE") ? "toDate" : "toDateTime", {std::move(text)}, keyword.offset);
}

/// In these forms an alias needs no AS.
ExprPtr parse_argument(TokenStream& in) { return accept_alias(in, parse_expr(in)); }

/// Takes the name and the opening parenthesis, and returns where they began.
size_t open_call(TokenStream& in) {
  const size_t start = in.take().offset;
  in.take();
  return start;
}

ExprPtr close_call(TokenStream& in, std::string_view name, ExprList arguments, size_t start) {
  while (in.accept(",")) arguments.push_back(parse_argument(in));
  in.expect(")");
  return in.make_call(name, std::move(arguments), start);
}

ExprPtr parse_cast(TokenStream& in) {
  const size_t start = open_call(in);
  ExprList arguments{parse_expr(in)};
  if (!in.at("AS") || in.peek(2).is_any({"AS", ","})) arguments[0] = accept_alias(in, arguments[0]);
  if (in.accept("AS")) {
    const size_t offset = in.offset();
    arguments.push_back(in.make_literal(Literal::Kind::string, parse_type(in), offset));
  } else {
    in.expect(",");
    arguments.push_back(parse_argument(in));
  }
  in.expect(")");
  return in.make_call("CAST", std::move(arguments), start);
}

ExprPtr parse_extract(TokenStream& in) {
  if (in.peek(2).is(")")) return nullptr;
  const size_t start = open_call(in);
  if (in.token().kind != Kind::word || !in.peek().is("FROM")) {
    return close_call(in, "extract", {parse_argument(in)}, start);
  }
  const bool sunday_is_zero = in.at("DOW");
  const TimeUnit* unit = find_time_unit(in.token().text);
  if (unit != nullptr) in.take();
  const auto function = unit != nullptr ? unit->extractor : in.accept_one_of(other_extractors);
  if (!function) in.fail("a unit of time");
  in.expect("FROM");
  ExprList arguments{parse_argument(in)};
  if (sunday_is_zero) arguments.push_back(in.make_literal(Literal::Kind::integer, "2", start));
  in.expect(")");
  return in.make_call(*function, std::move(arguments), start);
}

ExprPtr parse_trim(TokenStream& in) {
  constexpr auto names = std::to_array<Keyword<std::string_view>>({{"LTRIM", "trimLeft"}, {"RTRIM", "trimRight"}});
  constexpr auto sides = std::to_array<Keyword<std::string_view>>(
      {{"BOTH", "trimBoth"}, {"LEADING", "trimLeft"}, {"TRAILING", "trimRight"}});
  const size_t start = in.offset();
  std::optional<std::string_view> function = in.accept_one_of(names);
  if (!function) in.take();
  in.take();
  if (!function && !in.peek().is_any({")", ","})) function = in.accept_one_of(sides);
  ExprList arguments;
  if (!in.at("FROM")) arguments.push_back(parse_argument(in));
  if (in.accept("FROM")) arguments.insert(arguments.begin(), parse_argument(in));
  return close_call(in, function.value_or("trimBoth"), std::move(arguments), start);
}

/// SUBSTRING(s FROM a FOR b) and OVERLAY(s PLACING r FROM a FOR b).
ExprPtr parse_slice(TokenStream& in) {
  if (in.peek(2).is(")")) return nullptr;
  const std::string_view written = in.token().text;
  const std::string_view name = in.at("SUBSTRING") ? "substring" : written;
  const size_t start = open_call(in);
  ExprList arguments{parse_argument(in)};
  for (const std::string_view keyword : {"PLACING", "FROM", "FOR"}) {
    if (in.skip(keyword) || in.accept(",")) arguments.push_back(parse_argument(in));
  }
  return close_call(in, name, std::move(arguments), start);
}

/// POSITION(needle IN haystack) is first read as the operator IN.
ExprPtr parse_position(TokenStream& in) {
  if (in.peek(2).is(")")) return nullptr;
  const size_t start = open_call(in);
  ExprList arguments = parse_list(in, parse_argument);
  if (const Function* call = arguments.size() == 1 ? arguments[0]->as_call("in") : nullptr; call && call->is_operator) {
    arguments = ExprList{call->arguments[1], call->arguments[0]};
  }
  return close_call(in, "position", std::move(arguments), start);
}

const TimeUnit* unit_named_by(const Expr& expr) {
  if (const auto* name = expr.as<Identifier>()) {
    return name->parts.size() == 1 ? find_time_unit(name->parts[0]) : nullptr;
  }
  const auto* literal = expr.as<Literal>();
  return literal != nullptr ? find_time_unit(literal->text) : nullptr;
}

ExprPtr parse_date_difference(TokenStream& in) {
  const size_t start = open_call(in);
  ExprPtr first = parse_argument(in);
  const TimeUnit* unit = first->as<Identifier>() != nullptr ? unit_named_by(*first) : nullptr;
  if (unit != nullptr) first = in.make_literal(Literal::Kind::string, to_lower(unit->name), first->offset);
  return close_call(in, "dateDiff", {std::move(first)}, start);
}

/// dateAdd(unit, count, date) or dateAdd(date, interval), and the same for dateSub.
ExprPtr parse_date_shift(TokenStream& in) {
  const bool adds = to_upper(in.token().text).ends_with("ADD");
  const size_t start = open_call(in);
  ExprList arguments = parse_list(in, parse_argument);
  if (arguments.size() == 3) {
    const TimeUnit* unit = unit_named_by(*arguments[0]);
    if (unit == nullptr) in.fail_at(arguments[0]->offset, "expected a unit of time");
    arguments = ExprList{arguments[2], make_interval(in, *unit, arguments[1], start)};
  }
  return close_call(in, adds ? "plus" : "minus", std::move(arguments), start);
}

struct SpecialForm {
  std::string_view opening;
  ExprPtr (*parse)(TokenStream&);
};

constexpr auto special_forms = std::to_array<SpecialForm>({
    {"CASE", parse_case},
    {"INTERVAL", parse_interval},
    {"DATE", parse_typed_literal},
    {"TIMESTAMP", parse_typed_literal},
    {"CAST (", parse_cast},
    {"EXTRACT (", parse_extract},
    {"TRIM (", parse_trim},
    {"LTRIM (", parse_trim},
    {"RTRIM (", parse_trim},
    {"SUBSTRING (", parse_slice},
    {"OVERLAY (", parse_slice},
    {"OVERLAYUTF8 (", parse_slice},
    {"POSITION (", parse_position},
    {"DATEDIFF (", parse_date_difference},
    {"DATE_DIFF (", parse_date_difference},
    {"TIMESTAMPDIFF (", parse_date_difference},
    {"TIMESTAMP_DIFF (", parse_date_difference},
    {"DATEADD (", parse_date_shift},
    {"DATE_ADD (", parse_date_shift},
    {"TIMESTAMPADD (", parse_date_shift},
    {"TIMESTAMP_ADD (", parse_date_shift},
    {"DATESUB (", parse_date_shift},
    {"DATE_SUB (", parse_date_shift},
    {"TIMESTAMPSUB (", parse_date_shift},
    {"TIMESTAMP_SUB (", parse_date_shift},
});

}  // namespace

ExprPtr accept_special_form(TokenStream& in) {
  for (const SpecialForm& form : special_forms) {
    if (in.at(form.opening)) return form.parse(in);
  }
  return nullptr;
}

}  // namespace stoa::sql
