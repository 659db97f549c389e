#pragma once

#include <vector>

#include "functions/array_tools.h"
#include "functions/vector_tools.h"

namespace stoa {

/// The elements of several flat or constant vectors of arrays, which must outlive this, as one vector.
class JoinedArrays {
 public:
  explicit JoinedArrays(Arguments arrays) : elements_(Vector::concat(map_vectors(arrays, &Vector::elements))) {
    for (uint32_t first = 0; const Vector& own : arrays) {
      parts_.push_back({.rows = ArrayRows(own), .first = first});
      first += static_cast<uint32_t>(own.elements().size());
    }
  }

  [[nodiscard]] const Vector& elements() const { return elements_; }

  /// Where among elements() those of one row of one vector are.
  [[nodiscard]] Places places(size_t index, size_t row) const {
    const Part& part = parts_[index];
    return {.begin = part.first + part.rows[row].begin, .end = part.first + part.rows[row].end};
  }

 private:
  struct Part {
    ArrayRows rows;
    uint32_t first;
  };

  Vector elements_;
  std::vector<Part> parts_;
};

}  // namespace stoa
