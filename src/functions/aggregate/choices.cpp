#include "columns/short_text.h"
#include "functions/aggregate/binding.h"
#include "functions/aggregate/combinators.h"
#include "functions/aggregate/extremes.h"
#include "functions/aggregate/held.h"
#include "functions/aggregate/nesting.h"
#include "functions/aggregate/state.h"
#include "functions/lift.h"
#include "functions/vector_tools.h"

// The aggregates that give one of their rows' values.
namespace stoa {
namespace {

/// The base of functions whose State starts with a Held `value`, their result. The State stores whatever else it has
/// after that, with `write_key(out)`; `read_key(in)` takes that in and returns true if the stored value is to win.
template <typename State>
class Choice : public AggregateOf<State> {
 public:
  explicit Choice(const Type& type) : AggregateOf<State>(type), holder_(type) {}

  [[nodiscard]] Vector finish(States states, size_t count) const final { return holder_.collect(states, count); }

  [[nodiscard]] Vector save(States states, size_t count) const final {
    const Vector values = holder_.collect_packed(states, count);
    return write_states(count, [&](size_t i, ByteWriter& out) {
      const State& state = this->at(states[i]);
      if (state.value.empty()) return holder_.write(std::nullopt, out);
      holder_.write(values.values<std::string_view>()[i], out);
      state.write_key(out);
    });
  }

  void merge_saved(States states, std::span<const uint32_t> groups,
                   std::span<const std::string_view> saved) const final {
    read_states(saved, [&](size_t i, ByteReader& in) {
      State& state = this->at(states[groups[i]]);
      const std::optional<std::string_view> value = holder_.read(in);
      if (value && state.read_key(in)) holder_.put(state.value, *value);
    });
  }

 protected:
  [[nodiscard]] Holder::Source source(const Vector& values) const { return holder_.source(values); }
  void put(const Vector& values, size_t row, Held& held) const { source(values.slice(row, 1)).put(held, 0); }

  /// For values that are dear to copy, so that only the last winners are: `wins(state, row)` is asked of each row in
  /// turn, and then `still_leads(state, row)` of the winners.
  template <typename Wins, typename StillLeads>
  void put_winners(States states, std::span<const uint32_t> groups, const Vector& values, const Wins& wins,
                   const StillLeads& still_leads) const {
    const auto state_of = [&](size_t row) -> State& { return this->at(states[groups[row]]); };
    Buffer<uint32_t> rows;
    for (uint32_t row = 0; row < groups.size(); ++row) {
      if (!wins(state_of(row), row)) continue;
      if (state_of(row).value.empty()) state_of(row).value.set_bits(0);  // Later rows must find it taken.
      rows.push_back(row);
    }
    rows.resize(
        std::remove_if(rows.begin(), rows.end(), [&](uint32_t row) { return !still_leads(state_of(row), row); }) -
        rows.begin());
    if (rows.empty()) return;
    const Holder::Source winners = source(values.take(rows));
    for (size_t i = 0; i < rows.size(); ++i) winners.put(state_of(rows[i]).value, i);
  }

 private:
  Holder holder_;
};

template <bool last>
struct AnyState {
  Held value;

  [[nodiscard]] bool wants_more() const { return last || value.empty(); }
  void write_key(ByteWriter& /*out*/) const {}
  [[nodiscard]] bool read_key(ByteReader& /*in*/) const { return wants_more(); }
  void merge(AnyState& later) {
    if (wants_more() && !later.value.empty()) std::swap(value, later.value);
  }
  void release() noexcept { value.release(); }
};

template <bool last>
class Any final : public Choice<AnyState<last>> {
 public:
  using Choice<AnyState<last>>::Choice;

  [[nodiscard]] bool depends_on_order() const override { return true; }

  void add_all(char* state, Arguments arguments, size_t rows) const override {
    if (this->at(state).wants_more()) this->put(arguments[0], last ? rows - 1 : 0, this->at(state).value);
  }

  void add(States states, std::span<const uint32_t> groups, Arguments arguments) const override {
    if (!last && !is_scalar(arguments[0].physical())) {
      return this->put_winners(
          states, groups, arguments[0], [](const auto& state, size_t) { return state.wants_more(); },
          [](const auto&, size_t) { return true; });
    }
    const Holder::Source values = this->source(arguments[0]);
    for (size_t i = 0; i < groups.size(); ++i) {
      AnyState<last>& state = this->at(states[groups[i]]);
      if (state.wants_more()) values.put(state.value, i);
    }
  }
};

/// The value of the row with the best number of up to 64 bits.
template <bool greatest>
struct ByNumber {
  using Key = uint64_t;

  Held value;
  uint64_t rank;

  static Vector keys_of(const Vector& numbers) {
    return visit_number(numbers.physical(), [&]<typename T>() {
      return map_rows<T>(numbers.flatten(),
                         [](T number) { return static_cast<Key>(Ranking<T, greatest>::key(number)); });
    });
  }
  static bool is_better(Key a, Key b) { return a > b; }
  [[nodiscard]] Key key() const { return rank; }
  void set_key(Key key) { rank = key; }
  void release() noexcept { value.release(); }
};

/// The value of the row with the best key of any other type.
template <bool greatest>
struct ByText {
  using Key = std::string_view;

  Held value;
  Held text;

  static Vector keys_of(const Vector& keys) {
    return order_strings(keys, greatest ? Unordered::first : Unordered::last);
  }
  static bool is_better(Key a, Key b) { return greatest ? text_is_less(b, a) : text_is_less(a, b); }
  [[nodiscard]] Key key() const { return text.text(); }
  void set_key(Key key) { text.set_text(key); }
  void release() noexcept {
    value.release();
    text.release();
  }
};

template <typename By>
struct BestState : By {
  [[nodiscard]] bool yields_to(typename By::Key other) const {
    return this->value.empty() || By::is_better(other, this->key());
  }

  void write_key(ByteWriter& out) const {
    out.put(state_version);
    if constexpr (std::is_integral_v<typename By::Key>) {
      out.put(this->key());
    } else {
      out.put_string(this->key());
    }
  }

  [[nodiscard]] bool read_key(ByteReader& in) {
    read_version(in);
    typename By::Key other{};
    if constexpr (std::is_integral_v<typename By::Key>) {
      other = in.get<uint64_t>();
    } else {
      other = in.get_string();
    }
    const bool wins = yields_to(other);
    if (wins) this->set_key(other);
    return wins;
  }

  void merge(BestState& later) {
    if (!later.value.empty() && yields_to(later.key())) std::swap(*this, later);
  }
};

/// The first argument of the first row with the best last argument.
template <typename By>
class Best final : public Choice<BestState<By>> {
 public:
  using Choice<BestState<By>>::Choice;
  using Key = typename By::Key;

  void add_all(char* bytes, Arguments arguments, size_t /*rows*/) const override {
    const Vector key_vector = By::keys_of(arguments.back());
    const std::span<const Key> keys = key_vector.values<Key>();
    const auto best = std::ranges::min_element(keys, [](Key a, Key b) { return By::is_better(a, b); });
    BestState<By>& state = this->at(bytes);
    if (!state.yields_to(*best)) return;
    state.set_key(*best);
    this->put(arguments[0], best - keys.begin(), state.value);
  }

  void add(States states, std::span<const uint32_t> groups, Arguments arguments) const override {
    const Vector key_vector = By::keys_of(arguments.back());
    const std::span<const Key> keys = key_vector.values<Key>();
    const auto wins = [keys](BestState<By>& state, size_t row) {
      if (!state.yields_to(keys[row])) return false;
      state.set_key(keys[row]);
      return true;
    };
    const Physical physical = arguments[0].physical();
    if (!is_scalar(physical) || (physical == Physical::string && !arguments[0].is_coded())) {
      return this->put_winners(states, groups, arguments[0], wins,
                               [keys](const BestState<By>& state, size_t row) { return state.key() == keys[row]; });
    }
    const Holder::Source values = this->source(arguments[0]);
    for (size_t i = 0; i < groups.size(); ++i) {
      BestState<By>& state = this->at(states[groups[i]]);
      if (wins(state, i)) values.put(state.value, i);
    }
  }
};

template <bool greatest>
AggregatePtr bind_extreme(AggregateBinding& binding) {
  binding.call.expect_count(1);
  binding.distinct = false;
  const Type type = binding.call.type(0);
  binding.call.expect(0, type.id() != TypeId::aggregate_state, "a value that has an order");
  if (AggregatePtr extreme = make_extreme(type, greatest)) return extreme;
  return std::make_shared<Best<ByText<greatest>>>(type);
}

template <bool greatest>
AggregatePtr bind_best(AggregateBinding& binding) {
  const Call& call = binding.call;
  call.expect_count(2);
  if (is_narrow_number(call.type(1))) return std::make_shared<Best<ByNumber<greatest>>>(call.type(0));
  return std::make_shared<Best<ByText<greatest>>>(call.type(0));
}

template <bool last>
AggregatePtr bind_any(AggregateBinding& binding) {
  binding.call.expect_count(1);
  return std::make_shared<Any<last>>(binding.call.type(0));
}

/// Inside a tuple, a NULL is a value like any other.
template <bool last>
AggregatePtr bind_any_with_nulls(AggregateBinding& binding) {
  Call& call = binding.call;
  call.expect_count(1);
  call.arguments() = {
      call.call("tuple", {call.cast(call.argument(0), call.argument(0)->type.with_low_cardinality(false))})};
  return with_result(bind_any<last>(binding), call.type(0).children()[0],
                     [](const Vector& tuples) { return tuples.children()[0]; });
}

template <bool greatest>
AggregatePtr bind_best_with_key(AggregateBinding& binding) {
  const Call& call = binding.call;
  call.expect_count(2);
  const ExpressionPtr key = make_column(1, call.type(1));
  return bind_nested(greatest ? "argMax" : "argMin", {}, {call.call("tuple", {make_column(0, call.type(0)), key}), key},
                     call.context());
}

}  // namespace

void register_choices(AggregateList& list) {
  list.push_back({.name = "min",
                  .doc = "The lowest value.",
                  .example = {.sql = "min(number + 5)", .result = "5"},
                  .bind = bind_extreme<false>});
  list.push_back({.name = "max",
                  .doc = "The highest value.",
                  .example = {.sql = "max(toString(number * 3))", .result = "9"},
                  .bind = bind_extreme<true>});
  list.push_back({.name = "argMin",
                  .aliases = {"min_by"},
                  .doc = "`argMin(value, key)`: the value of a row with the lowest key.",
                  .example = {.sql = "argMin(number, -number)", .result = "9"},
                  .bind = bind_best<false>});
  list.push_back({.name = "argMax",
                  .aliases = {"max_by"},
                  .doc = "`argMax(value, key)`: the value of a row with the highest key.",
                  .example = {.sql = "argMax(number, (number % 4, number))", .result = "7"},
                  .bind = bind_best<true>});
  list.push_back({.name = "any",
                  .aliases = {"any_value", "first_value"},
                  .doc = "The first value met. Rows have an order only if a subquery sorts them.",
                  .example = {.sql = "any(number + 1)", .result = "1"},
                  .bind = bind_any<false>});
  list.push_back({.name = "anyLast",
                  .aliases = {"last_value"},
                  .doc = "The last value met. Rows have an order only if a subquery sorts them.",
                  .example = {.sql = "anyLast(number)", .result = "9"},
                  .bind = bind_any<true>});
  list.push_back({.name = "any_respect_nulls",
                  .aliases = {"anyRespectNulls", "any_value_respect_nulls", "anyValueRespectNulls",
                              "first_value_respect_nulls", "firstValueRespectNulls"},
                  .doc = "The first value met, even if it is NULL.",
                  .example = {.sql = "any_respect_nulls(nullIf(number, 0))", .result = "\\N"},
                  .bind = bind_any_with_nulls<false>});
  list.push_back({.name = "anyLast_respect_nulls",
                  .aliases = {"anyLastRespectNulls", "last_value_respect_nulls", "lastValueRespectNulls"},
                  .doc = "The last value met, even if it is NULL.",
                  .example = {.sql = "anyLast_respect_nulls(nullIf(number, 9))", .result = "\\N"},
                  .bind = bind_any_with_nulls<true>});
  list.push_back({.name = "argAndMin",
                  .doc = "`argAndMin(value, key)`: the (value, key) of a row with the lowest key.",
                  .example = {.sql = "argAndMin(number, -number)", .result = "(9,-9)"},
                  .bind = bind_best_with_key<false>});
  list.push_back({.name = "argAndMax",
                  .doc = "`argAndMax(value, key)`: the (value, key) of a row with the highest key.",
                  .example = {.sql = "argAndMax(-number, number)", .result = "(-9,9)"},
                  .bind = bind_best_with_key<true>});
}

}  // namespace stoa
