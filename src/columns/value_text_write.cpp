#include <dragonbox/dragonbox.h>
#include <emmintrin.h>

#include <array>
#include <cmath>

#include "columns/digits.h"
#include "columns/short_text.h"
#include "stoa/base/bytes.h"
#include "stoa/base/calendar.h"
#include "stoa/columns/packed_text.h"
#include "stoa/columns/value_text.h"

namespace stoa {
namespace {

/// Room for any number, time or address with its quotes.
constexpr size_t max_scalar_bytes = 64;

[[gnu::always_inline]] inline char* put(char* to, std::string_view text) {
  return std::copy_n(text.data(), text.size(), to);
}

/// Requires: `number` has at most `digits` digits, which is not 0.
template <typename T>
[[gnu::noinline]] char* put_padded(char* to, T number, unsigned digits) {
  if (digits <= 8) return put_digits(to, static_cast<uint32_t>(number), digits);
  to = put_padded<T>(to, number / least_of_nine_digits, digits - 8);
  return put_digits(to, static_cast<uint32_t>(number % least_of_nine_digits), 8);
}

/// The shortest digits that read back exactly, with an exponent only below 1e-6 and from 1e21.
template <typename T>
[[gnu::noinline]] char* put_float(char* to, T number) {
  if (std::isnan(number)) return put(to, "nan");
  if (std::signbit(number)) *to++ = '-';
  if (std::isinf(number)) return put(to, "inf");
  if (number == 0) return put(to, "0");
  const auto decimal = jkj::dragonbox::to_decimal(number);
  std::array<char, max_scalar_bytes> room;  // NOLINT(*-member-init)
  const std::string_view digits(room.data(), put_integer(room.data(), decimal.significand));
  const int point = static_cast<int>(digits.size()) + decimal.exponent;
  if (point > 21 || point < -5) {
    *to++ = digits[0];
    if (digits.size() > 1) to = put(put(to, "."), digits.substr(1));
    return put_integer(put(to, "e"), point - 1);
  }
  if (decimal.exponent >= 0) return std::fill_n(put(to, digits), decimal.exponent, '0');
  if (point <= 0) return put(std::fill_n(put(to, "0."), -point, '0'), digits);
  return put(put(put(to, digits.substr(0, point)), "."), digits.substr(point));
}

template <typename T>
char* put_decimal(char* to, T number, unsigned scale, bool trailing_zeros) {
  auto magnitude = static_cast<std::make_unsigned_t<T>>(number);
  if (number < 0) {
    *to++ = '-';
    magnitude = -magnitude;
  }
  const auto unit = static_cast<decltype(magnitude)>(integer_powers_of_ten[scale]);
  to = put_integer(to, magnitude / unit);
  if (scale == 0 || (magnitude % unit == 0 && !trailing_zeros)) return to;
  to = put_padded(put(to, "."), magnitude % unit, scale);
  while (!trailing_zeros && to[-1] == '0') --to;
  return to;
}

char* put_date(char* to, int64_t days) {
  constexpr int64_t first = days_from_civil({.year = 0});
  constexpr int64_t last = days_from_civil({.year = 9999, .month = 12, .day = 31});
  const CivilDate date = civil_from_days(static_cast<int32_t>(std::clamp(days, first, last)));
  to = put_digits(to, date.year, 4);
  to = put_digits(put(to, "-"), date.month, 2);
  return put_digits(put(to, "-"), date.day, 2);
}

char* put_time(char* to, int64_t ticks, unsigned scale, const TimeZone& zone, TimeOutput form) {
  if (form == TimeOutput::unix_timestamp) return put_decimal(to, ticks, scale, true);
  constexpr int64_t far = int64_t{1} << 40;
  const auto unit = static_cast<int64_t>(integer_powers_of_ten[scale]);
  const int64_t utc = std::clamp(scale == 0 ? ticks : floor_div(ticks, unit), -far, far);
  const bool iso = form == TimeOutput::iso;
  constexpr int64_t first = int64_t{days_from_civil({.year = 0})} * seconds_per_day;
  constexpr int64_t last = (int64_t{days_from_civil({.year = 10000})} * seconds_per_day) - 1;
  const int64_t local = std::clamp(iso ? utc : zone.to_local(utc), first, last);
  const auto since_first = static_cast<uint64_t>(local - first);
  const auto second = static_cast<uint32_t>(since_first % seconds_per_day);
  to = put_date(to, static_cast<int64_t>(since_first / seconds_per_day) + (first / seconds_per_day));
  *to++ = iso ? 'T' : ' ';
  to = put_digits(to, second / 3600, 2);
  to = put_digits(put(to, ":"), second / 60 % 60, 2);
  to = put_digits(put(to, ":"), second % 60, 2);
  if (scale != 0) to = put_padded(put(to, "."), floor_mod(ticks, unit), scale);
  return iso ? put(to, "Z") : to;
}

char* put_uuid(char* to, UInt128 uuid) {
  const auto bytes = std::bit_cast<std::array<uint8_t, 16>>(std::byteswap(std::rotl(uuid, 64)));
#pragma GCC unroll 16
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (i >= 4 && i <= 10 && i % 2 == 0) *to++ = '-';
    to = put_hex_byte<small_hex_digits>(to, bytes[i]);
  }
  return to;
}

char* put_ipv4(char* to, uint32_t address) {
  for (int shift = 24; shift > 0; shift -= 8) to = put(put_integer(to, (address >> shift) & 255), ".");
  return put_integer(to, address & 255);
}

/// By RFC 5952. inet_ntop() gives the same text, but calls sprintf for each group.
char* put_ipv6(char* to, UInt128 address) {
  constexpr size_t count = 8;
  auto groups = std::bit_cast<std::array<uint16_t, count>>(address);
  std::ranges::reverse(groups);
  size_t gap_end = 0;
  size_t gap_size = 0;
  for (size_t i = 0, zeros = 0; i < count; ++i) {
    zeros = groups[i] == 0 ? zeros + 1 : 0;
    if (zeros < 2 || zeros <= gap_size) continue;
    gap_end = i + 1;
    gap_size = zeros;
  }
  if (gap_end == gap_size && (gap_size == 6 || (gap_size == 5 && groups[5] == 0xFFFF))) {
    return put_ipv4(put(to, gap_size == 6 ? "::" : "::ffff:"), static_cast<uint32_t>(address));
  }
  const auto put_groups = [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      if (i > begin) *to++ = ':';
      to = std::to_chars(to, to + 4, groups[i], 16).ptr;
    }
  };
  put_groups(0, gap_end - gap_size);
  if (gap_size > 0) to = put(to, "::");
  put_groups(gap_end, count);
  return to;
}

/// Copies `text`, and has `escape(position)` write each control character or one of `special` and move past it.
template <char... special, typename Escape>
void copy_escaping(std::string_view text, Buffer<char>& out, const Escape& escape) {
  for (size_t at = 0; at < text.size();) {
    out.reserve(out.size() + text.size() - at);
    char* to = out.end();
    for (; at + 16 <= text.size(); at += 16, to += 16) {
      const auto bytes = load<__m128i>(text.data() + at);
      __m128i hits = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(31)), bytes);
      ((hits = _mm_or_si128(hits, _mm_cmpeq_epi8(bytes, _mm_set1_epi8(special)))), ...);
      if (_mm_movemask_epi8(hits) != 0) break;
      store(to, bytes);
    }
    while (at < text.size() && static_cast<uint8_t>(text[at]) >= 32 && ((text[at] != special) && ...)) {
      *to++ = text[at++];
    }
    out.resize(to - out.data());
    if (at < text.size()) escape(at);
  }
}

/// Writes the two-character escape of `c`, or returns false if it is a control character that has none.
bool put_short_escape(char c, Buffer<char>& out) {
  const size_t index = std::string_view("\b\f\n\r\t").find(c);
  if (index == std::string_view::npos && static_cast<uint8_t>(c) < 32) return false;
  out.push_back('\\');
  out.push_back(index == std::string_view::npos ? c : "bfnrt"[index]);
  return true;
}

void write_backslashed(std::string_view text, Buffer<char>& out) {
  copy_escaping<'\\', '\''>(text, out, [&](size_t& at) {
    const char c = text[at++];
    if (!put_short_escape(c == 0 ? '0' : c, out)) out.push_back(c);
  });
}

void write_json_escaped(std::string_view text, bool escape_slashes, Buffer<char>& out) {
  copy_escaping<'\\', '"', '/', '\xE2'>(text, out, [&](size_t& at) {
    const std::string_view three = text.substr(at, 3);
    if (three == "\u2028" || three == "\u2029") {  // Line ends to JavaScript.
      out.append(std::string_view(three == "\u2028" ? "\\u2028" : "\\u2029"));
      at += 3;
      return;
    }
    const char c = text[at++];
    if (c == '\xE2' || (c == '/' && !escape_slashes)) {
      out.push_back(c);
    } else if (!put_short_escape(c, out)) {
      out.append(fmt::format("\\u{:04X}", static_cast<int>(c)));
    }
  });
}

char quote_of(TextStyle style) {
  if (style == TextStyle::quoted) return '\'';
  return style == TextStyle::csv || style == TextStyle::json ? '"' : '\0';
}

/// Requires: `numbers` are flat.
template <typename T>
Vector integers_to_strings(const Vector& numbers) {
  return write_strings(numbers.size(), numbers.size() * integer_text_bytes<T>,
                       [values = numbers.values<T>().data(), nulls = numbers.nulls()](char* to, size_t row) {
                         return nulls != nullptr && nulls[row] != 0 ? to : put_integer(to, values[row]);
                       });
}

Vector write_each_plainly(const Type& type, const Vector& values, const TextOptions& options) {
  if (type.is_integer() && type.id() != TypeId::boolean) {
    return visit_integer(type.physical(), [&]<typename T>() { return integers_to_strings<T>(values.flatten()); });
  }
  const TextWriter writer(type, values, TextStyle::plain, options);
  StringBuilder strings;
  strings.reserve(values.size(), values.size() * 8);
  for (size_t row = 0; row < values.size(); ++row) {
    if (!values.is_null(row)) writer.write(row, strings.bytes());
    strings.end_string();
  }
  return strings.finish();
}

}  // namespace

void write_string(std::string_view text, TextStyle style, const TextOptions& options, Buffer<char>& out) {
  const char quote = quote_of(style);
  if (quote != 0) out.push_back(quote);
  if (style == TextStyle::plain) {
    append_text(out, text);
  } else if (style == TextStyle::json) {
    write_json_escaped(text, options.json_escape_slashes, out);
  } else if (style == TextStyle::csv) {
    copy_escaping<'"'>(text, out, [&](size_t& at) {
      if (text[at] == '"') out.push_back('"');
      out.push_back(text[at++]);
    });
  } else {
    write_backslashed(text, out);
  }
  if (quote != 0) out.push_back(quote);
}

struct TextWriter::Routines {
  using Self = const TextWriter&;

  template <typename T>
  static T at(Self self, size_t row) {
    return static_cast<const T*>(self.data_)[row];
  }

  template <typename T, auto format>
  [[gnu::flatten]] static void scalar(Self self, size_t row, Buffer<char>& out) {
    out.reserve(out.size() + max_scalar_bytes);
    const size_t quotes = self.quote_ != 0 ? 1 : 0;
    *out.end() = self.quote_;
    char* end = nullptr;
    if constexpr (std::is_invocable_v<decltype(format), char*, T>) {
      end = format(out.end() + quotes, at<T>(self, row));
    } else {
      end = format(self, out.end() + quotes, at<T>(self, row));
    }
    *end = self.quote_;
    out.resize(end + quotes - out.data());
  }

  static char* boolean(char* to, uint8_t value) { return put(to, value != 0 ? "true" : "false"); }

  template <typename T>
  static char* decimal(Self self, char* to, T value) {
    return put_decimal(to, value, self.type_->scale(), self.options_->decimal_trailing_zeros);
  }

  static char* time(Self self, char* to, int64_t ticks) {
    return put_time(to, ticks, self.type_->scale(), *self.zone_, self.options_->time_output);
  }

  template <typename T>
  static char* json_float(Self self, char* to, T value) {
    if (std::isfinite(value) || self.quote_ != 0) return put_float(to, value);
    return self.options_->json_quote_denormals ? put(put_float(put(to, "\""), value), "\"") : put(to, "null");
  }

  static void null(Self self, size_t /*row*/, Buffer<char>& out) { out.append(self.null_text_); }

  static void string(Self self, size_t row, Buffer<char>& out) {
    write_string(at<std::string_view>(self, row), self.style_, *self.options_, out);
  }

  static void packed(Self self, size_t row, Buffer<char>& out) {
    if (!self.packed_->write(row, out)) out.append(self.null_text_);
  }

  template <typename T>
  static void label(Self self, size_t row, Buffer<char>& out) {
    const int64_t value = at<T>(self, row);
    const EnumEntry* entry = self.type_->find_enum(value);
    if (entry == nullptr) {
      throw Error(ErrorCode::unknown_element_of_enum, "Unexpected value {} in {}", value, self.type_->name());
    }
    write_string(entry->label, self.style_, *self.options_, out);
  }

  /// An array, with one child, or a map, with a child for keys and one for values.
  static void list(Self self, size_t row, Buffer<char>& out) {
    const bool is_map = self.children_.size() == 2;
    const size_t begin = at<uint32_t>(self, row);
    out.push_back(is_map ? '{' : '[');
    for (size_t i = begin; i < at<uint32_t>(self, row + 1); ++i) {
      if (i != begin) out.push_back(',');
      self.children_[0].write(i, out);
      if (!is_map) continue;
      out.push_back(':');
      self.children_[1].write(i, out);
    }
    out.push_back(is_map ? '}' : ']');
  }

  static void tuple(Self self, size_t row, Buffer<char>& out) {
    const bool json = self.style_ == TextStyle::json;
    const bool object = json && !self.type_->member_names().empty();
    const std::string_view json_brackets = object ? "{}" : "[]";
    const std::string_view brackets = json ? json_brackets : "()";
    out.push_back(brackets[0]);
    for (size_t i = 0; i < self.children_.size(); ++i) {
      if (i != 0) out.push_back(',');
      if (object) {
        write_string(self.type_->member_names()[i], TextStyle::json, *self.options_, out);
        out.push_back(':');
      }
      self.children_[i].write(row, out);
    }
    out.push_back(brackets[1]);
  }

  static void csv_tuple(Self self, size_t row, Buffer<char>& out) {
    for (const TextWriter& member : self.children_) {
      if (&member != self.children_.data()) out.push_back(self.options_->csv_delimiter);
      member.write(row, out);
    }
  }

  /// The quoted style inside one CSV field.
  template <Routine composite>
  static void csv_field(Self self, size_t row, Buffer<char>& out) {
    const size_t begin = out.size();
    out.push_back('"');
    composite(self, row, out);
    const std::string_view text(out.data() + begin + 1, out.end());
    if (!text.contains('"')) return out.push_back('"');
    const std::string copy(text);
    out.resize(begin);
    write_string(copy, TextStyle::csv, *self.options_, out);
  }

  static Routine for_number(const Type& type, TextStyle style) {
    return visit_number(type.physical(), [&]<typename T>() -> Routine {
      if constexpr (std::is_floating_point_v<T>) {
        return style == TextStyle::json ? scalar<T, json_float<T>> : scalar<T, put_float<T>>;
      } else {
        return type.is_decimal() ? scalar<T, decimal<T>> : scalar<T, put_integer<T>>;
      }
    });
  }

  static Routine choose(const Type& type, TextStyle style) {
    const bool csv = style == TextStyle::csv;
    switch (type.id()) {
      case TypeId::nothing:
        return null;
      case TypeId::boolean:
        return scalar<uint8_t, boolean>;
      case TypeId::date:
        return scalar<uint16_t, put_date>;
      case TypeId::date32:
        return scalar<int32_t, put_date>;
      case TypeId::datetime:
        return scalar<uint32_t, time>;
      case TypeId::datetime64:
        return scalar<int64_t, time>;
      case TypeId::enum8:
        return label<int8_t>;
      case TypeId::enum16:
        return label<int16_t>;
      case TypeId::uuid:
        return scalar<UInt128, put_uuid>;
      case TypeId::ipv4:
        return scalar<uint32_t, put_ipv4>;
      case TypeId::ipv6:
        return scalar<UInt128, put_ipv6>;
      case TypeId::string:
      case TypeId::fixed_string:
      case TypeId::aggregate_state:
        return string;
      case TypeId::variant:
      case TypeId::dynamic:
      case TypeId::json:
        return packed;
      case TypeId::array:
      case TypeId::map:
        return csv ? csv_field<list> : list;
      case TypeId::tuple:
        if (!csv) return tuple;
        return type.children().empty() ? csv_field<tuple> : csv_tuple;
      default:
        return for_number(type, style);
    }
  }

  static bool needs_quotes(const Type& type, TextStyle style, const TextOptions& options) {
    if (!type.is_number() && type.id() != TypeId::interval) return true;
    if (style != TextStyle::json || type.is_float()) return false;
    if (type.is_decimal()) return options.json_quote_decimals;
    return options.json_quote_64bit_integers && byte_width(type.physical()) >= 8;
  }
};

TextWriter::TextWriter(const Type& type, const Vector& values, TextStyle style, const TextOptions& options)
    : write_(Routines::choose(type, style)),
      type_(&type),
      options_(&options),
      zone_(&type.zone_or(*options.zone)),
      style_(style),
      quote_(Routines::needs_quotes(type, style, options) ? quote_of(style) : '\0'),
      null_text_(options.null_text),
      values_(values.flatten()) {
  if (style == TextStyle::quoted) null_text_ = "NULL";
  if (style == TextStyle::json) null_text_ = "null";
  nulls_ = values_.nulls();
  if (is_packed(type)) packed_ = std::make_shared<PackedWriter>(type, values_, style, options);
  if (is_scalar(type.physical())) {
    data_ = visit_scalar(type.physical(), [&]<typename T>() -> const void* { return values_.values<T>().data(); });
    return;
  }
  const bool is_tuple = type.id() == TypeId::tuple;
  const bool is_map = type.id() == TypeId::map;
  if (!is_tuple) data_ = values_.offsets().data();
  const bool same_style = style == TextStyle::json || (style == TextStyle::csv && is_tuple);
  const Vector parent = is_map ? values_.elements().flatten() : values_;
  const std::span<const Type> types = is_map ? type.element().children() : type.children();
  children_.reserve(types.size());
  for (size_t i = 0; i < types.size(); ++i) {
    children_.emplace_back(types[i], parent.children()[i], same_style ? style : TextStyle::quoted, options);
  }
  if (is_map && style == TextStyle::json) children_[0].quote_ = '"';
}

Vector to_strings(const Type& type, const Vector& values, const TextOptions& options) {
  const Vector result = write_each_plainly(type, values, options);
  return values.nulls() == nullptr ? result : result.with_nulls(values.null_marks().flatten());
}

std::string value_to_text(const Type& type, const Value& value, TextStyle style, const TextOptions& options) {
  Buffer<char> text;
  TextWriter(type, make_vector(type, {&value, 1}), style, options).write(0, text);
  return {text.begin(), text.end()};
}

}  // namespace stoa
