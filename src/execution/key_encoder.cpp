#include "execution/key_encoder.h"

namespace stoa {
namespace {

/// `values`, with 0 under the NULL marks of `column`.
Vector zero_under_nulls(const Vector& values, const Vector& column) {
  if (column.nulls() == nullptr) return values;
  const Vector marks = column.null_marks().flatten();
  const Vector flat = values.flatten();
  return visit_width(byte_width(flat.physical()), [&]<typename T>() {
    Buffer<T> result(flat.size());
    std::ranges::transform(flat.values<T>(), marks.values<uint8_t>(), result.begin(),
                           [](T value, uint8_t null) { return static_cast<T>(value & (T{null} - 1)); });
    return Vector(std::move(result));
  });
}

void split_halves(const Vector& wide, KeyParts& parts) {
  const Vector flat = wide.flatten();
  for (const int shift : {0, 64}) {
    Buffer<uint64_t> half(flat.size());
    std::ranges::transform(flat.values<UInt128>(), half.begin(),
                           [&](UInt128 value) { return static_cast<uint64_t>(value >> shift); });
    parts.emplace_back(std::move(half));
  }
}

Vector join_halves(const Vector& low, const Vector& high) {
  Buffer<UInt128> wide(low.size());
  std::ranges::transform(low.values<uint64_t>(), high.values<uint64_t>(), wide.begin(),
                         [](uint64_t a, uint64_t b) { return (UInt128{b} << 64) | a; });
  return Vector(std::move(wide));
}

bool is_wide(const Type& type) { return type.physical() == Physical::u128 || type.physical() == Physical::i128; }

}  // namespace

KeyEncoder::KeyEncoder(std::span<const Type> types) {
  for (const Type& type : types) {
    const bool numeric = is_number(type.physical());
    columns_.push_back({.type = type, .ids = numeric ? nullptr : std::make_unique<StringIds>()});
    if (is_wide(type)) {
      widths_.insert(widths_.end(), 2, sizeof(uint64_t));
    } else {
      widths_.push_back(numeric ? byte_width(type.physical()) : sizeof(uint32_t));
    }
    if (type.nullable()) widths_.push_back(1);
  }
}

KeyParts KeyEncoder::encode(std::span<const Vector> columns) {
  KeyParts parts;
  parts.reserve(widths_.size());
  for (size_t i = 0; i < columns_.size(); ++i) {
    const auto& [type, ids, strings] = columns_[i];
    const Vector& column = columns[i];
    Vector values;
    if (ids) {
      values = ids->ids_of(type.is_bytes() ? column : serialize_rows(type, column));
    } else {
      values = (column.is_coded() ? column.flatten() : column).without_nulls();
    }
    if (type.nullable()) values = zero_under_nulls(values, column);
    if (is_wide(type)) {
      split_halves(values, parts);
    } else {
      parts.push_back(std::move(values));
    }
    if (type.nullable()) parts.push_back(column.null_marks());
  }
  return parts;
}

void KeyEncoder::freeze() {
  for (Column& column : columns_) {
    if (column.ids) column.ids->freeze();
  }
}

void KeyEncoder::finish() {
  for (Column& column : columns_) {
    if (column.ids) column.strings = std::exchange(column.ids, nullptr)->finish();
  }
}

std::vector<Vector> KeyEncoder::decode(std::span<const Vector> parts) const {
  std::vector<Vector> columns;
  auto part = parts.begin();
  for (const auto& [type, ids, strings] : columns_) {
    Vector column = *part++;
    if (is_wide(type)) column = join_halves(column, *part++);
    column = strings ? Vector::coded(column, strings) : column.reinterpret(type.physical());
    if (!is_scalar(type.physical())) column = deserialize_rows(type, column);
    columns.push_back(type.nullable() ? column.with_nulls(*part++) : column);
  }
  return columns;
}

}  // namespace stoa
