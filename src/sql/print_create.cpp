#include "sql/writer.h"
#include "stoa/base/text.h"

namespace stoa::sql {
namespace {

void write_named_call(Writer& out, const NamedCall& call) {
  // The engine Null is a name here, not the literal.
  out << (equals_ignoring_case(call.name, "null") ? call.name : quoted_name(call.name));
  if (!call.arguments.empty()) write_arguments(out, call.arguments);
}

void write_codecs(Writer& out, const std::vector<NamedCall>& codecs) {
  (out << " CODEC(").list(codecs, write_named_call);
  out << ")";
}

/// Writes `type` from `token` up to the parenthesis that closes its list, and returns that parenthesis.
/// Each element of a named tuple gets a line.
Token write_type_list(Writer& out, std::string_view type, Token token, bool line_each) {
  while (token.kind != Token::Kind::end && !token.is(")")) {
    Token next = next_token(type, token);
    if (token.is(",")) {
      line_each ? (out << ",").line() : out << ", ";
    } else if (next.is("(")) {
      const Token first = next_token(type, next);
      const bool named = token.text == "Tuple" && next_token(type, first).is_name();
      out << token.text << "(";
      if (named) {
        out.indented([&] { next = write_type_list(out.line(""), type, first, true); });
      } else {
        next = write_type_list(out, type, first, false);
      }
      token = std::exchange(next, next_token(type, next));
      out << type.substr(token.offset, next.offset - token.offset);
    } else {
      out << type.substr(token.offset, next.offset - token.offset);
    }
    token = next;
  }
  return token;
}

void write_type(Writer& out, std::string_view type) {
  if (out.multi_line() && type.contains("Tuple(") && !type.contains("((") && !type.contains(" (")) {
    write_type_list(out, type, next_token(type, {}), false);
  } else {
    out << type;
  }
}

/// In a definition an alias needs parentheses, or its AS would begin AS SELECT.
void write_bare(Writer& out, const ExprPtr& expr) {
  write_expr(out << (expr->alias.empty() ? "" : "("), expr);
  out << (expr->alias.empty() ? "" : ")");
}

void write_element(Writer& out, const ColumnDefinition& column) {
  out << quoted_text(column.name, '`');
  if (!column.type.empty()) write_type(out << " ", column.type);
  if (column.not_null) out << " NOT NULL";
  if (column.null) out << " NULL";
  if (column.default_kind != ColumnDefinition::DefaultKind::none) out << " " << keyword_of(column.default_kind);
  if (column.default_expr) write_bare(out << " ", column.default_expr);
  if (!column.comment.empty()) out << " COMMENT " << quoted_text(column.comment);
  if (!column.codecs.empty()) write_codecs(out, column.codecs);
  if (column.ttl) write_bare(out << " TTL ", column.ttl);
  if (!column.settings.empty()) {
    write_settings(out << " SETTINGS (", column.settings);
    out << ")";
  }
}

void write_element(Writer& out, const IndexDefinition& index) {
  write_bare(out << "INDEX " << quoted_name(index.name) << " ", index.expr);
  write_named_call(out << " TYPE ", index.type);
  if (index.granularity) write_bare(out << " GRANULARITY ", index.granularity);
}

void write_element(Writer& out, const ConstraintDefinition& constraint) {
  out << "CONSTRAINT " << quoted_name(constraint.name) << (constraint.assumed ? " ASSUME " : " CHECK ");
  write_bare(out, constraint.expr);
}

void write_element(Writer& out, const ProjectionDefinition& projection) {
  write_subquery((out << "PROJECTION " << quoted_name(projection.name)).line(), *projection.query);
}

void write_element(Writer& out, const DictionaryColumn& column) {
  write_type(out << quoted_text(column.name, '`') << " ", column.type);
  if (column.default_value) write_bare(out << " DEFAULT ", column.default_value);
  if (column.expression) write_bare(out << " EXPRESSION ", column.expression);
  if (column.hierarchical) out << " HIERARCHICAL";
  if (column.bidirectional) out << " BIDIRECTIONAL";
  if (column.injective) out << " INJECTIVE";
}

void write_dictionary_clause(Writer& out, std::string_view keyword, const DictionaryClause& clause) {
  if (clause.kind.empty()) return;
  out.line() << keyword << "(" << clause.kind << "(";
  std::string_view separator;
  for (const auto& [name, value] : clause.options) {
    write_bare(out << std::exchange(separator, " ") << name << " ", value);
  }
  out << "))";
}

template <typename... Lists>
void write_elements(Writer& out, const Lists&... lists) {
  if ((lists.empty() && ...)) return;
  bool first = true;
  const auto write_one = [&](const auto& element) {
    write_element(std::exchange(first, false) ? out : (out << ",").line(), element);
  };
  out.line().block([&] { (std::ranges::for_each(lists, write_one), ...); });
}

void write_ttl_rule(Writer& out, const TtlRule& rule) {
  write_bare(out, rule.expiry);
  if (const auto move = spelling(ttl_moves, rule.action); !move.empty()) {
    out << " " << move << " " << quoted_text(rule.destination);
  }
  if (!rule.codecs.empty()) write_codecs(out << " RECOMPRESS", rule.codecs);
  if (!rule.group_by.empty()) (out << " GROUP BY ").list(rule.group_by, write_bare);
  if (!rule.assignments.empty()) {
    (out << " SET ").list(rule.assignments, [](Writer& line, const Assignment& assignment) {
      write_bare(line << quoted_name(assignment.column) << " = ", assignment.value);
    });
  }
  if (rule.where) write_bare(out << " WHERE ", rule.where);
}

void write_storage_clauses(Writer& out, const StorageDefinition& storage) {
  for (const auto& [keyword, member] : storage_keys) {
    if (storage.*member) write_bare(out.line() << keyword << " ", storage.*member);
  }
  if (!storage.ttl.empty()) (out.line() << "TTL ").list(storage.ttl, write_ttl_rule);
  if (!storage.settings.empty()) write_settings(out.line() << "SETTINGS ", storage.settings);
}

void write_head(Writer& out, CreateMode mode, std::string_view kind, const TableName& name) {
  out << (mode == CreateMode::replace ? "REPLACE " : "CREATE ")
      << (mode == CreateMode::or_replace ? "OR REPLACE " : "");
  write_source(out << kind << (mode == CreateMode::if_not_exists ? " IF NOT EXISTS " : " "), name);
}

void write_storage(Writer& out, const StorageDefinition& storage) {
  if (storage.engine) write_named_call(out.line() << "ENGINE = ", *storage.engine);
  write_storage_clauses(out, storage);
}

void write_period(Writer& out, std::string_view keyword, const RefreshPeriod& period) {
  if (!period.empty()) out << keyword;
  for (const auto& [count, unit] : period) out << " " << count << " " << unit;
}

void write_refresh(Writer& out, const RefreshSchedule& schedule) {
  write_period(out.line() << "REFRESH", schedule.after ? " AFTER" : " EVERY", schedule.period);
  write_period(out, " OFFSET", schedule.offset);
  write_period(out, " RANDOMIZE FOR", schedule.spread);
  if (!schedule.depends_on.empty()) {
    (out << " DEPENDS ON ").list(schedule.depends_on, [](Writer& line, const TableName& name) {
      write_source(line, name);
    });
  }
  if (!schedule.settings.empty()) write_settings(out << " SETTINGS ", schedule.settings);
  if (schedule.append) out << " APPEND";
}

void write_materialization(Writer& out, const Materialization& how, const std::vector<ColumnDefinition>& columns) {
  if (how.refresh) write_refresh(out, *how.refresh);
  if (how.to) write_source(out << " TO ", *how.to);
  write_elements(out, columns, how.inner.indexes, how.inner.constraints, how.inner.projections);
  write_storage(out, how.inner.storage);
  if (how.populate || how.empty) out.line() << (how.populate ? "POPULATE" : "EMPTY");
}

void write_comment(Writer& out, const std::string& comment) {
  if (!comment.empty()) out.line() << "COMMENT " << quoted_text(comment);
}

}  // namespace

void write_cluster(Writer& out, const std::string& cluster) {
  if (!cluster.empty()) out << " ON CLUSTER " << quoted_name(cluster);
}

void write_statement(Writer& out, const CreateTable& table, const std::string& cluster) {
  write_head(out, table.mode, table.temporary ? "TEMPORARY TABLE" : "TABLE", table.name);
  write_cluster(out, cluster);
  write_elements(out, table.columns, table.indexes, table.constraints, table.projections);
  if (table.as_table) write_source(out << " AS ", *table.as_table);
  if (table.as_function) write_source(out << " AS ", *table.as_function);
  write_storage(out, table.storage);
  write_comment(out, table.comment);
  if (table.as_select) write_query(out.line() << (table.empty ? "EMPTY AS " : "AS "), *table.as_select);
}

void write_statement(Writer& out, const CreateView& view, const std::string& cluster) {
  write_head(out, view.mode, view.materialized ? "MATERIALIZED VIEW" : "VIEW", view.name);
  write_cluster(out, cluster);
  view.materialized ? write_materialization(out, *view.materialized, view.columns) : write_elements(out, view.columns);
  if (view.definer) {
    out.line() << "DEFINER = " << (view.definer->empty() ? "CURRENT_USER" : quoted_name(*view.definer))
               << " SQL SECURITY DEFINER";
  }
  write_comment(out, view.comment);
  write_query(out.line() << "AS ", *view.query);
}

void write_statement(Writer& out, const CreateDictionary& dictionary, const std::string& cluster) {
  write_head(out, dictionary.mode, "DICTIONARY", dictionary.name);
  write_cluster(out, cluster);
  write_elements(out, dictionary.columns);
  if (!dictionary.primary_key.empty()) (out.line() << "PRIMARY KEY ").list(dictionary.primary_key, write_name);
  write_dictionary_clause(out, "SOURCE", dictionary.source);
  if (const auto& lifetime = dictionary.lifetime) {
    out.line() << "LIFETIME(MIN " << std::to_string(lifetime->first) << " MAX " << std::to_string(lifetime->second)
               << ")";
  }
  write_dictionary_clause(out, "LAYOUT", dictionary.layout);
  if (const auto& range = dictionary.range) {
    out.line() << "RANGE(MIN " << quoted_name(range->first) << " MAX " << quoted_name(range->second) << ")";
  }
  if (!dictionary.settings.empty()) {
    write_settings(out.line() << "SETTINGS(", dictionary.settings);
    out << ")";
  }
  write_comment(out, dictionary.comment);
}

void write_statement(Writer& out, const CreateDatabase& database, const std::string& cluster) {
  write_head(out, database.if_not_exists ? CreateMode::if_not_exists : CreateMode::create, "DATABASE",
             {.database = database.name});
  write_cluster(out, cluster);
  if (database.engine) write_named_call(out.line() << "ENGINE = ", *database.engine);
  write_comment(out, database.comment);
}

std::string to_sql(const std::vector<NamedCall>& codecs) {
  Writer out(Layout::one_line);
  out.list(codecs, write_named_call);
  return out.finish();
}

std::string to_sql(const StorageDefinition& storage) {
  Writer out(Layout::one_line);
  if (storage.engine) write_named_call(out, *storage.engine);
  write_storage_clauses(out, storage);
  return out.finish();
}

std::string_view keyword_of(ColumnDefinition::DefaultKind kind) { return spelling(default_kinds, kind); }

}  // namespace stoa::sql
