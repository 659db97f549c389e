#include <array>

#include "functions/conversion.h"
#include "stoa/base/settings.h"
#include "stoa/columns/value_text.h"
#include "stoa/functions/registry.h"

namespace stoa {
namespace {

/// Reads the type to convert to from the arguments after the first, and checks their number.
using Target = std::function<Type(Call&)>;

constexpr uint64_t default_datetime64_scale = 3;

/// On its way to IPv6, a FixedString(16) is the bytes of an address and not its text.
void take_bytes_as_address(Call& call, const Type& type) {
  if (type.id() != TypeId::ipv6 || call.type(0).fixed_size() != sizeof(UInt128)) return;
  call.arguments()[0] = call.call("reinterpretAsIPv6", {call.argument(0)});
}

/// The first argument as `type`, Nullable and LowCardinality as it would be after any other function.
ExpressionPtr convert_first(Call& call, const Type& type) {
  take_bytes_as_address(call, type);
  const Type& own = call.argument(0)->type;
  const bool low_cardinality = own.low_cardinality() && fits_low_cardinality(type);
  return call.cast(call.argument(0),
                   type.with_nullable(own.nullable() || type.nullable()).with_low_cardinality(low_cardinality));
}

Target plain(const Type& type) {
  return [type](Call& call) {
    call.expect_count(1);
    return type;
  };
}

/// For types that show a time as a zone's clock does: an optional last argument names that zone.
Target in_zone(TypeId id) {
  return [id](Call& call) {
    call.expect_count(1, 2);
    if (call.size() == 1) return Type(id);
    const TimeZone* zone = call.named_zone(1);
    const Type own = call.type(0);
    if (own.id() == TypeId::datetime64) {
      call.convert(0, Type::datetime64(own.scale(), zone));
    } else if (own.is_datetime()) {
      call.convert(0, Type::datetime(zone));
    } else if (own.is_number() && id != TypeId::string && zone != nullptr) {
      // Only a number too large for a day is a time, which the zone matters for.
      const Type day = Type(id).with_nullable(call.argument(0)->type.nullable());
      call.arguments()[0] =
          make_conversion(call.argument(0), day, Conversion::cast, {.settings = call.settings(), .zone = *zone});
    }
    return Type(id);
  };
}

Type datetime64_target(Call& call) {
  call.expect_count(1, 3);
  return Type::datetime64(call.size() > 1 ? call.constant_integer(1) : default_datetime64_scale, call.named_zone(2));
}

Type datetime32_target(Call& call) {
  call.expect_count(1, 2);
  return Type::datetime(call.named_zone(1));
}

Type datetime_target(Call& call) {
  if (call.size() > 1 && call.type(1).is_integer()) {
    const Type type = datetime64_target(call);
    return type.scale() > 0 ? type : Type::datetime(type.zone());
  }
  return datetime32_target(call);
}

Target decimal_target(unsigned precision) {
  return [precision](Call& call) {
    call.expect_count(2);
    return Type::decimal(precision, call.constant_integer(1));
  };
}

Type fixed_string_target(Call& call) {
  call.expect_count(2);
  call.expect(0, call.type(0).is_string(), "a string");
  return Type::fixed_string(call.constant_integer(1));
}

/// Unlike CAST, this takes the year first only, and digits alone as a Unix time unless they could be a year.
Binding bind_time_or_null(Call& call, const Type& type) {
  const TextParser parser(
      type, {.zone = type.zone() != nullptr ? type.zone() : &call.session_zone(), .time_input = TimeInput::basic});
  const auto run = [parser](Arguments arguments, size_t) {
    VectorBuilder times(parser.type().with_nullable());
    for (const std::string_view padded : arguments[0].values<std::string_view>()) {
      const std::string_view text = padded.substr(0, padded.find_last_not_of('\0') + 1);
      if (text.size() <= 4 || parser.parse(text, times) != ParseStatus::ok) times.push_default();
    }
    return times.finish();
  };
  return Kernel{.type = type.with_nullable(), .run = run};
}

/// Converts `values`, with NULL for those that make `conversion` fail. It finds them by halving.
Vector convert_or_null(const BoundFunction& conversion, const Vector& values, const Type& type) {
  try {
    return conversion.execute({&values, 1}, values.size());
  } catch (const Error& error) {
    if (error.code() == ErrorCode::memory_limit_exceeded) throw;
  }
  if (values.size() == 1) return Vector::constant(type, {}, 1);
  const size_t half = values.size() / 2;
  return Vector::concat(std::array{convert_or_null(conversion, values.slice(0, half), type),
                                   convert_or_null(conversion, values.slice(half, values.size() - half), type)});
}

ExpressionPtr accurate_or_null(const Call& call, const Type& target) {
  const Type type = target.with_nullable();
  const ExpressionPtr strict =
      convert(call, make_column(0, call.argument(0)->type.with_low_cardinality(false)), type, Misfit::exact);
  if (!strict->can_fail) return call.cast(call.argument(0), type);
  return call.sibling("accurateCastOrNull", {call.argument(0)}, NullHandling::by_kernel)
      .bind([&](Call& own) -> Binding {
        if (strict->zone != nullptr) std::ignore = own.session_zone();
        const auto run = [conversion = strict->function, type](Arguments arguments, size_t) {
          return convert_or_null(*conversion, arguments[0], type);
        };
        return Kernel{.type = type, .run = run, .keeps_low_cardinality = false};
      });
}

ExpressionPtr read_or_null(Call& call, const Type& type) {
  if ((type.is_date() || type.is_datetime()) && call.type(0).is_integer()) return accurate_or_null(call, type);
  call.expect(0, call.type(0).is_string(), "a string");
  if (!type.is_datetime()) return convert_first(call, type.with_nullable());
  return call.sibling(fmt::format("to{}OrNull", type.name()), {call.argument(0)}, NullHandling::propagate)
      .bind([&](Call& own) { return bind_time_or_null(own, type); });
}

ExpressionPtr zero_of(const Type& type) {
  constexpr int32_t first_date32 = -25'567;
  return make_constant(type.id() == TypeId::date32 ? first_date32 : Value::default_of(type), type);
}

ExpressionPtr read_or_zero(Call& call, const Type& type) {
  const ExpressionPtr result = call.call("ifNull", {read_or_null(call, type), zero_of(type)});
  if (!call.argument(0)->type.nullable()) return result;
  const ExpressionPtr kept =
      call.call("if", {call.call("isNull", {call.argument(0)}), make_constant({}, Type().with_nullable()), result});
  return call.cast(
      kept, kept->type.with_low_cardinality(call.argument(0)->type.low_cardinality() && fits_low_cardinality(type)));
}

/// The type that the second argument names. A time that names no zone keeps that of the first argument.
Type named_type(const Call& call) {
  call.expect_count(2);
  const Type type = Type::parse(call.constant_string(1));
  const TimeZone* zone = call.type(0).zone();
  if (!type.is_datetime() || type.zone() != nullptr || zone == nullptr) return type;
  const Type zoned = type.id() == TypeId::datetime ? Type::datetime(zone) : Type::datetime64(type.scale(), zone);
  return zoned.with_nullable(type.nullable());
}

Binding bind_cast(Call& call) {
  const Type type = named_type(call);
  take_bytes_as_address(call, type);
  const bool keeps_nullable =
      call.settings().cast_keep_nullable && call.type(0).nullable() && is_scalar(type.physical());
  const Type result = keeps_nullable ? type.with_nullable() : type;
  // An unknown label is an error even where NULL could stand for it.
  if (type.is_enum() && call.type(0).is_string()) return convert(call, call.argument(0), result, Misfit::exact);
  return call.cast(call.argument(0), result);
}

bool ends_with_zone(const Call& call) {
  return call.name().starts_with("toDateTime") && call.type(call.size() - 1).is_string();
}

/// The value to fall back on may follow the arguments that `target` reads: at least `parameters`, and a zone.
Binder or_default(Target target, size_t parameters) {
  return [target = std::move(target), parameters](Call& call) -> Binding {
    call.expect_count(1 + parameters, SIZE_MAX);
    ExpressionPtr other;
    if (call.size() > 1 + parameters && !ends_with_zone(call)) {
      other = call.arguments().back();
      call.arguments().pop_back();
    }
    const Type type = target(call);
    const ExpressionPtr fallback = other ? call.cast(other, type) : zero_of(type);
    if (!is_scalar(type.physical())) {
      throw Error(ErrorCode::not_implemented, "{} to {} is not supported", call.name(), type.name());
    }
    if (!other && call.settings().cast_keep_nullable && call.type(0).nullable()) return accurate_or_null(call, type);
    return call.call("ifNull", {accurate_or_null(call, type), fallback});
  };
}

/// The functions that convert to one family of types.
struct ConversionFamily {
  std::string name;
  Target target;

  /// Of the examples: the text that is converted, which is also how the result shows, and the arguments after it.
  std::string text;
  std::string parameters;
  std::vector<std::string> aliases;
};

void add_strict(FunctionRegistry& registry, const ConversionFamily& family) {
  registry.add(
      {.name = "to" + family.name,
       .aliases = family.aliases,
       .doc = fmt::format("The argument as {}.", family.name),
       .example = {.sql = fmt::format("to{}('{}'{})", family.name, family.text, family.parameters),
                   .result = family.text},
       .kernel = [target = family.target](Call& call) -> Binding { return convert_first(call, target(call)); }});
}

void add_family(FunctionRegistry& registry, const ConversionFamily& family) {
  add_strict(registry, family);
  const auto add = [&](std::string_view instead, ExpressionPtr (*read)(Call&, const Type&), FunctionExample example) {
    const std::string name = fmt::format("to{}Or{}", family.name, instead);
    example.sql = fmt::format("{}('{}'{})", name, example.sql, family.parameters);
    registry.add(
        {.name = name,
         .doc = fmt::format("Reads a string as {}, or gives {} if it is not one.", family.name,
                            instead == "Null" ? "NULL" : "zero"),
         .example = std::move(example),
         .kernel = [target = family.target, read](Call& call) -> Binding { return read(call, target(call)); }});
  };
  add("Null", read_or_null, {.sql = "?", .result = "\\N"});
  add("Zero", read_or_zero, {.sql = family.text, .result = family.text});
  registry.add({.name = fmt::format("to{}OrDefault", family.name),
                .doc = fmt::format(
                    "The first argument as {} if it is one exactly, and else a last argument of that type, or zero.",
                    family.name),
                .example = {.sql = fmt::format("to{}OrDefault('{}'{})", family.name, family.text, family.parameters),
                            .result = family.text},
                .nulls = NullHandling::by_kernel,
                .kernel = or_default(family.target, family.parameters.empty() ? 0 : 1)});
}

void add_numbers(FunctionRegistry& registry) {
  for (auto id = static_cast<uint8_t>(TypeId::uint8); id <= static_cast<uint8_t>(TypeId::float64); ++id) {
    const Type type = static_cast<TypeId>(id);
    add_family(registry, {.name = type.name(), .target = plain(type), .text = "42"});
  }
  add_family(registry, {.name = "Decimal32", .target = decimal_target(9), .text = "1.25", .parameters = ", 2"});
  add_family(registry, {.name = "Decimal64", .target = decimal_target(18), .text = "1.25", .parameters = ", 2"});
  add_family(registry, {.name = "Decimal128", .target = decimal_target(38), .text = "1.25", .parameters = ", 2"});
  add_strict(registry, {.name = "Bool", .target = plain(TypeId::boolean), .text = "true"});
}

void add_times(FunctionRegistry& registry) {
  add_family(registry, {.name = "Date", .target = in_zone(TypeId::date), .text = "2026-07-04", .aliases = {"DATE"}});
  add_family(registry, {.name = "Date32", .target = in_zone(TypeId::date32), .text = "1950-07-04"});
  add_family(registry, {.name = "DateTime", .target = datetime_target, .text = "2026-07-04 10:00:00"});
  add_strict(registry, {.name = "DateTime32", .target = datetime32_target, .text = "2026-07-04 10:00:00"});
  add_family(
      registry,
      {.name = "DateTime64", .target = datetime64_target, .text = "2026-07-04 10:00:00.25", .parameters = ", 2"});
  for (uint8_t unit = 0; unit <= static_cast<uint8_t>(IntervalUnit::year); ++unit) {
    const Type type = Type::interval(static_cast<IntervalUnit>(unit));
    add_strict(registry, {.name = type.name(), .target = plain(type), .text = "3"});
  }
}

void add_casts(FunctionRegistry& registry) {
  const auto add = [&](const char* name, const char* doc, const char* result, Binder kernel) {
    registry.add({.name = name,
                  .any_case = true,
                  .doc = doc,
                  .example = {.sql = fmt::format("{}(300, 'Int16')", name), .result = result},
                  .nulls = NullHandling::by_kernel,
                  .kernel = std::move(kernel)});
  };
  add("CAST", "`CAST(x AS type)` or `x::type`: `x` as that type. Integers wrap around.", "300", bind_cast);
  add("_CAST", "As `CAST`, whatever the setting `cast_keep_nullable` is.", "300", [](Call& call) -> Binding {
    const Type type = named_type(call);
    return call.cast(call.argument(0), type);
  });
  add("accurateCast", "As `CAST`, but a value that does not fit is an error.", "300", [](Call& call) -> Binding {
    const Type type = named_type(call);
    return convert(call, call.argument(0), type, Misfit::exact);
  });
  add("accurateCastOrDefault", "As `CAST`, but a value that does not fit gives a third argument, or zero.", "300",
      or_default(named_type, 1));
  add("accurateCastOrNull", "As `CAST`, but a value that does not fit gives NULL.", "300",
      [](Call& call) -> Binding { return accurate_or_null(call, named_type(call)); });
}

Binding bind_to_string(Call& call) {
  if (call.size() != 2 || call.is_constant(1)) return convert_first(call, in_zone(TypeId::string)(call));
  call.expect(0, call.type(0).is_datetime(), "a time");
  const unsigned scale = call.type(0).scale();
  const ExpressionPtr seconds =
      call.call("formatDateTime", {call.argument(0), make_constant("%F %T", TypeId::string), call.argument(1)});
  if (scale == 0) return seconds;
  const ExpressionPtr fraction =
      call.call("right", {call.call("toString", {call.argument(0)}), make_constant(scale + 1, TypeId::uint8)});
  return call.call("concat", {seconds, fraction});
}

Binding bind_to_low_cardinality(Call& call) {
  call.expect_count(1);
  return call.cast(call.argument(0), call.type(0).with_low_cardinality());
}

}  // namespace

void register_conversions(FunctionRegistry& registry) {
  add_numbers(registry);
  add_times(registry);
  add_casts(registry);
  registry.add({.name = "toString",
                .doc = "The argument as String. A second argument names the zone to show a time in.",
                .example = {.sql = "toString(42)", .result = "42"},
                .kernel = bind_to_string});
  add_strict(registry, {.name = "FixedString", .target = fixed_string_target, .text = "abc", .parameters = ", 3"});
  add_family(registry, {.name = "UUID", .target = plain(TypeId::uuid), .text = "61f0c404-5cb3-11e7-907b-a6006ad3dba0"});
  add_family(registry, {.name = "IPv4", .target = plain(TypeId::ipv4), .text = "192.0.2.1"});
  add_family(registry, {.name = "IPv6", .target = plain(TypeId::ipv6), .text = "2001:db8::1"});
  registry.add({.name = "toLowCardinality",
                .doc = "The argument with a LowCardinality type.",
                .example = {.sql = "toTypeName(toLowCardinality('a'))", .result = "LowCardinality(String)"},
                .nulls = NullHandling::by_kernel,
                .kernel = bind_to_low_cardinality});
}

}  // namespace stoa
