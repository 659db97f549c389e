// `fuzz TARGET FOLDER [libFuzzer's flags]` puts the target's seeds into the folder, and fuzzes it from there.
// With a file in place of the folder, it runs that one input.

#include <spdlog/spdlog.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "fuzz/feed.h"

// NOLINTNEXTLINE(*-identifier*): libFuzzer's own name.
extern "C" int LLVMFuzzerRunDriver(int* count, char*** arguments, int (*run)(const uint8_t* bytes, size_t size));

int main(int count, char** arguments) {
  using namespace stoa::fuzz;
  const auto* named = std::ranges::find(targets, count > 2 ? arguments[1] : "", &NamedTarget::name);
  if (named == targets.end()) {
    for (const NamedTarget& one : targets) fmt::print("{}\n", one.name);
    return count == 1 ? 0 : 1;
  }
  spdlog::set_level(spdlog::level::off);
  static const Target target = named->make();
  if (const std::filesystem::path folder = arguments[2]; !is_regular_file(folder)) {
    create_directories(folder);
    for (size_t i = 0; i < target.seeds.size(); ++i)
      std::ofstream(folder / fmt::format("seed-{}", i)) << target.seeds[i];
  }
  arguments[1] = arguments[0];
  return LLVMFuzzerRunDriver(&--count, &++arguments, [](const uint8_t* bytes, size_t size) {
    feed(target, {reinterpret_cast<const char*>(bytes), size});
    return 0;
  });
}
