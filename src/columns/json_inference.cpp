// The types that values at the dynamic paths of JSON get.

#include <algorithm>
#include <array>

#include "columns/json_elements.h"
#include "columns/value_text_time.h"

namespace stoa {
namespace {

using Array = simdjson::dom::array;
using ElementType = simdjson::dom::element_type;

constexpr size_t max_array_depth = 64;
constexpr int64_t nanoseconds_per_second = 1'000'000'000;

/// Among the numbers, and among the kinds of strings, a later one stands in for an earlier one.
enum class Kind : uint8_t { null, boolean, int64, uint64, float64, date, datetime, datetime64, string, object, mixed };

constexpr auto kind_names = std::to_array<std::string_view>(
    {"String", "Bool", "Int64", "UInt64", "Float64", "Date", "DateTime", "DateTime64(9)", "String", "JSON", "Dynamic"});

/// A type: `arrays` levels of Array around a `kind`.
struct Guess {
  Kind kind = Kind::null;
  uint8_t arrays = 0;
  bool has_null = false;
  bool has_negative = false;
  bool is_late = false;
};

bool is_number(Kind kind) { return kind >= Kind::boolean && kind <= Kind::float64; }
bool is_text(Kind kind) { return kind >= Kind::date && kind <= Kind::string; }

Guess merged(Guess a, Guess b) {
  if (a.kind > b.kind || (a.kind == b.kind && a.arrays > b.arrays)) std::swap(a, b);
  b.has_null |= a.has_null && a.arrays == b.arrays;
  b.has_negative |= a.has_negative;
  b.is_late |= a.is_late;
  if (a.kind == Kind::null && a.arrays <= b.arrays) return b;
  const bool alike =
      a.kind == b.kind || (is_number(a.kind) && is_number(b.kind)) || (is_text(a.kind) && is_text(b.kind));
  // A Date reaches further than a DateTime does.
  if (a.kind == Kind::date && b.kind == Kind::datetime && a.is_late) b.kind = Kind::datetime64;
  const bool fits = alike && a.arrays == b.arrays && (b.kind != Kind::uint64 || !b.has_negative);
  return fits ? b : Guess{.kind = Kind::mixed};
}

/// Rules out nearly all other text, and what a lenient reader would take for a date though it is a number or a version.
bool may_be_time(std::string_view text) {
  if (text.size() < 8 || text.size() > 40 || text.starts_with("0000")) return false;
  if (!is_decimal_digit(text[0]) && (text[0] < 'A' || text[0] > 'Z')) return false;
  const auto digits = static_cast<size_t>(std::ranges::count_if(text, is_decimal_digit));
  return digits >= 5 && digits + std::ranges::count(text, '.') < text.size();
}

Kind kind_of_text(std::string_view text, const TextOptions& options, WrittenTime& time) {
  if (!may_be_time(text) ||
      read_written_time(text, options.time_input, options.refuse_ambiguous_dates, time) != ParseStatus::ok) {
    return Kind::string;
  }
  const bool is_day = text.size() <= 10 && (text[4] == '-' || text[4] == '/') && is_decimal_digit(text[2]);
  if (is_day && std::in_range<uint16_t>(days_from_civil(time.date))) return Kind::date;
  const bool has_fraction = text.find('.', text.find(':')) != std::string_view::npos || time.nanosecond != 0;
  if (!has_fraction && std::in_range<uint32_t>(time.utc_seconds(*options.zone))) return Kind::datetime;
  return time.date.year >= 1900 && time.date.year < 2262 ? Kind::datetime64 : Kind::string;
}

class Inferrer {
 public:
  Inferrer(const JsonShape& parent, const TextOptions& options, std::string& out)
      : parent_(parent), options_(options), out_(out) {}

  void pack(JsonElement element, size_t depth) {
    const Guess type = guess(element, depth);
    put_tag(type);
    put(element, type, Reach::whole, depth);
  }

 private:
  Guess guess(JsonElement element, size_t depth) {
    switch (element.type()) {
      case ElementType::NULL_VALUE:
        return {.has_null = true};
      case ElementType::BOOL:
        return {.kind = Kind::boolean};
      case ElementType::INT64:
        return {.kind = Kind::int64, .has_negative = element.get_int64().value_unsafe() < 0};
      case ElementType::UINT64:
        return {.kind = Kind::uint64};
      case ElementType::DOUBLE:
        return {.kind = Kind::float64};
      case ElementType::STRING:
        return {.kind = kind_of_text(element.get_string().value_unsafe(), options_, time_ = {}),
                .is_late = time_.date.year > 2105};
      case ElementType::OBJECT:
        return {.kind = Kind::object};
      case ElementType::ARRAY:
        break;
    }
    if (depth >= max_array_depth) {
      throw Error(ErrorCode::too_deep_recursion, "Arrays in JSON are nested more than {} deep", max_array_depth);
    }
    Guess items;
    for (const JsonElement item : Array(element)) items = merged(items, guess(item, depth + 1));
    ++items.arrays;
    return items;
  }

  /// For an element of an array.
  static bool is_nullable(Guess type) {
    return type.kind < Kind::object || (type.kind == Kind::object && type.has_null);
  }

  void put_tag(Guess type) {
    const bool nullable = type.arrays > 0 && is_nullable(type);
    for (size_t i = 0; i < type.arrays; ++i) out_ += "Array(";
    if (nullable) out_ += "Nullable(";
    if (type.kind == Kind::object) {
      out_ += json_name(parent_.nested());
    } else {
      out_ += kind_names[static_cast<size_t>(type.kind)];
    }
    if (type.arrays > 0) out_.append(type.arrays + (nullable ? 1 : 0), ')');
    out_ += '\0';
  }

  static const std::string& json_name(const JsonShape& shape) {
    thread_local JsonShape last;
    thread_local std::string name = "JSON";
    if (shape != last) {
      name = Type::json(shape).name();
      last = shape;
    }
    return name;
  }

  void put(JsonElement element, Guess type, Reach reach, size_t depth) {
    if (type.arrays > 0) {
      --type.arrays;
      if (element.is_array()) {
        for (const JsonElement item : Array(element)) {
          out_ += packed_element;
          put(item, type, Reach::part, depth + 1);
        }
      }
      out_ += packed_end;
      return;
    }
    if (reach == Reach::part && is_nullable(type)) {
      out_ += element.is_null() ? packed_absent : packed_present;
      if (element.is_null()) return;
    }
    if (is_number(type.kind)) return put_number(element, type.kind);
    if (is_text(type.kind)) return put_text(element.get_string().value_unsafe(), type.kind, reach);
    std::string packed;
    if (type.kind == Kind::object) {
      ObjectPacker().pack(simdjson::dom::object(element),
                          {.shape = parent_.nested(), .options = options_, .depth = depth}, packed);
    } else if (element.is_null()) {
      packed = tagged_null;
    } else {
      Inferrer(parent_, options_, packed).pack(element, depth);
    }
    pack_bytes(packed, reach, out_);
  }

  template <typename T>
  void put_as(JsonElement element) {
    pack_number(element.is_bool() ? static_cast<T>(element.get_bool().value_unsafe()) : element.get<T>().value_unsafe(),
                out_);
  }

  void put_number(JsonElement element, Kind kind) {
    if (kind == Kind::boolean) return pack_number<uint8_t>(element.get_bool().value_unsafe() ? 1 : 0, out_);
    if (kind == Kind::int64) return put_as<int64_t>(element);
    kind == Kind::uint64 ? put_as<uint64_t>(element) : put_as<double>(element);
  }

  void put_text(std::string_view text, Kind kind, Reach reach) {
    if (kind == Kind::string) return pack_bytes(text, reach, out_);
    if (reach == Reach::part) kind_of_text(text, options_, time_ = {});
    if (kind == Kind::date) return pack_number(static_cast<uint16_t>(days_from_civil(time_.date)), out_);
    const int64_t seconds = time_.utc_seconds(*options_.zone);
    if (kind == Kind::datetime) return pack_number(static_cast<uint32_t>(seconds), out_);
    pack_number((seconds * nanoseconds_per_second) + time_.nanosecond, out_);
  }

  const JsonShape& parent_;
  const TextOptions& options_;
  std::string& out_;
  WrittenTime time_;  ///< Of the last string that was looked at.
};

}  // namespace

void pack_inferred(JsonElement element, const JsonShape& parent, const TextOptions& options, size_t depth,
                   std::string& out) {
  Inferrer(parent, options, out).pack(element, depth);
}

}  // namespace stoa
