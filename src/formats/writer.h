#pragma once

#include "stoa/columns/value_text.h"
#include "stoa/formats/format.h"

namespace stoa {

/// What every writer is made from.
struct Output {
  Format format;
  ByteSink* sink = nullptr;
  Schema schema;
  TextOptions text;
  Workers workers;
};

/// A writer whose output is a prefix, its chunks, and a suffix.
class StreamingWriter : public FormatWriter {
 public:
  void write(EncodedChunk chunk) final {
    std::string_view bytes(chunk.bytes.data(), chunk.bytes.size());
    if (rows_ == 0 && chunk.rows != 0) bytes.remove_prefix(row_separator_.size());
    rows_ += chunk.rows;
    send(bytes);
  }

  void finish(const OutputStatistics& statistics) final { send(suffix(rows_, statistics)); }

 protected:
  explicit StreamingWriter(Output output) : output_(std::move(output)) {}

  [[nodiscard]] virtual std::string suffix(size_t /*rows*/, const OutputStatistics& /*statistics*/) const { return ""; }

  Output output_;
  std::string prefix_;
  std::string_view row_separator_;  ///< encode() puts it before every row, and the first is dropped.

 private:
  void send(std::string_view bytes) {
    if (!prefix_.empty()) output_.sink->write(std::exchange(prefix_, {}));
    if (!bytes.empty()) output_.sink->write(bytes);
  }

  size_t rows_ = 0;
};

[[nodiscard]] std::unique_ptr<FormatWriter> text_writer(Output output, const Settings& settings);
[[nodiscard]] std::unique_ptr<FormatWriter> document_writer(Output output, const Settings& settings);
[[nodiscard]] std::unique_ptr<FormatWriter> binary_writer(Output output, const Settings& settings);
[[nodiscard]] std::unique_ptr<FormatWriter> parquet_writer(Output output, const Settings& settings);
[[nodiscard]] std::unique_ptr<FormatWriter> pretty_writer(Output output, const Settings& settings);

/// Whether tables align a column of this type to the right.
[[nodiscard]] inline bool aligns_right(const Type& type) {
  return (type.is_number() && type.id() != TypeId::boolean) || type.is_date() || type.is_datetime() ||
         type.id() == TypeId::interval;
}

}  // namespace stoa
