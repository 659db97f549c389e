// Dates and times to and from text of the user's choice.

#include <fmt/format.h>

#include "columns/digits.h"
#include "columns/short_text.h"
#include "functions/family.h"
#include "functions/lift.h"
#include "functions/moments.h"
#include "stoa/base/text.h"
#include "stoa/functions/registry.h"

namespace stoa {
namespace {

/// Writes one time by the `%` codes of MySQL and strftime.
class TimeFormatter {
 public:
  /// Appends to `out`.
  static void write(const Clock& clock, int64_t value, std::string_view format, Buffer<char>& out) {
    constexpr size_t most_growth = 8;
    append_at_most(out, most_growth * format.size(),
                   [&](char* to) { return TimeFormatter(clock, value, to).write(format); });
  }

 private:
  TimeFormatter(const Clock& clock, int64_t value, char* to)
      : moment_(clock.moment(value)),
        date_(moment_.date()),
        second_(moment_.second_of_day()),
        value_(value),
        ticks_(clock.ticks()),
        to_(to) {}

  char* write(std::string_view format) {
    for (size_t i = 0; i < format.size(); ++i) {
      if (format[i] != '%') {
        *to_++ = format[i];
      } else if (++i == format.size() || !write_code(format[i])) {
        throw Error(ErrorCode::bad_arguments, "The format {} has an unknown code at position {}",
                    stoa::quoted_text(format), i);
      }
    }
    return to_;
  }

  [[gnu::always_inline]] bool number(int64_t value, unsigned width) {
    to_ = value >= 0 ? put_digits(to_, value, width) : fmt::format_to(to_, "{:0>{}}", value, width);
    return true;
  }

  [[gnu::always_inline]] bool text(std::string_view piece) {
    to_ = put_text(to_, piece);
    return true;
  }

  bool codes(std::string_view format) { return write(format) != nullptr; }

  // clang-format off
  bool write_code(char code) {
    const int32_t days = moment_.days();
    const uint32_t hour = second_ / 3600;
    const int64_t offset = moment_.local - moment_.utc;
    switch (code) {
      case 'Y': return number(date_.year, 4);
      case 'y': return number(date_.year % 100, 2);
      case 'C': return number(date_.year / 100, 2);
      case 'G': return number(iso_year(days), 4);
      case 'g': return number(iso_year(days) % 100, 2);
      case 'Q': return number((date_.month + 2) / 3, 1);
      case 'm': case 'c': return number(date_.month, 2);
      case 'M': return text(month_names.at(date_.month - 1));
      case 'b': return text(month_names.at(date_.month - 1).substr(0, 3));
      case 'V': return number(iso_week(days), 2);
      case 'j': return number(day_of_year(days), 3);
      case 'd': return number(date_.day, 2);
      case 'e': return number(date_.day, 1);
      case 'u': return number(weekday(days), 1);
      case 'w': return number(weekday(days) % 7, 1);
      case 'W': return text(day_names.at(weekday(days) - 1));
      case 'a': return text(day_names.at(weekday(days) - 1).substr(0, 3));
      case 'D': return codes("%m/%d/%y");
      case 'F': return number(date_.year, 4) && text("-") && number(date_.month, 2) && text("-") && number(date_.day, 2);
      case 'H': case 'k': return number(hour, 2);
      case 'h': case 'I': case 'l': return number(((hour + 11) % 12) + 1, 2);
      case 'p': return text(hour < 12 ? "AM" : "PM");
      case 'i': return number(second_ / 60 % 60, 2);
      case 'S': case 's': return number(second_ % 60, 2);
      case 'f': return number(floor_mod(value_, ticks_) * 1'000'000 / ticks_, 6);
      case 'R': return codes("%H:%i");
      case 'r': return codes("%h:%i %p");
      case 'T': return number(hour, 2) && text(":") && number(second_ / 60 % 60, 2) && text(":") && number(second_ % 60, 2);
      case 'z': return text(offset < 0 ? "-" : "+") && number((std::abs(offset) / hour_seconds * 100) + (std::abs(offset) / 60 % 60), 4);
      case 'n': return text("\n");
      case 't': return text("\t");
      case '%': return text("%");
      default: return false;
    }
  }
  // clang-format on

  Moment moment_;
  CivilDate date_;
  uint32_t second_;  ///< Of the day.
  int64_t value_;
  int64_t ticks_;
  char* to_;
};

Binding bind_format_date(Call& call) {
  call.expect_count(2, 3);
  call.expect(0, !call.type(0).is_string(), "a date or a time");
  const bool zone_varies = call.size() == 3 && !call.is_constant(2);
  if (zone_varies) call.expect(2, call.type(2).is_string(), "a string");
  const Clock clock = Clock::of(call, 0, zone_varies ? SIZE_MAX : 2);
  const auto run = [clock, zone_varies, type = call.type(0), format = call.constant_string(1)](Arguments arguments,
                                                                                               size_t rows) {
    const Vector times = as_int64(arguments[0]);
    Clock own = clock;
    return build_strings(rows, [&, values = times.values<int64_t>()](Buffer<char>& out, size_t row) {
      if (zone_varies) {
        const std::string_view zone = Rows<std::string_view>(arguments[2])[row];
        if (zone != own.zone().name()) own = Clock(type, TimeZone::named(zone));
      }
      TimeFormatter::write(own, values[row], format, out);
    });
  };
  Buffer<char> trial;
  TimeFormatter::write(clock, 0, call.constant_string(1), trial);
  return Kernel{.type = TypeId::string, .run = run, .can_fail = zone_varies, .input_count = zone_varies ? 3U : 1U};
}

Binding bind_from_unix_timestamp(Call& call) {
  call.expect_count(1, 3);
  if (call.size() == 1) call.convert(0, TypeId::datetime);
  if (call.type(0).is_integer()) call.convert(0, Type::datetime64(0, nullptr));
  return call.size() == 1 ? call.argument(0) : call.call("formatDateTime", call.arguments());
}

Binding bind_month_name(Call& call) {
  call.expect_count(1);
  return call.call("formatDateTime", {call.argument(0), make_constant("%M", TypeId::string)});
}

Binding bind_date_name(Call& call) {
  call.expect_count(2, 3);
  const std::string part = to_lower(call.constant_string(0));
  call.arguments().erase(call.arguments().begin());
  if (part == "month" || part == "weekday") {
    call.arguments().insert(call.arguments().begin() + 1, make_constant(part == "month" ? "%M" : "%W", TypeId::string));
    return call.call("formatDateTime", call.arguments());
  }
  if (part != "dayofyear") std::ignore = unit_named(part);
  return call.call("toString", {call.call(part == "week" ? "toISOWeek" : part, call.arguments())});
}

}  // namespace

void register_date_text(FunctionRegistry& registry) {
  const Family family(registry);
  family.add("formatDateTime", bind_format_date,
             "`formatDateTime(time, format[, zone])`: the time as text, by MySQL's `%` codes.",
             "toDateTime('2025-03-09 14:05:07'), '%e %b %Y, %H:%i'", "9 Mar 2025, 14:05", {"DATE_FORMAT"});
  family.add("fromUnixTimestamp", bind_from_unix_timestamp,
             "The DateTime of a Unix time; with a format, as formatDateTime gives it.", "86400, '%F', 'UTC'",
             "1970-01-02", {"FROM_UNIXTIME"});
  family.add("monthName", bind_month_name, "The English name of the month.", "toDate('2025-03-09')", "March");
  family.add("dateName", bind_date_name, "`dateName('part', time[, zone])`: a part of the time as text.",
             "'weekday', toDate('2025-03-09')", "Sunday");
}

}  // namespace stoa
