#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "stoa/base/error.h"
#include "stoa/base/file_system.h"

// One file of the commit log: a header and then checksummed batches, as docs/storage-format.md lays out.
// A batch with an empty payload is the seal, which ends the file.

namespace stoa {

enum class LogFileKind : uint8_t { segment = 1, checkpoint = 2 };

struct LogFileId {
  LogFileKind kind;
  uint64_t number;

  /// The file that has this name, if it is one of the log's finished files.
  [[nodiscard]] static std::optional<LogFileId> parse(std::string_view name);
  /// Whether this is the name of a file that was never published.
  [[nodiscard]] static bool is_temporary(std::string_view name);

  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::string path(const std::string& folder) const { return folder + '/' + name(); }
};

/// The bytes that a batch takes in the file.
[[nodiscard]] uint64_t log_batch_bytes(uint64_t payload_bytes);

class LogFileReader {
 public:
  /// Throws if the file is missing, or its header is damaged or of a newer version.
  LogFileReader(FileSystem& files, const std::string& folder, LogFileId id);

  /// The next batch's payload. None at the seal, or where no valid batch follows.
  [[nodiscard]] std::optional<std::string_view> next_batch();

  [[nodiscard]] bool sealed() const { return sealed_; }
  /// Where the latest batch read starts, for error messages.
  [[nodiscard]] std::string place() const;

  /// Whether a batch was begun beyond the next one, which proves that the next one was once durable.
  [[nodiscard]] bool has_later_batch() const;
  /// The error for a next batch that should be valid and is not.
  [[nodiscard]] Error damage(std::string_view evidence) const;

 private:
  friend class LogFileWriter;

  [[nodiscard]] bool is_batch_header(uint64_t offset) const;

  LogFileId id_;
  std::string path_;
  std::unique_ptr<MappedFile> file_;
  uint64_t salt_ = 0;
  uint64_t last_batch_ = 0;
  uint64_t end_ = 0;
  bool sealed_ = false;
};

/// For one thread at a time, except that allocate() and allocated() may run beside commit().
class LogFileWriter {
 public:
  /// Starts a file under a temporary name. It is removed again unless publish() is called.
  LogFileWriter(FileSystem& files, const std::string& folder, LogFileId id);
  /// Goes on where `reader` stopped, having made all before that durable and erased all after it.
  LogFileWriter(FileSystem& files, const std::string& folder, const LogFileReader& reader);
  LogFileWriter(const LogFileWriter&) = delete;
  LogFileWriter& operator=(const LogFileWriter&) = delete;
  ~LogFileWriter();

  [[nodiscard]] uint64_t number() const { return id_.number; }
  [[nodiscard]] uint64_t end() const { return end_; }
  [[nodiscard]] uint64_t allocated() const { return allocated_; }

  /// Adds a batch to a file that is written in one go and then published.
  void append(std::string_view payload);
  /// Adds a batch to a published file, durably.
  void commit(std::string_view payload);
  void allocate(uint64_t size);
  /// Syncs the file and gives it its real name, durably.
  void publish();

 private:
  [[nodiscard]] std::string encode_batch(std::string_view payload) const;

  FileSystem& files_;
  std::string folder_;
  LogFileId id_;
  std::string temporary_path_;  ///< Empty once published.
  std::unique_ptr<WritableFile> file_;
  uint64_t salt_;
  uint64_t end_;
  uint64_t filled_ = 0;  ///< Zeros were written up to here.
  std::atomic<uint64_t> allocated_ = 0;
};

}  // namespace stoa
