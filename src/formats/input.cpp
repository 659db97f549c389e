#include <unordered_set>

#include "formats/csv_tuples.h"
#include "formats/reader.h"
#include "stoa/base/text.h"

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
      return json_reader(format, target);
    case Syntax::values:
      return values_reader(target);
    case Syntax::row_binary:
      return row_binary_reader(format, target);
    case Syntax::native:
      return native_reader(target);
    case Syntax::line_as_string:
      return line_reader(target);
    default:
      throw Error(ErrorCode::not_implemented, "The format {} is for output only", format.name);
  }
}

class FormatSource final : public BatchSource {
 public:
  FormatSource(const Format& format, ByteSource& input, Schema schema, InputOptions options) : input_(input) {
    if (format.syntax == Syntax::csv && std::ranges::any_of(schema, spreads_in_csv, &Field::type)) {
      tracked_ = std::exchange(options.track_omitted, spread_positions(schema, options.track_omitted));
      with_tuples_ = std::exchange(schema, spread_tuples(schema));
    }
    target_.emplace(std::move(schema), std::move(options));
    reader_ = reader_for(format, *target_);
  }

  Morsel next() override {
    if (ended_) return {};
    if (!std::exchange(opened_, true)) reader_->open(input_);
    Chunk chunk = reader_->cut(input_, target_->options.chunk_bytes, rows_);
    ended_ = chunk.last;
    return [this, chunk = std::move(chunk)](const BatchConsumer& consume) {
      if (with_tuples_.empty()) return reader_->parse(chunk, consume);
      reader_->parse(chunk, [&](const Batch& batch) { consume(gather_tuples(with_tuples_, tracked_, batch)); });
    };
  }

 private:
  InputBuffer input_;
  std::optional<Target> target_;
  std::unique_ptr<Reader> reader_;
  Schema with_tuples_;  ///< The caller's columns, if the target's differ from them.
  std::vector<size_t> tracked_;
  size_t rows_ = 0;
  bool opened_ = false;
  bool ended_ = false;
};

void check_names_differ(const Schema& schema) {
  std::unordered_set<std::string_view> names;
  for (const Field& field : schema) {
    if (names.insert(field.name).second) continue;
    throw Error(ErrorCode::incorrect_data, "The header names the column {} twice", excerpt(field.name));
  }
}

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
  return std::make_unique<FormatSource>(format, input, std::move(schema), std::move(options));
}

Schema infer_schema(const Format& format, ByteSource& input, std::string& consumed, const InputOptions& options) {
  const Target target({}, options);
  const auto reader = reader_for(format, target);
  RecordingSource recording(input, consumed);
  InputBuffer buffer(recording);
  std::string cause = "it has no rows";
  try {
    Schema schema = reader->infer(buffer);
    check_names_differ(schema);
    if (!schema.empty()) return schema;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::memory_limit_exceeded || error.code() == ErrorCode::query_was_cancelled) throw;
    cause = error.what();
  }
  throw Error(ErrorCode::cannot_extract_table_structure, "Cannot infer the columns of the {} input: {}", format.name,
              cause)
      .with_hint("The structure can be given explicitly.");
}

}  // namespace stoa
