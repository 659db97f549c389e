#pragma once

#include <optional>

#include "formats/spelling.h"
#include "stoa/columns/value_text.h"

namespace stoa {

/// How JSON is spread over lines. Without a `step` it stays on one.
struct Indent {
  std::string_view step;
  size_t depth = 0;
  std::string_view margin;  ///< Before the first step of a line.
};

/// Appends a row of `writer`, which has the JSON style, over several lines.
void write_indented_json(const Type& type, const TextWriter& writer, size_t row, const Indent& indent,
                         Buffer<char>& out);

/// Writes the rows of one vector in one spelling. For one thread.
class FieldWriter {
 public:
  /// `values` may have any shape. `type` and `options` must outlive the writer.
  FieldWriter(const Type& type, const Vector& values, Spelling spelling, const TextOptions& options,
              Indent indent = {});

  void write(size_t row, Buffer<char>& out) { is_direct_ ? text_->write(row, out) : write_composed(row, out); }

 private:
  void write_composed(size_t row, Buffer<char>& out);
  void write_children(size_t row, Buffer<char>& out);

  const Type* type_;
  const TextOptions* options_;
  Spelling spelling_;
  Indent indent_;
  bool is_direct_ = false;  ///< `text_` does it all.
  std::optional<TextWriter> text_;
  Buffer<char> plain_;

  // For a composite that `text_` cannot spell. A map has two children: its keys and its values.
  Vector values_;
  std::vector<FieldWriter> children_;
};

/// A name, or other string, in a spelling.
[[nodiscard]] std::string spelled(std::string_view text, Spelling spelling, const TextOptions& options);

/// Puts U+FFFD for each run of bytes that are not UTF-8.
void make_valid_utf8(Buffer<char>& text);

}  // namespace stoa
