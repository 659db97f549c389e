#pragma once

#include <array>
#include <functional>

#include "functions/call.h"
#include "stoa/base/calendar.h"
#include "stoa/base/time_zone.h"

// What the functions on dates and times share.
namespace stoa {

inline constexpr int64_t second_nanoseconds = 1'000'000'000;
inline constexpr int64_t minute_seconds = 60;
inline constexpr int64_t hour_seconds = 3600;
inline constexpr int64_t day_seconds = seconds_per_day;

inline constexpr std::array<std::string_view, 12> month_names = {"January",   "February", "March",    "April",
                                                                 "May",       "June",     "July",     "August",
                                                                 "September", "October",  "November", "December"};
inline constexpr std::array<std::string_view, 7> day_names = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                                              "Friday", "Saturday", "Sunday"};

/// A whole second, as an instant and on the clock of a zone. A date is its midnight.
struct Moment {
  int64_t utc = 0;
  int64_t local = 0;
  const TimeZone* zone = nullptr;

  [[nodiscard]] int32_t days() const { return static_cast<int32_t>(floor_div(local, day_seconds)); }
  [[nodiscard]] int64_t second_of_day() const { return floor_mod(local, day_seconds); }
  [[nodiscard]] CivilDate date() const { return civil_from_days(days()); }
  [[nodiscard]] int64_t months() const { return (int64_t{date().year} * 12) + date().month - 1; }
};

/// How the values of a date or time type stand for moments.
class Clock {
 public:
  Clock(const Type& type, const TimeZone& zone);

  /// Of argument `index`, which must be a date or a time, in the zone of the argument `zone_index` if there is one.
  [[nodiscard]] static Clock of(Call& call, size_t index, size_t zone_index);

  [[nodiscard]] const TimeZone& zone() const { return *zone_; }
  [[nodiscard]] bool is_date() const { return is_date_; }

  /// The units of a value in one second; 1 for a date.
  [[nodiscard]] int64_t ticks() const { return ticks_; }
  [[nodiscard]] Moment moment(int64_t value) const;

 private:
  const TimeZone* zone_;
  bool is_date_;
  int64_t ticks_;
};

/// A function of a moment.
struct MomentFunction {
  std::function<int64_t(const Moment&)> compute;

  /// The result is the same throughout each stretch of this many seconds of the local clock, unless the zone changes
  /// its offset. So it is computed once for each such stretch that a batch spans.
  int64_t step_seconds = 1;

  /// The result never falls while the local clock goes on, or if there is a `period`, while that stays the same.
  bool rises = false;
  std::function<int64_t(const Moment&)> period;

  /// Whether, with a step of a day, the result depends on more than the local date.
  bool reads_offset = false;

  /// Optional: the same results for a whole vector of the instants that a DateTime can hold, given them and their
  /// seconds of the local day, both flat UInt32.
  std::function<Vector(const Vector& instants, const Vector& seconds_of_day)> by_time_of_day;
};

/// Applies `function` to the first argument. Results that `type` cannot hold become its lowest or highest value.
[[nodiscard]] Kernel moment_kernel(const Clock& clock, const Type& type, MomentFunction function);

/// Divides seconds of a day by one number, in steps that vectorize. Half a second is far more than a float loses.
class DayDivider {
 public:
  explicit DayDivider(int64_t divisor)
      : divisor_(static_cast<int32_t>(divisor)), inverse_(1.0F / static_cast<float>(divisor)) {}

  [[nodiscard]] int32_t quotient(int32_t seconds) const {
    return static_cast<int32_t>((static_cast<float>(seconds) + 0.5F) * inverse_);  // NOLINT(*-incorrect-roundings)
  }
  [[nodiscard]] int32_t remainder(int32_t seconds) const { return seconds - (divisor_ * quotient(seconds)); }

 private:
  int32_t divisor_;
  float inverse_;
};

/// The values of a date or time vector, flat.
[[nodiscard]] Vector as_int64(const Vector& times);

/// The first day of the month that is `months` after the start of year 0.
[[nodiscard]] int32_t first_day_of_month(int64_t months);

/// The Monday, or the Sunday, that is `days` or comes before it.
[[nodiscard]] inline int32_t week_start(int32_t days, bool on_monday) {
  return days - (on_monday ? weekday(days) - 1 : weekday(days) % 7);
}

/// The year of the ISO week that `days` lies in, and the first day of an ISO year.
[[nodiscard]] inline int32_t iso_year(int32_t days) { return civil_from_days(week_start(days, true) + 3).year; }
[[nodiscard]] inline int32_t iso_year_start(int32_t year) {
  return week_start(days_from_civil({.year = year, .month = 1, .day = 4}), true);
}
[[nodiscard]] inline int32_t iso_week(int32_t days) { return 1 + ((days - iso_year_start(iso_year(days))) / 7); }
[[nodiscard]] inline int32_t day_of_year(int32_t days) {
  return 1 + days - days_from_civil({.year = civil_from_days(days).year});
}

/// A unit as dateDiff and dateTrunc name it, in any case.
[[nodiscard]] IntervalUnit unit_named(std::string_view name);

/// The nanoseconds of a unit up to a week.
[[nodiscard]] int64_t unit_nanoseconds(IntervalUnit unit);

/// The months of a unit from a month on.
[[nodiscard]] int64_t unit_months(IntervalUnit unit);

}  // namespace stoa
