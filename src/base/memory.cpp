#include "stoa/base/memory.h"

#include <algorithm>
#include <cstdlib>
#include <new>
#include <utility>

#include "base/server_memory.h"
#include "stoa/base/error.h"
#include "stoa/base/server_memory.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

/// A thread keeps changes below this to itself, so that threads do not fight over one counter.
constexpr int64_t report_step_bytes = 256 << 10;

thread_local MemoryAccount* current_account = nullptr;
thread_local int64_t unreported_bytes = 0;

/// 0 before a thread's first report and while it ends, so that it leaves nothing out of the server's total.
thread_local int64_t thread_step_bytes = 0;

struct Stepping {
  Stepping() { thread_step_bytes = report_step_bytes; }
  Stepping(const Stepping&) = delete;
  Stepping& operator=(const Stepping&) = delete;
  ~Stepping() {
    thread_step_bytes = 0;
    add_server_memory(std::exchange(unreported_bytes, 0));
  }
};

void report() noexcept {
  thread_local const Stepping stepping;
  const int64_t bytes = std::exchange(unreported_bytes, 0);
  if (current_account != nullptr) current_account->add(bytes);
  add_server_memory(bytes);
}

std::string size_text(uint64_t bytes) { return readable_size(static_cast<double>(bytes)); }

}  // namespace

void MemoryAccount::add(int64_t bytes) noexcept {
  const int64_t used = used_.fetch_add(bytes, std::memory_order_relaxed) + bytes;
  int64_t peak = peak_.load(std::memory_order_relaxed);
  while (used > peak && !peak_.compare_exchange_weak(peak, used, std::memory_order_relaxed)) {
  }
}

uint64_t MemoryAccount::used() const { return std::max<int64_t>(0, used_.load(std::memory_order_relaxed)); }

size_t MemoryAccount::room() const {
  if (limit_.load(std::memory_order_relaxed) <= 0) return SIZE_MAX;
  const uint64_t allowance = light_statement_bytes - std::min(light_statement_bytes, used());
  const uint64_t last_room = server_memory_limit() - std::min(server_memory_limit(), server_memory_used());
  return std::min(own_room(), std::max(server_memory_room(), std::min(allowance, last_room)));
}

size_t MemoryAccount::own_room() const {
  const int64_t limit = limit_.load(std::memory_order_relaxed);
  return limit <= 0 ? SIZE_MAX
                    : static_cast<size_t>(std::max<int64_t>(0, limit - used_.load(std::memory_order_relaxed)));
}

void MemoryAccount::require_room(size_t bytes) const {
  if (has_room(bytes)) return;
  const std::string wanted = readable_size(static_cast<double>(used()) + static_cast<double>(bytes));
  if (bytes < own_room() || std::cmp_equal(limit_.load(), server_memory_limit())) {
    throw Error(ErrorCode::memory_limit_exceeded,
                "Server memory limit exceeded: the statement would use {}, and the server holds {} of its {}", wanted,
                size_text(server_memory_used()), size_text(server_memory_limit()))
        .with_hint("Ask for less, try again when fewer statements run, or raise max_server_memory_usage.");
  }
  throw Error(ErrorCode::memory_limit_exceeded, "Query memory limit exceeded: would use {}, maximum: {}", wanted,
              size_text(limit_.load()))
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
  if (std::abs(unreported_bytes) >= thread_step_bytes) report();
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
