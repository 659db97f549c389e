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
  add("randomString", bind_string<0, UINT8_MAX>, "A string of this many random bytes.", "8", "String");
  add("randomPrintableASCII", bind_string<' ', '~'>, "A string of this many random printable characters.", "8",
      "String");
}

}  // namespace stoa
