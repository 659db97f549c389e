#include "stoa/base/bytes.h"

#include <vector>

#include "base/throws_error.h"
#include "stoa/base/checksum.h"
#include "stoa/base/city_hash.h"

namespace stoa {
namespace {

using namespace std::string_view_literals;

TEST(Bytes, ReadsWhatWasWritten) {
  std::string bytes;
  ByteWriter writer(bytes);
  writer.put<uint16_t>(0x0102);
  writer.put_varint(300);
  writer.put_string("ab");
  EXPECT_EQ(bytes, "\2\1\xac\2\2ab");
  writer.put_varint(UINT64_MAX);

  ByteReader reader(bytes);
  EXPECT_EQ(reader.get<uint16_t>(), 0x0102);
  EXPECT_EQ(reader.get_varint(), 300);
  EXPECT_EQ(reader.get_string(), "ab");
  EXPECT_EQ(reader.get_varint(), UINT64_MAX);
  EXPECT_TRUE(reader.at_end());
}

TEST(Bytes, RefusesShortInputAndOverlongVarints) {
  for (const std::string_view bytes : {""sv, "\x80"sv, "\3ab"sv, "\x80\x80\x80\x80\x80\x80\x80\x80\x80\2"sv}) {
    EXPECT_THAT([&] { return ByteReader(bytes).get_string(); }, throws_error(ErrorCode::corrupted_data));
  }
}

TEST(Checksum, IsXxh3) { EXPECT_EQ(checksum(""), 0x2d06800538d394c2); }

std::string hash_input(size_t size) {
  std::string bytes;
  for (size_t i = 0; i < size; ++i) bytes += static_cast<char>((i * i * 7) + (i * 13) + 5);
  return bytes;
}

TEST(CityHash, GivesClickHousesValuesInEveryLengthClass) {
  const std::vector<std::pair<size_t, uint64_t>> cases = {
      {0, 11160318154034397263U}, {1, 8421614434871874575U},    {3, 7270910295494649041U},   {4, 15715678073732011417U},
      {8, 8501080353175909025U},  {9, 5029238898245346264U},    {16, 3110692449771865610U},  {17, 2953551559520771233U},
      {32, 2659162531401077030U}, {33, 2007164518936980118U},   {64, 5394589977135056331U},  {65, 8019899252290371538U},
      {128, 768358152590611212U}, {129, 10443059035792463788U}, {1000, 6355907257455798312U}};
  for (const auto& [size, hash] : cases) EXPECT_EQ(city_hash_64(hash_input(size)), hash) << size;
}

TEST(CityHash, GivesTheChecksumsOfClickHousesBlocks) {
  const std::vector<std::pair<uint32_t, CityHash128>> cases = {
      {1, {0x2cf9b71428e44048, 0xefaa9ad13552b849}},   {7, {0x96ce2ed40244845a, 0xb8c8497b7cc23051}},
      {20, {0xa770260311979af4, 0x7fd26e01ed8d92f4}},  {23, {0xb054797a4679bc58, 0x3a338acd6038d430}},
      {39, {0x995a13e86e50021f, 0x2515787ff5706bdb}},  {100, {0xfce962758a0af9e4, 0x1d2031074a3b7932}},
      {134, {0x16f4d1e34a3a4c43, 0x43c4aab5fc0ef123}}, {200, {0xc0778f656b30eb42, 0x85340b5cc7720db5}},
      {290, {0xf2df16f81154a726, 0x11c6e5632f87c530}}, {1000, {0xb8d03c9f88fe4cae, 0xe779c436eee6a278}}};
  for (const auto& [size, hash] : cases) {
    std::string block = "\2";  // Not compressed.
    ByteWriter writer(block);
    writer.put<uint32_t>(size + 9);
    writer.put<uint32_t>(size);
    writer.put_bytes(hash_input(size));
    EXPECT_EQ(city_hash_128(block), hash) << size;
  }
  EXPECT_EQ(city_hash_128("\x82\x14\0\0\0\x0a\0\0\0\xa0\1\0\2\xff\xff\xff\xff\0\0\0"sv),
            (CityHash128{0x7c7a5cd56cac83a7, 0x14e286dbbd46acb5}));
}

}  // namespace
}  // namespace stoa
