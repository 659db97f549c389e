#include "server/mysql_statement.h"

#include <fmt/format.h>

#include <cmath>

#include "stoa/base/text.h"
#include "stoa/sql/lexer.h"

namespace stoa::mysql {
namespace {

template <std::signed_integral T>
std::string integer_literal(ByteReader& in, bool is_unsigned) {
  return is_unsigned ? fmt::to_string(+in.get<std::make_unsigned_t<T>>()) : fmt::to_string(+in.get<T>());
}

/// A whole number is written as one: JavaScript sends all its numbers as doubles, those for LIMIT too.
template <std::floating_point T>
std::string float_literal(T value) {
  return std::isnan(value) ? "nan" : fmt::to_string(value);
}

/// Fields that are zero may be left off the end.
std::string time_literal(std::string_view sent, bool is_date) {
  std::array<char, 11> fields{};
  sent.copy(fields.data(), fields.size());
  const auto byte = [&](size_t place) { return static_cast<uint8_t>(fields[place]); };
  std::string text = fmt::format("{:04}-{:02}-{:02}", load<uint16_t>(fields.data()), byte(2), byte(3));
  if (!is_date) text += fmt::format(" {:02}:{:02}:{:02}", byte(4), byte(5), byte(6));
  if (const auto micros = load<uint32_t>(&fields[7]); micros != 0) text += fmt::format(".{:06}", micros);
  return quoted_text(text);
}

std::string literal(ByteReader& in, ColumnType type, bool is_unsigned) {
  using enum ColumnType;
  switch (type) {
    case null:
      return "NULL";
    case int8:
      return integer_literal<int8_t>(in, is_unsigned);
    case int16:
    case year:
      return integer_literal<int16_t>(in, is_unsigned);
    case int24:
    case int32:
      return integer_literal<int32_t>(in, is_unsigned);
    case int64:
      return integer_literal<int64_t>(in, is_unsigned);
    case float32:
      return float_literal(in.get<float>());
    case float64:
      return float_literal(in.get<double>());
    case date:
    case datetime:
    case timestamp:
      return time_literal(get_string(in), type == date);
    case time:
      throw Error(ErrorCode::not_implemented, "A parameter of the type TIME is not supported");
    default:
      return quoted_text(get_string(in));  // Decimals too, which a float would round.
  }
}

}  // namespace

PreparedStatement::PreparedStatement(std::string sql) : sql_(std::move(sql)) {
  for (sql::Token token = sql::next_token(sql_, {}); token.kind != sql::Token::Kind::end;
       token = sql::next_token(sql_, token)) {
    if (token.is("?")) places_.push_back(token.offset);
  }
  if (places_.size() > UINT16_MAX) {
    throw Error(ErrorCode::bad_arguments, "A statement has {} parameters, and {} are allowed", places_.size(),
                UINT16_MAX);
  }
}

void PreparedStatement::append_long_data(uint16_t parameter, std::string_view bytes) {
  if (parameter >= places_.size()) throw Error(ErrorCode::bad_arguments, "There is no parameter {}", parameter + 1);
  long_bytes_ += bytes.size();
  long_data_[parameter] += bytes;
}

void PreparedStatement::forget_long_data() {
  long_data_.clear();
  long_bytes_ = 0;
}

std::string PreparedStatement::bind(ByteReader& in) {
  constexpr uint8_t unsigned_flag = 0x80;
  if (places_.empty()) return sql_;
  const auto long_data = std::exchange(long_data_, {});
  long_bytes_ = 0;
  const std::string_view nulls = in.get_bytes((places_.size() + 7) / 8);
  if (in.get<bool>()) {
    types_.resize(places_.size());
    for (ParameterType& type : types_) type = in.get<ParameterType>();
  }
  if (types_.empty()) throw Error(ErrorCode::bad_arguments, "The types of the parameters were never sent");

  std::string sql;
  size_t copied = 0;
  for (size_t i = 0; i < places_.size(); ++i) {
    sql.append(sql_, copied, places_[i] - copied);
    copied = places_[i] + 1;
    // The blanks keep a value from joining its neighbours, as `1-` and `-5` would into a comment.
    sql += ' ';
    if (const auto sent = long_data.find(static_cast<uint16_t>(i)); sent != long_data.end()) {
      sql += quoted_text(sent->second);
    } else if (((static_cast<uint8_t>(nulls[i / 8]) >> (i % 8)) & 1) != 0) {
      sql += "NULL";
    } else {
      sql += literal(in, types_[i].type, (types_[i].flags & unsigned_flag) != 0);
    }
    sql += ' ';
  }
  return sql.append(sql_, copied);
}

}  // namespace stoa::mysql
