#pragma once

#include "stoa/base/error.h"
#include "stoa/engine/engine.h"

namespace stoa::fuzz {

/// Columns of most types, and a query for them with `{}` for the number of rows.
inline constexpr std::string_view wide_columns =
    "n Int32, f Nullable(Float64), d Decimal(18, 3), s String, l LowCardinality(Nullable(String)), x FixedString(2), "
    "day Date, at DateTime64(3, 'Europe/Berlin'), e Enum8('a' = 0, 'b' = 1), u UUID, ip IPv6, a Array(Array(UInt8)), "
    "m Map(String, Int64), t Tuple(k Bool, v String), j JSON";
inline constexpr std::string_view wide_rows =
    "SELECT number AS i, if(i % 3 = 1, NULL, i / 4), i / 8, concat('line\t\"', toString(i)), toString(i % 2), 'ab', "
    "19000 + intDiv(i, 9), 1700000000 + i, i % 2, toUUID('01234567-89ab-cdef-0123-456789abcdef'), '::1', [range(i % "
    "3), []], "
    "map('k', i), (i % 2, 'v'), concat('{{\"a\": {{\"b\": ', toString(i), '}}, \"c\": [1.5, \"x\"]}}') FROM "
    "numbers({})";

/// An engine whose user can read and fill two tables that keep nothing, and can reach no file and no other server.
class Sandbox {
 public:
  Sandbox()
      : engine({.configured_access = "CREATE USER default SETTINGS max_execution_time = 2 MAX 2, max_threads = 1, "
                                     "max_memory_usage = 200000000 MAX 200000000; "
                                     "GRANT SELECT, INSERT, CREATE TEMPORARY TABLE ON *.* TO default"}) {
    own_ = engine.open_own_session();
    prepare(fmt::format("CREATE TABLE wide ({}) ENGINE = Null", wide_columns));
    prepare("CREATE TABLE t (n UInt8, s String) ENGINE = Null");
  }

  /// Runs it with all rights.
  std::string prepare(std::string_view sql) {
    TextResult result;
    own_->execute({.sql = sql}, result, std::make_shared<QueryControl>());
    return std::move(result.text);
  }

  /// Runs it as the user, with `data` as the parameter of that name and as the rows of an INSERT.
  void feed(std::string_view sql, std::string_view data) {
    MemorySource rows(data);
    Request request{.sql = sql, .ask_for_data = [&](const Schema&) { return InsertData{rows}; }};
    if (sql.contains("{data:")) {
      for (const char byte : data) request.parameters["data"] += fmt::format("\\x{:02x}", static_cast<uint8_t>(byte));
    }
    NoResult result;
    engine.open_session(engine.authenticate({.address = "127.0.0.1"}))
        ->execute(request, result, std::make_shared<QueryControl>());
  }

  Engine engine;

 private:
  std::unique_ptr<Session> own_;
};

}  // namespace stoa::fuzz
