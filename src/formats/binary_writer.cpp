#include <ranges>

#include "formats/binary.h"
#include "formats/row_binary.h"
#include "formats/writer.h"
#include "stoa/base/text.h"
#include "stoa/formats/native_block.h"

namespace stoa {
namespace {

class RowBinaryWriter final : public StreamingWriter {
 public:
  RowBinaryWriter(Output output, bool json_as_string)
      : StreamingWriter(std::move(output)), json_as_string_(json_as_string) {
    if (output_.format.header == Header::none) return;
    ByteWriter header(prefix_);
    header.put_varint(output_.schema.size());
    for (const Field& field : output_.schema) header.put_string(field.name);
    if (output_.format.header == Header::names) return;
    for (const Field& field : output_.schema) header.put_string(field.type.name());
  }

  [[nodiscard]] EncodedChunk encode(const Batch& batch) const override {
    std::vector<BinaryValueWriter> columns;
    columns.reserve(output_.schema.size());
    for (size_t i = 0; i < output_.schema.size(); ++i) {
      columns.emplace_back(output_.schema[i].type, batch.columns[i], json_as_string_ ? &output_.text : nullptr);
    }
    EncodedChunk chunk{.rows = batch.rows};
    for (size_t row = 0; row < batch.rows; ++row) {
      constexpr size_t sample_rows = 64;
      if (row == sample_rows) chunk.bytes.reserve(chunk.bytes.size() * (batch.rows / sample_rows) * 5 / 4);
      for (const BinaryValueWriter& column : columns) column.write(row, chunk.bytes);
    }
    return chunk;
  }

 private:
  bool json_as_string_;
};

class NativeWriter final : public StreamingWriter {
 public:
  NativeWriter(Output output, NativeForm form) : StreamingWriter(std::move(output)), form_(form) {}

  [[nodiscard]] EncodedChunk encode(const Batch& batch) const override {
    EncodedChunk chunk{.rows = batch.rows};
    if (batch.rows != 0) write_native_block(output_.schema, batch, 0, output_.text, chunk.bytes, form_);
    return chunk;
  }

 private:
  NativeForm form_;
};

/// The bytes of the values and nothing else.
class RawBlobWriter final : public StreamingWriter {
 public:
  explicit RawBlobWriter(Output output) : StreamingWriter(std::move(output)) {
    for (const auto& [name, type] : output_.schema) {
      if (is_scalar(type.physical()) && !is_packed(type)) continue;
      throw Error(ErrorCode::not_implemented, "RawBLOB cannot hold the column {} of type {}", quoted_name(name),
                  type.name());
    }
  }

  [[nodiscard]] EncodedChunk encode(const Batch& batch) const override {
    const auto columns = batch.columns | std::views::transform(&Vector::flatten) | std::ranges::to<std::vector>();
    EncodedChunk chunk{.rows = batch.rows};
    for (size_t row = 0; row < batch.rows; ++row) {
      for (const auto& [field, values] : std::views::zip(output_.schema, columns)) {
        if (values.is_null(row)) continue;
        field.type.is_bytes() ? chunk.bytes.append(values.values<std::string_view>()[row])
                              : append_scalars(field.type, values, row, row + 1, chunk.bytes);
      }
    }
    return chunk;
  }
};

}  // namespace

std::unique_ptr<FormatWriter> binary_writer(Output output, const Settings& settings) {
  if (output.format.syntax == Syntax::native)
    return std::make_unique<NativeWriter>(std::move(output), NativeForm::of(settings));
  if (output.format.syntax == Syntax::raw_blob) return std::make_unique<RawBlobWriter>(std::move(output));
  return std::make_unique<RowBinaryWriter>(std::move(output), settings.output_format_binary_write_json_as_string);
}

}  // namespace stoa
