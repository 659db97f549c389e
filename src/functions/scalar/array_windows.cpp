// Arrays and tuples laid out anew: in windows, side by side, at random, or by name.
#include <random>

#include "functions/array_tools.h"
#include "functions/family.h"
#include "functions/lift.h"
#include "functions/scalar/composition.h"

namespace stoa {
namespace {

using Expressions = std::vector<ExpressionPtr>;

Binding bind_shingles(Call& call) {
  call.expect_count(2);
  std::ignore = array_element(call, 0);
  call.expect(1, call.type(1).is_integer(), "an integer");
  call.convert(1, TypeId::int64);
  const auto run = [](Arguments arguments, size_t rows) {
    Picks windows;
    Buffer<uint32_t> offsets(1, 0);
    for (size_t row = 0; row < rows; ++row) {
      const Places own = ArrayRows(arguments[0])[row];
      const int64_t length = Rows<int64_t>(arguments[1])[row];
      if (length < 1 || std::cmp_greater(length, own.size())) {
        throw Error(ErrorCode::bad_arguments, "An array of {} elements has no shingles of {}", own.size(), length);
      }
      for (size_t begin = own.begin; begin + length <= own.end; ++begin) {
        windows.add_range(begin, begin + length);
        windows.end_row();
      }
      offsets.push_back(array_offset(offsets.back() + own.size() - length + 1));
    }
    return Vector::array(std::move(offsets), windows.take_from(arguments[0].elements()));
  };
  return Kernel{.type = Type::array(call.type(0)), .run = run, .can_fail = true};
}

Binding bind_zip_unaligned(Call& call) {
  if (call.size() == 0) return call.call("arrayZip", {});
  Expressions sizes = call.arguments();
  for (ExpressionPtr& size : sizes) size = call.call("length", {size});
  const ExpressionPtr longest = call.call("greatest", std::move(sizes));
  for (size_t i = 0; i < call.size(); ++i) {
    call.convert(i, Type::array(array_element(call, i).with_nullable()));
    call.arguments()[i] = call.call("arrayResize", {call.argument(i), longest});
  }
  return call.call("arrayZip", call.arguments());
}

Binding bind_named_zip(Call& call) {
  call.expect_count(2, SIZE_MAX);
  call.expect(0,
              array_element(call, 0).is_string() && !array_element(call, 0).nullable() &&
                  call.constant(0).list().size() == call.size() - 1,
              "an array with a name for each further argument");
  std::vector<std::string> names;
  names.reserve(call.size());
  for (const Value& name : call.constant(0).list()) names.push_back(name.text());
  call.arguments() = {call.call("arrayZip", {call.arguments().begin() + 1, call.arguments().end()})};
  const Type members = array_element(call, 0);
  return identity_kernel(
      Type::array(Type::tuple({members.children().begin(), members.children().end()}, std::move(names))));
}

Binding bind_transpose(Call& call) {
  call.expect_count(1);
  call.expect(0, array_element(call, 0).id() == TypeId::array, "an array of arrays");
  const auto run = [](Arguments arguments, size_t rows) {
    const Vector lines = arguments[0].elements().flatten();
    Picks columns;
    Buffer<uint32_t> offsets(1, 0);
    for (size_t row = 0; row < rows; ++row) {
      const Places own = ArrayRows(arguments[0])[row];
      const size_t width = own.size() == 0 ? 0 : ArrayRows(lines)[own.begin].size();
      for (size_t line = own.begin; line < own.end; ++line) {
        if (ArrayRows(lines)[line].size() != width)
          throw Error(ErrorCode::sizes_of_arrays_dont_match,
                      "The arrays in the argument of arrayTranspose differ in size");
      }
      for (size_t column = 0; column < width; ++column) {
        for (size_t line = own.begin; line < own.end; ++line) columns.add(lines.offsets()[line] + column);
        columns.end_row();
      }
      offsets.push_back(array_offset(offsets.back() + width));
    }
    return Vector::array(std::move(offsets), columns.take_from(lines.elements()));
  };
  return Kernel{.type = call.type(0), .run = run, .can_fail = true};
}

/// With a seed in argument `seed_index`, arrays of one size are all rearranged in the same way.
template <size_t seed_index>
Binding bind_shuffle(Call& call) {
  call.expect_count(1, seed_index + 1);
  std::ignore = array_element(call, 0);
  for (size_t i = 1; i < call.size(); ++i) std::ignore = call.constant_integer(i);
  const std::optional<int64_t> seed =
      call.size() > seed_index ? std::optional(call.constant_integer(seed_index)) : std::nullopt;
  const auto run = [seed](Arguments arguments, size_t rows) {
    std::minstd_rand generator(std::random_device{}());
    std::vector<uint32_t> order;
    return pick_elements(arguments[0].elements(), rows,
                         [&, arrays = ArrayRows(arguments[0])](Picks& picks, size_t row) {
                           if (seed) generator.seed(static_cast<uint64_t>(*seed));
                           order.resize(arrays[row].size());
                           std::iota(order.begin(), order.end(), arrays[row].begin);
                           std::ranges::shuffle(order, generator);
                           for (const uint32_t place : order) picks.add(place);
                         });
  };
  return Kernel{.type = call.type(0), .run = run, .is_deterministic = seed.has_value(), .input_count = 1};
}

Binding bind_sample(Call& call) {
  call.expect_count(2);
  call.expect(1, call.constant_integer(1) >= 0, "an integer that is not negative");
  return call.call("arraySlice", {call.call("arrayShuffle", {call.argument(0)}), small_constant(1), call.argument(1)});
}

Binding bind_replicate(Call& call) {
  call.expect_count(2);
  std::ignore = array_element(call, 1);
  return call.call("arrayWithConstant", {call.call("length", {call.argument(1)}), call.argument(0)});
}

Binding bind_name_value_pairs(Call& call) {
  const ExpressionPtr names = call.call("tupleNames", call.arguments());
  const Type tuple = call.type(0);
  Expressions values;
  for (size_t i = 0; i < tuple.children().size(); ++i) {
    call.expect(0, tuple.children()[i] == tuple.children()[0], "a tuple whose members have one type");
    values.push_back(tuple_member(call, call.argument(0), i));
  }
  call.expect(0, !values.empty(), "a tuple with members");
  return call.call("arrayZip", {names, call.call("array", std::move(values))});
}

/// The innermost members of named tuples, also through arrays of them, with their paths.
void collect_leaves(const Call& call, const ExpressionPtr& value, const std::string& path, Expressions& leaves,
                    std::vector<std::string>& paths) {
  const Type* type = &value->type;
  while (type->id() == TypeId::array) type = &type->element();
  if (type->id() != TypeId::tuple || type->member_names().empty()) {
    leaves.push_back(value);
    paths.push_back(path);
    return;
  }
  for (size_t i = 0; const std::string& name : type->member_names()) {
    collect_leaves(call, tuple_member(call, value, i++), path.empty() ? name : fmt::format("{}.{}", path, name), leaves,
                   paths);
  }
}

Binding bind_flatten_tuple(Call& call) {
  call.expect_count(1);
  call.expect(0, call.type(0).id() == TypeId::tuple && !call.type(0).member_names().empty(), "a named tuple");
  Expressions leaves;
  std::vector<std::string> paths;
  collect_leaves(call, call.argument(0), "", leaves, paths);
  call.arguments() = {call.call("tuple", std::move(leaves))};
  const Type flat = call.type(0);
  return identity_kernel(Type::tuple({flat.children().begin(), flat.children().end()}, std::move(paths)));
}

}  // namespace

void register_array_windows(FunctionRegistry& registry) {
  const Family family(registry);
  family.add("arrayShingles", bind_shingles, "`arrayShingles(array, n)`: each run of `n` elements.", "[1, 2, 3], 2",
             "[[1,2],[2,3]]");
  family.add("arrayZipUnaligned", bind_zip_unaligned, "As arrayZip, with NULL after the end of a shorter array.",
             "[1], [2, 3]", "[(1,2),(NULL,3)]");
  family.add("nested", bind_named_zip, "`nested(names, array...)`: as arrayZip, with these names for the members.",
             "['a', 'b'], [1], [2]", "[(1,2)]");
  family.add("arrayTranspose", bind_transpose, "The columns of an array of rows.", "[[1, 2], [3, 4]]", "[[1,3],[2,4]]");
  family.add("arrayShuffle", bind_shuffle<1>, "`arrayShuffle(array[, seed])`: the elements in random order.", "[7, 7]",
             "[7,7]");
  family.add("arrayPartialShuffle", bind_shuffle<2>,
             "`arrayPartialShuffle(array[, n[, seed]])`: the elements, at least the first `n` in random order.",
             "[7, 7], 1", "[7,7]");
  family.add("arrayRandomSample", bind_sample,
             "`arrayRandomSample(array, n)`: up to `n` of the elements, chosen at random.", "[7, 7], 1", "[7]");
  Family(registry, NullHandling::by_kernel)
      .add("replicate", bind_replicate, "`replicate(x, array)`: `x` once for each element.", "1, [5, 6]", "[1,1]");
  family.add("tupleToNameValuePairs", bind_name_value_pairs, "An array of the name and value of each member.", "(7, 8)",
             "[('1',7),('2',8)]");
  family.add("flattenTuple", bind_flatten_tuple, "The innermost members of nested named tuples, named by their paths.",
             "CAST((1, (2, 3)), 'Tuple(a UInt8, b Tuple(c UInt8, d UInt8))')", "(1,2,3)");
}

}  // namespace stoa
