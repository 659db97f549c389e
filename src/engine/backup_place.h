#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "stoa/base/file_system.h"
#include "stoa/cluster/s3.h"

namespace stoa {

/// Where the files of one backup are. It exists once it has its manifest. For one thread at a time.
class BackupPlace {
 public:
  /// Removes what it wrote, unless it was finished.
  virtual ~BackupPlace() = default;

  /// Nothing if there is no backup here.
  [[nodiscard]] virtual std::optional<std::string> manifest() = 0;

  /// Passes the file's bytes to `use`, piece by piece.
  virtual void read(const std::string& file, const std::function<void(std::string_view)>& use) = 0;

  /// Throws backup_already_exists unless the place is free, and keeps other writers out.
  virtual void begin() = 0;
  virtual void write(const std::string& file, std::string_view bytes) = 0;

  /// All is durable on return.
  virtual void finish(std::string_view manifest) = 0;
};

/// The backups on disk, each a folder. Thread-safe.
class BackupFolder {
 public:
  /// With a `root`, paths are relative to it and cannot leave it.
  BackupFolder(FileSystem& files, std::optional<std::filesystem::path> root) : files_(files), root_(std::move(root)) {}

  [[nodiscard]] std::unique_ptr<BackupPlace> open(const std::string& path) const;

 private:
  FileSystem& files_;
  std::optional<std::filesystem::path> root_;
};

/// The objects under the bucket's key.
[[nodiscard]] std::unique_ptr<BackupPlace> backup_in(S3BucketPtr bucket);

/// The backups that last as long as a session.
class MemoryBackups {
 public:
  /// Requires: this outlives the result.
  [[nodiscard]] std::unique_ptr<BackupPlace> open(const std::string& name);

 private:
  class Place;
  std::map<std::string, std::map<std::string, std::string>> backups_;
};

}  // namespace stoa
