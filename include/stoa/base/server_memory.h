#pragma once

#include <cstdint>

// The memory of the whole process: all that count_memory() is told of, on any thread.
namespace stoa {

/// Of the machine, or of the process's control group if that has less.
[[nodiscard]] uint64_t available_memory();

/// Statements that are not light are refused some way below it. 0 means no limit.
void set_server_memory_limit(uint64_t bytes);
[[nodiscard]] uint64_t server_memory_limit();

[[nodiscard]] uint64_t server_memory_used();

/// The bytes that statements which are not light may still take.
[[nodiscard]] uint64_t server_memory_room();

/// `release` gives the allocator's free pages back to the system. It is called, from any thread that allocates, when
/// the process's resident memory nears the limit.
void set_memory_releaser(void (*release)());

}  // namespace stoa
