#include "formats/json_document.h"

#include "formats/json_scanner.h"

namespace stoa {
namespace {

void read_meta(std::string_view rest, JsonHeader& header) {
  Buffer<char> scratch;
  expect(rest, '[');
  for_each_item(rest, ']', [&] {
    expect(rest, '{');
    for_each_member(rest, scratch, [&](std::string_view key) {
      if (key != "name" && key != "type") return void(take_json_value(rest));
      std::vector<std::string>& list = key == "name" ? header.names : header.types;
      list.emplace_back(take_json_string(rest, scratch));
    });
  });
}

}  // namespace

size_t item_length(std::string_view text) {
  std::string_view rest = text;
  skip_separators(rest);
  const size_t length = json_value_length(rest);
  return length == 0 || length == rest.size() ? 0 : text.size() - rest.size() + length;
}

std::string_view take_item(InputBuffer& input) {
  std::string_view item = input.peek(item_length);
  input.drop(item.size());
  skip_separators(item);
  return item;
}

bool take_sign(InputBuffer& input, char c) {
  const std::string_view head = input.peek([](std::string_view text) {
    std::string_view rest = text;
    skip_separators(rest);
    return rest.empty() ? 0 : text.size() - rest.size() + 1;
  });
  if (head.ends_with(c)) input.drop(head.size());
  return head.ends_with(c);
}

JsonHeader JsonHeader::of_document(InputBuffer& input) {
  const auto need = [&](char c) {
    if (!take_sign(input, c)) throw unexpected_text(fmt::format("'{}' of a document with \"data\"", c), input.text());
  };
  JsonHeader header;
  need('{');
  for (std::string key; key = take_item(input), need(':'), key != R"("data")";) {
    const std::string_view value = take_item(input);
    if (key == R"("meta")") read_meta(value, header);
  }
  return header;
}

void skip_document_tail(std::string_view& rest) {
  Buffer<char> scratch;
  take(rest, ',');
  for_each_member(rest, scratch, [&](std::string_view /*key*/) { take_json_value(rest); });
}

void expect_end(std::string_view rest) {
  skip_separators(rest);
  if (!rest.empty()) throw unexpected_text("the end of the input", rest);
}

}  // namespace stoa
