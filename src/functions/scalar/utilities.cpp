#include <unistd.h>
#include <utf8proc.h>

#include <array>
#include <chrono>
#include <climits>
#include <thread>

#include "functions/family.h"
#include "functions/lift.h"
#include "functions/scalar/composition.h"
#include "functions/vector_tools.h"
#include "stoa/base/revision.h"
#include "stoa/base/settings.h"
#include "stoa/base/text.h"
#include "stoa/base/time_zone.h"
#include "stoa/columns/selection.h"
#include "stoa/functions/registry.h"
#include "stoa/functions/subcolumn.h"
#include "stoa/sql/normalize.h"

namespace stoa {
namespace {

/// A sleep cannot be cancelled, so it is kept short.
constexpr double most_sleep_seconds = 3;

Binder text_of(std::function<std::string(Call&)> get) {
  return [get = std::move(get)](Call& call) -> Binding {
    call.expect_count(0);
    return make_constant(get(call), TypeId::string);
  };
}

std::string host_name(Call& /*call*/) {
  std::array<char, HOST_NAME_MAX + 1> name{};
  if (gethostname(name.data(), HOST_NAME_MAX) != 0) throw Error(ErrorCode::system_error, "Cannot get the host name");
  return name.data();
}

Binding bind_type_name(Call& call) {
  call.expect_count(1);
  return make_constant(call.argument(0)->type.pretty_name(), TypeId::string);
}

Binding bind_materialize(Call& call) {
  call.expect_count(1);
  return Kernel{.type = call.argument(0)->type,
                .run = [](Arguments arguments, size_t) { return arguments[0].flatten(); },
                .is_deterministic = false};
}

uint64_t columns_taken(std::string_view text) noexcept {
  uint64_t columns = 0;
  while (!text.empty()) {
    int32_t code = 0;
    const ptrdiff_t size = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &code);
    if (size > 0) columns += code == '\t' ? 8 - (columns % 8) : utf8proc_charwidth(code);
    text.remove_prefix(std::max<ptrdiff_t>(size, 1));
  }
  return columns;
}

Binding bind_visible_width(Call& call) {
  call.expect_count(1);
  const ExpressionPtr text =
      call.call("ifNull", {call.call("toString", call.arguments()), make_constant("NULL", TypeId::string)});
  return call.sibling(call.name(), {text}, NullHandling::propagate).bind(lift<columns_taken>("text"));
}

Binding bind_default_value(Call& call) {
  call.expect_count(1);
  const Type type = call.name() == "defaultValueOfTypeName" ? Type::parse(call.constant_string(0)) : call.type(0);
  return make_constant(Value::default_of(type), type);
}

/// A number has the narrowest unsigned type that holds it, as a literal would.
Binding bind_get_setting(Call& call) {
  call.expect_count(1);
  const SettingDescription setting = call.settings().describe(call.constant_string(0));
  if (setting.type == "Bool") return make_constant(setting.value == "1", TypeId::boolean);
  const ExpressionPtr text = make_constant(setting.value, TypeId::string);
  if (setting.type == "String") return text;
  for (const TypeId id :
       {TypeId::uint8, TypeId::uint16, TypeId::uint32, TypeId::uint64, TypeId::int64, TypeId::float64}) {
    const ExpressionPtr number = call.cast(text, Type(id).with_nullable());
    if (!number->value.is_null()) return make_constant(number->value, id);
  }
  return text;
}

Binding bind_subcolumn(Call& call) {
  call.expect_count(2);
  const std::string& name = call.constant_string(1);
  if (ExpressionPtr whole = make_subcolumn(call.argument(0), std::array{name}, call.context())) return whole;
  std::vector<std::string> path(1);
  for (const char c : name) {
    if (c == '.') {
      path.emplace_back();
    } else {
      path.back() += c;
    }
  }
  if (ExpressionPtr part = make_subcolumn(call.argument(0), path, call.context())) return part;
  throw Error(ErrorCode::illegal_column, "{} has no subcolumn {}", call.argument(0)->type.name(),
              stoa::quoted_text(name));
}

/// The bytes that ClickHouse's memory takes for each value: 8 for the end of a string or array, and 1 for a NULL mark.
ExpressionPtr size_in_bytes(const Call& call, const ExpressionPtr& value) {
  const Type& type = value->type;
  const auto plus = [&](const ExpressionPtr& size, size_t more) {
    return call.call("plus", {size, make_constant(more, TypeId::uint64)});
  };
  if (type.nullable() && type.id() != TypeId::nothing)
    return plus(size_in_bytes(call, call.call("assumeNotNull", {value})), 1);
  if (type.id() == TypeId::string) return plus(call.call("length", {value}), sizeof(uint64_t));
  if (type.physical() == Physical::array) {
    const ExpressionPtr sizes =
        with_lambda(call, "arrayMap", {call.cast(value, Type::array(type.element()))},
                    [&](const std::vector<ExpressionPtr>& element) {
                      return size_in_bytes(call.sibling(call.name(), element, NullHandling::by_kernel), element[0]);
                    });
    return plus(call.call("arraySum", {sizes}), sizeof(uint64_t));
  }
  if (type.id() != TypeId::tuple) {
    call.expect(0, type.id() == TypeId::fixed_string || is_number(type.physical()),
                "a number, a string, or made of them");
    return make_constant(type.is_string() ? type.fixed_size() : byte_width(type.physical()), TypeId::uint64);
  }
  ExpressionPtr total = make_constant(0, TypeId::uint64);
  for (size_t i = 0; i < type.children().size(); ++i)
    total = call.call("plus", {total, size_in_bytes(call, tuple_member(call, value, i))});
  return total;
}

Binding bind_byte_size(Call& call) {
  return call.cast(size_in_bytes(call, call.call("tuple", call.arguments())), TypeId::uint64);
}

Binding bind_enum_size(Call& call) {
  call.expect_count(1);
  const Type type = call.type(0);
  call.expect(0, type.is_enum(), "an Enum");
  return make_constant(type.enum_entries().size(), type.id() == TypeId::enum8 ? TypeId::uint8 : TypeId::uint16);
}

const auto process_start = std::chrono::steady_clock::now();

Binding bind_uptime(Call& call) {
  call.expect_count(0);
  return make_constant((std::chrono::steady_clock::now() - process_start) / std::chrono::seconds(1), TypeId::uint32);
}

Binding bind_revision(Call& call) {
  call.expect_count(0);
  return make_constant(protocol_revision, TypeId::uint32);
}

template <sql::GeneratedNames names>
void normalize_query(Buffer<char>& out, std::string_view text) {
  out.append(sql::normalized(text, names));
}

template <sql::GeneratedNames names>
uint64_t hash_query(std::string_view text) {
  return sql::normalized_hash(text, names);
}

void register_query_texts(const Family& family) {
  using enum sql::GeneratedNames;
  family.add("normalizeQuery", lift<normalize_query<replace>>("query"),
             "The query with `?` for its literals, lists of literals and generated names.", "'SELECT a123 IN (1, 2)'",
             "SELECT `?` IN (?..)");
  family.add("normalizeQueryKeepNames", lift<normalize_query<keep>>("query"),
             "As `normalizeQuery`, but all names stay.", "'SELECT a123 + 1'", "SELECT a123 + ?");
  family.add("normalizedQueryHash", lift<hash_query<replace>>("query"),
             "A hash of what `normalizeQuery` gives, as in `system.query_log`. It is not ClickHouse's number.",
             "'SELECT 1') = normalizedQueryHash('SELECT 2'", "1");
  family.add("normalizedQueryHashKeepNames", lift<hash_query<keep>>("query"),
             "A hash of what `normalizeQueryKeepNames` gives.",
             "'SELECT a123') = normalizedQueryHashKeepNames('SELECT a124'", "0");
}

Binding bind_is_constant(Call& call) {
  call.expect_count(1);
  return make_constant(call.is_constant(0), TypeId::uint8);
}

Binding bind_identity(Call& call) {
  call.expect_count(1);
  return call.argument(0);
}

Binding bind_ignore(Call& /*call*/) {
  return Kernel{.type = TypeId::uint8,
                .run = [](Arguments, size_t rows) { return constant_number<uint8_t>(0, rows); },
                .keeps_low_cardinality = false};
}

Binding bind_index_hint(Call& /*call*/) { return make_constant(1, TypeId::uint8); }

Binding bind_throw_if(Call& call) {
  call.expect_count(1, 2);
  call.expect(0, call.type(0).is_number(), "a number");
  const std::string message =
      call.size() == 2 ? call.constant_string(1) : "Value passed to 'throwIf' function is non-zero";
  const auto run = [message](Arguments arguments, size_t rows) {
    if (Selection::where(arguments[0]).count() > 0) {
      throw Error(ErrorCode::function_throw_if_value_is_non_zero, "{}", message);
    }
    return constant_number<uint8_t>(0, rows);
  };
  // Folded, it would throw also in a branch that is never taken.
  return Kernel{.type = TypeId::uint8, .run = run, .can_fail = true, .is_deterministic = false};
}

template <bool for_each_row>
Binding bind_sleep(Call& call) {
  call.expect_count(1);
  call.expect(0, (call.type(0).is_integer() || call.type(0).is_float()) && !call.constant(0).is_null(), "a number");
  const auto run = [each = call.constant(0).as<double>()](Arguments, size_t rows) {
    const double seconds = for_each_row ? each * static_cast<double>(rows) : each;
    if (!(seconds >= 0)) throw Error(ErrorCode::bad_arguments, "Cannot sleep for {} seconds", seconds);
    if (seconds > most_sleep_seconds) {
      throw Error(ErrorCode::too_slow, "The maximum sleep time is {} seconds. Requested: {}", most_sleep_seconds,
                  seconds);
    }
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
    return constant_number<uint8_t>(0, rows);
  };
  return Kernel{.type = TypeId::uint8, .run = run, .can_fail = true, .is_deterministic = false};
}

}  // namespace

void register_utilities(FunctionRegistry& registry) {
  registry.add({.name = "toTypeName",
                .doc = "The name of the argument's type.",
                .example = {.sql = "toTypeName(256)", .result = "UInt16"},
                .nulls = NullHandling::by_kernel,
                .kernel = bind_type_name});
  const Family with_nulls(registry, NullHandling::by_kernel);
  with_nulls.add("visibleWidth", bind_visible_width, "How many columns of a terminal the value takes as text.",
                 "[1, 20]", "6");
  with_nulls.add("defaultValueOfArgumentType", bind_default_value, "The default value of the argument's type.", "7",
                 "0");
  with_nulls.add("defaultValueOfTypeName", bind_default_value, "The default value of the named type.", "'Array(UInt8)'",
                 "[]");
  with_nulls.add("getSetting", bind_get_setting, "The value of a setting in this query.", "'join_use_nulls'", "false");
  with_nulls.add("getSubcolumn", bind_subcolumn, "`getSubcolumn(x, 'name')`: what `x.name` is for a column.",
                 "[7, 8], 'size0'", "2");
  with_nulls.add("byteSize", bind_byte_size, "The bytes that the values would take uncompressed in ClickHouse.",
                 "'ab', 1", "11");
  with_nulls.add("getSizeOfEnumType", bind_enum_size, "How many labels an Enum has.", "CAST('a' AS Enum('a', 'b'))",
                 "2");
  with_nulls.add("currentUser", text_of([](Call& call) { return call.context().user; }), "The session's user.", "",
                 "default", {"user", "current_user", "session_user", "authenticatedUser", "authUser"});
  with_nulls.add("isConstant", bind_is_constant, "1 if the argument is the same for all rows by its form, else 0.",
                 "1 + 2", "1");
  registry.add({.name = "uptime",
                .doc = "The seconds since the server started.",
                .example = {.sql = "toTypeName(uptime())", .result = "UInt32"},
                .kernel = bind_uptime});
  registry.add({.name = "materialize",
                .doc = "The argument as an ordinary column, even if it is a constant.",
                .example = {.sql = "materialize(1)", .result = "1"},
                .nulls = NullHandling::by_kernel,
                .kernel = bind_materialize});
  registry.add({.name = "identity",
                .doc = "The argument.",
                .example = {.sql = "identity(1)", .result = "1"},
                .nulls = NullHandling::by_kernel,
                .kernel = bind_identity});
  with_nulls.add("indexHint", bind_index_hint, "1, whatever its arguments: it drops no row.", "1 = 2", "1");
  registry.add({.name = "ignore",
                .doc = "Computes its arguments and gives 0.",
                .example = {.sql = "ignore(1, 'a')", .result = "0"},
                .nulls = NullHandling::by_kernel,
                .kernel = bind_ignore});
  registry.add({.name = "throwIf",
                .doc = "`throwIf(condition[, message])`: fails if the condition is true, and else gives 0.",
                .example = {.sql = "throwIf(1 > 2)", .result = "0"},
                .kernel = bind_throw_if});
  registry.add({.name = "sleep",
                .doc = "Waits that many seconds, at most 3, for each batch of rows, and gives 0.",
                .example = {.sql = "sleep(0)", .result = "0"},
                .kernel = bind_sleep<false>});
  registry.add({.name = "sleepEachRow",
                .doc = "Waits that many seconds for each row, at most 3 for a batch, and gives 0.",
                .example = {.sql = "sleepEachRow(0)", .result = "0"},
                .kernel = bind_sleep<true>});
  registry.add({.name = "currentDatabase",
                .aliases = {"database", "current_database", "schema"},
                .doc = "The session's database.",
                .example = {.sql = "toTypeName(currentDatabase())", .result = "String"},
                .kernel = text_of([](Call& call) { return call.database(); })});
  registry.add({.name = "version",
                .any_case = true,
                .doc = "The version of ClickHouse that the server is compatible with.",
                .example = {.sql = "version()", .result = std::string(compatible_version)},
                .kernel = text_of([](Call&) { return std::string(compatible_version); })});
  registry.add({.name = "timezone",
                .any_case = true,
                .doc = "The name of the session's time zone.",
                .example = {.sql = "toTypeName(timezone())", .result = "String"},
                .kernel = text_of([](Call& call) { return call.session_zone().name(); })});
  registry.add({.name = "serverTimezone",
                .any_case = true,
                .doc = "The name of the server's time zone.",
                .example = {.sql = "toTypeName(serverTimezone())", .result = "String"},
                .kernel = text_of([](Call&) { return TimeZone::system().name(); })});
  registry.add({.name = "hostName",
                .any_case = true,
                .doc = "The name of the server's machine.",
                .example = {.sql = "toTypeName(hostName())", .result = "String"},
                .kernel = text_of(host_name)});
  registry.add({.name = "displayName",
                .doc = "The name that the server gives to clients, which is that of its machine.",
                .example = {.sql = "displayName() = hostName()", .result = "1"},
                .kernel = text_of(host_name)});
  registry.add({.name = "revision",
                .any_case = true,
                .doc = "The latest revision of the native protocol that the server speaks.",
                .example = {.sql = "revision()", .result = std::to_string(protocol_revision)},
                .kernel = bind_revision});
  register_query_texts(Family(registry));
}

}  // namespace stoa
