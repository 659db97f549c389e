#include "functions/family.h"
#include "functions/lift.h"
#include "functions/number_types.h"
#include "functions/scalar/bit_strings.h"
#include "functions/vector_tools.h"
#include "stoa/functions/registry.h"

namespace stoa {
namespace {

using Text = std::string_view;

/// The integer as wide as the widest argument, signed if any is.
Type check_integers(const Call& call, size_t count) {
  call.expect_count(count);
  for (size_t i = 0; i < count; ++i) {
    call.expect(i, call.type(i).is_integer() || call.type(i).id() == TypeId::ipv4 || call.type(i).id() == TypeId::ipv6,
                "an integer");
  }
  const std::vector<Type> types = call.types();
  return integer_type(width_of(std::ranges::max(types, {}, width_of)), std::ranges::any_of(types, has_sign));
}

/// Byte by byte, on strings of one length.
template <typename Operation>
Binding bind_bytewise(Call& call) {
  call.expect(1, call.type(1) == call.type(0), "of the first argument's type");
  const auto run = [](Arguments arguments, size_t rows) {
    return build_strings(
        rows, [a = Rows<Text>(arguments[0]), b = Rows<Text>(arguments[1])](Buffer<char>& out, size_t row) {
          if (a[row].size() != b[row].size()) {
            throw Error(ErrorCode::bad_arguments, "Strings of {} and {} bytes cannot be combined bit by bit",
                        a[row].size(), b[row].size());
          }
          std::ranges::transform(a[row], b[row], out.extend(a[row].size()), Operation());
        });
  };
  return Kernel{.type = call.type(0), .run = run, .can_fail = true};
}

template <typename Operation>
Binding bind_bitwise(Call& call) {
  if (call.size() == 2 && call.type(0).is_string()) return bind_bytewise<Operation>(call);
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
Binding bind_bit_shift(Call& call) {
  if (call.size() == 2 && call.type(0).is_string()) return bind_string_shift(call, to_left);
  const Type type = check_integers(call, 2);
  if (has_sign(call.type(1)) && call.is_constant(1) && !call.constant(1).is_null() && call.constant_integer(1) < 0)
    fail_negative_shift();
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

void flip_bytes(Buffer<char>& out, Text bytes) {
  std::ranges::transform(bytes, out.extend(bytes.size()), std::bit_not<char>());
}

Binding bind_bit_not(Call& call) {
  if (call.size() == 1 && call.type(0).is_string()) {
    Binding binding = lift<flip_bytes>("bytes")(call);
    std::get<Kernel>(binding).type = call.type(0);
    return binding;
  }
  return Kernel{.type = check_integers(call, 1), .run = [](Arguments arguments, size_t) {
                  const Physical physical = arguments[0].physical();
                  return visit_width(byte_width(physical), [&]<typename T>() {
                    return map_rows<T>(arguments[0], std::bit_not<T>()).reinterpret(physical);
                  });
                }};
}

uint64_t count_string_bits(Text bytes) noexcept {
  uint64_t count = 0;
  for (const char byte : bytes) count += std::popcount(static_cast<uint8_t>(byte));
  return count;
}

Binding bind_bit_count(Call& call) {
  call.expect_count(1);
  if (call.type(0).is_string()) return lift<count_string_bits>("bytes")(call);
  if (!call.type(0).is_float()) check_integers(call, 1);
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

/// A constant position is checked once, and the test can then run on many rows at a time.
Binding bind_bit_test(Call& call) {
  const bool is_fixed = call.size() == 2 && call.type(0).is_integer() && call.type(1).is_integer() &&
                        call.is_constant(1) && !call.constant(1).is_null();
  const int64_t index = is_fixed ? call.constant_integer(1) : -1;
  if (index < 0 || std::cmp_greater_equal(index, std::min<size_t>(8 * width_of(call.type(0)), 64))) {
    return lift<bit_test>("x", "index")(call);
  }
  const auto run = [index](Arguments arguments, size_t) {
    return visit_width(byte_width(arguments[0].physical()), [&]<typename T>() {
      return map_rows<T>(arguments[0], [bit = static_cast<T>(T{1} << index)](T bits) { return (bits & bit) != 0; });
    });
  };
  return Kernel{.type = TypeId::uint8, .run = run, .input_count = 1};
}

Binding bind_bit_distance(Call& call) { return call.call("bitCount", {call.call("bitXor", call.arguments())}); }

Binder several_tests(const char* combination) {
  return [combination](Call& call) -> Binding {
    call.expect_count(2, SIZE_MAX);
    std::vector<ExpressionPtr> tests;
    for (size_t i = 1; i < call.size(); ++i) {
      tests.push_back(call.call("bitTest", {call.argument(0), call.argument(i)}));
    }
    return tests.size() == 1 ? tests[0] : call.call(combination, std::move(tests));
  };
}

template <int direction>
Binding bind_bit_rotate(Call& call) {
  const Type type = check_integers(call, 2);
  const auto run = [physical = type.physical()](Arguments arguments, size_t) {
    const Vector bits = visit_width(byte_width(physical), [&]<typename T>() {
      return map_rows<T, uint8_t>(cast_numbers(arguments[0], physical), cast_numbers(arguments[1], Physical::u8),
                                  [](T value, uint8_t count) { return std::rotl(value, direction * count); });
    });
    return bits.reinterpret(physical);
  };
  return Kernel{.type = type, .run = run};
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
                .kernel = bind_bit_shift<true>});
  registry.add({.name = "bitShiftRight",
                .doc = "`bitShiftRight(x, n)`: the bits of `x`, moved `n` places down.",
                .example = {.sql = "bitShiftRight(12, 2)", .result = "3"},
                .kernel = bind_bit_shift<false>});
  registry.add({.name = "bitCount",
                .doc = "How many bits of the integer are set.",
                .example = {.sql = "bitCount(13)", .result = "3"},
                .kernel = bind_bit_count});
  registry.add({.name = "bitTest",
                .doc = "Bit `index` of `x`, counting from 0 at the lowest.",
                .example = {.sql = "bitTest(4, 2)", .result = "1"},
                .kernel = bind_bit_test});
  const Family family(registry);
  family.add("bitTestAll", several_tests("and"), "`bitTestAll(x, index...)`: 1 if all these bits of `x` are set.",
             "5, 0, 1", "0");
  family.add("bitTestAny", several_tests("or"), "`bitTestAny(x, index...)`: 1 if any of these bits of `x` is set.",
             "5, 0, 1", "1");
  family.add("bitRotateLeft", bind_bit_rotate<1>, "As bitShiftLeft, but the bits that leave come in at the other end.",
             "129, 1", "3");
  family.add("bitRotateRight", bind_bit_rotate<-1>,
             "As bitShiftRight, but the bits that leave come in at the other end.", "3, 1", "129");
  family.add("bitHammingDistance", bind_bit_distance, "In how many bits two values differ.", "5, 6", "2");
}

}  // namespace stoa
