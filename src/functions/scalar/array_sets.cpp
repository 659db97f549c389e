// Functions that ask which elements of arrays are equal.
#include "functions/array_tools.h"
#include "functions/family.h"
#include "functions/lift.h"
#include "functions/number_types.h"
#include "functions/scalar/composition.h"
#include "functions/scalar/joined_arrays.h"
#include "functions/vector_tools.h"
#include "stoa/functions/registry.h"

namespace stoa {
namespace {

/// A count for each id that starts at 0 again in each row, in constant time.
class RowCounts {
 public:
  explicit RowCounts(size_t ids) : cells_(ids, Cell()) {}

  uint32_t& at(uint32_t id, size_t row) {
    Cell& cell = cells_[id];
    if (cell.row != row) cell = {.row = static_cast<uint32_t>(row)};
    return cell.count;
  }

 private:
  struct Cell {
    uint32_t row = 0;
    uint32_t count = 0;
  };
  Buffer<Cell> cells_;
};

/// Makes the call one on a single array: of tuples, if there are several. Returns its element type.
Type bind_zipped(Call& call) {
  call.expect_count(1, SIZE_MAX);
  if (call.size() > 1) call.arguments() = {call.call("arrayZip", call.arguments())};
  return array_element(call, 0);
}

/// For each element, how many times its value has come in its array, itself included.
Buffer<uint32_t> occurrences(const Type& element, const Vector& arrays) {
  ValueIds values(element, arrays.elements());
  RowCounts counts(values.count);
  const std::span<const uint32_t> offsets = arrays.offsets();
  for (size_t row = 0; row < arrays.size(); ++row) {
    for (size_t i = offsets[row]; i < offsets[row + 1]; ++i) values.ids[i] = ++counts.at(values.ids[i], row);
  }
  return std::move(values.ids);
}

Binding bind_enumerate_uniq(Call& call) {
  return Kernel{.type = Type::array(TypeId::uint32), .run = [element = bind_zipped(call)](Arguments arguments, size_t) {
                  return Vector::array(Buffer<uint32_t>(arguments[0].offsets()),
                                       Vector(occurrences(element, arguments[0])));
                }};
}

Binding bind_enumerate_dense(Call& call) {
  return Kernel{.type = Type::array(TypeId::uint32),
                .run = [element = bind_zipped(call)](Arguments arguments, size_t rows) {
                  ValueIds values(element, arguments[0].elements());
                  RowCounts ranks(values.count);
                  const std::span<const uint32_t> offsets = arguments[0].offsets();
                  for (size_t row = 0; row < rows; ++row) {
                    for (uint32_t i = offsets[row], seen = 0; i < offsets[row + 1]; ++i) {
                      uint32_t& rank = ranks.at(values.ids[i], row);
                      values.ids[i] = rank != 0 ? rank : rank = ++seen;
                    }
                  }
                  return Vector::array(Buffer<uint32_t>(offsets), Vector(std::move(values.ids)));
                }};
}

Binding bind_uniq(Call& call) {
  return Kernel{.type = TypeId::uint32, .run = [element = bind_zipped(call)](Arguments arguments, size_t rows) {
                  const Buffer<uint32_t> times = occurrences(element, arguments[0]);
                  const std::span<const uint32_t> offsets = arguments[0].offsets();
                  Buffer<uint32_t> counts(rows);
                  for (size_t row = 0; row < rows; ++row) {
                    counts[row] = std::count(&times[offsets[row]], &times[offsets[row + 1]], 1);
                  }
                  return Vector(std::move(counts));
                }};
}

Binding bind_distinct(Call& call) {
  call.expect_count(1);
  const Type element = array_element(call, 0);
  return Kernel{.type = Type::array(element.with_nullable(false)), .run = [element](Arguments arguments, size_t rows) {
                  const Vector& elements = arguments[0].elements();
                  const Buffer<uint32_t> times = occurrences(element, arguments[0]);
                  return pick_elements(elements.without_nulls(), rows,
                                       [&, arrays = ArrayRows(arguments[0])](Picks& picks, size_t row) {
                                         for (size_t i = arrays[row].begin; i < arrays[row].end; ++i) {
                                           if (times[i] == 1 && !elements.is_null(i)) picks.add(i);
                                         }
                                       });
                }};
}

/// Converts all arguments to arrays of one type, and returns that of the elements.
Type bind_common_arrays(Call& call) {
  std::vector<Type> elements;
  for (size_t i = 0; i < call.size(); ++i) elements.push_back(array_element(call, i));
  const Type element = common_type(elements);
  for (size_t i = 0; i < call.size(); ++i) call.convert(i, Type::array(element));
  return element;
}

/// The elements of several arguments, numbered together.
class JointElements : public JoinedArrays {
 public:
  JointElements(const Type& type, Arguments arguments) : JoinedArrays(arguments), values(type, elements()) {}

  [[nodiscard]] std::span<const uint32_t> ids(size_t argument, size_t row) const {
    const Places own = places(argument, row);
    return {values.ids.data() + own.begin, own.size()};
  }

  const ValueIds values;
};

enum class SetOperation : uint8_t { intersection, union_, symmetric_difference };

Vector combine_sets(SetOperation operation, const Type& element, bool keeps_nulls, Arguments arguments, size_t rows) {
  const JointElements joint(element, arguments);
  RowCounts arrays_with(joint.values.count);
  RowCounts given(joint.values.count);
  return pick_elements(
      keeps_nulls ? joint.elements() : joint.elements().without_nulls(), rows, [&](Picks& picks, size_t row) {
        for (size_t argument = 0; argument < arguments.size(); ++argument) {
          for (const uint32_t id : joint.ids(argument, row)) {
            arrays_with.at(id, row) += static_cast<uint32_t>(arrays_with.at(id, row) == argument);
          }
        }
        for (size_t argument = 0; argument < arguments.size(); ++argument) {
          for (size_t i = joint.places(argument, row).begin; i < joint.places(argument, row).end; ++i) {
            const uint32_t id = joint.values.ids[i];
            const bool in_all = arrays_with.at(id, row) == arguments.size();
            const bool wanted =
                operation == SetOperation::union_ || in_all == (operation == SetOperation::intersection);
            if (wanted && given.at(id, row)++ == 0) picks.add(i);
          }
        }
      });
}

/// The type of the values that all of `types` hold: `common`, with the narrowest integers, and Nullable only where all
/// are.
Type shared_type(const Type& common, std::span<const Type> types) {
  if (common.id() != TypeId::array && common.id() != TypeId::tuple) {
    const bool are_integers = !types.empty() && std::ranges::all_of(types, &Type::is_integer);
    const Type narrowest =
        are_integers
            ? std::ranges::min(types, {}, [](const Type& type) { return std::pair(width_of(type), has_sign(type)); })
                  .with_low_cardinality(common.low_cardinality())
            : common;
    return narrowest.with_nullable(std::ranges::all_of(types, &Type::nullable));
  }
  std::vector<Type> children;
  for (size_t i = 0; i < common.children().size(); ++i) {
    std::vector<Type> alike;
    for (const Type& type : types) {
      if (type.id() == common.id()) alike.push_back(type.children()[i]);
    }
    children.push_back(shared_type(common.children()[i], alike));
  }
  if (common.id() == TypeId::array) return Type::array(children[0]);
  return Type::tuple(std::move(children), {common.member_names().begin(), common.member_names().end()});
}

template <SetOperation operation>
Binding bind_set_operation(Call& call) {
  call.expect_count(1, SIZE_MAX);
  const std::vector<Type> given = call.types();
  const Type element = bind_common_arrays(call);
  const Type result =
      operation == SetOperation::intersection ? shared_type(Type::array(element), given) : Type::array(element);
  const bool keeps_nulls = result.element().nullable();
  const Kernel kernel{.type = Type::array(element.with_nullable(keeps_nulls)),
                      .run = [=](Arguments arguments, size_t rows) {
                        return combine_sets(operation, element, keeps_nulls, arguments, rows);
                      }};
  return call.cast(call.sibling(call.name(), call.arguments(), NullHandling::propagate).bind([&](Call&) -> Binding {
    return kernel;
  }),
                   result);
}

/// A kernel that gives `test(ids, ids)` for the rows of two arrays.
template <typename Test>
Binding compare_arrays(Call& call, Test test) {
  call.expect_count(2);
  using Result = decltype(test(std::span<const uint32_t>(), std::span<const uint32_t>()));
  return Kernel{.type = Type::of(physical_of<Result>),
                .run = [test, element = bind_common_arrays(call)](Arguments arguments, size_t rows) {
                  const JointElements joint(element, arguments);
                  Buffer<Result> results(rows);
                  for (size_t row = 0; row < rows; ++row) results[row] = test(joint.ids(0, row), joint.ids(1, row));
                  return Vector(std::move(results));
                }};
}

Binding bind_has_substr(Call& call) {
  return compare_arrays(
      call, [](auto whole, auto part) -> uint8_t { return part.empty() || !std::ranges::search(whole, part).empty(); });
}

/// Whether all, or any, of the elements of the second array are in the first.
template <bool all>
Binding bind_has_several(Call& call) {
  call.expect_count(2);
  return Kernel{.type = TypeId::uint8, .run = [element = bind_common_arrays(call)](Arguments arguments, size_t rows) {
                  const JointElements joint(element, arguments);
                  RowCounts present(joint.values.count);
                  Buffer<uint8_t> results(rows);
                  for (size_t row = 0; row < rows; ++row) {
                    for (const uint32_t id : joint.ids(0, row)) present.at(id, row) = 1;
                    const auto decides = [&](uint32_t id) { return (present.at(id, row) != 0) != all; };
                    results[row] = static_cast<uint8_t>(std::ranges::any_of(joint.ids(1, row), decides) != all);
                  }
                  return Vector(std::move(results));
                }};
}

Binding bind_count_equal(Call& call) {
  call.expect_count(2);
  call.arguments()[1] = call.call("array", {call.argument(1)});
  return compare_arrays(call, [](auto whole, auto value) -> uint64_t { return std::ranges::count(whole, value[0]); });
}

Binding bind_remove(Call& call) {
  call.expect_count(2);
  return with_lambda(call, "arrayFilter", {call.argument(0)}, [&](const std::vector<ExpressionPtr>& element) {
    return call.call("isDistinctFrom", {element[0], call.argument(1)});
  });
}

Binding bind_except(Call& call) {
  call.expect_count(2);
  return with_lambda(call, "arrayFilter", {call.argument(0)}, [&](const std::vector<ExpressionPtr>& element) {
    return call.call("not", {call.call("has", {call.argument(1), element[0]})});
  });
}

Binding bind_jaccard_index(Call& call) {
  call.expect_count(2);
  const auto size_of = [&](const char* operation) {
    return call.call("length", {call.call(operation, call.arguments())});
  };
  return call.call("divide", {size_of("arrayIntersect"), size_of("arrayUnion")});
}

/// transform(x, from, to[, otherwise]) looks the place of x up among constants.
Binding bind_transform(Call& call) {
  call.expect_count(3, 4);
  if (call.type(0).id() == TypeId::nothing) return call.argument(call.size() == 4 ? 3 : 0);
  call.expect(2, call.size() == 4 || call.type(0).nullable() || !array_element(call, 2).nullable(),
              "an array without NULL, unless a default follows");
  const Type key_type = lookup_type(array_element(call, 1), call.type(0));
  const ExpressionPtr otherwise = call.argument(call.size() == 4 ? 3 : 0);
  const Type type = common_type(std::array{array_element(call, 2), otherwise->type});
  if (call.constant(1).list().size() != call.constant(2).list().size()) {
    throw Error(ErrorCode::bad_arguments, "The arrays of transform differ in size");
  }
  call.convert(1, Type::array(key_type));
  call.convert(2, Type::array(type));
  const Vector keys = make_vector(key_type, call.constant(1).list());
  const Vector results = make_vector(type, call.constant(2).list());
  call.arguments() = {call.cast(call.argument(0), key_type), call.cast(otherwise, type), call.argument(1),
                      call.argument(2)};
  return Kernel{
      .type = type,
      .run =
          [=](Arguments arguments, size_t rows) {
            const ValueIds values(key_type, Vector::concat(std::array{keys, arguments[0]}));
            Buffer<uint32_t> places(values.count, UINT32_MAX);
            for (size_t i = keys.size(); i > 0; --i) places[values.ids[i - 1]] = i - 1;
            const bool is_fixed = arguments[1].is_constant();
            Buffer<uint32_t> sources(rows);
            for (uint32_t row = 0; row < rows; ++row) {
              const size_t fallback = keys.size() + (is_fixed ? 0 : row);
              sources[row] = std::min<uint32_t>(places[values.ids[keys.size() + row]], fallback);
            }
            return Vector::concat(std::array{results, arguments[1].slice(0, is_fixed ? 1 : rows)}).take(sources);
          },
      .input_count = 2};
}

}  // namespace

void register_array_sets(FunctionRegistry& registry) {
  const Family family(registry);
  const Family with_nulls(registry, NullHandling::by_kernel);
  family.add("arrayUniq", bind_uniq,
             "How many distinct elements there are; with several arrays, distinct tuples of them.", "[1, 1, 2]", "2");
  family.add("arrayDistinct", bind_distinct, "The first of each set of equal elements, without NULL.", "[1, 1, 2]",
             "[1,2]");
  family.add("arrayEnumerateUniq", bind_enumerate_uniq, "For each element, how many times its value has come so far.",
             "[7, 8, 7]", "[1,1,2]");
  family.add("arrayEnumerateDense", bind_enumerate_dense,
             "For each element, the number of its value in order of first appearance.", "[7, 8, 7]", "[1,2,1]");
  family.add("arrayIntersect", bind_set_operation<SetOperation::intersection>,
             "The distinct elements that all the arrays have.", "[1, 2], [2, 3]", "[2]");
  family.add("arrayUnion", bind_set_operation<SetOperation::union_>,
             "The distinct elements that any of the arrays has.", "[1], [1]", "[1]");
  family.add("arraySymmetricDifference", bind_set_operation<SetOperation::symmetric_difference>,
             "The distinct elements that not all the arrays have.", "[1, 2], [2]", "[1]");
  with_nulls.add("arrayRemove", bind_remove, "The elements that differ from a value.", "[1, 2, 1], 1", "[2]",
                 {"array_remove"});
  family.add("arrayExcept", bind_except, "The elements of the first array that the second does not have.",
             "[1, 2, 1], [2]", "[1,1]");
  family.add("arrayJaccardIndex", bind_jaccard_index,
             "The share of the distinct elements of two arrays that both have.", "[1, 2], [2]", "0.5");
  family.add("hasAny", bind_has_several<false>, "1 if the arrays have an element in common.", "[1, 2], [2, 3]", "1");
  family.add("hasAll", bind_has_several<true>, "1 if the first array has every element of the second.",
             "[1, 2], [2, 3]", "0");
  family.add("hasSubstr", bind_has_substr,
             "1 if the elements of the second array stand together, in order, in the first.", "[1, 2, 3], [2, 3]", "1");

  with_nulls.add("countEqual", bind_count_equal,
                 "`countEqual(array, x)`: how many elements equal `x`, which may be NULL.", "[1, 2, 1], 1", "2");
  with_nulls.add("transform", bind_transform,
                 "`transform(x, from, to[, otherwise])`: the element of `to` at the place of `x` in `from`, else "
                 "`otherwise` or `x`.",
                 "2, [1, 2], ['a', 'b'], 'c'", "b");
}

}  // namespace stoa
