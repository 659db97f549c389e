#pragma once

#include <memory>

#include "functions/call.h"

namespace stoa {

/// `kernel` as a function of arguments of any shape, with NULLs, whose result has `type`.
[[nodiscard]] std::shared_ptr<const BoundFunction> make_kernel_function(Kernel kernel, Type type, NullHandling nulls);

}  // namespace stoa
