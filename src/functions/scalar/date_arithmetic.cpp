// The clock, moving dates and times by intervals, and the distances between them.
#include <charconv>

#include "functions/family.h"
#include "functions/lift.h"
#include "functions/moments.h"
#include "functions/vector_tools.h"
#include "stoa/base/text.h"
#include "stoa/functions/registry.h"

namespace stoa {
namespace {

Binding bind_now(Call& call) {
  call.expect_count(0, 1);
  return make_constant(call.now_ns() / second_nanoseconds,
                       Type::datetime(call.size() == 1 ? call.named_zone(0) : nullptr));
}

Binding bind_now64(Call& call) {
  call.expect_count(0, 2);
  const Type type =
      Type::datetime64(call.size() > 0 ? call.constant_integer(0) : 3, call.size() == 2 ? call.named_zone(1) : nullptr);
  return make_constant(call.now_ns() / power_of_ten(9 - type.scale()), type);
}

template <int days_ago>
Binding bind_today(Call& call) {
  call.expect_count(0);
  return make_constant((call.session_zone().to_local(call.now_ns() / second_nanoseconds) / day_seconds) - days_ago,
                       TypeId::date);
}

/// `count` units from a day on, in days or else in months, and no more than the calendar can take.
int32_t calendar_steps(IntervalUnit unit, int64_t count) {
  constexpr int64_t farthest = 10'000'000;
  if (unit < IntervalUnit::month) {
    return static_cast<int32_t>(std::clamp(count, -farthest, farthest) * (unit == IntervalUnit::week ? 7 : 1));
  }
  return static_cast<int32_t>(std::clamp(count, -farthest / 100, farthest / 100) * unit_months(unit));
}

/// The same day of a later month; the last of a shorter one. Inlined, so that a loop over it vectorizes.
[[gnu::always_inline, gnu::flatten]] inline int32_t months_later(int32_t days, int32_t months) {
  const CivilDate date = civil_from_days(days);
  const int32_t years = floor_div(date.month - 1 + months, 12);
  const int32_t year = date.year + years;
  const int32_t month = date.month + months - (12 * years);
  return days_from_civil({.year = year, .month = month, .day = std::min(date.day, days_in_month(year, month))});
}

/// As map_rows() of Int64, but a constant stays one.
template <typename Row>
Vector map_amounts(const Vector& amounts, const Row& row) {
  if (amounts.is_constant()) return map_rows<int64_t>(amounts.single(), row).repeat(0, amounts.size());
  return map_rows<int64_t>(amounts, row);
}

/// Each of `times`, moved by its number of `steps` of `length`, with wrapping.
Vector add_lengths(const Vector& times, const Vector& steps, uint64_t length) {
  const Physical physical = times.physical();
  const Vector distances =
      map_amounts(cast_numbers(steps, Physical::i64), [length](int64_t count) { return count * length; });
  return visit_width(byte_width(physical), [&]<typename T>() {
    return map_rows<T, T>(times, cast_numbers(distances, physical), std::plus<T>()).reinterpret(physical);
  });
}

/// Requires: `unit` is a day or more.
Vector add_calendar_units(const Clock& clock, const Vector& times, IntervalUnit unit, const Vector& counts) {
  const Vector steps = map_amounts(counts, [unit](int64_t count) { return calendar_steps(unit, count); });
  const bool in_months = unit >= IntervalUnit::month;
  if (!in_months && clock.is_date()) return add_lengths(times, steps, 1);
  if (!in_months && clock.zone().fixed_offset()) return add_lengths(times, steps, day_seconds * clock.ticks());
  if (clock.is_date()) {
    const auto later = [](int32_t days, int32_t months) { return months_later(days, months); };
    return cast_numbers(map_rows<int32_t, int32_t>(cast_numbers(times, Physical::i32), steps, later), times.physical());
  }
  const auto later = [=](int64_t value, int32_t count) {
    const Moment moment = clock.moment(value);
    const int64_t days = in_months ? months_later(moment.days(), count) : moment.days() + count;
    const int64_t utc = clock.zone().to_utc((days * day_seconds) + moment.second_of_day());
    return static_cast<int64_t>(value + (static_cast<uint64_t>(utc - moment.utc) * clock.ticks()));
  };
  return cast_numbers(map_rows<int64_t, int32_t>(as_int64(times), steps, later), times.physical());
}

/// The type that can show a step of `unit` from a value of `type`.
Type stepped_type(const Type& type, IntervalUnit unit, const TimeZone* zone) {
  if (type.is_date() && unit >= IntervalUnit::day) return type;
  const unsigned scale = unit < IntervalUnit::second ? 9 - (3 * static_cast<unsigned>(unit)) : 0;
  if (type.id() == TypeId::date32) return Type::datetime64(std::max(scale, 3U), zone);
  return type.id() == TypeId::datetime64 || scale > 0 ? Type::datetime64(std::max(scale, type.scale()), zone)
                                                      : Type::datetime(zone);
}

/// Up to hours a step is a length of time; from days on it keeps the time of day. Results wrap, as in ClickHouse.
Binder step(IntervalUnit unit, int64_t direction) {
  return [=](Call& call) -> Binding {
    call.expect_count(2, 3);
    std::ignore = Clock::of(call, 0, 2);
    call.expect(0, !call.type(0).is_date() || unit >= IntervalUnit::second, "a time");
    call.expect(1, call.type(1).is_integer() || call.type(1).is_float(), "a number");
    const Type type = stepped_type(call.type(0), unit, call.named_zone(2));
    call.convert(0, type);
    call.convert(1, TypeId::int64);
    const Clock clock = Clock::of(call, 0, 2);
    const auto ticks = static_cast<uint64_t>(
        unit < IntervalUnit::day ? Int128{unit_nanoseconds(unit)} * clock.ticks() / second_nanoseconds : 0);
    const auto run = [=](Arguments arguments, size_t) {
      if (unit < IntervalUnit::day) return add_lengths(arguments[0], arguments[1], ticks * direction);
      const auto directed = [direction](int64_t amount) {
        return static_cast<int64_t>(static_cast<uint64_t>(amount) * direction);
      };
      return add_calendar_units(clock, arguments[0], unit, map_amounts(arguments[1], directed));
    };
    return Kernel{.type = type, .run = run, .input_count = 2};
  };
}

/// A number that grows by one at the start of each `unit`.
ExpressionPtr unit_number(Call& call, size_t index, IntervalUnit unit) {
  std::vector<ExpressionPtr> arguments = {call.argument(index)};
  if (call.size() == 4) arguments.push_back(call.argument(3));
  return call
      .sibling(fmt::format("to{}Number", interval_unit_name(unit)), std::move(arguments), NullHandling::propagate)
      .bind([unit](Call& inner) -> Binding {
        const Clock clock = Clock::of(inner, 0, 1);
        if (unit < IntervalUnit::second) {
          inner.convert(0, Type::datetime64(9 - (3 * static_cast<unsigned>(unit)), &clock.zone()));
          return identity_kernel(TypeId::int64);
        }
        const auto number = [unit](const Moment& m) {
          if (unit >= IntervalUnit::month) return floor_div(m.months(), unit_months(unit));
          if (unit >= IntervalUnit::day) {
            return unit == IntervalUnit::day ? m.days() : floor_div<int64_t>(m.days() + 3, 7);
          }
          const int64_t seconds = unit_nanoseconds(unit) / second_nanoseconds;
          return floor_div(m.utc + floor_mod(m.local - m.utc, seconds), seconds);
        };
        const int64_t step_seconds =
            unit >= IntervalUnit::day ? day_seconds : unit_nanoseconds(unit) / second_nanoseconds;
        return moment_kernel(clock, TypeId::int64, {.compute = number, .step_seconds = step_seconds, .rises = true});
      });
}

Binding bind_date_diff(Call& call) {
  call.expect_count(3, 4);
  const IntervalUnit unit = unit_named(call.constant_string(0));
  return call.call("minus", {unit_number(call, 2, unit), unit_number(call, 1, unit)});
}

/// The boundaries crossed, less one if the last unit is not whole.
Binding bind_age(Call& call) {
  call.expect_count(3, 4);
  const IntervalUnit unit = unit_named(call.constant_string(0));
  const auto number = [](int64_t value) { return make_constant(value, TypeId::int64); };
  if (unit == IntervalUnit::week) {
    call.arguments()[0] = make_constant("day", TypeId::string);
    return call.call("intDiv", {call.call("age", call.arguments()), number(7)});
  }
  const ExpressionPtr crossed = call.call("dateDiff", call.arguments());
  const unsigned scale = std::max({call.type(1).scale(), call.type(2).scale(), 3U});
  for (const size_t i : {1, 2}) call.convert(i, Type::datetime64(scale, &Clock::of(call, i, 3).zone()));
  const auto falls_short = [&](size_t from, size_t to) {
    const ExpressionPtr reached = call.call(fmt::format("add{}s", interval_unit_name(unit)),
                                            {call.argument(from), call.call("toInt64", {call.call("abs", {crossed})})});
    const ExpressionPtr is_late = call.call("greater", {reached, call.argument(to)});
    if (unit < IntervalUnit::month) return is_late;
    // A step that was cut short at the end of the month has not reached any day of that month.
    const auto compare = [&](const char* relation, const char* part, size_t index) {
      return call.call(relation, {call.call(part, {reached}), call.call(part, {call.argument(index)})});
    };
    return call.call(
        "or", {is_late, call.call("and", {compare("less", "toDayOfMonth", from), compare("equals", "toYYYYMM", to)})});
  };
  return call.call("if", {call.call("greaterOrEquals", {crossed, number(0)}),
                          call.call("greatest", {call.call("minus", {crossed, falls_short(1, 2)}), number(0)}),
                          call.call("plus", {crossed, falls_short(2, 1)})});
}

Binding bind_time_diff(Call& call) {
  call.expect_count(2);
  return call.call("dateDiff", {make_constant("second", TypeId::string), call.argument(0), call.argument(1)});
}

template <TypeId id>
Binding bind_make_date(Call& call) {
  call.expect_count(2, 3);
  const bool by_day_of_year = call.size() == 2;
  for (size_t i = 0; i < call.size(); ++i) {
    call.expect(i, call.type(i).is_number(), "a number");
    call.convert(i, TypeId::int64);
  }
  return Kernel{.type = id, .run = [by_day_of_year](Arguments arguments, size_t rows) {
                  const Rows<int64_t> years(arguments[0]);
                  const Rows<int64_t> months(arguments[1]);
                  const Rows<int64_t> numbers(arguments.back());
                  Buffer<int32_t> days(rows);
                  for (size_t row = 0; row < rows; ++row) {
                    const int64_t year = years[row];
                    const int64_t month = by_day_of_year ? 1 : months[row];
                    const int64_t day = numbers[row];
                    const bool valid =
                        year >= 1900 && year <= 2299 && month >= 1 && month <= 12 && day >= 1 &&
                        day <= (by_day_of_year ? 365 + static_cast<int>(is_leap_year(static_cast<int32_t>(year))) : 31);
                    days[row] = valid ? first_day_of_month((year * 12) + month - 1) + static_cast<int32_t>(day) - 1 : 0;
                    if (id == TypeId::date && !std::in_range<uint16_t>(days[row])) days[row] = 0;
                  }
                  return cast_numbers(Vector(std::move(days)), Type(id).physical());
                }};
}

/// The seconds since 1970 of the first six arguments. Parts that are too large count on into the next.
Binding bind_seconds_of_parts(Call& call, const TimeZone& zone) {
  for (size_t i = 0; i < call.size(); ++i) {
    call.expect(i, call.type(i).is_number(), "a number");
    call.convert(i, TypeId::int64);
  }
  const auto run = [&zone](Arguments arguments, size_t rows) {
    constexpr std::array<int64_t, 6> least = {1900, 1, 1, 0, 0, 0};
    constexpr std::array<int64_t, 6> most = {INT64_MAX, 12, 31, 99, 99, 99};
    constexpr int64_t last_year = 2299;
    const std::vector<Rows<int64_t>> given(arguments.begin(), arguments.end());
    Buffer<int64_t> seconds(rows);
    for (size_t row = 0; row < rows; ++row) {
      std::array<int64_t, 6> parts{};
      bool valid = true;
      for (size_t i = 0; i < parts.size(); ++i) {
        parts[i] = given[i][row];
        valid = valid && parts[i] >= least[i] && parts[i] <= most[i];
      }
      if (!valid) parts = least;
      if (parts[0] > last_year) parts = {last_year, 12, 31, 23, 59, 59};
      const int64_t days = first_day_of_month((parts[0] * 12) + parts[1] - 1) + parts[2] - 1;
      seconds[row] =
          zone.to_utc((days * day_seconds) + (parts[3] * hour_seconds) + (parts[4] * minute_seconds) + parts[5]);
    }
    return Vector(std::move(seconds));
  };
  return Kernel{.type = TypeId::int64, .run = run};
}

ExpressionPtr time_of_parts(Call& call, const Type& type) {
  const TimeZone& zone = type.zone_or(call.session_zone());
  const ExpressionPtr seconds =
      call.sibling(fmt::format("secondsIn{}", zone.name()), {call.arguments().begin(), call.arguments().begin() + 6},
                   NullHandling::propagate)
          .bind([&](Call& parts) { return bind_seconds_of_parts(parts, zone); });
  return call.cast(seconds, type.with_nullable(seconds->type.nullable()));
}

Binding bind_make_date_time(Call& call) {
  call.expect_count(6, 7);
  return time_of_parts(call, Type::datetime(call.named_zone(6)));
}

Binding bind_make_date_time64(Call& call) {
  call.expect_count(6, 9);
  const Type type = Type::datetime64(call.size() > 7 ? call.constant_integer(7) : 3, call.named_zone(8));
  const ExpressionPtr whole = time_of_parts(call, type);
  if (call.size() == 6) return whole;
  call.expect(6, call.type(6).is_number(), "a number");
  call.convert(6, TypeId::int64);
  call.arguments() = {whole, call.argument(6)};
  const auto run = [last = static_cast<int64_t>(power_of_ten(type.scale())) - 1](Arguments arguments, size_t) {
    return map_rows<int64_t, int64_t>(arguments[0], arguments[1], [last](int64_t ticks, int64_t fraction) {
      return std::min(ticks, INT64_MAX - last) + std::clamp<int64_t>(fraction, 0, last);
    });
  };
  return Kernel{.type = type, .run = run};
}

/// Of `[-]h:mm:ss[.ffffff]`, with any hours that fit 16 bits.
int64_t clock_microseconds(std::string_view text) {
  std::string_view rest = text.substr(0, text.find_last_not_of('\0') + 1);
  const auto take = [&](char mark) { return rest.starts_with(mark) && (rest.remove_prefix(1), true); };
  const auto number = [&](auto& value) {
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), value);
    rest = {end, rest.end()};
    return error == std::errc();
  };
  const bool is_negative = take('-');
  uint16_t hours = 0;
  uint8_t minutes = 0;
  uint8_t seconds = 0;
  if (!(number(hours) && take(':') && number(minutes) && take(':') && number(seconds)) || minutes > 59 ||
      seconds > 59 || !(rest.empty() || take('.')) || rest.find_first_not_of("0123456789") != std::string_view::npos) {
    throw Error(ErrorCode::cannot_parse_datetime, "Cannot parse {} as a time such as 12:30:00",
                stoa::quoted_text(text));
  }
  int64_t total = (hours * hour_seconds) + (minutes * minute_seconds) + seconds;
  for (size_t i = 0; i < 6; ++i) total = (total * 10) + (i < rest.size() ? rest[i] - '0' : 0);
  return is_negative ? -total : total;
}

Binding bind_timestamp(Call& call) {
  call.expect_count(1, 2);
  call.expect(0, call.type(0).is_string(), "a string");
  const ExpressionPtr scale = make_constant(6, TypeId::uint8);
  const ExpressionPtr time = call.call("toDateTime64", {call.argument(0), scale});
  if (call.size() == 1) return time;
  call.expect(1, call.type(1).is_string(), "a string");
  return call.call("addMicroseconds",
                   {time, call.sibling("clockMicroseconds", {call.argument(1)}, NullHandling::propagate)
                              .bind(lift<clock_microseconds>("time"))});
}

Binder with_interval(const char* operation) {
  return [operation](Call& call) -> Binding {
    call.expect_count(2);
    call.expect(1, call.type(1).id() == TypeId::interval, "an interval");
    return call.call(operation, call.arguments());
  };
}

}  // namespace

void register_date_arithmetic(FunctionRegistry& registry) {
  const auto add_clock = [&](const char* name, Binder kernel, const char* doc, const char* test,
                             std::vector<std::string> aliases = {}) {
    registry.add({.name = name,
                  .aliases = std::move(aliases),
                  .any_case = true,
                  .doc = doc,
                  .example = {.sql = test, .result = "1"},
                  .kernel = std::move(kernel)});
  };
  add_clock("now", bind_now, "`now([zone])`: when the query started.", "now() > toDateTime('2025-01-01 00:00:00')",
            {"current_timestamp", "localtimestamp"});
  add_clock("now64", bind_now64, "`now64([scale[, zone]])`: when the query started, by default to the millisecond.",
            "now64() >= now()");
  add_clock("today", bind_today<0>, "The date on which the query started.", "today() = toDate(now())",
            {"curdate", "current_date"});
  add_clock("yesterday", bind_today<1>, "The day before today().", "today() - yesterday()");

  const Family family(registry);
  constexpr std::array later = {"00:00:00.000000002", "00:00:00.000002", "00:00:00.002", "00:00:02",
                                "00:02:00",           "02:00:00",        "2024-02-02",   "2024-02-14",
                                "2024-03-31",         "2024-07-31",      "2026-01-31"};
  for (size_t i = 0; i < later.size(); ++i) {
    const auto unit = static_cast<IntervalUnit>(i);
    const std::string units = fmt::format("{}s", interval_unit_name(unit));
    const std::string start = unit < IntervalUnit::day ? "toDateTime('2024-01-31 00:00:00')" : "toDate('2024-01-31')";
    const std::string result = fmt::format("{}{}", unit < IntervalUnit::day ? "2024-01-31 " : "", later[i]);
    family.add("add" + units, step(unit, 1), fmt::format("A date or time this many {} later.", to_lower(units)),
               start + ", 2", result);
    family.add("subtract" + units, step(unit, -1), fmt::format("A date or time this many {} earlier.", to_lower(units)),
               start + ", -2", result);
  }
  constexpr const char* span = "'month', toDate('2024-01-31'), toDate('2024-03-01')";
  family.add("addDate", with_interval("plus"), "A date or time plus an interval.",
             "toDate('2024-01-31'), INTERVAL 1 DAY", "2024-02-01");
  family.add("subDate", with_interval("minus"), "A date or time minus an interval.",
             "toDate('2024-01-31'), INTERVAL 1 DAY", "2024-01-30");
  family.add("dateDiff", bind_date_diff,
             "`dateDiff('unit', start, end[, zone])`: how many times a unit starts between them.", span, "2",
             {"date_diff", "timestampDiff", "timestamp_diff"});
  family.add("age", bind_age, "`age('unit', start, end[, zone])`: how many whole units lie between them.", span, "1");
  family.add("timeDiff", bind_time_diff, "The seconds from the first time to the second.",
             "toDateTime(5), toDateTime(7)", "2");
  family.add("makeDate", bind_make_date<TypeId::date>,
             "The Date of a year, month and day, or of a year and a day of it.", "2024, 2, 29", "2024-02-29");
  family.add("makeDate32", bind_make_date<TypeId::date32>, "As makeDate, as a Date32.", "1960, 32", "1960-02-01");
  family.add("timestamp", bind_timestamp, "`timestamp(text[, time])`: a DateTime64(6) from text, plus a time of day.",
             "'2024-02-29', '01:02:03'", "2024-02-29 01:02:03.000000", {"TIMESTAMP"});
  family.add("makeDateTime64", bind_make_date_time64,
             "As makeDateTime, with an optional fraction, scale and zone after the second.", "2024, 2, 29, 1, 2, 3, 45",
             "2024-02-29 01:02:03.045");
  family.add("makeDateTime", bind_make_date_time,
             "The DateTime of a year, month, day, hour, minute and second, in an optional zone.",
             "2024, 2, 29, 1, 2, 3", "2024-02-29 01:02:03");
}

}  // namespace stoa
