#pragma once

#include <array>
#include <string_view>
#include <type_traits>
#include <utility>

#include "functions/call.h"
#include "stoa/columns/builder.h"

// From the logic of one row to loops over vectors.
namespace stoa {

/// The rows of a flat or constant vector, for loops that need not vectorize.
template <typename T>
class Rows {
 public:
  explicit Rows(const Vector& vector)
      : values_(vector.values<T>().data()), mask_(vector.is_constant() ? 0 : SIZE_MAX) {}
  T operator[](size_t row) const { return values_[row & mask_]; }

 private:
  const T* values_;
  size_t mask_;
};

namespace lift_detail {

template <typename T>
struct Repeated {
  T value;
  T operator[](size_t /*row*/) const { return value; }
};

template <typename T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;

// Not inlined, and all taken by value, so that the compiler knows that writing to `out` changes nothing else.
template <typename Result, typename Row, typename... Inputs>
[[gnu::noinline]] void fill(Result* __restrict out, size_t rows, Row row, Inputs... inputs) {
  for (size_t i = 0; i < rows; ++i) out[i] = row(inputs[i]...);
}

template <typename Row, typename... Inputs>
auto compute(size_t rows, const Row& row, Inputs... inputs) {
  Buffer<Stored<decltype(row(inputs[0]...))>> result(rows);
  fill(result.data(), rows, row, inputs...);
  return result;
}

}  // namespace lift_detail

/// The numbers (bool gives UInt8) that `row` makes of each value of a flat vector. Capture by value, for speed.
template <typename A, typename Row>
[[nodiscard]] Vector map_rows(const Vector& a, const Row& row) {
  STOA_ASSERT(a.is_flat());
  return Vector(lift_detail::compute(a.size(), row, a.values<A>().data()));
}

/// The same for two vectors, each flat or constant.
template <typename A, typename B, typename Row>
[[nodiscard]] Vector map_rows(const Vector& a, const Vector& b, const Row& row) {
  using lift_detail::compute;
  using lift_detail::Repeated;
  if (b.is_constant()) {
    const Vector left = a.flatten();
    return Vector(compute(a.size(), row, left.values<A>().data(), Repeated<B>{b.values<B>()[0]}));
  }
  if (a.is_constant()) return Vector(compute(a.size(), row, Repeated<A>{a.values<A>()[0]}, b.values<B>().data()));
  return Vector(compute(a.size(), row, a.values<A>().data(), b.values<B>().data()));
}

/// The strings that `write(Buffer<char>& out, size_t row)` appends.
template <typename Write>
[[nodiscard]] Vector build_strings(size_t rows, const Write& write) {
  StringBuilder strings;
  strings.reserve(rows, 0);
  for (size_t i = 0; i < rows; ++i) {
    write(strings.bytes(), i);
    strings.end_string();
  }
  return strings.finish();
}

namespace lift_detail {

template <typename T>
void bind_parameter(Call& call, size_t index, std::string_view name) {
  const Type type = call.type(index);
  if constexpr (std::is_same_v<T, std::string_view>) {
    call.expect(index, type.is_string(), fmt::format("a string ({})", name));
  } else {
    constexpr bool is_float = std::is_floating_point_v<T>;
    call.expect(index, is_float ? type.is_number() : type.is_integer(),
                fmt::format("{} ({})", is_float ? "a number" : "an integer", name));
    call.convert(index, Type::of(physical_of<T>));
  }
}

template <auto body, typename Result, typename... Parameters, size_t... index>
Vector run(Arguments arguments, size_t rows, std::index_sequence<index...> /*indices*/) {
  const auto row = [](auto&&... values) { return body(values...); };
  if constexpr (std::is_void_v<Result>) {
    return [&](Rows<Parameters>... inputs) {
      return build_strings(rows, [&](Buffer<char>& out, size_t i) { row(out, inputs[i]...); });
    }(Rows<Parameters>(arguments[index])...);
  } else if constexpr (std::is_same_v<Result, std::string_view>) {
    return {compute(rows, row, Rows<Parameters>(arguments[index])...), arguments[0].bytes_owner()};
  } else if constexpr (sizeof...(Parameters) == 1 || sizeof...(Parameters) == 2) {
    return map_rows<Parameters...>(arguments[index]..., row);
  } else {
    return Vector(compute(rows, row, Rows<Parameters>(arguments[index])...));
  }
}

template <auto body, typename Result, typename... Parameters>
Binder make_binder(std::array<std::string_view, sizeof...(Parameters)> names, bool can_fail) {
  return [names, can_fail](Call& call) -> Binding {
    call.expect_count(names.size());
    [[maybe_unused]] size_t index = 0;
    ((bind_parameter<Parameters>(call, index, names[index]), ++index), ...);
    using Value = std::conditional_t<std::is_void_v<Result>, std::string_view, Stored<Result>>;
    return Kernel{.type = Type::of(physical_of<Value>),
                  .run =
                      [](Arguments arguments, size_t rows) {
                        return run<body, Result, Parameters...>(arguments, rows,
                                                                std::index_sequence_for<Parameters...>());
                      },
                  .can_fail = can_fail};
  };
}

template <auto body, typename Result, typename... Parameters, bool never_throws>
Binder binder_of(Result (* /*signature*/)(Parameters...) noexcept(never_throws), auto... names) {
  return make_binder<body, Result, Parameters...>({names...}, !never_throws);
}

template <auto body, typename... Parameters, bool never_throws>
Binder binder_of(void (* /*signature*/)(Buffer<char>&, Parameters...) noexcept(never_throws), auto... names) {
  return make_binder<body, void, Parameters...>({names...}, !never_throws);
}

}  // namespace lift_detail

/// A SQL function from a C++ function of one row, given the names of its parameters.
///
/// A std::string_view parameter takes strings, a double any number, and an integer any integer. The result is a
/// number, a bool (UInt8), or a std::string_view into the first argument or static text. A function that makes a new
/// string returns void and appends to a first parameter `Buffer<char>& out`; as that can run out of memory, it is never
/// noexcept. Only a noexcept body may see rows that the query does not ask about.
template <auto body, typename... Names>
[[nodiscard]] Binder lift(Names... names) {
  return lift_detail::binder_of<body>(body, std::string_view(names)...);
}

}  // namespace stoa
