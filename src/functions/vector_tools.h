#pragma once

#include <functional>
#include <span>
#include <vector>

#include "stoa/columns/vector.h"

namespace stoa {

template <typename Change>
[[nodiscard]] std::vector<Vector> map_vectors(std::span<const Vector> vectors, const Change& change) {
  std::vector<Vector> result;
  result.reserve(vectors.size());
  for (const Vector& vector : vectors) result.push_back(std::invoke(change, vector));
  return result;
}

/// The same rows, flat or constant.
[[nodiscard]] inline Vector decoded(const Vector& vector) { return vector.is_coded() ? vector.flatten() : vector; }

template <typename T>
[[nodiscard]] Vector constant_number(T value, size_t rows) {
  return Vector(Buffer<T>(1, value)).repeat(0, rows);
}

/// 1 where either of two flat or constant vectors of 0 and 1 is.
[[nodiscard]] Vector either_mark(const Vector& a, const Vector& b);

/// `vector` with NULL also where `marks` has a 1.
[[nodiscard]] Vector add_nulls(const Vector& vector, const Vector& marks);

/// Undoes a filter: the rows of `chosen` go back to their places, and the other rows get any value of `type`.
[[nodiscard]] Vector expand(const Vector& chosen, const Selection& selection, const Type& type);

/// Numbers as numbers of another physical type: integers wrap, and floats lose their fraction.
/// A constant stays one. Requires: no NULL marks.
[[nodiscard]] Vector cast_numbers(const Vector& numbers, Physical to);

/// 1 for the numbers that are not 0, else 0, without regard to NULL marks. Flat or constant.
[[nodiscard]] Vector truth_of(const Vector& numbers);

}  // namespace stoa
