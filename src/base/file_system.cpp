#include "stoa/base/file_system.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>
#include <tuple>
#include <utility>

#include "stoa/base/error.h"

namespace stoa {
namespace {

constexpr mode_t file_mode = 0666;
constexpr mode_t folder_mode = 0777;

[[noreturn]] void fail(ErrorCode code, std::string_view action, std::string_view path, int number = errno) {
  if (number == ENOSPC || number == EDQUOT) code = ErrorCode::not_enough_space;
  if (number == ENOENT) code = ErrorCode::file_doesnt_exist;
  throw Error(code, "Cannot {} {}: {}", action, path, std::generic_category().message(number));
}

/// Repeats a system call that a signal interrupted.
auto uninterrupted(const auto& call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

/// A file descriptor, with the name that errors call it by.
class Descriptor {
 public:
  /// Opens `path`, and closes it in the end.
  Descriptor(const std::string& path, int flags)
      : name_(path), number_(uninterrupted([&] { return ::open(path.c_str(), flags | O_CLOEXEC, file_mode); })) {
    if (number_ < 0) fail(ErrorCode::cannot_open_file, "open", path);
  }
  /// Borrows an open descriptor.
  Descriptor(int number, std::string name) : name_(std::move(name)), number_(number), owned_(false) {}
  Descriptor(Descriptor&& other) noexcept
      : name_(std::move(other.name_)), number_(other.number_), owned_(std::exchange(other.owned_, false)) {}
  ~Descriptor() {
    if (owned_) ::close(number_);
  }

  [[nodiscard]] int number() const { return number_; }
  [[nodiscard]] const std::string& name() const { return name_; }

  [[nodiscard]] uint64_t size() const {
    struct stat status{};
    if (::fstat(number_, &status) != 0) fail(ErrorCode::system_error, "get the size of", name_);
    return static_cast<uint64_t>(status.st_size);
  }

  /// Calls `write_some(rest)`, a system call that may take only a prefix, until all bytes are written.
  void write_all(std::string_view bytes, const auto& write_some) const {
    while (!bytes.empty()) {
      const ssize_t written = uninterrupted([&] { return write_some(bytes); });
      if (written < 0) fail(ErrorCode::cannot_write_to_file_descriptor, "write to", name_);
      bytes.remove_prefix(static_cast<size_t>(written));
    }
  }

  void write_at(uint64_t offset, std::string_view bytes) const {
    const uint64_t end = offset + bytes.size();
    write_all(bytes, [&](std::string_view rest) {
      return ::pwrite(number_, rest.data(), rest.size(), static_cast<off_t>(end - rest.size()));
    });
  }

 private:
  std::string name_;
  int number_;
  bool owned_ = true;
};

class PosixWritableFile final : public WritableFile {
 public:
  explicit PosixWritableFile(Descriptor file) : file_(std::move(file)), cursor_(file_.size()), handed_over_(cursor_) {}

  void append(std::string_view bytes) override {
    while (!bytes.empty()) {
      const std::string_view piece = bytes.substr(0, write_back_bytes);
      write_at(cursor_, piece);
      cursor_ += piece.size();
      bytes.remove_prefix(piece.size());
      start_write_back();
    }
  }

  void write_at(uint64_t offset, std::string_view bytes) override { file_.write_at(offset, bytes); }

  void sync() override {
    if (::fdatasync(file_.number()) != 0) fail(ErrorCode::cannot_fsync, "sync", file_.name());
  }

  void allocate(uint64_t size) override {
    const uint64_t old_size = file_.size();
    if (size <= old_size) return;
    int result = EINTR;
    while (result == EINTR) {
      result = ::posix_fallocate(file_.number(), static_cast<off_t>(old_size), static_cast<off_t>(size - old_size));
    }
    if (result != 0) fail(ErrorCode::cannot_write_to_file_descriptor, "allocate space for", file_.name(), result);
  }

 private:
  static constexpr uint64_t write_back_bytes = 2 << 20;

  /// Sends whole stretches to the disk without waiting, so that the final sync has little left to do.
  void start_write_back() {
    const uint64_t end = cursor_ - (cursor_ % write_back_bytes);
    if (end <= handed_over_) return;
    // Only a hint: sync() reports any write that fails.
    std::ignore = ::sync_file_range(file_.number(), static_cast<off_t>(handed_over_),
                                    static_cast<off_t>(end - handed_over_), SYNC_FILE_RANGE_WRITE);
    handed_over_ = end;
  }

  Descriptor file_;
  uint64_t cursor_;
  uint64_t handed_over_;
};

class PosixMappedFile final : public MappedFile {
 public:
  explicit PosixMappedFile(const Descriptor& file) : size_(file.size()) {
    // Reading a page past a file's end is a fault, so the file is laid over a longer stretch of zeros.
    start_ = ::mmap(nullptr, size_ + padding, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start_ == MAP_FAILED) fail(ErrorCode::system_error, "map", file.name());
    if (size_ > 0 && ::mmap(start_, size_, PROT_READ, MAP_SHARED | MAP_FIXED, file.number(), 0) == MAP_FAILED) {
      const int number = errno;
      ::munmap(start_, size_ + padding);
      fail(ErrorCode::system_error, "map", file.name(), number);
    }
  }
  PosixMappedFile(const PosixMappedFile&) = delete;
  PosixMappedFile& operator=(const PosixMappedFile&) = delete;
  ~PosixMappedFile() override { ::munmap(start_, size_ + padding); }

  [[nodiscard]] std::span<const char> bytes() const override { return {static_cast<const char*>(start_), size_}; }

 private:
  size_t size_;
  void* start_ = nullptr;
};

class PosixScratchFile final : public ScratchFile {
 public:
  explicit PosixScratchFile(const std::string& folder) : file_(folder, O_RDWR | O_TMPFILE) {}

  uint64_t append(std::string_view bytes) override {
    const uint64_t offset = size_.fetch_add(bytes.size());
    file_.write_at(offset, bytes);
    return offset;
  }

  void read(uint64_t offset, std::span<char> into) const override {
    while (!into.empty()) {
      const ssize_t size =
          uninterrupted([&] { return ::pread(file_.number(), into.data(), into.size(), static_cast<off_t>(offset)); });
      if (size <= 0) fail(ErrorCode::cannot_read_from_file_descriptor, "read a temporary file in", file_.name());
      into = into.subspan(size);
      offset += size;
    }
  }

 private:
  Descriptor file_;
  std::atomic<uint64_t> size_ = 0;
};

class PosixFolderLock final : public FolderLock {
 public:
  explicit PosixFolderLock(const std::string& folder) : folder_(folder, O_RDONLY | O_DIRECTORY) {
    if (::flock(folder_.number(), LOCK_EX | LOCK_NB) == 0) return;
    if (errno != EWOULDBLOCK) fail(ErrorCode::cannot_open_file, "lock", folder);
    throw Error(ErrorCode::cannot_open_file, "The folder {} is in use by another process", folder)
        .with_hint("Stop that process, or choose another data folder.");
  }

 private:
  Descriptor folder_;
};

class PosixFileSystem final : public FileSystem {
 public:
  std::unique_ptr<WritableFile> create_file(const std::string& path) override {
    return std::make_unique<PosixWritableFile>(Descriptor(path, O_WRONLY | O_CREAT | O_TRUNC));
  }

  std::unique_ptr<WritableFile> open_file(const std::string& path) override {
    return std::make_unique<PosixWritableFile>(Descriptor(path, O_WRONLY));
  }

  std::unique_ptr<ScratchFile> create_scratch_file(const std::string& folder) override {
    return std::make_unique<PosixScratchFile>(folder);
  }

  std::unique_ptr<MappedFile> map_file(const std::string& path) override {
    return std::make_unique<PosixMappedFile>(Descriptor(path, O_RDONLY));
  }

  std::vector<std::string> list(const std::string& folder) override {
    std::vector<std::string> names;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
      names.push_back(entry->path().filename());
    }
    if (error) fail(ErrorCode::system_error, "list", folder, error.value());
    std::ranges::sort(names);
    return names;
  }

  bool exists(const std::string& path) override {
    std::error_code error;
    const bool found = std::filesystem::exists(path, error);
    if (error) fail(ErrorCode::system_error, "look for", path, error.value());
    return found;
  }

  uint64_t free_bytes(const std::string& folder) override {
    std::error_code error;
    const auto space = std::filesystem::space(folder, error);
    if (error) fail(ErrorCode::system_error, "get the free space of", folder, error.value());
    return space.available;
  }

  void make_folder(const std::string& folder) override {
    if (exists(folder)) return;
    std::string parent = std::filesystem::path(folder).parent_path();
    if (parent.empty()) parent = ".";
    if (parent != ".") make_folder(parent);
    if (::mkdir(folder.c_str(), folder_mode) != 0 && errno != EEXIST) {
      fail(ErrorCode::system_error, "create the folder", folder);
    }
    sync_folder(parent);
  }

  void remove(const std::string& path) override {
    if (std::remove(path.c_str()) != 0 && errno != ENOENT) fail(ErrorCode::system_error, "remove", path);
  }

  void rename(const std::string& from, const std::string& to) override {
    if (std::rename(from.c_str(), to.c_str()) != 0) fail(ErrorCode::system_error, "rename", from);
  }

  void sync_folder(const std::string& folder) override {
    const Descriptor opened(folder, O_RDONLY | O_DIRECTORY);
    if (::fsync(opened.number()) != 0) fail(ErrorCode::cannot_fsync, "sync", folder);
  }

  std::unique_ptr<FolderLock> lock_folder(const std::string& folder) override {
    return std::make_unique<PosixFolderLock>(folder);
  }
};

class DescriptorSource final : public ByteSource {
 public:
  explicit DescriptorSource(Descriptor file) : file_(std::move(file)) {}

  size_t read(std::span<char> into) override {
    const ssize_t size = uninterrupted([&] { return ::read(file_.number(), into.data(), into.size()); });
    if (size < 0) fail(ErrorCode::cannot_read_from_file_descriptor, "read from", file_.name());
    return static_cast<size_t>(size);
  }

 private:
  Descriptor file_;
};

class DescriptorSink final : public ByteSink {
 public:
  explicit DescriptorSink(Descriptor file) : file_(std::move(file)) {}

  void write(std::string_view bytes) override {
    file_.write_all(bytes, [&](std::string_view rest) { return ::write(file_.number(), rest.data(), rest.size()); });
  }

 private:
  Descriptor file_;
};

}  // namespace

FileSystem& posix_file_system() {
  static PosixFileSystem files;
  return files;
}

std::unique_ptr<ByteSource> file_source(const std::string& path) {
  return std::make_unique<DescriptorSource>(Descriptor(path, O_RDONLY));
}

std::unique_ptr<ByteSink> file_sink(const std::string& path) {
  return std::make_unique<DescriptorSink>(Descriptor(path, O_WRONLY | O_CREAT | O_TRUNC));
}

std::unique_ptr<ByteSource> descriptor_source(int descriptor, std::string name) {
  return std::make_unique<DescriptorSource>(Descriptor(descriptor, std::move(name)));
}

std::unique_ptr<ByteSink> descriptor_sink(int descriptor, std::string name) {
  return std::make_unique<DescriptorSink>(Descriptor(descriptor, std::move(name)));
}

}  // namespace stoa
