// The power is cut before every step of I/O, also of the recovery from a cut. Each time, every acknowledged statement
// must be there whole, and the one that was running whole or not at all.

#include <gmock/gmock.h>
#include <spdlog/spdlog.h>

#include <atomic>
#include <future>

#include "engine/simulated_server.h"

namespace stoa {
namespace {

using Step = SimulatedDisk::Step;
using SyncFilter = std::function<bool(Step, const std::string& path)>;

struct Moment {
  SimulatedDisk::State disk;
  size_t statements = 0;  ///< That had been acknowledged, and likewise the next.
  size_t side_rows = 0;
};

/// A run of random statements, beside which a second client inserts single rows.
struct History {
  History(uint64_t seed, const SyncFilter& is_dropped) : random(seed), statements(random_statements(random)) {
    SimulatedDisk disk;
    std::atomic<size_t> done = 0;
    std::atomic<size_t> side_rows = 0;
    disk.set_hook([&](Step step, const std::string& path, const SimulatedDisk::State& state) {
      if (step != Step::map) moments.push_back({state, done, side_rows});
      return !is_dropped(step, path);
    });
    SimulatedServer server(disk);
    server.run("CREATE DATABASE side");
    server.run("CREATE TABLE side.rows (n UInt64) ORDER BY n");
    contents.push_back(server.contents());
    for (const std::string& statement : statements) {
      auto side = std::async(std::launch::async, [&] {
        server.run(fmt::format("INSERT INTO side.rows VALUES ({})", side_rows.load()));
        ++side_rows;
      });
      try {
        server.run(statement);
      } catch (const Error& error) {
        EXPECT_NE(error.code(), ErrorCode::logical_error) << statement << ": " << error.what();
      }
      ++done;
      side.get();
      contents.push_back(server.contents());
    }
  }

  /// Throws unless `server` has what may be left of `moment`. Returns what it has.
  std::string check(SimulatedServer& server, const Moment& moment) const {
    const size_t done = moment.statements;
    const std::string found = server.contents();
    if (found != contents[done] && found != contents[std::min(done + 1, statements.size())]) {
      throw std::runtime_error(fmt::format("Found:\n{}in place of:\n{}", found, contents[done]));
    }
    if (server.run("CHECK ALL TABLES SETTINGS check_query_single_value_result = 1") != "1\n") {
      throw std::runtime_error("A part is damaged");
    }
    if (moment.side_rows == 0) return found;
    const std::string rows =
        server.run("SELECT if(arraySort(groupArray(n)) = range(count()), count(), 0) FROM side.rows");
    if (std::stoull(rows) - moment.side_rows > 1) {
      throw std::runtime_error(fmt::format("Of {} single rows there are {}", moment.side_rows, rows));
    }
    return found + rows;
  }

  void check_backup(SimulatedServer& server, const Moment& moment) const {
    const auto backup =
        std::ranges::find_if(statements, [](const std::string& sql) { return sql.starts_with("BACKUP"); });
    const auto place = static_cast<size_t>(backup - statements.begin());
    if (moment.statements != place && moment.statements != place + 1) return;
    try {
      server.run("RESTORE TABLE t AS side.t FROM File('/backups/first')");
    } catch (const Error& error) {
      if (error.code() != ErrorCode::backup_not_found || moment.statements > place) throw;
    }
  }

  std::mt19937_64 random;
  std::vector<std::string> statements;
  std::vector<std::string> contents;  ///< After each number of statements.
  std::vector<Moment> moments;
};

struct Outcome {
  size_t cuts = 0;
  std::string failure;
};

class Cutter {
 public:
  Cutter(History& history, Outcome& outcome) : history_(history), outcome_(outcome) {}

  void cut(const Moment& moment) {
    constexpr std::array chances{0.0, 0.5, 0.98, 1.0};
    const auto after_cut = [&](const SimulatedDisk::State& state) {
      ++outcome_.cuts;
      return state.after_power_cut(history_.random, chances[history_.random() % chances.size()]);
    };
    // Now and then only the process dies, and the power fails later.
    const bool is_kill = history_.random() % 4 == 0;
    SimulatedDisk disk(is_kill ? moment.disk : after_cut(moment.disk));
    std::vector<SimulatedDisk::State> in_recovery;
    disk.set_hook([&](Step step, const std::string&, const SimulatedDisk::State& state) {
      if (step != Step::map) in_recovery.push_back(state);
      return true;
    });
    SimulatedServer server(disk);
    disk.set_hook({});
    const std::string found = history_.check(server, moment);
    if (is_kill && recover(after_cut(disk.state()), moment) != found) {
      throw std::runtime_error("What a restart showed did not survive a power cut");
    }
    history_.check_backup(server, moment);
    if (history_.random() % 16 == 0) {
      for (const SimulatedDisk::State& state : in_recovery) recover(after_cut(state), moment);
    }
  }

 private:
  std::string recover(SimulatedDisk::State state, const Moment& moment) {
    SimulatedDisk disk(std::move(state));
    SimulatedServer server(disk);
    return history_.check(server, moment);
  }

  History& history_;
  Outcome& outcome_;
};

Outcome cut_everywhere(uint64_t seeds, const SyncFilter& is_dropped) {
  spdlog::set_level(spdlog::level::off);
  Outcome outcome;
  for (uint64_t seed = 1; seed <= seeds; ++seed) {
    History history(seed, is_dropped);
    for (const Moment& moment : history.moments) {
      try {
        Cutter(history, outcome).cut(moment);
      } catch (const std::exception& error) {
        const size_t running = std::min(moment.statements, history.statements.size() - 1);
        outcome.failure = fmt::format("Seed {}, in {}: {}", seed, history.statements[running], error.what());
        return outcome;
      }
    }
  }
  return outcome;
}

TEST(PowerCut, KeepsEveryAcknowledgedStatementAndNoPartOfAnother) {
  const Outcome outcome = cut_everywhere(test_scale(), [](Step, const std::string&) { return false; });
  EXPECT_EQ(outcome.failure, "");
  EXPECT_GT(outcome.cuts, 300 * test_scale());
  fmt::print("{} power cuts\n", outcome.cuts);
}

TEST(PowerCut, FindsEachKindOfSyncThatIsLeftOut) {
  for (const auto& [kind, place] : {std::pair{Step::sync, "/data/parts"},
                                    {Step::sync_folder, "/data/parts"},
                                    {Step::sync, "/data/log/log"},
                                    {Step::sync, "/data/log/checkpoint"},
                                    {Step::sync_folder, "/data/log"},
                                    {Step::sync, "/backups"},
                                    {Step::sync_folder, "/backups"}}) {
    const auto is_dropped = [&](Step step, const std::string& path) { return step == kind && path.starts_with(place); };
    EXPECT_NE(cut_everywhere(3, is_dropped).failure, "") << place;
  }
}

}  // namespace
}  // namespace stoa
