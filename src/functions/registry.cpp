#include "stoa/functions/registry.h"

#include "functions/families.h"
#include "stoa/base/error.h"
#include "stoa/base/text.h"

namespace stoa {

const FunctionRegistry& FunctionRegistry::instance() {
  static const FunctionRegistry registry = [] {
    FunctionRegistry filled;
    register_scalar_functions(filled);
    return filled;
  }();
  return registry;
}

void FunctionRegistry::add(FunctionDefinition definition) {
  const size_t index = definitions_.size();
  const bool is_new = by_name_.emplace(definition.name, index).second;
  STOA_ASSERT(is_new);
  if (definition.any_case) by_lower_name_.emplace(to_lower(definition.name), index);
  for (const std::string& alias : definition.aliases) by_lower_name_.emplace(to_lower(alias), index);
  definitions_.push_back(std::move(definition));
}

const FunctionDefinition* FunctionRegistry::find(std::string_view name) const {
  if (const auto found = by_name_.find(std::string(name)); found != by_name_.end()) return &definitions_[found->second];
  const auto found = by_lower_name_.find(to_lower(name));
  return found == by_lower_name_.end() ? nullptr : &definitions_[found->second];
}

const FunctionDefinition& FunctionRegistry::get(std::string_view name) const {
  if (const FunctionDefinition* definition = find(name)) return *definition;
  std::vector<std::string> names;
  for (const FunctionDefinition& definition : definitions_) {
    names.push_back(definition.name);
    names.insert(names.end(), definition.aliases.begin(), definition.aliases.end());
  }
  throw Error(ErrorCode::unknown_function, "Function with name `{}` does not exist", name)
      .with_hint(suggestion(name, names));
}

}  // namespace stoa
