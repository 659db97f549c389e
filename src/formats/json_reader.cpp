#include "columns/packed_text.h"
#include "formats/inference.h"
#include "formats/json_scanner.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

/// Reads JSON values of one type.
class JsonValueReader {
 public:
  JsonValueReader(const Type& type, const TextOptions& options) : parser_(type, options), options_(options) {
    for (const Type& child : type.children()) children_.emplace_back(child, options);
    options_.null_as_default &= !is_tagged(type);
    for (const Type& alternative : alternatives_to_try(type)) alternatives_.emplace_back(alternative, options_);
  }

  /// Requires: `rest` starts with no space.
  void read(std::string_view& rest, VectorBuilder& out, Buffer<char>& scratch) const {
    const Type& type = parser_.type();
    if (is_tagged(type)) return read_tagged(rest, out, scratch);
    if (rest.starts_with('"')) return put(take_json_string(rest, scratch), out);
    if (!children_.empty() || type.id() == TypeId::tuple) {
      if (take(rest, '[')) return read_array(rest, out, scratch);
      if (type.id() != TypeId::array && take(rest, '{')) return read_object(rest, out, scratch);
    }
    std::string_view text = take_json_value(rest);
    if (text == "null" && (type.nullable() || options_.null_as_default)) return out.push_default();
    if (type.is_number() && (text == "true" || text == "false")) text = text == "true" ? "1" : "0";
    if (!type.is_date() && !type.is_datetime()) return put(text, out);
    if (const auto status = parser_.parse_quoted(text, &out); status != ParseStatus::ok) {
      throw parser_.error(status, text);
    }
  }

 private:
  void put(std::string_view text, VectorBuilder& out) const {
    if (const auto status = parser_.parse(text, out); status != ParseStatus::ok) throw parser_.error(status, text);
  }

  void read_tagged(std::string_view& rest, VectorBuilder& out, Buffer<char>& scratch) const {
    const std::string_view text = take_json_value(rest);
    if (text == "null") return out.push_default();
    std::vector<JsonValueReader> guessed;
    if (alternatives_.empty()) {
      std::string_view unread = text;
      const Type guess = guess_json(unread, TypeId::dynamic);
      guessed.emplace_back(settled(guess, false), options_);
      if (!is_scalar(guess.physical())) guessed.emplace_back(settled(guess, true), options_);
    }
    // The first round keeps a string from being read as a number, and the other way round.
    for (const bool strictly : {true, false}) {
      for (const JsonValueReader& reader : guessed.empty() ? alternatives_ : guessed) {
        if (reader.is_spelled_as(text) == strictly && reader.try_tagged(text, out, scratch)) return;
      }
    }
    throw parser_.error(ParseStatus::malformed, text);
  }

  [[nodiscard]] bool is_spelled_as(std::string_view text) const {
    const Type& type = parser_.type();
    if (text.starts_with('[') || text.starts_with('{')) return !is_scalar(type.physical()) || type.id() == TypeId::json;
    if (text.starts_with('"'))
      return is_scalar(type.physical()) && !type.is_number() && !(type.is_date() && text.contains(':'));
    return type.is_number() && (type.id() == TypeId::boolean) == (text == "true" || text == "false");
  }

  bool try_tagged(std::string_view text, VectorBuilder& out, Buffer<char>& scratch) const {
    VectorBuilder value(parser_.type());
    try {
      read(text, value, scratch);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::memory_limit_exceeded) throw;
      return false;
    }
    push_tagged(value, out);
    return true;
  }

  void read_array(std::string_view& rest, VectorBuilder& out, Buffer<char>& scratch) const {
    const bool is_tuple = parser_.type().id() == TypeId::tuple;
    size_t member = 0;
    for_each_item(rest, ']', [&] {
      if (member == children_.size()) throw unexpected_text("the end of the tuple", rest);
      children_[member].read(rest, out.child(member), scratch);
      if (is_tuple) ++member;
    });
    if (is_tuple && member < children_.size()) throw unexpected_text("more members of the tuple", rest);
    out.end_row();
  }

  void read_object(std::string_view& rest, VectorBuilder& out, Buffer<char>& scratch) const {
    if (parser_.type().id() == TypeId::tuple) return read_named_tuple(rest, out, scratch);
    VectorBuilder& pairs = out.child();
    for_each_member(rest, scratch, [&](std::string_view key) {
      children_[0].children_[0].put(key, pairs.child(0));
      children_[0].children_[1].read(rest, pairs.child(1), scratch);
      pairs.end_row();
    });
    out.end_row();
  }

  void read_named_tuple(std::string_view& rest, VectorBuilder& out, Buffer<char>& scratch) const {
    const std::span<const std::string> names = parser_.type().member_names();
    if (names.empty()) throw unexpected_text("an array for a tuple without names", rest);
    for_each_member(rest, scratch, [&](std::string_view key) {
      const size_t member = std::ranges::find(names, key) - names.begin();
      if (member == names.size()) return void(take_json_value(rest));
      if (out.child(member).size() > out.size()) {
        throw Error(ErrorCode::incorrect_data, "The key {} is given twice", excerpt(key));
      }
      children_[member].read(rest, out.child(member), scratch);
    });
    for (size_t member = 0; member < names.size(); ++member) {
      if (out.child(member).size() == out.size()) out.child(member).push_default();
    }
    out.end_row();
  }

  TextParser parser_;
  TextOptions options_;
  std::vector<JsonValueReader> children_;
  std::vector<JsonValueReader> alternatives_;
};

void skip_separators(std::string_view& rest) {
  while (!rest.empty() && (is_space(rest[0]) || rest[0] == ',' || rest[0] == ';')) rest.remove_prefix(1);
}

/// The length of the next value with the separators before it, if something follows it; else 0.
size_t item_length(std::string_view text) {
  std::string_view rest = text;
  skip_separators(rest);
  const size_t length = json_value_length(rest);
  return length == 0 || length == rest.size() ? 0 : text.size() - rest.size() + length;
}

/// The next value of a header, which lasts until `input` is read again.
std::string_view take_item(InputBuffer& input) {
  std::string_view item = input.peek(item_length);
  input.drop(item.size());
  skip_separators(item);
  return item;
}

/// Skips separators, and then `c` if it is next.
bool take_sign(InputBuffer& input, char c) {
  const std::string_view head = input.peek([](std::string_view text) {
    std::string_view rest = text;
    skip_separators(rest);
    return rest.empty() ? 0 : text.size() - rest.size() + 1;
  });
  if (head.ends_with(c)) input.drop(head.size());
  return head.ends_with(c);
}

class JsonReader final : public Reader {
 public:
  JsonReader(const Format& format, const Target& target) : format_(format), target_(&target) {
    for (const Field& field : target.schema) values_.emplace_back(field.type, target.text);
  }

  void open(InputBuffer& input) override {
    if (as_objects()) {
      if (target_->schema.size() != 1 || target_->schema[0].type.id() != TypeId::json) {
        throw Error(ErrorCode::bad_arguments, "{} needs a single column of type JSON", format_.name);
      }
    } else if (whole_rows()) {
      target_->require_single_string(format_.name);
    }
    read_header(input);
    const bool by_name = compact() && !names_.empty() && target_->options.settings.input_format_with_names_use_header;
    columns_ = by_name ? target_->match_header(names_) : target_->in_order();
  }

  [[nodiscard]] size_t row_length(std::string_view text) const override { return item_length(text); }

  void parse(const Chunk& chunk, const BatchConsumer& consume) const override {
    RowAssembler rows(*target_, chunk);
    Buffer<char> scratch;
    std::vector<KnownKey> keys;
    const auto read_row = [&](std::string_view& rest) {
      if (whole_rows()) {
        read_whole_row(rest, rows);
      } else if (compact()) {
        read_array_row(rest, rows, scratch);
      } else {
        read_object_row(rest, rows, scratch, keys);
      }
      rows.end_row();
    };
    rows.run([&] { for_each_row(chunk, read_row); }, consume);
  }

  Schema infer(InputBuffer& input) override {
    if (whole_rows()) return {{"json", as_objects() ? TypeId::json : TypeId::string}};
    read_header(input);
    if (!types_.empty()) return declared_schema(names_, types_);
    SchemaGuess guess;
    Buffer<char> scratch;
    size_t rows = 0;
    for_each_row(sample(input), [&](std::string_view& rest) {
      if (++rows > max_sample_rows) return void(take_json_value(rest));
      expect(rest, compact() ? '[' : '{');
      if (!compact()) {
        return for_each_member(rest, scratch, [&](std::string_view key) { guess.add(key, guess_json(rest)); });
      }
      size_t position = 0;
      for_each_item(rest, ']', [&] { guess.add(position++, guess_json(rest)); });
    });
    return guess.finish(names_);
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

  [[nodiscard]] bool whole_rows() const { return format_.syntax == Syntax::json_as_string; }

  [[nodiscard]] bool as_objects() const { return format_.name == "JSONAsObject"; }

  static void read_whole_row(std::string_view& rest, RowAssembler& rows) {
    if (!rest.starts_with('{')) throw unexpected_text("'{'", rest);
    rows.open(0);
    rows.put_text(take_json_value(rest));
  }

  static std::vector<std::string> read_strings(InputBuffer& input) {
    std::string_view rest = take_item(input);
    std::vector<std::string> strings;
    if (rest.empty()) return strings;
    Buffer<char> scratch;
    expect(rest, '[');
    for_each_item(rest, ']', [&] { strings.emplace_back(take_json_string(rest, scratch)); });
    return strings;
  }

  void read_header(InputBuffer& input) {
    input.start_text();
    if (format_.header != Header::none) names_ = read_strings(input);
    if (format_.header == Header::names_and_types) types_ = read_strings(input);
    if (format_.syntax == Syntax::json && is_document(input)) return read_up_to_data(input);
    if (format_.syntax == Syntax::json_compact) return read_up_to_data(input);
    if (!compact() && take_sign(input, '[')) closing_ = ']';
  }

  /// Files named .json often hold bare rows instead of a document with "meta" and "data".
  static bool is_document(InputBuffer& input) {
    input.fill(256);
    std::string_view rest = input.text();
    if (!take(rest, '{')) return false;
    skip_spaces(rest);
    if (!rest.starts_with(R"("meta")") && !rest.starts_with(R"("data")")) return false;
    take_json_value(rest);
    return take(rest, ':') && take(rest, '[') && (take(rest, '{') || take(rest, ']'));
  }

  void read_up_to_data(InputBuffer& input) {
    const auto need = [&](char c) {
      if (!take_sign(input, c)) throw unexpected_text(fmt::format("'{}' of a document with \"data\"", c), input.text());
    };
    need('{');
    for (std::string key; key = take_item(input), need(':'), key != R"("data")";) {
      const std::string_view value = take_item(input);
      if (key == R"("meta")") read_meta(value);
    }
    need('[');
    closing_ = '}';
  }

  void read_meta(std::string_view rest) {
    Buffer<char> scratch;
    expect(rest, '[');
    for_each_item(rest, ']', [&] {
      expect(rest, '{');
      for_each_member(rest, scratch, [&](std::string_view key) {
        if (key != "name" && key != "type") return void(take_json_value(rest));
        std::vector<std::string>& list = key == "name" ? names_ : types_;
        list.emplace_back(take_json_string(rest, scratch));
      });
    });
  }

  template <typename Row>
  void for_each_row(const Chunk& chunk, const Row& row) const {
    std::string_view rest = chunk.text;
    for (skip_separators(rest); !rest.empty() && (closing_ == 0 || rest[0] != ']'); skip_separators(rest)) row(rest);
    if (closing_ == 0 || !chunk.last) return;
    expect(rest, ']');
    if (closing_ == '}') {
      Buffer<char> scratch;
      take(rest, ',');
      for_each_member(rest, scratch, [&](std::string_view /*key*/) { take_json_value(rest); });
    }
    skip_separators(rest);
    if (!rest.empty()) throw unexpected_text("the end of the input", rest);
  }

  void read_field(size_t column, std::string_view& rest, RowAssembler& rows, Buffer<char>& scratch) const {
    if (column == no_column) return void(take_json_value(rest));
    VectorBuilder& out = rows.open(column);
    if (rest.starts_with("null")) {
      rest.remove_prefix(4);
      rows.put_null();
    } else if (format_.values_as_strings && rest.starts_with('"')) {
      const std::string_view text = take_json_string(rest, scratch);
      const bool is_null = text == null_symbol || (!out.type().is_string() && equals_ignoring_case(text, "null"));
      is_null ? rows.put_null() : rows.put_text(text);
    } else {
      values_[column].read(rest, out, scratch);
    }
    rows.close();
  }

  void read_object_row(std::string_view& rest, RowAssembler& rows, Buffer<char>& scratch,
                       std::vector<KnownKey>& keys) const {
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

  void read_array_row(std::string_view& rest, RowAssembler& rows, Buffer<char>& scratch) const {
    expect(rest, '[');
    for (size_t position = 0; position < columns_.size(); ++position) {
      if (position != 0) expect(rest, ',');
      skip_spaces(rest);
      read_field(columns_[position], rest, rows, scratch);
    }
    expect(rest, ']');
  }

  Format format_;
  const Target* target_;
  std::vector<JsonValueReader> values_;
  std::vector<std::string> names_;
  std::vector<std::string> types_;
  std::vector<size_t> columns_;  ///< Of the elements of a compact row.
  char closing_ = 0;             ///< The last bracket of the input, if the rows are inside something.
};

}  // namespace

std::unique_ptr<Reader> json_reader(const Format& format, const Target& target) {
  return std::make_unique<JsonReader>(format, target);
}

}  // namespace stoa
