#pragma once

#include "server/native_channel.h"

namespace stoa::native {

/// The tables that a client sends along with a query.
class ExternalTables {
 public:
  static constexpr size_t max_tables = 1000;
  static constexpr size_t max_bytes = size_t{1} << 30;

  /// Reads the blocks that follow a query packet, up to the one without columns.
  [[nodiscard]] static ExternalTables receive(Channel& channel);

  /// Calls `work` while they are temporary tables of `session`.
  void use(Session& session, const std::function<void()>& work) const;

 private:
  struct Table {
    Schema schema;
    Buffer<char> blocks;  // In the Native format.
  };

  std::map<std::string, Table> tables_;
};

}  // namespace stoa::native
