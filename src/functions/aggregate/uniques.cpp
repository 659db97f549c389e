#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "functions/aggregate/binding.h"
#include "functions/aggregate/combinators.h"
#include "functions/aggregate/state.h"
#include "functions/lift.h"
#include "stoa/columns/order_key.h"
#include "stoa/columns/runs.h"
#include "stoa/columns/selection.h"

namespace stoa {
namespace {

// Stored sketches hold these hashes, so unlike those of stoa/columns/hash.h they must never change.

uint64_t sketch_hash(uint64_t word, uint64_t seed) {
  const UInt128 product = static_cast<UInt128>(word ^ seed ^ 0x2d358dccaa6c78a5) * 0x9e3779b97f4a7c15;
  return ((static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64)) * 0xd6e8feb86659fd93) | 1;
}

uint64_t word_of_bytes(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

/// Counts distinct hashes: exactly while they are few, and then as a HyperLogLog with a standard error of 0.4%.
/// All zeros is empty. Hashes must not be 0.
class Sketch {
 public:
  void add(uint64_t hash) {
    if (is_dense()) {
      raise(registers(), hash);
    } else {
      add_exactly(hash);
    }
  }

  void add_all(std::span<const uint64_t> hashes) {
    constexpr size_t prefetch_distance = 16;
    size_t i = 0;
    for (; i < hashes.size() && !is_dense(); ++i) {
      if (capacity_ > 0 && i + prefetch_distance < hashes.size()) {
        __builtin_prefetch(&words_[first_slot(hashes[i + prefetch_distance])]);
      }
      add_exactly(hashes[i]);
    }
    if (i == hashes.size()) return;
    uint8_t* dense = registers();
    for (const uint64_t hash : hashes.subspan(i)) raise(dense, hash);
  }

  void merge(Sketch& later) {
    if (later.size_ > size_) std::swap(*this, later);
    if (later.is_dense()) {
      raise_all(later.registers());
    } else {
      add_slots(later);
    }
    later.release();
  }

  /// The number of hashes and the hashes; or 0 and the registers.
  void write(ByteWriter& out) const {
    out.put_varint(is_dense() ? 0 : size_);
    if (is_dense()) return out.put_bytes({reinterpret_cast<const char*>(words_), register_count});
    if (capacity_ == 0) out.put(only_);
    for (size_t i = 0; i < capacity_; ++i) {
      if (words_[i] != 0) out.put(words_[i]);
    }
  }

  void read(ByteReader& in) {
    const size_t count = read_count(in, sizeof(uint64_t));
    if (count == 0) return read_registers(in);
    // The hashes come in the order of their slots, and would pile up at the start of a smaller table.
    while (count > 4 && !is_dense() && capacity_ < 2 * std::min<size_t>(count, most_exact)) grow(false);
    const char* hashes = in.get_bytes(count * sizeof(uint64_t)).data();
    for (size_t i = 0; i < count; ++i) add(load<uint64_t>(hashes + (i * sizeof(uint64_t))) | 1);
  }

  [[nodiscard]] uint64_t count() const { return is_dense() ? estimate() : size_; }

  void release() noexcept {
    if (capacity_ > 0) deallocate(words_, capacity_ * sizeof(uint64_t));
    *this = Sketch();
  }

 private:
  static constexpr unsigned index_bits = 16;
  static constexpr size_t register_count = size_t{1} << index_bits;
  static constexpr uint32_t most_exact = 1 << 14;
  static constexpr uint32_t dense_size = UINT32_MAX;

  [[nodiscard]] bool is_dense() const { return size_ == dense_size; }
  [[nodiscard]] uint8_t* registers() const { return reinterpret_cast<uint8_t*>(words_); }

  [[nodiscard]] size_t first_slot(uint64_t hash) const { return hash >> (std::countl_zero(uint64_t{capacity_}) + 1); }

  static void raise(uint8_t* registers, uint64_t hash) {
    uint8_t& slot = registers[hash >> (64 - index_bits)];
    slot = std::max(slot, static_cast<uint8_t>(std::countl_zero(hash << index_bits) + 1));
  }

  void add_exactly(uint64_t hash) {
    if (capacity_ == 0) {
      if (size_ == 0 || only_ == hash) {
        only_ = hash;
        size_ = 1;
        return;
      }
    } else {
      size_t at = first_slot(hash);
      while (words_[at] != hash && words_[at] != 0) at = (at + 1) & (capacity_ - 1);
      size_ += words_[at] == 0 ? 1 : 0;
      words_[at] = hash;
      if (size_ <= capacity_ / 2) return;
    }
    grow(size_ > most_exact);
    add(hash);
  }

  void read_registers(ByteReader& in) {
    const auto* stored = reinterpret_cast<const uint8_t*>(in.get_bytes(register_count).data());
    expect_in_state(extremes_of(stored, register_count).max <= 64 - index_bits, "a register is too high");
    if (!is_dense()) grow(true);
    raise_all(stored);
  }

  void raise_all(const uint8_t* others) {
    uint8_t* own = registers();
    std::transform(own, own + register_count, others, own, [](uint8_t a, uint8_t b) { return std::max(a, b); });
  }

  [[gnu::noinline]] void grow(bool turns_dense) {
    Sketch grown{};
    const uint32_t capacity = turns_dense ? register_count / sizeof(uint64_t) : std::max(8U, 4 * capacity_);
    grown.words_ = static_cast<uint64_t*>(allocate(capacity * sizeof(uint64_t)));
    grown.capacity_ = capacity;
    grown.size_ = turns_dense ? dense_size : 0;
    std::fill_n(grown.words_, capacity, 0);
    grown.add_slots(*this);
    release();
    *this = grown;
  }

  void add_slots(const Sketch& exact) {
    if (exact.capacity_ == 0 && exact.size_ == 1) add(exact.only_);
    // Whether a slot is taken cannot be predicted, so the hashes are gathered without a branch.
    std::array<uint64_t, 64> hashes;
    for (size_t begin = 0; begin < exact.capacity_; begin += hashes.size()) {
      size_t count = 0;
      for (size_t i = begin; i < std::min<size_t>(begin + hashes.size(), exact.capacity_); ++i) {
        hashes[count] = exact.words_[i];
        count += static_cast<size_t>(exact.words_[i] != 0);
      }
      for (size_t i = 0; i < count; ++i) add(hashes[i]);
    }
  }

  /// Ertl's estimator ("New cardinality estimation algorithms for HyperLogLog sketches"), which needs no bias tables.
  [[nodiscard]] uint64_t estimate() const {
    std::array<uint32_t, 66> histogram{};
    for (size_t i = 0; i < register_count; ++i) ++histogram[registers()[i]];
    double sum = 0;
    for (size_t rank = histogram.size() - 1; rank > 0; --rank) sum = (sum + histogram[rank]) / 2;
    double power = static_cast<double>(histogram[0]) / register_count;
    double sigma = power;
    for (int k = 0; k < 32; ++k) {
      power *= power;
      sigma += std::ldexp(power, k);
    }
    const double registers = register_count;
    return std::llround(registers * registers / (2 * std::numbers::ln2) / (sum + (registers * sigma)));
  }

  union {
    uint64_t only_;    ///< While capacity_ is 0.
    uint64_t* words_;  ///< A hash table, or the registers.
  };
  uint32_t size_;
  uint32_t capacity_;
};

/// Its arguments are numbers of up to 64 bits.
class Uniq final : public VersionedAggregate<Sketch> {
 public:
  Uniq() : VersionedAggregate(TypeId::uint64) {}

  void add_all(char* state, Arguments arguments, size_t rows) const override {
    const Batch fresh = without_repeats(arguments, std::ranges::all_of(arguments, &Vector::is_constant) ? 1 : rows);
    at(state).add_all(hash_rows(fresh.columns, fresh.rows));
  }

  void add(States states, std::span<const uint32_t> groups, Arguments arguments) const override {
    std::vector<Vector> columns(std::from_range, arguments);
    columns.emplace_back(Buffer<uint32_t>(groups));
    const Batch fresh = without_repeats(columns, groups.size());
    add_each(states, fresh.columns.back().values<uint32_t>(),
             hash_rows(std::span(fresh.columns).first(arguments.size()), fresh.rows).data(),
             [](Sketch& sketch, uint64_t hash) { sketch.add(hash); });
  }

  [[nodiscard]] Vector finish(States states, size_t count) const override {
    return finish_each(states, count, [](const Sketch& sketch) { return sketch.count(); });
  }

 private:
  void write(Sketch& sketch, ByteWriter& out) const override { sketch.write(out); }
  void read(ByteReader& in, Sketch& sketch) const override { sketch.read(in); }

  /// The first `rows` rows, flat, less those with the same bits as the one before: sorted data has many.
  static Batch without_repeats(Arguments columns, size_t rows) {
    Batch bits{.rows = rows};
    for (const Vector& column : columns) {
      visit_width(byte_width(column.physical()), [&]<typename T>() {
        bits.columns.push_back(column.slice(0, rows).flatten().reinterpret(physical_of<T>));
      });
    }
    return bits.filter(Selection(mark_changes(bits.columns, rows)));
  }

  static Buffer<uint64_t> hash_rows(Arguments arguments, size_t rows) {
    Buffer<uint64_t> hashes(rows, 0);
    for (const Vector& argument : arguments) {
      visit_width(byte_width(argument.physical()), [&]<typename T>() {
        std::ranges::transform(argument.values<T>(), hashes, hashes.begin(),
                               [](T value, uint64_t seed) { return sketch_hash(static_cast<uint64_t>(value), seed); });
      });
    }
    return hashes;
  }
};

/// A function of its own, so that the evaluator computes it once for each entry of a dictionary.
Binding bind_row_hash(Call& call) {
  return Kernel{.type = TypeId::uint64, .run = [type = call.type(0)](Arguments arguments, size_t) {
                  return map_rows<std::string_view>(pack_values(type, arguments[0]),
                                                    [](std::string_view bytes) { return word_of_bytes(bytes); });
                }};
}

AggregatePtr bind_uniq(AggregateBinding& binding) {
  Call& call = binding.call;
  call.expect_count(1, SIZE_MAX);
  binding.distinct = false;
  for (ExpressionPtr& argument : call.arguments()) {
    const Physical physical = argument->type.physical();
    if (is_number(physical) && byte_width(physical) <= sizeof(uint64_t)) continue;
    argument = call.sibling("rowHash", {argument}, NullHandling::propagate).bind(bind_row_hash);
  }
  return std::make_shared<Uniq>();
}

/// The parameter is the base-2 logarithm of the number of registers.
AggregatePtr bind_uniq_combined(AggregateBinding& binding) {
  binding.parameters.expect_count(0, 1);
  if (binding.parameters.size() == 1) {
    const int64_t precision = binding.parameters.constant_integer(0);
    if (precision < 12 || precision > 20) {
      throw Error(ErrorCode::argument_out_of_bound, "The precision of {} must be from 12 to 20", binding.call.name());
    }
  }
  return bind_uniq(binding);
}

AggregatePtr bind_uniq_up_to(AggregateBinding& binding) {
  binding.parameters.expect_count(0, 1);
  const int64_t most = binding.parameters.size() == 1 ? binding.parameters.constant_integer(0) : 5;
  if (most < 0 || most > 100) {
    throw Error(ErrorCode::argument_out_of_bound, "The limit of uniqUpTo must be from 0 to 100");
  }
  const AggregatePtr uniq = bind_uniq(binding);
  return with_result(uniq, binding.call.call("least", {result_of(uniq), make_constant(most + 1, TypeId::uint64)}));
}

}  // namespace

void register_uniques(AggregateList& list) {
  list.push_back(
      {.name = "uniqUpTo",
       .doc = "`uniqUpTo(n)(x, ...)`: the number of different values, but at most n + 1. n is 5 unless given.",
       .example = {.sql = "uniqUpTo(3)(number)", .result = "4"},
       .null_if_empty = false,
       .takes_parameters = true,
       .bind = bind_uniq_up_to});
  for (const std::string_view name : {"uniq", "uniqCombined", "uniqCombined64", "uniqHLL12"}) {
    const bool is_combined = name.starts_with("uniqCombined");
    list.push_back({.name = std::string(name),
                    .doc = "The number of different values, or rows of values: exact up to 16,384, and beyond that an "
                           "estimate with a standard error of 0.4%.",
                    .example = {.sql = fmt::format("{}(toString(number % 4))", name), .result = "4"},
                    .null_if_empty = false,
                    .takes_parameters = is_combined,
                    .bind = is_combined ? bind_uniq_combined : bind_uniq});
  }
}

}  // namespace stoa
