#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "stoa/functions/function.h"

namespace stoa {

class LookupTables;
class Settings;
class TimeZone;
struct Expression;

using ExpressionPtr = std::shared_ptr<const Expression>;

/// A typed computation over the columns of a batch. Immutable; subtrees may be shared.
struct Expression {
  enum class Kind : uint8_t { column, constant, call };

  Kind kind = Kind::constant;
  Type type;

  /// A column's place in the batch.
  size_t column = 0;

  /// A constant's value.
  Value value;

  /// A call's function and its registered name. A column's name, for messages only.
  std::string name;
  std::shared_ptr<const BoundFunction> function;
  std::vector<ExpressionPtr> arguments;

  /// The session's zone, if the function was bound to it.
  const TimeZone* zone = nullptr;

  /// Equal for expressions that are the same_expression().
  uint64_t hash = 0;

  /// Of the whole subtree.
  bool can_fail = false;
  bool is_deterministic = true;

  /// The levels, and the nodes with shared ones counted each time. Both are limited, so walks may recurse.
  uint32_t depth = 1;
  uint32_t size = 1;
};

/// What functions may know of the query while they are bound. They keep no reference to it.
struct BindContext {
  const Settings& settings;

  /// The session's zone, for types that name none.
  const TimeZone& zone;
  std::string database;

  /// The start of the query in nanoseconds since 1970, for now().
  int64_t now_ns = 0;

  /// What CREATE DICTIONARY made, for dictGet. Null where there are none.
  LookupTables* lookup_tables = nullptr;

  /// For currentUser().
  std::string user = "default";
};

[[nodiscard]] ExpressionPtr make_column(size_t column, Type type, std::string name = {});
[[nodiscard]] ExpressionPtr make_constant(Value value, Type type);

/// Finds the function, checks and converts the arguments, and folds a call on constants.
/// `x IN list` is a call of `in` on a constant tuple or array.
[[nodiscard]] ExpressionPtr make_call(std::string_view name, std::vector<ExpressionPtr> arguments,
                                      const BindContext& context);

enum class Conversion : uint8_t {
  cast,   ///< As CAST does: integers wrap.
  store,  ///< For a value on its way into a column: what does not fit is an error, and NULL becomes the default.
};

/// `expression` as `type`: itself if it has that type already.
[[nodiscard]] ExpressionPtr make_conversion(ExpressionPtr expression, const Type& type, Conversion conversion,
                                            const BindContext& context);

/// The narrowest type that holds all of `types`, by ClickHouse's rules. Throws no_common_type.
[[nodiscard]] Type common_type(std::span<const Type> types);

/// Whether both always give the same result: the same columns, constants and functions, bound to the same time zone.
[[nodiscard]] bool same_expression(const Expression& a, const Expression& b);

/// The columns that it reads, rising.
[[nodiscard]] std::vector<size_t> used_columns(const Expression& expression);

/// A copy with each outermost subtree for which `replace` returns an expression, of the same type, replaced by that.
[[nodiscard]] ExpressionPtr rewrite(const ExpressionPtr& expression,
                                    const std::function<ExpressionPtr(const ExpressionPtr&)>& replace);

/// For a call whose arguments are all constant but one, that one; else null.
[[nodiscard]] const ExpressionPtr* only_variable_argument(const Expression& call);

/// As `plus(a, 1)`, for EXPLAIN and messages.
[[nodiscard]] std::string to_string(const Expression& expression);

}  // namespace stoa
