#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace stoa {

/// A statement that holds less than this never queues, and may use the last of the server's memory.
inline constexpr size_t light_statement_bytes = 8 << 20;

/// The memory that one query holds. Threads report to it in steps, so it may lag by a little for each. Thread-safe.
class MemoryAccount {
 public:
  /// With 0 there is no limit, and the server's does not hold either.
  void set_limit(uint64_t bytes) { limit_ = static_cast<int64_t>(bytes); }

  void add(int64_t bytes) noexcept;

  /// The bytes that are left below the limit, or below the server's.
  [[nodiscard]] size_t room() const;
  [[nodiscard]] bool has_room(size_t bytes) const { return bytes < room(); }

  /// Throws unless has_room(bytes).
  void require_room(size_t bytes) const;

  [[nodiscard]] uint64_t used() const;
  [[nodiscard]] uint64_t peak() const { return static_cast<uint64_t>(peak_.load(std::memory_order_relaxed)); }

  /// Whether the query waits for its turn, so that no other thread is to work for it.
  std::atomic<bool> is_queued = false;

 private:
  [[nodiscard]] size_t own_room() const;

  std::atomic<int64_t> used_ = 0;
  std::atomic<int64_t> peak_ = 0;
  std::atomic<int64_t> limit_ = 0;
};

/// While it lives, what this thread allocates and frees is counted against `account`, which may be null.
class MemoryScope {
 public:
  explicit MemoryScope(MemoryAccount* account);
  ~MemoryScope();
  MemoryScope(const MemoryScope&) = delete;
  MemoryScope& operator=(const MemoryScope&) = delete;

  [[nodiscard]] static MemoryAccount* current();

 private:
  MemoryAccount* outer_;
};

/// Counts an allocation, or with a negative size a release, that has been made already.
void count_memory(int64_t bytes) noexcept;

/// Counted memory for bulk data. Throws memory_limit_exceeded instead of passing the current account's limit.
[[nodiscard]] void* allocate(size_t bytes);
void deallocate(void* memory, size_t bytes) noexcept;

}  // namespace stoa
