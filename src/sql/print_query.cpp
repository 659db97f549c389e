#include "sql/writer.h"
#include "stoa/base/text.h"

namespace stoa::sql {
namespace {

/// The items after a keyword: beside it if there is one, else each on its own line.
template <typename Items, typename Write>
void write_items(Writer& out, const Items& items, Write write) {
  if (items.size() == 1) return write(out << " ", items[0]);
  out.indented([&] {
    std::string_view separator;
    for (const auto& item : items) write((out << std::exchange(separator, ",")).line(), item);
  });
}

void write_clause(Writer& out, std::string_view keyword, const ExprPtr& expr) {
  if (expr) write_expr(out.line() << keyword << " ", expr);
}

void write_column_aliases(Writer& out, const std::vector<std::string>& names) {
  if (names.empty()) return;
  (out << " (").list(names, write_name);
  out << ")";
}

void write_with(Writer& out, const Select& select) {
  using Item = std::variant<const CommonTable*, ExprPtr>;
  std::vector<Item> items(select.with_expressions.begin(), select.with_expressions.end());
  for (const CommonTable& table : select.with_tables) {
    items.emplace_back(&table);
    out.query_names.insert(table.name);
  }
  if (items.empty()) return;
  write_items(out << (select.recursive ? "WITH RECURSIVE" : "WITH"), items, [](Writer& line, const Item& item) {
    if (const auto* expr = std::get_if<ExprPtr>(&item)) return write_expr(line, *expr);
    const CommonTable& table = *std::get<const CommonTable*>(item);
    write_name(line, table.name);
    write_column_aliases(line, table.column_aliases);
    write_subquery((line << (table.materialized ? " AS MATERIALIZED" : " AS")).line(), *table.query);
  });
  out.line();
}

/// Follows a keyword.
void write_table(Writer& out, const TableExpr& table) {
  if (std::holds_alternative<Subquery>(table.source)) {
    out.line();
  } else {
    out << " ";
  }
  const auto* name = std::get_if<TableName>(&table.source);
  if (name != nullptr && name->database.empty() && !out.database.empty() && !out.query_names.contains(name->table)) {
    out << quoted_name(out.database) << ".";
  }
  std::visit([&out](const auto& source) { write_source(out, source); }, table.source);
  if (!table.alias.empty()) write_name(out << " AS ", table.alias);
  write_column_aliases(out, table.column_aliases);
  if (table.final) out.line() << "FINAL";
  write_clause(out, "SAMPLE", table.sample);
  if (table.sample_offset) write_expr(out << " OFFSET ", table.sample_offset);
}

void write_join(Writer& out, const Join& join) {
  if (join.kind == Join::Kind::comma) return write_table(out << ",", join.table);
  out.line() << (join.global ? "GLOBAL " : "") << (join.natural ? "NATURAL " : "");
  if (join.strictness != Join::Strictness::unspecified) out << spelling(join_strictnesses, join.strictness) << " ";
  write_table(out << spelling(join_kinds, join.kind) << " JOIN", join.table);
  if (join.on) write_expr(out << " ON ", join.on);
  if (!join.using_columns.empty()) write_arguments(out << " USING ", join.using_columns);
}

void write_join(Writer& out, const ArrayJoin& join) {
  write_items(out.line() << (join.left ? "LEFT ARRAY JOIN" : "ARRAY JOIN"), join.arrays, write_expr);
}

void write_group_by(Writer& out, const GroupBy& group_by) {
  out.line() << "GROUP BY";
  if (group_by.kind == GroupBy::Kind::all) {
    out << " ALL";
  } else if (group_by.kind == GroupBy::Kind::grouping_sets) {
    (out << " GROUPING SETS (").list(group_by.sets, write_arguments);
    out << ")";
  } else if (group_by.keys.empty()) {
    out << (group_by.kind == GroupBy::Kind::cube ? " CUBE()" : " ROLLUP()");
  } else {
    write_items(out, group_by.keys, write_expr);
    if (group_by.kind == GroupBy::Kind::plain) return;
    out.indented([&] { out.line() << spelling(grouping_modifiers, group_by.kind); });
  }
}

void write_named_window(Writer& out, const NamedWindow& named) {
  write_name(out, named.name);
  write_window(out << " AS ", named.window, write_expr);
}

void write_order_by(Writer& out, const Select& select) {
  const WriteExpr write_all = [](Writer& line, const ExprPtr&) { line << "ALL"; };
  const WriteExpr write_key = select.order_by_all ? write_all : write_expr;
  write_items(out.line() << "ORDER BY", select.order_by,
              [&](Writer& line, const OrderItem& item) { write_order_item(line, item, write_key); });
  if (!select.interpolate) return;
  out.line() << "INTERPOLATE";
  if (select.interpolate->empty()) return;
  (out << " (").list(*select.interpolate, [](Writer& line, const Interpolation& interpolation) {
    write_name(line, interpolation.column);
    if (interpolation.expr) write_expr(line << " AS ", interpolation.expr);
  });
  out << ")";
}

void write_limit(Writer& out, const Limit& limit) {
  if (!limit.count) return write_clause(out, "OFFSET", limit.offset);
  (out.line() << "LIMIT ").list(limit.offset ? ExprList{limit.offset, limit.count} : ExprList{limit.count}, write_expr);
  if (limit.with_ties) out << " WITH TIES";
}

void write_node(Writer& out, const Select& select) {
  write_with(out, select);
  write_items(out << (select.distinct ? "SELECT DISTINCT" : "SELECT"), select.columns, write_expr);
  if (select.from) write_table(out.line() << "FROM", *select.from);
  for (const auto& join : select.joins) std::visit([&out](const auto& node) { write_join(out, node); }, join);
  write_clause(out, "PREWHERE", select.prewhere);
  write_clause(out, "WHERE", select.where);
  if (select.group_by) write_group_by(out, *select.group_by);
  if (select.with_totals) out.indented([&] { out.line() << "WITH TOTALS"; });
  write_clause(out, "HAVING", select.having);
  if (!select.windows.empty()) write_items(out.line() << "WINDOW", select.windows, write_named_window);
  write_clause(out, "QUALIFY", select.qualify);
  if (!select.order_by.empty()) write_order_by(out, select);
  if (select.limit_by) {
    write_limit(out, select.limit_by->limit);
    write_items(out << (select.limit_by->keys.empty() ? " BY ALL" : " BY"), select.limit_by->keys, write_expr);
  }
  write_limit(out, select.limit);
  if (!select.settings.empty()) write_settings(out.line() << "SETTINGS ", select.settings);
}

void write_node(Writer& out, const SetOperation& operation) {
  for (size_t i = 0; i < operation.operands.size(); ++i) {
    if (i > 0) {
      const std::string_view quantifier = spelling(set_quantifiers, operation.quantifier);
      (out.line() << spelling(set_operators, operation.kind) << (quantifier.empty() ? "" : " ") << quantifier).line();
    }
    const Query& operand = *operation.operands[i];
    if (operand.as<Select>() != nullptr) {
      write_query(out, operand);
    } else {
      write_subquery(out, operand);
    }
  }
}

}  // namespace

void write_query(Writer& out, const Query& query) {
  std::visit([&out](const auto& node) { write_node(out, node); }, query.node);
}

void write_subquery(Writer& out, const Query& query) {
  out.block([&] { write_query(out, query); });
}

void write_settings(Writer& out, const SettingList& settings) {
  out.list(settings, [](Writer& line, const Setting& setting) {
    line << quoted_name(setting.name) << " = ";
    if (setting.value) {
      write_literal(line, *setting.value);
    } else {
      line << "DEFAULT";
    }
  });
}

void write_source(Writer& out, const TableName& name) {
  if (!name.database.empty()) write_name(out, name.database);
  if (!name.table.empty()) write_name(out << (name.database.empty() ? "" : "."), name.table);
}

void write_source(Writer& out, const TableFunction& function) {
  write_arguments(out << quoted_name(function.name), function.arguments);
}

void write_source(Writer& out, const Subquery& subquery) { write_subquery(out, *subquery.query); }

std::string to_sql(const Query& query, Layout layout) {
  Writer out(layout);
  write_query(out, query);
  return out.finish();
}

}  // namespace stoa::sql
