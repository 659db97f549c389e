#include "stoa/catalog/table.h"

namespace stoa {

sql::Statement Table::create_statement(const sql::TableName& name) const {
  if (dictionary) {
    sql::CreateDictionary create = dictionary->create;
    create.name = name;
    return {.node = std::move(create)};
  }
  sql::CreateTable create{
      .temporary = temporary, .name = name, .constraints = constraints, .storage = storage, .comment = comment};
  for (const TableColumn& column : columns) {
    create.columns.push_back({.name = column.name,
                              .type = column.type.name(),
                              .default_kind = column.default_kind,
                              .default_expr = column.default_expr,
                              .comment = column.comment,
                              .codecs = column.codecs});
  }
  if (view) {
    return {.node = sql::CreateView{.name = name, .columns = create.columns, .query = view, .comment = comment}};
  }
  return {.node = std::move(create)};
}

}  // namespace stoa
