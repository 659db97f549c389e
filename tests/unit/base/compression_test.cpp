#include "stoa/base/compression.h"

#include <gtest/gtest.h>

#include <random>

#include "stoa/base/error.h"

namespace stoa {
namespace {

std::string sample(size_t size, unsigned alphabet) {
  std::mt19937 random(size);
  std::string text(size, 0);
  for (char& c : text) c = static_cast<char>(random() % alphabet);
  return text;
}

class CompressionTest : public testing::TestWithParam<const char*> {
 protected:
  static std::string pack(std::string_view text) {
    StringSink packed;
    const auto sink = compressing(compression_by_name(GetParam()), packed, 1);
    sink->write(text.substr(0, text.size() / 3));
    sink->write(text.substr(text.size() / 3));
    sink->finish();
    return packed.text();
  }

  static std::string unpack(std::string_view packed, size_t piece_bytes = 4096) {
    MemorySource raw(packed);
    const auto source = decompressing(compression_by_name(GetParam()), raw);
    std::string text;
    std::string piece(piece_bytes, 0);
    while (const size_t size = source->read(piece)) text.append(piece, 0, size);
    return text;
  }
};

TEST_P(CompressionTest, RoundTrips) {
  for (const std::string& text : {sample(0, 1), sample(1, 256), sample(700'000, 256), sample(300'000, 1)}) {
    EXPECT_TRUE(unpack(pack(text)) == text) << text.size();
  }
}

TEST_P(CompressionTest, ReadsFramesInARow) { EXPECT_EQ(unpack(pack("one ") + pack("") + pack("two"), 1), "one two"); }

TEST_P(CompressionTest, RefusesEveryTruncation) {
  const std::string packed = pack(sample(200, 7));
  for (size_t size = 1; size < packed.size(); ++size) EXPECT_THROW(unpack(packed.substr(0, size)), Error) << size;
}

TEST_P(CompressionTest, RefusesTrailingGarbage) { EXPECT_THROW(unpack(pack("rows") + "and then some text"), Error); }

INSTANTIATE_TEST_SUITE_P(Methods, CompressionTest,
                         testing::Values("gzip", "deflate", "zstd", "lz4", "br", "xz", "bz2"));

TEST(CompressionNames, ComeFromTheLastExtension) {
  EXPECT_EQ(compression_by_extension("hits.csv.zst"), Compression::zstd);
  EXPECT_EQ(compression_by_extension("hits.gz.csv"), Compression::none);
  EXPECT_EQ(compression_by_extension("gz"), Compression::none);
  EXPECT_THROW((void)compression_by_name("rar"), Error);
}

}  // namespace
}  // namespace stoa
