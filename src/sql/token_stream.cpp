#include "sql/token_stream.h"

#include <fmt/format.h>

#include <algorithm>

#include "stoa/base/error.h"
#include "stoa/base/text.h"
#include "stoa/sql/secrets.h"

namespace stoa::sql {
namespace {

constexpr size_t max_repeated_nodes = 500'000;
constexpr size_t excerpt_bytes = 40;

size_t within_ceiling(size_t limit) { return limit == 0 ? depth_ceiling : std::min(limit, depth_ceiling); }
bool is_continuation_byte(char c) { return (static_cast<unsigned char>(c) & 0xC0) == 0x80; }

std::string_view excerpt(std::string_view text) {
  size_t length = std::min(text.substr(0, excerpt_bytes).find_first_of("\r\n"), std::min(text.size(), excerpt_bytes));
  while (length > 0 && length < text.size() && is_continuation_byte(text[length])) --length;
  return text.substr(0, length);
}

}  // namespace

std::string describe_position(std::string_view text, size_t offset) {
  const std::string_view before = text.substr(0, offset);
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  return fmt::format("line {}, column {}", std::ranges::count(before, '\n') + 1,
                     std::ranges::count_if(line, std::not_fn(is_continuation_byte)) + 1);
}

TokenStream::TokenStream(std::string_view text, size_t from, const ParseOptions& options)
    : text_(text), options_(options), previous_{.offset = from}, token_(after(previous_)), start_(from) {
  options_.max_parser_depth = within_ceiling(options.max_parser_depth);
  options_.max_ast_depth = within_ceiling(options.max_ast_depth);
  check_token();
}

Token TokenStream::peek(size_t distance) const {
  Token token = token_;
  for (; distance > 0; --distance) token = after(token);
  return token;
}

std::string_view TokenStream::text_since(size_t offset) const { return text_.substr(offset, previous_.end() - offset); }

Token TokenStream::take() {
  previous_ = std::exchange(token_, after(token_));
  expected_count_ = 0;
  check_token();
  return previous_;
}

void TokenStream::check_token() const {
  if (options_.max_query_size != 0 && token_.end() - start_ > options_.max_query_size) {
    throw Error(ErrorCode::syntax_error, "Max query size exceeded: the statement is longer than {} bytes.",
                options_.max_query_size)
        .with_hint("Raise the setting max_query_size.");
  }
  if (token_.kind == Token::Kind::unclosed) {
    fail_at(offset(), token_.text.starts_with("/*") ? "the comment is not closed" : "the quote is not closed");
  }
}

bool TokenStream::rest_matches(std::string_view phrase) const {
  for (Token token = token_;;) {
    phrase.remove_prefix(token.text.size());
    if (phrase.empty()) return true;
    if (phrase[0] != ' ') return false;
    phrase.remove_prefix(1);
    token = after(token);
    if (!token.is(phrase.substr(0, phrase.find(' ')))) return false;
  }
}

bool TokenStream::skip(std::string_view phrase) {
  if (!at(phrase)) return false;
  for (auto words = std::ranges::count(phrase, ' ') + 1; words > 0; --words) take();
  return true;
}

bool TokenStream::accept(std::string_view phrase) {
  if (at(phrase)) return skip(phrase);
  if (expected_count_ < expected_.size()) expected_[expected_count_++] = phrase;
  return false;
}

void TokenStream::expect(std::string_view phrase) {
  if (!accept(phrase)) fail();
}

bool TokenStream::at_name() const { return token_.is_name() || (at("{") && peek(3).text == "Identifier"); }

std::string TokenStream::take_name(std::string_view what) {
  if (!at_name()) fail(what);
  const size_t start = offset();
  std::string name;
  if (skip("{")) {
    if (!token_.is_name()) fail("the name of a parameter");
    const std::string parameter = token_value(take());
    expect(":");
    take();
    expect("}");
    name = parameter_value(parameter, start);
    if (name.empty()) throw Error(ErrorCode::bad_query_parameter, "The Identifier parameter `{}` is empty", parameter);
  } else {
    name = token_value(take());
    if (name.empty()) fail_at(start, "a name cannot be empty");
  }
  return name;
}

std::string TokenStream::take_string() {
  if (token_.kind != Token::Kind::string) fail("a string");
  return token_value(take());
}

bool TokenStream::has_parameter(const std::string& name) const {
  return options_.parameters != nullptr && options_.parameters->contains(name);
}

const std::string& TokenStream::parameter_value(const std::string& name, size_t offset) const {
  if (has_parameter(name)) return options_.parameters->at(name);
  throw Error(ErrorCode::unknown_query_parameter, "Substitution `{}` is not set ({}).", name,
              describe_position(text_, offset))
      .with_hint(fmt::format("Give it a value as param_{}.", name));
}

/// A misspelt keyword is either the current token or, having passed for an alias, the one before it.
std::string TokenStream::keyword_hint() const {
  std::vector<std::string> keywords;
  for (const std::string_view phrase : std::span(expected_).first(expected_count_)) {
    if (phrase.size() > 1) keywords.emplace_back(phrase.substr(0, phrase.find(' ')));
  }
  for (const Token& token : {token_, previous_}) {
    if (token.kind != Token::Kind::word || token.text.size() < 3 || is_reserved(token)) continue;
    const auto nearest = nearest_name(to_upper(token.text), keywords);
    if (nearest && !token.is(*nearest)) return fmt::format(". Maybe you meant {} instead of {}?", *nearest, token.text);
  }
  return {};
}

void TokenStream::fail(std::string_view wanted) const {
  std::vector<std::string> choices;
  if (!wanted.empty()) choices.emplace_back(wanted);
  for (const std::string_view phrase : std::span(expected_).first(expected_count_)) {
    std::string choice = phrase.size() == 1 ? quoted_text(phrase) : std::string(phrase);
    if (std::ranges::find(choices, choice) == choices.end()) choices.push_back(std::move(choice));
  }
  fail_at(offset(), fmt::format("expected {}{}{}", choices.size() > 1 ? "one of: " : "", fmt::join(choices, ", "),
                                keyword_hint()));
}

void TokenStream::fail_at(size_t offset, std::string_view problem) const {
  // The error may be logged, and what is near may be a password.
  constexpr size_t near_bytes = 1024;
  const std::string_view seen = text_.substr(start_, offset - std::min(offset, start_) + near_bytes);
  std::string found = offset < text_.size() ? "near " + quoted_text(excerpt(text_.substr(offset))) : "end of query";
  if (hide_secrets(seen) != seen) found = "not shown";
  throw Error(ErrorCode::syntax_error, "Syntax error at {} ({}): {}", describe_position(text_, offset), found, problem);
}

void TokenStream::fail_unsupported(std::string_view what) const {
  throw Error(ErrorCode::not_implemented, "{} is not supported ({})", what, describe_position(text_, offset()));
}

TokenStream::Nesting::Nesting(TokenStream& stream) : stream_(stream) {
  if (stream.depth_ >= stream.options_.max_parser_depth) {
    throw Error(ErrorCode::too_deep_recursion, "Maximum parse depth ({}) exceeded at {}.", stream.depth_,
                describe_position(stream.text_, stream.offset()))
        .with_hint(fmt::format("The setting max_parser_depth goes up to {}.", depth_ceiling));
  }
  ++stream.depth_;
}

void TokenStream::record_node(uint32_t height, size_t offset) {
  if (height > options_.max_ast_depth) {
    throw Error(ErrorCode::too_deep_ast, "The syntax tree is deeper than {} at {}.", options_.max_ast_depth,
                describe_position(text_, offset))
        .with_hint(fmt::format("The setting max_ast_depth goes up to {}.", depth_ceiling));
  }
  tallest_ = std::max(tallest_, height);
  ++node_count_;
}

void TokenStream::repeat_nodes(size_t count) {
  node_count_ += count;
  repeated_count_ += count;
  if (repeated_count_ > max_repeated_nodes) {
    throw Error(ErrorCode::too_big_ast, "Expanding BETWEEN at {} adds more than {} nodes to the syntax tree",
                describe_position(text_, offset()), max_repeated_nodes);
  }
}

ExprPtr TokenStream::make(Expr::Node&& node, size_t offset) {
  ExprPtr expr = make_expr(std::move(node), offset);
  record_node(expr->height, offset);
  return expr;
}

ExprPtr TokenStream::make_call(std::string_view name, ExprList arguments, size_t offset) {
  return make(Function{.name = std::string(name), .arguments = std::move(arguments)}, offset);
}

ExprPtr TokenStream::make_operator(std::string_view name, ExprList arguments, size_t offset) {
  return make(Function{.name = std::string(name), .arguments = std::move(arguments), .is_operator = true}, offset);
}

ExprPtr TokenStream::make_literal(Literal::Kind kind, std::string text, size_t offset) {
  return make(Literal{kind, std::move(text)}, offset);
}

QueryPtr TokenStream::make_query(Query::Node&& node, size_t offset, uint32_t height_below) {
  record_node(height_below + 1, offset);
  return std::make_shared<const Query>(std::move(node), offset, height_below + 1);
}

}  // namespace stoa::sql
