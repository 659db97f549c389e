#include <random>

#include "functions/call.h"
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
}

}  // namespace stoa
