// Functions that cut, extend and rearrange arrays without looking at their elements.
#include "functions/array_tools.h"
#include "functions/family.h"
#include "functions/lift.h"
#include "stoa/functions/registry.h"

namespace stoa {
namespace {

constexpr int64_t longest_array = 1'000'000'000;

/// Makes argument `index` an Int64 in which NULL is `otherwise`; or adds it as that.
void count_argument(Call& call, size_t index, int64_t otherwise) {
  const ExpressionPtr fallback = make_constant(otherwise, TypeId::int64);
  if (index >= call.size()) call.arguments().push_back(fallback);
  call.expect(index, call.type(index).is_integer() || call.type(index).id() == TypeId::nothing, "an integer");
  call.arguments()[index] = call.call(
      "ifNull",
      {call.cast(call.argument(index), Type(TypeId::int64).with_nullable(call.type(index).nullable())), fallback});
}

/// Converts the array in argument 0 and the value in argument `index` to a common element type.
Type bind_array_and_value(Call& call, size_t index) {
  const Type element = common_type(std::array{array_element(call, 0), call.type(index)});
  call.arguments()[0] = call.cast(call.argument(0), Type::array(element));
  call.arguments()[index] = call.cast(call.argument(index), element);
  return Type::array(element);
}

/// NULL in place of the array gives NULL.
Binder null_for_null(Binding (*bind)(Call&)) {
  return [bind](Call& call) -> Binding {
    if (call.size() > 0 && call.type(0).id() == TypeId::nothing) return call.argument(0);
    return bind(call);
  };
}

size_t checked_length(int64_t length) {
  if (length < 0 || length > longest_array) {
    throw Error(ErrorCode::too_large_array_size, "An array has 0 to {} elements, not {}", longest_array, length);
  }
  return static_cast<size_t>(length);
}

/// A kernel for `pick(Picks&, Places, row)` on the array in argument 0.
template <typename Pick>
Binding rearrange(Call& call, Pick pick) {
  call.expect_count(1);
  std::ignore = array_element(call, 0);
  return Kernel{.type = call.type(0), .run = [pick](Arguments arguments, size_t rows) {
                  return pick_elements(
                      arguments[0].elements(), rows,
                      [&, arrays = ArrayRows(arguments[0])](Picks& picks, size_t row) { pick(picks, arrays[row]); });
                }};
}

Vector slice_arrays(Arguments arguments, size_t rows) {
  const ArrayRows arrays(arguments[0]);
  return pick_elements(
      arguments[0].elements(), rows,
      [&, offsets = Rows<int64_t>(arguments[1]), lengths = Rows<int64_t>(arguments[2])](Picks& picks, size_t row) {
        const Int128 size = arrays[row].size();
        const Int128 begin = offsets[row] > 0 ? offsets[row] - 1 : size + offsets[row];
        const Int128 end = std::min(size, lengths[row] >= 0 ? begin + lengths[row] : size + lengths[row]);
        const Int128 first = std::max<Int128>(begin, 0);
        if (first < end) {
          picks.add_range(arrays[row].begin + static_cast<size_t>(first), arrays[row].begin + static_cast<size_t>(end));
        }
      });
}

Binding bind_slice(Call& call) {
  call.expect_count(2, 3);
  std::ignore = array_element(call, 0);
  count_argument(call, 1, 1);
  count_argument(call, 2, INT64_MAX);
  return Kernel{.type = call.type(0), .run = slice_arrays};
}

/// The elements of `arrays`, then `values`.
Vector with_values(const Vector& arrays, const Vector& values) {
  return Vector::concat(std::array{arrays.elements(), values});
}

template <bool to_front>
Binding bind_push(Call& call) {
  call.expect_count(2);
  return Kernel{.type = bind_array_and_value(call, 1), .run = [](Arguments arguments, size_t rows) {
                  const size_t first_value = arguments[0].elements().size();
                  return pick_elements(with_values(arguments[0], arguments[1]), rows,
                                       [&, arrays = ArrayRows(arguments[0])](Picks& picks, size_t row) {
                                         if (to_front) picks.add(first_value + row);
                                         picks.add_range(arrays[row].begin, arrays[row].end);
                                         if (!to_front) picks.add(first_value + row);
                                       });
                }};
}

Vector resize_arrays(Arguments arguments, size_t rows) {
  const ArrayRows arrays(arguments[0]);
  const size_t first_value = arguments[0].elements().size();
  return pick_elements(with_values(arguments[0], arguments[2]), rows,
                       [&, sizes = Rows<int64_t>(arguments[1])](Picks& picks, size_t row) {
                         const bool at_front = sizes[row] < 0;
                         const size_t size = checked_length(std::abs(std::max(sizes[row], -INT64_MAX)));
                         const size_t kept = std::min(size, arrays[row].size());
                         if (at_front) picks.repeat(first_value + row, size - kept);
                         const size_t begin = at_front ? arrays[row].end - kept : arrays[row].begin;
                         picks.add_range(begin, begin + kept);
                         if (!at_front) picks.repeat(first_value + row, size - kept);
                       });
}

ExpressionPtr default_element(const Call& call) {
  const Type element = array_element(call, 0);
  return make_constant(Value::default_of(element), element);
}

Binding bind_resize(Call& call) {
  call.expect_count(2, 3);
  call.expect(1, !call.type(1).nullable(), "an integer that is not Nullable");
  if (call.size() == 2) call.arguments().push_back(default_element(call));
  count_argument(call, 1, 0);
  return Kernel{.type = bind_array_and_value(call, 2), .run = resize_arrays, .can_fail = true};
}

Binding bind_empty_to_single(Call& call) {
  call.expect_count(1);
  std::ignore = array_element(call, 0);
  const ExpressionPtr size =
      call.call("greatest", {call.call("length", {call.argument(0)}), make_constant(1, TypeId::uint64)});
  return call.call("arrayResize", {call.argument(0), size});
}

Binding bind_with_constant(Call& call) {
  call.expect_count(2);
  call.expect(0, call.type(0).is_integer() && !call.type(0).nullable(), "an integer");
  call.convert(0, TypeId::int64);
  return Kernel{.type = Type::array(call.type(1)),
                .run =
                    [](Arguments arguments, size_t rows) {
                      return pick_elements(arguments[1], rows,
                                           [sizes = Rows<int64_t>(arguments[0])](Picks& picks, size_t row) {
                                             picks.repeat(row, checked_length(sizes[row]));
                                           });
                    },
                .can_fail = true};
}

template <int direction>
Binding bind_rotate(Call& call) {
  call.expect_count(2);
  std::ignore = array_element(call, 0);
  count_argument(call, 1, 0);
  return Kernel{.type = call.type(0), .run = [](Arguments arguments, size_t rows) {
                  return pick_elements(
                      arguments[0].elements(), rows,
                      [arrays = ArrayRows(arguments[0]), by = Rows<int64_t>(arguments[1])](Picks& picks, size_t row) {
                        const auto size = static_cast<int64_t>(std::max<size_t>(arrays[row].size(), 1));
                        const size_t middle = arrays[row].begin + (((direction * (by[row] % size)) + size) % size);
                        picks.add_range(middle, arrays[row].end);
                        picks.add_range(arrays[row].begin, middle);
                      });
                }};
}

template <int direction>
Binding bind_shift(Call& call) {
  call.expect_count(2, 3);
  if (call.size() == 2) call.arguments().push_back(default_element(call));
  count_argument(call, 1, 0);
  const auto run = [](Arguments arguments, size_t rows) {
    const size_t first_value = arguments[0].elements().size();
    return pick_elements(
        with_values(arguments[0], arguments[2]), rows,
        [&, arrays = ArrayRows(arguments[0]), by = Rows<int64_t>(arguments[1])](Picks& picks, size_t row) {
          const auto size = static_cast<int64_t>(arrays[row].size());
          const int64_t to_left = direction * std::clamp(by[row], -size, size);
          const size_t front = std::max<int64_t>(to_left, 0);
          const size_t back = std::max<int64_t>(-to_left, 0);
          picks.repeat(first_value + row, back);
          picks.add_range(arrays[row].begin + front, arrays[row].end - back);
          picks.repeat(first_value + row, front);
        });
  };
  return Kernel{.type = bind_array_and_value(call, 2), .run = run};
}

Vector flatten_arrays(const Vector& arrays, size_t levels) {
  if (levels == 0) return arrays;
  const Vector inner = arrays.elements().flatten();
  Buffer<uint32_t> offsets(arrays.offsets());
  for (uint32_t& offset : offsets) offset = inner.offsets()[offset];
  return flatten_arrays(Vector::array(std::move(offsets), inner.elements()), levels - 1);
}

Binding bind_flatten(Call& call) {
  call.expect_count(1);
  Type element = array_element(call, 0);
  size_t levels = 0;
  for (; element.id() == TypeId::array; ++levels) element = Type(element.element());
  return Kernel{.type = Type::array(element),
                .run = [levels](Arguments arguments, size_t) { return flatten_arrays(arguments[0], levels); }};
}

Vector zip_arrays(Arguments arguments, size_t /*rows*/) {
  const Vector first = arguments[0].flatten();
  std::vector<Vector> members;
  for (const Vector& argument : arguments) {
    const Vector arrays = argument.flatten();
    if (!std::ranges::equal(arrays.offsets(), first.offsets())) {
      throw Error(ErrorCode::sizes_of_arrays_dont_match, "The arrays of arrayZip differ in size");
    }
    members.push_back(arrays.elements());
  }
  return Vector::array(Buffer<uint32_t>(first.offsets()), Vector::tuple(std::move(members), first.elements().size()));
}

Binding bind_zip(Call& call) {
  std::vector<Type> members;
  for (size_t i = 0; i < call.size(); ++i) members.push_back(array_element(call, i));
  const Type type = Type::array(Type::tuple(std::move(members)));
  if (call.size() == 0) return make_constant(Value::List(), type);
  return Kernel{.type = type, .run = zip_arrays, .can_fail = true};
}

Binding bind_enumerate(Call& call) {
  call.expect_count(1);
  std::ignore = array_element(call, 0);
  return Kernel{.type = Type::array(TypeId::uint32), .run = [](Arguments arguments, size_t rows) {
                  const std::span<const uint32_t> offsets = arguments[0].offsets();
                  Buffer<uint32_t> numbers(offsets.back());
                  for (size_t row = 0; row < rows; ++row) {
                    std::iota(&numbers[offsets[row]], &numbers[offsets[row + 1]], 1);
                  }
                  return Vector::array(Buffer<uint32_t>(offsets), Vector(std::move(numbers)));
                }};
}

void pick_reversed(Picks& picks, Places row) {
  for (size_t place = row.end; place > row.begin; --place) picks.add(place - 1);
}

void pick_but_last(Picks& picks, Places row) { picks.add_range(row.begin, row.size() == 0 ? row.end : row.end - 1); }
void pick_but_first(Picks& picks, Places row) { picks.add_range(std::min(row.begin + 1, row.end), row.end); }

}  // namespace

void register_array_shapes(FunctionRegistry& registry) {
  const Family family(registry);
  const Family with_nulls(registry, NullHandling::by_kernel);
  with_nulls.add("arraySlice", null_for_null(bind_slice),
                 "`arraySlice(array, offset[, length])`: a negative number counts from the end.", "[1, 2, 3, 4], 2, -1",
                 "[2,3]");
  with_nulls.add("arrayPushBack", null_for_null(bind_push<false>), "The array with a value after its last element.",
                 "[1], 2", "[1,2]");
  with_nulls.add("arrayPushFront", null_for_null(bind_push<true>), "The array with a value before its first element.",
                 "[1], 2", "[2,1]");
  with_nulls.add(
      "arrayResize", null_for_null(bind_resize),
      "`arrayResize(array, size[, filler])`: cut or filled at its end, or at its start if `size` is negative.",
      "[1], 3", "[1,0,0]");
  with_nulls.add("arrayWithConstant", bind_with_constant, "`arrayWithConstant(n, x)`: an array of `n` times `x`.",
                 "3, 7", "[7,7,7]");
  family.add(
      "arrayPopBack", [](Call& call) { return rearrange(call, pick_but_last); }, "The array without its last element.",
      "[1, 2]", "[1]");
  family.add(
      "arrayPopFront", [](Call& call) { return rearrange(call, pick_but_first); },
      "The array without its first element.", "[1, 2]", "[2]");
  family.add(
      "arrayReverse", [](Call& call) { return rearrange(call, pick_reversed); }, "The elements in reverse order.",
      "[1, 2]", "[2,1]");
  family.add("arrayRotateLeft", bind_rotate<1>, "`arrayRotateLeft(array, n)`: the first `n` elements go to the end.",
             "[1, 2, 3], 1", "[2,3,1]");
  family.add("arrayRotateRight", bind_rotate<-1>,
             "`arrayRotateRight(array, n)`: the last `n` elements go to the start.", "[1, 2, 3], 1", "[3,1,2]");
  with_nulls.add("arrayShiftLeft", bind_shift<1>,
                 "`arrayShiftLeft(array, n[, filler])`: drops the first `n` elements and fills the end.",
                 "[1, 2, 3], 1", "[2,3,0]");
  with_nulls.add("arrayShiftRight", bind_shift<-1>,
                 "`arrayShiftRight(array, n[, filler])`: drops the last `n` elements and fills the start.",
                 "[1, 2, 3], 1", "[0,1,2]");
  family.add("arrayFlatten", bind_flatten, "The innermost elements of nested arrays, as one array.", "[[1], [2, 3]]",
             "[1,2,3]", {"flatten"});
  family.add("arrayZip", bind_zip, "An array of tuples, from arrays of one size.", "[1, 2], [3, 4]", "[(1,3),(2,4)]");
  family.add("arrayEnumerate", bind_enumerate, "The numbers from 1 to the array's size.", "[7, 7]", "[1,2]");
  family.add("emptyArrayToSingle", bind_empty_to_single, "The array, or if it is empty, one with a default value.",
             "emptyArrayUInt8()", "[0]");
  for (const char* name : {"UInt8", "UInt16", "UInt32", "UInt64", "Int8", "Int16", "Int32", "Int64", "Float32",
                           "Float64", "Date", "DateTime", "String"}) {
    const auto bind = [name](Call& call) -> Binding {
      call.expect_count(0);
      return make_constant(Value::List(), Type::array(Type::parse(name)));
    };
    family.add(fmt::format("emptyArray{}", name), bind, fmt::format("An empty Array({}).", name), "", "[]");
  }
}

}  // namespace stoa
