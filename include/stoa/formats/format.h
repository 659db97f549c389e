#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "stoa/base/settings.h"
#include "stoa/base/stream.h"
#include "stoa/base/task_pool.h"
#include "stoa/base/time_zone.h"
#include "stoa/columns/batch_source.h"

namespace stoa {

/// How a format spells its rows.
enum class Syntax : uint8_t {
  tsv,
  tsv_raw,
  csv,
  json_each_row,
  json_compact_each_row,
  json,
  json_compact,
  json_object_each_row,
  json_columns,
  json_compact_columns,
  json_columns_with_metadata,
  custom_separated,
  tskv,
  values,
  row_binary,
  native,
  line_as_string,
  raw_blob,
  // These are for input only.
  json_as_string,
  regexp,
  form,
  row_binary_with_defaults,
  // These are for output only.
  json_with_progress,
  json_compact_with_progress,
  sql_insert,
  xml,
  markdown,
  vertical,
  pretty,
  pretty_compact,
  pretty_space,
  null,
  // For both, but by columns and as a whole file.
  parquet,
};

/// NULL in the Pretty formats, and in those of JSON that have only strings.
inline constexpr std::string_view null_symbol = "ᴺᵁᴸᴸ";

enum class Header : uint8_t { none, names, names_and_types };

struct Format {
  std::string_view name;
  Syntax syntax = Syntax::tsv;
  Header header = Header::none;

  /// In a JSON syntax: every value is a string that holds its plain text.
  bool values_as_strings = false;

  /// In JSONEachRow: every row is spread over indented lines.
  bool indented = false;

  /// By name or alias, in any letter case. Throws unknown_format, or not_implemented for one that only ClickHouse has.
  [[nodiscard]] static Format named(std::string_view name);

  /// By the extension of a path that has no compression suffix.
  [[nodiscard]] static std::optional<Format> of_file(std::string_view path);
  [[nodiscard]] static std::span<const Format> all();

  [[nodiscard]] bool readable() const { return syntax < Syntax::json_with_progress || syntax == Syntax::parquet; }
  [[nodiscard]] bool writable() const {
    return syntax < Syntax::json_as_string || syntax >= Syntax::json_with_progress;
  }

  /// Whether the output ends with the counts of OutputStatistics.
  [[nodiscard]] bool shows_statistics() const {
    return syntax == Syntax::json || syntax == Syntax::json_compact || syntax == Syntax::json_columns_with_metadata ||
           syntax == Syntax::json_with_progress || syntax == Syntax::json_compact_with_progress ||
           syntax == Syntax::xml;
  }

  /// Whether one output can follow another in a file.
  [[nodiscard]] bool appendable() const;
  [[nodiscard]] std::string_view content_type() const;
};

struct EvaluatedField {
  Value value;        ///< Of the column's type. NULL counts as a NULL in the input does.
  size_t length = 0;  ///< The bytes of text that the expression took.
};

struct InputOptions {
  Settings settings;
  const TimeZone* zone = &TimeZone::utc();

  /// Positions in the schema. For each, batches get one more UInt8 column, after those of the schema: 1 where the
  /// input gave no value, so that the column holds its type's default.
  std::vector<size_t> track_omitted;

  /// For Values: evaluates the expression at the start of `text`, which is more than a plain literal. Called on any
  /// thread. Without it such a field is an error.
  std::function<EvaluatedField(std::string_view text, const Type& type)> evaluate;

  /// For Native and RowBinaryWithNamesAndTypes: converts a column that came with another type. Called on any thread.
  /// Without it that is an error.
  std::function<Vector(const Vector& values, const Type& from, const Type& to)> convert;

  /// About how much input one morsel parses.
  size_t chunk_bytes = size_t{1} << 20;
};

/// The rows of `input`, which must outlive the result and is not touched before the first next(). next() cuts chunks,
/// and morsels parse them. Either may throw for bad input, naming the row and column.
[[nodiscard]] std::unique_ptr<BatchSource> read_format(const Format& format, ByteSource& input, Schema schema,
                                                       InputOptions options);

/// The columns that the start of `input` suggests. What it reads is appended to `consumed`: go on with
/// MemorySource(consumed, &input). Throws cannot_extract_table_structure.
[[nodiscard]] Schema infer_schema(const Format& format, ByteSource& input, std::string& consumed,
                                  const InputOptions& options);

struct OutputStatistics {
  double elapsed_seconds = 0;
  uint64_t rows_read = 0;
  uint64_t bytes_read = 0;
  std::optional<uint64_t> rows_before_limit;

  /// The one row of WITH TOTALS, for the formats that can show it.
  std::optional<Batch> totals;

  /// The two rows of the setting `extremes`, likewise.
  std::optional<Batch> extremes;
};

/// A batch on its way from FormatWriter::encode to FormatWriter::write.
struct EncodedChunk {
  Buffer<char> bytes;
  size_t rows = 0;
  Batch batch;  ///< For formats whose layout depends on the rows before.
};

/// Writes one result: any number of write() calls in order and then finish(), from one thread at a time. Nothing
/// reaches the sink before the first of these, which also sends the header.
class FormatWriter {
 public:
  virtual ~FormatWriter() = default;

  /// Does the real work. Thread-safe, also alongside write(). The vectors may have any shape.
  [[nodiscard]] virtual EncodedChunk encode(const Batch& batch) const = 0;

  virtual void write(EncodedChunk chunk) = 0;
  virtual void finish(const OutputStatistics& statistics) = 0;
};

/// `output` must outlive the result. `workers` help with what a format cannot do in encode().
[[nodiscard]] std::unique_ptr<FormatWriter> write_format(const Format& format, ByteSink& output, Schema schema,
                                                         const Settings& settings, const TimeZone& zone,
                                                         Workers workers = {});

}  // namespace stoa
