// Bytes in larger bases, and quantities read from words.
#include <charconv>
#include <cmath>

#include "columns/digits.h"
#include "columns/short_text.h"
#include "functions/family.h"
#include "functions/lift.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

using Text = std::string_view;

/// An encoding of RFC 4648, in which each digit stands for a fixed number of bits.
struct BitCode {
  Text name;
  Text digits;
  Text other_digits;  ///< Are read as those at the same places.
  int bits;

  /// The text is filled with `=` to a multiple of this.
  size_t group;
};

constexpr BitCode base32{.name = "Base32",
                         .digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567",
                         .other_digits = "abcdefghijklmnopqrstuvwxyz",
                         .bits = 5,
                         .group = 8};
constexpr BitCode base64_url{.name = "Base64URL",
                             .digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_",
                             .bits = 6,
                             .group = 1};

template <const BitCode& code>
void encode_bits(Buffer<char>& out, Text bytes) {
  append_at_most(out, (2 * bytes.size()) + code.group, [bytes](char* const start) {
    char* to = start;
    uint32_t pending = 0;
    int count = 0;
    for (const uint8_t byte : bytes) {
      pending = (pending << 8) | byte;
      for (count += 8; count >= code.bits;) *to++ = code.digits[(pending >> (count -= code.bits)) % code.digits.size()];
    }
    if (count > 0) *to++ = code.digits[(pending << (code.bits - count)) % code.digits.size()];
    while ((to - start) % code.group != 0) *to++ = '=';
    return to;
  });
}

template <const BitCode& code>
bool decode_bits(Buffer<char>& out, Text text) {
  static constexpr auto values = digit_values({code.digits, code.other_digits});
  const Text digits = text.substr(0, text.find_last_not_of('=') + 1);
  char* to = out.extend(digits.size() * code.bits / 8);
  uint32_t pending = 0;
  int count = 0;
  for (const uint8_t c : digits) {
    if (values[c] < 0) return false;
    pending = (pending << code.bits) | values[c];
    count += code.bits;
    if (count >= 8) *to++ = static_cast<char>(pending >> (count -= 8));
  }
  return count < code.bits && text.size() % code.group == 0;
}

constexpr Text base58_digits = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";

/// Appends the digits of a number, as values, in another base. Each leading zero stays one.
template <unsigned from, unsigned to>
void change_base(Buffer<char>& out, Text digits) {
  // The time grows with the square of the length.
  constexpr size_t longest = 10'000;
  if (digits.size() > longest) {
    throw Error(ErrorCode::too_large_string_size, "Base58 is for at most {} bytes, not {}", longest, digits.size());
  }
  const size_t start = out.size();
  for (unsigned carry : std::span(reinterpret_cast<const uint8_t*>(digits.data()), digits.size())) {
    for (size_t i = start; i < out.size() || carry > 0; ++i, carry /= to) {
      if (i == out.size()) out.push_back(0);
      carry += static_cast<uint8_t>(out[i]) * from;
      out[i] = static_cast<char>(carry % to);
    }
  }
  out.resize(out.size() + std::min(digits.find_first_not_of('\0'), digits.size()), 0);
  std::reverse(out.begin() + start, out.end());
}

void encode_base58(Buffer<char>& out, Text bytes) {
  const size_t start = out.size();
  change_base<256, 58>(out, bytes);
  for (size_t i = start; i < out.size(); ++i) out[i] = base58_digits[out[i]];
}

bool decode_base58(Buffer<char>& out, Text text) {
  static constexpr auto values = digit_values({base58_digits});
  std::string digits(text);
  for (char& digit : digits) {
    if (values[static_cast<uint8_t>(digit)] < 0) return false;
    digit = values[static_cast<uint8_t>(digit)];
  }
  change_base<58, 256>(out, digits);
  return true;
}

template <bool (*decode)(Buffer<char>&, Text), bool must_fit>
void decode_or_fail(Buffer<char>& out, Text text) {
  const size_t start = out.size();
  if (decode(out, text)) return;
  if (must_fit)
    throw Error(ErrorCode::incorrect_data, "{} is not in the encoding that it is decoded from",
                stoa::quoted_text(text.substr(0, 100)));
  out.resize(start);
}

template <auto encode, auto decode>
void add_code(const Family& family, Text name, Text example) {
  const std::string prefix = fmt::format("b{}", name.substr(1));
  family.add(prefix + "Encode", lift<encode>("bytes"), fmt::format("The bytes in {}.", name), "'hi'",
             std::string(example));
  family.add(prefix + "Decode", lift<decode_or_fail<decode, true>>("text"),
             fmt::format("The bytes that {} text stands for.", name), stoa::quoted_text(example), "hi");
  family.add(fmt::format("try{}Decode", name), lift<decode_or_fail<decode, false>>("text"),
             fmt::format("As {}Decode, but other text gives an empty string.", prefix), stoa::quoted_text(example),
             "hi");
}

/// As in MySQL: it reads as far as there are digits, and a negative number wraps around unless `to` is negative.
void change_number_base(Buffer<char>& out, Text text, int64_t from, int64_t to) {
  const auto is_base = [](int64_t base) { return (base >= 2 && base <= 36) || (base >= -36 && base <= -2); };
  if (!is_base(from) || !is_base(to))
    throw Error(ErrorCode::bad_arguments, "The bases of conv are 2 to 36, not {} and {}", from, to);
  text.remove_prefix(std::min(text.find_first_not_of(" +"), text.size()));
  const bool is_negative = text.starts_with('-');
  uint64_t number = 0;
  if (std::from_chars(text.begin() + (is_negative ? 1 : 0), text.end(), number, static_cast<int>(std::abs(from))).ec ==
      std::errc::result_out_of_range) {
    number = UINT64_MAX;
  } else if (is_negative) {
    number = -number;
  }
  std::array<char, 65> digits{};
  char* end =
      to > 0 ? std::to_chars(digits.begin(), digits.end(), number, static_cast<int>(to)).ptr
             : std::to_chars(digits.begin(), digits.end(), static_cast<int64_t>(number), static_cast<int>(-to)).ptr;
  out.append(to_upper(Text(digits.data(), end)));
}

Binding bind_conv(Call& call) {
  call.expect_count(3);
  if (call.type(0).is_number()) call.convert(0, TypeId::string);
  return lift<change_number_base>("number", "base", "new base")(call);
}

void skip(Text& rest, Text characters) {
  rest.remove_prefix(std::min(rest.find_first_not_of(characters), rest.size()));
}

/// Takes a number that is not negative, and the word after it, off `rest`.
std::optional<std::pair<double, Text>> take_quantity(Text& rest) {
  double number = 0;
  const auto [end, error] = std::from_chars(rest.begin(), rest.end(), number);
  if (error != std::errc() || !std::isfinite(number) || number < 0) return std::nullopt;
  rest = {end, rest.end()};
  skip(rest, " ");
  const Text word = rest.substr(0, rest.find_first_of("0123456789 ,;:+-."));
  rest.remove_prefix(word.size());
  return std::pair(number, word);
}

std::optional<uint64_t> size_of_text(Text text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const auto quantity = take_quantity(text);
  if (!quantity || !text.empty()) return std::nullopt;
  const std::string unit = to_lower(quantity->second);
  const size_t power = unit.empty() ? Text::npos : Text("bkmgtpe").find(unit[0]);
  if (power == Text::npos || (power == 0 ? unit != "b" : unit.substr(1) != "b" && unit.substr(1) != "ib"))
    return std::nullopt;
  const double bytes = std::ceil(quantity->first * std::pow(unit.ends_with("ib") ? 1024 : 1000, power));
  return bytes < 0x1p64 ? std::optional(static_cast<uint64_t>(bytes)) : std::nullopt;
}

Binder size_parser(Text form) {
  return [form](Call& call) -> Binding {
    call.expect_count(1);
    call.expect(0, call.type(0).is_string(), "a string");
    const Type type = Type(TypeId::uint64).with_nullable(form == "OrNull");
    const auto run = [type, form](Arguments arguments, size_t) {
      VectorBuilder sizes(type);
      for (const Text text : arguments[0].values<Text>()) {
        const std::optional<uint64_t> size = size_of_text(text);
        if (!size && form.empty())
          throw Error(ErrorCode::cannot_parse_text, "{} is no size such as '1.5 KiB' that fits UInt64",
                      stoa::quoted_text(text.substr(0, 100)));
        size ? sizes.push_number(*size) : sizes.push_default();
      }
      return sizes.finish();
    };
    return Kernel{.type = type, .run = run, .can_fail = form.empty()};
  };
}

double seconds_of_text(Text text) {
  constexpr std::array<std::pair<Text, double>, 10> units = {{{"|years|year|yr|y|", 365 * 86400},
                                                              {"|months|month|mo|", 30.5 * 86400},
                                                              {"|weeks|week|w|", 7 * 86400},
                                                              {"|days|day|d|", 86400},
                                                              {"|hours|hour|hr|h|", 3600},
                                                              {"|minutes|minute|min|m|", 60},
                                                              {"|seconds|second|sec|s|", 1},
                                                              {"|milliseconds|millisecond|millisec|ms|", 1e-3},
                                                              {"|microseconds|microsecond|microsec|μs|µs|us|", 1e-6},
                                                              {"|nanoseconds|nanosecond|nanosec|nsec|ns|", 1e-9}}};
  double seconds = 0;
  Text rest = text;
  skip(rest, " ");
  do {
    const auto quantity = take_quantity(rest);
    const std::string word = quantity ? fmt::format("|{}|", quantity->second) : "||";
    const auto* unit = std::ranges::find_if(units, [&](const auto& entry) { return entry.first.contains(word); });
    if (unit == units.end())
      throw Error(ErrorCode::bad_arguments, "{} is no length of time such as '1h 30 minutes'",
                  stoa::quoted_text(text.substr(0, 100)));
    seconds += quantity->first * unit->second;
    skip(rest, " ,;:+-");
    if (rest == ".") break;
  } while (!rest.empty());
  return seconds;
}

}  // namespace

void register_encodings(FunctionRegistry& registry) {
  const Family family(registry);
  add_code<encode_bits<base32>, decode_bits<base32>>(family, base32.name, "NBUQ====");
  add_code<encode_bits<base64_url>, decode_bits<base64_url>>(family, base64_url.name, "aGk");
  add_code<encode_base58, decode_base58>(family, "Base58", "8wr");
  family.add("conv", bind_conv, "`conv(number, from, to)`: a number of 64 bits, from one base to another.",
             "'ff', 16, 2", "11111111", {"CONV"});
  family.add("parseReadableSize", size_parser(""), "The bytes of a size in B, KB, KiB and so on, rounded up.",
             "'1.5 KiB'", "1536");
  family.add("parseReadableSizeOrNull", size_parser("OrNull"), "As parseReadableSize, but other text gives NULL.",
             "'1.5'", "\\N");
  family.add("parseReadableSizeOrZero", size_parser("OrZero"), "As parseReadableSize, but other text gives 0.", "'1.5'",
             "0");
  family.add("parseTimeDelta", lift<seconds_of_text>("text"), "The seconds of a length of time in words.",
             "'1h 30 minutes'", "5400");
}

}  // namespace stoa
