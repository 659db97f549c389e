#pragma once

#include "functions/call.h"

namespace stoa {

/// What a conversion does with a value that the new type cannot hold.
enum class Misfit : uint8_t {
  wrap,   ///< As CAST: integers wrap and dates saturate. Unreadable text is NULL if the new type allows it.
  fail,   ///< As Conversion::store: an error, though a fraction may be cut off.
  exact,  ///< As accurateCast: an error, also for a fraction.
};

/// `expression` as `type`: itself if it has that type already. `call` gives the session's zone and settings.
[[nodiscard]] ExpressionPtr convert(const Call& call, ExpressionPtr expression, const Type& type, Misfit misfit);

// Kernels between bare types, for a flat argument without NULL marks.

/// Between any two of numbers, dates, times, Enums, intervals and addresses.
[[nodiscard]] Kernel number_conversion(const Type& from, const Type& to, Misfit misfit, Call& call);

/// From any type to String.
[[nodiscard]] Kernel text_writer(const Type& from, Call& call);

/// From a string to any type that is not one. If `to` is Nullable, it gives NULL for text that it cannot read.
[[nodiscard]] Kernel text_reader(const Type& to, Misfit misfit, Call& call);

/// From or to a Variant, Dynamic or JSON. `to` may be Nullable. Nothing where the way through text serves.
[[nodiscard]] std::optional<Kernel> packed_conversion(const Type& from, const Type& to, Misfit misfit, Call& call);

/// `second` on the result of `first`.
[[nodiscard]] Kernel chained(const Kernel& first, const Kernel& second);

[[noreturn]] void fail_conversion(ErrorCode code, const Type& from, const Type& to);

}  // namespace stoa
