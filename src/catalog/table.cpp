#include "stoa/catalog/table.h"

#include "stoa/base/text.h"
#include "stoa/catalog/materialized_view.h"
#include "stoa/storage/latest_rows.h"

namespace stoa {

const TableColumn& Table::stored_column(const std::string& name) const {
  const TableColumn* column = find_column(name);
  if (column != nullptr && column->stored_at) return *column;
  std::vector<std::string> names;
  for (const StoredColumn& other : layout->columns) names.push_back(other.name);
  throw Error(ErrorCode::no_such_column_in_table, "The table stores no column {}", quoted_name(name))
      .with_hint(suggestion(name, names));
}

bool Table::is_key_column(const TableColumn& column) const {
  const std::optional<size_t>& place = column.stored_at;
  return place && (place == layout->folding.version || place == layout->folding.sign ||
                   std::ranges::binary_search(key_columns(*layout), *place));
}

void Table::set_layout(PartLayout stored) {
  scan_layout = std::make_shared<const PartLayout>(stored.with_virtual_columns());
  layout = std::make_shared<const PartLayout>(std::move(stored));
  if (layout->folding.kind == Folding::Kind::replacing) latest_rows = std::make_shared<LatestRows>();
}

sql::CreateTable Table::definition() const {
  sql::CreateTable create{.temporary = temporary,
                          .indexes = indexes,
                          .projections = projections,
                          .constraints = constraints,
                          .storage = storage,
                          .comment = comment};
  for (const TableColumn& column : columns) {
    if (column.is_virtual) continue;
    create.columns.push_back({.name = column.name,
                              .type = column.type.name(),
                              .default_kind = column.default_kind,
                              .default_expr = column.default_expr,
                              .comment = column.comment,
                              .codecs = column.codecs,
                              .ttl = column.ttl});
  }
  return create;
}

sql::Statement Table::create_statement(const sql::TableName& name) const {
  if (dictionary) {
    sql::CreateDictionary create = dictionary->create;
    create.name = name;
    return {.node = std::move(create)};
  }
  if (materialized) {
    sql::CreateView create = materialized_definition(*this);
    create.name = name;
    return {.node = std::move(create)};
  }
  sql::CreateTable create = definition();
  create.name = name;
  if (view) {
    return {.node = sql::CreateView{.name = name,
                                    .columns = create.columns,
                                    .query = view,
                                    .comment = comment,
                                    .definer = definer.empty() ? std::nullopt : std::optional(definer)}};
  }
  return {.node = std::move(create)};
}

}  // namespace stoa
