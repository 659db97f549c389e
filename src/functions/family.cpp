#include "functions/family.h"

namespace stoa {
namespace {

/// An array or a map cannot be NULL, so a function that gives one takes a NULL argument as the default of its type.
Binder with_defaults_for_arrays(Binder binder) {
  return [binder = std::move(binder)](Call& call) {
    Binding binding = binder(call);
    const auto* kernel = std::get_if<Kernel>(&binding);
    if (kernel == nullptr || kernel->type.physical() != Physical::array) return binding;
    for (ExpressionPtr& argument : call.arguments()) {
      if (!argument->type.nullable()) continue;
      const Type bare = argument->type.bare();
      argument = call.call("ifNull", {argument, make_constant(Value::default_of(bare), bare)});
    }
    return binding;
  };
}

}  // namespace

void Family::add(const std::string& name, Binder kernel, std::string doc, std::string_view arguments,
                 std::string result, std::vector<std::string> aliases) const {
  registry_.add(
      {.name = name,
       .aliases = std::move(aliases),
       .doc = std::move(doc),
       .example = {.sql = fmt::format("{}({})", name, arguments), .result = std::move(result)},
       .nulls = nulls_,
       .kernel = nulls_ == NullHandling::propagate ? with_defaults_for_arrays(std::move(kernel)) : std::move(kernel)});
}

}  // namespace stoa
