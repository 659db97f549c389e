#pragma once

#include "planner/scope.h"
#include "stoa/planner/url_call.h"

// What the table functions have in common.

namespace stoa {

/// The arguments of a table function, which are constants.
class TableArguments {
 public:
  /// Throws unless there are from `least` to `most`.
  TableArguments(const sql::TableFunction& function, const Scope& scope, size_t least, size_t most);

  [[nodiscard]] size_t size() const { return arguments_.size(); }
  [[nodiscard]] ExpressionPtr constant(size_t index) const;
  [[nodiscard]] uint64_t count(size_t index) const;

  /// A string, or a bare word as in format(CSV, ...). "auto" if it is left out.
  [[nodiscard]] std::string text(size_t index) const;

 private:
  [[nodiscard]] Error mismatch(size_t index, std::string_view expected) const;

  const sql::TableFunction& function_;
  const Scope& scope_;
  sql::ExprList arguments_;
};

/// Gives the text of any one argument of `function`. Both must outlive it.
[[nodiscard]] TextReader text_reader(const sql::TableFunction& function, const Scope& scope);

[[nodiscard]] Plan plan_of(ReadTable table);
[[nodiscard]] Plan empty_table(Schema schema);

/// Requires: there is at least one, and all have the same columns.
[[nodiscard]] Plan concatenated(std::vector<Plan> plans);

/// Adds a virtual column for each of `labels`, a name and a text.
[[nodiscard]] Plan labelled(Plan plan, std::initializer_list<std::pair<std::string, std::string>> labels);

}  // namespace stoa
