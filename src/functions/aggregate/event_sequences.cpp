// Aggregates that ask which conditions held, and in what order.
#include <array>
#include <optional>

#include "functions/aggregate/binding.h"
#include "functions/aggregate/event_pattern.h"
#include "functions/aggregate/state.h"
#include "functions/vector_tools.h"
#include "stoa/columns/builder.h"

namespace stoa {
namespace {

constexpr size_t most_conditions = 32;

/// For each row, a bit for each of the conditions that holds.
Buffer<uint32_t> condition_bits(Arguments conditions) {
  Buffer<uint32_t> bits(conditions[0].size(), 0);
  for (size_t i = 0; i < conditions.size(); ++i) {
    const Vector flat = conditions[i].flatten();
    std::ranges::transform(flat.values<uint8_t>(), bits, bits.begin(),
                           [i](uint8_t flag, uint32_t known) { return known | ((flag != 0 ? 1U : 0U) << i); });
  }
  return bits;
}

struct SeenConditions {
  uint64_t bits;

  void merge(const SeenConditions& later) { bits |= later.bits; }
};

class Retention final : public PlainAggregate<SeenConditions> {
 public:
  explicit Retention(size_t conditions) : PlainAggregate(Type::array(TypeId::uint8)), conditions_(conditions) {}

  void add(States states, std::span<const uint32_t> groups, Arguments arguments) const override {
    add_each(states, groups, condition_bits(arguments).data(),
             [](SeenConditions& seen, uint32_t bits) { seen.bits |= bits; });
  }

  [[nodiscard]] Vector finish(States states, size_t count) const override {
    VectorBuilder results(result_type());
    for (size_t i = 0; i < count; ++i) {
      const uint64_t bits = at(states[i]).bits;
      for (size_t k = 0; k < conditions_; ++k) results.child().push_number<uint8_t>(bits & (bits >> k) & 1);
      results.end_row();
    }
    return results.finish();
  }

 private:
  size_t conditions_;
};

struct History {
  Buffer<Event> events;

  void merge(const History& later) { events.append(later.events); }
};

/// Which events a group's rows become.
enum class Recording : uint8_t {
  rows,                ///< One for each row in which some condition holds.
  conditions,          ///< One for each condition that holds.
  conditions_and_gaps  ///< Also one for each row in which none does.
};

/// Takes a time and conditions, and gives the number that `judge` makes of a group's events in order of time.
class JudgeHistory final : public RowwiseAggregate<Boxed<History>> {
 public:
  using Judge = std::function<uint64_t(std::span<const Event>)>;

  JudgeHistory(Type result, Recording recording, Judge judge)
      : RowwiseAggregate(std::move(result)), recording_(recording), judge_(std::move(judge)) {}

  void add(States states, std::span<const uint32_t> groups, Arguments arguments) const override {
    const Vector time_vector = cast_numbers(arguments[0].flatten(), Physical::u64);
    const std::span<const uint64_t> times = time_vector.values<uint64_t>();
    const Buffer<uint32_t> all_bits = condition_bits(arguments.subspan(1));
    for (size_t row = 0; row < groups.size(); ++row) {
      uint32_t bits = all_bits[row];
      if (bits == 0 && recording_ != Recording::conditions_and_gaps) continue;
      Buffer<Event>& events = at(states[groups[row]])->events;
      do {
        const uint32_t taken = recording_ == Recording::rows ? bits : bits & -bits;
        events.push_back({.time = times[row], .conditions = taken});
        bits ^= taken;
      } while (bits != 0);
    }
  }

  [[nodiscard]] Vector finish(States states, size_t count) const override {
    const Vector results = finish_each(states, count, [&](Boxed<History>& history) {
      std::sort(history->events.begin(), history->events.end());
      const uint64_t result = judge_(history->events);
      history.release();
      return result;
    });
    return cast_numbers(results, result_type().physical());
  }

 private:
  void write(Boxed<History>& history, ByteWriter& out) const override {
    std::sort(history->events.begin(), history->events.end());
    out.put_varint(history->events.size());
    for (uint64_t before = 0; const Event& event : history->events) {
      out.put_varint(event.time - std::exchange(before, event.time));
      out.put_varint(event.conditions);
    }
  }

  void read(ByteReader& in, Boxed<History>& history) const override {
    uint64_t time = 0;
    for (size_t left = read_count(in); left > 0; --left) {
      time += in.get_varint();
      history->events.push_back({.time = time, .conditions = static_cast<uint32_t>(in.get_varint())});
    }
  }

  Recording recording_;
  Judge judge_;
};

struct Funnel {
  size_t steps = 0;
  uint64_t window = 0;
  bool stops_at_repeat = false;
  bool stops_at_other_event = false;
  bool needs_rising_times = false;

  /// How many steps the longest chain has. Requires: no event has more than one condition.
  uint64_t operator()(std::span<const Event> events) const {
    struct Chain {
      uint64_t start;
      uint64_t end;
    };
    std::array<Chain, most_conditions> latest{};  // By their last step.
    size_t level = 0;
    for (const Event& event : events) {
      const size_t step = std::countr_zero(event.conditions);
      if (step > level || event.conditions == 0) {
        if (stops_at_other_event && level > 0) break;
        continue;
      }
      if (step == 0) {
        latest[0] = {.start = event.time, .end = event.time};
      } else {
        if (stops_at_repeat && step < level) break;
        const Chain& before = latest[step - 1];
        if (event.time - before.start > window || (needs_rising_times && event.time == before.end)) continue;
        latest[step] = {.start = before.start, .end = event.time};
      }
      level = std::max(level, step + 1);
      if (level == steps) break;
    }
    return level;
  }
};

/// Checks that the arguments from `first` on are conditions, and counts them.
size_t count_conditions(const Call& call, size_t first, size_t least) {
  call.expect_count(first + least, first + most_conditions);
  for (size_t i = first; i < call.size(); ++i) expect_condition(call, i);
  return call.size() - first;
}

void expect_time(const Call& call) {
  const Physical physical = call.type(0).physical();
  call.expect(0, physical <= Physical::u64, "a Date, a DateTime or an unsigned integer");
}

AggregatePtr bind_retention(AggregateBinding& binding) {
  return std::make_shared<Retention>(count_conditions(binding.call, 0, 2));
}

AggregatePtr bind_window_funnel(AggregateBinding& binding) {
  const Call& parameters = binding.parameters;
  parameters.expect_count(1, SIZE_MAX);
  const int64_t window = parameters.constant_integer(0);
  if (window < 0) throw Error(ErrorCode::bad_arguments, "The window of windowFunnel must not be negative");
  Funnel funnel{.steps = count_conditions(binding.call, 1, 1), .window = static_cast<uint64_t>(window)};
  expect_time(binding.call);
  for (size_t i = 1; i < parameters.size(); ++i) {
    const std::string& mode = parameters.constant_string(i);
    if (mode == "strict_deduplication") {
      funnel.stops_at_repeat = true;
    } else if (mode == "strict_order") {
      funnel.stops_at_other_event = true;
    } else if (mode == "strict_increase") {
      funnel.needs_rising_times = true;
    } else {
      const bool is_known = mode == "strict_once" || mode == "allow_reentry";
      throw Error(is_known ? ErrorCode::not_implemented : ErrorCode::bad_arguments,
                  "windowFunnel does not support the mode '{}'", mode)
          .with_hint("Its modes are strict_deduplication, strict_order and strict_increase.");
    }
  }
  return std::make_shared<JudgeHistory>(
      TypeId::uint8, funnel.stops_at_other_event ? Recording::conditions_and_gaps : Recording::conditions, funnel);
}

template <bool counts>
AggregatePtr bind_sequence(AggregateBinding& binding) {
  binding.parameters.expect_count(1);
  const EventPattern pattern(binding.parameters.constant_string(0), count_conditions(binding.call, 1, 2));
  expect_time(binding.call);
  return std::make_shared<JudgeHistory>(counts ? TypeId::uint64 : TypeId::uint8, Recording::rows,
                                        [pattern](std::span<const Event> events) -> uint64_t {
                                          return counts ? pattern.count_in(events) : pattern.occurs_in(events);
                                        });
}

}  // namespace

void register_event_sequences(AggregateList& list) {
  list.push_back({.name = "retention",
                  .doc = "For each condition, 1 if it held in some row and so did the first condition, else 0.",
                  .example = {.sql = "retention(number = 1, number = 2, number = 20)", .result = "[1,1,0]"},
                  .bind = bind_retention});
  list.push_back({.name = "windowFunnel",
                  .doc = "`windowFunnel(window[, mode, ...])(time, condition, ...)`: how many of the conditions held "
                         "one after the other, within `window` of the first. The modes are 'strict_deduplication', "
                         "'strict_order' and 'strict_increase'.",
                  .example = {.sql = "windowFunnel(2)(number, number = 1, number = 2, number = 5)", .result = "2"},
                  .takes_parameters = true,
                  .bind = bind_window_funnel});
  list.push_back({.name = "sequenceMatch",
                  .doc = "`sequenceMatch(pattern)(time, condition, ...)`: 1 if the rows in which some condition holds "
                         "contain the pattern. `(?N)` is a row with condition N, `.` any row, `.*` any rows, and "
                         "`(?t>N)` any rows up to one that comes more than N later; also with >=, <, <= and ==.",
                  .example = {.sql = "sequenceMatch('(?1).*(?2)')(number, number = 1, number = 5)", .result = "1"},
                  .takes_parameters = true,
                  .bind = bind_sequence<false>});
  list.push_back(
      {.name = "sequenceCount",
       .doc = "How many times, without overlap, the rows contain a pattern of `sequenceMatch`.",
       .example = {.sql = "sequenceCount('(?1)(?t>=2)(?1)')(number, number % 2 = 1, number = 2)", .result = "2"},
       .takes_parameters = true,
       .bind = bind_sequence<true>});
}

}  // namespace stoa
