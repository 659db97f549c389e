#include "encoding/stored_dictionary.h"

#include <mutex>
#include <numeric>

#include "encoding/block_list.h"
#include "encoding/text_codec.h"
#include "stoa/columns/builder.h"

namespace stoa {
namespace {

constexpr size_t bucket_entries = 32;
constexpr size_t longest_shared = 255;

size_t shared_length(std::string_view a, std::string_view b) {
  const size_t most = std::min({a.size(), b.size(), longest_shared});
  size_t length = 0;
  while (length + 8 <= most && load<uint64_t>(&a[length]) == load<uint64_t>(&b[length])) length += 8;
  while (length < most && a[length] == b[length]) ++length;
  return length;
}

/// A bucket, ready to be written.
struct FrontCoded {
  std::string lengths;
  std::string suffixes;

  void assign(std::span<const std::string_view> all, size_t bucket) {
    const auto entries =
        all.subspan(bucket * bucket_entries).first(std::min(bucket_entries, all.size() - (bucket * bucket_entries)));
    const bool wide = std::ranges::any_of(entries, [](std::string_view entry) { return entry.size() > UINT8_MAX; });
    lengths.assign(1 + entries.size(), static_cast<char>(wide));
    suffixes.clear();
    for (size_t i = 0; i < entries.size(); ++i) {
      const size_t shared = i == 0 ? 0 : shared_length(entries[i - 1], entries[i]);
      const std::string_view suffix = entries[i].substr(shared);
      lengths[1 + i] = static_cast<char>(shared);
      wide ? ByteWriter(lengths).put(static_cast<uint32_t>(suffix.size()))
           : lengths.push_back(static_cast<char>(suffix.size()));
      suffixes += suffix;
    }
  }
};

/// A stored bucket.
struct Bucket {
  Bucket(std::string_view bytes, size_t entries) : count(entries) {
    ByteReader in(bytes);
    const bool wide = in.get<bool>();
    shared = reinterpret_cast<const uint8_t*>(in.get_bytes(count).data());
    const char* sizes = in.get_bytes(wide ? count * sizeof(uint32_t) : count).data();
    if (wide) {
      std::memcpy(suffix_sizes.data(), sizes, count * sizeof(uint32_t));
    } else {
      for (size_t i = 0; i < bucket_entries; ++i) suffix_sizes[i] = static_cast<uint8_t>(sizes[i]);
    }
    encoded = in.rest();
  }

  [[nodiscard]] size_t suffix_bytes(size_t entries) const {
    return std::accumulate(suffix_sizes.begin(), suffix_sizes.begin() + entries, size_t{0});
  }

  [[nodiscard]] size_t plain_bytes() const { return std::accumulate(shared, shared + count, suffix_bytes(count)); }

  size_t count;
  const uint8_t* shared;
  std::array<uint32_t, bucket_entries> suffix_sizes;
  std::string_view encoded;
};

/// Writes the entries of `bucket` back to back from `out` on, and up to 64 bytes more. Returns their end.
/// Requires: 64 readable bytes before and after `suffixes`.
char* assemble(const Bucket& bucket, const char* suffixes, char* out, std::string_view* views) {
  // The start of the latest entry stays in registers: reading back what was just written would stall.
  using Bytes = int8_t __attribute__((vector_size(32)));
  constexpr Bytes places = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                            16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
  constexpr size_t held = 2 * sizeof(Bytes);
  Bytes low{};
  Bytes high{};
  const char* previous = out;
  for (size_t i = 0; i < bucket.count; ++i) {
    const size_t shared = bucket.shared[i];
    const size_t size = shared + bucket.suffix_sizes[i];
    const auto kept = static_cast<int8_t>(std::min(shared, held));
    low = places < kept ? low : load<Bytes>(suffixes - kept);
    high = places + sizeof(Bytes) < kept ? high : load<Bytes>(suffixes - kept + sizeof(Bytes));
    store(out, low);
    store(out + sizeof(Bytes), high);
    if (shared > held) [[unlikely]] {
      std::memmove(out + held, previous + held, shared - held);
      std::memcpy(out + shared, suffixes, size - shared);
    } else {
      for (size_t at = held; at < size || at == held; at += sizeof(Bytes)) {
        store(out + at, load<Bytes>(suffixes + (at - shared)));
      }
    }
    views[i] = {out, size};
    previous = out;
    out += size;
    suffixes += size - shared;
  }
  return out;
}

class StoredDictionary final : public Dictionary {
 public:
  StoredDictionary(const Traits& traits, Region bytes, Owner owner)
      : Dictionary(traits),
        owner_(std::move(owner)),
        plain_bytes_(bytes.take_varint()),
        text_(bytes),
        buckets_(bytes, count_blocks(traits.size, bucket_entries)) {}

  [[nodiscard]] Vector slice(size_t begin, size_t count) const override {
    STOA_ASSERT(begin + count <= size());
    return is_decoded_ ? decoded_.slice(begin, count) : decode(begin, count);
  }

  [[nodiscard]] Vector take(std::span<const uint32_t> codes) const override {
    if (!is_decoded_ && time_to_decode_all(codes.size())) {
      const std::lock_guard lock(mutex_);
      if (!is_decoded_) decoded_ = decode(0, size());
      is_decoded_ = true;
    }
    return is_decoded_ ? decoded_.take(codes) : look_up(codes);
  }

 private:
  /// Bytes that `assemble` may touch around its input and past its output.
  static constexpr size_t margin = 96;

  [[nodiscard]] Bucket bucket(size_t index) const {
    return {buckets_[index], std::min(bucket_entries, size() - (index * bucket_entries))};
  }

  /// Once single lookups have cost what decoding everything would, that is the better buy, if there is room.
  [[nodiscard]] bool time_to_decode_all(size_t lookups) const {
    constexpr size_t lookup_cost = 4;
    if ((lookups_.fetch_add(lookups, std::memory_order_relaxed) + lookups) * lookup_cost < size()) return false;
    const MemoryAccount* account = MemoryScope::current();
    return account == nullptr || account->has_room(4 * (plain_bytes_ + (size() * sizeof(std::string_view))));
  }

  [[nodiscard]] Vector decode(size_t begin, size_t count) const {
    const size_t first = begin / bucket_entries;
    const size_t end = count_blocks(begin + count, bucket_entries);
    size_t total_bytes = 0;
    for (size_t index = first; index < end; ++index) total_bytes += bucket(index).plain_bytes();

    auto bytes = std::make_shared<Buffer<char>>(total_bytes + margin);
    Buffer<std::string_view> views(std::min(end * bucket_entries, size()) - (first * bucket_entries));
    Buffer<char> suffixes;
    char* out = bytes->data();
    for (size_t index = first; index < end; ++index) {
      const Bucket current = bucket(index);
      const size_t suffix_bytes = current.suffix_bytes(current.count);
      suffixes.resize(suffix_bytes + (2 * margin));
      text_.decode(current.encoded, suffix_bytes, &suffixes[margin]);
      out = assemble(current, &suffixes[margin], out, &views[(index - first) * bucket_entries]);
    }
    return Vector(std::move(views), std::move(bytes)).slice(begin % bucket_entries, count);
  }

  [[nodiscard]] Vector look_up(std::span<const uint32_t> codes) const {
    constexpr size_t prefetch_distance = 4;
    StringBuilder strings;
    Buffer<char> suffixes;
    for (size_t i = 0; i < codes.size(); ++i) {
      STOA_ASSERT(codes[i] < size());
      if (i + prefetch_distance < codes.size()) buckets_.prefetch(codes[i + prefetch_distance] / bucket_entries);
      const Bucket current = bucket(codes[i] / bucket_entries);
      size_t entry = codes[i] % bucket_entries;
      size_t end = current.suffix_bytes(entry + 1);
      suffixes.resize(end);
      text_.decode(current.encoded, end, suffixes.data());

      // From the back: each entry before gives what it does not share with the one before it.
      size_t missing = current.shared[entry] + current.suffix_sizes[entry];
      char* out = strings.bytes().extend(missing);
      for (++entry; missing > 0 && entry-- > 0;) {
        const size_t shared = current.shared[entry];
        end -= current.suffix_sizes[entry];
        if (shared >= missing) continue;
        if (missing - shared > current.suffix_sizes[entry])
          throw Error(ErrorCode::corrupted_data, "A dictionary is malformed");
        std::memcpy(out + shared, &suffixes[end], missing - shared);
        missing = shared;
      }
      strings.end_string();
    }
    return strings.finish();
  }

  Owner owner_;
  size_t plain_bytes_;
  TextDecoder text_;
  BlockList buckets_;

  mutable std::atomic<size_t> lookups_ = 0;
  mutable std::mutex mutex_;
  mutable std::atomic<bool> is_decoded_ = false;
  mutable Vector decoded_;
};

}  // namespace

void write_dictionary(std::span<const std::string_view> entries, const EncodingOptions& options, std::string& out) {
  const size_t buckets = count_blocks(entries.size(), bucket_entries);
  size_t plain_bytes = 0;
  for (const std::string_view entry : entries) plain_bytes += entry.size();

  FrontCoded bucket;
  std::vector<std::string> sample(options.effort == Effort::full ? sample_size(buckets, plain_bytes / 2) : 0);
  for (size_t i = 0; i < sample.size(); ++i) {
    bucket.assign(entries, i * buckets / sample.size());
    sample[i] = bucket.suffixes;
  }
  const TextEncoder text(entries, sample, plain_bytes / 2, TextEncoder::Pieces::small, options);

  ByteWriter(out).put_varint(entries.size());
  ByteWriter(out).put_varint(plain_bytes);
  text.write_header(out);
  write_block_list(buckets, out, [&](size_t index) {
    bucket.assign(entries, index);
    out += bucket.lengths;
    text.encode(bucket.suffixes, out);
  });
}

std::shared_ptr<const Dictionary> open_dictionary(Region bytes, Owner owner, ReadForecast forecast) {
  const Dictionary::Traits traits{
      .size = bytes.take_varint(), .sorted = true, .scanned_rows = forecast.rows, .alone = forecast.alone};
  return std::make_shared<StoredDictionary>(traits, bytes, std::move(owner));
}

}  // namespace stoa
