#include "formats/parquet/chunk_writer.h"

#include <cmath>

#include "formats/parquet/codecs.h"
#include "formats/parquet/integers.h"
#include "formats/parquet/values.h"
#include "stoa/columns/builder.h"

namespace stoa::parquet {
namespace {

// A page ends with the batch that takes it past either.
constexpr size_t page_bytes = size_t{1} << 20;
constexpr size_t page_values = size_t{1} << 16;

constexpr size_t max_dictionary_bytes = size_t{1} << 20;
constexpr size_t max_bound_bytes = 1024;

void append_levels(std::span<const uint8_t> levels, uint8_t highest, Buffer<char>& out) {
  if (highest == 0) return;
  const size_t start = out.size();
  out.extend(sizeof(uint32_t));
  encode_runs(levels, std::bit_width(highest), out);
  store(&out[start], static_cast<uint32_t>(out.size() - start - sizeof(uint32_t)));
}

}  // namespace

ChunkWriter::ChunkWriter(Element leaf, Type type, Levels levels, PageOptions pages)
    : leaf_(std::move(leaf)),
      type_(std::move(type)),
      levels_(levels),
      chunk_{.codec = pages.codec, .statistics = {.nulls = 0}},
      has_checksums_(pages.has_checksums),
      // The format would order other values of 16 bytes by those bytes.
      has_bounds_(type_.id() != TypeId::json &&
                  (leaf_.storage != Storage::fixed_bytes || type_.is_string() || type_.is_decimal())),
      makes_codes_(leaf_.storage != Storage::boolean) {}

void ChunkWriter::add(const Vector& values, std::span<const uint8_t> definitions,
                      std::span<const uint8_t> repetitions) {
  encode_plain(leaf_, type_, values, plain_);
  plain_values_ += values.size();
  definitions_.append(definitions);
  repetitions_.append(repetitions);
  chunk_.values += definitions.size();
  *chunk_.statistics.nulls += definitions.size() - values.size();
  if (has_bounds_ && values.size() != 0) widen_bounds(values);
  if (plain_.size() >= page_bytes || definitions_.size() >= page_values) end_page();
}

void ChunkWriter::widen_bounds(const Vector& values) {
  visit_scalar(values.physical(), [&]<typename T>() {
    T min = values.values<T>()[0];
    T max = min;
    for (const T value : values.values<T>()) {
      min = std::min(min, value);
      max = std::max(max, value);
    }
    if constexpr (std::is_floating_point_v<T>) {
      // Readers differ in what they make of bounds beside NaN.
      has_bounds_ = std::ranges::none_of(values.values<T>(), [](T value) { return std::isnan(value); });
      if (min == 0) min = -T{0};
      if (max == 0) max = T{0};
    }
    if (min_.is_null() || Value(min) < min_) min_ = min;
    if (max_.is_null() || max_ < Value(max)) max_ = max;
  });
}

std::string ChunkWriter::bound_bytes(const Value& bound) const {
  if (leaf_.storage == Storage::bytes) return bound.text();
  Buffer<char> bytes;
  encode_plain(leaf_, type_, make_vector(type_, {&bound, 1}), bytes);
  return {bytes.data(), bytes.size()};
}

bool ChunkWriter::append_codes(Buffer<char>& body) {
  const size_t width = plain_width(leaf_);
  // A first page of mostly distinct values speaks for the rest.
  const size_t most_entries = pages_.empty() ? plain_values_ - (plain_values_ / 4) : SIZE_MAX;
  size_t bytes = dictionary_.size();
  const auto keep = [&](std::string_view entry) -> std::string_view {
    bytes += entry.size();
    return entries_.emplace_back(entry);
  };
  Buffer<uint32_t> codes(plain_values_);
  codes_.reserve(plain_values_);
  const char* at = plain_.data();
  for (uint32_t& code : codes) {
    const std::string_view entry(at, width != 0 ? width : sizeof(uint32_t) + load<uint32_t>(at));
    at += entry.size();
    code = codes_.insert(entry, hash_bytes(entry), keep);
    if (bytes > max_dictionary_bytes || codes_.size() > most_entries) return false;
  }
  for (const std::string_view entry : codes_.strings().subspan(dictionary_size_)) dictionary_.append(entry);
  dictionary_size_ = codes_.size();
  const unsigned bits = std::max<unsigned>(std::bit_width(dictionary_size_ - 1), 1);
  body.push_back(static_cast<char>(bits));
  encode_runs<uint32_t>(codes, bits, body);
  return true;
}

void ChunkWriter::end_page() {
  Buffer<char> body;
  append_levels(repetitions_, levels_.repetition, body);
  append_levels(definitions_, levels_.definition, body);
  makes_codes_ = makes_codes_ && plain_values_ != 0 && append_codes(body);
  if (leaf_.storage == Storage::boolean) {
    encode_bits(std::span(reinterpret_cast<const uint8_t*>(plain_.data()), plain_.size()), 1, body);
  } else if (!makes_codes_) {
    body.append(plain_);
    codes_ = {};
    entries_.clear();
  }
  append_page({.values = definitions_.size(), .encoding = makes_codes_ ? Encoding::rle_dictionary : Encoding::plain},
              body, pages_);
  plain_.clear();
  plain_values_ = 0;
  definitions_.clear();
  repetitions_.clear();
}

void ChunkWriter::append_page(PageHeader header, std::span<const char> body, Buffer<char>& out) {
  const Buffer<char> stored = compress(chunk_.codec, body);
  if (std::max(body.size(), stored.size()) > max_page_bytes || header.values > max_page_values) {
    throw Error(ErrorCode::too_large_string_size, "{} values in {} bytes are too many for a page of Parquet",
                header.values, body.size());
  }
  header.plain_bytes = body.size();
  header.stored_bytes = stored.size();
  if (has_checksums_) header.checksum = page_checksum(stored);
  const std::string head = page_header_bytes(header);
  out.append(head);
  out.append(stored);
  chunk_.plain_bytes += head.size() + body.size();
}

ColumnChunk ChunkWriter::finish(uint64_t offset, ByteSink& sink) {
  if (!definitions_.empty()) end_page();
  Buffer<char> first_page;
  if (dictionary_size_ != 0) {
    append_page({.kind = PageKind::dictionary, .values = dictionary_size_}, dictionary_, first_page);
    sink.write({first_page.data(), first_page.size()});
  }
  sink.write({pages_.data(), pages_.size()});
  chunk_.start = offset;
  chunk_.data_start = offset + first_page.size();
  chunk_.stored_bytes = first_page.size() + pages_.size();
  if (has_bounds_ && !min_.is_null()) {
    std::string min = bound_bytes(min_);
    std::string max = bound_bytes(max_);
    if (std::max(min.size(), max.size()) <= max_bound_bytes) {
      chunk_.statistics.min = std::move(min);
      chunk_.statistics.max = std::move(max);
    }
  }
  return chunk_;
}

}  // namespace stoa::parquet
