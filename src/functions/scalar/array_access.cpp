// Making, measuring and searching arrays and maps.
#include "columns/short_text.h"
#include "functions/array_tools.h"
#include "functions/family.h"
#include "functions/lift.h"
#include "functions/scalar/joined_arrays.h"
#include "functions/vector_tools.h"
#include "stoa/columns/dictionary.h"
#include "stoa/columns/hash.h"
#include "stoa/functions/registry.h"

namespace stoa {
namespace {

using Text = std::string_view;

constexpr uint32_t nowhere = UINT32_MAX;

uint64_t string_length(Text text) noexcept { return text.size(); }

Binding bind_length(Call& call) {
  call.expect_count(1);
  if (call.type(0).is_string()) return lift<string_length>("text")(call);
  call.expect(0, call.type(0).physical() == Physical::array, "a string, an array or a map");
  return Kernel{.type = TypeId::uint64, .run = [](Arguments arguments, size_t rows) {
                  const std::span<const uint32_t> offsets = arguments[0].offsets();
                  Buffer<uint64_t> sizes(rows);
                  std::ranges::transform(offsets.subspan(1), offsets, sizes.begin(), std::minus());
                  return Vector(std::move(sizes));
                }};
}

Binder emptiness(const char* comparison) {
  return [comparison](Call& call) -> Binding {
    call.expect_count(1);
    const Type type = call.type(0);
    if (type.physical() == Physical::array) {
      return call.call(comparison, {call.call("length", call.arguments()), make_constant(0, TypeId::uint8)});
    }
    call.expect(0,
                type.is_string() || type.id() == TypeId::uuid || type.id() == TypeId::ipv4 || type.id() == TypeId::ipv6,
                "a string, an array or a map");
    return call.call(comparison, {call.argument(0), make_constant(Value::default_of(type), type)});
  };
}

/// The `values` at `places`, with the default of `type` for `nowhere`.
Vector take_or_default(const Vector& values, Buffer<uint32_t> places, const Type& type) {
  Buffer<uint8_t> missing(places.size());
  std::ranges::transform(places, missing.begin(), [](uint32_t place) { return place == nowhere; });
  const bool all_found = std::ranges::count(missing, 1) == 0;
  if (all_found && !(values.is_flat() && type.is_string() && 4 * values.size() < places.size())) {
    return values.take(places);
  }
  if (values.size() > 4 * places.size()) {
    std::ranges::replace(places, nowhere, 0);
    const Vector found = values.take(places);
    for (uint32_t row = 0; row < places.size(); ++row) places[row] = missing[row] != 0 ? nowhere : row;
    return take_or_default(found, std::move(places), type);
  }
  const Vector all = Vector::concat(std::array{values, Vector::constant(type, Value::default_of(type), 1)}).flatten();
  std::ranges::replace(places, nowhere, static_cast<uint32_t>(values.size()));
  // Few strings for many rows, as from a constant array, are a dictionary.
  if (!type.is_string() || all.nulls() != nullptr || 4 * all.size() > places.size()) return all.take(places);
  return Vector::coded(Vector(std::move(places)), Dictionary::of(all, false, 0));
}

/// Numbers in a short array are all compared at once, into the padding, so that no branch depends on them.
template <typename T>
uint32_t find_place(const T* values, Places own, T wanted) {
  if constexpr (std::is_integral_v<T> && sizeof(T) <= sizeof(uint32_t)) {
    if (constexpr uint32_t lanes = buffer_padding / sizeof(uint32_t); own.size() <= lanes) {
      const T* first = values + own.begin;
      uint32_t least = lanes;
#pragma GCC unroll 1
      for (uint32_t i = 0; i < lanes; ++i) least = std::min(least, first[i] == wanted ? i : uint32_t{lanes});
      return least < own.size() ? own.begin + least : nowhere;
    }
  }
  const T* found = std::find(values + own.begin, values + own.end, wanted);
  return found == values + own.end ? nowhere : static_cast<uint32_t>(found - values);
}

/// For each row, the place of the first of its `elements` that equals its needle. NULL equals NULL.
Buffer<uint32_t> find_places(const Type& type, const Vector& arrays, Vector elements, const Vector& needles) {
  const size_t rows = needles.size();
  Vector wanted = needles;
  if (elements.is_coded() && elements.dictionary().sorted() && needles.is_constant() && !needles.is_null(0) &&
      elements.nulls() == nullptr) {
    const CodeRange codes = elements.dictionary().find({.low = needles.value(0), .high = needles.value(0)});
    wanted = constant_number(codes.begin < codes.end ? codes.begin : nowhere, rows);
    elements = elements.code_vector();
  } else if (!is_scalar(type.physical()) || elements.nulls() != nullptr || needles.nulls() != nullptr) {
    elements = serialize_rows(type, elements);
    wanted =
        needles.is_constant() ? serialize_rows(type, needles.single()).repeat(0, rows) : serialize_rows(type, needles);
  }
  elements = elements.flatten();
  wanted = decoded(wanted);
  Buffer<uint32_t> places(rows);
  visit_scalar(elements.physical(), [&]<typename T>() {
    const T* values = elements.values<T>().data();
    const Rows<T> keys(wanted);
    const ArrayRows bounds(arrays);
    for (size_t row = 0; row < rows; ++row) {
      places[row] = find_place(values, bounds[row], keys[row]);
    }
  });
  return places;
}

const Type& map_member(const Call& call, size_t index) {
  call.expect(0, call.type(0).id() == TypeId::map, "a map");
  return call.argument(0)->type.element().children()[index];
}

template <size_t index>
Binding bind_map_member(Call& call) {
  call.expect_count(1);
  return Kernel{.type = Type::array(map_member(call, index)), .run = [](Arguments arguments, size_t) {
                  return Vector::array(Buffer<uint32_t>(arguments[0].offsets()),
                                       arguments[0].elements().flatten().children()[index]);
                }};
}

/// The type in which `element` compares with the needle in argument 1.
Type search_type(const Call& call, const Type& element) {
  const Type needle = call.type(1);
  if (call.is_constant(1) && needle.is_string() && !element.is_string() && element.id() != TypeId::nothing) {
    const bool is_other_label =
        element.is_enum() &&
        (call.constant(1).is_null() || element.find_enum(std::string_view(call.constant(1).text())) == nullptr);
    if (!is_other_label) return element;
  }
  return lookup_type(element, needle);
}

/// Converts the array in argument 0 and the needle in argument 1 to one element type, and returns that.
Type bind_search(Call& call) {
  call.expect_count(2);
  if (call.type(0).id() == TypeId::map) call.arguments()[0] = call.call("mapKeys", {call.argument(0)});
  const Type element = array_element(call, 0);
  const Type type = search_type(call, element);
  if (element.with_low_cardinality(false) != type.with_low_cardinality(false)) call.convert(0, Type::array(type));
  call.arguments()[1] = call.cast(call.argument(1), type);
  return type;
}

Binding bind_index_of(Call& call) {
  return Kernel{.type = TypeId::uint64, .run = [type = bind_search(call)](Arguments arguments, size_t rows) {
                  const Buffer<uint32_t> places =
                      find_places(type, arguments[0], arguments[0].elements(), arguments[1]);
                  const ArrayRows bounds(arguments[0]);
                  Buffer<uint64_t> numbers(rows);
                  for (size_t row = 0; row < rows; ++row) {
                    numbers[row] = places[row] == nowhere ? 0 : places[row] - bounds[row].begin + 1;
                  }
                  return Vector(std::move(numbers));
                }};
}

Binding bind_has(Call& call) {
  return call.call("notEquals", {call.call("indexOf", call.arguments()), make_constant(0, TypeId::uint8)});
}

Binding bind_has_value(Call& call) {
  call.expect_count(2);
  return call.call("has", {call.call("mapValues", {call.argument(0)}), call.argument(1)});
}

template <bool or_null>
Binding bind_element(Call& call) {
  call.expect_count(2);
  if (call.type(0).id() == TypeId::map) {
    return call.call(call.name(), {call.call("mapValues", {call.argument(0)}), call.call("indexOf", call.arguments())});
  }
  const Type element = array_element(call, 0);
  call.expect(1, call.type(1).is_integer(), "an integer");
  const bool counts_back = is_signed(call.type(1).physical());
  call.convert(1, TypeId::int64);
  const Type type = element.with_low_cardinality(false).with_nullable(element.nullable() ||
                                                                      (or_null && is_scalar(element.physical())));
  return Kernel{.type = type, .run = [type, counts_back](Arguments arguments, size_t rows) {
                  const ArrayRows bounds(arguments[0]);
                  const Rows<int64_t> numbers(arguments[1]);
                  Buffer<uint32_t> places(rows);
                  for (size_t row = 0; row < rows; ++row) {
                    const uint64_t index = static_cast<uint64_t>(numbers[row]) +
                                           (numbers[row] < 0 && counts_back ? bounds[row].size() : -uint64_t{1});
                    places[row] =
                        index < bounds[row].size() ? bounds[row].begin + static_cast<uint32_t>(index) : nowhere;
                  }
                  return take_or_default(arguments[0].elements(), std::move(places), type);
                }};
}

/// Requires: neither is negative.
Int128 quotient_of(Int128 dividend, Int128 divisor) {
  if (divisor == 1) return dividend;
  if ((dividend | divisor) > UINT64_MAX) return dividend / divisor;
  return static_cast<uint64_t>(dividend) / static_cast<uint64_t>(divisor);
}

Vector make_ranges(Arguments arguments, size_t rows, Physical physical) {
  constexpr Int128 most_elements = 500'000'000;
  Buffer<uint32_t> offsets(1, 0);
  const std::array bounds = {Rows<Int128>(arguments[0]), Rows<Int128>(arguments[1]), Rows<Int128>(arguments[2])};
  for (size_t row = 0; row < rows; ++row) {
    const Int128 step = bounds[2][row];
    const Int128 span = step > 0 ? bounds[1][row] - bounds[0][row] : bounds[0][row] - bounds[1][row];
    if (step == 0) throw Error(ErrorCode::argument_out_of_bound, "The step of range cannot be 0");
    const Int128 end = offsets.back() + (span <= 0 ? 0 : 1 + quotient_of(span - 1, step > 0 ? step : -step));
    if (end > most_elements) {
      throw Error(ErrorCode::argument_out_of_bound, "range would make more than {} elements at once", most_elements);
    }
    offsets.push_back(static_cast<uint32_t>(end));
  }
  return visit_width(byte_width(physical), [&]<typename T>() {
    Buffer<T> numbers(offsets.back());
    for (size_t row = 0; row < rows; ++row) {
      std::generate(&numbers[offsets[row]], &numbers[offsets[row + 1]],
                    [next = static_cast<T>(bounds[0][row]), step = static_cast<T>(bounds[2][row])]() mutable {
                      return std::exchange(next, next + step);
                    });
    }
    return Vector::array(std::move(offsets), Vector(std::move(numbers)).reinterpret(physical));
  });
}

Binding bind_range(Call& call) {
  call.expect_count(1, 3);
  if (call.size() == 1) call.arguments().insert(call.arguments().begin(), make_constant(0, TypeId::uint8));
  if (call.size() == 2) call.arguments().push_back(make_constant(1, TypeId::uint8));
  std::vector<Type> types;
  for (size_t i = 0; i < 3; ++i) {
    if (call.type(i).id() == TypeId::ipv4) call.convert(i, TypeId::uint32);
    call.expect(i, call.type(i).is_integer(), "an integer");
    if (!call.is_constant(i) || call.type(i) != TypeId::uint8 || call.constant(i).as<int>() > 1 || i == 1) {
      types.push_back(call.type(i));
    }
    call.arguments()[i] = call.cast(call.argument(i), TypeId::int128);
  }
  const Type type = Type::of(common_type(types).physical());
  return Kernel{.type = Type::array(type),
                .run = [physical = type.physical()](Arguments arguments,
                                                    size_t rows) { return make_ranges(arguments, rows, physical); },
                .can_fail = true};
}

Vector join_arrays(Arguments arguments, size_t rows) {
  const JoinedArrays joined(arguments);
  return pick_elements(joined.elements(), rows, [&](Picks& picks, size_t row) {
    for (size_t i = 0; i < arguments.size(); ++i)
      picks.add_range(joined.places(i, row).begin, joined.places(i, row).end);
  });
}

Binder concatenation(TypeId id) {
  return [id](Call& call) -> Binding {
    call.expect_count(1, SIZE_MAX);
    for (size_t i = 0; i < call.size(); ++i) {
      call.expect(i, call.type(i).id() == id, id == TypeId::map ? "a map" : "an array");
    }
    const Type type = common_type(call.types());
    for (size_t i = 0; i < call.size(); ++i) call.convert(i, type);
    return Kernel{.type = type, .run = join_arrays};
  };
}

Binding bind_tuple_concat(Call& call) {
  call.expect_count(1, SIZE_MAX);
  std::vector<ExpressionPtr> members;
  for (size_t i = 0; i < call.size(); ++i) {
    call.expect(i, call.type(i).id() == TypeId::tuple, "a tuple");
    for (size_t member = 1; member <= call.type(i).children().size(); ++member) {
      members.push_back(call.call("tupleElement", {call.argument(i), make_constant(member, TypeId::uint64)}));
    }
  }
  return call.call("tuple", std::move(members));
}

Binding bind_string_concat(Call& call) {
  call.expect_count(1, 2);
  if (!array_element(call, 0).is_string()) {
    call.convert(0, Type::array(Type(TypeId::string).with_nullable(array_element(call, 0).nullable())));
  }
  const auto run = [separator = call.size() == 2 ? call.constant_string(1) : ""](Arguments arguments, size_t rows) {
    const Vector strings = arguments[0].elements().flatten();
    const auto join = [&, bounds = ArrayRows(arguments[0]), texts = strings.values<Text>()](char* to, size_t row) {
      Text before;
      for (size_t i = bounds[row].begin; i < bounds[row].end; ++i) {
        if (!strings.is_null(i)) to = put_text(put_text(to, std::exchange(before, separator)), texts[i]);
      }
      return to;
    };
    return write_strings(rows, text_bytes(strings) + (strings.size() * separator.size()), join);
  };
  return Kernel{.type = TypeId::string, .run = run, .input_count = 1};
}

Binding bind_map_from_arrays(Call& call) {
  call.expect_count(2);
  for (size_t i = 0; i < 2; ++i) {
    if (call.type(i).id() == TypeId::map) call.convert(i, Type::array(call.type(i).element()));
  }
  if (array_element(call, 0).nullable()) call.convert(0, Type::array(array_element(call, 0).with_nullable(false)));
  const Type type = Type::map(array_element(call, 0), array_element(call, 1));
  call.arguments() = {call.call("arrayZip", call.arguments())};
  return identity_kernel(type);
}

Binding bind_map(Call& call) {
  if (call.size() % 2 != 0) {
    throw Error(ErrorCode::number_of_arguments_doesnt_match, "map takes keys and values in pairs, not {} arguments",
                call.size());
  }
  std::array<std::vector<ExpressionPtr>, 2> members;
  for (size_t i = 0; i < call.size(); ++i) members[i % 2].push_back(call.argument(i));
  return call.call("mapFromArrays", {call.call("array", members[0]), call.call("array", members[1])});
}

}  // namespace

void register_array_access(FunctionRegistry& registry) {
  const Family family(registry);
  const Family with_nulls(registry, NullHandling::by_kernel);
  family.add("length", bind_length, "The bytes of a string, or the elements of an array or map.", "'café'", "5",
             {"LENGTH", "OCTET_LENGTH", "cardinality"});
  family.add("empty", emptiness("equals"), "1 for an empty string, array or map, and for a UUID or address of zeros.",
             "''", "1");
  family.add("notEmpty", emptiness("notEquals"), "The opposite of empty.", "[1]", "1");
  family.add("arrayElement", bind_element<false>,
             "`a[i]`: an element by its number from 1, or from the end if negative; or a map's value by key. Else the "
             "default.",
             "[7, 8], -1", "8");
  family.add("arrayElementOrNull", bind_element<true>, "As arrayElement, with NULL where there is none.", "[7, 8], 3",
             "\\N");
  with_nulls.add("indexOf", bind_index_of, "The number of the first element that equals a value, or 0.", "[7, 8], 8",
                 "2", {"indexOfAssumeSorted"});
  with_nulls.add("has", bind_has, "1 if an array has the element, or a map the key.", "[7, 8], 8", "1");
  family.add("range", bind_range, "`range([start, ]end[, step])`: the integers up to, but without, `end`.", "1, 6, 2",
             "[1,3,5]");
  family.add("arrayConcat", concatenation(TypeId::array), "The elements of all the arrays in turn.", "[1], [2, 3]",
             "[1,2,3]");
  family.add("arrayStringConcat", bind_string_concat, "The elements as text, with an optional separator between them.",
             "['a', 'b'], '-'", "a-b", {"array_to_string"});
  family.add("tupleConcat", bind_tuple_concat, "The members of all the tuples in turn.", "(1, 2), (3, 4)", "(1,2,3,4)");
  with_nulls.add("map", bind_map, "A map of keys and values, given in turn.", "'a', 1", "{'a':1}");
  family.add("mapFromArrays", bind_map_from_arrays, "A map from an array of keys and one of values.", "['a'], [1]",
             "{'a':1}", {"MAP_FROM_ARRAYS"});
  family.add("mapKeys", bind_map_member<0>, "The keys of a map.", "map('a', 1)", "['a']");
  family.add("mapValues", bind_map_member<1>, "The values of a map.", "map('a', 1)", "[1]");
  with_nulls.add("mapContainsKey", bind_has, "1 if the map has the key.", "map('a', 1), 'a'", "1", {"mapContains"});
  with_nulls.add("mapContainsValue", bind_has_value, "1 if the map has the value.", "map('a', 1), 2", "0");
  family.add("mapConcat", concatenation(TypeId::map), "The entries of all the maps in turn.",
             "map('a', 1), map('b', 2)", "{'a':1,'b':2}");
}

}  // namespace stoa
