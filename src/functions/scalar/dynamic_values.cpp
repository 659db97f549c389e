// The types inside Variant and Dynamic, and the values of one of them.

#include <algorithm>

#include "functions/families.h"
#include "functions/family.h"
#include "functions/lift.h"
#include "stoa/base/text.h"
#include "stoa/columns/packed.h"
#include "stoa/functions/subcolumn.h"

namespace stoa {
namespace {

Vector type_names(Arguments arguments, size_t rows) {
  Buffer<std::string_view> names(rows);
  std::ranges::transform(arguments[0].values<std::string_view>(), names.begin(), [](std::string_view value) {
    return is_tagged_null(value) ? std::string_view("None") : Tagged(value).type;
  });
  return {std::move(names), arguments[0].bytes_owner()};
}

Binding bind_dynamic_type(Call& call) {
  call.expect_count(1);
  call.expect(0, call.type(0).id() == TypeId::dynamic, "a Dynamic");
  return Kernel{.type = Type(TypeId::string).with_low_cardinality(), .run = type_names};
}

Binding bind_variant_type(Call& call) {
  call.expect_count(1);
  const Type variant = call.type(0);
  call.expect(0, variant.id() == TypeId::variant, "a Variant");
  std::vector<EnumEntry> entries = {{.label = "None", .value = -1}};
  for (const Type& type : variant.alternatives()) {
    entries.push_back({.label = type.name(), .value = static_cast<int8_t>(entries.size() - 1)});
  }
  const ExpressionPtr names = call.call("dynamicType", {call.cast(call.argument(0), TypeId::dynamic)});
  return call.cast(names, Type::enumeration(TypeId::enum8, std::move(entries)));
}

Binder element_function(TypeId id) {
  return [id](Call& call) -> Binding {
    call.expect_count(2, id == TypeId::variant ? 3 : 2);
    const Type whole = call.type(0);
    if (whole.id() == TypeId::array) {
      const std::string step = ":" + stoa::quoted_text(call.constant_string(1), '`');
      if (ExpressionPtr elements = make_subcolumn(call.argument(0), {&step, 1}, call.context())) return elements;
    }
    call.expect(0, whole.id() == id, id == TypeId::variant ? "a Variant" : "a Dynamic");
    const Type type = Type::parse(call.constant_string(1));
    if (id == TypeId::variant && std::ranges::count(whole.alternatives(), type) == 0) {
      if (call.size() == 3) return call.argument(2);
      throw Error(ErrorCode::illegal_type_of_argument, "{} does not have the type {}", whole.name(), type.name());
    }
    if (is_tagged(type) || type.nullable()) {
      throw Error(ErrorCode::illegal_type_of_argument, "No value inside a Dynamic has the type {}", type.name());
    }
    return Kernel{.type = optional_type(type),
                  .run = [type](Arguments arguments, size_t) { return tagged_element(arguments[0], type); },
                  .input_count = 1};
  };
}

}  // namespace

void register_dynamic_values(FunctionRegistry& registry) {
  const Family family(registry, NullHandling::by_kernel);
  family.add("dynamicType", bind_dynamic_type, "The name of the type of the value in a Dynamic, or `None` for NULL.",
             "toInt8(1)::Dynamic", "Int8");
  family.add("dynamicElement", element_function(TypeId::dynamic),
             "`dynamicElement(d, 'T')`: the value in a Dynamic if it has the type T, else NULL or T's empty value.",
             "toInt8(1)::Dynamic, 'String'", "\\N");
  family.add("variantType", bind_variant_type, "The type of the value in a Variant as an Enum, or `None` for NULL.",
             "'1'::Variant(Int8, String)", "Int8");
  family.add("variantElement", element_function(TypeId::variant),
             "`variantElement(v, 'T'[, other])`: as dynamicElement. It is `other` if the Variant does not have T.",
             "'1'::Variant(Int8, String), 'Int8'", "1");
}

}  // namespace stoa
