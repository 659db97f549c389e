#include <cmath>
#include <numbers>
#include <random>

#include "functions/lift.h"
#include "stoa/columns/hash.h"
#include "stoa/functions/registry.h"

namespace stoa {
namespace {

/// Hashes of a counter that starts at a random place for each batch. Not for secrets.
class RandomWords {
 public:
  RandomWords() {
    thread_local std::mt19937_64 seeds = [] {
      std::random_device device;
      std::seed_seq seed{device(), device(), device(), device()};
      return std::mt19937_64(seed);
    }();
    counter_ = seeds();
    key_ = seeds();
  }

  uint64_t next() {
    counter_ += 0x9e3779b97f4a7c15;
    return hash_mix(hash_word(counter_), counter_ ^ key_);
  }

 private:
  uint64_t counter_;
  uint64_t key_;
};

double random_fraction(RandomWords& words) { return static_cast<double>(words.next() >> 11) * 0x1p-53; }

UInt128 random_uuid(RandomWords& words) {
  const uint64_t with_version = (words.next() & ~uint64_t{0xf000}) | 0x4000;
  const uint64_t with_variant = (words.next() >> 2) | (uint64_t{1} << 63);
  return (static_cast<UInt128>(with_variant) << 64) | with_version;
}

/// The optional argument only keeps two calls from being taken for one.
template <typename T, auto draw>
Binder random_of(TypeId type) {
  return [type](Call& call) -> Binding {
    call.expect_count(0, 1);
    const auto run = [](Arguments, size_t rows) {
      RandomWords words;
      Buffer<T> values(rows);
      for (T& value : values) value = static_cast<T>(std::invoke(draw, words));
      return Vector(std::move(values));
    };
    return Kernel{.type = type, .run = run, .is_deterministic = false, .input_count = 0};
  };
}

/// Sorts by the millisecond in which the query started.
Binding bind_uuid_v7(Call& call) {
  call.expect_count(0, 1);
  const auto run = [time = static_cast<uint64_t>(call.now_ns() / 1'000'000) << 16](Arguments, size_t rows) {
    RandomWords words;
    Buffer<UInt128> values(rows);
    for (UInt128& value : values) value = (random_uuid(words) >> 64 << 64) | time | 0x7000 | (words.next() & 0xfff);
    return Vector(std::move(values));
  };
  return Kernel{.type = TypeId::uuid, .run = run, .is_deterministic = false, .input_count = 0};
}

Binding bind_constant(Call& call) {
  call.expect_count(0, 1);
  return make_constant(static_cast<uint32_t>(RandomWords().next()), TypeId::uint32);
}

double uniform(RandomWords& words, double low, double high) { return low + ((high - low) * random_fraction(words)); }

/// By Box and Muller.
double normal(RandomWords& words, double mean, double deviation) {
  const double radius = std::sqrt(-2 * std::log1p(-random_fraction(words)));
  return mean + (deviation * radius * std::cos(2 * std::numbers::pi * random_fraction(words)));
}

double log_normal(RandomWords& words, double mean, double deviation) {
  return std::exp(normal(words, mean, deviation));
}

Binder distribution(double (*draw)(RandomWords&, double, double)) {
  return [draw](Call& call) -> Binding {
    call.expect_count(2, 3);
    for (size_t i = 0; i < 2; ++i) {
      call.expect(i, call.type(i).is_number() && !call.constant(i).is_null(), "a constant number");
      call.convert(i, TypeId::float64);
    }
    const auto run = [draw, a = call.constant(0).as<double>(), b = call.constant(1).as<double>()](Arguments,
                                                                                                  size_t rows) {
      RandomWords words;
      Buffer<double> values(rows);
      for (double& value : values) value = draw(words, a, b);
      return Vector(std::move(values));
    };
    return Kernel{.type = TypeId::float64, .run = run, .is_deterministic = false, .input_count = 0};
  };
}

/// A distribution of the standard library, made from `count` constants that must pass `is_valid`.
template <typename Distribution, typename Result, size_t count>
Binder standard_distribution(bool (*is_valid)(double first, double last), const char* wanted) {
  return [=](Call& call) -> Binding {
    call.expect_count(count, count + 1);
    std::array<double, count> parameters{};
    for (size_t i = 0; i < count; ++i) {
      call.expect(i, call.type(i).is_number() && !call.constant(i).is_null(), "a constant number");
      parameters[i] = call.cast(call.argument(i), TypeId::float64)->value.template as<double>();
    }
    if (!is_valid(parameters.front(), parameters.back()))
      throw Error(ErrorCode::bad_arguments, "{} takes {}", call.name(), wanted);
    const auto run = [parameters](Arguments, size_t rows) {
      std::mt19937_64 generator(RandomWords().next());
      auto draw = std::make_from_tuple<Distribution>(parameters);
      Buffer<Result> values(rows);
      for (Result& value : values) value = static_cast<Result>(draw(generator));
      return Vector(std::move(values));
    };
    return Kernel{.type = Type::of(physical_of<Result>), .run = run, .is_deterministic = false, .input_count = 0};
  };
}

/// Beyond this, drawing a count may not end.
constexpr double largest_parameter = 1e12;

bool are_positive(double a, double b) { return a > 0 && b > 0 && a <= largest_parameter && b <= largest_parameter; }
bool is_probability(double /*first*/, double p) { return p >= 0 && p <= 1; }
bool are_trials(double n, double p) { return n >= 0 && n <= largest_parameter && is_probability(n, p); }

Binding bind_fixed_string(Call& call) {
  call.expect_count(1);
  return call.call("toFixedString", {call.call("randomString", call.arguments()), call.argument(0)});
}

/// Strings of bytes from `first` to `last`.
template <uint8_t first, uint8_t last>
Binding bind_string(Call& call) {
  call.expect_count(1, 2);
  call.expect(0, call.type(0).is_number(), "a number");
  call.convert(0, TypeId::uint64);
  const auto run = [](Arguments arguments, size_t rows) {
    constexpr uint64_t longest = 1 << 30;
    RandomWords words;
    return build_strings(rows, [&, sizes = Rows<uint64_t>(arguments[0])](Buffer<char>& out, size_t row) {
      if (sizes[row] > longest) {
        throw Error(ErrorCode::too_large_string_size, "A random string has at most {} bytes, not {}", longest,
                    sizes[row]);
      }
      std::generate_n(out.extend(sizes[row]), sizes[row],
                      [&] { return static_cast<char>(first + (words.next() % (last - first + 1))); });
    });
  };
  return Kernel{.type = TypeId::string,
                .run = run,
                .can_fail = true,
                .is_deterministic = false,
                .keeps_low_cardinality = false,
                .input_count = 1};
}

}  // namespace

void register_random(FunctionRegistry& registry) {
  registry.add({.name = "rand",
                .aliases = {"rand32"},
                .any_case = true,
                .doc = "A random UInt32 for each row.",
                .example = {.sql = "toTypeName(rand())", .result = "UInt32"},
                .nulls = NullHandling::by_kernel,
                .kernel = random_of<uint32_t, &RandomWords::next>(TypeId::uint32)});
  registry.add({.name = "rand64",
                .doc = "A random UInt64 for each row.",
                .example = {.sql = "toTypeName(rand64())", .result = "UInt64"},
                .nulls = NullHandling::by_kernel,
                .kernel = random_of<uint64_t, &RandomWords::next>(TypeId::uint64)});
  registry.add({.name = "randCanonical",
                .doc = "A random Float64 from 0 up to, but without, 1 for each row.",
                .example = {.sql = "floor(randCanonical())", .result = "0"},
                .nulls = NullHandling::by_kernel,
                .kernel = random_of<double, random_fraction>(TypeId::float64)});
  registry.add({.name = "generateUUIDv4",
                .doc = "A random UUID of version 4 for each row. Not fit to be a secret.",
                .example = {.sql = "toTypeName(generateUUIDv4())", .result = "UUID"},
                .nulls = NullHandling::by_kernel,
                .kernel = random_of<UInt128, random_uuid>(TypeId::uuid)});
  const auto add = [&](const char* name, Binder kernel, const char* doc, const char* arguments, const char* type) {
    registry.add({.name = name,
                  .doc = doc,
                  .example = {.sql = fmt::format("toTypeName({}({}))", name, arguments), .result = type},
                  .kernel = std::move(kernel)});
  };
  add("generateUUIDv7", bind_uuid_v7, "A UUID of version 7 for each row: the start of the query, then random bits.", "",
      "UUID");
  add("randConstant", bind_constant, "One random UInt32 for all rows.", "", "UInt32");
  add("randUniform", distribution(uniform), "`randUniform(low, high)`: a random number between them.", "1, 2",
      "Float64");
  add("randNormal", distribution(normal), "`randNormal(mean, deviation)`: a normally distributed number.", "0, 1",
      "Float64");
  add("randLogNormal", distribution(log_normal), "e to the power of randNormal.", "0, 1", "Float64");
  constexpr const char* positive = "numbers above 0 and up to 1e12";
  add("randBernoulli", standard_distribution<std::bernoulli_distribution, uint8_t, 1>(is_probability, "a probability"),
      "1 with the given probability, else 0.", "0.5", "UInt8");
  add("randBinomial",
      standard_distribution<std::binomial_distribution<uint64_t>, uint64_t, 2>(are_trials,
                                                                               "up to 1e12 trials and a probability"),
      "`randBinomial(n, p)`: how many of `n` trials succeed.", "9, 0.5", "UInt64");
  add("randPoisson", standard_distribution<std::poisson_distribution<uint64_t>, uint64_t, 1>(are_positive, positive),
      "A count from the Poisson distribution with this mean.", "3", "UInt64");
  add("randExponential", standard_distribution<std::exponential_distribution<>, double, 1>(are_positive, positive),
      "An exponentially distributed number, with this rate.", "2", "Float64");
  add("randChiSquared", standard_distribution<std::chi_squared_distribution<>, double, 1>(are_positive, positive),
      "A number from the chi-squared distribution with these degrees of freedom.", "2", "Float64");
  add("randStudentT", standard_distribution<std::student_t_distribution<>, double, 1>(are_positive, positive),
      "A number from Student's t-distribution with these degrees of freedom.", "2", "Float64");
  add("randFisherF", standard_distribution<std::fisher_f_distribution<>, double, 2>(are_positive, positive),
      "A number from the F-distribution with these two degrees of freedom.", "2, 3", "Float64");
  add("randomFixedString", bind_fixed_string, "A FixedString of this many random bytes.", "8", "FixedString(8)");
  add("randomString", bind_string<0, UINT8_MAX>, "A string of this many random bytes.", "8", "String");
  add("randomPrintableASCII", bind_string<' ', '~'>, "A string of this many random printable characters.", "8",
      "String");
}

}  // namespace stoa
