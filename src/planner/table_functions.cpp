#include "planner/table_functions.h"

#include "planner/binder.h"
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
      for (uint64_t done = 0; done < count; done += batch_rows)
        consume(make_batch(first + (done * step_), std::min(batch_rows, count - done)));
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
  return {.schema = {{.name = "number", .type = TypeId::uint64}}, .read = {.name = "numbers", .open = open}};
}

class Arguments {
 public:
  Arguments(const sql::TableFunction& function, const Scope& scope, size_t least, size_t most)
      : function_(function), scope_(scope) {
    if (size() < least || size() > most) {
      throw Error(ErrorCode::number_of_arguments_doesnt_match, "Table function {} takes {} to {} arguments, not {}",
                  function.name, least, most, size());
    }
  }

  [[nodiscard]] size_t size() const { return function_.arguments.size(); }

  [[nodiscard]] ExpressionPtr constant(size_t index) const {
    return bind_constant(*function_.arguments[index], scope_, "The argument of a table function",
                         ErrorCode::bad_arguments);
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
    const auto* word = function_.arguments[index]->as<sql::Identifier>();
    if (word != nullptr && scope_.find_expression(word->full_name()) == nullptr) return word->full_name();
    const ExpressionPtr text = constant(index);
    if (text->value.is_null() || !text->type.is_string()) throw mismatch(index, "a string");
    return text->value.text();
  }

 private:
  [[nodiscard]] Error mismatch(size_t index, std::string_view expected) const {
    return scope_.locate(
        {ErrorCode::illegal_type_of_argument, "Argument {} of {} must be {}", index + 1, function_.name, expected},
        function_.arguments[index]->offset);
  }

  const sql::TableFunction& function_;
  const Scope& scope_;
};

ReadTable open_numbers(const sql::TableFunction& function, const Scope& scope) {
  const Arguments arguments(function, scope, 0, 3);
  if (arguments.size() <= 1) return numbers_table(0, arguments.size() == 0 ? no_limit : arguments.count(0), 1);
  const uint64_t length = arguments.count(1);
  const uint64_t step = arguments.size() == 3 ? arguments.count(2) : 1;
  if (step == 0) throw Error(ErrorCode::bad_arguments, "The step of {} cannot be 0", function.name);
  return numbers_table(arguments.count(0), (length / step) + (length % step != 0 ? 1 : 0), step);
}

/// The fields of one row of values().
std::vector<ExpressionPtr> fields_of(const ExpressionPtr& row, bool is_one_field) {
  if (is_one_field || row->type.id() != TypeId::tuple) return {row};
  std::vector<ExpressionPtr> fields;
  for (const Type& type : row->type.children()) fields.push_back(make_constant(row->value.list()[fields.size()], type));
  return fields;
}

ReadTable open_values(const sql::TableFunction& function, const Scope& scope) {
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
  return {.schema = std::move(schema),
          .read = {.name = "values", .open = [rows](QueryControl& /*control*/) { return source_of({rows}); }}};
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

ReadTable open_format(const sql::TableFunction& function, const Scope& scope) {
  const Arguments arguments(function, scope, 2, 3);
  const auto data = std::make_shared<std::string>(arguments.text(arguments.size() - 1));
  return formatted_table("format", std::make_shared<OwningSource>(data, std::make_unique<MemorySource>(*data)),
                         Format::named(arguments.text(0)), arguments.size() == 3 ? arguments.text(1) : "auto",
                         scope.bind);
}

ReadTable open_file(const sql::TableFunction& function, const Scope& scope) {
  const Arguments arguments(function, scope, 1, 4);
  const std::string path = arguments.text(0);
  const Compression by_suffix = compression_by_extension(path);
  const Compression compression = arguments.text(3) == "auto" ? by_suffix : compression_by_name(arguments.text(3));
  const std::string plain_path = by_suffix == Compression::none ? path : path.substr(0, path.rfind('.'));
  const std::optional<Format> format =
      arguments.text(1) == "auto" ? Format::of_file(plain_path) : Format::named(arguments.text(1));
  if (!format) {
    throw Error(ErrorCode::bad_arguments, "The name {} does not tell its format", stoa::quoted(path))
        .with_hint("Give it, as in file('data', CSV).");
  }
  std::shared_ptr<ByteSource> bytes = scope.environment->open_file(path);
  if (compression != Compression::none)
    bytes = std::make_shared<OwningSource>(bytes, decompressing(compression, *bytes));
  return formatted_table("file", std::move(bytes), *format, arguments.text(2), scope.bind);
}

}  // namespace

ReadTable endless_numbers() { return numbers_table(0, no_limit, 1); }

ReadTable open_table_function(const sql::TableFunction& function, const Scope& scope) {
  const std::string name = to_lower(function.name);
  if (name == "numbers" || name == "numbers_mt") return open_numbers(function, scope);
  if (name == "values") return open_values(function, scope);
  if (name == "format") return open_format(function, scope);
  if (name == "file") return open_file(function, scope);
  const std::vector<std::string> known = {"numbers", "values", "format", "file"};
  throw scope.locate({ErrorCode::unknown_function, "Unknown table function {}", function.name}, function.offset)
      .with_hint(suggestion(function.name, known));
}

}  // namespace stoa
