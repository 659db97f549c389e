#include "functions/moments.h"

#include "functions/lift.h"
#include "functions/vector_tools.h"
#include "stoa/base/text.h"
#include "stoa/columns/order_key.h"

namespace stoa {
namespace {

/// About 30,000 years: further instants are taken to be this far, which keeps the calendar from overflowing.
constexpr int64_t farthest_second = int64_t{1} << 40;

/// `offset` is that of `zone`, if it is the same at all `instants`.
Vector seconds_of_day(const Vector& instants, const TimeZone& zone, std::optional<int32_t> offset) {
  constexpr uint32_t day = seconds_per_day;
  const auto shifted = [](uint32_t utc, int32_t east) -> uint32_t { return ((utc % day) + day + east) % day; };
  if (offset)
    return map_rows<uint32_t>(instants, [shifted, east = *offset](uint32_t utc) { return shifted(utc, east); });
  return map_rows<uint32_t>(instants, [shifted, &zone](uint32_t utc) { return shifted(utc, zone.offset_at(utc)); });
}

template <typename Result>
class MomentMapper {
 public:
  MomentMapper(const Clock& clock, const MomentFunction& function) : clock_(clock), function_(function) {}

  template <typename T>
  [[nodiscard]] Vector map(const Vector& times) const {
    const std::span<const T> values = times.values<T>();
    const auto [min, max] = extremes_of(values.data(), values.size());
    const Moment first = clock_.moment(min);
    const Moment last = clock_.moment(max);
    const int64_t step = clock_.is_date() ? 1 : function_.step_seconds * clock_.ticks();
    const Int128 start =
        clock_.is_date() ? min : Int128{first.utc - floor_mod(first.local, function_.step_seconds)} * clock_.ticks();
    const Int128 steps = 1 + ((max - start) / step);
    const std::optional<int32_t> offset = clock_.zone().constant_offset(first.utc, last.utc);
    const bool steady = clock_.is_date() || (offset && first.utc > -farthest_second && last.utc < farthest_second);
    // The second limit makes the division below exact.
    const bool suits_table = steady && 2 * steps <= std::ssize(values) && steps * step * step < Int128{1} << 63;
    const bool fit_date_time = !clock_.is_date() && first.utc >= 0 && last.utc <= UINT32_MAX;
    // Arithmetic beats a table, unless ticks must first become seconds or the table may give a constant.
    if (function_.by_time_of_day && fit_date_time && !(suits_table && (clock_.ticks() > 1 || steps == 1))) {
      const Vector instants = whole_seconds<T>(times);
      return function_.by_time_of_day(instants, seconds_of_day(instants, clock_.zone(), offset));
    }
    if (!steady && function_.step_seconds == day_seconds && !function_.reads_offset && fit_date_time)
      return map_local_dates(whole_seconds<T>(times));
    if (!suits_table) return map_each(values);

    Buffer<Result> table(static_cast<size_t>(steps));
    for (size_t i = 0; i < table.size(); ++i) {
      table[i] = at(static_cast<int64_t>(std::max<Int128>(min, start + (Int128{step} * i))));
    }
    if (std::ranges::count(table, table[0]) == steps) return constant_number(table[0], values.size());
    const auto row = [results = table.data(), origin = static_cast<uint64_t>(start),
                      reciprocal = ((uint64_t{1} << 63) / step) + 1](T value) {
      return results[static_cast<uint64_t>((UInt128{2 * (static_cast<uint64_t>(value) - origin)} * reciprocal) >> 64)];
    };
    return Vector(lift_detail::compute(values.size(), row, values.data()));
  }

 private:
  /// Requires: a DateTime can hold them.
  template <typename T>
  [[nodiscard]] Vector whole_seconds(const Vector& times) const {
    if (clock_.ticks() == 1) return cast_numbers(times, Physical::u32);
    return map_rows<T>(times, [ticks = clock_.ticks()](T time) { return static_cast<uint32_t>(time / ticks); });
  }

  /// Where the zone changes its offset, dates still suit a table.
  [[nodiscard]] Vector map_local_dates(const Vector& instants) const {
    const Vector days = map_rows<uint32_t>(
        instants, [&zone = clock_.zone()](uint32_t utc) { return floor_div(zone.to_local(utc), day_seconds); });
    const Clock of_dates(TypeId::date32, clock_.zone());
    return MomentMapper(of_dates, function_).template map<int64_t>(days);
  }

  [[nodiscard]] Result at(int64_t value) const {
    using Limits = std::numeric_limits<Result>;
    return static_cast<Result>(
        std::clamp<Int128>(function_.compute(clock_.moment(value)), Limits::min(), Limits::max()));
  }

  template <typename T>
  [[nodiscard]] Vector map_each(std::span<const T> values) const {
    Buffer<Result> results(values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      results[i] = i > 0 && values[i] == values[i - 1] ? results[i - 1] : at(values[i]);
    }
    return Vector(std::move(results));
  }

  const Clock& clock_;
  const MomentFunction& function_;
};

template <typename Result>
Vector map_moments(const Clock& clock, const MomentFunction& function, const Vector& times) {
  const MomentMapper<Result> mapper(clock, function);
  if (times.physical() == Physical::u16) return mapper.template map<uint16_t>(times);
  if (times.physical() == Physical::u32) return mapper.template map<uint32_t>(times);
  return mapper.template map<int64_t>(as_int64(times));
}

}  // namespace

Clock::Clock(const Type& type, const TimeZone& zone)
    : zone_(&zone), is_date_(type.is_date()), ticks_(static_cast<int64_t>(power_of_ten(type.scale()))) {}

Clock Clock::of(Call& call, size_t index, size_t zone_index) {
  if (call.type(index).is_string()) call.convert(index, Type::datetime64(3, nullptr));
  const Type type = call.type(index);
  call.expect(index, type.is_date() || type.is_datetime(), "a date or a time");
  if (zone_index < call.size()) {
    call.expect(zone_index, !call.constant_string(zone_index).empty(), "the name of a time zone, which is not empty");
    return {type, TimeZone::named(call.constant_string(zone_index))};
  }
  return {type, type.zone() != nullptr ? *type.zone() : call.session_zone()};
}

Moment Clock::moment(int64_t value) const {
  if (is_date_) {
    const int64_t local = std::clamp(value * day_seconds, -farthest_second, farthest_second);
    return {.utc = zone_->first_utc_from(local), .local = local, .zone = zone_};
  }
  const int64_t utc = std::clamp(ticks_ == 1 ? value : floor_div(value, ticks_), -farthest_second, farthest_second);
  return {.utc = utc, .local = zone_->to_local(utc), .zone = zone_};
}

Kernel moment_kernel(const Clock& clock, const Type& type, MomentFunction function) {
  const auto shared = std::make_shared<const MomentFunction>(std::move(function));
  const auto run = [clock, shared, physical = type.physical()](Arguments arguments, size_t) {
    return visit_integer(physical, [&]<typename Result>() -> Vector {
      if constexpr (sizeof(Result) <= 8) return map_moments<Result>(clock, *shared, arguments[0].flatten());
      fail_invariant("a result of at most 64 bits");
    });
  };
  // Where a zone changes its offset, its clock may go back.
  const auto monotonicity = [clock, shared](const Value& low, const Value& high) {
    const Moment first = clock.moment(low.as<int64_t>());
    const Moment last = clock.moment(high.as<int64_t>());
    const bool steady = clock.is_date() || clock.zone().constant_offset(first.utc, last.utc);
    const bool rises = shared->rises && steady && (!shared->period || shared->period(first) == shared->period(last));
    return rises ? Monotonicity::rising : Monotonicity::unknown;
  };
  return {.type = type, .run = run, .input_count = 1, .monotonicity = monotonicity};
}

Vector as_int64(const Vector& times) { return cast_numbers(times.flatten(), Physical::i64); }

int32_t first_day_of_month(int64_t months) {
  return days_from_civil(
      {.year = static_cast<int32_t>(floor_div(months, 12)), .month = static_cast<int32_t>(floor_mod(months, 12)) + 1});
}

IntervalUnit unit_named(std::string_view name) {
  constexpr std::array<std::string_view, 11> short_names = {
      "|ns|", "|us|u|", "|ms|", "|ss|s|", "|mi|n|", "|hh|h|", "|dd|d|", "|wk|ww|", "|mm|m|", "|qq|q|", "|yyyy|yy|"};
  const std::string lower = to_lower(name);
  for (size_t i = 0; i < short_names.size(); ++i) {
    const std::string full = to_lower(interval_unit_name(static_cast<IntervalUnit>(i)));
    if (lower == full || lower == full + "s" || short_names[i].contains("|" + lower + "|")) {
      return static_cast<IntervalUnit>(i);
    }
  }
  throw Error(ErrorCode::bad_arguments, "{} is no unit of time, such as 'second', 'day' or 'month'",
              stoa::quoted_text(name));
}

int64_t unit_nanoseconds(IntervalUnit unit) {
  constexpr int64_t second = 1'000'000'000;
  constexpr std::array<int64_t, 8> lengths = {1,
                                              1000,
                                              1'000'000,
                                              second,
                                              minute_seconds * second,
                                              hour_seconds * second,
                                              day_seconds * second,
                                              7 * day_seconds * second};
  return lengths.at(static_cast<size_t>(unit));
}

int64_t unit_months(IntervalUnit unit) {
  return std::array{1, 3, 12}.at(static_cast<size_t>(unit) - static_cast<size_t>(IntervalUnit::month));
}

}  // namespace stoa
