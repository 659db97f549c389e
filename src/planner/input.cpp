#include "stoa/planner/input.h"

#include "planner/parquet_scan.h"
#include "planner/steps.h"
#include "stoa/base/text.h"
#include "stoa/columns/wrap_morsel.h"
#include "stoa/functions/evaluator.h"
#include "stoa/sql/from_settings.h"

namespace stoa {
namespace {

/// A BindContext that can outlive the planning.
struct OwnContext {
  explicit OwnContext(const BindContext& other)
      : settings(other.settings),
        context{.settings = settings,
                .zone = other.zone,
                .database = other.database,
                .now_ns = other.now_ns,
                .lookup_tables = other.lookup_tables,
                .user = other.user} {}

  Settings settings;
  BindContext context;
};

/// Bytes of which a start was read already.
struct ResumedBytes {
  ResumedBytes(std::string read, std::shared_ptr<ByteSource> unread)
      : start(std::move(read)), rest(std::move(unread)), all(start, rest.get()) {}

  std::string start;
  std::shared_ptr<ByteSource> rest;
  MemorySource all;
};

/// Counts rows as read, and keeps alive what they come from.
class CountedRows final : public BatchSource {
 public:
  CountedRows(std::unique_ptr<BatchSource> rows, QueryControl& control, Owner input = {})
      : input_(std::move(input)), rows_(std::move(rows)), control_(control) {}

  Morsel next() override {
    return wrap_morsel(rows_->next(), [this](Batch batch, const BatchConsumer& consume) {
      control_.read_rows += batch.rows;
      control_.read_bytes += batch.byte_size();
      consume(std::move(batch));
    });
  }

 private:
  Owner input_;
  std::unique_ptr<BatchSource> rows_;
  QueryControl& control_;
};

}  // namespace

Value evaluate_once(const ExpressionPtr& expression) {
  if (expression->kind == Expression::Kind::constant) return expression->value;
  return Evaluator({expression}).evaluate({.rows = 1}).columns.front().value(0);
}

std::optional<std::string> evaluate_text(const ExpressionPtr& expression) {
  if (!expression->type.is_string() || expression->type.nullable()) return std::nullopt;
  return evaluate_once(expression).text();
}

Value stored_value(const ExpressionPtr& expression, const Type& type, const BindContext& context) {
  return evaluate_once(make_conversion(expression, type, Conversion::store, context));
}

InputOptions input_options(const BindContext& context, const sql::ParameterValues* parameters,
                           QueryEnvironment* environment) {
  const auto own = std::make_shared<const OwnContext>(context);
  InputOptions options{.settings = context.settings, .zone = &context.zone};
  options.evaluate = [own, parameters, environment](std::string_view text, const Type& type) -> EvaluatedField {
    const auto [expr, end] = sql::parse_leading_expression(text, sql::options_from(own->settings, parameters));
    const ExpressionPtr bound = bind_expression(*expr, {}, own->context, environment);
    if (bound->kind == Expression::Kind::constant && bound->value.is_null()) return {.length = end};
    const Type kept = bound->type.nullable() && is_scalar(type.physical()) ? type.with_nullable() : type;
    return {.value = stored_value(bound, kept, own->context), .length = end};
  };
  options.convert = [own](const Vector& values, const Type& from, const Type& to) {
    const Evaluator conversion({make_conversion(make_column(0, from), to, Conversion::store, own->context)});
    return conversion.evaluate({.columns = {values}, .rows = values.size()}).columns[0];
  };
  return options;
}

FileEncoding FileEncoding::of(const std::string& path, std::string_view format, std::string_view compression) {
  const Compression by_suffix = compression_by_extension(path);
  const std::string plain_path = by_suffix == Compression::none ? path : path.substr(0, path.rfind('.'));
  const std::optional<Format> found = format == "auto" ? Format::of_file(plain_path) : Format::named(format);
  if (!found) {
    throw Error(ErrorCode::bad_arguments, "The name {} does not tell its format", stoa::quoted_text(path))
        .with_hint("Give it, as in file('data', CSV).");
  }
  return {*found, compression == "auto" ? by_suffix : compression_by_name(compression)};
}

Plan conform(Plan plan, const Schema& schema, Conversion conversion, const BindContext& context) {
  if (plan.schema == schema) return plan;
  const auto place_of = [&](const Field& field) {
    return static_cast<size_t>(std::ranges::find(plan.schema, field.name, &Field::name) - plan.schema.begin());
  };
  const auto missing = std::ranges::find(schema, plan.schema.size(), place_of);
  if (missing != schema.end() && schema.size() != plan.schema.size()) {
    throw Error(ErrorCode::there_is_no_column, "The query gives no column {}", quoted_name(missing->name));
  }
  std::vector<NamedExpression> columns;
  for (const Field& field : schema) {
    const size_t place = missing == schema.end() ? place_of(field) : columns.size();
    columns.push_back({field.name, make_conversion(make_column(place, plan.schema[place].type, field.name), field.type,
                                                   conversion, context)});
  }
  return add_projection(std::move(plan), columns);
}

Schema parse_structure(std::string_view text) {
  Schema schema;
  for (const sql::ColumnDefinition& column : sql::parse_columns(text)) {
    if (column.default_kind != DefaultKind::none) throw unsupported("A default in the structure of a table function");
    if (std::ranges::count(schema, column.name, &Field::name) > 0) {
      throw Error(ErrorCode::duplicate_column, "The structure has the column {} twice", quoted_name(column.name));
    }
    schema.push_back({.name = column.name, .type = Type::parse(column.type)});
  }
  return schema;
}

std::string structure_text(const Schema& schema) {
  std::string text;
  for (const Field& field : schema) {
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", quoted_text(field.name, '`'), field.type.name());
  }
  return text;
}

Error read_twice() { return unsupported("Reading a file or stream twice, for WITH TOTALS or a correlated subquery,"); }

ReadTable formatted_table(std::string name, std::shared_ptr<ByteSource> bytes, const Format& format,
                          std::string_view structure, const BindContext& context) {
  const InputOptions options = input_options(context);
  std::string start;
  const Schema schema = structure == "auto" ? infer_schema(format, *bytes, start, options) : parse_structure(structure);
  auto open = [input = std::make_shared<ResumedBytes>(std::move(start), std::move(bytes)), format, schema, options,
               opened = std::make_shared<bool>()](QueryControl& control) {
    if (std::exchange(*opened, true)) throw read_twice();
    return std::make_unique<CountedRows>(read_format(format, input->all, schema, options), control, input);
  };
  return {.schema = schema, .read = {.name = std::move(name), .open = std::move(open)}};
}

std::unique_ptr<BatchSource> ParquetScan::operator()(QueryControl& control) const {
  return std::make_unique<CountedRows>(read_parquet(open, schema, options, request), control);
}

ReadTable parquet_table(std::string name, const ParquetScan::Open& open, std::string_view structure,
                        const BindContext& context) {
  const Schema schema = structure == "auto" ? parquet_schema(*open()) : parse_structure(structure);
  const ParquetScan scan{open, schema, input_options(context), ParquetRequest::all_of(schema)};
  return {.schema = schema, .read = {.name = std::move(name), .open = scan}};
}

}  // namespace stoa
