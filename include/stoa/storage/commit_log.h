#pragma once

#include <array>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "stoa/base/error.h"
#include "stoa/base/file_system.h"

namespace stoa {

class LogFileWriter;

/// A durable sequence of opaque records; docs/storage-format.md gives its files. After a crash it holds a prefix of
/// the records enqueued, each one whole, which includes all that were waited for.
///
/// It has no thread. The first caller to wait writes everything enqueued so far as one batch with one sync, and
/// those who come meanwhile share the next. A failed write or sync poisons the log: from then on it only throws,
/// and opening it again finds out what reached the disk. Thread-safe.
class CommitLog {
 public:
  /// A record's place in the order of this object's records, from 1.
  using Ticket = uint64_t;

  /// The view lasts for the call only.
  using Replay = std::function<void(std::string_view record)>;

  enum class Space : uint8_t {
    consumes,
    frees,  ///< As DROP does: on a full disk the record may use the reserve.
  };

  /// Disk space that is kept for records that free space.
  static constexpr uint64_t reserve_bytes = 1 << 20;

  /// Replaces the log up to some point by records that restate its outcome, while commits go on:
  ///
  ///     auto checkpoint = log.prepare_checkpoint();
  ///     { lock; checkpoint.cut(); snapshot = state; }  // the lock under which records are enqueued
  ///     for (record : snapshot) checkpoint.add(record);
  ///     checkpoint.finish();
  ///
  /// It may be abandoned at any step, and must be after an error; nothing is lost. For one thread at a time.
  class Checkpoint {
   public:
    Checkpoint(const Checkpoint&) = delete;
    Checkpoint& operator=(const Checkpoint&) = delete;
    ~Checkpoint();

    /// Makes the records enqueued so far durable and marks them as the ones to replace. Costs up to two syncs.
    void cut();
    void add(std::string_view record);
    /// Puts the checkpoint in place, durably, and deletes the files that it replaces. Requires: cut().
    void finish();

   private:
    friend class CommitLog;
    explicit Checkpoint(CommitLog& log);
    void write_batch();

    CommitLog& log_;
    std::unique_lock<std::mutex> only_checkpoint_;
    uint64_t number_ = 0;
    std::unique_ptr<LogFileWriter> next_segment_;  ///< Handed to the log by cut().
    std::unique_ptr<LogFileWriter> file_;
    std::string batch_;
    std::optional<uint64_t> replaced_bytes_;  ///< Set from cut() to finish().
  };

  /// Opens or creates the log in `folder`, and replays the newest checkpoint's records and then all later ones.
  /// Throws, with no file changed, if the log is damaged (corrupted_data) or from a newer version
  /// (unknown_format_version). Requires: nobody else uses the log; see FileSystem::lock_folder.
  CommitLog(FileSystem& files, std::string folder, const Replay& replay);
  CommitLog(const CommitLog&) = delete;
  CommitLog& operator=(const CommitLog&) = delete;
  /// Records that nobody waited for may be lost.
  ~CommitLog();

  /// Gives the record its place and its disk space, and waits for no write or sync, so it may be called under a
  /// lock. If it throws (not_enough_space on a full disk), the record is left out and the log is as it was.
  [[nodiscard]] Ticket enqueue(std::string_view record, Space space = Space::consumes);

  /// Returns when the ticket's record and all before it are durable. Throws only if the log is poisoned, and then
  /// the record may or may not be there after a restart.
  void wait(Ticket ticket);

  /// Does the slow part of starting a checkpoint, so call it outside locks. Waits until no other one exists.
  [[nodiscard]] Checkpoint prepare_checkpoint();

  /// The size of the records that a restart would replay after the checkpoint's.
  [[nodiscard]] uint64_t bytes_since_checkpoint() const;

 private:
  void recover(const Replay& replay);
  void make_room(uint64_t bytes, Space space);
  void write_queue(std::unique_lock<std::mutex>& lock);
  void switch_segment(std::unique_ptr<LogFileWriter> next, std::unique_lock<std::mutex>& lock);
  void poison();
  void throw_if_poisoned() const;

  FileSystem& files_;
  const std::string folder_;
  std::mutex checkpoint_mutex_;

  mutable std::mutex mutex_;  ///< Guards all that follows.
  /// Those who wait for the batch that is being written, and those who wait for the next. The two swap roles.
  std::array<std::condition_variable, 2> batch_done_;
  size_t written_side_ = 0;
  std::unique_ptr<LogFileWriter> segment_;
  std::string queue_;          ///< The next batch's payload.
  uint64_t promised_end_ = 0;  ///< The segment ends here at most once every record enqueued is written.
  Ticket last_enqueued_ = 0;
  Ticket last_written_ = 0;  ///< Or being written.
  Ticket last_durable_ = 0;
  bool writing_ = false;  ///< A leader is writing to the segment, without the mutex.
  uint64_t bytes_since_checkpoint_ = 0;
  std::optional<Error> poison_;
};

}  // namespace stoa
