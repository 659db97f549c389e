#pragma once

#include <memory>
#include <span>
#include <vector>

#include "stoa/base/buffer.h"
#include "stoa/columns/value.h"

namespace stoa {

class Dictionary;
class Selection;

/// The rows that a source puts in one batch. Operators accept any number.
inline constexpr size_t batch_rows = 8192;

/// Keeps memory alive.
using Owner = std::shared_ptr<const void>;

enum class Shape : uint8_t {
  flat,        ///< A value for each row.
  constant,    ///< One value for all rows.
  dictionary,  ///< A code for each row, naming an entry of a Dictionary. Numbers and strings only.
};

/// A run of values of one column: immutable, cheap to copy, and safe to share between threads. It knows its physical
/// form but not its SQL type. Any vector of a nullable type may mark rows as NULL, or have no marks; under a mark
/// lies some valid filler (for an Enum or FixedString, perhaps not a valid one). The children of an array or tuple may
/// have any shape. Values, codes and marks, but not the bytes of strings, may be read buffer_padding bytes too far.
class Vector {
 public:
  /// No rows.
  Vector() = default;

  /// Numbers.
  template <typename T>
  explicit Vector(Buffer<T> values)
      : physical_(physical_of<T>), size_(values.size()), values_(share(std::move(values))) {
    static_assert(is_number(physical_of<T>));
  }

  /// Strings whose bytes `bytes` keeps alive.
  Vector(Buffer<std::string_view> views, Owner bytes);

  /// Numbers, from their bytes.
  [[nodiscard]] static Vector from_bytes(Physical physical, Buffer<char> bytes);

  /// Row i has the elements from offsets[i] to offsets[i + 1]. Requires: they run from 0 to elements.size().
  [[nodiscard]] static Vector array(Buffer<uint32_t> offsets, Vector elements);
  [[nodiscard]] static Vector tuple(std::vector<Vector> members, size_t rows);

  /// `codes` is a flat or constant vector of uint32_t, whose NULL marks are kept.
  [[nodiscard]] static Vector coded(const Vector& codes, std::shared_ptr<const Dictionary> dictionary);
  [[nodiscard]] static Vector constant(const Type& type, const Value& value, size_t rows);

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] Physical physical() const { return physical_; }
  [[nodiscard]] Shape shape() const { return shape_; }
  [[nodiscard]] bool is_flat() const { return shape_ == Shape::flat; }
  [[nodiscard]] bool is_constant() const { return shape_ == Shape::constant; }
  [[nodiscard]] bool is_coded() const { return shape_ == Shape::dictionary; }

  // A constant answers the following for its one row.

  /// Numbers, also as another type of the same width, or std::string_view. Requires: not coded.
  template <typename T>
  [[nodiscard]] std::span<const T> values() const {
    STOA_ASSERT(!is_coded() && is_scalar(physical_) && byte_width(physical_) == sizeof(T));
    return {static_cast<const T*>(values_.get()), stored_rows()};
  }

  /// A byte for each row, 1 for NULL and else 0; or null if there are no marks.
  [[nodiscard]] const uint8_t* nulls() const { return static_cast<const uint8_t*>(nulls_.get()); }

  /// An array's offsets: one more than its rows.
  [[nodiscard]] std::span<const uint32_t> offsets() const;

  /// A tuple's members, or an array's elements as the only child.
  [[nodiscard]] std::span<const Vector> children() const;
  [[nodiscard]] const Vector& elements() const { return children()[0]; }

  /// What keeps the bytes of strings alive, for vectors that point into them. Requires: not coded.
  [[nodiscard]] const Owner& bytes_owner() const { return extra_; }

  // These require a coded vector.
  [[nodiscard]] std::span<const uint32_t> codes() const { return {static_cast<const uint32_t*>(values_.get()), size_}; }
  [[nodiscard]] const Dictionary& dictionary() const { return *static_cast<const Dictionary*>(extra_.get()); }
  [[nodiscard]] std::shared_ptr<const Dictionary> shared_dictionary() const;

  /// The codes and NULL marks as a flat vector.
  [[nodiscard]] Vector code_vector() const;

  // These take any shape, and keep it where they can.

  [[nodiscard]] bool is_null(size_t row) const { return nulls_ && nulls()[is_constant() ? 0 : row] != 0; }

  /// Slow: for constants and metadata.
  [[nodiscard]] Value value(size_t row) const;

  /// The same rows, flat at the top.
  [[nodiscard]] Vector flatten() const;

  /// The same rows, flat in all children too.
  [[nodiscard]] Vector flatten_deep() const;

  /// The constant that has row `row` `rows` times. Requires: row < size(), unless this is a constant.
  [[nodiscard]] Vector repeat(size_t row, size_t rows) const;

  /// A constant's value as a flat vector of one row.
  [[nodiscard]] Vector single() const;

  [[nodiscard]] Vector slice(size_t begin, size_t count) const;
  [[nodiscard]] Vector take(std::span<const uint32_t> rows) const;
  [[nodiscard]] Vector filter(const Selection& selection) const;

  /// The NULL marks as a vector of uint8_t.
  [[nodiscard]] Vector null_marks() const;

  /// With these NULL marks, a vector of 0 and 1, instead of its own.
  [[nodiscard]] Vector with_nulls(const Vector& marks) const;
  [[nodiscard]] Vector without_nulls() const;

  /// The same bits as numbers of another physical type of the same width. Requires: not coded.
  [[nodiscard]] Vector reinterpret(Physical physical) const;

  /// The same rows, holding on to no memory that they do not need, a shared Dictionary aside.
  [[nodiscard]] Vector compact() const;

  /// Roughly the bytes that the rows take, without a shared Dictionary.
  [[nodiscard]] size_t byte_size() const;

  /// The rows of all `pieces` in turn. Codes survive if all share one dictionary. Requires: at least one piece.
  [[nodiscard]] static Vector concat(std::span<const Vector> pieces);

  /// As concat, for arrays or tuples whose children `join` puts together.
  [[nodiscard]] static Vector concat_nested(std::span<const Vector> pieces, Vector (*join)(std::span<const Vector>));

 private:
  template <typename T>
  static Owner share(Buffer<T> buffer) {
    if (buffer.data() == nullptr) buffer.reserve(0);
    const T* data = buffer.data();
    return {std::make_shared<Buffer<T>>(std::move(buffer)), data};
  }

  /// The same kind of vector with `rows` rows, whose values and marks `move(data, width)` makes from its own.
  template <typename Move>
  [[nodiscard]] Vector rearranged(size_t rows, const Move& move) const;

  [[nodiscard]] size_t stored_rows() const { return is_constant() ? 1 : size_; }
  [[nodiscard]] size_t stored_width() const { return is_coded() ? sizeof(uint32_t) : byte_width(physical_); }
  [[nodiscard]] Vector resized(size_t rows) const;

  Physical physical_ = Physical::u8;
  Shape shape_ = Shape::flat;
  size_t size_ = 0;
  Owner values_;  ///< Numbers, views, codes or offsets.
  Owner nulls_;
  Owner extra_;  ///< The bytes of strings, the children or the dictionary.
};

/// Columns of equal length. There may be rows without columns.
struct Batch {
  std::vector<Vector> columns;
  size_t rows = 0;

  [[nodiscard]] Batch slice(size_t begin, size_t count) const;
  [[nodiscard]] Batch take(std::span<const uint32_t> indices) const;
  [[nodiscard]] Batch filter(const Selection& selection) const;
  [[nodiscard]] size_t byte_size() const;

  /// Requires: at least one piece.
  [[nodiscard]] static Batch concat(std::span<const Batch> pieces);
};

}  // namespace stoa
