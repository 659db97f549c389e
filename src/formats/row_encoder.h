#pragma once

#include "formats/field_writer.h"
#include "formats/writer.h"

namespace stoa {

/// The fixed text round the fields of a row.
struct RowLayout {
  Spelling spelling = Spelling::raw;
  std::string row_start;
  std::string between_fields;
  std::string row_end;
  std::string after_key;  ///< Empty if fields have no names. With ">", a name is a pair of XML tags.
  std::string between_rows;
  Indent indent;
  bool valid_utf8 = false;
};

/// Turns rows into text. Thread-safe.
class RowEncoder {
 public:
  RowEncoder(Schema schema, RowLayout layout, TextOptions text);

  [[nodiscard]] const RowLayout& layout() const { return layout_; }

  /// Puts `between_rows` before every row.
  [[nodiscard]] EncodedChunk encode(const Batch& batch) const;

  /// Puts `between_rows` only between them.
  [[nodiscard]] std::string text(const Batch& batch) const;

  /// A string in the layout's spelling.
  [[nodiscard]] std::string spell(std::string_view text) const;

  /// The rows of names and types of `fields`, each followed by `between_rows`.
  [[nodiscard]] std::string header(const Schema& fields, Header header) const;

 private:
  Schema schema_;
  RowLayout layout_;
  TextOptions text_;
  std::vector<std::string> marks_;  ///< What comes before each field, and after the last.
};

/// The columns of `output` as JSON is to show them.
[[nodiscard]] Schema json_columns_of(const Output& output, const Settings& settings);

/// A row as a JSON object, or as an array if `compact`, on one line and with nothing round it.
[[nodiscard]] RowLayout json_line_layout(const Format& format, bool compact, const Settings& settings);

}  // namespace stoa
