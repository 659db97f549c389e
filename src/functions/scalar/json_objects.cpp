// The paths of values of the type JSON.

#include "functions/families.h"
#include "functions/family.h"
#include "functions/lift.h"
#include "stoa/columns/packed_object.h"
#include "stoa/columns/value_text.h"

namespace stoa {
namespace {

/// Which paths get a stream of their own is settled only in a part, so `dynamic` stands for as many of an object's
/// first untyped paths as could get one, and `shared` for the others.
enum class Paths : uint8_t { all, dynamic, shared };

Type json_argument(const Call& call, size_t count) {
  call.expect_count(count);
  call.expect(0, call.type(0).id() == TypeId::json, "JSON");
  return call.type(0);
}

/// Calls `visit(entry, typed)` for the paths of an object, with the number of a typed one.
template <typename Visit>
void for_each_entry(std::string_view object, const Visit& visit) {
  uint32_t typed = 0;
  JsonEntry entry;
  for (JsonEntries entries(object); entries.next(entry);)
    visit(entry, entry.is_typed() ? std::optional(typed++) : std::nullopt);
}

std::string_view object_at(const Vector& objects, size_t row) {
  return objects.is_null(row) ? std::string_view() : Rows<std::string_view>(objects)[row];
}

Binder paths_function(Paths wanted, bool with_types) {
  return [=](Call& call) -> Binding {
    const Type json = json_argument(call, 1);
    const Type type = with_types ? Type::map(TypeId::string, TypeId::string) : Type::array(TypeId::string);
    std::vector<std::string> typed_names;
    for (const Field& path : json.json_shape().typed_paths) typed_names.push_back(path.type.name());
    const auto run = [=, limit = json.json_shape().max_dynamic_paths](Arguments arguments, size_t rows) {
      VectorBuilder out(type);
      for (size_t row = 0; row < rows; ++row) {
        size_t untyped = 0;
        for_each_entry(object_at(arguments[0], row), [&](const JsonEntry& entry, std::optional<uint32_t> typed) {
          if (wanted != Paths::all && (typed || (untyped++ < limit) != (wanted == Paths::dynamic))) return;
          if (!with_types) return out.child().strings().push(entry.path);
          out.child().child(0).strings().push(entry.path);
          out.child().child(1).strings().push(typed ? typed_names.at(*typed) : Tagged(entry.value).type);
          out.child().end_row();
        });
        out.end_row();
      }
      return out.finish();
    };
    return Kernel{.type = type, .run = run};
  };
}

Binding bind_all_values(Call& call) {
  const Type json = json_argument(call, 1);
  TextOptions options = TextOptions::of(call.settings(), call.session_zone());
  options.null_text = "ᴺᵁᴸᴸ";
  const auto run = [json, options](Arguments arguments, size_t) {
    GroupedEntries entries(json.json_shape(), arguments[0]);
    const TypeGroups& groups = entries.groups;
    std::vector<Vector> texts;
    texts.reserve(groups.size());
    for (size_t group = 0; group < groups.size(); ++group) {
      const TextWriter writer(groups.type(group), groups.values(group), TextStyle::plain, options);
      texts.push_back(
          build_strings(groups.values(group).size(), [&](Buffer<char>& out, size_t i) { writer.write(i, out); }));
    }
    return Vector::array(std::move(entries.offsets), interleave(TypeId::string, std::move(texts), groups.places()));
  };
  return Kernel{.type = Type::array(TypeId::string), .run = run};
}

bool has_path(std::string_view object, std::string_view path) {
  JsonEntry entry;
  for (JsonEntries entries(object); entries.next(entry);) {
    if (entry.path == path || is_below(entry.path, path)) return true;
  }
  return false;
}

Binding bind_has_path(Call& call) {
  std::ignore = json_argument(call, 2);
  call.expect(1, call.type(1).is_string(), "a string");
  return Kernel{.type = TypeId::uint8, .run = [](Arguments arguments, size_t) {
                  return map_rows<std::string_view, std::string_view>(arguments[0], arguments[1], has_path);
                }};
}

}  // namespace

void register_json_objects(FunctionRegistry& registry) {
  const Family family(registry, NullHandling::by_kernel);
  constexpr std::string_view object = R"('{"a":1,"b":{"c":"x"}}'::JSON(max_dynamic_paths = 1))";
  const auto add = [&](const std::string& name, Paths paths, const char* what, const char* names, const char* types) {
    family.add(name, paths_function(paths, false), what, object, names);
    family.add(name + "WithTypes", paths_function(paths, true), "As " + name + ", as a map from path to type.", object,
               types);
  };
  add("JSONAllPaths", Paths::all, "The paths of a JSON value, in order.", "['a','b.c']",
      "{'a':'Int64','b.c':'String'}");
  add("JSONDynamicPaths", Paths::dynamic, "The first `max_dynamic_paths` paths of a JSON value that are not typed.",
      "['a']", "{'a':'Int64'}");
  add("JSONSharedDataPaths", Paths::shared, "The paths of a JSON value that are neither typed nor in JSONDynamicPaths.",
      "['b.c']", "{'b.c':'String'}");
  family.add("JSONAllValues", bind_all_values, "The value at each of JSONAllPaths, as text.", object, "['1','x']");
  Family(registry).add("JSONHasPath", bind_has_path,
                       "Also `has(json, path)`: 1 if a JSON value has something at or below the path.",
                       fmt::format("{}, 'b'", object), "1");
}

}  // namespace stoa
