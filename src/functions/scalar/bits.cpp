#include "functions/lift.h"
#include "functions/number_types.h"
#include "functions/vector_tools.h"
#include "stoa/functions/registry.h"

namespace stoa {
namespace {

/// The integer as wide as the widest argument, signed if any is.
Type check_integers(const Call& call, size_t count) {
  call.expect_count(count);
  for (size_t i = 0; i < count; ++i) {
    call.expect(i, call.type(i).is_integer() || call.type(i).id() == TypeId::ipv4, "an integer");
  }
  const std::vector<Type> types = call.types();
  return integer_type(width_of(std::ranges::max(types, {}, width_of)), std::ranges::any_of(types, has_sign));
}

template <typename Operation>
Binding bind_bitwise(Call& call) {
  const Type type = check_integers(call, 2);
  return Kernel{.type = type, .run = [physical = type.physical()](Arguments arguments, size_t) {
                  const Vector bits = visit_width(byte_width(physical), [&]<typename T>() {
                    return map_rows<T, T>(cast_numbers(arguments[0], physical), cast_numbers(arguments[1], physical),
                                          [](T a, T b) { return static_cast<T>(Operation()(a, b)); });
                  });
                  return bits.reinterpret(physical);
                }};
}

template <bool to_left>
Binding bind_shift(Call& call) {
  const Type type = check_integers(call, 2);
  return Kernel{.type = type, .run = [physical = type.physical()](Arguments arguments, size_t) {
                  return visit_integer(physical, [&]<typename T>() {
                    using U = std::make_unsigned_t<T>;
                    return map_rows<T, U>(cast_numbers(arguments[0], physical), cast_numbers(arguments[1], physical),
                                          [](T value, U count) -> T {
                                            if (count >= 8 * sizeof(T)) return 0;
                                            return to_left ? static_cast<T>(value << count)
                                                           : static_cast<T>(value >> count);
                                          });
                  });
                }};
}

Binding bind_bit_not(Call& call) {
  return Kernel{.type = check_integers(call, 1), .run = [](Arguments arguments, size_t) {
                  const Physical physical = arguments[0].physical();
                  return visit_width(byte_width(physical), [&]<typename T>() {
                    return map_rows<T>(arguments[0], std::bit_not<T>()).reinterpret(physical);
                  });
                }};
}

Binding bind_bit_count(Call& call) {
  check_integers(call, 1);
  return Kernel{.type = TypeId::uint8, .run = [](Arguments arguments, size_t) {
                  return visit_width(byte_width(arguments[0].physical()), [&]<typename T>() {
                    return map_rows<T>(arguments[0], [](T bits) { return static_cast<uint8_t>(std::popcount(bits)); });
                  });
                }};
}

bool bit_test(uint64_t bits, uint64_t index) {
  if (index >= 64) throw Error(ErrorCode::parameter_out_of_bound, "The bit position of bitTest must be 0 to 63");
  return ((bits >> index) & 1) != 0;
}

}  // namespace

void register_bits(FunctionRegistry& registry) {
  registry.add({.name = "bitAnd",
                .doc = "The bits that are set in both integers.",
                .example = {.sql = "bitAnd(12, 10)", .result = "8"},
                .kernel = bind_bitwise<std::bit_and<>>});
  registry.add({.name = "bitOr",
                .doc = "The bits that are set in either integer.",
                .example = {.sql = "bitOr(12, 10)", .result = "14"},
                .kernel = bind_bitwise<std::bit_or<>>});
  registry.add({.name = "bitXor",
                .doc = "The bits that are set in just one of two integers.",
                .example = {.sql = "bitXor(12, 10)", .result = "6"},
                .kernel = bind_bitwise<std::bit_xor<>>});
  registry.add({.name = "bitNot",
                .doc = "The integer with all its bits flipped.",
                .example = {.sql = "bitNot(5)", .result = "250"},
                .kernel = bind_bit_not});
  registry.add({.name = "bitShiftLeft",
                .doc = "`bitShiftLeft(x, n)`: the bits of `x`, moved `n` places up.",
                .example = {.sql = "bitShiftLeft(3, 2)", .result = "12"},
                .kernel = bind_shift<true>});
  registry.add({.name = "bitShiftRight",
                .doc = "`bitShiftRight(x, n)`: the bits of `x`, moved `n` places down.",
                .example = {.sql = "bitShiftRight(12, 2)", .result = "3"},
                .kernel = bind_shift<false>});
  registry.add({.name = "bitCount",
                .doc = "How many bits of the integer are set.",
                .example = {.sql = "bitCount(13)", .result = "3"},
                .kernel = bind_bit_count});
  registry.add({.name = "bitTest",
                .doc = "Bit `index` of `x`, counting from 0 at the lowest.",
                .example = {.sql = "bitTest(4, 2)", .result = "1"},
                .kernel = lift<bit_test>("x", "index")});
}

}  // namespace stoa
