// GCC calls this in each basic block, by the linker's --wrap, as libFuzzer's own function of the name only aborts.
// libFuzzer does read counters in this section, so the blocks are hashed into those.

#include <array>
#include <cstdint>

namespace {

constexpr int index_bits = 18;

[[gnu::used, gnu::section("__libfuzzer_extra_counters")]] alignas(64) std::array<uint8_t, 1 << index_bits> counters;

}  // namespace

#pragma GCC diagnostic ignored "-Wattributes"  // clang-tidy does not know the second.
extern "C"
    [[gnu::no_sanitize("address", "undefined"), gnu::no_sanitize_coverage]] void __wrap___sanitizer_cov_trace_pc() {
  const auto place = reinterpret_cast<uintptr_t>(__builtin_return_address(0)) - reinterpret_cast<uintptr_t>(&counters);
  ++reinterpret_cast<uint8_t*>(&counters)[(place * 0x9e3779b97f4a7c15) >> (64 - index_bits)];
}
