#pragma once

#include <functional>
#include <map>

#include "stoa/sql/statement.h"

namespace stoa::sql {

/// Values of `{name:Type}` parameters by name, as the client sent them.
using ParameterValues = std::map<std::string, std::string, std::less<>>;

/// A limit of 0 means the most that is allowed.
struct ParseOptions {
  const ParameterValues* parameters = nullptr;  ///< Using one that is not here is error 456.
  size_t max_parser_depth = 1000;               ///< Nesting in the text (error 306).
  size_t max_ast_depth = 1000;                  ///< Height of the tree (error 167).
  size_t max_query_size = 0;                    ///< Bytes of one statement, without INSERT data (error 62).
};

/// Neither depth can be raised past this, which keeps the parser and the printer within 4 MiB of stack.
inline constexpr size_t depth_ceiling = 2000;

// Every function here throws Error: 62 for bad syntax, 48 for a statement that Stoa knows but does not run.

/// Parses `text` as one statement with optional semicolons after it. The data of an INSERT is never read, so `text`
/// may be only the start of a body, provided that it is longer than `max_query_size`.
[[nodiscard]] Statement parse_statement(std::string_view text, const ParseOptions& options = {});

template <typename T>
struct Parsed {
  T value;
  size_t end = 0;  ///< Where the text that was not used begins.
};

/// The statement that starts at or after `from`, or nothing if only blanks, comments and semicolons are left.
/// Offsets count from the start of `script`. After an INSERT with data, `end` is its `data_offset`.
[[nodiscard]] std::optional<Parsed<Statement>> parse_next_statement(std::string_view script, size_t from,
                                                                    const ParseOptions& options = {});

/// Parses the whole of `text` as one expression.
[[nodiscard]] ExprPtr parse_expression(std::string_view text, const ParseOptions& options = {});

/// Parses the expression that `text` starts with. `end` is the offset of the first token after it.
[[nodiscard]] Parsed<ExprPtr> parse_leading_expression(std::string_view text, const ParseOptions& options = {});

/// Parses a structure such as "a UInt8, b String DEFAULT 'x'".
[[nodiscard]] std::vector<ColumnDefinition> parse_columns(std::string_view text, const ParseOptions& options = {});

/// "line L, column C" for a byte offset in `text`. Both count from 1.
[[nodiscard]] std::string describe_position(std::string_view text, size_t offset);

}  // namespace stoa::sql
