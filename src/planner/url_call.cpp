#include "stoa/planner/url_call.h"

#include <array>

namespace stoa {

UrlCall UrlCall::of(const sql::TableFunction& function, const TextReader& text_of) {
  UrlCall call;
  const std::array texts = {&call.address, &call.format, &call.structure, &call.compression};
  size_t count = 0;
  for (const sql::ExprPtr& argument : function.arguments) {
    const sql::Function* headers = argument->as_call("headers");
    if (headers == nullptr) {
      if (count++ < texts.size()) *texts[count - 1] = text_of(argument);
      continue;
    }
    for (const sql::ExprPtr& header : headers->arguments) {
      const sql::Function* pair = header->as_call("equals");
      if (pair == nullptr || pair->arguments.size() != 2) {
        throw Error(ErrorCode::bad_arguments, "Headers are given as in headers('Accept' = 'text/csv')");
      }
      call.headers.push_back({text_of(pair->arguments[0]), text_of(pair->arguments[1])});
    }
  }
  if (count == 0 || count > texts.size()) {
    throw Error(ErrorCode::number_of_arguments_doesnt_match,
                "Table function url takes 1 to 4 arguments and headers, not {}", count);
  }
  return call;
}

}  // namespace stoa
