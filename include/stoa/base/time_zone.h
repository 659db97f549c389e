#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stoa {

/// The offsets from UTC of one place through time. "UTC seconds" are Unix time; "local seconds" count the same way
/// to what the wall clock shows, so local = UTC + offset. Years 1900 to 2299 are looked up in a table of a few
/// kilobytes; others are right but slow. Arguments must be within +-2^62.
/// A zone lives as long as the process, with one object for each name. Thread-safe.
class TimeZone {
 public:
  /// The zone with an IANA name, or "Fixed/UTC+hh:mm:ss". Throws bad_arguments if there is none.
  [[nodiscard]] static const TimeZone& named(std::string_view name);
  [[nodiscard]] static const TimeZone& utc();
  /// The zone that $TZ names, or else the one /etc/localtime links to, or else UTC.
  [[nodiscard]] static const TimeZone& system();

  TimeZone(const TimeZone&) = delete;
  TimeZone& operator=(const TimeZone&) = delete;

  [[nodiscard]] const std::string& name() const { return name_; }

  /// Seconds east of UTC at an instant.
  [[nodiscard]] int32_t offset_at(int64_t utc_seconds) const {
    if (fixed_offset_) return *fixed_offset_;
    return in_table(utc_seconds) ? period_at(utc_seconds)->offset : offset_outside_table(utc_seconds);
  }

  [[nodiscard]] int64_t to_local(int64_t utc_seconds) const { return utc_seconds + offset_at(utc_seconds); }

  /// A time that the clock skipped or showed twice has two readings; as in ClickHouse, the earlier instant wins.
  [[nodiscard]] int64_t to_utc(int64_t local_seconds) const {
    return fixed_offset_ ? local_seconds - *fixed_offset_ : resolve(local_seconds).earliest;
  }

  /// The first instant at which the clock shows `local_seconds` or later. It differs from to_utc for skipped times
  /// only, and so gives the start of a day that has no midnight.
  [[nodiscard]] int64_t first_utc_from(int64_t local_seconds) const {
    return fixed_offset_ ? local_seconds - *fixed_offset_ : resolve(local_seconds).first_reached;
  }

  /// The offset, if it has never changed and never will.
  [[nodiscard]] std::optional<int32_t> fixed_offset() const { return fixed_offset_; }

  /// The offset, if it is known to be the same at every instant of [from, to], both in UTC seconds.
  [[nodiscard]] std::optional<int32_t> constant_offset(int64_t from, int64_t to) const;

 private:
  /// A stretch of one offset, from the end of the period before it.
  struct Period {
    int64_t end;  ///< UTC seconds, exclusive
    int32_t offset;
  };

  struct Resolved {
    int64_t earliest;
    int64_t first_reached;
  };

  static constexpr int bucket_bits = 23;                           // 97 days: seldom more than one transition
  static constexpr int64_t table_begin = -(264LL << bucket_bits);  // in 1899
  static constexpr int64_t table_end = 1242LL << bucket_bits;      // in 2300

  explicit TimeZone(std::string name);

  [[nodiscard]] static bool in_table(int64_t utc_seconds) {
    return utc_seconds >= table_begin && utc_seconds < table_end;
  }

  /// Requires: in_table(utc_seconds), and no fixed offset.
  [[nodiscard]] const Period* period_at(int64_t utc_seconds) const {
    const Period* period = &periods_[first_period_[static_cast<size_t>(utc_seconds - table_begin) >> bucket_bits]];
    while (period->end <= utc_seconds) ++period;
    return period;
  }

  [[nodiscard]] int32_t offset_outside_table(int64_t utc_seconds) const;
  [[nodiscard]] Resolved resolve(int64_t local_seconds) const;

  std::string name_;
  std::optional<int32_t> fixed_offset_;
  std::vector<Period> periods_;
  std::vector<uint16_t> first_period_;  ///< For each bucket, the period that holds its first second.
};

}  // namespace stoa
