// The combinators whose last argument says which rows the nested function sees.
#include <array>

#include "functions/aggregate/combinators.h"
#include "functions/aggregate/held.h"
#include "functions/aggregate/keys.h"
#include "functions/aggregate/nesting.h"
#include "functions/aggregate/per_key.h"
#include "functions/aggregate/stored.h"
#include "functions/vector_tools.h"

namespace stoa {
namespace {

/// Its state is the best key so far, and then the inner state of the rows that have it.
class AtExtreme final : public AggregateFunction {
 public:
  AtExtreme(AggregatePtr inner, bool greatest) : inner_(std::move(inner)), greatest_(greatest) {}

  [[nodiscard]] Type result_type() const override { return inner_->result_type(); }
  [[nodiscard]] size_t state_size() const override { return sizeof(Held) + inner_->state_size(); }
  [[nodiscard]] bool depends_on_order() const override { return inner_->depends_on_order(); }
  [[nodiscard]] Vector finish(States states, size_t count) const override {
    return inner_->finish(nested(states), count);
  }

  void add_all(char* state, Arguments arguments, size_t rows) const override {
    add({.first = state}, Buffer<uint32_t>(rows, 0), arguments);
  }

  void add(States states, std::span<const uint32_t> groups, Arguments arguments) const override {
    const Vector keys = order_strings(arguments.back(), greatest_ ? Unordered::first : Unordered::last);
    const Winners winners = compete(states, groups, keys.values<std::string_view>());
    if (winners.rows.empty()) return;
    inner_->add(nested(states), winners.groups,
                map_vectors(arguments, [&](const Vector& argument) { return argument.take(winners.rows); }));
  }

  void merge(States into, std::span<const uint32_t> groups, States from) const override {
    for (size_t i = 0; i < groups.size(); ++i) {
      if (key_of(from[i]).empty() || !offer(into[groups[i]], key_of(from[i]).text())) continue;
      inner_->merge(nested(into), groups.subspan(i, 1), nested({.first = from[i]}));
    }
  }

  [[nodiscard]] Vector save(States states, size_t count) const override {
    const Vector saved = inner_->save(nested(states), count);
    return write_states(count, [&](size_t i, ByteWriter& out) {
      if (key_of(states[i]).empty()) return;
      out.put(state_version);
      out.put_string(key_of(states[i]).text());
      out.put_string(saved.values<std::string_view>()[i]);
    });
  }

  void merge_saved(States states, std::span<const uint32_t> groups,
                   std::span<const std::string_view> saved) const override {
    Buffer<uint32_t> owners;
    Buffer<std::string_view> keys;
    Buffer<std::string_view> inner_states;
    read_states(saved, [&](size_t i, ByteReader& in) {
      read_version(in);
      owners.push_back(groups[i]);
      keys.push_back(in.get_string());
      inner_states.push_back(in.get_string());
    });
    const Winners winners = compete(states, owners, keys);
    for (size_t i = 0; i < winners.rows.size(); ++i) inner_states[i] = inner_states[winners.rows[i]];
    inner_->merge_saved(nested(states), winners.groups, {inner_states.data(), winners.rows.size()});
  }

  void destroy(States states, size_t count) const noexcept override {
    for (size_t i = 0; i < count; ++i) key_of(states[i]).release();
    inner_->destroy(nested(states), count);
  }

 private:
  struct Winners {
    Buffer<uint32_t> rows;
    Buffer<uint32_t> groups;
  };

  static Held& key_of(char* state) { return *reinterpret_cast<Held*>(state); }
  static States nested(States states) { return {.first = states.first + sizeof(Held), .stride = states.stride}; }

  /// Starts the state again if `key` is better than its own. Returns whether it has that key now.
  bool offer(char* state, std::string_view key) const {
    Held& best = key_of(state);
    const int order = best.empty() ? 0 : key.compare(best.text());
    if (!best.empty() && (greatest_ ? order <= 0 : order >= 0)) return order == 0;
    best.set_text(key);
    inner_->destroy(nested({.first = state}), 1);
    std::fill_n(state + sizeof(Held), inner_->state_size(), 0);
    return true;
  }

  Winners compete(States states, std::span<const uint32_t> groups, std::span<const std::string_view> keys) const {
    for (size_t row = 0; row < groups.size(); ++row) offer(states[groups[row]], keys[row]);
    Winners winners;
    for (uint32_t row = 0; row < groups.size(); ++row) {
      if (keys[row] != key_of(states[groups[row]]).text()) continue;
      winners.rows.push_back(row);
      winners.groups.push_back(groups[row]);
    }
    return winners;
  }

  AggregatePtr inner_;
  bool greatest_;
};

/// The function `nested` of all arguments but the last.
AggregatePtr bind_on_leading(std::string_view nested, std::span<const ExpressionPtr> parameters, const Call& call) {
  call.expect_count(1, SIZE_MAX);
  std::vector<ExpressionPtr> columns(call.size() - 1);
  for (size_t i = 0; i < columns.size(); ++i) columns[i] = make_column(i, call.type(i));
  return bind_nested(nested, parameters, std::move(columns), call.context());
}

/// Turns arrays of (interval, result) into arrays of the results of all `count` intervals.
Vector fill_intervals(const Vector& arrays, const AggregateFunction& function, size_t count) {
  const Vector entries = arrays.elements().flatten_deep();
  Buffer<uint32_t> sources(array_offset(arrays.size() * count), entries.size());
  Buffer<uint32_t> offsets(1, 0);
  for (size_t row = 0; row < arrays.size(); ++row) {
    for (uint32_t i = arrays.offsets()[row]; i < arrays.offsets()[row + 1]; ++i) {
      const uint32_t interval = entries.children()[0].values<uint32_t>()[i];
      expect_in_state(interval < count, "an interval is out of range");
      sources[offsets.back() + interval] = i;
    }
    offsets.push_back(offsets.back() + count);
  }
  return Vector::array(std::move(offsets),
                       Vector::concat(std::array{entries.children()[1], result_without_rows(function)}).take(sources));
}

}  // namespace

AggregatePtr bind_at_lowest(std::string_view nested, AggregateBinding& binding) {
  return std::make_shared<AtExtreme>(bind_on_leading(nested, binding.parameters.arguments(), binding.call), false);
}

AggregatePtr bind_at_highest(std::string_view nested, AggregateBinding& binding) {
  return std::make_shared<AtExtreme>(bind_on_leading(nested, binding.parameters.arguments(), binding.call), true);
}

AggregatePtr bind_resample(std::string_view nested, AggregateBinding& binding) {
  constexpr Int128 most_intervals = 1 << 20;
  Call& call = binding.call;
  Call& parameters = binding.parameters;
  parameters.expect_count(3, SIZE_MAX);
  const size_t own = parameters.size() - 3;
  const AggregatePtr function = bind_on_leading(nested, std::span(parameters.arguments()).first(own), call);
  const size_t last = call.size() - 1;
  const Type type = call.type(last);
  call.expect(last, type.is_integer() || type.is_date() || type.id() == TypeId::datetime || type.is_enum(),
              "an integer");

  const auto bound = [&](size_t i) {
    parameters.expect(i, parameters.type(i).is_integer() && !parameters.constant(i).is_null(), "an integer");
    return parameters.constant(i).as<Int128>();
  };
  const Int128 start = std::clamp<Int128>(bound(own), INT64_MIN, UINT64_MAX);
  const Int128 end = std::clamp<Int128>(bound(own + 1), start, UINT64_MAX);
  const Int128 step = parameters.constant_integer(own + 2);
  if (step <= 0 || (end - start + step - 1) / step > most_intervals) {
    throw Error(ErrorCode::argument_out_of_bound, "The step of {} must be positive, and make at most {} intervals",
                call.name(), static_cast<size_t>(most_intervals));
  }
  const auto count = static_cast<size_t>((end - start + step - 1) / step);

  const auto wide = [](Int128 number) { return make_constant(number, TypeId::int128); };
  const ExpressionPtr key = call.call("toInt128", {call.argument(last)});
  const ExpressionPtr is_inside =
      call.call("and", {call.call("greaterOrEquals", {key, wide(start)}), call.call("less", {key, wide(end)})});
  binding.require(call.call("ifNull", {is_inside, make_constant(0, TypeId::uint8)}));
  call.arguments()[last] =
      call.call("toUInt32", {call.call("intDiv", {call.call("minus", {key, wide(start)}), wide(step)})});

  // per_key() takes the interval first.
  std::vector<ExpressionPtr> others(last);
  for (size_t i = 0; i < last; ++i) others[i] = make_column(i + 1, call.type(i));
  std::ranges::rotate(call.arguments(), call.arguments().end() - 1);
  const AggregatePtr interval = bind_nested("any", {}, {make_column(0, TypeId::uint32)}, call.context());
  return with_result(per_key({interval, with_arguments(function, std::move(others))}),
                     Type::array(function->result_type()),
                     [function, count](const Vector& arrays) { return fill_intervals(arrays, *function, count); });
}

}  // namespace stoa
