#pragma once

#include "formats/parquet/schema.h"

namespace stoa::parquet {

/// What one leaf has for some rows.
struct LeafRows {
  /// One for each row or, inside lists, for each element of the innermost. NULL where the leaf is not there.
  Vector values;

  // The levels, only inside lists. They also have entries for lists that are empty or missing.
  Buffer<uint8_t> definitions;
  Buffer<uint8_t> repetitions;
};

/// Decodes a column chunk, a page at a time. Strings from its dictionary stay coded.
class ChunkReader {
 public:
  /// `type` is a decoded_type() of `leaf`. Reads the chunk's bytes. `leaf` and `chunk` must outlive the reader.
  ChunkReader(const Node& leaf, Type type, const SeekableInput& input, const ColumnChunk& chunk, uint64_t rows);

  /// The next rows. Requires: the row group has that many left, and `rows` is not 0.
  [[nodiscard]] LeafRows read(size_t rows);

 private:
  /// Whether there are more levels, which it makes page_ have.
  [[nodiscard]] bool fill_page();
  void read_page();
  void read_dictionary(const PageHeader& header, const SharedBytes& stored);
  void read_data(const PageHeader& header, const SharedBytes& stored);
  [[nodiscard]] Vector present_values(Encoding encoding, const SharedBytes& bytes, size_t count) const;
  [[nodiscard]] Vector with_gaps(const Vector& present) const;

  /// Moves the page's levels to `out` up to where a row starts that is not wanted. Returns their number of values.
  size_t take_levels(size_t& rows_wanted, LeafRows& out);

  const Node* leaf_;
  Type type_;
  const ColumnChunk* chunk_;
  SharedBytes rest_;
  uint64_t rows_left_;
  uint64_t levels_left_;  ///< After the page.

  std::optional<Vector> entries_;
  std::shared_ptr<const Dictionary> dictionary_;

  LeafRows page_;
  size_t page_levels_ = 0;
  size_t next_level_ = 0;
  size_t next_value_ = 0;
};

}  // namespace stoa::parquet
