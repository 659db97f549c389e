#include "functions/aggregate/distinct_rows.h"

#include "functions/aggregate/combinators.h"
#include "functions/aggregate/per_key.h"
#include "functions/aggregate/state.h"
#include "functions/call.h"
#include "stoa/columns/hash.h"

namespace stoa {
namespace {

/// Different strings, in the order in which they came.
class StringSet {
 public:
  void add(std::string_view text) {
    if (2 * size_ >= slots_.size()) [[unlikely]]
      grow();
    const uint64_t hash = hash_of(text);
    uint64_t& slot = find(text, hash);
    if (slot != 0) return;
    slot = entry(hash, records_.size());
    size_t size = text.size();
    for (; size >= 0x80; size >>= 7) records_.push_back(static_cast<char>(size | 0x80));
    records_.push_back(static_cast<char>(size));
    records_.append(text);
    ++size_;
  }

  void merge(const StringSet& later) {
    for (ByteReader in(later.records()); !in.at_end();) add(in.get_string());
  }

  [[nodiscard]] size_t size() const { return size_; }

  /// The strings as ByteWriter::put_string() writes them.
  [[nodiscard]] std::string_view records() const { return {records_.data(), records_.size()}; }

 private:
  static constexpr uint64_t offset_mask = (uint64_t{1} << 40) - 1;

  static uint64_t hash_of(std::string_view text) {
    if (text.size() == sizeof(uint64_t)) return hash_word(load<uint64_t>(text.data()));
    return text.size() == sizeof(uint32_t) ? hash_word(load<uint32_t>(text.data())) : hash_bytes(text);
  }

  /// The high bits of the hash choose the slot, so the low ones are kept to tell its strings apart.
  static uint64_t entry(uint64_t hash, size_t offset) { return (hash << 40) | (offset + 1); }

  /// The slot that has `text`, or else the free one for it.
  uint64_t& find(std::string_view text, uint64_t hash) {
    for (size_t at = hash >> (std::countl_zero(slots_.size()) + 1);; at = (at + 1) & (slots_.size() - 1)) {
      uint64_t& slot = slots_[at];
      if (slot == 0) return slot;
      if ((slot & ~offset_mask) != hash << 40) continue;
      if (ByteReader(records().substr((slot & offset_mask) - 1)).get_string() == text) return slot;
    }
  }

  [[gnu::noinline]] void grow() {
    slots_ = Buffer<uint64_t>(std::max<size_t>(8, 2 * slots_.size()), 0);
    for (ByteReader in(records()); !in.at_end();) {
      const size_t offset = records_.size() - in.remaining();
      const std::string_view text = in.get_string();
      const uint64_t hash = hash_of(text);
      find(text, hash) = entry(hash, offset);
    }
  }

  Buffer<char> records_;
  Buffer<uint64_t> slots_;
  size_t size_ = 0;
};

class DistinctRows final : public RowwiseAggregate<Boxed<StringSet>> {
 public:
  DistinctRows(AggregatePtr inner, std::vector<Type> types, size_t limit)
      : RowwiseAggregate(inner ? inner->result_type() : TypeId::uint64),
        reduce_(inner ? over_elements(std::move(inner)) : nullptr),
        is_single_(types.size() == 1),
        row_(is_single_ ? types[0] : Type::tuple(std::move(types))),
        limit_(limit) {}

  [[nodiscard]] bool depends_on_order() const override { return reduce_ && reduce_->depends_on_order(); }

  void add(States states, std::span<const uint32_t> groups, Arguments arguments) const override {
    const Vector rows = pack_values(
        row_, is_single_ ? arguments[0] : Vector::tuple({arguments.begin(), arguments.end()}, groups.size()));
    add_each(states, groups, rows.values<std::string_view>().data(),
             [&](Boxed<StringSet>& set, std::string_view row) { add_row(set, row); });
  }

  [[nodiscard]] Vector finish(States states, size_t count) const override {
    if (!reduce_) {
      return finish_each(states, count, [](const Boxed<StringSet>& set) -> uint64_t {
        return set.content == nullptr ? 0 : set.content->size();
      });
    }
    Buffer<uint32_t> offsets(1, 0);
    StringBuilder packed;
    for (size_t i = 0; i < count; ++i) {
      for_each_row(at(states[i]), [&](std::string_view row) { packed.push(row); });
      at(states[i]).release();
      offsets.push_back(array_offset(packed.size()));
    }
    const Vector rows = unpack_values(row_, packed.finish());
    std::vector<Vector> arrays;
    for (const Vector& column : is_single_ ? Arguments(&rows, 1) : rows.children()) {
      arrays.push_back(Vector::array(Buffer<uint32_t>(std::span<const uint32_t>(offsets)), column));
    }
    return aggregate_each_row(*reduce_, arrays, count);
  }

 private:
  void add_row(Boxed<StringSet>& set, std::string_view row) const {
    if (set->size() < limit_) set->add(row);
  }

  template <typename Visit>
  void for_each_row(const Boxed<StringSet>& set, const Visit& visit) const {
    if (set.content == nullptr) return;
    ByteReader in(set.content->records());
    for (size_t k = 0; k < std::min(set.content->size(), limit_); ++k) visit(in.get_string());
  }

  void write(Boxed<StringSet>& set, ByteWriter& out) const override {
    out.put_varint(std::min(set->size(), limit_));
    for_each_row(set, [&](std::string_view row) { out.put_string(row); });
  }

  void read(ByteReader& in, Boxed<StringSet>& set) const override {
    for (size_t left = read_count(in); left > 0; --left) add_row(set, in.get_string());
  }

  AggregatePtr reduce_;
  bool is_single_;
  Type row_;
  size_t limit_;
};

}  // namespace

AggregatePtr over_distinct_rows(AggregatePtr inner, std::vector<Type> types, size_t limit) {
  return std::make_shared<DistinctRows>(std::move(inner), std::move(types), limit);
}

Vector distinct_states_to_arrays(const Type& type, const Vector& states) {
  Buffer<uint32_t> offsets(1, 0);
  Buffer<std::string_view> packed;
  for (const std::string_view& state : states.values<std::string_view>()) {
    read_states({&state, 1}, [&](size_t, ByteReader& in) {
      read_version(in);
      for (size_t left = read_count(in); left > 0; --left) packed.push_back(in.get_string());
    });
    offsets.push_back(array_offset(packed.size()));
  }
  return Vector::array(std::move(offsets), unpack_values(type, Vector(std::move(packed), states.bytes_owner())));
}

Vector arrays_to_distinct_states(const Type& type, const Vector& arrays) {
  const Vector packed = pack_values(type, arrays.elements());
  const std::span<const uint32_t> offsets = arrays.offsets();
  return write_states(arrays.size(), [&, values = packed.values<std::string_view>()](size_t row, ByteWriter& out) {
    if (offsets[row] == offsets[row + 1]) return;
    out.put(state_version);
    out.put_varint(offsets[row + 1] - offsets[row]);
    for (size_t i = offsets[row]; i < offsets[row + 1]; ++i) out.put_string(values[i]);
  });
}

}  // namespace stoa
