#include "stoa/base/server_memory.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "base/server_memory.h"

namespace stoa {
namespace {

/// The rest of the limit is for light statements, and for what is allocated between two checks.
constexpr double heavy_share = 0.85;

/// With more of the limit than this resident, the allocator may keep no free pages.
constexpr double resident_share = 0.9;

/// The resident size is looked at whenever this share of the limit has been allocated or released.
constexpr double look_share = 1.0 / 32;

std::atomic<int64_t> limit_bytes = 0;
std::atomic<int64_t> counted_bytes = 0;
std::atomic<int64_t> moved_bytes = 0;

/// Resident, yet not counted: stacks, libraries' own memory and gaps between blocks.
std::atomic<int64_t> uncounted_bytes = 0;
std::atomic<void (*)()> releaser = nullptr;

int64_t of_limit(double share) { return static_cast<int64_t>(static_cast<double>(limit_bytes.load()) * share); }

/// Without mapped files, which the system can take back. Allocates nothing.
int64_t resident_bytes() {
  std::array<char, 128> text{};
  const int file = ::open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  std::ignore = ::read(file, text.data(), text.size() - 1);
  ::close(file);
  std::array<int64_t, 3> pages{};
  char* next = text.data();
  for (int64_t& count : pages) count = std::strtoll(next, &next, 10);
  return (pages[1] - pages[2]) * ::sysconf(_SC_PAGESIZE);
}

void look_at_resident_size() {
  const auto release = releaser.load();
  if (release == nullptr) return;
  const bool is_near = resident_bytes() > of_limit(resident_share);
  if (is_near) release();
  const int64_t rest = std::max<int64_t>(0, resident_bytes() - counted_bytes);
  uncounted_bytes = is_near ? rest : std::min(rest, uncounted_bytes.load());
}

}  // namespace

uint64_t available_memory() {
  namespace fs = std::filesystem;
  auto bytes = static_cast<uint64_t>(::sysconf(_SC_PHYS_PAGES)) * static_cast<uint64_t>(::sysconf(_SC_PAGESIZE));
  std::ifstream groups("/proc/self/cgroup");
  // A line is "number:controllers:path". The limits of the groups above hold too.
  for (std::string line; std::getline(groups, line);) {
    const bool is_version_2 = line.starts_with("0::");
    if (!is_version_2 && !line.contains(":memory:")) continue;
    fs::path folder = is_version_2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    for (const fs::path& step : fs::path(line.substr(line.find('/')))) {
      folder /= step.relative_path();
      std::ifstream file(folder / (is_version_2 ? "memory.max" : "memory.limit_in_bytes"));
      if (uint64_t limit = 0; file >> limit) bytes = std::min(bytes, limit);
    }
  }
  return bytes;
}

void set_server_memory_limit(uint64_t bytes) { limit_bytes = static_cast<int64_t>(bytes); }

uint64_t server_memory_limit() { return limit_bytes.load(std::memory_order_relaxed); }

void set_memory_releaser(void (*release)()) { releaser = release; }

void add_server_memory(int64_t bytes) noexcept {
  if (bytes == 0) return;
  counted_bytes.fetch_add(bytes, std::memory_order_relaxed);
  const int64_t period = of_limit(look_share);
  if (period > 0 && moved_bytes.fetch_add(std::abs(bytes), std::memory_order_relaxed) >= period &&
      moved_bytes.exchange(0) >= period) {
    look_at_resident_size();
  }
}

uint64_t server_memory_used() { return std::max<int64_t>(0, counted_bytes + uncounted_bytes); }

uint64_t server_memory_room() {
  if (limit_bytes == 0) return UINT64_MAX;
  return std::max<int64_t>(0, of_limit(heavy_share) - static_cast<int64_t>(server_memory_used()));
}

}  // namespace stoa
