#include "storage/zones.h"

#include "stoa/columns/builder.h"
#include "stoa/columns/order_key.h"
#include "stoa/encoding/column_writer.h"

namespace stoa {
namespace {

/// Bounds on plain strings are cut to this length.
constexpr size_t bound_bytes = 48;

Type stored_type(Physical physical) { return Type::tuple({Type::of(physical), Type::of(physical), TypeId::uint8}); }

/// Returns the granule's contents, and sets `min` and `max` if it has a value.
template <typename T>
uint8_t measure(std::span<const T> values, const uint8_t* nulls, T& min, T& max) {
  if constexpr (std::is_integral_v<T>) {
    if (nulls == nullptr) {
      const Extremes<T> extremes = extremes_of(values.data(), values.size());
      min = extremes.min;
      max = extremes.max;
      return Zones::has_value;
    }
  }
  uint8_t contents = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    if (nulls != nullptr && nulls[i] != 0) {
      contents |= Zones::has_null;
    } else if (is_nan(values[i])) {
      contents |= Zones::has_nan;
    } else {
      const bool first = (contents & Zones::has_value) == 0;
      min = first || values[i] < min ? values[i] : min;
      max = first || values[i] > max ? values[i] : max;
      contents |= Zones::has_value;
    }
  }
  return contents;
}

/// A short string that is not below `text`.
std::string upper_bound_of(std::string_view text) {
  const size_t last = text.substr(0, bound_bytes).find_last_not_of('\xFF');
  if (text.size() <= bound_bytes || last == std::string_view::npos) return std::string(text);
  std::string bound(text.substr(0, last + 1));
  ++bound.back();
  return bound;
}

}  // namespace

void write_zones(const Vector& values, size_t granule_rows, std::string& out) {
  if (!is_scalar(values.physical())) return;
  const Vector flat = values.is_coded() ? values.code_vector() : values.flatten();
  VectorBuilder zones(stored_type(flat.physical()));
  visit_scalar(flat.physical(), [&]<typename T>() {
    T min{};
    T max{};
    for (size_t begin = 0; begin < flat.size(); begin += granule_rows) {
      const std::span<const T> granule = flat.values<T>().subspan(begin, std::min(granule_rows, flat.size() - begin));
      zones.child(2).push_number(measure(granule, flat.nulls() ? flat.nulls() + begin : nullptr, min, max));
      if constexpr (std::is_same_v<T, std::string_view>) {
        zones.child(0).strings().push(min.substr(0, bound_bytes));
        zones.child(1).strings().push(upper_bound_of(max));
      } else {
        zones.child(0).push_number(min);
        zones.child(1).push_number(max);
      }
      zones.end_row();
    }
  });
  write_column(zones.type(), zones.finish(), {}, out);
}

Zones read_zones(Physical physical, const std::shared_ptr<const Dictionary>& dictionary, EncodedColumn stored) {
  const size_t granules = stored.rows;
  const Type type = stored_type(dictionary ? Physical::u32 : physical);
  const Vector zones = ColumnReader::open(type, std::move(stored))->read(0, granules, nullptr).flatten_deep();
  const auto bound = [&](size_t member) {
    return dictionary ? checked_codes(zones.children()[member], dictionary) : zones.children()[member];
  };
  return {.min = bound(0), .max = bound(1), .contents = zones.children()[2]};
}

}  // namespace stoa
