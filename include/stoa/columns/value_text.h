#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "stoa/base/time_zone.h"
#include "stoa/columns/builder.h"

// Values to and from text, for formats, casts, parameters and literals.

namespace stoa {

class PackedParser;
class PackedWriter;
class Settings;

enum class TimeInput : uint8_t {
  basic,           ///< Year first (also ISO 8601 with an offset), or a Unix time.
  best_effort,     ///< Also month names, AM and PM, and day-first dates such as 31/12/2025.
  best_effort_us,  ///< The same, but month first.
};

enum class TimeOutput : uint8_t { simple, iso, unix_timestamp };

struct TextOptions {
  const TimeZone* zone = &TimeZone::utc();  ///< For types that name none.
  TimeInput time_input = TimeInput::best_effort;
  TimeOutput time_output = TimeOutput::simple;
  bool refuse_ambiguous_dates = false;  ///< 01/02/2025 is not read under best_effort.
  bool null_as_default = true;          ///< For NULL inside a composite, where the type is not nullable.
  bool decimal_trailing_zeros = false;
  bool json_quote_64bit_integers = false;
  bool json_quote_decimals = false;
  bool json_quote_denormals = false;
  bool json_escape_slashes = true;
  bool json_skip_duplicated_paths = false;
  bool json_skip_invalid_typed_paths = false;
  char csv_delimiter = ',';
  std::string null_text = "\\N";  ///< In the styles plain, escaped and csv.

  /// What formats use. Throws if a setting has an unknown value.
  [[nodiscard]] static TextOptions of(const Settings& settings, const TimeZone& session_zone);
};

enum class TextStyle : uint8_t {
  plain,    ///< As toString gives it. What is inside a composite is quoted.
  quoted,   ///< As a SQL literal: 'a', [1,2], {'k':1}, (1,NULL).
  escaped,  ///< As in TabSeparated.
  csv,      ///< A tuple becomes a field for each member.
  json,
};

/// Appends a string in one of the styles, with its quotes if the style has any.
void write_string(std::string_view text, TextStyle style, const TextOptions& options, Buffer<char>& out);

/// Writes the rows of one vector, with the type looked at once. Thread-safe.
class TextWriter {
 public:
  /// `values` may have any shape. `type` and `options` must outlive the writer.
  TextWriter(const Type& type, const Vector& values, TextStyle style, const TextOptions& options);

  void write(size_t row, Buffer<char>& out) const {
    if (nulls_ != nullptr && nulls_[row] != 0) {
      out.append(null_text_);
    } else {
      write_(*this, row, out);
    }
  }

 private:
  struct Routines;
  using Routine = void (*)(const TextWriter&, size_t, Buffer<char>&);

  Routine write_ = nullptr;
  const void* data_ = nullptr;
  const uint8_t* nulls_ = nullptr;
  const Type* type_;
  const TextOptions* options_;
  const TimeZone* zone_;
  TextStyle style_;
  char quote_ = 0;  ///< Goes round a value that needs no escapes.
  std::string_view null_text_;
  Vector values_;
  std::vector<TextWriter> children_;
  std::shared_ptr<const PackedWriter> packed_;
};

enum class ParseStatus : uint8_t { ok, malformed, out_of_range, ambiguous };

/// Reads values of one type. What does not fit is never wrapped or clamped, though digits beyond the scale of a
/// Decimal or DateTime64, and the time of day after a Date, are dropped. Thread-safe.
class TextParser {
 public:
  TextParser(Type type, const TextOptions& options);

  [[nodiscard]] const Type& type() const { return type_; }

  /// Adds the value that all of `text` spells in the plain style; that is never NULL. A failure adds nothing to a
  /// scalar's builder, and spoils a composite's.
  [[nodiscard]] ParseStatus parse(std::string_view text, VectorBuilder& out) const { return parse_(*this, text, &out); }

  /// What parse() would return.
  [[nodiscard]] ParseStatus check(std::string_view text) const { return parse_(*this, text, nullptr); }

  /// Reads a value in the quoted style, NULL included, and on success drops it from the start of `rest`.
  /// With a null `out` it only checks.
  [[nodiscard]] ParseStatus parse_quoted(std::string_view& rest, VectorBuilder* out) const;

  /// The error for a `text` that gave `status`, with ClickHouse's code and the type's range.
  [[nodiscard]] Error error(ParseStatus status, std::string_view text) const;

 private:
  struct Routines;
  using Routine = ParseStatus (*)(const TextParser&, std::string_view, VectorBuilder*);

  Routine parse_ = nullptr;
  Type type_;
  const TimeZone* zone_;
  TimeInput time_input_;
  bool refuse_ambiguous_dates_;
  bool null_as_default_;
  std::vector<TextParser> children_;
  std::shared_ptr<const PackedParser> packed_;
};

/// Appends `text` with its backslash escapes resolved, and with two `quote` characters as one if `quote` is not 0.
/// False if an escape is broken.
[[nodiscard]] bool unescape(std::string_view text, char quote, Buffer<char>& out);

/// The length of the quoted string that `text` starts with, quotes included; 0 if it does not end.
[[nodiscard]] size_t quoted_length(std::string_view text);

/// The start of `text` in quotes, for a message.
[[nodiscard]] std::string excerpt(std::string_view text);

/// A flat vector of strings in the plain style, with the NULL marks of `values`.
[[nodiscard]] Vector to_strings(const Type& type, const Vector& values, const TextOptions& options);

[[nodiscard]] std::string value_to_text(const Type& type, const Value& value, TextStyle style,
                                        const TextOptions& options = {});

/// The value that `text` spells in the plain style. Throws if there is none.
[[nodiscard]] Value value_from_text(const Type& type, std::string_view text, const TextOptions& options = {});

}  // namespace stoa
