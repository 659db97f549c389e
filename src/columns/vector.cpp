#include "stoa/columns/vector.h"

#include <functional>
#include <numeric>

#include "stoa/columns/builder.h"
#include "stoa/columns/dictionary.h"
#include "stoa/columns/selection.h"

namespace stoa {
namespace {

using Children = std::vector<Vector>;

template <typename Change>
Children each(std::span<const Vector> vectors, const Change& change) {
  Children result;
  result.reserve(vectors.size());
  for (const Vector& vector : vectors) result.push_back(change(vector));
  return result;
}

Buffer<char> gather(const void* values, size_t width, std::span<const uint32_t> rows) {
  Buffer<char> result(rows.size() * width);
  visit_width(width, [&]<typename T>() {
    const auto* from = static_cast<const char*>(values);
    char* to = result.data();
    for (const uint32_t row : rows) {
      std::memcpy(to, from + (row * sizeof(T)), sizeof(T));
      to += sizeof(T);
    }
  });
  return result;
}

Buffer<char> fill(const void* value, size_t width, size_t rows) {
  Buffer<char> result(rows * width);
  visit_width(width, [&]<typename T>() {
    T bits;
    std::memcpy(&bits, value, sizeof(T));
    char* to = result.data();
    for (size_t i = 0; i < rows; ++i) std::memcpy(to + (i * sizeof(T)), &bits, sizeof(T));
  });
  return result;
}

Vector take_arrays(const Vector& arrays, std::span<const uint32_t> rows) {
  const std::span<const uint32_t> from = arrays.offsets();
  Buffer<uint32_t> offsets(rows.size() + 1);
  size_t total = 0;
  offsets[0] = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    total += from[rows[i] + 1] - from[rows[i]];
    offsets[i + 1] = static_cast<uint32_t>(total);
  }
  Buffer<uint32_t> elements(array_offset(total));
  for (size_t i = 0; i < rows.size(); ++i) {
    std::iota(elements.data() + offsets[i], elements.data() + offsets[i + 1], from[rows[i]]);
  }
  return Vector::array(std::move(offsets), arrays.elements().take(elements));
}

Vector concat_strings(std::span<const Vector> pieces, size_t rows) {
  Buffer<std::string_view> views;
  views.reserve(rows);
  auto owners = std::make_shared<std::vector<Owner>>();
  for (const Vector& piece : pieces) {
    views.append(piece.values<std::string_view>());
    if (owners->empty() || owners->back() != piece.bytes_owner()) owners->push_back(piece.bytes_owner());
  }
  return {std::move(views), owners->size() == 1 ? owners->front() : owners};
}

/// Requires: the pieces are flat numbers or strings. Leaves out their NULL marks.
Vector concat_flat(std::span<const Vector> pieces, size_t rows) {
  const Physical physical = pieces[0].physical();
  if (physical == Physical::string) return concat_strings(pieces, rows);
  return visit_width(byte_width(physical), [&]<typename T>() {
    Buffer<T> values;
    values.reserve(rows);
    for (const Vector& piece : pieces) values.append(piece.values<T>());
    return Vector(std::move(values)).reinterpret(physical);
  });
}

}  // namespace

Vector::Vector(Buffer<std::string_view> views, Owner bytes)
    : physical_(Physical::string), size_(views.size()), values_(share(std::move(views))), extra_(std::move(bytes)) {}

Vector Vector::from_bytes(Physical physical, Buffer<char> bytes) {
  STOA_ASSERT(is_number(physical));
  Vector result;
  result.physical_ = physical;
  result.size_ = bytes.size() / byte_width(physical);
  result.values_ = share(std::move(bytes));
  return result;
}

Vector Vector::array(Buffer<uint32_t> offsets, Vector elements) {
  STOA_ASSERT(!offsets.empty() && offsets[0] == 0 && offsets.back() == elements.size());
  Vector result;
  result.physical_ = Physical::array;
  result.size_ = offsets.size() - 1;
  result.values_ = share(std::move(offsets));
  const auto children = std::make_shared<Children>();
  children->push_back(std::move(elements));
  result.extra_ = children;
  return result;
}

Vector Vector::tuple(std::vector<Vector> members, size_t rows) {
  for (const Vector& member : members) STOA_ASSERT(member.size() == rows);
  Vector result;
  result.physical_ = Physical::tuple;
  result.size_ = rows;
  result.extra_ = std::make_shared<Children>(std::move(members));
  return result;
}

Vector Vector::coded(const Vector& codes, std::shared_ptr<const Dictionary> dictionary) {
  STOA_ASSERT(codes.physical_ == Physical::u32);
  Vector result = codes.is_constant() ? codes.single() : codes.flatten();
  result.physical_ = dictionary->traits().physical;
  result.shape_ = Shape::dictionary;
  result.extra_ = std::move(dictionary);
  return codes.is_constant() ? result.repeat(0, codes.size_) : result;
}

Vector Vector::constant(const Type& type, const Value& value, size_t rows) {
  return make_vector(type, {&value, 1}).repeat(0, rows);
}

std::span<const uint32_t> Vector::offsets() const {
  STOA_ASSERT(physical_ == Physical::array);
  return {static_cast<const uint32_t*>(values_.get()), stored_rows() + 1};
}

std::span<const Vector> Vector::children() const {
  if (is_scalar(physical_)) return {};
  return *static_cast<const Children*>(extra_.get());
}

std::shared_ptr<const Dictionary> Vector::shared_dictionary() const {
  STOA_ASSERT(is_coded());
  return std::static_pointer_cast<const Dictionary>(extra_);
}

Vector Vector::code_vector() const {
  STOA_ASSERT(is_coded());
  Vector result;
  result.physical_ = Physical::u32;
  result.size_ = size_;
  result.values_ = values_;
  result.nulls_ = nulls_;
  return result;
}

Value Vector::value(size_t row) const {
  if (is_null(row)) return {};
  if (is_coded()) return dictionary().take(codes().subspan(row, 1)).value(0);
  if (is_constant()) row = 0;
  if (is_scalar(physical_)) return visit_scalar(physical_, [&]<typename T>() { return Value(values<T>()[row]); });
  Value::List list;
  if (physical_ == Physical::array) {
    for (size_t i = offsets()[row]; i < offsets()[row + 1]; ++i) list.push_back(elements().value(i));
  } else {
    for (const Vector& member : children()) list.push_back(member.value(row));
  }
  return list;
}

template <typename Move>
Vector Vector::rearranged(size_t rows, const Move& move) const {
  Vector result;
  result.physical_ = physical_;
  result.shape_ = is_coded() ? Shape::dictionary : Shape::flat;
  result.size_ = rows;
  result.values_ = move(values_, stored_width());
  if (nulls_) result.nulls_ = move(nulls_, 1);
  result.extra_ = extra_;
  return result;
}

Vector Vector::resized(size_t rows) const {
  Vector result = *this;
  result.size_ = rows;
  return result;
}

Vector Vector::flatten() const {
  if (is_flat()) return *this;
  if (is_coded()) {
    Vector result = dictionary().take(codes());
    result.nulls_ = nulls_;
    return result;
  }
  if (size_ == 1) return single();
  if (physical_ == Physical::array) return single().take(Buffer<uint32_t>(size_, 0));
  if (physical_ == Physical::tuple) {
    return tuple(each(children(), [&](const Vector& v) { return v.repeat(0, size_); }), size_);
  }
  return rearranged(size_, [&](const Owner& data, size_t width) { return share(fill(data.get(), width, size_)); });
}

Vector Vector::flatten_deep() const {
  Vector result = flatten();
  if (!is_scalar(physical_)) {
    result.extra_ = std::make_shared<Children>(each(result.children(), std::mem_fn(&Vector::flatten_deep)));
  }
  return result;
}

Vector Vector::repeat(size_t row, size_t rows) const {
  if (is_constant()) return resized(rows);
  Vector result = slice(row, 1).flatten();
  if (!result.is_null(0)) result.nulls_ = nullptr;
  result.shape_ = Shape::constant;
  result.size_ = rows;
  return result;
}

Vector Vector::single() const {
  STOA_ASSERT(is_constant());
  Vector result = resized(1);
  result.shape_ = Shape::flat;
  return result;
}

Vector Vector::slice(size_t begin, size_t count) const {
  STOA_ASSERT(begin + count <= size_);
  if (is_constant() || count == size_) return resized(count);
  if (physical_ == Physical::tuple) {
    return tuple(each(children(), [&](const Vector& member) { return member.slice(begin, count); }), count);
  }
  if (physical_ == Physical::array) {
    Buffer<uint32_t> shifted(offsets().subspan(begin, count + 1));
    const uint32_t first = shifted[0];
    for (uint32_t& offset : shifted) offset -= first;
    Vector kept = elements().slice(first, shifted.back());
    return array(std::move(shifted), std::move(kept));
  }
  return rearranged(count, [&](const Owner& data, size_t width) {
    return Owner(data, static_cast<const char*>(data.get()) + (begin * width));
  });
}

Vector Vector::take(std::span<const uint32_t> rows) const {
  if (is_constant()) return resized(rows.size());
  if (physical_ == Physical::array) return take_arrays(*this, rows);
  if (physical_ == Physical::tuple) {
    return tuple(each(children(), [&](const Vector& member) { return member.take(rows); }), rows.size());
  }
  return rearranged(rows.size(),
                    [&](const Owner& data, size_t width) { return share(gather(data.get(), width, rows)); });
}

Vector Vector::filter(const Selection& selection) const {
  STOA_ASSERT(selection.size() == size_);
  if (is_constant() || selection.is_all()) return resized(selection.count());
  if (!is_scalar(physical_)) return take(selection.rows());
  return rearranged(selection.count(), [&](const Owner& data, size_t width) {
    Buffer<char> kept(selection.count() * width);
    selection.compress(data.get(), width, kept.data());
    return share(std::move(kept));
  });
}

Vector Vector::null_marks() const {
  if (!nulls_) return Vector(Buffer<uint8_t>(1, 0)).repeat(0, size_);
  Vector result;
  result.shape_ = is_constant() ? Shape::constant : Shape::flat;
  result.size_ = size_;
  result.values_ = nulls_;
  return result;
}

Vector Vector::with_nulls(const Vector& marks) const {
  STOA_ASSERT(marks.size_ == size_ && marks.physical_ == Physical::u8);
  if (marks.is_constant() && marks.values<uint8_t>()[0] == 0) return without_nulls();
  STOA_ASSERT(is_scalar(physical_));
  const bool stays_constant = is_constant() && marks.is_constant();
  Vector result = is_constant() && !stays_constant ? flatten() : *this;
  result.nulls_ = stays_constant ? marks.values_ : marks.flatten().values_;
  return result;
}

Vector Vector::without_nulls() const {
  Vector result = *this;
  result.nulls_ = nullptr;
  return result;
}

Vector Vector::reinterpret(Physical physical) const {
  STOA_ASSERT(!is_coded() && is_number(physical_) && is_number(physical) && byte_width(physical) == stored_width());
  Vector result = *this;
  result.physical_ = physical;
  return result;
}

Vector Vector::compact() const {
  if (is_constant()) return single().compact().repeat(0, size_);
  if (!is_scalar(physical_)) {
    Vector result = *this;
    result.extra_ = std::make_shared<Children>(each(children(), std::mem_fn(&Vector::compact)));
    return result;
  }
  if (physical_ == Physical::string && is_flat()) {
    StringBuilder strings;
    strings.reserve(size_, byte_size() - (size_ * sizeof(std::string_view)));
    for (const std::string_view text : values<std::string_view>()) strings.push(text);
    return strings.finish().with_nulls(null_marks().compact());
  }
  return rearranged(size_, [&](const Owner& data, size_t width) {
    return share(Buffer<char>(std::span(static_cast<const char*>(data.get()), size_ * width)));
  });
}

size_t Vector::byte_size() const {
  size_t bytes = physical_ == Physical::array ? offsets().size_bytes() : 0;
  for (const Vector& child : children()) bytes += child.byte_size();
  if (is_scalar(physical_)) bytes += stored_rows() * stored_width();
  if (physical_ == Physical::string && !is_coded()) {
    for (const std::string_view text : values<std::string_view>()) bytes += text.size();
  }
  return is_constant() ? bytes * size_ : bytes;
}

Vector Vector::concat(std::span<const Vector> pieces) {
  STOA_ASSERT(!pieces.empty());
  Children filled;
  std::ranges::copy_if(pieces, std::back_inserter(filled), [](const Vector& piece) { return piece.size_ > 0; });
  if (filled.size() <= 1) return filled.empty() ? pieces[0] : filled[0];

  const Vector& first = filled[0];
  if (!is_scalar(first.physical_)) return concat_nested(filled, concat);
  if (std::ranges::all_of(filled, [&](const Vector& v) { return v.is_coded() && v.extra_ == first.extra_; })) {
    return coded(concat(each(filled, std::mem_fn(&Vector::code_vector))), first.shared_dictionary());
  }
  size_t rows = 0;
  for (Vector& piece : filled) {
    STOA_ASSERT(piece.physical_ == first.physical_);
    piece = piece.flatten();
    rows += piece.size_;
  }
  Vector result = concat_flat(filled, rows);
  if (std::ranges::none_of(filled, &Vector::nulls)) return result;
  return result.with_nulls(concat(each(filled, std::mem_fn(&Vector::null_marks))));
}

Vector Vector::concat_nested(std::span<const Vector> pieces, Vector (*join)(std::span<const Vector>)) {
  const Children flat = each(pieces, std::mem_fn(&Vector::flatten));
  Children joined;
  for (size_t i = 0; i < flat[0].children().size(); ++i) {
    joined.push_back(join(each(flat, [&](const Vector& piece) { return piece.children()[i]; })));
  }
  if (flat[0].physical_ == Physical::tuple) {
    size_t rows = 0;
    for (const Vector& piece : flat) rows += piece.size_;
    return tuple(std::move(joined), rows);
  }
  Buffer<uint32_t> offsets(1, 0);
  for (const Vector& piece : flat) {
    const uint32_t shift = array_offset(offsets.back() + piece.elements().size()) - piece.offsets().back();
    std::ranges::transform(piece.offsets().subspan(1), offsets.extend(piece.size_),
                           [&](uint32_t offset) { return offset + shift; });
  }
  return array(std::move(offsets), std::move(joined[0]));
}

Batch Batch::slice(size_t begin, size_t count) const {
  return {.columns = each(columns, [&](const Vector& column) { return column.slice(begin, count); }), .rows = count};
}

Batch Batch::take(std::span<const uint32_t> indices) const {
  return {.columns = each(columns, [&](const Vector& column) { return column.take(indices); }), .rows = indices.size()};
}

Batch Batch::filter(const Selection& selection) const {
  return {.columns = each(columns, [&](const Vector& column) { return column.filter(selection); }),
          .rows = selection.count()};
}

size_t Batch::byte_size() const {
  size_t bytes = 0;
  for (const Vector& column : columns) bytes += column.byte_size();
  return bytes;
}

Batch Batch::concat(std::span<const Batch> pieces) {
  STOA_ASSERT(!pieces.empty());
  Batch result;
  for (const Batch& piece : pieces) result.rows += piece.rows;
  Children column(pieces.size());
  for (size_t i = 0; i < pieces[0].columns.size(); ++i) {
    std::ranges::transform(pieces, column.begin(), [&](const Batch& piece) { return piece.columns[i]; });
    result.columns.push_back(Vector::concat(column));
  }
  return result;
}

}  // namespace stoa
