#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <random>
#include <ranges>

#include "stoa/base/error.h"
#include "stoa/base/file_system.h"

namespace stoa {

/// A disk in memory that knows what has been synced. Paths are absolute.
class SimulatedDisk final : public FileSystem {
 public:
  enum class Step : uint8_t { open, map, write, resize, sync, sync_folder, name };

  /// All that the disk and the system's cache hold. Cheap to copy.
  class State {
   public:
    /// What is there after a power cut. Of what was not synced, each sector, size and name stays with this chance.
    [[nodiscard]] State after_power_cut(std::mt19937_64& random, double chance) const {
      const auto stays = [&] { return std::bernoulli_distribution(chance)(random); };
      State next;
      next.last_inode_ = last_inode_;
      next.folders_.clear();
      for (const auto& [path, folder] : folders_) {
        Names names = folder.durable;
        for (const NameChange& change : folder.pending) {
          if (stays()) change.apply(names);
        }
        next.folders_[path] = {.visible = names, .durable = names};
        for (const uint64_t inode : names | std::views::values) {
          const Bytes bytes = files_.at(inode).with_pending(stays);
          next.files_[inode] = {.visible = bytes, .durable = bytes};
        }
      }
      return next;
    }

   private:
    friend class SimulatedDisk;
    using Names = std::map<std::string, uint64_t>;

    /// Zeros follow `start` up to `size`.
    struct Bytes {
      std::shared_ptr<const std::string> start = std::make_shared<const std::string>();
      uint64_t size = 0;

      void write(uint64_t offset, std::string_view bytes) {
        std::string copy = *start;
        copy.resize(std::max<size_t>(copy.size(), offset + bytes.size()));
        start = std::make_shared<const std::string>(std::move(copy.replace(offset, bytes.size(), bytes)));
        size = std::max<uint64_t>(size, start->size());
      }
    };

    struct Write {
      uint64_t offset = 0;
      std::shared_ptr<const std::string> bytes;
      uint64_t size_after = 0;
    };

    struct File {
      Bytes visible;
      Bytes durable;
      std::vector<Write> pending;

      [[nodiscard]] Bytes with_pending(const std::function<bool()>& stays) const {
        constexpr uint64_t sector = 512;
        if (pending.empty()) return durable;
        std::string bytes = *durable.start;
        uint64_t size = durable.size;
        for (const Write& write : pending) {
          const uint64_t end = write.offset + write.bytes->size();
          bytes.resize(std::max<size_t>(bytes.size(), end));
          for (uint64_t at = write.offset, next = 0; at < end; at = next) {
            next = std::min(end, ((at / sector) + 1) * sector);
            if (stays()) bytes.replace(at, next - at, *write.bytes, at - write.offset, next - at);
          }
          if (stays()) size = write.size_after;
        }
        bytes.resize(std::min<size_t>(bytes.size(), size));
        return {std::make_shared<const std::string>(std::move(bytes)), size};
      }
    };

    /// Either name may be empty.
    struct NameChange {
      std::string removed;
      std::string added;
      uint64_t inode = 0;

      void apply(Names& names) const {
        names.erase(removed);
        if (!added.empty()) names[added] = inode;
      }
    };

    struct Folder {
      Names visible;
      Names durable;
      std::vector<NameChange> pending;
    };

    std::map<std::string, Folder> folders_{{"/", {}}};
    std::map<uint64_t, File> files_;
    uint64_t last_inode_ = 0;
  };

  /// Whether this thread is inside a disk, whose own allocations must not fail.
  static inline thread_local bool is_at_work = false;

  SimulatedDisk() = default;
  explicit SimulatedDisk(State state) : state_(std::move(state)) {}

  /// Is told of each step before it happens, one at a time. It may throw, or return false to have a sync do nothing.
  using Hook = std::function<bool(Step step, const std::string& path, const State& state)>;

  void set_hook(Hook hook) {
    const std::scoped_lock lock(mutex_);
    hook_ = std::move(hook);
  }

  /// Leaves only so much room.
  void set_free_bytes(uint64_t bytes) {
    const std::scoped_lock lock(mutex_);
    capacity_ = used_bytes() + bytes;
  }

  [[nodiscard]] State state() const {
    const std::scoped_lock lock(mutex_);
    return state_;
  }

  std::unique_ptr<WritableFile> create_file(const std::string& path) override {
    const std::scoped_lock lock(mutex_);
    announce(Step::open, path);
    const uint64_t inode = ++state_.last_inode_;
    state_.files_[inode];
    change_names(path, {.added = name_of(path), .inode = inode});
    return std::make_unique<Handle>(*this, path, inode);
  }

  std::unique_ptr<WritableFile> open_file(const std::string& path) override {
    const std::scoped_lock lock(mutex_);
    announce(Step::open, path);
    return std::make_unique<Handle>(*this, path, inode_of(path));
  }

  std::unique_ptr<ScratchFile> create_scratch_file(const std::string& folder) override {
    const std::scoped_lock lock(mutex_);
    announce(Step::open, folder);
    return std::make_unique<Scratch>(*this, folder);
  }

  std::unique_ptr<MappedFile> map_file(const std::string& path) override {
    const std::scoped_lock lock(mutex_);
    announce(Step::map, path);
    return std::make_unique<Copy>(state_.files_.at(inode_of(path)).visible);
  }

  std::vector<std::string> list(const std::string& folder) override {
    const std::scoped_lock lock(mutex_);
    return folder_at(folder).visible | std::views::keys | std::ranges::to<std::vector>();
  }

  bool exists(const std::string& path) override {
    const std::scoped_lock lock(mutex_);
    const auto folder = state_.folders_.find(parent_of(path));
    return state_.folders_.contains(path) ||
           (folder != state_.folders_.end() && folder->second.visible.contains(name_of(path)));
  }

  uint64_t free_bytes(const std::string& /*folder*/) override {
    const std::scoped_lock lock(mutex_);
    return capacity_ - used_bytes();
  }

  void make_folder(const std::string& folder) override {
    const std::scoped_lock lock(mutex_);
    if (!state_.folders_.contains(folder)) announce(Step::name, folder);
    for (std::string path = folder; path != "/"; path = parent_of(path)) state_.folders_[path];
  }

  void remove(const std::string& path) override {
    const std::scoped_lock lock(mutex_);
    announce(Step::name, path);
    if (state_.folders_.erase(path) == 0) change_names(path, {.removed = name_of(path)});
  }

  /// Requires: both are in one folder.
  void rename(const std::string& from, const std::string& to) override {
    const std::scoped_lock lock(mutex_);
    announce(Step::name, from);
    change_names(from, {.removed = name_of(from), .added = name_of(to), .inode = inode_of(from)});
  }

  void sync_folder(const std::string& path) override {
    const std::scoped_lock lock(mutex_);
    if (!announce(Step::sync_folder, path)) return;
    State::Folder& folder = folder_at(path);
    folder.durable = folder.visible;
    folder.pending.clear();
  }

  std::unique_ptr<FolderLock> lock_folder(const std::string& /*folder*/) override {
    return std::make_unique<FolderLock>();
  }

 private:
  class Copy final : public MappedFile {
   public:
    explicit Copy(const State::Bytes& bytes) : bytes_(*bytes.start) { bytes_.resize(bytes.size + padding); }

    [[nodiscard]] std::span<const char> bytes() const override { return {bytes_.data(), bytes_.size() - padding}; }

   private:
    std::string bytes_;
  };

  class Scratch final : public ScratchFile {
   public:
    Scratch(SimulatedDisk& disk, std::string folder) : disk_(disk), folder_(std::move(folder)) {}

    uint64_t append(std::string_view bytes) override {
      const std::scoped_lock lock(disk_.mutex_);
      disk_.announce(Step::write, folder_);
      return bytes_.append(bytes).size() - bytes.size();
    }

    void read(uint64_t offset, std::span<char> into) const override {
      const std::scoped_lock lock(disk_.mutex_);
      disk_.announce(Step::map, folder_);
      bytes_.copy(into.data(), into.size(), offset);
    }

   private:
    SimulatedDisk& disk_;
    std::string folder_;
    std::string bytes_;
  };

  class Handle final : public WritableFile {
   public:
    Handle(SimulatedDisk& disk, std::string path, uint64_t inode)
        : disk_(disk), path_(std::move(path)), file_(disk.state_.files_.at(inode)), cursor_(file_.visible.size) {}

    void append(std::string_view bytes) override {
      write_at(cursor_, bytes);
      cursor_ += bytes.size();
    }

    void write_at(uint64_t offset, std::string_view bytes) override {
      const std::scoped_lock lock(disk_.mutex_);
      disk_.announce(Step::write, path_);
      require_room(offset + bytes.size());
      file_.visible.write(offset, bytes);
      file_.pending.push_back({offset, std::make_shared<const std::string>(bytes), file_.visible.size});
    }

    void sync() override {
      const std::scoped_lock lock(disk_.mutex_);
      try {
        if (!disk_.announce(Step::sync, path_)) return;
      } catch (...) {
        // As on Linux, the bytes can still be read, but no later sync writes them.
        file_.pending.clear();
        throw;
      }
      file_.durable = file_.with_pending([] { return true; });
      file_.pending.clear();
    }

    void allocate(uint64_t size) override {
      const std::scoped_lock lock(disk_.mutex_);
      disk_.announce(Step::resize, path_);
      require_room(size);
      file_.visible.size = std::max(size, file_.visible.size);
      file_.pending.push_back({0, std::make_shared<const std::string>(), file_.visible.size});
    }

   private:
    void require_room(uint64_t size) const {
      if (size > file_.visible.size && size - file_.visible.size > disk_.capacity_ - disk_.used_bytes()) {
        throw Error(ErrorCode::not_enough_space, "Cannot write to {}: No space left on device", path_);
      }
    }

    SimulatedDisk& disk_;
    std::string path_;
    State::File& file_;
    uint64_t cursor_;
  };

  static std::string parent_of(const std::string& path) { return std::filesystem::path(path).parent_path(); }
  static std::string name_of(const std::string& path) { return std::filesystem::path(path).filename(); }

  bool announce(Step step, const std::string& path) const { return !hook_ || hook_(step, path, state_); }

  State::Folder& folder_at(const std::string& path) {
    if (!state_.folders_.contains(path)) throw Error(ErrorCode::file_doesnt_exist, "There is no folder {}", path);
    return state_.folders_.at(path);
  }

  uint64_t inode_of(const std::string& path) {
    const State::Names& names = folder_at(parent_of(path)).visible;
    if (!names.contains(name_of(path))) throw Error(ErrorCode::file_doesnt_exist, "There is no file {}", path);
    return names.at(name_of(path));
  }

  void change_names(const std::string& path, const State::NameChange& change) {
    State::Folder& folder = folder_at(parent_of(path));
    change.apply(folder.visible);
    folder.pending.push_back(change);
  }

  [[nodiscard]] uint64_t used_bytes() const {
    uint64_t bytes = 0;
    for (const State::Folder& folder : state_.folders_ | std::views::values) {
      for (const uint64_t inode : folder.visible | std::views::values) bytes += state_.files_.at(inode).visible.size;
    }
    return bytes;
  }

  struct Mutex {
    void lock() {
      inner.lock();
      is_at_work = true;
    }
    void unlock() {
      is_at_work = false;
      inner.unlock();
    }

    std::mutex inner;
  };

  mutable Mutex mutex_;
  State state_;
  Hook hook_;
  uint64_t capacity_ = UINT64_MAX;
};

}  // namespace stoa
