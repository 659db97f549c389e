// Functions that make, combine and finish the states of aggregate functions.
#include <array>

#include "functions/aggregate/combinators.h"
#include "functions/aggregate/keys.h"
#include "functions/aggregate/names.h"
#include "functions/aggregate/per_key.h"
#include "functions/aggregate/states.h"
#include "functions/families.h"
#include "functions/family.h"
#include "stoa/functions/aggregate_state.h"

namespace stoa {
namespace {

Type state_argument(const Call& call, size_t index) {
  call.expect(index, call.type(index).id() == TypeId::aggregate_state, "an AggregateFunction");
  return call.type(index);
}

/// The result of `function` for each row of the arguments from `first` on.
Kernel each_row_kernel(const AggregatePtr& function, size_t first) {
  return {
      .type = function->result_type(),
      .run = [function, first](Arguments arguments,
                               size_t rows) { return aggregate_each_row(*function, arguments.subspan(first), rows); },
      .can_fail = true,
      .keeps_low_cardinality = false};
}

Binding bind_finalize(Call& call) {
  call.expect_count(1);
  return each_row_kernel(state_finisher(state_argument(call, 0), call.context()), 0);
}

Binding bind_initialize(Call& call) {
  call.expect_count(2, SIZE_MAX);
  const auto [name, parameters] = read_parameterized_name(call.constant_string(0), call.context());
  std::vector<ExpressionPtr> columns(call.size() - 1);
  for (size_t i = 0; i < columns.size(); ++i) columns[i] = make_column(i, call.type(i + 1));
  return each_row_kernel(bind_nested(name, parameters, std::move(columns), call.context()), 1);
}

/// Merges the states of each row of two vectors.
class StateAdder {
 public:
  StateAdder(const Type& type, const BindContext& context) : fold_(over_elements(make_column_fold(type, context))) {}

  Vector operator()(const Vector& earlier, const Vector& later) const {
    const size_t rows = earlier.size();
    Buffer<uint32_t> offsets(rows + 1);
    Buffer<uint32_t> sources(2 * rows);
    for (size_t row = 0; row <= rows; ++row) offsets[row] = 2 * row;
    for (size_t i = 0; i < sources.size(); ++i) sources[i] = (i / 2) + (i % 2 * rows);
    const Vector pairs = Vector::array(std::move(offsets), Vector::concat(std::array{earlier, later}).take(sources));
    return aggregate_each_row(*fold_, {&pairs, 1}, rows);
  }

 private:
  AggregatePtr fold_;
};

Kernel bind_addition(const Call& call) {
  const Type type = state_argument(call, 0);
  if (!have_same_states(type, state_argument(call, 1))) call.reject(1, type.name());
  return {.type = type,
          .run = [add = StateAdder(type, call.context())](Arguments arguments,
                                                          size_t) { return add(arguments[0], arguments[1]); },
          .can_fail = true};
}

Kernel bind_multiplication(Call& call) {
  if (call.type(0).id() != TypeId::aggregate_state) std::swap(call.arguments()[0], call.arguments()[1]);
  const Type type = state_argument(call, 0);
  call.expect(
      1, call.type(1).is_integer() && call.type(1).physical() <= Physical::u64 && !call.argument(1)->type.nullable(),
      "an unsigned integer");
  const auto run = [type, add = StateAdder(type, call.context()), count = call.constant(1).as<uint64_t>()](
                       Arguments arguments, size_t rows) {
    Vector product = Vector::constant(type, "", rows);
    Vector power = arguments[0];
    for (uint64_t left = count; left > 0; left /= 2) {
      if (left % 2 == 1) product = add(product, power);
      if (left > 1) power = add(power, power);
    }
    return product;
  };
  return {.type = type, .run = run, .can_fail = true};
}

Binding bind_running_accumulate(Call& call) {
  call.expect_count(1, 2);
  const Type type = state_argument(call, 0);
  const AggregatePtr finisher = state_finisher(type, call.context());
  const auto run = [finisher, add = StateAdder(type, call.context())](Arguments arguments, size_t rows) {
    const Vector keys = arguments.size() == 2 ? order_strings(arguments[1]) : Vector();
    std::vector<Vector> results(rows);
    Vector total;
    for (size_t row = 0; row < rows; ++row) {
      const bool restarts = row == 0 || (keys.size() > 0 && keys.values<std::string_view>()[row] !=
                                                                keys.values<std::string_view>()[row - 1]);
      total = restarts ? arguments[0].slice(row, 1) : add(total, arguments[0].slice(row, 1));
      results[row] = aggregate_each_row(*finisher, {&total, 1}, 1);
    }
    return Vector::concat(results);
  };
  return Kernel{.type = finisher->result_type(),
                .run = run,
                .can_fail = true,
                .is_deterministic = false,
                .keeps_low_cardinality = false};
}

}  // namespace

Binding bind_state_arithmetic(Call& call) {
  call.expect_count(2);
  if (call.name() == "plus") return bind_addition(call);
  if (call.name() == "multiply") return bind_multiplication(call);
  call.reject(call.type(0).id() == TypeId::aggregate_state ? 0 : 1, "a number");
}

void register_aggregate_states(FunctionRegistry& registry) {
  const Family family(registry, NullHandling::by_kernel);
  family.add("finalizeAggregation", bind_finalize, "The result of an aggregate function, given its state.",
             "arrayReduce('avgState', [1, 2])", "1.5");
  family.add(
      "initializeAggregation", bind_initialize,
      "`initializeAggregation('function', x, ...)`: an aggregate function of this row alone; with -State, a state.",
      "'groupArray', 1", "[1]");
  family.add(
      "runningAccumulate", bind_running_accumulate,
      "`runningAccumulate(state[, key])`: the result of the states so far. It starts again when the key changes, "
      "and with each batch of rows: a window function does not.",
      "initializeAggregation('sumState', 5)", "5");
}

}  // namespace stoa
