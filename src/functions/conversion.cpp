#include "functions/conversion.h"

#include "columns/short_text.h"
#include "functions/kernel_function.h"
#include "functions/lift.h"
#include "functions/scalar/choose.h"
#include "functions/vector_tools.h"
#include "stoa/columns/packed.h"
#include "stoa/columns/selection.h"
#include "stoa/functions/aggregate_state.h"

namespace stoa {
namespace {

Kernel any_conversion(const Type& from, const Type& to, Misfit misfit, Call& call);

std::string_view without_padding(std::string_view text) { return text.substr(0, text.find_last_not_of('\0') + 1); }

Vector strip_padding(Arguments arguments, size_t rows) {
  Buffer<std::string_view> views(rows);
  std::ranges::transform(arguments[0].values<std::string_view>(), views.begin(), without_padding);
  return {std::move(views), arguments[0].bytes_owner()};
}

Kernel padding(const Type& to) {
  const auto run = [size = to.fixed_size()](Arguments arguments, size_t rows) {
    const std::span<const std::string_view> texts = arguments[0].values<std::string_view>();
    Buffer<char> bytes(rows * size, '\0');
    for (size_t row = 0; row < rows; ++row) {
      if (texts[row].size() > size) {
        throw Error(ErrorCode::too_large_string_size, "A string of {} bytes is too long for FixedString({})",
                    texts[row].size(), size);
      }
      put_text(&bytes[row * size], texts[row]);
    }
    return cut_into_strings(std::move(bytes), size);
  };
  return {.type = to, .run = run, .can_fail = true};
}

Kernel to_string_type(const Type& from, const Type& to, Call& call) {
  if (to.id() == TypeId::fixed_string) {
    return from.is_string() ? padding(to) : chained(text_writer(from, call), padding(to));
  }
  return from.is_string() ? Kernel{.type = to, .run = strip_padding} : text_writer(from, call);
}

/// The member of the tuple `from` that member `index` of `to` comes from: the one of its name, or else of its place.
size_t source_member(const Type& from, const Type& to, size_t index) {
  const std::span<const std::string> names = from.member_names();
  if (names.empty() || !std::ranges::is_permutation(names, to.member_names())) return index;
  return std::ranges::find(names, to.member_names()[index]) - names.begin();
}

/// From tuples of keys and values to arrays of pairs.
Vector zip_members(Arguments arguments, size_t /*rows*/) {
  const Vector keys = arguments[0].children()[0].flatten();
  const Vector values = arguments[0].children()[1].flatten();
  if (!std::ranges::equal(keys.offsets(), values.offsets())) {
    throw Error(ErrorCode::type_mismatch, "A map needs as many values as keys");
  }
  return Vector::array(Buffer<uint32_t>(keys.offsets()),
                       Vector::tuple({keys.elements(), values.elements()}, keys.elements().size()));
}

Kernel nested_conversion(const Type& from, const Type& to, Misfit misfit, Call& call) {
  const auto is_array = [](const Type& type) { return type.id() == TypeId::array; };
  if (to.id() == TypeId::map && from.id() == TypeId::tuple && from.children().size() == 2 &&
      std::ranges::all_of(from.children(), is_array)) {
    const Type pairs = Type::array(Type::tuple({from.children()[0].element(), from.children()[1].element()}));
    return chained({.run = zip_members, .can_fail = true}, nested_conversion(pairs, to, misfit, call));
  }
  if (from.physical() != to.physical() || from.children().size() != to.children().size()) {
    fail_conversion(is_scalar(to.physical()) ? ErrorCode::illegal_type_of_argument : ErrorCode::type_mismatch, from,
                    to);
  }
  std::vector<std::pair<size_t, std::shared_ptr<const BoundFunction>>> parts;
  bool can_fail = false;
  for (size_t i = 0; i < to.children().size(); ++i) {
    const size_t source = source_member(from, to, i);
    const Type& type = to.children()[i];
    Kernel kernel = any_conversion(from.children()[source], type, misfit, call);
    can_fail |= kernel.can_fail;
    parts.emplace_back(source, make_kernel_function(std::move(kernel), type, NullHandling::by_kernel));
  }
  const auto run = [parts](Arguments arguments, size_t rows) {
    const Vector& whole = arguments[0];
    std::vector<Vector> children;
    for (const auto& [source, function] : parts) {
      children.push_back(function->execute(whole.children().subspan(source, 1), whole.children()[source].size()));
    }
    if (whole.physical() == Physical::tuple) return Vector::tuple(std::move(children), rows);
    return Vector::array(Buffer<uint32_t>(whole.offsets()), children[0]);
  };
  return {.type = to, .run = run, .can_fail = can_fail};
}

/// Requires: `from` is bare. `to` may be Nullable.
Kernel value_conversion(const Type& from, const Type& to, Misfit misfit, Call& call) {
  const Type bare = to.bare();
  if (from == bare) return identity_kernel(bare);
  if (bare.id() == TypeId::nothing) fail_conversion(ErrorCode::cannot_convert_type, from, to);
  if (is_packed(from) || is_packed(to)) {
    if (std::optional<Kernel> kernel = packed_conversion(from, to, misfit, call)) return *std::move(kernel);
  }
  if (bare.id() == TypeId::aggregate_state) {
    const auto change = state_conversion(from, bare, call.context());
    return {.type = bare, .run = [change](Arguments states, size_t) { return change(states[0]); }, .can_fail = true};
  }
  if (from.id() == TypeId::aggregate_state && bare.id() == TypeId::string) return identity_kernel(bare);
  if (to.is_string()) return to_string_type(from, bare, call);
  if (from.is_string()) {
    const Kernel reader =
        text_reader(bare.with_nullable(to.nullable() && misfit == Misfit::wrap && !to.is_enum()), misfit, call);
    return from.id() == TypeId::string ? reader : chained({.run = strip_padding}, reader);
  }
  if (!is_scalar(from.physical()) || !is_scalar(to.physical())) return nested_conversion(from, bare, misfit, call);
  return number_conversion(from, bare, misfit, call);
}

/// For the elements of [], which there never are, and for NULL.
Kernel nothing_conversion(const Type& from, const Type& to, Misfit misfit) {
  const bool fails = from.nullable() && !to.nullable() && !is_tagged(to) && misfit != Misfit::fail;
  const auto run = [from, to, fails](Arguments, size_t rows) {
    if (fails) fail_conversion(ErrorCode::cannot_convert_type, from, to);
    return Vector::constant(to, Value::default_of(to), rows);
  };
  return {.type = to, .run = run, .can_fail = fails};
}

/// A kernel that handles NULLs itself.
Kernel any_conversion(const Type& from, const Type& to, Misfit misfit, Call& call) {
  if (from.id() == TypeId::nothing) return nothing_conversion(from, to, misfit);
  Kernel kernel = value_conversion(from.bare(), to, misfit, call);
  const bool drops_nulls = from.nullable() && !to.nullable() && !is_tagged(to);
  if (drops_nulls && !is_scalar(to.physical())) fail_conversion(ErrorCode::illegal_type_of_argument, from, to);
  const auto values =
      make_kernel_function(kernel, to.with_nullable(from.nullable() || to.nullable()), NullHandling::propagate);
  kernel.type = to;
  kernel.keeps_low_cardinality = false;
  if (!drops_nulls) {
    kernel.run = [values](Arguments arguments, size_t rows) { return values->execute(arguments, rows); };
    return kernel;
  }
  kernel.can_fail |= misfit != Misfit::fail;
  kernel.monotonicity = nullptr;
  kernel.takes_codes = false;
  kernel.run = [values, to, misfit](Arguments arguments, size_t rows) {
    const Vector marks = arguments[0].null_marks();
    if (misfit != Misfit::fail && Selection::where(marks).count() > 0) {
      throw Error(ErrorCode::cannot_insert_null_in_ordinary_column, "Cannot convert NULL value to non-Nullable type {}",
                  to.name());
    }
    return choose(marks, Vector::constant(to, Value::default_of(to), rows),
                  values->execute(arguments, rows).without_nulls());
  };
  return kernel;
}

}  // namespace

Kernel chained(const Kernel& first, const Kernel& second) {
  const auto run = [before = first.run, after = second.run](Arguments arguments, size_t rows) {
    const Vector between = before(arguments, rows).flatten();
    return after({&between, 1}, rows);
  };
  return {.type = second.type, .run = run, .can_fail = first.can_fail || second.can_fail};
}

void fail_conversion(ErrorCode code, const Type& from, const Type& to) {
  throw Error(code, "Cannot convert {} to {}", from.name(), to.name());
}

ExpressionPtr convert(const Call& call, ExpressionPtr expression, const Type& type, Misfit misfit) {
  if (expression->type == type) return expression;
  constexpr std::array names = {"CAST", "store", "accurateCast"};
  return call.sibling(names.at(static_cast<size_t>(misfit)), {std::move(expression)}, NullHandling::by_kernel)
      .bind([&](Call& own) -> Binding { return any_conversion(own.type(0), type, misfit, own); });
}

ExpressionPtr make_conversion(ExpressionPtr expression, const Type& type, Conversion conversion,
                              const BindContext& context) {
  const Call call({}, {}, NullHandling::by_kernel, context);
  return convert(call, std::move(expression), type, conversion == Conversion::cast ? Misfit::wrap : Misfit::fail);
}

}  // namespace stoa
