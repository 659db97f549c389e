#pragma once

#include <atomic>

#include "formats/delimited_fields.h"
#include "formats/json_values.h"
#include "formats/spelling.h"

namespace stoa {

/// Gives columns the values of fields that are spelled by one escaping rule. Thread-safe once it is set up.
class FieldReader {
 public:
  FieldReader(Spelling spelling, const Target& target);

  /// Lets numbers have a decimal comma, among fields that `delimiter` parts.
  void allow_decimal_commas(char delimiter);

  /// The field that all of `text` is, which lies in padded memory.
  [[nodiscard]] DelimitedField decode(std::string_view text, Buffer<char>& scratch) const;

  /// Requires: the field of `column` is open.
  void put(const DelimitedField& field, size_t column, RowAssembler& rows) const {
    const bool is_plain = takes_text_[column] != 0 && !field.null && !field.text.empty() && field.written.empty();
    is_plain ? rows.put_text(field.text) : put_with_care(field, column, rows);
  }

  void add_guess(const DelimitedField& field, size_t position, Inference& inference) const;

  /// Whether an empty field can be a value of `type`.
  [[nodiscard]] static bool may_be_empty(const Type& type) {
    return type.is_string() || (type.is_enum() && type.find_enum("") != nullptr);
  }

 private:
  void put_with_care(const DelimitedField& field, size_t column, RowAssembler& rows) const;
  void check_one_decimal_mark(std::string_view number, bool had_comma) const;
  void put_whole(const DelimitedField& field, size_t column, RowAssembler& rows) const;

  Spelling spelling_;
  const Target* target_;
  FieldSplitter csv_;
  std::vector<JsonValueReader> json_;
  bool empty_as_default_;
  bool enums_as_numbers_;
  bool bad_as_default_;
  char delimiter_ = ',';
  mutable std::atomic<bool> saw_decimal_comma_ = false;
  mutable std::atomic<bool> saw_thousands_point_ = false;
  std::vector<uint8_t> takes_text_;  ///< For each column: whether a field's text is all there is to it.
};

}  // namespace stoa
