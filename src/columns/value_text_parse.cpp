#include <arpa/inet.h>
#include <fast_float/fast_float.h>

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>

#include "columns/digits.h"
#include "columns/value_text_time.h"
#include "stoa/base/text.h"
#include "stoa/columns/packed_text.h"
#include "stoa/columns/scan.h"
#include "stoa/columns/value_text.h"

namespace stoa {
namespace {

using enum ParseStatus;

constexpr int32_t first_date32 = days_from_civil({.year = 1900});
constexpr int32_t last_date32 = days_from_civil({.year = 2299, .month = 12, .day = 31});

bool all_digits(std::string_view text) { return !text.empty() && std::ranges::all_of(text, is_decimal_digit); }

/// Drops a sign, and tells whether it was a minus.
bool take_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

/// Takes what could be a number or a word.
std::string_view take_token(std::string_view& rest) {
  const auto* end = std::ranges::find_if_not(rest, [](char c) {
    return is_decimal_digit(c) || c == '.' || c == '-' || c == '+' || ((c | 32) >= 'a' && (c | 32) <= 'z');
  });
  const std::string_view token(rest.begin(), end);
  rest.remove_prefix(token.size());
  return token;
}

template <typename T>
ParseStatus read_integer(std::string_view text, T& value) {
  using Wide = std::conditional_t<sizeof(T) == 16, UInt128, uint64_t>;
  const bool negative = take_sign(text);
  if (text.empty()) return malformed;
  Wide magnitude = 0;
  if (text.size() <= std::numeric_limits<Wide>::digits10) [[likely]] {
    for (const char c : text) {
      if (!is_decimal_digit(c)) return malformed;
      magnitude = (magnitude * 10) + static_cast<unsigned>(c - '0');
    }
  } else {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), magnitude);
    if (end != text.end()) return malformed;
    if (error != std::errc()) return out_of_range;
  }
  const Wide limit = negative ? -static_cast<Wide>(std::numeric_limits<T>::min()) : std::numeric_limits<T>::max();
  value = static_cast<T>(negative ? -magnitude : magnitude);
  return magnitude <= limit ? ok : out_of_range;
}

template <typename T>
ParseStatus read_float(std::string_view text, T& value) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const auto [end, error] = fast_float::from_chars(text.begin(), text.end(), value);
  if (end != text.end() || error == std::errc::invalid_argument) return malformed;
  return std::isinf(value) && std::ranges::any_of(text, is_decimal_digit) ? out_of_range : ok;
}

/// The number times 10^scale, which must have at most `precision` digits.
ParseStatus read_scaled(std::string_view text, unsigned precision, unsigned scale, Int128& value) {
  const bool negative = take_sign(text);
  size_t point = std::string_view::npos;
  size_t end = 0;
  for (; end < text.size(); ++end) {
    if (is_decimal_digit(text[end])) continue;
    if (text[end] != '.' || point < end) break;
    point = end;
  }
  if (end == (point < end ? 1U : 0U)) return malformed;
  int32_t exponent = 0;
  if (end < text.size() && ((text[end] | 32) != 'e' || read_integer(text.substr(end + 1), exponent) != ok)) {
    return malformed;
  }
  int64_t wanted = static_cast<int64_t>(std::min(point, end)) + exponent + scale;
  const Int128 full = integer_powers_of_ten[precision - 1];
  value = 0;
  for (size_t at = 0; wanted > 0 && (at < end || value != 0); ++at) {
    if (at == point) continue;
    if (value >= full) return out_of_range;
    value = (value * 10) + (at < end ? text[at] - '0' : 0);
    --wanted;
  }
  if (negative) value = -value;
  return ok;
}

ParseStatus read_bool(std::string_view text, uint8_t& value) {
  constexpr std::array<std::string_view, 16> words = {"false",   "true",   "0",        "1",      "f",   "t",
                                                      "no",      "yes",    "n",        "y",      "off", "on",
                                                      "disable", "enable", "disabled", "enabled"};
  const auto* word = std::ranges::find_if(words, [&](auto known) { return equals_ignoring_case(known, text); });
  value = (word - words.begin()) % 2;
  return word == words.end() ? malformed : ok;
}

ParseStatus read_uuid(std::string_view text, UInt128& value) {
  if (text.size() != 32 && text.size() != 36) return malformed;
  std::array<uint8_t, 16> bytes{};
  const char* at = text.data();
#pragma GCC unroll 16
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (text.size() == 36 && i >= 4 && i <= 10 && i % 2 == 0 && *at++ != '-') return malformed;
    const int byte = hex_byte_at(at);
    if (byte < 0) return malformed;
    bytes[i] = static_cast<uint8_t>(byte);
    at += 2;
  }
  value = std::rotl(std::byteswap(std::bit_cast<UInt128>(bytes)), 64);
  return ok;
}

ParseStatus read_ipv4(std::string_view text, uint32_t& value) {
  const char* at = text.begin();
  for (int part = 0; part < 4; ++part) {
    if (part != 0 && (at == text.end() || *at++ != '.')) return malformed;
    const char* start = at;
    uint32_t octet = 0;
    for (; at != text.end() && is_decimal_digit(*at) && octet <= 255; ++at) octet = (10 * octet) + (*at - '0');
    if (at == start || octet > 255) return malformed;
    value = (value << 8) | octet;
  }
  return at == text.end() ? ok : malformed;
}

ParseStatus read_ipv6(std::string_view text, UInt128& value) {
  if (uint32_t mapped = 0; read_ipv4(text, mapped) == ok) {
    value = (UInt128{0xffff} << 32) | mapped;
    return ok;
  }
  std::array<char, INET6_ADDRSTRLEN> terminated{};
  if (text.size() >= terminated.size() || text.contains('\0')) return malformed;
  text.copy(terminated.data(), text.size());
  if (inet_pton(AF_INET6, terminated.data(), &value) != 1) return malformed;
  value = std::byteswap(value);
  return ok;
}

/// The least and greatest physical values of a type that can be out of range. Requires: not a float or UInt128.
std::pair<Int128, Int128> range_of(const Type& type) {
  if (type.id() == TypeId::date32) return {first_date32, last_date32};
  if (type.is_decimal())
    return {1 - integer_powers_of_ten[type.precision()], integer_powers_of_ten[type.precision()] - 1};
  return visit_integer(type.physical(), []<typename T>() {
    return std::pair<Int128, Int128>(std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
  });
}

ErrorCode code_for(const Type& type, ParseStatus status) {
  if (type.is_date()) return ErrorCode::cannot_parse_date;
  if (type.is_datetime()) return ErrorCode::cannot_parse_datetime;
  if (type.is_enum()) return ErrorCode::unknown_element_of_enum;
  if (type.is_float()) return ErrorCode::cannot_parse_number;
  switch (type.id()) {
    case TypeId::boolean:
      return ErrorCode::cannot_parse_bool;
    case TypeId::uuid:
      return ErrorCode::cannot_parse_uuid;
    case TypeId::ipv4:
      return ErrorCode::cannot_parse_ipv4;
    case TypeId::ipv6:
      return ErrorCode::cannot_parse_ipv6;
    case TypeId::fixed_string:
      return ErrorCode::too_large_string_size;
    case TypeId::decimal:
      return status == malformed ? ErrorCode::cannot_parse_text : ErrorCode::argument_out_of_bound;
    case TypeId::array:
      return ErrorCode::cannot_read_array_from_text;
    case TypeId::tuple:
    case TypeId::map:
      return ErrorCode::cannot_parse_input_assertion_failed;
    default:
      return status == malformed ? ErrorCode::cannot_parse_text : ErrorCode::cannot_parse_number;
  }
}

/// The compiler would leave two calls in this, which cost as much as reading a short number.
template <typename T>
[[gnu::flatten]] void push_inline(VectorBuilder& out, T number) {
  out.push_number(number);
}

}  // namespace

struct TextParser::Routines {
  using Self = const TextParser&;

  template <typename T, auto read>
  static ParseStatus scalar(Self self, std::string_view text, VectorBuilder* out) {
    T value{};
    ParseStatus status = ok;
    if constexpr (std::is_invocable_v<decltype(read), std::string_view, T&>) {
      status = read(text, value);
    } else {
      status = read(self, text, value);
    }
    if (status == ok && out != nullptr) push_inline(*out, value);
    return status;
  }

  template <typename T>
  static ParseStatus narrow(Int128 wide, T& value) {
    value = static_cast<T>(wide);
    return static_cast<Int128>(value) == wide ? ok : out_of_range;
  }

  template <typename T>
  static ParseStatus decimal(Self self, std::string_view text, T& value) {
    Int128 wide = 0;
    const ParseStatus status = read_scaled(text, self.type_.precision(), self.type_.scale(), wide);
    value = static_cast<T>(wide);
    return status;
  }

  template <typename T>
  static ParseStatus date(std::string_view text, T& value) {
    WrittenTime time;
    if (const ParseStatus status = read_written_time(text, TimeInput::basic, false, time); status != ok) return status;
    const int32_t days = days_from_civil(time.date);
    return days < first_date32 || days > last_date32 ? out_of_range : narrow(days, value);
  }

  /// A Unix time in units of 10^-`unit_digits` seconds.
  template <typename T>
  static ParseStatus unix_time(Self self, std::string_view text, unsigned unit_digits, T& value) {
    Int128 ticks = 0;
    const ParseStatus status = read_scaled(text, 38, self.type_.scale(), ticks);
    return status != ok ? status : narrow(unit_digits == 0 ? ticks : ticks / integer_powers_of_ten[unit_digits], value);
  }

  template <typename T>
  static ParseStatus time(Self self, std::string_view text, T& value) {
    WrittenTime time;
    const bool always_unix = self.time_input_ == TimeInput::basic && all_digits(text);
    const ParseStatus status =
        always_unix ? malformed : read_written_time(text, self.time_input_, self.refuse_ambiguous_dates_, time);
    if (status == malformed) {
      const size_t digits = all_digits(text) ? text.size() : 0;
      if (!always_unix && (digits == 6 || digits == 8 || digits == 14)) return malformed;
      const bool subsecond = digits == 13 || digits == 16 || digits == 19;
      return unix_time(self, text, subsecond ? static_cast<unsigned>(digits - 10) : 0, value);
    }
    if (status != ok) return status;
    const unsigned scale = self.type_.scale();
    const int32_t fraction = time.nanosecond / static_cast<int32_t>(integer_powers_of_ten[9 - scale]);
    return narrow((time.utc_seconds(*self.zone_) * integer_powers_of_ten[scale]) + fraction, value);
  }

  template <typename T>
  static ParseStatus label(Self self, std::string_view text, T& value) {
    if (const EnumEntry* entry = self.type_.find_enum(text)) return narrow(entry->value, value);
    return read_integer(text, value) == ok && self.type_.find_enum(int64_t{value}) != nullptr ? ok : malformed;
  }

  static ParseStatus string(Self /*self*/, std::string_view text, VectorBuilder* out) {
    if (out != nullptr) out->strings().push(text);
    return ok;
  }

  static ParseStatus fixed_string(Self self, std::string_view text, VectorBuilder* out) {
    const size_t size = self.type_.fixed_size();
    if (text.size() > size) return out_of_range;
    if (out == nullptr) return ok;
    char* to = out->strings().bytes().extend(size);
    std::fill(std::ranges::copy(text, to).out, to + size, '\0');
    out->strings().end_string();
    return ok;
  }

  static ParseStatus packed(Self self, std::string_view text, VectorBuilder* out) {
    return self.packed_->parse(text, out);
  }

  static ParseStatus nothing(Self /*self*/, std::string_view /*text*/, VectorBuilder* /*out*/) { return malformed; }

  static ParseStatus composite(Self self, std::string_view text, VectorBuilder* out) {
    const ParseStatus status = self.parse_quoted(text, out);
    skip_spaces(text);
    return status == ok && !text.empty() ? malformed : status;
  }

  static VectorBuilder* child(VectorBuilder* out, size_t index) {
    return out == nullptr ? nullptr : &out->child(index);
  }

  static ParseStatus members(Self self, std::string_view& rest, char separator, VectorBuilder* out) {
    for (size_t i = 0; i < self.children_.size(); ++i) {
      if (i != 0 && !take(rest, separator)) return malformed;
      if (const ParseStatus status = self.children_[i].parse_quoted(rest, child(out, i)); status != ok) return status;
    }
    if (out != nullptr) out->end_row();
    return ok;
  }

  static ParseStatus tuple(Self self, std::string_view& rest, VectorBuilder* out) {
    if (const ParseStatus status = members(self, rest, ',', out); status != ok) return status;
    take(rest, ',');
    return take(rest, ')') ? ok : malformed;
  }

  static ParseStatus list(Self self, std::string_view& rest, char close, VectorBuilder* out) {
    Self element = self.children_[0];
    for (bool first = true; !take(rest, close); first = false) {
      if (!first && !take(rest, ',')) return malformed;
      const ParseStatus status =
          close == '}' ? members(element, rest, ':', child(out, 0)) : element.parse_quoted(rest, child(out, 0));
      if (status != ok) return status;
    }
    if (out != nullptr) out->end_row();
    return ok;
  }

  static ParseStatus in_quotes(Self self, std::string_view& rest, VectorBuilder* out) {
    const size_t length = quoted_length(rest);
    if (length == 0) return malformed;
    const std::string_view text = rest.substr(1, length - 2);
    rest.remove_prefix(length);
    if (!text.contains('\\') && !text.contains('\'')) return self.parse_(self, text, out);
    Buffer<char> plain;
    return unescape(text, '\'', plain) ? self.parse_(self, {plain.data(), plain.size()}, out) : malformed;
  }

  /// A bare whole number is the count of days, seconds or ticks that the type stores.
  static ParseStatus bare_time(Self self, std::string_view token, VectorBuilder* out) {
    const bool has_fraction = self.type_.is_datetime() && token.contains('.');
    int64_t count = 0;
    const ParseStatus status = has_fraction ? unix_time(self, token, 0, count) : read_integer(token, count);
    if (status != ok) return status;
    const auto [least, greatest] = range_of(self.type_);
    if (count < least || count > greatest) return out_of_range;
    if (out != nullptr) out->push(count);
    return ok;
  }

  static ParseStatus tagged_literal(Self self, std::string_view& rest, VectorBuilder* out) {
    skip_spaces(rest);
    std::string_view after = rest;
    if (!equals_ignoring_case(take_token(after), "null")) return self.packed_->parse_quoted(rest, out);
    rest = after;
    if (out != nullptr) out->push_default();
    return ok;
  }

  static ParseStatus literal(Self self, std::string_view& rest, VectorBuilder* out) {
    const Type& type = self.type_;
    if (is_tagged(type)) return tagged_literal(self, rest, out);
    if (take(rest, '(')) return type.id() == TypeId::tuple ? tuple(self, rest, out) : malformed;
    if (type.id() == TypeId::array && take(rest, '[')) return list(self, rest, ']', out);
    if (type.id() == TypeId::map && take(rest, '{')) return list(self, rest, '}', out);
    if (rest.starts_with('\'')) return is_scalar(type.physical()) ? in_quotes(self, rest, out) : malformed;
    const std::string_view token = take_token(rest);
    if (token.size() == 4 && equals_ignoring_case(token, "null")) {
      if (!type.nullable() && !self.null_as_default_) return malformed;
      if (out != nullptr) out->push_default();
      return ok;
    }
    if (type.is_date() || type.is_datetime()) return bare_time(self, token, out);
    const bool numeric = type.is_number() || type.id() == TypeId::interval;
    return numeric || (type.is_enum() && type.find_enum(token) == nullptr) ? self.parse_(self, token, out) : malformed;
  }

  static Routine choose(const Type& type) {
    if (!is_scalar(type.physical())) return composite;
    switch (type.id()) {
      case TypeId::nothing:
        return nothing;
      case TypeId::boolean:
        return scalar<uint8_t, read_bool>;
      case TypeId::float32:
        return scalar<float, read_float<float>>;
      case TypeId::float64:
        return scalar<double, read_float<double>>;
      case TypeId::date:
        return scalar<uint16_t, date<uint16_t>>;
      case TypeId::date32:
        return scalar<int32_t, date<int32_t>>;
      case TypeId::datetime:
        return scalar<uint32_t, time<uint32_t>>;
      case TypeId::datetime64:
        return scalar<int64_t, time<int64_t>>;
      case TypeId::enum8:
        return scalar<int8_t, label<int8_t>>;
      case TypeId::enum16:
        return scalar<int16_t, label<int16_t>>;
      case TypeId::uuid:
        return scalar<UInt128, read_uuid>;
      case TypeId::ipv4:
        return scalar<uint32_t, read_ipv4>;
      case TypeId::ipv6:
        return scalar<UInt128, read_ipv6>;
      case TypeId::string:
      case TypeId::aggregate_state:
        return string;
      case TypeId::variant:
      case TypeId::dynamic:
      case TypeId::json:
        return packed;
      case TypeId::fixed_string:
        return fixed_string;
      default:
        return visit_integer(type.physical(), [&]<typename T>() -> Routine {
          return type.is_decimal() ? scalar<T, decimal<T>> : scalar<T, read_integer<T>>;
        });
    }
  }
};

TextParser::TextParser(Type type, const TextOptions& options)
    : parse_(Routines::choose(type)),
      type_(std::move(type)),
      zone_(&type_.zone_or(*options.zone)),
      time_input_(options.time_input),
      refuse_ambiguous_dates_(options.refuse_ambiguous_dates),
      null_as_default_(options.null_as_default) {
  for (const Type& child : type_.children()) children_.emplace_back(child, options);
  if (is_packed(type_)) packed_ = std::make_shared<PackedParser>(type_, options);
}

ParseStatus TextParser::parse_quoted(std::string_view& rest, VectorBuilder* out) const {
  std::string_view after = rest;
  const ParseStatus status = Routines::literal(*this, after, out);
  if (status == ok) rest = after;
  return status;
}

Error TextParser::error(ParseStatus status, std::string_view text) const {
  if (packed_) return packed_->error(text);
  const ErrorCode code = code_for(type_, status);
  const Type type = type_.bare();
  if (status == ambiguous) {
    return Error(code, "In {} the day and the month could be either way round", excerpt(text))
        .with_hint(
            "Write dates as YYYY-MM-DD, or set date_time_input_format to 'best_effort' for the day first or to "
            "'best_effort_us' for the month.");
  }
  if (status == malformed) {
    const Error error(code, "Cannot parse {} as {}", excerpt(text), type.name());
    if (type.is_date() || type.is_datetime()) return error.with_hint("Write a date of the calendar as YYYY-MM-DD.");
    const bool separators = type.is_number() && text.contains(',');
    return error.with_hint(separators ? "Write numbers with a decimal point and no separator of thousands." : "");
  }
  if (!is_integer(type.physical()) || type.physical() == Physical::u128) {
    return {code, "{} does not fit in {}", excerpt(text), type.name()};
  }
  const auto [least, greatest] = range_of(type);
  const TextOptions options{.zone = zone_};
  return {code,
          "{} does not fit in {} ({} to {})",
          excerpt(text),
          type.name(),
          value_to_text(type, least, TextStyle::plain, options),
          value_to_text(type, greatest, TextStyle::plain, options)};
}

Value value_from_text(const Type& type, std::string_view text, const TextOptions& options) {
  const TextParser parser(type, options);
  VectorBuilder builder(type);
  if (const ParseStatus status = parser.parse(text, builder); status != ok) throw parser.error(status, text);
  return builder.finish().value(0);
}

}  // namespace stoa
