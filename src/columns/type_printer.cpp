#include <fmt/format.h>

#include <optional>

#include "columns/type_names.h"
#include "stoa/base/text.h"
#include "stoa/base/time_zone.h"
#include "stoa/columns/json_shape.h"
#include "stoa/columns/type.h"

namespace stoa {
namespace {

/// How many named tuples stand around a type that is printed on several lines; nothing for one line.
using Depth = std::optional<size_t>;

std::string print(const Type& type, Depth depth);

std::string named_tuple(const Type& type, Depth depth) {
  const Depth inner = depth ? Depth(*depth + 1) : depth;
  const std::string line = inner ? "\n" + std::string(*inner * 4, ' ') : "";
  std::vector<std::string> members;
  members.reserve(type.children().size());
  for (size_t i = 0; i < type.children().size(); ++i) {
    members.push_back(
        fmt::format("{}{} {}", line, quoted_name(type.member_names()[i]), print(type.children()[i], inner)));
  }
  return fmt::format("Tuple({})", fmt::join(members, inner ? "," : ", "));
}

std::vector<std::string> json_parameters(const JsonShape& shape) {
  const auto path_name = [](const std::string& path) {
    return equals_ignoring_case(path, "skip") ? stoa::quoted_text(path, '`') : quoted_name(path);
  };
  std::vector<std::string> parameters;
  if (shape.max_dynamic_types != default_dynamic_types) {
    parameters.push_back(fmt::format("max_dynamic_types={}", shape.max_dynamic_types));
  }
  if (shape.max_dynamic_paths != default_dynamic_paths) {
    parameters.push_back(fmt::format("max_dynamic_paths={}", shape.max_dynamic_paths));
  }
  for (const Field& path : shape.typed_paths) parameters.push_back(path_name(path.name) + " " + path.type.name());
  for (const std::string& path : shape.skipped_paths) parameters.push_back("SKIP " + path_name(path));
  for (const std::string& pattern : shape.skipped_patterns)
    parameters.push_back("SKIP REGEXP " + stoa::quoted_text(pattern));
  return parameters;
}

std::string print_bare(const Type& type, Depth depth) {
  if (!type.member_names().empty()) return named_tuple(type, depth);
  const TypeId id = type.id();
  std::string family(type_families.at(static_cast<size_t>(id)).name);
  std::vector<std::string> arguments = json_parameters(type.json_shape());
  if (id == TypeId::dynamic && type.max_dynamic_types() != default_dynamic_types) {
    arguments.push_back(fmt::format("max_types={}", type.max_dynamic_types()));
  }
  for (const Type& alternative : type.alternatives()) arguments.push_back(alternative.name());
  if (id == TypeId::interval) family += interval_unit_name(type.interval_unit());
  if (id == TypeId::decimal) arguments.push_back(std::to_string(type.precision()));
  if (id == TypeId::decimal || id == TypeId::datetime64) arguments.push_back(std::to_string(type.scale()));
  if (id == TypeId::fixed_string) arguments.push_back(std::to_string(type.fixed_size()));
  if (id == TypeId::aggregate_state) arguments.emplace_back(type.aggregate());
  if (type.zone() != nullptr) arguments.push_back(stoa::quoted_text(type.zone()->name()));
  for (const Type& argument : type.aggregate_arguments()) arguments.push_back(argument.name());
  for (const EnumEntry& entry : type.enum_entries()) {
    arguments.push_back(fmt::format("{} = {}", stoa::quoted_text(entry.label), entry.value));
  }
  for (const Type& member : id == TypeId::map ? type.element().children() : type.children()) {
    arguments.push_back(print(member, depth));
  }
  return arguments.empty() && id != TypeId::tuple ? family : fmt::format("{}({})", family, fmt::join(arguments, ", "));
}

std::string print(const Type& type, Depth depth) {
  const bool simple_aggregate = type.id() != TypeId::aggregate_state && !type.aggregate().empty();
  std::string name = print_bare(type, simple_aggregate ? Depth() : depth);
  if (type.nullable()) name = "Nullable(" + name + ")";
  if (type.low_cardinality()) name = "LowCardinality(" + name + ")";
  return simple_aggregate ? fmt::format("SimpleAggregateFunction({}, {})", type.aggregate(), name) : name;
}

}  // namespace

std::string Type::name() const { return print(*this, {}); }

std::string Type::pretty_name() const { return print(*this, 0); }

}  // namespace stoa
