#include "base/throws_error.h"
#include "columns/random_vectors.h"
#include "encoding/encoded_in_memory.h"
#include "stoa/columns/hash.h"

namespace stoa {
namespace {

/// Tells -0.0 from 0.0, and one NaN from another.
bool same_bits(const Type& type, const Vector& a, const Vector& b) {
  return std::ranges::equal(serialize_rows(type, a).values<std::string_view>(),
                            serialize_rows(type, b).values<std::string_view>());
}

EncodingOptions any_options(RandomVectors& random) {
  return {.effort = random.below(3) == 0 ? Effort::light : Effort::full, .favour_size = random.below(4) == 0};
}

TEST(Column, AnyRowsComeBackExactly) {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    RandomVectors random(seed);
    for (const Type& type : assorted_types()) {
      SCOPED_TRACE(fmt::format("{} with seed {}", type.name(), seed));
      const Vector values = random.make(type, 1 + random.below(seed % 2 == 0 ? 9000 : 200));
      const EncodedInMemory stored(type, {&values, 1}, any_options(random));
      ASSERT_TRUE(same_bits(type, stored.open()->read(0, values.size(), nullptr), values));

      const size_t begin = random.below(values.size());
      const size_t count = 1 + random.below(values.size() - begin);
      const Selection selection = Selection::where(random.marks(count));
      ASSERT_TRUE(
          same_bits(type, stored.open()->read(begin, count, &selection), values.slice(begin, count).filter(selection)));
    }
  }
}

TEST(Column, StoredAndFreshPiecesMergeIntoOne) {
  for (uint64_t seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    RandomVectors random(seed);
    const Type type = Type::parse(seed % 2 == 0 ? "Nullable(String)" : "Array(String)");
    std::vector<EncodedInMemory> stored;
    stored.reserve(4);
    std::vector<Vector> plain;
    std::vector<Vector> pieces;
    for (size_t i = 0; i < 4; ++i) {
      const Vector values = random.make(type, 10 + random.below(3000));
      plain.push_back(values.slice(5, values.size() - 5));
      stored.emplace_back(type, std::span(&values, 1), any_options(random));
      pieces.push_back(random.below(4) == 0 ? plain.back() : stored.back().open()->read(5, values.size() - 5, nullptr));
    }
    const Vector expected = Vector::concat(plain);
    const EncodedInMemory merged(type, pieces, any_options(random));
    ASSERT_TRUE(same_bits(type, merged.open()->read(0, expected.size(), nullptr), expected));
  }
}

template <typename Make>
size_t encoded_size(const Type& type, size_t rows, const Make& make) {
  VectorBuilder builder(type);
  for (size_t row = 0; row < rows; ++row) builder.push(make(row));
  const Vector values = builder.finish();
  return EncodedInMemory(type, {&values, 1}, {.effort = Effort::full}).size();
}

TEST(Column, TakesAboutTheBitsThatItsDataNeeds) {
  constexpr size_t rows = 100'000;
  RandomVectors random(1);
  const auto bits = [&](const Type& type, const auto& make) {
    return 8.0 * static_cast<double>(encoded_size(type, rows, make)) / rows;
  };
  EXPECT_LT(bits(TypeId::uint64, [](size_t row) { return 1'700'000'000 + (row * 15); }), 0.2);
  EXPECT_LT(bits(TypeId::int64, [&](size_t) { return (static_cast<int64_t>(random.below(256)) - 128) * 1000; }), 8.2);
  EXPECT_LT(bits(TypeId::float64, [&](size_t) { return static_cast<double>(random.below(1000)) / 100; }), 10.2);
  EXPECT_LT(bits(TypeId::uint16, [&](size_t) { return random.below(100) == 0 ? 500 : 200; }), 0.6);
  EXPECT_LT(bits(TypeId::uint64, [&](size_t) { return hash_word(random.below(16)); }), 5);
  EXPECT_LT(bits(TypeId::string, [&](size_t) { return fmt::format("service-{}", random.below(16)); }), 4.2);
  EXPECT_LT(bits(TypeId::string, [](size_t row) { return fmt::format("{:016x}", hash_word(row)); }), 65);
}

TEST(Column, LongTextComesBackWhoeverEncodedIt) {
  constexpr size_t rows = 120'000;
  TaskPool pool(3);
  // All different, which are stored plain; and repeated, which get a dictionary of several megabytes.
  for (const size_t distinct : {rows, rows * 3 / 4}) {
    StringBuilder lines;
    for (size_t row = 0; row < rows; ++row) {
      const uint64_t bits = hash_word(row % distinct);
      lines.push(fmt::format("{} asked the billing service for invoice {}, which took {} ms and gave status {}",
                             bits % 999'983, row % distinct, bits % 977, bits % 3 == 0 ? "ok" : "not found"));
    }
    const Vector values = lines.finish();
    const EncodedInMemory alone(TypeId::string, {&values, 1}, {.effort = Effort::full});
    const EncodedInMemory shared(TypeId::string, {&values, 1}, {.effort = Effort::full, .workers = Workers(pool, 0)});
    EXPECT_EQ(alone.size(), shared.size());
    EXPECT_LT(shared.size(), values.byte_size() / 4);
    EXPECT_TRUE(same_bits(TypeId::string, shared.open()->read(0, rows, nullptr), values));
    const Vector lengths = shared.open({.type = TypeId::uint64, .lengths = true})->read(0, rows, nullptr);
    EXPECT_TRUE(std::ranges::equal(lengths.values<uint64_t>(), values.values<std::string_view>(), {}, {},
                                   &std::string_view::size));
  }
}

TEST(Column, DamageIsFoundBeforeUse) {
  const Vector values = RandomVectors(3).make(TypeId::uint64, 5000);
  EncodedInMemory stored(TypeId::uint64, {&values, 1}, {});
  stored.flip_bit(stored.size() / 2);
  EXPECT_THAT([&] { return stored.open()->read(0, values.size(), nullptr); },
              throws_error(ErrorCode::checksum_doesnt_match, "Part test"));
}

}  // namespace
}  // namespace stoa
