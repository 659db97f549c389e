#include "planner/table_functions.h"

#include <re2/re2.h>

#include <random>
#include <ranges>

#include "planner/binder.h"
#include "planner/file_functions.h"
#include "planner/random_table.h"
#include "planner/table_arguments.h"
#include "stoa/base/text.h"
#include "stoa/columns/builder.h"
#include "stoa/planner/input.h"
#include "stoa/planner/remote_call.h"
#include "stoa/planner/table_function_names.h"

namespace stoa {
namespace {

class Numbers final : public BatchSource {
 public:
  Numbers(uint64_t first, uint64_t count, uint64_t step, QueryControl& control)
      : next_(first), left_(count), step_(step), control_(control) {
    // So many stand for no end, also when a filter has taken some away.
    if (count < no_limit / 2) control.total_rows_to_read += count;
  }

  Morsel next() override {
    if (left_ == 0) return {};
    const uint64_t count = std::min<uint64_t>(left_, 4 * batch_rows);
    left_ -= count;
    return [this, first = std::exchange(next_, next_ + (count * step_)), count](const BatchConsumer& consume) {
      for (uint64_t done = 0; done < count; done += batch_rows) {
        consume(make_batch(first + (done * step_), std::min(batch_rows, count - done)));
      }
    };
  }

  [[nodiscard]] bool is_streaming() const override { return false; }

 private:
  [[nodiscard]] Batch make_batch(uint64_t first, size_t rows) const {
    Buffer<uint64_t> numbers(rows);
    std::ranges::generate(numbers, [first, step = step_]() mutable { return std::exchange(first, first + step); });
    control_.read_rows += rows;
    control_.read_bytes += rows * sizeof(uint64_t);
    return {.columns = {Vector(std::move(numbers))}, .rows = rows};
  }

  uint64_t next_;
  uint64_t left_;
  uint64_t step_;
  QueryControl& control_;
};

ReadTable numbers_table(uint64_t first, uint64_t count, uint64_t step) {
  const auto open = [=](QueryControl& control) { return std::make_unique<Numbers>(first, count, step, control); };
  const auto within = [=](const ValueRange& range) {
    const UInt128 end = first + (UInt128{count} * step);
    if (end > UInt128{1} << 64) return numbers_table(first, count, step).read;  // The numbers wrap round.
    const auto before = [&](UInt128 number) {
      return static_cast<uint64_t>((std::clamp<UInt128>(number, first, end) - first + step - 1) / step);
    };
    const uint64_t skipped = range.low.is_null() ? 0 : before(range.low.as<UInt128>());
    const uint64_t last = range.high.is_null() ? count : before(range.high.as<UInt128>() + 1);
    return numbers_table(first + (skipped * step), std::max(last, skipped) - skipped, step).read;
  };
  return {.schema = {{.name = "number", .type = TypeId::uint64}},
          .read = {.name = "numbers", .open = open, .expected_rows = count, .within = within}};
}

Plan open_numbers(const sql::TableFunction& function, const Scope& scope) {
  const TableArguments arguments(function, scope, 0, 3);
  if (arguments.size() <= 1) return plan_of(numbers_table(0, arguments.size() == 0 ? no_limit : arguments.count(0), 1));
  const uint64_t length = arguments.count(1);
  const uint64_t step = arguments.size() == 3 ? arguments.count(2) : 1;
  if (step == 0) throw Error(ErrorCode::bad_arguments, "The step of {} cannot be 0", function.name);
  return plan_of(numbers_table(arguments.count(0), (length / step) + (length % step != 0 ? 1 : 0), step));
}

Plan open_zeros(const sql::TableFunction& function, const Scope& scope) {
  const TableArguments arguments(function, scope, 0, 1);
  const NamedExpression zero{"zero", make_constant(0, TypeId::uint8)};
  return add_projection(open_numbers(function, scope), {&zero, 1});
}

Plan open_series(const sql::TableFunction& function, const Scope& scope) {
  const TableArguments arguments(function, scope, 2, 3);
  const uint64_t first = arguments.count(0);
  const uint64_t last = arguments.count(1);
  const uint64_t step = arguments.size() == 3 ? arguments.count(2) : 1;
  if (step == 0) throw Error(ErrorCode::bad_arguments, "The step of {} cannot be 0", function.name);
  Plan plan = plan_of(numbers_table(first, last < first ? 0 : std::min((last - first) / step, no_limit - 1) + 1, step));
  plan.schema[0].name = "generate_series";
  return plan;
}

Plan open_random(const sql::TableFunction& function, const Scope& scope) {
  const TableArguments arguments(function, scope, 0, 4);
  if (arguments.size() == 0 || !arguments.constant(0)->type.is_string()) {
    throw unsupported("generateRandom without a structure");
  }
  RandomOptions options;
  options.seed =
      arguments.size() > 1 && !arguments.constant(1)->value.is_null() ? arguments.count(1) : std::random_device()();
  if (arguments.size() > 2) options.max_string_bytes = arguments.count(2);
  if (arguments.size() > 3) options.max_array_size = arguments.count(3);
  return plan_of(random_table(parse_structure(arguments.text(0)), options));
}

Plan open_null(const sql::TableFunction& function, const Scope& scope) {
  return empty_table(parse_structure(TableArguments(function, scope, 1, 1).text(0)));
}

Plan open_input(const sql::TableFunction& function, const Scope& scope) {
  return plan_of(scope.environment->open_input(TableArguments(function, scope, 1, 1).text(0)));
}

Plan open_view(const sql::TableFunction& function, const Scope& scope) {
  const auto* subquery = function.arguments.size() == 1 ? function.arguments[0]->as<sql::Subquery>() : nullptr;
  if (subquery == nullptr) throw Error(ErrorCode::bad_arguments, "Table function view takes one query");
  return plan_subquery(*subquery->query, scope);
}

Plan whole_table(const sql::TableName& name, const Scope& scope) { return plan_subquery(*select_all(name), scope); }

Plan open_dictionary(const sql::TableFunction& function, const Scope& scope) {
  const std::string name = TableArguments(function, scope, 1, 1).text(0);
  const size_t dot = name.rfind('.');
  return whole_table(
      {.database = dot == std::string::npos ? scope.bind.database : name.substr(0, dot), .table = name.substr(dot + 1)},
      scope);
}

/// Gives each of `plans` every column that one of them has.
void align_by_name(std::vector<Plan>& plans, const BindContext& context) {
  Schema schema;
  for (const Plan& plan : plans) {
    for (const Field& field : plan.schema) {
      const auto known = std::ranges::find(schema, field.name, &Field::name);
      known == schema.end() ? schema.push_back(field)
                            : void(known->type = common_type(std::array{known->type, field.type}));
    }
  }
  for (Plan& plan : plans) {
    const std::vector<NamedExpression> own = columns_of(plan.schema);
    std::vector<NamedExpression> columns;
    for (const auto& [name, type] : schema) {
      const auto found = std::ranges::find(own, name, &NamedExpression::name);
      columns.push_back({name, found == own.end()
                                   ? make_constant(Value::default_of(type), type)
                                   : make_conversion(found->expression, type, Conversion::cast, context)});
    }
    plan = add_projection(std::move(plan), columns);
  }
}

Plan open_merge(const sql::TableFunction& function, const Scope& scope) {
  const TableArguments arguments(function, scope, 1, 2);
  std::string database = RE2::QuoteMeta(scope.bind.database);
  const sql::Function* by_pattern = arguments.size() == 2 ? function.arguments[0]->as_call("REGEXP") : nullptr;
  if (by_pattern != nullptr) {
    database =
        ".*(" + TableArguments({.name = "REGEXP", .arguments = by_pattern->arguments}, scope, 1, 1).text(0) + ").*";
  } else if (arguments.size() == 2 && !arguments.text(0).empty()) {
    database = RE2::QuoteMeta(arguments.text(0));
  }
  const RE2 databases(database, RE2::Quiet);
  const RE2 tables(arguments.text(arguments.size() - 1), RE2::Quiet);
  if (!databases.ok() || !tables.ok()) {
    throw Error(ErrorCode::cannot_compile_regexp, "Bad pattern for merge: {}{}", databases.error(), tables.error());
  }
  std::vector<Plan> plans;
  std::vector<sql::TableName> names;
  for (const sql::TableName& name : scope.environment->table_names()) {
    if (RE2::FullMatch(name.database, databases) && RE2::PartialMatch(name.table, tables)) {
      plans.push_back(whole_table(name, scope));
      names.push_back(name);
    }
  }
  if (plans.empty()) {
    throw Error(ErrorCode::cannot_extract_table_structure, "No table matches {}", stoa::quoted_text(tables.pattern()));
  }
  align_by_name(plans, scope.bind);
  for (size_t i = 0; i < plans.size(); ++i) {
    plans[i] = labelled(std::move(plans[i]), {{"_table", names[i].table}, {"_database", names[i].database}});
  }
  return concatenated(std::move(plans));
}

/// The arguments `name = constant` of a parameterized view, each as the text of a query parameter.
sql::ParameterValues view_arguments(const sql::TableFunction& function, const Scope& scope) {
  sql::ParameterValues values;
  for (const sql::ExprPtr& argument : function.arguments) {
    const sql::Function* pair = argument->as_call("equals");
    const auto* name =
        pair != nullptr && pair->arguments.size() == 2 ? pair->arguments[0]->as<sql::Identifier>() : nullptr;
    if (name == nullptr) continue;
    const ExpressionPtr value =
        bind_constant(*pair->arguments[1], scope, "The argument of a view", ErrorCode::bad_arguments);
    std::string text = value->value.is_null() ? "\\N" : make_call("toString", {value}, scope.bind)->value.text();
    if (!value->value.is_null() && is_scalar(value->type.physical())) {
      text = stoa::quoted_text(text).substr(1);
      text.pop_back();
    }
    values[name->full_name()] = std::move(text);
  }
  return values;
}

/// The fields of one row of values().
std::vector<ExpressionPtr> fields_of(const ExpressionPtr& row, bool is_one_field) {
  if (is_one_field || row->type.id() != TypeId::tuple) return {row};
  std::vector<ExpressionPtr> fields;
  for (const Type& type : row->type.children()) fields.push_back(make_constant(row->value.list()[fields.size()], type));
  return fields;
}

Plan open_values(const sql::TableFunction& function, const Scope& scope) {
  constexpr size_t most_rows = 1 << 20;
  const TableArguments arguments(function, scope, 1, most_rows);
  // A first string with a space in it is the structure.
  const bool has_structure =
      arguments.size() > 1 && arguments.constant(0)->type == TypeId::string && arguments.text(0).contains(' ');
  Schema schema = has_structure ? parse_structure(arguments.text(0)) : Schema();
  std::vector<std::vector<ExpressionPtr>> columns(schema.size());
  for (size_t i = has_structure ? 1 : 0; i < arguments.size(); ++i) {
    const std::vector<ExpressionPtr> fields = fields_of(arguments.constant(i), schema.size() == 1);
    if (columns.empty()) columns.resize(fields.size());
    if (fields.size() != columns.size() || fields.empty()) {
      throw Error(ErrorCode::bad_arguments, "Argument {} of values has {} fields for {} columns", i + 1, fields.size(),
                  columns.size());
    }
    for (size_t column = 0; column < fields.size(); ++column) columns[column].push_back(fields[column]);
  }
  Batch rows{.rows = columns[0].size()};
  for (size_t column = 0; column < columns.size(); ++column) {
    std::vector<Type> types;
    for (const ExpressionPtr& field : columns[column]) types.push_back(field->type);
    if (!has_structure) schema.push_back({.name = fmt::format("c{}", column + 1), .type = common_type(types)});
    VectorBuilder values(schema[column].type);
    for (const ExpressionPtr& field : columns[column]) values.push(stored_value(field, values.type(), scope.bind));
    rows.columns.push_back(values.finish());
  }
  return plan_of({std::move(schema), {.name = "values", .open = [rows](QueryControl&) { return source_of({rows}); }}});
}

struct TableFunctionEntry {
  std::string_view name;
  Plan (*open)(const sql::TableFunction&, const Scope&);

  /// How many of its last columns are virtual.
  size_t virtual_columns = 0;
};

constexpr auto table_functions = std::to_array<TableFunctionEntry>({{"dictionary", open_dictionary},
                                                                    {"file", open_file, 2},
                                                                    {"format", open_format},
                                                                    {"generateRandom", open_random},
                                                                    {"generateSeries", open_series},
                                                                    {"generate_series", open_series},
                                                                    {"input", open_input},
                                                                    {"merge", open_merge, 2},
                                                                    {"null", open_null},
                                                                    {"numbers", open_numbers},
                                                                    {"numbers_mt", open_numbers},
                                                                    {"s3", open_s3, 2},
                                                                    {"url", open_url, 2},
                                                                    {"values", open_values},
                                                                    {"view", open_view},
                                                                    {"zeros", open_zeros},
                                                                    {"zeros_mt", open_zeros}});

}  // namespace

ReadTable endless_numbers() { return numbers_table(0, no_limit, 1); }

std::vector<std::string> table_function_names() {
  std::vector<std::string> names(remote_functions.begin(), remote_functions.end());
  for (const TableFunctionEntry& entry : table_functions) names.emplace_back(entry.name);
  std::ranges::sort(names);
  return names;
}

Relation open_table_function(const sql::TableFunction& function, const Scope& scope) {
  for (const auto& [name, open, virtual_columns] : table_functions) {
    if (!equals_ignoring_case(name, function.name)) continue;
    Relation relation = Relation::of(open(function, scope));
    const Schema& schema = relation.plan.schema;
    relation.columns.resize(schema.size() - virtual_columns);
    for (size_t i = schema.size() - virtual_columns; i < schema.size(); ++i)
      relation.add_virtual(schema[i].name, schema[i].type, i);
    relation.add_virtual("_table", TypeId::string, sql::make_literal(sql::Literal::Kind::string, function.name));
    return relation;
  }
  if (std::optional<Plan> view = scope.environment->call_view(function.name, view_arguments(function, scope))) {
    return Relation::of(std::move(*view));
  }
  throw scope.locate({ErrorCode::unknown_function, "Unknown table function {}", function.name}, function.offset)
      .with_hint(suggestion(function.name, table_function_names()));
}

}  // namespace stoa
