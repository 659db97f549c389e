#pragma once

#include <functional>
#include <set>

#include "sql/syntax.h"
#include "stoa/sql/printer.h"

namespace stoa::sql {

/// Collects SQL text. Line breaks and indentation appear only in the multi-line layout.
class Writer {
 public:
  explicit Writer(Layout layout) : multi_line_(layout == Layout::multi_line) {}

  Writer& operator<<(std::string_view text) {
    text_ += text;
    return *this;
  }

  /// Starts a new line, or in one line writes `instead`.
  Writer& line(std::string_view instead = " ") {
    if (!multi_line_) return *this << instead;
    text_ += '\n';
    text_.append(indent_ * 4, ' ');
    return *this;
  }

  template <typename Write>
  void indented(Write write) {
    ++indent_;
    write();
    --indent_;
  }

  /// Parentheses with what `write` writes on lines of its own between them.
  template <typename Write>
  void block(Write write) {
    *this << "(";
    indented([&] {
      line("");
      write();
    });
    line("") << ")";
  }

  /// Calls `write(*this, item)` for each item, with commas between.
  template <typename Items, typename Write>
  void list(const Items& items, const Write& write) {
    std::string_view separator;
    for (const auto& item : items) write(*this << std::exchange(separator, ", "), item);
  }

  [[nodiscard]] bool multi_line() const { return multi_line_; }
  [[nodiscard]] std::string finish() { return std::move(text_); }

  /// If not empty, it is written before each table of a FROM clause that has none and is not one of `query_names`.
  std::string_view database;
  std::set<std::string> query_names;

 private:
  std::string text_;
  bool multi_line_;
  size_t indent_ = 0;
};

/// How a window's expressions are written: as SQL, or as parts of a column's name.
using WriteExpr = std::function<void(Writer&, const ExprPtr&)>;

// print_expression.cpp
void write_name(Writer& out, const std::string& name);
void write_literal(Writer& out, const Literal& literal);
void write_parameter(Writer& out, const Parameter& parameter);
void write_expr(Writer& out, const ExprPtr& expr);
void write_arguments(Writer& out, const ExprList& arguments);
void write_order_item(Writer& out, const OrderItem& item, const WriteExpr& write);
void write_window(Writer& out, const Window& window, const WriteExpr& write);
/// The treatment of NULLs and the window of `call`.
void write_call_suffixes(Writer& out, const Function& call, const WriteExpr& write);

// print_query.cpp
void write_query(Writer& out, const Query& query);
void write_subquery(Writer& out, const Query& query);
void write_settings(Writer& out, const SettingList& settings);
void write_source(Writer& out, const TableName& name);
void write_source(Writer& out, const TableFunction& function);
void write_source(Writer& out, const Subquery& subquery);

// print_create.cpp
void write_statement(Writer& out, const CreateTable& table, const std::string& cluster);
void write_statement(Writer& out, const CreateView& view, const std::string& cluster);
void write_statement(Writer& out, const CreateDatabase& database, const std::string& cluster);
void write_statement(Writer& out, const CreateDictionary& dictionary, const std::string& cluster);
void write_cluster(Writer& out, const std::string& cluster);

}  // namespace stoa::sql
