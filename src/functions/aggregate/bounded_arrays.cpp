// Aggregates that keep the lowest or the last few values.
#include "functions/aggregate/binding.h"
#include "functions/aggregate/keys.h"
#include "functions/aggregate/state.h"
#include "stoa/columns/builder.h"

namespace stoa {
namespace {

/// The values that may still be among the `limit` lowest or last ones: at most twice as many.
template <bool lowest>
struct Candidates {
  struct Entry {
    std::string key;  ///< Only for the lowest.
    std::string value;
  };

  std::vector<Entry> entries;
  size_t limit = 0;

  void add(Entry entry) {
    entries.push_back(std::move(entry));
    if (entries.size() / 2 >= limit) trim();
  }

  void merge(Candidates& later) {
    for (Entry& entry : later.entries) add(std::move(entry));
  }

  void trim() {
    if constexpr (lowest) std::ranges::sort(entries, {}, &Entry::key);
    if (entries.size() <= limit) return;
    if constexpr (!lowest) std::shift_left(entries.begin(), entries.end(), entries.size() - limit);
    entries.resize(limit);
  }
};

template <bool lowest>
class BoundedArray final : public RowwiseAggregate<Boxed<Candidates<lowest>>> {
 public:
  BoundedArray(const Type& element, size_t limit)
      : RowwiseAggregate<Boxed<Candidates<lowest>>>(Type::array(element)), element_(element), limit_(limit) {}

  [[nodiscard]] bool depends_on_order() const override { return !lowest; }

  void add(States states, std::span<const uint32_t> groups, Arguments arguments) const override {
    const Vector values = pack_values(element_, arguments[0]);
    const Vector keys = lowest ? order_strings(arguments[0]) : Vector();
    for (size_t i = 0; i < groups.size(); ++i) {
      Boxed<Candidates<lowest>>& kept = this->at(states[groups[i]]);
      kept->limit = limit_;
      kept->add({.key = std::string(lowest ? keys.values<std::string_view>()[i] : ""),
                 .value = std::string(values.values<std::string_view>()[i])});
    }
  }

  [[nodiscard]] Vector finish(States states, size_t count) const override {
    Buffer<uint32_t> offsets(1, 0);
    StringBuilder values;
    for (size_t i = 0; i < count; ++i) {
      Boxed<Candidates<lowest>>& kept = this->at(states[i]);
      kept->trim();
      for (const auto& entry : kept->entries) values.push(entry.value);
      offsets.push_back(array_offset(values.size()));
    }
    return Vector::array(std::move(offsets), unpack_values(element_, values.finish()));
  }

 private:
  void write(Boxed<Candidates<lowest>>& kept, ByteWriter& out) const override {
    kept->trim();
    out.put_varint(kept->entries.size());
    for (const auto& entry : kept->entries) {
      if (lowest) out.put_string(entry.key);
      out.put_string(entry.value);
    }
  }

  void read(ByteReader& in, Boxed<Candidates<lowest>>& kept) const override {
    kept->limit = limit_;
    for (size_t left = read_count(in); left > 0; --left) {
      kept->add({.key = std::string(lowest ? in.get_string() : ""), .value = std::string(in.get_string())});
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
