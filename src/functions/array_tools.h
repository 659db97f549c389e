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
  [[gnu::flatten]] void add(size_t place) { places_.push_back(static_cast<uint32_t>(place)); }
  void add_range(size_t begin, size_t end) { add_series(begin, end - begin, 1); }
  void repeat(size_t place, size_t count) { add_series(place, count, 0); }
  [[gnu::flatten]] void end_row() { offsets_.push_back(checked(places_.size())); }

  [[nodiscard]] Vector take_from(const Vector& elements) const {
    return Vector::array(Buffer<uint32_t>(std::span<const uint32_t>(offsets_)), elements.take(places_));
  }

 private:
  static uint32_t checked(size_t count) {
    return count <= INT32_MAX ? static_cast<uint32_t>(count) : array_offset(count);
  }

  /// Writes eight places at a time, on into the padding: most arrays are shorter than that.
  [[gnu::flatten]] void add_series(size_t first, size_t count, uint32_t step) {
    constexpr uint32_t lanes = 8;
    std::ignore = checked(places_.size() + count);
    uint32_t* to = places_.extend(count);
    for (size_t done = 0; done < count; done += lanes) {
      const auto start = static_cast<uint32_t>(first + (done * step));
      for (uint32_t i = 0; i < lanes; ++i) to[done + i] = start + (i * step);
    }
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

/// Numbers below `count` that are equal exactly where the values are. NULL equals NULL.
struct ValueIds {
  ValueIds(const Type& type, const Vector& values);

  Buffer<uint32_t> ids;
  size_t count = 0;
};

}  // namespace stoa
