#include "planner/table_functions.h"

#include <re2/re2.h>

#include <filesystem>
#include <random>

#include "planner/binder.h"
#include "planner/parquet_scan.h"
#include "planner/random_table.h"
#include "stoa/base/compression.h"
#include "stoa/base/text.h"
#include "stoa/columns/builder.h"
#include "stoa/planner/input.h"

namespace stoa {
namespace {

class Numbers final : public BatchSource {
 public:
  Numbers(uint64_t first, uint64_t count, uint64_t step, QueryControl& control)
      : next_(first), left_(count), step_(step), control_(control) {}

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

Plan plan_of(ReadTable table) { return {.step = std::move(table.read), .schema = std::move(table.schema)}; }

Plan empty_table(Schema schema) {
  return plan_of({std::move(schema), {.name = "null", .open = [](QueryControl&) { return source_of({}); }}});
}

/// Requires: there is at least one, and all have the same columns.
Plan concatenated(std::vector<Plan> plans) {
  Schema schema = plans.front().schema;
  if (plans.size() == 1) return std::move(plans.front());
  return {.step = step::UnionAll{}, .inputs = std::move(plans), .schema = std::move(schema)};
}

class Arguments {
 public:
  Arguments(const sql::TableFunction& function, const Scope& scope, size_t least, size_t most)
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

  [[nodiscard]] size_t size() const { return arguments_.size(); }

  [[nodiscard]] ExpressionPtr constant(size_t index) const {
    return bind_constant(*arguments_[index], scope_, "The argument of a table function", ErrorCode::bad_arguments);
  }

  [[nodiscard]] uint64_t count(size_t index) const {
    const ExpressionPtr number = constant(index);
    if (number->value.is_null() || !(number->type.is_integer() || number->type.is_float()) ||
        !(number->value.as<double>() >= 0 && number->value.as<double>() <= static_cast<double>(no_limit))) {
      throw mismatch(index, "a number from 0 to 2^64 - 1");
    }
    return static_cast<uint64_t>(std::min<UInt128>(number->value.as<UInt128>(), no_limit));
  }

  /// A string, or a bare word as in format(CSV, ...). "auto" if it is left out.
  [[nodiscard]] std::string text(size_t index) const {
    if (index >= size()) return "auto";
    const auto* word = arguments_[index]->as<sql::Identifier>();
    if (word != nullptr && scope_.find_expression(word->full_name()) == nullptr) return word->full_name();
    const ExpressionPtr text = constant(index);
    if (text->value.is_null() || !text->type.is_string()) throw mismatch(index, "a string");
    return text->value.text();
  }

 private:
  [[nodiscard]] Error mismatch(size_t index, std::string_view expected) const {
    return scope_.locate(
        {ErrorCode::illegal_type_of_argument, "Argument {} of {} must be {}", index + 1, function_.name, expected},
        arguments_[index]->offset);
  }

  const sql::TableFunction& function_;
  const Scope& scope_;
  sql::ExprList arguments_;
};

Plan open_numbers(const sql::TableFunction& function, const Scope& scope) {
  const Arguments arguments(function, scope, 0, 3);
  if (arguments.size() <= 1) return plan_of(numbers_table(0, arguments.size() == 0 ? no_limit : arguments.count(0), 1));
  const uint64_t length = arguments.count(1);
  const uint64_t step = arguments.size() == 3 ? arguments.count(2) : 1;
  if (step == 0) throw Error(ErrorCode::bad_arguments, "The step of {} cannot be 0", function.name);
  return plan_of(numbers_table(arguments.count(0), (length / step) + (length % step != 0 ? 1 : 0), step));
}

Plan open_zeros(const sql::TableFunction& function, const Scope& scope) {
  const Arguments arguments(function, scope, 0, 1);
  const NamedExpression zero{"zero", make_constant(0, TypeId::uint8)};
  return add_projection(open_numbers(function, scope), {&zero, 1});
}

Plan open_series(const sql::TableFunction& function, const Scope& scope) {
  const Arguments arguments(function, scope, 2, 3);
  const uint64_t first = arguments.count(0);
  const uint64_t last = arguments.count(1);
  const uint64_t step = arguments.size() == 3 ? arguments.count(2) : 1;
  if (step == 0) throw Error(ErrorCode::bad_arguments, "The step of {} cannot be 0", function.name);
  Plan plan = plan_of(numbers_table(first, last < first ? 0 : std::min((last - first) / step, no_limit - 1) + 1, step));
  plan.schema[0].name = "generate_series";
  return plan;
}

Plan open_random(const sql::TableFunction& function, const Scope& scope) {
  const Arguments arguments(function, scope, 0, 4);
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
  return empty_table(parse_structure(Arguments(function, scope, 1, 1).text(0)));
}

Plan open_input(const sql::TableFunction& function, const Scope& scope) {
  return plan_of(scope.environment->open_input(Arguments(function, scope, 1, 1).text(0)));
}

Plan open_view(const sql::TableFunction& function, const Scope& scope) {
  const auto* subquery = function.arguments.size() == 1 ? function.arguments[0]->as<sql::Subquery>() : nullptr;
  if (subquery == nullptr) throw Error(ErrorCode::bad_arguments, "Table function view takes one query");
  return plan_subquery(*subquery->query, scope);
}

Plan whole_table(const sql::TableName& name, const Scope& scope) { return plan_subquery(*select_all(name), scope); }

/// Adds a virtual column for each of `labels`, a name and a text.
Plan labelled(Plan plan, std::initializer_list<std::pair<std::string, std::string>> labels) {
  std::vector<NamedExpression> columns = columns_of(plan.schema);
  for (const auto& [name, text] : labels) {
    columns.push_back({name, make_constant(text, Type(TypeId::string).with_low_cardinality())});
  }
  return add_projection(std::move(plan), columns);
}

Plan open_dictionary(const sql::TableFunction& function, const Scope& scope) {
  const std::string name = Arguments(function, scope, 1, 1).text(0);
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
  const Arguments arguments(function, scope, 1, 2);
  std::string database = RE2::QuoteMeta(scope.bind.database);
  const sql::Function* by_pattern = arguments.size() == 2 ? function.arguments[0]->as_call("REGEXP") : nullptr;
  if (by_pattern != nullptr) {
    database = ".*(" + Arguments({.name = "REGEXP", .arguments = by_pattern->arguments}, scope, 1, 1).text(0) + ").*";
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
    throw Error(ErrorCode::cannot_extract_table_structure, "No table matches {}", stoa::quoted(tables.pattern()));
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
      text = stoa::quoted(text).substr(1);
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
  const Arguments arguments(function, scope, 1, most_rows);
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

/// A source that keeps alive what it reads from.
class OwningSource final : public ByteSource {
 public:
  OwningSource(Owner owner, std::unique_ptr<ByteSource> source)
      : owner_(std::move(owner)), source_(std::move(source)) {}
  size_t read(std::span<char> into) override { return source_->read(into); }

 private:
  Owner owner_;
  std::unique_ptr<ByteSource> source_;
};

Plan open_format(const sql::TableFunction& function, const Scope& scope) {
  const Arguments arguments(function, scope, 2, 3);
  const auto data = std::make_shared<std::string>(arguments.text(arguments.size() - 1));
  return plan_of(formatted_table("format", std::make_shared<OwningSource>(data, std::make_unique<MemorySource>(*data)),
                                 Format::named(arguments.text(0)), arguments.size() == 3 ? arguments.text(1) : "auto",
                                 scope.bind));
}

/// A file that is open only while it is being read, as a pattern may match more than can be open at once.
class FileBytes final : public ByteSource {
 public:
  FileBytes(QueryEnvironment& environment, std::string path, Compression compression)
      : environment_(environment), path_(std::move(path)), compression_(compression) {}

  void open() {
    file_ = environment_.open_file(path_);
    plain_ = decompressing(compression_, *file_);
  }

  size_t read(std::span<char> into) override {
    if (ended_) return 0;
    if (!plain_) open();
    const size_t count = plain_->read(into);
    ended_ = count == 0;
    if (ended_) {
      plain_.reset();
      file_.reset();
    }
    return count;
  }

 private:
  QueryEnvironment& environment_;
  std::string path_;
  Compression compression_;
  std::unique_ptr<ByteSource> file_;
  std::unique_ptr<ByteSource> plain_;
  bool ended_ = false;
};

Plan with_path(Plan plan, const std::string& path) {
  return labelled(std::move(plan), {{"_path", path}, {"_file", path.substr(path.rfind('/') + 1)}});
}

/// Where the file at `path` is, if it is Parquet that can be read in place: neither a pipe nor compressed whole.
std::optional<std::string> seekable_parquet(const std::string& path, const FileEncoding& encoding, const Scope& scope) {
  if (encoding.format.syntax != Syntax::parquet || encoding.compression != Compression::none ||
      path.find_first_of("*?{") != std::string::npos) {
    return std::nullopt;
  }
  const std::vector<std::string> found = scope.environment->find_files(path);
  if (std::error_code error; found.size() != 1 || !std::filesystem::is_regular_file(found[0], error))
    return std::nullopt;
  return found[0];
}

Plan open_file(const sql::TableFunction& function, const Scope& scope) {
  const Arguments arguments(function, scope, 1, 4);
  const std::string pattern = arguments.text(0);
  std::string structure = arguments.text(2);
  std::vector<Plan> plans;
  for (const std::string& path : pattern.find_first_of("*?{") == std::string::npos
                                     ? std::vector{pattern}
                                     : scope.environment->find_files(pattern)) {
    const FileEncoding encoding = FileEncoding::of(path, arguments.text(1), arguments.text(3));
    auto bytes = std::make_shared<FileBytes>(*scope.environment, path, encoding.compression);
    if (plans.empty()) bytes->open();
    const std::optional<std::string> parquet = seekable_parquet(path, encoding, scope);
    Plan plan = plan_of(parquet ? parquet_table(*parquet, structure, scope.bind)
                                : formatted_table("file", std::move(bytes), encoding.format, structure, scope.bind));
    const Schema schema = plan.schema;
    plans.push_back(with_path(std::move(plan), path));
    if (structure != "auto") continue;
    structure.clear();
    for (const auto& [name, type] : schema) {
      structure += fmt::format("{}{} {}", structure.empty() ? "" : ", ", stoa::quoted(name, '`'), type.name());
    }
  }
  if (!plans.empty()) return concatenated(std::move(plans));
  if (structure != "auto") return with_path(empty_table(parse_structure(structure)), "");
  throw Error(ErrorCode::cannot_extract_table_structure, "No file matches {}", stoa::quoted(pattern));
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
                                                                    {"values", open_values},
                                                                    {"view", open_view},
                                                                    {"zeros", open_zeros},
                                                                    {"zeros_mt", open_zeros}});

}  // namespace

ReadTable endless_numbers() { return numbers_table(0, no_limit, 1); }

Relation open_table_function(const sql::TableFunction& function, const Scope& scope) {
  std::vector<std::string> known;
  for (const auto& [name, open, virtual_columns] : table_functions) {
    known.emplace_back(name);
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
      .with_hint(suggestion(function.name, known));
}

}  // namespace stoa
