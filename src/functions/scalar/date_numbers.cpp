// Dates and times that are written as numbers, and clocks read as if in another zone.
#include "functions/family.h"
#include "functions/moments.h"
#include "functions/scalar/composition.h"

namespace stoa {
namespace {

constexpr int64_t days_from_year_zero = 719'528;

/// The year and then `pairs` numbers of two digits each that the first argument is made of.
std::vector<ExpressionPtr> digit_groups(const Call& call, unsigned pairs) {
  call.expect(0, call.type(0).is_number(), "a number");
  const ExpressionPtr whole = call.call("toInt64", {call.argument(0)});
  std::vector<ExpressionPtr> groups;
  for (unsigned i = 0; i <= pairs; ++i) {
    const ExpressionPtr front =
        call.call("intDiv", {whole, int64_constant(static_cast<int64_t>(power_of_ten(2 * (pairs - i))))});
    groups.push_back(i == 0 ? front : call.call("modulo", {front, int64_constant(100)}));
  }
  return groups;
}

Binder date_of_digits(const char* maker) {
  return [maker](Call& call) -> Binding {
    call.expect_count(1);
    return call.call(maker, digit_groups(call, 2));
  };
}

Binding bind_time_of_digits(Call& call) {
  call.expect_count(1, 2);
  std::vector<ExpressionPtr> parts = digit_groups(call, 5);
  if (call.size() == 2) parts.push_back(call.argument(1));
  return call.call("makeDateTime", std::move(parts));
}

Binding bind_fine_time_of_digits(Call& call) {
  call.expect_count(1, 3);
  std::vector<ExpressionPtr> parts = digit_groups(call, 5);
  const Type type = Type::datetime64(call.size() > 1 ? call.constant_integer(1) : 3, nullptr);
  const ExpressionPtr fraction = call.call("minus", {call.argument(0), call.call("trunc", {call.argument(0)})});
  parts.push_back(call.call(
      "round", {call.call("multiply", {fraction, int64_constant(static_cast<int64_t>(power_of_ten(type.scale())))})}));
  parts.push_back(int64_constant(type.scale()));
  if (call.size() == 3) parts.push_back(call.argument(2));
  return call.call("makeDateTime64", std::move(parts));
}

Binding bind_days_since_year_zero(Call& call) {
  call.expect_count(1, 2);
  const auto days = [](const Moment& moment) { return moment.days() + days_from_year_zero; };
  return moment_kernel(Clock::of(call, 0, 1), TypeId::uint32,
                       {.compute = days, .step_seconds = day_seconds, .rises = true});
}

template <TypeId id>
Binding bind_from_days(Call& call) {
  call.expect_count(1);
  call.expect(0, call.type(0).is_integer(), "an integer");
  return call.call("plus",
                   {make_constant(0, id), call.call("minus", {call.argument(0), int64_constant(days_from_year_zero)})});
}

template <bool to_utc>
Binding bind_shift_clock(Call& call) {
  call.expect_count(2);
  call.expect(0, call.type(0).is_datetime(), "a time");
  const TimeZone& zone = TimeZone::named(call.constant_string(1));
  const ExpressionPtr shift =
      call.sibling(fmt::format("{}Shift", call.name()), call.arguments(), NullHandling::propagate)
          .bind([&](Call& own) -> Binding {
            const auto seconds = [&zone](const Moment& m) -> int64_t {
              return to_utc ? zone.to_utc(m.utc) - m.utc : zone.offset_at(m.utc);
            };
            return moment_kernel(Clock(own.type(0), TimeZone::utc()), TypeId::int32, {.compute = seconds});
          });
  return call.call("addSeconds", {call.argument(0), shift});
}

Binding bind_utc_now(Call& call) {
  call.expect_count(0);
  return call.call("now", {make_constant("UTC", TypeId::string)});
}

}  // namespace

void register_date_numbers(FunctionRegistry& registry) {
  const Family family(registry);
  family.add("YYYYMMDDToDate", date_of_digits("makeDate"), "The opposite of toYYYYMMDD.", "20250309", "2025-03-09");
  family.add("YYYYMMDDToDate32", date_of_digits("makeDate32"), "As YYYYMMDDToDate, as a Date32.", "19500309",
             "1950-03-09");
  family.add("YYYYMMDDhhmmssToDateTime", bind_time_of_digits, "The opposite of toYYYYMMDDhhmmss, in an optional zone.",
             "20250309140507", "2025-03-09 14:05:07");
  family.add("YYYYMMDDhhmmssToDateTime64", bind_fine_time_of_digits,
             "As YYYYMMDDhhmmssToDateTime, with a fraction, and an optional scale before the zone.", "20250309140507.5",
             "2025-03-09 14:05:07.500");
  family.add("toDaysSinceYearZero", bind_days_since_year_zero, "The days since 0000-01-01.", "toDate('1970-01-01')",
             "719528", {"TO_DAYS"});
  family.add("fromDaysSinceYearZero", bind_from_days<TypeId::date>, "The Date that many days after 0000-01-01.",
             "719529", "1970-01-02", {"FROM_DAYS"});
  family.add("fromDaysSinceYearZero32", bind_from_days<TypeId::date32>, "As fromDaysSinceYearZero, as a Date32.",
             "719527", "1969-12-31");
  constexpr const char* noon = "toDateTime('2025-03-09 12:00:00', 'UTC'), 'Asia/Tokyo'";
  family.add("toUTCTimestamp", bind_shift_clock<true>, "A time, moved back by the zone's offset from UTC.", noon,
             "2025-03-09 03:00:00", {"to_utc_timestamp"});
  family.add("fromUTCTimestamp", bind_shift_clock<false>, "A time, moved on by the zone's offset from UTC.", noon,
             "2025-03-09 21:00:00", {"from_utc_timestamp"});
  registry.add({.name = "UTCTimestamp",
                .aliases = {"UTC_timestamp"},
                .doc = "When the query started, in UTC.",
                .example = {.sql = "UTCTimestamp() = now()", .result = "1"},
                .kernel = bind_utc_now});
}

}  // namespace stoa
