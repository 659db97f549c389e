#pragma once

#include <numeric>

#include "functions/call.h"
#include "stoa/columns/builder.h"

namespace stoa {

/// The places of one row's elements.
struct Places {
  uint32_t begin = 0;
  uint32_t end = 0;

  [[nodiscard]] size_t size() const { return end - begin; }
};

/// The rows of a flat or constant vector of arrays.
class ArrayRows {
 public:
  explicit ArrayRows(const Vector& arrays)
      : offsets_(arrays.offsets().data()), mask_(arrays.is_constant() ? 0 : SIZE_MAX) {}
  Places operator[](size_t row) const { return {.begin = offsets_[row & mask_], .end = offsets_[(row & mask_) + 1]}; }

 private:
  const uint32_t* offsets_;
  size_t mask_;
};

/// The elements that make up arrays, by their places in some vector.
class Picks {
 public:
  void add(size_t place) { places_.push_back(static_cast<uint32_t>(place)); }
  void add_range(size_t begin, size_t end) {
    uint32_t* first = extend(end - begin);
    std::iota(first, places_.end(), static_cast<uint32_t>(begin));
  }
  void repeat(size_t place, size_t count) { std::fill_n(extend(count), count, static_cast<uint32_t>(place)); }
  void end_row() { offsets_.push_back(array_offset(places_.size())); }

  [[nodiscard]] Vector take_from(const Vector& elements) const {
    return Vector::array(Buffer<uint32_t>(std::span<const uint32_t>(offsets_)), elements.take(places_));
  }

 private:
  uint32_t* extend(size_t count) {
    std::ignore = array_offset(places_.size() + count);
    return places_.extend(count);
  }

  Buffer<uint32_t> offsets_{1, 0};
  Buffer<uint32_t> places_;
};

/// For each row, an array of the `elements` that `pick(Picks&, row)` names.
template <typename Pick>
[[nodiscard]] Vector pick_elements(const Vector& elements, size_t rows, const Pick& pick) {
  Picks picks;
  for (size_t row = 0; row < rows; ++row) {
    pick(picks, row);
    picks.end_row();
  }
  return picks.take_from(elements);
}

/// The element type of an argument, which must be an array.
[[nodiscard]] inline Type array_element(const Call& call, size_t index) {
  call.expect(index, call.type(index).id() == TypeId::array, "an array");
  return call.type(index).element();
}

/// The type in which to look for a `needle` among elements. Any two numbers have one.
[[nodiscard]] Type lookup_type(const Type& element, const Type& needle);

/// Numbers from 0 that are equal exactly where the values are. NULL equals NULL.
struct ValueIds {
  ValueIds(const Type& type, const Vector& values);

  Buffer<uint32_t> ids;
  size_t count = 0;
};

}  // namespace stoa
