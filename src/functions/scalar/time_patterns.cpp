// Reading times by MySQL's and Joda's patterns, and writing them by Joda's.
#include "columns/digits.h"
#include "columns/short_text.h"
#include "functions/byte_set.h"
#include "functions/family.h"
#include "functions/lift.h"
#include "functions/moments.h"
#include "functions/number_types.h"
#include "stoa/base/text.h"
#include "stoa/columns/value_text.h"

namespace stoa {
namespace {

using Text = std::string_view;

constexpr size_t most_digits = 9;

/// Literal text, or a field by its letter in Joda's syntax.
struct Piece {
  char letter = 0;

  /// How many times the letter is written.
  size_t width = 0;

  /// Whether a number that is read must have just `width` digits.
  bool is_exact = false;
  std::string text;
};

using Pattern = std::vector<Piece>;

bool is_pattern_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

Pattern joda_pattern(Text format) {
  Pattern pattern;
  bool in_quotes = false;
  for (Text rest = format; !rest.empty();) {
    size_t length = 1;
    if (rest.starts_with("''")) {
      pattern.push_back({.text = "'"});
      length = 2;
    } else if (rest[0] == '\'') {
      in_quotes = !in_quotes;
    } else if (in_quotes || !is_pattern_letter(rest[0])) {
      pattern.push_back({.text = {rest[0]}});
    } else if (Text("GCYxweEyDMdaKhHkmsSzZ").contains(rest[0])) {
      length = std::min(rest.find_first_not_of(rest[0]), rest.size());
      pattern.push_back({.letter = rest[0], .width = length});
    } else {
      throw Error(ErrorCode::not_implemented, "The letter {} of the format {} is not supported", rest[0],
                  stoa::quoted_text(format));
    }
    rest.remove_prefix(length);
  }
  if (in_quotes)
    throw Error(ErrorCode::bad_arguments, "A quote in the format {} is not closed", stoa::quoted_text(format));
  return pattern;
}

/// The Joda pattern of a `%` code; empty if there is none.
Text joda_for(char code) {
  // clang-format off
  switch (code) {
    case 'Y': return "yyyy";  case 'y': return "yy";   case 'C': return "CC";    case 'G': return "xxxx";
    case 'g': return "xx";    case 'm': return "MM";   case 'c': return "M";     case 'b': return "MMM";
    case 'M': return "MMMM";  case 'V': return "ww";   case 'j': return "DDD";   case 'd': return "dd";
    case 'e': return "d";     case 'u': return "e";    case 'w': return "e";     case 'a': return "EEE";
    case 'W': return "EEEE";  case 'H': return "HH";   case 'k': return "H";     case 'h': return "hh";
    case 'I': return "hh";    case 'l': return "h";    case 'p': return "a";     case 'i': return "mm";
    case 's': return "ss";    case 'S': return "ss";   case 'f': return "SSSSSS"; case 'z': return "Z";
    case 'R': return "HH:mm"; case 'T': return "HH:mm:ss"; case 'r': return "hh:mm a";
    case 'D': return "MM/dd/yy"; case 'F': return "yyyy-MM-dd";
    case 'n': return "\n";    case 't': return "\t";   case '%': return "%";
    default: return "";
  }
  // clang-format on
}

Pattern mysql_pattern(Text format) {
  Pattern pattern;
  for (size_t i = 0; i < format.size(); ++i) {
    if (format[i] != '%') {
      pattern.push_back({.text = {format[i]}});
      continue;
    }
    const Text fields = ++i < format.size() ? joda_for(format[i]) : "";
    if (fields.empty()) {
      throw Error(ErrorCode::bad_arguments, "The format {} has an unknown code at position {}",
                  stoa::quoted_text(format), i);
    }
    for (Piece& piece : joda_pattern(fields)) {
      piece.is_exact = piece.width > 1 && piece.letter != 'S';
      pattern.push_back(std::move(piece));
    }
  }
  return pattern;
}

/// Reads one time. Fields that the pattern lacks are those of the start of 1970, or of 2000 if it has a day or month.
class PatternReader {
 public:
  PatternReader(Text text, const TimeZone& zone) : rest_(text), zone_(&zone) {}

  /// In units of 10^-scale seconds; nothing if the text does not fit the pattern or the calendar.
  std::optional<Int128> read(const Pattern& pattern, unsigned scale) {
    for (size_t i = 0; i < pattern.size(); ++i) {
      abuts_ = i + 1 < pattern.size() && pattern[i + 1].letter != 0;
      if (!(pattern[i].letter == 0 ? take(pattern[i].text) : read_field(pattern[i]))) return std::nullopt;
    }
    const std::optional<int32_t> day = days();
    if (!rest_.empty() || !day) return std::nullopt;
    const int64_t hour = is_half_day_ ? (hour_ % 12) + (is_pm_ ? 12 : 0) : hour_ % 24;
    const int64_t local = (*day * day_seconds) + (hour * hour_seconds) + (minute_ * minute_seconds) + second_;
    const int64_t utc = offset_ ? local - *offset_ : zone_->to_utc(local);
    return (utc * integer_powers_of_ten[scale]) +
           (nanosecond_ / static_cast<int32_t>(integer_powers_of_ten[most_digits - scale]));
  }

 private:
  [[nodiscard]] std::optional<int32_t> days() const {
    const int32_t year = year_.value_or(month_ || day_ || day_of_year_ || week_ || weekday_ ? 2000 : 1970);
    if (week_) return iso_year_start(year) + (7 * (*week_ - 1)) + ((weekday_.value_or(1) + 6) % 7);
    if (day_of_year_) {
      if (*day_of_year_ == 366 && !is_leap_year(year)) return std::nullopt;
      return days_from_civil({.year = year}) + *day_of_year_ - 1;
    }
    const CivilDate date{.year = year, .month = month_.value_or(1), .day = day_.value_or(1)};
    return date.day <= days_in_month(year, date.month) ? std::optional(days_from_civil(date)) : std::nullopt;
  }

  bool take(Text text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  bool take_word(Text word) {
    return equals_ignoring_case(rest_.substr(0, word.size()), word) && take(rest_.substr(0, word.size()));
  }

  /// Reads a number from `low` to `high`, which as a rule has up to `usual` digits.
  template <typename Target>
  bool number(const Piece& piece, size_t usual, int32_t low, int32_t high, Target& target) {
    const size_t most = std::min(
        most_digits, piece.is_exact || (abuts_ && piece.width > 1) ? piece.width : std::max(piece.width, usual));
    int32_t value = 0;
    size_t count = 0;
    for (; count < std::min(most, rest_.size()) && ascii_digits.has(rest_[count]); ++count) {
      value = (value * 10) + (rest_[count] - '0');
    }
    rest_.remove_prefix(count);
    target = value;
    return count >= (piece.is_exact ? piece.width : 1) && value >= low && value <= high;
  }

  bool name(const Piece& piece, std::span<const Text> names, std::optional<int32_t>& target) {
    for (size_t i = 0; i < names.size(); ++i) {
      target = static_cast<int32_t>(i + 1);
      if (take_word(piece.width > 3 ? names[i] : names[i].substr(0, 3))) return true;
    }
    return false;
  }

  bool year(const Piece& piece) {
    const size_t before = rest_.size();
    int32_t value = 0;
    if (!number(piece, 4, 0, 9999, value)) return false;
    const bool is_short = piece.width == 2 && before - rest_.size() == 2;
    year_ = is_short ? value + (value < 70 ? 2000 : 1900) : value;
    return true;
  }

  bool century(const Piece& piece) {
    int32_t value = 0;
    const bool found = number(piece, 2, 0, 99, value);
    year_ = 100 * value;
    return found;
  }

  bool fraction(const Piece& piece) {
    const size_t before = rest_.size();
    if (!number(piece, 1, 0, INT32_MAX, nanosecond_)) return false;
    nanosecond_ *= static_cast<int32_t>(power_of_ten(most_digits - (before - rest_.size())));
    return true;
  }

  bool offset() {
    const Piece pair{.width = 2, .is_exact = true};
    const bool is_west = take("-");
    int32_t hours = 0;
    int32_t minutes = 0;
    if (!(is_west || take("+")) || !number(pair, 2, 0, 23, hours)) return false;
    take(":");
    if (!number(pair, 2, 0, 59, minutes)) return false;
    offset_ = ((hours * hour_seconds) + (minutes * minute_seconds)) * (is_west ? -1 : 1);
    return true;
  }

  bool zone() {
    try {
      zone_ = &TimeZone::named(std::exchange(rest_, Text()));
      return true;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::bad_arguments) throw;
      return false;
    }
  }

  bool read_field(const Piece& piece) {
    is_half_day_ = is_half_day_ || piece.letter == 'h' || piece.letter == 'K';
    // MySQL pads its numbers of one letter with a space.
    if (piece.width == 1 && Text("dHh").contains(piece.letter)) take(" ");
    // clang-format off
    switch (piece.letter) {
      case 'G': return take_word("AD");
      case 'C': return century(piece);
      case 'Y': case 'y': case 'x': return year(piece);
      case 'M': return piece.width > 2 ? name(piece, month_names, month_) : number(piece, 2, 1, 12, month_);
      case 'w': return number(piece, 2, 1, 53, week_);
      case 'D': return number(piece, 3, 1, 366, day_of_year_);
      case 'd': return number(piece, 2, 1, 31, day_);
      case 'e': return number(piece, 1, 0, 7, weekday_);
      case 'E': return name(piece, day_names, weekday_);
      case 'a': is_pm_ = take_word("PM"); return is_pm_ || take_word("AM");
      case 'K': return number(piece, 2, 0, 11, hour_);
      case 'h': return number(piece, 2, 1, 12, hour_);
      case 'H': return number(piece, 2, 0, 23, hour_);
      case 'k': return number(piece, 2, 1, 24, hour_);
      case 'm': return number(piece, 2, 0, 59, minute_);
      case 's': return number(piece, 2, 0, 59, second_);
      case 'S': return fraction(piece);
      case 'Z': return offset();
      default: return zone();
    }
    // clang-format on
  }

  Text rest_;
  const TimeZone* zone_;

  /// Whether the next field follows the current one without a separator.
  bool abuts_ = false;
  std::optional<int32_t> year_, month_, day_, day_of_year_, week_, weekday_;
  int32_t hour_ = 0;
  int32_t minute_ = 0;
  int32_t second_ = 0;
  int32_t nanosecond_ = 0;
  bool is_half_day_ = false;
  bool is_pm_ = false;
  std::optional<int64_t> offset_;
};

struct ParseVariant {
  bool with_fraction = false;
  bool in_joda = false;

  /// "", "OrNull" or "OrZero".
  Text form;
};

Pattern parse_pattern(const Call& call, const ParseVariant& variant) {
  if (call.size() > 1) {
    return variant.in_joda ? joda_pattern(call.constant_string(1)) : mysql_pattern(call.constant_string(1));
  }
  return joda_pattern(variant.with_fraction && !variant.in_joda ? "yyyy-MM-dd HH:mm:ss.SSSSSS" : "yyyy-MM-dd HH:mm:ss");
}

Binding bind_parse(const ParseVariant& variant, Call& call) {
  call.expect_count(1, 3);
  call.expect(0, call.type(0).is_string(), "a string");
  const Pattern pattern = parse_pattern(call, variant);
  const TimeZone& zone = call.zone(2);
  const auto fraction = std::ranges::find(pattern, 'S', &Piece::letter);
  const size_t joda_scale = fraction != pattern.end() ? fraction->width : 0;
  const Type type =
      (variant.with_fraction ? Type::datetime64(variant.in_joda ? joda_scale : 6, &zone) : Type::datetime(&zone))
          .with_nullable(variant.form == "OrNull");
  const auto run = [pattern, type, variant](Arguments arguments, size_t) {
    VectorBuilder times(type);
    const IntegerRange range = range_of(type.physical());
    for (const Text text : arguments[0].values<Text>()) {
      const std::optional<Int128> time = PatternReader(text, *type.zone()).read(pattern, type.scale());
      if (time && range.holds(*time)) {
        variant.with_fraction ? times.push_number(static_cast<int64_t>(*time))
                              : times.push_number(static_cast<uint32_t>(*time));
      } else if (variant.form.empty()) {
        throw Error(ErrorCode::cannot_parse_datetime, "Cannot parse {} as {} by the given format", excerpt(text),
                    type.name());
      } else {
        times.push_default();
      }
    }
    return times.finish();
  };
  return Kernel{.type = type, .run = run, .can_fail = variant.form.empty(), .input_count = 1};
}

int64_t field_number(char letter, const Moment& moment) {
  const int64_t hour = moment.second_of_day() / hour_seconds;
  // clang-format off
  switch (letter) {
    case 'C': return moment.date().year / 100;
    case 'Y': case 'y': return moment.date().year;
    case 'x': return iso_year(moment.days());
    case 'M': return moment.date().month;
    case 'w': return iso_week(moment.days());
    case 'D': return day_of_year(moment.days());
    case 'd': return moment.date().day;
    case 'e': return weekday(moment.days());
    case 'K': return hour % 12;
    case 'h': return ((hour + 11) % 12) + 1;
    case 'H': return hour;
    case 'k': return hour == 0 ? 24 : hour;
    case 'm': return moment.second_of_day() / minute_seconds % 60;
    default: return moment.second_of_day() % minute_seconds;
  }
  // clang-format on
}

void append_field(int64_t number, size_t width, Buffer<char>& out) {
  if (number < 0 || width > 8) return out.append(Text(fmt::format("{:0{}}", number, width)));
  append_at_most(out, 8, [&](char* to) { return put_digits(to, number, width); });
}

void append_fraction(int64_t nanosecond, size_t width, Buffer<char>& out) {
  const size_t digits = std::min(width, most_digits);
  append_field(nanosecond / static_cast<int64_t>(integer_powers_of_ten[most_digits - digits]), digits, out);
  out.resize(out.size() + width - digits, '0');
}

void write_piece(const Piece& piece, const Moment& moment, int64_t nanosecond, Buffer<char>& out) {
  const auto name = [&](Text full) { append_text(out, piece.width > 3 ? full : full.substr(0, 3)); };
  if (piece.letter == 'M' && piece.width > 2) return name(month_names.at(moment.date().month - 1));
  // clang-format off
  switch (piece.letter) {
    case 0: return append_text(out, piece.text);
    case 'G': return out.append(Text(piece.width > 3 ? "Anno Domini" : "AD"));
    case 'E': return name(day_names.at(weekday(moment.days()) - 1));
    case 'a': return out.append(Text(moment.second_of_day() < 12 * hour_seconds ? "AM" : "PM"));
    case 'S': return append_fraction(nanosecond, piece.width, out);
    case 'z': return out.append(Text(moment.zone->name()));
    default: break;
  }
  // clang-format on
  const bool is_short_year = piece.width == 2 && (piece.letter == 'Y' || piece.letter == 'y');
  const int64_t number = field_number(piece.letter, moment);
  append_field(is_short_year ? number % 100 : number, piece.width, out);
}

Binding bind_format_by_pattern(Call& call) {
  if (call.size() == 1 && call.name().starts_with("from")) return call.call("fromUnixTimestamp", call.arguments());
  call.expect_count(2, 3);
  if (call.type(0).is_integer()) call.convert(0, Type::datetime64(0, nullptr));
  call.expect(0, !call.type(0).is_string(), "a date or a time");
  const Pattern pattern = joda_pattern(call.constant_string(1));
  if (std::ranges::any_of(pattern, [](const Piece& piece) {
        return piece.letter == 'Z' || (piece.letter == 'z' && piece.width < 4);
      })) {
    throw Error(ErrorCode::not_implemented, "Of a time zone, {} writes only the full name, as zzzz", call.name());
  }
  const auto run = [pattern, clock = Clock::of(call, 0, 2)](Arguments arguments, size_t rows) {
    const Vector times = as_int64(arguments[0]);
    return build_strings(rows, [&, values = times.values<int64_t>()](Buffer<char>& out, size_t row) {
      const Moment moment = clock.moment(values[row]);
      const int64_t nanosecond = floor_mod(values[row], clock.ticks()) * (1'000'000'000 / clock.ticks());
      for (const Piece& piece : pattern) write_piece(piece, moment, nanosecond, out);
    });
  };
  return Kernel{.type = TypeId::string, .run = run, .input_count = 1};
}

void add_parser(const Family& family, const ParseVariant& variant) {
  const std::string name = fmt::format("parseDateTime{}{}{}", variant.with_fraction ? "64" : "",
                                       variant.in_joda ? "InJodaSyntax" : "", variant.form);
  std::vector<std::string> aliases;
  if (name == "parseDateTime") aliases = {"TO_UNIXTIME"};
  if (name == "parseDateTimeOrNull") aliases = {"str_to_date"};
  family.add(
      name, [variant](Call& call) { return bind_parse(variant, call); },
      fmt::format(
          "`{}(text[, format[, zone]])`: reads a time by {}. Other text {}.", name,
          variant.in_joda ? "a Joda pattern" : "MySQL's `%` codes",
          variant.form.empty() ? "is an error" : fmt::format("gives {}", variant.form == "OrNull" ? "NULL" : "zero")),
      fmt::format("'09.03.2025', '{}'", variant.in_joda ? "dd.MM.yyyy" : "%d.%m.%Y"),
      fmt::format("2025-03-09 00:00:00{}", variant.with_fraction && !variant.in_joda ? ".000000" : ""),
      std::move(aliases));
}

}  // namespace

void register_time_patterns(FunctionRegistry& registry) {
  const Family family(registry);
  for (const bool with_fraction : {false, true}) {
    for (const bool in_joda : {false, true}) {
      for (const Text form : {"", "OrNull", "OrZero"}) {
        add_parser(family, {.with_fraction = with_fraction, .in_joda = in_joda, .form = form});
      }
    }
  }
  family.add("formatDateTimeInJodaSyntax", bind_format_by_pattern, "As formatDateTime, by a Joda pattern.",
             "toDate('2025-03-09'), 'd MMM yyyy'", "9 Mar 2025");
  family.add("fromUnixTimestampInJodaSyntax", bind_format_by_pattern, "A Unix time as text, by a Joda pattern.",
             "86400, 'yyyy-MM-dd', 'UTC'", "1970-01-02");
}

}  // namespace stoa
