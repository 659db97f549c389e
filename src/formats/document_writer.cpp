// The text formats in which the rows are part of a document of JSON or XML.

#include "formats/row_encoder.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

std::string seconds_text(const OutputStatistics& statistics) {
  return value_to_text(TypeId::float64, statistics.elapsed_seconds, TextStyle::json);
}

/// What stands round the "data" of JSON, JSONCompact and JSONColumnsWithMetadata.
class JsonEnvelope {
 public:
  JsonEnvelope(const Output& output, const Settings& settings)
      : output_(&output),
        columns_(json_columns_of(output, settings)),
        line_(json_line_layout(output.format, output.format.syntax == Syntax::json_compact, settings)),
        indents_values_(output.format.syntax == Syntax::json && settings.flag("output_format_json_pretty_print")),
        has_statistics_(settings.output_format_write_statistics) {
    line_.valid_utf8 = true;
  }

  /// For rows that stand `depth` levels deep.
  [[nodiscard]] RowEncoder encoder(size_t depth) const {
    const std::string tabs(depth, '\t');
    RowLayout layout = line_;
    layout.row_start.insert(0, tabs);
    layout.between_rows = ",\n";
    if (!is_compact()) {
      layout.row_start += "\n\t" + tabs;
      layout.between_fields += "\n\t" + tabs;
      layout.row_end.insert(0, "\n" + tabs);
      layout.after_key += ' ';
      if (indents_values_) layout.indent = {"\t", depth + 1};
    }
    return {columns_, std::move(layout), output_->text};
  }

  /// Up to the bracket that opens the data.
  [[nodiscard]] std::string head() const {
    const RowEncoder names = encoder(0);
    std::string text = "{\n\t\"meta\":\n\t[";
    for (const Field& field : output_->schema) {
      text += fmt::format("{}\n\t\t{{\n\t\t\t\"name\": {},\n\t\t\t\"type\": {}\n\t\t}}",
                          &field == output_->schema.data() ? "" : ",", names.spell(field.name),
                          names.spell(field.type.name()));
    }
    return text + "\n\t],\n\n\t\"data\":\n\t";
  }

  /// After the bracket that closes the data.
  [[nodiscard]] std::string tail(size_t rows, const OutputStatistics& statistics) const {
    std::string text;
    if (statistics.totals) text += ",\n" + member("totals", *statistics.totals, 1);
    if (const std::optional<Batch>& extremes = statistics.extremes) {
      text += fmt::format(",\n\n\t\"extremes\":\n\t{{{},{}\n\t}}", member("min", extremes->slice(0, 1), 2),
                          member("max", extremes->slice(1, 1), 2));
    }
    text += fmt::format(",\n\n\t\"rows\": {}", rows);
    if (statistics.rows_before_limit) {
      text += fmt::format(",\n\n\t\"rows_before_limit_at_least\": {}", *statistics.rows_before_limit);
    }
    if (has_statistics_) {
      text += fmt::format(
          ",\n\n\t\"statistics\":\n\t{{\n\t\t\"elapsed\": {},\n\t\t\"rows_read\": {},\n\t\t\"bytes_read\": {}\n\t}}",
          seconds_text(statistics), statistics.rows_read, statistics.bytes_read);
    }
    return text + "\n}\n";
  }

 private:
  [[nodiscard]] bool is_compact() const { return line_.after_key.empty(); }

  [[nodiscard]] std::string member(std::string_view name, const Batch& row, size_t depth) const {
    return fmt::format("\n{}\"{}\":{}{}", std::string(depth, '\t'), name, is_compact() ? ' ' : '\n',
                       encoder(is_compact() ? 0 : depth).text(row));
  }

  const Output* output_;
  Schema columns_;
  RowLayout line_;
  bool indents_values_;
  bool has_statistics_;
};

class JsonWriter final : public StreamingWriter {
 public:
  JsonWriter(Output output, const Settings& settings)
      : StreamingWriter(std::move(output)), envelope_(output_, settings), rows_(envelope_.encoder(2)) {
    prefix_ = envelope_.head() + "[\n";
    row_separator_ = rows_.layout().between_rows;
  }

  [[nodiscard]] EncodedChunk encode(const Batch& batch) const override { return rows_.encode(batch); }

 private:
  [[nodiscard]] std::string suffix(size_t rows, const OutputStatistics& statistics) const override {
    return "\n\t]" + envelope_.tail(rows, statistics);
  }

  JsonEnvelope envelope_;
  RowEncoder rows_;
};

/// Holds the text of the whole result, as no column ends before the last row.
class JsonColumnsWriter final : public FormatWriter {
 public:
  JsonColumnsWriter(Output output, const Settings& settings)
      : output_(std::move(output)), envelope_(output_, settings), texts_(output_.schema.size()) {
    const bool valid_utf8 = has_envelope() || settings.flag("output_format_json_validate_utf8");
    const RowLayout layout{.spelling = Spelling::json, .between_rows = ", ", .valid_utf8 = valid_utf8};
    for (const Field& field : json_columns_of(output_, settings)) {
      columns_.emplace_back(Schema{field}, layout, output_.text);
    }
  }

  /// Its batch has the text of each column, as bytes.
  [[nodiscard]] EncodedChunk encode(const Batch& batch) const override {
    EncodedChunk chunk{.rows = batch.rows};
    for (size_t i = 0; i < columns_.size(); ++i) {
      Buffer<char> text = columns_[i].encode({.columns = {batch.columns[i]}, .rows = batch.rows}).bytes;
      chunk.batch.columns.push_back(Vector::from_bytes(Physical::u8, std::move(text)));
    }
    return chunk;
  }

  void write(EncodedChunk chunk) override {
    for (size_t i = 0; i < texts_.size() && chunk.rows != 0; ++i) {
      const size_t separator = rows_ == 0 ? columns_[i].layout().between_rows.size() : 0;
      texts_[i].append(chunk.batch.columns[i].values<char>().subspan(separator));
    }
    rows_ += chunk.rows;
  }

  void finish(const OutputStatistics& statistics) override {
    const bool compact = output_.format.syntax == Syntax::json_compact_columns;
    const std::string_view margin = has_envelope() ? "\t" : "";
    ByteSink& sink = *output_.sink;
    sink.write((has_envelope() ? envelope_.head() : "") + (compact ? "[\n" : "{\n"));
    for (size_t i = 0; i < texts_.size() && (rows_ != 0 || output_.format.syntax == Syntax::json_columns); ++i) {
      sink.write(fmt::format("{}{}\t{}[", i == 0 ? "" : ",\n", margin,
                             compact ? "" : columns_[i].spell(output_.schema[i].name) + ": "));
      if (rows_ != 0) sink.write({texts_[i].data(), texts_[i].size()});
      sink.write("]");
    }
    sink.write(fmt::format("\n{}{}{}", margin, compact ? ']' : '}',
                           has_envelope() ? envelope_.tail(rows_, statistics) : "\n"));
  }

 private:
  [[nodiscard]] bool has_envelope() const { return output_.format.syntax == Syntax::json_columns_with_metadata; }

  Output output_;
  JsonEnvelope envelope_;
  std::vector<RowEncoder> columns_;
  std::vector<Buffer<char>> texts_;
  size_t rows_ = 0;
};

/// JSONObjectEachRow. encode() makes a line of each row, and write() puts its key before it.
class JsonObjectWriter final : public FormatWriter {
 public:
  JsonObjectWriter(const Output& output, const Settings& settings) : sink_(output.sink) {
    RowLayout layout = json_line_layout(output.format, false, settings);
    layout.row_end += '\n';
    Schema columns = json_columns_of(output, settings);
    if (const auto name = settings.text("format_json_object_each_row_column_for_object_name"); !name.empty()) {
      const auto key = std::ranges::find(columns, name, &Field::name);
      if (key == columns.end() || !key->type.is_string()) {
        throw Error(ErrorCode::bad_arguments, "The result has no column of strings named {}, for the keys of its rows",
                    quoted_name(name));
      }
      key_column_ = key - columns.begin();
      keys_.emplace(Schema{*key},
                    RowLayout{.spelling = Spelling::json_string, .row_end = "\n", .valid_utf8 = layout.valid_utf8},
                    output.text);
      columns.erase(key);
    }
    rows_.emplace(std::move(columns), std::move(layout), output.text);
  }

  /// Its batch has the lines of the keys, if there are any, as bytes.
  [[nodiscard]] EncodedChunk encode(const Batch& batch) const override {
    if (!keys_) return rows_->encode(batch);
    Batch values = batch;
    values.columns.erase(values.columns.begin() + key_column_);
    EncodedChunk chunk = rows_->encode(values);
    Buffer<char> keys = keys_->encode({.columns = {batch.columns[key_column_]}, .rows = batch.rows}).bytes;
    chunk.batch.columns = {Vector::from_bytes(Physical::u8, std::move(keys))};
    return chunk;
  }

  void write(EncodedChunk chunk) override {
    std::string_view rows(chunk.bytes.data(), chunk.bytes.size());
    std::string_view keys = keys_ ? std::string_view(chunk.batch.columns[0].values<char>()) : "";
    std::string text;
    while (!rows.empty()) {
      text += written_++ == 0 ? "{\n\t" : ",\n\t";
      keys_ ? text += take_line(keys) : text += fmt::format("\"row_{}\"", written_);
      text.append(": ").append(take_line(rows));
    }
    if (!text.empty()) sink_->write(text);
  }

  void finish(const OutputStatistics& /*statistics*/) override { sink_->write(written_ == 0 ? "{\n\n}\n" : "\n}\n"); }

 private:
  static std::string_view take_line(std::string_view& rest) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(line.size() + 1);
    return line;
  }

  ByteSink* sink_;
  std::optional<RowEncoder> rows_;
  std::optional<RowEncoder> keys_;
  ptrdiff_t key_column_ = 0;
  size_t written_ = 0;
};

/// An object on each line, whose one key says what it holds.
class JsonEventWriter final : public StreamingWriter {
 public:
  JsonEventWriter(Output output, const Settings& settings)
      : StreamingWriter(std::move(output)),
        columns_(json_columns_of(output_, settings)),
        line_(json_line_layout(output_.format, output_.format.syntax == Syntax::json_compact_with_progress, settings)),
        rows_(encoder("row")),
        has_statistics_(settings.output_format_write_statistics) {
    prefix_ = R"({"meta":[)";
    for (const Field& field : output_.schema) {
      prefix_ += fmt::format(R"({}{{"name":{},"type":{}}})", &field == output_.schema.data() ? "" : ",",
                             rows_.spell(field.name), rows_.spell(field.type.name()));
    }
    prefix_ += "]}\n";
  }

  [[nodiscard]] EncodedChunk encode(const Batch& batch) const override { return rows_.encode(batch); }

 private:
  [[nodiscard]] RowEncoder encoder(std::string_view key) const {
    RowLayout layout = line_;
    layout.row_start.insert(0, fmt::format("{{\"{}\":", key));
    layout.row_end += "}\n";
    return {columns_, std::move(layout), output_.text};
  }

  [[nodiscard]] std::string suffix(size_t /*rows*/, const OutputStatistics& statistics) const override {
    std::string text;
    if (statistics.totals) text += encoder("totals").text(*statistics.totals);
    if (const std::optional<Batch>& extremes = statistics.extremes) {
      text += encoder("min").text(extremes->slice(0, 1)) + encoder("max").text(extremes->slice(1, 1));
    }
    if (has_statistics_ && statistics.rows_read != 0) {
      text += fmt::format(R"({{"progress":{{"read_rows":"{}","read_bytes":"{}","elapsed_ns":"{:.0f}"}}}})"
                          "\n",
                          statistics.rows_read, statistics.bytes_read, statistics.elapsed_seconds * 1e9);
    }
    if (statistics.rows_before_limit) {
      text += fmt::format("{{\"rows_before_limit_at_least\":{}}}\n", *statistics.rows_before_limit);
    }
    return text;
  }

  Schema columns_;
  RowLayout line_;
  RowEncoder rows_;
  bool has_statistics_;
};

class XmlWriter final : public StreamingWriter {
 public:
  XmlWriter(Output output, const Settings& settings)
      : StreamingWriter(std::move(output)),
        rows_(encoder("row", "\t\t")),
        has_statistics_(settings.output_format_write_statistics) {
    prefix_ = "<?xml version='1.0' encoding='UTF-8' ?>\n<result>\n\t<meta>\n\t\t<columns>\n";
    for (const Field& field : output_.schema) {
      prefix_ += fmt::format("\t\t\t<column>\n\t\t\t\t<name>{}</name>\n\t\t\t\t<type>{}</type>\n\t\t\t</column>\n",
                             rows_.spell(field.name), rows_.spell(field.type.name()));
    }
    prefix_ += "\t\t</columns>\n\t</meta>\n\t<data>\n";
  }

  [[nodiscard]] EncodedChunk encode(const Batch& batch) const override { return rows_.encode(batch); }

 private:
  [[nodiscard]] RowEncoder encoder(std::string_view tag, std::string_view tabs) const {
    return {output_.schema,
            {.spelling = Spelling::xml,
             .row_start = fmt::format("{0}<{1}>\n{0}\t", tabs, tag),
             .between_fields = fmt::format("\n{}\t", tabs),
             .row_end = fmt::format("\n{}</{}>\n", tabs, tag),
             .after_key = ">",
             .valid_utf8 = true},
            output_.text};
  }

  [[nodiscard]] std::string suffix(size_t rows, const OutputStatistics& statistics) const override {
    std::string text = "\t</data>\n";
    if (statistics.totals) text += encoder("totals", "\t").text(*statistics.totals);
    if (const std::optional<Batch>& extremes = statistics.extremes) {
      text += fmt::format("\t<extremes>\n{}{}\t</extremes>\n", encoder("min", "\t\t").text(extremes->slice(0, 1)),
                          encoder("max", "\t\t").text(extremes->slice(1, 1)));
    }
    text += fmt::format("\t<rows>{}</rows>\n", rows);
    if (statistics.rows_before_limit) {
      text += fmt::format("\t<{0}>{1}</{0}>\n", "rows_before_limit_at_least", *statistics.rows_before_limit);
    }
    if (has_statistics_) {
      text += fmt::format(
          "\t<statistics>\n\t\t<elapsed>{}</elapsed>\n\t\t<rows_read>{}</rows_read>\n"
          "\t\t<bytes_read>{}</bytes_read>\n\t</statistics>\n",
          seconds_text(statistics), statistics.rows_read, statistics.bytes_read);
    }
    return text + "</result>\n";
  }

  RowEncoder rows_;
  bool has_statistics_;
};

}  // namespace

std::unique_ptr<FormatWriter> document_writer(Output output, const Settings& settings) {
  switch (output.format.syntax) {
    case Syntax::json:
    case Syntax::json_compact:
      return std::make_unique<JsonWriter>(std::move(output), settings);
    case Syntax::json_object_each_row:
      return std::make_unique<JsonObjectWriter>(output, settings);
    case Syntax::json_with_progress:
    case Syntax::json_compact_with_progress:
      return std::make_unique<JsonEventWriter>(std::move(output), settings);
    case Syntax::xml:
      return std::make_unique<XmlWriter>(std::move(output), settings);
    default:
      return std::make_unique<JsonColumnsWriter>(std::move(output), settings);
  }
}

}  // namespace stoa
