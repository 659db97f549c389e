#include "functions/families.h"

namespace stoa {

void register_dynamic_values(FunctionRegistry& /*registry*/) {}

}  // namespace stoa
