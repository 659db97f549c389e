// The JSON formats that have a value for each row.

#include "formats/bad_rows.h"
#include "formats/json_document.h"
#include "formats/json_scanner.h"
#include "formats/json_values.h"
#include "stoa/base/text.h"
#include "stoa/columns/json_shape.h"

namespace stoa {
namespace {

std::vector<std::string> read_strings(InputBuffer& input) {
  std::string_view rest = take_item(input);
  std::vector<std::string> strings;
  if (rest.empty()) return strings;
  Buffer<char> scratch;
  expect(rest, '[');
  for_each_item(rest, ']', [&] { strings.emplace_back(take_json_string(rest, scratch)); });
  return strings;
}

/// Files named .json often hold bare rows instead of a document with "meta" and "data".
bool is_document(InputBuffer& input) {
  input.fill(256);
  std::string_view rest = input.text();
  if (!take(rest, '{')) return false;
  skip_spaces(rest);
  if (!rest.starts_with(R"("meta")") && !rest.starts_with(R"("data")")) return false;
  take_json_value(rest);
  return take(rest, ':') && take(rest, '[') && (take(rest, '{') || take(rest, ']'));
}

/// As item_length, for a key and its value.
size_t member_length(std::string_view text) {
  std::string_view rest = text;
  rest.remove_prefix(item_length(text));
  if (rest.size() == text.size() || !take(rest, ':')) return 0;
  const size_t length = item_length(rest);
  return length == 0 ? 0 : text.size() - rest.size() + length;
}

/// As item_length, but a malformed row ends where a line starts with `opening`, or else with its line.
size_t guarded_row_length(std::string_view text, char opening) {
  std::string_view rest = text;
  skip_separators(rest);
  const size_t start = text.size() - rest.size();
  if (!rest.starts_with(opening)) return text.find('\n', start) + 1;
  const size_t end = text.find(std::string{'\n', opening}, start) + 1;
  const size_t length = item_length(end == 0 ? text : text.substr(0, end));
  return length != 0 ? length : end;
}

class JsonReader final : public Reader {
 public:
  JsonReader(const Format& format, const Target& target)
      : format_(format),
        target_(&target),
        settings_(&target.options.settings),
        values_(JsonValueReader::for_columns(target)),
        key_name_(has_row_keys() ? settings_->text("format_json_object_each_row_column_for_object_name") : ""),
        guards_rows_(skips_bad_rows(*settings_)),
        reads_nested_(settings_->flag("input_format_import_nested_json")),
        has_any_width_(settings_->flag("input_format_json_compact_allow_variable_number_of_columns")) {}

  void open(InputBuffer& input) override {
    if (as_objects()) {
      if (target_->schema.size() != 1 || target_->schema[0].type.id() != TypeId::json) {
        throw Error(ErrorCode::bad_arguments, "{} needs a single column of type JSON", format_.name);
      }
    } else if (whole_rows()) {
      target_->require_single_string(format_.name);
    }
    if (!key_name_.empty()) key_column_ = target_->column_of(key_name_);
    read_header(input);
    const bool by_name = compact() && !header_.names.empty() && settings_->input_format_with_names_use_header;
    columns_ = by_name ? target_->match_header(header_.names) : target_->in_order();
  }

  [[nodiscard]] size_t row_length(std::string_view text) const override {
    if (has_row_keys()) return member_length(text);
    return guards_rows_ && closing_ == 0 ? guarded_row_length(text, opening()) : item_length(text);
  }

  void parse(const Chunk& chunk, const BatchConsumer& consume) const override {
    RowAssembler rows(*target_, chunk);
    Buffer<char> scratch;
    std::vector<KnownKey> keys;
    const auto read_rows = [&] {
      std::string_view rest = chunk.text;
      while (find_row(rest)) {
        if (has_row_keys()) read_row_key(rest, rows, scratch);
        if (whole_rows()) {
          read_whole_row(rest, rows);
        } else if (compact()) {
          read_array_row(rest, rows, scratch);
        } else {
          read_object_row(rest, rows, scratch, keys);
        }
        rows.end_row();
      }
      if (closing_ != 0 && chunk.last) expect(rest, closing_);
      if (in_document_ && chunk.last) skip_document_tail(rest);
      expect_end(rest);
    };
    rows.run(read_rows, consume);
  }

  Schema infer(InputBuffer& input) override {
    if (whole_rows()) return {{"json", as_objects() ? TypeId::json : TypeId::string}};
    read_header(input);
    if (!header_.types.empty()) return declared_schema(header_.names, header_.types);
    Inference inference(*settings_);
    sample(input, *settings_,
           [&](std::string_view& rest) { find_row(rest) ? guess_row(rest, inference) : void(rest = {}); });
    Schema schema = inference.finish(header_.names);
    if (has_any_width_ && compact() && !header_.names.empty()) schema.resize(header_.names.size());
    if (!key_name_.empty()) schema.insert(schema.begin(), {key_name_, TypeId::string});
    return schema;
  }

 private:
  /// The key that the row before had at some position, which saves looking it up.
  struct KnownKey {
    std::string name;
    size_t column = no_column;
  };

  [[nodiscard]] bool compact() const {
    return format_.syntax == Syntax::json_compact || format_.syntax == Syntax::json_compact_each_row;
  }

  [[nodiscard]] char opening() const { return compact() ? '[' : '{'; }
  [[nodiscard]] bool whole_rows() const { return format_.syntax == Syntax::json_as_string; }
  [[nodiscard]] bool as_objects() const { return format_.name == "JSONAsObject"; }
  [[nodiscard]] bool has_row_keys() const { return format_.syntax == Syntax::json_object_each_row; }

  void read_header(InputBuffer& input) {
    input.start_text();
    if (format_.header != Header::none) header_.names = read_strings(input);
    if (format_.header == Header::names_and_types) header_.types = read_strings(input);
    in_document_ = format_.syntax == Syntax::json_compact || (format_.syntax == Syntax::json && is_document(input));
    if (in_document_) header_ = JsonHeader::of_document(input);
    if (has_row_keys()) {
      if (take_sign(input, '{')) closing_ = '}';
    } else if ((in_document_ || !compact()) && take_sign(input, '[')) {
      closing_ = ']';
    }
    if (in_document_ && closing_ == 0) throw unexpected_text(R"('[' of a document with "data")", input.text());
  }

  /// Moves to the next row, if there is one.
  bool find_row(std::string_view& rest) const {
    skip_separators(rest);
    return !rest.empty() && (closing_ == 0 || rest[0] != closing_);
  }

  void guess_row(std::string_view& rest, Inference& inference) const {
    if (has_row_keys()) {
      take_json_value(rest);
      expect(rest, ':');
    }
    expect(rest, opening());
    size_t position = 0;
    if (compact()) return for_each_item(rest, ']', [&] { inference.add_json(position++, rest); });
    Buffer<char> scratch;
    for_each_member(rest, scratch, [&](std::string_view key) { inference.add_json(inference.position_of(key), rest); });
  }

  void read_row_key(std::string_view& rest, RowAssembler& rows, Buffer<char>& scratch) const {
    const std::string_view key = take_json_string(rest, scratch);
    expect(rest, ':');
    if (key_column_ == no_column) return;
    rows.open(key_column_);
    rows.put_text(key);
    rows.close();
  }

  static void read_whole_row(std::string_view& rest, RowAssembler& rows) {
    if (!rest.starts_with('{')) throw unexpected_text("'{'", rest);
    rows.open(0);
    rows.put_text(take_json_value(rest));
  }

  void read_field(size_t column, std::string_view& rest, RowAssembler& rows, Buffer<char>& scratch) const {
    if (column == no_column) return void(take_json_value(rest));
    const VectorBuilder& out = rows.open(column);
    if (format_.values_as_strings && rest.starts_with('"')) {
      const std::string_view text = take_json_string(rest, scratch);
      const bool is_null = text == null_symbol || (!out.type().is_string() && equals_ignoring_case(text, "null"));
      is_null ? rows.put_null() : rows.put_text(text);
    } else {
      values_[column].read_field(rest, rows, scratch);
    }
    rows.close();
  }

  void read_object_row(std::string_view& rest, RowAssembler& rows, Buffer<char>& scratch,
                       std::vector<KnownKey>& keys) const {
    if (reads_nested_) return read_nested("", rest, rows, scratch);
    expect(rest, '{');
    size_t position = 0;
    for_each_member(rest, scratch, [&](std::string_view key) {
      if (position == keys.size()) keys.push_back({std::string(key), target_->column_of(key)});
      KnownKey& known = keys[position++];
      if (known.name != key) {
        known.name = key;
        known.column = target_->column_of(key);
      }
      read_field(known.column, rest, rows, scratch);
    });
  }

  /// Reads an object whose keys name columns after `prefix`, as `b` does the column `a.b` inside `a`.
  void read_nested(const std::string& prefix, std::string_view& rest, RowAssembler& rows, Buffer<char>& scratch) const {
    expect(rest, '{');
    for_each_member(rest, scratch, [&](std::string_view key) {
      const std::string name = prefix + std::string(key);
      const auto lies_inside = [&](const Field& field) { return is_below(field.name, name); };
      if (rest.starts_with('{') && target_->find(name) == no_column &&
          std::ranges::any_of(target_->schema, lies_inside)) {
        return read_nested(name + ".", rest, rows, scratch);
      }
      read_field(target_->column_of(name), rest, rows, scratch);
    });
  }

  void read_array_row(std::string_view& rest, RowAssembler& rows, Buffer<char>& scratch) const {
    expect(rest, '[');
    size_t position = 0;
    if (has_any_width_) {
      return for_each_item(rest, ']', [&] {
        read_field(position < columns_.size() ? columns_[position++] : no_column, rest, rows, scratch);
      });
    }
    for (; position < columns_.size(); ++position) {
      if (position != 0) expect(rest, ',');
      skip_spaces(rest);
      read_field(columns_[position], rest, rows, scratch);
    }
    expect(rest, ']');
  }

  Format format_;
  const Target* target_;
  const Settings* settings_;
  std::vector<JsonValueReader> values_;
  std::string key_name_;  ///< Of the column that takes the keys of rows.
  size_t key_column_ = no_column;
  bool guards_rows_;
  bool reads_nested_;
  bool has_any_width_;
  JsonHeader header_;
  std::vector<size_t> columns_;  ///< Of the elements of a compact row.
  char closing_ = 0;             ///< The bracket after the last row, if there is one.
  bool in_document_ = false;
};

}  // namespace

std::unique_ptr<Reader> json_reader(const Format& format, const Target& target) {
  return std::make_unique<JsonReader>(format, target);
}

}  // namespace stoa
