#pragma once

#include "stoa/functions/registry.h"

namespace stoa {

void register_bitmaps(FunctionRegistry& registry);

}  // namespace stoa
