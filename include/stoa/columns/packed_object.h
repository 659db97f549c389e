#pragma once

#include <span>
#include <string>
#include <string_view>

#include "stoa/columns/json_shape.h"
#include "stoa/columns/packed.h"

// A value of JSON is its leaves, ordered by path. It has every typed path, and no other path that is NULL.

namespace stoa {

struct JsonEntry {
  std::string_view path;

  /// Tagged. At a typed path the tag is empty.
  std::string_view value;

  [[nodiscard]] bool is_typed() const { return value.starts_with('\0'); }
};

/// Requires: the paths rise strictly.
void pack_object(std::span<const JsonEntry> entries, std::string& out);

/// Orders `entries`, and adds the defaults of the typed paths that they lack. A path that is there twice is an error,
/// unless `keep_first`, which keeps the value that lies first in memory.
void settle_entries(std::vector<JsonEntry>& entries, const JsonShape& shape, bool keep_first);

/// Steps through the entries of a packed object.
class JsonEntries {
 public:
  explicit JsonEntries(std::string_view object);

  /// False after the last.
  bool next(JsonEntry& entry) {
    if (sizes_.at_end()) return false;
    entry.path = take();
    entry.value = take();
    return true;
  }

 private:
  std::string_view take() {
    const size_t size = sizes_.get_varint();
    return body_.get_bytes(size + 1).substr(0, size);
  }

  ByteReader body_{{}};
  ByteReader sizes_{{}};
};

/// The values of all entries of some objects, by type.
struct GroupedEntries {
  /// Requires: `objects` is flat. One that is marked as NULL has no entries.
  GroupedEntries(const JsonShape& shape, const Vector& objects);

  TypeGroups groups;

  /// Where the entries of each object start among the places of `groups`, and where the last end.
  Buffer<uint32_t> offsets{1, 0};
};

// These take a vector of objects of any shape, without regard to NULL marks, and give a flat one.

/// The values at a path that is not typed, as Dynamic.
[[nodiscard]] Vector dynamic_path(const Vector& objects, std::string_view path);
[[nodiscard]] Vector typed_path(const Vector& objects, const Field& path);

/// The objects below `path`, as sub_object_type.
[[nodiscard]] Vector sub_objects(const Vector& objects, std::string_view path);
[[nodiscard]] Type sub_object_type(const JsonShape& shape, std::string_view path);

}  // namespace stoa
