#pragma once

#include <array>
#include <span>

#include "sql/syntax.h"
#include "stoa/sql/lexer.h"
#include "stoa/sql/parser.h"

namespace stoa::sql {

/// The state of one parse: the current token, what could have stood there, and the limits.
/// It only moves forward, and reads no token past the current one unless asked to peek.
/// A `phrase` is symbols or upper-case keywords with single spaces between, and must outlive the stream.
class TokenStream {
 public:
  TokenStream(std::string_view text, size_t from, const ParseOptions& options);

  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] const Token& token() const { return token_; }
  [[nodiscard]] size_t offset() const { return token_.offset; }
  [[nodiscard]] Token after(const Token& token) const { return next_token(text_, token); }
  [[nodiscard]] Token peek(size_t distance = 1) const;
  /// The text from `offset` to the end of the last token taken.
  [[nodiscard]] std::string_view text_since(size_t offset) const;

  Token take();
  [[nodiscard]] bool at(std::string_view phrase) const {
    return phrase.size() >= token_.text.size() && token_.is(phrase.substr(0, token_.text.size())) &&
           rest_matches(phrase);
  }
  /// Takes `phrase` if it is next. Unlike accept(), does not offer it in a syntax error.
  bool skip(std::string_view phrase);
  bool accept(std::string_view phrase);
  void expect(std::string_view phrase);

  template <typename T, size_t N>
  std::optional<T> accept_one_of(const std::array<Keyword<T>, N>& keywords) {
    for (const auto& keyword : keywords) {
      if (accept(keyword.text)) return keyword.value;
    }
    return std::nullopt;
  }

  /// A name is a word, a quoted name or an Identifier parameter.
  [[nodiscard]] bool at_name() const;
  std::string take_name(std::string_view what = "a name");
  std::string take_string();

  /// Throws error 456 if the parameter is not set.
  [[nodiscard]] const std::string& parameter_value(const std::string& name, size_t offset) const;
  [[nodiscard]] bool has_parameter(const std::string& name) const;

  /// Throws a syntax error at the current token, offering `wanted` and all that accept() tried there.
  [[noreturn]] void fail(std::string_view wanted = {}) const;
  [[noreturn]] void fail_at(size_t offset, std::string_view problem) const;
  [[noreturn]] void fail_unsupported(std::string_view what) const;

  /// One level of recursion in the parser, while it lives.
  class Nesting {
   public:
    explicit Nesting(TokenStream& stream);
    ~Nesting() { --stream_.depth_; }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;

   private:
    TokenStream& stream_;
  };

  // Nodes are made here so that the tree stays within its limits.
  ExprPtr make(Expr::Node&& node, size_t offset);
  ExprPtr make_call(std::string_view name, ExprList arguments, size_t offset);
  ExprPtr make_operator(std::string_view name, ExprList arguments, size_t offset);
  ExprPtr make_literal(Literal::Kind kind, std::string text, size_t offset);
  QueryPtr make_query(Query::Node&& node, size_t offset, uint32_t height_below);

  /// The height of the tallest node made since the last call, which is replaced by `height`.
  uint32_t exchange_tallest(uint32_t height) { return std::exchange(tallest_, height); }

  [[nodiscard]] size_t node_count() const { return node_count_; }
  /// Records that `count` nodes appear a second time. Nested repeats would make walks exponential.
  void repeat_nodes(size_t count);

  bool allows_unset_parameters = false;  ///< In the body of a view.
  bool has_unset_parameters = false;
  bool reads_input = false;  ///< The table function input() was seen.

 private:
  [[nodiscard]] bool rest_matches(std::string_view phrase) const;
  [[nodiscard]] std::string keyword_hint() const;
  void check_token() const;
  void record_node(uint32_t height, size_t offset);

  std::string_view text_;
  ParseOptions options_;
  Token previous_;
  Token token_;
  size_t start_;
  std::array<std::string_view, 48> expected_;
  size_t expected_count_ = 0;
  size_t depth_ = 0;
  uint32_t tallest_ = 0;
  size_t node_count_ = 0;
  size_t repeated_count_ = 0;
};

/// One or more of what `parse_item` reads, with commas between.
template <typename ParseItem>
auto parse_list(TokenStream& in, ParseItem parse_item) {
  std::vector<decltype(parse_item(in))> items;
  items.push_back(parse_item(in));
  while (in.accept(",")) items.push_back(parse_item(in));
  return items;
}

/// The same, possibly empty, in parentheses.
template <typename ParseItem>
auto parse_parenthesized_list(TokenStream& in, ParseItem parse_item) {
  in.expect("(");
  auto items = in.at(")") ? decltype(parse_list(in, parse_item))() : parse_list(in, parse_item);
  in.expect(")");
  return items;
}

}  // namespace stoa::sql
