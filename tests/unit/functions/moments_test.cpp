#include <gtest/gtest.h>

#include <random>

#include "stoa/base/settings.h"
#include "stoa/base/time_zone.h"
#include "stoa/columns/builder.h"
#include "stoa/functions/expression.h"

namespace stoa {
namespace {

constexpr int64_t day = 86'400;
constexpr size_t rows = 200;

/// An instant near the zone's next change of offset within a year, if it has one.
int64_t near_a_change(const TimeZone& zone, int64_t from) {
  int64_t second = from;
  while (second < from + (366 * day) && zone.offset_at(second) == zone.offset_at(from)) second += 1800;
  return second;
}

/// A batch is answered from a table of the periods that it spans; a single row never is.
void expect_batch_equals_rows(const Expression& call, const Vector& times) {
  const Vector together = call.function->execute({&times, 1}, times.size());
  for (size_t row = 0; row < times.size(); ++row) {
    const Vector one = times.slice(row, 1);
    ASSERT_EQ(together.value(row).as<int64_t>(), call.function->execute({&one, 1}, 1).value(0).as<int64_t>())
        << call.name << " of " << one.value(0).as<int64_t>() << " as " << call.arguments[0]->type.name();
  }
}

TEST(MomentKernelTest, ABatchGivesWhatItsRowsGiveAlone) {
  const Settings settings;
  const BindContext context{.settings = settings, .zone = TimeZone::utc()};
  std::mt19937_64 random(3);
  const auto below = [&](int64_t end) { return static_cast<int64_t>(random() % end); };
  for (const char* name : {"UTC", "Europe/Berlin", "America/Sao_Paulo", "America/St_Johns", "Australia/Lord_Howe",
                           "Asia/Kathmandu", "Pacific/Apia"}) {
    const TimeZone& zone = TimeZone::named(name);
    for (int round = 0; round < 40; ++round) {
      const bool has_fraction = round % 2 == 1;
      const Type type = has_fraction ? Type::datetime64(3, &zone) : Type::datetime(&zone);
      const int64_t ticks = has_fraction ? 1000 : 1;
      const int64_t span = std::array<int64_t, 4>{600, 7200, 3 * day, 60 * day}.at(below(4));
      const int64_t year = has_fraction ? below(80) - 25 : 1 + below(60);
      const int64_t first = near_a_change(zone, year * 365 * day) - (2 * span) + below(3 * span);
      std::vector<Value> values;
      values.reserve(rows);
      for (size_t row = 0; row < rows; ++row) values.emplace_back((first * ticks) + below(span * ticks));
      const Vector times = make_vector(type, values);
      for (const char* function : {"toYYYYMMDD", "toDayOfWeek", "toHour", "toMinute", "toMonday", "toStartOfMonth",
                                   "toStartOfDay", "toStartOfHour", "toStartOfFifteenMinutes", "toStartOfMinute"}) {
        ASSERT_NO_FATAL_FAILURE(expect_batch_equals_rows(*make_call(function, {make_column(0, type)}, context), times));
      }
    }
  }
}

}  // namespace
}  // namespace stoa
