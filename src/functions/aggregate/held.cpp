#include "functions/aggregate/held.h"

#include <map>

#include "functions/lift.h"
#include "functions/vector_tools.h"
#include "stoa/columns/hash.h"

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
  std::ranges::copy(text, bytes_);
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
  if (!type_.is_string()) return Source(serialize_rows(type_, values));
  return Source(keep_dictionary(values) ? values : values.flatten());
}

Vector Holder::collect(States states, size_t count) const {
  const Vector fallback = Vector::constant(type_, Value::default_of(type_), 1);
  if (type_.is_string()) return collect_strings(states, count, fallback.values<std::string_view>()[0]);
  if (!fits_bits()) {
    const Vector serialized = serialize_rows(type_, fallback);
    return deserialize_rows(type_, collect_strings(states, count, serialized.values<std::string_view>()[0]));
  }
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
