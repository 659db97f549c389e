#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stoa/encoding/column_reader.h"
#include "stoa/storage/layout.h"
#include "stoa/storage/part.h"
#include "storage/zones.h"

// The layout of a part's bytes. docs/storage-format.md describes it.
namespace stoa {

/// A range of a part's bytes.
struct Extent {
  uint64_t offset = 0;
  uint64_t size = 0;
};

/// A column within a row group.
struct ColumnChunk {
  Extent values;
  Extent zones;

  /// About the memory that its rows take in a merge.
  uint64_t working_bytes = 0;

  /// About what its values take when they are not encoded.
  uint64_t plain_bytes = 0;
};

/// Neighbouring rows that share their dictionaries. Granules start anew in each.
struct RowGroup {
  uint64_t rows = 0;

  /// Those of the groups before it. Not stored.
  uint64_t first_row = 0;
  std::vector<ColumnChunk> columns;

  /// One for each of computed_keys().
  std::vector<Extent> key_zones;

  /// The sparse primary index: the sorting key of each granule's first row.
  Extent first_keys;

  /// Skip indexes and projections, by their signatures.
  std::map<uint64_t, Extent> derived;
};

struct PartFooter {
  struct Column {
    uint32_t id = 0;
    std::string type;
  };

  uint64_t granule_rows = 0;

  /// The key_signature() that it was written for.
  std::string key;

  /// Whether rows with equal keys were folded as the engine says.
  bool folded = false;
  std::vector<Column> columns;
  std::vector<RowGroup> groups;

  /// Null if the part has no such column.
  [[nodiscard]] const Column* find(uint32_t id) const;

  [[nodiscard]] size_t granules(const RowGroup& group) const { return (group.rows + granule_rows - 1) / granule_rows; }
};

/// The expressions of the sorting and partition keys that are not plain columns, and have zones of their own.
[[nodiscard]] std::vector<ExpressionPtr> computed_keys(const PartLayout& layout);

/// Differs between layouts whose sorting or partition keys do.
[[nodiscard]] std::string key_signature(const PartLayout& layout);

/// The sorting key as one tuple.
[[nodiscard]] Type sorting_key_type(const PartLayout& layout);

/// Ends a part whose row groups were written to `body`, which writes to `out`. Returns the size of the part.
uint64_t finish_part(const PartFooter& footer, ChecksumSink& body, ByteSink& out);

/// An open part. Thread-safe.
class PartFile : public std::enable_shared_from_this<PartFile> {
 public:
  PartFile(PartBytes bytes, const std::string& name);

  [[nodiscard]] const PartFooter& footer() const { return footer_; }

  /// Throws unless every page matches its checksum.
  void verify() const;

  /// Null if the part has no such column.
  [[nodiscard]] const ColumnChunk* find_chunk(const RowGroup& group, uint32_t id) const;
  [[nodiscard]] std::string_view bytes(Extent extent) const;

  /// The part that a projection is stored as.
  [[nodiscard]] PartPtr inner_part(Extent extent, const std::string& name) const;
  [[nodiscard]] EncodedColumn encoded(Extent extent, size_t rows, ReadForecast forecast) const;

  /// Nothing for an array or a tuple. `dictionary` is that of the column, if it is coded.
  [[nodiscard]] std::optional<Zones> zones(const RowGroup& group, Extent extent, const Type& type,
                                           const std::shared_ptr<const Dictionary>& dictionary) const;

  [[nodiscard]] Vector first_keys(const RowGroup& group, const PartLayout& layout) const;

 private:
  struct Trailer;

  PartFile(Owner owner, const Trailer& trailer, const std::string& name);

  Owner owner_;
  std::string_view body_;
  CheckedBytes bytes_;
  PartFooter footer_;
  mutable std::mutex mutex_;
  mutable std::map<uint64_t, PartPtr> inner_parts_;
};

}  // namespace stoa
