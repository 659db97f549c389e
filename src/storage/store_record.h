#pragma once

#include <limits>
#include <string>
#include <variant>
#include <vector>

#include "stoa/storage/store.h"

// The records that the store keeps in the commit log. docs/storage-format.md describes their bytes.
namespace stoa {

namespace change {

struct SetEntry {
  EntryKey key;
  EntryPtr entry;
};

/// Takes the place of the parts whose numbers it covers, unless it is detached.
struct AddPart {
  TableId table = 0;
  StoredPartPtr part;
  bool detached = false;
};

struct DeleteRows {
  PartitionKey from;
  uint64_t first_number = 0;  ///< Of the part.
  RowMask rows;
};

struct ForgetDetached {
  TableId table = 0;
  std::string name;
};

struct RemoveParts {
  PartitionKey from;
  uint64_t first_number = 0;
  uint64_t last_number = std::numeric_limits<uint64_t>::max();
};

/// Takes a partition, or if that is empty all, out of a table's history of inserts.
struct ForgetInserts {
  PartitionKey from;
};

}  // namespace change

struct Record {
  std::vector<std::variant<change::SetEntry, change::AddPart, change::RemoveParts, UsedNumbers, change::DeleteRows,
                           change::ForgetDetached, RememberedInsert, change::ForgetInserts, NoteOf, ParcelOf>>
      changes;

  [[nodiscard]] std::string encode() const;
  [[nodiscard]] static Record decode(std::string_view bytes, PartFolder& folder, const StoreOptions& options);

  /// Returns the parts that `state` lost, with their tables. Throws unknown_table for a part of a table that is gone.
  std::vector<change::AddPart> apply_to(Snapshot& state) const;
};

}  // namespace stoa
