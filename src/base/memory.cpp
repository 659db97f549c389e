#include "stoa/base/memory.h"

#include <algorithm>
#include <cstdlib>
#include <new>
#include <utility>

#include "stoa/base/error.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

/// A thread keeps changes below this to itself, so that threads do not fight over one counter.
constexpr int64_t report_step_bytes = 256 << 10;

thread_local MemoryAccount* current_account = nullptr;
thread_local int64_t unreported_bytes = 0;

void report() noexcept {
  const int64_t bytes = std::exchange(unreported_bytes, 0);
  if (current_account != nullptr) current_account->add(bytes);
}

}  // namespace

void MemoryAccount::add(int64_t bytes) noexcept {
  const int64_t used = used_.fetch_add(bytes, std::memory_order_relaxed) + bytes;
  int64_t peak = peak_.load(std::memory_order_relaxed);
  while (used > peak && !peak_.compare_exchange_weak(peak, used, std::memory_order_relaxed)) {
  }
}

size_t MemoryAccount::room() const {
  const int64_t limit = limit_.load(std::memory_order_relaxed);
  return limit <= 0 ? SIZE_MAX
                    : static_cast<size_t>(std::max<int64_t>(0, limit - used_.load(std::memory_order_relaxed)));
}

void MemoryAccount::require_room(size_t bytes) const {
  if (has_room(bytes)) return;
  throw Error(ErrorCode::memory_limit_exceeded, "Query memory limit exceeded: would use {}, maximum: {}",
              readable_size(static_cast<double>(used_.load()) + static_cast<double>(bytes)),
              readable_size(static_cast<double>(limit_.load())))
      .with_hint("Raise max_memory_usage, or ask for less.");
}

MemoryScope::MemoryScope(MemoryAccount* account) : outer_(current_account) {
  report();
  current_account = account;
}

MemoryScope::~MemoryScope() {
  report();
  current_account = outer_;
}

MemoryAccount* MemoryScope::current() { return current_account; }

void count_memory(int64_t bytes) noexcept {
  unreported_bytes += bytes;
  if (std::abs(unreported_bytes) >= report_step_bytes) report();
}

void* allocate(size_t bytes) {
  if (current_account != nullptr && unreported_bytes + static_cast<int64_t>(bytes) >= report_step_bytes) {
    report();
    current_account->require_room(bytes);
  }
  void* memory = std::malloc(bytes);
  if (memory == nullptr) throw std::bad_alloc();
  count_memory(static_cast<int64_t>(bytes));
  return memory;
}

void deallocate(void* memory, size_t bytes) noexcept {
  std::free(memory);
  count_memory(-static_cast<int64_t>(bytes));
}

}  // namespace stoa
