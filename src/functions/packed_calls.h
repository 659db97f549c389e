#pragma once

#include "functions/call.h"

// Ordinary functions on arguments of Variant, Dynamic and JSON.

namespace stoa {

/// Null if the function's own binder should see these arguments.
[[nodiscard]] ExpressionPtr bind_packed_call(const FunctionDefinition& function,
                                             const std::vector<ExpressionPtr>& arguments, const BindContext& context);

/// `value` as a Variant that has its type, or as a Dynamic. Unlike CAST, it leaves a string a string.
[[nodiscard]] ExpressionPtr as_alternative(const ExpressionPtr& value, const Type& tagged, const BindContext& context);

/// For a call that found no common type for the values that it chooses among or collects: its arguments with those
/// values as a Variant. Nothing if the function, or the setting use_variant_as_common_type, does not allow that.
[[nodiscard]] std::optional<std::vector<ExpressionPtr>> with_common_variant(std::string_view name,
                                                                            std::vector<ExpressionPtr> arguments,
                                                                            const BindContext& context);

/// Makes an expression from the arguments of a call.
using Rebind = std::function<ExpressionPtr(std::vector<ExpressionPtr> arguments, const BindContext& context)>;

/// A kernel that computes the rows of each type that the tagged argument `index` holds with what `rebind` makes for
/// that type, which must give `type`. NULL gives the default.
[[nodiscard]] Kernel by_each_type(Call& call, size_t index, const Type& type, Rebind rebind);

/// A kernel that gives `expression`, in which column i is argument i.
[[nodiscard]] Kernel expression_kernel(const ExpressionPtr& expression);

}  // namespace stoa
