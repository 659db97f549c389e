#pragma once

#include "stoa/base/buffer.h"
#include "stoa/engine/engine.h"

namespace stoa {

/// The tables that a client sends along with a query.
class ExternalTables {
 public:
  static constexpr size_t max_tables = 1000;
  static constexpr size_t max_bytes = size_t{1} << 30;

  struct Table {
    Schema schema;
    std::string format = "Native";
    Buffer<char> rows;
  };

  /// Makes the table if it is new. Throws too_large() past a limit.
  Table& add_rows(const std::string& name, Buffer<char> rows);

  /// The bytes that may still be added.
  [[nodiscard]] size_t room() const { return max_bytes - bytes_; }
  [[nodiscard]] static Error too_large();

  [[nodiscard]] std::map<std::string, Table>& all() { return tables_; }

  /// Calls `work` while they are temporary tables of `session`. Those of `settings` that are about formats hold for
  /// their rows.
  void use(Session& session, std::span<const SettingChange> settings, const std::function<void()>& work) const;

 private:
  std::map<std::string, Table> tables_;
  size_t bytes_ = 0;
};

}  // namespace stoa
