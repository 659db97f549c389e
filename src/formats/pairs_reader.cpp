// The formats whose fields are `name=value`: TSKV and Form.

#include <charconv>
#include <ranges>

#include "formats/field_reader.h"

namespace stoa {
namespace {

class PairsReader : public Reader {
 public:
  void open(InputBuffer& input) final { input.start_text(); }

  void parse(const Chunk& chunk, const BatchConsumer& consume) const final {
    RowAssembler rows(*target_, chunk);
    const PairConsumer put = [&](std::string_view name, const DelimitedField& value) {
      const size_t column = target_->column_of(name);
      if (column == no_column) return;
      rows.open(column);
      fields_.put(value, column, rows);
      rows.close();
    };
    const auto read_rows = [&] {
      for (std::string_view rest = chunk.text; !rest.empty();) {
        if (FieldSplitter::take_blank_line(rest)) {
          rows.skip_row();
        } else {
          take_row(rest, put);
          rows.end_row();
        }
      }
    };
    rows.run(read_rows, consume);
  }

  Schema infer(InputBuffer& input) final {
    open(input);
    Inference inference(target_->options.settings);
    sample(input, target_->options.settings, [&](std::string_view& rest) {
      if (FieldSplitter::take_blank_line(rest)) return;
      take_row(rest, [&](std::string_view name, const DelimitedField& value) {
        fields_.add_guess(value, inference.position_of(name), inference);
      });
    });
    return inference.finish();
  }

 protected:
  using PairConsumer = std::function<void(std::string_view name, const DelimitedField& value)>;

  PairsReader(Spelling spelling, const Target& target) : target_(&target), fields_(spelling, target) {}

  virtual void take_row(std::string_view& rest, const PairConsumer& each) const = 0;

  static Error without_value(std::string_view name) {
    return {ErrorCode::incorrect_data, "The field {} has no '='", excerpt(name)};
  }

 private:
  const Target* target_;
  FieldReader fields_;
};

class TskvReader final : public PairsReader {
 public:
  explicit TskvReader(const Target& target)
      : PairsReader(Spelling::escaped, target), splitter_(Syntax::tsv, target.options.settings) {}

  [[nodiscard]] size_t row_length(std::string_view text) const override { return splitter_.row_length(text); }

 private:
  void take_row(std::string_view& rest, const PairConsumer& each) const override {
    Buffer<char> name_scratch;
    Buffer<char> scratch;
    for (DelimitedField value; !value.ends_row;) {
      size_t end = 0;
      while ((end = find_any(rest, end, '=', '\t', '\n', '\\')) < rest.size() && rest[end] == '\\') end += 2;
      if (end == rest.size() || rest[end] != '=') {
        value = splitter_.take_field(rest, scratch);
        if (value.text != "tskv") throw without_value(value.text);  // That word only says what the format is.
        continue;
      }
      DelimitedField name{.text = take_prefix(rest, end + 1).substr(0, end)};
      if (name.text.contains('\\')) resolve_escapes(name, name_scratch);
      each(name.text, value = splitter_.take_field(rest, scratch));
    }
  }

  FieldSplitter splitter_;
};

/// One row, as a browser sends a form.
class FormReader final : public PairsReader {
 public:
  explicit FormReader(const Target& target) : PairsReader(Spelling::raw, target) {}

  [[nodiscard]] size_t row_length(std::string_view /*text*/) const override { return 0; }

 private:
  static std::string_view decoded(std::string_view text, Buffer<char>& out) {
    out.clear();
    for (size_t at = 0; at < text.size(); ++at) {
      uint8_t byte = 0;
      const char* digits = text.data() + at + 1;
      const bool is_escape =
          text[at] == '%' && at + 2 < text.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
      out.push_back(is_escape ? static_cast<char>(byte) : text[at]);
      if (is_escape) at += 2;
    }
    return {out.data(), out.size()};
  }

  void take_row(std::string_view& rest, const PairConsumer& each) const override {
    Buffer<char> name;
    Buffer<char> value;
    for (const auto part : std::views::split(trimmed(std::exchange(rest, {})), '&')) {
      const std::string_view pair(part);
      const size_t sign = pair.find('=');
      if (sign == std::string_view::npos) throw without_value(pair);
      each(decoded(pair.substr(0, sign), name), {.text = decoded(pair.substr(sign + 1), value)});
    }
  }
};

}  // namespace

std::unique_ptr<Reader> tskv_reader(const Target& target) { return std::make_unique<TskvReader>(target); }
std::unique_ptr<Reader> form_reader(const Target& target) { return std::make_unique<FormReader>(target); }

}  // namespace stoa
