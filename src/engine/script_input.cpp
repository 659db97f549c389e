#include "engine/script_input.h"

#include "stoa/planner/input.h"

namespace stoa {
namespace {

/// The first semicolon outside quotes and comments, or the end.
size_t end_of_values(std::string_view text) {
  size_t at = 0;
  const auto skip_past = [&](std::string_view end) { at = std::min(text.find(end, at), text.size()) + end.size(); };
  while (at < text.size() && text[at] != ';') {
    const std::string_view here = text.substr(at++);
    if (here.starts_with("--")) {
      skip_past("\n");
    } else if (here.starts_with("/*")) {
      skip_past("*/");
    } else if (std::string_view("'\"`").contains(here.front())) {
      while (at < text.size() && text[at] != here.front()) at += text[at] == '\\' ? 2 : 1;
      ++at;
    }
  }
  return std::min(at, text.size());
}

}  // namespace

std::string_view data_in_script(std::string_view rest, const Format& format) {
  if (format.syntax == Syntax::values) return rest.substr(0, end_of_values(rest));
  if (rest.starts_with(';')) return {};
  for (size_t end = 0; (end = rest.find('\n', end)) != std::string_view::npos;) {
    if (const std::string_view next = rest.substr(++end); next.starts_with('\n') || next.starts_with("\r\n")) {
      return rest.substr(0, end);
    }
  }
  return rest;
}

ByteSource& ScriptInputReader::take() {
  if (input_.data == nullptr) throw Error(ErrorCode::bad_arguments, "There is no data to insert, and no input to read");
  if (source_) throw Error(ErrorCode::bad_arguments, "The input can be read only once");
  return source_.emplace(consumed_, input_.data);
}

ReadTable ScriptInputReader::table(const BindContext& context) {
  if (input_.format.empty() && input_.structure.empty()) {
    throw Error(ErrorCode::unknown_table, "Table `table` does not exist")
        .with_hint("To read standard input by that name, give --input-format or --structure.");
  }
  const InputOptions options = input_options(context);
  const Format format = Format::named(input_.format.empty() ? "TabSeparated" : input_.format);
  if (!schema_ && input_.structure.empty()) {
    schema_ = infer_schema(format, *input_.data, consumed_, options);
  } else if (!schema_) {
    schema_ = parse_structure(input_.structure);
  }
  const auto open = [this, format, options, schema = *schema_](QueryControl&) {
    return read_format(format, take(), schema, options);
  };
  return {.schema = *schema_, .read = {.name = "table", .open = open}};
}

}  // namespace stoa
