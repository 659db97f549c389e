#include "formats/parquet/schema.h"

#include "stoa/base/time_zone.h"
#include "stoa/columns/json_shape.h"

namespace stoa::parquet {
namespace {

class TreeBuilder {
 public:
  explicit TreeBuilder(std::span<const Element> elements) : rest_(elements) {}

  [[nodiscard]] size_t leaves() const { return leaves_; }

  /// The next element as a plain group, whatever its annotation.
  Node tuple(Levels levels, size_t depth) {
    Node node{.kind = Node::Kind::tuple, .element = take(), .levels = levels};
    while (node.children.size() < node.element.children) node.children.push_back(field(levels, depth + 1));
    return node;
  }

 private:
  [[nodiscard]] const Element& peek(size_t ahead = 0) const {
    if (ahead >= rest_.size()) throw Error(ErrorCode::incorrect_data, "The schema ends inside a group");
    return rest_[ahead];
  }

  const Element& take() {
    const Element& element = peek();
    rest_ = rest_.subspan(1);
    return element;
  }

  Node field(Levels levels, size_t depth) {
    if (peek().repetition == Repetition::repeated) {
      Node list{.kind = Node::Kind::array, .element = peek(), .levels = levels};
      list.children.push_back(content(levels.in_list(), depth));
      return list;
    }
    if (peek().repetition == Repetition::optional) ++levels.definition;
    return content(levels, depth);
  }

  /// The next element, whose own repetition `levels` has counted.
  Node content(Levels levels, size_t depth) {
    if (depth > max_nesting) {
      throw Error(ErrorCode::too_deep_recursion, "The schema is nested more than {} deep", max_nesting);
    }
    if (peek().storage) return {.element = take(), .levels = levels, .chunk = leaves_++};
    const Meaning meaning = peek().annotation.meaning;
    const bool wraps_list = peek().children == 1 && peek(1).repetition == Repetition::repeated;
    const bool is_map = wraps_list && meaning == Meaning::map && peek(1).children == 2;
    if (!is_map && !(wraps_list && meaning == Meaning::list)) return tuple(levels, depth);
    Node node{.kind = is_map ? Node::Kind::map : Node::Kind::array, .element = take(), .levels = levels};
    if (is_map) {
      node.children.push_back(tuple(levels.in_list(), depth + 1));
    } else if (wraps_element(node.element.name)) {
      take();
      node.children.push_back(field(levels.in_list(), depth + 2));
    } else {
      node.children.push_back(content(levels.in_list(), depth + 1));
    }
    return node;
  }

  /// Whether the repeated field of a list only wraps the element. In older files it is the element.
  [[nodiscard]] bool wraps_element(const std::string& list_name) const {
    return peek().children == 1 && peek().name != "array" && peek().name != list_name + "_tuple" &&
           peek(1).repetition != Repetition::repeated;
  }

  std::span<const Element> rest_;
  size_t leaves_ = 0;
};

Type decimal_type(const Annotation& annotation) {
  constexpr uint32_t most_digits = 38;
  if (annotation.precision > most_digits) {
    throw Error(ErrorCode::not_implemented, "A decimal of {} digits is not supported, only of up to {}",
                annotation.precision, most_digits);
  }
  return Type::decimal(annotation.precision, annotation.scale);
}

Type integer_type(const Element& leaf) {
  const Annotation& annotation = leaf.annotation;
  switch (annotation.meaning) {
    case Meaning::decimal:
      return decimal_type(annotation);
    case Meaning::date:
      return TypeId::date32;
    case Meaning::time:
    case Meaning::timestamp:
      return Type::datetime64(annotation.scale, &TimeZone::utc());
    case Meaning::integer:
      if (annotation.precision == 8) return annotation.is_signed ? TypeId::int8 : TypeId::uint8;
      if (annotation.precision == 16) return annotation.is_signed ? TypeId::int16 : TypeId::uint16;
      [[fallthrough]];
    default:
      if (leaf.storage == Storage::int32) return annotation.is_signed ? TypeId::int32 : TypeId::uint32;
      return annotation.is_signed ? TypeId::int64 : TypeId::uint64;
  }
}

Type fixed_bytes_type(const Element& leaf, const Type& wanted) {
  const Meaning meaning = leaf.annotation.meaning;
  if (leaf.fixed_size == 0) throw Error(ErrorCode::incorrect_data, "Its values have a fixed length of 0");
  if (meaning == Meaning::decimal) return decimal_type(leaf.annotation);
  if (meaning == Meaning::float16 && leaf.fixed_size == 2) return TypeId::float32;
  if (leaf.fixed_size == sizeof(UInt128)) {
    if (meaning == Meaning::uuid) return TypeId::uuid;
    // The format has no annotation for 128-bit integers and IPv6.
    if (is_number(wanted.physical()) && byte_width(wanted.physical()) == sizeof(UInt128) && !wanted.is_decimal()) {
      return wanted.bare();
    }
  }
  return Type::fixed_string(leaf.fixed_size);
}

Type tuple_type(const Node& node) {
  if (node.children.empty()) throw Error(ErrorCode::not_implemented, "A group without fields is not supported");
  std::vector<Type> members;
  std::vector<std::string> names;
  for (const Node& child : node.children) {
    members.push_back(type_of(child));
    names.push_back(child.element.name);
  }
  return Type::tuple(std::move(members), std::move(names));
}

}  // namespace

std::vector<Node> columns_of(const Footer& footer) {
  TreeBuilder builder(footer.elements);
  Node root = builder.tuple({}, 0);
  for (const RowGroup& group : footer.row_groups) {
    if (group.chunks.size() == builder.leaves()) continue;
    throw Error(ErrorCode::incorrect_data, "The schema has {} columns, and a row group {}", builder.leaves(),
                group.chunks.size());
  }
  return std::move(root.children);
}

Type type_of(const Node& node) {
  if (node.kind == Node::Kind::tuple) return tuple_type(node);
  if (node.kind == Node::Kind::array) return Type::array(type_of(node.children[0]));
  if (node.kind == Node::Kind::map) {
    const std::vector<Node>& entry = node.children[0].children;
    return Type::map(type_of(entry[0]).with_nullable(false), type_of(entry[1]));
  }
  const bool is_json = node.element.storage == Storage::bytes && node.element.annotation.meaning == Meaning::json;
  return (is_json ? Type::json({}) : decoded_type(node.element)).with_nullable(node.levels.nullable());
}

Type decoded_type(const Element& leaf, const Type& wanted) {
  switch (leaf.storage.value()) {
    case Storage::boolean:
      return TypeId::boolean;
    case Storage::int32:
    case Storage::int64:
      return integer_type(leaf);
    case Storage::int96:
      // It reaches further than nanoseconds in 64 bits do.
      return Type::datetime64(wanted.is_datetime() || wanted.is_date() ? wanted.scale() : 9, &TimeZone::utc());
    case Storage::float32:
      return TypeId::float32;
    case Storage::float64:
      return TypeId::float64;
    case Storage::bytes:
      return leaf.annotation.meaning == Meaning::decimal ? decimal_type(leaf.annotation) : TypeId::string;
    case Storage::fixed_bytes:
      return fixed_bytes_type(leaf, wanted);
  }
  std::unreachable();
}

Element leaf_for(const Type& type) {
  const auto leaf = [&](Storage storage, Annotation annotation = {}, size_t fixed_size = sizeof(UInt128)) {
    return Element{.repetition = type.nullable() ? Repetition::optional : Repetition::required,
                   .storage = storage,
                   .fixed_size = storage == Storage::fixed_bytes ? static_cast<uint32_t>(fixed_size) : 0,
                   .annotation = annotation};
  };
  const auto by_width = [&](Annotation annotation) {
    const size_t width = byte_width(type.physical());
    if (width == sizeof(UInt128)) return leaf(Storage::fixed_bytes, type.is_decimal() ? annotation : Annotation());
    return leaf(width == sizeof(int64_t) ? Storage::int64 : Storage::int32, annotation);
  };
  if (type.id() == TypeId::boolean) return leaf(Storage::boolean);
  if (type.is_integer() || type.id() == TypeId::ipv4 || type.id() == TypeId::ipv6) {
    const auto bits = static_cast<uint32_t>(8 * byte_width(type.physical()));
    return by_width({.meaning = Meaning::integer, .precision = bits, .is_signed = is_signed(type.physical())});
  }
  if (type.is_float()) return leaf(type.id() == TypeId::float32 ? Storage::float32 : Storage::float64);
  if (type.is_decimal()) return by_width({Meaning::decimal, type.precision(), type.scale()});
  if (type.is_date()) return leaf(Storage::int32, {Meaning::date});
  if (type.is_datetime()) {
    return leaf(Storage::int64, {.meaning = Meaning::timestamp, .scale = std::max((type.scale() + 2) / 3 * 3, 3U)});
  }
  if (type.is_enum()) return leaf(Storage::bytes, {Meaning::enumeration});
  if (type.id() == TypeId::uuid) return leaf(Storage::fixed_bytes, {Meaning::uuid});
  if (type.id() == TypeId::string) return leaf(Storage::bytes, {Meaning::string});
  if (type.id() == TypeId::fixed_string) return leaf(Storage::fixed_bytes, {}, type.fixed_size());
  if (type.id() == TypeId::json) return leaf(Storage::bytes, {Meaning::json});
  throw Error(ErrorCode::unknown_type, "Parquet has no type for {}", type.name()).with_hint("Cast it to another type.");
}

}  // namespace stoa::parquet
