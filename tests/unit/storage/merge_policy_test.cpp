#include "storage/merge_policy.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

namespace stoa {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

constexpr uint64_t row_bytes = 30;

MergeCandidate inserted(uint64_t rows, milliseconds age = 0ms) {
  const uint64_t bytes = 500 + (rows * row_bytes);
  return {.rows = rows, .bytes = bytes, .in_memory = bytes < (256 << 10), .age = age, .oldest_row_age = age};
}

/// A partition whose merges take no time.
struct Simulation {
  std::vector<MergeCandidate> parts;
  uint64_t rows_inserted = 0;
  uint64_t rows_rewritten = 0;
  size_t most_parts = 0;

  void insert(uint64_t rows) {
    parts.push_back(inserted(rows));
    rows_inserted += rows;
    most_parts = std::max(most_parts, parts.size());
  }

  void pass(milliseconds time) {
    for (MergeCandidate& part : parts) {
      part.age += time;
      part.oldest_row_age += time;
    }
    while (merge(MergeLane::small) || merge(MergeLane::large)) {
    }
  }

  bool merge(MergeLane lane) {
    const std::optional<MergeChoice> choice = advise_merge(parts, lane).merge;
    if (!choice) return false;
    const std::span inputs = std::span(parts).subspan(choice->first, choice->count);
    uint64_t rows = 0;
    for (const MergeCandidate& part : inputs) rows += part.rows;
    MergeCandidate result = inserted(rows);
    result.level = 1;
    result.effort = choice->effort;
    result.in_memory = result.bytes <= choice->memory_limit;
    result.oldest_row_age = inputs.front().oldest_row_age;
    const auto first = parts.begin() + static_cast<ptrdiff_t>(choice->first);
    parts.insert(parts.erase(first, first + std::ssize(inputs)), result);
    rows_rewritten += rows;
    return true;
  }

  [[nodiscard]] double amplification() const {
    return static_cast<double>(rows_rewritten) / static_cast<double>(rows_inserted);
  }
};

TEST(MergePolicy, RewritesAndPartsGrowWithTheLogarithmOfTheInserts) {
  constexpr int inserts = 5000;
  std::mt19937 random(1);
  for (const milliseconds gap : {1ms, 1000ms, 100'000ms}) {
    for (const uint64_t most_rows : {1, 1000, 300'000}) {
      SCOPED_TRACE(testing::Message() << gap.count() << " ms, " << most_rows << " rows");
      Simulation table;
      for (int i = 0; i < inserts; ++i) {
        table.insert(1 + (random() % most_rows));
        table.pass(gap);
      }
      EXPECT_LT(table.amplification(), std::log2(inserts) + 2);
      EXPECT_LT(table.most_parts, 80);

      for (int i = 0; i < 10; ++i) table.pass(100s);
      EXPECT_LT(table.parts.size(), 16);
      EXPECT_TRUE(std::ranges::none_of(table.parts, &MergeCandidate::in_memory));
    }
  }
}

TEST(MergePolicy, ASettledPartitionAsksForNoMoreAttention) {
  Simulation table;
  table.insert(1'000'000);
  table.insert(10);
  table.pass(100s);
  EXPECT_EQ(table.parts.front().effort, Effort::full);
  for (const MergeLane lane : {MergeLane::small, MergeLane::large}) {
    const MergeAdvice advice = advise_merge(table.parts, lane);
    EXPECT_FALSE(advice.merge || advice.ask_again_in);
  }
}

TEST(MergePolicy, WaitsForABulkLoad) {
  std::vector<MergeCandidate> parts(8, inserted(1'000'000, 5s));
  EXPECT_EQ(advise_merge(parts, MergeLane::large).merge.value().count, 8);
  parts.push_back(inserted(1'000'000));
  const MergeAdvice advice = advise_merge(parts, MergeLane::large);
  EXPECT_TRUE(!advice.merge && advice.ask_again_in);
}

TEST(MergePolicy, NeverReachesAcrossABusyPart) {
  std::vector<MergeCandidate> parts(10, inserted(10));
  parts[3].busy = true;
  const MergeChoice choice = advise_merge(parts, MergeLane::small).merge.value();
  EXPECT_EQ(choice.first, 4);
  EXPECT_EQ(choice.count, 6);
}

}  // namespace
}  // namespace stoa
