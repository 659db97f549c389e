#include <numeric>

#include "formats/binary.h"
#include "formats/composite_parts.h"
#include "formats/inference.h"
#include "formats/reader.h"
#include "formats/row_binary.h"
#include "stoa/base/text.h"
#include "stoa/formats/native.h"

namespace stoa {
namespace {

/// The bytes that `read` takes of `text`, or 0 if it needs more.
template <typename Read>
size_t bytes_read_by(std::string_view text, const Read& read) {
  ByteReader input(text);
  try {
    read(input);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::corrupted_data) return 0;
    throw;
  }
  return text.size() - input.remaining();
}

/// The error being handled, with the code of truncated input if that is what it is.
Error input_error(std::string_view place) {
  const Error error = current_error();
  const bool truncated = error.code() == ErrorCode::corrupted_data;
  return (truncated ? Error(ErrorCode::cannot_read_all_data, "{}", error.what()) : error).at(place);
}

Vector converted(const Vector& values, const Type& from, const Type& to, const InputOptions& options) {
  const bool same_values = from.bare() == to.bare() || (from.id() == TypeId::datetime && to.id() == TypeId::datetime);
  if (same_values && (to.nullable() || values.nulls() == nullptr)) return values;
  if (!options.convert) {
    throw Error(ErrorCode::type_mismatch, "The input has {} where {} is expected", from.name(), to.name());
  }
  return options.convert(values, from, to);
}

/// `values` with the default of `type` for each NULL.
Vector with_defaults(const Vector& values, const Type& type) {
  const Vector pieces[] = {values.without_nulls().flatten(),
                           Vector::constant(type, Value::default_of(type), 1).flatten()};
  Buffer<uint32_t> rows(values.size());
  for (size_t row = 0; row < rows.size(); ++row) {
    rows[row] = static_cast<uint32_t>(values.is_null(row) ? rows.size() : row);
  }
  return Vector::concat(pieces).take(rows);
}

/// Turns a batch with the input's own `fields` into one with the target's. `columns` is the place of each field.
Batch conform(const Batch& batch, const Schema& fields, std::span<const size_t> columns, const Target& target) {
  const auto flag = [&](bool value) { return Vector(Buffer<uint8_t>(batch.rows, value ? 1 : 0)); };
  Batch result{.columns = std::vector<Vector>(target.schema.size()), .rows = batch.rows};
  std::vector<Vector> nulls(target.schema.size());
  std::vector<bool> given(target.schema.size());
  for (size_t i = 0; i < columns.size(); ++i) {
    const size_t column = columns[i];
    if (column == no_column) continue;
    const Vector& values = batch.columns[i];
    const Type& type = target.schema[column].type;
    const bool fill =
        values.nulls() != nullptr && !type.nullable() && target.text.null_as_default && is_scalar(type.physical());
    try {
      const Vector cast = converted(values, fields[i].type, fill ? type.with_nullable() : type, target.options);
      result.columns[column] = fill ? with_defaults(cast, type) : cast;
    } catch (const Error& error) {
      throw error.at("Column " + quoted_name(fields[i].name));
    }
    if (fill) nulls[column] = values.null_marks();
    given[column] = true;
  }
  for (size_t column = 0; column < given.size(); ++column) {
    const Type& type = target.schema[column].type;
    if (!given[column]) result.columns[column] = Vector::constant(type, Value::default_of(type), batch.rows);
  }
  for (const size_t column : target.options.track_omitted) {
    const bool omitted = !given[column] && target.options.settings.input_format_defaults_for_omitted_fields;
    result.columns.push_back(nulls[column].size() != 0 ? nulls[column] : flag(omitted));
  }
  return result;
}

Type with_strings_for_json(const Type& type) {
  if (type.id() == TypeId::json) return Type(TypeId::string).with_nullable(type.nullable());
  return is_scalar(type.physical()) ? type : with_parts(type, with_strings_for_json);
}

class RowBinaryReader final : public Reader {
 public:
  RowBinaryReader(const Format& format, const Target& target)
      : header_(format.header), marks_defaults_(format.syntax == Syntax::row_binary_with_defaults), target_(&target) {}

  void open(InputBuffer& input) override {
    read_header(input);
    const Settings& settings = target_->options.settings;
    const bool by_name = !names_.empty() && settings.input_format_with_names_use_header;
    columns_ = by_name ? target_->match_header(names_) : target_->in_order();
    if (by_name && !types_.empty()) fields_ = declared_schema(names_, types_);
    for (size_t i = fields_.size(); i < columns_.size(); ++i) {
      if (columns_[i] == no_column) {
        throw Error(ErrorCode::incorrect_data, "The field {} names no column, and its type is not given",
                    excerpt(names_[i]));
      }
      fields_.push_back(target_->schema[columns_[i]]);
    }
    const bool json_as_string = settings.flag("input_format_binary_read_json_as_string");
    for (Field& field : fields_) {
      if (json_as_string) field.type = with_strings_for_json(field.type);
      const bool is_text = field.type.id() == TypeId::string && !field.type.nullable();
      shortcuts_.push_back(marks_defaults_ ? Shortcut() : Shortcut{plain_binary_width(field.type), is_text});
    }
  }

  [[nodiscard]] size_t row_length(std::string_view text) const override {
    return bytes_read_by(text, [&](ByteReader& input) {
      for (const auto& [field, shortcut] : std::views::zip(fields_, shortcuts_)) {
        if (shortcut.width != 0 || shortcut.is_text) {
          std::ignore = input.get_bytes(shortcut.is_text ? input.get_varint() : shortcut.width);
        } else if (!takes_default(input)) {
          read_binary_value(field.type, input, nullptr);
        }
      }
    });
  }

  void parse(const Chunk& chunk, const BatchConsumer& consume) const override {
    std::vector<VectorBuilder> builders;
    for (const Field& field : fields_) builders.emplace_back(field.type);
    std::vector<Buffer<uint8_t>> omitted(fields_.size());
    std::vector<Buffer<char>> numbers(fields_.size());
    std::vector<Buffer<std::string_view>> texts(fields_.size());
    Batch batch;
    size_t at = 0;
    try {
      for (ByteReader input(chunk.text); !input.at_end(); ++batch.rows) {
        for (at = 0; at < fields_.size(); ++at) {
          if (const size_t width = shortcuts_[at].width; width != 0) {
            const char* bytes = input.get_bytes(width).data();
            store(numbers[at].extend(width), load<UInt128>(bytes));  // Both sides have padding.
          } else if (shortcuts_[at].is_text) {
            texts[at].push_back(input.get_string());
          } else {
            const bool is_omitted = takes_default(input);
            if (marks_defaults_) omitted[at].push_back(is_omitted ? 1 : 0);
            is_omitted ? builders[at].push_default() : read_binary_value(fields_[at].type, input, &builders[at]);
          }
        }
        if (input.remaining() == chunk.text.size()) {
          throw Error(ErrorCode::incorrect_data, "Rows of these types take no bytes");
        }
      }
    } catch (const Error&) {
      const std::string& name = fields_[std::min(at, fields_.size() - 1)].name;
      throw input_error(fmt::format("Row {}, column {}", chunk.rows_before + batch.rows + 1, quoted_name(name)));
    }
    for (size_t i = 0; i < fields_.size(); ++i) {
      const Type& type = fields_[i].type;
      Vector values = builders[i].finish();
      if (shortcuts_[i].width != 0) values = Vector::from_bytes(type.physical(), std::move(numbers[i]));
      if (shortcuts_[i].is_text) values = Vector(std::move(texts[i]), chunk.owner);
      batch.columns.push_back(from_wire_deep(type, values));
    }
    if (batch.rows == 0) return;
    batch = conform(batch, fields_, columns_, *target_);
    for (size_t i = 0; marks_defaults_ && i < target_->options.track_omitted.size(); ++i) {
      batch.columns[fields_.size() + i] = Vector(std::move(omitted[target_->options.track_omitted[i]]));
    }
    consume(std::move(batch));
  }

  Schema infer(InputBuffer& input) override {
    if (header_ != Header::names_and_types) throw Error(ErrorCode::bad_arguments, "the format holds no types");
    read_header(input);
    return declared_schema(names_, types_);
  }

 private:
  /// For a field that is read without a builder: a number of `width` bytes, or a string.
  struct Shortcut {
    size_t width = 0;
    bool is_text = false;
  };

  bool takes_default(ByteReader& input) const { return marks_defaults_ && input.get<uint8_t>() != 0; }

  void read_header(InputBuffer& input) {
    if (header_ == Header::none) return;
    const auto read = [&](ByteReader& bytes) {
      const size_t count = bytes.get_varint();
      names_.clear();
      types_.clear();
      while (names_.size() < count) names_.emplace_back(bytes.get_string());
      while (header_ == Header::names_and_types && types_.size() < count) types_.emplace_back(bytes.get_string());
    };
    const std::string_view header = input.peek([&](std::string_view text) { return bytes_read_by(text, read); });
    if (bytes_read_by(header, read) != header.size()) {
      throw Error(ErrorCode::cannot_read_all_data, "The input ends inside its header");
    }
    input.drop(header.size());
  }

  Header header_;
  bool marks_defaults_;  ///< A byte before each field says whether it is left out.
  const Target* target_;
  std::vector<std::string> names_;
  std::vector<std::string> types_;
  Schema fields_;
  std::vector<Shortcut> shortcuts_;
  std::vector<size_t> columns_;
};

/// Calls `column(field, rows)` at the data of each column of a block.
template <typename Column>
void for_each_column(ByteReader& input, const Column& column) {
  const size_t count = input.get_varint();
  const size_t rows = input.get_varint();
  for (size_t i = 0; i < count; ++i) {
    column(Field{std::string(input.get_string()), Type::parse(input.get_string())}, rows);
  }
}

/// Its "rows" are blocks.
class NativeReader final : public Reader {
 public:
  explicit NativeReader(const Target& target) : target_(&target) {}

  void open(InputBuffer& /*input*/) override {}

  [[nodiscard]] size_t row_length(std::string_view text) const override {
    return bytes_read_by(text, [](ByteReader& input) {
      for_each_column(input, [&](const Field& field, size_t rows) { skip_native_column(field.type, rows, input); });
    });
  }

  void parse(const Chunk& chunk, const BatchConsumer& consume) const override {
    size_t number = chunk.rows_before;
    for (ByteReader input(chunk.text); !input.at_end();) {
      if (Batch batch = read_block(input, chunk.owner, ++number); batch.rows != 0) consume(std::move(batch));
    }
  }

  Schema infer(InputBuffer& input) override {
    ByteReader block(input.peek([&](std::string_view text) { return row_length(text); }));
    Schema schema;
    for_each_column(block, [&](const Field& field, size_t rows) {
      skip_native_column(field.type, rows, block);
      schema.push_back(field);
    });
    return schema;
  }

 private:
  [[nodiscard]] Batch read_block(ByteReader& input, const Owner& owner, size_t number) const {
    Batch batch;
    Schema fields;
    std::vector<std::string> names;
    try {
      for_each_column(input, [&](const Field& field, size_t rows) {
        fields.push_back(field);
        names.push_back(field.name);
        batch.columns.push_back(read_native_column(field.type, rows, input, owner, target_->text));
        batch.rows = rows;
      });
      return conform(batch, fields, target_->match_header(names), *target_);
    } catch (const Error&) {
      const bool in_column = batch.columns.size() < names.size();
      throw input_error(fmt::format("Block {}{}", number, in_column ? ", column " + quoted_name(names.back()) : ""));
    }
  }

  const Target* target_;
};

}  // namespace

std::unique_ptr<Reader> row_binary_reader(const Format& format, const Target& target) {
  return std::make_unique<RowBinaryReader>(format, target);
}

std::unique_ptr<Reader> native_reader(const Target& target) { return std::make_unique<NativeReader>(target); }

}  // namespace stoa
