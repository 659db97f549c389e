// Strings as rows of bits, and integers as sets of them.
#include "functions/scalar/bit_strings.h"

#include "functions/family.h"
#include "functions/lift.h"

namespace stoa {
namespace {

using Text = std::string_view;

/// Appends `count` bytes made of the bits of `bytes` from bit `first` on. Bits outside `bytes` are 0.
void append_bits(Buffer<char>& out, Text bytes, int64_t first, size_t count) {
  const auto byte = [&](int64_t index) -> unsigned {
    return index >= 0 && index < std::ssize(bytes) ? static_cast<uint8_t>(bytes[index]) : 0;
  };
  const auto shift = static_cast<unsigned>(first & 7);
  for (int64_t index = first >> 3; char& next : std::span(out.extend(count), count)) {
    next = static_cast<char>((byte(index) << shift) | (byte(index + 1) >> (8 - shift)));
    ++index;
  }
}

/// A FixedString keeps its size. A String gets the bytes that its bits need, and none if all are shifted out.
template <bool to_left, bool is_fixed>
void shift_bytes(Buffer<char>& out, Text bytes, int64_t count) {
  if (count < 0) fail_negative_shift();
  const int64_t bits = 8 * std::ssize(bytes);
  count = std::min(count, bits);
  if (!is_fixed && count == bits) return;
  const int64_t change = to_left ? count : -count;
  const int64_t size = is_fixed ? std::ssize(bytes) : (bits + change + 7) / 8;
  append_bits(out, bytes, bits + change - (8 * size), size);
}

void slice_bits(Buffer<char>& out, Text bytes, int64_t offset, int64_t length) {
  const Int128 size = 8 * std::ssize(bytes);
  const Int128 begin = offset > 0 ? offset - 1 : size + offset;
  const auto end = static_cast<int64_t>(std::clamp<Int128>(length >= 0 ? begin + length : size + length, 0, size));
  const auto first = static_cast<int64_t>(std::clamp<Int128>(begin, 0, end));
  append_bits(out, bytes, first, (end - first + 7) / 8);
  if ((end - first) % 8 != 0) out.back() = static_cast<char>(out.back() & (0xFF00 >> ((end - first) % 8)));
}

Binding bind_bit_slice(Call& call) {
  call.expect_count(2, 3);
  if (call.size() == 2) call.arguments().push_back(make_constant(INT64_MAX, TypeId::int64));
  return lift<slice_bits>("bytes", "offset", "length")(call);
}

Type one_integer(const Call& call) {
  call.expect_count(1);
  call.expect(0, call.type(0).is_integer(), "an integer");
  return Type::of(call.type(0).physical());
}

Binding bind_byte_swap(Call& call) {
  return Kernel{.type = one_integer(call), .run = [](Arguments arguments, size_t) {
                  const Physical physical = arguments[0].physical();
                  return visit_width(byte_width(physical), [&]<typename T>() {
                    return map_rows<T>(arguments[0], [](T bits) { return std::byteswap(bits); }).reinterpret(physical);
                  });
                }};
}

/// The set bits of each integer, as their positions or else their values.
template <bool as_positions>
Binding bind_set_bits(Call& call) {
  const Type own = one_integer(call);
  const Type element = as_positions ? Type(TypeId::uint64) : own;
  const auto run = [physical = element.physical()](Arguments arguments, size_t) {
    return visit_width(byte_width(arguments[0].physical()), [&]<typename T>() {
      Buffer<std::conditional_t<as_positions, uint64_t, T>> found;
      Buffer<uint32_t> offsets(1, 0);
      for (T bits : arguments[0].values<T>()) {
        for (; bits != 0; bits &= bits - 1)
          found.push_back(as_positions ? std::countr_zero(bits) : T{1} << std::countr_zero(bits));
        offsets.push_back(array_offset(found.size()));
      }
      return Vector::array(std::move(offsets), Vector(std::move(found)).reinterpret(physical));
    });
  };
  return Kernel{.type = Type::array(element), .run = run};
}

Binding bind_mask_to_list(Call& call) {
  return call.call("arrayStringConcat",
                   {call.call("bitmaskToArray", call.arguments()), make_constant(",", TypeId::string)});
}

}  // namespace

void fail_negative_shift() {
  throw Error(ErrorCode::argument_out_of_bound, "Bits cannot be shifted by a negative number");
}

Binding bind_string_shift(Call& call, bool to_left) {
  const bool is_fixed = call.type(0).id() == TypeId::fixed_string;
  const Binder left =
      is_fixed ? lift<shift_bytes<true, true>>("bytes", "count") : lift<shift_bytes<true, false>>("bytes", "count");
  const Binder right =
      is_fixed ? lift<shift_bytes<false, true>>("bytes", "count") : lift<shift_bytes<false, false>>("bytes", "count");
  Binding binding = (to_left ? left : right)(call);
  std::get<Kernel>(binding).type = call.type(0);
  return binding;
}

void register_bit_strings(FunctionRegistry& registry) {
  const Family family(registry);
  family.add("bitSlice", bind_bit_slice,
             "`bitSlice(bytes, offset[, length])`: as substring, counting bits. Zeros fill the last byte.",
             "'abc', 9, 8", "b");
  family.add("byteSwap", bind_byte_swap, "The integer with its bytes in reverse order.", "258", "513");
  family.add("bitmaskToArray", bind_set_bits<false>, "The powers of two that add up to an integer.", "50", "[2,16,32]");
  family.add("bitmaskToList", bind_mask_to_list, "As bitmaskToArray, as text with commas.", "50", "2,16,32");
  family.add("bitPositionsToArray", bind_set_bits<true>, "The positions, from 0, of the bits that are set.", "50",
             "[1,4,5]");
}

}  // namespace stoa
