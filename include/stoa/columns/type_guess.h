#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <string_view>

#include "stoa/columns/type.h"

// Guessing types from text. A guess is never nullable, and is Nothing while only NULL was seen.

namespace stoa {

/// For a number or a word without quotes.
[[nodiscard]] Type guess_bare(std::string_view text);

/// For the content of a string: a date, a time or String.
[[nodiscard]] Type guess_string(std::string_view text);

/// Takes one value from the start of `rest`, and throws if there is none. `mixed` stands for elements that differ.
[[nodiscard]] Type guess_literal(std::string_view& rest, TypeId mixed = TypeId::string, size_t depth = 0);

/// Throws if a value is nested too deep to guess at.
void check_guess_depth(size_t depth);

/// A type that reads the text of both, with `mixed` where they have nothing in common.
[[nodiscard]] Type widened(const Type& a, const Type& b, TypeId mixed);

/// With String for Nothing, and its scalars made nullable or not.
[[nodiscard]] Type settled(const Type& guess, bool nullable);

[[nodiscard]] Type tuple_of(const Schema& members);

/// The guesses for the columns of an input, widened field by field.
class SchemaGuess {
 public:
  explicit SchemaGuess(TypeId mixed = TypeId::string) : mixed_(mixed) {}

  void add(std::string_view name, const Type& type);

  /// For columns that are named c1, c2 and so on.
  void add(size_t position, const Type& type);

  [[nodiscard]] const Schema& guesses() const { return fields_; }

 private:
  TypeId mixed_;
  Schema fields_;
  boost::unordered_flat_map<std::string, size_t> positions_;
};

}  // namespace stoa
