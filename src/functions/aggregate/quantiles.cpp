#include <cmath>

#include "functions/aggregate/binding.h"
#include "functions/aggregate/key_bags.h"
#include "functions/aggregate/keys.h"
#include "functions/aggregate/state.h"
#include "stoa/columns/builder.h"

namespace stoa {
namespace {

struct QuantileKind {
  bool is_exact = false;

  /// Takes several levels and gives an array.
  bool is_plural = false;
};

struct QuantileQuestion {
  QuantileKind kind;
  std::vector<double> levels;
  Type argument;

  [[nodiscard]] Type answer_type() const {
    return kind.is_exact || !(argument.is_integer() || argument.is_float()) ? argument : TypeId::float64;
  }
};

template <template <typename> typename Bag, typename Key>
class Quantiles final : public AggregateOf<Boxed<Bag<Key>>> {
 public:
  explicit Quantiles(const QuantileQuestion& question)
      : AggregateOf<Boxed<Bag<Key>>>(question.kind.is_plural ? Type::array(question.answer_type())
                                                             : question.answer_type()),
        question_(question) {}

  void add_all(char* state, Arguments arguments, size_t /*rows*/) const override {
    this->at(state)->add_all(order_keys<Key>(arguments[0]).template values<Key>());
  }

  void add(States states, std::span<const uint32_t> groups, Arguments arguments) const override {
    this->add_each(states, groups, order_keys<Key>(arguments[0]).template values<Key>().data(),
                   [](Boxed<Bag<Key>>& bag, Key key) { bag->add(key); });
  }

  [[nodiscard]] Vector finish(States states, size_t count) const override {
    VectorBuilder results(this->result_type());
    VectorBuilder& answers = question_.kind.is_plural ? results.child() : results;
    const Value if_empty = answers.type().is_float() ? Value(std::nan("")) : Value();
    for (size_t i = 0; i < count; ++i) {
      const Bag<Key>* bag = this->at(states[i]).content;
      for (const double level : question_.levels) answers.push(bag == nullptr ? if_empty : answer(*bag, level));
      if (question_.kind.is_plural) results.end_row();
    }
    return results.finish();
  }

 private:
  [[nodiscard]] Value value_at(const Bag<Key>& bag, size_t rank) const {
    const Key key = bag.at_rank(rank);
    return visit_number(question_.argument.physical(),
                        [&]<typename T>() { return Value(from_order_key<T>(static_cast<UnsignedOf<T>>(key))); });
  }

  [[nodiscard]] Value answer(const Bag<Key>& bag, double level) const {
    const size_t size = bag.size();
    if (question_.kind.is_exact) {
      return value_at(bag, std::min(static_cast<size_t>(level * static_cast<double>(size)), size - 1));
    }
    const double place = level * static_cast<double>(size - 1);
    const double left = std::floor(place);
    const auto rank = static_cast<size_t>(left);
    Value low = value_at(bag, rank);
    if (place == left) return low;
    return (low.as<double>() * (left + 1 - place)) + (value_at(bag, rank + 1).template as<double>() * (place - left));
  }

  QuantileQuestion question_;
};

template <template <typename> typename Bag>
AggregatePtr make_quantiles(const QuantileQuestion& question) {
  const size_t width = byte_width(question.argument.physical());
  if (width <= sizeof(uint32_t)) return std::make_shared<Quantiles<Bag, uint32_t>>(question);
  if (width == sizeof(uint64_t)) return std::make_shared<Quantiles<Bag, uint64_t>>(question);
  return std::make_shared<Quantiles<Bag, UInt128>>(question);
}

std::vector<double> read_levels(Call& parameters, QuantileKind kind) {
  parameters.expect_count(kind.is_plural ? 1 : 0, kind.is_plural ? SIZE_MAX : 1);
  std::vector<double> levels;
  for (size_t i = 0; i < parameters.size(); ++i) {
    parameters.expect(i, parameters.type(i).is_number() && !parameters.constant(i).is_null(), "a level from 0 to 1");
    parameters.convert(i, TypeId::float64);
    const auto level = parameters.constant(i).as<double>();
    if (std::isnan(level) || level < 0 || level > 1) {
      throw Error(ErrorCode::parameter_out_of_bound, "The level {} of {} is not from 0 to 1", level, parameters.name());
    }
    levels.push_back(level);
  }
  return levels.empty() ? std::vector{0.5} : levels;
}

auto quantile_binder(QuantileKind kind) {
  return [kind](AggregateBinding& binding) {
    Call& call = binding.call;
    call.expect_count(1);
    const Type type = call.type(0);
    call.expect(0, type.is_number() || type.is_date() || type.is_datetime(), "a number, a date or a time");
    if (type.is_float()) {
      const ExpressionPtr is_number = call.call("not", {call.call("isNaN", call.arguments())});
      binding.require(call.call("ifNull", {is_number, make_constant(0, TypeId::uint8)}));
    }
    const QuantileQuestion question{.kind = kind, .levels = read_levels(binding.parameters, kind), .argument = type};
    return kind.is_exact ? make_quantiles<ExactBag>(question) : make_quantiles<SampleBag>(question);
  };
}

}  // namespace

void register_quantiles(AggregateList& list) {
  list.push_back({.name = "quantile",
                  .aliases = {"median"},
                  .doc = "`quantile(level)(x)`: the quantile, interpolated, of all values up to 16,384 and else of a "
                         "random sample. The level is 0.5 unless given.",
                  .example = {.sql = "quantile(0.25)(number)", .result = "2.25"},
                  .takes_parameters = true,
                  .bind = quantile_binder({})});
  list.push_back({.name = "quantiles",
                  .doc = "`quantiles(level, ...)(x)`: an array of what `quantile` gives for each level.",
                  .example = {.sql = "quantiles(0, 0.5, 1)(number)", .result = "[0,4.5,9]"},
                  .takes_parameters = true,
                  .bind = quantile_binder({.is_plural = true})});
  list.push_back({.name = "quantileExact",
                  .aliases = {"medianExact"},
                  .doc = "`quantileExact(level)(x)`: the value that sorting puts at the place level * count.",
                  .example = {.sql = "quantileExact(0.25)(number)", .result = "2"},
                  .takes_parameters = true,
                  .bind = quantile_binder({.is_exact = true})});
  list.push_back({.name = "quantilesExact",
                  .doc = "`quantilesExact(level, ...)(x)`: an array of what `quantileExact` gives for each level.",
                  .example = {.sql = "quantilesExact(0, 0.5, 1)(number)", .result = "[0,5,9]"},
                  .takes_parameters = true,
                  .bind = quantile_binder({.is_exact = true, .is_plural = true})});
}

}  // namespace stoa
