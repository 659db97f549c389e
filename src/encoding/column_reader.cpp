#include "stoa/encoding/column_reader.h"

#include <numeric>

#include "encoding/block_list.h"
#include "encoding/column_format.h"
#include "encoding/json_streams.h"
#include "encoding/number_block.h"
#include "encoding/number_scheme.h"
#include "encoding/stored_dictionary.h"
#include "encoding/text_codec.h"
#include "stoa/columns/order_key.h"

namespace stoa {
namespace {

Vector chosen(const Vector& values, const Selection* selection) {
  return selection == nullptr ? values : values.filter(*selection);
}

/// The part of a block that a read wants.
struct BlockShare {
  size_t index;
  size_t block_size;
  size_t first;  ///< Within the block.
  size_t count;
  size_t place;  ///< Within the read.
};

/// Visits the share of each block in a read, but for those without a selected row.
template <typename Visit>
void for_each_block(size_t rows, size_t begin, size_t count, const Selection* selection, const Visit& visit) {
  STOA_ASSERT(begin + count <= rows);
  for (size_t place = 0; place < count;) {
    const size_t index = (begin + place) / block_values;
    const size_t first = (begin + place) % block_values;
    const size_t taken = std::min(block_values - first, count - place);
    if (selection == nullptr || selection->may_have_any(place, place + taken)) {
      visit(BlockShare{index, std::min(block_values, rows - (index * block_values)), first, taken, place});
    }
    place += taken;
  }
}

template <typename T>
class NumberReader final : public ColumnReader {
 public:
  NumberReader(Physical physical, Region bytes, size_t rows, Owner owner)
      : physical_(physical), rows_(rows), blocks_(bytes, count_blocks(rows)), owner_(std::move(owner)) {}

  [[nodiscard]] Vector read(size_t begin, size_t count, const Selection* selection) const override {
    if (count > 1 && is_constant(begin, count)) {
      return read(begin, 1, nullptr).repeat(0, selection == nullptr ? count : selection->count());
    }
    Buffer<T> values(count);
    for_each_block(rows_, begin, count, selection, [&](const BlockShare& share) {
      const std::string_view block = blocks_[share.index];
      ByteReader in(block);
      if (share.count == share.block_size || is_constant_block(block)) {
        decode_block(in, share.count, &values[share.place]);
        return;
      }
      alignas(64) Scratch<T> whole;
      decode_block(in, share.block_size, whole.data());
      std::copy_n(&whole[share.first], share.count, &values[share.place]);
    });
    return chosen(Vector(std::move(values)).reinterpret(physical_), selection);
  }

 private:
  [[nodiscard]] bool is_constant(size_t begin, size_t count) const {
    const std::string_view first = blocks_[begin / block_values];
    bool same = is_constant_block(first);
    for (size_t index = (begin / block_values) + 1; same && index < count_blocks(begin + count); ++index) {
      same = blocks_[index] == first;
    }
    return same;
  }

  Physical physical_;
  size_t rows_;
  BlockList blocks_;
  Owner owner_;
};

/// A column of strings that has no dictionary.
struct PlainStrings {
  explicit PlainStrings(EncodedColumn column)
      : rows(column.rows),
        text(column.bytes),
        blocks(column.bytes, count_blocks(rows)),
        owner(std::move(column.owner)) {}

  size_t rows;
  TextDecoder text;
  BlockList blocks;
  Owner owner;
};

class PlainStringReader final : public ColumnReader {
 public:
  explicit PlainStringReader(EncodedColumn column) : stored_(std::move(column)) {}

  [[nodiscard]] Vector read(size_t begin, size_t count, const Selection* selection) const override {
    Buffer<uint32_t> sizes;
    std::vector<std::pair<BlockShare, std::string_view>> shares;
    for_each_block(stored_.rows, begin, count, selection, [&](const BlockShare& share) {
      ByteReader in(stored_.blocks[share.index]);
      decode_block(in, share.block_size, sizes.extend(share.block_size));
      shares.emplace_back(share, in.rest());
    });

    auto bytes = std::make_shared<Buffer<char>>(std::accumulate(sizes.begin(), sizes.end(), size_t{0}));
    Buffer<std::string_view> views(count);
    char* block = bytes->data();
    const uint32_t* size = sizes.data();
    for (const auto& [share, encoded] : shares) {
      const size_t block_bytes = std::accumulate(size, size + share.block_size, size_t{0});
      stored_.text.decode(encoded, block_bytes, block);
      const char* text = std::accumulate(size, size + share.first, block);
      for (size_t i = 0; i < share.count; text += size[share.first + i++]) {
        views[share.place + i] = {text, size[share.first + i]};
      }
      block += block_bytes;
      size += share.block_size;
    }
    return chosen(Vector(std::move(views), std::move(bytes)), selection);
  }

 private:
  PlainStrings stored_;
};

/// The lengths of plain strings.
class PlainLengthReader final : public ColumnReader {
 public:
  explicit PlainLengthReader(EncodedColumn column) : stored_(std::move(column)) {}

  [[nodiscard]] Vector read(size_t begin, size_t count, const Selection* selection) const override {
    Buffer<uint64_t> lengths(count);
    for_each_block(stored_.rows, begin, count, selection, [&](const BlockShare& share) {
      ByteReader in(stored_.blocks[share.index]);
      alignas(64) Scratch<uint32_t> sizes;
      decode_block(in, share.block_size, sizes.data());
      std::copy_n(&sizes[share.first], share.count, &lengths[share.place]);
    });
    return chosen(Vector(std::move(lengths)), selection);
  }

 private:
  PlainStrings stored_;
};

/// Reads codes into the dictionary that `open` makes of the stored one.
class CodedStringReader final : public ColumnReader {
 public:
  CodedStringReader(EncodedColumn column, decltype(open_dictionary)* open)
      : dictionary_(open(column.bytes.take_section(), column.owner, column.forecast)),
        codes_(Physical::u32, column.bytes, column.rows, column.owner) {}

  [[nodiscard]] Vector read(size_t begin, size_t count, const Selection* selection) const override {
    const Vector coded = checked_codes(codes_.read(begin, count, selection).flatten(), dictionary_);
    return is_number(coded.physical()) ? coded.flatten() : coded;
  }

  [[nodiscard]] std::shared_ptr<const Dictionary> dictionary() const override { return dictionary_; }

 private:
  std::shared_ptr<const Dictionary> dictionary_;
  NumberReader<uint32_t> codes_;
};

class NullableReader final : public ColumnReader {
 public:
  NullableReader(Region marks, const EncodedColumn& column, std::unique_ptr<ColumnReader> values)
      : marks_(Physical::u8, marks, column.rows, column.owner), values_(std::move(values)) {}

  [[nodiscard]] Vector read(size_t begin, size_t count, const Selection* selection) const override {
    return values_->read(begin, count, selection).with_nulls(marks_.read(begin, count, selection));
  }

  [[nodiscard]] std::shared_ptr<const Dictionary> dictionary() const override { return values_->dictionary(); }

 private:
  NumberReader<uint8_t> marks_;
  std::unique_ptr<ColumnReader> values_;
};

class ArrayReader final : public ColumnReader {
 public:
  ArrayReader(const Type& type, EncodedColumn column)
      : element_count_(column.bytes.take_varint()),
        offsets_(Physical::u32, column.bytes.take_section(), column.rows + 1, column.owner) {
    column.forecast.rows = column.forecast.rows * element_count_ / std::max<size_t>(column.rows, 1);
    column.rows = element_count_;
    elements_ = open(type.element(), std::move(column));
  }

  [[nodiscard]] Vector read(size_t begin, size_t count, const Selection* selection) const override {
    const Vector stored = offsets_.read(begin, count + 1, nullptr).flatten();
    const uint32_t* from = stored.values<uint32_t>().data();
    uint32_t falls = 0;
    for (size_t i = 0; i < count; ++i) falls |= static_cast<uint32_t>(from[i] > from[i + 1]);
    if (falls != 0 || from[count] > element_count_) {
      throw Error(ErrorCode::corrupted_data, "The offsets of arrays are malformed");
    }
    const uint32_t first = from[0];
    Buffer<uint32_t> offsets(count + 1);
    std::transform(from, from + count + 1, offsets.begin(), [first](uint32_t offset) { return offset - first; });
    Vector elements = elements_->read(first, offsets.back(), nullptr);
    return chosen(Vector::array(std::move(offsets), std::move(elements)), selection);
  }

 private:
  size_t element_count_;
  NumberReader<uint32_t> offsets_;
  std::unique_ptr<ColumnReader> elements_;
};

class ArrayLengthReader final : public ColumnReader {
 public:
  ArrayLengthReader(Region offsets, const EncodedColumn& column)
      : offsets_(Physical::u32, offsets, column.rows + 1, column.owner) {}

  [[nodiscard]] Vector read(size_t begin, size_t count, const Selection* selection) const override {
    const Vector stored = offsets_.read(begin, count + 1, nullptr).flatten();
    const uint32_t* offsets = stored.values<uint32_t>().data();
    Buffer<uint64_t> lengths(count);
    std::transform(offsets + 1, offsets + 1 + count, offsets, lengths.begin(), std::minus());
    return chosen(Vector(std::move(lengths)), selection);
  }

 private:
  NumberReader<uint32_t> offsets_;
};

class TupleReader final : public ColumnReader {
 public:
  TupleReader(const Type& type, EncodedColumn column) {
    Region members = column.bytes;
    for (const Type& member : type.children()) {
      column.bytes = members.take_section();
      members_.push_back(open(member, column));
    }
  }

  [[nodiscard]] Vector read(size_t begin, size_t count, const Selection* selection) const override {
    std::vector<Vector> members;
    members.reserve(members_.size());
    for (const auto& member : members_) members.push_back(member->read(begin, count, selection));
    return Vector::tuple(std::move(members), selection == nullptr ? count : selection->count());
  }

 private:
  std::vector<std::unique_ptr<ColumnReader>> members_;
};

/// Takes any NULL marks off the front of `column`, and has `open_values` open the rest.
std::unique_ptr<ColumnReader> open_with_marks(const Type& type, EncodedColumn column,
                                              std::unique_ptr<ColumnReader> (*open_values)(const Type&,
                                                                                           EncodedColumn)) {
  const Region marks = type.nullable() ? column.bytes.take_section() : Region();
  if (marks.size() == 0) return open_values(type, std::move(column));
  return std::make_unique<NullableReader>(marks, column, open_values(type, column));
}

bool take_is_coded(EncodedColumn& strings) {
  return static_cast<StringForm>(strings.bytes.take(1).view()[0]) == StringForm::dictionary;
}

std::unique_ptr<ColumnReader> open_lengths(const Type& type, EncodedColumn column) {
  if (type.physical() == Physical::array) {
    std::ignore = column.bytes.take_varint();
    const Region offsets = column.bytes.take_section();
    return std::make_unique<ArrayLengthReader>(offsets, column);
  }
  if (take_is_coded(column)) return std::make_unique<CodedStringReader>(std::move(column), open_entry_lengths);
  return std::make_unique<PlainLengthReader>(std::move(column));
}

std::unique_ptr<ColumnReader> open_values(const Type& type, EncodedColumn column) {
  if (type.physical() == Physical::array) return std::make_unique<ArrayReader>(type, std::move(column));
  if (type.physical() == Physical::tuple) return std::make_unique<TupleReader>(type, std::move(column));
  if (type.id() == TypeId::json) return open_json(type.json_shape(), column);
  if (type.is_bytes()) {
    if (take_is_coded(column)) return std::make_unique<CodedStringReader>(std::move(column), open_dictionary);
    return std::make_unique<PlainStringReader>(std::move(column));
  }
  return visit_encoded(type.physical(), [&]<typename T>() -> std::unique_ptr<ColumnReader> {
    return std::make_unique<NumberReader<T>>(type.physical(), column.bytes, column.rows, std::move(column.owner));
  });
}

}  // namespace

Vector checked_codes(const Vector& codes, std::shared_ptr<const Dictionary> dictionary) {
  const std::span<const uint32_t> values = codes.values<uint32_t>();
  if (!values.empty() && extremes_of(values.data(), values.size()).max >= dictionary->size()) {
    throw Error(ErrorCode::corrupted_data, "A code lies outside its dictionary");
  }
  return Vector::coded(codes, std::move(dictionary));
}

std::unique_ptr<ColumnReader> ColumnReader::open(const Type& type, EncodedColumn column) {
  return open_with_marks(type, std::move(column), open_values);
}

std::unique_ptr<ColumnReader> ColumnReader::open_part(const Type& type, EncodedColumn column, const ColumnPart& part) {
  const Type* inner = &type;
  for (const size_t member : part.members) {
    for (size_t before = 0; before < member; ++before) std::ignore = column.bytes.take_section();
    column.bytes = column.bytes.take_section();
    inner = &inner->children()[member];
  }
  if (part.lengths) return open_with_marks(*inner, std::move(column), open_lengths);
  if (!part.path) return open(*inner, std::move(column));
  STOA_ASSERT(inner->id() == TypeId::json && !inner->nullable());
  return open_json_path(inner->json_shape(), column, *part.path, part.type);
}

}  // namespace stoa
