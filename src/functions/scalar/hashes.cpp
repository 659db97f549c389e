// Hashes that give the same bits as ClickHouse's, since people shard and sample by them.
#include <openssl/evp.h>

#include <bit>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "functions/family.h"
#include "functions/lift.h"
#include "functions/scalar/farm_hash.h"
#include "functions/scalar/murmur.h"
#include "functions/scalar/sip_hash.h"
#include "stoa/base/bytes.h"
#include "stoa/base/city_hash.h"
#include "stoa/functions/registry.h"

namespace stoa {
namespace {

using Text = std::string_view;

uint64_t int_hash_64(uint64_t x) noexcept { return murmur_finish(x ^ 0x4CF2D2BAAE6DA887); }

uint32_t int_hash_32(uint64_t x) noexcept {
  x ^= 0x75D9543DE018BF45;
  x = ~x + (x << 18);
  x = (x ^ std::rotr(x, 31)) * 21;
  x ^= std::rotr(x, 11);
  x += x << 6;
  return static_cast<uint32_t>(x ^ std::rotr(x, 22));
}

template <typename T>
Text hashed_bytes(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(T)};
}

using Words = std::array<uint64_t, 2>;

/// How one hash function treats bytes, numbers, and several values in a row. Only SipHash takes the key.
template <typename Word>
struct Algorithm {
  using Hash = Word;

  Hash (*of_bytes)(Text, Words key);

  /// Null if two hashes are combined by hashing their bytes.
  Hash (*combine)(Hash, Hash) = nullptr;

  /// Numbers of up to 64 bits, unless they have a scale, go through intHash64 instead.
  bool mixes_numbers = false;
};

/// The hashes of rows, to which values are added one after another.
template <const auto& algorithm>
class RowHashes {
 public:
  using Hash = std::remove_cvref_t<decltype(algorithm)>::Hash;

  /// `keys` has one for each row, or is empty.
  RowHashes(size_t rows, Buffer<Words> keys)
      : hashes_(rows, static_cast<Hash>(0xe28dbde7fe22e41c)), keys_(std::move(keys)) {}

  [[nodiscard]] Buffer<Hash> finish() && { return std::move(hashes_); }

  void add(const Type& type, const Vector& any) {
    const Vector values = any.flatten();
    if (type.physical() == Physical::tuple) {
      for (size_t i = 0; i < type.children().size(); ++i) add(type.children()[i], values.children()[i]);
      is_empty_ = false;
    } else if (type.physical() == Physical::array) {
      add_arrays(type, values);
    } else if (type.is_bytes()) {
      add_each(values, [&, texts = values.values<Text>()](size_t row) { return of_bytes(texts[row], row); });
    } else {
      visit_width(byte_width(type.physical()), [&]<typename T>() {
        add_each(values,
                 [&, numbers = values.values<T>(), swapped = type.id() == TypeId::ipv6,
                  is_scaled = type.is_decimal() || type.id() == TypeId::datetime64](size_t row) -> Hash {
                   const T number = sizeof(T) == 16 && swapped ? std::byteswap(numbers[row]) : numbers[row];
                   if (algorithm.mixes_numbers && sizeof(T) <= 8 && !is_scaled)
                     return int_hash_64(static_cast<uint64_t>(number));
                   return of_bytes(hashed_bytes(number), row);
                 });
      });
    }
  }

 private:
  [[nodiscard]] Hash hash_of_null(size_t row) const {
    constexpr auto mark = static_cast<Hash>((UInt128{0x5715f196cbea7a40} << 64) | 0xc58ad2da03d9a871);
    return keys_.empty() ? mark : of_bytes(hashed_bytes(std::array{mark, Hash{0}}), row);
  }

  [[nodiscard]] Hash of_bytes(Text bytes, size_t row) const {
    return keys_.empty() ? algorithm.of_bytes(bytes, {}) : algorithm.of_bytes(bytes, keys_[row]);
  }

  void mix_in(size_t row, Hash hash) {
    if (algorithm.combine == nullptr) {
      hashes_[row] = of_bytes(hashed_bytes(std::array{hashes_[row], hash}), row);
    } else {
      hashes_[row] = algorithm.combine(hashes_[row], hash);
    }
  }

  template <typename HashOfRow>
  void add_each(const Vector& values, const HashOfRow& hash_of_row) {
    const uint8_t* nulls = values.nulls();
    for (size_t row = 0; row < hashes_.size(); ++row) {
      const Hash hash = nulls != nullptr && nulls[row] != 0 ? hash_of_null(row) : hash_of_row(row);
      if (is_empty_) {
        hashes_[row] = hash;
      } else {
        mix_in(row, hash);
      }
    }
    is_empty_ = false;
  }

  void add_arrays(const Type& type, const Vector& arrays) {
    const std::span<const uint32_t> offsets = arrays.offsets();
    add_each(arrays, [&](size_t row) {
      const size_t size = offsets[row + 1] - offsets[row];
      return static_cast<Hash>(sizeof(Hash) == sizeof(uint64_t) ? int_hash_64(size) : int_hash_32(size));
    });
    Buffer<Words> keys;
    for (size_t row = 0; row < keys_.size(); ++row) keys.resize(offsets[row + 1], keys_[row]);
    RowHashes elements(offsets.back(), std::move(keys));
    elements.add(type.element(), arrays.elements());
    for (size_t row = 0; row < hashes_.size(); ++row) {
      for (size_t i = offsets[row]; i < offsets[row + 1]; ++i) mix_in(row, elements.hashes_[i]);
    }
  }

  Buffer<Hash> hashes_;
  Buffer<Words> keys_;
  bool is_empty_ = true;
};

/// ClickHouse hashes these by the form that they have in its memory.
bool holds_open_type(const Type& type) {
  const bool is_open = type.id() == TypeId::json || type.id() == TypeId::dynamic || type.id() == TypeId::variant;
  return is_open || std::ranges::any_of(type.children(), holds_open_type);
}

Buffer<Words> keys_of(const Vector& pairs) {
  const Vector flat = pairs.flatten_deep();
  Buffer<Words> keys(flat.size());
  for (size_t row = 0; row < keys.size(); ++row)
    keys[row] = {flat.children()[0].values<uint64_t>()[row], flat.children()[1].values<uint64_t>()[row]};
  return keys;
}

/// A hash of 128 bits is a FixedString. With `is_keyed`, the first argument is the key.
template <const auto& algorithm, bool is_keyed = false>
Binding bind_hash(Call& call) {
  using Hash = RowHashes<algorithm>::Hash;
  if (std::ranges::any_of(call.types(), holds_open_type)) {
    throw Error(ErrorCode::not_implemented, "{} of JSON, Dynamic or Variant is not supported", call.name())
        .with_hint("Hash toString of the value.");
  }
  if (is_keyed) {
    call.expect_count(1, SIZE_MAX);
    const Type key = call.type(0);
    call.expect(0,
                key.id() == TypeId::tuple && std::ranges::equal(key.children(), std::vector<Type>(2, TypeId::uint64)),
                "a tuple of two UInt64");
  }
  const auto run = [types = call.types()](Arguments arguments, size_t rows) {
    RowHashes<algorithm> hashes(rows, is_keyed ? keys_of(arguments[0]) : Buffer<Words>());
    for (size_t i = is_keyed ? 1 : 0; i < types.size(); ++i) hashes.add(types[i], arguments[i]);
    Buffer<Hash> results = std::move(hashes).finish();
    if constexpr (sizeof(Hash) <= sizeof(uint64_t)) {
      return Vector(std::move(results));
    } else {
      return build_strings(rows, [&](Buffer<char>& out, size_t row) { out.append(hashed_bytes(results[row])); });
    }
  };
  return Kernel{
      .type = sizeof(Hash) <= sizeof(uint64_t) ? Type::of(physical_of<Hash>) : Type::fixed_string(sizeof(Hash)),
      .run = run};
}

/// For a hash function that takes no key.
template <typename Hash, auto hash, auto... seed>
Hash unkeyed(Text bytes, Words /*key*/) {
  return static_cast<Hash>(hash(bytes, seed...));
}

template <auto hash>
UInt128 as_number(Text bytes, Words key) {
  return std::bit_cast<UInt128>(hash(bytes, key));
}

uint64_t xx_64(Text bytes) { return XXH64(bytes.data(), bytes.size(), 0); }
uint64_t xx_3(Text bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }
uint32_t xx_32(Text bytes) { return XXH32(bytes.data(), bytes.size(), 0); }
UInt128 xx_3_wide(Text bytes) noexcept { return std::bit_cast<UInt128>(XXH3_128bits(bytes.data(), bytes.size())); }
UInt128 murmur3_wide(Text bytes) { return std::bit_cast<UInt128>(murmur3_128(bytes)); }
uint32_t kafka_murmur(Text bytes) { return murmur2_32(bytes, 0x9747b28c) & INT32_MAX; }

uint64_t murmur3_64(Text bytes) {
  const Words halves = murmur3_128(bytes);
  return halves[0] ^ halves[1];
}

uint32_t combine_32(uint32_t a, uint32_t b) { return int_hash_32(a) ^ b; }
uint64_t combine_64(uint64_t a, uint64_t b) { return int_hash_64(a) ^ b; }

uint64_t half_md5(Text bytes) {
  // With EVP_md5(), each call would look the algorithm up, which costs more than a short string does.
  static const EVP_MD* const method = EVP_MD_fetch(nullptr, "MD5", nullptr);
  std::array<uint64_t, 2> halves{};
  STOA_ASSERT(method != nullptr && EVP_Digest(bytes.data(), bytes.size(), reinterpret_cast<uint8_t*>(halves.data()),
                                              nullptr, method, nullptr) == 1);
  return std::byteswap(halves[0]);
}

/// By Lamping and Veach.
int32_t jump_hash(uint64_t key, int64_t buckets) {
  if (buckets <= 0 || buckets > INT32_MAX) {
    throw Error(ErrorCode::bad_arguments, "There must be 1 to {} buckets, not {}", INT32_MAX, buckets);
  }
  int64_t bucket = 0;
  for (int64_t next = 0; next < buckets;) {
    bucket = next;
    key = (key * 2862933555777941757) + 1;
    next = static_cast<int64_t>(static_cast<double>(bucket + 1) * (0x1p31 / static_cast<double>((key >> 33) + 1)));
  }
  return static_cast<int32_t>(bucket);
}

template <auto hash>
Binding bind_int_hash(Call& call) {
  call.expect_count(1);
  if (call.type(0).is_date() || call.type(0).id() == TypeId::datetime || call.type(0).is_enum() ||
      call.type(0).id() == TypeId::ipv4) {
    call.convert(0, TypeId::int64);
  }
  return lift<hash>("number")(call);
}

uint64_t farm_combine(uint64_t a, uint64_t b) {
  constexpr uint64_t factor = 0x9ddfea08eb382d69;
  const auto scramble = [](uint64_t word, int shift) { return (word * factor) ^ ((word * factor) >> shift); };
  return scramble(scramble(b ^ scramble(a ^ b, 47), 44), 41) * factor;
}

using Algorithm32 = Algorithm<uint32_t>;
using Algorithm64 = Algorithm<uint64_t>;
using Algorithm128 = Algorithm<UInt128>;

constexpr Algorithm64 city_algorithm{
    .of_bytes = unkeyed<uint64_t, city_hash_64>, .combine = city_hash_combine, .mixes_numbers = true};
constexpr Algorithm64 farm_algorithm{
    .of_bytes = unkeyed<uint64_t, farm_fingerprint>, .combine = farm_combine, .mixes_numbers = true};
constexpr Algorithm64 sip_hash_64_algorithm{.of_bytes = SipHash::of_64_bits};
constexpr Algorithm128 sip_hash_128_algorithm{.of_bytes = as_number<SipHash::of_128_bits>};
constexpr Algorithm128 sip_reference_algorithm{.of_bytes = as_number<SipHash::of_128_reference_bits>};
constexpr Algorithm64 xx_64_algorithm{.of_bytes = unkeyed<uint64_t, xx_64>, .combine = city_hash_combine};
constexpr Algorithm32 xx_32_algorithm{.of_bytes = unkeyed<uint32_t, xx_32>, .combine = combine_32};
constexpr Algorithm64 xx_3_algorithm{.of_bytes = unkeyed<uint64_t, xx_3>, .combine = city_hash_combine};
constexpr Algorithm32 murmur2_32_algorithm{.of_bytes = unkeyed<uint32_t, murmur2_32, 0U>, .combine = combine_32};
constexpr Algorithm64 murmur2_64_algorithm{.of_bytes = unkeyed<uint64_t, murmur2_64, 0U>, .combine = combine_64};
constexpr Algorithm64 gcc_murmur_algorithm{.of_bytes = unkeyed<uint64_t, murmur2_64, 0xc70f6907U>,
                                           .combine = combine_64};
constexpr Algorithm32 kafka_murmur_algorithm{.of_bytes = unkeyed<uint32_t, kafka_murmur>, .combine = combine_32};
constexpr Algorithm32 murmur3_32_algorithm{.of_bytes = unkeyed<uint32_t, murmur3_32>, .combine = combine_32};
constexpr Algorithm64 murmur3_64_algorithm{.of_bytes = unkeyed<uint64_t, murmur3_64>, .combine = combine_64};
constexpr Algorithm128 murmur3_128_algorithm{.of_bytes = unkeyed<UInt128, murmur3_wide>};
constexpr Algorithm64 half_md5_algorithm{.of_bytes = unkeyed<uint64_t, half_md5>};

}  // namespace

void register_hashes(FunctionRegistry& registry) {
  const Family family(registry);
  family.add("cityHash64", bind_hash<city_algorithm>, "CityHash 1.0.2 of any values.", "'whale'",
             "7772573125313729944");
  family.add("sipHash64", bind_hash<sip_hash_64_algorithm>, "SipHash-2-4 of any values.", "'a', 1",
             "4250079515201205511");
  family.add("xxHash64", bind_hash<xx_64_algorithm>, "XXH64 of any values.", "'a', 1", "5185765559643626421");
  family.add("xxHash32", bind_hash<xx_32_algorithm>, "XXH32 of any values.", "'a', [1]", "2463013456");
  family.add("xxh3", bind_hash<xx_3_algorithm>, "XXH3 of any values.", "'a', 1", "977956593189362609");
  family.add("murmurHash2_32", bind_hash<murmur2_32_algorithm>, "MurmurHash2 of any values.", "'a', 1", "131781587");
  family.add("murmurHash2_64", bind_hash<murmur2_64_algorithm>, "MurmurHash64A of any values.", "'a', 1",
             "94681588646514548");
  family.add("murmurHash3_32", bind_hash<murmur3_32_algorithm>, "32-bit MurmurHash3 of any values.", "'a', 1",
             "1207595293");
  family.add("murmurHash3_64", bind_hash<murmur3_64_algorithm>, "64 bits of MurmurHash3 of any values.", "'a', 1",
             "8357035955791297655");
  family.add("halfMD5", bind_hash<half_md5_algorithm>, "The first half of the MD5 digest of any values, as a number.",
             "'a', 1", "13718440198472421119");
  family.add("jumpConsistentHash", lift<jump_hash>("key", "buckets"),
             "A bucket for the key that seldom changes when buckets are added.", "12345, 10", "1");
  family.add("intHash64", bind_int_hash<int_hash_64>, "A 64-bit hash of an integer.", "1", "10577349846663553072");
  family.add("intHash32", bind_int_hash<int_hash_32>, "A 32-bit hash of an integer.", "1", "1343103100");
  family.add("farmFingerprint64", bind_hash<farm_algorithm>, "FarmHash's Fingerprint64 of any values.", "'a'",
             "12917804110809363939");
  family.add("gccMurmurHash", bind_hash<gcc_murmur_algorithm>, "MurmurHash64A with the seed of GCC's std::hash.",
             "'a', 1", "6003465023830284586");
  family.add("kafkaMurmurHash", bind_hash<kafka_murmur_algorithm>, "MurmurHash2 as Kafka chooses partitions by it.",
             "'a'", "584102524");
  family.add("xxh3_128", lift<xx_3_wide>("bytes"), "128-bit XXH3 of a string, as a number.", "'a'",
             "225219434562328483135862406050043285023");
  constexpr const char* keyed = "(toUInt64(1), toUInt64(2)), 'a', 1";
  family.add("sipHash64Keyed", bind_hash<sip_hash_64_algorithm, true>,
             "As sipHash64, with a tuple of two UInt64 as the key in front.", keyed, "11461136572857471034");
  const auto add_wide = [&](const char* name, Binder kernel, const char* doc, const char* arguments,
                            const char* start) {
    registry.add({.name = name,
                  .doc = doc,
                  .example = {.sql = fmt::format("left(hex({}({})), 8)", name, arguments), .result = start},
                  .kernel = std::move(kernel)});
  };
  add_wide("sipHash128", bind_hash<sip_hash_128_algorithm>, "As sipHash64, as 16 bytes.", "'a', 1", "B5A01918");
  add_wide("sipHash128Keyed", bind_hash<sip_hash_128_algorithm, true>, "As sipHash64Keyed, as 16 bytes.", keyed,
           "7E698E26");
  add_wide("sipHash128Reference", bind_hash<sip_reference_algorithm>, "The 128-bit SipHash of the algorithm's authors.",
           "'a'", "FFCC4E74");
  add_wide("sipHash128ReferenceKeyed", bind_hash<sip_reference_algorithm, true>,
           "As sipHash128Reference, with a key in front.", keyed, "54F5B3D2");
  add_wide("murmurHash3_128", bind_hash<murmur3_128_algorithm>, "128-bit MurmurHash3 of any values, as 16 bytes.",
           "'a', 1", "FE633F57");
}

}  // namespace stoa
