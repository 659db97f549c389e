#include <gtest/gtest.h>

#include <numeric>

#include "columns/random_vectors.h"
#include "stoa/columns/hash.h"
#include "stoa/columns/selection.h"
#include "stoa/columns/sort.h"
#include "stoa/columns/sort_bound.h"

namespace stoa {
namespace {

/// Calls `check` with random vectors of each type.
template <typename Check>
void for_random_vectors(size_t most_rows, const Check& check) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    RandomVectors random(seed);
    for (const Type& type : assorted_types()) {
      SCOPED_TRACE(fmt::format("{} with seed {}", type.name(), seed));
      check(type, random.make(type, 1 + random.below(most_rows)), random);
    }
  }
}

TEST(Vector, FiltersTwiceAsOneNarrowedSelectionDoes) {
  for_random_vectors(3000, [](const Type&, const Vector& vector, RandomVectors& random) {
    const Vector marks = random.marks(vector.size());
    Selection first = Selection::where(marks);
    std::vector<Value> expected;
    for (size_t row = 0; row < vector.size(); ++row) {
      if (marks.values<uint8_t>()[row] != 0) expected.push_back(vector.value(row));
    }
    const Vector once = vector.filter(first);
    ASSERT_TRUE(values_of(once) == expected);

    const Selection second = Selection::where(random.marks(first.count()));
    first.narrow(second);
    EXPECT_TRUE(values_of(vector.filter(first)) == values_of(once.filter(second)));
  });
}

TEST(Vector, SlicesAndConstantsJoinBackTogether) {
  for_random_vectors(300, [](const Type&, const Vector& vector, RandomVectors& random) {
    const size_t cut = random.below(vector.size());
    const std::array pieces = {vector.slice(0, cut).compact(), vector.repeat(cut, 1),
                               vector.slice(cut + 1, vector.size() - cut - 1)};
    EXPECT_TRUE(values_of(Vector::concat(pieces)) == values_of(vector));
  });
}

TEST(Vector, SerializedRowsComeBack) {
  for_random_vectors(300, [](const Type& type, const Vector& vector, RandomVectors&) {
    EXPECT_TRUE(values_of(deserialize_rows(type, serialize_rows(type, vector))) == values_of(vector));
  });
}

TEST(Sort, AnyRangeOfPlacesAgreesWithComparingRows) {
  for_random_vectors(9000, [](const Type&, const Vector& vector, RandomVectors& random) {
    const auto any_order = [&] {
      return SortOrder{.descending = random.below(2) == 0, .nulls_first = random.below(2) == 0};
    };
    const std::array<SortColumn, 2> columns = {
        {{vector, any_order()}, {random.make(TypeId::int16, vector.size()), any_order()}}};
    std::vector<uint32_t> expected(vector.size());
    std::iota(expected.begin(), expected.end(), 0);
    std::ranges::sort(expected, [&](uint32_t a, uint32_t b) {
      for (const auto& [values, order] : columns) {
        if (const int result = compare_rows(values, a, values, b, order)) return result < 0;
      }
      return a < b;
    });
    EXPECT_TRUE(std::ranges::equal(sort_rows(columns, vector.size()), expected));
    const size_t begin = random.below(vector.size());
    const size_t count = std::min(1 + random.below(50), vector.size() - begin);
    EXPECT_TRUE(std::ranges::equal(sort_rows(columns, vector.size(), {}, begin, begin + count),
                                   std::span(expected).subspan(begin, count)));
  });
}

TEST(Sort, SeveralWorkersGiveTheOrderThatOneDoes) {
  TaskPool pool(4);
  RandomVectors random(5);
  constexpr size_t rows = 200'000;
  for (const char* first : {"UInt64", "Nullable(Int16)", "String", "Float64"}) {
    const std::array<SortColumn, 2> columns = {
        {{random.make(Type::parse(first), rows)}, {random.make(TypeId::uint32, rows)}}};
    EXPECT_TRUE(std::ranges::equal(sort_rows(columns, rows, Workers(pool, 0)), sort_rows(columns, rows))) << first;
  }
}

TEST(SortBound, AdmitsEveryRowThatDoesNotSortAfterIt) {
  for_random_vectors(500, [](const Type& type, const Vector& vector, RandomVectors& random) {
    if (!is_scalar(type.physical())) return;
    const SortOrder order{.descending = random.below(2) == 0, .nulls_first = random.below(2) == 0};
    const size_t last = random.below(vector.size());
    SortBound bound(order);
    bound.tighten(vector.value(last));
    std::vector<uint32_t> expected;
    for (uint32_t row = 0; row < vector.size(); ++row) {
      if (!bound.is_set() || compare_rows(vector, row, vector, last, order) <= 0) expected.push_back(row);
    }
    EXPECT_TRUE(std::ranges::equal(bound.admit(vector).rows(), expected));
  });
}

}  // namespace
}  // namespace stoa
