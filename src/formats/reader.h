#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "stoa/columns/scan.h"
#include "stoa/columns/value_text.h"
#include "stoa/formats/format.h"

namespace stoa {

/// The longest row, or block of Native.
inline constexpr size_t max_row_bytes = size_t{1} << 30;

/// Stands for the column of a field that is skipped.
inline constexpr size_t no_column = SIZE_MAX;

/// Whole rows, in padded memory.
struct Chunk {
  std::string_view text;
  Owner owner;
  size_t rows_before = 0;
  bool last = false;  ///< It may then be empty or cut short.
};

/// What has been read of the input and not yet handed on. Views of it last until the next read.
class InputBuffer {
 public:
  explicit InputBuffer(ByteSource& source) : source_(&source) {}

  [[nodiscard]] std::string_view text() const { return {bytes_.data() + begin_, bytes_.end()}; }
  [[nodiscard]] bool ended() const { return ended_; }

  /// Reads until there are `size` bytes or the input ends.
  void fill(size_t size);

  /// Doubles the text, so that scanning it again stays linear. Throws past max_row_bytes.
  void grow();

  /// The start of the text, as long as `measure(text)` says; which gives 0 if it needs more. All, if the input ends.
  template <typename Measure>
  [[nodiscard]] std::string_view peek(const Measure& measure) {
    for (;; grow()) {
      if (const size_t size = measure(text()); size != 0) return text().substr(0, size);
      if (ended_) return text();
    }
  }

  void drop(size_t size) { begin_ += size; }
  [[nodiscard]] Chunk take(size_t size);

  /// Lets the input end before `trailer`, which must be its last text, and before the line ends in front of that if
  /// `drops_line_ends`. Requires: nothing was read yet.
  void trim_end(std::string trailer, bool drops_line_ends);

  /// Drops a UTF-8 byte order mark, and refuses UTF-16.
  void start_text();

 private:
  ByteSource* source_;
  std::unique_ptr<ByteSource> trimmed_;
  Buffer<char> bytes_;
  size_t begin_ = 0;
  bool ended_ = false;
};

/// The columns that an input is read into. Thread-safe.
class Target {
 public:
  Target(Schema columns, InputOptions input_options);
  Target(const Target&) = delete;
  Target& operator=(const Target&) = delete;

  /// The column with this name, or else the only one that differs by letter case and outer spaces, or no_column.
  [[nodiscard]] size_t find(std::string_view name) const;

  /// As find(), but throws if the name is unknown and such fields are not to be skipped.
  [[nodiscard]] size_t column_of(std::string_view name) const;

  /// The column of each field under a header. Throws if no name is known or one is repeated.
  [[nodiscard]] std::vector<size_t> match_header(std::span<const std::string> names) const;
  [[nodiscard]] std::vector<size_t> in_order() const;

  /// Throws unless there is just one column, of strings.
  void require_single_string(std::string_view format) const;

  const Schema schema;
  const InputOptions options;
  const TextOptions text;
  const std::vector<TextParser> parsers;

 private:
  boost::unordered_flat_map<std::string_view, size_t> exact_;
  boost::unordered_flat_map<std::string, size_t> folded_;
};

/// Gathers the fields of a chunk's rows into a batch, and knows where an error is.
class RowAssembler {
 public:
  RowAssembler(const Target& target, const Chunk& chunk);

  /// Starts the field of `column`, which must then get one value.
  VectorBuilder& open(size_t column) {
    column_ = column;
    if (filled_[column] > rows_) throw Error(ErrorCode::incorrect_data, "The field is given twice");
    filled_[column] = rows_ + 1;
    ++fields_;
    return builders_[column];
  }

  // These give the open field its value.
  [[nodiscard]] VectorBuilder& out() { return builders_[column_]; }
  void put_text(std::string_view text) {
    const TextParser& parser = target_->parsers[column_];
    if (const auto status = parser.parse(text, builders_[column_]); status != ParseStatus::ok) {
      put_padded_text(text);
    }
  }
  void put_literal(std::string_view literal);
  void put_null();
  void put_omitted();

  /// Says that what follows belongs to no column.
  void close() { column_ = no_column; }

  /// Columns without a field count as omitted.
  void end_row();
  void skip_row() { ++rows_before_; }

  /// Runs `read_rows`, adding the row and column to what it throws, and passes on the batch.
  void run(const std::function<void()>& read_rows, const BatchConsumer& consume);

 private:
  void put_padded_text(std::string_view text);

  const Target* target_;
  std::vector<VectorBuilder> builders_;
  std::vector<Buffer<uint8_t>> omitted_;  ///< Up to the last omitted field.
  std::vector<size_t> filled_;            ///< The rows that each column has.
  size_t rows_before_;
  size_t rows_ = 0;
  size_t fields_ = 0;
  size_t column_ = no_column;
};

/// One input format. After open(), the const methods are thread-safe.
class Reader {
 public:
  virtual ~Reader() = default;

  /// Takes what comes before the rows.
  virtual void open(InputBuffer& input) = 0;

  /// The bytes up to the end of the first row, or 0 if it does not end in `text`.
  [[nodiscard]] virtual size_t row_length(std::string_view text) const = 0;

  virtual void parse(const Chunk& chunk, const BatchConsumer& consume) const = 0;

  /// Called instead of open(), on a reader whose target has no columns.
  [[nodiscard]] virtual Schema infer(InputBuffer& input) = 0;

  /// About the first `bytes` of `input`, in whole rows.
  [[nodiscard]] Chunk cut(InputBuffer& input, size_t bytes, size_t& rows) const;

  /// Hands the rows that a schema is inferred from to `take_row`, which has to shorten its argument.
  void sample(InputBuffer& input, const Settings& settings,
              const std::function<void(std::string_view&)>& take_row) const;
};

// `target` must outlive the reader.
[[nodiscard]] std::unique_ptr<Reader> delimited_reader(const Format& format, const Target& target);
[[nodiscard]] std::unique_ptr<Reader> custom_separated_reader(const Format& format, const Target& target);
[[nodiscard]] std::unique_ptr<Reader> regexp_reader(const Target& target);
[[nodiscard]] std::unique_ptr<Reader> tskv_reader(const Target& target);
[[nodiscard]] std::unique_ptr<Reader> form_reader(const Target& target);
[[nodiscard]] std::unique_ptr<Reader> string_reader(const Format& format, const Target& target);
[[nodiscard]] std::unique_ptr<Reader> json_columns_reader(const Format& format, const Target& target);
[[nodiscard]] std::unique_ptr<Reader> json_reader(const Format& format, const Target& target);
[[nodiscard]] std::unique_ptr<Reader> values_reader(const Target& target);
[[nodiscard]] std::unique_ptr<Reader> row_binary_reader(const Format& format, const Target& target);
[[nodiscard]] std::unique_ptr<Reader> native_reader(const Target& target);

}  // namespace stoa
