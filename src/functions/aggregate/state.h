#pragma once

#include <memory>

#include "functions/aggregate/stored.h"
#include "stoa/functions/aggregate.h"

namespace stoa {

/// The base of functions whose state is one `State`: a plain struct that starts as zeros and has
/// `merge(State& later)` and, if it owns memory, `release()`.
template <typename State>
class AggregateOf : public AggregateFunction {
 public:
  explicit AggregateOf(Type result) : result_(std::move(result)) {}

  [[nodiscard]] Type result_type() const final { return result_; }

  [[nodiscard]] size_t state_size() const final {
    static_assert(std::is_trivially_copyable_v<State> && alignof(State) == sizeof(uint64_t));
    return sizeof(State);
  }

  void merge(States into, std::span<const uint32_t> groups, States from) const final {
    for (size_t i = 0; i < groups.size(); ++i) at(into[groups[i]]).merge(at(from[i]));
  }

  void destroy(States states, size_t count) const noexcept final {
    if constexpr (requires(State state) { state.release(); }) {
      for (size_t i = 0; i < count; ++i) at(states[i]).release();
    }
  }

 protected:
  [[nodiscard]] static State& at(char* state) { return *reinterpret_cast<State*>(state); }

  /// Calls `update(state, value)` for each row.
  template <typename T, typename Update>
  static void add_each(States states, std::span<const uint32_t> groups, const T* values, Update update) {
#pragma GCC unroll 4
    for (size_t i = 0; i < groups.size(); ++i) update(at(states[groups[i]]), values[i]);
  }

  /// The number that `result(state)` makes of each state.
  template <typename Result>
  [[nodiscard]] static Vector finish_each(States states, size_t count, Result result) {
    Buffer<std::invoke_result_t<Result, State&>> results(count);
    for (size_t i = 0; i < count; ++i) results[i] = result(at(states[i]));
    return Vector(std::move(results));
  }

 private:
  Type result_;
};

/// An AggregateOf whose stored form is a version and what write() adds; or nothing, for a state that is still zeros.
template <typename State>
class VersionedAggregate : public AggregateOf<State> {
 public:
  using AggregateOf<State>::AggregateOf;

  [[nodiscard]] Vector save(States states, size_t count) const final {
    return write_states(count, [&](size_t i, ByteWriter& out) {
      if (std::all_of(states[i], states[i] + sizeof(State), std::logical_not())) return;
      out.put(state_version);
      write(this->at(states[i]), out);
    });
  }

  void merge_saved(States states, std::span<const uint32_t> groups,
                   std::span<const std::string_view> saved) const final {
    read_states(saved, [&](size_t i, ByteReader& in) {
      read_version(in);
      read(in, this->at(states[groups[i]]));
    });
  }

 private:
  virtual void write(State& state, ByteWriter& out) const = 0;

  /// Merges what write() wrote into `state`.
  virtual void read(ByteReader& in, State& state) const = 0;
};

/// A VersionedAggregate that has no faster way to fill one state than to fill many.
template <typename State>
class RowwiseAggregate : public VersionedAggregate<State> {
 public:
  using VersionedAggregate<State>::VersionedAggregate;

  void add_all(char* state, std::span<const Vector> arguments, size_t rows) const final {
    this->add({.first = state}, Buffer<uint32_t>(rows, 0), arguments);
  }
};

/// For a `State` that is stored as it lies in memory: numbers without padding, valid whatever their bits.
template <typename State, typename Base = RowwiseAggregate<State>>
class PlainAggregate : public Base {
 public:
  using Base::Base;

 private:
  void write(State& state, ByteWriter& out) const final { out.put(state); }
  void read(ByteReader& in, State& state) const final { state.merge(in.get<State>()); }
};

/// A state that keeps a `Content`, which has `merge(Content& later)`, on the heap from its first use on.
template <typename Content>
struct Boxed {
  Content* content;

  Content* operator->() {
    if (content == nullptr) [[unlikely]]
      content = new Content();
    return content;
  }

  void merge(Boxed& later) {
    if (content == nullptr) {
      std::swap(content, later.content);
    } else if (later.content != nullptr) {
      content->merge(*later.content);
      later.release();
    }
  }

  void release() noexcept { delete std::exchange(content, nullptr); }
};

}  // namespace stoa
