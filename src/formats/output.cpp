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
                                           const Settings& settings, const TimeZone& zone) {
  Output parts{.format = format, .sink = &output, .schema = std::move(schema), .text = TextOptions::of(settings, zone)};
  switch (format.syntax) {
    case Syntax::null:
      return std::make_unique<NullWriter>();
    case Syntax::json_as_string:
      throw Error(ErrorCode::not_implemented, "The format {} is for input only", format.name);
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
