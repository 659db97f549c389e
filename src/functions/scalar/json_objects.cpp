#include "functions/families.h"

namespace stoa {

void register_json_objects(FunctionRegistry& /*registry*/) {}

}  // namespace stoa
