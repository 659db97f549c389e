#include "stoa/functions/expression.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "functions/call.h"
#include "stoa/base/text.h"
#include "stoa/columns/hash.h"
#include "stoa/columns/packed.h"
#include "stoa/columns/value_text.h"

namespace stoa {
namespace {

using Kind = Expression::Kind;

/// Twice the parser's default, as binding may put a conversion between any two levels.
constexpr uint32_t max_depth = 2000;
constexpr uint32_t max_size = 500'000;

/// Calls `visit(element, type)` for what an array, tuple or map holds.
template <typename Visit>
void for_each_part(const Value& value, const Type& type, const Visit& visit) {
  for (size_t i = 0; i < value.list().size(); ++i) {
    visit(value.list()[i], type.children()[type.id() == TypeId::tuple ? i : 0]);
  }
}

/// Unlike Value's own equality, it tells 0 from -0.
uint64_t hash_value(const Value& value, const Type& type) {
  if (value.is_null()) return 0;
  if (type.is_bytes()) return hash_bytes(value.text());
  if (type.is_float()) return hash_word(std::bit_cast<uint64_t>(value.as<double>()));
  if (is_number(type.physical())) return hash_word(value.as<uint64_t>(), hash_word(value.as<UInt128>() >> 64));
  uint64_t hash = 1;
  for_each_part(value, type, [&](const Value& part, const Type& of) { hash = hash_word(hash_value(part, of), hash); });
  return hash;
}

using SeenPairs = std::set<std::pair<const Expression*, const Expression*>>;

bool same(const Expression& a, const Expression& b, SeenPairs& seen) {
  if (&a == &b) return true;
  if (a.hash != b.hash || a.kind != b.kind || a.type != b.type) return false;
  if (a.kind == Kind::column) return a.column == b.column;
  if (a.kind == Kind::constant) return a.value == b.value;
  // A pair that differed would have ended the walk.
  if (!seen.emplace(&a, &b).second) return true;
  return a.name == b.name && a.zone == b.zone &&
         std::ranges::equal(a.arguments, b.arguments,
                            [&](const ExpressionPtr& x, const ExpressionPtr& y) { return same(*x, *y, seen); });
}

void collect_columns(const Expression& expression, std::unordered_set<const Expression*>& seen,
                     std::set<size_t>& columns) {
  if (expression.kind == Kind::column) columns.insert(expression.column);
  if (expression.kind != Kind::call || !seen.insert(&expression).second) return;
  for (const ExpressionPtr& argument : expression.arguments) collect_columns(*argument, seen, columns);
}

ExpressionPtr rewrite_once(const ExpressionPtr& expression,
                           const std::function<ExpressionPtr(const ExpressionPtr&)>& replace,
                           std::unordered_map<const Expression*, ExpressionPtr>& done) {
  if (const auto found = done.find(expression.get()); found != done.end()) return found->second;
  ExpressionPtr result = replace(expression);
  if (!result) {
    std::vector<ExpressionPtr> arguments = expression->arguments;
    for (ExpressionPtr& argument : arguments) argument = rewrite_once(argument, replace, done);
    result = expression;
    if (arguments != expression->arguments) {
      Expression copy = *expression;
      copy.arguments = std::move(arguments);
      result = seal_call(std::move(copy));
    }
  }
  return done[expression.get()] = result;
}

std::string constant_text(const Value& value, const Type& type) {
  if (value.is_null()) return "NULL";
  if (is_packed(type)) return value_to_text(type, value, TextStyle::quoted);
  if (type.is_bytes()) return stoa::quoted_text(value.text());
  if (type.is_float()) return fmt::to_string(value.as<double>());
  if (type.physical() == Physical::u128) return fmt::to_string(value.as<UInt128>());
  if (is_number(type.physical())) {
    return fmt::to_string(value.as<Int128>()) + (type.scale() > 0 ? fmt::format("e-{}", type.scale()) : "");
  }
  std::vector<std::string> parts;
  for_each_part(value, type, [&](const Value& part, const Type& of) { parts.push_back(constant_text(part, of)); });
  const bool is_tuple = type.id() == TypeId::tuple;
  return fmt::format("{}{}{}", is_tuple ? '(' : '[', fmt::join(parts, ", "), is_tuple ? ')' : ']');
}

}  // namespace

ExpressionPtr make_column(size_t column, Type type, std::string name) {
  return std::make_shared<Expression>(Expression{.kind = Kind::column,
                                                 .type = std::move(type),
                                                 .column = column,
                                                 .name = std::move(name),
                                                 .hash = hash_word(column, 1)});
}

ExpressionPtr make_constant(Value value, Type type) {
  const uint64_t hash = hash_word(hash_value(value, type), static_cast<uint64_t>(type.id()) << 32);
  return std::make_shared<Expression>(Expression{.type = std::move(type), .value = std::move(value), .hash = hash});
}

ExpressionPtr seal_call(Expression call) {
  call.hash = hash_word(static_cast<uint64_t>(call.type.id()), hash_bytes(call.name));
  call.can_fail = call.function->can_fail();
  call.is_deterministic = call.function->is_deterministic();
  call.depth = 1;
  call.size = 1;
  for (const ExpressionPtr& argument : call.arguments) {
    call.hash = hash_word(argument->hash, call.hash);
    call.can_fail |= argument->can_fail;
    call.is_deterministic &= argument->is_deterministic;
    call.depth = std::max(call.depth, argument->depth + 1);
    call.size += argument->size;
    if (call.size > max_size) {
      throw Error(ErrorCode::too_big_ast, "An expression is too big with its aliases expanded. Maximum: {} elements",
                  max_size);
    }
  }
  if (call.depth > max_depth) throw Error(ErrorCode::too_deep_ast, "An expression is too deep. Maximum: {}", max_depth);
  return std::make_shared<Expression>(std::move(call));
}

bool same_expression(const Expression& a, const Expression& b) {
  SeenPairs seen;
  return same(a, b, seen);
}

std::vector<size_t> used_columns(const Expression& expression) {
  std::unordered_set<const Expression*> seen;
  std::set<size_t> columns;
  collect_columns(expression, seen, columns);
  return {columns.begin(), columns.end()};
}

ExpressionPtr rewrite(const ExpressionPtr& expression,
                      const std::function<ExpressionPtr(const ExpressionPtr&)>& replace) {
  std::unordered_map<const Expression*, ExpressionPtr> done;
  return rewrite_once(expression, replace, done);
}

const ExpressionPtr* only_variable_argument(const Expression& call) {
  const ExpressionPtr* found = nullptr;
  for (const ExpressionPtr& argument : call.arguments) {
    if (argument->kind == Kind::constant) continue;
    if (found != nullptr) return nullptr;
    found = &argument;
  }
  return found;
}

std::string to_string(const Expression& expression) {
  if (expression.kind == Kind::constant) return constant_text(expression.value, expression.type);
  if (expression.kind == Kind::column) {
    return expression.name.empty() ? fmt::format("#{}", expression.column) : expression.name;
  }
  std::vector<std::string> arguments;
  arguments.reserve(expression.arguments.size());
  for (const ExpressionPtr& argument : expression.arguments) arguments.push_back(to_string(*argument));
  return fmt::format("{}({})", expression.name, fmt::join(arguments, ", "));
}

}  // namespace stoa
