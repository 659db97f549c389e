#include "planner/table_arguments.h"

#include "planner/binder.h"
#include "planner/steps.h"

namespace stoa {

TableArguments::TableArguments(const sql::TableFunction& function, const Scope& scope, size_t least, size_t most)
    : function_(function), scope_(scope) {
  for (const sql::ExprPtr& expr : function.arguments) {
    const sql::Function* untuple = expr->as_call("untuple");
    if (untuple == nullptr || untuple->arguments.size() != 1) {
      arguments_.push_back(expr);
      continue;
    }
    const Type tuple =
        bind_constant(*untuple->arguments[0], scope, "The argument of untuple", ErrorCode::bad_arguments)->type;
    for (size_t i = 1; i <= std::max<size_t>(tuple.children().size(), 1); ++i) {
      arguments_.push_back(sql::make_call(
          "tupleElement", {untuple->arguments[0], sql::make_literal(sql::Literal::Kind::integer, std::to_string(i))},
          expr->offset));
    }
  }
  if (size() < least || size() > most) {
    throw Error(ErrorCode::number_of_arguments_doesnt_match, "Table function {} takes {} to {} arguments, not {}",
                function.name, least, most, size());
  }
}

ExpressionPtr TableArguments::constant(size_t index) const {
  return bind_constant(*arguments_[index], scope_, "The argument of a table function", ErrorCode::bad_arguments);
}

uint64_t TableArguments::count(size_t index) const {
  const ExpressionPtr number = constant(index);
  if (number->value.is_null() || !(number->type.is_integer() || number->type.is_float()) ||
      !(number->value.as<double>() >= 0 && number->value.as<double>() <= static_cast<double>(no_limit))) {
    throw mismatch(index, "a number from 0 to 2^64 - 1");
  }
  return static_cast<uint64_t>(std::min<UInt128>(number->value.as<UInt128>(), no_limit));
}

std::string TableArguments::text(size_t index) const {
  if (index >= size()) return "auto";
  const auto* word = arguments_[index]->as<sql::Identifier>();
  if (word != nullptr && scope_.find_expression(word->full_name()) == nullptr) return word->full_name();
  const ExpressionPtr text = constant(index);
  if (text->value.is_null() || !text->type.is_string()) throw mismatch(index, "a string");
  return text->value.text();
}

Error TableArguments::mismatch(size_t index, std::string_view expected) const {
  return scope_.locate(
      {ErrorCode::illegal_type_of_argument, "Argument {} of {} must be {}", index + 1, function_.name, expected},
      arguments_[index]->offset);
}

TextReader text_reader(const sql::TableFunction& function, const Scope& scope) {
  return [&](const sql::ExprPtr& argument) {
    return TableArguments({.name = function.name, .arguments = {argument}}, scope, 1, 1).text(0);
  };
}

Plan plan_of(ReadTable table) { return {.step = std::move(table.read), .schema = std::move(table.schema)}; }

Plan empty_table(Schema schema) {
  return plan_of({std::move(schema), {.name = "null", .open = [](QueryControl&) { return source_of({}); }}});
}

Plan concatenated(std::vector<Plan> plans) {
  Schema schema = plans.front().schema;
  if (plans.size() == 1) return std::move(plans.front());
  return {.step = step::UnionAll{}, .inputs = std::move(plans), .schema = std::move(schema)};
}

Plan labelled(Plan plan, std::initializer_list<std::pair<std::string, std::string>> labels) {
  std::vector<NamedExpression> columns = columns_of(plan.schema);
  for (const auto& [name, text] : labels) {
    columns.push_back({name, make_constant(text, Type(TypeId::string).with_low_cardinality())});
  }
  return add_projection(std::move(plan), columns);
}

}  // namespace stoa
