#include "stoa/catalog/refresh_schedule.h"

#include <algorithm>
#include <array>
#include <random>

#include "stoa/base/error.h"
#include "stoa/base/parse_number.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

using namespace std::chrono_literals;
using Length = RefreshSchedule::Length;
using std::chrono::milliseconds;
using std::chrono::seconds;

struct Unit {
  std::string_view name;
  Length length;
};

constexpr auto units = std::to_array<Unit>({
    {"YEAR", {.months = 12}},
    {"MONTH", {.months = 1}},
    {"WEEK", {.seconds = 168h}},
    {"DAY", {.seconds = 24h}},
    {"HOUR", {.seconds = 1h}},
    {"MINUTE", {.seconds = 1min}},
    {"SECOND", {.seconds = 1s}},
});

/// Keeps all times within what a clock can hold.
constexpr seconds longest = std::chrono::years(100);

seconds about(const Length& length) { return length.seconds + std::chrono::months(length.months); }

int64_t schedule_number(const std::string& text, int64_t least, int64_t most, std::string_view what) {
  const auto number = parse_number<int64_t>(text);
  if (number && *number >= least && *number <= most) return *number;
  throw Error(ErrorCode::bad_arguments, "{} is from {} to {}, not {}", what, least, most, stoa::quoted_text(text));
}

/// Also writes `period` again, in its largest units.
Length read_length(sql::RefreshPeriod& period) {
  Length length;
  for (const auto& [count, name] : period) {
    const auto* unit = std::ranges::find(units, name, &Unit::name);
    if (unit == units.end()) {
      throw Error(ErrorCode::syntax_error, "{} is no unit of a schedule", name)
          .with_hint("Use SECOND, MINUTE, HOUR, DAY, WEEK, MONTH or YEAR.");
    }
    const int64_t times =
        schedule_number(count, 0, (longest - about(length)) / about(unit->length), "The count of " + name);
    length.months += static_cast<int32_t>(times * unit->length.months);
    length.seconds += times * unit->length.seconds;
  }
  period.clear();
  Length left = length;
  for (const auto& [name, one] : units) {
    const int64_t times = one.months > 0 ? left.months / one.months : left.seconds / one.seconds;
    if (times > 0) period.push_back({std::to_string(times), std::string(name)});
    left = {static_cast<int32_t>(left.months - (times * one.months)), left.seconds - (times * one.seconds)};
  }
  return length;
}

WallTime add_months(WallTime time, int32_t months) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const auto date = std::chrono::year_month_day(day) + std::chrono::months(months);
  return (date.ok() ? std::chrono::sys_days(date)
                    : std::chrono::sys_days(date.year() / date.month() / std::chrono::last)) +
         (time - day);
}

}  // namespace

RefreshSchedule::RefreshSchedule(sql::RefreshSchedule written, const std::string& home_database)
    : written_(std::move(written)),
      period_(read_length(written_.period)),
      offset_(read_length(written_.offset)),
      spread_(read_length(written_.spread)) {
  if (about(period_) == 0s) throw Error(ErrorCode::bad_arguments, "The time between refreshes must be positive");
  if (period_.months > 0 && period_.seconds > 0s) {
    throw Error(ErrorCode::bad_arguments, "The time between refreshes cannot have both months and shorter units");
  }
  if (about(offset_) >= about(period_))
    throw Error(ErrorCode::bad_arguments, "OFFSET must be less than the time between refreshes");
  for (sql::TableName& name : written_.depends_on) {
    if (name.database.empty()) name.database = home_database;
  }
  read_settings();
}

void RefreshSchedule::read_settings() {
  constexpr int64_t most = milliseconds(longest).count();
  for (const auto& [name, value, offset] : written_.settings) {
    // There is only one replica.
    if (!value || name == "all_replicas") continue;
    if (name == "refresh_retries") {
      retries_ = schedule_number(value->text, -1, most, name);
    } else if (name == "refresh_retry_initial_backoff_ms") {
      first_pause_ms_ = schedule_number(value->text, 0, most, name);
    } else if (name == "refresh_retry_max_backoff_ms") {
      longest_pause_ms_ = schedule_number(value->text, 0, most, name);
    } else {
      throw Error(ErrorCode::unknown_setting, "Unknown setting {} for a refresh", stoa::quoted_text(name));
    }
  }
}

WallTime RefreshSchedule::turn_after(WallTime started, WallTime ended) const {
  if (written_.after) return add_months(ended, period_.months) + period_.seconds;
  const WallTime time = add_months(started - offset_.seconds, -offset_.months);
  if (period_.months == 0) {
    // Weeks begin on Mondays, and 1970 began on a Thursday.
    const WallTime origin(period_.seconds % 168h == 0s ? -72h : 0h);
    return origin + ((((time - origin) / period_.seconds) + 1) * period_.seconds);
  }
  const std::chrono::year_month_day date(std::chrono::floor<std::chrono::days>(time));
  const int32_t month =
      ((static_cast<int32_t>(date.year()) - 1970) * 12) + static_cast<int32_t>(static_cast<unsigned>(date.month())) - 1;
  return add_months(WallTime(), ((month / period_.months) + 1) * period_.months);
}

WallTime RefreshSchedule::time_of(WallTime turn) const {
  const WallTime time = add_months(turn, offset_.months) + offset_.seconds;
  const int64_t spread_ms = milliseconds(about(spread_)).count();
  if (spread_ms == 0) return time;
  std::random_device random;
  return time + milliseconds(std::uniform_int_distribution<int64_t>(0, spread_ms - 1)(random));
}

std::optional<milliseconds> RefreshSchedule::retry_pause(uint64_t failures) const {
  if (retries_ >= 0 && failures > static_cast<uint64_t>(retries_)) return std::nullopt;
  constexpr uint64_t most_doublings = 20;
  return milliseconds(std::min(first_pause_ms_ << std::min(failures - 1, most_doublings), longest_pause_ms_));
}

}  // namespace stoa
