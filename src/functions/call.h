#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "stoa/functions/expression.h"
#include "stoa/functions/registry.h"

namespace stoa {

using Arguments = std::span<const Vector>;

/// How to compute a call. What all functions share is done around it, so `run` gets at least one row, and arguments
/// that are flat or constant at the top. A deterministic kernel never gets only constants: its only argument is flat.
/// Under NullHandling::propagate they have no NULL marks, and `type` becomes Nullable if an argument is.
/// The result may have any shape, and NULL marks if `type` is Nullable.
struct Kernel {
  using Run = std::function<Vector(Arguments arguments, size_t rows)>;

  Type type;
  Run run;

  /// A kernel that cannot fail also sees the filler under NULLs, and rows that an `if` does not choose.
  bool can_fail = false;
  bool is_deterministic = true;

  /// Whether the result is LowCardinality if the only argument that is not constant is.
  bool keeps_low_cardinality = true;

  // See BoundFunction for these. With `takes_codes`, coded arguments reach `run` as they are.
  size_t input_count = SIZE_MAX;
  bool takes_codes = false;
  bool is_conditional = false;
  LogicalRole role = LogicalRole::none;
  std::function<Monotonicity(const Value& low, const Value& high)> monotonicity;
  std::optional<AcceptedRanges> ranges;
};

/// For Kernel::monotonicity.
inline Monotonicity always_rising(const Value& /*low*/, const Value& /*high*/) { return Monotonicity::rising; }

/// A kernel that gives its first argument as `type`, which has the same physical form.
[[nodiscard]] Kernel identity_kernel(Type type);

/// Whether a result of this type stays LowCardinality if its argument is.
[[nodiscard]] bool fits_low_cardinality(const Type& type);

/// What a Binder returns: a kernel, or another expression that the call stands for.
struct Binding : std::variant<Kernel, ExpressionPtr> {
  using variant::variant;
};

/// A call while it is being bound. Kernels keep no reference to it.
class Call {
 public:
  Call(std::string_view name, std::vector<ExpressionPtr> arguments, NullHandling nulls, const BindContext& context)
      : name_(name), arguments_(std::move(arguments)), nulls_(nulls), context_(context) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] size_t size() const { return arguments_.size(); }
  [[nodiscard]] const ExpressionPtr& argument(size_t index) const { return arguments_.at(index); }

  /// What the kernel will get. A binder may change them.
  [[nodiscard]] std::vector<ExpressionPtr>& arguments() { return arguments_; }

  /// An argument's type without LowCardinality and, if NULL propagates, without Nullable.
  [[nodiscard]] Type type(size_t index) const;
  [[nodiscard]] std::vector<Type> types() const;

  void expect_count(size_t count) const { expect_count(count, count); }

  /// `most` may be SIZE_MAX.
  void expect_count(size_t least, size_t most) const;

  /// Rejects an argument's type unless `holds`. `wanted` is such as "a string".
  void expect(size_t index, bool holds, std::string_view wanted) const;
  [[noreturn]] void reject(size_t index, std::string_view wanted) const;

  [[nodiscard]] bool is_constant(size_t index) const { return argument(index)->kind == Expression::Kind::constant; }

  // These throw if the argument is not a constant, or not of that kind.
  [[nodiscard]] const Value& constant(size_t index) const;
  [[nodiscard]] const std::string& constant_string(size_t index) const;
  [[nodiscard]] int64_t constant_integer(size_t index) const;

  /// Casts an argument to `type`, or to Nullable(type) if it is Nullable.
  void convert(size_t index, const Type& type);

  /// Another call, and a cast, for a binder to build on.
  [[nodiscard]] ExpressionPtr call(std::string_view name, std::vector<ExpressionPtr> arguments) const;
  [[nodiscard]] ExpressionPtr cast(ExpressionPtr expression, const Type& type) const;

  /// The zone that the constant argument `index` names or, if the call has no such argument, the one that the first
  /// argument's type names. Null if neither does.
  [[nodiscard]] const TimeZone* named_zone(size_t index) const;

  /// named_zone(), or else the session's.
  [[nodiscard]] const TimeZone& zone(size_t index = SIZE_MAX);

  /// The session's zone. Asking makes the call differ from the same one in a session with another zone.
  [[nodiscard]] const TimeZone& session_zone();

  [[nodiscard]] const BindContext& context() const { return context_; }
  [[nodiscard]] const Settings& settings() const { return context_.settings; }
  [[nodiscard]] const std::string& database() const { return context_.database; }
  [[nodiscard]] int64_t now_ns() const { return context_.now_ns; }

  /// Another call in the same query, for a binder that is not in the registry.
  [[nodiscard]] Call sibling(std::string_view name, std::vector<ExpressionPtr> arguments, NullHandling nulls) const {
    return {name, std::move(arguments), nulls, context_};
  }

  /// Runs `binder` and makes the expression: a constant if all that it depends on is.
  [[nodiscard]] ExpressionPtr bind(const Binder& binder) &&;

 private:
  [[nodiscard]] Type result_type(const Kernel& kernel) const;

  std::string name_;
  std::vector<ExpressionPtr> arguments_;
  NullHandling nulls_;
  const BindContext& context_;
  const TimeZone* used_zone_ = nullptr;
};

/// Fills in what a call derives from its function and arguments. Throws if it is too deep or too big.
[[nodiscard]] ExpressionPtr seal_call(Expression call);

}  // namespace stoa
