#include "stoa/storage/store.h"

#include <filesystem>
#include <fstream>
#include <thread>

#include "base/temporary_folder.h"
#include "base/throws_error.h"
#include "storage/faulty_file_system.h"
#include "storage/part_folder.h"

namespace stoa {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr size_t to_file = 0;
constexpr size_t to_memory = 1000;
constexpr TableId table = 1;

EntryPtr entry_of(std::string_view bytes) {
  auto entry = std::make_shared<CatalogEntry>();
  entry->bytes = bytes;
  entry->table = std::stoull(entry->bytes);
  return entry;
}

/// The store never looks into a part, so any text stands for one.
class StoreTest : public testing::Test {
 protected:
  StoreTest() {
    open();
    store->commit({.entries = {{{"d", "t"}, entry_of("1")}}});
  }

  void open() {
    store.reset();
    store.emplace(StoreOptions{folder.path(), &files, entry_of, checkpoint_bytes});
  }

  WrittenPart write(std::string_view text, size_t memory_limit) {
    return store->write(Effort::light, memory_limit, [&](ByteSink& out) {
      out.write(text);
      return PartSize{.rows = 1, .bytes = text.size()};
    });
  }

  NewPart part(std::string_view text, size_t memory_limit, const std::string& partition = "p") {
    return {table, {partition, partition}, write(text, memory_limit)};
  }

  void insert(std::string_view text, size_t memory_limit) { store->commit({.inserted = {part(text, memory_limit)}}); }
  std::vector<StoredPartPtr> parts() { return store->snapshot()->tables.find(table)->all(); }
  std::vector<std::string> part_files() { return files.list(folder / "parts"); }

  std::vector<std::string> content() {
    std::vector<std::string> texts;
    for (const StoredPartPtr& stored : parts()) {
      const PartBytes loaded = stored->data->load();
      texts.push_back(stored->part->name() + '=' + std::string(loaded.bytes.begin(), loaded.bytes.end()));
    }
    return texts;
  }

  TemporaryFolder folder;
  FaultyFileSystem files;
  uint64_t checkpoint_bytes = 1 << 20;
  std::optional<Store> store;
};

TEST_F(StoreTest, RecoversPartsFromFilesAndFromTheLog) {
  store->commit({.inserted = {part("a", to_memory), part("b", to_file, "q")}});
  open();
  insert("c", to_file);
  EXPECT_THAT(content(), ElementsAre("p_1_1_0=a", "p_3_3_0=c", "q_2_2_0=b"));
  EXPECT_EQ(part_files().size(), 2);
}

TEST_F(StoreTest, ALoggedMergeCoversThoseThatWereNotLogged) {
  insert("a", to_memory);
  insert("b", to_memory);
  ASSERT_TRUE(store->try_replace(table, parts(), write("ab", to_memory)));
  EXPECT_THAT(content(), ElementsAre("p_1_2_1=ab"));
  open();
  EXPECT_THAT(content(), ElementsAre("p_1_1_0=a", "p_2_2_0=b"));

  ASSERT_TRUE(store->try_replace(table, parts(), write("ab", to_memory)));
  insert("c", to_memory);
  ASSERT_TRUE(store->try_replace(table, parts(), write("abc", to_file)));
  open();
  EXPECT_THAT(content(), ElementsAre("p_1_3_2=abc"));
}

TEST_F(StoreTest, AMergeDoesNotBringDroppedRowsBack) {
  insert("a", to_file);
  {
    const std::vector<StoredPartPtr> inputs = parts();
    store->commit({.dropped = {{table, "p"}}});
    EXPECT_FALSE(store->try_replace(table, inputs, write("a", to_file)));
  }
  EXPECT_THAT(content(), IsEmpty());
  EXPECT_THAT(part_files(), IsEmpty());
}

TEST_F(StoreTest, FilesLastAsLongAsTheirSnapshots) {
  insert("a", to_file);
  SnapshotPtr reader = store->snapshot();
  store->commit({.entries = {{{"d", "t"}, nullptr}}});
  EXPECT_EQ(part_files().size(), 1);
  reader.reset();
  EXPECT_THAT(part_files(), IsEmpty());
  EXPECT_THAT([&] { insert("b", to_file); }, throws_error(ErrorCode::unknown_table));
  EXPECT_THAT(part_files(), IsEmpty());
}

TEST_F(StoreTest, ARenameKeepsTheParts) {
  insert("a", to_file);
  store->commit({.entries = {{{"d", "t"}, nullptr}, {{"d", "u"}, entry_of("1")}}});
  open();
  EXPECT_THAT(content(), ElementsAre("p_1_1_0=a"));
}

TEST_F(StoreTest, OpeningRemovesOnlyItsOwnUnusedFiles) {
  insert("a", to_file);
  for (const char* name : {"0000000009.part", "9.part", "notes"}) std::ofstream(folder / "parts/" + name) << "x";
  open();
  EXPECT_THAT(part_files(), ElementsAre("0000000001.part", "9.part", "notes"));

  store.reset();
  std::filesystem::remove_all(folder / "log");
  EXPECT_THAT([&] { open(); }, throws_error(ErrorCode::corrupted_data));
  EXPECT_EQ(part_files().size(), 3);
}

TEST_F(StoreTest, CheckpointsKeepEverythingAndReuseNoNumber) {
  checkpoint_bytes = 1;
  open();
  store->commit(
      {.entries = {{{"d", "gone"}, entry_of("7")}}, .inserted = {part("a", to_memory), part("b", to_file, "q")}});
  store->commit({.entries = {{{"d", "gone"}, nullptr}}, .dropped = {{table, "q"}}});
  for (int i = 0; i < 100; ++i) store->commit({.entries = {{{"d", "t"}, entry_of("1")}}});
  open();
  insert("c", to_memory);
  EXPECT_THAT(content(), ElementsAre("p_1_1_0=a", "p_3_3_0=c"));
  EXPECT_EQ(store->new_table_id(), 8);
  EXPECT_THAT(files.list(folder / "log"), ElementsAre(testing::StartsWith("checkpoint-"), testing::StartsWith("log-")));
}

TEST_F(StoreTest, ReadersSeeACommitOnlyOnceItIsDurable) {
  size_t syncs = 0;
  files.before = [&](std::string_view operation) {
    if (operation != "sync") return;
    ++syncs;
    EXPECT_THAT(content(), IsEmpty());
  };
  insert("a", to_file);
  EXPECT_EQ(syncs, 2);
  EXPECT_THAT(content(), ElementsAre("p_1_1_0=a"));
}

TEST_F(StoreTest, AFailureAtAnyStepLeavesAllOfACommitOrNothing) {
  for (int failing_step = 0;; ++failing_step) {
    int step = 0;
    files.before = [&](std::string_view) {
      if (step++ >= failing_step) throw Error(ErrorCode::system_error, "The disk is gone");
    };
    bool acknowledged = true;
    try {
      store->commit({.inserted = {part("a", to_file), part("b", to_memory, "q"), part("c", to_file, "r")}});
    } catch (const Error&) {
      acknowledged = false;
    }
    store.reset();
    files.before = [](std::string_view) {};
    open();
    const size_t found = content().size();
    EXPECT_TRUE(found == 3 || (found == 0 && !acknowledged));
    EXPECT_EQ(part_files().size(), found == 0 ? 0 : 2);
    if (acknowledged) break;
    store->commit({.truncated = {table}});
  }
}

TEST_F(StoreTest, ConcurrentCommitsAreAllKept) {
  checkpoint_bytes = 1000;
  open();
  {
    std::vector<std::jthread> writers;
    for (int i = 0; i < 4; ++i) {
      writers.emplace_back([&] {
        for (int j = 0; j < 100; ++j) insert("a", j % 10 == 0 ? to_file : to_memory);
      });
    }
  }
  const std::vector<std::string> before = content();
  EXPECT_EQ(before.size(), 400);
  open();
  EXPECT_EQ(content(), before);
}

}  // namespace
}  // namespace stoa
