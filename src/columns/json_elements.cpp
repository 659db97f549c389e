#include "columns/json_elements.h"

#include <cmath>

#include "stoa/base/text.h"
#include "stoa/columns/packed_text.h"

namespace stoa {
namespace {

using Array = simdjson::dom::array;
using Object = simdjson::dom::object;

/// Whether a Variant may take `element` for a value of `type` without turning it into another kind of thing.
bool is_natural(JsonElement element, const Type& type) {
  if (element.is_bool()) return type.id() == TypeId::boolean;
  if (element.is_number()) {
    return type.is_number() && type.id() != TypeId::boolean &&
           (element.is_int64() || element.is_uint64() || !type.is_integer());
  }
  if (element.is_string()) return is_scalar(type.physical()) && !type.is_number();
  return !is_scalar(type.physical()) || type.id() == TypeId::json;
}

}  // namespace

std::optional<JsonElement> find_member(JsonElement parent, std::string_view key) {
  JsonElement member;
  return parent.at_key(key).get(member) == simdjson::SUCCESS ? std::optional(member) : std::nullopt;
}

ElementPacker::ElementPacker(const Type& type, const TextOptions& options, Misfits misfits)
    : type_(type), options_(options), misfits_(misfits) {
  pack_default(type, Reach::whole, whole_default_);
  pack_default(type, Reach::part, part_default_);
  if (is_scalar(type.physical()) && !is_packed(type)) parser_.emplace(type.bare(), options);
  for (const Type& child : type.children()) children_.emplace_back(child, options, misfits);
  for (const Type& alternative : alternatives_to_try(type))
    children_.emplace_back(alternative, options, Misfits::refuse);
  for (const Field& path : type.json_shape().typed_paths) children_.emplace_back(path.type, options, Misfits::refuse);
}

bool ElementPacker::pack(JsonElement element, Reach reach, std::string& out) const {
  if (element.is_null()) {
    out += reach == Reach::whole ? whole_default_ : part_default_;
    return true;
  }
  const size_t start = out.size();
  if (type_.nullable()) out += packed_present;
  if (pack_present(element, reach, out)) return true;
  out.resize(start);
  return false;
}

bool ElementPacker::pack_present(JsonElement element, Reach reach, std::string& out) const {
  if (parser_) return pack_scalar(element, reach, out);
  if (type_.id() == TypeId::array) return pack_elements(element, out);
  if (type_.id() == TypeId::map) return pack_pairs(element, out);
  if (type_.id() == TypeId::tuple) return pack_members(element, out);
  std::string packed;
  if (type_.id() == TypeId::variant) {
    if (!pack_alternative(element, packed)) return false;
  } else if (type_.id() == TypeId::dynamic) {
    pack_inferred(element, {}, options_, 0, packed);
  } else {
    if (!element.is_object()) return false;
    try {
      ObjectPacker().pack(Object(element), {.shape = type_.json_shape(), .typed = children_, .options = options_},
                          packed);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::incorrect_data) throw;
      return false;
    }
  }
  pack_bytes(packed, reach, out);
  return true;
}

bool ElementPacker::pack_inner(std::optional<JsonElement> element, std::string& out) const {
  if (element && pack(*element, Reach::part, out)) return true;
  out += part_default_;
  return !element || misfits_ == Misfits::use_default;
}

bool ElementPacker::pack_scalar(JsonElement element, Reach reach, std::string& out) const {
  const TypeId id = type_.id();
  if (element.is_bool() && type_.is_number()) return pack_text(element.get_bool() ? "1" : "0", reach, out);
  if (element.is_number() && id == TypeId::boolean) {
    pack_number<uint8_t>(element.get_double().value_unsafe() != 0 ? 1 : 0, out);
    return true;
  }
  // For a DateTime64, a whole number counts its units.
  if (element.is_int64() && (type_.is_integer() || id == TypeId::datetime64)) {
    const int64_t number = element.get_int64().value_unsafe();
    return visit_integer(type_.physical(), [&]<typename T>() {
      pack_number(static_cast<T>(number), out);
      return static_cast<Int128>(static_cast<T>(number)) == number && (number >= 0 || std::is_signed_v<T>);
    });
  }
  if (element.is_number() && type_.is_float()) {
    const double number = element.get_double().value_unsafe();
    id == TypeId::float32 ? pack_number(static_cast<float>(number), out) : pack_number(number, out);
    return true;
  }
  const std::string raw = element.is_string() ? std::string() : simdjson::minify(element);
  const std::string_view text = element.is_string() ? element.get_string().value_unsafe() : raw;
  if (pack_text(text, reach, out)) return true;
  // A fraction is cut off on its way into an integer.
  if (!type_.is_integer() || TextParser(TypeId::float64, {}).check(text) != ParseStatus::ok) return false;
  const double whole = std::trunc(value_from_text(TypeId::float64, text).as<double>()) + 0.0;
  return pack_text(fmt::format("{:.0f}", whole), reach, out);
}

bool ElementPacker::pack_text(std::string_view text, Reach reach, std::string& out) const {
  if (type_.id() == TypeId::string) {
    pack_bytes(text, reach, out);
    return true;
  }
  if (!parser_) return false;
  VectorBuilder value(parser_->type());
  if (parser_->parse(text, value) != ParseStatus::ok) return false;
  pack_value(parser_->type(), value.finish(), 0, reach, out);
  return true;
}

bool ElementPacker::pack_elements(JsonElement element, std::string& out) const {
  if (!element.is_array()) return false;
  for (const JsonElement item : Array(element)) {
    out += packed_element;
    if (!children_[0].pack_inner(item, out)) return false;
  }
  out += packed_end;
  return true;
}

bool ElementPacker::pack_pairs(JsonElement element, std::string& out) const {
  if (!element.is_object()) return false;
  const std::vector<ElementPacker>& pair = children_[0].children_;
  for (const auto [key, value] : Object(element)) {
    out += packed_element;
    if (pair[0].pack_text(key, Reach::part, out)) {
      if (!pair[1].pack_inner(value, out)) return false;
    } else {
      if (misfits_ == Misfits::refuse) return false;
      out.pop_back();
    }
  }
  out += packed_end;
  return true;
}

bool ElementPacker::pack_members(JsonElement element, std::string& out) const {
  const bool by_name = element.is_object() && !type_.member_names().empty();
  std::vector<JsonElement> items;
  if (element.is_array()) {
    for (const JsonElement item : Array(element)) items.push_back(item);
  } else if (element.is_object() && !by_name) {
    for (const auto member : Object(element)) items.push_back(member.value);
  }
  if (!by_name && items.size() != children_.size() && misfits_ == Misfits::refuse) return false;
  for (size_t i = 0; i < children_.size(); ++i) {
    std::optional<JsonElement> member = by_name ? find_member(element, type_.member_names()[i]) : std::nullopt;
    if (i < items.size()) member = items[i];
    if (!children_[i].pack_inner(member, out)) return false;
  }
  return true;
}

bool ElementPacker::pack_alternative(JsonElement element, std::string& out) const {
  for (const bool natural : {true, false}) {
    for (const ElementPacker& alternative : children_) {
      if (is_natural(element, alternative.type_) != natural) continue;
      out.clear();
      pack_tag(alternative.type_.name(), out);
      if (alternative.pack(element, Reach::whole, out)) return true;
    }
  }
  return false;
}

void ElementPacker::pack_document(std::string_view text, std::string& out) const {
  struct Scratch {
    simdjson::dom::parser parser;
    ObjectPacker packer;
  };
  // A thread keeps the memory that small documents need, but not that of a large one.
  constexpr size_t most_kept_bytes = 64 << 10;
  thread_local Scratch kept;
  std::optional<Scratch> own;
  Scratch& scratch = text.size() <= most_kept_bytes ? kept : own.emplace();
  JsonElement root;
  if (const auto status = scratch.parser.parse(text.data(), text.size()).get(root); status != simdjson::SUCCESS) {
    throw Error(ErrorCode::incorrect_data, "Cannot parse {} as JSON: {}", excerpt(text),
                simdjson::error_message(status));
  }
  if (!root.is_object()) throw Error(ErrorCode::incorrect_data, "The JSON {} is not an object", excerpt(text));
  scratch.packer.pack(Object(root), {.shape = type_.json_shape(), .typed = children_, .options = options_}, out);
}

void ObjectPacker::pack(Object object, const Rules& rules, std::string& out) {
  path_.clear();
  bytes_.clear();
  leaves_.clear();
  entries_.clear();
  add_members(object, rules);
  const std::string_view bytes = bytes_;
  for (const Leaf& leaf : leaves_) {
    entries_.push_back({.path = bytes.substr(leaf.begin, leaf.middle - leaf.begin),
                        .value = bytes.substr(leaf.middle, leaf.end - leaf.middle)});
  }
  settle_entries(entries_, rules.shape, rules.options.json_skip_duplicated_paths);
  pack_object(entries_, out);
}

/// Requires: `path_` is that of `object` with a dot after it, or empty at the top.
void ObjectPacker::add_members(Object object, const Rules& rules) {
  // Each leaf spells out its whole path, so a small document can stand for very many bytes.
  constexpr size_t most_bytes = size_t{1} << 30;
  const size_t prefix = path_.size();
  for (const simdjson::dom::key_value_pair member : object) {
    path_.resize(prefix);
    path_ += member.key;
    if (member.value.is_null() || rules.shape.skips(path_) || add_typed(object, member, rules)) continue;
    if (member.value.is_object()) {
      path_ += '.';
      add_members(Object(member.value), rules);
      continue;
    }
    const size_t begin = bytes_.size();
    if (begin > most_bytes) throw Error(ErrorCode::too_large_string_size, "A JSON object takes more than 1 GiB");
    bytes_ += path_;
    pack_inferred(member.value, rules.shape, rules.options, rules.depth, bytes_);
    leaves_.push_back({.begin = begin, .middle = begin + path_.size(), .end = bytes_.size()});
  }
}

/// False if `member` is not the value of a typed path.
bool ObjectPacker::add_typed(Object parent, simdjson::dom::key_value_pair member, const Rules& rules) {
  const Field* typed = rules.typed.empty() ? nullptr : rules.shape.find_typed(path_);
  if (typed == nullptr) return false;
  if (member.value.is_object()) {
    // Both `a` and `a.b` may have values, which the text shows as the same key twice.
    for (const auto [key, value] : parent) {
      if (key == member.key && !value.is_object()) return false;
    }
  }
  const size_t begin = bytes_.size();
  bytes_ += path_;
  pack_tag("", bytes_);
  if (rules.typed[typed - rules.shape.typed_paths.data()].pack(member.value, Reach::whole, bytes_)) {
    leaves_.push_back({.begin = begin, .middle = begin + path_.size(), .end = bytes_.size()});
  } else if (!rules.options.json_skip_invalid_typed_paths) {
    throw Error(ErrorCode::incorrect_data, "The JSON path {} has {}, which is not a value of {}", quoted_name(path_),
                excerpt(simdjson::minify(member.value)), typed->type.name())
        .with_hint("Set type_json_skip_invalid_typed_paths = 1 to store the default instead.");
  }
  return true;
}

}  // namespace stoa
