#pragma once

#include <functional>
#include <utility>

#include "stoa/base/file_system.h"

namespace stoa {

/// The real file system, with a hook that is told of each change before it happens and may throw or block.
/// Syncs reach the hook but not the disk, which keeps tests quick.
class FaultyFileSystem final : public FileSystem {
 public:
  std::function<void(std::string_view operation)> before = [](std::string_view) {};

  std::unique_ptr<WritableFile> create_file(const std::string& path) override {
    before("create");
    return std::make_unique<File>(*this, real_.create_file(path));
  }
  std::unique_ptr<WritableFile> open_file(const std::string& path) override {
    before("open");
    return std::make_unique<File>(*this, real_.open_file(path));
  }
  void make_folder(const std::string& folder) override {
    before("make_folder");
    real_.make_folder(folder);
  }
  void remove(const std::string& path) override {
    before("remove");
    real_.remove(path);
  }
  void rename(const std::string& from, const std::string& to) override {
    before("rename");
    real_.rename(from, to);
  }
  void sync_folder(const std::string& /*folder*/) override { before("sync_folder"); }

  std::unique_ptr<ScratchFile> create_scratch_file(const std::string& folder) override {
    return real_.create_scratch_file(folder);
  }
  std::unique_ptr<MappedFile> map_file(const std::string& path) override { return real_.map_file(path); }
  std::vector<std::string> list(const std::string& folder) override { return real_.list(folder); }
  bool exists(const std::string& path) override { return real_.exists(path); }
  uint64_t free_bytes(const std::string& folder) override { return real_.free_bytes(folder); }
  std::unique_ptr<FolderLock> lock_folder(const std::string& folder) override { return real_.lock_folder(folder); }

 private:
  class File final : public WritableFile {
   public:
    File(FaultyFileSystem& owner, std::unique_ptr<WritableFile> real) : owner_(owner), real_(std::move(real)) {}

    void append(std::string_view bytes) override {
      owner_.before("write");
      real_->append(bytes);
    }
    void write_at(uint64_t offset, std::string_view bytes) override {
      owner_.before("write");
      real_->write_at(offset, bytes);
    }
    void sync() override { owner_.before("sync"); }
    void allocate(uint64_t size) override {
      owner_.before("allocate");
      real_->allocate(size);
    }

   private:
    FaultyFileSystem& owner_;
    std::unique_ptr<WritableFile> real_;
  };

  FileSystem& real_ = posix_file_system();
};

}  // namespace stoa
