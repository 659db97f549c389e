#include <ranges>

#include "formats/native_layout.h"
#include "formats/row_binary.h"
#include "stoa/columns/packed_object.h"
#include "stoa/formats/native.h"

namespace stoa {
namespace {

using namespace native_layout;

constexpr size_t max_names = 100'000;
constexpr size_t max_empty_rows = size_t{1} << 24;

/// Values of Dynamic, from strings that each hold one in RowBinary.
Vector from_binary(const Vector& strings) {
  VectorBuilder values(TypeId::dynamic);
  for (const std::string_view text : strings.values<std::string_view>()) {
    ByteReader bytes(text);
    read_binary_value(values.type(), bytes, &values);
    if (!bytes.at_end()) throw Error(ErrorCode::incorrect_data, "A value of Dynamic has bytes after its end");
  }
  return values.finish();
}

/// Puts objects together from the values of their paths.
class ObjectAssembler {
 public:
  explicit ObjectAssembler(const JsonShape& shape) : shape_(&shape) {}

  /// `values` are packed, one for each object. `path` must outlive the assembler.
  void add_column(std::string_view path, const Vector& values) {
    const bool is_typed = values.values<std::string_view>()[0].starts_with('\0');
    if (!is_typed && !is_dynamic(path)) return;
    owners_.push_back(values.bytes_owner());
    for (const auto [row, value] : values.values<std::string_view>() | std::views::enumerate) add(row, {path, value});
  }

  /// A map for each object, from paths to values in RowBinary.
  void add_maps(const Vector& maps) {
    const Vector& paths = maps.elements().children()[0];
    const Vector values = from_binary(maps.elements().children()[1]);
    owners_.push_back(values.bytes_owner());
    for (size_t row = 0; row < maps.size(); ++row) {
      for (size_t i = maps.offsets()[row]; i < maps.offsets()[row + 1]; ++i) {
        const std::string_view path = paths.values<std::string_view>()[i];
        if (is_dynamic(path)) add(row, {path, values.values<std::string_view>()[i]});
      }
    }
  }

  [[nodiscard]] Vector finish(size_t rows) {
    last_.resize(rows, none);
    StringBuilder objects;
    std::vector<JsonEntry> entries;
    std::string packed;
    for (size_t at : last_) {
      for (entries.clear(); at != none; at = leaves_[at].before) entries.push_back(leaves_[at].entry);
      settle_entries(entries, *shape_, false);
      packed.clear();
      pack_object(entries, packed);
      objects.push(packed);
    }
    return objects.finish();
  }

 private:
  static constexpr size_t none = SIZE_MAX;

  struct Leaf {
    JsonEntry entry;
    size_t before = none;  ///< The leaf of the same object that was added before.
  };

  [[nodiscard]] bool is_dynamic(std::string_view path) const {
    if (shape_->find_typed(path) == nullptr) return !shape_->skips(path);
    throw Error(ErrorCode::incorrect_data, "The typed path {} is also among the dynamic ones", excerpt(path));
  }

  void add(size_t row, const JsonEntry& entry) {
    if (is_tagged_null(entry.value)) return;
    if (last_.size() <= row) last_.resize(row + 1, none);
    leaves_.push_back({entry, last_[row]});
    last_[row] = leaves_.size() - 1;
  }

  const JsonShape* shape_;
  std::vector<Owner> owners_;
  Buffer<Leaf> leaves_;
  Buffer<size_t> last_;  ///< The last leaf of each object.
};

size_t checked_count(uint64_t count, StreamReader& input) {
  input.require(count);
  return count;
}

using stoa::checked_count;

/// Reads the data of a column or, without an owner, only passes over it and gives empty vectors.
template <typename Input>
class ColumnDecoder {
 public:
  ColumnDecoder(Input& input, const Owner* owner, const TextOptions& json_text)
      : input_(&input), owner_(owner), json_text_(&json_text) {}

  Vector column(const Type& type, size_t rows) {
    return data(rows == 0 ? Layout{.type = type} : prefix(type, 0), rows);
  }

 private:
  /// A type, with the children of a composite, or the alternatives or paths that the block has of a packed type.
  struct Layout {
    Type type;
    uint64_t version = 0;
    std::vector<Layout> parts;
    size_t shared = SIZE_MAX;        ///< Which part is SharedVariant.
    std::vector<std::string> paths;  ///< Of the parts of JSON that follow its typed paths.
  };

  uint64_t take_version(const Type& type, uint64_t least, uint64_t most) {
    const auto found = input_->template get<uint64_t>();
    if (found >= least && found <= most) return found;
    throw Error(ErrorCode::not_implemented, "Version {} of {} in Native is not supported", found, type.name());
  }

  Layout prefix(const Type& type, size_t depth) {
    constexpr size_t max_depth = 200;
    if (depth > max_depth)
      throw Error(ErrorCode::too_deep_recursion, "A column is nested more than {} deep", max_depth);
    if (type.low_cardinality() && input_->template get<uint64_t>() != key_version)
      throw wrong("has an unknown version");
    Layout layout{.type = type};
    std::vector<Type> parts =
        (is_tagged(type) ? type.alternatives() : type.children()) | std::ranges::to<std::vector>();
    if (type.id() == TypeId::json) parts = path_types(layout);
    if (type.id() == TypeId::dynamic) parts = dynamic_types(layout);
    if (is_tagged(type) && layout.version != flattened) take_version(type, variant_version, variant_version);
    for (const Type& part : parts) layout.parts.push_back(prefix(part, depth + 1));
    return layout;
  }

  std::vector<std::string> names(bool after_limit) {
    if (after_limit) std::ignore = input_->get_varint();
    const uint64_t count = input_->get_varint();
    if (count > max_names) {
      throw Error(ErrorCode::incorrect_data, "A column has {} paths or types in one block, but the limit is {}", count,
                  max_names);
    }
    std::vector<std::string> list;
    while (list.size() < count) list.emplace_back(input_->get_string());
    return list;
  }

  std::vector<Type> path_types(Layout& layout) {
    layout.version = take_version(layout.type, json_with_limit, flattened);
    if (layout.version == json_as_strings) return {};
    layout.paths = names(layout.version == json_with_limit);
    std::vector<Type> types;
    for (const Field& path : layout.type.json_shape().typed_paths) types.push_back(path.type);
    types.resize(types.size() + layout.paths.size(), TypeId::dynamic);
    return types;
  }

  std::vector<Type> dynamic_types(Layout& layout) {
    layout.version = take_version(layout.type, dynamic_with_limit, flattened);
    std::vector<Type> types;
    for (const std::string& name : names(layout.version == dynamic_with_limit)) {
      check_held_type(types.emplace_back(Type::parse(name)));
    }
    if (layout.version == flattened) return types;
    if (types.size() >= null_alternative) {
      throw Error(ErrorCode::incorrect_data, "A Dynamic has {} types in one block of Native, which allows 254",
                  types.size());
    }
    std::ranges::sort(types, {}, &Type::name);
    layout.shared = shared_position(types);
    types.emplace(types.begin() + static_cast<ptrdiff_t>(layout.shared), TypeId::string);
    return types;
  }

  Vector tagged(const Layout& layout, size_t rows) {
    std::vector<uint32_t> counts(layout.parts.size());
    const size_t null_index = layout.version == flattened ? counts.size() : null_alternative;
    Buffer<TypeGroups::Place> places;
    visit_width(index_width(null_index), [&]<typename T>() {
      const std::string_view indexes = input_->get_bytes(rows * sizeof(T));
      for (size_t row = 0; row < rows; ++row) {
        const auto index = static_cast<uint32_t>(load<T>(&indexes[row * sizeof(T)]));
        if (index != null_index && index >= counts.size()) {
          throw Error(ErrorCode::incorrect_data, "A value of {} has a type that the block does not name",
                      layout.type.name());
        }
        places.push_back(index == null_index ? TypeGroups::Place() : TypeGroups::Place{index, counts[index]++});
      }
    });
    std::vector<Vector> pieces;
    for (size_t i = 0; i < counts.size(); ++i) {
      const Vector values = data(layout.parts[i], counts[i]);
      if (owner_ == nullptr) continue;
      pieces.push_back(i == layout.shared ? from_binary(values) : to_tagged(layout.parts[i].type, values));
    }
    return owner_ == nullptr ? Vector() : interleave(layout.type, std::move(pieces), places);
  }

  Vector objects_by_path(const Layout& layout, size_t rows) {
    const JsonShape& shape = layout.type.json_shape();
    ObjectAssembler objects(shape);
    for (const auto& [index, part] : layout.parts | std::views::enumerate) {
      const Vector values = data(part, rows);
      if (owner_ == nullptr) continue;
      const ptrdiff_t dynamic_index = index - std::ssize(shape.typed_paths);
      dynamic_index < 0 ? objects.add_column(shape.typed_paths[index].name, pack_values(part.type, values, ""))
                        : objects.add_column(layout.paths[dynamic_index], values);
    }
    if (layout.version != flattened) {
      const Vector others = data(prefix(Type::map(TypeId::string, TypeId::string), 0), rows);
      if (owner_ != nullptr) objects.add_maps(others);
    }
    return owner_ == nullptr ? Vector() : objects.finish(rows);
  }

  [[nodiscard]] Vector objects_from_text(const Type& type, const Vector& texts) const {
    const TextParser parser(type, *json_text_);
    VectorBuilder values(type);
    for (size_t row = 0; const std::string_view text : texts.values<std::string_view>()) {
      if (texts.is_null(row++)) {
        values.push_default();
      } else if (const ParseStatus status = parser.parse(text, values); status != ParseStatus::ok) {
        throw parser.error(status, text);
      }
    }
    return values.finish();
  }

  static Error wrong(std::string_view fault) {
    return {ErrorCode::incorrect_data, "A LowCardinality column {}", fault};
  }

  /// A row takes a byte or more, except in flattened JSON without paths.
  void check_rows(const Layout& layout, size_t rows) {
    const auto takes_no_bytes = [](this const auto& self, const Layout& part) -> bool {
      if (part.type.id() == TypeId::tuple) return !part.parts.empty() && std::ranges::all_of(part.parts, self);
      return part.type.id() == TypeId::json && part.version == flattened && std::ranges::all_of(part.parts, self);
    };
    if (rows > max_empty_rows || !takes_no_bytes(layout)) std::ignore = checked_count(rows, *input_);
  }

  Vector data(const Layout& layout, size_t rows) {
    const Type& type = layout.type;
    if (rows == 0) return owner_ == nullptr ? Vector() : VectorBuilder(type).finish();
    check_rows(layout, rows);
    if (type.low_cardinality()) return low_cardinality(type, rows);
    if (type.physical() == Physical::array) return array(layout, rows);
    if (type.physical() == Physical::tuple) return tuple(layout, rows);
    if (is_tagged(type)) return tagged(layout, rows);
    const Vector marks = type.nullable() ? numbers(Physical::u8, rows) : Vector();
    const bool is_by_path = type.id() == TypeId::json && layout.version != json_as_strings;
    const Vector values = is_by_path ? objects_by_path(layout, rows) : scalars(type, rows);
    if (owner_ == nullptr) return {};
    const Vector marked = type.nullable() ? values.with_nulls(from_wire(TypeId::boolean, marks)) : values;
    return type.id() == TypeId::json && !is_by_path ? objects_from_text(type, marked) : from_wire(type, marked);
  }

  Vector scalars(const Type& type, size_t rows) {
    return type.is_bytes() ? strings(type, rows) : numbers(type.physical(), rows);
  }

  Vector numbers(Physical physical, size_t rows) {
    const std::span<const char> bytes = input_->get_bytes(rows * byte_width(physical));
    return owner_ == nullptr ? Vector() : Vector::from_bytes(physical, Buffer<char>(bytes));
  }

  /// Works on a copy of a ByteReader, which can stay in registers.
  template <typename Use>
  [[gnu::flatten]] void for_each_string(const Type& type, size_t rows, Use use) {
    std::conditional_t<std::is_same_v<Input, ByteReader>, Input, Input&> input = *input_;
    for (size_t row = 0; row < rows; ++row) use(get_string_value(type, input));
    if constexpr (std::is_same_v<Input, ByteReader>) *input_ = input;
  }

  Vector strings(const Type& type, size_t rows) {
    if (owner_ == nullptr) {
      for_each_string(type, rows, [](std::string_view /*text*/) {});
      return {};
    }
    Buffer<std::string_view> views(rows);
    for_each_string(type, rows, [next = views.data()](std::string_view text) mutable { *next++ = text; });
    return {std::move(views), *owner_};
  }

  Vector array(const Layout& layout, size_t rows) {
    Buffer<uint32_t> offsets(rows + 1);
    offsets[0] = 0;
    for (size_t row = 1; row <= rows; ++row) offsets[row] = array_offset(input_->template get<uint64_t>());
    if (!std::ranges::is_sorted(offsets)) throw Error(ErrorCode::incorrect_data, "The offsets of an array fall");
    Vector elements = data(layout.parts[0], offsets.back());
    return owner_ == nullptr ? Vector() : Vector::array(std::move(offsets), std::move(elements));
  }

  Vector tuple(const Layout& layout, size_t rows) {
    if (layout.parts.empty()) std::ignore = input_->get_bytes(rows);
    std::vector<Vector> members;
    for (const Layout& member : layout.parts) members.push_back(data(member, rows));
    return owner_ == nullptr ? Vector() : Vector::tuple(std::move(members), rows);
  }

  Vector low_cardinality(const Type& type, size_t rows) {
    const auto flags = input_->template get<uint64_t>();
    if ((flags & 0x3fc) != 0x200) throw wrong("does not bring its own keys");
    const Vector keys = data({.type = type.bare()}, input_->template get<uint64_t>());
    if (input_->template get<uint64_t>() != rows) throw wrong("has the wrong number of rows");
    const size_t width = size_t{1} << (flags & 3);
    const std::string_view bytes = input_->get_bytes(rows * width);
    if (owner_ == nullptr) return {};
    Buffer<uint32_t> indexes(rows);
    visit_width(width, [&]<typename T>() {
      for (size_t row = 0; row < rows; ++row) {
        indexes[row] = static_cast<uint32_t>(std::min<UInt128>(load<T>(&bytes[row * width]), UINT32_MAX));
      }
    });
    if (std::ranges::max(indexes) >= keys.size()) throw wrong("has an index past its keys");
    if (!type.nullable()) return keys.take(indexes);
    Buffer<uint8_t> marks(keys.size(), 0);
    marks[0] = 1;
    return keys.with_nulls(Vector(std::move(marks))).take(indexes);
  }

  Input* input_;
  const Owner* owner_;
  const TextOptions* json_text_;
};

}  // namespace

Vector read_native_column(const Type& type, size_t rows, ByteReader& input, const Owner& owner,
                          const TextOptions& json_text) {
  return ColumnDecoder(input, &owner, json_text).column(type, rows);
}

void skip_native_column(const Type& type, size_t rows, ByteReader& input) {
  ColumnDecoder(input, nullptr, {}).column(type, rows);
}

void skip_native_column(const Type& type, size_t rows, StreamReader& input) {
  ColumnDecoder(input, nullptr, {}).column(type, rows);
}

}  // namespace stoa
