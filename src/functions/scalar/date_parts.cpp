// Numbers out of dates and times.
#include "functions/family.h"
#include "functions/lift.h"
#include "functions/moments.h"
#include "functions/vector_tools.h"
#include "stoa/functions/registry.h"

namespace stoa {
namespace {

using PartOfMoment = int64_t (*)(const Moment&);

constexpr const char* example_time = "toDateTime('2025-03-09 14:05:07', 'UTC')";

int64_t year_of(const Moment& m) { return m.date().year; }
int64_t months_of(const Moment& m) { return m.months(); }
int64_t days_of(const Moment& m) { return m.days(); }
int64_t hours_of(const Moment& m) { return floor_div(m.local, hour_seconds); }
int64_t minutes_of(const Moment& m) { return floor_div(m.local, minute_seconds); }
int64_t year_and_month(const Moment& m) { return (m.date().year * 100) + m.date().month; }
int64_t year_month_day(const Moment& m) { return (year_and_month(m) * 100) + m.date().day; }
int64_t hour_of(const Moment& m) { return m.second_of_day() / hour_seconds; }
int64_t minute_of(const Moment& m) { return m.second_of_day() / 60 % 60; }
int64_t second_of(const Moment& m) { return m.second_of_day() % 60; }

/// `compute` rises within each `period`, or always if there is none.
Binder part(TypeId type, int64_t step_seconds, PartOfMoment compute, PartOfMoment period = nullptr) {
  return [=](Call& call) -> Binding {
    call.expect_count(1, 2);
    const Clock clock = Clock::of(call, 0, 1);
    return moment_kernel(clock, type,
                         {.compute = compute, .step_seconds = step_seconds, .rises = true, .period = period});
  };
}

/// The hour, minute or second: which of the `count` units of `seconds` in each `period` a time lies in.
template <int64_t seconds, int64_t count>
Binder clock_part(PartOfMoment period) {
  return [=](Call& call) -> Binding {
    call.expect_count(1, 2);
    const Clock clock = Clock::of(call, 0, 1);
    call.expect(0, !clock.is_date(), "a time");
    static constexpr auto unit_of = [](uint32_t second) {
      return static_cast<uint8_t>(second / uint32_t{seconds} % uint32_t{count});
    };
    return moment_kernel(
        clock, TypeId::uint8,
        {.compute = [](const Moment& m) { return unit_of(m.second_of_day()); },
         .step_seconds = seconds,
         .rises = true,
         .period = period,
         .by_time_of_day = [](const Vector&, const Vector& of_day) { return map_rows<uint32_t>(of_day, unit_of); }});
  };
}

int64_t mode_of(const Call& call, int64_t modes) {
  return call.size() > 1 ? call.constant_integer(1) & (modes - 1) : 0;
}

Binding bind_day_of_week(Call& call) {
  call.expect_count(1, 3);
  const int64_t mode = mode_of(call, 4);
  const auto start = [on_monday = mode < 2](const Moment& m) { return week_start(m.days(), on_monday); };
  const auto number = [start, first = mode % 3 == 0 ? 1 : 0](const Moment& m) { return first + m.days() - start(m); };
  return moment_kernel(Clock::of(call, 0, 2), TypeId::uint8,
                       {.compute = number, .step_seconds = day_seconds, .rises = true, .period = start});
}

/// The year and week of a day by MySQL's modes 0 to 7, and 8 and 9 in which the week of January 1 is the first.
/// With `whole_weeks`, days before the first week count as the last of the year before, not as week 0.
std::pair<int32_t, int32_t> year_and_week(int32_t days, int64_t mode, bool whole_weeks) {
  const bool on_monday = mode % 2 == 1;
  const auto first_week = [&](int32_t year) {
    const bool needs_four_days = mode == 1 || mode == 3 || mode == 4 || mode == 6;
    return week_start(days_from_civil({.year = year, .month = 1, .day = mode >= 8 ? 1 : (needs_four_days ? 4 : 7)}),
                      on_monday);
  };
  int32_t year = civil_from_days(days).year;
  if (whole_weeks || mode >= 8 || (mode & 2) != 0) {
    year += static_cast<int>(days >= first_week(year + 1)) - static_cast<int>(days < first_week(year));
  }
  return {year, 1 + floor_div(days - first_week(year), 7)};
}

template <bool with_year>
Binding bind_week(Call& call) {
  call.expect_count(1, 3);
  const auto compute = [mode = mode_of(call, 16) % 10](const Moment& m) {
    const auto [year, week] = year_and_week(m.days(), mode, with_year);
    return (with_year ? year * 100 : 0) + week;
  };
  return moment_kernel(Clock::of(call, 0, 2), with_year ? TypeId::uint32 : TypeId::uint8,
                       {.compute = compute, .step_seconds = day_seconds, .rises = with_year});
}

Binding bind_offset(Call& call) {
  call.expect_count(1);
  return moment_kernel(
      Clock::of(call, 0, 1), TypeId::int32,
      {.compute = [](const Moment& m) { return m.local - m.utc; }, .step_seconds = day_seconds, .reads_offset = true});
}

Binding bind_zone_of(Call& call) {
  call.expect_count(1);
  return make_constant(Clock::of(call, 0, 1).zone().name(), TypeId::string);
}

/// The fraction of the second, in units of 10^-scale.
template <typename T, unsigned scale>
Binding bind_fraction(Call& call) {
  call.expect_count(1, 2);
  call.expect(0, call.type(0).is_datetime(), "a time");
  const auto run = [ticks = static_cast<int64_t>(power_of_ten(call.type(0).scale())),
                    units = static_cast<int64_t>(power_of_ten(scale))](Arguments arguments, size_t rows) {
    if (ticks == 1) return constant_number<T>(0, rows);
    return map_rows<int64_t>(as_int64(arguments[0]),
                             [=](int64_t time) { return static_cast<T>(floor_mod(time, ticks) * units / ticks); });
  };
  return Kernel{.type = Type::of(physical_of<T>), .run = run, .input_count = 1};
}

Binding bind_days_in_month(Call& call) {
  call.expect_count(1, 2);
  const auto days = [](const Moment& m) { return days_in_month(m.date().year, m.date().month); };
  return moment_kernel(Clock::of(call, 0, 1), TypeId::uint8, {.compute = days, .step_seconds = day_seconds});
}

Binding bind_unix_timestamp(Call& call) {
  call.expect_count(1, 2);
  if (call.type(0).is_datetime() || call.type(0).is_number()) return call.call("toUInt32", {call.argument(0)});
  if (call.type(0).is_date()) call.arguments() = {call.argument(0), make_constant("UTC", TypeId::string)};
  return call.call("toUInt32", {call.call("toDateTime", call.arguments())});
}

template <unsigned scale>
Binding bind_to_ticks(Call& call) {
  call.expect_count(1);
  call.expect(0, call.type(0).is_datetime(), "a time");
  call.convert(0, Type::datetime64(scale, nullptr));
  return identity_kernel(TypeId::int64);
}

template <unsigned scale>
Binding bind_from_ticks(Call& call) {
  call.expect_count(1, 2);
  call.expect(0, call.type(0).is_integer(), "an integer");
  call.convert(0, TypeId::int64);
  return identity_kernel(Type::datetime64(scale, call.named_zone(1)));
}

template <unsigned scale>
void register_ticks(const Family& family, std::string_view suffix) {
  const std::string ticks = fmt::format("{:0<{}}", "5", scale + 1);
  family.add(fmt::format("toUnixTimestamp64{}", suffix), bind_to_ticks<scale>,
             fmt::format("A time in units of 10^-{} seconds since 1970.", scale), "toDateTime64(5, 1)", ticks);
  family.add(fmt::format("fromUnixTimestamp64{}", suffix), bind_from_ticks<scale>,
             fmt::format("The DateTime64({}) with this many units since 1970.", scale), ticks + ", 'UTC'",
             "1970-01-01 00:00:05" + (scale == 0 ? "" : "." + ticks.substr(1)));
}

void register_relative(const Family& family) {
  const auto add = [&](std::string_view unit, const Binder& kernel, const char* result) {
    family.add(fmt::format("toRelative{}Num", unit), kernel,
               fmt::format("A number that grows by one with each {}.", unit), example_time, result);
  };
  add("Year", part(TypeId::uint16, day_seconds, year_of), "2025");
  add("Quarter", part(TypeId::uint32, day_seconds, [](const Moment& m) { return m.months() / 3; }), "8100");
  add("Month", part(TypeId::uint32, day_seconds, [](const Moment& m) { return m.months() + 1; }), "24303");
  add("Week",
      part(TypeId::uint32, day_seconds,
           [](const Moment& m) -> int64_t { return (week_start(m.days(), true) + 7) / 7; }),
      "2879");
  add("Day", part(TypeId::uint32, day_seconds, days_of), "20156");
  add("Hour",
      part(TypeId::uint32, minute_seconds,
           [](const Moment& m) { return (m.utc + floor_mod(m.local - m.utc, hour_seconds)) / hour_seconds; }),
      "483758");
  add("Minute", part(TypeId::uint32, 1, [](const Moment& m) { return m.utc / minute_seconds; }), "29025485");
  add("Second", part(TypeId::uint32, 1, [](const Moment& m) { return m.utc; }), "1741529107");
}

}  // namespace

void register_date_parts(FunctionRegistry& registry) {
  const Family family(registry);
  const auto add = [&](const char* name, const Binder& kernel, const char* doc, const char* result,
                       std::vector<std::string> aliases = {}) {
    family.add(name, kernel, doc, example_time, result, std::move(aliases));
  };
  add("toYear", part(TypeId::uint16, day_seconds, year_of), "The year.", "2025", {"YEAR"});
  add("toQuarter",
      part(
          TypeId::uint8, day_seconds, [](const Moment& m) -> int64_t { return (m.date().month + 2) / 3; }, year_of),
      "The quarter, 1 to 4.", "1", {"QUARTER"});
  add("toMonth",
      part(
          TypeId::uint8, day_seconds, [](const Moment& m) -> int64_t { return m.date().month; }, year_of),
      "The month, 1 to 12.", "3", {"MONTH"});
  add("toDayOfYear",
      part(
          TypeId::uint16, day_seconds, [](const Moment& m) -> int64_t { return day_of_year(m.days()); }, year_of),
      "The day of the year, from 1.", "68", {"DAYOFYEAR"});
  add("toDayOfMonth",
      part(
          TypeId::uint8, day_seconds, [](const Moment& m) -> int64_t { return m.date().day; }, months_of),
      "The day of the month, from 1.", "9", {"DAY", "DAYOFMONTH"});
  add("toDayOfWeek", bind_day_of_week,
      "The weekday. By the optional mode, Monday is 1 (0) or 0 (1), or Sunday is 0 (2) or 1 (3).", "7", {"DAYOFWEEK"});
  add("toHour", clock_part<hour_seconds, 24>(days_of), "The hour, 0 to 23.", "14", {"HOUR"});
  add("toMinute", clock_part<minute_seconds, 60>(hours_of), "The minute, 0 to 59.", "5", {"MINUTE"});
  add("toSecond", clock_part<1, 60>(minutes_of), "The second, 0 to 59.", "7", {"SECOND"});
  add("toMillisecond", bind_fraction<uint16_t, 3>, "The millisecond, 0 to 999.", "0", {"MILLISECOND"});
  add("toMicrosecond", bind_fraction<uint32_t, 6>, "The microsecond, 0 to 999999.", "0", {"MICROSECOND"});
  add("toNanosecond", bind_fraction<uint32_t, 9>, "The nanosecond, 0 to 999999999.", "0", {"NANOSECOND"});
  add("toDaysInMonth", bind_days_in_month, "How many days the month has.", "31");
  add("toYearNumSinceEpoch", part(TypeId::uint16, day_seconds, [](const Moment& m) { return year_of(m) - 1970; }),
      "The years since 1970.", "55");
  add("toMonthNumSinceEpoch",
      part(TypeId::uint32, day_seconds, [](const Moment& m) { return m.months() - (int64_t{1970} * 12); }),
      "The months since 1970.", "662");
  add("toYYYYMM", part(TypeId::uint32, day_seconds, year_and_month), "The year and month as one number.", "202503");
  add("toYYYYMMDD", part(TypeId::uint32, day_seconds, year_month_day), "The date as one number.", "20250309");
  add("toYYYYMMDDhhmmss",
      part(TypeId::uint64, 1,
           [](const Moment& m) {
             return (year_month_day(m) * 1'000'000) + (hour_of(m) * 10'000) + (minute_of(m) * 100) + second_of(m);
           }),
      "The date and time as one number.", "20250309140507");
  add("toISOYear", part(TypeId::uint16, day_seconds, [](const Moment& m) -> int64_t { return iso_year(m.days()); }),
      "The year that the ISO week belongs to.", "2025");
  add("toISOWeek",
      part(
          TypeId::uint8, day_seconds, [](const Moment& m) -> int64_t { return iso_week(m.days()); },
          [](const Moment& m) -> int64_t { return iso_year(m.days()); }),
      "The ISO week, 1 to 53.", "10");
  add("toWeek", bind_week<false>, "The week of the year, by the optional mode of MySQL's WEEK().", "10", {"week"});
  add("toYearWeek", bind_week<true>, "The year and week as one number, by the optional mode of toWeek.", "202510",
      {"yearweek"});
  add("timezoneOffset", bind_offset, "The seconds that the time's zone is ahead of UTC.", "0", {"timeZoneOffset"});
  add("timezoneOf", bind_zone_of, "The name of the time's zone.", "UTC", {"timeZoneOf"});
  add("toUnixTimestamp", bind_unix_timestamp, "The seconds since 1970 of a time, a date or a text.", "1741529107");
  register_relative(family);
  register_ticks<0>(family, "Second");
  register_ticks<3>(family, "Milli");
  register_ticks<6>(family, "Micro");
  register_ticks<9>(family, "Nano");
}

}  // namespace stoa
