#include <fmt/format.h>
#include <re2/re2.h>

#include "planner/binder.h"
#include "stoa/base/text.h"
#include "stoa/sql/printer.h"

namespace stoa {
namespace {

/// Removes the columns whose names `pattern` is found in or, with `keep`, the others.
void filter_by_pattern(std::vector<NamedExpression>& columns, const std::string& pattern, bool keep) {
  const RE2 regexp(pattern, RE2::Quiet);
  if (!regexp.ok()) {
    throw Error(ErrorCode::cannot_compile_regexp, "Cannot compile {}: {}", stoa::quoted_text(pattern), regexp.error());
  }
  std::erase_if(columns, [&](const NamedExpression& column) { return RE2::PartialMatch(column.name, regexp) != keep; });
}

bool is_left_out(const std::string& name, const sql::Asterisk& asterisk) {
  std::vector<NamedExpression> columns{{.name = name}};
  if (asterisk.pattern) filter_by_pattern(columns, *asterisk.pattern, true);
  for (const sql::ColumnTransformer& transformer : asterisk.transformers) {
    if (transformer.kind != sql::ColumnTransformer::Kind::except) break;
    if (std::ranges::contains(transformer.names, name)) return true;
    if (transformer.pattern) filter_by_pattern(columns, *transformer.pattern, false);
  }
  return columns.empty();
}

}  // namespace

std::optional<std::vector<NamedExpression>> QueryBinder::spread(const sql::Expr& expr) {
  if (const auto* asterisk = expr.as<sql::Asterisk>()) return expand(*asterisk, expr.offset);
  const sql::Function* untuple = expr.as_call("untuple");
  if (untuple == nullptr) return std::nullopt;
  const ExpressionPtr tuple = untuple->arguments.size() == 1 ? bind(*untuple->arguments[0]) : nullptr;
  if (!tuple || tuple->type.id() != TypeId::tuple) {
    throw scope_.locate({ErrorCode::unsupported_method, "untuple takes one tuple"}, expr.offset);
  }
  std::vector<NamedExpression> members = members_of(tuple, expr.offset);
  for (NamedExpression& member : members) {
    member.name = expr.alias.empty()
                      ? fmt::format("tupleElement({}, '{}')", sql::column_name(*untuple->arguments[0]), member.name)
                      : fmt::format("{}.{}", expr.alias, member.name);
  }
  return members;
}

std::vector<NamedExpression> QueryBinder::members_of(const ExpressionPtr& tuple, size_t offset) const {
  std::vector<NamedExpression> members;
  const std::span<const std::string> names = tuple->type.member_names();
  members.reserve(tuple->type.children().size());
  for (size_t i = 0; i < tuple->type.children().size(); ++i) {
    members.push_back({.name = names.empty() ? std::to_string(i + 1) : names[i],
                       .expression = call("tupleElement", {tuple, make_constant(i + 1, TypeId::uint64)}, offset)});
  }
  return members;
}

NamedExpression QueryBinder::apply(const sql::Expr& function, const NamedExpression& column) {
  sql::ExprPtr body;
  if (const sql::Function* lambda = function.as_call("lambda")) {
    const sql::ExprList& parameters = lambda->arguments.at(0)->as<sql::Function>()->arguments;
    if (parameters.size() != 1) throw Error(ErrorCode::bad_arguments, "The lambda of APPLY must have one parameter");
    body = sql::replace_identifiers(lambda->arguments.at(1), [&](const sql::Identifier& name) {
      return name.full_name() == sql::column_name(*parameters[0]) ? sql::make_identifier(column.name) : nullptr;
    });
  } else {
    sql::Function called = *function.as<sql::Function>();
    called.arguments = {sql::make_identifier(column.name)};
    body = sql::make_expr(std::move(called), function.offset);
  }
  const size_t outer = locals_.size();
  locals_.push_back(column);
  NamedExpression result{.name = sql::column_name(*body), .expression = bind(*body)};
  locals_.resize(outer);
  return result;
}

std::vector<NamedExpression> QueryBinder::expand(const sql::Asterisk& asterisk, size_t offset) {
  const std::string qualifier = fmt::format("{}", fmt::join(asterisk.qualifier, "."));
  const ExpressionPtr tuple = qualifier.empty() ? nullptr : find_path(asterisk.qualifier);
  const bool is_tuple = tuple && tuple->type.id() == TypeId::tuple;
  if (!is_tuple && !qualifier.empty() && std::ranges::count(relation_.qualifiers, qualifier) == 0) {
    throw scope_
        .locate({ErrorCode::unknown_identifier, "There is no table or tuple `{}` for `{}.*`", qualifier, qualifier},
                offset)
        .with_hint(suggestion(qualifier, relation_.qualifiers));
  }
  std::vector<NamedExpression> columns = is_tuple ? members_of(tuple, offset) : bind_columns(asterisk.columns);
  std::erase_if(columns, [&](const NamedExpression& member) {
    const auto names_it = [&](const sql::ExprPtr& listed) { return sql::column_name(*listed) == member.name; };
    return is_tuple && !asterisk.columns.empty() && std::ranges::none_of(asterisk.columns, names_it);
  });
  for (const SourceColumn& column : relation_.columns) {
    const bool is_listed = column.in_asterisk || (asterisk.pattern && !column.is_virtual);
    if (!is_tuple && asterisk.columns.empty() && is_listed && relation_.qualifies(qualifier, column)) {
      if (column.refusal && is_left_out(column.shown_name(), asterisk)) continue;
      columns.push_back({.name = column.shown_name(), .expression = nullable_if_key(bind_column(column))});
    }
  }
  if (asterisk.pattern) filter_by_pattern(columns, *asterisk.pattern, true);
  for (const sql::ColumnTransformer& transformer : asterisk.transformers) transform(transformer, columns, offset);
  for (NamedExpression& column : is_tuple ? std::span(columns) : std::span<NamedExpression>()) {
    column.name = fmt::format("{}.{}", qualifier, column.name);
  }
  return columns;
}

void QueryBinder::transform(const sql::ColumnTransformer& transformer, std::vector<NamedExpression>& columns,
                            size_t offset) {
  if (transformer.kind == sql::ColumnTransformer::Kind::apply) {
    for (NamedExpression& column : columns) column = apply(*transformer.expressions.at(0), column);
    return;
  }
  const auto find = [&](const std::string& name) {
    const auto column = std::ranges::find(columns, name, &NamedExpression::name);
    if (column == columns.end() && transformer.strict) {
      throw scope_.locate({ErrorCode::bad_arguments, "The asterisk has no column {}", quoted_name(name)}, offset);
    }
    return column;
  };
  if (transformer.pattern) filter_by_pattern(columns, *transformer.pattern, false);
  for (const std::string& name : transformer.names) {
    if (const auto column = find(name); column != columns.end()) columns.erase(column);
  }
  std::map<std::string, ExpressionPtr> replaced = std::exchange(replaced_, {});
  for (const sql::ExprPtr& replacement : transformer.expressions) {
    if (const auto column = find(replacement->alias); column != columns.end()) column->expression = bind(*replacement);
  }
  replaced_ = std::move(replaced);
}

}  // namespace stoa
