#include "functions/lambda.h"

#include <numeric>

#include "functions/vector_tools.h"
#include "stoa/columns/builder.h"
#include "stoa/functions/evaluator.h"
#include "stoa/functions/placeholder.h"

namespace stoa {
namespace {

/// Appends a text that is equal for two bodies only if they compute the same.
void describe(const Expression& node, std::string& text) {
  if (node.kind != Expression::Kind::call) {
    text += fmt::format("{}::{}", to_string(node), node.type.name());
    return;
  }
  text += node.name + "(";
  for (const ExpressionPtr& argument : node.arguments) {
    describe(*argument, text);
    if (&argument != &node.arguments.back()) text += ", ";
  }
  text += ")::" + node.type.name();
}

/// The one tuple in `parameters` is spread if the lambda names its members.
std::vector<ExpressionPtr> fit_parameters(const Call& call, const Lambda& lambda,
                                          std::vector<ExpressionPtr> parameters) {
  const bool of_map = call.type(0).id() == TypeId::map;
  const size_t wanted = lambda.parameter_count.value_or(of_map ? 2 : parameters.size());
  if (parameters.size() == 1 && wanted > 1 && parameters[0]->type.id() == TypeId::tuple) {
    const ExpressionPtr tuple = std::exchange(parameters, {})[0];
    for (size_t i = 1; i <= tuple->type.children().size(); ++i) {
      parameters.push_back(call.call("tupleElement", {tuple, make_constant(i, TypeId::uint64)}));
    }
  }
  if (wanted != parameters.size()) {
    throw Error(ErrorCode::illegal_type_of_argument, "The lambda of {} must have {} parameters, not {}", call.name(),
                parameters.size(), wanted);
  }
  return parameters;
}

/// Binds a body that reads a batch of the parameters and then the captured values. Those are added to the arguments
/// of `call`, and after them a constant that tells this body from others.
ExpressionPtr bind_body(Call& call, const Lambda& lambda, std::span<const Type> types) {
  std::vector<ExpressionPtr> parameters;
  for (const Type& type : types) parameters.push_back(make_column(lambda.first_column + parameters.size(), type));
  const auto is_parameter = [&](size_t column) { return column - lambda.first_column < types.size(); };
  const ExpressionPtr open = lambda.bind_body(fit_parameters(call, lambda, std::move(parameters)));

  std::vector<ExpressionPtr>& arguments = call.arguments();
  ExpressionPtr body = rewrite(open, [&](const ExpressionPtr& node) -> ExpressionPtr {
    const bool is_column = node->kind == Expression::Kind::column;
    if (is_column && is_parameter(node->column)) return make_column(node->column - lambda.first_column, node->type);
    const bool may_move = is_placeholder(*node) || (node->is_deterministic && !node->can_fail);
    if (node->kind == Expression::Kind::constant || !may_move ||
        std::ranges::any_of(used_columns(*node), is_parameter)) {
      return nullptr;
    }
    arguments.push_back(node);
    return make_column(arguments.size() - 1, node->type);
  });
  std::string text;
  describe(*body, text);
  arguments.push_back(make_constant(std::move(text), TypeId::string));
  return body;
}

std::vector<Type> element_types(const Call& call, size_t arrays) {
  std::vector<Type> types;
  for (size_t i = 0; i < arrays; ++i) {
    call.expect(i, call.type(i).physical() == Physical::array, "an array");
    types.push_back(call.type(i).element().with_low_cardinality(false));
  }
  return types;
}

std::vector<Vector> aligned_arrays(Arguments arguments) {
  std::vector<Vector> arrays = map_vectors(arguments, &Vector::flatten);
  for (const Vector& array : arrays) {
    if (!std::ranges::equal(array.offsets(), arrays[0].offsets())) {
      throw Error(ErrorCode::sizes_of_arrays_dont_match, "The arrays that a lambda goes over must have equal sizes");
    }
  }
  return arrays;
}

/// Where the rows from `begin` on that are mapped together end. A long array is mapped alone, so that what it captures
/// is a constant and not a copy for each element.
size_t end_of_run(std::span<const uint32_t> offsets, size_t begin) {
  constexpr size_t long_array = 256;
  const auto is_long = [&](size_t row) { return offsets[row + 1] - offsets[row] >= long_array; };
  size_t end = begin + 1;
  if (is_long(begin)) return end;
  while (end + 1 < offsets.size() && !is_long(end) && offsets[end] - offsets[begin] < batch_rows) ++end;
  return end;
}

Vector map_elements(const Evaluator& body, const Type& type, Arguments arrays, Arguments captured) {
  const std::span<const uint32_t> offsets = arrays[0].offsets();
  std::vector<Vector> pieces;
  for (size_t begin = 0, end = 0; begin < arrays[0].size(); begin = end) {
    end = end_of_run(offsets, begin);
    Batch input{.rows = offsets[end] - offsets[begin]};
    if (input.rows == 0) continue;
    for (const Vector& array : arrays) input.columns.push_back(array.elements().slice(offsets[begin], input.rows));
    const bool is_alone = end == begin + 1;
    const Buffer<uint32_t> rows =
        is_alone || captured.empty() ? Buffer<uint32_t>() : rows_of_elements(arrays[0], begin, end);
    for (const Vector& value : captured) {
      input.columns.push_back(is_alone ? value.repeat(begin, input.rows) : value.take(rows));
    }
    pieces.push_back(body.evaluate(input).columns[0].flatten());
  }
  return Vector::array(Buffer<uint32_t>(offsets), pieces.empty() ? make_vector(type, {}) : Vector::concat(pieces));
}

/// Takes a step in all rows at once. With the longest arrays first, the rows that are done are the last ones.
Vector fold_elements(const Evaluator& body, Arguments arrays, const Vector& initial, Arguments captured) {
  const std::span<const uint32_t> offsets = arrays[0].offsets();
  const auto length = [&](uint32_t row) { return offsets[row + 1] - offsets[row]; };
  Buffer<uint32_t> order(initial.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), length);

  Vector accumulator = initial.take(order);
  std::vector<Vector> done;
  for (uint32_t step = 0; accumulator.size() > 0; ++step) {
    Buffer<uint32_t> places;
    for (size_t i = 0; i < accumulator.size() && length(order[i]) > step; ++i) {
      places.push_back(offsets[order[i]] + step);
    }
    const size_t open = places.size();
    if (open < accumulator.size()) done.push_back(accumulator.slice(open, accumulator.size() - open).compact());
    if (open == 0) break;
    Batch input{.columns = {accumulator.slice(0, open)}, .rows = open};
    for (const Vector& array : arrays) input.columns.push_back(array.elements().take(places));
    for (const Vector& value : captured) {
      input.columns.push_back(open == 1 ? value.repeat(order[0], 1) : value.take({order.data(), open}));
    }
    accumulator = body.evaluate(input).columns[0];
  }
  std::ranges::reverse(done);
  Buffer<uint32_t> back(order.size());
  for (uint32_t i = 0; i < order.size(); ++i) back[order[i]] = i;
  return Vector::concat(done).take(back);
}

}  // namespace

Buffer<uint32_t> rows_of_elements(const Vector& array, size_t begin, size_t end) {
  const std::span<const uint32_t> offsets = array.offsets();
  Buffer<uint32_t> rows(offsets[end] - offsets[begin]);
  uint32_t* next = rows.data();
  for (size_t row = begin; row < end; ++row) next = std::fill_n(next, offsets[row + 1] - offsets[row], row);
  return rows;
}

Binding bind_mapping(Call& call, const Lambda& lambda) {
  const size_t arrays = call.size();
  const ExpressionPtr body = bind_body(call, lambda, element_types(call, arrays));
  const Type type = body->type.with_low_cardinality(false);
  return Kernel{.type = Type::array(type),
                .run =
                    [arrays, type, evaluator = std::make_shared<Evaluator>(std::vector{body})](Arguments in, size_t) {
                      return map_elements(*evaluator, type, aligned_arrays(in.first(arrays)), in.subspan(arrays));
                    },
                .can_fail = body->can_fail || arrays > 1,
                .is_deterministic = body->is_deterministic,
                .input_count = call.size() - 1};
}

Binding bind_folding(Call& call, const Lambda& lambda) {
  call.expect_count(2, SIZE_MAX);
  const size_t arrays = call.size() - 1;
  std::vector<Type> types = element_types(call, arrays);
  types.insert(types.begin(), call.type(arrays));
  const ExpressionPtr body = bind_body(call, lambda, types);
  if (body->type.with_low_cardinality(false) != types[0]) {
    throw Error(ErrorCode::type_mismatch, "The lambda of arrayFold gives {}, and its accumulator is {}",
                body->type.name(), types[0].name());
  }
  return Kernel{.type = types[0],
                .run =
                    [arrays, evaluator = std::make_shared<Evaluator>(std::vector{body})](Arguments in, size_t) {
                      return fold_elements(*evaluator, aligned_arrays(in.first(arrays)), in[arrays],
                                           in.subspan(arrays + 1));
                    },
                .can_fail = true,
                .is_deterministic = body->is_deterministic,
                .input_count = call.size() - 1};
}

}  // namespace stoa
