#pragma once

#include <atomic>
#include <list>
#include <mutex>
#include <string>

#include "stoa/storage/scan_report.h"
#include "stoa/storage/snapshot.h"

namespace stoa {

/// What a statement has touched, for the query log. It may be added to from any thread, and is read after the end.
class Trace {
 public:
  struct Name {
    EntryKey key;

    /// Not 0 if the statement has asked for the table's parts, unless it is temporary.
    TableId id = 0;
  };

  struct Scan {
    /// As step::Scan has it.
    std::string table;

    /// Those of the layout that it gives or tests.
    std::vector<size_t> columns;
    ScanReport report;
  };

  void add_name(const EntryKey& key, TableId id = 0);

  /// Null if there are too many already.
  [[nodiscard]] ScanReport* add_scan(const std::string& table, const ScanRequest& request);
  void mark_started() { has_started_.store(true, std::memory_order_relaxed); }

  [[nodiscard]] const std::vector<Name>& names() const { return names_; }
  [[nodiscard]] const std::list<Scan>& scans() const { return scans_; }

  /// Whether a plan has begun to run.
  [[nodiscard]] bool has_started() const { return has_started_; }

 private:
  std::mutex mutex_;
  std::vector<Name> names_;
  std::list<Scan> scans_;
  std::atomic<bool> has_started_ = false;
};

}  // namespace stoa
