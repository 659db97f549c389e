// The fuzzers' targets under a few thousand seeded changes, without coverage to guide them.

#include <gtest/gtest.h>
#include <spdlog/spdlog.h>

#include <random>

#include "engine/simulated_server.h"
#include "fuzz/feed.h"
#include "stoa/base/text.h"

namespace stoa::fuzz {
namespace {

std::string mutated(std::string input, std::mt19937_64& random) {
  for (size_t changes = 1 + (random() % 3); changes > 0 && !input.empty(); --changes) {
    const size_t place = random() % input.size();
    switch (random() % 6) {
      case 0:
        input.erase(place, 1 + (random() % 8));
        break;
      case 1:
        input.insert(place, input.substr(random() % input.size(), random() % 16));
        break;
      case 2:
        input[place] = std::array{'\0', '\x7f', '\x80', '\xff'}[random() % 4];
        break;
      default:
        input[place] = static_cast<char>(input[place] ^ (1 << (random() % 8)));
    }
  }
  return input;
}

class Mutations : public testing::TestWithParam<NamedTarget> {};

TEST_P(Mutations, AreTakenOrRefused) {
  spdlog::set_level(spdlog::level::off);
  const Target target = GetParam().make();
  for (const std::string& seed : target.seeds) {
    const std::optional<Error> refusal = feed(target, seed);
    EXPECT_FALSE(refusal) << stoa::quoted_text(seed.substr(0, 100)) << ": " << refusal->what();
  }
  std::mt19937_64 random(1);
  for (uint64_t round = 0; round < 2000 * test_scale(); ++round) {
    const std::string input = mutated(target.seeds[round % target.seeds.size()], random);
    ASSERT_NO_THROW(feed(target, input)) << "round " << round;
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, Mutations, testing::ValuesIn(targets),
                         [](const auto& one) { return std::string(one.param.name); });

}  // namespace
}  // namespace stoa::fuzz
