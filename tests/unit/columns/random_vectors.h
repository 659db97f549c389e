#pragma once

#include <bit>
#include <cmath>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "stoa/columns/builder.h"

namespace stoa {

/// Seeded columns in the patterns that encodings and kernels treat differently.
class RandomVectors {
 public:
  explicit RandomVectors(uint64_t seed) : random_(seed) {}

  size_t below(size_t limit) { return random_() % limit; }

  Vector make(const Type& type, size_t rows) {
    if (type.nullable()) return make(type.with_nullable(false), rows).with_nulls(marks(rows));
    if (type.is_string()) return strings(rows);
    if (type.physical() == Physical::tuple) {
      std::vector<Vector> members;
      for (const Type& member : type.children()) members.push_back(make(member, rows));
      return Vector::tuple(std::move(members), rows);
    }
    if (type.physical() == Physical::array) {
      Buffer<uint32_t> offsets(1, 0);
      for (size_t i = 0; i < rows; ++i) offsets.push_back(offsets.back() + below(4));
      Vector elements = make(type.element(), offsets.back());
      return Vector::array(std::move(offsets), std::move(elements));
    }
    return visit_number(type.physical(), [&]<typename T>() { return numbers<T>(rows); });
  }

  /// 0 or 1 for each row, with anything from none to all set.
  Vector marks(size_t rows) {
    const size_t percent = std::array<size_t, 5>{0, 1, 30, 90, 100}[below(5)];
    Buffer<uint8_t> flags(rows);
    for (uint8_t& flag : flags) flag = static_cast<uint8_t>(below(100) < percent);
    return Vector(std::move(flags));
  }

 private:
  /// Narrow or wide, with or without a trend, a common divisor, runs, repeats and outliers.
  std::vector<uint64_t> pattern(size_t rows) {
    const uint64_t mask = ~uint64_t{0} >> below(64);
    const uint64_t base = below(2) == 0 ? random_() : -below(100);
    const uint64_t factor = below(3) == 0 ? 1 + below(1000) : 1;
    const size_t run = std::array<size_t, 4>{1, 1, 4, 3000}[below(4)];
    const size_t distinct = std::array<size_t, 4>{3, 200, SIZE_MAX, SIZE_MAX}[below(4)];
    const bool rising = below(4) == 0;
    const bool outliers = below(3) == 0;
    std::vector<uint64_t> values;
    for (uint64_t value = base; values.size() < rows;) {
      value = (rising ? value : base) + (((below(distinct) * 0x9e3779b97f4a7c15) & mask) * factor);
      values.resize(std::min(rows, values.size() + 1 + below(run)), outliers && below(50) == 0 ? random_() : value);
    }
    return values;
  }

  template <typename T>
  Vector numbers(size_t rows) {
    using Limits = std::numeric_limits<T>;
    const std::array<T, 6> extremes = {Limits::lowest(),   Limits::max(), Limits::quiet_NaN(),
                                       Limits::infinity(), T{0},          static_cast<T>(-T{0})};
    const bool with_extremes = below(3) == 0;
    const auto divisor = static_cast<T>(std::array{1, 100, 7}[below(3)]);
    Buffer<T> values;
    for (const uint64_t bits : pattern(rows)) {
      T value = static_cast<T>(static_cast<int64_t>(bits));
      if constexpr (std::is_floating_point_v<T>) value /= divisor;
      values.push_back(with_extremes && below(40) == 0 ? extremes[below(extremes.size())] : value);
    }
    return Vector(std::move(values));
  }

  Vector strings(size_t rows) {
    const size_t kind = below(5);
    const std::string prefix(std::array<size_t, 4>{0, 5, 70, 300}[below(4)], kind == 0 ? 'a' : '\xFF');
    StringBuilder texts;
    for (const uint64_t bits : pattern(rows)) {
      if (kind == 0) texts.push(fmt::format("{}{:x}", prefix, bits));
      if (kind == 1) texts.push(fmt::format("{:X}", bits));
      if (kind == 2) texts.push(fmt::format("{}https://example.com/{}/page?id={}", prefix, bits % 97, bits));
      if (kind == 3) texts.push({std::bit_cast<std::array<char, 8>>(bits).data(), bits % 9});
      if (kind == 4) texts.push(std::string(bits % 400, static_cast<char>(bits % 3)));
    }
    return texts.finish();
  }

  std::mt19937_64 random_;
};

inline std::vector<Value> values_of(const Vector& vector) {
  const Vector flat = vector.flatten_deep();
  std::vector<Value> values;
  values.reserve(flat.size());
  for (size_t row = 0; row < flat.size(); ++row) values.push_back(flat.value(row));
  return values;
}

/// One of each physical form, and some nestings.
inline std::vector<Type> assorted_types() {
  std::vector<Type> types;
  for (const char* name : {"UInt8",
                           "Int8",
                           "UInt16",
                           "Int16",
                           "UInt32",
                           "Int32",
                           "UInt64",
                           "Int64",
                           "UInt128",
                           "Int128",
                           "Float32",
                           "Float64",
                           "String",
                           "String",
                           "Nullable(Int32)",
                           "Nullable(Float64)",
                           "Nullable(String)",
                           "Array(UInt16)",
                           "Array(Array(Nullable(String)))",
                           "Tuple(Int64, String)",
                           "Map(String, Float32)"}) {
    types.push_back(Type::parse(name));
  }
  return types;
}

}  // namespace stoa
