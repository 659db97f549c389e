#include <bit>

#include "functions/call.h"
#include "stoa/columns/hash.h"
#include "stoa/functions/membership.h"

namespace stoa {
namespace {

/// A Bloom filter whose three bits for a row lie in one word.
class HashFilter final : public BoundFunction {
 public:
  explicit HashFilter(std::span<const Vector> members)
      : words_(std::bit_ceil(std::max<size_t>(members[0].size() / 2, 1024)), 0) {
    for (const uint64_t hash : hash_rows(members, members[0].size())) words_[place_of(hash)] |= bits_of(hash);
  }

  [[nodiscard]] Vector execute(Arguments arguments, size_t rows) const override {
    const Buffer<uint64_t> hashes = hash_rows(arguments, rows);
    Buffer<uint8_t> found(rows);
    std::ranges::transform(hashes, found.begin(),
                           [words = words_.data(), mask = words_.size() - 1](uint64_t hash) -> uint8_t {
                             return static_cast<uint8_t>((~words[(hash >> 18) & mask] & bits_of(hash)) == 0);
                           });
    return Vector(std::move(found));
  }

  [[nodiscard]] bool can_fail() const override { return false; }

 private:
  [[nodiscard]] size_t place_of(uint64_t hash) const { return (hash >> 18) & (words_.size() - 1); }

  static uint64_t bits_of(uint64_t hash) {
    return (uint64_t{1} << (hash >> 58)) | (uint64_t{1} << ((hash >> 52) % 64)) | (uint64_t{1} << ((hash >> 46) % 64));
  }

  Buffer<uint64_t> words_;
};

}  // namespace

ExpressionPtr make_hash_filter(std::vector<ExpressionPtr> tested, std::span<const Vector> members) {
  return seal_call({.kind = Expression::Kind::call,
                    .type = TypeId::uint8,
                    .name = "mayBeAmong",
                    .function = std::make_shared<HashFilter>(members),
                    .arguments = std::move(tested)});
}

}  // namespace stoa
