#include <algorithm>
#include <numeric>

#include "encoding/json_streams.h"
#include "stoa/columns/packed_object.h"

namespace stoa {
namespace {

struct StoredStream {
  std::string_view path;
  std::string_view type;  ///< Empty for a typed path.
  Region bytes;
};

/// Where the streams of a column lie.
struct Directory {
  Directory(const JsonShape& shape, Region bytes) {
    for (const Field& typed : shape.typed_paths) streams.push_back({.path = typed.name, .bytes = bytes.take_section()});
    shared = bytes.take_section();
    for (ByteReader list(bytes.take_section().view()); !list.at_end();) {
      streams.push_back({.path = list.get_string(), .type = list.get_string(), .bytes = bytes.take(list.get_varint())});
    }
  }

  std::vector<StoredStream> streams;
  Region shared;  ///< Empty if every path has a stream.
};

std::unique_ptr<ColumnReader> open_stream(const Type& type, EncodedColumn column, Region bytes) {
  column.bytes = bytes;
  return ColumnReader::open(type, std::move(column));
}

size_t rows_read(size_t count, const Selection* selection) { return selection == nullptr ? count : selection->count(); }

/// The only element of each of `arrays`, and `absent` for the empty ones.
template <typename T>
Buffer<T> spread(const Vector& arrays, std::span<const T> elements, T absent) {
  const std::span<const uint32_t> offsets = arrays.offsets();
  Buffer<T> values(arrays.size());
  for (size_t row = 0; row < values.size(); ++row) {
    const T element = elements.data()[offsets[row]];  // Past the last lies padding.
    values[row] = __builtin_expect_with_probability(offsets[row] == offsets[row + 1], 1, 0.5) ? absent : element;
  }
  return values;
}

/// Reads a path that is not typed, as Dynamic or as the values of one type.
class DynamicPathReader final : public ColumnReader {
 public:
  DynamicPathReader(const Directory& directory, const EncodedColumn& column, std::string path, Type type)
      : path_(std::move(path)), type_(std::move(type)) {
    const auto stream = std::ranges::find(directory.streams, path_, &StoredStream::path);
    if (stream != directory.streams.end()) {
      stored_type_ = Type::parse(stream->type);
      own_ = open_stream(Type::array(stored_type_), column, stream->bytes);
    } else if (directory.shared.size() > 0) {
      shared_ = open_stream(TypeId::string, column, directory.shared);
    }
  }

  [[nodiscard]] Vector read(size_t begin, size_t count, const Selection* selection) const override {
    if (shared_) return converted(dynamic_path(shared_->read(begin, count, selection), path_));
    if (!own_) return Vector::constant(type_, {}, rows_read(count, selection));
    const Vector arrays = own_->read(begin, count, selection).flatten();
    if (stored_type_ == type_.bare() && !is_tagged(type_)) return numbers(arrays);
    const bool has_tags = is_tagged(stored_type_);
    return converted(tagged(arrays, has_tags ? arrays.elements() : to_tagged(stored_type_, arrays.elements())));
  }

 private:
  [[nodiscard]] Vector converted(const Vector& values) const {
    return is_tagged(type_) ? values : tagged_element(values, type_);
  }

  static Vector tagged(const Vector& arrays, const Vector& elements) {
    if (elements.size() == arrays.size()) return elements;
    if (elements.is_coded()) {
      const auto null_code = static_cast<uint32_t>(elements.dictionary().size() - 1);
      return Vector::coded(Vector(spread(arrays, elements.codes(), null_code)), elements.shared_dictionary());
    }
    const Vector flat = elements.flatten();
    return {spread(arrays, flat.values<std::string_view>(), tagged_null), flat.bytes_owner()};
  }

  static Vector numbers(const Vector& arrays) {
    if (arrays.elements().size() == arrays.size()) return arrays.elements();
    const Vector flat = arrays.elements().flatten();
    const Vector values = visit_width(byte_width(flat.physical()), [&]<typename T>() {
      return Vector(spread(arrays, flat.values<T>(), T{})).reinterpret(flat.physical());
    });
    const std::span<const uint32_t> offsets = arrays.offsets();
    Buffer<uint8_t> absent(arrays.size());
    for (size_t row = 0; row < absent.size(); ++row) absent[row] = offsets[row] == offsets[row + 1] ? 1 : 0;
    return values.with_nulls(Vector(std::move(absent)));
  }

  std::string path_;
  Type type_;
  Type stored_type_;
  std::unique_ptr<ColumnReader> own_;
  std::unique_ptr<ColumnReader> shared_;
};

/// Puts whole objects together again.
class ObjectReader final : public ColumnReader {
 public:
  ObjectReader(const JsonShape& shape, const EncodedColumn& column) {
    const Directory directory(shape, column.bytes);
    for (size_t i = 0; const StoredStream& stored : directory.streams) {
      const bool is_typed = i < shape.typed_paths.size();
      const Type type = is_typed ? shape.typed_paths[i++].type : Type::parse(stored.type);
      streams_.push_back({.path = std::string(stored.path),
                          .type = type,
                          .is_typed = is_typed,
                          .reader = open_stream(is_typed ? type : Type::array(type), column, stored.bytes)});
    }
    std::ranges::sort(streams_, {}, &Stream::path);
    if (directory.shared.size() > 0) shared_ = open_stream(TypeId::string, column, directory.shared);
  }

  [[nodiscard]] Vector read(size_t begin, size_t count, const Selection* selection) const override {
    const size_t rows = rows_read(count, selection);
    std::vector<Leaves> found;
    found.reserve(streams_.size());
    Buffer<size_t> ends(rows + 1, 0);
    for (const Stream& stream : streams_) {
      found.push_back(leaves_of(stream, stream.reader->read(begin, count, selection)));
      for (const uint32_t row : found.back().rows) ++ends[row + 1];
    }
    // Each row's place moves from its start to its end as its entries arrive, in the order of their paths.
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    Buffer<JsonEntry> entries(ends.back());
    for (size_t i = 0; i < found.size(); ++i) {
      const std::string_view* value = found[i].values.values<std::string_view>().data();
      for (const uint32_t row : found[i].rows) entries[ends[row]++] = {.path = streams_[i].path, .value = *value++};
    }
    const Vector shared = shared_ ? shared_->read(begin, count, selection).flatten() : Vector();
    StringBuilder objects;
    std::string packed;
    std::vector<JsonEntry> merged;
    for (size_t row = 0; row < rows; ++row) {
      const std::span<const JsonEntry> own(entries.data() + (row == 0 ? 0 : ends[row - 1]), entries.data() + ends[row]);
      packed.clear();
      pack_object(shared_ ? merge(own, shared.values<std::string_view>()[row], merged) : own, packed);
      objects.push(packed);
    }
    return objects.finish();
  }

 private:
  struct Stream {
    std::string path;
    Type type;
    bool is_typed = false;
    std::unique_ptr<ColumnReader> reader;
  };

  struct Leaves {
    Buffer<uint32_t> rows;
    Vector values;
  };

  static Leaves leaves_of(const Stream& stream, const Vector& stored) {
    Buffer<uint32_t> rows(stream.is_typed ? stored.size() : 0);
    if (stream.is_typed) {
      std::iota(rows.begin(), rows.end(), 0);
      return {std::move(rows), pack_values(stream.type, stored, "")};
    }
    const Vector arrays = stored.flatten();
    const Vector& elements = arrays.elements();
    const std::span<const uint32_t> offsets = arrays.offsets();
    for (uint32_t row = 0; rows.size() < elements.size() && row < arrays.size(); ++row) {
      if (offsets[row] != offsets[row + 1]) rows.push_back(row);
    }
    return {std::move(rows), is_tagged(stream.type) ? elements.flatten() : to_tagged(stream.type, elements)};
  }

  static std::span<const JsonEntry> merge(std::span<const JsonEntry> own, std::string_view shared,
                                          std::vector<JsonEntry>& merged) {
    merged.clear();
    auto next = own.begin();
    JsonEntry entry;
    for (JsonEntries others(shared); others.next(entry); merged.push_back(entry)) {
      for (; next != own.end() && next->path < entry.path; ++next) merged.push_back(*next);
    }
    merged.insert(merged.end(), next, own.end());
    return merged;
  }

  std::vector<Stream> streams_;
  std::unique_ptr<ColumnReader> shared_;
};

}  // namespace

std::unique_ptr<ColumnReader> open_json(const JsonShape& shape, const EncodedColumn& column) {
  return std::make_unique<ObjectReader>(shape, column);
}

std::unique_ptr<ColumnReader> open_json_path(const JsonShape& shape, const EncodedColumn& column,
                                             const std::string& path, const Type& type) {
  const Directory directory(shape, column.bytes);
  const Field* typed = shape.find_typed(path);
  if (typed == nullptr) return std::make_unique<DynamicPathReader>(directory, column, path, type);
  return open_stream(typed->type, column, directory.streams[typed - shape.typed_paths.data()].bytes);
}

}  // namespace stoa
