#include "stoa/functions/membership.h"

#include <cmath>
#include <numeric>

#include "functions/lift.h"
#include "functions/scalar/choose.h"
#include "functions/scalar/composition.h"
#include "functions/scalar/placement.h"
#include "functions/set_lookup.h"
#include "functions/vector_tools.h"
#include "stoa/base/settings.h"
#include "stoa/columns/hash.h"
#include "stoa/columns/selection.h"
#include "stoa/functions/evaluator.h"
#include "stoa/functions/registry.h"

namespace stoa {
namespace {

/// Turns the constants of a set into values of the tested type.
class MemberReader {
 public:
  /// NULL is a value like any other from `null_depth` levels inside a member on.
  MemberReader(Call& call, size_t null_depth) : call_(call), null_depth_(null_depth) {}

  /// The members of a constant of type `set`. Those that no value of `type` equals are left out.
  Vector read_set(const Value& value, const Type& set, const Type& type) {
    std::vector<Value> members;
    const auto add = [&](const Value& member, const Type& from) {
      if (std::optional<Value> converted = read(member, from, type, 0)) members.push_back(std::move(*converted));
    };
    if (is_list(set, type)) {
      for (size_t i = 0; i < value.list().size(); ++i) add(value.list()[i], part_type(set, i));
    } else {
      add(value, set);
    }
    std::sort(members.begin(), members.end());
    // As values, 0 and -0 are equal, but a set needs both.
    if (is_scalar(type.physical()) && !type.is_float())
      members.erase(std::ranges::unique(members).begin(), members.end());
    return make_vector(type, members);
  }

  /// Whether a constant of type `set` lists values of `type`, and is not itself one.
  static bool is_list(const Type& set, const Type& type) {
    if (is_scalar(set.physical())) return false;
    if (set.id() != type.id() || set.children().empty() || type.children().empty()) return true;
    const Type& first = set.children()[0];
    return first.id() == type.id() && (type.children()[0].id() != type.id() || is_list(first, type.children()[0]));
  }

 private:
  static const Type& part_type(const Type& type, size_t index) {
    return type.children()[type.id() == TypeId::tuple ? index : 0];
  }

  std::optional<Value> read(const Value& value, const Type& from, const Type& to, size_t depth) {
    if (value.is_null()) return depth >= null_depth_ && to.nullable() ? std::optional(value) : std::nullopt;
    if (to.id() == TypeId::nothing) return std::nullopt;
    if (is_scalar(from.physical()) && is_scalar(to.physical())) return read_scalar(value, from.bare(), to.bare());
    if (from.id() != to.id() || from.children().size() != to.children().size()) fail(from, to);
    Value::List parts;
    for (size_t i = 0; i < value.list().size(); ++i) {
      std::optional<Value> part = read(value.list()[i], part_type(from, i), part_type(to, i),
                                       to.id() == TypeId::tuple ? depth + 1 : null_depth_);
      if (!part) return std::nullopt;
      parts.push_back(std::move(*part));
    }
    return parts;
  }

  std::optional<Value> read_scalar(const Value& value, const Type& from, const Type& to) {
    if (from == to || (from.is_float() && to.is_float() && std::isnan(value.as<double>()))) return value;
    if (std::optional<Placement> place = place_constant(value, from, to, call_)) {
      return place->side == 0 ? std::optional(std::move(place->neighbour)) : std::nullopt;
    }
    if (compare_as_numbers(from, to) || (from.is_string() && to.is_enum())) return std::nullopt;
    if (!to.is_string() && !to.is_date()) fail(from, to);
    return call_.cast(make_constant(value, from), to)->value;
  }

  [[noreturn]] static void fail(const Type& from, const Type& to) {
    throw Error(ErrorCode::type_mismatch, "Type mismatch in IN: cannot look for {} among values of type {}", to.name(),
                from.name());
  }

  Call& call_;
  size_t null_depth_;
};

struct Variant {
  std::string_view name;
  bool negated = false;
  bool matches_null = false;
  std::string_view doc;
};

constexpr auto variants = std::to_array<Variant>({
    {.name = "in", .doc = "`x IN set`: 1 if `x` is in the tuple, array or subquery `set`, else 0."},
    {.name = "notIn",
     .negated = true,
     .doc = "`x NOT IN set`: 0 if `x` is in the tuple, array or subquery `set`, else 1."},
    {.name = "globalIn", .doc = "`x GLOBAL IN set`: the same as `in`."},
    {.name = "globalNotIn", .negated = true, .doc = "`x GLOBAL NOT IN set`: the same as `notIn`."},
    {.name = "nullIn", .matches_null = true, .doc = "As `in`, but NULL equals NULL."},
    {.name = "notNullIn", .negated = true, .matches_null = true, .doc = "As `notIn`, but NULL equals NULL."},
    {.name = "globalNullIn", .matches_null = true, .doc = "The same as `nullIn`."},
    {.name = "globalNotNullIn", .negated = true, .matches_null = true, .doc = "The same as `notNullIn`."},
});

/// The members of a tuple in IN stand for columns, whose NULL equals nothing. Deeper down it is a value.
constexpr size_t columns_null_depth = 2;

Vector without_null_rows(const Vector& values) {
  return values.filter(Selection::where(values.null_marks()).inverted()).flatten().without_nulls();
}

/// The rows of a subquery as values of `type`, to which they are compared. As MemberReader does it, but a column at a
/// time where that is plain.
Vector members_of(const RowSet& set, const Type& type, size_t null_depth, Call& call) {
  const Type row = row_type(set.schema);
  const Vector rows = as_rows(set.rows);
  const auto is_alike = [&](const Type& a, const Type& b) { return is_scalar(a.physical()) && a.bare() == b.bare(); };
  if (is_alike(row, type)) return null_depth == 0 && type.nullable() ? rows : without_null_rows(rows);
  if (row.is_integer() && type.is_integer() && type.id() != TypeId::boolean && null_depth > 0) {
    const ExpressionPtr fitted =
        call.call("accurateCastOrNull", {make_column(0, row), make_constant(type.bare().name(), TypeId::string)});
    return without_null_rows(Evaluator({fitted}).evaluate(set.rows).columns[0]);
  }
  if (row.id() == TypeId::tuple && type.id() == TypeId::tuple &&
      std::ranges::equal(row.children(), type.children(), is_alike) &&
      std::ranges::none_of(row.children(), &Type::nullable)) {
    return rows;
  }
  Value::List values;
  values.reserve(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) values.push_back(rows.value(i));
  return MemberReader(call, null_depth).read_set(std::move(values), Type::array(row), type);
}

/// For a set that differs from row to row.
ExpressionPtr search_each_row(Call& call, bool matches_null) {
  const Type set = call.type(1);
  std::vector<ExpressionPtr> tests = {small_constant(0)};
  const auto compare = [&](const ExpressionPtr& member) {
    const ExpressionPtr same = call.call(matches_null ? "isNotDistinctFrom" : "equals", {call.argument(0), member});
    tests.push_back(call.call("ifNull", {same, small_constant(0)}));
  };
  if (!MemberReader::is_list(set, call.type(0))) {
    compare(call.argument(1));
  } else if (set.id() == TypeId::tuple) {
    for (size_t i = 0; i < set.children().size(); ++i) compare(tuple_member(call, call.argument(1), i));
  } else {
    tests.push_back(call.call("has", {call.argument(1), call.argument(0)}));
  }
  ExpressionPtr found = call.call("or", std::move(tests));
  if (matches_null || !call.type(0).nullable()) return found;
  return call.call("if", {call.call("isNull", {call.argument(0)}), make_constant({}, Type().with_nullable()), found});
}

/// `set` is null if the second argument lists the members.
Binding bind_membership(const Variant& variant, const RowSet* set, Call& call) {
  call.expect_count(2);
  const Type type = call.type(0);
  const bool matches_null = variant.matches_null || call.settings().transform_null_in;
  if (type.id() == TypeId::nothing && !matches_null) return make_constant({}, type.with_nullable());
  if (!call.is_constant(1)) {
    const ExpressionPtr found = search_each_row(call, matches_null);
    return variant.negated ? call.call("not", {found}) : found;
  }

  const size_t depth = set != nullptr && set->schema.size() == 1 ? 1 : columns_null_depth;
  const size_t null_depth = matches_null ? 0 : depth;
  const Vector all = set != nullptr ? members_of(*set, type, null_depth, call)
                                    : MemberReader(call, null_depth).read_set(call.constant(1), call.type(1), type);
  const Vector members = all.nulls() != nullptr ? without_null_rows(all) : all;
  const auto run = [lookup = make_set_lookup(type.bare(), members), negated = variant.negated, matches_null,
                    has_null = members.size() < all.size()](Arguments arguments, size_t rows) {
    Vector found = lookup(arguments[0]);
    const Vector marks = arguments[0].null_marks();
    if (matches_null) found = choose(marks, constant_number<uint8_t>(has_null ? 1 : 0, rows), found);
    if (negated) found = map_rows<uint8_t>(found.flatten(), std::logical_not());
    return matches_null ? found : found.with_nulls(marks);
  };
  Kernel kernel{
      .type = Type(TypeId::uint8).with_nullable(type.nullable() && !matches_null), .run = run, .input_count = 1};
  // Floats are looked up by their bits, but ranges cannot tell 0 from -0, nor hold NaN.
  if ((is_integer(type.physical()) || type.is_string()) && !(matches_null && type.nullable())) {
    kernel.ranges = set_ranges(members, variant.negated);
  }
  return kernel;
}

}  // namespace

Type row_type(const Schema& schema) {
  if (schema.size() == 1) return schema[0].type;
  std::vector<Type> types;
  types.reserve(schema.size());
  for (const Field& field : schema) types.push_back(field.type);
  return Type::tuple(std::move(types));
}

Vector as_rows(const Batch& batch) {
  return batch.columns.size() == 1 ? batch.columns[0] : Vector::tuple(batch.columns, batch.rows);
}

bool is_membership(std::string_view name) { return std::ranges::count(variants, name, &Variant::name) > 0; }

ExpressionPtr make_membership(std::string_view name, ExpressionPtr tested, const RowSet& set,
                              const BindContext& context) {
  // The second argument only tells sets apart, in whatever order their rows came.
  const Buffer<uint64_t> hashes = hash_rows(set.rows.columns, set.rows.rows);
  const ExpressionPtr label = make_constant(fmt::format("{} x {} #{:016x}", set.rows.rows, row_type(set.schema).name(),
                                                        std::reduce(hashes.begin(), hashes.end())),
                                            TypeId::string);
  const Variant& variant = *std::ranges::find(variants, name, &Variant::name);
  return Call(name, {std::move(tested), label}, NullHandling::by_kernel, context).bind([&](Call& call) {
    return bind_membership(variant, &set, call);
  });
}

void register_membership(FunctionRegistry& registry) {
  for (const Variant& variant : variants) {
    registry.add(
        {.name = std::string(variant.name),
         .doc = std::string(variant.doc),
         .example = {.sql = fmt::format("{}(2, (1, 2, 3))", variant.name), .result = variant.negated ? "0" : "1"},
         .nulls = NullHandling::by_kernel,
         .kernel = [&variant](Call& call) { return bind_membership(variant, nullptr, call); }});
  }
}

}  // namespace stoa
