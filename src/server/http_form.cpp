#include "server/http_form.h"

#include "server/multipart.h"
#include "stoa/base/text.h"
#include "stoa/planner/input.h"

namespace stoa {
namespace {

constexpr size_t max_parts = 10'000;
constexpr size_t max_field_bytes = size_t{64} << 20;  // In all.

/// What describes a table looks like a setting until the table is known.
std::optional<std::string> take_setting(std::vector<SettingChange>& settings, const std::string& name) {
  const auto found = std::ranges::find(settings, name, &SettingChange::name);
  if (found == settings.end()) return std::nullopt;
  std::string value = std::move(found->value);
  settings.erase(found);
  return value;
}

Schema take_schema(std::vector<SettingChange>& settings, const std::string& table) {
  const std::optional<std::string> structure = take_setting(settings, table + "_structure");
  const std::optional<std::string> types = take_setting(settings, table + "_types");
  if (structure) return parse_structure(*structure);
  if (!types) throw Error(ErrorCode::bad_arguments, "It needs the parameter {0}_structure or {0}_types", table);
  const Type tuple = parse_structure(fmt::format("columns Tuple({})", *types)).front().type;
  Schema schema;
  for (const Type& type : tuple.children()) schema.push_back({fmt::format("_{}", schema.size() + 1), type});
  return schema;
}

}  // namespace

ExternalTables read_form(std::string_view content_type, ByteSource& body, HttpOptions& options) {
  MultipartReader reader(content_type, body);
  ExternalTables tables;
  size_t field_room = max_field_bytes;
  for (size_t count = 1; std::optional<MultipartReader::Part> part = reader.next(); ++count) {
    if (count > max_parts) throw Error(ErrorCode::bad_arguments, "A form can have at most {} parts", max_parts);
    if (part->is_file) {
      if (tables.all().contains(part->name)) {
        throw Error(ErrorCode::bad_arguments, "The form has two files named {}", stoa::quoted_text(part->name));
      }
      std::optional<Buffer<char>> rows = reader.read_content(tables.room());
      if (!rows) throw ExternalTables::too_large();
      tables.add_rows(part->name, std::move(*rows));
      continue;
    }
    if (part->name == "user" || part->name == "password") {
      throw Error(ErrorCode::bad_arguments, "Credentials go in the URL or the headers, not in a form");
    }
    const std::optional<Buffer<char>> value = reader.read_content(field_room - std::min(field_room, part->name.size()));
    if (!value) {
      throw Error(ErrorCode::too_many_bytes, "The fields of a form can have {} in all", readable_size(max_field_bytes));
    }
    field_room -= std::min(field_room, part->name.size() + value->size());
    const std::string text(value->begin(), value->end());
    read_parameter(options, part->name, part->name == "query" ? options.query + text : text);
  }
  for (auto& [name, table] : tables.all()) {
    try {
      table.schema = take_schema(options.request.settings, name);
      table.format = Format::named(take_setting(options.request.settings, name + "_format").value_or("TSV")).name;
    } catch (const Error& error) {
      throw error.at(fmt::format("External table {}", quoted_name(name)));
    }
  }
  return tables;
}

}  // namespace stoa
