// Times from text in whatever order people write their parts. Files are read more strictly, by TextParser.
#include "columns/digits.h"
#include "columns/value_text_time.h"
#include "functions/family.h"
#include "functions/moments.h"
#include "functions/number_types.h"
#include "stoa/base/text.h"
#include "stoa/columns/value_text.h"

namespace stoa {
namespace {

using Text = std::string_view;

/// Takes each run of digits or letters for the part of a time that its length and its neighbours suggest.
class LooseTimeReader {
 public:
  LooseTimeReader(Text text, bool month_first) : rest_(text), month_first_(month_first) {}

  /// In units of 10^-scale seconds; nothing for other text. A date without a year is the latest up to `today`.
  std::optional<Int128> read(const TimeZone& zone, int32_t today, unsigned scale) {
    if (WrittenTime usual;
        rest_.size() <= longest_usual && read_usual_time(rest_, usual) && usual.exists() && usual.date.year != 0) {
      return in_ticks(usual.utc_seconds(zone), usual.nanosecond, scale);
    }
    if (const std::optional<Int128> time = unix_time()) return *time / power_of_ten(9 - scale);
    while (!rest_.empty()) {
      if (!(digits() > 0 ? read_digits() : read_other())) return std::nullopt;
    }
    if (!year_ && !month_ && !day_ && !hour_) return std::nullopt;
    CivilDate date{
        .year = year_ ? *year_ : civil_from_days(today).year, .month = month_.value_or(1), .day = day_.value_or(1)};
    if (date.month < 1 || date.month > 12) return std::nullopt;
    if (!year_ && days_from_civil(date) > today) --date.year;
    int32_t hour = hour_.value_or(0);
    if (is_pm_ && hour <= 12) hour = (hour % 12) + (*is_pm_ ? 12 : 0);
    const int64_t clock = (hour * hour_seconds) + (minute_ * minute_seconds) + second_.value_or(0);
    // The end of a day and a leap second are the start of what follows.
    if (date.year == 0 || date.day < 1 || date.day > days_in_month(date.year, date.month) || minute_ > 59 ||
        second_.value_or(0) > 60 || clock > day_seconds)
      return std::nullopt;
    const int64_t local = (days_from_civil(date) * day_seconds) + clock;
    return in_ticks(offset_ ? local - *offset_ : zone.to_utc(local), nanosecond_, scale);
  }

 private:
  static constexpr size_t longest_usual = Text("2025-12-31T23:59:59.123456789Z").size();

  static Int128 in_ticks(int64_t seconds, int32_t nanosecond, unsigned scale) {
    return (seconds * integer_powers_of_ten[scale]) +
           (nanosecond / static_cast<int32_t>(integer_powers_of_ten[9 - scale]));
  }

  [[nodiscard]] size_t digits() const {
    return std::ranges::find_if(rest_, [](char c) { return c < '0' || c > '9'; }) - rest_.begin();
  }
  [[nodiscard]] bool at_small_number() const { return digits() == 1 || digits() == 2; }

  bool take(Text choices) {
    if (rest_.empty() || std::ranges::count(choices, rest_[0]) == 0) return false;
    rest_.remove_prefix(1);
    return true;
  }

  /// Requires: there are that many digits.
  template <typename T = int32_t>
  T number(size_t count) {
    T value = 0;
    for (const char c : rest_.substr(0, count)) value = (value * 10) + (c - '0');
    rest_.remove_prefix(count);
    return value;
  }

  /// Takes a run of letters off the text.
  Text word() {
    const Text letters(rest_.begin(), std::ranges::find_if(
                                          rest_, [](char c) { return static_cast<uint8_t>((c | 0x20) - 'a') >= 26; }));
    rest_.remove_prefix(letters.size());
    return letters;
  }

  /// The place from 1 of the name that `letters` are at least three letters of, or 0.
  static int32_t find_name(std::span<const Text> names, Text letters) {
    const auto found = std::ranges::find_if(
        names, [&](Text name) { return equals_ignoring_case(name.substr(0, letters.size()), letters); });
    return letters.size() < 3 || found == names.end() ? 0 : static_cast<int32_t>(found - names.begin()) + 1;
  }

  bool fraction() {
    constexpr size_t most_digits = 18;
    const size_t count = digits();
    if (count == 0 || count > most_digits) return false;
    nanosecond_ = static_cast<int32_t>(number<int64_t>(count) * power_of_ten(9) / power_of_ten(count));
    return true;
  }

  /// Nanoseconds, if the whole text is seconds of 9 or 10 digits, or milli-, micro- or nanoseconds.
  [[nodiscard]] std::optional<Int128> unix_time() const {
    const size_t count = digits();
    if (count != 9 && (count < 10 || count > 19 || count % 3 != 1)) return std::nullopt;
    LooseTimeReader own = *this;
    const Int128 time = own.number<Int128>(count) * power_of_ten(19 - std::max<size_t>(count, 10));
    if (count <= 10 && own.take(".") && !own.fraction()) return std::nullopt;
    return own.rest_.empty() ? std::optional(time + own.nanosecond_) : std::nullopt;
  }

  bool compact_clock(size_t count) {
    if (hour_) return false;
    hour_ = number(2);
    minute_ = number(2);
    if (count == 6) second_ = number(2);
    return true;
  }

  bool read_digits() {
    const size_t count = digits();
    if (count <= 2) return after_small_number(number(count));
    if (count == 6 && (year_ || month_)) return compact_clock(count);
    if (year_ || (count != 4 && count != 6 && count != 8 && count != 14)) return false;
    year_ = number(4);
    if (count == 4) return after_year();
    month_ = number(2);
    if (count >= 8) day_ = number(2);
    return count < 14 || compact_clock(6);
  }

  bool after_year() {
    if (month_ || !take("-/._ ")) return true;
    if (at_small_number()) {
      month_ = number(digits());
    } else if (digits() == 0 && !rest_.empty() && !read_word()) {
      return false;
    }
    if (month_ && !day_ && take("-/._ ") && at_small_number()) day_ = number(digits());
    return true;
  }

  bool clock(int32_t hour) {
    if (hour_ || !at_small_number()) return false;
    hour_ = hour;
    minute_ = number(digits());
    if (!take(":")) return true;
    if (!at_small_number()) return false;
    second_ = number(digits());
    return true;
  }

  bool last_year() {
    const size_t count = digits();
    if (year_ || (count != 2 && count != 4)) return false;
    year_ = number(count);
    if (count == 2) *year_ += *year_ < 70 ? 2000 : 1900;
    return true;
  }

  bool after_small_number(int32_t value) {
    if (take(":")) return clock(value);
    if (!day_ && take("-/.")) {
      day_ = value;
      if (month_) return last_year();
      const bool is_numeric = at_small_number();
      month_ = is_numeric ? number(digits()) : find_name(month_names, word());
      if (is_numeric && (*month_ > 12 || (month_first_ && value <= 12))) std::swap(day_, month_);
      return !take("-/.") || last_year();
    }
    if (hour_ && day_) return false;
    (day_ ? hour_ : day_) = value;
    return true;
  }

  bool zone_offset(int32_t sign) {
    const size_t count = digits();
    if (count == 0 || count > 4) return false;
    const int32_t hours = number(count > 2 ? count - 2 : count);
    if (count <= 2 && take(":") && digits() != 2) return false;
    const int32_t minutes = number(digits());
    offset_ = sign * ((hours * hour_seconds) + (minutes * minute_seconds));
    return hours < 24 && minutes < 60;
  }

  bool after_sign(int32_t sign) {
    if (month_ && !day_ && !year_) return true;
    const bool may_be_clock = year_ && month_ && day_ && !hour_;
    if (may_be_clock && (digits() == 6 || (digits() == 4 && sign < 0))) return compact_clock(digits());
    return (may_be_clock && sign < 0 && rest_.find(':') == digits()) || zone_offset(sign);
  }

  bool read_word() {
    const Text letters = word();
    const auto is = [&](Text name) { return equals_ignoring_case(letters, name); };
    if (const int32_t month = find_name(month_names, letters); month != 0) {
      month_ = month;
      // In `5 Jan 20` the last number is the year.
      if (day_ && !year_ && rest_.size() == 3 && take(" ")) return last_year();
    } else if (is("am") || is("pm")) {
      is_pm_ = is("pm");
    } else if (letters == "Z" || is("utc") || is("gmt")) {
      offset_ = offset_.value_or(0);
    } else if (is("msk") || is("msd")) {
      offset_ = (is("msk") ? 3 : 4) * hour_seconds;
    } else {
      return letters == "T" || find_name(day_names, letters) != 0;
    }
    return true;
  }

  bool read_other() {
    if (take(" ,")) return true;
    if (take(".")) return second_ && fraction();
    if (take("+")) return after_sign(1);
    return take("-") ? after_sign(-1) : read_word();
  }

  Text rest_;
  bool month_first_;
  std::optional<int32_t> year_, month_, day_, hour_, second_;
  int32_t minute_ = 0;

  int32_t nanosecond_ = 0;
  std::optional<bool> is_pm_;
  std::optional<int64_t> offset_;
};

Type result_type(const Call& call, bool with_fraction) {
  const bool has_scale = call.size() > 1 && call.type(1).is_integer();
  const size_t zone_index = with_fraction || has_scale ? 2 : 1;
  call.expect_count(1, zone_index + 1);
  const TimeZone* zone = call.named_zone(zone_index);
  if (!with_fraction && !(has_scale && call.constant_integer(1) > 0)) return Type::datetime(zone);
  return Type::datetime64(call.size() > 1 ? call.constant_integer(1) : 3, zone);
}

/// `form` is "", "OrNull" or "OrZero".
Binder best_effort(bool with_fraction, bool month_first, Text form) {
  return [=](Call& call) -> Binding {
    const Type type = result_type(call, with_fraction).with_nullable(form == "OrNull");
    call.expect(0, call.type(0).is_string(), "a string");
    const TimeZone* zone = type.zone() != nullptr ? type.zone() : &call.session_zone();
    const auto today = static_cast<int32_t>(zone->to_local(call.now_ns() / 1'000'000'000) / day_seconds);
    const auto run = [=](Arguments arguments, size_t) {
      const IntegerRange range = range_of(type.physical());
      VectorBuilder times(type);
      for (const Text text : arguments[0].values<Text>()) {
        const Text unpadded = text.substr(0, text.find_last_not_of('\0') + 1);
        const std::optional<Int128> time = LooseTimeReader(unpadded, month_first).read(*zone, today, type.scale());
        if (time && range.holds(*time)) {
          type.id() == TypeId::datetime ? times.push_number(static_cast<uint32_t>(*time))
                                        : times.push_number(static_cast<int64_t>(*time));
        } else if (form.empty()) {
          throw Error(ErrorCode::cannot_parse_datetime, "{} is no time{}", excerpt(text),
                      time ? " that fits in " + type.name() : "");
        } else {
          times.push_default();
        }
      }
      return times.finish();
    };
    return Kernel{.type = type, .run = run, .can_fail = form.empty(), .input_count = 1};
  };
}

void add_forms(const Family& family, Text bits, bool month_first) {
  for (const auto& [form, outcome] :
       {std::pair("", "an error"), std::pair("OrNull", "NULL"), std::pair("OrZero", "zero")}) {
    family.add(
        fmt::format("parseDateTime{}BestEffort{}{}", bits, month_first ? "US" : "", form),
        best_effort(bits == "64", month_first, form),
        fmt::format(
            "A time from text in any common spelling, with the {} first where that is in doubt. Other text is {}.",
            month_first ? "month" : "day", outcome),
        "'01/02/2025 10:00:00'",
        fmt::format("2025-{} 10:00:00{}", month_first ? "01-02" : "02-01", bits == "64" ? ".000" : ""));
  }
}

}  // namespace

void register_best_effort(FunctionRegistry& registry) {
  const Family family(registry);
  for (const bool month_first : {false, true}) {
    add_forms(family, "", month_first);
    add_forms(family, "64", month_first);
  }
  add_forms(family, "32", false);
}

}  // namespace stoa
