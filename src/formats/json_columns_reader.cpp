#include <ranges>

#include "formats/json_document.h"
#include "formats/json_scanner.h"
#include "formats/json_values.h"

namespace stoa {
namespace {

/// The JSON formats that have an array for each column. Its "rows" are blocks of such arrays.
class JsonColumnsReader final : public Reader {
 public:
  JsonColumnsReader(Syntax syntax, const Target& target)
      : compact_(syntax == Syntax::json_compact_columns),
        in_document_(syntax == Syntax::json_columns_with_metadata),
        target_(&target),
        values_(JsonValueReader::for_columns(target)) {}

  void open(InputBuffer& input) override {
    input.start_text();
    if (in_document_) header_ = JsonHeader::of_document(input);
  }

  [[nodiscard]] size_t row_length(std::string_view text) const override { return in_document_ ? 0 : item_length(text); }

  void parse(const Chunk& chunk, const BatchConsumer& consume) const override {
    RowAssembler rows(*target_, chunk);
    const auto read_blocks = [&] {
      std::string_view rest = chunk.text;
      if (in_document_) {
        read_block(rest, rows);
        skip_document_tail(rest);
        return expect_end(rest);
      }
      for (skip_separators(rest); !rest.empty(); skip_separators(rest)) read_block(rest, rows);
    };
    rows.run(read_blocks, consume);
  }

  Schema infer(InputBuffer& input) override {
    open(input);
    if (!header_.types.empty()) return declared_schema(header_.names, header_.types);
    Inference inference(target_->options.settings);
    sample(input, target_->options.settings, [&](std::string_view& rest) {
      skip_separators(rest);
      if (rest.empty()) return;
      for_each_array(rest, [&](size_t place, std::string_view name) {
        const size_t position = compact_ ? place : inference.position_of(name);
        if (compact_ && place == inference.guesses().size()) inference.add(place, Type(), "");
        expect(rest, '[');
        for_each_item(rest, ']', [&] { inference.add_json(position, rest); });
      });
      rest = {};
    });
    return inference.finish();
  }

 private:
  /// What is left of the array of a column.
  struct Cursor {
    size_t column = 0;
    std::string_view rest;
  };

  /// Calls `array(place, name)` at the start of each array of a block.
  template <typename Array>
  void for_each_array(std::string_view& rest, const Array& array) const {
    Buffer<char> scratch;
    size_t place = 0;
    expect(rest, compact_ ? '[' : '{');
    if (compact_) return for_each_item(rest, ']', [&] { array(place++, ""); });
    for_each_member(rest, scratch, [&](std::string_view name) { array(place++, name); });
  }

  [[nodiscard]] std::vector<Cursor> cursors_of(std::string_view& rest) const {
    std::vector<std::string> names;
    std::vector<Cursor> cursors;
    for_each_array(rest, [&](size_t place, std::string_view name) {
      names.emplace_back(name);
      expect(cursors.emplace_back(place, take_json_value(rest)).rest, '[');
    });
    if (!compact_) {
      for (const auto [i, column] : target_->match_header(names) | std::views::enumerate) cursors[i].column = column;
    } else if (cursors.size() > target_->schema.size()) {
      throw Error(ErrorCode::incorrect_data, "Expected {} columns, but there are {}", target_->schema.size(),
                  cursors.size());
    }
    std::erase_if(cursors, [](const Cursor& cursor) { return cursor.column == no_column; });
    return cursors;
  }

  void read_block(std::string_view& rest, RowAssembler& rows) const {
    std::vector<Cursor> cursors = cursors_of(rest);
    Buffer<char> scratch;
    for (bool first = true;; first = false) {
      const auto ended = std::ranges::count_if(cursors, [](Cursor& cursor) { return take(cursor.rest, ']'); });
      if (ended == std::ssize(cursors)) return;
      if (ended != 0) throw Error(ErrorCode::incorrect_data, "Some columns have a value for it, and others have ended");
      for (auto& [column, text] : cursors) {
        rows.open(column);
        if (!first) expect(text, ',');
        skip_spaces(text);
        values_[column].read_field(text, rows, scratch);
      }
      rows.end_row();
    }
  }

  bool compact_;
  bool in_document_;
  const Target* target_;
  std::vector<JsonValueReader> values_;
  JsonHeader header_;
};

}  // namespace

std::unique_ptr<Reader> json_columns_reader(const Format& format, const Target& target) {
  return std::make_unique<JsonColumnsReader>(format.syntax, target);
}

}  // namespace stoa
