#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

// The proleptic Gregorian calendar, with days counted from 1970-01-01. Everything is 32-bit arithmetic without
// branches or tables, so that a loop over a column vectorizes. Exact for a million years either way.

namespace stoa {

inline constexpr int32_t seconds_per_day = 86400;

struct CivilDate {
  int32_t year = 1970;
  int32_t month = 1;  ///< 1 to 12
  int32_t day = 1;    ///< 1 to 31

  friend constexpr bool operator==(const CivilDate&, const CivilDate&) = default;
};

/// The quotient rounded towards minus infinity. Requires: divisor > 0.
template <std::integral T>
[[nodiscard]] constexpr T floor_div(T value, std::type_identity_t<T> divisor) {
  return static_cast<T>((value / divisor) - (value % divisor < 0));
}

/// The remainder of floor_div, from 0 to divisor - 1. Requires: divisor > 0.
template <std::integral T>
[[nodiscard]] constexpr T floor_mod(T value, std::type_identity_t<T> divisor) {
  const auto remainder = static_cast<T>(value % divisor);
  return static_cast<T>(remainder + (remainder < 0 ? divisor : 0));
}

[[nodiscard]] constexpr bool is_leap_year(int32_t year) { return (year & (year % 25 == 0 ? 15 : 3)) == 0; }

/// Requires: month is 1 to 12.
[[nodiscard]] constexpr int32_t days_in_month(int32_t year, int32_t month) {
  return month == 2 ? 28 + static_cast<int32_t>(is_leap_year(year)) : 30 + ((month + (month >> 3)) & 1);
}

/// 1 for Monday to 7 for Sunday.
[[nodiscard]] constexpr int32_t weekday(int32_t days) { return floor_mod(days + 3, 7) + 1; }

namespace calendar_detail {
// Years start in March, which puts the leap day last, and count from whole 400-year cycles before year 0, which
// keeps every number unsigned.
inline constexpr uint32_t days_per_cycle = 146097;
inline constexpr uint32_t days_per_four_years = 1461;
inline constexpr uint32_t cycles_before_year_zero = 3000;
inline constexpr uint32_t year_shift = 400 * cycles_before_year_zero;
inline constexpr uint32_t day_shift = 719468 + (days_per_cycle * cycles_before_year_zero);

[[nodiscard]] constexpr uint32_t days_before_month(uint32_t months_since_march) {
  return ((153 * months_since_march) + 2) / 5;
}
}  // namespace calendar_detail

/// Requires: month is 1 to 12. A day outside the month counts on into its neighbours.
[[nodiscard]] constexpr int32_t days_from_civil(CivilDate date) {
  using namespace calendar_detail;
  const uint32_t before_march = date.month <= 2 ? 1 : 0;
  const uint32_t year = static_cast<uint32_t>(date.year) + year_shift - before_march;
  const uint32_t month = static_cast<uint32_t>(date.month) + (12 * before_march) - 3;
  const uint32_t days_before_year = (365 * year) + (year / 4) - (year / 100) + (year / 400);
  return static_cast<int32_t>(days_before_year + days_before_month(month) + static_cast<uint32_t>(date.day) - 1 -
                              day_shift);
}

[[nodiscard]] constexpr CivilDate civil_from_days(int32_t days) {
  using namespace calendar_detail;
  // Counted in quarter days, centuries and years each have one length.
  const uint32_t quarters = (4 * (static_cast<uint32_t>(days) + day_shift)) + 3;
  const uint32_t century = quarters / days_per_cycle;
  const uint32_t quarters_of_century = (quarters % days_per_cycle) | 3;
  const uint32_t year = (100 * century) + (quarters_of_century / days_per_four_years);
  const uint32_t day_of_year = quarters_of_century % days_per_four_years / 4;
  const uint32_t month = ((5 * day_of_year) + 2) / 153;
  const uint32_t before_march = month >= 10 ? 1 : 0;
  return {.year = static_cast<int32_t>(year + before_march - year_shift),
          .month = static_cast<int32_t>(month + 3 - (12 * before_march)),
          .day = static_cast<int32_t>(day_of_year - days_before_month(month) + 1)};
}

}  // namespace stoa
