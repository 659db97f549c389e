#include "execution/string_ids.h"

#include <numeric>

#include "stoa/columns/order_key.h"

namespace stoa {
namespace {

/// A binary search of a dictionary costs about as much as hashing this many of its entries.
constexpr size_t search_cost = 200;

Buffer<uint64_t> hashes_of(std::span<const std::string_view> strings) {
  Buffer<uint64_t> hashes(strings.size());
  std::ranges::transform(strings, hashes.begin(), hash_bytes);
  return hashes;
}

}  // namespace

Vector StringIds::ids_of(const Vector& strings) {
  if (strings.is_coded() && &strings.dictionary() == adopted_address_) return strings.code_vector().without_nulls();
  if (try_adopt(strings)) return strings.code_vector().without_nulls();
  if (strings.is_coded()) return Vector(translate(strings));
  const Vector ids(intern(strings.values<std::string_view>()));
  return strings.is_constant() ? ids.repeat(0, strings.size()) : ids;
}

bool StringIds::try_adopt(const Vector& strings) {
  const std::lock_guard lock(mutex_);
  const Dictionary* dictionary = strings.is_coded() ? &strings.dictionary() : nullptr;
  if (!std::exchange(started_, true) && dictionary != nullptr && dictionary->sorted() && dictionary->traits().alone) {
    adopted_ = strings.shared_dictionary();
    next_id_ = dictionary->size();
    adopted_address_ = dictionary;
  }
  if (dictionary != nullptr && dictionary == adopted_.get()) return true;
  if (!shards_) shards_ = std::make_shared<std::array<Shard, shard_count>>();
  return false;
}

std::shared_ptr<Buffer<uint32_t>> StringIds::translation_of(const Vector& coded) {
  const std::lock_guard lock(mutex_);
  std::erase_if(translations_, [](const Translation& known) { return known.dictionary.expired(); });
  const std::shared_ptr<const Dictionary> dictionary = coded.shared_dictionary();
  for (const Translation& known : translations_) {
    if (known.dictionary.lock() == dictionary) return known.ids;
  }
  translations_.push_back({.dictionary = dictionary, .ids = std::make_shared<Buffer<uint32_t>>(dictionary->size(), 0)});
  return translations_.back().ids;
}

Buffer<uint32_t> StringIds::translate(const Vector& coded) {
  constexpr uint32_t unknown = UINT32_MAX;
  const std::shared_ptr<Buffer<uint32_t>> translation = translation_of(coded);
  const auto entry = [table = translation->data()](uint32_t code) { return std::atomic_ref(table[code]); };
  const std::span<const uint32_t> codes = coded.codes();
  Buffer<uint32_t> ids(codes.size());
  const auto gather = [&] {
    std::ranges::transform(codes, ids.begin(),
                           [entry](uint32_t code) { return entry(code).load(std::memory_order_relaxed) - 1; });
  };
  if (const auto [min, max] = extremes_of(codes.data(), codes.size()); min == max) {
    std::ranges::fill(ids, entry(min).load(std::memory_order_relaxed) - 1);
  } else {
    gather();
  }
  if (extremes_of(ids.data(), ids.size()).max != unknown) return ids;

  // The codes to learn, with most repeats left out.
  std::array<uint32_t, 1024> recent;
  recent.fill(unknown);
  Buffer<uint32_t> missing;
  for (size_t i = 0; i < codes.size(); ++i) {
    if (ids[i] == unknown && std::exchange(recent[codes[i] % recent.size()], codes[i]) != codes[i]) {
      missing.push_back(codes[i]);
    }
  }
  const Vector strings = coded.dictionary().take(missing);
  const Buffer<uint32_t> learnt = intern(strings.values<std::string_view>());
  for (size_t i = 0; i < missing.size(); ++i) entry(missing[i]).store(learnt[i] + 1, std::memory_order_relaxed);
  gather();
  return ids;
}

template <typename NewId>
void StringIds::look_up(std::span<const std::string_view> strings, std::span<const uint64_t> hashes, uint32_t* ids,
                        bool keep, const NewId& new_id) {
  std::array<uint32_t, shard_count + 1> ends{};
  for (const uint64_t hash : hashes) ++ends[(hash % shard_count) + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  Buffer<uint32_t> by_shard(strings.size());
  Buffer<uint64_t> ordered_hashes(strings.size());
  for (uint32_t i = 0; i < strings.size(); ++i) {
    const uint32_t place = ends[hashes[i] % shard_count]++;
    by_shard[place] = i;
    ordered_hashes[place] = hashes[i];
  }

  // Threads start at different shards, so as not to queue behind each other.
  for (size_t turn = 0; turn < shard_count; ++turn) {
    const size_t index = (turn + hashes.back()) % shard_count;
    const std::span<const uint32_t> members(&by_shard[index == 0 ? 0 : ends[index - 1]], &by_shard[ends[index]]);
    if (members.empty()) continue;
    Shard& shard = (*shards_)[index];
    const std::lock_guard lock(shard.mutex);
    if (keep) shard.table.reserve(members.size());
    shard.table.prefetch({&ordered_hashes[members.data() - by_shard.data()], members.size()});
    for (const uint32_t i : members) {
      if (!keep) {
        const std::optional<uint32_t> known = shard.table.find(strings[i], hashes[i]);
        ids[i] = known ? shard.ids[*known] : new_id(i);
        continue;
      }
      const uint32_t number = shard.table.insert(strings[i], hashes[i], [&](std::string_view text) {
        const std::string_view kept = shard.bytes.keep(text);
        shard.ids.resize(shard.table.size() + 1);
        shard.ids.back() = new_id(i);
        return kept;
      });
      ids[i] = shard.ids[number];
    }
  }
}

void StringIds::index_adopted() {
  const std::lock_guard lock(mutex_);
  for (size_t begin = 0; !adopted_is_indexed_ && begin < adopted_->size(); begin += batch_rows) {
    const Vector entries = adopted_->slice(begin, std::min(batch_rows, adopted_->size() - begin));
    const std::span<const std::string_view> strings = entries.values<std::string_view>();
    look_up(strings, hashes_of(strings), Buffer<uint32_t>(strings.size()).data(), true,
            [&](size_t i) { return static_cast<uint32_t>(begin + i); });
  }
  adopted_is_indexed_ = true;
}

Buffer<uint32_t> StringIds::intern(std::span<const std::string_view> strings) {
  // Repeats are found here first, where no lock is needed.
  StringTable distinct;
  distinct.reserve(strings.size());
  Buffer<uint64_t> hashes;
  Buffer<uint32_t> ids(strings.size());
  for (size_t i = 0; i < strings.size(); ++i) {
    const uint64_t hash = hash_bytes(strings[i]);
    ids[i] = distinct.insert(strings[i], hash, [&](std::string_view text) {
      hashes.push_back(hash);
      return text;
    });
  }
  const auto must_search = [&] { return adopted_ && !adopted_is_indexed_; };
  if (must_search() && (searches_ += distinct.size()) * search_cost > adopted_->size()) index_adopted();

  Buffer<uint32_t> distinct_ids(distinct.size());
  look_up(distinct.strings(), hashes, distinct_ids.data(), !frozen_, [&](size_t i) {
    const std::string_view text = distinct.strings()[i];
    if (const CodeRange found = must_search() ? adopted_->find({.low = text, .high = text}) : CodeRange();
        found.begin < found.end) {
      return found.begin;
    }
    if (frozen_) return static_cast<uint32_t>(next_id_);
    const uint64_t id = next_id_++;
    if (id >= UINT32_MAX - 1) throw Error(ErrorCode::too_many_rows, "Too many distinct strings in one key: {}", id);
    return static_cast<uint32_t>(id);
  });
  for (uint32_t& id : ids) id = distinct_ids[id];
  return ids;
}

void StringIds::freeze() { started_ = frozen_ = true; }

std::shared_ptr<const Dictionary> StringIds::finish() {
  if (adopted_ && next_id_ == adopted_->size()) return adopted_;
  if (adopted_) index_adopted();
  // Where nothing but NULL came, id 0 still needs an entry.
  Buffer<std::string_view> entries(std::max<size_t>(next_id_, 1), "");
  for (size_t index = 0; shards_ && index < shard_count; ++index) {
    const Shard& shard = (*shards_)[index];
    for (size_t i = 0; i < shard.table.size(); ++i) entries[shard.ids[i]] = shard.table.strings()[i];
  }
  const size_t count = entries.size();
  return Dictionary::of(Vector(std::move(entries), shards_), false, count);
}

}  // namespace stoa
