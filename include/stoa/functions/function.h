#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "stoa/columns/vector.h"

namespace stoa {

/// Where a condition on one value is true.
struct AcceptedRanges {
  /// In the value's own type, rising and apart from each other. The condition is false for any value outside them,
  /// NULL and NaN aside.
  std::vector<ValueRange> ranges;

  /// Whether it is also true for every value inside them. `x LIKE 'a%b'` has a range but is not exact.
  bool exact = true;
};

enum class Monotonicity : uint8_t { unknown, rising, falling };

/// What a function means to code that reasons about conditions.
enum class LogicalRole : uint8_t { none, conjunction, disjunction, negation, is_null, is_not_null };

/// A scalar function for known argument types and constants. Immutable, and thread-safe.
class BoundFunction {
 public:
  virtual ~BoundFunction() = default;

  /// Computes `rows` results.
  [[nodiscard]] virtual Vector execute(std::span<const Vector> arguments, size_t rows) const = 0;

  /// Whether some argument values make it throw, so that it must see only the rows that the query really asks about.
  [[nodiscard]] virtual bool can_fail() const { return true; }

  /// Whether equal arguments give equal results throughout a query.
  [[nodiscard]] virtual bool is_deterministic() const { return true; }

  [[nodiscard]] virtual LogicalRole logical_role() const { return LogicalRole::none; }

  /// How many leading arguments execute() looks at, at most. The others are constants that it has taken in already.
  [[nodiscard]] virtual size_t input_count() const { return SIZE_MAX; }

  /// Whether it can work on a coded argument without reading the dictionary.
  [[nodiscard]] virtual bool takes_codes() const { return false; }

  /// Whether the arguments are pairs of a condition and a result, then one more result, of which a row needs only
  /// the conditions up to the first true one and the result that goes with it.
  [[nodiscard]] virtual bool is_conditional() const { return false; }

  // The next two are proofs that let a scan skip rows. They are asked only of a call whose arguments are all constant
  // but one, and speak of that one. Whoever answers also promises a NULL result for a NULL argument and for no other.

  /// Whether the result never falls, or never rises, while the argument goes from `low` to `high`.
  [[nodiscard]] virtual Monotonicity monotonicity(const Value& /*low*/, const Value& /*high*/) const {
    return Monotonicity::unknown;
  }

  /// For a condition such as `x < 5`, `x != ''`, `x IN (1, 2)` or `startsWith(x, 'a')`: where it is true.
  [[nodiscard]] virtual const AcceptedRanges* accepted_ranges() const { return nullptr; }
};

}  // namespace stoa
