#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "stoa/functions/expression.h"
#include "stoa/functions/registry.h"

namespace stoa {

/// One aggregate's states for many groups, `stride` bytes apart and aligned to 8 bytes.
struct States {
  char* first = nullptr;
  size_t stride = 0;

  [[nodiscard]] char* operator[](size_t group) const { return first + (group * stride); }
};

/// An aggregate function for known argument types. Immutable, and thread-safe on distinct states.
///
/// A state starts as all zero bytes and may be moved with memcpy. Arguments come in any shape, with NULLs if their
/// types allow them.
class AggregateFunction {
 public:
  virtual ~AggregateFunction() = default;

  [[nodiscard]] virtual Type result_type() const = 0;

  /// A multiple of 8.
  [[nodiscard]] virtual size_t state_size() const = 0;

  /// Whether users count on it to see the rows of a sorted subquery in their order, as with groupArray and any.
  [[nodiscard]] virtual bool depends_on_order() const { return false; }

  /// Adds `rows` rows to one state.
  virtual void add_all(char* state, std::span<const Vector> arguments, size_t rows) const = 0;

  /// Adds row i to the state of groups[i].
  virtual void add(States states, std::span<const uint32_t> groups, std::span<const Vector> arguments) const = 0;

  /// Merges from[i], whose rows came later, into into[groups[i]]. It may take what from[i] owns, which is then only
  /// fit for destroy().
  virtual void merge(States into, std::span<const uint32_t> groups, States from) const = 0;

  /// The results of the first `count` states, which are then only fit for destroy().
  [[nodiscard]] virtual Vector finish(States states, size_t count) const = 0;

  /// The stored form of the first `count` states, as flat strings. They are then only fit for destroy().
  [[nodiscard]] virtual Vector save(States states, size_t count) const = 0;

  /// Merges the stored state saved[i], whose rows came later, into states[groups[i]]. An empty string is the state
  /// without rows. Damaged bytes make this or finish() throw.
  virtual void merge_saved(States states, std::span<const uint32_t> groups,
                           std::span<const std::string_view> saved) const = 0;

  /// Frees what the first `count` states own.
  virtual void destroy(States /*states*/, size_t /*count*/) const noexcept {}
};

/// An aggregate with its arguments, ready to run.
struct AggregateCall {
  /// As `quantile(0.9)`, for EXPLAIN and to tell calls apart.
  std::string name;
  std::shared_ptr<const AggregateFunction> function;
  std::vector<ExpressionPtr> arguments;

  /// The function is to see each distinct row of arguments once in each group. Whoever runs it sees to that, as it
  /// can do so on all cores: count(DISTINCT x) and uniqExact(x) are a count with this set.
  bool distinct = false;
};

struct AggregateBinding;
using AggregatePtr = std::shared_ptr<const AggregateFunction>;

/// An aggregate function without combinators.
struct AggregateDefinition {
  std::string name;

  /// Other names. They and `name` match in any case.
  std::vector<std::string> aliases;
  std::string doc;

  /// To be selected from numbers(10).
  FunctionExample example;

  /// Whether it gives NULL if its arguments are Nullable and it has seen no value.
  bool null_if_empty = true;
  bool takes_parameters = false;

  /// If not empty, functions that have the same one can read each other's states, whatever their parameters.
  std::string state_family;
  std::function<AggregatePtr(AggregateBinding&)> bind;
};

/// All that Stoa has.
[[nodiscard]] std::span<const AggregateDefinition> aggregate_functions();

/// Whether `name`, with any combinators such as -If and -Distinct, is an aggregate function.
[[nodiscard]] bool is_aggregate_function(std::string_view name);

/// Binds `name(parameters)(arguments)`. The parameters must be constants.
[[nodiscard]] AggregateCall make_aggregate(std::string_view name, std::span<const ExpressionPtr> parameters,
                                           std::vector<ExpressionPtr> arguments, const BindContext& context);

}  // namespace stoa
