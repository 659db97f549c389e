#include "planner/binder.h"
#include "stoa/base/settings.h"
#include "stoa/sql/printer.h"

namespace stoa {
namespace {

/// An array of ARRAY JOIN.
struct Joined {
  std::string name;
  ExpressionPtr array;

  /// Whether it has no alias, so that its name now means the element.
  bool replaces = false;
};

/// The name of the column that `identifier` speaks of, without its table.
std::string unqualified(const sql::Identifier& identifier, const Relation& relation) {
  const std::string name = identifier.full_name();
  for (const std::string& qualifier : relation.qualifiers) {
    const bool is_column = std::ranges::count(relation.columns, name, &SourceColumn::name) > 0;
    if (!is_column && name.starts_with(qualifier + ".")) return name.substr(qualifier.size() + 1);
  }
  return name;
}

/// The arrays of one item: all the members of a Nested column, or else one.
std::vector<Joined> bind_item(const sql::ExprPtr& expr, const Relation& relation, QueryBinder& binder) {
  if (expr->as<sql::Asterisk>() != nullptr) {
    std::vector<Joined> arrays;
    for (auto& [name, array] : binder.bind_columns({&expr, 1})) arrays.push_back({name, array, true});
    return arrays;
  }
  const auto* identifier = expr->as<sql::Identifier>();
  const std::string own = identifier != nullptr ? unqualified(*identifier, relation) : sql::column_name(*expr);
  const bool replaces = expr->alias.empty();
  const std::string& name = replaces ? own : expr->alias;
  std::vector<Joined> arrays;
  if (identifier != nullptr && std::ranges::count(relation.columns, own, &SourceColumn::name) == 0) {
    for (const SourceColumn& column : relation.columns) {
      if (!column.name.starts_with(own + ".") || column.type.id() != TypeId::array) continue;
      arrays.push_back(
          {name + column.name.substr(own.size()), binder.bind(*sql::make_identifier(column.name)), replaces});
    }
  }
  if (arrays.empty()) {
    arrays.push_back({name, binder.bind_row_expression(*sql::with_alias(expr, ""), "ARRAY JOIN"), replaces});
  }
  return arrays;
}

}  // namespace

void apply_array_join(Relation& relation, const sql::ArrayJoin& join, const sql::Select& select, const Scope& scope) {
  QueryBinder binder(relation, scope);
  binder.declare_names(select);
  std::vector<Joined> joined;
  for (const sql::ExprPtr& expr : join.arrays) {
    std::ranges::move(bind_item(expr, relation, binder), std::back_inserter(joined));
  }

  std::vector<ExpressionPtr> arrays;
  for (const Joined& item : joined) {
    if (item.array->type.physical() != Physical::array) {
      throw scope.locate({ErrorCode::type_mismatch, "ARRAY JOIN needs an array or a map, and {} is {}", item.name,
                          item.array->type.name()},
                         join.offset);
    }
    arrays.push_back(item.array);
  }
  if (arrays.empty())
    throw scope.locate({ErrorCode::number_of_arguments_doesnt_match, "ARRAY JOIN finds no array"}, join.offset);
  size_t position = append_elements(relation.plan, arrays,
                                    {.left = join.left, .pads = scope.bind.settings.enable_unaligned_array_join});
  for (const Joined& item : joined) {
    SourceColumn element{.name = item.name, .type = item.array->type.element(), .position = position++};
    const auto same = std::ranges::find(relation.columns, item.name, &SourceColumn::name);
    if (same == relation.columns.end()) {
      element.in_asterisk = false;
      element.hides_alias = item.replaces;
      relation.columns.push_back(std::move(element));
    } else if (!item.replaces) {
      // The name now means the element, but an asterisk still gives the array.
      element.in_asterisk = false;
      relation.columns.insert(same, std::move(element));
    } else {
      element.qualifiers = same->qualifiers;
      element.in_asterisk = same->in_asterisk;
      *same = std::move(element);
    }
  }
}

}  // namespace stoa
