#include <cmath>

#include "planner/clauses.h"
#include "stoa/base/text.h"
#include "stoa/functions/placeholder.h"
#include "stoa/sql/printer.h"

namespace stoa {
namespace {

using WindowKind = step::WindowFunction::Kind;

/// A function that is not an aggregate.
struct Signature {
  std::string_view lower_name;
  WindowKind kind;
  size_t least_arguments = 0;
  size_t most_arguments = 0;

  /// The type of the result; `nothing` for that of the first argument.
  TypeId result = TypeId::nothing;
  bool ignores_frame = false;
};

constexpr std::array<Signature, 15> signatures = {{
    {"row_number", WindowKind::row_number, 0, SIZE_MAX, TypeId::uint64},
    {"rank", WindowKind::rank, 0, SIZE_MAX, TypeId::uint64},
    {"dense_rank", WindowKind::dense_rank, 0, SIZE_MAX, TypeId::uint64},
    {"denserank", WindowKind::dense_rank, 0, SIZE_MAX, TypeId::uint64},
    {"percent_rank", WindowKind::percent_rank, 0, SIZE_MAX, TypeId::float64},
    {"percentrank", WindowKind::percent_rank, 0, SIZE_MAX, TypeId::float64},
    {"cume_dist", WindowKind::cume_dist, 0, 0, TypeId::float64},
    {"ntile", WindowKind::ntile, 1, 1, TypeId::uint64},
    {"lag", WindowKind::lag, 1, 3, TypeId::nothing, true},
    {"lead", WindowKind::lead, 1, 3, TypeId::nothing, true},
    {"laginframe", WindowKind::lag, 1, 3},
    {"leadinframe", WindowKind::lead, 1, 3},
    {"nth_value", WindowKind::nth_value, 2, 2},
    {"first_value", WindowKind::first_value, 1, 1},
    {"last_value", WindowKind::last_value, 1, 1},
}};

/// Whether the states of `call` are known to be a few numbers.
bool has_plain_states(const AggregateCall& call) {
  constexpr std::array names = {"count",  "sum",     "avg",       "min",        "max",      "any",       "anylast",
                                "varpop", "varsamp", "stddevpop", "stddevsamp", "covarpop", "covarsamp", "corr"};
  std::string name = to_lower(call.name);
  if (name.ends_with("if")) name.resize(name.size() - 2);
  const auto is_numeric = [](const ExpressionPtr& argument) { return is_number(argument->type.physical()); };
  return !call.distinct && std::ranges::count(names, name) > 0 &&
         (name == "count" || std::ranges::all_of(call.arguments, is_numeric));
}

ExpressionPtr as_integer(const ExpressionPtr& count, TypeId type, const BindContext& context) {
  if (!count->type.is_integer() || count->type.nullable()) {
    throw Error(ErrorCode::bad_arguments, "A window function needs an integer here, not {}", count->type.name());
  }
  return make_conversion(count, type, Conversion::cast, context);
}

/// Brings `arguments` to the form that the step wants, and returns the type of the result.
Type fit_arguments(const Signature& signature, std::vector<ExpressionPtr>& arguments, const BindContext& context) {
  if (arguments.size() < signature.least_arguments || arguments.size() > signature.most_arguments) {
    throw Error(ErrorCode::number_of_arguments_doesnt_match, "{} cannot take {} arguments", signature.lower_name,
                arguments.size());
  }
  if (signature.kind == WindowKind::ntile) {
    const ExpressionPtr& tiles = arguments[0];
    if (tiles->kind != Expression::Kind::constant || !tiles->type.is_integer() || !(Value(0) < tiles->value)) {
      throw Error(ErrorCode::bad_arguments, "The argument of ntile must be a positive constant integer");
    }
    arguments[0] = as_integer(tiles, TypeId::uint64, context);
  }
  if (signature.result != TypeId::nothing) return signature.result;

  const Type type = arguments[0]->type.with_low_cardinality(false);
  if (signature.kind == WindowKind::lag || signature.kind == WindowKind::lead) {
    if (arguments.size() < 2) arguments.push_back(make_constant(1, TypeId::int64));
    if (arguments.size() < 3) arguments.push_back(make_constant(Value::default_of(type), type));
    if (common_type(std::array{type, arguments[2]->type}).with_low_cardinality(false) != type) {
      throw Error(ErrorCode::bad_arguments, "A default of type {} does not fit values of type {}",
                  arguments[2]->type.name(), type.name());
    }
    arguments[2] = make_conversion(arguments[2], type, Conversion::cast, context);
  }
  if (arguments.size() > 1) arguments[1] = as_integer(arguments[1], TypeId::int64, context);
  return type;
}

std::span<const ExpressionPtr> keys_of(const Expression& call, const WindowCall& window) {
  return std::span(call.arguments).last(window.partition_keys + window.orders.size());
}

bool have_same_keys(const Expression& a, const Expression& b, const WindowCalls& windows) {
  const WindowCall& of_a = windows.at(a.name);
  const WindowCall& of_b = windows.at(b.name);
  const auto same_order = [](SortOrder x, SortOrder y) {
    return x.descending == y.descending && x.nulls_first == y.nulls_first;
  };
  return std::ranges::equal(of_a.orders, of_b.orders, same_order) &&
         std::ranges::equal(keys_of(a, of_a), keys_of(b, of_b),
                            [](const ExpressionPtr& x, const ExpressionPtr& y) { return same_expression(*x, *y); });
}

}  // namespace

void QueryBinder::refuse_windows(const ExpressionPtr& expression, std::string_view place) const {
  std::vector<ExpressionPtr> found;
  find_placeholders(expression, [&](const Expression& call) { return windows_.contains(call.name); }, found);
  if (!found.empty()) {
    throw Error(ErrorCode::illegal_aggregation, "A window function is found in {}: {}", place, found[0]->name);
  }
}

sql::Window QueryBinder::resolve_window(sql::Window window) const {
  // A named window can build only on those before it.
  for (std::span known = named_windows_; !window.base.empty();) {
    const auto named = std::ranges::find(known, window.base, &sql::NamedWindow::name);
    if (named == known.end()) throw Error(ErrorCode::bad_arguments, "There is no window {}", quoted_name(window.base));
    sql::Window base = named->window;
    if (!window.partition_by.empty() || (!window.order_by.empty() && !base.order_by.empty()) ||
        (base.frame && (window.frame || !window.order_by.empty()))) {
      throw Error(ErrorCode::bad_arguments, "A window cannot override what {} defines", quoted_name(window.base));
    }
    if (!window.order_by.empty()) base.order_by = std::move(window.order_by);
    if (window.frame) base.frame = std::move(window.frame);
    window = std::move(base);
    known = {known.begin(), named};
  }
  return window;
}

step::Frame QueryBinder::bind_frame(const sql::Frame& frame, std::span<const ExpressionPtr> order) {
  using enum sql::FrameBound::Kind;
  const bool is_range = frame.unit == sql::Frame::Unit::range;
  const auto distance = [&](const sql::FrameBound& bound) -> std::optional<double> {
    if (!bound.distance) return bound.kind == current_row ? std::optional(0.0) : std::nullopt;
    if (is_range && order.size() != 1) {
      throw Error(ErrorCode::bad_arguments, "A RANGE frame with a distance needs one ORDER BY key");
    }
    if (is_range && (!is_number(order[0]->type.physical()) || order[0]->type.scale() > 0)) {
      throw unsupported(fmt::format("A RANGE frame with a distance over {}", order[0]->type.name()));
    }
    const ExpressionPtr amount = bind(*bound.distance);
    const bool is_fit = amount->kind == Expression::Kind::constant && !amount->value.is_null() &&
                        (amount->type.is_integer() || (is_range && amount->type.is_float()));
    const double number = is_fit ? amount->value.as<double>() : -1;
    if (number < 0 || !std::isfinite(number) || (!is_range && number >= INT32_MAX)) {
      throw Error(ErrorCode::bad_arguments, "{} is no distance for a frame", sql::to_sql(*bound.distance));
    }
    return bound.kind == preceding ? -number : number;
  };
  const step::Frame bound{
      .unit = static_cast<step::Frame::Unit>(frame.unit), .begin = distance(frame.begin), .end = distance(frame.end)};
  if (frame.begin.kind == unbounded_following || frame.end.kind == unbounded_preceding ||
      (bound.begin && bound.end && *bound.begin > *bound.end)) {
    throw Error(ErrorCode::bad_arguments, "A frame ends before it starts");
  }
  return bound;
}

ExpressionPtr QueryBinder::bind_window_function(const sql::Function& function, size_t offset) {
  const sql::Window window = resolve_window(*function.window);
  std::vector<ExpressionPtr> arguments = bind_arguments(function.arguments);
  std::vector<ExpressionPtr> keys = bind_arguments(window.partition_by);
  WindowCall call{.partition_keys = keys.size()};
  for (const sql::OrderItem& item : window.order_by) {
    if (item.collation || item.fill) throw unsupported("COLLATE or WITH FILL in a window");
    keys.push_back(bind(*item.expr));
    call.orders.push_back({.descending = item.descending, .nulls_first = item.nulls_first.value_or(false)});
  }
  if (window.frame) call.function.frame = bind_frame(*window.frame, std::span(keys).subspan(call.partition_keys));

  Type type;
  const bool respects_nulls = function.nulls == sql::Function::Nulls::respect;
  const auto* signature = std::ranges::find(signatures, to_lower(function.name), &Signature::lower_name);
  if (signature != signatures.end()) {
    if (signature->ignores_frame && window.frame) {
      throw scope_.locate({ErrorCode::bad_arguments, "{} takes no frame", function.name}, offset);
    }
    if (signature->ignores_frame) call.function.frame = {.end = std::nullopt};
    type = fit_arguments(*signature, arguments, scope_.bind);
    call.function.kind = signature->kind;
    call.function.skips_nulls = !respects_nulls;
  } else if (is_aggregate_function(function.name)) {
    call.function.aggregate = make_aggregate(function.name + (respects_nulls ? "_respect_nulls" : ""),
                                             bind_arguments(function.parameters), arguments, scope_.bind);
    call.function.has_plain_states = has_plain_states(call.function.aggregate);
    arguments = call.function.aggregate.arguments;
    type = call.function.aggregate.function->result_type();
  } else {
    throw scope_.locate(
        {ErrorCode::unknown_aggregate_function, "There is no aggregate or window function `{}`", function.name},
        offset);
  }
  arguments.insert(arguments.end(), keys.begin(), keys.end());
  // One text can be bound to several types, as in APPLY.
  std::string name = sql::to_sql(*sql::make_expr(function));
  for (const ExpressionPtr& argument : arguments) {
    refuse_windows(argument, "a window function");
    name += " " + argument->type.name();
  }
  windows_.try_emplace(name, std::move(call));
  return make_placeholder(std::move(name), type, std::move(arguments));
}

size_t append_window(Plan& plan, std::vector<ExpressionPtr>& calls, const WindowCalls& windows) {
  const ExpressionPtr first = calls.at(0);
  std::erase_if(calls, [&](const ExpressionPtr& call) { return !have_same_keys(*call, *first, windows); });
  const WindowCall& shared = windows.at(first->name);
  const std::span<const ExpressionPtr> keys = keys_of(*first, shared);

  std::vector<ExpressionPtr> inputs(keys.begin(), keys.end());
  for (const ExpressionPtr& call : calls) {
    inputs.insert(inputs.end(), call->arguments.begin(), call->arguments.end() - std::ssize(keys));
  }
  const std::vector<size_t> columns = append_columns(plan, inputs);

  auto next = columns.begin();
  step::Window step;
  for (size_t i = 0; i < shared.partition_keys; ++i) step.partition.push_back(*next++);
  for (const SortOrder order : shared.orders) step.order.push_back({.column = *next++, .order = order});
  for (const ExpressionPtr& call : calls) {
    step::WindowFunction& function = step.functions.emplace_back(windows.at(call->name).function);
    while (function.arguments.size() + keys.size() < call->arguments.size()) function.arguments.push_back(*next++);
  }
  plan = add_step(std::move(plan), std::move(step));
  for (const ExpressionPtr& call : calls) plan.schema.push_back({.name = call->name, .type = call->type});
  return plan.input().schema.size();
}

}  // namespace stoa
