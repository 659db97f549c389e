#pragma once

#include <deque>

#include "formats/parquet/schema.h"
#include "stoa/columns/string_table.h"

namespace stoa::parquet {

struct PageOptions {
  Codec codec = Codec::zstd;
  bool has_checksums = true;
};

/// Encodes one column chunk in memory: pages of codes while its dictionary pays, then plain pages.
class ChunkWriter {
 public:
  /// `leaf` is leaf_for(type).
  ChunkWriter(Element leaf, Type type, Levels levels, PageOptions pages);

  /// Adds whole rows. `values` is as encode_plain takes them, one for each definition level that is the highest.
  void add(const Vector& values, std::span<const uint8_t> definitions, std::span<const uint8_t> repetitions);

  /// About the bytes that it holds.
  [[nodiscard]] size_t size() const { return pages_.size() + plain_.size() + dictionary_.size(); }

  /// Writes the chunk, which starts at `offset` in the file. Nothing may be added afterwards.
  [[nodiscard]] ColumnChunk finish(uint64_t offset, ByteSink& sink);

 private:
  void widen_bounds(const Vector& values);
  [[nodiscard]] std::string bound_bytes(const Value& bound) const;
  void end_page();

  /// Appends the page's values as codes, unless the dictionary no longer pays.
  [[nodiscard]] bool append_codes(Buffer<char>& body);
  void append_page(PageHeader header, std::span<const char> body, Buffer<char>& out);

  Element leaf_;
  Type type_;
  Levels levels_;
  ColumnChunk chunk_;
  bool has_checksums_;
  Buffer<char> pages_;

  bool has_bounds_;
  Value min_;
  Value max_;

  // The page that is being filled.
  Buffer<char> plain_;
  size_t plain_values_ = 0;
  Buffer<uint8_t> definitions_;
  Buffer<uint8_t> repetitions_;

  bool makes_codes_;
  StringTable codes_;                ///< Of values in the plain encoding.
  std::deque<std::string> entries_;  ///< What `codes_` points into.
  Buffer<char> dictionary_;          ///< The first `dictionary_size_` entries, which are those that pages use.
  size_t dictionary_size_ = 0;
};

}  // namespace stoa::parquet
