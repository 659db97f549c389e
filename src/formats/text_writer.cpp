#include <utf8proc.h>

#include <numeric>

#include "formats/csv_tuples.h"
#include "formats/writer.h"

namespace stoa {
namespace {

/// Puts U+FFFD for each run of bytes that are not UTF-8.
void make_valid_utf8(Buffer<char>& text) {
  if (std::accumulate(text.begin(), text.end(), 0, std::bit_or()) >= 0) return;
  Buffer<char> valid;
  valid.reserve(text.size());
  bool replaced = false;
  for (const char* at = text.begin(); at != text.end();) {
    int32_t code = 0;
    const auto length = *at >= 0 ? 1 : utf8proc_iterate(reinterpret_cast<const uint8_t*>(at), text.end() - at, &code);
    if (length > 0) valid.append({at, at + length});
    if (length <= 0 && !replaced) valid.append(std::string_view("\uFFFD"));
    replaced = length <= 0;
    at += replaced ? 1 : length;
  }
  text = std::move(valid);
}

/// The text formats in which a row is its fields with fixed text round them.
class RowTextWriter final : public StreamingWriter {
 public:
  RowTextWriter(Output output, const Settings& settings)
      : StreamingWriter(std::move(output)), write_statistics_(settings.output_format_write_statistics) {
    const bool csv = output_.format.syntax == Syntax::csv;
    output_.text.null_text = csv ? settings.format_csv_null_representation : settings.format_tsv_null_representation;
    if (output_.format.values_as_strings) output_.text.null_text = null_symbol;
    layout_ = layout_of(output_.format.syntax, settings);
    if (output_.format.indented) layout_ = {TextStyle::json, "{\n    ", ",\n    ", "\n}\n", ": "};
    row_separator_ = layout_.between_rows;
    for (const Field& field : output_.schema) {
      const std::string lead =
          before_.empty() ? std::string(row_separator_) + layout_.row_start : layout_.between_fields;
      before_.push_back(layout_.after_key.empty() ? lead : lead + styled(field.name) + layout_.after_key);
    }
    prefix_ = is_document() ? document_prefix() : header(csv ? spread_tuples(output_.schema) : output_.schema);
  }

  [[nodiscard]] EncodedChunk encode(const Batch& batch) const override {
    std::vector<TextWriter> writers;
    writers.reserve(before_.size());
    const bool as_strings = output_.format.values_as_strings;
    for (size_t i = 0; i < before_.size(); ++i) {
      writers.emplace_back(output_.schema[i].type, batch.columns[i], as_strings ? TextStyle::plain : layout_.style,
                           output_.text);
    }
    const bool indented = output_.format.syntax == Syntax::json;
    Buffer<char> plain;
    EncodedChunk chunk{.rows = batch.rows};
    Buffer<char>& out = chunk.bytes;
    out.reserve(batch.rows * before_.size() * 12);
    for (size_t row = 0; row < batch.rows; ++row) {
      for (size_t i = 0; i < writers.size(); ++i) {
        before_[i].size() == 1 ? out.push_back(before_[i][0]) : out.append(before_[i]);
        if (as_strings) {
          plain.clear();
          writers[i].write(row, plain);
          write_string({plain.data(), plain.size()}, TextStyle::json, output_.text, out);
        } else if (indented) {
          write_indented_json(output_.schema[i].type, writers[i], row, "\t", 3, out);
        } else if (output_.format.indented) {
          write_indented_json(output_.schema[i].type, writers[i], row, "    ", 1, out);
        } else {
          writers[i].write(row, out);
        }
      }
      out.append(layout_.row_end);
    }
    if (is_document()) make_valid_utf8(out);
    return chunk;
  }

 private:
  struct Layout {
    TextStyle style = TextStyle::plain;
    std::string row_start;
    std::string between_fields;
    std::string row_end;
    std::string after_key;  ///< Empty if fields have no names.
    std::string between_rows;
  };

  static Layout layout_of(Syntax syntax, const Settings& settings) {
    using enum TextStyle;
    switch (syntax) {
      case Syntax::tsv:
        return {escaped, "", "\t", "\n"};
      case Syntax::tskv:
        return {escaped, "", "\t", "\n", "="};
      case Syntax::markdown:
        return {escaped, "| ", " | ", " |\n"};
      case Syntax::csv:
        return {csv, "", {settings.format_csv_delimiter}, settings.output_format_csv_crlf_end_of_line ? "\r\n" : "\n"};
      case Syntax::values:
        return {TextStyle::quoted, "(", ",", ")", "", ","};
      case Syntax::json_each_row:
        return {json, "{", ",", "}\n", ":"};
      case Syntax::json_compact_each_row:
        return {json, "[", ", ", "]\n"};
      case Syntax::json:
        return {json, "\t\t{\n\t\t\t", ",\n\t\t\t", "\n\t\t}", ": ", ",\n"};
      case Syntax::json_compact:
        return {json, "\t\t[", ", ", "]", "", ",\n"};
      default:
        return {plain, "", "\t", "\n"};
    }
  }

  [[nodiscard]] bool is_document() const {
    return output_.format.syntax == Syntax::json || output_.format.syntax == Syntax::json_compact;
  }

  [[nodiscard]] std::string styled(std::string_view text) const {
    Buffer<char> out;
    write_string(text, layout_.style, output_.text, out);
    if (is_document()) make_valid_utf8(out);
    return {out.begin(), out.end()};
  }

  template <typename Text>
  [[nodiscard]] std::string header_row(const Schema& fields, const Text& text_of) const {
    std::string row = layout_.row_start;
    for (const Field& field : fields) {
      row += (&field == fields.data() ? "" : layout_.between_fields) + styled(text_of(field));
    }
    return row + layout_.row_end;
  }

  [[nodiscard]] std::string header(const Schema& fields) const {
    const bool markdown = output_.format.syntax == Syntax::markdown;
    if (output_.format.header == Header::none && !markdown) return "";
    std::string text = header_row(fields, [](const Field& field) { return field.name; });
    if (output_.format.header == Header::names_and_types) {
      text += header_row(fields, [](const Field& field) { return field.type.name(); });
    }
    if (!markdown) return text;
    for (const Field& field : fields) text += aligns_right(field.type) ? "|-:" : "|:-";
    return text + "|\n";
  }

  [[nodiscard]] std::string document_prefix() const {
    std::string text = "{\n\t\"meta\":\n\t[";
    for (const Field& field : output_.schema) {
      text += fmt::format("{}\n\t\t{{\n\t\t\t\"name\": {},\n\t\t\t\"type\": {}\n\t\t}}",
                          &field == output_.schema.data() ? "" : ",", styled(field.name), styled(field.type.name()));
    }
    return text + "\n\t],\n\n\t\"data\":\n\t[\n";
  }

  [[nodiscard]] std::string rows_text(const Batch& rows) const {
    const EncodedChunk chunk = encode(rows);
    return {chunk.bytes.begin() + row_separator_.size(), chunk.bytes.end()};
  }

  /// One row as a member of a document. Rows stand two levels deep, and so does this if it `is_inner`.
  [[nodiscard]] std::string member_text(std::string_view name, const Batch& row, bool is_inner) const {
    std::string text = "\n" + rows_text(row);
    for (size_t at = 0; !is_inner && (at = text.find("\n\t", at)) != std::string::npos;) text.erase(++at, 1);
    if (output_.format.syntax == Syntax::json_compact) text = " " + text.substr(text.find('['));
    return fmt::format("\n{}\"{}\":{}", is_inner ? "\t\t" : "\t", name, text);
  }

  [[nodiscard]] std::string summary_text(const OutputStatistics& statistics) const {
    const Syntax syntax = output_.format.syntax;
    const auto& [totals, extremes] = std::tie(statistics.totals, statistics.extremes);
    std::string text;
    if (syntax == Syntax::tsv || syntax == Syntax::tsv_raw || syntax == Syntax::csv) {
      if (totals) text += "\n" + rows_text(*totals);
      if (extremes) text += "\n" + rows_text(*extremes);
    } else if (is_document()) {
      if (totals) text += ",\n" + member_text("totals", *totals, false);
      if (extremes) {
        text += fmt::format(",\n\n\t\"extremes\":\n\t{{{},{}\n\t}}", member_text("min", extremes->slice(0, 1), true),
                            member_text("max", extremes->slice(1, 1), true));
      }
    }
    return text;
  }

  [[nodiscard]] std::string suffix(size_t rows, const OutputStatistics& statistics) const override {
    std::string totals = summary_text(statistics);
    if (!is_document()) return totals;
    std::string text = fmt::format("\n\t]{},\n\n\t\"rows\": {}", totals, rows);
    if (statistics.rows_before_limit) {
      text += fmt::format(",\n\n\t\"rows_before_limit_at_least\": {}", *statistics.rows_before_limit);
    }
    if (write_statistics_) {
      text += fmt::format(
          ",\n\n\t\"statistics\":\n\t{{\n\t\t\"elapsed\": {},\n\t\t\"rows_read\": {},\n\t\t\"bytes_read\": {}\n\t}}",
          value_to_text(TypeId::float64, statistics.elapsed_seconds, TextStyle::json), statistics.rows_read,
          statistics.bytes_read);
    }
    return text + "\n}\n";
  }

  bool write_statistics_;
  Layout layout_;
  std::vector<std::string> before_;  ///< What comes before each field.
};

}  // namespace

std::unique_ptr<FormatWriter> text_writer(Output output, const Settings& settings) {
  return std::make_unique<RowTextWriter>(std::move(output), settings);
}

}  // namespace stoa
