#pragma once

#include "stoa/storage/store.h"

// One table's share of an edit, in bytes that mean the same on every replica: parts go by their shared ids.
namespace stoa {

/// Gives the bytes of a part of which it has the facts.
using PartFinder = std::function<std::shared_ptr<PartData>(const StoredPart&)>;

/// The parts that have no shared id yet get one, and go into the parcel.
[[nodiscard]] Parcel pack_share(const Edit& edit, TableId table);

/// Adds the share to `edit`, for `table` as `state` has it. Its definition, if any, goes into `edit.sharing`.
void unpack_share(std::string_view description, TableId table, const Snapshot& state, const PartFinder& find,
                  Edit& edit);

/// The same, with parts from the parcel or else from the table.
void unpack_share(const Parcel& parcel, TableId table, const Snapshot& state, Edit& edit);

/// What makes a table equal to `table`, but for its definition and for what it has detached.
[[nodiscard]] Edit restate_table(TableId table, const Snapshot& state);

/// A note whose key starts so is not shared.
inline constexpr char own_note_mark = '.';

}  // namespace stoa
