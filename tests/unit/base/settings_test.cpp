#include "stoa/base/settings.h"

#include <gmock/gmock.h>

#include "stoa/base/error.h"

namespace stoa {
namespace {

auto throws(ErrorCode code) { return testing::Throws<Error>(testing::Property(&Error::code, code)); }

TEST(Settings, ParsesEachType) {
  Settings settings;
  settings.set("max_memory_usage", "2Gi");
  settings.set("max_rows_to_read", "1e9");
  settings.set("max_execution_time", "0.5");
  settings.set("use_primary_key", "False");
  settings.set("format_csv_delimiter", ";");
  EXPECT_EQ(settings.max_memory_usage, uint64_t{2} << 30);
  EXPECT_EQ(settings.max_rows_to_read, 1'000'000'000U);
  EXPECT_EQ(settings.max_execution_time, 0.5);
  EXPECT_FALSE(settings.use_primary_key);
  EXPECT_EQ(settings.format_csv_delimiter, ';');
}

TEST(Settings, RefusesBadValues) {
  Settings settings;
  for (const char* text : {"", "-1", "1.5", "many", "nan", "1i", "99999999999999999999"}) {
    EXPECT_THROW(settings.set("max_threads", text), Error) << text;
  }
  EXPECT_THROW(settings.set("max_insert_block_size", "0"), Error);
  EXPECT_THROW(settings.set("date_time_input_format", "guess"), Error);
}

TEST(Settings, SuggestsTheNearName) {
  EXPECT_THAT([] { Settings().set("max_thread", "1"); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("max_threads")));
}

TEST(Settings, TakesAFixedSettingAtItsDefaultOnly) {
  Settings settings;
  settings.set("dialect", "clickhouse");
  EXPECT_THAT([&] { settings.set("dialect", "kusto"); }, throws(ErrorCode::not_implemented));
}

TEST(Settings, RemembersAnInertSettingUntilReset) {
  Settings settings;
  settings.set("compile_expressions", "0");
  EXPECT_EQ(settings.describe("compile_expressions").value, "0");
  EXPECT_TRUE(settings.describe("compile_expressions").changed);
  settings.reset("compile_expressions");
  EXPECT_FALSE(settings.describe("compile_expressions").changed);
}

TEST(Settings, TakesEveryDefaultBack) {
  Settings settings;
  for (const SettingDescription& row : settings.describe_all()) {
    EXPECT_NO_THROW(settings.set(row.name, row.default_value));
  }
}

TEST(Settings, ChecksABatchAgainstTheEarlierReadonly) {
  Settings settings;
  settings.apply({{{"readonly", "1"}, {"max_threads", "3"}}});
  EXPECT_EQ(settings.max_threads, 3U);
  EXPECT_THAT([&] { settings.apply({{{"max_threads", "4"}}}); }, throws(ErrorCode::readonly));
  settings.readonly = 2;
  EXPECT_THAT([&] { settings.apply({{{"max_threads", "4"}, {"readonly", "0"}}}); }, throws(ErrorCode::readonly));
  EXPECT_EQ(settings.max_threads, 3U);
}

}  // namespace
}  // namespace stoa
