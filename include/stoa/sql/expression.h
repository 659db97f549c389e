#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

/// The syntax tree. Nodes are immutable once shared, so any thread may read them.
/// Every `offset` is a byte position in the parsed text: see describe_position().
namespace stoa::sql {

struct Expr;
struct Query;
using ExprPtr = std::shared_ptr<const Expr>;
using ExprList = std::vector<ExprPtr>;
using QueryPtr = std::shared_ptr<const Query>;

/// A constant, kept as text so that wide integers and decimals lose nothing.
struct Literal {
  enum class Kind : uint8_t {
    null,      ///< "NULL"
    boolean,   ///< "true" or "false"
    integer,   ///< An optional minus and any number of decimal digits, however it was written.
    floating,  ///< As written but for underscores, such as "-1.50" or "1e3"; or "inf", "-inf", "nan".
    string,    ///< The bytes, with escapes resolved.
  };
  Kind kind = Kind::null;
  std::string text = "NULL";
};

/// A name such as `a`, `t.a` or `db.t.a.field`.
struct Identifier {
  std::vector<std::string> parts;

  /// The parts joined by dots, without quotes.
  [[nodiscard]] std::string full_name() const;
};

/// `{name:Type}`. An `Identifier` parameter never reaches the tree: it becomes the name it holds.
struct Parameter {
  std::string name;
  std::string type;
  /// As the client sent it: one TabSeparated field. Absent only in the body of a parameterized view.
  std::optional<std::string> value;
};

/// WITH FILL. Any member may be null.
struct Fill {
  ExprPtr from;
  ExprPtr to;
  ExprPtr step;
  ExprPtr staleness;
};

struct OrderItem {
  ExprPtr expr;
  bool descending = false;
  std::optional<bool> nulls_first;
  std::optional<std::string> collation;
  std::optional<Fill> fill;
};

struct FrameBound {
  enum class Kind : uint8_t { unbounded_preceding, preceding, current_row, following, unbounded_following };
  Kind kind = Kind::current_row;
  ExprPtr distance;  ///< For `preceding` and `following`.
};

struct Frame {
  enum class Unit : uint8_t { rows, range, groups };
  Unit unit = Unit::range;
  FrameBound begin;
  FrameBound end;
};

struct Window {
  std::string base;  ///< The named window that this one is, or refines.
  ExprList partition_by;
  std::vector<OrderItem> order_by;
  std::optional<Frame> frame;
};

/// A call. Operators and special syntax are calls too, under ClickHouse's names:
///   a + b: plus(a, b)          [a]: array(a)          (a, b): tuple(a, b)      a[i]: arrayElement(a, i)
///   a.1: tupleElement(a, 1)    a::T: CAST(a, 'T')     c ? a : b: if(c, a, b)   x -> e: lambda(tuple(x), e)
///   CASE: multiIf or caseWithExpression, always with an ELSE        INTERVAL n DAY: toIntervalDay(n)
///   BETWEEN: two comparisons   count(*): count()      f(DISTINCT a): fDistinct(a)
///   f(a) FILTER (WHERE c): fIf(a, c)                  EXISTS (q): exists(q)    1.10::T: CAST('1.10', 'T')
/// A chain of AND, OR or || is one call.
struct Function {
  enum class Nulls : uint8_t { unspecified, respect, ignore };
  std::string name;  ///< In the case it was written in.
  ExprList arguments;
  ExprList parameters;  ///< The first list of `quantile(0.5)(x)`.
  std::shared_ptr<const Window> window;
  Nulls nulls = Nulls::unspecified;
  bool is_operator = false;  ///< Written as an operator or with brackets. Only the printer should care.
};

/// EXCEPT, REPLACE or APPLY after a `*`.
struct ColumnTransformer {
  enum class Kind : uint8_t { except, replace, apply };
  Kind kind = Kind::except;
  bool strict = false;
  std::vector<std::string> names;      ///< EXCEPT (a, b)
  std::optional<std::string> pattern;  ///< EXCEPT 'regexp'
  /// REPLACE: expressions whose aliases name the columns. APPLY: one lambda, or one call without arguments.
  ExprList expressions;
};

/// `*`, `t.*`, `COLUMNS('regexp')` or `COLUMNS(a, b)`.
struct Asterisk {
  std::vector<std::string> qualifier;
  std::optional<std::string> pattern;
  ExprList columns;
  std::vector<ColumnTransformer> transformers;
};

struct Subquery {
  QueryPtr query;
};

struct Expr {
  using Node = std::variant<Literal, Identifier, Parameter, Function, Asterisk, Subquery>;
  Node node;
  std::string alias;  ///< Empty if there is none.
  size_t offset = 0;
  uint32_t height = 1;  ///< Levels from here down. The parser bounds it, so walks may recurse.

  template <typename T>
  [[nodiscard]] const T* as() const {
    return std::get_if<T>(&node);
  }

  /// The call, if this is one of the function named exactly `name`.
  [[nodiscard]] const Function* as_call(std::string_view name) const;
};

[[nodiscard]] ExprPtr make_expr(Expr::Node node, size_t offset = 0);
[[nodiscard]] ExprPtr make_literal(Literal::Kind kind, std::string text, size_t offset = 0);
[[nodiscard]] ExprPtr make_identifier(std::string name, size_t offset = 0);
[[nodiscard]] ExprPtr make_call(std::string name, ExprList arguments, size_t offset = 0);

/// `expr` under another alias; an empty one removes it.
[[nodiscard]] ExprPtr with_alias(const ExprPtr& expr, std::string alias);

/// `expr` with each identifier that is not a lambda's parameter replaced by what `replace` gives, unless that is null.
/// Subqueries are not entered.
[[nodiscard]] ExprPtr replace_identifiers(const ExprPtr& expr,
                                          const std::function<ExprPtr(const Identifier&)>& replace);

/// The expressions directly under `expr`, those of its window included. Subqueries are not entered.
[[nodiscard]] ExprList children(const Expr& expr);

}  // namespace stoa::sql
