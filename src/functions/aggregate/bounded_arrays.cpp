// Aggregates that keep the lowest or the last few values.
#include <ranges>

#include "columns/short_text.h"
#include "functions/aggregate/binding.h"
#include "functions/aggregate/keys.h"
#include "functions/aggregate/state.h"
#include "stoa/columns/builder.h"
#include "stoa/columns/sort.h"

namespace stoa {
namespace {

/// The `limit` lowest or last values so far.
template <bool lowest>
struct Candidates {
  struct Entry {
    std::string key;  ///< Only for the lowest.
    std::string value;
  };

  std::vector<Entry> entries;

  /// The places of the entries, as a heap with the highest key on top, or as a ring that starts at `oldest`.
  std::vector<size_t> places;
  size_t oldest = 0;
  size_t limit = 0;

  void add(std::string_view key, std::string_view value) {
    if (entries.size() < limit) {
      entries.push_back({.key = std::string(key), .value = std::string(value)});
      places.push_back(entries.size() - 1);
      if (lowest) std::ranges::push_heap(places, by_key());
    } else if (!lowest) {
      assign(entries[oldest].value, value);
      if (++oldest == entries.size()) oldest = 0;
    } else if (text_is_less(key, entries[places[0]].key)) {
      std::ranges::pop_heap(places, by_key());
      assign(entries[places.back()].key, key);
      assign(entries[places.back()].value, value);
      std::ranges::push_heap(places, by_key());
    }
  }

  void merge(Candidates& later) {
    for (const Entry& entry : later.in_order()) add(entry.key, entry.value);
  }

  /// A range of the entries. Nothing may be added afterwards.
  auto in_order() {
    if (lowest) std::ranges::sort(places, by_key());
    std::ranges::rotate(places, places.begin() + std::exchange(oldest, 0));
    return std::views::transform(places, [this](size_t place) -> const Entry& { return entries[place]; });
  }

  [[nodiscard]] auto by_key() const {
    return [this](size_t a, size_t b) { return text_is_less(entries[a].key, entries[b].key); };
  }

  static void assign(std::string& kept, std::string_view text) {
    if (kept.size() != text.size()) kept.resize(text.size());
    put_text(kept.data(), text);
  }
};

template <bool lowest>
class BoundedArray final : public VersionedAggregate<Boxed<Candidates<lowest>>> {
 public:
  BoundedArray(const Type& element, size_t limit)
      : VersionedAggregate<Boxed<Candidates<lowest>>>(Type::array(element)), element_(element), limit_(limit) {}

  [[nodiscard]] bool depends_on_order() const override { return !lowest; }

  void add_all(char* state, Arguments arguments, size_t rows) const override {
    const size_t count = std::min(rows, limit_);
    const Vector& all = arguments[0];
    const Vector candidates = lowest ? all.take(sort_rows(std::array{SortColumn{.values = all}}, rows, {}, 0, count))
                                     : all.slice(rows - count, count);
    add({.first = state}, Buffer<uint32_t>(count, 0), {&candidates, 1});
  }

  void add(States states, std::span<const uint32_t> groups, Arguments arguments) const override {
    const Vector values = pack_values(element_, arguments[0]);
    const Vector keys = lowest ? order_strings(arguments[0]) : Vector();
    for (size_t i = 0; i < groups.size(); ++i) {
      Boxed<Candidates<lowest>>& kept = this->at(states[groups[i]]);
      kept->limit = limit_;
      kept->add(lowest ? keys.values<std::string_view>()[i] : "", values.values<std::string_view>()[i]);
    }
  }

  [[nodiscard]] Vector finish(States states, size_t count) const override {
    Buffer<uint32_t> offsets(1, 0);
    StringBuilder values;
    for (size_t i = 0; i < count; ++i) {
      Boxed<Candidates<lowest>>& kept = this->at(states[i]);
      for (const auto& entry : kept->in_order()) values.push(entry.value);
      offsets.push_back(array_offset(values.size()));
    }
    return Vector::array(std::move(offsets), unpack_values(element_, values.finish()));
  }

 private:
  void write(Boxed<Candidates<lowest>>& kept, ByteWriter& out) const override {
    out.put_varint(kept->entries.size());
    for (const auto& entry : kept->in_order()) {
      if (lowest) out.put_string(entry.key);
      out.put_string(entry.value);
    }
  }

  void read(ByteReader& in, Boxed<Candidates<lowest>>& kept) const override {
    kept->limit = limit_;
    for (size_t left = read_count(in); left > 0; --left) {
      const std::string_view key = lowest ? in.get_string() : "";
      kept->add(key, in.get_string());
    }
  }

  Type element_;
  size_t limit_;
};

template <bool lowest>
AggregatePtr bind_bounded_array(AggregateBinding& binding) {
  binding.call.expect_count(1);
  binding.parameters.expect_count(1);
  return std::make_shared<BoundedArray<lowest>>(binding.call.type(0), size_limit(binding.parameters, 0));
}

}  // namespace

void register_bounded_arrays(AggregateList& list) {
  list.push_back({.name = "groupArraySorted",
                  .doc = "`groupArraySorted(n)(x)`: an array of the n lowest values, in rising order.",
                  .example = {.sql = "groupArraySorted(2)(-number)", .result = "[-9,-8]"},
                  .takes_parameters = true,
                  .bind = bind_bounded_array<true>});
  list.push_back({.name = "groupArrayLast",
                  .doc = "`groupArrayLast(n)(x)`: an array of the last n values met.",
                  .example = {.sql = "groupArrayLast(2)(number)", .result = "[8,9]"},
                  .takes_parameters = true,
                  .bind = bind_bounded_array<false>});
}

}  // namespace stoa
