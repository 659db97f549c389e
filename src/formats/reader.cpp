#include "formats/reader.h"

#include <numeric>

#include "formats/bad_rows.h"
#include "formats/inference.h"
#include "formats/spelled_dates.h"
#include "stoa/base/text.h"
#include "stoa/columns/packed.h"
#include "stoa/columns/scan.h"

namespace stoa {
namespace {

constexpr size_t first_read_bytes = 4096;
constexpr size_t read_ahead_bytes = size_t{1} << 16;

constexpr size_t utf16_sample_bytes = 12;

/// Without a byte order mark, it shows in that every other byte is zero.
bool is_utf16(std::string_view text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) return true;
  const auto are_alike = [](char a, char b) { return (a == 0) == (b == 0); };
  const std::string_view start = text.substr(0, utf16_sample_bytes);
  return start.size() == utf16_sample_bytes && std::ranges::adjacent_find(start, are_alike) == start.end();
}

std::string_view without_line_ends(std::string_view text) { return text.substr(0, text.find_last_not_of("\r\n") + 1); }

/// For InputBuffer::trim_end. Holds back whatever may turn out to be the end.
class TrimmedSource final : public ByteSource {
 public:
  TrimmedSource(ByteSource& source, std::string trailer, bool drops_line_ends)
      : input_(source), trailer_(std::move(trailer)), drops_line_ends_(drops_line_ends) {}

  size_t read(std::span<char> into) override {
    while (ready_.empty() && !input_.ended()) {
      input_.fill(read_ahead_bytes + (2 * input_.text().size()));
      const std::string_view text = without_line_ends(input_.text());
      const size_t size =
          input_.ended()
              ? without_trailer(input_.text()).size()
              : without_line_ends(text.substr(0, text.size() - std::min(text.size(), trailer_.size()))).size();
      chunk_ = input_.take(size);
      ready_ = chunk_.text;
    }
    return take_prefix(ready_, ready_.copy(into.data(), into.size())).size();
  }

 private:
  [[nodiscard]] std::string_view without_trailer(std::string_view text) const {
    const bool is_exact = text.ends_with(trailer_);
    const std::string_view trailer = is_exact ? trailer_ : without_line_ends(trailer_);
    if (!is_exact) text = without_line_ends(text);
    if (!text.empty() && !text.ends_with(trailer)) throw unexpected_text(excerpt(trailer_), "");
    text.remove_suffix(std::min(text.size(), trailer.size()));
    return drops_line_ends_ ? without_line_ends(text) : text;
  }

  InputBuffer input_;
  std::string trailer_;
  bool drops_line_ends_;
  Chunk chunk_;
  std::string_view ready_;  ///< What is left of `chunk_`.
};

std::vector<TextParser> parsers_for(const Schema& schema, const TextOptions& options) {
  std::vector<TextParser> parsers;
  parsers.reserve(schema.size());
  for (const Field& field : schema) parsers.emplace_back(field.type, options);
  return parsers;
}

}  // namespace

void InputBuffer::fill(size_t size) {
  while (!ended_ && text().size() < size) {
    if (bytes_.size() == bytes_.capacity()) bytes_.reserve(std::max(first_read_bytes, bytes_.size() + 1));
    const size_t room = std::min(bytes_.capacity() - bytes_.size(), size - text().size());
    const size_t count = source_->read({bytes_.end(), room});
    bytes_.resize(bytes_.size() + count);
    ended_ = count == 0;
  }
}

void InputBuffer::grow() {
  if (text().size() >= max_row_bytes) {
    throw Error(ErrorCode::incorrect_data, "The row that starts with {} is longer than the limit of {}",
                excerpt(text()), readable_size(max_row_bytes))
        .with_hint("Look for a quote or bracket that is not closed.");
  }
  fill(std::clamp<size_t>(2 * text().size(), 64, max_row_bytes));
}

Chunk InputBuffer::take(size_t size) {
  const std::string_view all = text();
  Chunk chunk{.text = all.substr(0, size), .owner = std::make_shared<Buffer<char>>(std::move(bytes_))};
  bytes_ = {};
  begin_ = 0;
  if (!ended_) bytes_.reserve(all.size());
  if (size < all.size()) bytes_.append(all.substr(size));
  return chunk;
}

void InputBuffer::trim_end(std::string trailer, bool drops_line_ends) {
  if (trailer.empty() && !drops_line_ends) return;
  trimmed_ = std::make_unique<TrimmedSource>(*source_, std::move(trailer), drops_line_ends);
  source_ = trimmed_.get();
}

void InputBuffer::start_text() {
  fill(utf16_sample_bytes);
  if (text().starts_with("\xEF\xBB\xBF")) return drop(3);
  using namespace std::string_view_literals;
  for (const auto& [magic, name] : {std::pair{"\x1f\x8b\x08"sv, "gzip"},
                                    {"\x28\xb5\x2f\xfd"sv, "zstd"},
                                    {"\xfd\x37zXZ\0"sv, "xz"},
                                    {"\x04\x22\x4d\x18"sv, "lz4"},
                                    {"PK\x03\x04"sv, "zip, as an .xlsx file is"}}) {
    if (!text().starts_with(magic)) continue;
    throw Error(ErrorCode::incorrect_data, "The input is not text, but is compressed with {}", name)
        .with_hint("Decompress it first, or name the method in Content-Encoding or in file().");
  }
  if (is_utf16(text())) {
    throw Error(ErrorCode::incorrect_data, "The input is in UTF-16")
        .with_hint("Save it as UTF-8, or convert it with iconv -f UTF-16 -t UTF-8.");
  }
}

Target::Target(Schema columns, InputOptions input_options)
    : schema(std::move(columns)),
      options(std::move(input_options)),
      text(TextOptions::of(options.settings, *options.zone)),
      parsers(parsers_for(schema, text)) {
  for (size_t column = 0; column < schema.size(); ++column) {
    exact_.emplace(schema[column].name, column);
    const auto [entry, is_new] = folded_.emplace(to_lower(trimmed(schema[column].name)), column);
    if (!is_new) entry->second = no_column;
  }
}

size_t Target::find(std::string_view name) const {
  if (const auto entry = exact_.find(name); entry != exact_.end()) return entry->second;
  const auto entry = folded_.find(to_lower(trimmed(name)));
  return entry == folded_.end() ? no_column : entry->second;
}

size_t Target::column_of(std::string_view name) const {
  const size_t column = find(name);
  if (column == no_column && !options.settings.input_format_skip_unknown_fields) {
    throw Error(ErrorCode::incorrect_data, "The field {} names no column", excerpt(name))
        .with_hint("Set input_format_skip_unknown_fields = 1 to skip such fields.");
  }
  return column;
}

std::vector<size_t> Target::match_header(std::span<const std::string> names) const {
  std::vector<size_t> columns;
  std::vector<bool> seen(schema.size());
  for (const std::string& name : names) {
    const size_t column = columns.emplace_back(column_of(name));
    if (column == no_column) continue;
    if (seen[column]) throw Error(ErrorCode::incorrect_data, "The header names the column {} twice", excerpt(name));
    seen[column] = true;
  }
  if (!names.empty() && std::ranges::find(seen, true) == seen.end()) {
    throw Error(ErrorCode::incorrect_data,
                "No name in the header, which starts with {}, is that of a column such as {}", excerpt(names[0]),
                quoted_name(schema[0].name));
  }
  return columns;
}

std::vector<size_t> Target::in_order() const {
  std::vector<size_t> columns(schema.size());
  std::iota(columns.begin(), columns.end(), 0);
  return columns;
}

void Target::require_single_string(std::string_view format) const {
  if (schema.size() != 1 || !schema[0].type.is_string()) {
    throw Error(ErrorCode::incorrect_query, "{} needs a single column of type String", format);
  }
}

RowAssembler::RowAssembler(const Target& target, const Chunk& chunk)
    : target_(&target), omitted_(target.schema.size()), filled_(target.schema.size()), rows_before_(chunk.rows_before) {
  builders_.reserve(target.schema.size());
  for (const Field& field : target.schema) builders_.emplace_back(field.type);
}

void RowAssembler::put_padded_text(std::string_view text) {
  const TextParser& parser = target_->parsers[column_];
  const std::string_view bare = parser.type().is_string() ? text : trimmed(text);
  if (parser.type().nullable() && !parser.type().is_string() && equals_ignoring_case(bare, "null")) return put_null();
  const ParseStatus status = parser.parse(bare, builders_[column_]);
  if (status != ParseStatus::ok) put_spelled_date(parser, status, bare, target_->text, builders_[column_]);
}

void RowAssembler::put_literal(std::string_view literal) {
  const TextParser& parser = target_->parsers[column_];
  std::string_view rest = literal;
  const ParseStatus status = parser.parse_quoted(rest, &builders_[column_]);
  if (status != ParseStatus::ok) throw parser.error(status, literal);
  if (!rest.empty()) throw parser.error(ParseStatus::malformed, literal);
}

void RowAssembler::put_null() {
  const Type& type = builders_[column_].type();
  if (type.nullable() || is_tagged(type)) return builders_[column_].push_default();
  if (!target_->text.null_as_default) {
    throw Error(ErrorCode::cannot_insert_null_in_ordinary_column, "NULL is not a value of {}", type.name());
  }
  put_omitted();
}

void RowAssembler::put_omitted() {
  builders_[column_].push_default();
  omitted_[column_].resize(rows_, 0);
  omitted_[column_].push_back(1);
}

void RowAssembler::end_row() {
  for (size_t column = 0; fields_ < builders_.size(); ++column) {
    if (filled_[column] > rows_) continue;
    VectorBuilder& builder = open(column);
    if (target_->options.settings.input_format_defaults_for_omitted_fields) {
      put_omitted();
    } else {
      builder.push_default();
    }
  }
  close();
  fields_ = 0;
  ++rows_;
}

void RowAssembler::run(const std::function<void()>& read_rows, const BatchConsumer& consume) {
  try {
    read_rows();
  } catch (const Error& error) {
    const std::string column = column_ == no_column ? "" : ", column " + quoted_name(target_->schema[column_].name);
    throw error.at(fmt::format("Row {}{}", rows_before_ + rows_ + 1, column));
  }
  if (rows_ == 0) return;
  Batch batch{.rows = rows_};
  for (VectorBuilder& builder : builders_) batch.columns.push_back(builder.finish());
  for (const size_t column : target_->options.track_omitted) {
    omitted_[column].resize(rows_, 0);
    batch.columns.emplace_back(std::move(omitted_[column]));
  }
  consume(std::move(batch));
}

Chunk Reader::cut(InputBuffer& input, size_t bytes, size_t& rows) const {
  const size_t rows_before = rows;
  size_t size = 0;
  for (input.fill(bytes); !input.ended(); input.grow()) {
    for (size_t length = 0; (length = row_length(input.text().substr(size))) != 0; size += length) ++rows;
    if (size != 0) break;
  }
  Chunk chunk = input.take(input.ended() ? input.text().size() : size);
  chunk.rows_before = rows_before;
  chunk.last = input.ended();
  return chunk;
}

void Reader::sample(InputBuffer& input, const Settings& settings,
                    const std::function<void(std::string_view&)>& take_row) const {
  const uint64_t max_rows = settings.number("input_format_max_rows_to_read_for_schema_inference");
  const uint64_t max_bytes = settings.number("input_format_max_bytes_to_read_for_schema_inference");
  for (uint64_t rows = 0, bytes = 0; rows < max_rows && bytes < max_bytes; ++rows) {
    if (input.text().size() < first_read_bytes) input.fill(read_ahead_bytes);
    std::string_view rest = input.peek([&](std::string_view text) { return row_length(text); });
    if (rest.empty()) return;
    input.drop(rest.size());
    bytes += rest.size();
    try {
      while (!rest.empty()) take_row(rest);
    } catch (const Error& error) {
      if (is_outside_data(error) || !skips_bad_rows(settings)) throw;
    }
  }
}

}  // namespace stoa
