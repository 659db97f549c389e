#pragma once

#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "stoa/base/bytes.h"
#include "stoa/columns/dictionary.h"
#include "stoa/functions/aggregate.h"

namespace stoa {

/// One value of any type inside an aggregate's state. All zeros is no value.
class Held {
 public:
  [[nodiscard]] bool empty() const { return kind_ == Kind::none; }
  [[nodiscard]] uint64_t bits() const { return bits_; }
  [[nodiscard]] std::string_view text() const { return {bytes_, size_}; }

  /// Null unless the value is an entry of a dictionary.
  [[nodiscard]] const Dictionary* dictionary() const { return kind_ == Kind::entry ? dictionary_ : nullptr; }
  [[nodiscard]] uint32_t code() const { return size_; }

  void set_bits(uint64_t bits) {
    bits_ = bits;
    kind_ = Kind::bits;
  }

  void set_entry(const Dictionary* dictionary, uint32_t code) {
    if (kind_ == Kind::text) release();
    dictionary_ = dictionary;
    size_ = code;
    kind_ = Kind::entry;
  }

  void set_text(std::string_view text);
  void release() noexcept;

 private:
  enum class Kind : uint8_t { none, bits, text, entry };

  union {
    uint64_t bits_;
    char* bytes_;
    const Dictionary* dictionary_;
  };
  uint32_t size_;  ///< Of the text, or the code.
  Kind kind_;
};

/// Puts values of one type into Held and gets them back. Thread-safe.
class Holder {
 public:
  /// A batch's values, ready to be held.
  class Source {
   public:
    explicit Source(Vector values) : values_(std::move(values)) {}

    void put(Held& held, size_t row) const {
      if (values_.is_coded()) {
        held.set_entry(&values_.dictionary(), values_.codes()[row]);
      } else if (values_.physical() == Physical::string) {
        held.set_text(values_.values<std::string_view>()[row]);
      } else {
        held.set_bits(values_.values<uint64_t>()[row]);
      }
    }

   private:
    Vector values_;
  };

  explicit Holder(Type type) : type_(std::move(type)) {}

  [[nodiscard]] Source source(const Vector& values) const;

  /// Whether `values` are coded strings whose dictionary this now keeps alive, so that their codes may be held.
  [[nodiscard]] bool keep_dictionary(const Vector& values) const;

  /// The values of the Held at the start of each state, with the type's default for an empty one.
  [[nodiscard]] Vector collect(States states, size_t count) const;

  /// The same values, as pack_values() gives them.
  [[nodiscard]] Vector collect_packed(States states, size_t count) const;

  // The stored form of a packed value, or of none.
  void write(std::optional<std::string_view> packed, ByteWriter& out) const;
  [[nodiscard]] std::optional<std::string_view> read(ByteReader& in) const;

  /// Holds a value that read() gave.
  void put(Held& held, std::string_view packed) const;

 private:
  [[nodiscard]] bool fits_bits() const;

  Type type_;
  mutable std::mutex mutex_;
  mutable std::vector<std::shared_ptr<const Dictionary>> dictionaries_;
};

}  // namespace stoa
