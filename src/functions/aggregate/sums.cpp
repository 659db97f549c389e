#include <array>
#include <cmath>

#include "functions/aggregate/binding.h"
#include "functions/aggregate/combinators.h"
#include "functions/aggregate/state.h"
#include "functions/number_types.h"
#include "functions/vector_tools.h"

namespace stoa {
namespace {

/// What numbers of type T are summed in. Integers are unsigned so that they wrap.
template <typename T>
using Total = std::conditional_t<std::is_floating_point_v<T>, double,
                                 std::conditional_t<sizeof(T) == sizeof(UInt128), UInt128, uint64_t>>;

/// The sum of `term(value)`, in independent lanes so that the loop vectorizes.
template <typename T, typename Term>
double sum_floats(std::span<const T> values, Term term) {
  std::array<double, 16> lanes{};
  size_t i = 0;
  for (; i + lanes.size() <= values.size(); i += lanes.size()) {
    for (size_t lane = 0; lane < lanes.size(); ++lane) lanes[lane] += term(values[i + lane]);
  }
  double sum = 0;
  for (const double lane : lanes) sum += lane;
  for (; i < values.size(); ++i) sum += term(values[i]);
  return sum;
}

/// The sum of `term(value)`, in blocks short enough that a narrow `Partial` holds theirs.
template <typename Partial, size_t block, typename Sum, typename T, typename Term>
Sum sum_in_blocks(std::span<const T> values, Term term) {
  Sum sum = 0;
  for (size_t begin = 0; begin < values.size(); begin += block) {
    Partial partial = 0;
    for (const T value : values.subspan(begin, std::min(block, values.size() - begin))) partial += term(value);
    sum += static_cast<Sum>(partial);
  }
  return sum;
}

template <typename T, typename Sum>
Sum sum_of(const Vector& argument) {
  if (argument.is_constant()) return static_cast<Sum>(argument.values<T>()[0]) * static_cast<Sum>(argument.size());
  const Vector flat = argument.flatten();
  const std::span<const T> values = flat.values<T>();
  if constexpr (std::is_floating_point_v<T>) {
    return sum_floats(values, std::identity());
  } else if constexpr (sizeof(T) == 1) {
    return sum_in_blocks<std::conditional_t<std::is_signed_v<T>, int16_t, uint16_t>, 256, Sum>(values, std::identity());
  } else if constexpr (sizeof(T) == 2) {
    return sum_in_blocks<int32_t, 1 << 15, Sum>(values, std::identity());
  } else if constexpr (sizeof(T) == 4) {
    return sum_in_blocks<int64_t, 1 << 30, Sum>(values, std::identity());
  } else if constexpr (sizeof(T) < sizeof(Sum)) {
    const auto high = sum_in_blocks<int64_t, 1 << 30, Sum>(values, [](T value) { return value >> 32; });
    const auto low = sum_in_blocks<int64_t, 1 << 30, Sum>(values, [](T value) { return value & UINT32_MAX; });
    return (high << 32) + low;
  } else {
    return sum_in_blocks<Sum, 1 << 30, Sum>(values, std::identity());
  }
}

template <typename Sum>
struct [[gnu::packed, gnu::aligned(8)]] SumState {
  Sum sum;

  void add(Sum more, size_t /*rows*/) { sum += more; }
  void merge(const SumState& later) { sum += later.sum; }
  void write(ByteWriter& out) const { out.put(Sum{sum}); }
  void read(ByteReader& in) { sum += in.get<Sum>(); }
};

template <typename Sum>
struct [[gnu::packed, gnu::aligned(8)]] MeanState {
  Sum sum;
  uint64_t count;

  void add(Sum more, size_t rows) {
    sum += more;
    count += rows;
  }
  void merge(const MeanState& later) { add(later.sum, later.count); }
  void write(ByteWriter& out) const {
    out.put(Sum{sum});
    out.put_varint(count);
  }
  void read(ByteReader& in) {
    sum += in.get<Sum>();
    count += in.get_varint();
  }
};

/// Calls `add(state, value)` for each row, taking turns among four stretches of them. Neighbours often have the same
/// group, and each would wait for the one before.
template <typename State, typename T, typename Add>
void add_in_any_order(States states, std::span<const uint32_t> groups, const T* values, Add add) {
  constexpr size_t stretches = 4;
  const auto add_row = [&](size_t row) { add(*reinterpret_cast<State*>(states[groups[row]]), values[row]); };
  // An odd length keeps the stretches apart in the cache.
  const size_t length = groups.size() < 256 ? 0 : ((groups.size() / stretches) - 17) | 1;
  for (size_t i = 0; i < length; ++i) {
#pragma GCC unroll 4
    for (size_t stretch = 0; stretch < stretches; ++stretch) add_row(i + (stretch * length));
  }
  for (size_t row = stretches * length; row < groups.size(); ++row) add_row(row);
}

/// Counts all rows or, given a UInt8 argument, those where it is not 0.
class Count final : public AggregateOf<SumState<uint64_t>> {
 public:
  explicit Count(bool with_condition) : AggregateOf(TypeId::uint64), with_condition_(with_condition) {}

  void add_all(char* state, Arguments arguments, size_t rows) const override {
    at(state).sum += with_condition_ ? count_true(decoded(arguments[0])) : rows;
  }

  void add(States states, std::span<const uint32_t> groups, Arguments arguments) const override {
    if (with_condition_) {
      add_in_any_order<SumState<uint64_t>>(states, groups, arguments[0].flatten().values<uint8_t>().data(),
                                           [](auto& state, uint8_t flag) { state.sum += flag != 0 ? 1 : 0; });
    } else {
      add_in_any_order<SumState<uint64_t>>(states, groups, groups.data(), [](auto& state, uint32_t) { ++state.sum; });
    }
  }

  [[nodiscard]] Vector finish(States states, size_t count) const override {
    return finish_each(states, count, [](const auto& state) { return state.sum; });
  }

  [[nodiscard]] Vector save(States states, size_t count) const override {
    return write_states(count, [&](size_t i, ByteWriter& out) { out.put_varint(at(states[i]).sum); });
  }

  void merge_saved(States states, std::span<const uint32_t> groups,
                   std::span<const std::string_view> saved) const override {
    read_states(saved, [&](size_t i, ByteReader& in) { at(states[groups[i]]).sum += in.get_varint(); });
  }

 private:
  static uint64_t count_true(const Vector& flags) {
    const auto count = sum_in_blocks<uint16_t, 1 << 15, uint64_t>(flags.values<uint8_t>(),
                                                                  [](uint8_t flag) { return flag != 0 ? 1 : 0; });
    return flags.is_constant() ? count * flags.size() : count;
  }

  bool with_condition_;
};

/// Adds up numbers of type T in the `sum` of a State.
template <typename T, typename State>
class Adding : public AggregateOf<State> {
 public:
  using AggregateOf<State>::AggregateOf;
  using Sum = decltype(State::sum);

  void add_all(char* state, Arguments arguments, size_t rows) const final {
    this->at(state).add(sum_of<T, Sum>(arguments[0]), rows);
  }

  void add(States states, std::span<const uint32_t> groups, Arguments arguments) const final {
    const Vector values = arguments[0].flatten();
    const auto add_one = [](State& state, T value) { state.add(static_cast<Sum>(value), 1); };
    if constexpr (std::is_integral_v<T>) {
      add_in_any_order<State>(states, groups, values.values<T>().data(), add_one);
    } else {
      this->add_each(states, groups, values.values<T>().data(), add_one);
    }
  }

  [[nodiscard]] Vector save(States states, size_t count) const final {
    return write_states(count, [&](size_t i, ByteWriter& out) { this->at(states[i]).write(out); });
  }

  void merge_saved(States states, std::span<const uint32_t> groups,
                   std::span<const std::string_view> saved) const final {
    read_states(saved, [&](size_t i, ByteReader& in) { this->at(states[groups[i]]).read(in); });
  }
};

template <typename T, typename Sum>
class Summation final : public Adding<T, SumState<Sum>> {
 public:
  using Adding<T, SumState<Sum>>::Adding;

  [[nodiscard]] Vector finish(States states, size_t count) const override {
    return this->finish_each(states, count, [](const auto& state) { return state.sum; })
        .reinterpret(this->result_type().physical());
  }
};

template <typename T, typename Sum>
class Mean final : public Adding<T, MeanState<Sum>> {
 public:
  explicit Mean(const Type& type)
      : Adding<T, MeanState<Sum>>(type.is_number() ? TypeId::float64 : type),
        is_time_(!type.is_number()),
        unit_(type.is_decimal() ? static_cast<double>(power_of_ten(type.scale())) : 1) {}

  [[nodiscard]] Vector finish(States states, size_t count) const override {
    if constexpr (std::is_integral_v<T>) {
      if (is_time_) return this->finish_each(states, count, rounded_mean);
    }
    return this->finish_each(states, count, [unit = unit_](const MeanState<Sum>& state) {
      return static_cast<double>(with_sign(state.sum)) / unit / static_cast<double>(state.count);
    });
  }

 private:
  static auto with_sign(Sum sum) {
    if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
      return static_cast<std::make_signed_t<Sum>>(sum);
    } else {
      return sum;
    }
  }

  static T rounded_mean(const MeanState<Sum>& state) {
    if (state.count == 0) return 0;
    return static_cast<T>(std::nearbyint(static_cast<long double>(with_sign(state.sum)) / state.count));
  }

  bool is_time_;
  double unit_;
};

template <typename T, typename Sum>
class SumAndCount final : public Adding<T, MeanState<Sum>> {
 public:
  explicit SumAndCount(const Type& sum) : Adding<T, MeanState<Sum>>(Type::tuple({sum, TypeId::uint64})) {}

  [[nodiscard]] Vector finish(States states, size_t count) const override {
    const Vector sums = this->finish_each(states, count, [](const auto& state) { return state.sum; });
    return Vector::tuple({sums.reinterpret(this->result_type().children()[0].physical()),
                          this->finish_each(states, count, [](const auto& state) { return state.count; })},
                         count);
  }
};

struct Moments {
  double count;
  double sum;
  double squares;

  void merge(const Moments& later) {
    count += later.count;
    sum += later.sum;
    squares += later.squares;
  }
};

struct SpreadKind {
  bool of_sample = false;
  bool is_deviation = false;
};

class Spread final : public PlainAggregate<Moments, VersionedAggregate<Moments>> {
 public:
  Spread(Type type, SpreadKind kind) : PlainAggregate(std::move(type)), kind_(kind) {}

  void add_all(char* state, Arguments arguments, size_t rows) const override {
    const Vector flat = arguments[0].flatten();
    at(state).merge({.count = static_cast<double>(rows),
                     .sum = sum_floats(flat.values<double>(), std::identity()),
                     .squares = sum_floats(flat.values<double>(), [](double x) { return x * x; })});
  }

  void add(States states, std::span<const uint32_t> groups, Arguments arguments) const override {
    add_each(states, groups, arguments[0].flatten().values<double>().data(),
             [](Moments& state, double x) { state.merge({.count = 1, .sum = x, .squares = x * x}); });
  }

  [[nodiscard]] Vector finish(States states, size_t count) const override {
    const Vector results = finish_each(states, count, [kind = kind_](const Moments& state) {
      const double squared_distances = std::max(state.squares - (state.sum * state.sum / state.count), 0.0);
      const double variance = squared_distances / (state.count - (kind.of_sample ? 1 : 0));
      return kind.is_deviation ? std::sqrt(variance) : variance;
    });
    return cast_numbers(results, result_type().physical());
  }

 private:
  SpreadKind kind_;
};

AggregatePtr bind_count(AggregateBinding& binding) {
  Call& call = binding.call;
  call.expect_count(binding.distinct ? 1 : 0, binding.distinct ? SIZE_MAX : 1);
  binding.counts_distinct = binding.distinct;
  if (binding.distinct) return std::make_shared<Count>(false);
  if (call.size() == 1 && call.argument(0)->type.nullable()) binding.require(call.call("isNotNull", call.arguments()));
  call.arguments().clear();
  if (binding.condition && !binding.notes_emptiness) call.arguments().push_back(std::move(binding.condition));
  return std::make_shared<Count>(call.size() == 1);
}

AggregatePtr bind_uniq_exact(AggregateBinding& binding) {
  binding.distinct = true;
  return bind_count(binding);
}

AggregatePtr bind_group_bitmap(AggregateBinding& binding) {
  binding.call.expect_count(1);
  binding.call.expect(0, binding.call.type(0).is_integer(), "an integer");
  return bind_uniq_exact(binding);
}

/// Makes a `Function<T, Sum>` for arguments of `type`.
template <template <typename, typename> typename Function>
AggregatePtr make_adding(const Type& type, const Type& given) {
  if (type.is_decimal() || type.id() == TypeId::datetime64) {
    return visit_decimal(type.physical(),
                         [&]<typename T>() -> AggregatePtr { return std::make_shared<Function<T, UInt128>>(given); });
  }
  return visit_number(type.physical(),
                      [&]<typename T>() -> AggregatePtr { return std::make_shared<Function<T, Total<T>>>(given); });
}

Type sum_type(const Type& type) {
  if (type.is_float()) return TypeId::float64;
  if (type.is_decimal()) return Type::decimal(decimal_precision(sizeof(Int128)), type.scale());
  return integer_type(std::max(width_of(type), sizeof(uint64_t)), has_sign(type));
}

AggregatePtr bind_sum(AggregateBinding& binding) {
  Call& call = binding.call;
  call.expect_count(1);
  const Type type = call.type(0);
  call.expect(0, type.is_number() || type.is_enum(), "a number");
  if (binding.condition && !binding.notes_emptiness && !call.argument(0)->type.nullable() && type.is_number()) {
    // Adding zeros is cheaper than leaving rows out.
    const ExpressionPtr zero = make_constant(Value::default_of(type), type);
    call.arguments() = {call.call("if", {std::move(binding.condition), call.argument(0), zero})};
    call.convert(0, type);
  }
  return make_adding<Summation>(type, sum_type(type));
}

AggregatePtr bind_sum_with_overflow(AggregateBinding& binding) {
  AggregatePtr sum = bind_sum(binding);
  const Type given = binding.call.type(0);
  const Type type = given.is_decimal() ? given : Type::of(given.physical());
  return with_result(std::move(sum), type, [type](const Vector& sums) { return cast_numbers(sums, type.physical()); });
}

AggregatePtr bind_sum_count(AggregateBinding& binding) {
  binding.call.expect_count(1);
  const Type type = binding.call.type(0);
  binding.call.expect(0, type.is_number(), "a number");
  return make_adding<SumAndCount>(type, sum_type(type));
}

AggregatePtr bind_avg(AggregateBinding& binding) {
  binding.call.expect_count(1);
  const Type type = binding.call.type(0);
  binding.call.expect(0, type.is_number() || type.is_date() || type.is_datetime(), "a number, a date or a time");
  return make_adding<Mean>(type, type);
}

auto spread_binder(SpreadKind kind) {
  return [kind](AggregateBinding& binding) -> AggregatePtr {
    Call& call = binding.call;
    call.expect_count(1);
    const Type type = call.type(0);
    call.expect(0, type.is_number(), "a number");
    call.convert(0, TypeId::float64);
    return std::make_shared<Spread>(type.is_float() ? type : TypeId::float64, kind);
  };
}

}  // namespace

void register_sums(AggregateList& list) {
  list.push_back({.name = "count",
                  .doc = "The number of rows, or of those whose argument is not NULL.",
                  .example = {.sql = "count()", .result = "10"},
                  .null_if_empty = false,
                  .bind = bind_count});
  list.push_back({.name = "uniqExact",
                  .doc = "The exact number of different values, or rows of values.",
                  .example = {.sql = "uniqExact(number % 3)", .result = "3"},
                  .null_if_empty = false,
                  .bind = bind_uniq_exact});
  list.push_back({.name = "groupBitmap",
                  .doc = "The number of different integers. Its state is a bitmap, for `bitmapAnd` and its kin.",
                  .example = {.sql = "groupBitmap(number % 3)", .result = "3"},
                  .bind = bind_group_bitmap});
  list.push_back({.name = "sum",
                  .doc = "The sum. Integers are added in at least 64 bits, and wrap.",
                  .example = {.sql = "sum(number)", .result = "45"},
                  .bind = bind_sum});
  list.push_back({.name = "sumWithOverflow",
                  .doc = "The sum in the type of the argument, in which integers wrap.",
                  .example = {.sql = "sumWithOverflow(toUInt8(100))", .result = "232"},
                  .bind = bind_sum_with_overflow});
  list.push_back({.name = "avg",
                  .doc = "The arithmetic mean; NaN if there are no numbers.",
                  .example = {.sql = "avg(number)", .result = "4.5"},
                  .bind = bind_avg});
  list.push_back({.name = "varPop",
                  .aliases = {"var_pop"},
                  .doc = "The variance of a population.",
                  .example = {.sql = "varPop(number)", .result = "8.25"},
                  .bind = spread_binder({})});
  list.push_back({.name = "varSamp",
                  .aliases = {"var_samp"},
                  .doc = "The variance of a population, estimated from a sample.",
                  .example = {.sql = "varSamp(number)", .result = "9.166666666666666"},
                  .bind = spread_binder({.of_sample = true})});
  list.push_back({.name = "stddevPop",
                  .aliases = {"stddev_pop", "std"},
                  .doc = "The square root of varPop.",
                  .example = {.sql = "stddevPop(number % 2)", .result = "0.5"},
                  .bind = spread_binder({.is_deviation = true})});
  list.push_back({.name = "stddevSamp",
                  .aliases = {"stddev_samp", "stddev"},
                  .doc = "The square root of varSamp.",
                  .example = {.sql = "stddevSamp(number)", .result = "3.0276503540974917"},
                  .bind = spread_binder({.of_sample = true, .is_deviation = true})});
  list.push_back({.name = "sumCount",
                  .doc = "A tuple of `sum` and `count`.",
                  .example = {.sql = "sumCount(number)", .result = "(45,10)"},
                  .bind = bind_sum_count});
}

}  // namespace stoa
