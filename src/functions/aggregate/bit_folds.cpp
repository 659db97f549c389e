// Aggregates that combine the bits of integers.
#include "functions/aggregate/binding.h"
#include "functions/aggregate/state.h"
#include "functions/vector_tools.h"

namespace stoa {
namespace {

/// With `inverted` it holds the complement of the result, so that zeros stand for all ones.
template <typename Combine, bool inverted>
struct [[gnu::packed, gnu::aligned(8)]] Bits {
  UInt128 bits;

  void add(UInt128 more) { bits = Combine()(UInt128{bits}, inverted ? ~more : more); }

  template <typename T>
  void add_all(std::span<const T> values) {
    constexpr auto flip = static_cast<T>(inverted ? ~T{0} : 0);
    T folded = 0;
    for (const T value : values) folded = static_cast<T>(Combine()(folded, value ^ flip));
    add(static_cast<T>(folded ^ flip));
  }

  void merge(const Bits& later) { add(later.result()); }
  [[nodiscard]] UInt128 result() const { return inverted ? ~bits : bits; }
};

template <typename State>
class BitFold final : public PlainAggregate<State, VersionedAggregate<State>> {
 public:
  using PlainAggregate<State, VersionedAggregate<State>>::PlainAggregate;

  void add_all(char* state, Arguments arguments, size_t /*rows*/) const override {
    const Vector flat = arguments[0].flatten();
    visit_width(byte_width(flat.physical()), [&]<typename T>() { this->at(state).add_all(flat.values<T>()); });
  }

  void add(States states, std::span<const uint32_t> groups, Arguments arguments) const override {
    const Vector flat = arguments[0].flatten();
    visit_width(byte_width(flat.physical()), [&]<typename T>() {
      this->add_each(states, groups, flat.values<T>().data(), [](State& state, T value) { state.add(value); });
    });
  }

  [[nodiscard]] Vector finish(States states, size_t count) const override {
    return cast_numbers(this->finish_each(states, count, [](const State& state) { return state.result(); }),
                        this->result_type().physical());
  }
};

template <typename Combine, bool inverted = false>
AggregatePtr bind_bit_fold(AggregateBinding& binding) {
  const Call& call = binding.call;
  call.expect_count(1);
  call.expect(0, call.type(0).is_integer(), "an integer");
  return std::make_shared<BitFold<Bits<Combine, inverted>>>(Type::of(call.type(0).physical()));
}

}  // namespace

void register_bit_folds(AggregateList& list) {
  list.push_back({.name = "groupBitAnd",
                  .aliases = {"bit_and"},
                  .doc = "The bits that are set in all of the integers.",
                  .example = {.sql = "groupBitAnd(number + 16)", .result = "16"},
                  .bind = bind_bit_fold<std::bit_or<>, true>});
  list.push_back({.name = "groupBitOr",
                  .aliases = {"bit_or"},
                  .doc = "The bits that are set in any of the integers.",
                  .example = {.sql = "groupBitOr(number)", .result = "15"},
                  .bind = bind_bit_fold<std::bit_or<>>});
  list.push_back({.name = "groupBitXor",
                  .aliases = {"bit_xor"},
                  .doc = "The bits that are set in an odd number of the integers.",
                  .example = {.sql = "groupBitXor(number)", .result = "1"},
                  .bind = bind_bit_fold<std::bit_xor<>>});
}

}  // namespace stoa
