#pragma once

#include "stoa/functions/expression.h"

namespace stoa {

/// A call such as arrayJoin(a) that no row can compute by itself: the planner replaces it by a column that a step
/// makes. It is not deterministic, so it is neither folded nor moved, and to evaluate it is an error.
[[nodiscard]] ExpressionPtr make_placeholder(std::string name, Type type, std::vector<ExpressionPtr> arguments);

[[nodiscard]] bool is_placeholder(const Expression& expression);

}  // namespace stoa
