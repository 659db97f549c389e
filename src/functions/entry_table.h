#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "stoa/columns/dictionary.h"
#include "stoa/functions/function.h"

// Answers for the entries of a dictionary, computed once and looked up by code.
namespace stoa {

/// Something remembered for each dictionary while it lives. Thread-safe.
template <typename T>
class PerDictionary {
 public:
  /// What is remembered for the dictionary of `coded`. If nothing is, what `make()` returns, unless that is null.
  template <typename Make>
  [[nodiscard]] std::shared_ptr<T> get(const Vector& coded, const Make& make) {
    {
      const std::scoped_lock lock(mutex_);
      const auto found = slots_.find(&coded.dictionary());
      if (found != slots_.end() && !found->second.dictionary.expired()) return found->second.value;
    }
    std::shared_ptr<T> made = make();
    if (!made) return nullptr;
    const std::scoped_lock lock(mutex_);
    std::erase_if(slots_, [](const auto& slot) { return slot.second.dictionary.expired(); });
    return slots_.try_emplace(&coded.dictionary(), coded.shared_dictionary(), std::move(made)).first->second.value;
  }

 private:
  struct Slot {
    std::weak_ptr<const Dictionary> dictionary;
    std::shared_ptr<T> value;
  };

  std::mutex mutex_;
  std::unordered_map<const Dictionary*, Slot> slots_;
};

/// The codes of a sorted dictionary whose entries lie in `accepted`: rising, and none empty.
[[nodiscard]] std::vector<CodeRange> find_codes(const Dictionary& dictionary, const AcceptedRanges& accepted);

/// Some of the codes of a dictionary. Immutable.
class CodeSet {
 public:
  CodeSet(std::vector<CodeRange> ranges, size_t dictionary_size);

  /// 1 for the rows whose code is in the set and else 0, with the NULL marks of `coded`.
  [[nodiscard]] Vector contains(const Vector& coded) const;

 private:
  [[nodiscard]] Vector test(const Vector& codes) const;

  std::vector<CodeRange> ranges_;
  Buffer<uint32_t> bits_;  ///< Only if the ranges are too many to compare with.
};

/// The value of an expression for each entry of a dictionary, and for NULL. Thread-safe.
class EntryTable {
 public:
  /// Computes the expression for rows of its only column.
  using Compute = std::function<Vector(const Vector& column)>;

  /// Entries outside `wanted` get 0 without being read. Requires: `result` is a number or a string.
  EntryTable(Type column, Type result, const Dictionary& dictionary, std::span<const CodeRange> wanted);

  /// Helps to compute the table and waits for the other threads that do.
  /// False if some entry made the expression fail, which is no error unless a row has that entry.
  [[nodiscard]] bool fill(const Dictionary& dictionary, const Compute& compute);

  /// Requires: fill() returned true.
  [[nodiscard]] Vector look_up(const Vector& coded) const;

 private:
  void compute_slice(size_t index, const Dictionary& dictionary, const Compute& compute);
  /// Returns the place of each of `results` in `strings_`.
  [[nodiscard]] Vector keep_strings(size_t index, const Vector& results, const Vector& entries);
  void end_slice();
  void publish();

  Type column_;
  Type result_;
  Dictionary::Traits traits_;

  /// NULL has the code after the last entry, and a slice of its own.
  std::vector<CodeRange> slices_;
  std::atomic<size_t> next_slice_ = 0;
  std::atomic<size_t> ended_slices_ = 0;
  std::atomic<bool> failed_ = false;
  std::atomic<bool> has_nulls_ = false;
  std::atomic<bool> ready_ = false;

  Buffer<char> numbers_;  ///< For strings, their places in `strings_`.
  /// Neighbouring entries often have the same result, which is then there once.
  Buffer<std::string_view> strings_;
  std::atomic<uint32_t> string_count_ = 0;
  std::vector<Owner> string_bytes_;  ///< For each slice.
  Buffer<uint8_t> nulls_;

  // What the above become.
  Vector number_table_;
  Vector null_table_;
  std::shared_ptr<const Dictionary> string_table_;
};

}  // namespace stoa
