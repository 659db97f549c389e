#pragma once

#include <functional>
#include <vector>

#include "stoa/catalog/table.h"

namespace stoa {

/// Binds an expression whose names stand for `columns`. The planner, a later layer, provides it.
using ExpressionBinder = std::function<ExpressionPtr(const sql::Expr&, const Schema& columns, const BindContext&)>;

/// Checks a definition that lists its columns, completes it and binds it in `zone`. The name and any AS clause are
/// not looked at, and the table has no id yet. What is not among `ids` gets a new one.
[[nodiscard]] Table define_table(const sql::CreateTable& create, const TimeZone& zone, const ExpressionBinder& bind,
                                 const StoredIds& ids = {});

/// Puts an array of each of its members in the place of each column of the type Nested.
void flatten_nested(std::vector<sql::ColumnDefinition>& columns);

/// Requires: the view's columns, if it has any, are listed with their types.
[[nodiscard]] Table define_view(const sql::CreateView& create, const std::string& home_database);

/// Checks the definition, but not that its source exists.
[[nodiscard]] Table define_dictionary(sql::CreateDictionary create, const std::string& home_database);

/// The expressions of a key: the members of a tuple, or the key itself. None for null.
[[nodiscard]] sql::ExprList key_members(const sql::ExprPtr& key);

/// The places in `table.columns` of those that `expr` names, each once.
[[nodiscard]] std::vector<size_t> named_columns(const sql::Expr& expr, const Table& table);

/// Whether `expr` calls one of the dictGet family.
[[nodiscard]] bool reads_dictionary(const sql::Expr& expr);

/// All of the table's columns, stored or not.
[[nodiscard]] Schema full_schema(const Table& table);

/// Those of its layout. Requires: it has one.
[[nodiscard]] Schema stored_schema(const Table& table);

}  // namespace stoa
