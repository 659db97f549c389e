// Hashes that give the same bits as ClickHouse's, since people shard and sample by them.
#include <openssl/evp.h>
#include <zlib.h>

#include <bit>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "functions/family.h"
#include "functions/lift.h"
#include "functions/scalar/murmur.h"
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

/// SipHash-2-4 with a key of zeros.
uint64_t sip_hash_64(Text bytes) {
  std::array<uint64_t, 4> v = {0x736f6d6570736575, 0x646f72616e646f6d, 0x6c7967656e657261, 0x7465646279746573};
  const auto add_rotate = [&](size_t to, size_t from, int bits) {
    v[from] = std::rotl(v[from], bits) ^ (v[to] += v[from]);
  };
  const auto rounds = [&](int count) {
    for (; count > 0; --count) {
      add_rotate(0, 1, 13);
      v[0] = std::rotl(v[0], 32);
      add_rotate(2, 3, 16);
      add_rotate(0, 3, 21);
      add_rotate(2, 1, 17);
      v[2] = std::rotl(v[2], 32);
    }
  };
  const auto absorb = [&](uint64_t word) {
    v[3] ^= word;
    rounds(2);
    v[0] ^= word;
  };
  uint64_t last = static_cast<uint64_t>(bytes.size()) << 56;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) absorb(load<uint64_t>(bytes.data()));
  bytes.copy(reinterpret_cast<char*>(&last), bytes.size());
  absorb(last);
  v[2] ^= 0xFF;
  rounds(4);
  return v[0] ^ v[1] ^ v[2] ^ v[3];
}

template <typename T>
Text bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(T)};
}

/// How one hash function treats bytes, numbers, and several values in a row.
struct Algorithm {
  uint64_t (*of_bytes)(Text);
  uint64_t (*combine)(uint64_t, uint64_t) = city_hash_combine;
  bool is_wide = true;

  /// Numbers of up to 64 bits go through intHash64 instead.
  bool mixes_numbers = false;
};

/// The hashes of rows, to which values are added one after another.
template <const Algorithm& algorithm>
class RowHashes {
 public:
  explicit RowHashes(size_t rows) : hashes_(rows, 0xe28dbde7fe22e41c) {}

  [[nodiscard]] Buffer<uint64_t> finish() && { return std::move(hashes_); }

  void add(const Type& type, const Vector& any) {
    const Vector values = any.flatten();
    if (type.physical() == Physical::tuple) {
      for (size_t i = 0; i < type.children().size(); ++i) add(type.children()[i], values.children()[i]);
    } else if (type.physical() == Physical::array) {
      add_arrays(type, values);
    } else if (type.is_string()) {
      add_each([texts = values.values<Text>()](size_t row) { return algorithm.of_bytes(texts[row]); });
    } else {
      visit_width(byte_width(type.physical()), [&]<typename T>() {
        add_each([numbers = values.values<T>(), swapped = type.id() == TypeId::ipv6](size_t row) {
          const T number = sizeof(T) == 16 && swapped ? std::byteswap(numbers[row]) : numbers[row];
          return algorithm.mixes_numbers && sizeof(T) <= 8 ? int_hash_64(static_cast<uint64_t>(number))
                                                           : algorithm.of_bytes(bytes_of(number));
        });
      });
    }
  }

 private:
  template <typename Hash>
  void add_each(const Hash& hash) {
    for (size_t row = 0; row < hashes_.size(); ++row) {
      hashes_[row] = is_empty_ ? hash(row) : algorithm.combine(hashes_[row], hash(row));
    }
    is_empty_ = false;
  }

  void add_arrays(const Type& type, const Vector& arrays) {
    const std::span<const uint32_t> offsets = arrays.offsets();
    add_each([&](size_t row) {
      return algorithm.is_wide ? int_hash_64(offsets[row + 1] - offsets[row])
                               : int_hash_32(offsets[row + 1] - offsets[row]);
    });
    RowHashes elements(offsets.back());
    elements.add(type.element(), arrays.elements());
    for (size_t row = 0; row < hashes_.size(); ++row) {
      for (size_t i = offsets[row]; i < offsets[row + 1]; ++i) {
        hashes_[row] = algorithm.combine(hashes_[row], elements.hashes_[i]);
      }
    }
  }

  Buffer<uint64_t> hashes_;
  bool is_empty_ = true;
};

bool holds_nullable(const Type& type) {
  return type.nullable() || std::ranges::any_of(type.children(), holds_nullable);
}

template <const Algorithm& algorithm>
Binding bind_hash(Call& call) {
  if (std::ranges::any_of(call.types(), holds_nullable)) {
    throw Error(ErrorCode::not_implemented, "{} cannot hash a Nullable inside an array or tuple", call.name());
  }
  return Kernel{.type = algorithm.is_wide ? TypeId::uint64 : TypeId::uint32,
                .run = [types = call.types()](Arguments arguments, size_t rows) {
                  RowHashes<algorithm> hashes(rows);
                  for (size_t i = 0; i < types.size(); ++i) hashes.add(types[i], arguments[i]);
                  const Vector wide(std::move(hashes).finish());
                  return algorithm.is_wide
                             ? wide
                             : map_rows<uint64_t>(wide, [](uint64_t hash) { return static_cast<uint32_t>(hash); });
                }};
}

uint64_t city_bytes(Text bytes) { return city_hash_64(bytes); }
uint64_t sip_combine(uint64_t a, uint64_t b) { return sip_hash_64(bytes_of(std::array{a, b})); }
uint64_t xx_64(Text bytes) { return XXH64(bytes.data(), bytes.size(), 0); }
uint64_t xx_3(Text bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }
uint64_t xx_32(Text bytes) { return XXH32(bytes.data(), bytes.size(), 0); }
uint64_t combine_32(uint64_t a, uint64_t b) { return int_hash_32(static_cast<uint32_t>(a)) ^ b; }

uint64_t combine_64(uint64_t a, uint64_t b) { return int_hash_64(a) ^ b; }

uint64_t half_md5(Text bytes) {
  std::array<uint64_t, 2> halves{};
  STOA_ASSERT(EVP_Digest(bytes.data(), bytes.size(), reinterpret_cast<uint8_t*>(halves.data()), nullptr, EVP_md5(),
                         nullptr) == 1);
  return std::byteswap(halves[0]);
}

uint64_t half_md5_combine(uint64_t a, uint64_t b) { return half_md5(bytes_of(std::array{a, b})); }

uint32_t crc_32(Text bytes) noexcept {
  return static_cast<uint32_t>(crc32_z(0, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()));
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

Binder digest(const EVP_MD* (*method)()) {
  return [method](Call& call) -> Binding {
    call.expect_count(1);
    call.expect(0, call.type(0).is_string(), "a string");
    const auto size = static_cast<size_t>(EVP_MD_get_size(method()));
    return Kernel{
        .type = Type::fixed_string(size), .run = [method, size](Arguments arguments, size_t rows) {
          return build_strings(rows, [&, texts = arguments[0].values<Text>()](Buffer<char>& out, size_t row) {
            STOA_ASSERT(EVP_Digest(texts[row].data(), texts[row].size(), reinterpret_cast<uint8_t*>(out.extend(size)),
                                   nullptr, method(), nullptr) == 1);
          });
        }};
  };
}

constexpr Algorithm city_algorithm{.of_bytes = city_bytes, .mixes_numbers = true};
constexpr Algorithm sip_hash_64_algorithm{.of_bytes = sip_hash_64, .combine = sip_combine};
constexpr Algorithm xx_64_algorithm{.of_bytes = xx_64};
constexpr Algorithm xx_32_algorithm{.of_bytes = xx_32, .combine = combine_32, .is_wide = false};
constexpr Algorithm xx_3_algorithm{.of_bytes = xx_3};
constexpr Algorithm murmur2_32_algorithm{.of_bytes = murmur2_32, .combine = combine_32, .is_wide = false};
constexpr Algorithm murmur2_64_algorithm{.of_bytes = murmur2_64, .combine = combine_64};
constexpr Algorithm murmur3_32_algorithm{.of_bytes = murmur3_32, .combine = combine_32, .is_wide = false};
constexpr Algorithm murmur3_64_algorithm{.of_bytes = murmur3_64, .combine = combine_64};
constexpr Algorithm half_md5_algorithm{.of_bytes = half_md5, .combine = half_md5_combine};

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
  family.add("CRC32", lift<crc_32>("bytes"), "The CRC-32 of a string, as zlib computes it.", "'a'", "3904355907",
             {"crc32"});
  family.add("jumpConsistentHash", lift<jump_hash>("key", "buckets"),
             "A bucket for the key that seldom changes when buckets are added.", "12345, 10", "1");
  family.add("intHash64", bind_int_hash<int_hash_64>, "A 64-bit hash of an integer.", "1", "10577349846663553072");
  family.add("intHash32", bind_int_hash<int_hash_32>, "A 32-bit hash of an integer.", "1", "1343103100");
  const auto add_digest = [&](const char* name, const EVP_MD* (*method)(), const char* start) {
    registry.add({.name = name,
                  .doc = fmt::format("The {} digest of a string, as a FixedString.", name),
                  .example = {.sql = fmt::format("left(hex({}('a')), 8)", name), .result = start},
                  .kernel = digest(method)});
  };
  add_digest("MD5", EVP_md5, "0CC175B9");
  add_digest("SHA1", EVP_sha1, "86F7E437");
  add_digest("SHA224", EVP_sha224, "ABD37534");
  add_digest("SHA256", EVP_sha256, "CA978112");
  add_digest("SHA512", EVP_sha512, "1F40FC92");
}

}  // namespace stoa
