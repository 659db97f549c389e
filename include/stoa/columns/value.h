#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "stoa/columns/type.h"

namespace stoa {

/// One value in its physical form, for constants and metadata: never for bulk data. Its meaning comes from a Type
/// that is kept elsewhere, so a date is its day number and a decimal its scaled integer. NULL by default.
class Value {
 public:
  /// The elements of an array, the members of a tuple, or a map's [key, value] pairs.
  using List = std::vector<Value>;

  Value() = default;
  ~Value() = default;
  Value(Value&&) = default;
  Value& operator=(Value&&) = default;

  // libstdc++'s own copy of this variant crashes if an allocation in it fails.
  Value(const Value& other);
  Value& operator=(const Value& other) { return *this = Value(other); }

  // NOLINTBEGIN(google-explicit-constructor)
  template <std::integral T>
  Value(T number) : data_(static_cast<Int128>(number)) {}
  Value(UInt128 number) : data_(number) {}
  Value(double number) : data_(number) {}
  Value(std::string text) : data_(std::move(text)) {}
  Value(std::string_view text) : data_(std::string(text)) {}
  Value(const char* text) : data_(std::string(text)) {}
  Value(List list) : data_(std::move(list)) {}
  // NOLINTEND(google-explicit-constructor)

  /// What a column of `type` holds where nothing was given: NULL, zero, empty, or an Enum's lowest entry.
  [[nodiscard]] static Value default_of(const Type& type);

  [[nodiscard]] bool is_null() const { return std::holds_alternative<std::monostate>(data_); }

  /// A number, cast to any C++ number; or a string, as a std::string_view into this value.
  template <typename T>
  [[nodiscard]] T as() const {
    if constexpr (std::is_same_v<T, std::string_view>) {
      return text();
    } else {
      if (const auto* number = std::get_if<double>(&data_)) return static_cast<T>(*number);
      if (const auto* number = std::get_if<UInt128>(&data_)) return static_cast<T>(*number);
      return static_cast<T>(std::get<Int128>(data_));
    }
  }

  [[nodiscard]] const std::string& text() const { return std::get<std::string>(data_); }
  [[nodiscard]] const List& list() const { return std::get<List>(data_); }

  /// The order of ORDER BY among values of one type: NaN after all numbers, and NULL last.
  /// Negative, zero or positive.
  [[nodiscard]] int compare(const Value& other) const;
  bool operator==(const Value& other) const { return compare(other) == 0; }
  bool operator<(const Value& other) const { return compare(other) < 0; }

 private:
  std::variant<Int128, UInt128, double, std::string, List, std::monostate> data_ = std::monostate();
};

/// The values between two ends, in the order of Value::compare. A NULL end means no bound. Holds no NULL or NaN.
struct ValueRange {
  Value low;
  Value high;
  bool low_included = true;
  bool high_included = true;
};

}  // namespace stoa
