#include "stoa/formats/seekable_input.h"

#include <fcntl.h>
#include <unistd.h>

#include <system_error>

#include "stoa/base/text.h"

namespace stoa {
namespace {

/// Not a mapping, which would end the process if its user cut the file short.
class SeekableFile final : public SeekableInput {
 public:
  explicit SeekableFile(const std::string& path)
      : path_(path), descriptor_(::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0) throw failure(ErrorCode::cannot_open_file, "open");
    size_ = std::max<off_t>(::lseek(descriptor_, 0, SEEK_END), 0);
  }
  ~SeekableFile() override { ::close(descriptor_); }
  SeekableFile(const SeekableFile&) = delete;
  SeekableFile& operator=(const SeekableFile&) = delete;

  [[nodiscard]] std::string name() const override { return "file " + stoa::quoted_text(path_); }
  [[nodiscard]] uint64_t size() const override { return size_; }

  [[nodiscard]] SharedBytes read(uint64_t offset, size_t size) const override {
    Buffer<char> bytes(size);
    for (size_t done = 0; done < size;) {
      const ssize_t count = ::pread(descriptor_, bytes.data() + done, size - done, static_cast<off_t>(offset + done));
      if (count == 0) throw Error(ErrorCode::cannot_read_all_data, "The file was cut short while it was being read");
      if (count < 0 && errno != EINTR) throw failure(ErrorCode::cannot_read_from_file_descriptor, "read from");
      done += std::max<ssize_t>(count, 0);
    }
    return SharedBytes::of(std::move(bytes));
  }

 private:
  [[nodiscard]] Error failure(ErrorCode code, std::string_view action) const {
    const std::string cause = std::generic_category().message(errno);
    return {code, "Cannot {} {}: {}", action, name(), cause};
  }

  std::string path_;
  int descriptor_;
  uint64_t size_ = 0;
};

class SeekableBytes final : public SeekableInput {
 public:
  explicit SeekableBytes(SharedBytes bytes) : bytes_(std::move(bytes)) {}

  [[nodiscard]] std::string name() const override { return "input"; }
  [[nodiscard]] uint64_t size() const override { return bytes_.view.size(); }

  [[nodiscard]] SharedBytes read(uint64_t offset, size_t size) const override {
    return {bytes_.view.substr(offset, size), bytes_.owner};
  }

 private:
  SharedBytes bytes_;
};

}  // namespace

SharedBytes SharedBytes::of(Buffer<char> bytes) {
  bytes.reserve(0);
  const auto kept = std::make_shared<const Buffer<char>>(std::move(bytes));
  return {{kept->data(), kept->size()}, kept};
}

std::shared_ptr<const SeekableInput> seekable_file(const std::string& path) {
  return std::make_shared<SeekableFile>(path);
}

std::shared_ptr<const SeekableInput> seekable_copy(ByteSource& source) {
  constexpr size_t least_read_bytes = 1 << 16;
  Buffer<char> bytes;
  for (size_t count = 1; count != 0; bytes.resize(bytes.size() + count)) {
    bytes.reserve(bytes.size() + least_read_bytes);
    count = source.read({bytes.end(), bytes.capacity() - bytes.size()});
  }
  return std::make_shared<SeekableBytes>(SharedBytes::of(std::move(bytes)));
}

}  // namespace stoa
