// The most frequent values, in bounded memory.
#include <tuple>

#include "functions/aggregate/binding.h"
#include "functions/aggregate/combinators.h"
#include "functions/aggregate/numbered_strings.h"
#include "functions/aggregate/state.h"
#include "functions/vector_tools.h"
#include "stoa/columns/builder.h"

namespace stoa {
namespace {

struct Counter {
  uint64_t count = 0;  ///< Never too low.
  uint64_t error = 0;  ///< By how much it may be too high.
};

/// Space-Saving counters (Metwally et al.), evicted in bulk: exact until there are twice `capacity` different values.
class Counters {
 public:
  using Entry = std::pair<std::string_view, Counter>;

  void add(std::string_view value, uint64_t weight, size_t capacity) {
    capacity_ = capacity;
    counter_of(value).count += weight;
    if (counters_.size() > 2 * capacity_) evict();
  }

  void merge(const Counters& later) {
    capacity_ = std::max(capacity_, later.capacity_);
    for (size_t i = 0; later.floor_ > 0 && i < counters_.size(); ++i) {
      if (later.values_.contains(values_[i])) continue;
      counters_[i].count += later.floor_;
      counters_[i].error += later.floor_;
    }
    for (const auto& [value, more] : later.entries()) {
      Counter& counter = counter_of(value);
      counter.count += more.count;
      counter.error += more.error;
    }
    floor_ += later.floor_;
    if (counters_.size() > 2 * capacity_) evict();
  }

  void write(ByteWriter& out) const {
    out.put_varint(floor_);
    out.put_varint(counters_.size());
    for (const auto& [value, counter] : ranked(SIZE_MAX)) {
      out.put_string(value);
      out.put_varint(counter.count);
      out.put_varint(counter.error);
    }
  }

  [[nodiscard]] static Counters read(ByteReader& in, size_t capacity) {
    Counters stored;
    stored.capacity_ = capacity;
    stored.floor_ = in.get_varint();
    for (size_t left = read_count(in); left > 0; --left) {
      Counter& counter = stored.counter_of(in.get_string());
      counter = {.count = in.get_varint(), .error = in.get_varint()};
    }
    return stored;
  }

  /// The `count` most frequent, in that order.
  [[nodiscard]] std::vector<Entry> ranked(size_t count) const {
    std::vector<Entry> first = entries();
    if (count < first.size()) {
      std::ranges::nth_element(first, first.begin() + count, ranks_before);
      first.resize(count);
    }
    std::ranges::sort(first, ranks_before);
    return first;
  }

 private:
  static constexpr auto ranks_before = [](const Entry& a, const Entry& b) {
    return std::tie(b.second.count, a.second.error, a.first) < std::tie(a.second.count, b.second.error, b.first);
  };

  [[nodiscard]] std::vector<Entry> entries() const {
    std::vector<Entry> all(counters_.size());
    for (size_t i = 0; i < all.size(); ++i) all[i] = {values_[i], counters_[i]};
    return all;
  }

  Counter& counter_of(std::string_view value) {
    const uint32_t number = values_.number_of(value, [this] { counters_.reserve(counters_.size() + 1); });
    if (number == counters_.size()) counters_.push_back({.count = floor_, .error = floor_});
    return counters_[number];
  }

  void evict() {
    std::vector<Entry> all = entries();
    std::ranges::nth_element(all, all.begin() + capacity_, ranks_before);
    Counters kept;
    kept.capacity_ = capacity_;
    kept.floor_ = all[capacity_].second.count;
    kept.values_.reserve((2 * capacity_) + 1);
    for (const auto& [value, counter] : std::span(all).first(capacity_)) kept.counter_of(value) = counter;
    *this = std::move(kept);
  }

  NumberedStrings values_;
  Buffer<Counter> counters_;  ///< For each value.
  uint64_t floor_ = 0;        ///< The most that a value without a counter may have had.
  size_t capacity_ = 0;
};

struct TopQuestion {
  Type type;
  size_t count = 10;
  size_t capacity = 0;
  bool gives_counts = false;

  [[nodiscard]] Type entry_type() const {
    return gives_counts ? Type::tuple({type, TypeId::uint64, TypeId::uint64}, {"item", "count", "error"}) : type;
  }
};

class TopValues final : public RowwiseAggregate<Boxed<Counters>> {
 public:
  explicit TopValues(const TopQuestion& question)
      : RowwiseAggregate(Type::array(question.entry_type())), question_(question) {}

  void add(States states, std::span<const uint32_t> groups, Arguments arguments) const override {
    const Vector values = pack_values(question_.type, arguments[0]);
    const Vector weights = (arguments.size() == 2 ? cast_numbers(arguments[1].flatten(), Physical::u64)
                                                  : constant_number<uint64_t>(1, groups.size()))
                               .flatten();
    const std::span<const std::string_view> texts = values.values<std::string_view>();
    const std::span<const uint64_t> amounts = weights.values<uint64_t>();
    for (size_t i = 0; i < groups.size(); ++i) at(states[groups[i]])->add(texts[i], amounts[i], question_.capacity);
  }

  [[nodiscard]] Vector finish(States states, size_t count) const override {
    Buffer<uint32_t> offsets(1, 0);
    StringBuilder values;
    Buffer<uint64_t> counts;
    Buffer<uint64_t> errors;
    for (size_t i = 0; i < count; ++i) {
      for (const auto& [value, counter] : at(states[i])->ranked(question_.count)) {
        values.push(value);
        counts.push_back(counter.count);
        errors.push_back(counter.error);
      }
      offsets.push_back(array_offset(counts.size()));
    }
    Vector items = unpack_values(question_.type, values.finish());
    if (question_.gives_counts) {
      items = Vector::tuple({items, Vector(std::move(counts)), Vector(std::move(errors))}, offsets.back());
    }
    return Vector::array(std::move(offsets), std::move(items));
  }

 private:
  void write(Boxed<Counters>& counters, ByteWriter& out) const override { counters->write(out); }

  void read(ByteReader& in, Boxed<Counters>& counters) const override {
    counters->merge(Counters::read(in, question_.capacity));
  }

  TopQuestion question_;
};

template <bool weighted>
AggregatePtr bind_top(AggregateBinding& binding) {
  constexpr int64_t most_counters = 1 << 24;
  constexpr int64_t least_counters = 512;
  const Call& call = binding.call;
  const Call& parameters = binding.parameters;
  call.expect_count(weighted ? 2 : 1);
  if (weighted) call.expect(1, call.type(1).is_integer(), "an integer weight");
  parameters.expect_count(0, 3);
  const int64_t count = parameters.size() > 0 ? parameters.constant_integer(0) : 10;
  const int64_t load_factor = parameters.size() > 1 ? parameters.constant_integer(1) : 3;
  if (count < 1 || load_factor < 1 || count > most_counters / load_factor) {
    throw Error(ErrorCode::argument_out_of_bound,
                "The count and load factor of {} must be positive, and their product at most {}", call.name(),
                most_counters);
  }
  if (parameters.size() == 3 && parameters.constant_string(2) != "counts") {
    throw Error(ErrorCode::bad_arguments, "The third parameter of {} can only be 'counts'", call.name());
  }
  return std::make_shared<TopValues>(
      TopQuestion{.type = call.type(0),
                  .count = static_cast<size_t>(count),
                  .capacity = static_cast<size_t>(std::max(count * load_factor, least_counters)),
                  .gives_counts = parameters.size() == 3});
}

/// The second parameter is the number of counters, not a factor.
template <bool weighted>
AggregatePtr bind_top_with_counts(AggregateBinding& binding) {
  Call& parameters = binding.parameters;
  parameters.expect_count(0, 2);
  const int64_t count = parameters.size() > 0 ? parameters.constant_integer(0) : 10;
  const int64_t factor =
      parameters.size() > 1 ? ((parameters.constant_integer(1) - 1) / std::max<int64_t>(count, 1)) + 1 : 3;
  parameters.arguments() = {make_constant(count, TypeId::int64), make_constant(factor, TypeId::int64),
                            make_constant("counts", TypeId::string)};
  return bind_top<weighted>(binding);
}

AggregatePtr bind_any_heavy(AggregateBinding& binding) {
  const AggregatePtr top = bind_top<false>(binding);
  return with_result(top, binding.call.call("arrayElement", {result_of(top), make_constant(1, TypeId::uint8)}));
}

}  // namespace

void register_top_values(AggregateList& list) {
  list.push_back({.name = "topK",
                  .doc = "`topK(k[, load_factor[, 'counts']])(x)`: the k most frequent values, 10 unless given; with "
                         "'counts', as tuples of value, count and error. Exact up to 1,024 different values.",
                  .example = {.sql = "topK(1)(number % 3)", .result = "[0]"},
                  .takes_parameters = true,
                  .bind = bind_top<false>});
  list.push_back({.name = "topKWeighted",
                  .doc = "`topKWeighted(k)(x, weight)`: as `topK`, with each value counted `weight` times.",
                  .example = {.sql = "topKWeighted(2)(number, number)", .result = "[9,8]"},
                  .takes_parameters = true,
                  .bind = bind_top<true>});
  list.push_back({.name = "approx_top_k",
                  .aliases = {"approx_top_count"},
                  .doc = "`approx_top_k(k[, counters])(x)`: as `topK`, as tuples of value, count and error.",
                  .example = {.sql = "approx_top_k(1)(number % 3)", .result = "[(0,4,0)]"},
                  .takes_parameters = true,
                  .bind = bind_top_with_counts<false>});
  list.push_back(
      {.name = "approx_top_sum",
       .doc = "`approx_top_sum(k[, counters])(x, weight)`: as `approx_top_k`, with each value counted `weight` times.",
       .example = {.sql = "approx_top_sum(1)(number % 3, number)", .result = "[(0,18,0)]"},
       .takes_parameters = true,
       .bind = bind_top_with_counts<true>});
  list.push_back({.name = "anyHeavy",
                  .doc = "A frequent value: the one that more than half of the rows have, if there is one.",
                  .example = {.sql = "anyHeavy(least(number, 2))", .result = "2"},
                  .bind = bind_any_heavy});
}

}  // namespace stoa
