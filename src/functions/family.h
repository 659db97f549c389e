#pragma once

#include <string>
#include <vector>

#include "functions/call.h"

namespace stoa {

/// Registers functions in a line each. An example is the arguments of a call, and its result.
class Family {
 public:
  explicit Family(FunctionRegistry& registry, NullHandling nulls = NullHandling::propagate)
      : registry_(registry), nulls_(nulls) {}

  void add(const std::string& name, Binder kernel, std::string doc, std::string_view arguments, std::string result,
           std::vector<std::string> aliases = {}) const;

 private:
  FunctionRegistry& registry_;
  NullHandling nulls_;
};

}  // namespace stoa
