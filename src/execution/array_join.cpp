#include <numeric>

#include "execution/batches.h"
#include "execution/operators.h"
#include "stoa/columns/builder.h"
#include "stoa/columns/wrap_morsel.h"

namespace stoa {
namespace {

/// A flat `array` with default elements added, so that it has the `longer` offsets.
Vector padded(const Vector& array, const Type& element, std::span<const uint32_t> longer) {
  const std::span<const uint32_t> offsets = array.offsets();
  if (offsets.back() == longer.back()) return array;
  Buffer<uint32_t> places(longer.back(), offsets.back());
  for (size_t row = 0; row < array.size(); ++row) {
    uint32_t* first = places.data() + longer[row];
    std::iota(first, first + (offsets[row + 1] - offsets[row]), offsets[row]);
  }
  const std::array pieces = {array.elements(), Vector::constant(element, Value::default_of(element), 1)};
  return Vector::array(Buffer<uint32_t>(longer), Vector::concat(pieces).take(places));
}

/// The offsets of rows that are as long as the longest of `arrays`, and at least `least`.
Buffer<uint32_t> longest_rows(std::span<const Vector> arrays, uint32_t least) {
  Buffer<uint32_t> offsets(1, 0);
  for (size_t row = 0; row < arrays[0].size(); ++row) {
    uint32_t size = least;
    for (const Vector& array : arrays) size = std::max(size, array.offsets()[row + 1] - array.offsets()[row]);
    offsets.push_back(array_offset(size_t{offsets.back()} + size));
  }
  return offsets;
}

class ArrayJoin final : public BatchSource {
 public:
  ArrayJoin(Source input, const Schema& schema, const step::ArrayJoin& step, bool any_order, QueryControl& control)
      : input_(std::move(input)), schema_(schema), step_(step), any_order_(any_order), control_(control) {}

  Morsel next() override {
    return wrap_morsel(input_->next(), [this](const Batch& batch, const BatchConsumer& consume) {
      if (suits_repeating(batch)) return repeat_for_each_element(batch, consume);
      const size_t rows = rows_at_once(batch);
      for (size_t begin = 0; begin < batch.rows; begin += rows) {
        unnest(batch.slice(begin, std::min(rows, batch.rows - begin)), consume);
      }
    });
  }

 private:
  [[nodiscard]] bool suits_repeating(const Batch& batch) const {
    constexpr size_t least_rows = 256;
    if (!any_order_ || batch.rows < least_rows || step_.columns.size() != 1) return false;
    const Vector& array = batch.columns[step_.columns[0]];
    return array.is_constant() && array.elements().size() > 0;
  }

  /// Copies nothing, and leaves each element a constant. GROUPING SETS come this way.
  void repeat_for_each_element(Batch batch, const BatchConsumer& consume) const {
    const Vector elements = batch.columns[step_.columns[0]].elements();
    for (size_t i = 0; i < elements.size(); ++i) {
      control_.check();
      batch.columns[step_.columns[0]] = elements.repeat(i, batch.rows);
      consume(batch);
    }
  }

  /// A constant array is copied for each row, so a long one is taken with few rows.
  [[nodiscard]] size_t rows_at_once(const Batch& batch) const {
    size_t longest = 1;
    for (const size_t column : step_.columns) {
      const Vector& array = batch.columns[column];
      if (array.is_constant()) longest = std::max<size_t>(longest, array.offsets().back());
    }
    return longest == 1 ? batch.rows : std::max<size_t>(batch_rows / longest, 1);
  }

  void unnest(Batch batch, const BatchConsumer& consume) const {
    std::vector<Vector> arrays;
    for (const size_t column : step_.columns) {
      arrays.push_back(
          std::exchange(batch.columns[column], Vector(Buffer<uint8_t>(1, 0)).repeat(0, batch.rows)).flatten());
      if (!step_.pads && !std::ranges::equal(arrays.back().offsets(), arrays[0].offsets())) {
        throw Error(ErrorCode::sizes_of_arrays_dont_match, "The arrays of an ARRAY JOIN must have equal sizes");
      }
    }
    if (step_.left || step_.pads) {
      const Buffer<uint32_t> longest = longest_rows(arrays, step_.left ? 1 : 0);
      for (size_t i = 0; i < arrays.size(); ++i)
        arrays[i] = padded(arrays[i], schema_[step_.columns[i]].type.element(), longest);
    }
    const std::span<const uint32_t> offsets = arrays[0].offsets();
    uint32_t row = 0;
    for (size_t begin = 0; begin < offsets.back(); begin += batch_rows) {
      control_.check();
      Buffer<uint32_t> rows(std::min(batch_rows, offsets.back() - begin));
      for (size_t i = 0; i < rows.size(); ++row) {
        // Most arrays are short, and Buffer has padding.
        constexpr size_t short_array = 8;
        const size_t end = std::clamp<size_t>(offsets[row + 1], begin, begin + rows.size()) - begin;
        std::fill_n(&rows[i], short_array, row);
        if (end > i + short_array) std::fill(&rows[i], &rows[end], row);
        i = end;
      }
      --row;
      Batch out{.rows = rows.size()};
      for (const Vector& column : batch.columns) {
        out.columns.push_back(rows[0] == row ? column.repeat(row, out.rows) : column.take(rows));
      }
      for (size_t i = 0; i < arrays.size(); ++i) {
        out.columns[step_.columns[i]] = arrays[i].elements().slice(begin, out.rows);
      }
      consume(std::move(out));
    }
  }

  Source input_;
  const Schema& schema_;
  const step::ArrayJoin& step_;
  bool any_order_;
  QueryControl& control_;
};

}  // namespace

Source array_join(Source input, const Schema& schema, const step::ArrayJoin& step, bool any_order,
                  const Resources& resources) {
  return std::make_unique<ArrayJoin>(std::move(input), schema, step, any_order, resources.control);
}

}  // namespace stoa
