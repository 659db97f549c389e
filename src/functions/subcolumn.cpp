#include "stoa/functions/subcolumn.h"

#include <fmt/format.h>

#include <algorithm>

#include "functions/packed_calls.h"
#include "functions/scalar/choose.h"
#include "stoa/columns/packed_object.h"
#include "stoa/columns/value_text.h"

namespace stoa {
namespace {

using PathSteps = std::span<const std::string>;

constexpr std::string_view path_function = "jsonPath";
constexpr size_t max_steps = 200;

/// As :`Int64`, ^`a` or @`a`.
bool is_marked(std::string_view step) {
  return step.size() >= 3 && std::string_view(":^@").contains(step[0]) && step[1] == '`' && step.back() == '`';
}

std::string without_mark(std::string_view step) {
  Buffer<char> text;
  std::ignore = unescape(step.substr(2, step.size() - 3), '`', text);
  return {text.begin(), text.end()};
}

/// Cuts names at their dots, but not inside a mark or the brackets of a type.
std::vector<std::string> split_steps(PathSteps names) {
  std::vector<std::string> steps;
  for (std::string_view rest : names) {
    for (size_t at = 0, depth = 0;; ++at) {
      if (at == rest.size() || (rest[at] == '.' && depth == 0)) {
        steps.emplace_back(rest.substr(0, at));
        if (at == rest.size()) break;
        rest.remove_prefix(std::exchange(at, SIZE_MAX) + 1);
      } else if (rest[at] == '`') {
        at += std::max<size_t>(quoted_length(rest.substr(at)), 1) - 1;
      } else if (rest[at] == '(' || (rest[at] == ')' && depth > 0)) {
        rest[at] == '(' ? ++depth : --depth;
      }
    }
  }
  if (steps.size() > max_steps) throw Error(ErrorCode::too_deep_ast, "A name has more than {} parts", max_steps);
  return steps;
}

std::string joined(PathSteps steps) { return fmt::format("{}", fmt::join(steps, ".")); }

ExpressionPtr text_constant(std::string text) { return make_constant(std::move(text), TypeId::string); }

/// Inside an object, `JSON` is short for the type that the objects in its arrays have.
Type with_nested_json(const Type& type, const JsonShape& parent) {
  if (type.id() == TypeId::array) return Type::array(with_nested_json(type.element(), parent));
  return type.bare() == TypeId::json ? Type::json(parent.nested()).with_nullable(type.nullable()) : type;
}

class SubcolumnBinder {
 public:
  explicit SubcolumnBinder(const BindContext& context) : context_(context) {}

  /// `arrays` counts the arrays that `value` is an element of.
  [[nodiscard]] ExpressionPtr find(const ExpressionPtr& value, PathSteps steps, size_t arrays) const {
    if (steps.empty()) return value;
    const Type& type = value->type;
    if (steps.size() == 1 && steps[0] == "null" && type.nullable()) return call("isNull", {value});
    if (steps.size() == 1 && steps[0] == "size" && type.id() == TypeId::string) return call("length", {value});
    if (type.id() == TypeId::tuple) return in_tuple(value, steps, arrays);
    if (type.id() == TypeId::json) return in_object(value, steps, arrays);
    if (is_tagged(type)) return in_tagged(value, steps, arrays);
    if (type.physical() != Physical::array) return nullptr;
    if (steps.size() == 1 && steps[0] == fmt::format("size{}", arrays)) return call("length", {value});
    if (type.id() == TypeId::array) return in_elements(value, steps, arrays);
    if (steps[0] != "keys" && steps[0] != "values") return nullptr;
    return find(call(steps[0] == "keys" ? "mapKeys" : "mapValues", {value}), steps.subspan(1), arrays);
  }

 private:
  [[nodiscard]] ExpressionPtr call(std::string_view name, std::vector<ExpressionPtr> arguments) const {
    return make_call(name, std::move(arguments), context_);
  }

  /// `selector` is an argument only to tell one such call from another.
  [[nodiscard]] ExpressionPtr part(std::string_view name, const ExpressionPtr& value, std::string selector,
                                   Kernel kernel) const {
    kernel.input_count = 1;
    return Call(name, {value, text_constant(std::move(selector))}, NullHandling::by_kernel, context_)
        .bind([&](Call&) -> Binding { return std::move(kernel); });
  }

  [[nodiscard]] ExpressionPtr in_tuple(const ExpressionPtr& tuple, PathSteps steps, size_t arrays) const {
    for (size_t count = steps.size(); count > 0; --count) {
      std::string name = joined(steps.first(count));
      if (std::ranges::count(tuple->type.member_names(), name) == 0) continue;
      const ExpressionPtr member = call("tupleElement", {tuple, text_constant(std::move(name))});
      if (ExpressionPtr found = find(member, steps.subspan(count), arrays)) return found;
    }
    return nullptr;
  }

  [[nodiscard]] ExpressionPtr in_elements(const ExpressionPtr& array, PathSteps steps, size_t arrays) const {
    const ExpressionPtr inner = find(make_column(0, array->type.element()), steps, arrays + 1);
    if (!inner) return nullptr;
    const auto run = [each = expression_kernel(inner).run](Arguments arguments, size_t) {
      const Vector& elements = arguments[0].elements();
      return Vector::array(Buffer<uint32_t>(arguments[0].offsets()), each({&elements, 1}, elements.size()));
    };
    return part("getSubcolumn", array, joined(steps),
                {.type = Type::array(inner->type), .run = run, .can_fail = inner->can_fail});
  }

  [[nodiscard]] ExpressionPtr in_tagged(const ExpressionPtr& value, PathSteps steps, size_t arrays) const {
    Type type;
    try {
      type = Type::parse(is_marked(steps[0]) && steps[0][0] == ':' ? without_mark(steps[0]) : steps[0]);
    } catch (const Error&) {
      return nullptr;
    }
    if (value->type.id() == TypeId::variant && std::ranges::count(value->type.alternatives(), type) == 0)
      return nullptr;
    return alternative(value, type, steps.subspan(1), arrays);
  }

  [[nodiscard]] ExpressionPtr alternative(const ExpressionPtr& value, const Type& type, PathSteps steps,
                                          size_t arrays) const {
    const bool is_variant = value->type.id() == TypeId::variant;
    if (steps.size() == 1 && steps[0] == "null" && !is_scalar(type.physical())) {
      const ExpressionPtr name = call("toString", {call(is_variant ? "variantType" : "dynamicType", {value})});
      return call("notEquals", {name, text_constant(type.name())});
    }
    return find(call(is_variant ? "variantElement" : "dynamicElement", {value, text_constant(type.name())}), steps,
                arrays);
  }

  /// A kernel of `type`, or of Nullable(type) if `object` is, from what `read` makes of the objects.
  static Kernel object_kernel(const Type& object, const Type& type, std::function<Vector(const Vector&)> read) {
    const Type result = object.nullable() ? optional_type(type) : type;
    const auto run = [read = std::move(read), result](Arguments arguments, size_t rows) {
      const Vector& objects = arguments[0];
      const Vector values = read(objects);
      if (objects.nulls() == nullptr) return values;
      return choose(objects.null_marks(), Vector::constant(result, {}, rows), values);
    };
    return {.type = result, .run = run};
  }

  [[nodiscard]] ExpressionPtr at_path(const ExpressionPtr& object, const std::string& path) const {
    const JsonShape& shape = object->type.json_shape();
    if (const Field* typed = shape.find_typed(path)) {
      const auto read = [field = *typed](const Vector& objects) { return typed_path(objects, field); };
      return part(path_function, object, path, object_kernel(object->type, typed->type, read));
    }
    const auto read = [path](const Vector& objects) { return dynamic_path(objects, path); };
    return part(path_function, object, path, object_kernel(object->type, Type::dynamic(shape.max_dynamic_types), read));
  }

  [[nodiscard]] ExpressionPtr below_path(const ExpressionPtr& object, const std::string& path) const {
    const auto read = [path](const Vector& objects) { return sub_objects(objects, path); };
    const Type type = sub_object_type(object->type.json_shape(), path);
    return part("jsonSubObject", object, path, object_kernel(object->type, type, read));
  }

  /// The value at `path` or else the object below it, as Dynamic.
  [[nodiscard]] ExpressionPtr at_or_below_path(const ExpressionPtr& object, const std::string& path) const {
    if (object->type.json_shape().find_typed(path) != nullptr) return at_path(object, path);
    const ExpressionPtr below = below_path(object, path);
    const ExpressionPtr value = at_path(object, path);
    return call("if", {call("and", {call("isNull", {value}), call("notEmpty", {below})}), below, value});
  }

  [[nodiscard]] ExpressionPtr in_object(const ExpressionPtr& object, PathSteps steps, size_t arrays) const {
    const JsonShape& shape = object->type.json_shape();
    const auto length = static_cast<size_t>(std::find_if(steps.begin() + 1, steps.end(), is_marked) - steps.begin());
    std::vector<std::string> keys(steps.begin(), steps.begin() + static_cast<ptrdiff_t>(length));
    const char mark = is_marked(keys[0]) ? keys[0][0] : '\0';
    if (mark == ':') return nullptr;
    if (mark != 0) keys[0] = without_mark(keys[0]);
    const std::string path = joined(keys);
    if (mark == '^') return length == steps.size() ? below_path(object, path) : nullptr;
    for (size_t count = length; mark == 0 && count > 0; --count) {
      const std::string prefix = joined(steps.first(count));
      if (shape.find_typed(prefix) == nullptr) continue;
      if (ExpressionPtr found = find(at_path(object, prefix), steps.subspan(count), arrays)) return found;
    }
    ExpressionPtr value = mark == '@' ? at_or_below_path(object, path) : at_path(object, path);
    if (length == steps.size()) return value;
    if (steps[length][0] != ':') return nullptr;
    const Type wanted = Type::parse(without_mark(steps[length]));
    if (value->type.bare() == wanted.bare()) return find(value, steps.subspan(length + 1), arrays);
    if (!is_tagged(value->type)) value = make_conversion(value, TypeId::dynamic, Conversion::cast, context_);
    return alternative(value, with_nested_json(wanted, shape), steps.subspan(length + 1), arrays);
  }

  const BindContext& context_;
};

/// The position of the member that a call of tupleElement names.
std::optional<size_t> member_position(const Expression& call) {
  const Expression& selector = *call.arguments[1];
  if (!selector.type.is_string()) {
    const auto position = selector.value.as<int64_t>();
    return position > 0 ? std::optional(static_cast<size_t>(position) - 1) : std::nullopt;
  }
  const PathSteps names = call.arguments[0]->type.member_names();
  const auto found = std::ranges::find(names, selector.value.text());
  return found != names.end() ? std::optional(static_cast<size_t>(found - names.begin())) : std::nullopt;
}

}  // namespace

ExpressionPtr make_subcolumn(ExpressionPtr value, std::span<const std::string> path, const BindContext& context) {
  return path.empty() ? std::move(value) : SubcolumnBinder(context).find(value, split_steps(path), 0);
}

std::optional<PartOfColumn> find_column_part(const Expression& expression) {
  if (expression.kind != Expression::Kind::call || expression.arguments.empty()) return std::nullopt;
  const Expression& whole = *expression.arguments[0];
  if (expression.name == "length" && whole.kind == Expression::Kind::column &&
      (whole.type.id() == TypeId::string || whole.type.physical() == Physical::array)) {
    return PartOfColumn{.column = whole.column, .part = {.type = expression.type, .lengths = true}};
  }
  if (expression.arguments.size() < 2) return std::nullopt;
  const bool is_member = expression.name == "tupleElement" && whole.type.id() == TypeId::tuple;
  const bool is_path = expression.name == path_function && !whole.type.nullable();
  // Strings are better left as Dynamic, in which form they keep their dictionary.
  const bool is_numbers = expression.name == "dynamicElement" && is_number(expression.type.physical()) &&
                          !expression.type.low_cardinality() && whole.name == path_function;
  if (!is_member && !is_path && !is_numbers) return std::nullopt;
  std::optional<PartOfColumn> found =
      whole.kind == Expression::Kind::column ? PartOfColumn{.column = whole.column} : find_column_part(whole);
  if (!found || found->part.path.has_value() != is_numbers) return std::nullopt;
  if (is_numbers && whole.arguments[0]->type.json_shape().find_typed(*found->part.path) != nullptr) return std::nullopt;
  if (is_path) found->part.path = expression.arguments[1]->value.text();
  if (is_member) {
    const std::optional<size_t> position = member_position(expression);
    if (!position) return std::nullopt;
    found->part.members.push_back(*position);
  }
  found->part.type = expression.type;
  return found;
}

}  // namespace stoa
