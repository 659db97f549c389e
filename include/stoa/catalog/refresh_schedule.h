#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "stoa/sql/statement.h"
#include "stoa/storage/snapshot.h"

namespace stoa {

/// When a refreshable view runs its query. Days and months are those of UTC.
class RefreshSchedule {
 public:
  /// Throws if `written` makes no sense.
  RefreshSchedule(sql::RefreshSchedule written, const std::string& home_database);

  /// With each length in its largest units, and each view in its database.
  [[nodiscard]] const sql::RefreshSchedule& written() const { return written_; }

  /// A turn is the time of a refresh without OFFSET and RANDOMIZE. Views wait for each other by their turns.
  [[nodiscard]] WallTime turn_after(WallTime started, WallTime ended) const;

  /// Differs from call to call with RANDOMIZE.
  [[nodiscard]] WallTime time_of(WallTime turn) const;

  /// How long to wait after so many failures in a row. Nothing if the refresh is to be given up until its next turn.
  [[nodiscard]] std::optional<std::chrono::milliseconds> retry_pause(uint64_t failures) const;

  struct Length {
    int32_t months = 0;
    std::chrono::seconds seconds{0};
  };

 private:
  void read_settings();

  sql::RefreshSchedule written_;
  Length period_;
  Length offset_;
  Length spread_;

  int64_t retries_ = 2;  ///< No limit if negative.
  int64_t first_pause_ms_ = 100;
  int64_t longest_pause_ms_ = 60'000;
};

}  // namespace stoa
