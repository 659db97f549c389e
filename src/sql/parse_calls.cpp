// Function calls, with what may follow them: FILTER, a treatment of NULLs and a window.

#include "sql/grammar.h"
#include "stoa/base/text.h"

namespace stoa::sql {
namespace {

bool is_bare_name(const ExprPtr& expr) { return expr->as<Identifier>() != nullptr && expr->alias.empty(); }

/// In `f(x, y -> x + y, ...)` the names before the lambda are its arguments too.
[[gnu::noinline]] void gather_lambda_names(TokenStream& in, ExprList& arguments) {
  const ExprPtr last = arguments.back();
  const Function* lambda = last->as_call("lambda");
  if (lambda == nullptr || !lambda->is_operator) return;
  if (!std::all_of(arguments.begin(), arguments.end() - 1, is_bare_name)) return;
  const size_t start = arguments.front()->offset;
  arguments.back() = lambda->arguments[0]->as<Function>()->arguments[0];
  ExprPtr names = in.make_call("tuple", std::move(arguments), start);
  arguments = {with_alias(in.make_operator("lambda", {std::move(names), lambda->arguments[1]}, start), last->alias)};
}

/// From after the opening parenthesis to after the closing one.
ExprList parse_argument_list(TokenStream& in) {
  ExprList arguments;
  while (!in.at(")")) {
    const bool may_gather = !arguments.empty() && in.token().is_name() && in.peek().is("->");
    arguments.push_back(parse_element(in));
    if (may_gather) gather_lambda_names(in, arguments);
    if (!in.accept(",")) break;
  }
  in.expect(")");
  return arguments;
}

/// Returns whether the arguments began with DISTINCT.
bool parse_quantified_arguments(TokenStream& in, Function& call) {
  in.expect("(");
  const bool quantified = in.token().is_any({"DISTINCT", "ALL"}) && starts_operand(in, in.peek());
  const bool distinct = quantified && in.take().is("DISTINCT");
  call.arguments = parse_argument_list(in);
  return distinct;
}

bool counts_all_rows(const Function& call) {
  if (call.arguments.size() != 1 || !equals_ignoring_case(call.name, "count")) return false;
  const auto* all = call.arguments[0]->as<Asterisk>();
  return all != nullptr && all->qualifier.empty() && !all->pattern && all->columns.empty() && all->transformers.empty();
}

FrameBound parse_frame_bound(TokenStream& in) {
  if (const auto kind = in.accept_one_of(fixed_frame_bounds)) return {.kind = *kind};
  ExprPtr distance = parse_expr(in);
  const auto kind = in.accept_one_of(frame_directions);
  if (!kind) in.fail();
  return {*kind, std::move(distance)};
}

Frame parse_frame(TokenStream& in, Frame::Unit unit) {
  const bool between = in.accept("BETWEEN");
  Frame frame{.unit = unit, .begin = parse_frame_bound(in)};
  if (between) {
    in.expect("AND");
    frame.end = parse_frame_bound(in);
  }
  return frame;
}

[[gnu::noinline]] void parse_call_suffixes(TokenStream& in, Function& call) {
  const auto accept_nulls = [&] {
    for (const auto& [phrase, nulls] : null_treatments) {
      if (in.skip(phrase)) call.nulls = nulls;
    }
  };
  accept_nulls();
  if (in.skip("FILTER (")) {
    in.expect("WHERE");
    call.name += "If";
    call.arguments.push_back(parse_aliased(in));
    in.expect(")");
    accept_nulls();
  }
  if (in.skip("OVER")) {
    call.window = std::make_shared<const Window>(in.at("(") ? parse_window(in) : Window{in.take_name("a window")});
  }
}

}  // namespace

ExprList parse_arguments(TokenStream& in) {
  in.expect("(");
  return parse_argument_list(in);
}

ExprPtr parse_call(TokenStream& in, std::string name, size_t offset) {
  Expr::Node node = Function{.name = std::move(name)};
  auto& call = std::get<Function>(node);
  bool distinct = parse_quantified_arguments(in, call);
  if (in.at("(")) {
    call.parameters = std::move(call.arguments);
    distinct |= parse_quantified_arguments(in, call);
  }
  if (distinct) call.name += "Distinct";
  if (counts_all_rows(call)) call.arguments.clear();

  parse_call_suffixes(in, call);
  return in.make(std::move(node), offset);
}

Window parse_window(TokenStream& in) {
  const TokenStream::Nesting nesting(in);
  Window window;
  in.expect("(");
  if (in.at_name() && !in.token().is_any({"PARTITION", "ORDER", "ROWS", "RANGE", "GROUPS"})) {
    window.base = in.take_name();
  }
  if (in.accept("PARTITION BY")) window.partition_by = parse_list(in, parse_aliased);
  if (in.accept("ORDER BY")) window.order_by = parse_list(in, parse_order_item);
  if (const auto unit = in.accept_one_of(frame_units)) window.frame = parse_frame(in, *unit);
  in.expect(")");
  return window;
}

}  // namespace stoa::sql
