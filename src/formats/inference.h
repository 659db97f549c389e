#pragma once

#include <functional>

#include "stoa/base/settings.h"
#include "stoa/columns/type_guess.h"

namespace stoa {

/// The settings on how JSON values are read and what types they suggest.
struct JsonRules {
  explicit JsonRules(const Settings& settings);

  /// Whether a String takes the text of a value that starts with `first`.
  [[nodiscard]] bool reads_as_string(char first) const;

  bool numbers_as_strings;
  bool bools_as_strings;
  bool arrays_as_strings;
  bool objects_as_strings;
  bool empty_as_default;
  bool infers_numbers_from_strings;
  bool infers_named_tuples;
  bool infers_arrays_of_dynamic;
};

/// As guess_literal, for a JSON value.
[[nodiscard]] Type guess_json(std::string_view& rest, const JsonRules& rules, size_t depth = 0);

/// Gathers the columns of a text input from its fields, as the settings of inference say.
class Inference {
 public:
  explicit Inference(const Settings& settings);

  // Guesses for single fields.
  [[nodiscard]] Type of_bare(std::string_view text) const;
  [[nodiscard]] Type of_quoted(std::string_view text) const;
  [[nodiscard]] Type of_literal(std::string_view text) const;  ///< String if it is none.

  /// The place of a column, which is added if it is new.
  [[nodiscard]] size_t position_of(std::string_view name);

  /// Adds the guess for a field that has this `text`. Columns without a name are c1, c2 and so on.
  void add(size_t position, const Type& guess, std::string_view text);

  /// Takes a JSON value from `rest`, and adds its guess.
  void add_json(size_t position, std::string_view& rest);

  /// Never nullable, and Nothing while only NULL was seen.
  [[nodiscard]] const Schema& guesses() const { return fields_; }

  /// `names`, as far as they go, replace those of the columns.
  [[nodiscard]] Schema finish(std::span<const std::string> names = {}) const;

 private:
  [[nodiscard]] Type checked(const Type& guess, std::string_view text) const;
  [[nodiscard]] Type allowed(const Type& guess) const;
  Type& note(size_t position, const Type& guess, std::string_view text);

  const Settings* settings_;
  JsonRules json_;
  bool infers_exponents_;
  bool infers_quoted_numbers_;
  Schema fields_;
  std::vector<bool> has_nulls_;
  boost::unordered_flat_map<std::string, size_t> positions_;
};

/// The columns that a header of names and types declares.
[[nodiscard]] Schema declared_schema(std::span<const std::string> names, std::span<const std::string> types);

/// Whether an error comes from the statement's limits or from the transport, and so says nothing about the data.
[[nodiscard]] bool is_outside_data(const Error& error);

/// What `infer` gives. If that is no sound schema, or it fails, throws cannot_extract_table_structure for `input`.
[[nodiscard]] Schema inferred(std::string_view input, const std::function<Schema()>& infer);

}  // namespace stoa
