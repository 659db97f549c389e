#pragma once

#include "formats/field_reader.h"

namespace stoa {

/// A text format whose rows are fields in a fixed order, under a header or not.
class TableReader : public Reader {
 public:
  void open(InputBuffer& input) final;
  void parse(const Chunk& chunk, const BatchConsumer& consume) const final;
  Schema infer(InputBuffer& input) final;

 protected:
  using Strings = std::vector<std::string>;
  using FieldConsumer = std::function<void(const DelimitedField&)>;

  struct Rules {
    Header header = Header::none;
    Spelling spelling = Spelling::raw;
    bool detects_header = false;
    bool has_any_width = false;  ///< Fields that a row lacks are omitted, and those it has too many are skipped.
    bool rows_are_lines = false;
  };

  TableReader(const Rules& rules, const Target& target)
      : rules_(rules), target_(&target), settings_(&target.options.settings), fields_(rules.spelling, target) {}

  /// Takes what comes before the header.
  virtual void skip_preamble(InputBuffer& input) = 0;

  /// Takes the first row of `rest`, which has only whole ones. One without fields is skipped.
  virtual void take_row(std::string_view& rest, Buffer<char>& scratch, const FieldConsumer& each) const = 0;

  /// Throws if the row that is to give the columns shows that the input is of another kind.
  virtual void check_first_row(std::string_view /*row*/, const Strings& /*fields*/) const {}

  [[nodiscard]] virtual Strings field_names(const Strings& header) const { return header; }

  /// The way out, if the first row is not what it should be.
  [[nodiscard]] virtual std::string first_row_hint(std::string_view /*line*/) const { return ""; }

  [[nodiscard]] virtual Error wrong_field_count(std::string_view row, size_t count) const;
  virtual void read_rows(std::string_view rest, RowAssembler& rows) const;
  virtual void add_guess(const DelimitedField& field, size_t position, Inference& inference) const;

  [[nodiscard]] std::string_view peek_row(InputBuffer& input) const;
  void skip_blank_lines(InputBuffer& input) const;

  /// Takes a line that is blank and no row.
  bool take_blank_line(std::string_view& rest) const {
    return !blank_line_is_row_ && FieldSplitter::take_blank_line(rest);
  }

  Rules rules_;
  const Target* target_;
  const Settings* settings_;
  FieldReader fields_;
  std::vector<size_t> columns_;  ///< Of the fields of a row.

  /// A row of empty fields is a spreadsheet's blank row: it is under a header, and a column has no empty value.
  bool skips_empty_rows_ = false;

 private:
  [[nodiscard]] Strings fields_of(std::string_view& rest) const;
  [[nodiscard]] Strings peek_possible_header(InputBuffer& input) const;
  Strings take_fields(InputBuffer& input) const;
  void read_header(InputBuffer& input);
  size_t guess_row(std::string_view& rest, Inference& inference) const;

  bool blank_line_is_row_ = false;
};

}  // namespace stoa
