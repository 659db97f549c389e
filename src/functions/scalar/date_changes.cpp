// Dates and times with one part changed, and those that identifiers and day numbers hold.
#include <charconv>

#include "columns/digits.h"
#include "columns/short_text.h"
#include "functions/family.h"
#include "functions/lift.h"
#include "functions/moments.h"
#include "functions/number_types.h"
#include "functions/scalar/composition.h"
#include "functions/vector_tools.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

constexpr std::array<std::string_view, 6> part_names = {"Year", "Month", "Day", "Hour", "Minute", "Second"};
constexpr size_t first_clock_part = 3;

/// A day past the end of its month counts on into the next. Other numbers that the part cannot have give 1970.
int64_t with_part(const Clock& clock, int64_t value, size_t part, int64_t wanted) {
  constexpr std::array<int64_t, 6> least = {0, 1, 1, 0, 0, 0};
  constexpr std::array<int64_t, 6> most = {9999, 12, 31, 23, 59, 59};
  if (part > 0 && (wanted < least[part] || wanted > most[part])) return 0;
  const Moment moment = clock.moment(value);
  const CivilDate date = moment.date();
  const int64_t second = moment.second_of_day();
  std::array<int64_t, 6> parts = {date.year,  date.month, date.day, second / hour_seconds, second / minute_seconds % 60,
                                  second % 60};
  parts[part] = std::clamp(wanted, least[part], most[part]);
  const int64_t days = first_day_of_month((parts[0] * 12) + parts[1] - 1) + parts[2] - 1;
  if (clock.is_date()) return days;
  const Int128 utc =
      clock.zone().to_utc((days * day_seconds) + (parts[3] * hour_seconds) + (parts[4] * minute_seconds) + parts[5]);
  return static_cast<int64_t>(
      std::clamp<Int128>((utc * clock.ticks()) + floor_mod(value, clock.ticks()), INT64_MIN, INT64_MAX));
}

Binder change(size_t part) {
  return [part](Call& call) -> Binding {
    call.expect_count(2);
    call.expect(0, call.type(0).is_date() || call.type(0).is_datetime(), "a date or a time");
    call.expect(1, call.type(1).is_integer(), "an integer");
    if (part >= first_clock_part && call.type(0).is_date()) {
      call.convert(0, call.type(0).id() == TypeId::date ? Type(TypeId::datetime) : Type::datetime64(3, nullptr));
    }
    call.convert(1, TypeId::int64);
    const auto run = [part, clock = Clock::of(call, 0, SIZE_MAX), physical = call.type(0).physical()](
                         Arguments arguments, size_t) {
      const auto changed = [&, range = range_of(physical)](int64_t value, int64_t wanted) {
        return static_cast<int64_t>(
            std::clamp<Int128>(with_part(clock, value, part, wanted), range.lowest, range.highest));
      };
      return cast_numbers(map_rows<int64_t, int64_t>(as_int64(arguments[0]), arguments[1], changed), physical);
    };
    return Kernel{.type = call.type(0), .run = run};
  };
}

Binding bind_to_interval(Call& call) {
  call.expect_count(2);
  return call.call(fmt::format("toInterval{}", interval_unit_name(unit_named(call.constant_string(1)))),
                   {call.argument(0)});
}

Binder with_intervals(const char* operation) {
  return [operation](Call& call) -> Binding {
    call.expect_count(2);
    call.expect(1, call.type(1).id() == TypeId::interval || call.type(1).id() == TypeId::tuple,
                "one or more intervals");
    return call.call(operation, call.arguments());
  };
}

constexpr int32_t julian_day_of_1970 = 40'587;

std::optional<int32_t> julian_day(std::string_view text) {
  const auto part = [&](size_t at, size_t size, int32_t& value) {
    return text[at] != '-' && std::from_chars(&text[at], &text[at] + size, value).ptr == &text[at] + size;
  };
  CivilDate date;
  const bool valid = text.size() == 10 && text[4] == '-' && text[7] == '-' && part(0, 4, date.year) &&
                     part(5, 2, date.month) && part(8, 2, date.day) && date.month >= 1 && date.month <= 12 &&
                     date.day >= 1 && date.day <= days_in_month(date.year, date.month);
  return valid ? std::optional(days_from_civil(date) + julian_day_of_1970) : std::nullopt;
}

template <bool or_null>
Binding bind_to_julian_day(Call& call) {
  call.expect_count(1);
  call.expect(0, call.type(0).is_string(), "a string");
  const Type type = Type(TypeId::int32).with_nullable(or_null);
  const auto run = [type](Arguments arguments, size_t) {
    VectorBuilder days(type);
    for (const std::string_view text : arguments[0].values<std::string_view>()) {
      const std::optional<int32_t> day = julian_day(text.substr(0, text.find('\0')));
      if (!day && !or_null)
        throw Error(ErrorCode::cannot_parse_date, "{} is no date such as 2025-12-31",
                    stoa::quoted_text(text.substr(0, 100)));
      day ? days.push_number(*day) : days.push_default();
    }
    return days.finish();
  };
  return Kernel{.type = type, .run = run, .can_fail = !or_null};
}

template <bool or_null>
Binding bind_from_julian_day(Call& call) {
  call.expect_count(1);
  call.expect(0, call.type(0).is_integer(), "an integer");
  call.convert(0, TypeId::int64);
  const Type type = Type(TypeId::string).with_nullable(or_null);
  const auto run = [type](Arguments arguments, size_t) {
    constexpr int32_t first = days_from_civil({.year = 0}) + julian_day_of_1970;
    constexpr int32_t end = days_from_civil({.year = 10'000}) + julian_day_of_1970;
    VectorBuilder dates(type);
    for (const int64_t day : arguments[0].values<int64_t>()) {
      if (day >= first && day < end) {
        const CivilDate date = civil_from_days(static_cast<int32_t>(day) - julian_day_of_1970);
        append_at_most(dates.strings().bytes(), sizeof("2025-12-31"), [&](char* to) {
          to = put_digits(put_text(put_digits(to, date.year, 4), "-"), date.month, 2);
          return put_digits(put_text(to, "-"), date.day, 2);
        });
        dates.strings().end_string();
      } else if (or_null) {
        dates.push_default();
      } else {
        throw Error(ErrorCode::argument_out_of_bound, "The Modified Julian Day {} is not in the years 0 to 9999", day);
      }
    }
    return dates.finish();
  };
  return Kernel{.type = type, .run = run, .can_fail = !or_null};
}

Binding bind_uuid_time(Call& call) {
  call.expect_count(1, 2);
  call.expect(0, call.type(0).id() == TypeId::uuid, "a UUID");
  const auto run = [](Arguments arguments, size_t) {
    return map_rows<UInt128>(arguments[0], [](UInt128 uuid) {
      const auto front = static_cast<uint64_t>(uuid);
      return static_cast<int64_t>((front & 0xf000) == 0x7000 ? front >> 16 : 0);
    });
  };
  return Kernel{.type = Type::datetime64(3, call.named_zone(1)), .run = run, .input_count = 1};
}

/// The bits of a Snowflake ID that follow its milliseconds.
constexpr int snowflake_shift = 22;

template <bool with_fraction>
Binding bind_snowflake_time(Call& call) {
  call.expect_count(1, 3);
  call.expect(0, call.type(0).id() == TypeId::uint64, "a UInt64");
  const ExpressionPtr since = call.call("bitShiftRight", {call.argument(0), int64_constant(snowflake_shift)});
  std::vector<ExpressionPtr> arguments = {
      call.call("plus", {since, int64_constant(call.size() > 1 ? call.constant_integer(1) : 0)})};
  if (call.size() == 3) arguments.push_back(call.argument(2));
  const ExpressionPtr time = call.call("fromUnixTimestamp64Milli", std::move(arguments));
  return with_fraction ? time : call.call("toDateTime", {time});
}

Binding bind_to_snowflake(Call& call) {
  call.expect_count(1, 2);
  const ExpressionPtr since = call.call("minus", {call.call("toUnixTimestamp64Milli", {call.argument(0)}),
                                                  int64_constant(call.size() > 1 ? call.constant_integer(1) : 0)});
  return call.call("toUInt64", {call.call("bitShiftLeft", {since, int64_constant(snowflake_shift)})});
}

}  // namespace

void register_date_changes(FunctionRegistry& registry) {
  const Family family(registry);
  constexpr std::array results = {"2011-03-09 14:05:07", "2025-11-09 14:05:07", "2025-03-11 14:05:07",
                                  "2025-03-09 11:05:07", "2025-03-09 14:11:07", "2025-03-09 14:05:11"};
  for (size_t part = 0; part < part_names.size(); ++part) {
    family.add(fmt::format("change{}", part_names[part]), change(part),
               fmt::format("A date or time with another {}.", to_lower(part_names[part])),
               fmt::format("toDateTime('2025-03-09 14:05:07'), {}", part == 0 ? 2011 : 11), results[part]);
  }
  family.add("toInterval", bind_to_interval, "`toInterval(n, 'unit')`: an interval of that many units.", "3, 'day'",
             "3");
  family.add("addInterval", with_intervals("plus"), "An interval, or a tuple of them, plus another.",
             "INTERVAL 1 DAY, INTERVAL 2 MONTH", "(1,2)");
  family.add("subtractInterval", with_intervals("minus"), "An interval, or a tuple of them, minus another.",
             "INTERVAL 1 DAY, INTERVAL 2 MONTH", "(1,-2)");
  constexpr const char* steps = "toDate('2025-03-09'), (INTERVAL 1 DAY, INTERVAL 1 MONTH)";
  family.add("addTupleOfIntervals", with_intervals("plus"), "A date or time plus each interval in turn.", steps,
             "2025-04-10");
  family.add("subtractTupleOfIntervals", with_intervals("minus"), "A date or time minus each interval in turn.", steps,
             "2025-02-08");
  family.add("toModifiedJulianDay", bind_to_julian_day<false>, "The days from 1858-11-17 to a date in text.",
             "'2020-01-01'", "58849");
  family.add("toModifiedJulianDayOrNull", bind_to_julian_day<true>,
             "As toModifiedJulianDay, but other text gives NULL.", "'2020-02-30'", "\\N");
  family.add("fromModifiedJulianDay", bind_from_julian_day<false>, "The opposite of toModifiedJulianDay.", "58849",
             "2020-01-01");
  family.add("fromModifiedJulianDayOrNull", bind_from_julian_day<true>,
             "As fromModifiedJulianDay, but NULL outside the years 0 to 9999.", "9999999", "\\N");
  family.add("UUIDv7ToDateTime", bind_uuid_time,
             "The time in a UUID of version 7, in an optional zone; 1970 for other versions.",
             "toUUID('018f05c9-4ab8-7b86-b64e-c9f03fbd45d1')", "2024-04-22 12:30:29.048");
  family.add("snowflakeIDToDateTime", bind_snowflake_time<false>,
             "`snowflakeIDToDateTime(id[, epoch[, zone]])`: the time in a Snowflake ID. `epoch` is in milliseconds "
             "since 1970.",
             "7204436857747984384", "2024-06-06 10:59:58");
  family.add("snowflakeIDToDateTime64", bind_snowflake_time<true>, "As snowflakeIDToDateTime, with milliseconds.",
             "7204436857747984384", "2024-06-06 10:59:58.851");
  family.add("dateTimeToSnowflakeID", bind_to_snowflake, "The first Snowflake ID of a time, from an optional epoch.",
             "toDateTime(1700000000)", "7130316800000000000", {"dateTime64ToSnowflakeID"});
}

}  // namespace stoa
