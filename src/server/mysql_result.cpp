#include "server/mysql_result.h"

#include <charconv>

#include "stoa/columns/packed.h"

namespace stoa::mysql {
namespace {

/// "YYYY-MM-DD hh:mm:ss.ffffff": MySQL knows no finer time.
constexpr size_t longest_time = 26;

ColumnType column_type(const Type& type) {
  constexpr unsigned most_digits_after_point = 30;
  if (type.is_integer() && byte_width(type.physical()) <= sizeof(uint64_t)) {
    constexpr std::array by_width{ColumnType::int8, ColumnType::int16, ColumnType::int32, ColumnType::int64};
    return by_width[std::countr_zero(byte_width(type.physical()))];
  }
  if (type.is_float()) return type.id() == TypeId::float32 ? ColumnType::float32 : ColumnType::float64;
  if (type.is_decimal() && type.scale() <= most_digits_after_point) return ColumnType::decimal;
  if (type.is_date()) return ColumnType::date;
  return type.is_datetime() ? ColumnType::datetime : ColumnType::string;
}

/// Whether a binary row has the value as it lies in memory.
bool is_plain_number(ColumnType type) {
  return type != ColumnType::decimal && type != ColumnType::date && type != ColumnType::datetime &&
         type != ColumnType::string;
}

/// A date or time, from its text: the size, the year, and a byte for each further field but the microseconds.
void put_binary_time(PacketWriter& out, std::string_view text) {
  constexpr size_t fraction_start = 20;
  std::array<char, longest_time> digits{};
  digits.fill('0');
  text.copy(digits.data(), digits.size());
  const auto number = [&](size_t first, size_t size) {
    uint32_t value = 0;
    std::from_chars(digits.data() + first, digits.data() + first + size, value);
    return value;
  };
  const bool has_fraction = text.size() > fraction_start;
  const size_t small_fields = text.contains(' ') ? 5 : 2;
  out.put(static_cast<uint8_t>(2 + small_fields + (has_fraction ? 4 : 0)));
  out.put(static_cast<uint16_t>(number(0, 4)));
  for (size_t i = 0; i < small_fields; ++i) out.put(static_cast<uint8_t>(number(5 + (3 * i), 2)));
  if (has_fraction) out.put(number(fraction_start, longest_time - fraction_start));
}

/// Writes the values of one column of a batch.
class CellWriter {
 public:
  CellWriter(const Type& type, const Vector& values, RowForm form, const TextOptions& options)
      : values_(values.flatten()),
        text_(type, values_, TextStyle::plain, options),
        type_(column_type(type)),
        form_(form),
        may_be_packed_null_(type.id() == TypeId::dynamic || type.id() == TypeId::variant) {
    if (form == RowForm::binary && is_plain_number(type_)) width_ = byte_width(type.physical());
  }

  [[nodiscard]] bool is_null(size_t row) const {
    return values_.is_null(row) || (may_be_packed_null_ && is_tagged_null(values_.values<std::string_view>()[row]));
  }

  void write(size_t row, PacketWriter& out) {
    if (width_ > 0) return out.put_bytes({bytes() + (row * width_), width_});
    scratch_.clear();
    text_.write(row, scratch_);
    std::string_view text(scratch_.data(), scratch_.size());
    const bool is_time = type_ == ColumnType::date || type_ == ColumnType::datetime;
    if (is_time) text = text.substr(0, longest_time);
    is_time&& form_ == RowForm::binary ? put_binary_time(out, text) : out.put_string(text);
  }

 private:
  [[nodiscard]] const char* bytes() const {
    return visit_width(width_, [&]<typename T>() { return reinterpret_cast<const char*>(values_.values<T>().data()); });
  }

  Vector values_;
  TextWriter text_;
  ColumnType type_;
  RowForm form_;
  bool may_be_packed_null_;
  size_t width_ = 0;
  Buffer<char> scratch_;
};

void put_text_row(PacketWriter& out, std::span<CellWriter> cells, size_t row) {
  constexpr uint8_t null_marker = 251;
  for (CellWriter& cell : cells) cell.is_null(row) ? out.put(null_marker) : cell.write(row, out);
}

/// A zero, a bit for each NULL after two unused bits, and the other values.
void put_binary_row(PacketWriter& out, std::span<CellWriter> cells, size_t row) {
  out.put(uint8_t{0});
  for (size_t first = 0; first < cells.size() + 2; first += 8) {
    unsigned bits = 0;
    for (size_t bit = std::max<size_t>(first, 2); bit < std::min(first + 8, cells.size() + 2); ++bit) {
      bits |= static_cast<unsigned>(cells[bit - 2].is_null(row)) << (bit - first);
    }
    out.put(static_cast<uint8_t>(bits));
  }
  for (CellWriter& cell : cells) {
    if (!cell.is_null(row)) cell.write(row, out);
  }
}

class ResultWriter final : public FormatWriter {
 public:
  ResultWriter(Channel& channel, RowForm form, Schema schema, TextOptions options)
      : channel_(channel), form_(form), schema_(std::move(schema)), options_(std::move(options)) {
    options_.time_output = TimeOutput::simple;
    for (Field& field : schema_) {
      if (field.type.id() == TypeId::boolean) field.type = Type(TypeId::uint8).with_nullable(field.type.nullable());
    }
  }

  [[nodiscard]] EncodedChunk encode(const Batch& batch) const override {
    std::vector<CellWriter> cells;
    cells.reserve(schema_.size());
    for (size_t i = 0; i < schema_.size(); ++i) cells.emplace_back(schema_[i].type, batch.columns[i], form_, options_);
    EncodedChunk chunk{.rows = batch.rows};
    chunk.bytes.reserve(batch.rows * (cells.size() + 1) * 8);
    PacketWriter out(chunk.bytes);
    for (size_t row = 0; row < batch.rows; ++row) {
      out.begin();
      form_ == RowForm::text ? put_text_row(out, cells, row) : put_binary_row(out, cells, row);
      out.end();
    }
    return chunk;
  }

  void write(EncodedChunk chunk) override {
    start();
    channel_.send(std::move(chunk.bytes));
  }

  void finish(const OutputStatistics& /*statistics*/) override { start(); }

 private:
  void start() {
    if (std::exchange(started_, true)) return;
    channel_.send_packet([&](PacketWriter& out) { out.put_count(schema_.size()); });
    for (const Field& field : schema_) channel_.send_packet([&](PacketWriter& out) { put_column(out, field); });
    channel_.send_end_of_columns();
  }

  Channel& channel_;
  RowForm form_;
  Schema schema_;
  TextOptions options_;
  bool started_ = false;
};

}  // namespace

void put_column(PacketWriter& out, const Field& field, std::string_view table) {
  constexpr uint16_t binary = 63;
  constexpr uint16_t unsigned_flag = 0x20;
  constexpr unsigned any_digits = 31;
  const Type& type = field.type;
  const ColumnType sent = column_type(type);
  const bool is_unsigned = type.id() >= TypeId::boolean && type.id() <= TypeId::uint64;
  const unsigned digits = type.is_datetime() ? std::min(type.scale(), 6U) : type.scale();
  const std::string_view name = field.name;
  for (const std::string_view text : {std::string_view("def"), std::string_view(), table, table, name, name}) {
    out.put_string(text);
  }
  out.put_count(12);  // The bytes that follow.
  out.put(sent == ColumnType::string ? uint16_t{utf8mb4} : binary);
  out.put(static_cast<uint32_t>(sent == ColumnType::string ? UINT16_MAX : 40));  // The widest text, as a hint.
  out.put(sent);
  out.put(is_unsigned ? unsigned_flag : uint16_t{0});
  out.put(static_cast<uint8_t>(type.is_float() ? any_digits : digits));
  out.put(uint16_t{0});
}

std::unique_ptr<FormatWriter> write_result(Channel& channel, RowForm form, Schema schema, const TextOptions& options) {
  return std::make_unique<ResultWriter>(channel, form, std::move(schema), options);
}

}  // namespace stoa::mysql
