#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "stoa/catalog/catalog.h"
#include "stoa/catalog/refresh_schedule.h"

namespace stoa {

/// What a materialized view has besides its columns. Without `to`, its Table is a stored one too and holds the rows.
struct MaterializedView {
  /// Stays through renames, ALTER and restarts.
  uint64_t id = 0;
  sql::QueryPtr query;
  std::optional<EntryKey> to;
  std::optional<RefreshSchedule> refresh;

  /// The table whose inserts it follows: the leftmost of its query. A view with `refresh` has none.
  std::optional<EntryKey> source;

  /// All tables that the query names.
  std::set<EntryKey> tables;

  /// Whatever in the query may be the name of a column.
  std::set<std::string> names;
};

/// Makes `table`, which is the view's own or has only its columns, the view that `create` describes. Checks the
/// definition, but not the tables that it names.
[[nodiscard]] Table define_materialized_view(Table table, const sql::CreateView& create,
                                             const std::string& home_database, uint64_t id);

/// Each mention of a table in `query` and its subqueries.
[[nodiscard]] std::vector<sql::TableName> named_tables(const sql::QueryPtr& query);

/// What defines `view`, but for its name.
[[nodiscard]] sql::CreateView materialized_definition(const Table& view);

/// `first` and then, for as long as it is a view with TO, its target. Throws unless the last is a stored table.
[[nodiscard]] std::vector<NamedTable> path_to_rows(NamedTable first, const CatalogView& catalog);

/// `stored` as it is read through `view`: `*` gives the view's columns.
[[nodiscard]] TablePtr seen_through(const Table& view, const TablePtr& stored);

}  // namespace stoa
