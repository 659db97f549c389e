#include "formats/delimited_fields.h"

namespace stoa {
namespace {

/// The position of the quote that closes the CSV field opened at `open`, or the size of `text`.
size_t closing_quote(std::string_view text, size_t open) {
  size_t at = open + 1;
  while ((at = find_any(text, at, text[open])) + 1 < text.size() && text[at + 1] == text[open]) at += 2;
  return at;
}

std::string_view take_quoted(std::string_view& rest, Buffer<char>& scratch) {
  const char quote = rest[0];
  const size_t close = closing_quote(rest, 0);
  if (close == rest.size()) {
    throw Error(ErrorCode::cannot_parse_quoted_string, "The quote that opens {} is not closed", excerpt(rest));
  }
  std::string_view text = take_prefix(rest, close + 1).substr(1, close - 1);
  size_t inner = find_any(text, 0, quote);
  if (inner == text.size()) return text;
  scratch.clear();
  for (; inner < text.size(); inner = find_any(text, 0, quote)) {
    scratch.append(take_prefix(text, inner + 2).substr(0, inner + 1));
  }
  scratch.append(text);
  return {scratch.data(), scratch.size()};
}

/// The position of the first tab or newline, or only newline, that no backslash escapes.
size_t find_unescaped(std::string_view text, size_t at, char separator) {
  while ((at = find_any(text, at, separator, '\n', '\\')) < text.size() && text[at] == '\\') at += 2;
  return at;
}

}  // namespace

FieldSplitter::FieldSplitter(Syntax syntax, const Settings& settings)
    : syntax_(syntax),
      delimiter_(syntax == Syntax::csv ? settings.format_csv_delimiter : '\t'),
      trims_(settings.flag("input_format_csv_trim_whitespaces")),
      quote_(settings.flag("format_csv_allow_double_quotes") ? '"' : '\n'),
      other_quote_(settings.format_csv_allow_single_quotes ? '\'' : quote_),
      null_text_(syntax == Syntax::csv ? settings.format_csv_null_representation
                                       : settings.format_tsv_null_representation) {}

FieldSplitter FieldSplitter::with_delimiter(char delimiter) const {
  FieldSplitter other = *this;
  other.delimiter_ = delimiter;
  return other;
}

std::vector<std::string> FieldSplitter::fields(std::string_view row) const {
  std::vector<std::string> texts;
  Buffer<char> scratch;
  for (bool more = !row.empty(); more;) {
    const DelimitedField field = take_field(row, scratch);
    texts.emplace_back(trimmed(field.text));
    more = !field.ends_row;
  }
  return texts;
}

size_t FieldSplitter::row_length(std::string_view text) const {
  size_t at = 0;
  if (syntax_ == Syntax::csv) {
    for (; (at = find_any(text, at, '\n', quote_, other_quote_)) < text.size() && text[at] != '\n'; ++at) {
      size_t start = at;
      while (start > 0 && is_padding(text[start - 1])) --start;
      if (start == 0 || text[start - 1] == delimiter_) at = closing_quote(text, at);
    }
  } else {
    at = syntax_ == Syntax::tsv ? find_unescaped(text, 0, '\n') : find_any(text, 0, '\n');
  }
  return at < text.size() ? at + 1 : 0;
}

bool FieldSplitter::take_blank_line(std::string_view& rest) {
  size_t at = 0;
  while (at < rest.size() && (rest[at] == ' ' || rest[at] == '\r')) ++at;
  if (at < rest.size() && rest[at] != '\n') return false;
  rest.remove_prefix(std::min(at + 1, rest.size()));
  return true;
}

DelimitedField FieldSplitter::take_csv(std::string_view& rest, Buffer<char>& scratch) const {
  while (!rest.empty() && is_padding(rest[0])) rest.remove_prefix(1);
  DelimitedField field{.quoted = (rest.starts_with(quote_) || rest.starts_with(other_quote_)) && rest[0] != '\n'};
  if (field.quoted) {
    field.text = take_quoted(rest, scratch);
    while (!rest.empty() && is_padding(rest[0])) rest.remove_prefix(1);
  } else {
    field.text = take_prefix(rest, find_any(rest, 0, delimiter_, '\n', '\r'));
    while (!field.text.empty() && is_padding(field.text.back())) field.text.remove_suffix(1);
    field.null = field.text == null_text_;
  }
  field.ends_row = take_csv_separator(rest);
  return field;
}

bool FieldSplitter::take_csv_separator(std::string_view& rest) const {
  if (rest.starts_with(delimiter_)) {
    rest.remove_prefix(1);
    return false;
  }
  const bool carriage_return = rest.starts_with('\r');
  if (take_blank_line(rest)) return true;
  if (carriage_return) {
    throw Error(ErrorCode::incorrect_data, "A carriage return outside quotes is not followed by a line feed")
        .with_hint("Save the file with LF or CR LF line ends.");
  }
  throw unexpected_text(fmt::format("'{}' after the closing quote,", delimiter_), rest)
      .with_hint("A quote inside a field is written twice; another separator needs format_csv_delimiter.");
}

DelimitedField FieldSplitter::take_tsv(std::string_view& rest, Buffer<char>& scratch) const {
  size_t end = syntax_ == Syntax::tsv ? find_any(rest, 0, '\t', '\n', '\\') : find_any(rest, 0, '\t', '\n');
  const bool has_escapes = end < rest.size() && rest[end] == '\\';
  if (has_escapes) end = find_unescaped(rest, end, '\t');
  DelimitedField field{.text = take_prefix(rest, end)};
  field.ends_row = rest.empty() || take_prefix(rest, 1)[0] == '\n';
  if (field.ends_row && syntax_ == Syntax::tsv && field.text.ends_with('\r')) field.text.remove_suffix(1);
  field.null = field.text == null_text_;
  if (has_escapes && !field.null) resolve_escapes(field, scratch);
  return field;
}

void resolve_escapes(DelimitedField& field, Buffer<char>& scratch) {
  field.written = field.text;
  scratch.clear();
  if (!unescape(field.text, 0, scratch)) {
    throw Error(ErrorCode::cannot_parse_escape_sequence, "The field {} has a broken escape", excerpt(field.text));
  }
  field.text = {scratch.data(), scratch.size()};
}

}  // namespace stoa
