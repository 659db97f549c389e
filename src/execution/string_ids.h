#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "stoa/columns/dictionary.h"
#include "stoa/columns/string_table.h"

namespace stoa {

/// Gives the distinct strings of one column small numbers, so that they can be grouped as integers. A dictionary
/// entry is looked at once; and if the column has a single sorted dictionary, its codes serve and none is. Thread-safe.
class StringIds {
 public:
  /// A flat or constant vector of uint32_t. NULL marks are ignored.
  [[nodiscard]] Vector ids_of(const Vector& strings);

  /// From now on, all strings that have no id yet get one id that is no other's. Requires: ids_of() is not running.
  void freeze();

  /// The strings by their ids. Requires: ids_of() is not running, and is not called again.
  [[nodiscard]] std::shared_ptr<const Dictionary> finish();

 private:
  static constexpr size_t shard_count = 32;

  /// The strings whose hashes share their low bits.
  struct alignas(64) Shard {
    std::mutex mutex;
    StringTable table;
    Buffer<uint32_t> ids;
    StringPages bytes;
  };

  /// For each code of a dictionary, its id plus one, or 0 until it is met.
  struct Translation {
    std::weak_ptr<const Dictionary> dictionary;
    std::shared_ptr<Buffer<uint32_t>> ids;
  };

  [[nodiscard]] bool try_adopt(const Vector& strings);
  [[nodiscard]] std::shared_ptr<Buffer<uint32_t>> translation_of(const Vector& coded);
  [[nodiscard]] Buffer<uint32_t> translate(const Vector& coded);
  [[nodiscard]] Buffer<uint32_t> intern(std::span<const std::string_view> strings);
  void index_adopted();

  /// Writes the ids of `strings`, whose hashes are given. `new_id(i)` makes one for a string that has none, which is
  /// remembered with `keep`.
  template <typename NewId>
  void look_up(std::span<const std::string_view> strings, std::span<const uint64_t> hashes, uint32_t* ids, bool keep,
               const NewId& new_id);

  std::mutex mutex_;
  std::vector<Translation> translations_;
  bool started_ = false;
  bool frozen_ = false;

  /// The dictionary whose codes are the first ids. Its entries are in the shards only once it is indexed.
  std::shared_ptr<const Dictionary> adopted_;
  std::atomic<const Dictionary*> adopted_address_ = nullptr;
  std::atomic<bool> adopted_is_indexed_ = false;
  std::atomic<size_t> searches_ = 0;

  std::atomic<uint64_t> next_id_ = 0;
  std::shared_ptr<std::array<Shard, shard_count>> shards_;
};

}  // namespace stoa
