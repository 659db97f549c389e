#include "functions/aggregate/per_key.h"

#include <numeric>

#include "columns/short_text.h"
#include "functions/aggregate/keys.h"
#include "functions/aggregate/numbered_strings.h"
#include "functions/aggregate/stored.h"
#include "functions/call.h"
#include "stoa/columns/builder.h"

namespace stoa {
namespace {

/// Some states of one function.
class OwnedStates {
 public:
  explicit OwnedStates(const AggregateFunction& function, size_t count = 0) : function_(function) { resize(count); }
  OwnedStates(OwnedStates&&) noexcept = default;
  ~OwnedStates() { function_.destroy(from(0), bytes_.size() / function_.state_size()); }

  /// Requires: no fewer than there are.
  void resize(size_t count) { bytes_.resize(count * function_.state_size(), 0); }

  [[nodiscard]] States from(size_t first) {
    const size_t stride = function_.state_size();
    return {.first = bytes_.data() + (first * stride), .stride = stride};
  }

 private:
  const AggregateFunction& function_;
  Buffer<char> bytes_;
};

/// The keys of one group, and their states.
struct KeyTable {
  NumberedStrings keys;
  std::vector<OwnedStates> states;  ///< For each function, with a slot for each key.

  /// For each slot, while a batch is being added, its place among those that the batch touches.
  Buffer<uint32_t> touched_as;

  /// The slots in the order of their keys, after sort_slots().
  Buffer<uint32_t> order;

  uint32_t slot_of(std::string_view key) {
    return keys.number_of(key, [this] {
      const size_t count = array_offset(keys.size() + 1);
      for (OwnedStates& owned : states) owned.resize(count);
      touched_as.resize(count, 0);
    });
  }

  void sort_slots() {
    order.resize(keys.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, [this](uint32_t a, uint32_t b) { return text_is_less(keys[a], keys[b]); });
  }
};

class PerKey final : public AggregateFunction {
 public:
  explicit PerKey(std::vector<AggregatePtr> functions) : functions_(std::move(functions)) {}

  [[nodiscard]] Type result_type() const override {
    std::vector<Type> members(functions_.size());
    std::ranges::transform(functions_, members.begin(), &AggregateFunction::result_type);
    return Type::array(Type::tuple(std::move(members)));
  }

  [[nodiscard]] size_t state_size() const override { return sizeof(void*); }

  /// The first function is there to give the key.
  [[nodiscard]] bool depends_on_order() const override {
    return std::any_of(functions_.begin() + 1, functions_.end(), std::mem_fn(&AggregateFunction::depends_on_order));
  }

  void add_all(char* state, Arguments arguments, size_t rows) const override {
    add({.first = state}, Buffer<uint32_t>(rows, 0), arguments);
  }

  void add(States states, std::span<const uint32_t> groups, Arguments arguments) const override {
    const Vector keys = order_strings(arguments[0]);
    update(states, groups, keys.values<std::string_view>(),
           [&](size_t f, States aside, std::span<const uint32_t> places) {
             functions_[f]->add(aside, places, arguments);
           });
  }

  [[nodiscard]] Vector save(States states, size_t count) const override {
    const Vector arrays = gather(states, count, &AggregateFunction::save);
    return write_states(count, [&](size_t i, ByteWriter& out) {
      const KeyTable* table = pointer_in(states[i]);
      if (table == nullptr) return;
      out.put(state_version);
      out.put_varint(table->keys.size());
      for (size_t place = arrays.offsets()[i]; const uint32_t slot : table->order) {
        out.put_string(table->keys[slot]);
        for (const Vector& saved : arrays.elements().children())
          out.put_string(saved.values<std::string_view>()[place]);
        ++place;
      }
    });
  }

  void merge_saved(States states, std::span<const uint32_t> groups,
                   std::span<const std::string_view> saved) const override {
    Buffer<uint32_t> owners;
    Buffer<std::string_view> keys;
    std::vector<Buffer<std::string_view>> inner_states(functions_.size());
    read_states(saved, [&](size_t i, ByteReader& in) {
      read_version(in);
      for (size_t left = read_count(in); left > 0; --left) {
        owners.push_back(groups[i]);
        keys.push_back(in.get_string());
        for (Buffer<std::string_view>& strings : inner_states) strings.push_back(in.get_string());
      }
    });
    update(states, owners, keys, [&](size_t f, States aside, std::span<const uint32_t> places) {
      functions_[f]->merge_saved(aside, places, inner_states[f]);
    });
  }

  void merge(States into, std::span<const uint32_t> groups, States from) const override {
    for (size_t i = 0; i < groups.size(); ++i) {
      KeyTable*& table = pointer_in(into[groups[i]]);
      KeyTable*& later = pointer_in(from[i]);
      if (table == nullptr) std::swap(table, later);
      if (later == nullptr) continue;
      Buffer<uint32_t> slots(later->keys.size());
      for (size_t slot = 0; slot < slots.size(); ++slot) slots[slot] = table->slot_of(later->keys[slot]);
      for (size_t f = 0; f < functions_.size(); ++f) {
        functions_[f]->merge(table->states[f].from(0), slots, later->states[f].from(0));
      }
    }
  }

  [[nodiscard]] Vector finish(States states, size_t count) const override {
    return gather(states, count, &AggregateFunction::finish);
  }

  void destroy(States states, size_t count) const noexcept override {
    for (size_t i = 0; i < count; ++i) delete std::exchange(pointer_in(states[i]), nullptr);
  }

 private:
  static KeyTable*& pointer_in(char* state) { return *reinterpret_cast<KeyTable**>(state); }

  /// For each state, an array with a tuple for each key of what `result` gives for each function.
  Vector gather(States states, size_t count, Vector (AggregateFunction::*result)(States, size_t) const) const {
    Buffer<uint32_t> offsets(1, 0);
    Buffer<uint32_t> places;  // Of each group's slots in the result.
    for (size_t i = 0; i < count; ++i) {
      const uint32_t first = offsets.back();
      if (KeyTable* table = pointer_in(states[i])) {
        table->sort_slots();
        places.resize(array_offset(first + table->keys.size()));
        for (uint32_t next = first; const uint32_t slot : table->order) places[first + slot] = next++;
      }
      offsets.push_back(static_cast<uint32_t>(places.size()));
    }
    std::vector<Vector> members;
    for (size_t f = 0; f < functions_.size(); ++f) {
      OwnedStates all(*functions_[f], places.size());
      for (size_t i = 0; i < count; ++i) {
        const std::span<const uint32_t> own(places.data() + offsets[i], offsets[i + 1] - offsets[i]);
        if (!own.empty()) functions_[f]->merge(all.from(0), own, pointer_in(states[i])->states[f].from(0));
      }
      members.push_back((*functions_[f].*result)(all.from(0), places.size()));
    }
    return Vector::array(std::move(offsets), Vector::tuple(std::move(members), places.size()));
  }

  /// The states of different groups do not lie in one array, so `fill(function, aside, places)` aggregates the rows
  /// aside, and they are then merged in.
  template <typename Fill>
  void update(States states, std::span<const uint32_t> groups, std::span<const std::string_view> keys,
              const Fill& fill) const {
    std::vector<std::pair<KeyTable*, uint32_t>> touched;
    Buffer<uint32_t> places(groups.size());
    for (size_t row = 0; row < groups.size(); ++row) {
      KeyTable& table = table_of(states[groups[row]]);
      const std::pair entry(&table, table.slot_of(keys[row]));
      uint32_t& place = table.touched_as[entry.second];
      if (place >= touched.size() || touched[place] != entry) {
        place = static_cast<uint32_t>(touched.size());
        touched.push_back(entry);
      }
      places[row] = place;
    }
    for (size_t f = 0; f < functions_.size(); ++f) {
      OwnedStates aside(*functions_[f], touched.size());
      fill(f, aside.from(0), places);
      for (size_t i = 0; i < touched.size(); ++i) {
        const auto [table, slot] = touched[i];
        functions_[f]->merge(table->states[f].from(0), {&slot, 1}, aside.from(i));
      }
    }
  }

  KeyTable& table_of(char* state) const {
    KeyTable*& table = pointer_in(state);
    if (table == nullptr) {
      table = new KeyTable();
      for (const AggregatePtr& function : functions_) table->states.emplace_back(*function);
    }
    return *table;
  }

  std::vector<AggregatePtr> functions_;
};

}  // namespace

AggregatePtr per_key(std::vector<AggregatePtr> functions) { return std::make_shared<PerKey>(std::move(functions)); }

Vector result_without_rows(const AggregateFunction& function) {
  return function.finish(OwnedStates(function, 1).from(0), 1);
}

Vector aggregate_each_row(const AggregateFunction& function, std::span<const Vector> arguments, size_t rows) {
  OwnedStates states(function, rows);
  Buffer<uint32_t> groups(rows);
  std::iota(groups.begin(), groups.end(), 0);
  if (rows > 0) function.add(states.from(0), groups, arguments);
  return function.finish(states.from(0), rows);
}

}  // namespace stoa
