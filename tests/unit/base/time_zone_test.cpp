#include "stoa/base/time_zone.h"

#include <cctz/time_zone.h>

#include <random>

#include "base/throws_error.h"
#include "stoa/base/calendar.h"

namespace stoa {
namespace {

int64_t seconds_at(CivilDate date, int64_t hour = 0, int64_t minute = 0) {
  return (int64_t{days_from_civil(date)} * seconds_per_day) + (hour * 3600) + (minute * 60);
}

TEST(Calendar, AgreesWithCctzOnEveryDayOfFourThousandYears) {
  cctz::civil_day day(-400, 1, 1);
  for (auto days = static_cast<int32_t>(day - cctz::civil_day(1970)); day.year() < 3600; ++day, ++days) {
    const CivilDate date{static_cast<int32_t>(day.year()), day.month(), day.day()};
    ASSERT_EQ(civil_from_days(days), date);
    ASSERT_EQ(days_from_civil(date), days);
    ASSERT_EQ(weekday(days), static_cast<int>(cctz::get_weekday(day)) + 1);
    ASSERT_EQ(date.day == days_in_month(date.year, date.month), (day + 1).day() == 1);
  }
}

TEST(Calendar, ReachesAMillionYearsAndRoundsDown) {
  for (const CivilDate date : {CivilDate{-1'000'000, 1, 1}, CivilDate{1'000'000, 12, 31}}) {
    EXPECT_EQ(civil_from_days(days_from_civil(date)), date);
  }
  EXPECT_EQ(floor_div(-1, 7), -1);
  EXPECT_EQ(floor_div(-7, 7), -1);
  EXPECT_EQ(floor_mod(-1, 7), 6);
}

void expect_same_as_cctz(const TimeZone& zone, const cctz::time_zone& rules, int64_t seconds) {
  const cctz::time_point<cctz::seconds> instant{cctz::seconds(seconds)};
  ASSERT_EQ(zone.offset_at(seconds), rules.lookup(instant).offset) << zone.name() << ' ' << seconds;
  const auto found = rules.lookup(cctz::civil_second(1970) + seconds);
  ASSERT_EQ(zone.to_utc(seconds), std::min(found.pre, found.post).time_since_epoch().count())
      << zone.name() << ' ' << seconds;
}

TEST(TimeZone, AgreesWithCctzAtRandomTimesAndAroundTransitions) {
  std::mt19937_64 random(1);
  std::uniform_int_distribution<int64_t> times(seconds_at({1800, 1, 1}), seconds_at({2400, 1, 1}));
  for (const char* name : {"Europe/Berlin", "America/Sao_Paulo", "Australia/Lord_Howe", "Pacific/Apia", "Asia/Kolkata",
                           "Africa/Casablanca", "Europe/Dublin", "Asia/Manila", "Etc/GMT+5", "EST5EDT"}) {
    const TimeZone& zone = TimeZone::named(name);
    cctz::time_zone rules;
    ASSERT_TRUE(cctz::load_time_zone(name, &rules));
    for (int i = 0; i < 3000; ++i) {
      const int64_t time = times(random);
      expect_same_as_cctz(zone, rules, time);
      cctz::time_zone::civil_transition change;
      if (!rules.next_transition(cctz::time_point<cctz::seconds>(cctz::seconds(time)), &change)) continue;
      const int64_t instant = rules.lookup(change.to).trans.time_since_epoch().count();
      for (const int64_t edge :
           {instant, change.from - cctz::civil_second(1970), change.to - cctz::civil_second(1970)}) {
        expect_same_as_cctz(zone, rules, edge - 1);
        expect_same_as_cctz(zone, rules, edge);
      }
    }
  }
}

TEST(TimeZone, SkippedAndRepeatedTimesAreReadAsInClickHouse) {
  const TimeZone& berlin = TimeZone::named("Europe/Berlin");
  EXPECT_EQ(berlin.to_utc(seconds_at({2023, 3, 26}, 2, 30)), 1679790600);
  EXPECT_EQ(berlin.to_utc(seconds_at({2023, 10, 29}, 2, 30)), 1698539400);
  const TimeZone& sao_paulo = TimeZone::named("America/Sao_Paulo");
  EXPECT_EQ(sao_paulo.to_utc(seconds_at({2018, 11, 4})), 1541296800);
  EXPECT_EQ(sao_paulo.first_utc_from(seconds_at({2018, 11, 4})), seconds_at({2018, 11, 4}, 3));
}

TEST(TimeZone, KnowsWhereTheOffsetIsConstant) {
  EXPECT_EQ(TimeZone::utc().fixed_offset(), 0);
  EXPECT_EQ(TimeZone::named("Etc/UTC").fixed_offset(), 0);
  EXPECT_EQ(TimeZone::named("Fixed/UTC+05:30:00").fixed_offset(), 19800);
  const TimeZone& berlin = TimeZone::named("Europe/Berlin");
  const int64_t spring = seconds_at({2023, 3, 26}, 1);
  EXPECT_EQ(berlin.fixed_offset(), std::nullopt);
  EXPECT_EQ(berlin.constant_offset(seconds_at({2023, 1, 1}), spring - 1), 3600);
  EXPECT_EQ(berlin.constant_offset(spring - 1, spring), std::nullopt);
  EXPECT_EQ(berlin.constant_offset(seconds_at({2023, 1, 1}), seconds_at({2024, 1, 1})), std::nullopt);
}

TEST(TimeZone, HasOneObjectForAName) { EXPECT_EQ(&TimeZone::named(TimeZone::system().name()), &TimeZone::system()); }

TEST(TimeZone, RefusesUnknownNamesAndPaths) {
  for (const char* name : {"", "Mars/Olympus", "Europe", "/usr/share/zoneinfo/UTC", "../zoneinfo/UTC", "file:UTC"}) {
    EXPECT_THAT([&] { return TimeZone::named(name).name(); }, throws_error(ErrorCode::bad_arguments, name));
  }
}

}  // namespace
}  // namespace stoa
