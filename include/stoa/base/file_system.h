#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "stoa/base/stream.h"

namespace stoa {

/// A file open for writing. Nothing written is durable before sync(), nor is its name before its folder is synced.
/// For one thread at a time, except that allocate() may run beside write_at() and sync().
class WritableFile : public ByteSink {
 public:
  /// Writes at a cursor that starts at the end of the file and that only append() moves.
  virtual void append(std::string_view bytes) = 0;
  virtual void write_at(uint64_t offset, std::string_view bytes) = 0;

  /// Makes the content and size durable. After a failure, what was written since the last sync is in doubt for
  /// good: a second call proves nothing.
  virtual void sync() = 0;

  /// Grows the file with zeros to at least `size` bytes, and sets disk space aside for all of them.
  virtual void allocate(uint64_t size) = 0;

  void write(std::string_view bytes) final { append(bytes); }
};

/// A whole file in memory, read-only. It outlives the file's removal, but not its truncation. Thread-safe.
class MappedFile {
 public:
  /// This many bytes past the end may be read, so that vector loads need no special last step.
  static constexpr size_t padding = 64;

  virtual ~MappedFile() = default;

  [[nodiscard]] virtual std::span<const char> bytes() const = 0;
  [[nodiscard]] std::string_view view() const { return {bytes().data(), bytes().size()}; }
};

/// A file without a name, which is gone once it is destroyed or the process ends. Thread-safe.
class ScratchFile {
 public:
  virtual ~ScratchFile() = default;

  /// Returns the offset that the bytes went to.
  virtual uint64_t append(std::string_view bytes) = 0;

  /// Requires: all these bytes were appended.
  virtual void read(uint64_t offset, std::span<char> into) const = 0;
};

/// Keeps others out of a folder until it is destroyed or the process ends.
class FolderLock {
 public:
  virtual ~FolderLock() = default;
};

/// The one way from storage to the disk, so that tests can put faults and power cuts behind it. A failure throws
/// an Error that names the path and the cause: not_enough_space for a full disk, file_doesnt_exist for a missing
/// path. Creating, renaming and removing are durable only after sync_folder(). Thread-safe.
class FileSystem {
 public:
  virtual ~FileSystem() = default;

  /// An empty file, in place of any that has this path.
  [[nodiscard]] virtual std::unique_ptr<WritableFile> create_file(const std::string& path) = 0;
  /// An existing file, with its content kept.
  [[nodiscard]] virtual std::unique_ptr<WritableFile> open_file(const std::string& path) = 0;
  /// On the disk that holds `folder`.
  [[nodiscard]] virtual std::unique_ptr<ScratchFile> create_scratch_file(const std::string& folder) = 0;
  /// Holds no file descriptor.
  [[nodiscard]] virtual std::unique_ptr<MappedFile> map_file(const std::string& path) = 0;

  /// The names, not paths, of a folder's entries, sorted.
  [[nodiscard]] virtual std::vector<std::string> list(const std::string& folder) = 0;
  [[nodiscard]] virtual bool exists(const std::string& path) = 0;
  [[nodiscard]] virtual uint64_t free_bytes(const std::string& folder) = 0;

  /// Creates the folder and its parents where they are missing, durably.
  virtual void make_folder(const std::string& folder) = 0;
  /// Removes a file or an empty folder, if it is there.
  virtual void remove(const std::string& path) = 0;
  /// Atomic, and replaces any file at `to`.
  virtual void rename(const std::string& from, const std::string& to) = 0;
  virtual void sync_folder(const std::string& folder) = 0;

  /// Throws cannot_open_file if the folder is locked already.
  [[nodiscard]] virtual std::unique_ptr<FolderLock> lock_folder(const std::string& folder) = 0;

  [[nodiscard]] std::string read_file(const std::string& path) { return std::string(map_file(path)->view()); }
};

/// The machine's own files.
[[nodiscard]] FileSystem& posix_file_system();

// Users' own files, pipes and terminals, which are not storage. None of these buffers.

[[nodiscard]] std::unique_ptr<ByteSource> file_source(const std::string& path);
/// Creates the file, or empties it.
[[nodiscard]] std::unique_ptr<ByteSink> file_sink(const std::string& path);
/// These leave the descriptor open. `name` is for error messages, such as "standard input".
[[nodiscard]] std::unique_ptr<ByteSource> descriptor_source(int descriptor, std::string name);
[[nodiscard]] std::unique_ptr<ByteSink> descriptor_sink(int descriptor, std::string name);

}  // namespace stoa
