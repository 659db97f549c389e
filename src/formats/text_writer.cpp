// The text formats that are lists of rows.

#include "formats/csv_tuples.h"
#include "formats/row_encoder.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

bool is_json_array(const Format& format, const Settings& settings) {
  return format.syntax == Syntax::json_each_row && settings.flag("output_format_json_array_of_rows");
}

RowLayout json_layout(const Format& format, const Settings& settings) {
  RowLayout layout = json_line_layout(format, format.syntax == Syntax::json_compact_each_row, settings);
  if (format.indented)
    layout = {layout.spelling, "{\n    ", ",\n    ", "\n}", ": ", "", {"    ", 1}, layout.valid_utf8};
  is_json_array(format, settings) ? layout.between_rows = ",\n" : layout.row_end += '\n';
  return layout;
}

RowLayout layout_of(const Format& format, const Settings& settings) {
  using enum Spelling;
  switch (format.syntax) {
    case Syntax::tsv:
    case Syntax::tsv_raw:
      return {format.syntax == Syntax::tsv ? escaped : raw, "", "\t",
              settings.flag("output_format_tsv_crlf_end_of_line") ? "\r\n" : "\n"};
    case Syntax::tskv:
      return {escaped, "", "\t", "\n", "="};
    case Syntax::markdown:
      return {settings.flag("output_format_markdown_escape_special_characters") ? markdown : escaped, "| ", " | ",
              " |\n"};
    case Syntax::csv:
      return {csv, "", {settings.format_csv_delimiter}, settings.output_format_csv_crlf_end_of_line ? "\r\n" : "\n"};
    case Syntax::values:
      return {settings.flag("output_format_values_escape_quote_with_quote") ? doubled_quotes : Spelling::quoted,
              "(",
              ",",
              ")",
              "",
              ","};
    case Syntax::json_each_row:
    case Syntax::json_compact_each_row:
      return json_layout(format, settings);
    case Syntax::custom_separated: {
      const CustomMarks marks(settings);
      return {marks.spelling, marks.row_before, marks.field, marks.row_after, "", marks.row_between};
    }
    default:
      return {raw, "", "\t", "\n"};
  }
}

RowEncoder encoder_of(const Output& output, const Settings& settings) {
  RowLayout layout = layout_of(output.format, settings);
  TextOptions text = output.text;
  text.null_text = layout.spelling == Spelling::csv ? settings.format_csv_null_representation
                                                    : settings.format_tsv_null_representation;
  if (layout.between_fields.size() == 1) text.csv_delimiter = layout.between_fields[0];
  Schema schema = layout.spelling == Spelling::json ? json_columns_of(output, settings) : output.schema;
  return {std::move(schema), std::move(layout), std::move(text)};
}

class RowListWriter final : public StreamingWriter {
 public:
  RowListWriter(Output output, const Settings& settings)
      : StreamingWriter(std::move(output)), rows_(encoder_of(output_, settings)) {
    const Format& format = output_.format;
    const Schema& schema = output_.schema;
    row_separator_ = rows_.layout().between_rows;
    prefix_ = rows_.header(format.syntax == Syntax::csv ? spread_tuples(schema) : schema,
                           format.syntax == Syntax::markdown ? Header::names : format.header);
    if (format.syntax == Syntax::markdown) {
      for (const Field& field : schema) prefix_ += aligns_right(field.type) ? "|-:" : "|:-";
      prefix_ += "|\n";
    } else if (format.syntax == Syntax::custom_separated) {
      const CustomMarks marks(settings);
      prefix_.insert(0, marks.result_before);
      end_ = marks.result_after;
    } else if (is_json_array(format, settings)) {
      prefix_ = "[\n";
      end_ = "\n]\n";
    }
  }

  [[nodiscard]] EncodedChunk encode(const Batch& batch) const override { return rows_.encode(batch); }

 private:
  [[nodiscard]] std::string suffix(size_t /*rows*/, const OutputStatistics& statistics) const override {
    const Syntax syntax = output_.format.syntax;
    if (syntax != Syntax::tsv && syntax != Syntax::tsv_raw && syntax != Syntax::csv) return end_;
    std::string text;
    if (statistics.totals) text += "\n" + rows_.text(*statistics.totals);
    if (statistics.extremes) text += "\n" + rows_.text(*statistics.extremes);
    return text;
  }

  RowEncoder rows_;
  std::string end_;
};

/// SQLInsert, in which where a statement ends depends on the rows before.
class SqlInsertWriter final : public FormatWriter {
 public:
  SqlInsertWriter(const Output& output, const Settings& settings)
      : sink_(output.sink),
        rows_(output.schema, {Spelling::quoted, "(", ", ", ")", "", ", "}, output.text),
        statement_rows_(std::max<uint64_t>(settings.number("output_format_sql_insert_max_batch_size"), 1)),
        head_(fmt::format("{} INTO {}", settings.flag("output_format_sql_insert_use_replace") ? "REPLACE" : "INSERT",
                          settings.text("output_format_sql_insert_table_name"))) {
    if (settings.flag("output_format_sql_insert_include_column_names")) {
      const bool quotes = settings.flag("output_format_sql_insert_quote_names");
      for (const Field& field : output.schema) {
        head_ += &field == output.schema.data() ? " (" : ", ";
        head_ += quotes ? stoa::quoted_text(field.name, '`') : field.name;
      }
      head_ += ')';
    }
    head_ += " VALUES ";
  }

  [[nodiscard]] EncodedChunk encode(const Batch& batch) const override { return {.rows = batch.rows, .batch = batch}; }

  void write(EncodedChunk chunk) override {
    for (size_t done = 0; done < chunk.rows;) {
      const size_t in_statement = written_ % statement_rows_;
      const size_t count = std::min(chunk.rows - done, statement_rows_ - in_statement);
      sink_->write(in_statement != 0 ? ", " : (written_ == 0 ? "" : ";\n") + head_);
      sink_->write(rows_.text(chunk.batch.slice(done, count)));
      done += count;
      written_ += count;
    }
  }

  void finish(const OutputStatistics& /*statistics*/) override { sink_->write(";\n"); }

 private:
  ByteSink* sink_;
  RowEncoder rows_;
  size_t statement_rows_;
  std::string head_;
  size_t written_ = 0;
};

}  // namespace

std::unique_ptr<FormatWriter> text_writer(Output output, const Settings& settings) {
  if (output.format.syntax == Syntax::sql_insert) return std::make_unique<SqlInsertWriter>(output, settings);
  return std::make_unique<RowListWriter>(std::move(output), settings);
}

}  // namespace stoa
