#include <map>
#include <numeric>
#include <ranges>

#include "formats/native_layout.h"
#include "formats/row_binary.h"
#include "stoa/base/settings.h"
#include "stoa/columns/packed_object.h"
#include "stoa/columns/string_table.h"
#include "stoa/formats/native.h"

namespace stoa {
namespace {

using namespace native_layout;

/// The keys of a LowCardinality column but for the first, which is NULL or unused, and each row's key counted from 0.
Vector find_keys(const Vector& values, Buffer<uint32_t>& indexes) {
  if (values.physical() != Physical::string) {
    std::iota(indexes.begin(), indexes.end(), 0);
    return values;
  }
  StringTable table;
  std::ranges::transform(values.values<std::string_view>(), indexes.begin(), [&](std::string_view text) {
    table.reserve(1);
    return table.insert(text, hash_bytes(text), std::identity());
  });
  return {Buffer<std::string_view>(table.strings()), values.bytes_owner()};
}

void write_low_cardinality(const Type& type, const Vector& values, Buffer<char>& out) {
  Buffer<uint32_t> indexes(values.size());
  const Vector keys = find_keys(values, indexes);
  const size_t width = index_width(keys.size());
  append_number(keys_follow + std::countr_zero(width), out);
  append_number<uint64_t>(keys.size() + 1, out);
  append_scalars(type, Vector::constant(type.bare(), Value::default_of(type.bare()), 1).flatten(), 0, 1, out);
  append_scalars(type, keys, 0, keys.size(), out);
  append_number<uint64_t>(values.size(), out);
  visit_width(width, [&]<typename T>() {
    for (size_t row = 0; row < values.size(); ++row) {
      append_number(static_cast<T>(values.is_null(row) ? 0 : indexes[row] + 1), out);
    }
  });
}

/// Tagged values, as the strings that SharedVariant and the map of a JSON's other paths hold.
Vector binary_strings(const Vector& tagged) {
  const BinaryValueWriter writer(TypeId::dynamic, tagged, nullptr);
  StringBuilder strings;
  for (size_t row = 0; row < tagged.size(); ++row) {
    writer.write(row, strings.bytes());
    strings.end_string();
  }
  return strings.finish();
}

/// The values of a tagged column, which need not have those that are NULL.
struct SparseColumn {
  Buffer<uint32_t> rows;
  Buffer<std::string_view> values;
};

/// The objects of a JSON column, taken apart.
struct PathColumns {
  PathColumns(const JsonShape& shape, const Vector& objects, size_t max_dynamic_paths) {
    for (const Field& path : shape.typed_paths) typed.emplace_back(path.type);
    JsonEntry entry;
    for (uint32_t row = 0; row < objects.size(); ++row) {
      auto next_typed = typed.begin();
      for (JsonEntries entries(object_at(shape, objects, row)); entries.next(entry);) {
        if (entry.is_typed()) {
          STOA_ASSERT(next_typed != typed.end());
          unpack_value(entry.value.substr(1), *next_typed++);
        } else {
          SparseColumn& column = dynamic[entry.path];
          column.rows.push_back(row);
          column.values.push_back(entry.value);
        }
      }
    }
    other_ends.resize(objects.size(), 0);
    if (dynamic.size() <= max_dynamic_paths) return;
    keep_commonest(max_dynamic_paths);
    for (size_t row = 0; row < objects.size(); ++row) {
      for (JsonEntries entries(object_at(shape, objects, row)); entries.next(entry);) {
        if (entry.is_typed() || dynamic.contains(entry.path)) continue;
        other_paths.push_back(entry.path);
        other_values.push_back(entry.value);
      }
      other_ends[row] = other_paths.size();
    }
  }

  static std::string_view object_at(const JsonShape& shape, const Vector& objects, size_t row) {
    return objects.is_null(row) ? shape.empty_object : objects.values<std::string_view>()[row];
  }

  void keep_commonest(size_t count) {
    auto paths = dynamic | std::views::keys | std::ranges::to<std::vector>();
    std::ranges::stable_sort(paths, std::greater(), [&](std::string_view path) { return dynamic[path].rows.size(); });
    for (const std::string_view path : paths | std::views::drop(count)) dynamic.erase(path);
  }

  std::vector<VectorBuilder> typed;
  std::map<std::string_view, SparseColumn> dynamic;

  // The entries of the paths that are too rare for a column of their own.
  Buffer<uint64_t> other_ends;
  Buffer<std::string_view> other_paths;
  Buffer<std::string_view> other_values;
};

/// Writes the prefix and the data of each part of a column side by side, as both depend on its values.
class ColumnEncoder {
 public:
  ColumnEncoder(Buffer<char>& prefixes, Buffer<char>& data, const TextOptions& json_text, NativeForm form)
      : prefixes_(&prefixes), data_(&data), json_text_(&json_text), form_(form) {}

  void write(const Type& type, const Vector& column) {
    const Vector values = column.flatten();
    const size_t rows = values.size();
    if (type.low_cardinality()) {
      append_number(key_version, *prefixes_);
      if (rows != 0) write_low_cardinality(type, values, *data_);
      return;
    }
    if (type.nullable() && values.nulls() == nullptr) fill(rows, type.id() == TypeId::nothing ? 1 : 0);
    if (type.nullable() && values.nulls() != nullptr)
      data_->append({reinterpret_cast<const char*>(values.nulls()), rows});
    if (type.id() == TypeId::nothing || (type.id() == TypeId::tuple && type.children().empty())) return fill(rows, '0');
    if (type.id() == TypeId::json) return write_json(type, values);
    if (is_tagged(type)) return write_tagged(type, values, std::views::iota(size_t{0}, rows), rows);
    if (is_scalar(type.physical())) return append_scalars(type, values, 0, rows, *data_);
    if (type.physical() == Physical::array) {
      for (const uint64_t end : values.offsets().subspan(1)) append_number(end, *data_);
    }
    for (const auto& [child, elements] : std::views::zip(type.children(), values.children())) write(child, elements);
  }

 private:
  void fill(size_t count, char byte) { data_->resize(data_->size() + count, byte); }

  /// The types that get a column of their own: the commonest, ordered by name.
  [[nodiscard]] std::vector<Type> own_types(const Type& type, const TypeGroups& groups) const {
    auto order = std::views::iota(size_t{0}, groups.size()) | std::ranges::to<std::vector>();
    std::ranges::stable_sort(order, std::greater(), [&](size_t group) { return groups.values(group).size(); });
    if (!form_.flattened)
      order.resize(std::min({order.size(), type.max_dynamic_types(), size_t{null_alternative - 1}}));
    std::vector<Type> types;
    for (const size_t group : order) types.push_back(groups.type(group));
    std::ranges::sort(types, {}, &Type::name);
    return types;
  }

  void write_names(uint64_t version, const auto& names) {
    append_number(form_.flattened ? flattened : version, *prefixes_);
    if (!form_.flattened) append_varint(names.size(), *prefixes_);  // As the limit.
    append_varint(names.size(), *prefixes_);
    for (const auto& name : names) append_string(name, *prefixes_);
  }

  /// A column of `size` rows, of which `rows` have the `tagged` values and all others are NULL.
  void write_tagged(const Type& type, const Vector& tagged, const auto& rows, size_t size) {
    const TypeGroups groups(tagged);
    const bool is_dynamic = type.id() == TypeId::dynamic;
    const bool is_flat = is_dynamic && form_.flattened;
    std::vector<Type> types =
        is_dynamic ? own_types(type, groups) : type.alternatives() | std::ranges::to<std::vector>();
    if (is_dynamic) write_names(dynamic_with_limit, types | std::views::transform(&Type::name));
    if (!is_flat) append_number(variant_version, *prefixes_);

    const size_t shared = is_dynamic && !is_flat ? shared_position(types) : SIZE_MAX;
    if (shared != SIZE_MAX) types.insert(types.begin() + static_cast<ptrdiff_t>(shared), Type());
    std::vector<Vector> columns;
    for (const Type& alternative : types) columns.push_back(VectorBuilder(alternative).finish());
    std::vector<size_t> positions(groups.size(), shared);
    for (size_t group = 0; group < groups.size(); ++group) {
      const auto found = std::ranges::find(types, groups.type(group));
      STOA_ASSERT(found != types.end() || shared != SIZE_MAX);
      if (found != types.end()) columns[positions[group] = found - types.begin()] = groups.values(group);
    }

    Buffer<uint32_t> shared_rows;
    visit_width(is_flat ? index_width(types.size()) : 1, [&]<typename T>() {
      char* indexes = data_->extend(size * sizeof(T));
      for (size_t row = 0; row < size; ++row)
        store(indexes + (row * sizeof(T)), T(is_flat ? types.size() : null_alternative));
      for (uint32_t i = 0; i < groups.places().size(); ++i) {
        const uint32_t group = groups.places()[i].group;
        if (group == TypeGroups::no_group) continue;
        store(indexes + (rows[i] * sizeof(T)), static_cast<T>(positions[group]));
        if (positions[group] == shared) shared_rows.push_back(i);
      }
    });
    for (size_t i = 0; i < types.size(); ++i) {
      i == shared ? write(TypeId::string, binary_strings(tagged.take(shared_rows))) : write(types[i], columns[i]);
    }
  }

  void write_json(const Type& type, const Vector& objects) {
    if (form_.json_as_strings) {
      append_number(json_as_strings, *prefixes_);
      // ClickHouse parses the text under a NULL too.
      const Vector texts = to_strings(type, objects, *json_text_);
      for (size_t row = 0; row < texts.size(); ++row) {
        append_string(texts.is_null(row) ? "{}" : texts.values<std::string_view>()[row], *data_);
      }
      return;
    }
    const JsonShape& shape = type.json_shape();
    PathColumns paths(shape, objects, form_.flattened ? SIZE_MAX : shape.max_dynamic_paths);
    write_names(json_with_limit, paths.dynamic | std::views::keys);
    for (VectorBuilder& typed : paths.typed) write(typed.type(), typed.finish());
    const Type dynamic = Type::dynamic(shape.max_dynamic_types);
    for (auto& [rows, values] : paths.dynamic | std::views::values) {
      write_tagged(dynamic, {std::move(values), objects.bytes_owner()}, rows, objects.size());
    }
    if (form_.flattened) return;
    write(TypeId::uint64, Vector(std::move(paths.other_ends)));
    write(TypeId::string, {std::move(paths.other_paths), objects.bytes_owner()});
    write(TypeId::string, binary_strings({std::move(paths.other_values), objects.bytes_owner()}));
  }

  Buffer<char>* prefixes_;
  Buffer<char>* data_;
  const TextOptions* json_text_;
  NativeForm form_;
};

/// Whether a part of `type` that has a prefix comes after some data.
bool has_late_prefix(const Type& type) {
  const auto has_prefix = [](this const auto& self, const Type& part) -> bool {
    return part.low_cardinality() || is_packed(part) || std::ranges::any_of(part.children(), self);
  };
  return is_packed(type) || std::ranges::any_of(type.children(), has_prefix);
}

}  // namespace

NativeForm NativeForm::of(const Settings& settings) {
  return {.json_as_strings = settings.flag("output_format_native_write_json_as_string"),
          .flattened = settings.flag("output_format_native_use_flattened_dynamic_and_json_serialization")};
}

void write_native_column(const Type& type, const Vector& values, Buffer<char>& out, const TextOptions& json_text,
                         NativeForm form) {
  if (values.size() == 0) return;
  Buffer<char> data;
  ColumnEncoder(out, has_late_prefix(type) ? data : out, json_text, form).write(type, values);
  out.append(data);
}

}  // namespace stoa
