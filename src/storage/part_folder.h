#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <unordered_set>

#include "stoa/base/file_system.h"
#include "stoa/storage/snapshot.h"

namespace stoa {

/// Where the bytes of parts are kept: in numbered files of one folder or, if they are few, in memory. Thread-safe.
class PartFolder : public std::enable_shared_from_this<PartFolder> {
 public:
  /// Without a path, the files have no names, are never synced and end with the process.
  PartFolder(FileSystem& files, const std::optional<std::string>& path);

  /// See Store::write.
  [[nodiscard]] WrittenPart write(Effort effort, size_t memory_limit, const std::function<PartSize(ByteSink&)>& encode);

  /// For a part that the log names.
  [[nodiscard]] std::shared_ptr<PartData> in_file(uint64_t file);
  [[nodiscard]] std::shared_ptr<PartData> in_memory(std::string_view bytes);

  /// Makes the names of the files written so far durable.
  void sync();

  /// The numbers of the part files that are there. Requires: there is a path.
  [[nodiscard]] std::vector<uint64_t> list();

  /// Deletes the part files that are not in `used`. Requires: nothing was written yet.
  void remove_others(const std::unordered_set<uint64_t>& used);

  [[nodiscard]] uint64_t free_bytes() { return files_.free_bytes(place()); }

 private:
  friend class PartData;
  class Sink;

  /// The path, or else the system's temporary folder.
  [[nodiscard]] std::string place() const;
  [[nodiscard]] std::string path_of(uint64_t file) const;

  FileSystem& files_;
  const std::optional<std::string> path_;
  std::atomic<uint64_t> last_file_ = 0;
  std::atomic<size_t> memory_bytes_ = 0;
};

/// The bytes of one part. Thread-safe.
class PartData : public std::enable_shared_from_this<PartData> {
 public:
  PartData(std::shared_ptr<PartFolder> folder, uint64_t file, std::string_view memory);
  ~PartData();
  PartData(const PartData&) = delete;
  PartData& operator=(const PartData&) = delete;

  /// 0 for a part in memory.
  [[nodiscard]] uint64_t file() const { return file_; }

  /// Requires: the part is in memory.
  [[nodiscard]] std::string_view memory() const { return {memory_.data(), memory_.size() - buffer_padding}; }

  [[nodiscard]] PartBytes load() const;

  /// Whether a restart may need the file. If not, it is deleted with this object.
  void set_needed(bool needed) { needed_ = needed; }

 private:
  friend class PartFolder;

  std::shared_ptr<PartFolder> folder_;
  uint64_t file_;
  std::string memory_;
  std::shared_ptr<const MappedFile> unnamed_;  ///< All that keeps a file without a name.
  std::atomic<bool> needed_ = true;
};

}  // namespace stoa
