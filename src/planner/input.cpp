#include "stoa/planner/input.h"

#include "planner/steps.h"
#include "stoa/base/text.h"
#include "stoa/functions/evaluator.h"

namespace stoa {
namespace {

/// A BindContext that can outlive the planning.
struct OwnContext {
  explicit OwnContext(const BindContext& other)
      : settings(other.settings),
        context{.settings = settings, .zone = other.zone, .database = other.database, .now_ns = other.now_ns} {}

  Settings settings;
  BindContext context;
};

/// Parses bytes of which a start was read already, and counts the rows as read.
class FormattedRows final : public BatchSource {
 public:
  FormattedRows(std::string start, std::shared_ptr<ByteSource> rest, const Format& format, Schema schema,
                InputOptions options, QueryControl& control)
      : start_(std::move(start)),
        rest_(std::move(rest)),
        bytes_(start_, rest_.get()),
        rows_(read_format(format, bytes_, std::move(schema), std::move(options))),
        control_(control) {}

  Morsel next() override {
    Morsel morsel = rows_->next();
    if (!morsel) return {};
    return [this, inner = std::move(morsel)](const BatchConsumer& consume) mutable {
      inner([&](Batch batch) {
        control_.read_rows += batch.rows;
        control_.read_bytes += batch.byte_size();
        consume(std::move(batch));
      });
    };
  }

 private:
  std::string start_;
  std::shared_ptr<ByteSource> rest_;
  MemorySource bytes_;
  std::unique_ptr<BatchSource> rows_;
  QueryControl& control_;
};

}  // namespace

Value stored_value(const ExpressionPtr& expression, const Type& type, const BindContext& context) {
  const ExpressionPtr stored = make_conversion(expression, type, Conversion::store, context);
  if (stored->kind == Expression::Kind::constant) return stored->value;
  return Evaluator({stored}).evaluate({.rows = 1}).columns[0].value(0);
}

InputOptions input_options(const BindContext& context, const sql::ParameterValues* parameters) {
  const auto own = std::make_shared<const OwnContext>(context);
  InputOptions options{.settings = context.settings, .zone = &context.zone};
  options.evaluate = [own, parameters](std::string_view text, const Type& type) -> EvaluatedField {
    const auto [expr, end] = sql::parse_leading_expression(
        text, {.parameters = parameters, .max_parser_depth = own->settings.max_parser_depth});
    const ExpressionPtr bound = bind_expression(*expr, {}, own->context);
    const Type kept = bound->type.nullable() && is_scalar(type.physical()) ? type.with_nullable() : type;
    return {.value = stored_value(bound, kept, own->context), .length = end};
  };
  options.convert = [own](const Vector& values, const Type& from, const Type& to) {
    const Evaluator conversion({make_conversion(make_column(0, from), to, Conversion::store, own->context)});
    return conversion.evaluate({.columns = {values}, .rows = values.size()}).columns[0];
  };
  return options;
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

ReadTable formatted_table(std::string name, std::shared_ptr<ByteSource> bytes, const Format& format,
                          std::string_view structure, const BindContext& context) {
  const InputOptions options = input_options(context);
  std::string start;
  const Schema schema = structure == "auto" ? infer_schema(format, *bytes, start, options) : parse_structure(structure);
  auto open = [start = std::move(start), bytes = std::move(bytes), format, schema, options](QueryControl& control) {
    return std::make_unique<FormattedRows>(start, bytes, format, schema, options, control);
  };
  return {.schema = schema, .read = {.name = std::move(name), .open = std::move(open)}};
}

}  // namespace stoa
