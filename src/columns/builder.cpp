#include "stoa/columns/builder.h"

#include <limits>

#include "stoa/columns/packed.h"

namespace stoa {

Vector StringBuilder::finish() {
  bytes_.reserve(0);
  Buffer<std::string_view> views(ends_.size());
  size_t begin = 0;
  for (size_t i = 0; i < ends_.size(); ++i) {
    views[i] = {bytes_.data() + begin, ends_[i] - begin};
    begin = ends_[i];
  }
  ends_.clear();
  return {std::move(views), std::make_shared<Buffer<char>>(std::move(bytes_))};
}

VectorBuilder::VectorBuilder(Type type) : type_(std::move(type)) {
  for (const Type& child : type_.children()) children_.emplace_back(child);
  if (type_.physical() == Physical::array) offsets_.push_back(0);
}

size_t VectorBuilder::size() const {
  switch (type_.physical()) {
    case Physical::string:
      return strings_.size();
    case Physical::array:
      return offsets_.size() - 1;
    case Physical::tuple:
      return tuple_rows_;
    default:
      return numbers_.size() >> __builtin_ctzl(byte_width(type_.physical()));
  }
}

void VectorBuilder::end_row() {
  if (type_.physical() == Physical::array) {
    offsets_.push_back(array_offset(children_[0].size()));
  } else {
    ++tuple_rows_;
  }
}

void VectorBuilder::push_default() {
  if (type_.nullable()) {
    nulls_.resize(size(), 0);
    nulls_.push_back(1);
  }
  if (type_.is_enum()) {
    push(type_.enum_entries().front().value);
  } else if (is_packed(type_)) {
    strings_.push(packed_default(type_));
  } else if (type_.is_bytes()) {
    std::fill_n(strings_.bytes().extend(type_.fixed_size()), type_.fixed_size(), '\0');
    strings_.end_string();
  } else if (is_number(type_.physical())) {
    visit_width(byte_width(type_.physical()), [&]<typename T>() { push_number(T{}); });
  } else {
    if (type_.physical() == Physical::tuple) std::ranges::for_each(children_, &VectorBuilder::push_default);
    end_row();
  }
}

void VectorBuilder::push(const Value& value) {
  if (value.is_null()) {
    push_default();
  } else if (type_.is_bytes()) {
    strings_.push(value.text());
  } else if (is_number(type_.physical())) {
    visit_number(type_.physical(), [&]<typename T>() { push_number(value.as<T>()); });
  } else {
    const bool is_tuple = type_.physical() == Physical::tuple;
    STOA_ASSERT(!is_tuple || value.list().size() == children_.size());
    for (size_t i = 0; i < value.list().size(); ++i) children_[is_tuple ? i : 0].push(value.list()[i]);
    end_row();
  }
}

Vector VectorBuilder::finish_values() {
  switch (type_.physical()) {
    case Physical::string:
      return strings_.finish();
    case Physical::array:
      return Vector::array(std::exchange(offsets_, Buffer<uint32_t>(1, 0)), children_[0].finish());
    case Physical::tuple: {
      std::vector<Vector> members;
      members.reserve(children_.size());
      for (VectorBuilder& member : children_) members.push_back(member.finish());
      return Vector::tuple(std::move(members), std::exchange(tuple_rows_, 0));
    }
    default:
      return Vector::from_bytes(type_.physical(), std::move(numbers_));
  }
}

Vector VectorBuilder::finish() {
  Vector values = finish_values();
  if (nulls_.empty()) return values;
  nulls_.resize(values.size(), 0);
  return values.with_nulls(Vector(std::move(nulls_)));
}

Vector make_vector(const Type& type, std::span<const Value> values) {
  VectorBuilder builder(type);
  for (const Value& value : values) builder.push(value);
  return builder.finish();
}

uint32_t array_offset(size_t count) {
  constexpr size_t largest = std::numeric_limits<int32_t>::max();
  if (count > largest) {
    throw Error(ErrorCode::too_large_array_size, "Too many array elements at once: {}, maximum: {}", count, largest);
  }
  return static_cast<uint32_t>(count);
}

}  // namespace stoa
