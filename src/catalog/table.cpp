#include "stoa/catalog/table.h"

namespace stoa {

sql::Statement Table::create_statement(const sql::TableName& name) const {
  sql::CreateTable create{.name = name, .storage = storage, .comment = comment};
  for (const TableColumn& column : columns) {
    create.columns.push_back({.name = column.name,
                              .type = column.type.name(),
                              .default_kind = column.default_kind,
                              .default_expr = column.default_expr,
                              .comment = column.comment,
                              .codecs = column.codecs});
  }
  return {.node = std::move(create)};
}

}  // namespace stoa
