#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <mutex>

#include "stoa/catalog/table.h"
#include "stoa/functions/lookup_table.h"

namespace stoa {

struct DictionaryState {
  /// Null until a load has succeeded.
  LookupTablePtr rows;
  std::chrono::system_clock::time_point loaded_at;

  /// Of the last load, if that failed.
  std::string error;
};

/// The rows of the dictionaries that have been used. Nothing runs in the background: the first statement that finds
/// rows past their lifetime loads them again, while others go on with the old ones. Thread-safe.
class Dictionaries {
 public:
  using Load = std::function<LookupTablePtr()>;

  /// Calls `load` if there are no rows or they are too old. Old rows stay in use if that fails.
  [[nodiscard]] LookupTablePtr get(const TablePtr& dictionary, const Load& load);
  LookupTablePtr reload(const TablePtr& dictionary, const Load& load);

  [[nodiscard]] DictionaryState state(const TablePtr& dictionary);

  /// Frees the rows of all but `dictionaries`.
  void keep_only(std::span<const TablePtr> dictionaries);

 private:
  struct Slot : DictionaryState {
    std::chrono::steady_clock::time_point tried_at;
  };

  std::mutex mutex_;
  std::map<TablePtr, Slot> slots_;
};

/// Checks the defaults of a dictionary's columns, and converts them.
[[nodiscard]] LookupShape shape_of(const Table& dictionary, const BindContext& context);

}  // namespace stoa
