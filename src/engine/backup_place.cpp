#include "engine/backup_place.h"

#include <spdlog/spdlog.h>

#include <ranges>

#include "engine/user_files.h"
#include "stoa/base/error.h"
#include "stoa/base/memory.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

constexpr std::string_view manifest_name = "manifest";

class FolderPlace final : public BackupPlace {
 public:
  FolderPlace(FileSystem& files, std::string folder) : files_(files), folder_(std::move(folder)) {}
  FolderPlace(const FolderPlace&) = delete;
  FolderPlace& operator=(const FolderPlace&) = delete;

  ~FolderPlace() override {
    if (!is_unfinished_) return;
    try {
      files_.remove(path_of(manifest_name));
      for (const std::string& name : files_.list(folder_)) files_.remove(path_of(name));
      files_.remove(folder_);
    } catch (...) {
      spdlog::warn("The remains of a failed backup stay: {}", current_error().what());
    }
  }

  std::optional<std::string> manifest() override {
    if (!files_.exists(path_of(manifest_name))) return std::nullopt;
    return files_.read_file(path_of(manifest_name));
  }

  void read(const std::string& file, const std::function<void(std::string_view)>& use) override {
    if (!files_.exists(path_of(file))) throw Error(ErrorCode::backup_damaged, "{} is missing", path_of(file));
    use(files_.map_file(path_of(file))->view());
  }

  void begin() override {
    if (const std::filesystem::path outer = std::filesystem::path(folder_).parent_path();
        files_.exists(outer / manifest_name)) {
      throw Error(ErrorCode::backup_already_exists, "{} is a backup, and cannot hold another", outer.string());
    }
    files_.make_folder(folder_);
    lock_ = files_.lock_folder(folder_);
    if (!files_.list(folder_).empty()) {
      throw Error(ErrorCode::backup_already_exists, "{} is not empty", folder_)
          .with_hint("Each backup needs a folder of its own.");
    }
    is_unfinished_ = true;
  }

  void write(const std::string& file, std::string_view bytes) override {
    const std::unique_ptr<WritableFile> out = files_.create_file(path_of(file));
    out->append(bytes);
    out->sync();
  }

  void finish(std::string_view manifest) override {
    const std::string draft = fmt::format("{}.tmp", manifest_name);
    write(draft, manifest);
    files_.sync_folder(folder_);
    files_.rename(path_of(draft), path_of(manifest_name));
    files_.sync_folder(folder_);
    is_unfinished_ = false;
  }

 private:
  [[nodiscard]] std::string path_of(std::string_view name) const { return fmt::format("{}/{}", folder_, name); }

  FileSystem& files_;
  std::string folder_;
  std::unique_ptr<FolderLock> lock_;
  bool is_unfinished_ = false;
};

class BucketPlace final : public BackupPlace {
 public:
  explicit BucketPlace(S3BucketPtr bucket)
      : bucket_(std::move(bucket)), prefix_(bucket_->key() + (bucket_->key().ends_with('/') ? "" : "/")) {}
  BucketPlace(const BucketPlace&) = delete;
  BucketPlace& operator=(const BucketPlace&) = delete;

  ~BucketPlace() override {
    try {
      for (const std::string& file : unfinished_ | std::views::reverse) bucket_->remove(prefix_ + file);
    } catch (...) {
      spdlog::warn("The remains of a failed backup stay: {}", current_error().what());
    }
  }

  std::optional<std::string> manifest() override {
    const std::optional<S3Object> object = bucket_->find(prefix_ + std::string(manifest_name));
    if (!object) return std::nullopt;
    const Buffer<char> bytes = bucket_->read(*object, 0, object->size);
    return std::string(bytes.data(), bytes.size());
  }

  void read(const std::string& file, const std::function<void(std::string_view)>& use) override {
    const std::optional<S3Object> object = bucket_->find(prefix_ + file);
    if (!object) throw Error(ErrorCode::backup_damaged, "{}{} is missing", prefix_, file);
    const std::unique_ptr<ByteSource> source = object_source(bucket_, *object);
    Buffer<char> piece(std::min<uint64_t>(object->size, 1 << 20));
    while (const size_t count = source->read(piece)) use({piece.data(), count});
  }

  void begin() override {
    if (!bucket_->list(prefix_).empty()) {
      throw Error(ErrorCode::backup_already_exists, "The bucket {} has objects under {}", bucket_->name(), prefix_)
          .with_hint("Each backup needs a place of its own.");
    }
    put("lock", {}, S3Bucket::IfExists::fail);
    unfinished_.emplace_back("lock");
  }

  void write(const std::string& file, std::string_view bytes) override {
    unfinished_.push_back(file);
    put(file, bytes, S3Bucket::IfExists::replace);
  }

  void finish(std::string_view manifest) override {
    write(std::string(manifest_name), manifest);
    unfinished_.clear();
  }

 private:
  void put(const std::string& file, std::string_view bytes, S3Bucket::IfExists if_exists) const {
    S3Bucket::Upload upload(*bucket_, prefix_ + file, if_exists);
    upload.write(bytes);
    upload.finish();
  }

  S3BucketPtr bucket_;
  std::string prefix_;
  std::vector<std::string> unfinished_;
};

void refuse_archive(const std::string& path) {
  for (const char* suffix : {".zip", ".zipx", ".tar", ".tgz", ".tzst", ".gz", ".bz2", ".xz", ".lzma", ".zst"}) {
    if (!path.ends_with(suffix)) continue;
    throw Error(ErrorCode::not_implemented, "A backup is a folder, and cannot be the archive {}",
                stoa::quoted_text(path));
  }
}

}  // namespace

std::unique_ptr<BackupPlace> backup_in(S3BucketPtr bucket) {
  refuse_archive(bucket->key());
  return std::make_unique<BucketPlace>(std::move(bucket));
}

std::unique_ptr<BackupPlace> BackupFolder::open(const std::string& path) const {
  refuse_archive(path);
  const std::filesystem::path folder = UserFiles(root_).locate(path, "backups");
  return std::make_unique<FolderPlace>(files_, folder.has_filename() ? folder : folder.parent_path());
}

class MemoryBackups::Place final : public BackupPlace {
 public:
  Place(MemoryBackups& owner, std::string name) : all_(owner.backups_), name_(std::move(name)) {}

  std::optional<std::string> manifest() override {
    if (!all_.contains(name_)) return std::nullopt;
    return all_.at(name_).at(std::string(manifest_name));
  }

  void read(const std::string& file, const std::function<void(std::string_view)>& use) override {
    use(all_.at(name_).at(file));
  }

  void begin() override {
    if (all_.contains(name_)) throw Error(ErrorCode::backup_already_exists, "The session has a backup of this name");
  }

  void write(const std::string& file, std::string_view bytes) override {
    MemoryScope::current()->require_room(bytes.size());
    draft_.emplace(file, bytes);
  }

  void finish(std::string_view manifest) override {
    draft_.emplace(manifest_name, manifest);
    all_.emplace(name_, std::move(draft_));
  }

 private:
  std::map<std::string, std::map<std::string, std::string>>& all_;
  std::string name_;
  std::map<std::string, std::string> draft_;
};

std::unique_ptr<BackupPlace> MemoryBackups::open(const std::string& name) {
  return std::make_unique<Place>(*this, name);
}

}  // namespace stoa
