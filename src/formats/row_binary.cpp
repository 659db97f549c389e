#include "formats/row_binary.h"

#include <algorithm>

#include "formats/binary_types.h"
#include "stoa/columns/packed_object.h"

namespace stoa {
namespace {

constexpr size_t max_value_depth = 200;

std::string read_packed(const Type& type, std::string_view tag, ByteReader& input, size_t depth) {
  VectorBuilder value(type);
  read_binary_value(type, input, &value, depth);
  std::string packed;
  pack_tag(tag, packed);
  pack_value(type, from_wire_deep(type, value.finish()), 0, Reach::whole, packed);
  return packed;
}

std::string read_tagged(const Type& tagged, ByteReader& input, size_t depth) {
  const Type type =
      tagged.id() == TypeId::dynamic ? read_type(input) : alternative_at(tagged.alternatives(), input.get<uint8_t>());
  if (type.id() == TypeId::nothing) return std::string(tagged_null);
  check_held_type(type);
  return read_packed(type, type.name(), input, depth);
}

std::string read_object(const JsonShape& shape, ByteReader& input, size_t depth) {
  std::vector<std::pair<std::string_view, std::string>> leaves;
  for (size_t left = checked_count(input.get_varint(), input); left > 0; --left) {
    const std::string_view path = input.get_string();
    const Field* typed = shape.find_typed(path);
    std::string value =
        typed != nullptr ? read_packed(typed->type, "", input, depth) : read_tagged(TypeId::dynamic, input, depth);
    if (!is_tagged_null(value) && !shape.skips(path)) leaves.emplace_back(path, std::move(value));
  }
  std::vector<JsonEntry> entries;
  entries.reserve(leaves.size());
  for (const auto& [path, value] : leaves) entries.push_back({.path = path, .value = value});
  settle_entries(entries, shape, false);
  std::string packed;
  pack_object(entries, packed);
  return packed;
}

}  // namespace

BinaryValueWriter::BinaryValueWriter(const Type& type, const Vector& values, const TextOptions* json_text)
    : type_(type), values_(values.flatten()) {
  if (plain_binary_width(type) != 0 && type.id() != TypeId::ipv6) {
    plain_width_ = plain_binary_width(type);
    visit_width(plain_width_,
                [&]<typename T>() { numbers_ = reinterpret_cast<const char*>(values_.values<T>().data()); });
  } else if (type.id() == TypeId::string && !type.nullable()) {
    strings_ = values_.values<std::string_view>().data();
  } else if (type.id() == TypeId::json && json_text != nullptr) {
    values_ = to_strings(type, values_, *json_text);
    type_ = Type(TypeId::string).with_nullable(type.nullable());
  } else if (type.id() == TypeId::json) {
    GroupedEntries entries(type.json_shape(), values_);
    groups_ = std::move(entries.groups);
    first_entries_ = std::move(entries.offsets);
  } else if (is_tagged(type)) {
    groups_ = TypeGroups(values_);
  }
  for (size_t i = 0; i < type.children().size(); ++i)
    children_.emplace_back(type.children()[i], values_.children()[i], json_text);
  for (size_t group = 0; group < groups_.size(); ++group) {
    children_.emplace_back(groups_.type(group), groups_.values(group), json_text);
    Buffer<char>& prefix = type_prefixes_.emplace_back();
    if (type.id() == TypeId::variant) {
      append_number(position_of(type.alternatives(), groups_.type(group)), prefix);
    } else if (group >= type.json_shape().typed_paths.size()) {
      append_type(groups_.type(group), prefix);
    }
  }
}

void BinaryValueWriter::write_any(size_t row, Buffer<char>& out) const {
  if (type_.nullable()) {
    const bool is_null = values_.is_null(row) || type_.id() == TypeId::nothing;
    out.push_back(is_null ? 1 : 0);
    if (is_null) return;
  }
  if (is_packed(type_)) return is_tagged(type_) ? write_grouped(row, out) : write_object(row, out);
  if (is_scalar(type_.physical())) return append_scalars(type_, values_, row, row + 1, out);
  if (type_.physical() == Physical::tuple) {
    for (const BinaryValueWriter& member : children_) member.write(row, out);
    return;
  }
  const std::span<const uint32_t> offsets = values_.offsets();
  append_varint(offsets[row + 1] - offsets[row], out);
  for (size_t i = offsets[row]; i < offsets[row + 1]; ++i) children_[0].write(i, out);
}

void BinaryValueWriter::write_grouped(size_t index, Buffer<char>& out) const {
  const auto [group, row] = groups_.places()[index];
  if (group == TypeGroups::no_group) {
    return type_.id() == TypeId::variant ? append_number(null_alternative, out) : append_type(TypeId::nothing, out);
  }
  out.append(type_prefixes_[group]);
  children_[group].write(row, out);
}

void BinaryValueWriter::write_object(size_t row, Buffer<char>& out) const {
  append_varint(first_entries_[row + 1] - first_entries_[row], out);
  size_t index = first_entries_[row];
  JsonEntry entry;
  for (JsonEntries entries(values_.values<std::string_view>()[row]); entries.next(entry);) {
    append_string(entry.path, out);
    write_grouped(index++, out);
  }
}

void read_binary_value(const Type& type, ByteReader& input, VectorBuilder* out, size_t depth) {
  if (type.nullable() && input.get<bool>()) {
    if (out != nullptr) out->push_default();
  } else if (is_packed(type)) {
    if (depth > max_value_depth)
      throw Error(ErrorCode::too_deep_recursion, "A value is nested more than {} deep", max_value_depth);
    const std::string packed =
        is_tagged(type) ? read_tagged(type, input, depth + 1) : read_object(type.json_shape(), input, depth + 1);
    if (out != nullptr) out->strings().push(packed);
  } else if (type.is_bytes()) {
    const std::string_view text = get_string_value(type, input);
    if (out != nullptr) out->strings().push(text);
  } else if (is_scalar(type.physical())) {
    const std::string_view bytes = input.get_bytes(byte_width(type.physical()));
    if (out != nullptr) visit_width(bytes.size(), [&]<typename T>() { out->push_number(load<T>(bytes.data())); });
  } else {
    const bool is_tuple = type.physical() == Physical::tuple;
    const size_t count = is_tuple ? type.children().size() : input.get_varint();
    if (!is_tuple) std::ignore = checked_count(count, input);
    for (size_t i = 0; i < count; ++i) {
      const size_t child = is_tuple ? i : 0;
      read_binary_value(type.children()[child], input, out == nullptr ? nullptr : &out->child(child), depth + 1);
    }
    if (out != nullptr) out->end_row();
  }
}

Vector from_wire_deep(const Type& type, const Vector& values) {
  if (is_scalar(type.physical())) return from_wire(type, values);
  if (type.physical() == Physical::array) {
    return Vector::array(Buffer<uint32_t>(values.offsets()), from_wire_deep(type.element(), values.elements()));
  }
  std::vector<Vector> members;
  std::ranges::transform(type.children(), values.children(), std::back_inserter(members), from_wire_deep);
  return Vector::tuple(std::move(members), values.size());
}

}  // namespace stoa
