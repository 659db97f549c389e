#include "stoa/columns/packed_object.h"

#include <algorithm>
#include <limits>

#include "stoa/columns/value_text.h"

namespace stoa {
namespace {

std::string_view value_at(std::string_view object, std::string_view path) {
  JsonEntry entry;
  for (JsonEntries entries(object); entries.next(entry);) {
    if (entry.path == path) return entry.value;
  }
  return tagged_null;
}

}  // namespace

// The sizes come last so that they have no say in the order of objects.
void pack_object(std::span<const JsonEntry> entries, std::string& out) {
  if (entries.empty()) return;
  size_t body = 1;
  for (const JsonEntry& entry : entries) body += entry.path.size() + entry.value.size() + 2;
  if (body > std::numeric_limits<int32_t>::max()) {
    throw Error(ErrorCode::too_large_string_size, "A JSON object takes {} bytes with its paths spelled out", body);
  }
  out.resize(out.size() + body);
  char* to = out.data() + out.size() - body;
  for (const JsonEntry& entry : entries) {
    to = std::ranges::copy(entry.path, to).out + 1;
    to = std::ranges::copy(entry.value, to).out + 1;
  }
  ByteWriter writer(out);
  for (const JsonEntry& entry : entries) {
    writer.put_varint(entry.path.size());
    writer.put_varint(entry.value.size());
  }
  writer.put(static_cast<uint32_t>(body));
}

void settle_entries(std::vector<JsonEntry>& entries, const JsonShape& shape, bool keep_first) {
  std::ranges::sort(entries, [](const JsonEntry& a, const JsonEntry& b) {
    const int order = a.path.compare(b.path);
    return order != 0 ? order < 0 : a.value.data() < b.value.data();
  });
  if (const auto twice = std::ranges::adjacent_find(entries, {}, &JsonEntry::path); twice != entries.end()) {
    if (!keep_first) {
      throw Error(ErrorCode::incorrect_data, "A JSON object has the path {} twice", excerpt(twice->path))
          .with_hint("Set type_json_skip_duplicated_paths = 1 to keep the first.");
    }
    entries.erase(std::ranges::unique(entries, {}, &JsonEntry::path).begin(), entries.end());
  }
  JsonEntry typed;
  for (JsonEntries defaults(shape.empty_object); defaults.next(typed);) {
    const auto place = std::ranges::lower_bound(entries, typed.path, {}, &JsonEntry::path);
    if (place == entries.end() || place->path != typed.path) entries.insert(place, typed);
  }
}

GroupedEntries::GroupedEntries(const JsonShape& shape, const Vector& objects) {
  for (const Field& path : shape.typed_paths) groups.open(path.type);
  for (size_t row = 0; const std::string_view object : objects.values<std::string_view>()) {
    uint32_t typed = 0;
    JsonEntry entry;
    for (JsonEntries entries(objects.is_null(row++) ? "" : object); entries.next(entry);) {
      STOA_ASSERT(!entry.is_typed() || typed < shape.typed_paths.size());
      entry.is_typed() ? groups.add(typed++, entry.value.substr(1)) : groups.add(entry.value);
    }
    offsets.push_back(array_offset(groups.places().size()));
  }
  groups.finish();
}

JsonEntries::JsonEntries(std::string_view object) {
  if (object.size() < sizeof(uint32_t)) return;
  object.remove_suffix(sizeof(uint32_t));
  sizes_ = ByteReader(object);
  body_ = ByteReader(sizes_.get_bytes(load<uint32_t>(object.end())));
}

Vector dynamic_path(const Vector& objects, std::string_view path) {
  const Vector flat = objects.flatten();
  Buffer<std::string_view> values(flat.size());
  std::ranges::transform(flat.values<std::string_view>(), values.begin(),
                         [&](std::string_view object) { return value_at(object, path); });
  return {std::move(values), flat.bytes_owner()};
}

Vector typed_path(const Vector& objects, const Field& path) {
  const Vector flat = objects.flatten();
  VectorBuilder values(path.type);
  for (const std::string_view object : flat.values<std::string_view>()) {
    const std::string_view value = value_at(object, path.name);
    is_tagged_null(value) ? values.push_default() : unpack_value(value.substr(1), values);
  }
  return values.finish();
}

Vector sub_objects(const Vector& objects, std::string_view path) {
  const Vector flat = objects.flatten();
  StringBuilder results;
  std::vector<JsonEntry> kept;
  std::string packed;
  for (const std::string_view object : flat.values<std::string_view>()) {
    kept.clear();
    packed.clear();
    JsonEntry entry;
    for (JsonEntries entries(object); entries.next(entry);) {
      if (is_below(entry.path, path))
        kept.push_back({.path = entry.path.substr(path.size() + 1), .value = entry.value});
    }
    pack_object(kept, packed);
    results.push(packed);
  }
  return results.finish();
}

Type sub_object_type(const JsonShape& shape, std::string_view path) {
  JsonShape below = shape;
  below.typed_paths.clear();
  for (const Field& typed : shape.typed_paths) {
    if (is_below(typed.name, path)) below.typed_paths.push_back({typed.name.substr(path.size() + 1), typed.type});
  }
  // ClickHouse keeps what the whole skips, which cannot stand if it covers a path that is typed.
  if (std::ranges::any_of(below.typed_paths, [&](const Field& typed) { return shape.skips(typed.name); })) {
    below.skipped_paths.clear();
    below.skipped_patterns.clear();
  }
  return Type::json(std::move(below));
}

}  // namespace stoa
