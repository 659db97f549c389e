#include <cmath>

#include "functions/conversion.h"
#include "functions/decimals.h"
#include "functions/lift.h"
#include "functions/moments.h"
#include "functions/number_types.h"
#include "functions/vector_tools.h"
#include "stoa/base/calendar.h"
#include "stoa/base/time_zone.h"

namespace stoa {
namespace {

constexpr IntegerRange date32_days = {.lowest = -25'567, .highest = 120'529};                         // 1900 to 2299
constexpr IntegerRange datetime64_seconds = {.lowest = -62'167'219'200, .highest = 253'402'300'799};  // 0 to 9999
constexpr UInt128 ipv4_mapped_prefix = UInt128{0xffff} << 32;

/// Whether the offset from UTC never falls across a midnight, which would bring a day back.
bool days_rise(const TimeZone& zone, int64_t from, int64_t to) {
  constexpr int64_t most_days = 4000;
  if (zone.constant_offset(from, to)) return true;
  if (to - from > most_days * seconds_per_day) return false;
  for (int64_t day = floor_div(zone.to_local(from), seconds_per_day); day <= (to / seconds_per_day) + 1; ++day) {
    const int64_t midnight = zone.first_utc_from(day * seconds_per_day);
    // No clock is set back by more than a day, or twice in one.
    const int32_t fall = zone.offset_at(midnight) - zone.offset_at(midnight + seconds_per_day);
    if (fall > 0 && zone.to_local(midnight + fall) < (day * seconds_per_day) + fall) return false;
  }
  return true;
}

Vector local_days(const Vector& seconds, const TimeZone& zone) {
  return map_rows<int64_t>(cast_numbers(seconds, Physical::i64),
                           [&zone](int64_t second) { return floor_div(zone.to_local(second), seconds_per_day); });
}

/// In 32 bits, which vectorizes, where one offset holds for the whole batch.
Vector datetimes_to_dates(const Vector& datetimes, const TimeZone& zone) {
  uint32_t first = UINT32_MAX;
  uint32_t last = 0;
  for (const uint32_t second : datetimes.values<uint32_t>()) {
    first = std::min(first, second);
    last = std::max(last, second);
  }
  const std::optional<int32_t> offset = zone.constant_offset(first, last);
  if (!offset || first < seconds_per_day || last > UINT32_MAX - seconds_per_day) {
    return map_rows<uint32_t>(datetimes, [&zone](uint32_t second) {
      return static_cast<uint16_t>(std::max<int64_t>(zone.to_local(second), 0) / seconds_per_day);
    });
  }
  return map_rows<uint32_t>(datetimes, [shift = static_cast<uint32_t>(*offset)](uint32_t second) {
    return static_cast<uint16_t>((second + shift) / uint32_t{seconds_per_day});
  });
}

/// Builds a conversion as a row of steps, each from one flat vector to the next.
class Steps {
 public:
  Steps(const Type& from, const Type& to, Misfit misfit, Call& call)
      : from_(from), to_(to), misfit_(misfit), call_(call), physical_(from.physical()) {}

  Kernel build() && {
    if (to_.is_date()) {
      to_date();
    } else if (to_.is_datetime()) {
      to_datetime();
    } else if (to_.is_enum()) {
      to_enum();
    } else if (to_.is_decimal()) {
      to_decimal();
    } else if (to_.id() == TypeId::boolean) {
      then(Physical::u8, truth_of);
      rises_ = false;
    } else if (to_.is_float()) {
      to_float();
    } else {
      to_integer();
    }
    if (steps_.empty()) return identity_kernel(to_);
    const auto apply = [steps = std::move(steps_)](Vector values) {
      for (const Step& step : steps) values = step(values);
      return values;
    };
    Kernel kernel{.type = to_,
                  .run = [apply](Arguments arguments, size_t) { return apply(arguments[0]); },
                  .can_fail = can_fail_};
    if (rises_ && !from_.is_float()) kernel.monotonicity = monotonicity();
    return kernel;
  }

 private:
  using Step = std::function<Vector(const Vector&)>;

  void then(Physical result, Step step) {
    steps_.push_back(std::move(step));
    physical_ = result;
  }

  [[nodiscard]] const TimeZone& zone_of(const Type& type) {
    return type.zone() != nullptr ? *type.zone() : call_.session_zone();
  }

  /// Each step rises while its input stays in `safe_`, a range of the source's own values.
  [[nodiscard]] std::function<Monotonicity(const Value&, const Value&)> monotonicity() const {
    return [safe = safe_, zone = day_zone_, ticks = power_of_ten(from_.scale())](const Value& low, const Value& high) {
      if (low.is_null() || high.is_null()) return Monotonicity::unknown;
      const auto first = low.as<Int128>();
      const auto last = high.as<Int128>();
      if (first > last || !safe.holds(first) || !safe.holds(last)) return Monotonicity::unknown;
      const auto second = [&](Int128 tick) { return static_cast<int64_t>(floor_div(tick, ticks)); };
      return zone == nullptr || days_rise(*zone, second(first), second(last)) ? Monotonicity::rising
                                                                              : Monotonicity::unknown;
    };
  }

  void require(ErrorCode code, std::function<bool(const Vector&)> holds) {
    can_fail_ = true;
    then(physical_, [code, holds = std::move(holds), from = from_, to = to_](const Vector& values) {
      if (!holds(values)) throw Error(code, "A value of type {} does not fit in {}", from.name(), to.name());
      return values;
    });
  }

  void require_within(IntegerRange range, ErrorCode code = ErrorCode::cannot_convert_type) {
    const IntegerRange own = range_of(physical_);
    if (range.holds(own.lowest) && range.holds(own.highest) && physical_ != Physical::u128) return;
    require(code, [range](const Vector& values) { return all_within(values, range.lowest, range.highest); });
  }

  void cast(Physical to) {
    if (to != physical_) then(to, [to](const Vector& values) { return cast_numbers(values, to); });
  }

  /// To the integers of the new type, which wrap unless that is an error.
  void narrow() {
    if (misfit_ != Misfit::wrap) require_within(range_of(to_.physical()));
    cast(to_.physical());
  }

  void shift(int digits, const Type& type) {
    if (digits == 0 && physical_ == type.physical()) return;
    can_fail_ |= shift_can_overflow(physical_, digits, type);
    then(type.physical(), [digits, type](const Vector& values) { return shift_decimal(values, digits, type); });
  }

  void floats_to_integers(Physical physical) {
    const IntegerRange range = range_of(physical);
    cast(Physical::f64);
    require(ErrorCode::cannot_convert_type, [range, misfit = misfit_](const Vector& values) {
      const auto low = static_cast<double>(range.lowest);
      const double end = static_cast<double>(range.highest) + 1;
      return std::ranges::all_of(values.values<double>(), [&](double value) {
        if (misfit == Misfit::wrap) return std::isfinite(value);
        return std::trunc(value) >= low && value < end && (misfit == Misfit::fail || std::trunc(value) == value);
      });
    });
    cast(physical);
  }

  void to_whole_seconds() {
    if (from_.scale() == 0) return;
    then(Physical::i64, [ticks = static_cast<int64_t>(power_of_ten(from_.scale()))](const Vector& values) {
      return map_rows<int64_t>(values, [ticks](int64_t tick) { return floor_div(tick, ticks); });
    });
  }

  /// From a plain number to Int64 within `range`, saturating unless that is an error.
  void saturate(IntegerRange range) {
    if (from_.is_float()) floats_to_integers(Physical::i128);
    if (from_.is_decimal()) shift(-static_cast<int>(from_.scale()), from_);
    if (misfit_ != Misfit::wrap) require_within(range);
    const IntegerRange own = range_of(physical_);
    if (!range.holds(own.lowest) || !range.holds(own.highest)) {
      then(physical_, [low = std::max(range.lowest, own.lowest),
                       high = std::min(range.highest, own.highest)](const Vector& values) {
        return visit_integer(values.physical(), [&]<typename T>() {
          return map_rows<T>(values, [first = static_cast<T>(low), last = static_cast<T>(high)](T value) {
            return std::clamp(value, first, last);
          });
        });
      });
    }
  }

  void to_integer() {
    if (from_.is_float()) return floats_to_integers(to_.physical());
    if (from_.id() == TypeId::datetime64) shift(-static_cast<int>(from_.scale()), from_);
    if (from_.is_decimal()) {
      shift(-static_cast<int>(from_.scale()), from_);
      require_within(range_of(to_.physical()), ErrorCode::decimal_overflow);
    }
    safe_ = range_of(to_.physical());
    narrow();
  }

  void to_float() {
    if (from_.scale() > 0) {
      cast(Physical::f64);
      then(Physical::f64, [factor = static_cast<double>(power_of_ten(from_.scale()))](const Vector& values) {
        return map_rows<double>(values, [factor](double value) { return value / factor; });
      });
    }
    cast(to_.physical());
  }

  void to_decimal() {
    if (from_.is_float()) {
      can_fail_ = true;
      then(to_.physical(), [to = to_](const Vector& values) { return floats_to_decimal(values, to); });
    } else {
      shift(static_cast<int>(to_.scale()) - static_cast<int>(from_.scale()), to_);
    }
    if (to_.is_decimal() && misfit_ != Misfit::wrap) {
      const Int128 largest = power_of_ten(to_.precision()) - 1;
      require_within({.lowest = -largest, .highest = largest}, ErrorCode::decimal_overflow);
    }
    rises_ = !can_fail_;
  }

  void to_enum() {
    rises_ = false;
    if (!from_.is_integer() && !from_.is_enum()) fail_conversion(ErrorCode::cannot_convert_type, from_, to_);
    for (const EnumEntry& entry : from_.enum_entries()) {
      const EnumEntry* same = to_.find_enum(std::string_view(entry.label));
      if (same != nullptr && same->value != entry.value) fail_conversion(ErrorCode::cannot_convert_type, from_, to_);
    }
    cast(Physical::i64);
    require(ErrorCode::unknown_element_of_enum, [to = to_](const Vector& values) {
      return std::ranges::all_of(values.values<int64_t>(),
                                 [&](int64_t value) { return to.find_enum(value) != nullptr; });
    });
    cast(to_.physical());
  }

  void to_date() {
    const IntegerRange days = to_.id() == TypeId::date ? range_of(Physical::u16) : date32_days;
    if (from_.is_date()) {
      safe_ = days;
    } else if (from_.is_datetime()) {
      day_zone_ = &zone_of(from_);
      const Int128 ticks_per_day = power_of_ten(from_.scale()) * seconds_per_day;
      if (from_.id() == TypeId::datetime && to_.id() == TypeId::date) {
        return then(Physical::u16,
                    [zone = day_zone_](const Vector& values) { return datetimes_to_dates(values, *zone); });
      }
      safe_ = {.lowest = (days.lowest + 1) * ticks_per_day, .highest = (days.highest - 1) * ticks_per_day};
      to_whole_seconds();
      then(Physical::i64, [zone = day_zone_](const Vector& values) { return local_days(values, *zone); });
    } else {
      number_to_days(days);
    }
    narrow();
  }

  /// A number too large for a day is a Unix time.
  void number_to_days(IntegerRange days) {
    safe_ = days;
    saturate(
        {.lowest = days.lowest, .highest = to_.id() == TypeId::date ? UINT32_MAX : days.highest * seconds_per_day});
    cast(Physical::i64);
    then(Physical::i64,
         [last_day = static_cast<int64_t>(days.highest), zone = &call_.session_zone()](const Vector& values) {
           return map_rows<int64_t>(values, [=](int64_t number) {
             return number <= last_day ? number : zone->to_local(number) / seconds_per_day;
           });
         });
  }

  void to_datetime() {
    const bool has_fraction = to_.id() == TypeId::datetime64;
    if (from_.is_date()) {
      cast(Physical::i64);
      then(Physical::i64, [zone = &zone_of(to_)](const Vector& values) {
        return map_rows<int64_t>(values, [zone](int64_t day) { return zone->first_utc_from(day * seconds_per_day); });
      });
      safe_ = {.lowest = 1, .highest = (UINT32_MAX / seconds_per_day) - 1};
    } else if (from_.is_datetime()) {
      if (!has_fraction) {
        to_whole_seconds();
        safe_ = {.lowest = 0, .highest = UINT32_MAX * power_of_ten(from_.scale())};
      }
    } else if (!has_fraction || from_.is_integer()) {
      saturate(has_fraction ? datetime64_seconds : range_of(Physical::u32));
    }
    has_fraction ? to_decimal() : narrow();
  }

  Type from_;
  Type to_;
  Misfit misfit_;
  Call& call_;
  Physical physical_;  ///< After the steps so far.
  std::vector<Step> steps_;
  bool can_fail_ = false;
  bool rises_ = true;
  IntegerRange safe_ = range_of(Physical::i128);
  const TimeZone* day_zone_ = nullptr;
};

Vector ipv4_to_ipv6(Arguments arguments, size_t /*rows*/) {
  return map_rows<uint32_t>(arguments[0], [](uint32_t address) { return ipv4_mapped_prefix | address; });
}

Vector ipv6_to_ipv4(Arguments arguments, size_t /*rows*/) {
  return map_rows<UInt128>(arguments[0], [](UInt128 address) {
    const auto low = static_cast<uint32_t>(address);
    if (address != (ipv4_mapped_prefix | low)) {
      throw Error(ErrorCode::cannot_convert_type, "An IPv6 address is not an IPv4 one");
    }
    return low;
  });
}

Vector uuid_to_number(Arguments arguments, size_t /*rows*/) {
  return map_rows<UInt128>(arguments[0], [](UInt128 halves) { return std::rotl(halves, 64); });
}

Kernel interval_conversion(const Type& from, const Type& to) {
  const bool in_months = from.interval_unit() >= IntervalUnit::month;
  if (in_months != (to.interval_unit() >= IntervalUnit::month)) fail_conversion(ErrorCode::not_implemented, from, to);
  const auto length = in_months ? unit_months : unit_nanoseconds;
  const auto run = [old_unit = length(from.interval_unit()), new_unit = length(to.interval_unit())](Arguments arguments,
                                                                                                    size_t) {
    return map_rows<int64_t>(arguments[0],
                             [=](int64_t count) { return static_cast<int64_t>(Int128{count} * old_unit / new_unit); });
  };
  return {.type = to, .run = run};
}

}  // namespace

Kernel number_conversion(const Type& from, const Type& to, Misfit misfit, Call& call) {
  if (from.id() == TypeId::ipv4 && to.id() == TypeId::ipv6) return {.type = to, .run = ipv4_to_ipv6};
  if (from.id() == TypeId::ipv6 && to.id() == TypeId::ipv4) return {.type = to, .run = ipv6_to_ipv4, .can_fail = true};
  if (from.id() == TypeId::uuid && to.id() == TypeId::uint128) return {.type = to, .run = uuid_to_number};
  if (from.id() == TypeId::interval && to.id() == TypeId::interval) return interval_conversion(from, to);
  const auto either = [&](TypeId id) { return from.id() == id || to.id() == id; };
  if (either(TypeId::uuid) || (either(TypeId::ipv6) && !either(TypeId::uint128))) {
    fail_conversion(ErrorCode::not_implemented, from, to);
  }
  return Steps(from, to, misfit, call).build();
}

}  // namespace stoa
