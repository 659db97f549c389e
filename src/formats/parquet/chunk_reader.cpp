#include "formats/parquet/chunk_reader.h"

#include "formats/parquet/codecs.h"
#include "formats/parquet/integers.h"
#include "formats/parquet/values.h"
#include "stoa/columns/dictionary.h"

namespace stoa::parquet {
namespace {

template <typename T>
T largest(const Buffer<T>& values) {
  T most = 0;
  for (const T value : values) most = std::max(most, value);
  return most;
}

/// `size` is the bytes that they take, if the header says it.
Buffer<uint8_t> read_levels(ByteReader& input, uint8_t highest, Encoding encoding, std::optional<size_t> size,
                            size_t count) {
  if (highest == 0) {
    std::ignore = input.get_bytes(size.value_or(0));
    return {};
  }
  if (encoding != Encoding::rle && encoding != Encoding::bit_packed) {
    throw Error(ErrorCode::incorrect_data, "The encoding {} is unknown for levels", std::to_underlying(encoding));
  }
  const unsigned width = std::bit_width(highest);
  Buffer<uint8_t> levels =
      encoding == Encoding::bit_packed
          ? decode_high_bits(input, width, count)
          : decode_runs<uint8_t>(input.get_bytes(size ? *size : input.get<uint32_t>()), width, count);
  if (largest(levels) > highest) {
    throw Error(ErrorCode::incorrect_data, "A level is {}, where the schema allows {}", largest(levels), highest);
  }
  return levels;
}

}  // namespace

ChunkReader::ChunkReader(const Node& leaf, Type type, const SeekableInput& input, const ColumnChunk& chunk,
                         uint64_t rows)
    : leaf_(&leaf), type_(std::move(type)), chunk_(&chunk), rows_left_(rows), levels_left_(chunk.values) {
  if (chunk.start > input.size() || chunk.stored_bytes > input.size() - chunk.start) {
    throw Error(ErrorCode::incorrect_data, "Its {} bytes from byte {} on pass the end of the file, which has {}",
                chunk.stored_bytes, chunk.start, input.size());
  }
  rest_ = input.read(chunk.start, chunk.stored_bytes);
}

LeafRows ChunkReader::read(size_t rows) {
  const bool in_list = leaf_->levels.repetition != 0;
  LeafRows out;
  std::vector<Vector> pieces;
  size_t wanted = rows;
  // A row of lists may go on in the next page.
  while ((wanted != 0 || in_list) && fill_page()) {
    size_t count = 0;
    if (in_list) {
      count = take_levels(wanted, out);
    } else {
      count = std::min(wanted, page_levels_ - next_level_);
      next_level_ += count;
      wanted -= count;
    }
    pieces.push_back(page_.values.slice(next_value_, count));
    next_value_ += count;
    if (next_level_ < page_levels_) break;
  }
  if (wanted != 0) throw Error(ErrorCode::incorrect_data, "It has fewer rows than its row group");
  if (in_list && out.repetitions[0] != 0) throw Error(ErrorCode::incorrect_data, "It starts inside a list");
  rows_left_ -= rows;
  if (rows_left_ == 0 && (levels_left_ != 0 || next_level_ < page_levels_)) {
    throw Error(ErrorCode::incorrect_data, "It has more rows than its row group");
  }
  out.values = Vector::concat(pieces);
  return out;
}

size_t ChunkReader::take_levels(size_t& rows_wanted, LeafRows& out) {
  size_t end = next_level_;
  size_t values = 0;
  for (; end < page_levels_ && (rows_wanted != 0 || page_.repetitions[end] != 0); ++end) {
    rows_wanted -= static_cast<size_t>(page_.repetitions[end] == 0);
    values += static_cast<size_t>(page_.definitions[end] >= leaf_->levels.slot);
  }
  out.definitions.append({&page_.definitions[next_level_], end - next_level_});
  out.repetitions.append({&page_.repetitions[next_level_], end - next_level_});
  next_level_ = end;
  return values;
}

bool ChunkReader::fill_page() {
  while (next_level_ == page_levels_) {
    if (levels_left_ == 0) return false;
    const uint64_t offset = chunk_->start + chunk_->stored_bytes - rest_.view.size();
    try {
      read_page();
    } catch (const Error& error) {
      throw located(error, fmt::format("The page at byte {}", offset));
    }
  }
  return true;
}

void ChunkReader::read_page() {
  ByteReader input(rest_.view);
  const PageHeader header = read_page_header(input);
  const SharedBytes stored{input.get_bytes(header.stored_bytes), rest_.owner};
  rest_.view = input.rest();
  if (header.checksum && *header.checksum != page_checksum(stored.view)) {
    throw Error(ErrorCode::incorrect_data, "Its bytes do not match its checksum");
  }
  if (header.kind == PageKind::dictionary) read_dictionary(header, stored);
  if (header.kind == PageKind::data || header.kind == PageKind::data_v2) read_data(header, stored);
}

void ChunkReader::read_dictionary(const PageHeader& header, const SharedBytes& stored) {
  const Encoding encoding = header.encoding == Encoding::plain_dictionary ? Encoding::plain : header.encoding;
  entries_ = decode_values(leaf_->element, type_, encoding, decompress(chunk_->codec, stored, header.plain_bytes),
                           header.values);
  if (type_.is_string()) dictionary_ = Dictionary::of(*entries_, false, chunk_->values);
}

void ChunkReader::read_data(const PageHeader& header, const SharedBytes& stored) {
  if (header.values > levels_left_) {
    throw Error(ErrorCode::incorrect_data, "It has {} values, and its column {} more", header.values, levels_left_);
  }
  const Levels levels = leaf_->levels;
  const bool is_v2 = header.kind == PageKind::data_v2;
  const auto known = [&](size_t size) { return is_v2 ? std::optional(size) : std::nullopt; };
  SharedBytes bytes = is_v2 ? stored : decompress(chunk_->codec, stored, header.plain_bytes);
  ByteReader input(bytes.view);
  page_.repetitions =
      read_levels(input, levels.repetition, header.repetition_encoding, known(header.repetition_bytes), header.values);
  page_.definitions =
      read_levels(input, levels.definition, header.definition_encoding, known(header.definition_bytes), header.values);
  bytes.view = input.rest();
  if (is_v2 && header.compressed) {
    const size_t level_bytes = std::min(header.repetition_bytes + header.definition_bytes, header.plain_bytes);
    bytes = decompress(chunk_->codec, bytes, header.plain_bytes - level_bytes);
  }
  const size_t present =
      levels.definition == 0 ? header.values : std::ranges::count(page_.definitions, levels.definition);
  page_.values = present_values(header.encoding, bytes, present);
  if (present != header.values && levels.nullable()) page_.values = with_gaps(page_.values);
  levels_left_ -= header.values;
  page_levels_ = header.values;
  next_level_ = 0;
  next_value_ = 0;
}

Vector ChunkReader::present_values(Encoding encoding, const SharedBytes& bytes, size_t count) const {
  if (count == 0 || (encoding != Encoding::plain_dictionary && encoding != Encoding::rle_dictionary)) {
    return decode_values(leaf_->element, type_, encoding, bytes, count);
  }
  if (!entries_) throw Error(ErrorCode::incorrect_data, "It has codes, and its column no dictionary");
  ByteReader input(bytes.view);
  const auto width = input.get<uint8_t>();
  Buffer<uint32_t> codes = decode_runs<uint32_t>(input.rest(), width, count);
  if (largest(codes) >= entries_->size()) {
    throw Error(ErrorCode::incorrect_data, "It has the code {}, and its dictionary {} entries", largest(codes),
                entries_->size());
  }
  return dictionary_ ? Vector::coded(Vector(std::move(codes)), dictionary_) : entries_->take(codes);
}

/// Spreads the values that are there over the places of the page's definition levels.
Vector ChunkReader::with_gaps(const Vector& present) const {
  const Levels levels = leaf_->levels;
  const Vector source = present.size() != 0 ? present : Vector::constant(type_, Value::default_of(type_), 1);
  const auto last = static_cast<uint32_t>(source.size() - 1);
  Buffer<uint32_t> places(page_.definitions.size());
  Buffer<uint8_t> nulls(page_.definitions.size());
  size_t count = 0;
  uint32_t next = 0;
  for (const uint8_t level : page_.definitions) {
    places[count] = std::min(next, last);
    nulls[count] = static_cast<uint8_t>(level != levels.definition);
    next += static_cast<uint32_t>(level == levels.definition);
    count += static_cast<size_t>(level >= levels.slot);
  }
  places.resize(count);
  nulls.resize(count);
  return source.take(places).with_nulls(Vector(std::move(nulls)));
}

}  // namespace stoa::parquet
