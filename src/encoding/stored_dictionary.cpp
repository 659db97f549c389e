#include "encoding/stored_dictionary.h"

#include <mutex>
#include <numeric>
#include <ranges>

#include "encoding/block_list.h"
#include "encoding/text_codec.h"
#include "stoa/columns/builder.h"
#include "stoa/columns/order_key.h"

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

/// How a bucket says how long its suffixes are.
enum class SuffixSizes : uint8_t {
  narrow,
  wide,
  even,  ///< By one byte, the length of all its entries.
};

/// A bucket, ready to be written.
struct FrontCoded {
  std::string lengths;
  std::string suffixes;

  void assign(std::span<const std::string_view> all, size_t bucket) {
    const size_t first = bucket * bucket_entries;
    const auto entries = all.subspan(first, std::min(bucket_entries, all.size() - first));
    const auto [shortest, longest] = std::ranges::minmax(entries | std::views::transform(&std::string_view::size));
    SuffixSizes form = shortest == longest ? SuffixSizes::even : SuffixSizes::narrow;
    if (longest > UINT8_MAX) form = SuffixSizes::wide;
    lengths.assign(1 + entries.size(), static_cast<char>(form));
    if (form == SuffixSizes::even) lengths += static_cast<char>(longest);
    suffixes.clear();
    for (size_t i = 0; i < entries.size(); ++i) {
      prefetch_later_string(all, first + i);
      const size_t shared = i == 0 ? 0 : shared_length(entries[i - 1], entries[i]);
      const std::string_view suffix = entries[i].substr(shared);
      lengths[1 + i] = static_cast<char>(shared);
      if (form == SuffixSizes::wide) ByteWriter(lengths).put(static_cast<uint32_t>(suffix.size()));
      if (form == SuffixSizes::narrow) lengths += static_cast<char>(suffix.size());
      suffixes += suffix;
    }
  }
};

/// A stored bucket.
struct Bucket {
  Bucket(std::string_view bytes, size_t entries) : count(entries) {
    ByteReader in(bytes);
    const auto form = in.get<SuffixSizes>();
    shared = reinterpret_cast<const uint8_t*>(in.get_bytes(count).data());
    if (form == SuffixSizes::wide) {
      std::memcpy(suffix_sizes.data(), in.get_bytes(count * sizeof(uint32_t)).data(), count * sizeof(uint32_t));
    } else {
      const bool is_even = form == SuffixSizes::even;
      auto sizes = load<std::array<uint8_t, bucket_entries>>(is_even ? static_cast<const void*>(shared)
                                                                     : in.get_bytes(count).data());
      if (is_even) {
        for (const auto length = in.get<uint8_t>(); uint8_t& size : sizes) size = length - size;
      }
      std::ranges::copy(sizes, suffix_sizes.begin());
    }
    encoded = in.rest();
  }

  [[nodiscard]] size_t size(size_t entry) const { return size_t{shared[entry]} + suffix_sizes[entry]; }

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

/// What follows the number of entries in a stored dictionary.
struct Buckets {
  Buckets(size_t entry_count, Region bytes, Owner bytes_owner)
      : entries(entry_count),
        owner(std::move(bytes_owner)),
        plain_bytes(bytes.take_varint()),
        text(bytes),
        list(bytes, count_blocks(entries, bucket_entries)) {}

  [[nodiscard]] Bucket operator[](size_t index) const {
    return {list[index], std::min(bucket_entries, entries - (index * bucket_entries))};
  }

  /// For a loop over the buckets that has come to `index`.
  void prefetch_later(size_t index) const {
    constexpr size_t distance = 6;
    if ((index + distance) * bucket_entries < entries) list.prefetch(index + distance);
  }

  size_t entries;
  Owner owner;
  size_t plain_bytes;
  TextDecoder text;
  BlockList list;
};

class EntryLengths final : public Dictionary {
 public:
  EntryLengths(const Traits& traits, Region bytes, Owner owner)
      : Dictionary(traits),
        buckets_(traits.size, bytes, std::move(owner)),
        pages_(count_blocks(traits.size, page_entries)) {}

  [[nodiscard]] Vector slice(size_t begin, size_t count) const override {
    Buffer<uint32_t> codes(count);
    std::iota(codes.begin(), codes.end(), begin);
    return take(codes);
  }

  [[nodiscard]] Vector take(std::span<const uint32_t> codes) const override {
    Buffer<uint64_t> lengths(codes.size());
    if (codes.empty() || !worth_reading_whole(codes.size())) {
      std::ranges::transform(codes, lengths.begin(), [&](uint32_t code) {
        return buckets_[code / bucket_entries].size(code % bucket_entries);
      });
      return Vector(std::move(lengths));
    }
    std::call_once(allocated_, [&] { all_.resize(size()); });
    const auto [min, max] = extremes_of(codes.data(), codes.size());
    for (size_t page = min / page_entries; page <= max / page_entries; ++page) {
      std::call_once(pages_[page], [&] { read_page(page); });
    }
    std::ranges::transform(codes, lengths.begin(), [all = all_.data()](uint32_t code) { return all[code]; });
    return Vector(std::move(lengths));
  }

 private:
  static constexpr size_t page_entries = 1 << 14;

  void read_page(size_t page) const {
    const size_t end = std::min((page + 1) * page_entries, size());
    for (size_t first = page * page_entries; first < end; first += bucket_entries) {
      buckets_.prefetch_later(first / bucket_entries);
      const Bucket bucket = buckets_[first / bucket_entries];
      for (size_t i = 0; i < bucket.count; ++i) all_[first + i] = static_cast<uint32_t>(bucket.size(i));
    }
  }

  Buckets buckets_;
  mutable std::once_flag allocated_;
  mutable std::vector<std::once_flag> pages_;
  mutable Buffer<uint32_t> all_;
};

class StoredDictionary final : public Dictionary {
 public:
  StoredDictionary(const Traits& traits, Region bytes, Owner owner)
      : Dictionary(traits), buckets_(traits.size, bytes, std::move(owner)) {}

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

  /// Once single lookups have cost what decoding everything would, that is the better buy, if there is room.
  [[nodiscard]] bool time_to_decode_all(size_t lookups) const {
    constexpr size_t lookup_cost = 4;
    if ((lookups_.fetch_add(lookups, std::memory_order_relaxed) + lookups) * lookup_cost < size()) return false;
    const MemoryAccount* account = MemoryScope::current();
    return account == nullptr || account->has_room(4 * (buckets_.plain_bytes + (size() * sizeof(std::string_view))));
  }

  [[nodiscard]] Vector decode(size_t begin, size_t count) const {
    const size_t first = begin / bucket_entries;
    const size_t end = count_blocks(begin + count, bucket_entries);
    size_t total_bytes = 0;
    for (size_t index = first; index < end; ++index) {
      buckets_.prefetch_later(index);
      total_bytes += buckets_[index].plain_bytes();
    }

    auto bytes = std::make_shared<Buffer<char>>(total_bytes + margin);
    Buffer<std::string_view> views(std::min(end * bucket_entries, size()) - (first * bucket_entries));
    Buffer<char> suffixes;
    char* out = bytes->data();
    for (size_t index = first; index < end; ++index) {
      const Bucket current = buckets_[index];
      const size_t suffix_bytes = current.suffix_bytes(current.count);
      suffixes.resize(suffix_bytes + (2 * margin));
      buckets_.text.decode(current.encoded, suffix_bytes, &suffixes[margin]);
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
      if (i + prefetch_distance < codes.size()) buckets_.list.prefetch(codes[i + prefetch_distance] / bucket_entries);
      const Bucket current = buckets_[codes[i] / bucket_entries];
      size_t entry = codes[i] % bucket_entries;
      size_t end = current.suffix_bytes(entry + 1);
      suffixes.resize(end);
      buckets_.text.decode(current.encoded, end, suffixes.data());

      // From the back: each entry before gives what it does not share with the one before it.
      size_t missing = current.size(entry);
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

  Buckets buckets_;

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
  const auto write_bucket = [&, own = FrontCoded()](size_t index, std::string& to) mutable {
    own.assign(entries, index);
    to += own.lengths;
    text.encode(own.suffixes, to);
  };
  write_block_list(buckets, out, write_bucket, options.workers, 1024);
}

std::shared_ptr<const Dictionary> open_entry_lengths(Region bytes, Owner owner, ReadForecast forecast) {
  const Dictionary::Traits traits{
      .physical = Physical::u64, .size = bytes.take_varint(), .scanned_rows = forecast.rows};
  return std::make_shared<EntryLengths>(traits, bytes, std::move(owner));
}

std::shared_ptr<const Dictionary> open_dictionary(Region bytes, Owner owner, ReadForecast forecast) {
  const Dictionary::Traits traits{
      .size = bytes.take_varint(), .sorted = true, .scanned_rows = forecast.rows, .alone = forecast.alone};
  return std::make_shared<StoredDictionary>(traits, bytes, std::move(owner));
}

}  // namespace stoa
