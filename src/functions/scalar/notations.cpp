// Bytes and numbers in other notations.
#include <openssl/evp.h>

#include <bit>
#include <charconv>
#include <cmath>

#include "columns/digits.h"
#include "columns/short_text.h"
#include "functions/family.h"
#include "functions/lift.h"
#include "functions/moments.h"
#include "stoa/base/bytes.h"
#include "stoa/base/text.h"
#include "stoa/columns/value_text.h"
#include "stoa/functions/registry.h"

namespace stoa {
namespace {

using Text = std::string_view;

template <int bits>
[[gnu::always_inline]] inline char* put_byte_digits(char* to, uint8_t byte) {
  if constexpr (bits == 4) return put_hex_byte(to, byte);
  // The product has a copy of the byte every 9 bits, which puts one of its bits at the top of each byte.
  store(to, (((byte * uint64_t{0x8040'2010'0804'0201}) >> 7) & 0x0101'0101'0101'0101) | 0x3030'3030'3030'3030);
  return to + 8;
}

template <int bits>
void append_digits(Buffer<char>& out, Text bytes) {
  char* to = out.extend(bytes.size() * 8 / bits);
  for (const uint8_t byte : bytes) to = put_byte_digits<bits>(to, byte);
}

/// Integers, dates and addresses are written as numbers, and other types as their bytes lie in memory.
template <int bits>
Binding bind_digits(Call& call) {
  call.expect_count(1);
  const Type type = call.type(0);
  if (type.is_string()) return lift<append_digits<bits>>("bytes")(call);
  call.expect(0, is_number(type.physical()) && !type.is_enum(), "a number or a string");
  const bool in_memory_order = type.is_float() || type.scale() > 0 || type.is_decimal();
  const bool is_address = type.id() == TypeId::uuid || type.id() == TypeId::ipv6;
  const auto run = [=, is_uuid = type.id() == TypeId::uuid](Arguments arguments, size_t rows) {
    return visit_width(byte_width(type.physical()), [&]<typename T>() {
      const auto write = [in_memory_order, is_address, is_uuid, values = arguments[0].values<T>()](char* to,
                                                                                                   size_t row) {
        const T number = is_uuid ? std::rotl(values[row], 64) : values[row];
        const T value = in_memory_order ? std::byteswap(number) : number;
        const size_t bytes = in_memory_order || is_address ? sizeof(T) : (std::bit_width<T>(value | 1) + 7) / 8;
        for (size_t i = bytes; i-- > 0;) to = put_byte_digits<bits>(to, static_cast<uint8_t>(value >> (8 * i)));
        return to;
      };
      return write_strings(rows, rows * sizeof(T) * 8 / bits, write);
    });
  };
  return Kernel{.type = TypeId::string, .run = run};
}

template <size_t bits>
void read_digits(Buffer<char>& out, Text digits) {
  unsigned byte = 0;
  for (size_t i = 0; i < digits.size(); ++i) {
    byte = (byte << bits) | (((digits[i] & 0xF) + (digits[i] > '9' ? 9 : 0)) & ((1 << bits) - 1));
    if ((digits.size() - 1 - i) % (8 / bits) == 0) out.push_back(static_cast<char>(std::exchange(byte, 0)));
  }
}

void to_base64(Buffer<char>& out, Text bytes) {
  EVP_EncodeBlock(reinterpret_cast<uint8_t*>(out.extend((bytes.size() + 2) / 3 * 4)), unsigned_bytes(bytes),
                  static_cast<int>(bytes.size()));
}

template <bool must_fit>
void from_base64(Buffer<char>& out, Text text) {
  const size_t start = out.size();
  const size_t padding = text.size() - (text.find_last_not_of('=') + 1);
  const int size = EVP_DecodeBlock(reinterpret_cast<uint8_t*>(out.extend(text.size())), unsigned_bytes(text),
                                   static_cast<int>(text.size()));
  const bool valid = size >= 0 && padding <= 2 && !text.substr(0, text.size() - padding).contains('=');
  if (!valid && must_fit)
    throw Error(ErrorCode::incorrect_data, "{} is not Base64", stoa::quoted_text(text.substr(0, 100)));
  out.resize(valid ? start + size - padding : start);
}

constexpr std::array binary_sizes = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB", " ZiB", " YiB"};
constexpr std::array decimal_sizes = {" B", " KB", " MB", " GB", " TB", " PB", " EB", " ZB", " YB"};
constexpr std::array quantities = {"",
                                   " thousand",
                                   " million",
                                   " billion",
                                   " trillion",
                                   " quadrillion",
                                   " quintillion",
                                   " sextillion",
                                   " septillion",
                                   " octillion",
                                   " nonillion",
                                   " decillion",
                                   " undecillion",
                                   " duodecillion",
                                   " tredecillion",
                                   " quattuordecillion",
                                   " quindecillion",
                                   " sexdecillion",
                                   " septendecillion",
                                   " octodecillion",
                                   " novemdecillion",
                                   " vigintillion"};

void float_with_digits(Buffer<char>& out, double number, uint8_t digits) {
  const size_t most_bytes = std::numeric_limits<double>::max_exponent10 + sizeof("-0.") + digits;
  append_at_most(out, most_bytes, [&](char* to) {
    return std::to_chars(to, to + most_bytes, number, std::chars_format::fixed, digits).ptr;
  });
}

template <const auto& units, int step>
void append_in_units(Buffer<char>& out, double number, uint8_t digits) {
  size_t unit = 0;
  for (; unit + 1 < units.size() && std::fabs(number) >= step; ++unit) number /= step;
  float_with_digits(out, number, digits);
  append_text(out, units[unit]);
}

template <const auto& units, int step>
Binding bind_in_units(Call& call) {
  call.expect_count(1, 2);
  if (call.size() == 1) call.arguments().push_back(make_constant(2, TypeId::uint8));
  return lift<append_in_units<units, step>>("number", "digits")(call);
}

constexpr std::array<std::pair<Text, double>, 9> duration_units = {{{"year", 365 * 86400},
                                                                    {"month", 30.5 * 86400},
                                                                    {"day", 86400},
                                                                    {"hour", 3600},
                                                                    {"minute", 60},
                                                                    {"second", 1},
                                                                    {"millisecond", 1e-3},
                                                                    {"microsecond", 1e-6},
                                                                    {"nanosecond", 1e-9}}};

size_t duration_unit(Text plural, size_t otherwise) {
  if (plural.empty()) return otherwise;
  const auto* unit =
      std::ranges::find(duration_units, plural.substr(0, plural.size() - 1), &std::pair<Text, double>::first);
  if (unit == duration_units.end() || !plural.ends_with('s')) {
    throw Error(ErrorCode::bad_arguments, "{} is no unit such as 'days' or 'seconds'", stoa::quoted_text(plural));
  }
  return unit - duration_units.begin();
}

void duration_text(Buffer<char>& out, double seconds, Text largest, Text smallest) {
  constexpr size_t second_unit = 5;
  const size_t first = duration_unit(largest, 0);
  const size_t last = duration_unit(smallest, first > second_unit ? duration_units.size() - 1 : second_unit);
  if (last < first) throw Error(ErrorCode::bad_arguments, "The smallest unit is larger than the largest");
  if (!std::isfinite(seconds)) return out.append(fmt::format("{}", seconds));
  if (seconds < 0) out.push_back('-');
  // Whole seconds and nanoseconds are kept apart, so that neither rounds the other.
  double left = std::floor(std::fabs(seconds));
  const double nanoseconds = std::round((std::fabs(seconds) - left) * 1e9);
  std::array<std::pair<double, Text>, duration_units.size()> parts;
  size_t part_count = 0;
  for (size_t unit = first; unit <= last; ++unit) {
    if (unit == std::max(first, second_unit + 1)) left = (left * 1e9) + nanoseconds;
    const double size =
        unit > second_unit ? std::round(duration_units[unit].second * 1e9) : duration_units[unit].second;
    const double count = std::floor(left / size);
    left -= count * size;
    if (count > 0) parts[part_count++] = {count, duration_units[unit].first};
    // A float this large knows nothing of the smaller units.
    if (std::fabs(seconds) >= 0x1p53) break;
  }
  if (part_count == 0)
    parts[part_count++] = {0, duration_units[first > second_unit ? last : std::min(last, second_unit)].first};
  for (size_t i = 0; i < part_count; ++i) {
    const auto [count, unit] = parts[i];
    if (i > 0) out.append(Text(i + 1 == part_count ? " and " : ", "));
    if (count < 0x1p53) {
      append_at_most(out, integer_text_bytes<int64_t>,
                     [count](char* to) { return put_integer(to, static_cast<int64_t>(count)); });
    } else {
      out.append(value_to_text(TypeId::float64, count, TextStyle::plain));
    }
    out.push_back(' ');
    append_text(out, unit);
    if (count != 1) out.push_back('s');
  }
}

void pad_fraction(Buffer<char>& out, Text number, uint8_t digits) {
  const size_t point = std::min(number.find('.'), number.size());
  out.append(number.substr(0, point));
  if (digits == 0) return;
  out.push_back('.');
  const size_t end = out.size() + digits;
  out.append(number.substr(std::min(point + 1, number.size())));
  out.resize(end, '0');
}

Binding bind_decimal_string(Call& call) {
  constexpr int64_t most_digits = 77;
  call.expect_count(2);
  call.expect(0, call.type(0).is_number(), "a number");
  const int64_t digits = call.constant_integer(1);
  if (digits < 0 || digits > most_digits) {
    throw Error(ErrorCode::bad_arguments, "toDecimalString writes 0 to {} digits after the point, not {}", most_digits,
                digits);
  }
  if (call.type(0).is_float()) return lift<float_with_digits>("number", "digits")(call);
  if (call.type(0).id() == TypeId::boolean) call.convert(0, TypeId::uint8);
  call.arguments()[0] = call.call("toString", {call.call("round", call.arguments())});
  return lift<pad_fraction>("number", "digits")(call);
}

Binding bind_duration(Call& call) {
  call.expect_count(1, 3);
  if (const Type type = call.type(0); type.id() == TypeId::interval) {
    call.expect(0, type.interval_unit() < IntervalUnit::month, "an interval of a fixed length");
    const auto nanoseconds = static_cast<double>(unit_nanoseconds(type.interval_unit()));
    call.convert(0, TypeId::int64);
    call.arguments()[0] = call.call("multiply", {call.argument(0), make_constant(nanoseconds / 1e9, TypeId::float64)});
  }
  call.arguments().resize(3, make_constant("", TypeId::string));
  return lift<duration_text>("seconds", "largest unit", "smallest unit")(call);
}

void draw_bar(Buffer<char>& out, double value, double low, double high, double width) {
  constexpr std::array<Text, 9> eighths = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
  if (!(width >= 1 && width <= 1000)) {
    throw Error(ErrorCode::argument_out_of_bound, "The width of a bar is from 1 to 1000, not {}", width);
  }
  const double filled = value > low ? (value >= high ? width : (value - low) / (high - low) * width) : 0;
  for (auto left = static_cast<int>(std::isfinite(filled) ? filled * 8 : 0); left > 0; left -= 8) {
    append_text(out, eighths[std::min(left, 8)]);
  }
}

Binding bind_bar(Call& call) {
  if (call.size() == 3) call.arguments().push_back(make_constant(80, TypeId::uint8));
  return lift<draw_bar>("value", "low", "high", "width")(call);
}

}  // namespace

void register_notations(FunctionRegistry& registry) {
  const Family family(registry);
  family.add("hex", bind_digits<4>, "A number or the bytes of a string in hex digits.", "256", "0100", {"HEX"});
  family.add("bin", bind_digits<1>, "A number or the bytes of a string in binary digits.", "5", "00000101", {"BIN"});
  family.add("unhex", lift<read_digits<4>>("digits"), "The bytes that hex digits stand for.", "'6869'", "hi",
             {"UNHEX"});
  family.add("unbin", lift<read_digits<1>>("digits"), "The bytes that binary digits stand for.", "'1100001'", "a",
             {"UNBIN"});
  family.add("base64Encode", lift<to_base64>("bytes"), "The bytes in Base64.", "'hi'", "aGk=", {"TO_BASE64"});
  family.add("base64Decode", lift<from_base64<true>>("text"), "The bytes that Base64 text stands for.", "'aGk='", "hi",
             {"FROM_BASE64"});
  family.add("tryBase64Decode", lift<from_base64<false>>("text"),
             "As base64Decode, but other text gives an empty string.", "'aGk='", "hi");
  family.add("formatReadableSize", bind_in_units<binary_sizes, 1024>,
             "A size in KiB, MiB and so on, with two or a given number of digits after the point.", "1536", "1.50 KiB",
             {"FORMAT_BYTES"});
  family.add("formatReadableDecimalSize", bind_in_units<decimal_sizes, 1000>, "A size in KB, MB and so on.", "1500",
             "1.50 KB");
  family.add("formatReadableQuantity", bind_in_units<quantities, 1000>, "A number in thousands, millions and so on.",
             "1500", "1.50 thousand");
  family.add("formatReadableTimeDelta", bind_duration,
             "Seconds in words, with an optional largest and smallest unit such as 'hours'.", "3725",
             "1 hour, 2 minutes and 5 seconds");
  family.add("toDecimalString", bind_decimal_string, "A number as text, with just this many digits after the point.",
             "2.5, 3", "2.500");
  family.add("bar", bind_bar, "`bar(x, low, high[, width])`: a bar as long as `x` is far from `low` to `high`.",
             "5, 0, 10, 5", "██▌");
}

}  // namespace stoa
