#include "stoa/columns/sort.h"

#include <hwy/contrib/sort/vqsort.h>

#include <cmath>
#include <numeric>

#include "stoa/base/bytes.h"
#include "stoa/columns/dictionary.h"
#include "stoa/columns/order_key.h"

namespace stoa {
namespace {

/// Places in the sorted order.
struct Span {
  uint32_t begin = 0;
  uint32_t end = 0;

  [[nodiscard]] size_t size() const { return end - begin; }
};

/// What sorts apart from the values, in either direction.
enum class Rank : uint8_t { value, nan, null };

template <typename T>
int three_way(const T& a, const T& b) {
  return static_cast<int>(b < a) - static_cast<int>(a < b);
}

int three_way(std::string_view a, std::string_view b) { return a.compare(b); }

/// Seven bytes from `depth` on, then how many bytes are left, up to 8: such keys compare as the strings do.
uint64_t string_key(std::string_view text, size_t depth) {
  const size_t left = text.size() - depth;
  uint64_t bytes = 0;
  if (left >= 8) {
    std::memcpy(&bytes, text.data() + depth, 8);
  } else {
    for (size_t i = 0; i < left; ++i) bytes |= uint64_t{static_cast<uint8_t>(text[depth + i])} << (8 * i);
  }
  return (std::byteswap(bytes) & ~uint64_t{0xFF}) | std::min<size_t>(left, 8);
}

/// Less work than this many rows is not handed to another thread.
constexpr size_t task_rows = 1 << 15;

/// Up to this many words, sort_words spends more on asking the kernel for a seed than on sorting.
constexpr size_t ranked_words = 64;

/// Sorts a few distinct words by counting those below each, with SIMD and without a branch.
void sort_by_rank(std::span<uint64_t> words) {
  constexpr uint64_t sign = uint64_t{1} << 63;
  std::array<int64_t, ranked_words> keys;
  const size_t padded = (words.size() + 3) / 4 * 4;
  std::fill(keys.begin() + words.size(), keys.begin() + padded, INT64_MAX);
  std::ranges::transform(words, keys.begin(), [](uint64_t word) { return static_cast<int64_t>(word ^ sign); });
  using Four = int64_t __attribute__((vector_size(32)));
  for (size_t i = 0; i < words.size(); i += 4) {
    const auto own = load<Four>(&keys[i]);
    Four ranks{};
    for (size_t other = 0; other < words.size(); ++other) ranks -= own > keys[other];
    for (size_t lane = 0; lane < std::min<size_t>(4, words.size() - i); ++lane) words[ranks[lane]] = own[lane] ^ sign;
  }
}

/// Sorts distinct words: halves are split off around a sampled median until each worker has a few.
void sort_in_parallel(std::span<uint64_t> words, const Workers& workers, size_t shares) {
  if (shares <= 1 || words.size() < 4 * task_rows) {
    words.size() <= ranked_words ? sort_by_rank(words) : sort_words(words);
    return;
  }
  std::array<uint64_t, 255> sample;
  for (size_t i = 0; i < sample.size(); ++i) sample[i] = words[i * words.size() / sample.size()];
  sort_words(sample);
  size_t below = 0;
  for (uint64_t& word : words) {
    const bool is_below = word < sample[sample.size() / 2];
    std::swap(word, words[below]);
    below += static_cast<size_t>(is_below);
  }
  workers.run(2, [&](size_t half, size_t) {
    sort_in_parallel(half == 0 ? words.first(below) : words.subspan(below), workers, (shares + 1) / 2);
  });
}

using Spans = Buffer<Span>;

/// Sorts one column at a time: each orders the spans of rows that the columns before it left tied. Rows are sorted
/// as 64-bit words that hold the leading bits of a key above the row's place, which keeps equal rows in order.
/// The work on a span touches only its own places in each array, so spans are sorted in parallel.
class RowSorter {
 public:
  RowSorter(size_t rows, Span wanted, Workers workers)
      : wanted_(wanted), workers_(workers), rows_(rows), moved_rows_(rows), keys_(rows), words_(rows) {
    std::iota(rows_.begin(), rows_.end(), 0);
    note_tie({.begin = 0, .end = static_cast<uint32_t>(rows)}, ties_);
  }

  void refine(const Vector& column, SortOrder order) {
    if (ties_.empty() || column.is_constant()) return;
    if (column.physical() == Physical::tuple) {
      for (const Vector& member : column.children()) refine(member, order);
      return;
    }
    Vector values = column.is_coded() && column.dictionary().sorted() ? column.code_vector() : column;
    values = values.is_coded() ? decode_tied(values) : values.flatten_deep();
    ties_ = refine_each(ties_, [&](Span span, Spans& ties) { sort_span(span, values, order, ties); });
  }

  [[nodiscard]] Buffer<uint32_t> finish() && {
    if (wanted_.size() == rows_.size()) return std::move(rows_);
    return Buffer<uint32_t>(std::span<const uint32_t>(rows_).subspan(wanted_.begin, wanted_.size()));
  }

 private:
  static constexpr size_t few_rows = 4;
  static constexpr size_t cached_rows = 1 << 14;

  /// Strings that agree in their first `depth` bytes.
  struct Unsettled {
    Span span;
    size_t depth = 0;
  };

  [[nodiscard]] bool matters(Span span) const {
    return span.size() > 1 && span.begin < wanted_.end && span.end > wanted_.begin;
  }

  void note_tie(Span span, Spans& ties) const {
    if (matters(span)) ties.push_back(span);
  }

  /// Notes each run of places in `span` that are `equal` to the one before.
  template <typename Equal>
  void note_runs(Span span, Spans& ties, const Equal& equal) const {
    for (uint32_t begin = span.begin, end = begin; begin < span.end; begin = end) {
      for (++end; end < span.end && equal(end - 1, end);) ++end;
      note_tie({.begin = begin, .end = end}, ties);
    }
  }

  /// Calls `sort(span, ties)` for each of `spans`, and returns all the ties.
  Spans refine_each(const Spans& spans, const std::function<void(Span, Spans&)>& sort) const {
    std::vector<size_t> starts = {0};
    for (size_t i = 0, rows = 0; i < spans.size(); rows += spans[i++].size()) {
      if (rows < task_rows) continue;
      starts.push_back(i);
      rows = 0;
    }
    starts.push_back(spans.size());
    std::vector<Spans> ties(starts.size() - 1);
    workers_.run(ties.size(), [&](size_t task, size_t) {
      for (size_t i = starts[task]; i < starts[task + 1]; ++i) sort(spans[i], ties[task]);
    });
    for (size_t task = 1; task < ties.size(); ++task) ties[0].append(ties[task]);
    return std::move(ties[0]);
  }

  /// Calls `work(place)` for each place of `span`.
  template <typename Work>
  void for_places(Span span, const Work& work) const {
    const auto run = [&](size_t task, size_t) {
      const size_t begin = span.begin + (task * task_rows);
      for (size_t i = begin, end = std::min<size_t>(span.end, begin + task_rows); i < end; ++i) work(i);
    };
    span.size() <= task_rows ? run(0, 0) : workers_.run((span.size() + task_rows - 1) / task_rows, run);
  }

  /// `coded` as a flat vector that is right for the rows still tied.
  [[nodiscard]] Vector decode_tied(const Vector& coded) const {
    Buffer<uint32_t> tied;
    for (const Span span : ties_) tied.append({rows_.data() + span.begin, span.size()});
    Buffer<uint32_t> places(coded.size(), 0);
    for (uint32_t i = 0; i < tied.size(); ++i) places[tied[i]] = i;
    return coded.take(tied).flatten().take(places);
  }

  void sort_span(Span span, const Vector& values, SortOrder order, Spans& ties) {
    if (values.physical() == Physical::array) {
      sort_by_comparing(span, ties, [&](uint32_t a, uint32_t b) { return compare_rows(values, a, values, b, order); });
      return;
    }
    if (const uint8_t* nulls = values.nulls()) {
      span = set_aside(span, order, ties, [&](uint32_t row) { return nulls[row] != 0; });
    }
    visit_scalar(values.physical(), [&]<typename T>() {
      const T* data = values.values<T>().data();
      if constexpr (std::is_floating_point_v<T>) {
        span = set_aside(span, order, ties, [&](uint32_t row) { return std::isnan(data[row]); });
      }
      if (matters(span)) sort_values(span, data, order.descending ? ~uint64_t{0} : 0, ties);
    });
  }

  /// Moves the `special` rows to their end of `span` as a tie, and returns the places of the others.
  template <typename Special>
  Span set_aside(Span span, SortOrder order, Spans& ties, const Special& special) {
    uint32_t* middle = &rows_[span.begin];
    uint32_t* later = &moved_rows_[span.begin];
    for (uint32_t i = span.begin; i < span.end; ++i) {
      const uint32_t row = rows_[i];
      *(special(row) == order.nulls_first ? middle : later)++ = row;
    }
    std::copy(&moved_rows_[span.begin], later, middle);
    const Span front{.begin = span.begin, .end = static_cast<uint32_t>(middle - rows_.data())};
    const Span back{.begin = front.end, .end = span.end};
    note_tie(order.nulls_first ? front : back, ties);
    return order.nulls_first ? back : front;
  }

  template <typename Compare>
  void sort_by_comparing(Span span, Spans& ties, const Compare& compare) {
    std::sort(&rows_[span.begin], &rows_[span.end], [&](uint32_t a, uint32_t b) {
      const int order = compare(a, b);
      return order < 0 || (order == 0 && a < b);
    });
    note_runs(span, ties, [&](uint32_t a, uint32_t b) { return compare(rows_[a], rows_[b]) == 0; });
  }

  /// `flip` has all bits set for a descending order.
  template <typename T>
  void sort_values(Span span, const T* values, uint64_t flip, Spans& ties) {
    if constexpr (sizeof(T) <= 8) {
      sort_by_key(span, ties, [=](uint32_t row) { return order_key(values[row]) ^ flip; });
    } else {
      Spans halves;
      sort_by_key(span, halves,
                  [=](uint32_t row) { return static_cast<uint64_t>(order_key(values[row]) >> 64) ^ flip; });
      for (const Span half : halves) {
        sort_by_key(half, ties, [=](uint32_t row) { return static_cast<uint64_t>(values[row]) ^ flip; });
      }
    }
  }

  /// Goes through the strings seven bytes at a time, for as long as rows are tied.
  void sort_values(Span whole, const std::string_view* strings, uint64_t flip, Spans& ties) {
    const auto is_settled = [&](Span tie, size_t depth) { return strings[rows_[tie.begin]].size() < depth + 8; };
    const auto sort_at = [&](size_t depth, Span span, Spans& out) {
      sort_by_key(span, out, [=](uint32_t row) { return string_key(strings[row], depth) ^ flip; });
    };
    // A short span is taken to its end at once, while its strings are in the cache.
    const auto finish_at = [&](size_t first_depth, Span first, Spans& out) {
      Buffer<Unsettled> stack(1, {first, first_depth});
      for (Spans tied; !stack.empty(); tied.clear()) {
        const auto [span, depth] = stack.back();
        stack.resize(stack.size() - 1);
        if (span.size() <= few_rows) {
          sort_by_comparing(span, out, [=](uint32_t a, uint32_t b) {
            return strings[flip == 0 ? a : b].substr(depth).compare(strings[flip == 0 ? b : a].substr(depth));
          });
          continue;
        }
        sort_at(depth, span, tied);
        for (const Span tie : tied) is_settled(tie, depth) ? out.push_back(tie) : stack.push_back({tie, depth + 7});
      }
    };
    Spans pending(1, whole);
    for (size_t depth = 0; !pending.empty(); depth += 7) {
      Spans short_spans;
      Spans long_spans;
      for (const Span span : pending) (span.size() <= cached_rows ? short_spans : long_spans).push_back(span);
      ties.append(refine_each(short_spans, std::bind_front(finish_at, depth)));
      pending.clear();
      for (const Span tie : refine_each(long_spans, std::bind_front(sort_at, depth))) {
        (is_settled(tie, depth) ? ties : pending).push_back(tie);
      }
    }
  }

  /// Orders `span` by the 64-bit `key` of each row, and notes in `ties` where keys are equal.
  template <typename Key>
  void sort_by_key(Span span, Spans& ties, const Key& key) {
    for_places(span, [key, keys = keys_.data(), rows = rows_.data()](size_t i) { keys[i] = key(rows[i]); });
    sort_keys(span, ties);
  }

  void sort_keys(Span span, Spans& ties) {
    uint64_t* const keys = keys_.data();
    uint64_t* const words = words_.data();
    if (std::is_sorted(keys + span.begin, keys + span.end)) {
      note_runs(span, ties, [=](uint32_t a, uint32_t b) { return keys[a] == keys[b]; });
      return;
    }
    const auto [min, max] = extremes_of(keys + span.begin, span.size());
    const int place_bits = std::bit_width(span.size() - 1);
    const int key_bits = std::bit_width(max - min);
    const int dropped_bits = std::max(0, key_bits + place_bits - 64);
    for_places(span, [=](size_t i) { words[i] = ((keys[i] - min) >> dropped_bits << place_bits) | (i - span.begin); });

    const Span sorted = discard_unwanted(span, place_bits, key_bits - dropped_bits);
    sort_in_parallel({words + sorted.begin, sorted.size()}, workers_, workers_.count() == 1 ? 1 : 2 * workers_.count());
    const auto origin = [=](size_t i) { return span.begin + (words[i] & ((uint64_t{1} << place_bits) - 1)); };
    for_places(sorted,
               [origin, moved = moved_rows_.data(), rows = rows_.data()](size_t i) { moved[i] = rows[origin(i)]; });
    std::copy(&moved_rows_[sorted.begin], &moved_rows_[sorted.end], &rows_[sorted.begin]);

    const auto same_lead = [=](uint32_t a, uint32_t b) { return (words[a] ^ words[b]) >> place_bits == 0; };
    if (dropped_bits == 0) {
      note_runs(sorted, ties, same_lead);
      return;
    }
    Spans unsettled;
    note_runs(sorted, unsettled, same_lead);
    for (const Span run : unsettled) {
      for (uint32_t i = run.begin; i < run.end; ++i) words[i] = keys[origin(i)];
    }
    for (const Span run : unsettled) {
      std::copy(words + run.begin, words + run.end, keys + run.begin);
      sort_keys(run, ties);
    }
  }

  /// Narrows `span` by histograms to the words that may end up at a wanted place, keeping equal keys together.
  /// The keys in the words have `key_bits` bits.
  Span discard_unwanted(Span span, int place_bits, int key_bits) {
    constexpr int bucket_bits = 11;
    const auto overlap = [&] { return std::min(span.end, wanted_.end) - std::max(span.begin, wanted_.begin); };
    uint64_t lowest = 0;
    while (key_bits > 0 && span.size() > (size_t{1} << bucket_bits) && span.size() > size_t{2} * overlap()) {
      const std::span<uint64_t> words(&words_[span.begin], span.size());
      const int bucket_key_bits = std::max(0, key_bits - bucket_bits);
      const auto bucket = [lowest, shift = place_bits + bucket_key_bits](uint64_t word) {
        return (word - lowest) >> shift;
      };
      std::array<uint32_t, (1 << bucket_bits) + 1> starts{};
      starts[0] = span.begin;
      for (const uint64_t word : words) ++starts[bucket(word) + 1];
      std::partial_sum(starts.begin(), starts.end(), starts.begin());

      const size_t first = std::ranges::upper_bound(starts, std::max(span.begin, wanted_.begin)) - starts.begin() - 1;
      const size_t buckets = std::ranges::lower_bound(starts, std::min(span.end, wanted_.end)) - starts.begin() - first;
      size_t count = 0;
      for (const uint64_t word : words) {
        words[count] = word;
        count += static_cast<size_t>(bucket(word) - first < buckets);
      }
      span = {.begin = starts[first], .end = starts[first + buckets]};
      std::memmove(&words_[span.begin], words.data(), count * sizeof(uint64_t));

      lowest += first << (place_bits + bucket_key_bits);
      const int bits_left = bucket_key_bits + std::bit_width(buckets - 1);
      key_bits = bucket_key_bits > 0 && bits_left < key_bits ? bits_left : 0;
    }
    return span;
  }

  Span wanted_;
  Workers workers_;
  Buffer<uint32_t> rows_;
  Buffer<uint32_t> moved_rows_;
  Buffer<uint64_t> keys_;
  Buffer<uint64_t> words_;
  Spans ties_;
};

int compare_ranks(Rank a, Rank b, SortOrder order) { return order.nulls_first ? three_way(b, a) : three_way(a, b); }

}  // namespace

void sort_words(std::span<uint64_t> words) {
  thread_local const hwy::Sorter sorter;
  sorter(words.data(), words.size(), hwy::SortAscending());
}

Buffer<uint32_t> sort_rows(std::span<const SortColumn> columns, size_t rows, const Workers& workers, size_t begin,
                           size_t end) {
  constexpr size_t most_rows = std::numeric_limits<uint32_t>::max();
  if (rows > most_rows) throw Error(ErrorCode::too_many_rows, "Cannot sort {} rows: at most {}", rows, most_rows);
  end = std::min(end, rows);
  if (begin >= end) return {};
  RowSorter sorter(rows, {.begin = static_cast<uint32_t>(begin), .end = static_cast<uint32_t>(end)}, workers);
  for (const SortColumn& column : columns) sorter.refine(column.values, column.order);
  return std::move(sorter).finish();
}

int compare_rows(const Vector& a, size_t i, const Vector& b, size_t j, SortOrder order) {
  const int direction = order.descending ? -1 : 1;
  if (is_scalar(a.physical())) {
    return visit_scalar(a.physical(), [&]<typename T>() {
      const auto rank = [](const Vector& vector, size_t row) {
        if (vector.is_null(row)) return Rank::null;
        return is_nan(vector.values<T>()[row]) ? Rank::nan : Rank::value;
      };
      if (rank(a, i) != Rank::value || rank(b, j) != Rank::value) return compare_ranks(rank(a, i), rank(b, j), order);
      return direction * three_way(three_way(a.values<T>()[i], b.values<T>()[j]), 0);
    });
  }
  if (a.physical() == Physical::tuple) {
    for (size_t member = 0; member < a.children().size(); ++member) {
      if (const int result = compare_rows(a.children()[member], i, b.children()[member], j, order)) return result;
    }
    return 0;
  }
  size_t x = a.offsets()[i];
  size_t y = b.offsets()[j];
  for (; x < a.offsets()[i + 1] && y < b.offsets()[j + 1]; ++x, ++y) {
    if (const int result = compare_rows(a.elements(), x, b.elements(), y, order)) return result;
  }
  return direction * three_way(a.offsets()[i + 1] - x, b.offsets()[j + 1] - y);
}

}  // namespace stoa
