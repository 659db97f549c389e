#include "formats/inference.h"
#include "formats/json_scanner.h"
#include "stoa/base/text.h"
#include "stoa/columns/packed.h"

namespace stoa {
namespace {

/// The length of the comment that `text` starts with: 0 if there is none, and npos if it does not end.
size_t comment_length(std::string_view text) {
  const bool block = text.starts_with("/*");
  if (!block && !text.starts_with("--")) return 0;
  const std::string_view closing = block ? "*/" : "\n";
  const size_t at = text.find(closing, 2);
  return at == std::string_view::npos ? at : at + closing.size();
}

void skip_blanks(std::string_view& rest) {
  for (skip_spaces(rest); const size_t length = comment_length(rest); skip_spaces(rest)) {
    if (length == std::string_view::npos && rest[0] == '/') throw unexpected_text("the comment to end", rest);
    rest.remove_prefix(std::min(length, rest.size()));
  }
}

/// Moves to the next row, if there is one.
bool find_row(std::string_view& rest) {
  do {
    skip_blanks(rest);
  } while (take(rest, ',') || take(rest, ';'));
  return !rest.empty();
}

bool ends_field(std::string_view rest) {
  skip_blanks(rest);
  return rest.starts_with(',') || rest.starts_with(')');
}

class ValuesReader final : public Reader {
 public:
  explicit ValuesReader(const Target& target) : target_(&target) {}

  void open(InputBuffer& input) override { input.start_text(); }

  [[nodiscard]] size_t row_length(std::string_view text) const override {
    size_t depth = 0;
    for (size_t at = 0; (at = find_any(text, at, '(', ')', '\'', '"', '`', '-', '/')) < text.size();) {
      size_t length = 1;
      if (text[at] == '(') {
        ++depth;
      } else if (text[at] == ')') {
        if (depth-- <= 1) return at + 1;
      } else if (text[at] == '-' || text[at] == '/') {
        length = std::max<size_t>(comment_length(text.substr(at)), 1);
      } else {
        length = quoted_length(text.substr(at));
      }
      if (length == 0 || length == std::string_view::npos) return 0;
      at += length;
    }
    return 0;
  }

  void parse(const Chunk& chunk, const BatchConsumer& consume) const override {
    RowAssembler rows(*target_, chunk);
    rows.run(
        [&] {
          for (std::string_view rest = chunk.text; find_row(rest);) read_row(rest, rows);
        },
        consume);
  }

  Schema infer(InputBuffer& input) override {
    open(input);
    Inference inference(target_->options.settings);
    sample(input, target_->options.settings, [&](std::string_view& rest) {
      if (!find_row(rest)) return;
      size_t position = 0;
      expect(rest, '(');
      for_each_item(rest, ')', [&] {
        const std::string_view start = rest;
        const Type guess = guess_literal(rest);
        inference.add(position++, guess, start.substr(0, start.size() - rest.size()));
      });
    });
    return inference.finish();
  }

 private:
  void read_row(std::string_view& rest, RowAssembler& rows) const {
    const size_t count = target_->schema.size();
    if (!take(rest, '(')) throw wrong_syntax("'('", rest);
    for (size_t column = 0; column < count; ++column) {
      skip_blanks(rest);
      read_field(column, rest, rows);
      skip_blanks(rest);
      if (!take(rest, ',') && column + 1 < count) throw wrong_syntax(fmt::format("{} values, and so ','", count), rest);
    }
    rows.close();
    if (!take(rest, ')')) throw wrong_syntax(fmt::format("{} values, and so ')'", count), rest);
    rows.end_row();
  }

  static Error wrong_syntax(std::string_view expected, std::string_view rest) {
    return {ErrorCode::syntax_error, "{}", unexpected_text(expected, rest).what()};
  }

  void read_field(size_t column, std::string_view& rest, RowAssembler& rows) const {
    VectorBuilder& out = rows.open(column);
    const TextParser& parser = target_->parsers[column];
    const bool is_quoted = rest.starts_with('\'');
    std::string_view literal = rest.substr(0, is_quoted ? quoted_length(rest) : word_length(rest));
    ParseStatus status = ParseStatus::malformed;
    if (!literal.empty() && ends_field(rest.substr(literal.size()))) {
      const std::string_view after = rest.substr(literal.size());
      if (read_keyword(literal, rows) ||
          (is_scalar(parser.type().physical()) && (status = parser.parse_quoted(literal, &out)) == ParseStatus::ok)) {
        rest = after;
        return;
      }
      if (is_quoted && is_scalar(parser.type().physical())) {
        throw parser.error(status, literal.substr(1, literal.size() - 2));
      }
    } else if (!is_scalar(parser.type().physical()) || is_tagged(parser.type())) {
      // Checked first, because a builder cannot take back the elements before an expression.
      std::string_view after = rest;
      status = parser.parse_quoted(after, nullptr);
      if (status == ParseStatus::ok && ends_field(after) && parser.parse_quoted(rest, &out) == ParseStatus::ok) return;
    }
    const bool may_be_expression = status == ParseStatus::ok || status == ParseStatus::malformed;
    if (!may_be_expression || !target_->options.evaluate) {
      throw parser.error(may_be_expression ? ParseStatus::malformed : status, literal.empty() ? rest : literal);
    }
    if (!target_->options.settings.input_format_values_interpret_expressions) {
      throw Error(ErrorCode::support_is_disabled, "{} is not a literal of {}", excerpt(rest), parser.type().name())
          .with_hint("Set input_format_values_interpret_expressions = 1 to allow expressions.");
    }
    const EvaluatedField field = target_->options.evaluate(rest, parser.type());
    rest.remove_prefix(field.length);
    field.value.is_null() ? rows.put_null() : out.push(field.value);
  }

  static bool read_keyword(std::string_view word, RowAssembler& rows) {
    if (word[0] < 'A') return false;
    const bool is_null = equals_ignoring_case(word, "null");
    if (!is_null && !equals_ignoring_case(word, "default")) return false;
    is_null ? rows.put_null() : rows.put_omitted();
    return true;
  }

  const Target* target_;
};

}  // namespace

std::unique_ptr<Reader> values_reader(const Target& target) { return std::make_unique<ValuesReader>(target); }

}  // namespace stoa
