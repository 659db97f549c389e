#include <gtest/gtest.h>

#include <map>

#include "columns/random_vectors.h"
#include "stoa/base/settings.h"
#include "stoa/base/time_zone.h"
#include "stoa/columns/dictionary.h"
#include "stoa/columns/hash.h"
#include "stoa/execution/execute.h"

namespace stoa {
namespace {

/// The same strings as codes into a dictionary of their own, or as they are.
Vector in_any_shape(const Vector& values, RandomVectors& random) {
  if (values.physical() != Physical::string || random.below(2) == 0) return values;
  Buffer<uint32_t> codes;
  for (uint32_t row = 0; row < values.size(); ++row) codes.push_back(row);
  return Vector::coded(Vector(std::move(codes)).with_nulls(values.null_marks()),
                       Dictionary::of(values.without_nulls(), false, 0));
}

/// The sum of the last column for each distinct value of the others.
std::map<std::string, uint64_t> sums_by_key(std::span<const Batch> batches, const std::vector<Type>& key_types) {
  std::map<std::string, uint64_t> sums;
  for (const Batch& batch : batches) {
    const Vector keys = serialize_rows(Type::tuple(key_types),
                                       Vector::tuple({batch.columns.begin(), batch.columns.end() - 1}, batch.rows));
    const Vector values = batch.columns.back().flatten();
    for (size_t row = 0; row < batch.rows; ++row) {
      sums[std::string(keys.values<std::string_view>()[row])] += values.values<uint64_t>()[row];
    }
  }
  return sums;
}

TEST(Aggregate, GivesEachKeyOnceWithAllItsRows) {
  const Settings settings;
  const std::vector<Type> types = assorted_types();
  TaskPool pool(3);
  for (uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    RandomVectors random(seed);
    std::vector<Type> key_types;
    step::Aggregate step;
    for (size_t keys = 1 + random.below(3); keys > 0; --keys) {
      key_types.push_back(types[random.below(types.size())]);
      step.keys.push_back(make_column(step.keys.size(), key_types.back()));
    }
    step.aggregates = {make_aggregate("sum", {}, {make_column(key_types.size(), TypeId::uint64)},
                                      {.settings = settings, .zone = TimeZone::utc()})};

    // Some inputs are large enough to be partitioned, and each batch comes twice.
    std::vector<Batch> input;
    for (size_t count = seed % 20 == 0 ? 60 : 3; count > 0; --count) {
      Batch batch{.rows = 1 + random.below(batch_rows)};
      for (const Type& type : key_types) batch.columns.push_back(in_any_shape(random.make(type, batch.rows), random));
      batch.columns.push_back(random.make(TypeId::uint64, batch.rows));
      input.insert(input.begin(), batch);
      input.push_back(batch);
    }
    const Plan plan{.step = step,
                    .inputs = {Plan{.step = step::Read{.open = [&](QueryControl&) { return source_of(input); }}}}};
    QueryControl control;
    const std::vector<Batch> groups =
        collect(plan, {.workers = Workers(pool, 1 + random.below(3)), .control = control});

    const auto expected = sums_by_key(input, key_types);
    EXPECT_TRUE(sums_by_key(groups, key_types) == expected);
    EXPECT_EQ(Batch::concat(groups).rows, expected.size());
  }
}

}  // namespace
}  // namespace stoa
