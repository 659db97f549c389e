#include "sql/writer.h"
#include "stoa/base/text.h"

namespace stoa::sql {
namespace {

/// An operand is put in parentheses if it has an operator or an alias, whatever the precedence.
enum class Place : uint8_t { alone, operand };

void write(Writer& out, const Expr& expr, Place place);

const BinaryOperator* infix_form(const Function& call) {
  const auto* found = std::ranges::find(binary_operators, call.name, &BinaryOperator::function);
  if (!call.is_operator || found == binary_operators.end() || found->prints_as_call) return nullptr;
  const bool chains = call.name == "and" || call.name == "or";
  return call.arguments.size() == 2 || (chains && call.arguments.size() > 2) ? found : nullptr;
}

bool is_operator(const Function& call, std::string_view name, size_t arity) {
  return call.is_operator && call.name == name && call.arguments.size() == arity;
}

bool is_bracketed_tuple(const Function& call) {
  return call.is_operator && call.name == "tuple" && call.arguments.size() != 1;
}

bool needs_parentheses(const Function& call) {
  return call.is_operator && call.name != "array" && call.name != "tuple" && call.name != "arrayElement" &&
         call.name != "tupleElement";
}

void write_parenthesized(Writer& out, const Expr& expr) {
  write(out << "(", expr, Place::alone);
  out << ")";
}

/// Next to a minus or a dot, a number would merge with it; a `*` would take what follows as its own.
void write_tight_operand(Writer& out, const Expr& expr) {
  const auto* literal = expr.as<Literal>();
  if (literal != nullptr || expr.as<Asterisk>() != nullptr) {
    write_parenthesized(out, expr);
  } else {
    write(out, expr, Place::operand);
  }
}

void write_infix(Writer& out, const Function& call, const BinaryOperator& op) {
  write(out, *call.arguments[0], Place::operand);
  for (size_t i = 1; i < call.arguments.size(); ++i) {
    const Expr& operand = *call.arguments[i];
    const auto* inner = operand.as<Function>();
    const bool has_brackets = operand.as<Subquery>() != nullptr || (inner != nullptr && is_bracketed_tuple(*inner));
    out << " " << op.text << " ";
    if (op.text.ends_with("IN") && !has_brackets) {
      write_parenthesized(out, operand);
    } else {
      write(out, operand, Place::operand);
    }
  }
}

void write_lambda(Writer& out, const Function& lambda) {
  const ExprList names = children(*lambda.arguments[0]);
  if (names.size() == 1) {
    write_expr(out, names[0]);
  } else {
    write_arguments(out, names);
  }
  write(out << " -> ", *lambda.arguments[1], Place::operand);
}

void write_plain_call(Writer& out, const Function& call) {
  // Before a parenthesis only these words are read as something else.
  const bool ambiguous = Token{.text = call.name}.is_any(
      {"NOT", "CASE", "COLUMNS", "SELECT", "WITH", "FROM", "DISTINCT", "ALL", "TRUE", "FALSE", "INF", "NAN"});
  out << (ambiguous ? quoted_text(call.name, '`') : quoted_name(call.name));
  if (!call.parameters.empty()) write_arguments(out, call.parameters);
  write_arguments(out, call.arguments);
  write_call_suffixes(out, call, write_expr);
}

void write_node(Writer& out, const Function& call) {
  const ExprList& arguments = call.arguments;
  if (const BinaryOperator* op = infix_form(call)) {
    write_infix(out, call, *op);
  } else if (is_operator(call, "not", 1)) {
    write(out << "NOT ", *arguments[0], Place::operand);
  } else if (is_operator(call, "negate", 1)) {
    write_tight_operand(out << "-", *arguments[0]);
  } else if (is_operator(call, "isNull", 1) || is_operator(call, "isNotNull", 1)) {
    write(out, *arguments[0], Place::operand);
    out << (call.name == "isNull" ? " IS NULL" : " IS NOT NULL");
  } else if (is_operator(call, "arrayElement", 2)) {
    write_tight_operand(out, *arguments[0]);
    write_expr(out << "[", arguments[1]);
    out << "]";
  } else if (is_operator(call, "tupleElement", 2)) {
    write_tight_operand(out, *arguments[0]);
    write_expr(out << ".", arguments[1]);
  } else if (is_operator(call, "lambda", 2)) {
    write_lambda(out, call);
  } else if (call.is_operator && call.name == "array") {
    (out << "[").list(arguments, write_expr);
    out << "]";
  } else if (is_bracketed_tuple(call)) {
    (out << "(").list(arguments, write_expr);
    out << ")";
  } else {
    write_plain_call(out, call);
  }
}

void write_applied(Writer& out, const ExprPtr& function) {
  const Function& call = *function->as<Function>();
  if (call.name == "lambda") return write_expr(out, function);
  out << quoted_name(call.name);
  if (!call.parameters.empty()) write_arguments(out, call.parameters);
}

void write_transformer(Writer& out, const ColumnTransformer& transformer) {
  out << " " << spelling(transformer_kinds, transformer.kind) << (transformer.strict ? " STRICT (" : " (");
  if (transformer.pattern) out << quoted_text(*transformer.pattern);
  out.list(transformer.names, write_name);
  out.list(transformer.expressions, transformer.kind == ColumnTransformer::Kind::apply ? write_applied : write_expr);
  out << ")";
}

void write_node(Writer& out, const Asterisk& asterisk) {
  for (const std::string& part : asterisk.qualifier) {
    write_name(out, part);
    out << ".";
  }
  if (asterisk.pattern) {
    out << "COLUMNS(" << quoted_text(*asterisk.pattern) << ")";
  } else if (!asterisk.columns.empty()) {
    write_arguments(out << "COLUMNS", asterisk.columns);
  } else {
    out << "*";
  }
  for (const ColumnTransformer& transformer : asterisk.transformers) write_transformer(out, transformer);
}

void write_node(Writer& out, const Identifier& identifier) {
  std::string_view separator;
  for (const std::string& part : identifier.parts) write_name(out << std::exchange(separator, "."), part);
}

void write_node(Writer& out, const Literal& literal) { write_literal(out, literal); }
void write_node(Writer& out, const Parameter& parameter) { write_parameter(out, parameter); }
void write_node(Writer& out, const Subquery& subquery) { write_subquery(out, *subquery.query); }

void write(Writer& out, const Expr& expr, Place place) {
  const auto* call = expr.as<Function>();
  if (place == Place::operand && (!expr.alias.empty() || (call != nullptr && needs_parentheses(*call)))) {
    return write_parenthesized(out, expr);
  }
  std::visit([&out](const auto& node) { write_node(out, node); }, expr.node);
  if (!expr.alias.empty()) write_name(out << " AS ", expr.alias);
}

void write_frame_bound(Writer& out, const FrameBound& bound, const WriteExpr& write_distance) {
  if (bound.distance) {
    write_distance(out, bound.distance);
    out << " " << spelling(frame_directions, bound.kind);
  } else {
    out << spelling(fixed_frame_bounds, bound.kind);
  }
}

}  // namespace

void write_name(Writer& out, const std::string& name) {
  const bool ambiguous =
      Token{.text = name}.is_any({"TRUE", "FALSE", "INF", "INFINITY", "NAN", "NOT", "CASE", "INTERVAL", "SELECT",
                                  "WITH", "FROM", "DISTINCT", "ALL", "TABLE", "VALUES"});
  out << (ambiguous ? quoted_text(name, '`') : quoted_name(name));
}

void write_literal(Writer& out, const Literal& literal) {
  out << (literal.kind == Literal::Kind::string ? quoted_text(literal.text) : literal.text);
}

void write_parameter(Writer& out, const Parameter& parameter) {
  const std::string& type = parameter.type;
  if (!parameter.value) {
    out << "{" << quoted_name(parameter.name) << ":" << type << "}";
    return;
  }
  // The strings inside a collection have quotes and escapes of their own.
  const bool collection = type.starts_with("Array") || type.starts_with("Tuple") || type.starts_with("Map");
  const std::string& value = *parameter.value;
  const bool null = value == "\\N" && type.contains("Nullable");
  out << "_CAST(" << (null ? "NULL" : quoted_text(collection ? value : unescaped(value))) << ", " << quoted_text(type)
      << ")";
}

void write_expr(Writer& out, const ExprPtr& expr) { write(out, *expr, Place::alone); }

void write_arguments(Writer& out, const ExprList& arguments) {
  out << "(";
  for (size_t i = 0; i < arguments.size(); ++i) {
    // Without parentheses a lambda would take the names before it as its own arguments.
    const bool later_lambda = i > 0 && arguments[i]->as_call("lambda") != nullptr;
    write(out << (i > 0 ? ", " : ""), *arguments[i], later_lambda ? Place::operand : Place::alone);
  }
  out << ")";
}

void write_order_item(Writer& out, const OrderItem& item, const WriteExpr& write) {
  write(out, item.expr);
  out << (item.descending ? " DESC" : " ASC");
  if (item.nulls_first) out << (*item.nulls_first ? " NULLS FIRST" : " NULLS LAST");
  if (item.collation) out << " COLLATE " << quoted_text(*item.collation);
  if (!item.fill) return;
  out << " WITH FILL";
  for (const auto& [keyword, member] : fill_clauses) {
    if (const ExprPtr& value = *item.fill.*member) write(out << " " << keyword << " ", value);
  }
}

void write_window(Writer& out, const Window& window, const WriteExpr& write) {
  std::string_view separator;
  const auto clause = [&]() -> Writer& { return out << std::exchange(separator, " "); };
  out << "(";
  if (!window.base.empty()) write_name(clause(), window.base);
  if (!window.partition_by.empty()) (clause() << "PARTITION BY ").list(window.partition_by, write);
  if (!window.order_by.empty()) {
    (clause() << "ORDER BY ").list(window.order_by, [&](Writer&, const auto& item) {
      write_order_item(out, item, write);
    });
  }
  if (window.frame) {
    write_frame_bound(clause() << spelling(frame_units, window.frame->unit) << " BETWEEN ", window.frame->begin, write);
    write_frame_bound(out << " AND ", window.frame->end, write);
  }
  out << ")";
}

void write_call_suffixes(Writer& out, const Function& call, const WriteExpr& write) {
  if (call.nulls != Function::Nulls::unspecified) out << " " << spelling(null_treatments, call.nulls);
  if (!call.window) return;
  const Window& window = *call.window;
  out << " OVER ";
  if (!window.base.empty() && window.partition_by.empty() && window.order_by.empty() && !window.frame) {
    write_name(out, window.base);
  } else {
    write_window(out, window, write);
  }
}

std::string to_sql(const Expr& expr) {
  Writer out(Layout::one_line);
  write(out, expr, Place::alone);
  return out.finish();
}

std::string key_to_sql(const ExprPtr& key) {
  if (!key) return {};
  const Function* tuple = key->as_call("tuple");
  Writer out(Layout::one_line);
  out.list(tuple != nullptr ? tuple->arguments : ExprList{key}, write_expr);
  return out.finish();
}

}  // namespace stoa::sql
