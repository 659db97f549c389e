#include "functions/aggregate/extremes.h"

#include "functions/aggregate/held.h"
#include "functions/aggregate/state.h"
#include "functions/lift.h"
#include "functions/vector_tools.h"

namespace stoa {
namespace {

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
    const Vector flat = decoded(arguments[0]);
    std::span<const T> values = flat.values<T>();
    while (values.size() > 1 && is_nan(values.front())) values = values.subspan(1);
    // Several vectors at a time, so that no comparison waits for the one before.
    std::array<T, 128 / sizeof(T)> best;
    best.fill(values.front());
    for (; values.size() >= best.size(); values = values.subspan(best.size())) {
      for (size_t i = 0; i < best.size(); ++i) best[i] = beats<greatest>(values[i], best[i]) ? values[i] : best[i];
    }
    for (const T value : values) best[0] = beats<greatest>(value, best[0]) ? value : best[0];
    this->at(state).add(
        Ranks::rank(Ranks::key(std::ranges::min(best, [](T a, T b) { return beats<greatest>(a, b); }))));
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

template <bool greatest>
AggregatePtr extreme_of(const Type& type) {
  if (type.is_string()) return std::make_shared<TextExtreme<greatest>>(type);
  if (!is_narrow_number(type)) return nullptr;
  return visit_number(type.physical(), [&]<typename T>() -> AggregatePtr {
    if constexpr (sizeof(T) <= sizeof(uint64_t)) return std::make_shared<NumberExtreme<T, greatest>>(type);
    return nullptr;
  });
}

}  // namespace

AggregatePtr make_extreme(const Type& type, bool greatest) {
  return greatest ? extreme_of<true>(type) : extreme_of<false>(type);
}

}  // namespace stoa
