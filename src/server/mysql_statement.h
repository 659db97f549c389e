#pragma once

#include <map>
#include <string>
#include <vector>

#include "server/mysql_wire.h"

namespace stoa::mysql {

/// A statement with `?` in the place of values. It runs with each of them spelled as one SQL literal.
class PreparedStatement {
 public:
  explicit PreparedStatement(std::string sql);

  [[nodiscard]] uint16_t parameters() const { return static_cast<uint16_t>(places_.size()); }

  /// Adds to the value of a parameter that is sent in pieces.
  void append_long_data(uint16_t parameter, std::string_view bytes);
  void forget_long_data();

  /// The SQL for the values in `in`, which has the rest of an EXECUTE command.
  [[nodiscard]] std::string bind(ByteReader& in);

  /// The memory that it holds.
  [[nodiscard]] size_t bytes() const { return sql_.size() + long_bytes_; }

 private:
  struct ParameterType {
    ColumnType type;
    uint8_t flags;
  };

  std::string sql_;
  std::vector<size_t> places_;

  /// A client sends them only when they change.
  std::vector<ParameterType> types_;
  std::map<uint16_t, std::string> long_data_;
  size_t long_bytes_ = 0;
};

}  // namespace stoa::mysql
