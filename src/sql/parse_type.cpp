// Type names are only delimited and spaced here: the layer that has types gives them meaning.

#include "sql/grammar.h"
#include "stoa/base/text.h"

namespace stoa::sql {
namespace {

using Kind = Token::Kind;

/// The later words of names such as DOUBLE PRECISION and NATIONAL CHAR VARYING.
void append_more_words(TokenStream& in, const Token& first, std::string& type) {
  const auto append_while = [&](std::initializer_list<std::string_view> words) {
    while (in.token().is_any(words)) type = to_upper(type) + ' ' + to_upper(in.take().text);
  };
  if (first.is("DOUBLE")) {
    append_while({"PRECISION"});
  } else if (first.is_any({"NATIONAL", "CHAR", "CHARACTER", "NCHAR", "BINARY"})) {
    append_while({"CHAR", "CHARACTER", "VARYING", "LARGE", "OBJECT"});
  } else if (first.is_any({"TINYINT", "SMALLINT", "MEDIUMINT", "INT", "INTEGER", "BIGINT", "INT1"})) {
    // MySQL's display width means nothing.
    if (in.at("(") && in.peek().kind == Kind::number && in.peek(2).is(")")) {
      in.take();
      in.take();
      in.take();
    }
    append_while({"SIGNED", "UNSIGNED"});
  }
}

void append_token(TokenStream& in, std::string& type) {
  const Token& token = in.token();
  if (token.kind == Kind::symbol || token.kind == Kind::end) {
    if (!token.is_any({",", "=", "-", "+", ".", "[", "]"})) in.fail("the rest of a type");
    const Token symbol = in.take();
    if (symbol.is(",")) {
      if (!in.at(")")) type += ", ";
    } else {
      type += symbol.is("=") ? " = " : symbol.text;
    }
    return;
  }
  if (std::string_view("( -+.[").find(type.back()) == std::string_view::npos) type += ' ';
  if (token.kind == Kind::string) {
    type += quoted_text(in.take_string());
  } else if (token.kind == Kind::quoted_name) {
    type += quoted_name(in.take_name());
  } else {
    type += in.take().text;
  }
}

void append_arguments(TokenStream& in, std::string& type) {
  const TokenStream::Nesting nesting(in);
  type += in.take().text;
  while (!in.accept(")")) {
    if (in.at("(")) {
      append_arguments(in, type);
    } else {
      append_token(in, type);
    }
  }
  type += ')';
}

}  // namespace

std::string parse_type(TokenStream& in) {
  const Token first = in.token();
  std::string type = in.take_name("a type");
  if (quoted_name(type) != type && !first.is("NULL")) in.fail_at(first.offset, "expected a type");
  append_more_words(in, first, type);
  if (in.at("(")) append_arguments(in, type);
  return type;
}

}  // namespace stoa::sql
