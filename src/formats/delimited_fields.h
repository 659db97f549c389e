#pragma once

#include "formats/reader.h"
#include "stoa/columns/scan.h"

namespace stoa {

/// One field of CSV, TabSeparated or a format like them.
struct DelimitedField {
  std::string_view text;     ///< Without quotes and escapes. It may lie in the scratch buffer.
  std::string_view written;  ///< With its backslash escapes, if it has any: a composite resolves them itself.
  bool quoted = false;
  bool null = false;
  bool ends_row = false;
};

/// Makes a `field` of TabSeparated, which has backslashes in its text, what they stand for.
void resolve_escapes(DelimitedField& field, Buffer<char>& scratch);

/// Splits CSV or TabSeparated, in padded memory, into rows and fields. Thread-safe.
class FieldSplitter {
 public:
  FieldSplitter(Syntax syntax, const Settings& settings);

  [[nodiscard]] char delimiter() const { return delimiter_; }

  [[nodiscard]] FieldSplitter with_delimiter(char delimiter) const;

  /// The fields of one row, trimmed. Slow: for headers.
  [[nodiscard]] std::vector<std::string> fields(std::string_view row) const;

  /// As Reader::row_length.
  [[nodiscard]] size_t row_length(std::string_view text) const;

  /// Takes a field and the separator after it.
  [[nodiscard]] DelimitedField take_field(std::string_view& rest, Buffer<char>& scratch) const {
    return syntax_ == Syntax::csv ? take_csv(rest, scratch) : take_tsv(rest, scratch);
  }

  /// Takes a line if it has nothing but spaces.
  [[nodiscard]] static bool take_blank_line(std::string_view& rest);

 private:
  [[nodiscard]] bool is_padding(char c) const { return (c == ' ' || c == '\t') && c != delimiter_ && trims_; }
  [[nodiscard]] DelimitedField take_csv(std::string_view& rest, Buffer<char>& scratch) const;
  [[nodiscard]] DelimitedField take_tsv(std::string_view& rest, Buffer<char>& scratch) const;
  [[nodiscard]] bool take_csv_separator(std::string_view& rest) const;

  Syntax syntax_;
  char delimiter_;
  bool trims_;

  // What may quote a CSV field; a line feed stands for nothing.
  char quote_;
  char other_quote_;

  std::string null_text_;
};

}  // namespace stoa
