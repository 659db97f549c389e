#include "formats/writer.h"

namespace stoa {
namespace {

class NullWriter final : public FormatWriter {
 public:
  [[nodiscard]] EncodedChunk encode(const Batch& batch) const override { return {.rows = batch.rows}; }
  void write(EncodedChunk /*chunk*/) override {}
  void finish(const OutputStatistics& /*statistics*/) override {}
};

}  // namespace

std::unique_ptr<FormatWriter> write_format(const Format& format, ByteSink& output, Schema schema,
                                           const Settings& settings, const TimeZone& zone, Workers workers) {
  if (!format.writable()) {
    throw Error(ErrorCode::format_is_not_suitable_for_output, "The format {} is for input only", format.name);
  }
  Output parts{.format = format,
               .sink = &output,
               .schema = std::move(schema),
               .text = TextOptions::of(settings, zone),
               .workers = workers};
  switch (format.syntax) {
    case Syntax::null:
      return std::make_unique<NullWriter>();
    case Syntax::json:
    case Syntax::json_compact:
    case Syntax::json_object_each_row:
    case Syntax::json_columns:
    case Syntax::json_compact_columns:
    case Syntax::json_columns_with_metadata:
    case Syntax::json_with_progress:
    case Syntax::json_compact_with_progress:
    case Syntax::xml:
      return document_writer(std::move(parts), settings);
    case Syntax::raw_blob:
    case Syntax::row_binary:
    case Syntax::native:
      return binary_writer(std::move(parts), settings);
    case Syntax::parquet:
      return parquet_writer(std::move(parts), settings);
    case Syntax::vertical:
    case Syntax::pretty:
    case Syntax::pretty_compact:
    case Syntax::pretty_space:
      return pretty_writer(std::move(parts), settings);
    default:
      return text_writer(std::move(parts), settings);
  }
}

}  // namespace stoa
