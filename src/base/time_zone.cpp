#include "stoa/base/time_zone.h"

#include <cctz/time_zone.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <filesystem>
#include <limits>
#include <map>
#include <memory>
#include <mutex>

#include "stoa/base/calendar.h"
#include "stoa/base/error.h"

namespace stoa {
namespace {

using Instant = cctz::time_point<cctz::seconds>;

constexpr size_t max_name_bytes = 64;
constexpr cctz::civil_second epoch(1970);

/// cctz opens a name as a path below the zone folder, and gives "/..." and "scheme:..." other meanings.
bool is_plain_name(std::string_view name) {
  const std::string_view punctuation = name.starts_with("Fixed/UTC") ? "/_+-:" : "/_+-";
  return !name.empty() && name.size() <= max_name_bytes && name.front() != '/' &&
         std::ranges::all_of(
             name, [&](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || punctuation.contains(c); });
}

/// cctz keeps every zone that it has loaded, so a second call is only a look-up.
cctz::time_zone load_rules(const std::string& name) {
  cctz::time_zone rules;
  if (!is_plain_name(name) || !cctz::load_time_zone(name, &rules)) {
    throw Error(ErrorCode::bad_arguments, "Cannot load time zone {}", name)
        .with_hint("Use an IANA name, such as 'Europe/Berlin' or 'UTC'.");
  }
  return rules;
}

Instant instant_at(int64_t utc_seconds) { return Instant(cctz::seconds(utc_seconds)); }

std::string system_zone_name() {
  const char* variable = std::getenv("TZ");  // NOLINT(concurrency-mt-unsafe): nothing sets the environment.
  std::string name = variable == nullptr ? "" : variable;
  if (name.starts_with(':')) name.erase(0, 1);
  if (name.empty()) name = "/etc/localtime";
  if (!name.starts_with('/')) return name;

  constexpr std::string_view folder = "zoneinfo/";
  std::error_code not_a_link;
  if (!name.contains(folder)) name = std::filesystem::read_symlink(name, not_a_link);
  const size_t at = name.rfind(folder);
  return at == std::string::npos ? "UTC" : name.substr(at + folder.size());
}

}  // namespace

const TimeZone& TimeZone::named(std::string_view name) {
  struct Cache {
    std::mutex mutex;
    std::map<std::string, std::unique_ptr<TimeZone>, std::less<>> zones;
  };
  static Cache& cache = *new Cache;  // Never destroyed: threads may use a zone while the process exits.

  const std::scoped_lock lock(cache.mutex);
  auto found = cache.zones.find(name);
  if (found == cache.zones.end()) {
    found = cache.zones.emplace(name, std::unique_ptr<TimeZone>(new TimeZone(std::string(name)))).first;
  }
  return *found->second;
}

const TimeZone& TimeZone::utc() {
  static const TimeZone& zone = named("UTC");
  return zone;
}

const TimeZone& TimeZone::system() {
  static const TimeZone& zone = named(system_zone_name());
  return zone;
}

TimeZone::TimeZone(std::string name) : name_(std::move(name)) {
  const cctz::time_zone rules = load_rules(name_);
  Instant instant = Instant::min();
  int32_t offset = rules.lookup(instant).offset;
  cctz::time_zone::civil_transition transition;
  while (instant < instant_at(table_end) && rules.next_transition(instant, &transition)) {
    // `from` is the moment of the change as the old offset shows it.
    const int64_t end = (transition.from - epoch) - offset;
    instant = instant_at(end);
    const auto shift = static_cast<int32_t>(transition.to - transition.from);
    if (shift != 0) periods_.push_back({.end = end, .offset = offset});
    offset += shift;
  }
  if (periods_.empty()) {
    fixed_offset_ = offset;
    return;
  }
  periods_.push_back({.end = std::numeric_limits<int64_t>::max(), .offset = offset});

  uint16_t period = 0;
  for (int64_t start = table_begin; start < table_end; start += int64_t{1} << bucket_bits) {
    while (periods_[period].end <= start) ++period;
    first_period_.push_back(period);
  }
}

std::optional<int32_t> TimeZone::constant_offset(int64_t from, int64_t to) const {
  if (fixed_offset_) return fixed_offset_;
  if (!in_table(from) || !in_table(to)) return std::nullopt;
  const Period* period = period_at(from);
  return period == period_at(to) ? std::optional(period->offset) : std::nullopt;
}

int32_t TimeZone::offset_outside_table(int64_t utc_seconds) const {
  return load_rules(name_).lookup(instant_at(utc_seconds)).offset;
}

TimeZone::Resolved TimeZone::resolve(int64_t local_seconds) const {
  // No offset reaches a whole day, so the answer lies between these.
  const int64_t lowest = local_seconds - seconds_per_day;
  const int64_t highest = local_seconds + seconds_per_day;
  if (!in_table(lowest) || !in_table(highest)) {
    const auto found = load_rules(name_).lookup(epoch + local_seconds);
    const bool skipped = found.kind == cctz::time_zone::civil_lookup::SKIPPED;
    return {.earliest = std::min(found.pre, found.post).time_since_epoch().count(),
            .first_reached = (skipped ? found.trans : found.pre).time_since_epoch().count()};
  }

  const Period* period = period_at(lowest);
  int64_t period_begin = lowest;
  for (; local_seconds - period->offset >= period->end; ++period) period_begin = period->end;
  const int64_t earliest = local_seconds - period->offset;
  return {.earliest = earliest, .first_reached = std::max(earliest, period_begin)};
}

}  // namespace stoa
