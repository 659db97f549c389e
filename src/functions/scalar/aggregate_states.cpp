#include "functions/families.h"

namespace stoa {

void register_aggregate_states(FunctionRegistry& /*registry*/) {}

}  // namespace stoa
