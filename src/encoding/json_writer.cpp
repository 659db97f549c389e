#include <algorithm>
#include <numeric>

#include "encoding/column_format.h"
#include "encoding/json_streams.h"
#include "stoa/columns/packed_object.h"
#include "stoa/columns/string_table.h"

namespace stoa {
namespace {

/// The values of one path, and the rows that have them.
struct Stream {
  std::string_view path;
  Buffer<uint32_t> rows;
  Buffer<std::string_view> values;
};

/// Sorts the entries of objects into streams.
class Shredder {
 public:
  Shredder(const JsonShape& shape, std::span<const std::string_view> objects) {
    for (const Field& typed : shape.typed_paths) std::ignore = id_of(typed.name);
    for (const std::string_view object : objects) count(object);
    choose(shape);
    const uint32_t* id = ids_.data();
    std::vector<JsonEntry> others;
    std::string packed;
    for (uint32_t row = 0; row < objects.size(); ++row) {
      others.clear();
      JsonEntry entry;
      for (JsonEntries entries(objects[row]); entries.next(entry);) {
        Stream* stream = stream_of_[*id++];
        if (stream == nullptr) {
          others.push_back(entry);
          continue;
        }
        stream->rows.push_back(row);
        stream->values.push_back(entry.value);
      }
      packed.clear();
      pack_object(others, packed);
      shared.push(packed);
    }
  }

  /// The typed paths, and then the others. Both are ordered.
  std::vector<Stream> streams;
  StringBuilder shared;

 private:
  uint32_t id_of(std::string_view path) {
    paths_.reserve(1);
    const uint32_t id = paths_.insert(path, hash_bytes(path), std::identity());
    if (id == counts_.size()) counts_.push_back(0);
    return id;
  }

  void count(std::string_view object) {
    JsonEntry entry;
    for (JsonEntries entries(object); entries.next(entry); ++counts_[ids_.back()]) ids_.push_back(id_of(entry.path));
  }

  void choose(const JsonShape& shape) {
    const auto typed = static_cast<ptrdiff_t>(shape.typed_paths.size());
    const auto path_of = [&](uint32_t id) { return paths_.strings()[id]; };
    Buffer<uint32_t> chosen(paths_.size());
    std::iota(chosen.begin(), chosen.end(), 0);
    std::ranges::sort(chosen.begin() + typed, chosen.end(), {},
                      [&](uint32_t id) { return std::pair(~counts_[id], id); });
    chosen.resize(std::min(chosen.size(), shape.typed_paths.size() + shape.max_dynamic_paths));
    std::ranges::sort(chosen.begin() + typed, chosen.end(), {}, path_of);
    streams.reserve(chosen.size());
    stream_of_.resize(paths_.size(), nullptr);
    for (const uint32_t id : chosen) {
      Stream& stream = streams.emplace_back(Stream{.path = path_of(id)});
      stream.rows.reserve(counts_[id]);
      stream.values.reserve(counts_[id] + 1);
      stream_of_[id] = &stream;
    }
  }

  StringTable paths_;
  Buffer<uint32_t> counts_;
  Buffer<uint32_t> ids_;  ///< Of the path of each entry in turn.
  Buffer<Stream*> stream_of_;
};

void write_joined(const Type& type, const Vector& values, const EncodingOptions& options, std::string& out) {
  write_section(out, [&] { write_column(type, join_for_writing({&values, 1}), options, out); });
}

/// An object under a NULL mark may lack its typed paths.
Vector typed_values(const Type& type, const Stream& stream, size_t rows) {
  VectorBuilder values(type);
  for (size_t row = 0, next = 0; row < rows; ++row) {
    const bool is_there = next < stream.rows.size() && stream.rows[next] == row;
    is_there ? unpack_value(stream.values[next++].substr(1), values) : values.push_default();
  }
  return values.finish();
}

/// The type of all of `values` if it is stored as numbers, else Dynamic. Strings keep their tags, so that their
/// dictionary serves a query that reads the path as Dynamic.
Type stored_type(std::span<const std::string_view> values) {
  const std::string_view name = Tagged(values[0]).type;
  const std::string_view tag = values[0].substr(0, name.size() + 1);
  Type type = Type::parse(name);
  const auto has_tag = [&](std::string_view value) { return value.starts_with(tag); };
  return is_number(type.physical()) && std::ranges::all_of(values, has_tag) ? type : TypeId::dynamic;
}

/// As arrays of one value or none, which cost next to nothing for the rows that lack the path.
void write_dynamic(const Type& type, Stream stream, size_t rows, const EncodingOptions& options, std::string& out) {
  const size_t count = stream.values.size();
  Vector values;
  if (type.id() == TypeId::dynamic) {
    stream.values.push_back(tagged_null);  // For the dictionary to have a code for the other rows.
    values = Vector(std::move(stream.values), nullptr);
    values = join_for_writing({&values, 1}).slice(0, count);
  } else {
    VectorBuilder numbers(type);
    for (const std::string_view value : stream.values) unpack_value(Tagged(value).payload, numbers);
    values = numbers.finish();
  }
  Buffer<uint32_t> offsets(rows + 1, 0);
  for (const uint32_t row : stream.rows) offsets[row + 1] = 1;
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  write_column(Type::array(type), Vector::array(std::move(offsets), values), options, out);
}

}  // namespace

void write_json(const JsonShape& shape, const Vector& objects, const EncodingOptions& options, std::string& out) {
  const Vector flat = objects.flatten();
  Shredder shredder(shape, flat.values<std::string_view>());
  const size_t typed = shape.typed_paths.size();
  for (size_t i = 0; i < typed; ++i) {
    const Type& type = shape.typed_paths[i].type;
    write_joined(type, typed_values(type, std::exchange(shredder.streams[i], {}), flat.size()), options, out);
  }
  if (shredder.shared.bytes().empty()) {
    ByteWriter(out).put_varint(0);
  } else {
    write_joined(TypeId::string, shredder.shared.finish(), options, out);
  }
  const std::span dynamic = std::span(shredder.streams).subspan(typed);
  std::string streams;
  write_section(out, [&] {
    for (Stream& stream : dynamic) {
      const size_t start = streams.size();
      const Type type = stored_type(stream.values);
      ByteWriter(out).put_string(stream.path);
      ByteWriter(out).put_string(type.name());
      write_dynamic(type, std::move(stream), flat.size(), options, streams);
      ByteWriter(out).put_varint(streams.size() - start);
    }
  });
  out += streams;
}

}  // namespace stoa
