#include "stoa/functions/subcolumn.h"

#include <algorithm>

namespace stoa {
namespace {

/// The function that reads `member` of a value of `type`, as in `tags.size0`; empty if there is none.
std::string_view member_function(const Type& type, std::string_view member) {
  if (type.id() == TypeId::tuple && std::ranges::count(type.member_names(), member) > 0) return "tupleElement";
  if (type.physical() == Physical::array && member == "size0") return "length";
  if (type.id() == TypeId::map && (member == "keys" || member == "values")) {
    return member == "keys" ? "mapKeys" : "mapValues";
  }
  return type.nullable() && member == "null" ? "isNull" : "";
}

}  // namespace

ExpressionPtr make_subcolumn(ExpressionPtr value, std::span<const std::string> path, const BindContext& context) {
  for (const std::string& member : path) {
    const std::string_view function = member_function(value->type, member);
    if (function.empty()) return nullptr;
    std::vector<ExpressionPtr> arguments = {value};
    if (function == "tupleElement") arguments.push_back(make_constant(member, TypeId::string));
    value = make_call(function, std::move(arguments), context);
  }
  return value;
}

}  // namespace stoa
