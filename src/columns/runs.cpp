#include "stoa/columns/runs.h"

#include "stoa/columns/sort.h"

namespace stoa {

Buffer<uint8_t> mark_changes(std::span<const Vector> columns, size_t rows) {
  Buffer<uint8_t> changes(rows, 0);
  uint8_t* marks = changes.data();
  if (rows > 0) marks[0] = 1;
  for (const Vector& column : columns) {
    const Vector flat = column.flatten_deep();
    if (flat.physical() == Physical::string && flat.nulls() == nullptr) {
      const std::string_view* texts = flat.values<std::string_view>().data();
      for (size_t i = 1; i < rows; ++i) {
        const bool is_same_view = texts[i - 1].data() == texts[i].data() && texts[i - 1].size() == texts[i].size();
        marks[i] |= static_cast<uint8_t>(!is_same_view && texts[i - 1] != texts[i]);
      }
      continue;
    }
    if (!is_integer(flat.physical()) || flat.nulls() != nullptr) {
      for (size_t i = 1; i < rows; ++i) marks[i] |= static_cast<uint8_t>(compare_rows(flat, i - 1, flat, i) != 0);
      continue;
    }
    visit_width(byte_width(flat.physical()), [&]<typename T>() {
      const T* values = flat.values<T>().data();
      for (size_t i = 1, end = rows; i < end; ++i) marks[i] |= static_cast<uint8_t>(values[i - 1] != values[i]);
    });
  }
  return changes;
}

}  // namespace stoa
