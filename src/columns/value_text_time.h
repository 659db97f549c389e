#pragma once

#include <optional>

#include "stoa/base/calendar.h"
#include "stoa/columns/value_text.h"

namespace stoa {

[[nodiscard]] constexpr bool is_decimal_digit(char c) { return c >= '0' && c <= '9'; }

/// A date and time as it was written.
struct WrittenTime {
  CivilDate date;
  int32_t hour = 0;
  int32_t minute = 0;
  int32_t second = 0;
  int32_t nanosecond = 0;
  std::optional<int32_t> offset;  ///< Seconds east of UTC.

  /// Whether the calendar and the clock have it.
  [[nodiscard]] bool exists() const {
    return date.month >= 1 && date.month <= 12 && date.day >= 1 && date.day <= days_in_month(date.year, date.month) &&
           hour < 24 && minute < 60 && second < 60;
  }

  [[nodiscard]] int64_t utc_seconds(const TimeZone& zone) const {
    const int64_t local = (int64_t{days_from_civil(date)} * seconds_per_day) + (hour * 3600) + (minute * 60) + second;
    return offset ? local - *offset : zone.to_utc(local);
  }
};

/// Reads only the usual spellings, from 2025-12-31 to 2025-12-31T23:59:59.999Z, and does not ask if the time exists.
/// Requires: `time` is as it was constructed.
[[nodiscard]] bool read_usual_time(std::string_view text, WrittenTime& time);

/// Reads the spellings that `form` allows, but no Unix time.
[[nodiscard]] ParseStatus read_written_time(std::string_view text, TimeInput form, bool refuse_ambiguous,
                                            WrittenTime& time);

}  // namespace stoa
