#include "stoa/columns/packed.h"

#include <algorithm>

#include "stoa/columns/json_shape.h"

namespace stoa {
namespace {

// Inside a composite a string has each zero byte followed by `escaped_zero`, and ends with two zero bytes.
constexpr char escaped_zero = 1;

template <typename T>
T unpack_number(ByteReader& in) {
  using Bits = decltype(packed_bits(T{}));
  constexpr Bits sign = Bits{1} << ((8 * sizeof(T)) - 1);
  const Bits bits = std::byteswap(in.get<Bits>());
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<T>((bits & sign) != 0 ? bits ^ sign : ~bits);
  } else {
    return static_cast<T>(std::is_signed_v<T> ? bits ^ sign : bits);
  }
}

void unpack_bytes(ByteReader& in, Reach reach, StringBuilder& out) {
  if (reach == Reach::whole) return out.push(in.get_bytes(in.remaining()));
  for (;;) {
    out.bytes().append(in.get_bytes(std::min(in.rest().find('\0'), in.remaining())));
    if (in.get_bytes(2)[1] != escaped_zero) return out.end_string();
    out.bytes().push_back('\0');
  }
}

void unpack(ByteReader& in, Reach reach, VectorBuilder& out) {
  const Type& type = out.type();
  if (type.nullable() && in.get<char>() == packed_absent) return out.push_default();
  if (type.is_bytes()) return unpack_bytes(in, reach, out.strings());
  if (is_number(type.physical())) {
    return visit_number(type.physical(), [&]<typename T>() { out.push_number(unpack_number<T>(in)); });
  }
  if (type.physical() == Physical::tuple) {
    for (size_t i = 0; i < type.children().size(); ++i) unpack(in, Reach::part, out.child(i));
  } else {
    while (in.get<char>() == packed_element) unpack(in, Reach::part, out.child());
  }
  out.end_row();
}

template <typename T>
Vector pack_numbers(std::span<const T> numbers, std::string_view tag) {
  const size_t width = tag.size() + 1 + sizeof(T);
  auto bytes = std::make_shared<Buffer<char>>(numbers.size() * width);
  Buffer<std::string_view> views(numbers.size());
  std::array<char, 32> start{};
  const bool is_short = tag.copy(start.data(), start.size() - 1) == tag.size();
  for (size_t row = 0; row < numbers.size(); ++row) {
    char* to = bytes->data() + (row * width);
    is_short ? store(to, start) : void(*std::ranges::copy(tag, to).out = '\0');
    store(to + tag.size() + 1, packed_bits(numbers[row]));
    views[row] = {to, width};
  }
  return {std::move(views), std::move(bytes)};
}

}  // namespace

std::string_view packed_default(const Type& type) {
  return is_tagged(type) ? tagged_null : std::string_view(type.json_shape().empty_object);
}

void pack_bytes(std::string_view bytes, Reach reach, std::string& out) {
  if (reach == Reach::whole) return void(out += bytes);
  for (size_t zero = 0; (zero = bytes.find('\0')) != std::string_view::npos; bytes.remove_prefix(zero + 1)) {
    out += bytes.substr(0, zero + 1);
    out += escaped_zero;
  }
  out += bytes;
  out.append(2, '\0');
}

void pack_value(const Type& type, const Vector& values, size_t row, Reach reach, std::string& out) {
  if (type.nullable()) {
    const bool is_null = values.is_null(row) || type.id() == TypeId::nothing;
    out += is_null ? packed_absent : packed_present;
    if (is_null) return;
  }
  if (type.is_bytes()) return pack_bytes(values.values<std::string_view>()[row], reach, out);
  if (is_number(type.physical())) {
    return visit_number(type.physical(), [&]<typename T>() { pack_number(values.values<T>()[row], out); });
  }
  if (type.physical() == Physical::tuple) {
    for (size_t i = 0; i < type.children().size(); ++i) {
      pack_value(type.children()[i], values.children()[i], row, Reach::part, out);
    }
    return;
  }
  for (size_t i = values.offsets()[row]; i < values.offsets()[row + 1]; ++i) {
    out += packed_element;
    pack_value(type.element(), values.elements(), i, Reach::part, out);
  }
  out += packed_end;
}

void pack_default(const Type& type, Reach reach, std::string& out) {
  VectorBuilder builder(type);
  builder.push_default();
  pack_value(type, builder.finish(), 0, reach, out);
}

void unpack_value(std::string_view payload, VectorBuilder& out) {
  ByteReader in(payload);
  unpack(in, Reach::whole, out);
}

Vector pack_values(const Type& type, const Vector& values, std::string_view tag) {
  const Vector flat = values.flatten_deep();
  if (is_number(type.physical()) && !type.nullable()) {
    return visit_number(type.physical(), [&]<typename T>() { return pack_numbers(flat.values<T>(), tag); });
  }
  StringBuilder strings;
  std::string value;
  pack_tag(tag, value);
  for (size_t row = 0; row < flat.size(); ++row) {
    value.resize(tag.size() + 1);
    pack_value(type, flat, row, Reach::whole, value);
    strings.push(value);
  }
  return strings.finish();
}

Vector to_tagged(const Type& type, const Vector& values) {
  Vector packed = pack_values(type.bare(), values.without_nulls(), tag_type(type).name());
  if (values.nulls() == nullptr && type.id() != TypeId::nothing) return packed;
  Buffer<std::string_view> views(packed.values<std::string_view>());
  for (size_t row = 0; row < views.size(); ++row) {
    if (values.is_null(row) || type.id() == TypeId::nothing) views[row] = tagged_null;
  }
  return {std::move(views), packed.bytes_owner()};
}

Type optional_type(const Type& type) {
  return is_scalar(type.physical()) && type.id() != TypeId::aggregate_state ? type.with_nullable() : type;
}

Vector tagged_element(const Vector& values, const Type& type) {
  std::string tag;
  pack_tag(tag_type(type).name(), tag);
  const Vector flat = values.flatten();
  VectorBuilder elements(type.bare());
  Buffer<uint8_t> absent(flat.size());
  for (size_t row = 0; const std::string_view value : flat.values<std::string_view>()) {
    const bool matches = value.starts_with(tag);
    matches ? unpack_value(value.substr(tag.size()), elements) : elements.push_default();
    absent[row++] = matches ? 0 : 1;
  }
  const Vector result = elements.finish();
  return optional_type(type).nullable() ? result.with_nulls(Vector(std::move(absent))) : result;
}

TypeGroups::TypeGroups(const Vector& tagged) {
  const Vector flat = tagged.flatten();
  places_.reserve(flat.size());
  for (std::span<const std::string_view> rest = flat.values<std::string_view>(); !rest.empty();) {
    const std::string_view first = rest.front();
    add(first);
    rest = rest.subspan(1);
    const Place place = places_.back();
    if (place.group == no_group || !is_number(type(place.group).physical())) continue;
    // Numbers of the same type are likely to follow, and need no search for their tag.
    visit_number(type(place.group).physical(), [&, row = place.row]<typename T>() mutable {
      const size_t tag_size = first.size() - sizeof(T);
      for (;
           !rest.empty() && rest[0].size() == first.size() && std::memcmp(rest[0].data(), first.data(), tag_size) == 0;
           rest = rest.subspan(1)) {
        ByteReader in(rest[0].substr(tag_size));
        builders_[place.group].push_number(unpack_number<T>(in));
        places_.push_back({.group = place.group, .row = ++row});
      }
    });
  }
  finish();
}

void TypeGroups::open(const Type& type) {
  tags_.emplace_back();
  builders_.emplace_back(type);
}

void TypeGroups::add(uint32_t group, std::string_view payload) {
  places_.push_back({.group = group, .row = static_cast<uint32_t>(builders_[group].size())});
  unpack_value(payload, builders_[group]);
}

void TypeGroups::add(std::string_view tagged) {
  if (is_tagged_null(tagged)) return places_.push_back({});
  const Tagged value(tagged);
  const auto group = static_cast<uint32_t>(std::ranges::find(tags_, value.type) - tags_.begin());
  if (group == tags_.size()) {
    open(Type::parse(value.type));
    tags_.back() = value.type;
  }
  add(group, value.payload);
}

void TypeGroups::finish() {
  values_.reserve(size());
  for (VectorBuilder& builder : builders_) values_.push_back(builder.finish());
}

Vector interleave(const Type& type, std::vector<Vector> pieces, std::span<const TypeGroups::Place> places) {
  if (pieces.size() == 1 && pieces[0].size() == places.size()) return pieces[0];
  std::vector<uint32_t> starts = {0};
  for (const Vector& piece : pieces) starts.push_back(starts.back() + static_cast<uint32_t>(piece.size()));
  pieces.push_back(Vector::constant(type, Value::default_of(type), 1));
  Buffer<uint32_t> rows(places.size());
  std::ranges::transform(places, rows.begin(), [&](TypeGroups::Place place) {
    return place.group == TypeGroups::no_group ? starts.back() : starts[place.group] + place.row;
  });
  return Vector::concat(pieces).take(rows);
}

}  // namespace stoa
