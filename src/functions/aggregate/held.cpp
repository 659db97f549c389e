#include "functions/aggregate/held.h"

#include <map>

#include "columns/short_text.h"
#include "functions/aggregate/stored.h"
#include "functions/lift.h"
#include "functions/vector_tools.h"

namespace stoa {
namespace {

constexpr size_t most_kept_dictionaries = 256;

const Held& held_at(char* state) { return *reinterpret_cast<const Held*>(state); }

Physical unsigned_form(Physical physical) {
  return visit_width(byte_width(physical), []<typename T>() { return physical_of<T>; });
}

/// The held strings. The entries of each dictionary are looked up together.
Vector collect_strings(States states, size_t count, std::string_view fallback) {
  struct Lookup {
    Buffer<uint32_t> codes;
    Vector entries;
    size_t next = 0;
  };
  std::map<const Dictionary*, Lookup> lookups;
  for (size_t i = 0; i < count; ++i) {
    const Held& held = held_at(states[i]);
    if (held.dictionary() != nullptr) lookups[held.dictionary()].codes.push_back(held.code());
  }
  for (auto& [dictionary, lookup] : lookups) lookup.entries = dictionary->take(lookup.codes);
  return build_strings(count, [&](Buffer<char>& out, size_t i) {
    const Held& held = held_at(states[i]);
    if (held.dictionary() == nullptr) {
      out.append(held.empty() ? fallback : held.text());
    } else {
      Lookup& lookup = lookups[held.dictionary()];
      out.append(lookup.entries.values<std::string_view>()[lookup.next++]);
    }
  });
}

}  // namespace

void Held::set_text(std::string_view text) {
  if (text.size() > UINT32_MAX) {
    throw Error(ErrorCode::too_large_string_size, "An aggregate holds at most 4 GiB a value");
  }
  if (kind_ != Kind::text || text.size() > size_) {
    char* bytes = new char[text.size()];
    release();
    bytes_ = bytes;
    kind_ = Kind::text;
  }
  size_ = static_cast<uint32_t>(text.size());
  put_text(bytes_, text);
}

void Held::release() noexcept {
  if (kind_ == Kind::text) delete[] bytes_;
  kind_ = Kind::none;
}

bool Holder::fits_bits() const {
  return is_number(type_.physical()) && byte_width(type_.physical()) <= sizeof(uint64_t);
}

bool Holder::keep_dictionary(const Vector& values) const {
  if (!values.is_coded() || !type_.is_string()) return false;
  const Dictionary::Traits& traits = values.dictionary().traits();
  if (!traits.alone && traits.scanned_rows <= batch_rows) return false;
  const std::scoped_lock lock(mutex_);
  const auto is_it = [&](const auto& kept) { return kept.get() == &values.dictionary(); };
  if (std::ranges::any_of(dictionaries_, is_it)) return true;
  if (dictionaries_.size() == most_kept_dictionaries) return false;
  dictionaries_.push_back(values.shared_dictionary());
  return true;
}

Holder::Source Holder::source(const Vector& values) const {
  if (fits_bits()) {
    return Source(cast_numbers(values.flatten().reinterpret(unsigned_form(type_.physical())), Physical::u64));
  }
  if (!type_.is_string()) return Source(pack_values(type_, values));
  return Source(keep_dictionary(values) ? values : values.flatten());
}

Vector Holder::collect_packed(States states, size_t count) const {
  if (fits_bits()) return pack_values(type_, collect(states, count));
  const Vector fallback = pack_values(type_, Vector::constant(type_, Value::default_of(type_), 1));
  return collect_strings(states, count, fallback.values<std::string_view>()[0]);
}

void Holder::write(std::optional<std::string_view> packed, ByteWriter& out) const {
  if (type_.id() == TypeId::string) {
    // As in ClickHouse: the size with a zero byte at the end, or -1.
    if (packed && packed->size() >= INT32_MAX) {
      throw Error(ErrorCode::too_large_string_size, "A stored state holds less than 2 GiB a value");
    }
    out.put(packed ? static_cast<int32_t>(packed->size() + 1) : -1);
    if (!packed) return;
    out.put_bytes(*packed);
    return out.put('\0');
  }
  out.put(packed.has_value());
  if (!packed) return;
  if (!is_number(type_.physical())) out.put_varint(packed->size());
  out.put_bytes(*packed);
}

std::optional<std::string_view> Holder::read(ByteReader& in) const {
  if (type_.id() == TypeId::string) {
    const auto size = in.get<int32_t>();
    if (size < 0) return std::nullopt;
    const std::string_view text = in.get_bytes(size);
    return text.substr(0, text.size() - (text.ends_with('\0') ? 1 : 0));
  }
  if (!in.get<bool>()) return std::nullopt;
  const std::string_view packed =
      is_number(type_.physical()) ? in.get_bytes(byte_width(type_.physical())) : in.get_string();
  expect_in_state(type_.id() != TypeId::fixed_string || packed.size() == type_.fixed_size(),
                  "a FixedString has another size");
  return packed;
}

void Holder::put(Held& held, std::string_view packed) const {
  if (!fits_bits()) return held.set_text(packed);
  uint64_t bits = 0;
  std::memcpy(&bits, packed.data(), packed.size());
  held.set_bits(bits);
}

Vector Holder::collect(States states, size_t count) const {
  if (!fits_bits()) return unpack_values(type_, collect_packed(states, count));
  const Vector fallback = Vector::constant(type_, Value::default_of(type_), 1);
  return visit_width(byte_width(type_.physical()), [&]<typename T>() {
    Buffer<T> values(count);
    for (size_t i = 0; i < count; ++i) {
      const Held& held = held_at(states[i]);
      values[i] = held.empty() ? fallback.values<T>()[0] : static_cast<T>(held.bits());
    }
    return Vector(std::move(values)).reinterpret(type_.physical());
  });
}

}  // namespace stoa
