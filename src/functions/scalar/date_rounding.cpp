// The starts and ends of the periods that dates and times lie in.
#include "functions/family.h"
#include "functions/lift.h"
#include "functions/moments.h"
#include "functions/scalar/composition.h"
#include "functions/vector_tools.h"
#include "stoa/base/settings.h"
#include "stoa/functions/registry.h"

namespace stoa {
namespace {

constexpr const char* example = "toDateTime('2025-03-09 14:27:07', 'UTC')";

using Compute = std::function<int64_t(const Moment&)>;

/// Whether a result is a Date or DateTime, or else reaches back before 1970 as Date32 or DateTime64: one of whole
/// seconds, or with the scale of the argument.
enum class Range : uint8_t { usual, wide, wide_with_scale };

bool is_wide(const Call& call) {
  return call.type(0).id() == TypeId::date32 || call.type(0).id() == TypeId::datetime64;
}

/// `wide` if the setting and the argument call for it.
Range range_by_setting(const Call& call, Range wide = Range::wide_with_scale) {
  return call.settings().enable_extended_results_for_datetime_functions && is_wide(call) ? wide : Range::usual;
}

Kernel to_date(Call& call, size_t zone_index, Range range, Compute days) {
  return moment_kernel(Clock::of(call, 0, zone_index), range != Range::usual ? TypeId::date32 : TypeId::date,
                       {.compute = std::move(days), .step_seconds = day_seconds, .rises = true});
}

using ByTimeOfDay = decltype(MomentFunction::by_time_of_day);

/// `by_time_of_day` gives DateTime values.
Kernel to_time(Call& call, size_t zone_index, Range range, int64_t step_seconds, Compute seconds,
               const ByTimeOfDay& by_time_of_day = nullptr) {
  const Clock clock = Clock::of(call, 0, zone_index);
  call.expect(0, !clock.is_date() || step_seconds == day_seconds, "a time");
  const TimeZone* zone = call.named_zone(zone_index);
  unsigned scale = 0;
  if (range == Range::wide_with_scale) {
    scale = clock.is_date() ? 3 : call.type(0).scale();
    seconds = [whole = std::move(seconds), ticks = power_of_ten(scale)](const Moment& m) {
      return static_cast<int64_t>(std::clamp<Int128>(whole(m) * ticks, INT64_MIN, INT64_MAX));
    };
  }
  return moment_kernel(clock, range != Range::usual ? Type::datetime64(scale, zone) : Type::datetime(zone),
                       {.compute = std::move(seconds),
                        .step_seconds = step_seconds,
                        .rises = true,
                        .by_time_of_day = range == Range::usual ? by_time_of_day : nullptr});
}

int64_t round_down(int64_t value, int64_t multiple, int64_t origin = 0) {
  return value - floor_mod(value - origin, multiple);
}

/// Rounds a DateTime64 down to a multiple of `ticks` at `scale`.
Kernel round_ticks(Call& call, size_t zone_index, unsigned scale, int64_t ticks) {
  call.expect(0, call.type(0).id() == TypeId::datetime64, "a DateTime64");
  const Type type = Type::datetime64(scale, call.named_zone(zone_index));
  // A cast to fewer digits would round a time before 1970 up.
  const auto dropped = static_cast<int64_t>(power_of_ten(std::max(call.type(0).scale(), scale) - scale));
  if (dropped == 1) call.convert(0, type);
  const auto run = [ticks, dropped](Arguments arguments, size_t) {
    return map_rows<int64_t>(arguments[0], [=](int64_t value) {
      return round_down(std::max(floor_div(value, dropped), INT64_MIN + ticks), ticks);
    });
  };
  return {.type = type, .run = run, .input_count = 1, .monotonicity = always_rising};
}

/// The start of a period of `count` units. Those of hours start anew each day, and weeks start on Monday.
Kernel start_of(Call& call, size_t zone_index, IntervalUnit unit, int64_t count, Range range) {
  constexpr int64_t longest = 1'000'000'000;
  if (count <= 0 || count > longest) {
    throw Error(ErrorCode::argument_out_of_bound, "The interval of {} must be from 1 to {}, not {}", call.name(),
                longest, count);
  }
  if (unit < IntervalUnit::second) return round_ticks(call, zone_index, 9 - (3 * static_cast<unsigned>(unit)), count);
  if (unit >= IntervalUnit::month) {
    const int64_t origin = unit == IntervalUnit::year ? 0 : 1900 * 12;
    return to_date(call, zone_index, range, [origin, months = count * unit_months(unit)](const Moment& m) {
      return first_day_of_month(round_down(m.months(), months, origin));
    });
  }
  if (unit == IntervalUnit::week) {
    return to_date(call, zone_index, range, [count](const Moment& m) { return round_down(m.days(), 7 * count, 4); });
  }
  if (unit == IntervalUnit::day) {
    return to_time(call, zone_index, range, day_seconds, [count](const Moment& m) {
      return m.zone->first_utc_from(round_down(m.days(), count) * day_seconds);
    });
  }
  const int64_t seconds = count * (unit_nanoseconds(unit) / second_nanoseconds);
  // Minutes are counted in UTC, which matters only where they do not divide the zone's offset.
  const std::optional<int32_t> offset = Clock::of(call, 0, zone_index).zone().fixed_offset();
  if (unit == IntervalUnit::minute && 15 % count != 0 && !(offset && *offset % seconds == 0)) {
    return to_time(call, zone_index, range, minute_seconds, [seconds](const Moment& m) {
      return round_down(m.utc, seconds, floor_mod(m.utc - m.local, minute_seconds));
    });
  }
  if (hour_seconds % seconds == 0) {
    const auto start = [period = DayDivider(seconds)](uint32_t instant, int32_t second_of_day) {
      return instant - std::min<uint32_t>(instant, period.remainder(second_of_day));
    };
    return to_time(
        call, zone_index, range, seconds, [seconds](const Moment& m) { return m.utc - floor_mod(m.local, seconds); },
        [start](const Vector& instants, const Vector& of_day) {
          return map_rows<uint32_t, int32_t>(instants, of_day, start);
        });
  }
  if (unit != IntervalUnit::hour) {
    return to_time(call, zone_index, range, 1, [seconds](const Moment& m) { return round_down(m.utc, seconds); });
  }
  return to_time(call, zone_index, range, hour_seconds, [seconds](const Moment& m) {
    return m.zone->first_utc_from(m.local - (m.second_of_day() % seconds));
  });
}

Binder fixed_start(IntervalUnit unit, int64_t count = 1) {
  return [=](Call& call) -> Binding {
    call.expect_count(1, 2);
    return start_of(call, 1, unit, count, range_by_setting(call));
  };
}

/// Keeps the scale of the DateTime64, where that is fine enough.
Binder fraction_start(unsigned scale) {
  return [=](Call& call) -> Binding {
    call.expect_count(1, 2);
    const unsigned kept = std::max(scale, call.type(0).scale());
    return round_ticks(call, 1, kept, static_cast<int64_t>(power_of_ten(kept - scale)));
  };
}

Binder day_function(int64_t (*days)(const Moment&)) {
  return [=](Call& call) -> Binding {
    call.expect_count(1, 2);
    return to_date(call, 1, range_by_setting(call), days);
  };
}

template <int32_t days_later>
Binding bind_week_day(Call& call) {
  call.expect_count(1, 3);
  const bool on_monday = call.size() > 1 && call.constant_integer(1) % 2 != 0;
  return to_date(call, 2, range_by_setting(call),
                 [on_monday](const Moment& m) { return week_start(m.days(), on_monday) + days_later; });
}

/// The periods are counted from the third argument, which must not be after the first.
Binding bind_from_origin(Call& call) {
  const Type own = call.type(0);
  call.expect(2, call.type(2).is_date() || call.type(2).is_datetime(), "a date or a time");
  if (call.type(2).id() != own.id()) {
    throw Error(ErrorCode::bad_arguments, "The origin must have the type of the time, {}", own.name());
  }
  const auto count = call.constant(1).as<int64_t>();
  if (count <= 0) throw Error(ErrorCode::bad_arguments, "The interval of {} must be positive", call.name());
  call.expect(1, !own.is_date() || call.type(1).interval_unit() >= IntervalUnit::day, "days or more, for a date");
  const bool is_fine = call.type(1).interval_unit() < IntervalUnit::second;
  call.expect(1, !is_fine || own.id() == TypeId::datetime64, "seconds or more, for a DateTime");
  const TimeZone* zone = call.named_zone(3);
  const Type type = own.id() == TypeId::datetime64 ? Type::datetime64(std::max(own.scale(), call.type(2).scale()), zone)
                    : own.is_date()                ? own
                                                   : Type::datetime(zone);
  call.convert(0, type);
  call.convert(2, type);
  const std::string_view unit = interval_unit_name(call.type(1).interval_unit());
  const ExpressionPtr units =
      call.call("age", {make_constant(unit, TypeId::string), call.argument(2), call.argument(0)});
  const ExpressionPtr whole =
      call.call("minus", {units, call.call("modulo", {units, make_constant(count, TypeId::int64)})});
  ExpressionPtr start = call.call(fmt::format("add{}s", unit), {call.argument(2), whole});
  if (is_fine) {
    const unsigned scale = 9 - (3 * static_cast<unsigned>(call.type(1).interval_unit()));
    start = call.cast(start, Type::datetime64(scale, zone).with_nullable(start->type.nullable()));
  }
  call.arguments() = {start, call.call("less", {call.argument(0), call.argument(2)})};
  return unless_flagged(call, "The origin of toStartOfInterval must not be after the time");
}

Binding bind_start_of_interval(Call& call) {
  call.expect_count(2, 4);
  call.expect(1, call.type(1).id() == TypeId::interval, "an interval");
  if (call.size() == 4 || (call.size() == 3 && !call.type(2).is_string())) return bind_from_origin(call);
  return start_of(call, 2, call.type(1).interval_unit(), call.constant(1).as<int64_t>(),
                  range_by_setting(call, Range::wide));
}

Binding bind_trunc(Call& call) {
  call.expect_count(2, 3);
  const IntervalUnit unit = unit_named(call.constant_string(0));
  call.arguments().erase(call.arguments().begin());
  return start_of(call, 1, unit, 1, is_wide(call) ? Range::wide : Range::usual);
}

Vector make_slots(Arguments arguments, size_t rows, Physical physical) {
  Buffer<uint32_t> offsets(1, 0);
  Buffer<int64_t> slots;
  for (size_t row = 0; row < rows; ++row) {
    const Int128 start = Rows<int64_t>(arguments[0])[row];
    const int64_t size = Rows<int64_t>(arguments[2])[row];
    if (size <= 0) throw Error(ErrorCode::illegal_column, "The slots of timeSlots must be longer than 0");
    const Int128 first = start / size;
    const Int128 last = (start + Rows<int64_t>(arguments[1])[row]) / size;
    offsets.push_back(
        array_offset(slots.size() + static_cast<size_t>(std::clamp<Int128>(last - first + 1, 0, INT64_MAX))));
    for (Int128 slot = first; slot <= last; ++slot) slots.push_back(static_cast<int64_t>(slot * size));
  }
  return Vector::array(std::move(offsets), cast_numbers(Vector(std::move(slots)), physical));
}

Binding bind_time_slots(Call& call) {
  call.expect_count(2, 3);
  call.expect(0, call.type(0).is_datetime(), "a time");
  if (call.size() == 2) call.arguments().push_back(make_constant(30 * minute_seconds, TypeId::uint32));
  const bool has_fraction = call.type(0).id() == TypeId::datetime64;
  const unsigned scale = std::ranges::max(call.types(), {}, &Type::scale).scale();
  const Type type = has_fraction ? Type::datetime64(scale, call.type(0).zone()) : call.type(0);
  for (size_t i = 0; i < 3; ++i) {
    call.expect(i, i == 0 || call.type(i).is_integer() || (has_fraction && call.type(i).is_decimal()),
                "a number of seconds");
    call.arguments()[i] = call.cast(call.argument(i), Type::decimal(18, scale));
  }
  const auto run = [physical = type.physical()](Arguments arguments, size_t rows) {
    return make_slots(arguments, rows, physical);
  };
  return Kernel{.type = Type::array(type), .run = run, .can_fail = true};
}

/// The start, the end, or both, of the period that a time lies in.
Binder tumbling(bool gives_start, bool gives_end) {
  return [=](Call& call) -> Binding {
    if (call.size() == 1 && gives_start != gives_end) return tuple_member(call, call.argument(0), gives_start ? 0 : 1);
    call.expect_count(2, 3);
    const ExpressionPtr start = call.call("toStartOfInterval", call.arguments());
    const ExpressionPtr end = call.call("plus", {start, call.argument(1)});
    if (gives_start && gives_end) return call.call("tuple", {start, end});
    return gives_start ? start : end;
  };
}

Binding bind_time_of_day(Call& call) {
  call.expect_count(1, 2);
  const auto on_second_day = [](const Moment& m) { return m.zone->to_utc(day_seconds + m.second_of_day()); };
  return moment_kernel(Clock::of(call, 0, 1), Type::datetime(call.named_zone(1)), {.compute = on_second_day});
}

Binding bind_to_zone(Call& call) {
  call.expect_count(2);
  call.expect(0, call.type(0).is_datetime(), "a time");
  const TimeZone* zone = call.named_zone(1);
  return identity_kernel(call.type(0).id() == TypeId::datetime ? Type::datetime(zone)
                                                               : Type::datetime64(call.type(0).scale(), zone));
}

}  // namespace

void register_date_rounding(FunctionRegistry& registry) {
  using enum IntervalUnit;
  const Family family(registry);
  const auto add = [&](const char* name, const Binder& kernel, std::string_view what, const char* result) {
    family.add(name, kernel, fmt::format("The {} of a time, in its zone or in that of the last argument.", what),
               example, result);
  };
  add("toStartOfYear", fixed_start(year), "first day of the year", "2025-01-01");
  add("toStartOfISOYear", day_function([](const Moment& m) -> int64_t { return iso_year_start(iso_year(m.days())); }),
      "first day of the ISO year", "2024-12-30");
  add("toStartOfQuarter", fixed_start(quarter), "first day of the quarter", "2025-01-01");
  add("toStartOfMonth", fixed_start(month), "first day of the month", "2025-03-01");
  family.add("toLastDayOfMonth",
             day_function([](const Moment& m) -> int64_t { return first_day_of_month(m.months() + 1) - 1; }),
             "The last day of the month of a time.", example, "2025-03-31", {"LAST_DAY"});
  add("toMonday", fixed_start(week), "Monday of the week", "2025-03-03");
  add("toStartOfWeek", bind_week_day<0>, "Sunday, or with an odd mode the Monday, that starts the week", "2025-03-09");
  add("toLastDayOfWeek", bind_week_day<6>, "Saturday, or with an odd mode the Sunday, that ends the week",
      "2025-03-15");
  add("toStartOfDay", fixed_start(day), "start of the day", "2025-03-09 00:00:00");
  add("toStartOfHour", fixed_start(hour), "start of the hour", "2025-03-09 14:00:00");
  add("timeSlot", fixed_start(minute, 30), "start of the half hour", "2025-03-09 14:00:00");
  add("toStartOfFifteenMinutes", fixed_start(minute, 15), "start of the quarter hour", "2025-03-09 14:15:00");
  add("toStartOfTenMinutes", fixed_start(minute, 10), "start of the ten minutes", "2025-03-09 14:20:00");
  family.add("toStartOfFiveMinutes", fixed_start(minute, 5), "The start of the five minutes of a time.", example,
             "2025-03-09 14:25:00", {"toStartOfFiveMinute"});
  add("toStartOfMinute", fixed_start(minute), "start of the minute", "2025-03-09 14:27:00");
  constexpr const char* fine = "toDateTime64('2025-03-09 14:27:07.123456789', 9, 'UTC')";
  family.add("toStartOfSecond", fraction_start(0), "A DateTime64 without its fraction.", fine,
             "2025-03-09 14:27:07.000000000");
  family.add("toStartOfMillisecond", fraction_start(3), "A DateTime64 rounded down to milliseconds.", fine,
             "2025-03-09 14:27:07.123000000");
  family.add("toStartOfMicrosecond", fraction_start(6), "A DateTime64 rounded down to microseconds.", fine,
             "2025-03-09 14:27:07.123456000");
  family.add("toStartOfNanosecond", fraction_start(9), "A DateTime64 with nanoseconds.", fine,
             "2025-03-09 14:27:07.123456789");
  family.add("toStartOfInterval", bind_start_of_interval,
             "`toStartOfInterval(time, INTERVAL n unit[, origin][, zone])`: the start of such a period.",
             fmt::format("{}, INTERVAL 6 HOUR", example), "2025-03-09 12:00:00", {"date_bin", "time_bucket"});
  family.add("timeSlots", bind_time_slots,
             "`timeSlots(start, seconds[, size])`: the starts of the slots, by default of half an hour, that a stretch "
             "of time touches.",
             fmt::format("{}, 600", example), "['2025-03-09 14:00:00','2025-03-09 14:30:00']");
  family.add("dateTrunc", bind_trunc, "`dateTrunc('unit', time[, zone])`: the start of the unit.",
             fmt::format("'month', {}", example), "2025-03-01", {"date_trunc"});
  const std::string hourly = fmt::format("{}, INTERVAL 1 HOUR", example);
  family.add("tumble", tumbling(true, true),
             "`tumble(time, interval[, zone])`: the start and the end of the period that a time lies in.", hourly,
             "('2025-03-09 14:00:00','2025-03-09 15:00:00')");
  family.add("tumbleStart", tumbling(true, false), "The first member of tumble.", hourly, "2025-03-09 14:00:00");
  family.add("tumbleEnd", tumbling(false, true), "The second member of tumble.", hourly, "2025-03-09 15:00:00");
  family.add("toTimeWithFixedDate", bind_time_of_day, "The same time of day on 1970-01-02.", example,
             "1970-01-02 14:27:07");
  family.add("toTimezone", bind_to_zone, "The same instant, shown in another zone.",
             fmt::format("{}, 'Asia/Tokyo'", example), "2025-03-09 23:27:07", {"toTimeZone"});
}

}  // namespace stoa
