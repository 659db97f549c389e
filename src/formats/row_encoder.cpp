#include "formats/row_encoder.h"

#include <cctype>

#include "formats/composite_parts.h"

namespace stoa {
namespace {

std::string_view xml_tag(const std::string& name) {
  const auto is_word_char = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.'; };
  const bool is_word = !name.empty() && (std::isalpha(static_cast<unsigned char>(name[0])) != 0 || name[0] == '_') &&
                       std::ranges::all_of(name, is_word_char);
  return is_word ? std::string_view(name) : "field";
}

std::string with_escaped_equals(std::string name) {
  for (size_t at = 0; (at = name.find('=', at)) != std::string::npos; at += 2) name.insert(at, 1, '\\');
  return name;
}

Type without_member_names(const Type& type) {
  if (is_scalar(type.physical())) return type;
  const Type inner = with_parts(type, without_member_names);
  return type.id() == TypeId::tuple ? Type::tuple(inner.children() | std::ranges::to<std::vector>()) : inner;
}

}  // namespace

RowEncoder::RowEncoder(Schema schema, RowLayout layout, TextOptions text)
    : schema_(std::move(schema)),
      layout_(std::move(layout)),
      text_(std::move(text)),
      marks_{layout_.between_rows + layout_.row_start} {
  if (layout_.spelling == Spelling::json_string) text_.null_text = null_symbol;
  for (const Field& field : schema_) {
    std::string after;
    if (marks_.size() > 1) marks_.back() += layout_.between_fields;
    if (layout_.after_key == ">") {
      marks_.back() += fmt::format("<{}>", xml_tag(field.name));
      after = fmt::format("</{}>", xml_tag(field.name));
    } else if (!layout_.after_key.empty()) {
      const std::string key = spell(field.name);
      marks_.back() += (layout_.after_key == "=" ? with_escaped_equals(key) : key) + layout_.after_key;
    }
    marks_.push_back(std::move(after));
  }
  marks_.back() += layout_.row_end;
}

EncodedChunk RowEncoder::encode(const Batch& batch) const {
  std::vector<FieldWriter> writers;
  writers.reserve(schema_.size());
  for (size_t i = 0; i < schema_.size(); ++i) {
    writers.emplace_back(schema_[i].type, batch.columns[i], layout_.spelling, text_, layout_.indent);
  }
  EncodedChunk chunk{.rows = batch.rows};
  Buffer<char>& out = chunk.bytes;
  out.reserve(batch.rows * writers.size() * 12);
  for (size_t row = 0; row < batch.rows; ++row) {
    const std::string* mark = marks_.data();
    for (FieldWriter& writer : writers) {
      mark->size() == 1 ? out.push_back(mark->front()) : out.append(*mark);
      ++mark;
      writer.write(row, out);
    }
    out.append(*mark);
  }
  if (layout_.valid_utf8) make_valid_utf8(out);
  return chunk;
}

std::string RowEncoder::text(const Batch& batch) const {
  if (batch.rows == 0) return "";
  const EncodedChunk chunk = encode(batch);
  return {chunk.bytes.begin() + layout_.between_rows.size(), chunk.bytes.end()};
}

std::string RowEncoder::spell(std::string_view text) const {
  Buffer<char> out(spelled(text, layout_.spelling == Spelling::markdown ? Spelling::escaped : layout_.spelling, text_));
  if (layout_.valid_utf8) make_valid_utf8(out);
  return {out.begin(), out.end()};
}

std::string RowEncoder::header(const Schema& fields, Header header) const {
  std::string text;
  for (size_t line = 0; line < static_cast<size_t>(header); ++line) {
    text += layout_.row_start;
    for (const Field& field : fields) {
      text += &field == fields.data() ? "" : layout_.between_fields;
      text += spell(line == 0 ? field.name : field.type.name());
    }
    text += layout_.row_end + layout_.between_rows;
  }
  return text;
}

Schema json_columns_of(const Output& output, const Settings& settings) {
  Schema schema = output.schema;
  if (output.format.values_as_strings || settings.flag("output_format_json_named_tuples_as_objects")) return schema;
  for (Field& field : schema) field.type = without_member_names(field.type);
  return schema;
}

RowLayout json_line_layout(const Format& format, bool compact, const Settings& settings) {
  const Spelling spelling = format.values_as_strings ? Spelling::json_string : Spelling::json;
  RowLayout layout = compact ? RowLayout{spelling, "[", ", ", "]"} : RowLayout{spelling, "{", ",", "}", ":"};
  layout.valid_utf8 = settings.flag("output_format_json_validate_utf8");
  return layout;
}

}  // namespace stoa
