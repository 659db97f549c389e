#pragma once

#include "stoa/sql/expression.h"

namespace stoa::sql {

/// `name = value`. A bare name means `true`; an array or map value is a string holding its SQL text.
struct Setting {
  std::string name;
  std::optional<Literal> value;  ///< Absent for `= DEFAULT`.
  size_t offset = 0;
};
using SettingList = std::vector<Setting>;

struct TableName {
  std::string database;  ///< Empty for the current one.
  std::string table;
  size_t offset = 0;
};

struct TableFunction {
  std::string name;
  ExprList arguments;
  size_t offset = 0;
};

/// Something that has rows.
using TableSource = std::variant<TableName, TableFunction, Subquery>;

struct TableExpr {
  TableSource source;
  std::string alias;
  std::vector<std::string> column_aliases;  ///< AS t (a, b)
  bool final = false;
  ExprPtr sample;  ///< A number or a `divide` of two; null without SAMPLE.
  ExprPtr sample_offset;
  size_t offset = 0;
};

struct Join {
  enum class Kind : uint8_t { inner, left, right, full, cross, comma, paste };
  enum class Strictness : uint8_t { unspecified, all, any, asof, semi, anti };
  Kind kind = Kind::inner;
  Strictness strictness = Strictness::unspecified;
  bool global = false;
  bool natural = false;
  TableExpr table;
  ExprPtr on;
  ExprList using_columns;
  size_t offset = 0;
};

struct ArrayJoin {
  bool left = false;
  ExprList arrays;
  size_t offset = 0;
};

/// `name AS (query)` in WITH.
struct CommonTable {
  std::string name;
  std::vector<std::string> column_aliases;
  QueryPtr query;
  bool materialized = false;
  size_t offset = 0;
};

struct GroupBy {
  enum class Kind : uint8_t { plain, all, rollup, cube, grouping_sets };
  Kind kind = Kind::plain;
  ExprList keys;               ///< For `plain`, `rollup` and `cube`.
  std::vector<ExprList> sets;  ///< For `grouping_sets`.
};

struct NamedWindow {
  std::string name;
  Window window;
};

/// LIMIT, OFFSET, FETCH and TOP. Either expression may be null.
struct Limit {
  ExprPtr count;
  ExprPtr offset;
  bool with_ties = false;
};

struct LimitBy {
  Limit limit;
  ExprList keys;  ///< Empty for LIMIT n BY ALL.
};

struct Interpolation {
  std::string column;
  ExprPtr expr;  ///< Null repeats the previous value.
};

/// One SELECT. A clause that was left out is null or empty.
struct Select {
  bool recursive = false;
  std::vector<CommonTable> with_tables;
  ExprList with_expressions;
  bool distinct = false;
  ExprList columns;
  std::optional<TableExpr> from;
  std::vector<std::variant<Join, ArrayJoin>> joins;  ///< Applied to `from`, in order.
  ExprPtr prewhere;
  ExprPtr where;
  std::optional<GroupBy> group_by;
  bool with_totals = false;
  ExprPtr having;
  std::vector<NamedWindow> windows;
  ExprPtr qualify;
  std::vector<OrderItem> order_by;
  bool order_by_all = false;  ///< Then `order_by` is one item, the identifier ALL, that gives the direction.
  std::optional<std::vector<Interpolation>> interpolate;  ///< An empty list means every column.
  std::optional<LimitBy> limit_by;                        ///< DISTINCT ON (a) is LIMIT 1 BY a.
  Limit limit;
  SettingList settings;
};

/// Two or more queries under one operator, from left to right. The WITH of the first is visible in the others.
struct SetOperation {
  enum class Kind : uint8_t { union_, intersect, except };
  enum class Quantifier : uint8_t { unspecified, all, distinct };
  Kind kind = Kind::union_;
  Quantifier quantifier = Quantifier::unspecified;
  std::vector<QueryPtr> operands;
};

struct Query {
  using Node = std::variant<Select, SetOperation>;
  Node node;
  size_t offset = 0;
  uint32_t height = 1;  ///< As Expr::height.

  template <typename T>
  [[nodiscard]] const T* as() const {
    return std::get_if<T>(&node);
  }
};

}  // namespace stoa::sql
