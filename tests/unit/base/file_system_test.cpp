#include "stoa/base/file_system.h"

#include "base/temporary_folder.h"
#include "base/throws_error.h"

namespace stoa {
namespace {

class PosixFiles : public testing::Test {
 protected:
  TemporaryFolder folder;
  FileSystem& files = posix_file_system();
  std::string path = folder / "file";
};

TEST_F(PosixFiles, WritesAndAllocates) {
  files.create_file(path)->append("abc");
  const auto file = files.open_file(path);
  file->append("def");
  file->write_at(1, "X");
  file->allocate(8);
  file->sync();
  EXPECT_EQ(files.read_file(path), std::string("aXcdef\0\0", 8));
  const std::string large(5 << 20, 'z');
  file->append(large);
  EXPECT_TRUE(files.read_file(path) == "aXcdef" + large);
}

TEST_F(PosixFiles, MappingIsPaddedAndOutlivesRemoval) {
  for (const size_t size : {0, 1, 4090, 4096}) {
    files.create_file(path)->append(std::string(size, 'x'));
    const auto mapped = files.map_file(path);
    files.remove(path);
    EXPECT_EQ(mapped->view(), std::string(size, 'x'));
    EXPECT_EQ(std::string(mapped->bytes().data() + size, MappedFile::padding), std::string(MappedFile::padding, '\0'));
  }
}

TEST_F(PosixFiles, ManagesFolders) {
  files.make_folder(folder / "b/c/");
  files.create_file(path)->sync();
  files.rename(path, folder / "a");
  files.sync_folder(folder.path());
  EXPECT_THAT(files.list(folder.path()), testing::ElementsAre("a", "b"));
  EXPECT_TRUE(files.exists(folder / "b/c"));
  EXPECT_FALSE(files.exists(path));
  EXPECT_GT(files.free_bytes(folder.path()), 0);
}

TEST_F(PosixFiles, FolderHasOneLockAtATime) {
  auto lock = files.lock_folder(folder.path());
  EXPECT_THAT([&] { lock = files.lock_folder(folder.path()); }, throws_error(ErrorCode::cannot_open_file, "in use"));
  lock.reset();
  EXPECT_NE(files.lock_folder(folder.path()), nullptr);
}

TEST_F(PosixFiles, ErrorsNameThePathAndTheCause) {
  EXPECT_THAT([&] { return files.read_file(path); }, throws_error(ErrorCode::file_doesnt_exist, path + ": No such"));
  EXPECT_THAT([] { file_sink("/dev/full")->write("x"); }, throws_error(ErrorCode::not_enough_space, "/dev/full"));
}

TEST_F(PosixFiles, SourceReadsWhatSinkWrote) {
  file_sink(path)->write("hello");
  const auto source = file_source(path);
  std::string buffer(8, ' ');
  EXPECT_EQ(source->read(buffer), 5);
  EXPECT_EQ(buffer, "hello   ");
  EXPECT_EQ(source->read(buffer), 0);
}

}  // namespace
}  // namespace stoa
