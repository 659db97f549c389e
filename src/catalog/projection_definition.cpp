#include <algorithm>

#include "catalog/derived_definitions.h"
#include "stoa/base/text.h"
#include "stoa/catalog/table_definition.h"
#include "stoa/sql/printer.h"

namespace stoa {
namespace {

class ProjectionBinder {
 public:
  ProjectionBinder(const sql::Select& select, const PartLayout& layout, const StoredBinder& bind,
                   const BindContext& context)
      : select_(select), layout_(layout), bind_(bind), context_(context) {
    for (const sql::ExprList* list : {&select.with_expressions, &select.columns}) {
      for (const sql::ExprPtr& expr : *list) {
        if (!expr->alias.empty()) aliases_[expr->alias] = without_aliases(expr);
      }
    }
  }

  Projection bind(const std::string& name, std::span<const std::string> asterisk) && {
    projection_.name = name;
    sql::ExprList columns;
    for (const sql::ExprPtr& expr : select_.columns) {
      if (sql::to_sql(*expr) != "*") {
        columns.push_back(expr->alias.empty() ? without_aliases(expr) : aliases_.at(expr->alias));
        continue;
      }
      for (const std::string& column : asterisk) columns.push_back(sql::make_identifier(column));
    }
    for (const sql::ExprPtr& expr : columns) find_aggregates(expr);
    projection_.aggregates = select_.group_by || !projection_.functions.empty();
    if (projection_.aggregates == !select_.order_by.empty()) {
      throw Error(ErrorCode::illegal_projection, "A projection either aggregates or has ORDER BY");
    }
    for (const sql::ExprPtr& key : select_.group_by ? select_.group_by->keys : sql::ExprList()) add_keys(key);
    for (const sql::OrderItem& item : select_.order_by) add_keys(item.expr);

    std::vector<ExpressionPtr> read = projection_.keys;
    std::string kind = fmt::format("projection {} {}", projection_.aggregates, read.size());
    for (const Projection::Aggregate& function : projection_.functions) {
      std::ranges::copy(function.state.arguments, std::back_inserter(read));
      kind += function.state.function->result_type().name();
    }
    if (!projection_.aggregates) std::ranges::transform(columns, std::back_inserter(read), bind_);
    projection_.inputs = used_columns(read);
    projection_.signature = signature_of(kind, read, layout_);
    projection_.layout =
        std::make_shared<const PartLayout>(projection_.aggregates ? layout_of_groups() : layout_of_rows());
    return std::move(projection_);
  }

 private:
  [[nodiscard]] sql::ExprPtr without_aliases(const sql::ExprPtr& expr) const {
    return sql::with_alias(sql::replace_identifiers(expr,
                                                    [&](const sql::Identifier& name) {
                                                      const auto alias = aliases_.find(name.full_name());
                                                      return alias == aliases_.end() ? nullptr : alias->second;
                                                    }),
                           "");
  }

  void add_keys(const sql::ExprPtr& keys) {
    for (const sql::ExprPtr& member : key_members(keys)) {
      const ExpressionPtr key = bind_(without_aliases(member));
      const auto is_same = [&](const ExpressionPtr& other) { return same_expression(*key, *other); };
      if (key->kind != Expression::Kind::constant && std::ranges::none_of(projection_.keys, is_same))
        projection_.keys.push_back(key);
    }
  }

  void find_aggregates(const sql::ExprPtr& expr) {
    const auto* call = expr->as<sql::Function>();
    if (call != nullptr && call->window)
      throw Error(ErrorCode::illegal_projection, "A projection cannot have a window function");
    if (call == nullptr || !is_aggregate_function(call->name)) {
      for (const sql::ExprPtr& child : sql::children(*expr)) find_aggregates(child);
      return;
    }
    std::vector<ExpressionPtr> parameters;
    std::vector<ExpressionPtr> arguments;
    std::ranges::transform(call->parameters, std::back_inserter(parameters), bind_);
    std::ranges::transform(call->arguments, std::back_inserter(arguments), bind_);
    Projection::Aggregate function{.whole = make_aggregate(call->name, parameters, arguments, context_),
                                   .state = make_aggregate(call->name + "State", parameters, arguments, context_)};
    function.merge = make_aggregate(call->name + "Merge", parameters,
                                    {make_column(0, function.state.function->result_type())}, context_);
    projection_.functions.push_back(std::move(function));
  }

  [[nodiscard]] PartLayout layout_of_groups() const {
    PartLayout own{.granule_rows = layout_.granule_rows};
    const auto add = [&](const Type& type, std::string name) {
      own.columns.push_back(
          {.id = static_cast<uint32_t>(own.columns.size() + 1), .type = type, .name = std::move(name)});
    };
    for (const ExpressionPtr& key : projection_.keys) add(key->type, to_string(*key));
    own.sorting_key = own.all_columns();
    for (const Projection::Aggregate& function : projection_.functions)
      add(function.state.function->result_type(), function.state.name);
    if (own.columns.empty()) throw Error(ErrorCode::illegal_projection, "A projection needs a key or an aggregate");
    return own;
  }

  [[nodiscard]] PartLayout layout_of_rows() const {
    const std::vector<size_t>& inputs = projection_.inputs;
    if (inputs.empty()) throw Error(ErrorCode::illegal_projection, "A projection needs a column");
    PartLayout own{.granule_rows = layout_.granule_rows};
    for (const size_t column : inputs) own.columns.emplace_back(layout_.columns[column]).if_missing = nullptr;
    for (const ExpressionPtr& key : projection_.keys) {
      own.sorting_key.push_back(rewrite(key, [&](const ExpressionPtr& node) {
        return node->kind == Expression::Kind::column
                   ? own.column(std::ranges::find(inputs, node->column) - inputs.begin())
                   : nullptr;
      }));
    }
    return own;
  }

  const sql::Select& select_;
  const PartLayout& layout_;
  const StoredBinder& bind_;
  const BindContext& context_;
  std::map<std::string, sql::ExprPtr> aliases_;
  Projection projection_;
};

}  // namespace

Projection bind_projection(const sql::ProjectionDefinition& definition, const PartLayout& layout,
                           std::span<const std::string> asterisk, const StoredBinder& bind,
                           const BindContext& context) {
  const auto* select = definition.query->as<sql::Select>();
  if (select == nullptr || select->from || select->where || select->prewhere || select->having || select->qualify ||
      select->distinct || select->with_totals || select->limit.count || select->limit_by || !select->settings.empty() ||
      (select->group_by && select->group_by->kind != sql::GroupBy::Kind::plain) ||
      std::ranges::any_of(select->order_by, &sql::OrderItem::descending)) {
    throw Error(ErrorCode::syntax_error, "A projection is a SELECT with nothing but GROUP BY or a rising ORDER BY");
  }
  return ProjectionBinder(*select, layout, bind, context).bind(definition.name, asterisk);
}

}  // namespace stoa
