#pragma once

#include "stoa/network/http_transfer.h"
#include "stoa/planner/input.h"

namespace stoa {

/// Evaluates one argument, which is a string or a bare word.
using TextReader = std::function<std::string(const sql::ExprPtr&)>;

/// The arguments of `url(address[, format, structure, compression][, headers(name = value, ...)])`.
struct UrlCall {
  std::string address;
  std::string format = "auto";
  std::string structure = "auto";
  std::string compression = "auto";
  std::vector<HttpHeader> headers;

  [[nodiscard]] static UrlCall of(const sql::TableFunction& function, const TextReader& text_of);
};

}  // namespace stoa
