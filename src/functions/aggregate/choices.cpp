#include <cmath>

#include "functions/aggregate/binding.h"
#include "functions/aggregate/combinators.h"
#include "functions/aggregate/held.h"
#include "functions/aggregate/keys.h"
#include "functions/aggregate/nesting.h"
#include "functions/aggregate/state.h"
#include "functions/lift.h"
#include "functions/vector_tools.h"

// The aggregates that give one of their rows' values.
namespace stoa {
namespace {

template <bool greatest, typename T>
bool beats(const T& a, const T& b) {
  return greatest ? b < a : a < b;
}

bool is_narrow_number(const Type& type) {
  return is_number(type.physical()) && byte_width(type.physical()) <= sizeof(uint64_t);
}

/// Turns numbers into ranks, of which the highest wins. NaN loses to any number.
template <typename T, bool greatest>
struct Ranking {
  using Key = UnsignedOf<T>;

  /// Whether no value has the rank 0, which then stands for no value.
  static constexpr bool spares_zero = sizeof(T) < sizeof(uint64_t) || std::is_floating_point_v<T>;

  static Key key(T value) {
    const Key ranked = greatest ? order_key(value) : static_cast<Key>(~order_key(value));
    if constexpr (std::is_floating_point_v<T>) return std::isnan(value) ? 0 : ranked;
    return ranked;
  }

  static uint64_t rank(Key key) { return uint64_t{key} + (spares_zero ? 1 : 0); }

  static T value(uint64_t rank) {
    const auto key = static_cast<Key>(rank - (spares_zero ? 1 : 0));
    return from_order_key<T>(greatest ? key : static_cast<Key>(~key));
  }
};

struct RankState {
  uint64_t rank;

  void add(uint64_t other) { rank = std::max(rank, other); }
  void merge(const RankState& later) { add(later.rank); }
  [[nodiscard]] bool empty() const { return rank == 0; }
};

struct FlaggedRankState {
  uint64_t rank;
  bool seen;

  void add(uint64_t other) { merge({.rank = other, .seen = true}); }
  void merge(const FlaggedRankState& later) {
    rank = std::max(rank, later.rank);
    seen |= later.seen;
  }
  [[nodiscard]] bool empty() const { return !seen; }
};

/// min and max of numbers of up to 64 bits.
template <typename T, bool greatest, typename Ranks = Ranking<T, greatest>,
          typename State = std::conditional_t<Ranks::spares_zero, RankState, FlaggedRankState>>
class NumberExtreme final : public AggregateOf<State> {
 public:
  using AggregateOf<State>::AggregateOf;

  void add_all(char* state, Arguments arguments, size_t /*rows*/) const override {
    const Vector values = decoded(arguments[0]);
    typename Ranks::Key best = 0;
#pragma clang loop interleave_count(4)
    for (const T value : values.values<T>()) best = std::max(best, Ranks::key(value));
    this->at(state).add(Ranks::rank(best));
  }

  void add(States states, std::span<const uint32_t> groups, Arguments arguments) const override {
    this->add_each(states, groups, arguments[0].flatten().template values<T>().data(),
                   [](State& state, T value) { state.add(Ranks::rank(Ranks::key(value))); });
  }

  [[nodiscard]] Vector finish(States states, size_t count) const override {
    return this->finish_each(states, count,
                             [fallback = Value::default_of(this->result_type()).template as<T>()](const State& state) {
                               return state.empty() ? fallback : Ranks::value(state.rank);
                             });
  }

  [[nodiscard]] Vector save(States states, size_t count) const override {
    return write_states(count, [&](size_t i, ByteWriter& out) {
      const State& state = this->at(states[i]);
      out.put(!state.empty());
      if (!state.empty()) out.put(Ranks::value(state.rank));
    });
  }

  void merge_saved(States states, std::span<const uint32_t> groups,
                   std::span<const std::string_view> saved) const override {
    read_states(saved, [&](size_t i, ByteReader& in) {
      if (in.get<bool>()) this->at(states[groups[i]]).add(Ranks::rank(Ranks::key(in.get<T>())));
    });
  }
};

/// The best string so far is the better of two, so that rows of one sorted dictionary compete by their codes alone.
template <bool greatest>
struct TextState {
  Held entry;
  Held text;

  void add_text(std::string_view other) {
    if (text.empty() || beats<greatest>(other, text.text())) text.set_text(other);
  }

  void add_entry(const Dictionary* dictionary, uint32_t code) {
    if (entry.dictionary() == dictionary) [[likely]] {
      if (!beats<greatest>(code, entry.code())) return;
    } else if (!entry.empty()) {
      const uint32_t old = entry.code();
      add_text(entry.dictionary()->take({&old, 1}).template values<std::string_view>()[0]);
    }
    entry.set_entry(dictionary, code);
  }

  void merge(TextState& later) {
    if (!later.entry.empty()) add_entry(later.entry.dictionary(), later.entry.code());
    if (later.text.empty()) return;
    if (text.empty() || beats<greatest>(later.text.text(), text.text())) std::swap(text, later.text);
  }

  void release() noexcept { text.release(); }
};

/// min and max of strings.
template <bool greatest, typename State = TextState<greatest>>
class TextExtreme final : public AggregateOf<State> {
 public:
  explicit TextExtreme(const Type& type) : AggregateOf<State>(type), holder_(type) {}

  void add_all(char* state, Arguments arguments, size_t /*rows*/) const override {
    Vector values = arguments[0];
    if (is_ordered_by_code(values)) {
      const Extremes<uint32_t> codes = extremes_of(values.codes().data(), values.size());
      const uint32_t best = greatest ? codes.max : codes.min;
      if (holder_.keep_dictionary(values)) return this->at(state).add_entry(&values.dictionary(), best);
      values = values.dictionary().take({&best, 1});
    }
    values = decoded(values);
    this->at(state).add_text(std::ranges::min(values.values<std::string_view>(), beats<greatest, std::string_view>));
  }

  void add(States states, std::span<const uint32_t> groups, Arguments arguments) const override {
    const Vector& values = arguments[0];
    if (is_ordered_by_code(values) && holder_.keep_dictionary(values)) {
      this->add_each(
          states, groups, values.codes().data(),
          [dictionary = &values.dictionary()](State& state, uint32_t code) { state.add_entry(dictionary, code); });
    } else {
      this->add_each(states, groups, values.flatten().template values<std::string_view>().data(),
                     [](State& state, std::string_view text) { state.add_text(text); });
    }
  }

  [[nodiscard]] Vector finish(States states, size_t count) const override {
    const Vector entries = holder_.collect(states, count);
    return build_strings(count, [&](Buffer<char>& out, size_t i) {
      const State& state = this->at(states[i]);
      const std::string_view entry = entries.values<std::string_view>()[i];
      const bool text_wins = !state.text.empty() && (state.entry.empty() || beats<greatest>(state.text.text(), entry));
      out.append(text_wins ? state.text.text() : entry);
    });
  }

  [[nodiscard]] Vector save(States states, size_t count) const override {
    const Vector values = finish(states, count);
    return write_states(count, [&](size_t i, ByteWriter& out) {
      const State& state = this->at(states[i]);
      const bool is_empty = state.entry.empty() && state.text.empty();
      holder_.write(is_empty ? std::nullopt : std::optional(values.values<std::string_view>()[i]), out);
    });
  }

  void merge_saved(States states, std::span<const uint32_t> groups,
                   std::span<const std::string_view> saved) const override {
    read_states(saved, [&](size_t i, ByteReader& in) {
      if (const std::optional<std::string_view> text = holder_.read(in)) this->at(states[groups[i]]).add_text(*text);
    });
  }

 private:
  static bool is_ordered_by_code(const Vector& values) { return values.is_coded() && values.dictionary().sorted(); }

  Holder holder_;
};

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
  static bool is_better(Key a, Key b) { return beats<greatest>(a, b); }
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
    const Holder::Source values = this->source(arguments[0]);
    for (size_t i = 0; i < groups.size(); ++i) {
      BestState<By>& state = this->at(states[groups[i]]);
      if (!state.yields_to(keys[i])) continue;
      state.set_key(keys[i]);
      values.put(state.value, i);
    }
  }
};

template <bool greatest>
AggregatePtr bind_extreme(AggregateBinding& binding) {
  binding.call.expect_count(1);
  binding.distinct = false;
  const Type type = binding.call.type(0);
  binding.call.expect(0, type.id() != TypeId::aggregate_state, "a value that has an order");
  if (type.is_string()) return std::make_shared<TextExtreme<greatest>>(type);
  if (!is_narrow_number(type)) return std::make_shared<Best<ByText<greatest>>>(type);
  return visit_number(type.physical(), [&]<typename T>() -> AggregatePtr {
    if constexpr (sizeof(T) <= sizeof(uint64_t)) return std::make_shared<NumberExtreme<T, greatest>>(type);
    return nullptr;
  });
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
