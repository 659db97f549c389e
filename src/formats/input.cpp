#include "formats/bad_rows.h"
#include "formats/csv_tuples.h"
#include "formats/inference.h"
#include "formats/spelling.h"
#include "stoa/formats/parquet.h"

namespace stoa {
namespace {

std::unique_ptr<Reader> reader_for(const Format& format, const Target& target) {
  switch (format.syntax) {
    case Syntax::tsv:
    case Syntax::tsv_raw:
    case Syntax::csv:
      return delimited_reader(format, target);
    case Syntax::json_each_row:
    case Syntax::json_compact_each_row:
    case Syntax::json:
    case Syntax::json_compact:
    case Syntax::json_as_string:
    case Syntax::json_object_each_row:
      return json_reader(format, target);
    case Syntax::json_columns:
    case Syntax::json_compact_columns:
    case Syntax::json_columns_with_metadata:
      return json_columns_reader(format, target);
    case Syntax::custom_separated:
      return custom_separated_reader(format, target);
    case Syntax::regexp:
      return regexp_reader(target);
    case Syntax::tskv:
      return tskv_reader(target);
    case Syntax::form:
      return form_reader(target);
    case Syntax::values:
      return values_reader(target);
    case Syntax::row_binary:
    case Syntax::row_binary_with_defaults:
      return row_binary_reader(format, target);
    case Syntax::native:
      return native_reader(target);
    case Syntax::line_as_string:
    case Syntax::raw_blob:
      return string_reader(format, target);
    default:
      throw Error(ErrorCode::format_is_not_suitable_for_input, "The format {} is for output only", format.name);
  }
}

bool spells_as_csv(const Format& format, const Settings& settings) {
  return format.syntax == Syntax::csv ||
         (format.syntax == Syntax::custom_separated && CustomMarks(settings).spelling == Spelling::csv);
}

class FormatSource final : public BatchSource {
 public:
  FormatSource(const Format& format, ByteSource& input, Schema schema, InputOptions options) : input_(input) {
    if (spells_as_csv(format, options.settings) && std::ranges::any_of(schema, spreads_in_csv, &Field::type)) {
      tracked_ = std::exchange(options.track_omitted, spread_positions(schema, options.track_omitted));
      with_tuples_ = std::exchange(schema, spread_tuples(schema));
    }
    target_.emplace(std::move(schema), std::move(options));
    reader_ = reader_for(format, *target_);
    if (BadRowFilter::suits(format) && skips_bad_rows(target_->options.settings)) {
      filter_.emplace(*reader_, format, target_->options.settings);
    }
  }

  Morsel next() override {
    if (ended_) return {};
    if (!std::exchange(opened_, true)) reader_->open(input_);
    Chunk chunk = reader_->cut(input_, target_->options.chunk_bytes, rows_);
    ended_ = chunk.last;
    return [this, chunk = std::move(chunk)](const BatchConsumer& consume) {
      if (with_tuples_.empty()) return parse(chunk, consume);
      parse(chunk, [&](const Batch& batch) { consume(gather_tuples(with_tuples_, tracked_, batch)); });
    };
  }

 private:
  void parse(const Chunk& chunk, const BatchConsumer& consume) {
    filter_ ? filter_->parse(chunk, consume) : reader_->parse(chunk, consume);
  }

  InputBuffer input_;
  std::optional<Target> target_;
  std::unique_ptr<Reader> reader_;
  std::optional<BadRowFilter> filter_;
  Schema with_tuples_;  ///< The caller's columns, if the target's differ from them.
  std::vector<size_t> tracked_;
  size_t rows_ = 0;
  bool opened_ = false;
  bool ended_ = false;
};

/// Keeps a copy of what is read.
class RecordingSource final : public ByteSource {
 public:
  RecordingSource(ByteSource& source, std::string& copy) : source_(&source), copy_(&copy) {}

  size_t read(std::span<char> into) override {
    const size_t size = source_->read(into);
    copy_->append(into.data(), size);
    return size;
  }

 private:
  ByteSource* source_;
  std::string* copy_;
};

}  // namespace

std::unique_ptr<BatchSource> read_format(const Format& format, ByteSource& input, Schema schema, InputOptions options) {
  STOA_ASSERT(!schema.empty());
  if (format.syntax == Syntax::parquet) {
    ParquetRequest request = ParquetRequest::all_of(schema);
    return read_parquet([&input] { return seekable_copy(input); }, std::move(schema), std::move(options),
                        std::move(request));
  }
  return std::make_unique<FormatSource>(format, input, std::move(schema), std::move(options));
}

Schema infer_schema(const Format& format, ByteSource& input, std::string& consumed, const InputOptions& options) {
  RecordingSource recording(input, consumed);
  if (format.syntax == Syntax::parquet) return parquet_schema(*seekable_copy(recording));
  const Target target({}, options);
  const auto reader = reader_for(format, target);
  InputBuffer buffer(recording);
  return inferred(fmt::format("{} input", format.name), [&] { return reader->infer(buffer); });
}

}  // namespace stoa
