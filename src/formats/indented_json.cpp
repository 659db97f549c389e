#include "formats/field_writer.h"
#include "formats/json_scanner.h"

namespace stoa {
namespace {

bool is_indented(const Type& type) { return !is_scalar(type.physical()) || type.id() == TypeId::json; }

/// Inside JSON the types of values are not at hand, but the text shows enough of them.
void spread(const Type& type, std::string_view& rest, const Indent& indent, size_t depth, Buffer<char>& out) {
  const auto opens = [&](size_t at) { return rest[at] == '{' || rest[at] == '['; };
  const bool is_json = type.id() == TypeId::json;
  const bool flat_array =
      is_json ? rest[0] == '[' && !opens(1) : type.id() == TypeId::array && !is_indented(type.element());
  if (!is_indented(type) || !opens(0) || flat_array || rest[1] == ']' || (rest[1] == '}' && !is_json)) {
    return out.append(take_json_value(rest));
  }
  const auto new_line = [&](size_t steps) {
    out.push_back('\n');
    if (steps != 0) out.append(indent.margin);
    for (size_t i = 0; i < steps; ++i) out.append(indent.step);
  };
  const bool has_keys = rest[0] == '{';
  const bool is_empty = rest[1] == '}';
  if (is_empty) {
    out.append(take_prefix(rest, 1));
    out.push_back('\n');
  }
  for (size_t i = 0; !is_empty && (i == 0 || rest[0] == ','); ++i) {
    out.append(take_prefix(rest, 1));
    new_line(depth + 1);
    if (has_keys) {
      out.append(take_json_value(rest));
      out.append(take_prefix(rest, 1));
      out.push_back(' ');
    }
    const Type& child = is_json ? type : type.children()[type.id() == TypeId::tuple ? i : 0];
    spread(type.id() == TypeId::map ? child.children()[1] : child, rest, indent, depth + 1, out);
  }
  new_line(depth);
  out.append(take_prefix(rest, 1));
}

}  // namespace

void write_indented_json(const Type& type, const TextWriter& writer, size_t row, const Indent& indent,
                         Buffer<char>& out) {
  if (!is_indented(type)) return writer.write(row, out);
  Buffer<char> compact;
  writer.write(row, compact);
  std::string_view rest(compact.data(), compact.size());
  spread(type, rest, indent, indent.depth, out);
}

}  // namespace stoa
