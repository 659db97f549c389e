#pragma once

#include <functional>
#include <mutex>
#include <optional>

#include "stoa/storage/part_writer.h"
#include "storage/part_file.h"

namespace stoa {

/// Rows in no particular order, fetched a column at a time so that few are in memory at once.
struct UnsortedRows {
  size_t rows = 0;

  /// The pieces of a column of the layout, which make `rows` rows. Called on any thread.
  std::function<std::vector<Vector>(size_t column)> fetch;

  /// If set, this row and those that sort after it are left for later; if rows are folded, so are all with its key.
  std::optional<uint32_t> stop_row;

  /// If there are any, a byte for each row: 0 for one that is deleted.
  std::span<const uint8_t> live;
};

/// A row group of another part, with the same rows and keys.
struct CopiedRows {
  const PartFile& file;
  const RowGroup& group;

  /// For a column of the layout, its bytes in `group`; null if it must be fetched and encoded.
  std::function<const ColumnChunk*(size_t column)> unchanged;

  /// As join_for_writing gives it. Called on any thread.
  std::function<Vector(size_t column)> fetch;
};

/// Writes a part, one row group after another.
class RowGroupWriter {
 public:
  explicit RowGroupWriter(const PartTarget& target);

  /// Sorts `input` and writes it as the next row group. Returns the rows that it has dealt with, in their order.
  Buffer<uint32_t> write(const UnsortedRows& input);

  void copy(const CopiedRows& input);

  [[nodiscard]] PartSize finish();

 private:
  void write_keys(const Batch& keys, std::span<const uint32_t> order, RowGroup& group);
  void write_derived(const Batch& rows, RowGroup& group, const Workers& workers);
  [[nodiscard]] ColumnChunk write_chunk(const StoredColumn& column, const Vector& values);
  [[nodiscard]] Extent append(std::string_view bytes);

  const PartTarget& target_;
  PartFooter footer_;
  std::mutex mutex_;
  ChecksumSink body_;
};

}  // namespace stoa
