#include "stoa/storage/persistent_map.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace stoa {
namespace {

std::map<int, int> content(const PersistentMap<int, int>& map) {
  std::map<int, int> entries;
  map.for_each([&](int key, int value) {
    EXPECT_TRUE(entries.empty() || entries.rbegin()->first < key);
    EXPECT_EQ(*map.find(key), value);
    entries[key] = value;
  });
  EXPECT_EQ(map.size(), entries.size());
  return entries;
}

TEST(PersistentMap, EveryCopyKeepsWhatItHad) {
  std::mt19937 random(1);
  PersistentMap<int, int> map;
  std::map<int, int> model;
  std::vector<std::pair<PersistentMap<int, int>, std::map<int, int>>> history;
  for (int step = 0; step < 1000; ++step) {
    const int key = static_cast<int>(random() % 200);
    if (random() % 5 == 0) {
      const auto [first, end] = std::pair(model.lower_bound(key), model.upper_bound(key + 5));
      EXPECT_EQ(content(map.extract(key, key + 5)), (std::map<int, int>(first, end)));
      EXPECT_EQ(map.find(key), nullptr);
      model.erase(first, end);
    } else {
      map.set(key, step);
      model[key] = step;
    }
    history.emplace_back(map, model);
  }
  for (const auto& [copy, expected] : history) EXPECT_EQ(content(copy), expected);
}

}  // namespace
}  // namespace stoa
