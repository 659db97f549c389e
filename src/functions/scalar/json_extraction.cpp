#include <charconv>
#include <cmath>

#include "columns/json_elements.h"
#include "columns/short_text.h"
#include "functions/family.h"
#include "functions/lift.h"
#include "stoa/base/text.h"
#include "stoa/columns/value_text.h"
#include "stoa/functions/registry.h"

// Values out of strings that hold JSON. What is missing, or cannot be read as the wanted type, gives the default.
namespace stoa {
namespace {

using Element = simdjson::dom::element;
using JsonKind = simdjson::dom::element_type;
using Found = std::optional<Element>;

/// An element, and the key that led to it.
struct Extracted {
  Found element;
  std::string_view key;
};

Extracted step_by_key(Element parent, std::string_view key, bool any_case) {
  if (!parent.is_object()) return {};
  for (const auto [name, value] : simdjson::dom::object(parent)) {
    if (any_case ? equals_ignoring_case(name, key) : name == key) return {.element = value, .key = name};
  }
  return {};
}

size_t length_of(Element element) {
  if (element.is_array()) return simdjson::dom::array(element).size();
  return element.is_object() ? simdjson::dom::object(element).size() : 0;
}

/// `index` counts from 1, or if it is negative from the end.
Extracted step_by_index(Element parent, int64_t index) {
  const auto size = static_cast<int64_t>(length_of(parent));
  if (index == 0 || index > size || index < -size) return {};
  const int64_t place = index > 0 ? index - 1 : size + index;
  if (parent.is_array()) return {.element = simdjson::dom::array(parent).at(place).value_unsafe()};
  auto member = simdjson::dom::object(parent).begin();
  for (int64_t i = 0; i < place; ++i) ++member;
  return {.element = member.value(), .key = member.key()};
}

/// The results of a batch, and the memory that each row needs for a moment.
class JsonResults : public VectorBuilder {
 public:
  using VectorBuilder::VectorBuilder;

  /// Valid until the next call. simdjson::minify() would allocate several times.
  std::string_view minified(Element element) {
    printer_.clear();
    printer_.append(element);
    return printer_.str();
  }

  /// `out` is this or one of its children.
  void push_packed(const ElementPacker& packer, Element element, VectorBuilder& out) {
    packed_.clear();
    packer.pack(element, Reach::whole, packed_) ? unpack_value(packed_, out) : out.push_default();
  }

 private:
  simdjson::internal::string_builder<> printer_;
  std::string packed_;
};

using Write = std::function<void(const Extracted&, JsonResults&)>;

/// The kernel that follows the first `count` arguments, a document and a path, and has `write` add the result.
Binding follow_path(Call& call, size_t count, const Type& type, Write write) {
  call.expect(0, call.type(0).is_string(), "a string");
  for (size_t i = 1; i < count; ++i) {
    call.expect(i, call.type(i).is_string() || call.type(i).is_integer(), "a key or an index");
    if (call.type(i).is_integer()) call.convert(i, TypeId::int64);
  }
  const bool any_case = call.name().ends_with("CaseInsensitive");
  const auto run = [type, any_case, write = std::move(write)](Arguments arguments, size_t rows) {
    simdjson::dom::parser parser;
    JsonResults results(type);
    const Rows<std::string_view> documents(arguments[0]);
    Buffer<char> padded;
    for (size_t row = 0; row < rows; ++row) {
      static_assert(buffer_padding >= simdjson::SIMDJSON_PADDING);
      padded.clear();
      append_text(padded, documents[row]);
      Element root;
      Extracted target;
      if (parser.parse(padded.data(), padded.size(), false).get(root) == simdjson::SUCCESS) target.element = root;
      for (size_t i = 1; i < arguments.size() && target.element; ++i) {
        target = arguments[i].physical() == Physical::string
                     ? step_by_key(*target.element, Rows<std::string_view>(arguments[i])[row], any_case)
                     : step_by_index(*target.element, Rows<int64_t>(arguments[i])[row]);
      }
      target.element ? write(target, results) : results.push_default();
    }
    return results.finish();
  };
  return Kernel{.type = type, .run = run, .input_count = count};
}

Binder path_function(const char* type, void (*write)(const Extracted&, JsonResults&)) {
  return [=](Call& call) {
    call.expect_count(1, SIZE_MAX);
    return follow_path(call, call.size(), Type::parse(type), write);
  };
}

/// Adds `element` if it is a number that T takes as it is or without its fraction.
template <typename T>
bool push_json_number(Element element, JsonResults& /*results*/, VectorBuilder& out) {
  const auto push = [&out](auto number) {
    if constexpr (std::is_integral_v<T>) {
      if (!std::in_range<T>(number)) return false;
    }
    out.push_number(static_cast<T>(number));
    return true;
  };
  if constexpr (std::is_integral_v<T>) {
    if (element.type() == JsonKind::INT64) return push(element.get_int64().value_unsafe());
    if (element.type() == JsonKind::UINT64) return push(element.get_uint64().value_unsafe());
  }
  double real = 0;
  if (element.get(real) != simdjson::SUCCESS) return false;
  if constexpr (std::is_integral_v<T>) {
    return std::abs(real) < 0x1p53 && push(static_cast<int64_t>(real));
  } else {
    return push(real);
  }
}

bool push_json_text(Element element, JsonResults& results, VectorBuilder& out) {
  if (element.is_null()) return false;
  out.strings().push(element.is_string() ? element.get_string().value_unsafe() : results.minified(element));
  return true;
}

/// Reads elements as one type: the usual ones of the common types directly, and all others by way of an ElementPacker.
class ElementReader {
 public:
  ElementReader(const Type& type, const TimeZone& zone)
      : packer_(type, {.zone = &zone}, ElementPacker::Misfits::use_default), shortcut_(shortcut_for(type)) {
    if (type.id() == TypeId::array) items_ = std::make_shared<ElementReader>(type.element(), zone);
  }

  /// `out` is `results` or one of its children.
  void read(Element element, JsonResults& results, VectorBuilder& out) const {
    if (items_ && element.is_array()) {
      for (const Element item : simdjson::dom::array(element)) items_->read(item, results, out.child());
      out.end_row();
    } else if (shortcut_ == nullptr || !shortcut_(element, results, out)) {
      results.push_packed(packer_, element, out);
    }
  }

 private:
  /// Returns false, and adds nothing, for an unusual element.
  using Shortcut = bool (*)(Element, JsonResults&, VectorBuilder&);

  static Shortcut shortcut_for(const Type& type) {
    if (type.id() == TypeId::string) return push_json_text;
    if (!type.is_float() && (!type.is_integer() || type.id() == TypeId::boolean)) return nullptr;
    return visit_number(type.physical(), []<typename T>() -> Shortcut {
      if constexpr (sizeof(T) <= sizeof(uint64_t)) return push_json_number<T>;
      return nullptr;
    });
  }

  ElementPacker packer_;
  Shortcut shortcut_;
  std::shared_ptr<const ElementReader> items_;  ///< For an array.
};

Binding extract_as(Call& call, size_t count, const Type& type) {
  return follow_path(call, count, type,
                     [reader = ElementReader(type, call.session_zone())](const Extracted& target, JsonResults& out) {
                       reader.read(*target.element, out, out);
                     });
}

/// Adds an array with a tuple for each member of an object: its key, and what `write(value, VectorBuilder&)` adds.
template <typename WriteValue>
void write_pairs(Element object, JsonResults& out, const WriteValue& write) {
  if (!object.is_object()) return out.end_row();
  VectorBuilder& pairs = out.child();
  for (const auto [key, value] : simdjson::dom::object(object)) {
    pairs.child(0).strings().push(key);
    write(value, pairs.child(1));
    pairs.end_row();
  }
  out.end_row();
}

Binder extract_function(TypeId type) {
  return [=](Call& call) {
    call.expect_count(1, SIZE_MAX);
    return extract_as(call, call.size(), type);
  };
}

Type last_argument_type(const Call& call) {
  call.expect_count(2, SIZE_MAX);
  return Type::parse(call.constant_string(call.size() - 1));
}

Binding bind_extract(Call& call) {
  const Type type = last_argument_type(call);
  return extract_as(call, call.size() - 1, type);
}

Binding bind_keys_and_values(Call& call) {
  const Type value = last_argument_type(call);
  return follow_path(call, call.size() - 1, Type::array(Type::tuple({TypeId::string, value})),
                     [reader = ElementReader(value, call.session_zone())](const Extracted& target, JsonResults& out) {
                       write_pairs(*target.element, out,
                                   [&](Element member, VectorBuilder& values) { reader.read(member, out, values); });
                     });
}

void write_true(const Extracted& /*target*/, JsonResults& out) { out.push_number<uint8_t>(1); }
void write_length(const Extracted& target, JsonResults& out) { out.push_number<uint64_t>(length_of(*target.element)); }
void write_key(const Extracted& target, JsonResults& out) { out.strings().push(target.key); }
void write_raw(const Extracted& target, JsonResults& out) { out.strings().push(out.minified(*target.element)); }
void write_array_length(const Extracted& target, JsonResults& out) {
  target.element->is_array() ? write_length(target, out) : out.push_default();
}

void write_bool(const Extracted& target, JsonResults& out) {
  const Element element = *target.element;
  out.push_number<uint8_t>(element.is_bool() ? element.get_bool().value_unsafe()
                                             : element.is_int64() && element.get_int64().value_unsafe() != 0);
}

/// The numbers of ClickHouse's Enum are the characters that simdjson has for the kinds.
void write_type(const Extracted& target, JsonResults& out) {
  const JsonKind kind = target.element->type();
  out.push_number(
      static_cast<int8_t>(kind == JsonKind::NULL_VALUE ? 0 : (kind == JsonKind::BOOL ? 'b' : static_cast<char>(kind))));
}

void write_raw_elements(const Extracted& target, JsonResults& out) {
  if (target.element->is_array()) {
    for (const Element item : simdjson::dom::array(*target.element)) out.child().strings().push(out.minified(item));
  }
  out.end_row();
}

void write_keys(const Extracted& target, JsonResults& out) {
  if (target.element->is_object()) {
    for (const auto member : simdjson::dom::object(*target.element)) out.child().strings().push(member.key);
  }
  out.end_row();
}

void write_raw_members(const Extracted& target, JsonResults& out) {
  write_pairs(*target.element, out,
              [&](Element member, VectorBuilder& values) { values.strings().push(out.minified(member)); });
}

/// A path of SQL/JSON: `$`, then steps such as `.key`, `["key"]`, `[2]` and `[*]`.
class JsonPath {
 public:
  explicit JsonPath(std::string_view path) {
    const auto fail = [path] {
      throw Error(ErrorCode::bad_arguments, "Cannot read the JSON path {}", stoa::quoted_text(path));
    };
    if (!path.starts_with('$')) fail();
    for (std::string_view rest = path.substr(1); !rest.empty();) {
      const char opening = rest[0];
      rest.remove_prefix(1);
      const size_t in_quotes = rest.starts_with('"') || rest.starts_with('\'') ? quoted_length(rest) : 0;
      const std::string_view word = rest.substr(0, in_quotes > 0 ? in_quotes : rest.find_first_of(".[]"));
      rest.remove_prefix(word.size());
      if (word.empty() || (opening != '.' && (opening != '[' || !rest.starts_with(']')))) fail();
      if (opening == '[') rest.remove_prefix(1);
      Step& step = steps_.emplace_back();
      if (in_quotes > 0 || opening == '.') {
        step.key = in_quotes > 0 ? word.substr(1, word.size() - 2) : word;
      } else if (word != "*") {
        const auto [end, status] = std::from_chars(word.begin(), word.end(), step.index.emplace());
        if (status != std::errc() || end != word.end()) fail();
      }
    }
  }

  /// Calls `visit(element)` for all that the steps from `first` on lead to, in the order of the document.
  template <typename Visit>
  void follow(Element parent, const Visit& visit, size_t first = 0) const {
    if (first == steps_.size()) return visit(parent);
    const Step& step = steps_[first];
    if (step.key) {
      if (const Found member = step_by_key(parent, *step.key, false).element) follow(*member, visit, first + 1);
    } else if (parent.is_array()) {
      for (size_t index = 0; const Element item : simdjson::dom::array(parent)) {
        if (index == step.index.value_or(index)) follow(item, visit, first + 1);
        ++index;
      }
    }
  }

 private:
  /// With neither, every element of an array.
  struct Step {
    std::optional<std::string> key;
    std::optional<size_t> index;
  };
  std::vector<Step> steps_;
};

Binder sql_path_function(TypeId type, void (*write)(const JsonPath&, Element, JsonResults&)) {
  return [=](Call& call) {
    call.expect_count(2);
    return follow_path(call, 1, type,
                       [write, path = JsonPath(call.constant_string(1))](const Extracted& root, JsonResults& out) {
                         write(path, *root.element, out);
                       });
  };
}

void has_any(const JsonPath& path, Element root, JsonResults& out) {
  uint8_t found = 0;
  path.follow(root, [&](Element) { found = 1; });
  out.push_number(found);
}

void first_scalar(const JsonPath& path, Element root, JsonResults& out) {
  Found first;
  path.follow(root, [&](Element element) {
    if (!first && !element.is_array() && !element.is_object()) first = element;
  });
  if (!first) return out.push_default();
  out.strings().push(first->is_string() ? first->get_string().value_unsafe() : out.minified(*first));
}

void as_json_array(const JsonPath& path, Element root, JsonResults& out) {
  Buffer<char>& text = out.strings().bytes();
  std::string_view before = "[";
  path.follow(root, [&](Element element) {
    append_text(text, std::exchange(before, ", "));
    append_text(text, out.minified(element));
  });
  out.strings().push(before == "[" ? "" : "]");
}

Binding bind_to_json(Call& call) {
  call.expect_count(1);
  return Kernel{.type = TypeId::string,
                .run = [type = call.type(0), options = TextOptions::of(call.settings(), call.session_zone())](
                           Arguments arguments, size_t rows) {
                  const TextWriter writer(type, arguments[0], TextStyle::json, options);
                  return build_strings(rows, [&](Buffer<char>& out, size_t row) { writer.write(row, out); });
                }};
}

}  // namespace

void register_json_extraction(FunctionRegistry& registry) {
  const Family family(registry);
  const auto add = [&](const std::string& name, const Binder& kernel, std::string_view what, std::string_view path,
                       const char* result) {
    const std::string arguments = fmt::format(R"('{{"a":[1,-2.5],"b":"x"}}'{})", path);
    family.add(name, kernel, fmt::format("`{}(json, key or index...)`: {}", name, what), arguments, result);
    if (name.starts_with("JSONExtract")) {
      family.add(name + "CaseInsensitive", kernel, fmt::format("As {}, with keys in any letter case.", name), arguments,
                 result);
    }
  };
  add("JSONHas", path_function("UInt8", write_true), "1 if there is a value at the path.", ", 'a', 2", "1");
  add("JSONLength", path_function("UInt64", write_length), "the size of an array or object.", ", 'a'", "2");
  add("JSONKey", path_function("String", write_key), "the key of a member.", ", 2", "b");
  add("JSONType",
      path_function("Enum8('Null' = 0, 'String' = 34, 'Array' = 91, 'Bool' = 98, 'Double' = 100, 'Int64' = 108, "
                    "'UInt64' = 117, 'Object' = 123)",
                    write_type),
      "the kind of the value.", ", 'a'", "Array");
  add("JSONExtractInt", extract_function(TypeId::int64), "the value as an Int64.", ", 'a', -1", "-2");
  add("JSONExtractUInt", extract_function(TypeId::uint64), "the value as a UInt64.", ", 'a', 1", "1");
  add("JSONExtractFloat", extract_function(TypeId::float64), "the value as a Float64.", ", 'a', 2", "-2.5");
  add("JSONExtractString", extract_function(TypeId::string), "the value as a String.", ", 'b'", "x");
  add("JSONExtractBool", path_function("UInt8", write_bool), "1 if the value is true.", ", 'b'", "0");
  add("JSONExtractRaw", path_function("String", write_raw), "the value as JSON.", ", 'a'", "[1,-2.5]");
  add("JSONExtractArrayRaw", path_function("Array(String)", write_raw_elements), "each element of an array as JSON.",
      ", 'a'", "['1','-2.5']");
  add("JSONExtractKeys", path_function("Array(String)", write_keys), "the keys of an object.", "", "['a','b']");
  add("JSONExtractKeysAndValuesRaw", path_function("Array(Tuple(String, String))", write_raw_members),
      "each key of an object, with its value as JSON.", "", R"([('a','[1,-2.5]'),('b','"x"')])");
  add("JSONExtract", bind_extract, "the value as the type that the last argument names.", ", 'a', 'Array(Float32)'",
      "[1,-2.5]");
  add("JSONExtractKeysAndValues", bind_keys_and_values,
      "each key of an object, with its value as the type that the last argument names.", ", 'String'",
      "[('a','[1,-2.5]'),('b','x')]");
  constexpr const char* with_path = R"('{"a":[1,2]}', '$.a[*]')";
  family.add("JSON_EXISTS", sql_path_function(TypeId::uint8, has_any),
             "1 if a path of `.key`, `[index]` and `[*]` steps leads to a value.", with_path, "1");
  family.add("JSON_VALUE", sql_path_function(TypeId::string, first_scalar),
             "The first value at such a path that is no array or object, as text.", with_path, "1");
  family.add("JSON_QUERY", sql_path_function(TypeId::string, as_json_array),
             "All values at such a path, as a JSON array.", with_path, "[1, 2]");
  family.add("isValidJSON", path_function("UInt8", write_true), "1 if the text is JSON.", "'{a}'", "0");
  family.add("JSONArrayLength", path_function("Nullable(UInt64)", write_array_length),
             "The size of a JSON array; NULL for other text.", "'[1, 2]'", "2", {"JSON_ARRAY_LENGTH"});
  Family(registry, NullHandling::by_kernel)
      .add("toJSONString", bind_to_json, "Any value as JSON.", "(1, ['a'])", R"([1,["a"]])");
}

}  // namespace stoa
