#include <fmt/format.h>
#include <re2/re2.h>

#include "planner/binder.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

/// Removes the columns whose names `pattern` is found in or, with `keep`, the others.
void filter_by_pattern(std::vector<NamedExpression>& columns, const std::string& pattern, bool keep) {
  const RE2 regexp(pattern, RE2::Quiet);
  if (!regexp.ok())
    throw Error(ErrorCode::cannot_compile_regexp, "Cannot compile {}: {}", stoa::quoted(pattern), regexp.error());
  std::erase_if(columns, [&](const NamedExpression& column) { return RE2::PartialMatch(column.name, regexp) != keep; });
}

}  // namespace

std::vector<NamedExpression> QueryBinder::expand(const sql::Asterisk& asterisk, size_t offset) {
  const std::string qualifier = fmt::format("{}", fmt::join(asterisk.qualifier, "."));
  if (!qualifier.empty() && std::ranges::count(relation_.qualifiers, qualifier) == 0) {
    throw scope_
        .locate({ErrorCode::unknown_identifier, "There is no table `{}` for `{}.*`", qualifier, qualifier}, offset)
        .with_hint(suggestion(qualifier, relation_.qualifiers));
  }
  std::vector<NamedExpression> columns = bind_columns(asterisk.columns);
  for (const SourceColumn& column : relation_.columns) {
    if (asterisk.columns.empty() && (column.in_asterisk || asterisk.pattern)) {
      columns.push_back({.name = column.name, .expression = bind_column(column)});
    }
  }
  if (asterisk.pattern) filter_by_pattern(columns, *asterisk.pattern, true);
  for (const sql::ColumnTransformer& transformer : asterisk.transformers) transform(transformer, columns, offset);
  return columns;
}

void QueryBinder::transform(const sql::ColumnTransformer& transformer, std::vector<NamedExpression>& columns,
                            size_t offset) {
  if (transformer.kind == sql::ColumnTransformer::Kind::apply) throw scope_.locate(unsupported("APPLY"), offset);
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
  for (const sql::ExprPtr& replacement : transformer.expressions) {
    if (const auto column = find(replacement->alias); column != columns.end()) column->expression = bind(*replacement);
  }
}

}  // namespace stoa
