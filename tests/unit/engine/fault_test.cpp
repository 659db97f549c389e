// Statements on a disk that fails or is full, and with allocations that fail.

#include <gmock/gmock.h>
#include <spdlog/spdlog.h>

#include <atomic>
#include <new>

#include "base/throws_error.h"
#include "engine/simulated_server.h"
#include "stoa/base/scope_exit.h"

namespace {

/// Counts this thread's allocations down, if it is not 0. The one that takes it to 0 fails.
thread_local uint64_t allocations_left = 0;

}  // namespace

// Inlined, they would have the compiler warn of `free` on what `new` gave.
[[gnu::noinline]] void* operator new(size_t size) {
  void* memory =
      allocations_left > 0 && !stoa::SimulatedDisk::is_at_work && --allocations_left == 0 ? nullptr : std::malloc(size);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
[[gnu::noinline]] void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept { return std::malloc(size); }
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, size_t /*size*/) noexcept { std::free(memory); }

namespace stoa {
namespace {

using ::testing::AnyOf;
using Step = SimulatedDisk::Step;

/// A statement that succeeds, and what there is before and after it.
struct Case {
  std::string statement;
  SimulatedDisk::State disk;
  std::string before;
  std::string after;
};

std::vector<Case> cases_of(uint64_t seed) {
  spdlog::set_level(spdlog::level::off);
  std::mt19937_64 random(seed);
  SimulatedDisk disk;
  SimulatedServer server(disk);
  std::vector<Case> cases;
  for (const std::string& statement : random_statements(random)) {
    Case next{statement, disk.state(), server.contents()};
    try {
      server.run(statement);
    } catch (const Error&) {
      continue;
    }
    next.after = server.contents();
    cases.push_back(std::move(next));
  }
  return cases;
}

bool succeeds(SimulatedServer& server, const std::string& statement) {
  try {
    server.run(statement);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

/// Has `run` make the statement meet a fault, and checks what is left, also after a power cut.
void check_outcome(const Case& one, const std::function<bool(SimulatedServer&, SimulatedDisk&)>& run) {
  std::mt19937_64 random(one.statement.size());
  SimulatedDisk disk(one.disk);
  SimulatedServer server(disk);
  const bool is_acknowledged = run(server, disk);
  const std::string shown = server.contents();
  EXPECT_THAT(shown, AnyOf(one.after, is_acknowledged ? one.after : one.before));

  SimulatedDisk after_cut(disk.state().after_power_cut(random, 0.5));
  SimulatedServer restarted(after_cut);
  EXPECT_THAT(restarted.contents(), AnyOf(one.after, shown));
  EXPECT_EQ(restarted.run("CHECK ALL TABLES SETTINGS check_query_single_value_result = 1"), "1\n");
  EXPECT_TRUE(succeeds(restarted, "CREATE DATABASE later"));
}

/// Returns whether the statement has so many steps.
bool fail_step(const Case& one, uint64_t failing, bool for_good) {
  SCOPED_TRACE(fmt::format("Step {} of {}", failing, one.statement));
  std::atomic<uint64_t> steps = 0;
  check_outcome(one, [&](SimulatedServer& server, SimulatedDisk& disk) {
    disk.set_hook([&](Step, const std::string& path, const SimulatedDisk::State&) {
      if (++steps < failing || (steps > failing && !for_good)) return true;
      throw Error(ErrorCode::system_error, "{}: Input/output error", path);
    });
    const ScopeExit repair([&] { disk.set_hook({}); });
    return succeeds(server, one.statement);
  });
  return steps >= failing;
}

TEST(Faults, AStepOfIoFailsOnceOrForGood) {
  for (uint64_t seed = 1; seed <= test_scale(); ++seed) {
    for (const Case& one : cases_of(seed)) {
      for (uint64_t step = 1; fail_step(one, step, (step + seed) % 2 == 0); ++step) ASSERT_FALSE(HasFailure());
    }
  }
}

TEST(Faults, AnAllocationFails) {
  constexpr uint64_t plenty = UINT64_MAX;
  for (uint64_t seed = 1; seed <= test_scale(); ++seed) {
    std::mt19937_64 random(seed);
    for (const Case& one : cases_of(seed)) {
      const auto run_with = [&](uint64_t allocations) {
        SCOPED_TRACE(fmt::format("Allocation {} of {}", allocations, one.statement));
        uint64_t made = 0;
        check_outcome(one, [&](SimulatedServer& server, SimulatedDisk&) {
          allocations_left = allocations;
          const ScopeExit stop([&] { made = allocations - std::exchange(allocations_left, 0); });
          return succeeds(server, one.statement);
        });
        return made;
      };
      const uint64_t all = run_with(plenty);
      // The commit is among the last.
      for (const uint64_t last : {all, all, all / 4, std::min<uint64_t>(all, 100), std::min<uint64_t>(all, 30)}) {
        run_with(all - (random() % last));
        ASSERT_FALSE(HasFailure());
      }
    }
  }
}

TEST(Faults, AQueryThatCannotSpillFailsAlone) {
  SimulatedDisk disk;
  SimulatedServer server(disk);
  std::mt19937_64 random(test_scale());
  for (const char* inner : {"SELECT number * 7919 % 700001 AS k, count() AS c FROM numbers(1000000) GROUP BY k",
                            "SELECT DISTINCT number * 7919 % 700001 FROM numbers(1000000)",
                            "SELECT number FROM numbers(1500000) ORDER BY number % 1000, number LIMIT 1400000, 10",
                            "SELECT * FROM numbers(1000000) AS a JOIN (SELECT number * 99 AS number FROM "
                            "numbers(1000000)) AS b USING number"}) {
    const std::string query = fmt::format("SELECT sum(cityHash64(*)) FROM ({})", inner);
    const std::string spilling = query + " SETTINGS max_memory_usage = 20000000";
    uint64_t steps = 0;
    uint64_t failing = 0;
    disk.set_hook([&](Step, const std::string&, const SimulatedDisk::State&) {
      if (++steps == failing) throw Error(ErrorCode::not_enough_space, "No space left on device");
      return true;
    });
    const ScopeExit repair([&] { disk.set_hook({}); });
    EXPECT_EQ(server.run(spilling), server.run(query));
    const uint64_t all = steps;
    ASSERT_GT(all, 1) << inner;
    // How much is spilled depends on timing.
    for (uint64_t round = 0; round < 2 * test_scale(); ++round) {
      steps = 0;
      failing = round == 0 ? 1 : 1 + (random() % all);
      const bool has_answered = succeeds(server, spilling);
      EXPECT_EQ(has_answered, steps < failing) << inner;
    }
  }
}

TEST(Faults, OnAFullDiskWritesFailAndDropMakesRoom) {
  const auto insert = [](std::string_view table, int rows) {
    return fmt::format("INSERT INTO {} SELECT cityHash64(number) FROM numbers({})", table, rows);
  };
  SimulatedDisk disk;
  std::optional<SimulatedServer> server(disk);
  for (const char* table : {"kept", "old"})
    server->run(fmt::format("CREATE TABLE {} (n UInt64) ORDER BY tuple()", table));
  server->run(insert("old", 1'000'000));

  disk.set_free_bytes(0);
  EXPECT_THAT([&] { server->run(insert("kept", 100'000)); }, throws_error(ErrorCode::not_enough_space));
  // Small inserts go on until the commit log has used the space that it had set aside.
  int rows = 0;
  while (succeeds(*server, insert("kept", 10'000))) rows += 10'000;
  EXPECT_THAT([&] { server->run(insert("kept", 10'000)); }, throws_error(ErrorCode::not_enough_space));
  EXPECT_THAT([&] { server->run("OPTIMIZE TABLE old FINAL"); }, throws_error(ErrorCode::not_enough_space));

  server.emplace(disk);
  EXPECT_EQ(server->run("SELECT count() FROM kept"), fmt::format("{}\n", rows));
  server->run("DROP TABLE old");
  server->run(insert("kept", 100'000));
  server->run(insert("kept", 10'000));
  server.emplace(disk);
  EXPECT_EQ(server->run("SELECT count() FROM kept"), fmt::format("{}\n", rows + 110'000));
}

}  // namespace
}  // namespace stoa
