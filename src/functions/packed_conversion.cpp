// Conversions from and to Variant, Dynamic and JSON.

#include <algorithm>

#include "functions/conversion.h"
#include "functions/packed_calls.h"
#include "stoa/base/settings.h"
#include "stoa/columns/packed.h"

namespace stoa {
namespace {

Kernel tagging(const Type& from, const Type& to) {
  // What cannot be read back from its name must not get into a value.
  std::ignore = Type::parse(from.name());
  return {.type = to, .run = [from](Arguments arguments, size_t) { return to_tagged(from, arguments[0]); }};
}

bool widens_to(const Type& from, const Type& to) {
  try {
    return common_type(std::array{from, to}).bare() == to.bare();
  } catch (const Error&) {
    return false;
  }
}

Kernel to_variant(const Type& from, const Type& to, Misfit misfit, Call& call) {
  const std::span<const Type> alternatives = to.alternatives();
  auto found = std::ranges::find(alternatives, from, &Type::bare);
  if (found == alternatives.end() && (misfit == Misfit::fail || !is_scalar(from.physical()))) {
    found = std::ranges::find_if(alternatives, [&](const Type& type) { return widens_to(from, type); });
  }
  if (found == alternatives.end()) {
    throw Error(ErrorCode::cannot_convert_type, "Cannot convert {} to {}, which does not have that type", from.name(),
                to.name());
  }
  return chained(expression_kernel(convert(call, make_column(0, from), *found, misfit)), tagging(*found, to));
}

Kernel from_tagged(const Type& from, const Type& to, Misfit misfit, Call& call) {
  if (to.id() == TypeId::dynamic) return identity_kernel(to);
  if (to.id() == TypeId::variant && from.id() == TypeId::variant) {
    const auto is_kept = [&](const Type& type) { return std::ranges::count(to.alternatives(), type) > 0; };
    if (!std::ranges::all_of(from.alternatives(), is_kept)) fail_conversion(ErrorCode::cannot_convert_type, from, to);
    return identity_kernel(to);
  }
  Call own = call.sibling(call.name(), {make_column(0, from)}, NullHandling::by_kernel);
  std::ignore = call.session_zone();
  return by_each_type(own, 0, to, [to, misfit](std::vector<ExpressionPtr> arguments, const BindContext& context) {
    return convert(Call({}, {}, NullHandling::by_kernel, context), std::move(arguments[0]), to, misfit);
  });
}

bool is_like_object(const Type& type) {
  return type.id() == TypeId::json || type.id() == TypeId::map || !type.member_names().empty();
}

/// Objects change their type by way of their text, in which numbers stay numbers whatever the output settings are.
ExpressionPtr json_text(const Type& from, const Call& call) {
  const Settings defaults;
  const BindContext context{.settings = defaults, .zone = call.context().zone};
  return make_call("toJSONString", {make_column(0, from)}, context);
}

}  // namespace

std::optional<Kernel> packed_conversion(const Type& from, const Type& to, Misfit misfit, Call& call) {
  if (is_tagged(from)) return from_tagged(from, to, misfit, call);
  const bool is_text = from.id() == TypeId::string;
  if (to.id() == TypeId::dynamic) {
    if (is_text && call.settings().cast_string_to_dynamic_use_inference) return text_reader(to, misfit, call);
    return tagging(call.argument(0)->type.bare() == from ? tag_type(call.argument(0)->type) : from, to);
  }
  if (to.id() == TypeId::variant) return is_text ? text_reader(to, misfit, call) : to_variant(from, to, misfit, call);
  if (is_text) return text_reader(to.bare(), misfit, call);
  if (from.is_string() || to.is_string()) return std::nullopt;
  if (!is_like_object(from) || !is_like_object(to)) {
    fail_conversion(to.id() == TypeId::json ? ErrorCode::type_mismatch : ErrorCode::illegal_type_of_argument, from, to);
  }
  std::ignore = call.session_zone();
  const ExpressionPtr text = json_text(from, call);
  if (to.id() == TypeId::json) return chained(expression_kernel(text), text_reader(to.bare(), misfit, call));
  return expression_kernel(call.call("JSONExtract", {text, make_constant(to.name(), TypeId::string)}));
}

}  // namespace stoa
