#include "engine/query_log.h"

#include <gtest/gtest.h>

#include <random>

#include "base/temporary_folder.h"

namespace stoa {
namespace {

using namespace std::chrono_literals;

/// Its text is random, so that it takes about `bytes` on the disk too.
LoggedStatementPtr statement_of(size_t bytes) {
  static std::minstd_rand random(1);  // NOLINT(cert-msc*)
  auto statement = std::make_unique<LoggedStatement>();
  for (size_t i = 0; i < bytes; ++i) statement->text += static_cast<char>('a' + (random() % 26));
  Settings settings;
  settings.set("log_queries_min_type", "QUERY_FINISH");
  EXPECT_TRUE(statement->finish(settings, QueryControl()));
  return statement;
}

PartSize size_of(QueryLog& log) {
  PartSize total;
  for (const PartPtr& part : log.read().parts) {
    total.rows += part->size().rows;
    total.bytes += part->size().bytes;
  }
  return total;
}

TEST(QueryLog, LosesItsOldestRowsAtItsSize) {
  constexpr uint64_t limit = 1 << 20;
  const TemporaryFolder folder;
  QueryLog log({.data_folder = folder.path(), .query_log = {.bytes = limit}});
  for (int i = 0; i < 100; ++i) {
    log.add(statement_of(30'000));
    log.flush();
    ASSERT_LE(size_of(log).bytes, limit);
  }
  EXPECT_GT(size_of(log).bytes, limit / 2);
  EXPECT_EQ(log.read().parts.back()->last_number(), 100);
}

TEST(QueryLog, LosesRowsAtTheirAgeWhenItIsWrittenOrOpened) {
  const TemporaryFolder folder;
  const EngineOptions options{.data_folder = folder.path(), .query_log = {.age = 1s}};
  {
    QueryLog log(options);
    for (int round = 0; round < 2; ++round) {
      log.add(statement_of(10));
      log.flush();
      EXPECT_EQ(size_of(log).rows, 1);
      std::this_thread::sleep_for(1100ms);
    }
  }
  QueryLog log(options);
  EXPECT_EQ(size_of(log).rows, 0);
}

}  // namespace
}  // namespace stoa
