#pragma once

#include <cstdint>

namespace stoa {

/// Adds what a thread has allocated, or with a negative size released, to the process's total.
void add_server_memory(int64_t bytes) noexcept;

}  // namespace stoa
