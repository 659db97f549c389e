#pragma once

#include <array>
#include <string_view>

#include "stoa/columns/physical.h"

namespace stoa {

struct TypeFamily {
  std::string_view name;
  Physical physical;
};

/// In the order of TypeId.
inline constexpr auto type_families = std::to_array<TypeFamily>({
    {"Nothing", Physical::u8},
    {"Bool", Physical::u8},
    {"UInt8", Physical::u8},
    {"UInt16", Physical::u16},
    {"UInt32", Physical::u32},
    {"UInt64", Physical::u64},
    {"UInt128", Physical::u128},
    {"Int8", Physical::i8},
    {"Int16", Physical::i16},
    {"Int32", Physical::i32},
    {"Int64", Physical::i64},
    {"Int128", Physical::i128},
    {"Float32", Physical::f32},
    {"Float64", Physical::f64},
    {"Decimal", Physical::i128},
    {"Date", Physical::u16},
    {"Date32", Physical::i32},
    {"DateTime", Physical::u32},
    {"DateTime64", Physical::i64},
    {"Interval", Physical::i64},
    {"Enum8", Physical::i8},
    {"Enum16", Physical::i16},
    {"UUID", Physical::u128},
    {"IPv4", Physical::u32},
    {"IPv6", Physical::u128},
    {"String", Physical::string},
    {"FixedString", Physical::string},
    {"Array", Physical::array},
    {"Tuple", Physical::tuple},
    {"Map", Physical::array},
    {"AggregateFunction", Physical::string},
    {"Variant", Physical::string},
    {"Dynamic", Physical::string},
    {"JSON", Physical::string},
});

}  // namespace stoa
