#include <cmath>

#include "functions/aggregate/binding.h"
#include "functions/aggregate/key_bags.h"
#include "functions/aggregate/keys.h"
#include "functions/aggregate/nesting.h"
#include "functions/aggregate/state.h"
#include "functions/vector_tools.h"
#include "stoa/columns/builder.h"

namespace stoa {
namespace {

/// Where among the sorted values a level lies.
enum class Place : uint8_t {
  inclusive,   ///< level * (count - 1), interpolated.
  exclusive,   ///< level * (count + 1) - 1, interpolated.
  above,       ///< level * count, rounded down.
  low_median,  ///< As `above`, but the lower of two middle values for the level 0.5.
  reached,     ///< The first value at which level * count values are reached.
  centred,     ///< Interpolated between values that each stand in the middle of their weight.
};

struct QuantileKind {
  Place place = Place::above;
  bool is_sampled = false;
  bool is_weighted = false;

  /// Takes milliseconds: drops the fraction, ignores negative numbers and counts those above 30,000 as that.
  bool is_timing = false;

  /// Whether a stored state may let one value stand for its neighbours.
  bool is_digest = false;

  /// Keeps only the leading 16 bits of each value as a Float32.
  bool is_bfloat16 = false;

  /// Has a first parameter that says how far off it may be.
  bool has_accuracy = false;

  /// What it gives for integers and floats; `nothing` for their own type.
  TypeId number_result = TypeId::nothing;

  /// Takes several levels and gives an array.
  bool is_plural = false;
};

struct QuantileQuestion {
  QuantileKind kind;
  std::vector<double> levels;
  Type argument;

  [[nodiscard]] Type answer_type() const {
    const bool converts = kind.number_result != TypeId::nothing && (argument.is_integer() || argument.is_float());
    return converts ? kind.number_result : argument;
  }
};

/// A rank from 0 to size - 1, with a fraction if it lies between two values.
double rank_of(Place place, double level, size_t size) {
  const auto count = static_cast<double>(size);
  double rank = std::floor(level * count);
  if (place == Place::inclusive) rank = level * (count - 1);
  if (place == Place::exclusive) rank = (level * (count + 1)) - 1;
  if (place == Place::reached || (place == Place::low_median && level == 0.5)) rank = std::ceil(level * count) - 1;
  return std::clamp(rank, 0.0, count - 1);
}

template <template <typename> typename Bag, typename Key>
class Quantiles final : public VersionedAggregate<Boxed<Bag<Key>>> {
 public:
  explicit Quantiles(const QuantileQuestion& question)
      : VersionedAggregate<Boxed<Bag<Key>>>(question.kind.is_plural ? Type::array(question.answer_type())
                                                                    : question.answer_type()),
        question_(question) {}

  void add_all(char* state, Arguments arguments, size_t rows) const override {
    if constexpr (is_weighted) {
      add({.first = state}, Buffer<uint32_t>(rows, 0), arguments);
    } else {
      this->at(state)->add_all(order_keys<Key>(arguments[0]).template values<Key>());
    }
  }

  void add(States states, std::span<const uint32_t> groups, Arguments arguments) const override {
    const Vector key_vector = order_keys<Key>(arguments[0]);
    const Key* keys = key_vector.values<Key>().data();
    if constexpr (is_weighted) {
      const Vector weights = cast_numbers(arguments[1].flatten(), Physical::u64);
      for (size_t i = 0; i < groups.size(); ++i) {
        this->at(states[groups[i]])->add(keys[i], weights.values<uint64_t>()[i]);
      }
    } else {
      this->add_each(states, groups, keys, [](Boxed<Bag<Key>>& bag, Key key) { bag->add(key); });
    }
  }

  [[nodiscard]] Vector finish(States states, size_t count) const override {
    VectorBuilder results(this->result_type());
    VectorBuilder& answers = question_.kind.is_plural ? results.child() : results;
    const Value if_empty = answers.type().is_float() ? Value(std::nan("")) : Value();
    for (size_t i = 0; i < count; ++i) {
      Bag<Key>* bag = this->at(states[i]).content;
      const size_t size = bag == nullptr ? 0 : bag->size();
      // Values that all weigh nothing still count, except as timings.
      const bool is_empty = bag == nullptr || (size == 0 && question_.kind.is_timing);
      for (const double level : question_.levels) {
        answers.push(is_empty ? if_empty : answer(*bag, level, std::max<size_t>(size, 1)));
      }
      if (question_.kind.is_plural) results.end_row();
    }
    return results.finish();
  }

 private:
  static constexpr bool is_weighted = std::is_same_v<Bag<Key>, WeightedBag<Key>>;

  void write(Boxed<Bag<Key>>& bag, ByteWriter& out) const override {
    if constexpr (std::is_same_v<Bag<Key>, SampleBag<Key>>) {
      bag->write(out);
    } else {
      WeightedBag<Key>& weighted = bag->weighted();
      if (question_.kind.is_digest) weighted.thin();
      weighted.write(out);
    }
  }

  void read(ByteReader& in, Boxed<Bag<Key>>& bag) const override { bag->read(in); }

  [[nodiscard]] Value value_of(Key key) const {
    return visit_number(question_.argument.physical(),
                        [&]<typename T>() { return Value(from_order_key<T>(static_cast<UnsignedOf<T>>(key))); });
  }

  [[nodiscard]] Value centred_answer(WeightedBag<Key>& bag, double level) const {
    const auto entries = bag.entries();
    const auto total = static_cast<double>(bag.size());
    double reached = 0;
    double before = 0;
    for (size_t i = 0; i < entries.size(); ++i) {
      const auto weight = static_cast<double>(entries[i].weight);
      reached += weight;
      const double centre = (reached - (weight / 2)) / total;
      if (centre >= level) {
        if (i == 0 || centre == level) return value_of(entries[i].key);
        const auto from = value_of(entries[i - 1].key).template as<double>();
        return from + ((value_of(entries[i].key).template as<double>() - from) / (centre - before) * (level - before));
      }
      before = centre;
    }
    return value_of(entries.back().key);
  }

  [[nodiscard]] Value answer(Bag<Key>& bag, double level, size_t size) const {
    if constexpr (is_weighted) {
      if (question_.kind.place == Place::centred) return centred_answer(bag, level);
    }
    const double place = rank_of(question_.kind.place, level, size);
    const double left = std::floor(place);
    const auto rank = static_cast<size_t>(left);
    Value low = value_of(bag.at_rank(rank));
    if (place == left) return low;
    const auto from = low.as<double>();
    const auto to = value_of(bag.at_rank(rank + 1)).template as<double>();
    // The two ways round differently, and each is ClickHouse's for its kind.
    if (question_.kind.is_sampled) return (from * (left + 1 - place)) + (to * (place - left));
    return from + ((place - left) * (to - from));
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
  if (kind.has_accuracy) {
    // The answer is exact, and so within any accuracy.
    parameters.expect_count(1, SIZE_MAX);
    std::ignore = size_limit(parameters, 0);
    parameters.arguments().erase(parameters.arguments().begin());
  }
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

/// Leaves out the rows whose value is not a number, or not a time span.
void prepare_value(AggregateBinding& binding, QuantileKind kind) {
  Call& call = binding.call;
  const Type type = call.type(0);
  const ExpressionPtr value = call.argument(0);
  const ExpressionPtr zero = make_constant(0, TypeId::uint8);
  if (kind.is_timing) {
    constexpr int longest_ms = 30'000;
    call.expect(0, type.is_integer() || type.is_float(), "an integer or a float");
    binding.require(call.call("ifNull", {call.call("greaterOrEquals", {value, zero}), zero}));
    const ExpressionPtr longest = make_constant(longest_ms, TypeId::uint16);
    const ExpressionPtr is_longer = call.call("greater", {value, longest});
    call.arguments()[0] = call.call("if", {is_longer, longest, call.call("toUInt16", {value})});
    return;
  }
  call.expect(0, type.is_number() || type.is_date() || type.is_datetime(), "a number, a date or a time");
  if (type.is_float()) binding.require(call.call("ifNull", {call.call("not", {call.call("isNaN", {value})}), zero}));
  if (kind.is_bfloat16) {
    call.expect(0, type.is_integer() || type.is_float(), "an integer or a float");
    const ExpressionPtr bits = call.call("reinterpretAsUInt32", {call.call("toFloat32", {value})});
    call.arguments()[0] =
        call.call("reinterpretAsFloat32", {call.call("bitAnd", {bits, make_constant(0xffff0000, TypeId::uint32)})});
  }
}

auto quantile_binder(QuantileKind kind) {
  return [kind](AggregateBinding& binding) {
    const Call& call = binding.call;
    call.expect_count(kind.is_weighted ? 2 : 1);
    if (kind.is_weighted) call.expect(1, call.type(1).physical() <= Physical::u64, "an unsigned integer weight");
    prepare_value(binding, kind);
    const QuantileQuestion question{
        .kind = kind, .levels = read_levels(binding.parameters, kind), .argument = call.type(0)};
    if (kind.place == Place::exclusive &&
        std::ranges::any_of(question.levels, [](double level) { return level == 0 || level == 1; })) {
      throw Error(ErrorCode::bad_arguments, "{} cannot interpolate at the levels 0 and 1", call.name());
    }
    if (kind.is_weighted) return make_quantiles<WeightedBag>(question);
    return kind.is_sampled ? make_quantiles<SampleBag>(question) : make_quantiles<ExactBag>(question);
  };
}

/// Adds quantileX, its alias medianX, and quantilesX. `median` is the median of the numbers from 0 to 9.
void add_variant(AggregateList& list, std::string_view suffix, QuantileKind kind, std::string_view doc,
                 std::string_view median) {
  const std::string_view signature = kind.is_weighted ? "x, weight" : "x";
  const std::string_view accuracy = kind.has_accuracy ? "accuracy, " : "";
  const std::string_view levels = kind.has_accuracy ? "100, 0.5" : "0.5";
  const std::string_view arguments = kind.is_weighted ? "number, 1" : "number";
  list.push_back(
      {.name = fmt::format("quantile{}", suffix),
       .aliases = {fmt::format("median{}", suffix)},
       .doc = fmt::format("`quantile{}({}level)({})`: {} The level is 0.5 unless given.", suffix, accuracy, signature,
                          doc),
       .example = {.sql = fmt::format("quantile{}({})({})", suffix, levels, arguments), .result = std::string(median)},
       .takes_parameters = true,
       .state_family = fmt::format("quantile{}", suffix),
       .bind = quantile_binder(kind)});
  kind.is_plural = true;
  list.push_back(
      {.name = fmt::format("quantiles{}", suffix),
       .doc = fmt::format("`quantiles{0}({2}level, ...)({1})`: an array of what `quantile{0}` gives for each level.",
                          suffix, signature, accuracy),
       .example = {.sql = fmt::format("quantiles{}({})({})", suffix, levels, arguments),
                   .result = fmt::format("[{}]", median)},
       .takes_parameters = true,
       .state_family = fmt::format("quantile{}", suffix),
       .bind = quantile_binder(kind)});
}

/// Every value is kept, so the second argument, which would choose a sample, has no say.
auto deterministic_binder(bool is_plural) {
  return [is_plural](AggregateBinding& binding) {
    const Call& call = binding.call;
    call.expect_count(2);
    call.expect(1, call.type(1).is_integer(), "an integer");
    return bind_nested(is_plural ? "quantilesExactInclusive" : "quantileExactInclusive", binding.parameters.arguments(),
                       {make_column(0, call.type(0))}, call.context());
  };
}

}  // namespace

void register_quantiles(AggregateList& list) {
  constexpr TypeId float32 = TypeId::float32;
  constexpr TypeId float64 = TypeId::float64;
  add_variant(list, "", {.place = Place::inclusive, .is_sampled = true, .number_result = float64},
              "the quantile, interpolated, of all values up to 16,384 and else of a random sample.", "4.5");
  add_variant(list, "Exact", {}, "the value that sorting puts at the place level * count.", "5");
  add_variant(list, "ExactLow", {.place = Place::low_median}, "as `quantileExact`, but the lower of two medians.", "4");
  add_variant(list, "ExactHigh", {}, "as `quantileExact`: the higher of two medians.", "5");
  add_variant(list, "ExactInclusive", {.place = Place::inclusive, .number_result = float64},
              "the quantile, interpolated as by PERCENTILE.INC in spreadsheets.", "4.5");
  add_variant(list, "ExactExclusive", {.place = Place::exclusive, .number_result = float64},
              "the quantile, interpolated as by PERCENTILE.EXC in spreadsheets.", "4.5");
  add_variant(list, "ExactWeighted", {.place = Place::reached, .is_weighted = true},
              "the first value at which the weights reach that share of their sum.", "4");
  add_variant(list, "ExactWeightedInterpolated",
              {.place = Place::inclusive, .is_weighted = true, .number_result = float64},
              "the quantile, interpolated, with each value counted `weight` times.", "4.5");
  add_variant(list, "Timing", {.is_timing = true, .number_result = float32},
              "the quantile of whole milliseconds from 0 to 30,000. Longer times count as 30,000.", "5");
  add_variant(list, "TimingWeighted", {.is_weighted = true, .is_timing = true, .number_result = float32},
              "as `quantileTiming`, with each value counted `weight` times.", "5");
  add_variant(list, "TDigest", {.place = Place::reached, .is_digest = true, .number_result = float32},
              "the first value at which that share of the values is reached. It is exact, but for stored states of "
              "over 2,048 different values.",
              "4");
  add_variant(list, "TDigestWeighted",
              {.place = Place::reached, .is_weighted = true, .is_digest = true, .number_result = float32},
              "as `quantileTDigest`, with each value counted `weight` times.", "4");
  add_variant(list, "InterpolatedWeighted", {.place = Place::centred, .is_weighted = true},
              "the quantile, interpolated between values that each stand in the middle of their weight.", "4");
  add_variant(list, "BFloat16", {.place = Place::reached, .is_bfloat16 = true, .number_result = float64},
              "the quantile of the values cut to 8 significant bits.", "4");
  add_variant(list, "BFloat16Weighted",
              {.place = Place::reached, .is_weighted = true, .is_bfloat16 = true, .number_result = float64},
              "as `quantileBFloat16`, with each value counted `weight` times.", "4");
  add_variant(list, "GK", {.place = Place::reached, .has_accuracy = true},
              "the first value at which that share of the values is reached. It is exact.", "4");
  list.push_back({.name = "quantileDeterministic",
                  .aliases = {"medianDeterministic"},
                  .doc = "`quantileDeterministic(level)(x, determinator)`: as `quantileExactInclusive`.",
                  .example = {.sql = "quantileDeterministic(0.5)(number, number)", .result = "4.5"},
                  .takes_parameters = true,
                  .state_family = "quantileDeterministic",
                  .bind = deterministic_binder(false)});
  list.push_back({.name = "quantilesDeterministic",
                  .doc = "An array of what `quantileDeterministic` gives for each level.",
                  .example = {.sql = "quantilesDeterministic(0.5)(number, number)", .result = "[4.5]"},
                  .takes_parameters = true,
                  .state_family = "quantileDeterministic",
                  .bind = deterministic_binder(true)});
}

}  // namespace stoa
