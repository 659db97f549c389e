#include "formats/binary.h"
#include "formats/writer.h"
#include "stoa/formats/native.h"

namespace stoa {
namespace {

/// Requires: `values` is flat in all its children.
void write_value(const Type& type, const Vector& values, size_t row, Buffer<char>& out) {
  if (type.nullable()) {
    const bool is_null = values.is_null(row) || type.id() == TypeId::nothing;
    out.push_back(is_null ? 1 : 0);
    if (is_null) return;
  }
  if (is_scalar(type.physical())) return append_scalars(type, values, row, row + 1, out);
  if (type.physical() == Physical::tuple) {
    for (size_t i = 0; i < type.children().size(); ++i) write_value(type.children()[i], values.children()[i], row, out);
    return;
  }
  const std::span<const uint32_t> offsets = values.offsets();
  append_varint(offsets[row + 1] - offsets[row], out);
  for (size_t i = offsets[row]; i < offsets[row + 1]; ++i) write_value(type.element(), values.elements(), i, out);
}

class RowBinaryWriter final : public StreamingWriter {
 public:
  explicit RowBinaryWriter(Output output) : StreamingWriter(std::move(output)) {
    if (output_.format.header == Header::none) return;
    ByteWriter header(prefix_);
    header.put_varint(output_.schema.size());
    for (const Field& field : output_.schema) header.put_string(field.name);
    if (output_.format.header == Header::names) return;
    for (const Field& field : output_.schema) header.put_string(field.type.name());
  }

  [[nodiscard]] EncodedChunk encode(const Batch& batch) const override {
    std::vector<Vector> columns;
    std::ranges::transform(batch.columns, std::back_inserter(columns), &Vector::flatten_deep);
    EncodedChunk chunk{.rows = batch.rows};
    for (size_t row = 0; row < batch.rows; ++row) {
      for (size_t i = 0; i < output_.schema.size(); ++i) {
        write_value(output_.schema[i].type, columns[i], row, chunk.bytes);
      }
    }
    return chunk;
  }
};

class NativeWriter final : public StreamingWriter {
 public:
  explicit NativeWriter(Output output) : StreamingWriter(std::move(output)) {}

  [[nodiscard]] EncodedChunk encode(const Batch& batch) const override {
    EncodedChunk chunk{.rows = batch.rows};
    if (batch.rows == 0) return chunk;
    append_varint(output_.schema.size(), chunk.bytes);
    append_varint(batch.rows, chunk.bytes);
    for (size_t i = 0; i < output_.schema.size(); ++i) {
      const auto& [name, type] = output_.schema[i];
      append_string(name, chunk.bytes);
      // Revision 0 is older than time zones in the name of DateTime.
      append_string(type.id() == TypeId::datetime && type == type.bare() ? "DateTime" : type.name(), chunk.bytes);
      write_native_column(type, batch.columns[i], chunk.bytes);
    }
    return chunk;
  }
};

}  // namespace

std::unique_ptr<FormatWriter> binary_writer(Output output) {
  if (output.format.syntax == Syntax::native) return std::make_unique<NativeWriter>(std::move(output));
  return std::make_unique<RowBinaryWriter>(std::move(output));
}

}  // namespace stoa
