#include "storage/part_folder.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <charconv>
#include <filesystem>

#include "stoa/base/error.h"

namespace stoa {
namespace {

/// While the parts in memory take more than this, even small ones get files.
constexpr size_t memory_budget_bytes = 256 << 20;
constexpr size_t write_buffer_bytes = 256 << 10;

std::string file_name(uint64_t file) { return fmt::format("{:010}.part", file); }

/// A file in no folder, which therefore goes when its last user does, however the process ends.
class UnnamedFile {
 public:
  explicit UnnamedFile(const std::string& folder)
      : descriptor_(::open(folder.c_str(), O_RDWR | O_TMPFILE | O_CLOEXEC, S_IRUSR | S_IWUSR)) {
    if (descriptor_ >= 0) return;
    throw Error(ErrorCode::cannot_open_file, "Cannot make a temporary file in {}: {}", folder,
                std::generic_category().message(errno));
  }
  ~UnnamedFile() { ::close(descriptor_); }
  UnnamedFile(const UnnamedFile&) = delete;
  UnnamedFile& operator=(const UnnamedFile&) = delete;

  [[nodiscard]] std::string path() const { return fmt::format("/proc/self/fd/{}", descriptor_); }

 private:
  int descriptor_;
};

}  // namespace

/// Holds the bytes back until they pass a limit, and from then on writes them to a new file.
class PartFolder::Sink final : public ByteSink {
 public:
  Sink(PartFolder& folder, size_t memory_limit) : folder_(folder), memory_limit_(memory_limit) {}

  void write(std::string_view bytes) override {
    if (buffer_.size() + bytes.size() > (file_ ? write_buffer_bytes : memory_limit_)) {
      flush();
      if (bytes.size() >= write_buffer_bytes) return file_->append(bytes);
    }
    buffer_ += bytes;
  }

  [[nodiscard]] std::shared_ptr<PartData> finish() {
    if (!file_) return folder_.in_memory(buffer_);
    flush();
    if (unnamed_) {
      data_->unnamed_ = folder_.files_.map_file(unnamed_->path());
    } else {
      file_->sync();
    }
    return data_;
  }

 private:
  void flush() {
    if (!file_) {
      data_ = folder_.in_file(++folder_.last_file_);
      data_->set_needed(false);
      file_ = folder_.files_.create_file(folder_.path_ ? folder_.path_of(data_->file())
                                                       : unnamed_.emplace(folder_.place()).path());
    }
    file_->append(buffer_);
    buffer_.clear();
  }

  PartFolder& folder_;
  size_t memory_limit_;
  std::string buffer_;
  std::shared_ptr<PartData> data_;
  std::optional<UnnamedFile> unnamed_;
  std::unique_ptr<WritableFile> file_;
};

PartFolder::PartFolder(FileSystem& files, const std::optional<std::string>& path) : files_(files), path_(path) {
  if (path) files_.make_folder(*path);
}

std::string PartFolder::place() const { return path_ ? *path_ : std::filesystem::temp_directory_path().string(); }

std::string PartFolder::path_of(uint64_t file) const { return place() + '/' + file_name(file); }

WrittenPart PartFolder::write(Effort effort, size_t memory_limit, const std::function<PartSize(ByteSink&)>& encode) {
  Sink sink(*this, memory_bytes_ > memory_budget_bytes ? 0 : memory_limit);
  const PartSize size = encode(sink);
  return {.size = size, .effort = effort, .data = sink.finish()};
}

std::shared_ptr<PartData> PartFolder::in_file(uint64_t file) {
  return std::make_shared<PartData>(shared_from_this(), file, std::string_view());
}

std::shared_ptr<PartData> PartFolder::in_memory(std::string_view bytes) {
  return std::make_shared<PartData>(shared_from_this(), 0, bytes);
}

void PartFolder::sync() {
  if (path_) files_.sync_folder(*path_);
}

std::vector<uint64_t> PartFolder::list() {
  std::vector<uint64_t> numbers;
  for (const std::string& name : files_.list(path_.value())) {
    uint64_t file = 0;
    std::from_chars(name.data(), name.data() + name.size(), file);
    if (file != 0 && name == file_name(file)) numbers.push_back(file);
  }
  return numbers;
}

void PartFolder::remove_others(const std::unordered_set<uint64_t>& used) {
  for (const uint64_t file : used) last_file_ = std::max(last_file_.load(), file);
  for (const uint64_t file : list()) {
    if (!used.contains(file)) files_.remove(path_of(file));
  }
}

PartData::PartData(std::shared_ptr<PartFolder> folder, uint64_t file, std::string_view memory)
    : folder_(std::move(folder)), file_(file) {
  if (file_ != 0) return;
  memory_.reserve(memory.size() + buffer_padding);
  memory_.append(memory).append(buffer_padding, '\0');
  folder_->memory_bytes_ += memory_.size();
}

PartData::~PartData() {
  folder_->memory_bytes_ -= memory_.size();
  if (file_ == 0 || needed_ || !folder_->path_) return;
  try {
    folder_->files_.remove(folder_->path_of(file_));
  } catch (...) {
    spdlog::warn("An unused part stays until the next start: {}", current_error().what());
  }
}

PartBytes PartData::load() const {
  if (file_ == 0) return {.bytes = memory(), .owner = shared_from_this()};
  const std::shared_ptr<const MappedFile> mapped =
      unnamed_ ? unnamed_ : folder_->files_.map_file(folder_->path_of(file_));
  return {.bytes = mapped->bytes(), .owner = mapped};
}

}  // namespace stoa
