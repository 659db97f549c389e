#pragma once

#include <memory>
#include <optional>
#include <string>

#include "stoa/base/compression.h"
#include "stoa/formats/format.h"
#include "stoa/planner/planner.h"
#include "stoa/sql/parser.h"

// Formatted data as the input of a plan.
namespace stoa {

/// The options to read a format with, able to evaluate the expressions of Values and to convert columns.
/// They keep their own copy of `context`. Requires: the others, which may be null, outlive them.
[[nodiscard]] InputOptions input_options(const BindContext& context, const sql::ParameterValues* parameters = nullptr,
                                         QueryEnvironment* environment = nullptr);

/// A table of the rows in `bytes`. `structure` is as parse_structure takes it, or "auto" to infer it now.
[[nodiscard]] ReadTable formatted_table(std::string name, std::shared_ptr<ByteSource> bytes, const Format& format,
                                        std::string_view structure, const BindContext& context);

/// The columns that a text such as "a UInt8, b String" lists.
[[nodiscard]] Schema parse_structure(std::string_view text);

/// The reverse.
[[nodiscard]] std::string structure_text(const Schema& schema);

/// How a file's rows are kept.
struct FileEncoding {
  Format format;
  Compression compression = Compression::none;

  /// What is "auto" comes from the extensions of `path`.
  [[nodiscard]] static FileEncoding of(const std::string& path, std::string_view format, std::string_view compression);
};

/// `plan` with the columns of `schema`, found by name or, if one is missing and their counts agree, by position.
[[nodiscard]] Plan conform(Plan plan, const Schema& schema, Conversion conversion, const BindContext& context);

/// The value of an expression that reads no column.
[[nodiscard]] Value evaluate_once(const ExpressionPtr& expression);

/// The same for a string. Nothing if its type is another, or Nullable.
[[nodiscard]] std::optional<std::string> evaluate_text(const ExpressionPtr& expression);

/// What `expression`, which reads no column, becomes on its way into a column of `type`.
[[nodiscard]] Value stored_value(const ExpressionPtr& expression, const Type& type, const BindContext& context);

}  // namespace stoa
