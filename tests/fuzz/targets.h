#pragma once

#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

// What the fuzzers feed. An input may be refused with an Error, and nothing worse.
namespace stoa::fuzz {

struct Target {
  std::function<void(std::string_view input)> run;

  /// Inputs that it takes.
  std::vector<std::string> seeds;
};

// engine_targets.cpp
Target sql_text();
Target text_formats();
Target binary_formats();
Target parquet();
Target aggregate_states();

// storage_targets.cpp
Target part_file();
Target log_record();

// protocol_targets.cpp
Target native_packets();
Target mysql_packets();
Target http_requests();

struct NamedTarget {
  std::string_view name;
  Target (*make)();
};

inline constexpr std::array<NamedTarget, 10> targets{{{"sql", sql_text},
                                                      {"text_formats", text_formats},
                                                      {"binary_formats", binary_formats},
                                                      {"parquet", parquet},
                                                      {"aggregate_states", aggregate_states},
                                                      {"part", part_file},
                                                      {"log", log_record},
                                                      {"native", native_packets},
                                                      {"mysql", mysql_packets},
                                                      {"http", http_requests}}};

}  // namespace stoa::fuzz
