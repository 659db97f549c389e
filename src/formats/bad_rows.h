#pragma once

#include <atomic>

#include "formats/reader.h"

// input_format_allow_errors_num and input_format_allow_errors_ratio.

namespace stoa {

/// Whether the settings let some malformed rows be left out.
[[nodiscard]] bool skips_bad_rows(const Settings& settings);

/// Parses the chunks of one input without their malformed rows, until these pass both limits. Thread-safe.
class BadRowFilter {
 public:
  /// Whether the end of a row can be found in this format even if the row is malformed.
  [[nodiscard]] static bool suits(const Format& format);

  BadRowFilter(const Reader& reader, const Format& format, const Settings& settings);

  void parse(const Chunk& chunk, const BatchConsumer& consume);

 private:
  void count(const Error& error);

  const Reader* reader_;
  bool has_quoted_lines_;
  uint64_t max_bad_rows_;
  double max_ratio_;
  std::atomic<uint64_t> rows_ = 0;
  std::atomic<uint64_t> bad_rows_ = 0;
};

}  // namespace stoa
