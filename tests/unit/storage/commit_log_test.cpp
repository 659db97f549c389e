#include "stoa/storage/commit_log.h"

#include <map>
#include <thread>

#include "base/temporary_folder.h"
#include "base/throws_error.h"
#include "storage/faulty_file_system.h"

namespace stoa {
namespace {

using Records = std::vector<std::string>;
using testing::ElementsAre;

constexpr size_t header_bytes = 40;
constexpr size_t short_batch_bytes = 32;  // A batch with one record of up to 7 bytes.
const std::string segment_1 = "log-0000000001";
const std::string segment_2 = "log-0000000002";
const std::string checkpoint_2 = "checkpoint-0000000002";

class CommitLogTest : public testing::Test {
 protected:
  Records reopen() {
    Records records;
    log.reset();
    log.emplace(files, folder.path(), [&](std::string_view record) { records.emplace_back(record); });
    return records;
  }

  void commit(std::string_view record) { log->wait(log->enqueue(record)); }

  void checkpoint(const Records& records) {
    auto writer = log->prepare_checkpoint();
    writer.cut();
    for (const std::string& record : records) writer.add(record);
    writer.finish();
  }

  std::string read(const std::string& name, size_t size = std::string::npos) {
    return std::string(files.map_file(folder / name)->view().substr(0, size));
  }

  void write(const std::string& name, std::string_view bytes) {
    files.remove(folder / name);
    files.create_file(folder / name)->append(bytes);
  }

  std::map<std::string, std::string> all_files() {
    std::map<std::string, std::string> contents;
    for (const std::string& name : files.list(folder.path())) contents[name] = read(name);
    return contents;
  }

  void expect_refused_untouched(ErrorCode code, const std::string& text) {
    const auto contents = all_files();
    EXPECT_THAT([&] { reopen(); }, throws_error(code, text));
    EXPECT_TRUE(all_files() == contents);
  }

  void fail_always(const std::string& operation, ErrorCode code) {
    files.before = [=](std::string_view current) {
      if (current == operation) throw Error(code, "Injected fault");
    };
  }

  void heal() {
    files.before = [](std::string_view) {};
  }

  void SetUp() override { reopen(); }

  TemporaryFolder folder;
  FaultyFileSystem files;
  std::optional<CommitLog> log;
};

TEST_F(CommitLogTest, ReplaysRecordsOfAnySizeInOrder) {
  const Records records = {"a", "", std::string(3 << 20, 'x'), std::string(100, '\0'), "z"};
  for (const std::string& record : records) commit(record);
  const uint64_t bytes = log->bytes_since_checkpoint();
  EXPECT_TRUE(reopen() == records);
  EXPECT_EQ(log->bytes_since_checkpoint(), bytes);
  checkpoint(records);
  EXPECT_TRUE(reopen() == records);
}

TEST_F(CommitLogTest, QueuedRecordsShareOneSync) {
  int syncs = 0;
  files.before = [&](std::string_view operation) { syncs += operation == "sync" ? 1 : 0; };
  const auto first = log->enqueue("a");
  const auto second = log->enqueue("b");
  log->wait(first);
  log->wait(second);
  EXPECT_EQ(syncs, 1);
}

TEST_F(CommitLogTest, DropsALastBatchCutAtAnyByte) {
  commit("first");
  commit("7 bytes");
  const std::string whole = read(segment_1, header_bytes + (2 * short_batch_bytes));
  for (size_t size = header_bytes + short_batch_bytes; size < whole.size(); ++size) {
    for (const size_t zeros : {0, 100}) {
      write(segment_1, whole.substr(0, size) + std::string(zeros, '\0'));
      ASSERT_THAT(reopen(), ElementsAre("first"));
      commit("next");
      ASSERT_THAT(reopen(), ElementsAre("first", "next"));
    }
  }
}

TEST_F(CommitLogTest, ErasesATornBatchAndIsNotFooledByBatchesInsideIt) {
  commit("first");
  const size_t end = header_bytes + short_batch_bytes;
  // The record's length takes one byte, so the copy of a real batch is aligned as batches are.
  commit("padding" + read(segment_1, end).substr(header_bytes));
  files.open_file(folder / segment_1)->write_at(end, std::string(24, '\0'));
  EXPECT_THAT(reopen(), ElementsAre("first"));
  EXPECT_EQ(read(segment_1).find_first_not_of('\0', end), std::string::npos);
}

TEST_F(CommitLogTest, ReportsAnyFlippedBitBeforeTheLastBatch) {
  commit("old");
  checkpoint({"7 bytes"});
  commit("7 bytes");
  commit("last");
  write(segment_2, read(segment_2, 200));
  for (const std::string& name : {checkpoint_2, segment_2}) {
    const std::string good = read(name);
    const size_t checked_bytes = name == segment_2 ? header_bytes + short_batch_bytes : good.size();
    for (size_t bit = 0; bit < 8 * checked_bytes; ++bit) {
      std::string bad = good;
      bad[bit / 8] = static_cast<char>(bad[bit / 8] ^ (1 << (bit % 8)));
      write(name, bad);
      const bool raises_version = bit > 64 && bit < 96;
      expect_refused_untouched(raises_version ? ErrorCode::unknown_format_version : ErrorCode::corrupted_data, name);
    }
    write(name, good);
  }
  EXPECT_THAT(reopen(), ElementsAre("7 bytes", "7 bytes", "last"));
}

TEST_F(CommitLogTest, ReportsMissingAndShortenedSegments) {
  commit("a");
  log->prepare_checkpoint().cut();
  commit("b");
  for (const std::string& name : {segment_1, segment_2}) {
    const std::string good = read(name);
    files.remove(folder / name);
    expect_refused_untouched(ErrorCode::corrupted_data, name + " is missing");
    write(name, good);
  }
  EXPECT_THAT(reopen(), ElementsAre("a", "b"));
  write(segment_1, read(segment_1, header_bytes));
  expect_refused_untouched(ErrorCode::corrupted_data, segment_1 + " is damaged at offset 40");
}

TEST_F(CommitLogTest, CheckpointReplacesOnlyWhatCameBeforeItsCut) {
  {
    auto writer = log->prepare_checkpoint();
    const auto ticket = log->enqueue("before");
    writer.cut();
    log->wait(ticket);
    commit("after");
    writer.add("state");
    writer.finish();
  }
  EXPECT_EQ(log->bytes_since_checkpoint(), 5);
  EXPECT_THAT(files.list(folder.path()), ElementsAre(checkpoint_2, segment_2));
  EXPECT_THAT(reopen(), ElementsAre("state", "after"));
}

TEST_F(CommitLogTest, FailedSyncPoisonsTheLog) {
  const auto durable = log->enqueue("a");
  log->wait(durable);
  fail_always("sync", ErrorCode::cannot_fsync);
  const auto lost = log->enqueue("b");
  EXPECT_THAT([&] { log->wait(lost); }, throws_error(ErrorCode::cannot_fsync));
  heal();
  EXPECT_THAT([&] { log->wait(lost); }, throws_error(ErrorCode::cannot_fsync));
  EXPECT_THAT([&] { commit("c"); }, throws_error(ErrorCode::cannot_fsync));
  EXPECT_THAT([&] { checkpoint({}); }, throws_error(ErrorCode::cannot_fsync));
  EXPECT_NO_THROW(log->wait(durable));
}

TEST_F(CommitLogTest, FullDiskLeavesTheReserveToRecordsThatFreeSpace) {
  fail_always("allocate", ErrorCode::not_enough_space);
  const std::string record(CommitLog::reserve_bytes * 3 / 4, 'x');
  commit(record);
  EXPECT_THAT([&] { commit(record); }, throws_error(ErrorCode::not_enough_space));
  log->wait(log->enqueue(record, CommitLog::Space::frees));
  EXPECT_EQ(reopen().size(), 2);
  log->wait(log->enqueue("drop", CommitLog::Space::frees));
  heal();
  commit("resumed");
  EXPECT_EQ(reopen().size(), 4);
}

TEST_F(CommitLogTest, ConcurrentCommitsAndCheckpointsKeepTheOrder) {
  std::mutex mutex;
  Records state;
  const auto commit_many = [&] {
    for (int i = 0; i < 300; ++i) {
      std::unique_lock lock(mutex);
      const auto ticket = log->enqueue(state.emplace_back(std::to_string(state.size())));
      lock.unlock();
      log->wait(ticket);
    }
  };
  files.before = [](std::string_view) { std::this_thread::yield(); };
  std::vector<std::jthread> threads(6);
  for (std::jthread& thread : threads) thread = std::jthread(commit_many);
  for (int i = 0; i < 5; ++i) {
    auto writer = log->prepare_checkpoint();
    std::unique_lock lock(mutex);
    writer.cut();
    const Records snapshot(state.begin(), state.end());
    lock.unlock();
    for (const std::string& record : snapshot) writer.add(record);
    writer.finish();
  }
  threads.clear();
  EXPECT_EQ(reopen(), state);
}

class CommitLogFaultTest : public CommitLogTest, public testing::WithParamInterface<bool> {
 protected:
  /// Runs commits, checkpoints and restarts, going on after each error, and returns the records acknowledged.
  Records run_steps() {
    Records acknowledged;
    Records state;
    for (const char step : std::string_view("RabCcRdCCeRf")) {
      try {
        if (step == 'R') state = reopen();
        if (step == 'C' && log) checkpoint(state);
        if (step < 'a' || !log) continue;
        const std::string record(1, step);
        const auto ticket = log->enqueue(record);
        state.push_back(record);
        log->wait(ticket);
        acknowledged.push_back(record);
      } catch (const Error& error) {
        EXPECT_THAT(error.what(), testing::HasSubstr("Injected fault"));
      }
    }
    return acknowledged;
  }
};

TEST_P(CommitLogFaultTest, KeepsEveryAcknowledgedRecordWhicheverCallFails) {
  const bool for_good = GetParam();
  int calls = 0;
  for (int failing = 0; failing <= calls; ++failing) {
    for (const std::string& name : files.list(folder.path())) files.remove(folder / name);
    calls = 0;
    files.before = [&](std::string_view) {
      const int call = calls++;
      if (call == failing || (for_good && call > failing)) throw Error(ErrorCode::system_error, "Injected fault");
    };
    const Records acknowledged = run_steps();
    heal();
    const Records replayed = reopen();
    EXPECT_EQ(std::ranges::adjacent_find(replayed, std::greater_equal()), replayed.end()) << failing;
    EXPECT_TRUE(std::ranges::includes(replayed, acknowledged)) << failing;
  }
  EXPECT_GT(calls, 50);
}

INSTANTIATE_TEST_SUITE_P(OnceAndForGood, CommitLogFaultTest, testing::Bool());

}  // namespace
}  // namespace stoa
